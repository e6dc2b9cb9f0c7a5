// SPDX-License-Identifier: GPL-2.0
/* A node with far more cgroups than RMIDs. Run one size, with -v. */
#include "judge.h"
#include "perf_stat.h"

/* Enough that a task's own lines, which are fetched anew in each turn, stay far below 5% */
#define TURN		MIB
#define LARGE_TURN	(8 * MIB)
#define NR_LARGE	10
#define NR_LARGEST	5
/* In a run with writers, the least traffic of all, and of each large member */
#define SETTLED		(8192 * MIB)
#define SETTLED_LARGE	(150 * MIB)

#define TOTAL_EVENT	"intel_cqm/total_bytes/"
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

static int larger_first(const void *a, const void *b)
{
	return ((const struct verdict *)b)->truth - ((const struct verdict *)a)->truth;
}

/* @judge is judge_range() or judge_exact(). */
static void judge_all(struct __test_metadata *_metadata, FIXTURE_DATA(node) * self,
		      typeof(judge_range) judge, const char *when)
{
	struct verdict *verdicts = calloc(self->crowd.nr, sizeof(*verdicts)), worst = {};
	int64_t of_largest = 0;

	ASSERT_NE(NULL, verdicts);
	judge(_metadata, self->top, self->crowd);
	for (int i = 0; i < self->crowd.nr; i++) {
		struct member *m = self->crowd.first + i;

		verdicts[i] = judge(_metadata, m->cgroup, alone(m));
		worst.range = MAX(worst.range, verdicts[i].range);
		worst.min_over = MAX(worst.min_over, verdicts[i].min_over);
		worst.max_under = MAX(worst.max_under, verdicts[i].max_under);
		worst.unanswered += verdicts[i].unanswered;
	}
	qsort(verdicts, self->crowd.nr, sizeof(*verdicts), larger_first);
	for (int i = 0; i < NR_LARGEST; i++)
		of_largest = MAX(of_largest, verdicts[i].range);
	free(verdicts);

	TH_LOG("%s: widest range %.2f%% of an L3, of the five largest %.2f%%; %d too wide",
	       when, 100.0 * worst.range / topo()->l3_size, 100.0 * of_largest / topo()->l3_size,
	       worst.unanswered);
	TH_LOG("%s: min up to %lld KiB over the chunks held, max up to %lld KiB under",
	       when, worst.min_over / KIB, worst.max_under / KIB);
}

static int64_t total_bytes(const struct cgroup *cgroup)
{
	struct figures figures[CROWD_L3S];
	int64_t sum = 0;

	read_figures(cgroup, figures);
	for (int l3 = 0; l3 < topo()->nr_l3s; l3++)
		sum += figures[l3].total;
	return sum;
}

static int64_t all_traffic(struct crowd crowd)
{
	return true_traffic(crowd, ALL_L3S) + stray_traffic(crowd, ALL_L3S);
}

/* Returns the error in percent. */
static double judge_traffic(struct __test_metadata *_metadata, struct member *m, int64_t value)
{
	int64_t truth = all_traffic(alone(m)), slack = margin(truth) + resolution();

	EXPECT_FROM_TO(value, truth - slack, truth + slack);
	return 100.0 * llabs(value - truth) / truth;
}

static void judge_sum(struct __test_metadata *_metadata, FIXTURE_DATA(node) * self,
		      int64_t children, int64_t parent)
{
	EXPECT_FROM_TO(children, parent - parent / 100, parent + parent / 100);
	EXPECT_NEAR(parent, all_traffic(self->crowd));
	TH_LOG("the children add up to %.3f%% of the parent's %lld MiB",
	       100.0 * children / parent, parent / MIB);
}

/*
 * Small turns leave lines in every RMID, so that each hand-over makes something
 * unknown. Large ones make the traffic. The members change L3 in between.
 */
static void keep_busy(struct __test_metadata *_metadata, FIXTURE_DATA(node) * self)
{
	int per_l3 = self->crowd.nr / topo()->nr_l3s, cpus = topo()->nr_cpus;
	int64_t handovers = pmu_status(ALL_L3S).handovers;
	struct crowd crowd = self->crowd;

	run_unwatched(crowd, crowd.nr / topo()->nr_l3s);
	ASSERT_EQ(0, cgroup_subtree(self->top, "1"));
	set_turns(crowd, share_of_l3(2 * per_l3), topo()->l3_size / 16);
	for (int round = 0; round < 3; round++)
		crowd_run(crowd, 1);
	judge_all(_metadata, self, judge_range, "small turns");

	for_each_member(crowd)
		if ((m - crowd.first) % 3 == 0)
			member_move(m, (m->cpu + cpus / 2) % cpus);
	set_turns(crowd, TURN, LARGE_TURN);
	crowd_begin(crowd, 3);
	/* No read may fail in the thick of it either. */
	for (int i = 0; i < crowd.nr; i += 5)
		total_bytes(crowd.first[i].cgroup);
	crowd_wait();
	crowd_run(crowd, 3);
	judge_all(_metadata, self, judge_range, "large turns");

	handovers = pmu_status(ALL_L3S).handovers - handovers;
	TH_LOG("%ld hand-overs", handovers);
	EXPECT_LT(0, handovers);
	EXPECT_EQ(self->lost, counters_lost());
}

TEST_F_TIMEOUT(node, R17_busy_readers, TIMEOUT)
{
	int64_t children = 0;
	double worst = 0;

	keep_busy(_metadata, self);
	for_each_member(self->crowd) {
		int64_t value = total_bytes(m->cgroup);
		double error = judge_traffic(_metadata, m, value);

		worst = MAX(worst, error);
		children += value;
	}
	TH_LOG("worst bandwidth error %.2f%%", worst);
	judge_sum(_metadata, self, children, total_bytes(self->top));
}

/* Such a turn has not reached the L3 when its RMID changes hands. */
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
static void keep_mostly_idle(struct crowd crowd)
{
	crowd_set_bytes(crowd, 0);
	for (int i = 0; i < NR_LARGEST; i++) {
		struct member *m = large_member(crowd, NR_LARGE - 1 - 2 * i);

		member_move(m, near_cpu(i % 2));
		m->resident = true;
		m->bytes = (i + 1) * topo()->l3_size / 32;
	}
	for (int round = 0; round < 3; round++)
		crowd_run(crowd, 1);
}

TEST_F_TIMEOUT(node, R17_mostly_idle, TIMEOUT)
{
	run_unwatched(self->crowd, self->crowd.nr / topo()->nr_l3s);
	ASSERT_EQ(0, cgroup_monitor(self->top, "1"));
	keep_each(_metadata, self->crowd);
	keep_mostly_idle(self->crowd);
	EXPECT_LT(topo()->l3_size / 4, true_occupancy(self->crowd, near_l3()));
	judge_all(_metadata, self, judge_exact, "mostly idle");
	EXPECT_EQ(self->lost, counters_lost());
}

static struct perf_stat perf_on_cgroups(const char *perf, const char *events)
{
	return perf_stat_start(perf, "", "-a -e %s --for-each-cgroup '^cqm-node'", events);
}

/* Reading and closing thousands of events evicts lines. Returns the most that each can hold. */
static int64_t *finish_perf(struct perf_stat *stat, struct crowd crowd)
{
	int64_t *most = calloc(crowd.nr, sizeof(*most));

	if (!most)
		die("out of memory");
	for_each_member(crowd)
		most[m - crowd.first] = most_held(alone(m), ALL_L3S);
	perf_stat_finish(stat);
	return most;
}

TEST_F_TIMEOUT(node, R17_perf_on_busy_cgroups, TIMEOUT)
{
	int64_t *most, children = 0;
	struct crowd crowd = self->crowd;
	struct perf_stat stat;
	double worst = 0;

	run_unwatched(crowd, crowd.nr / topo()->nr_l3s);
	stat = perf_on_cgroups(DEBIAN_PERF, TOTAL_EVENT "," RANGE_EVENTS);
	set_turns(crowd, TURN, LARGE_TURN);
	crowd_run(crowd, 6);
	set_turns(crowd, share_of_l3(crowd.nr / topo()->nr_l3s), topo()->l3_size / 16);
	crowd_run(crowd, 1);
	most = finish_perf(&stat, crowd);

	for_each_member(crowd) {
		int64_t total = perf_stat_value(&stat, TOTAL_BYTES, m->cgroup);
		int64_t min = perf_stat_value(&stat, OCCUPANCY_MIN, m->cgroup);
		int64_t max = perf_stat_value(&stat, OCCUPANCY_MAX, m->cgroup);
		double error = judge_traffic(_metadata, m, total);

		EXPECT_FROM_TO(min, 0, most[m - crowd.first]);
		EXPECT_FROM_TO(max, true_occupancy(alone(m), ALL_L3S) - unseen(1),
			       topo()->l3_size);
		worst = MAX(worst, error);
		children += total;
	}
	TH_LOG("worst bandwidth error %.2f%%", worst);
	judge_sum(_metadata, self, children, perf_stat_value(&stat, TOTAL_BYTES, self->top));
	EXPECT_EQ(self->lost, counters_lost());
	free(most);
}

TEST_F_TIMEOUT(node, R17_perf_on_mostly_idle_cgroups, TIMEOUT)
{
	struct perf_stat stat;
	int64_t *most;

	run_unwatched(self->crowd, self->crowd.nr / topo()->nr_l3s);
	stat = perf_on_cgroups(PATCHED_PERF, "intel_cqm/llc_occupancy/");
	keep_mostly_idle(self->crowd);
	most = finish_perf(&stat, self->crowd);
	for_each_member(self->crowd) {
		int64_t value = perf_stat_value(&stat, OCCUPANCY, m->cgroup);

		EXPECT_FROM_TO(value, true_occupancy(alone(m), ALL_L3S) - TOLERANCE,
			       most[m - self->crowd.first]);
	}
	free(most);
}

/* A write-back is charged to whoever has the RMID by then, so only the large are judged. */
TEST_F_TIMEOUT(node, R17_busy_with_writers, TIMEOUT)
{
	double worst = 0, of_large = 0;
	int64_t children = 0;

	for (int i = 0; i < self->crowd.nr; i++)
		self->crowd.first[i].writes = i % 5 < 2;
	for (int i = 0; i < NR_LARGE; i++)
		large_member(self->crowd, i)->writes = i % 2;
	keep_busy(_metadata, self);

	/* The manual allows an error of a few MiB until the driver has seen who is large. */
	while (all_traffic(self->crowd) < SETTLED ||
	       all_traffic(alone(large_member(self->crowd, 0))) < SETTLED_LARGE)
		crowd_run(self->crowd, 3);

	for_each_member(self->crowd) {
		int64_t value = total_bytes(m->cgroup), truth = all_traffic(alone(m));
		double error = 100.0 * llabs(value - truth) / truth;

		if (m->bytes == LARGE_TURN) {
			judge_traffic(_metadata, m, value);
			of_large = MAX(of_large, error);
		}
		worst = MAX(worst, error);
		children += value;
	}
	TH_LOG("worst bandwidth error of the ten largest %.2f%%, of all %.2f%%", of_large, worst);
	judge_sum(_metadata, self, children, total_bytes(self->top));
}

CQM_TEST_MAIN
