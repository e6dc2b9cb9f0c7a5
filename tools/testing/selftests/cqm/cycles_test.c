// SPDX-License-Identifier: GPL-2.0
/* Our events in groups with the core PMU's, which has too few counters to run them all. */
#include "lib/fixtures.h"

/* More than any processor has counters */
#define TOO_MANY	24

struct group_reading {
	uint64_t nr, enabled, running;
	uint64_t value[2];
};

static struct perf_event_attr in_group(struct perf_event_attr attr)
{
	attr.read_format |= PERF_FORMAT_GROUP;
	return attr;
}

static struct perf_event_attr cycles_attr(bool pinned)
{
	struct perf_event_attr attr = in_group(clock_attr());

	attr.type = PERF_TYPE_HARDWARE;
	attr.config = PERF_COUNT_HW_CPU_CYCLES;
	attr.pinned = pinned;
	return attr;
}

/* Open a group of @first and @second as perf does, and return its leader. */
static int open_pair(struct __test_metadata *_metadata, const struct target *target,
		     struct perf_event_attr first, struct perf_event_attr second)
{
	struct perf_event_attr cycles = cycles_attr(false);
	int leader = event_open(&cycles, 0, -1, -1, 0);

	REQUIRE(leader >= 0, "a core PMU");
	REQUIRE_MIXED_GROUPS();
	close(leader);

	first.disabled = 1;
	leader = target_open_attr(target, &first, -1);
	ASSERT_LE(0, leader);
	ASSERT_LE(0, target_open_attr(target, &second, leader));
	ASSERT_EQ(0, event_ioctl(leader, PERF_EVENT_IOC_ENABLE, 0));
	return leader;
}

static struct group_reading read_pair(int fd)
{
	struct group_reading reading;

	if (read(fd, &reading, sizeof(reading)) != sizeof(reading))
		die("read a group: %m");
	return reading;
}

/* Take every counter of the CPU that can count cycles. */
static void hog_counters(int cpu, int fds[TOO_MANY])
{
	struct perf_event_attr attr = cycles_attr(true);

	for (int i = 0; i < TOO_MANY; i++)
		fds[i] = event_open(&attr, -1, cpu, -1, 0);
}

/* @ours is our event's place in the group. */
static void expect_whole(struct __test_metadata *_metadata, struct worker *w, int leader, int ours)
{
	struct group_reading reading;

	worker_stream(w, STREAM);
	reading = read_pair(leader);
	EXPECT_NEAR(reading.value[ours], STREAM);
	/* No processor reads a line in less than a cycle. */
	EXPECT_LT(STREAM / 64, reading.value[!ours]);
	EXPECT_EQ(reading.enabled, reading.running);

	ASSERT_EQ(0, event_ioctl(leader, PERF_EVENT_IOC_DISABLE, 0));
	worker_stream(w, STREAM);
	EXPECT_NEAR(read_pair(leader).value[ours], STREAM);
}

TEST_F(target, led_by_cycles)
{
	expect_whole(_metadata, self->w,
		     open_pair(_metadata, &self->target, cycles_attr(false),
			       in_group(event_attr(TOTAL_BYTES))), 1);
}

TEST_F(target, with_cycles_as_a_member)
{
	expect_whole(_metadata, self->w,
		     open_pair(_metadata, &self->target, in_group(event_attr(TOTAL_BYTES)),
			       cycles_attr(false)), 0);
}

TEST_F(target, pinned_among_many)
{
	struct perf_event_attr other = cycles_attr(false);
	int leader = open_pair(_metadata, &self->target, cycles_attr(true),
			       in_group(event_attr(TOTAL_BYTES)));

	for (int i = 0; i < TOO_MANY; i++)
		ASSERT_LE(0, target_open_attr(&self->target, &other, -1));
	expect_whole(_metadata, self->w, leader, 1);
}

TEST_F(target, R12_multiplexed_groups_each_have_all_the_bytes)
{
	int leaders[TOO_MANY], partial = 0;

	for (int i = 0; i < TOO_MANY; i++)
		leaders[i] = open_pair(_metadata, &self->target, cycles_attr(false),
				       in_group(event_attr(TOTAL_BYTES)));
	worker_stream(self->w, STREAM);
	for (int i = 0; i < TOO_MANY; i++) {
		struct group_reading reading = read_pair(leaders[i]);

		EXPECT_NEAR(reading.value[1], STREAM);
		partial += reading.running < reading.enabled;
	}
	EXPECT_LT(0, partial);
}

TEST_F(target, R12_a_group_that_gets_no_counter_has_no_time_but_its_occupancy)
{
	struct group_reading reading;
	int leader, hogs[TOO_MANY];

	hog_counters(near_cpu(0), hogs);
	leader = open_pair(_metadata, &self->target, cycles_attr(false),
			   in_group(event_attr(OCCUPANCY)));
	worker_fill(self->w, 2 * FILL);
	reading = read_pair(leader);
	EXPECT_EQ(0, reading.running);
	EXPECT_EQ(0, reading.value[0]);
	EXPECT_HELD(reading.value[1], 2 * FILL);
}

TEST_F(target, a_pinned_group_that_gets_no_counter_reads_nothing_until_enabled_again)
{
	struct group_reading reading;
	int leader, hogs[TOO_MANY];

	hog_counters(near_cpu(0), hogs);
	leader = open_pair(_metadata, &self->target, cycles_attr(true),
			   in_group(event_attr(TOTAL_BYTES)));
	worker_stream(self->w, STREAM);
	EXPECT_EQ(0, read(leader, &reading, sizeof(reading)));

	for (int i = 0; i < TOO_MANY; i++)
		close(hogs[i]);
	ASSERT_EQ(0, event_ioctl(leader, PERF_EVENT_IOC_ENABLE, 0));
	ASSERT_EQ(0, event_ioctl(leader, PERF_EVENT_IOC_RESET, PERF_IOC_FLAG_GROUP));
	worker_stream(self->w, STREAM);
	EXPECT_NEAR(read_pair(leader).value[1], STREAM);
}

TEST_F(target, our_pinned_leader_misses_no_bytes_while_its_group_has_no_counter)
{
	struct perf_event_attr ours = in_group(event_attr(TOTAL_BYTES));
	struct perf_event_attr other = event_attr(LOCAL_BYTES);
	struct group_reading reading;
	int leader, hogs[TOO_MANY];

	hog_counters(near_cpu(0), hogs);
	ours.pinned = 1;
	leader = open_pair(_metadata, &self->target, ours, cycles_attr(false));
	worker_stream(self->w, STREAM);
	EXPECT_EQ(0, read(leader, &reading, sizeof(reading)));

	/* A new event makes the driver look again at who watches the task. */
	close(event_open(&other, self->w->tid, -1, -1, 0));
	worker_stream(self->w, STREAM);

	for (int i = 0; i < TOO_MANY; i++)
		close(hogs[i]);
	ASSERT_EQ(0, event_ioctl(leader, PERF_EVENT_IOC_ENABLE, 0));
	EXPECT_NEAR(read_pair(leader).value[0], 2 * STREAM);
}

TEST_F(worker, a_disabled_merged_task_stops_though_its_pinned_group_has_no_counter)
{
	struct perf_event_attr ours = in_group(event_attr(TOTAL_BYTES | MERGE(1)));
	struct target task = { .pid = self->w->tid, .cpu = -1 };
	struct worker *other = worker_start(near_cpu(1));
	int sum = open_task(TOTAL_BYTES | MERGE(1), other->tid), leader, hogs[TOO_MANY];

	hog_counters(near_cpu(0), hogs);
	ours.pinned = 1;
	leader = open_pair(_metadata, &task, ours, cycles_attr(false));
	worker_stream(self->w, STREAM);
	EXPECT_NEAR(event_value(sum), STREAM);

	ASSERT_EQ(0, event_ioctl(leader, PERF_EVENT_IOC_DISABLE, 0));
	worker_stream(self->w, STREAM);
	worker_stream(other, STREAM);
	EXPECT_NEAR(event_value(sum), 2 * STREAM);

	ASSERT_EQ(0, event_ioctl(leader, PERF_EVENT_IOC_ENABLE, 0));
	worker_stream(self->w, STREAM);
	EXPECT_NEAR(event_value(sum), 3 * STREAM);
}

/* The pinned leader of a child gets no counter, while the parent's does. */
static void expect_descendants(struct __test_metadata *_metadata, bool ours_leads)
{
	struct perf_event_attr ours = event_attr(TOTAL_BYTES), cycles = cycles_attr(false);
	struct perf_event_attr *first = ours_leads ? &ours : &cycles;
	int leader, member, hogs[TOO_MANY];
	struct worker *child;

	REQUIRE_TWO_L3S();
	REQUIRE_MIXED_GROUPS();
	ours.inherit = 1;
	cycles.inherit = 1;
	cycles.read_format = ours.read_format;
	first->pinned = 1;
	pin(0, far_cpu(0));
	hog_counters(near_cpu(0), hogs);
	leader = event_open(first, 0, -1, -1, 0);
	member = event_open(ours_leads ? &cycles : &ours, 0, -1, leader, 0);
	REQUIRE(hogs[0] >= 0, "a core PMU");

	child = worker_start(far_cpu(0));
	worker_move(child, near_cpu(0));
	worker_stream(child, STREAM);
	close(open_task(LOCAL_BYTES, child->tid));
	worker_stream(child, STREAM);
	EXPECT_NEAR(event_value(ours_leads ? leader : member), 2 * STREAM);

	/* Both stream, as the core may swap their contexts. */
	worker_stream(worker_fork(child, near_cpu(1)), STREAM);
	worker_stream(child, STREAM);
	EXPECT_NEAR(event_value(ours_leads ? leader : member), 4 * STREAM);
}

TEST_F(worker, R5_descendants_count_though_our_pinned_leader_gets_no_counter)
{
	expect_descendants(_metadata, true);
}

TEST_F(worker, R5_descendants_count_though_pinned_cycles_get_no_counter)
{
	expect_descendants(_metadata, false);
}

CQM_TEST_MAIN
