// SPDX-License-Identifier: GPL-2.0
/* The limits in caps/, from both sides. */
#include <sys/resource.h>

#include "lib/fixtures.h"

TEST_F(worker, open_monitors)
{
	int max = pmu_cap("max_monitors"), per_thread = pmu_cap("max_monitors_per_thread");
	struct rlimit files = { max + 1024, max + 1024 };
	struct perf_event_attr attr = event_attr(0);
	int oldest = open_task(TOTAL_BYTES, self->w->tid);
	struct cgroup *cgroup = cgroup_top("one-more");
	struct worker *idle = NULL;
	int log = klog_open();
	int fd = -1;

	ASSERT_LE(4096, max);
	ASSERT_EQ(0, setrlimit(RLIMIT_NOFILE, &files));

	/* Each merge number is a monitor. Disabled, they need no RMID. */
	attr.disabled = 1;
	for (int i = 1; i < max; i++) {
		if (i % per_thread == 1)
			idle = worker_start_thread(ANY_CPU);
		attr.config = TOTAL_BYTES | MERGE(i);
		fd = event_open(&attr, idle->tid, -1, -1, 0);
		ASSERT_LE(0, fd)
			TH_LOG("monitor %d", i + 1);
	}
	EXPECT_EQ(max, pmu_status(ALL_L3S).open);
	EXPECT_EQ(0, klog_count(log, "intel_cqm:", ""));

	EXPECT_EQ(-ENOSPC, open_cpu(TOTAL_BYTES, near_cpu(0)));
	EXPECT_TRUE(eventually(klog_count(log, "intel_cqm:", "max_monitors")));
	EXPECT_EQ(-ENOSPC, open_task(TOTAL_BYTES, 0));
	EXPECT_EQ(-ENOSPC, open_dir(TOTAL_BYTES, cgroup->fd, near_cpu(0)));
	if (!pmu_is_module())
		EXPECT_EQ(-ENOSPC, cgroup_monitor(cgroup, "1"));

	/* An event that shares a monitor is not one more. */
	EXPECT_LE(0, open_task(OCCUPANCY, self->w->tid));
	worker_stream(self->w, STREAM);
	EXPECT_NEAR(event_value(oldest), STREAM);

	close(fd);
	EXPECT_TRUE(eventually(open_cpu(TOTAL_BYTES, near_cpu(0)) >= 0));
}

FIXTURE(per_thread) {
};

/* How many of the monitors are nested cgroups. The others are task events. */
FIXTURE_VARIANT(per_thread) {
	int cgroups;
};

FIXTURE_VARIANT_ADD(per_thread, tasks) { 0 };
FIXTURE_VARIANT_ADD(per_thread, mixed) { 16 };
FIXTURE_VARIANT_ADD(per_thread, cgroups) { 33 };

FIXTURE_SETUP(per_thread)
{
	cqm_setup_aside(_metadata);
	REQUIRE_BANDWIDTH();
}

FIXTURE_TEARDOWN_PARENT(per_thread)
{
	cqm_teardown();
}

TEST_F(per_thread, one_too_many)
{
	struct worker *w = worker_start(near_cpu(0));
	struct cgroup *nest[33];
	int fds[33], max = 32;
	int log = klog_open();

	ASSERT_EQ(max, pmu_cap("max_monitors_per_thread"));
	for (int i = 0; i < variant->cgroups; i++)
		nest[i] = i ? cgroup_new(nest[i - 1], "n") : cgroup_top("n");
	if (variant->cgroups)
		cgroup_enter(nest[variant->cgroups - 1], w->pid);
	worker_settle(w);

	for (int i = 0; i <= max; i++) {
		if (i == max) {
			worker_stream(w, STREAM);
			EXPECT_NEAR(event_value(fds[max - 1]), STREAM);
		}
		/* The newest cgroup monitor is the outermost. */
		if (i < variant->cgroups)
			fds[i] = open_dir(TOTAL_BYTES, nest[variant->cgroups - 1 - i]->fd,
					  near_cpu(0));
		else
			fds[i] = open_task(TOTAL_BYTES | MERGE(i + 1), w->tid);
		ASSERT_LE(0, fds[i]);
	}
	worker_stream(w, STREAM);
	EXPECT_EQ(pmu_failure(E2BIG), event_value(fds[max]));
	for (int i = 0; i < max; i++)
		EXPECT_NEAR(event_value(fds[i]), 2 * STREAM);
	EXPECT_TRUE(eventually(klog_count(log, "intel_cqm:", "max_monitors_per_thread")));
}

CQM_TEST_MAIN
