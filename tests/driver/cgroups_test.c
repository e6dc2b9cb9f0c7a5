// SPDX-License-Identifier: GPL-2.0
/* Far more cgroups than RMIDs in every L3, by cqm_stat and by perf. Run one size, with -v. */
#include "judge.h"
#include "perf_stat.h"

/* Enough that a task's own lines, which are fetched anew in each turn, stay far below 5% */
#define TURN		MIB
#define LARGE_TURN	(8 * MIB)
#define NR_LARGE	10
#define NR_LARGEST	5

#define TRAFFIC_EVENTS	"intel_cqm/total_bytes_min/,intel_cqm/total_bytes_max/," \
			"intel_cqm/total_bytes,estimate=1/"
#define RANGE_EVENTS	"intel_cqm/llc_occupancy_min/,intel_cqm/llc_occupancy_max/"

#define TIMEOUT		(20 * DEADLINE_SEC)

/* Each member of the crowd has a cgroup of its own in self->top. */
FIXTURE(node) {
	struct cgroup *top;
	struct crowd crowd;
	long lost;
};

FIXTURE_VARIANT(node) {
	int cgroups;
};

FIXTURE_VARIANT_ADD(node, of_100) { 100 };
FIXTURE_VARIANT_ADD(node, of_300) { 300 };
FIXTURE_VARIANT_ADD(node, of_1000) { 1000 };
FIXTURE_VARIANT_ADD(node, of_4000) { 4000 };

FIXTURE_SETUP(node)
{
	warm_setup(_metadata);
	self->top = cgroup_top("node");
	self->crowd = crowd_in_cgroups(self->top, variant->cgroups, ANY_CPU);
	self->lost = counters_lost();
}

FIXTURE_TEARDOWN_PARENT(node)
{
	crowd_teardown();
}

/* Spread through the crowd, and over the CPUs */
static struct member *large_member(struct crowd crowd, int nth)
{
	return crowd.first + nth * ((crowd.nr / NR_LARGE - 1) | 1);
}

static void set_turns(struct crowd crowd, int64_t bytes, int64_t large_bytes)
{
	crowd_set_bytes(crowd, bytes);
	for (int i = 0; i < NR_LARGE; i++)
		large_member(crowd, i)->bytes = large_bytes;
}

static void judge_all(struct __test_metadata *_metadata, FIXTURE_DATA(node) * self,
		      const char *when)
{
	int64_t before = cgroup_stat(self->top, ALL_L3S, "total_bytes_estimate");
	int64_t widest = 0, children = 0;
	int no_occupancy = 0, no_traffic = 0;
	struct traffic parent;

	for_each_member(self->crowd) {
		struct verdict verdict = judge_range(_metadata, m->cgroup, alone(m));
		struct traffic traffic = judge_traffic(_metadata, m->cgroup, alone(m));

		widest = MAX(widest, verdict.range);
		no_occupancy += verdict.unanswered;
		no_traffic += traffic.unanswered;
		children += traffic.estimate;
	}
	TH_LOG("%s: widest range %.2f%% of an L3; %d lines lack occupancy, %d bandwidth", when,
	       100.0 * widest / topo()->l3_size, no_occupancy, no_traffic);
	judge_range(_metadata, self->top, self->crowd);
	parent = judge_traffic(_metadata, self->top, self->crowd);
	judge_sum(_metadata, before, children, parent.estimate);
}

/* Small turns leave lines in every RMID, and large ones make traffic. Some members change L3. */
static void keep_busy(struct __test_metadata *_metadata, FIXTURE_DATA(node) * self, bool writers)
{
	int per_l3 = self->crowd.nr / topo()->nr_l3s, cpus = topo()->nr_cpus;
	struct crowd crowd = self->crowd;
	struct figures figures[CROWD_L3S];

	run_unwatched(crowd, per_l3);
	ASSERT_EQ(0, cgroup_subtree(self->top, "1"));
	for_each_member(crowd)
		m->writes = writers && (m - crowd.first) % 5 < 2;
	set_turns(crowd, share_of_l3(2 * per_l3), topo()->l3_size / 16);
	for (int round = 0; round < 3; round++)
		crowd_run(crowd, 1);
	judge_all(_metadata, self, "small turns");

	for_each_member(crowd)
		if ((m - crowd.first) % 3 == 0)
			member_move(m, (m->cpu + cpus / 2) % cpus);
	set_turns(crowd, TURN, LARGE_TURN);
	crowd_begin(crowd, 2);
	/* No bound or estimate may be missing in the thick of it either. */
	for (int i = 0; i < crowd.nr; i += 5)
		read_figures(crowd.first[i].cgroup, figures);
	crowd_wait();
	judge_all(_metadata, self, "large turns");
	EXPECT_EQ(self->lost, counters_lost());
}

TEST_F_TIMEOUT(node, R17_busy_readers, TIMEOUT)
{
	keep_busy(_metadata, self, false);
}

TEST_F_TIMEOUT(node, R17_busy_with_writers, TIMEOUT)
{
	keep_busy(_metadata, self, true);
}

/* Such a turn has not reached the L3 when the next guest of its RMID runs. */
TEST_F(node, R17_turns_that_fit_into_the_l2)
{
	struct crowd few = crowd_part(self->crowd, 0, 2);

	run_unwatched(self->crowd, self->crowd.nr / topo()->nr_l3s);
	ASSERT_EQ(0, cgroup_subtree(self->top, "1"));
	for_each_member(self->crowd)
		member_move(m, near_cpu(0));
	crowd_set_bytes(self->crowd, 0);
	crowd_set_bytes(few, topo()->l2_extra / 2);

	for (int round = 0; round < 16; round++)
		crowd_run(self->crowd, 1);
	EXPECT_LT(2 * late_lines(), true_occupancy(alone(few.first), near_l3()));
	for_each_member(few)
		judge_range(_metadata, m->cgroup, alone(m));
}

/* Five keep a working set in one L3. The rest wake now and then, and touch next to nothing. */
TEST_F_TIMEOUT(node, R17_mostly_idle, TIMEOUT)
{
	run_unwatched(self->crowd, self->crowd.nr / topo()->nr_l3s);
	ASSERT_EQ(0, cgroup_monitor(self->top, "1"));
	keep_each(_metadata, self->crowd);
	crowd_set_bytes(self->crowd, 0);
	for (int i = 0; i < NR_LARGEST; i++) {
		struct member *m = large_member(self->crowd, NR_LARGE - 1 - 2 * i);

		member_move(m, near_cpu(i % 2));
		m->resident = true;
		m->bytes = (i + 1) * topo()->l3_size / 32;
	}
	for (int round = 0; round < 3; round++)
		crowd_run(self->crowd, 1);
	EXPECT_LT(topo()->l3_size / 4, true_cached(self->crowd, near_l3()));
	for_each_member(self->crowd)
		judge_range(_metadata, m->cgroup, alone(m));
	judge_exact(_metadata, self->top, self->crowd);
	EXPECT_EQ(self->lost, counters_lost());
}

TEST_F_TIMEOUT(node, R17_perf_on_busy_cgroups, TIMEOUT)
{
	int64_t *most = calloc(self->crowd.nr, sizeof(*most)), children = 0, parent;
	struct crowd crowd = self->crowd;
	struct perf_stat stat;

	ASSERT_NE(NULL, most);
	run_unwatched(crowd, crowd.nr / topo()->nr_l3s);
	stat = perf_stat_start(DEBIAN_PERF, "", "-a -e %s,%s --for-each-cgroup '^cqm-node'",
			       TRAFFIC_EVENTS, RANGE_EVENTS);
	set_turns(crowd, TURN, LARGE_TURN);
	crowd_run(crowd, 2);
	set_turns(crowd, share_of_l3(crowd.nr / topo()->nr_l3s), topo()->l3_size / 16);
	crowd_run(crowd, 1);
	/* Reading and closing thousands of events evicts lines. */
	for_each_member(crowd)
		most[m - crowd.first] = most_held(alone(m), ALL_L3S);
	perf_stat_finish(&stat);

	for_each_member(crowd) {
		int l3 = topo()->l3_of[m->cpu];
		int64_t held = true_occupancy(alone(m), l3), moved = true_traffic(alone(m), l3);
		int64_t min = perf_stat_value(&stat, TOTAL_MIN, m->cgroup);
		int64_t max = perf_stat_value(&stat, TOTAL_MAX, m->cgroup);
		int64_t estimate = perf_stat_value(&stat, TOTAL_BYTES, m->cgroup);

		EXPECT_FROM_TO(perf_stat_value(&stat, OCCUPANCY_MIN, m->cgroup), 0,
			       most[m - crowd.first]);
		EXPECT_FROM_TO(perf_stat_value(&stat, OCCUPANCY_MAX, m->cgroup),
			       held - leeway(held), topo()->l3_size);
		EXPECT_FROM_TO(min, 0, most_moved(alone(m), l3));
		EXPECT_LE(moved - leeway(moved), max);
		/* perf disables the three one by one, and lines are written back in between. */
		EXPECT_FROM_TO(estimate, min - leeway(moved), max + leeway(moved));
		children += estimate;
	}
	parent = perf_stat_value(&stat, TOTAL_BYTES, self->top);
	judge_sum(_metadata, parent, children, parent);
	EXPECT_NEAR(children, true_traffic(crowd, ALL_L3S) + stray_traffic(crowd, ALL_L3S));
	EXPECT_EQ(self->lost, counters_lost());
	free(most);
}

CQM_TEST_MAIN
