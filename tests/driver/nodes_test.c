// SPDX-License-Identifier: GPL-2.0
/*
 * Crowded nodes as users have them, under cqm_subtree. All the cgroups run in the
 * first L3, and the test in the last.
 */
#include "judge.h"

/* The sizes are chosen for the 64 RMIDs and 16 MiB of milan. */
FIXTURE(node) {
	struct cgroup *top;
	long lost;
};

FIXTURE_SETUP(node)
{
	warm_setup(_metadata);
	self->top = cgroup_top("node");
	self->lost = counters_lost();
}

FIXTURE_TEARDOWN_PARENT(node)
{
	crowd_teardown();
}

/* @nr cgroups that have filled the cache before anybody watches them */
static struct crowd populate(const struct cgroup *top, int nr)
{
	struct crowd crowd = crowd_in_cgroups(top, nr, NEAR_CPUS);

	run_unwatched(crowd, nr);
	return crowd;
}

/* The kernel's part of the traffic for each turn, which is more than a near-idle member's own */
static int64_t cost_of_a_turn(struct crowd crowd)
{
	return traffic_between_turns(near_l3()) / turns_taken(crowd, near_l3());
}

/* The writers' lines are written back while the readers run. */
TEST_F(node, R17_80_writers_beside_100_near_idle_readers)
{
	struct spread spread[2] = { NO_SPREAD, NO_SPREAD };
	struct crowd crowd = populate(self->top, 180);
	int64_t children = 0, parent, per_turn;
	int unanswered = 0, readers_too_high = 0;

	for_each_member(crowd) {
		m->writes = (m - crowd.first) % 9 < 4;
		m->bytes = m->writes ? 256 * KIB : 4 * KIB;
		m->period = m->writes ? 2 : 1;
	}
	ASSERT_EQ(0, cgroup_subtree(self->top, "1"));
	crowd_rounds(crowd, 5 * ROUNDS_PER_SEC);

	per_turn = cost_of_a_turn(crowd);
	for_each_member(crowd) {
		struct traffic t = judge_traffic(_metadata, m->cgroup, alone(m));
		int64_t truth = t.truth + turns_taken(alone(m), near_l3()) * per_turn;
		int64_t tolerance = truth / 20 + TOLERANCE;

		judge_range(_metadata, m->cgroup, alone(m));
		/* A writer that fetches nothing looks idle in its turns. Only its bounds hold. */
		if (!model_has(CHANNEL_WHOLE_LINE_WRITES)) {
			int64_t least = MIN(truth / 3, truth - tolerance) - noise(truth);
			int64_t most = MAX(3 * truth, truth + tolerance) + noise(t.estimate);

			readers_too_high += !m->writes && t.estimate > most;
			EXPECT_FROM_TO(t.estimate, least, m->writes ? most : INT64_MAX);
		}
		spread_add(&spread[m->writes], (double)t.estimate / truth);
		children += t.estimate;
		unanswered += t.unanswered;
	}
	TH_LOG("estimates over the truth: writers %.2f to %.2f, readers %.2f to %.2f",
	       spread[1].low, spread[1].high, spread[0].low, spread[0].high);
	/*
	 * If the host stalls a reader's CPU while a writer with an RMID of its own runs on the
	 * other, the write-backs pass for a burst of the reader's. That is rare.
	 */
	if (!model_has(CHANNEL_WHOLE_LINE_WRITES)) {
		TH_LOG("%d of 100 readers are over three times the truth", readers_too_high);
		EXPECT_GE(3, readers_too_high);
	}
	TH_LOG("%d of %d lack total_bytes; the kernel moved %ld bytes for a turn", unanswered,
	       crowd.nr, per_turn);
	parent = judge_traffic(_metadata, self->top, crowd).estimate;
	judge_sum(_metadata, parent, children, parent);
	EXPECT_EQ(self->lost, counters_lost());
}

static int smaller_first(const void *a, const void *b)
{
	return *(const int64_t *)a - *(const int64_t *)b;
}

#define NR_TINY		175
#define NR_MEDIUM	20
#define NR_LARGE	5

/* Run @crowd for a second, which has a poll, and on until the cache has turned over. */
static void poll_and_turn_over(struct crowd crowd)
{
	int64_t start = channel(CHANNEL_MEMORY, near_l3(), 0, 0);

	crowd_rounds(crowd, ROUNDS_PER_SEC);
	while (channel(CHANNEL_MEMORY, near_l3(), 0, 0) - start < topo()->l3_size)
		crowd_rounds(crowd, 1);
}

static bool all_are_exact(struct __test_metadata *_metadata, struct crowd crowd)
{
	bool exact = true;

	for_each_member(crowd)
		exact &= is_exact(judge_range(_metadata, m->cgroup, alone(m)), alone(m));
	return exact;
}

/*
 * One turnover of the cache is not enough for a key that began on a shared RMID. Small keys'
 * RMIDs must drain for it to get its own, and then the one that it shared. Each of those steps
 * waits for a poll, and with few clean RMIDs not all keys can take a step in the same poll.
 */
#define MAX_POLLS	8

/* The large ones start last, when the others have taken what RMIDs they can. */
TEST_F(node, R17_5_large_20_medium_175_tiny)
{
	struct crowd crowd = populate(self->top, NR_TINY + NR_MEDIUM + NR_LARGE);
	struct crowd large = crowd_part(crowd, NR_TINY + NR_MEDIUM, NR_LARGE);
	int64_t ranges[NR_TINY + NR_MEDIUM];
	int polls = 0;
	bool exact;

	for_each_member(crowd) {
		m->bytes = m - crowd.first < NR_TINY ? 16 * KIB : 256 * KIB;
		m->resident = true;
		m->period = 1;
	}
	crowd_set_bytes(large, 2 * MIB);
	ASSERT_EQ(0, cgroup_subtree(self->top, "1"));
	crowd_run(crowd_part(crowd, 0, ARRAY_SIZE(ranges)), 1);

	/* A range moves by a few KiB between reads, so the read that ends the wait is the judge. */
	do {
		poll_and_turn_over(crowd);
		exact = all_are_exact(_metadata, large);
	} while (++polls < MAX_POLLS && !exact);
	EXPECT_TRUE(exact);
	TH_LOG("the large ones took %d polls", polls);

	/* The second look is for ranges that go on widening. */
	for (int look = 0; look < 2; look++) {
		int64_t of_large = 0;

		crowd_rounds(crowd, look * 4 * ROUNDS_PER_SEC);
		for_each_member(crowd_part(crowd, 0, ARRAY_SIZE(ranges)))
			ranges[m - crowd.first] = judge_range(_metadata, m->cgroup, alone(m)).range;
		for_each_member(large) {
			struct verdict verdict =
				(look ? judge_exact : judge_range)(_metadata, m->cgroup, alone(m));

			of_large = MAX(of_large, verdict.range);
		}
		qsort(ranges, NR_TINY, sizeof(*ranges), smaller_first);
		TH_LOG("ranges in %% of the L3: tiny median %.2f, widest %.2f; large widest %.2f",
		       100.0 * ranges[NR_TINY / 2] / topo()->l3_size,
		       100.0 * ranges[NR_TINY - 1] / topo()->l3_size,
		       100.0 * of_large / topo()->l3_size);
		EXPECT_GT(3 * topo()->l3_size / 100, ranges[NR_TINY / 2]);
	}
	EXPECT_EQ(self->lost, counters_lost());
}

static int without_occupancy(struct __test_metadata *_metadata, struct crowd crowd)
{
	int nr = 0;

	for_each_member(crowd)
		nr += judge_range(_metadata, m->cgroup, alone(m)).unanswered;
	return nr;
}

/* A round is about the size of the cache, so every RMID stays full. */
TEST_F(node, R17_20_of_a_busy_crowd_go_idle)
{
	struct crowd crowd = populate(self->top, 120), idle = crowd_part(crowd, 100, 20);
	int seconds = 0, at_first, at_last;

	half_write(crowd, share_of_l3(crowd.nr));
	ASSERT_EQ(0, cgroup_subtree(self->top, "1"));
	crowd_rounds(crowd, 3 * ROUNDS_PER_SEC);
	at_first = without_occupancy(_metadata, idle);

	for_each_member(idle)
		m->period = 0;
	do {
		crowd_rounds(crowd, ROUNDS_PER_SEC);
		at_last = without_occupancy(_metadata, idle);
	} while (++seconds < 30 && at_last);
	TH_LOG("%d of %d lacked llc_occupancy while busy, and %d after %d s", at_first, idle.nr,
	       at_last, seconds);
	EXPECT_GT(idle.nr * CHUNK, true_occupancy(idle, near_l3()));
	EXPECT_EQ(0, at_last);
	EXPECT_EQ(self->lost, counters_lost());
}

/* A rate is the difference of two readings. */
TEST_F(node, R17_one_of_1000_turns_into_a_hog)
{
	struct crowd crowd = populate(self->top, 1000);
	struct member *hog = crowd.first + 702;
	struct traffic start, end;
	int64_t truth;

	half_write(crowd, CHUNK);
	for_each_member(crowd)
		m->period = 5;
	ASSERT_TRUE(hog->writes);
	ASSERT_EQ(0, cgroup_subtree(self->top, "1"));
	crowd_rounds(crowd, 3 * ROUNDS_PER_SEC);

	hog->bytes = 2 * topo()->l3_size;
	hog->period = 1;
	crowd_rounds(crowd, 2 * ROUNDS_PER_SEC);
	start = judge_traffic(_metadata, hog->cgroup, alone(hog));
	crowd_rounds(crowd, ROUNDS_PER_SEC);
	end = judge_traffic(_metadata, hog->cgroup, alone(hog));

	truth = end.truth - start.truth;
	TH_LOG("its third second reads %.4f to %.4f times the truth, and the estimate %.4f",
	       (double)(end.min - start.min) / truth, (double)(end.max - start.max) / truth,
	       (double)(end.estimate - start.estimate) / truth);
	EXPECT_NEAR(end.estimate - start.estimate, truth);
	/* As narrow as a plain event that was opened at the start needs it to be */
	EXPECT_GE(truth / 20 + TOLERANCE, (end.max - start.max) - (end.min - start.min));
	EXPECT_EQ(self->lost, counters_lost());
}

/* Neighbours differ, so that one's count cannot pass for another's. */
TEST_F(node, R17_100_readers_one_at_a_time)
{
	struct crowd crowd = populate(self->top, 100);
	struct spread spread = NO_SPREAD;
	int64_t children = 0, parent;

	ASSERT_GT(crowd.nr, usable_rmids());
	for_each_member(crowd) {
		member_move(m, near_cpu(0));
		m->bytes = (2 + (m - crowd.first) % 3) * MIB;
	}
	ASSERT_EQ(0, cgroup_subtree(self->top, "1"));
	for (int round = 0; round < 3; round++)
		for_each_member(crowd)
			crowd_run(alone(m), 1);

	for_each_member(crowd) {
		struct traffic t = judge_traffic(_metadata, m->cgroup, alone(m));
		int64_t allowed = t.truth * 8 / 100 + noise(t.truth);

		EXPECT_FROM_TO(t.estimate, t.truth - allowed, t.truth + allowed);
		spread_add(&spread, (double)t.estimate / t.truth);
		children += t.estimate;
	}
	TH_LOG("estimates over the truth: %.3f to %.3f", spread.low, spread.high);
	parent = judge_traffic(_metadata, self->top, crowd).estimate;
	judge_sum(_metadata, parent, children, parent);
}

/*
 * For milan and icelake. On AMD it needs a boot of its own: RMIDs keep their bandwidth
 * counters when their groups or monitors have gone, and those of the next test lose theirs.
 */
FIXTURE(containers) {
	struct cgroup *top;
};

FIXTURE_SETUP(containers)
{
	warm_setup(_metadata);
	self->top = cgroup_top("node");
}

FIXTURE_TEARDOWN_PARENT(containers)
{
	crowd_teardown();
}

/*
 * Run @crowd, and give what each member's resctrl group counted beside the truth. One of the
 * driver's interrupts can fetch 200 KiB for whoever it hits, so each must move far more.
 */
static void run_in_groups(struct crowd crowd, int64_t *counted, int64_t *truth)
{
	for (int sign = -1; sign <= 1; sign += 2) {
		if (sign > 0)
			crowd_rounds(crowd, 8 * ROUNDS_PER_SEC);
		for (int i = 0; i < crowd.nr; i++) {
			struct crowd one = crowd_part(crowd, i, 1);

			counted[i] += sign * resctrl_value(group_name(i), near_l3(), TOTAL_BYTES);
			truth[i] += sign * (true_traffic(one, near_l3()) +
					    stray_traffic(one, near_l3()));
		}
	}
}

#define MAX_CONTAINERS	200

TEST_F(containers, R16_R17_each_in_a_monitor_group)
{
	int64_t counted[2][MAX_CONTAINERS] = {}, truth[2][MAX_CONTAINERS] = {};
	struct crowd crowd = populate(self->top, machine_is_amd() ? 40 : MAX_CONTAINERS);
	struct spread spread[2] = { NO_SPREAD, NO_SPREAD };
	long lost = counters_lost();
	int unavailable = 0;

	ASSERT_EQ(0, resctrl_mount(NULL));
	for (int i = 0; i < crowd.nr; i++) {
		ASSERT_EQ(0, resctrl_mkdir(group_name(i)));
		ASSERT_EQ(0, resctrl_enter(group_name(i), crowd.first[i].tid));
	}
	half_write(crowd, 2 * share_of_l3(crowd.nr));
	run_in_groups(crowd, counted[0], truth[0]);
	ASSERT_EQ(0, cgroup_subtree(self->top, "1"));
	run_in_groups(crowd, counted[1], truth[1]);

	for (int i = 0; i < crowd.nr; i++) {
		struct member *m = crowd.first + i;
		int64_t without_us = (double)counted[0][i] / truth[0][i] * truth[1][i];
		int64_t allowed = without_us / 20 + noise(without_us) + noise(counted[1][i]);

		EXPECT_FROM_TO(counted[1][i], without_us - allowed, without_us + allowed);
		spread_add(&spread[m->writes], (double)counted[1][i] / without_us);
		unavailable += judge_group(_metadata, group_name(i), alone(m), near_l3()) < 0;
		judge_range(_metadata, m->cgroup, alone(m));
	}
	TH_LOG("mbm_total_bytes over that without us: writers %.3f to %.3f, readers %.3f to %.3f",
	       spread[1].low, spread[1].high, spread[0].low, spread[0].high);
	TH_LOG("llc_occupancy is Unavailable for %d of %d", unavailable, crowd.nr);
	EXPECT_EQ(lost, counters_lost());
}

/* For granite-large, where 64 KiB is less than the hardware's unit */
FIXTURE(large_unit) {
	struct cgroup *top;
};

FIXTURE_SETUP(large_unit)
{
	warm_setup(_metadata);
	ASSERT_LT(64 * KIB, resolution());
	self->top = cgroup_top("node");
}

FIXTURE_TEARDOWN_PARENT(large_unit)
{
	crowd_teardown();
}

TEST_F(large_unit, R16_R17_parent_of_200_that_each_round_to_zero)
{
	struct crowd crowd = populate(self->top, 200);
	int64_t most, truth, values[2];
	struct verdict verdict;
	int fd;

	ASSERT_EQ(0, resctrl_mount(NULL));
	ASSERT_EQ(0, resctrl_mkdir(group_name(0)));
	for_each_member(crowd) {
		ASSERT_EQ(0, resctrl_enter(group_name(0), m->tid));
		m->bytes = 64 * KIB;
		m->resident = true;
		m->period = 1;
	}
	ASSERT_EQ(0, cgroup_subtree(self->top, "1"));
	fd = open_dir(OCCUPANCY, self->top->fd, near_cpu(0));

	/* At once, and when the polls have had time to take such RMIDs for empty */
	for (int rounds = 1; rounds <= 31; rounds += 30) {
		crowd_rounds(crowd, rounds);
		most = most_held(crowd, near_l3());
		values[0] = event_value(fd);
		values[1] = group_occupancy(group_name(0), near_l3());
		verdict = judge_range(_metadata, self->top, crowd);
		truth = verdict.truth;
		TH_LOG("it holds %ld; the range is %ld wide, the event reads %ld, mon_data %ld",
		       truth, verdict.range, values[0], values[1]);

		/* Sampled counts hide nothing, and a full cache lets the driver know. */
		for (int i = 0; i < 2; i++)
			if (values[i] != (i ? -ENODATA : -ENOSPC) ||
			    model_has(CHANNEL_SAMPLED_COUNTS))
				EXPECT_FROM_TO(values[i], truth - truth / 10 - leeway(truth), most);
	}
	for_each_member(crowd)
		judge_range(_metadata, m->cgroup, alone(m));
}

CQM_TEST_MAIN
