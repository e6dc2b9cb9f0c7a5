// SPDX-License-Identifier: GPL-2.0
/* CPUs and whole L3s go offline and come back under events of every kind. */
#include "lib/resctrl_harness.h"

/* One process, watched in every way at once. It starts on the last L3's first CPU. */
FIXTURE(hotplug) {
	struct worker *w;
	struct cgroup *cgroup;
	int l3;
	int task, occupancy;
	/* These share a monitor in each L3. */
	struct events contained, group, merged;
	/* These count the CPU that the process starts on. */
	int cpu, contained_on_cpu, group_on_cpu;
};

FIXTURE_SETUP(hotplug)
{
	int cpu = far_cpu(0);

	REQUIRE_BANDWIDTH();
	REQUIRE(topo()->nr_l3s > 1 && far_cpu(1) >= 0, "two L3s of two CPUs");
	REQUIRE(cpu_can_unplug(cpu), "CPU hotplug");
	resctrl_setup_mounted(_metadata);
	pin(0, near_cpu(0));
	self->l3 = far_l3();
	self->w = group_worker("a", cpu);
	self->cgroup = cgroup_around(self->w);

	self->task = open_task(TOTAL_BYTES, self->w->tid);
	self->occupancy = open_task(OCCUPANCY, self->w->tid);
	ASSERT_EQ(0, cgroup_monitor(self->cgroup, "1"));
	ASSERT_EQ(0, events_open(&self->contained, TOTAL_BYTES, self->cgroup->fd));
	ASSERT_EQ(0, events_open_group(&self->group, TOTAL_BYTES, "a"));
	ASSERT_EQ(0, events_open(&self->merged, TOTAL_BYTES | MERGE(1), NO_DIR));
	self->cpu = open_cpu(TOTAL_BYTES, cpu);
	self->contained_on_cpu = open_dir(TOTAL_BYTES | CPU_FILTER, self->cgroup->fd, cpu);
	self->group_on_cpu = open_group(TOTAL_BYTES | CPU_FILTER, "a", cpu);
}

FIXTURE_TEARDOWN_PARENT(hotplug)
{
	EXPECT_EQ(0, l3_set_online(ALL_L3S, true));
	resctrl_teardown();
}

static void stream_on(struct worker *w, int cpu)
{
	worker_move(w, cpu);
	worker_stream(w, STREAM);
}

static int64_t file_total(struct cgroup *cgroup, int l3)
{
	return cgroup_stat(cgroup, l3, "total_bytes");
}

static void expect_on_cpu(struct __test_metadata *_metadata, FIXTURE_DATA(hotplug) * self,
			  int64_t bytes)
{
	EXPECT_NEAR(event_value(self->cpu), bytes);
	EXPECT_NEAR(event_value(self->contained_on_cpu), bytes);
	EXPECT_NEAR(event_value(self->group_on_cpu), bytes);
}

static void expect_in_l3(struct __test_metadata *_metadata, FIXTURE_DATA(hotplug) * self,
			 int64_t bytes)
{
	EXPECT_NEAR(events_value(&self->contained, self->l3), bytes);
	EXPECT_NEAR(events_value(&self->group, self->l3), bytes);
}

/* Nothing is read before the CPU goes, so its last bytes must be collected then. */
TEST_F(hotplug, R15_cpu_goes_and_comes_back)
{
	worker_stream(self->w, STREAM);
	worker_move(self->w, far_cpu(1));
	ASSERT_EQ(0, cpu_set_online(far_cpu(0), false));
	worker_stream(self->w, STREAM);
	expect_on_cpu(_metadata, self, STREAM);
	expect_in_l3(_metadata, self, 2 * STREAM);
	EXPECT_NEAR(events_value(&self->merged, self->l3), 2 * STREAM);

	/* The events of that CPU have ended. Those that cover its L3 have not. */
	ASSERT_EQ(0, cpu_set_online(far_cpu(0), true));
	stream_on(self->w, far_cpu(0));
	expect_on_cpu(_metadata, self, STREAM);
	expect_in_l3(_metadata, self, 3 * STREAM);
	EXPECT_NEAR(event_value(self->task), 3 * STREAM);
	EXPECT_NEAR(file_total(self->cgroup, self->l3), 3 * STREAM);
	EXPECT_NEAR(mon_total("a"), 3 * STREAM);
}

/* Its running time must stand still like its count, or it would pass for an idle CPU's. */
TEST_F(hotplug, R15_ended_event_cannot_be_enabled)
{
	struct reading before, after;

	ASSERT_EQ(0, cpu_set_online(far_cpu(0), false));
	ASSERT_EQ(0, cpu_set_online(far_cpu(0), true));
	/* This one makes the CPU's context active. */
	ASSERT_LE(0, open_cpu(TOTAL_BYTES, far_cpu(0)));

	ASSERT_EQ(0, event_read(self->cpu, &before));
	ASSERT_EQ(0, event_ioctl(self->cpu, PERF_EVENT_IOC_ENABLE, 0));
	stream_on(self->w, far_cpu(0));
	ASSERT_EQ(0, event_read(self->cpu, &after));
	EXPECT_EQ(before.value, after.value);
	EXPECT_EQ(before.running, after.running);
}

TEST_F(hotplug, R15_ended_event_cannot_lead)
{
	struct perf_event_attr attr = event_attr(OCCUPANCY);

	ASSERT_LE(0, event_open(&attr, -1, far_cpu(0), self->cpu, 0));
	ASSERT_EQ(0, cpu_set_online(far_cpu(0), false));
	ASSERT_EQ(0, cpu_set_online(far_cpu(0), true));
	EXPECT_EQ(-ENODEV, event_open(&attr, -1, far_cpu(0), self->cpu, 0));
}

TEST_F(hotplug, R15_another_fd_reports_the_later_bytes)
{
	int fd = open_dir(TOTAL_BYTES, self->cgroup->fd, far_cpu(0));
	int successor = open_dir(TOTAL_BYTES, self->cgroup->fd, far_cpu(1));
	int64_t last;

	worker_stream(self->w, STREAM);
	last = event_value(fd);
	EXPECT_NEAR(last, STREAM);
	EXPECT_EQ(0, event_value(successor));

	worker_move(self->w, far_cpu(1));
	ASSERT_EQ(0, cpu_set_online(far_cpu(0), false));
	worker_stream(self->w, 2 * STREAM);
	EXPECT_LE(last, event_value(fd));
	EXPECT_NEAR(event_value(fd), STREAM);
	EXPECT_NEAR(event_value(successor), 2 * STREAM);
}

static void open_gauges(FIXTURE_DATA(hotplug) * self, int fds[2])
{
	for (int i = 0; i < 2; i++)
		fds[i] = open_dir(OCCUPANCY, self->cgroup->fd, far_cpu(i));
	stream_on(self->w, far_cpu(1));
}

TEST_F(hotplug, R15_gauge_comes_once_if_its_cpu_goes_after_its_read)
{
	int fds[2];

	open_gauges(self, fds);
	EXPECT_LT(0, event_value(fds[0]));
	ASSERT_EQ(0, cpu_set_online(far_cpu(0), false));
	EXPECT_EQ(0, event_value(fds[1]));

	EXPECT_EQ(0, event_value(fds[0]));
	EXPECT_LT(0, event_value(fds[1]));
}

TEST_F(hotplug, R15_round_fails_if_the_gauges_cpu_goes_before_its_read)
{
	int fds[2];

	open_gauges(self, fds);
	EXPECT_EQ(0, event_value(fds[1]));
	ASSERT_EQ(0, cpu_set_online(far_cpu(0), false));
	EXPECT_EQ(-ENODEV, event_value(fds[0]));

	EXPECT_LT(0, event_value(fds[1]));
	EXPECT_EQ(0, event_value(fds[0]));
}

TEST_F(hotplug, R10_closed_gauge_does_not_come_again_from_an_ended_fd)
{
	int live = open_cpu(OCCUPANCY | MERGE(2), far_cpu(0));
	int ended = open_cpu(OCCUPANCY | MERGE(2), far_cpu(1));

	ASSERT_EQ(0, cpu_set_online(far_cpu(1), false));
	worker_stream(self->w, STREAM);
	EXPECT_NEAR(event_value(live), topo()->l3_size);
	close(live);
	EXPECT_EQ(0, event_value(ended));
	EXPECT_NEAR(event_value(ended), topo()->l3_size);
}

/* A tool that sees a CPU return opens a new set of fds before it closes the old one. */
TEST_F(hotplug, R15_fds_are_replaced)
{
	struct events fresh;

	ASSERT_EQ(0, cpu_set_online(far_cpu(1), false));
	ASSERT_EQ(0, cpu_set_online(far_cpu(1), true));
	worker_stream(self->w, STREAM);

	ASSERT_EQ(0, events_open(&fresh, TOTAL_BYTES, self->cgroup->fd));
	events_close(&self->contained);
	worker_stream(self->w, STREAM);
	EXPECT_NEAR(events_value(&fresh, self->l3), STREAM);
}

TEST_F(hotplug, R9_write_backs_after_its_cpu_has_gone_do_not_fail_an_fd)
{
	int64_t bytes;

	worker_write(self->w, FILL);
	worker_move(self->w, far_cpu(1));
	ASSERT_EQ(0, cpu_set_online(far_cpu(0), false));
	bytes = event_value(self->cpu);
	EXPECT_LT(FILL / 2, bytes);
	worker_stream(self->w, STREAM);
	worker_move(self->w, near_cpu(1));
	ASSERT_EQ(0, l3_set_online(self->l3, false));
	EXPECT_EQ(bytes, event_value(self->cpu));
}

TEST_F(hotplug, R15_l3_goes_and_comes_back)
{
	struct events fresh;
	int64_t start;

	worker_stream(self->w, STREAM);
	worker_move(self->w, near_cpu(1));
	ASSERT_EQ(0, l3_set_online(self->l3, false));
	worker_stream(self->w, STREAM);
	expect_on_cpu(_metadata, self, STREAM);
	expect_in_l3(_metadata, self, STREAM);
	EXPECT_NEAR(event_value(self->task), 2 * STREAM);
	EXPECT_NEAR(file_total(self->cgroup, self->l3), STREAM);
	EXPECT_NEAR(file_total(self->cgroup, ALL_L3S), 2 * STREAM);

	/* The L3's fds have missed nothing until the target runs there again. */
	ASSERT_EQ(0, l3_set_online(self->l3, true));
	expect_in_l3(_metadata, self, STREAM);
	ASSERT_EQ(0, events_open(&fresh, TOTAL_BYTES, self->cgroup->fd));
	start = mon_total("a");
	stream_on(self->w, far_cpu(0));
	EXPECT_EQ(-ENODEV, events_value(&self->contained, self->l3));
	EXPECT_EQ(-ENODEV, events_value(&self->group, self->l3));
	EXPECT_EQ(-ENODEV, event_value(self->cpu));
	EXPECT_EQ(-ENODEV, event_value(self->contained_on_cpu));
	EXPECT_EQ(-ENODEV, event_value(self->group_on_cpu));

	EXPECT_NEAR(events_value(&self->contained, near_l3()), STREAM);
	EXPECT_NEAR(events_value(&fresh, ALL_L3S), STREAM);
	EXPECT_NEAR(event_value(self->task), 3 * STREAM);
	EXPECT_NEAR(file_total(self->cgroup, self->l3), 2 * STREAM);
	EXPECT_NEAR(mon_total("a") - start, STREAM);
}

/* The L3 stays, but no fd is left to report for it. */
TEST_F(hotplug, R15_cpus_of_an_l3_go_one_at_a_time)
{
	worker_stream(self->w, STREAM);
	worker_move(self->w, near_cpu(1));
	for (int i = 0; far_cpu(i) >= 0; i++) {
		ASSERT_EQ(0, cpu_set_online(far_cpu(i), false));
		ASSERT_EQ(0, cpu_set_online(far_cpu(i), true));
	}
	expect_in_l3(_metadata, self, STREAM);

	stream_on(self->w, far_cpu(0));
	EXPECT_EQ(-ENODEV, events_value(&self->contained, self->l3));
	EXPECT_EQ(-ENODEV, events_value(&self->group, self->l3));
	EXPECT_NEAR(event_value(self->task), 2 * STREAM);
	EXPECT_NEAR(file_total(self->cgroup, self->l3), 2 * STREAM);
}

TEST_F(hotplug, R15_occupancy)
{
	worker_fill(self->w, 2 * FILL);
	worker_move(self->w, near_cpu(1));
	ASSERT_EQ(0, cpu_set_online(far_cpu(0), false));
	EXPECT_HELD(cgroup_stat(self->cgroup, self->l3, "llc_occupancy"), 2 * FILL);
	EXPECT_HELD(event_value(self->occupancy), 2 * FILL);

	ASSERT_EQ(0, l3_set_online(self->l3, false));
	EXPECT_NONE_OF(event_value(self->occupancy), 2 * FILL);

	ASSERT_EQ(0, l3_set_online(self->l3, true));
	cache_flush();
	worker_move(self->w, far_cpu(0));
	worker_fill(self->w, 2 * FILL);
	EXPECT_HELD(event_value(self->occupancy), 2 * FILL);
}

TEST_F(hotplug, R15_l3_that_was_offline_at_the_open)
{
	struct worker *w = worker_start(near_cpu(1));
	struct cgroup *cgroup = cgroup_around(w);
	int task;

	ASSERT_EQ(0, l3_set_online(self->l3, false));
	EXPECT_EQ(-ENODEV, open_cpu(TOTAL_BYTES, far_cpu(0)));
	task = open_task(TOTAL_BYTES, w->tid);
	ASSERT_EQ(0, cgroup_monitor(cgroup, "1"));

	ASSERT_EQ(0, l3_set_online(self->l3, true));
	stream_on(w, far_cpu(0));
	EXPECT_NEAR(event_value(task), STREAM);
	EXPECT_NEAR(file_total(cgroup, self->l3), STREAM);
}

/* The kernel pushes the process off each CPU in turn, and at last out of the L3. */
TEST_F(hotplug, R15_running_task_loses_nothing)
{
	int64_t task = 0, contained = 0, group = 0, bytes;

	worker_run(self->w);
	for (int i = 0; far_cpu(i) >= 0; i++) {
		worker_move(self->w, far_cpu(i));
		worker_progress(self->w, STREAM / 2);
		ASSERT_EQ(0, cpu_set_online(far_cpu(i), false));

		EXPECT_LE(task, event_value(self->task));
		EXPECT_LE(contained, events_value(&self->contained, ALL_L3S));
		EXPECT_LE(group, events_value(&self->group, ALL_L3S));
		task = event_value(self->task);
		contained = events_value(&self->contained, ALL_L3S);
		group = events_value(&self->group, ALL_L3S);
	}
	worker_progress(self->w, STREAM / 2);
	bytes = worker_stop(self->w);
	EXPECT_NEAR(event_value(self->task), bytes);
	EXPECT_NEAR(events_value(&self->contained, ALL_L3S), bytes);
	EXPECT_NEAR(events_value(&self->group, ALL_L3S), bytes);
}

CQM_TEST_MAIN
