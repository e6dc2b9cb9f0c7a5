// SPDX-License-Identifier: GPL-2.0
/*
 * A failed read is end of file, for good. The status file counts it under its
 * cause, and the log names that. crowd_test.c has the one failure that recovers.
 */
#include "module.h"

/* self->fd counts the bandwidth of self->w, which is in self->cgroup, in the last L3. */
FIXTURE(failure) {
	struct worker *w;
	struct cgroup *cgroup;
	int fd;
};

FIXTURE_VARIANT(failure) {
	const char *cause, *logged;
	/* Makes self->fd fail, and leaves a machine on which a new event can count. */
	void (*provoke)(struct __test_metadata *_metadata, FIXTURE_DATA(failure) * self);
};

static int open_target(FIXTURE_DATA(failure) * self)
{
	return open_dir(TOTAL_BYTES, self->cgroup->fd, far_cpu(0));
}

static void mount_resctrl(struct __test_metadata *_metadata, FIXTURE_DATA(failure) * self)
{
	ASSERT_EQ(0, resctrl_mount(NULL));
	ASSERT_TRUE(eventually(has_given_way()));
	ASSERT_EQ(0, resctrl_umount());
	ASSERT_TRUE(eventually(!has_given_way()));
}

static void flag_error(struct __test_metadata *_metadata, FIXTURE_DATA(failure) * self)
{
	emulator(CHANNEL_ERROR, CHANNEL_ALL, CHANNEL_ALL, 1);
	worker_stream(self->w, FILL);
	pmu_catch_up();
	emulator(CHANNEL_ERROR, CHANNEL_ALL, CHANNEL_ALL, 0);
}

/* As Intel PCM does when it starts and ends */
static void overwrite_rmid(struct worker *w, long unused)
{
	msr_write(sched_getcpu(), MSR_IA32_PQR_ASSOC, 1);
	msr_write(sched_getcpu(), MSR_IA32_PQR_ASSOC, 0);
}

static void write_register(struct __test_metadata *_metadata, FIXTURE_DATA(failure) * self)
{
	worker_call(self->w, overwrite_rmid, 0);
}

/* The newest monitor is the one that fails, so the event is opened again after the others. */
static void pass_limit(struct __test_metadata *_metadata, FIXTURE_DATA(failure) * self)
{
	int fds[32];

	ASSERT_EQ(ARRAY_SIZE(fds), pmu_cap("max_monitors_per_thread"));
	close(self->fd);
	ASSERT_TRUE(eventually(!pmu_status(ALL_L3S).open));
	for (int i = 0; i < ARRAY_SIZE(fds); i++)
		fds[i] = open_task(TOTAL_BYTES | MERGE(i + 1), self->w->tid);
	self->fd = open_target(self);
	worker_stream(self->w, STREAM);
	for (int i = 0; i < ARRAY_SIZE(fds); i++) {
		EXPECT_NEAR(event_value(fds[i]), STREAM);
		close(fds[i]);
	}
}

static void replug_l3(struct __test_metadata *_metadata, FIXTURE_DATA(failure) * self)
{
	worker_move(self->w, near_cpu(1));
	ASSERT_EQ(0, l3_set_online(far_l3(), false));
	ASSERT_EQ(0, l3_set_online(far_l3(), true));
	worker_move(self->w, far_cpu(0));
	worker_stream(self->w, FILL);
}

static void add_clock(struct __test_metadata *_metadata, FIXTURE_DATA(failure) * self)
{
	struct perf_event_attr clock = clock_attr();
	int fd = event_open(&clock, self->cgroup->fd, far_cpu(0), self->fd, PERF_FLAG_PID_CGROUP);

	ASSERT_LE(0, fd);
	worker_stream(self->w, FILL);
	pmu_catch_up();
	close(fd);
}

FIXTURE_VARIANT_ADD(failure, resctrl) { "gave_way", "resctrl has been mounted", mount_resctrl };
FIXTURE_VARIANT_ADD(failure, hardware) { "lost_count", "lost or withheld", flag_error };
FIXTURE_VARIANT_ADD(failure, register) { "lost_count", "PCM_NO_RDT=1", write_register };
FIXTURE_VARIANT_ADD(failure, limit) { "over_limit", "max_monitors_per_thread", pass_limit };
FIXTURE_VARIANT_ADD(failure, hotplug) { "target_gone", "have gone", replug_l3 };
FIXTURE_VARIANT_ADD(failure, mixed_group) { "mixed_group", "joined its group", add_clock };

/* A new load starts the counts in the status file again, and the log's rate limits. */
FIXTURE_SETUP(failure)
{
	ASSERT_TRUE(eventually(!module_unload()));
	ASSERT_EQ(0, module_load());
	setup_aside(_metadata);
	pin(0, near_cpu(0));
	self->cgroup = cgroup_top("top");
	self->w = worker_in(self->cgroup, far_cpu(0));
	self->fd = open_target(self);
	worker_stream(self->w, STREAM);
	EXPECT_NEAR(event_value(self->fd), STREAM);
}

FIXTURE_TEARDOWN_PARENT(failure)
{
	restore_machine();
}

TEST_F(failure, is_final_and_explained)
{
	static const unsigned long requests[] = {
		PERF_EVENT_IOC_ENABLE, PERF_EVENT_IOC_RESET, PERF_EVENT_IOC_DISABLE,
		PERF_EVENT_IOC_ENABLE,
	};
	static const char * const causes[] = {
		"too_wide", "gave_way", "lost_count", "over_limit", "target_gone", "mixed_group",
	};
	int log = klog_open();

	variant->provoke(_metadata, self);
	EXPECT_EQ(END_OF_FILE, event_value(self->fd));
	for (int i = 0; i < ARRAY_SIZE(causes); i++) {
		EXPECT_EQ(!strcmp(causes[i], variant->cause), module_status(causes[i]))
			TH_LOG("%s", causes[i]);
	}
	EXPECT_TRUE(eventually(klog_count(log, "intel_cqm:", variant->logged)));

	/* The perf core takes an event out of the error state when it is enabled. */
	for (int i = 0; i < ARRAY_SIZE(requests); i++) {
		ASSERT_EQ(0, ioctl(self->fd, requests[i], 0));
		EXPECT_GT(0, value_now(self->fd))
			TH_LOG("straight after ioctl %d", i);
		worker_stream(self->w, FILL);
		EXPECT_EQ(END_OF_FILE, event_value(self->fd));
	}

	close(self->fd);
	ASSERT_TRUE(eventually(!pmu_status(ALL_L3S).open));
	self->fd = open_target(self);
	worker_stream(self->w, STREAM);
	EXPECT_NEAR(event_value(self->fd), STREAM);
}

static void lose_near_count(struct worker *w)
{
	emulator(CHANNEL_ERROR, 0, CHANNEL_ALL, 1);
	worker_stream(w, FILL);
	pmu_catch_up();
	emulator(CHANNEL_ERROR, 0, CHANNEL_ALL, 0);
}

/* A tool that took end of file for 0 would otherwise print the sum of the rest. */
TEST_F(module, a_failure_spreads_to_the_fds_that_are_added_up_and_no_further)
{
	struct worker *thread = worker_fork_thread(self->w, far_cpu(0));
	struct worker *other = worker_start(far_cpu(0));
	int threads[] = {
		open_task(TOTAL_BYTES, self->w->tid), open_task(TOTAL_BYTES, thread->tid),
	};
	int apart = open_task(TOTAL_BYTES | MERGE(1), other->tid);
	struct events cgroup, cpus;

	WATCH(&cgroup, TOTAL_BYTES, self->cgroup);
	ASSERT_EQ(0, events_open(&cpus, TOTAL_BYTES, NO_DIR));
	worker_stream(thread, STREAM);
	worker_stream(other, STREAM);
	lose_near_count(self->w);

	for (int i = 0; i < ARRAY_SIZE(threads); i++)
		EXPECT_EQ(END_OF_FILE, event_value(threads[i]));
	for (int i = 0; i < cgroup.nr; i++) {
		EXPECT_EQ(END_OF_FILE, event_value(cgroup.fd[i]));
		EXPECT_EQ(END_OF_FILE, event_value(cpus.fd[i]));
	}
	EXPECT_NEAR(event_value(apart), STREAM);
}

/* The perf core checks the state of the fd that is read, and of no other in its group. */
TEST_F(module, a_failure_spreads_to_its_group)
{
	struct perf_event_attr attr = event_attr(TOTAL_BYTES);
	uint64_t values[8];
	int leader, member;

	attr.read_format = PERF_FORMAT_GROUP;
	name_l3(&attr, far_l3());
	leader = event_open(&attr, self->w->tid, -1, -1, 0);
	name_l3(&attr, near_l3());
	member = event_open(&attr, self->w->tid, -1, leader, 0);
	worker_stream(self->w, STREAM);
	ASSERT_EQ(3 * sizeof(*values), event_read_bytes(leader, values, sizeof(values)));

	lose_near_count(self->w);
	EXPECT_EQ(0, event_read_bytes(leader, values, sizeof(values)));
	EXPECT_EQ(0, event_read_bytes(member, values, sizeof(values)));
}

/* The perf core replaces the error state when the task exits. */
TEST_F(module, a_failure_outlasts_its_task)
{
	int alone = open_task(TOTAL_BYTES, self->w->tid);
	int family = open_inherit(TOTAL_BYTES | MERGE(1), self->w->tid);
	struct worker *child = worker_fork(self->w, near_cpu(0));

	worker_stream(self->w, STREAM);
	lose_near_count(child);
	worker_exit(child);
	EXPECT_GT(0, value_now(family));
	worker_exit(self->w);
	EXPECT_GT(0, value_now(alone));
	EXPECT_GT(0, value_now(family));
	EXPECT_EQ(END_OF_FILE, event_value(alone));
	EXPECT_EQ(END_OF_FILE, event_value(family));
}

/* The worker passes a failed fd by, so a set that went on with it would have no reporter. */
TEST_F(module, a_new_fd_counts_beside_a_failed_one_on_another_cpu)
{
	int failed = open_dir(TOTAL_BYTES, self->cgroup->fd, near_cpu(0)), fresh;

	lose_near_count(self->w);
	ASSERT_EQ(END_OF_FILE, event_value(failed));
	fresh = open_dir(TOTAL_BYTES, self->cgroup->fd, near_cpu(1));
	worker_stream(self->w, STREAM);
	EXPECT_NEAR(event_value(fresh), STREAM);
}

/* The module cannot tell whether the closed fd was read, so the next must not repeat it. */
TEST_F(module, a_gauge_is_not_given_twice_when_its_fd_is_closed)
{
	int first = open_dir(OCCUPANCY, self->cgroup->fd, near_cpu(0));
	int second = open_dir(OCCUPANCY, self->cgroup->fd, near_cpu(1));
	int64_t closed_at, value;

	worker_fill(self->w, FILL);
	EXPECT_HELD(event_value(first), FILL);
	EXPECT_EQ(0, event_value(second));
	closed_at = now_ns();
	close(first);
	ASSERT_TRUE(eventually((value = value_now(second)) != -ENOSPC));
	EXPECT_LE(900000000, now_ns() - closed_at);
	EXPECT_HELD(value, FILL);
}

CQM_TEST_MAIN
