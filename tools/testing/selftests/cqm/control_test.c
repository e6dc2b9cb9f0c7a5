// SPDX-License-Identifier: GPL-2.0
/* Enable, disable, reset, times and repeated opens, for each kind of target. */
#include <sys/prctl.h>

#include "lib/fixtures.h"

TEST_F(target, opened_disabled)
{
	struct perf_event_attr attr = event_attr(TOTAL_BYTES);
	int fd;

	attr.disabled = 1;
	fd = target_open_attr(&self->target, &attr, -1);
	worker_stream(self->w, STREAM);
	EXPECT_EQ(0, event_value(fd));

	ASSERT_EQ(0, event_ioctl(fd, PERF_EVENT_IOC_ENABLE, 0));
	worker_stream(self->w, STREAM);
	EXPECT_NEAR(event_value(fd), STREAM);
}

/* No read falls between the steps, and another event keeps the RMID counting. */
TEST_F(target, disable_leaves_a_gap)
{
	int fd = target_open(&self->target, TOTAL_BYTES);
	int always = target_open(&self->target, TOTAL_BYTES);

	worker_stream(self->w, STREAM);
	ASSERT_EQ(0, event_ioctl(fd, PERF_EVENT_IOC_DISABLE, 0));
	worker_stream(self->w, STREAM);
	ASSERT_EQ(0, event_ioctl(fd, PERF_EVENT_IOC_ENABLE, 0));
	worker_stream(self->w, STREAM);
	EXPECT_NEAR(event_value(fd), 2 * STREAM);
	EXPECT_NEAR(event_value(always), 3 * STREAM);
}

TEST_F(target, disabled_bandwidth_stands_still)
{
	int fd = target_open(&self->target, TOTAL_BYTES);
	int64_t value;

	worker_stream(self->w, STREAM);
	ASSERT_EQ(0, event_ioctl(fd, PERF_EVENT_IOC_DISABLE, 0));
	value = event_value(fd);
	EXPECT_NEAR(value, STREAM);
	worker_stream(self->w, STREAM);
	EXPECT_EQ(value, event_value(fd));
}

TEST_F(target, repeated_enable_loses_nothing)
{
	int fd = target_open(&self->target, TOTAL_BYTES);

	worker_stream(self->w, STREAM);
	ASSERT_EQ(0, event_ioctl(fd, PERF_EVENT_IOC_ENABLE, 0));
	ASSERT_EQ(0, event_ioctl(fd, PERF_EVENT_IOC_DISABLE, 0));
	worker_stream(self->w, STREAM);
	ASSERT_EQ(0, event_ioctl(fd, PERF_EVENT_IOC_DISABLE, 0));
	EXPECT_NEAR(event_value(fd), STREAM);
}

TEST_F(target, prctl_switches_the_callers_events)
{
	int fd = target_open(&self->target, TOTAL_BYTES);

	worker_stream(self->w, STREAM);
	ASSERT_EQ(0, prctl(PR_TASK_PERF_EVENTS_DISABLE, 0, 0, 0, 0));
	pmu_catch_up();
	worker_stream(self->w, STREAM);
	ASSERT_EQ(0, prctl(PR_TASK_PERF_EVENTS_ENABLE, 0, 0, 0, 0));
	pmu_catch_up();
	worker_stream(self->w, STREAM);
	EXPECT_NEAR(event_value(fd), 2 * STREAM);
}

TEST_F(target, reset_clears_one_event)
{
	int fd = target_open(&self->target, TOTAL_BYTES);
	int other = target_open(&self->target, TOTAL_BYTES);

	worker_stream(self->w, STREAM);
	ASSERT_EQ(0, event_ioctl(fd, PERF_EVENT_IOC_RESET, 0));
	worker_stream(self->w, STREAM);
	EXPECT_NEAR(event_value(fd), STREAM);
	EXPECT_NEAR(event_value(other), 2 * STREAM);
}

TEST_F(target, occupancy_is_a_gauge)
{
	int fd = target_open(&self->target, OCCUPANCY);

	worker_fill(self->w, 2 * FILL);
	EXPECT_HELD(event_value(fd), 2 * FILL);
	worker_reread(self->w);
	EXPECT_HELD(event_value(fd), 2 * FILL);
	ASSERT_EQ(0, event_ioctl(fd, PERF_EVENT_IOC_RESET, 0));
	EXPECT_HELD(event_value(fd), 2 * FILL);

	worker_stream(self->w, STREAM);
	EXPECT_NEAR(event_value(fd), topo()->l3_size);
	worker_stream(worker_start(near_cpu(1)), STREAM);
	EXPECT_NONE_OF(event_value(fd), topo()->l3_size);
}

TEST_F(target, occupancy_after_disable)
{
	int fd = target_open(&self->target, OCCUPANCY);

	worker_fill(self->w, 2 * FILL);
	ASSERT_EQ(0, event_ioctl(fd, PERF_EVENT_IOC_DISABLE, 0));
	EXPECT_HELD(event_value(fd), 2 * FILL);

	/* It goes on following the target, which would otherwise evict its own lines unseen. */
	worker_stream(self->w, STREAM);
	EXPECT_NEAR(event_value(fd), topo()->l3_size);
}

TEST_F(target, a_later_event_shares_the_rmid)
{
	int first = target_open(&self->target, TOTAL_BYTES);
	int second;

	worker_stream(self->w, STREAM);
	second = target_open(&self->target, TOTAL_BYTES);
	EXPECT_NEAR(event_value(target_open(&self->target, OCCUPANCY)), topo()->l3_size);
	worker_stream(self->w, STREAM);
	EXPECT_NEAR(event_value(first), 2 * STREAM);
	EXPECT_EQ(1, pmu_status(ALL_L3S).open);
	EXPECT_RMIDS(ALL_L3S, 1);

	close(first);
	worker_stream(self->w, STREAM);
	EXPECT_NEAR(event_value(second), 2 * STREAM);
}

TEST_F(target, a_new_event_inherits_nothing)
{
	for (int i = 0; i < 8; i++) {
		int occupancy = target_open(&self->target, OCCUPANCY);
		int total = target_open(&self->target, TOTAL_BYTES);

		worker_fill(self->w, 2 * FILL);
		EXPECT_HELD(event_value(occupancy), 2 * FILL);
		EXPECT_WITHIN(event_value(total), 2 * FILL, STREAM);
		close(occupancy);
		close(total);
		ASSERT_TRUE(eventually(!pmu_status(ALL_L3S).open));
	}
}

TEST_F(target, bandwidth_never_drops)
{
	int fd = target_open(&self->target, TOTAL_BYTES);
	int64_t last = 0;

	worker_run(self->w);
	for (int reads = 0; reads < 100 || self->w->bytes < STREAM; reads++) {
		int64_t value = event_value(fd);

		ASSERT_LE(last, value);
		last = value;
	}
	worker_stop(self->w);
	EXPECT_NEAR(event_value(fd), self->w->bytes);
}

/* The clocks may differ by a tick or two, which the passing time outgrows. */
static bool follows_wall_time(int fd, int64_t start)
{
	struct reading reading;

	return !event_read(fd, &reading) && reading.running == reading.enabled &&
	       within(reading.enabled, now_ns() - start, now_ns() - start);
}

TEST_F(target, R12_times)
{
	int fd = target_open(&self->target, TOTAL_BYTES);
	struct reading busy, idle;
	int64_t start = now_ns();

	REQUIRE_WALL_TIME();
	worker_stream(self->w, STREAM);
	worker_settle(self->w);
	ASSERT_EQ(0, event_read(fd, &busy));
	EXPECT_LT(0, busy.enabled);
	EXPECT_EQ(busy.enabled, busy.running);

	/* Long enough that time on a CPU could not pass for wall time. */
	usleep(100000 + (now_ns() - start) / 1000);
	EXPECT_TRUE(eventually(follows_wall_time(fd, start)));

	/* Disabled, they stand still, whatever happens to the value. */
	ASSERT_EQ(0, ioctl(fd, PERF_EVENT_IOC_DISABLE, 0));
	ASSERT_EQ(0, event_read(fd, &busy));
	ASSERT_EQ(0, ioctl(fd, PERF_EVENT_IOC_RESET, 0));
	worker_stream(self->w, STREAM);
	ASSERT_EQ(0, event_read(fd, &idle));
	EXPECT_EQ(busy.enabled, idle.enabled);
	EXPECT_EQ(busy.running, idle.running);
}

CQM_TEST_MAIN
