// SPDX-License-Identifier: GPL-2.0
/*
 * Running out of RMIDs, which takes more watched CPUs at once than an L3 has
 * RMIDs. Here resctrl's groups leave just one, so two CPUs are enough.
 */
#include <sched.h>

#include "lib/fixtures.h"
#include "lib/resctrl_harness.h"

#define MAX_GROUPS	1024

/* The hog has an inherited task event. While it runs, it has the near L3's one RMID. */
FIXTURE(exhaustion) {
	struct worker *hog, *w;
	int fd, exhausted;
};

FIXTURE_SETUP(exhaustion)
{
	char name[32];

	REQUIRE_BANDWIDTH();
	REQUIRE(machine_nodes_per_l3() == 1, "one node per L3");
	REQUIRE(topo()->nr_cpus > 2 && near_cpu(1) >= 0, "three CPUs, two of them in one L3");
	REQUIRE(pmu_budget() <= MAX_GROUPS, "at most 1025 RMIDs");
	resctrl_setup_mounted(_metadata);
	pin(0, topo()->cpus[topo()->nr_cpus - 1]);
	resctrl_empty_limbo(_metadata);
	for (int i = 0; i < pmu_budget() - 1; i++) {
		snprintf(name, sizeof(name), "mon_groups/%d", i);
		ASSERT_EQ(0, resctrl_mkdir(name));
	}
	self->exhausted = pmu_status(ALL_L3S).exhausted;

	self->w = worker_start(near_cpu(0));
	self->hog = worker_start(near_cpu(1));
	worker_settle(self->w);
	self->fd = open_inherit(TOTAL_BYTES, self->hog->tid);
	ASSERT_LE(0, self->fd);
}

FIXTURE_TEARDOWN_PARENT(exhaustion)
{
	resctrl_teardown();
}

/* At a real-time priority no other task takes its CPU, which would unload its RMID. */
static void hog_run(struct worker *hog)
{
	const struct sched_param priority = { .sched_priority = 1 };

	if (sched_setscheduler(hog->tid, SCHED_FIFO, &priority))
		die("make %d a real-time task: %m", hog->tid);
	worker_run(hog);
	worker_progress(hog, STREAM);
}

static void hog_stop(struct worker *hog)
{
	worker_stop(hog);
	worker_settle(hog);
}

/* Watch @w and let it run, so that it needs an RMID. */
static int take_rmid(struct worker *w)
{
	int fd = open_inherit(TOTAL_BYTES, w->tid);

	worker_stream(w, STREAM);
	worker_settle(w);
	return fd;
}

TEST_F(exhaustion, the_last_rmid_works_and_the_next_fails)
{
	int log = klog_open(), late;

	hog_run(self->hog);
	EXPECT_EQ(0, pmu_status(near_l3()).free);
	EXPECT_EQ(self->exhausted, pmu_status(ALL_L3S).exhausted);

	late = take_rmid(self->w);
	ASSERT_LE(0, late);
	hog_stop(self->hog);
	EXPECT_EQ(-ENOSPC, event_value(late));
	EXPECT_EQ(self->exhausted + 1, pmu_status(ALL_L3S).exhausted);
	EXPECT_TRUE(eventually(klog_count(log, "intel_cqm: out of RMIDs", "") == 1));
	EXPECT_NEAR(event_value(self->fd), self->hog->bytes);
}

TEST_F(exhaustion, R17_one_rmid_serves_tasks_that_take_turns)
{
	int64_t handovers = pmu_status(near_l3()).handovers;
	int fd = open_task(TOTAL_BYTES, self->w->tid);

	for (int i = 0; i < 2; i++) {
		worker_stream(self->hog, STREAM);
		worker_settle(self->hog);
		worker_stream(self->w, 2 * STREAM);
		worker_settle(self->w);
	}
	EXPECT_NEAR(event_value(self->fd), 2 * STREAM);
	EXPECT_NEAR(event_value(fd), 4 * STREAM);
	EXPECT_LE(handovers + 3, pmu_status(near_l3()).handovers);
	EXPECT_EQ(self->exhausted, pmu_status(ALL_L3S).exhausted);
}

TEST_F(exhaustion, the_failure_is_for_good)
{
	int late;

	hog_run(self->hog);
	late = take_rmid(self->w);
	hog_stop(self->hog);
	close(self->fd);

	event_ioctl(late, PERF_EVENT_IOC_DISABLE, 0);
	event_ioctl(late, PERF_EVENT_IOC_RESET, 0);
	event_ioctl(late, PERF_EVENT_IOC_ENABLE, 0);
	worker_stream(self->w, STREAM);
	EXPECT_EQ(-ENOSPC, event_value(late));

	/* It does not infect a new event on the same task. */
	EXPECT_NEAR(event_value(take_rmid(self->w)), STREAM);
	EXPECT_EQ(-ENOSPC, event_value(late));
}

TEST_F(exhaustion, the_newest_monitor_over_a_thread_fails)
{
	struct worker *child = worker_fork(self->hog, near_cpu(0));
	struct cgroup *cgroup = cgroup_around(child);
	struct events newer;

	worker_settle(child);
	hog_run(self->hog);
	WATCH(&newer, TOTAL_BYTES, cgroup);
	ASSERT_EQ(0, cgroup_monitor(cgroup, "1"));
	worker_stream(child, 4 * STREAM);
	hog_stop(self->hog);
	EXPECT_NEAR(event_value(self->fd), self->hog->bytes + child->bytes);
	EXPECT_EQ(-ENOSPC, sum(&newer));
	EXPECT_EQ(-ENOSPC, cgroup_stat(cgroup, ALL_L3S, "total_bytes"));
}

TEST_F(exhaustion, a_close_needs_no_rmid)
{
	int goes = open_task(TOTAL_BYTES | MERGE(1), self->hog->tid);

	hog_run(self->hog);
	EXPECT_EQ(0, pmu_status(near_l3()).free);
	ASSERT_EQ(0, close(goes));
	worker_progress(self->hog, STREAM);
	hog_stop(self->hog);
	EXPECT_NEAR(event_value(self->fd), self->hog->bytes);
}

TEST_F(exhaustion, another_l3_has_its_own_rmids)
{
	REQUIRE_TWO_L3S();
	hog_run(self->hog);
	EXPECT_NEAR(event_value(take_rmid(worker_start(far_cpu(0)))), STREAM);
	hog_stop(self->hog);
	EXPECT_NEAR(event_value(self->fd), self->hog->bytes);
}

TEST_F(exhaustion, R5_fork_needs_no_rmid)
{
	struct worker *child = worker_fork(self->hog, near_cpu(0));
	int late;

	hog_run(self->hog);
	late = take_rmid(self->w);
	worker_stream(child, 4 * STREAM);
	worker_stream(worker_fork(self->w, near_cpu(0)), STREAM);
	hog_stop(self->hog);
	EXPECT_NEAR(event_value(self->fd), self->hog->bytes + child->bytes);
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
		worker_begin(crowd[i], FILL);
	for (size_t i = 0; i < ARRAY_SIZE(crowd); i++)
		worker_wait(crowd[i]);
	EXPECT_HELD(event_value(fds[0]), ARRAY_SIZE(crowd) * FILL);
}

TEST_F(exhaustion, R17_the_lines_in_a_reused_rmid_are_not_inherited)
{
	int occupancy, min, max;
	int64_t least, most;

	worker_fill(self->hog, 2 * FILL);
	worker_settle(self->hog);
	close(self->fd);

	occupancy = open_task(OCCUPANCY, self->w->tid);
	min = open_task(OCCUPANCY_MIN, self->w->tid);
	max = open_task(OCCUPANCY_MAX, self->w->tid);
	worker_fill(self->w, FILL);
	least = event_value(min);
	most = event_value(max);

	/* The hog's last lines may have been in an L2, so the range can be that wide. */
	EXPECT_HELD(least, FILL);
	EXPECT_NEAR(most, FILL);
	if (!topo()->l2_extra)
		EXPECT_HELD(event_value(occupancy), FILL);
}

TEST_F(exhaustion, the_whole_group_read_fails)
{
	struct perf_event_attr clock = clock_attr(), ours = event_attr(TOTAL_BYTES);
	uint64_t values[8];
	int leader;

	hog_run(self->hog);
	clock.read_format = PERF_FORMAT_GROUP;
	leader = event_open(&clock, self->w->tid, -1, -1, 0);
	ASSERT_LE(0, event_open(&ours, self->w->tid, -1, leader, 0));
	worker_stream(self->w, FILL);
	EXPECT_EQ(-1, read(leader, values, sizeof(values)));
	EXPECT_EQ(ENOSPC, errno);
}

CQM_TEST_MAIN
