// SPDX-License-Identifier: GPL-2.0
/* Running out of RMIDs. No resctrl group may hold any. */
#include "lib/fixtures.h"

#define MAX_HOGS	1024

/* Each hog has a task event, and together they hold all RMIDs of the near L3 but one. */
FIXTURE(exhaustion) {
	int nr_hogs, fd[MAX_HOGS];
	struct worker *hog[MAX_HOGS], *w;
	int exhausted;
};

static bool all_free(void)
{
	cache_flush();
	return pmu_status(ALL_L3S).free == topo()->nr_l3s * pmu_budget();
}

FIXTURE_SETUP(exhaustion)
{
	cqm_setup_aside(_metadata);
	REQUIRE_BANDWIDTH();
	REQUIRE(machine_nodes_per_l3() == 1, "one node per L3");
	self->nr_hogs = pmu_budget() - 1;
	REQUIRE(self->nr_hogs > 1 && self->nr_hogs <= MAX_HOGS, "from 4 to 1026 RMIDs");
	ASSERT_TRUE(eventually(all_free()));
	self->exhausted = pmu_status(ALL_L3S).exhausted;

	self->w = worker_start(near_cpu(0));
	for (int i = 0; i < self->nr_hogs; i++) {
		self->hog[i] = worker_start_thread(near_cpu(0));
		self->fd[i] = open_task(TOTAL_BYTES, self->hog[i]->tid);
		worker_stream(self->hog[i], KIB);
	}
	ASSERT_EQ(self->nr_hogs, pmu_status(near_l3()).used);
	ASSERT_EQ(1, pmu_status(near_l3()).free);
}

FIXTURE_TEARDOWN_PARENT(exhaustion)
{
	cqm_teardown();
}

/* Watch @w and let it run, so that it needs an RMID. */
static int take_rmid(struct worker *w)
{
	int fd = open_inherit(TOTAL_BYTES, w->tid);

	worker_stream(w, STREAM);
	return fd;
}

TEST_F(exhaustion, the_last_rmid_works_and_the_next_fails)
{
	int log = klog_open();
	int last = take_rmid(self->w), late;

	EXPECT_NEAR(event_value(last), STREAM);
	EXPECT_EQ(0, pmu_status(near_l3()).free);
	EXPECT_EQ(self->exhausted, pmu_status(ALL_L3S).exhausted);

	late = take_rmid(worker_start(near_cpu(0)));
	ASSERT_LE(0, late);
	EXPECT_EQ(-ENOSPC, event_value(late));
	EXPECT_EQ(self->exhausted + 1, pmu_status(ALL_L3S).exhausted);
	EXPECT_TRUE(eventually(klog_count(log, "intel_cqm: out of RMIDs", "") == 1));

	EXPECT_NEAR(event_value(last), STREAM);
	worker_stream(self->hog[0], STREAM);
	EXPECT_NEAR(event_value(self->fd[0]), STREAM);
	EXPECT_NONE_OF(event_value(self->fd[1]), STREAM);
}

TEST_F(exhaustion, the_failure_is_for_good)
{
	struct worker *w = worker_start(near_cpu(0));
	int last = take_rmid(self->w), late = take_rmid(w);

	close(last);
	cache_flush();
	ASSERT_TRUE(eventually(pmu_status(near_l3()).free == 1));
	event_ioctl(late, PERF_EVENT_IOC_DISABLE, 0);
	event_ioctl(late, PERF_EVENT_IOC_RESET, 0);
	event_ioctl(late, PERF_EVENT_IOC_ENABLE, 0);
	worker_stream(w, STREAM);
	EXPECT_EQ(-ENOSPC, event_value(late));

	/* It does not infect a new event on the same task. */
	EXPECT_NEAR(event_value(take_rmid(w)), STREAM);
	EXPECT_EQ(-ENOSPC, event_value(late));
}

TEST_F(exhaustion, the_newest_monitor_over_a_thread_fails)
{
	struct cgroup *cgroup = cgroup_top("newest");
	int older = take_rmid(self->w);
	struct events newer;

	cgroup_enter(cgroup, self->w->pid);
	WATCH(&newer, TOTAL_BYTES, cgroup);
	ASSERT_EQ(0, cgroup_monitor(cgroup, "1"));
	worker_stream(self->w, STREAM);
	EXPECT_NEAR(event_value(older), 2 * STREAM);
	EXPECT_EQ(-ENOSPC, sum(&newer));
	EXPECT_EQ(-ENOSPC, cgroup_stat(cgroup, ALL_L3S, "total_bytes"));
}

TEST_F(exhaustion, a_failed_monitor_gives_its_rmids_back)
{
	int cpu = open_cpu(TOTAL_BYTES, near_cpu(0));

	/* The CPU alone takes the last RMID. The CPU and a hog together find none. */
	worker_stream(self->w, STREAM);
	worker_stream(self->hog[0], STREAM);
	EXPECT_EQ(-ENOSPC, event_value(cpu));
	EXPECT_NEAR(event_value(self->fd[0]), STREAM);

	cache_flush();
	EXPECT_TRUE(eventually(pmu_status(near_l3()).free == 1));
	EXPECT_NEAR(event_value(take_rmid(self->w)), STREAM);
}

TEST_F(exhaustion, a_close_needs_no_rmid)
{
	int stays, goes;

	worker_settle(self->w);
	stays = open_task(TOTAL_BYTES | MERGE(1), self->w->tid);
	goes = open_task(TOTAL_BYTES | MERGE(2), self->w->tid);
	worker_run(self->w);
	worker_progress(self->w, STREAM);
	EXPECT_EQ(0, pmu_status(near_l3()).free);
	close(goes);
	worker_progress(self->w, STREAM);
	worker_stop(self->w);
	EXPECT_NEAR(event_value(stays), self->w->bytes);
}

TEST_F(exhaustion, another_l3_has_its_own_rmids)
{
	REQUIRE_TWO_L3S();
	EXPECT_NEAR(event_value(take_rmid(self->w)), STREAM);
	EXPECT_EQ(pmu_budget(), pmu_status(far_l3()).free);
	EXPECT_NEAR(event_value(take_rmid(worker_start(far_cpu(0)))), STREAM);
}

TEST_F(exhaustion, R5_fork_needs_no_rmid)
{
	struct worker *w = worker_start(near_cpu(0));
	int last = take_rmid(self->w), late = take_rmid(w);

	worker_stream(worker_fork(self->w, near_cpu(1)), STREAM);
	worker_stream(worker_fork(w, near_cpu(1)), STREAM);
	EXPECT_NEAR(event_value(last), 2 * STREAM);
	EXPECT_EQ(-ENOSPC, event_value(late));
}

TEST_F(exhaustion, R4_a_merged_crowd_needs_only_one)
{
	struct worker *crowd[64];
	int fds[ARRAY_SIZE(crowd)];

	for (size_t i = 0; i < ARRAY_SIZE(crowd); i++) {
		crowd[i] = worker_start_thread(near_cpu(i % 2));
		fds[i] = open_task(TOTAL_BYTES | MERGE(1), crowd[i]->tid);
	}
	for (size_t i = 0; i < ARRAY_SIZE(crowd); i++)
		worker_stream(crowd[i], FILL);
	EXPECT_NEAR(event_value(fds[0]), ARRAY_SIZE(crowd) * FILL);
}

TEST_F(exhaustion, a_dirty_rmid_is_not_reused)
{
	struct worker *w = worker_start(near_cpu(0));
	int fd = take_rmid(self->w);

	close(fd);
	ASSERT_TRUE(eventually(pmu_status(near_l3()).used == self->nr_hogs));
	fd = open_task(OCCUPANCY, w->tid);
	worker_stream(w, KIB);
	EXPECT_EQ(-ENOSPC, event_value(fd));
}

TEST_F(exhaustion, the_whole_group_read_fails)
{
	struct perf_event_attr clock = clock_attr(), ours = event_attr(TOTAL_BYTES);
	struct worker *w = worker_start(near_cpu(0));
	uint64_t values[8];
	int leader;

	take_rmid(self->w);
	clock.read_format = PERF_FORMAT_GROUP;
	leader = event_open(&clock, w->tid, -1, -1, 0);
	ASSERT_LE(0, event_open(&ours, w->tid, -1, leader, 0));
	worker_stream(w, FILL);
	EXPECT_EQ(-1, read(leader, values, sizeof(values)));
	EXPECT_EQ(ENOSPC, errno);
}

CQM_TEST_MAIN
