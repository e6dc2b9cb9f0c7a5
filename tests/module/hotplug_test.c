// SPDX-License-Identifier: GPL-2.0
/* CPUs and whole L3s go offline and come back. The selftests of that need resctrl's groups. */
#include "module.h"

/* One process, watched in every way at once. It starts on the last L3's first CPU. */
FIXTURE(hotplug) {
	struct worker *w;
	struct cgroup *cgroup;
	int task, occupancy, cpu, device;
	struct events contained;
};

FIXTURE_SETUP(hotplug)
{
	setup_aside(_metadata);
	pin(0, near_cpu(0));
	self->cgroup = cgroup_top("top");
	self->w = worker_in(self->cgroup, far_cpu(0));
	self->task = open_task(TOTAL_BYTES, self->w->tid);
	self->occupancy = open_task(OCCUPANCY, self->w->tid);
	self->cpu = open_cpu(TOTAL_BYTES | MERGE(1), far_cpu(0));
	self->device = device_watch(self->cgroup);
	WATCH(&self->contained, TOTAL_BYTES, self->cgroup);
}

FIXTURE_TEARDOWN_PARENT(hotplug)
{
	restore_machine();
}

static void stream_on(struct worker *w, int cpu)
{
	worker_move(w, cpu);
	worker_stream(w, STREAM);
}

#define KEPT_TOTAL	device_stat(self->device, self->cgroup, ALL_L3S, "total_bytes")

TEST_F(hotplug, cpu_goes_and_comes_back)
{
	worker_stream(self->w, STREAM);
	worker_move(self->w, far_cpu(1));
	ASSERT_EQ(0, cpu_set_online(far_cpu(0), false));
	worker_stream(self->w, STREAM);
	EXPECT_NEAR(event_value(self->cpu), STREAM);
	EXPECT_NEAR(sum(&self->contained), 2 * STREAM);

	/* The event of that CPU has ended. Those that cover its L3 have not. */
	ASSERT_EQ(0, cpu_set_online(far_cpu(0), true));
	stream_on(self->w, far_cpu(0));
	EXPECT_NEAR(event_value(self->cpu), STREAM);
	EXPECT_NEAR(sum(&self->contained), 3 * STREAM);
	EXPECT_NEAR(event_value(self->task), 3 * STREAM);
	EXPECT_NEAR(KEPT_TOTAL, 3 * STREAM);
}

TEST_F(hotplug, a_gauge_comes_once_after_its_cpu_has_gone)
{
	struct events gauge;

	WATCH(&gauge, OCCUPANCY, self->cgroup);
	stream_on(self->w, far_cpu(1));
	EXPECT_NEAR(events_value(&gauge, far_l3()), topo()->l3_size);
	ASSERT_EQ(0, cpu_set_online(far_cpu(0), false));
	ASSERT_TRUE(eventually(events_value(&gauge, far_l3()) != -ENOSPC));
	EXPECT_NEAR(events_value(&gauge, far_l3()), topo()->l3_size);
}

/* The sum of the far L3's fds, each read as a group, with no wait for the module */
static int64_t far_groups_now(const struct events *events)
{
	int64_t total = 0;

	for (int i = 0; i < events->nr; i++) {
		struct { uint64_t nr, value; } group;

		if (topo()->l3_of[topo()->cpus[i]] != far_l3())
			continue;
		if (read(events->fd[i], &group, sizeof(group)) < 0)
			return -errno;
		total += group.value;
	}
	return total;
}

static int open_gauge_groups(struct events *gauge, const struct cgroup *cgroup)
{
	struct perf_event_attr attr = event_attr(OCCUPANCY);

	attr.read_format = PERF_FORMAT_GROUP;
	return events_open_attr(gauge, &attr, cgroup->fd);
}

/* To fail a group's read takes a mutex, which a busy reader holds much of the time. */
TEST_F(hotplug, a_group_read_never_loses_the_gauge)
{
	struct events gauge;
	int status = -1;
	pid_t child;

	ASSERT_EQ(0, open_gauge_groups(&gauge, self->cgroup));
	stream_on(self->w, far_cpu(1));
	pmu_catch_up();
	child = fork();
	if (!child) {
		pin(0, near_cpu(1));
		_exit(cpu_set_online(far_cpu(0), false));
	}

	while (!waitpid(child, &status, WNOHANG)) {
		int64_t value = far_groups_now(&gauge);

		if (value == -ENOSPC)
			continue;
		ASSERT_GT(value, topo()->l3_size / 2);
	}
	ASSERT_EQ(0, status);
	ASSERT_TRUE(eventually(far_groups_now(&gauge) != -ENOSPC));
	EXPECT_NEAR(far_groups_now(&gauge), topo()->l3_size);
}

TEST_F(hotplug, a_group_read_fails_as_soon_as_the_gauge_is_closed)
{
	struct events gauge;
	uint64_t values[2];

	ASSERT_EQ(0, open_gauge_groups(&gauge, self->cgroup));
	stream_on(self->w, far_cpu(1));
	pmu_catch_up();
	/* Every CPU is online, so a CPU's number is its place among the fds. */
	close(gauge.fd[far_cpu(0)]);
	EXPECT_EQ(-1, read(gauge.fd[far_cpu(1)], values, sizeof(values)));
	EXPECT_EQ(ENOSPC, errno);
	ASSERT_TRUE(eventually(read(gauge.fd[far_cpu(1)], values, sizeof(values)) > 0));
	EXPECT_NEAR(values[1], topo()->l3_size);
}

TEST_F(hotplug, a_group_whose_cpu_has_gone_takes_over_the_gauge)
{
	struct perf_event_attr attr = event_attr(OCCUPANCY | MERGE(2));
	uint64_t values[2];
	int live, ended;

	attr.read_format = PERF_FORMAT_GROUP;
	live = event_open(&attr, -1, far_cpu(0), -1, 0);
	ended = event_open(&attr, -1, far_cpu(1), -1, 0);
	ASSERT_EQ(0, cpu_set_online(far_cpu(1), false));
	worker_stream(self->w, STREAM);
	pmu_catch_up();
	close(live);
	EXPECT_EQ(-1, read(ended, values, sizeof(values)));
	EXPECT_EQ(ENOSPC, errno);
	pmu_catch_up();
	ASSERT_TRUE(eventually(read(ended, values, sizeof(values)) > 0));
	EXPECT_NEAR(values[1], topo()->l3_size);
}

TEST_F(hotplug, l3_goes_and_comes_back)
{
	struct events fresh;

	worker_stream(self->w, STREAM);
	worker_move(self->w, near_cpu(1));
	ASSERT_EQ(0, l3_set_online(far_l3(), false));
	EXPECT_NONE_OF(event_value(self->occupancy), topo()->l3_size);
	worker_stream(self->w, STREAM);
	EXPECT_NEAR(sum(&self->contained), 2 * STREAM);
	EXPECT_NEAR(event_value(self->task), 2 * STREAM);

	/* No old fd is left to report that L3. */
	ASSERT_EQ(0, l3_set_online(far_l3(), true));
	WATCH(&fresh, TOTAL_BYTES | MERGE(1), self->cgroup);
	stream_on(self->w, far_cpu(0));
	EXPECT_EQ(END_OF_FILE, events_value(&self->contained, far_l3()));
	EXPECT_NEAR(sum(&fresh), STREAM);
	EXPECT_NEAR(event_value(self->task), 3 * STREAM);
	EXPECT_NEAR(event_value(self->occupancy), 2 * topo()->l3_size);
	EXPECT_NEAR(KEPT_TOTAL, 3 * STREAM);
}

/* The kernel pushes the process off each CPU in turn, and at last out of the L3. */
TEST_F(hotplug, running_task_loses_nothing)
{
	int64_t bytes;

	worker_run(self->w);
	for (int i = 0; far_cpu(i) >= 0; i++) {
		worker_move(self->w, far_cpu(i));
		worker_progress(self->w, STREAM / 2);
		ASSERT_EQ(0, cpu_set_online(far_cpu(i), false));
	}
	worker_progress(self->w, STREAM / 2);
	bytes = worker_stop(self->w);
	EXPECT_NEAR(event_value(self->task), bytes);
	EXPECT_NEAR(sum(&self->contained), bytes);
	EXPECT_NEAR(KEPT_TOTAL, bytes);
}

TEST_F(module, l3_that_was_offline_at_the_load)
{
	int fd;

	pin(0, near_cpu(1));
	ASSERT_TRUE(eventually(!module_unload()));
	ASSERT_EQ(0, l3_set_online(far_l3(), false));
	ASSERT_EQ(0, module_load());
	fd = open_task(TOTAL_BYTES, self->w->tid);

	ASSERT_EQ(0, l3_set_online(far_l3(), true));
	stream_on(self->w, far_cpu(0));
	EXPECT_NEAR(event_value(fd), STREAM);
	EXPECT_RMIDS(far_l3(), 1);
}

CQM_TEST_MAIN
