// SPDX-License-Identifier: GPL-2.0
/* Who is exact: everybody while RMIDs suffice, and past that the oldest that ask. */
#include "judge.h"

FIXTURE(age) {
	struct cgroup *top;
	int rmids;
};

FIXTURE_SETUP(age)
{
	warm_setup(_metadata);
	run_unwatched_on_each_cpu();
	self->top = cgroup_top("age");
	self->rmids = pmu_budget();
}

FIXTURE_TEARDOWN_PARENT(age)
{
	crowd_teardown();
}

static void move_all(struct crowd crowd, int l3)
{
	for_each_member(crowd)
		member_move(m, l3_cpu(l3, (m - crowd.first) % 2));
}

/* Leave lines in every RMID of @l3 that @crowd can get. */
static void fill_l3(struct crowd crowd, int l3)
{
	move_all(crowd, l3);
	crowd_set_bytes(crowd, share_of_l3(crowd.nr));
	crowd_run(crowd, 1);
}

static int64_t occupancy_of(const struct member *m, int l3)
{
	return cgroup_stat(m->cgroup, l3, "llc_occupancy");
}

TEST_F(age, R17_all_are_exact_under_three_quarters)
{
	struct crowd crowd = crowd_in_cgroups(self->top, (3 * self->rmids - 1) / 4, NEAR_CPUS);

	ASSERT_EQ(0, cgroup_subtree(self->top, "1"));
	half_write(crowd, share_of_l3(crowd.nr));
	crowd_rounds(crowd, 3 * ROUNDS_PER_SEC);
	for_each_member(crowd)
		judge_all_exact(_metadata, m->cgroup, alone(m));
	TH_LOG("%d cgroups on %d RMIDs", crowd.nr, self->rmids);
}

/* They are the smallest and run last, so only their age speaks for them. */
TEST_F(age, R17_oldest_quarter_of_askers_stay_exact)
{
	struct crowd newer = crowd_in_cgroups(self->top, 3 * self->rmids / 2, NEAR_CPUS);
	struct crowd oldest = crowd_in_cgroups(self->top, self->rmids / 4, NEAR_CPUS);
	struct crowd both = { newer.first, newer.nr + oldest.nr };

	/* This keeps them all, but asks for none. A plain event of any kind asks. */
	ASSERT_EQ(0, cgroup_subtree(self->top, "1"));
	for_each_member(oldest) {
		int event = (m - oldest.first) % (LOCAL_BYTES + 1);

		ASSERT_LE(0, event ? open_dir(event, cgroup_open(m->cgroup), m->cpu) :
				     cgroup_monitor(m->cgroup, "1"));
	}
	keep_each(_metadata, newer);

	half_write(newer, MAX(share_of_l3(newer.nr), 2 * CHUNK));
	half_write(oldest, CHUNK);
	crowd_rounds(newer, ROUNDS_PER_SEC);
	crowd_rounds(both, 3 * ROUNDS_PER_SEC);
	for_each_member(oldest)
		judge_all_exact(_metadata, m->cgroup, alone(m));
	for_each_member(newer) {
		judge_range(_metadata, m->cgroup, alone(m));
		judge_traffic(_metadata, m->cgroup, alone(m));
	}
	TH_LOG("the oldest %d of %d askers on %d RMIDs", oldest.nr, both.nr, self->rmids);
}

TEST_F(age, R17_oldest_first_runs_in_an_l3_that_newer_ones_have_filled)
{
	struct crowd oldest = crowd_of_threads(NULL, 1, far_cpu(0));
	struct crowd newer = crowd_in_cgroups(self->top, self->rmids + 4, near_cpu(0));
	int occupancy = open_task(OCCUPANCY, oldest.first->tid);
	int total = open_task(TOTAL_BYTES, oldest.first->tid);

	keep_each(_metadata, newer);
	fill_l3(newer, near_l3());
	move_all(oldest, near_l3());
	crowd_set_bytes(oldest, FILL);
	crowd_run(oldest, 1);
	EXPECT_HELD(event_value(occupancy), FILL);
	EXPECT_NEAR(event_value(total), FILL);
}

/* Each time, the oldest come to an L3 that is full, and then sleep while it is fought over. */
TEST_F(age, R17_oldest_are_exact_in_every_l3)
{
	struct crowd oldest = crowd_in_cgroups(self->top, self->rmids / 4, far_cpu(0));
	struct crowd newer = crowd_in_cgroups(self->top, 3 * self->rmids / 2, far_cpu(0));

	keep_each(_metadata, oldest);
	keep_each(_metadata, newer);
	crowd_set_bytes(oldest, share_of_l3(4 * oldest.nr));
	for (int l3 = 0; l3 < topo()->nr_l3s; l3++) {
		fill_l3(newer, l3);
		crowd_run(newer, 1);
		move_all(oldest, l3);
		crowd_run(oldest, 1);
		for_each_member(oldest)
			EXPECT_OCCUPANCY(occupancy_of(m, l3), alone(m), l3);

		crowd_set_bytes(newer, share_of_l3(2 * newer.nr));
		crowd_run(newer, 1);
		for_each_member(oldest)
			judge_exact(_metadata, m->cgroup, alone(m));
	}
}

/* The parent has a cell for each child, far more than its own share of the RMIDs. */
TEST_F(age, R13_R17_oldest_is_the_parent_of_hundreds)
{
	struct cgroup *parent = cgroup_new(self->top, "parent");
	struct crowd children = crowd_in_cgroups(parent, 400, near_cpu(0));
	struct crowd strangers = crowd_in_cgroups(self->top, 100, near_cpu(1));
	struct crowd both = { children.first, children.nr + strangers.nr };
	int64_t widest = 0;

	run_unwatched(both, both.nr);
	ASSERT_EQ(0, cgroup_monitor(parent, "1"));
	keep_each(_metadata, both);
	crowd_set_bytes(children, share_of_l3(2 * children.nr));
	crowd_set_bytes(strangers, share_of_l3(2 * strangers.nr));

	/* First the children alone, then the strangers alone, then all at once */
	for (int round = 0; round < 6; round++) {
		struct crowd running[] = { children, strangers, both };
		struct verdict verdict;

		crowd_run(running[round % 3], 1);
		verdict = judge_exact(_metadata, parent, children);
		widest = MAX(widest, verdict.range);
	}
	judge_all_exact(_metadata, parent, children);
	TH_LOG("the parent's widest range: %.2f%% of an L3", 100.0 * widest / topo()->l3_size);
}

/* With so few RMIDs, each of twice as many targets holds more than the tolerance. */
FIXTURE(wide) {
	struct crowd crowd;
	int occupancy[32], min[32], max[32];
};

FIXTURE_SETUP(wide)
{
	warm_setup(_metadata);
	ASSERT_EQ(16, usable_rmids());
	self->crowd = crowd_in_cgroups(cgroup_top("wide"), 32, near_cpu(0));
	run_unwatched(self->crowd, self->crowd.nr);
	for (int i = 0; i < self->crowd.nr; i++) {
		int dir = cgroup_open(self->crowd.first[i].cgroup);

		self->occupancy[i] = open_dir(OCCUPANCY, dir, near_cpu(0));
		self->min[i] = open_dir(OCCUPANCY_MIN, dir, near_cpu(0));
		self->max[i] = open_dir(OCCUPANCY_MAX, dir, near_cpu(0));
	}
	crowd_set_bytes(self->crowd, 3 * TOLERANCE / CHUNK * CHUNK);
}

FIXTURE_TEARDOWN_PARENT(wide)
{
	crowd_teardown();
}

/* A quarter of the 15 RMIDs that resctrl leaves, in the result of judge_fds() */
#define OLDEST	0x7

/* Returns a bit for each monitor that fails. The oldest is bit 0. */
static uint32_t judge_fds(struct __test_metadata *_metadata, FIXTURE_DATA(wide) * self)
{
	uint32_t failing = 0;

	for (int i = 0; i < self->crowd.nr; i++) {
		struct crowd one = crowd_part(self->crowd, i, 1);
		int64_t before = most_held(one, near_l3());
		int64_t max = event_value(self->max[i]), value = event_value(self->occupancy[i]);
		int64_t min = event_value(self->min[i]);

		EXPECT_FROM_TO(min, 0, before);
		EXPECT_FROM_TO(max, true_occupancy(one, near_l3()) - leeway(before),
			       topo()->l3_size);
		if (value == -ENOSPC) {
			EXPECT_LT(TOLERANCE - 2 * resolution(), max - min);
			failing |= 1U << i;
		} else {
			EXPECT_OCCUPANCY(event_value(self->occupancy[i]), one, near_l3());
		}
	}
	return failing;
}

/* Go round until the cache has turned over. Returns all who have failed. */
static uint32_t run_in_turn(struct __test_metadata *_metadata, FIXTURE_DATA(wide) * self,
			    bool newest_first)
{
	int nr = self->crowd.nr;
	uint32_t failing = 0;

	for (int turn = 0; turn < 2 * nr; turn++) {
		int i = newest_first ? nr - 1 - turn % nr : turn % nr;

		crowd_run(crowd_part(self->crowd, i, 1), 1);
		if (turn % 4 != 3)
			continue;
		failing |= judge_fds(_metadata, self);
		ASSERT_EQ(0, failing & OLDEST)
			TH_LOG("after turn %d, these have failed: %#010x", turn, failing);
	}
	TH_LOG("these have failed, the newest first: %#010x", failing);
	return failing;
}

TEST_F(wide, R17_ENOSPC_spares_the_oldest_and_passes)
{
	struct crowd neighbour = crowd_of_threads(NULL, 1, near_cpu(1));

	EXPECT_NE(0, run_in_turn(_metadata, self, false));

	/* An unwatched neighbour pushes out the lines that were in doubt. */
	crowd_set_bytes(neighbour, 2 * topo()->l3_size);
	crowd_run(neighbour, 1);
	EXPECT_EQ(0, judge_fds(_metadata, self));
}

TEST_F(wide, R17_age_is_that_of_the_monitor_not_of_its_first_run)
{
	EXPECT_NE(0, run_in_turn(_metadata, self, true));
}

/* When the oldest go, the next in age are spared from then on. */
TEST_F(wide, R17_the_next_oldest_move_up)
{
	struct crowd neighbour = crowd_of_threads(NULL, 1, near_cpu(1));
	int gone = __builtin_popcount(OLDEST);

	run_in_turn(_metadata, self, false);
	for (int i = 0; i < gone; i++) {
		close(self->occupancy[i]);
		close(self->min[i]);
		close(self->max[i]);
	}
	self->crowd = crowd_part(self->crowd, gone, self->crowd.nr - gone);
	for (int i = 0; i < self->crowd.nr; i++) {
		self->occupancy[i] = self->occupancy[gone + i];
		self->min[i] = self->min[gone + i];
		self->max[i] = self->max[gone + i];
	}
	crowd_set_bytes(neighbour, 2 * topo()->l3_size);
	crowd_run(neighbour, 1);
	EXPECT_EQ(0, judge_fds(_metadata, self));

	/* A poll finds the RMIDs empty, and a later one sets them aside. */
	usleep(THREE_POLLS_NS / 1000);
	EXPECT_NE(0, run_in_turn(_metadata, self, true));
}

/* The thread is exact in the other L3, and then joins the crowd. */
TEST_F(wide, R17_bytes_that_were_read_excuse_no_later_range)
{
	struct worker *w = worker_start(far_cpu(0));
	int read_often = open_task(TOTAL_BYTES, w->tid), read_once;
	int min = open_task(TOTAL_MIN, w->tid), max = open_task(TOTAL_MAX, w->tid);
	int64_t bytes;

	read_once = open_task(TOTAL_BYTES | MERGE(1), w->tid);
	bytes = worker_stream(w, 4 * STREAM);
	EXPECT_NEAR(event_value(read_often), bytes);

	crowd_run(self->crowd, 1);
	worker_move(w, near_cpu(0));
	for (int i = 0; event_value(max) - event_value(min) < 2 * TOLERANCE; i++) {
		ASSERT_GT(10 * self->crowd.nr, i);
		worker_stream(w, CHUNK);
		crowd_run(crowd_part(self->crowd, i % self->crowd.nr, 1), 1);
	}
	EXPECT_EQ(-ENOSPC, event_value(read_often));
	EXPECT_NEAR(event_value(read_once), bytes);

	worker_move(w, far_cpu(0));
	bytes += worker_stream(w, 4 * STREAM);
	EXPECT_NEAR(event_value(read_often), bytes);
}

CQM_TEST_MAIN
