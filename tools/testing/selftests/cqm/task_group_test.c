// SPDX-License-Identifier: GPL-2.0
/* A resctrl group as the target of an event. */
#include "lib/resctrl_harness.h"

FIXTURE(group) {
	struct worker *member, *outsider;
};

FIXTURE_VARIANT(group) {
	const char *name;
};

FIXTURE_VARIANT_ADD(group, root) { DEFAULT_GROUP };
FIXTURE_VARIANT_ADD(group, control) { "a" };
FIXTURE_VARIANT_ADD(group, monitor) { "a/mon_groups/m" };

FIXTURE_SETUP(group)
{
	REQUIRE(pmu_has(TOTAL_BYTES) && pmu_has(LOCAL_BYTES), "both bandwidth events");
	REQUIRE(near_cpu(1) >= 0 && topo()->nr_l3s > 1, "two L3s of two CPUs");
	resctrl_setup_mounted(_metadata);
	self->member = group_worker(variant->name, near_cpu(0));
	self->outsider = group_worker("other", near_cpu(0));
}

FIXTURE_TEARDOWN_PARENT(group)
{
	resctrl_teardown();
}

/* Reads of mon_data on both sides of the open and of the read leave no slack. */
TEST_F(group, R7_bandwidth_equals_mon_data)
{
	const char *name = variant->name;

	worker_stream(self->member, STREAM / 4);
	for (int event = TOTAL_BYTES; event <= LOCAL_BYTES; event++) {
		int64_t before_open, after_open, least, most, value;
		struct events events;

		before_open = resctrl_value(name, ALL_L3S, event);
		ASSERT_EQ(0, events_open_group(&events, event, name));
		after_open = resctrl_value(name, ALL_L3S, event);

		worker_stream(self->member, STREAM);
		worker_stream(self->outsider, STREAM / 4);

		least = resctrl_value(name, ALL_L3S, event) - after_open;
		value = events_value(&events, ALL_L3S);
		most = resctrl_value(name, ALL_L3S, event) - before_open;
		EXPECT_LE(least, value);
		EXPECT_GE(most, value);
		EXPECT_NEAR(value, STREAM);
		events_close(&events);
	}
}

/* The group's RMID is older than the event, so a warm group reads in full. */
TEST_F(group, R7_occupancy_equals_mon_data)
{
	int64_t value;

	worker_stream(self->outsider, 2 * topo()->l3_size);
	worker_fill(self->member, 2 * FILL);
	value = event_value(open_group(OCCUPANCY, variant->name, near_cpu(1)));
	EXPECT_NEAR(value, resctrl_value(variant->name, near_l3(), OCCUPANCY));
	/* The default group also has the lines of the rest of the system. */
	if (strcmp(variant->name, DEFAULT_GROUP))
		EXPECT_HELD(value, 2 * FILL);
	else
		EXPECT_LE(2 * FILL - margin(2 * FILL), value);
}

TEST_F(group, R5_R7_children_join_and_no_rmid_is_taken)
{
	struct events events;

	ASSERT_EQ(0, events_open_group(&events, TOTAL_BYTES, variant->name));
	worker_stream(worker_fork(self->member, near_cpu(1)), STREAM);
	worker_stream(worker_fork_thread(self->member, far_cpu(0)), STREAM);
	EXPECT_NEAR(events_value(&events, ALL_L3S), 2 * STREAM);
	EXPECT_EQ(1, pmu_status(ALL_L3S).open);
	EXPECT_RMIDS(ALL_L3S, 0);
}

TEST_F(group, R6_R7_one_fd_reports_each_l3)
{
	struct events first, second;
	int reporters = 0;

	ASSERT_EQ(0, events_open_group(&first, TOTAL_BYTES, variant->name));
	ASSERT_EQ(0, events_open_group(&second, TOTAL_BYTES, variant->name));
	worker_stream(self->member, STREAM);
	worker_move(self->member, far_cpu(1));
	worker_stream(self->member, 2 * STREAM);

	EXPECT_NEAR(events_value(&first, near_l3()), STREAM);
	EXPECT_NEAR(events_value(&first, far_l3()), 2 * STREAM);
	EXPECT_NEAR(events_value(&second, ALL_L3S), 3 * STREAM);
	for (int i = 0; i < first.nr; i++)
		if (topo()->l3_of[topo()->cpus[i]] == far_l3())
			reporters += !!event_value(first.fd[i]);
	EXPECT_EQ(1, reporters);
}

TEST_F(group, R9_cpu_filter_is_the_group_on_that_cpu)
{
	int64_t start = mon_total(variant->name);
	int first = open_group(TOTAL_BYTES | CPU_FILTER, variant->name, near_cpu(0));
	int second = open_group(TOTAL_BYTES | CPU_FILTER, variant->name, near_cpu(1));
	int whole = open_group(TOTAL_BYTES, variant->name, near_cpu(0));

	worker_stream(self->member, STREAM);
	worker_stream(self->outsider, STREAM / 4);
	worker_move(self->member, near_cpu(1));
	worker_stream(self->member, 2 * STREAM);

	EXPECT_NEAR(event_value(first), STREAM);
	EXPECT_NEAR(event_value(second), 2 * STREAM);
	EXPECT_NEAR(event_value(whole), 3 * STREAM);
	EXPECT_NEAR(mon_total(variant->name) - start, 3 * STREAM);
}

FIXTURE(event) {
	struct worker *member;
	int dir;
};

FIXTURE_SETUP(event)
{
	REQUIRE(pmu_has(TOTAL_BYTES) && pmu_has(LOCAL_BYTES), "both bandwidth events");
	resctrl_setup_mounted(_metadata);
	self->member = group_worker("a", near_cpu(0));
	self->dir = resctrl_open("a");
	ASSERT_LE(0, self->dir);
}

FIXTURE_TEARDOWN_PARENT(event)
{
	resctrl_teardown();
}

TEST_F(event, R7_disable_enable_reset)
{
	int fd = open_dir(TOTAL_BYTES, self->dir, near_cpu(0));

	worker_stream(self->member, STREAM);
	ASSERT_EQ(0, event_ioctl(fd, PERF_EVENT_IOC_DISABLE, 0));
	worker_stream(self->member, STREAM / 2);
	EXPECT_NEAR(event_value(fd), STREAM);

	ASSERT_EQ(0, event_ioctl(fd, PERF_EVENT_IOC_ENABLE, 0));
	worker_stream(self->member, STREAM);
	EXPECT_NEAR(event_value(fd), 2 * STREAM);

	ASSERT_EQ(0, event_ioctl(fd, PERF_EVENT_IOC_RESET, 0));
	EXPECT_NONE_OF(event_value(fd), STREAM);
	EXPECT_NEAR(mon_total("a"), 2 * STREAM + STREAM / 2);
}

TEST_F(event, R6_l3_mask)
{
	struct perf_event_attr attr = event_attr(TOTAL_BYTES);
	struct events events;

	REQUIRE_TWO_L3S();
	name_l3(&attr, far_l3());
	ASSERT_EQ(0, events_open_attr(&events, &attr, self->dir));
	worker_stream(self->member, STREAM / 2);
	worker_move(self->member, far_cpu(0));
	worker_stream(self->member, STREAM);
	EXPECT_NEAR(events_value(&events, ALL_L3S), STREAM);
}

TEST_F(event, R12_times_run_while_the_group_sleeps)
{
	int fd = open_dir(TOTAL_BYTES, self->dir, near_cpu(0));
	struct reading reading;

	usleep(200000);
	ASSERT_EQ(0, event_read(fd, &reading));
	EXPECT_LE(200000000 - margin(200000000), reading.enabled);
	EXPECT_EQ(reading.enabled, reading.running);
}

TEST_F(event, R7_siblings_name_the_same_group)
{
	struct perf_event_attr total = event_attr(TOTAL_BYTES), local = event_attr(LOCAL_BYTES);
	int cpu = near_cpu(0), leader;
	int64_t values[3];

	total.read_format = PERF_FORMAT_GROUP;
	leader = event_open(&total, self->dir, cpu, -1, PERF_FLAG_PID_CGROUP);
	ASSERT_LE(0, leader);
	EXPECT_EQ(-EINVAL, event_open(&local, resctrl_open(DEFAULT_GROUP), cpu, leader,
				      PERF_FLAG_PID_CGROUP));
	ASSERT_LE(0, event_open(&local, resctrl_open("a/"), cpu, leader, PERF_FLAG_PID_CGROUP));

	worker_stream(self->member, STREAM);
	ASSERT_EQ(sizeof(values), read(leader, values, sizeof(values)));
	EXPECT_NEAR(values[1], STREAM);
	EXPECT_NEAR(values[2], STREAM);
}

TEST_F(event, R7_other_pmus_refuse_a_group)
{
	struct perf_event_attr attr = clock_attr();

	EXPECT_LE(0, event_open(&attr, -1, near_cpu(0), -1, 0));
	EXPECT_EQ(-EBADF, event_open(&attr, self->dir, near_cpu(0), -1, PERF_FLAG_PID_CGROUP));
	attr.config = PERF_COUNT_SW_CONTEXT_SWITCHES;
	EXPECT_EQ(-EBADF, event_open(&attr, self->dir, near_cpu(0), -1, PERF_FLAG_PID_CGROUP));
}

TEST_F(event, R7_the_rest_of_resctrl_is_no_group)
{
	static const char * const paths[] = {
		"info", "info/L3_MON", "tasks", "mon_data", "mon_groups",
		"a/tasks", "a/mon_data", "a/mon_data/mon_L3_00", "a/mon_groups",
		"a/mon_data/mon_L3_00/mbm_total_bytes",
	};

	for (int i = 0; i < ARRAY_SIZE(paths); i++) {
		EXPECT_EQ(-EBADF, open_group(TOTAL_BYTES, paths[i], near_cpu(0)))
			TH_LOG("for %s", paths[i]);
	}
}

TEST_F(event, R7_refusals_leave_no_monitor)
{
	EXPECT_EQ(-EINVAL, open_dir(TOTAL_BYTES | SUBTREE, self->dir, near_cpu(0)));
	EXPECT_EQ(-EINVAL, open_dir(TOTAL_BYTES, self->dir, ANY_CPU));

	REQUIRE(file_number("/proc/sys/kernel/perf_event_paranoid") > 0, "perf_event_paranoid");
	workers_kill();
	ASSERT_EQ(0, setuid(65534));
	EXPECT_EQ(-EACCES, open_dir(TOTAL_BYTES, self->dir, near_cpu(0)));
	EXPECT_TRUE(eventually(!pmu_status(ALL_L3S).open));
}

CQM_TEST_MAIN
