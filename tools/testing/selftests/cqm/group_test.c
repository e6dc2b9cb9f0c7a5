// SPDX-License-Identifier: GPL-2.0
/* Event groups: our events together, with another PMU's, and sampled. */
#include <linux/hw_breakpoint.h>

#include "lib/fixtures.h"

struct group_reading {
	uint64_t nr, enabled, running;
	uint64_t value[3];
};

static int open_member(const struct target *target, struct perf_event_attr attr, int leader)
{
	int fd;

	attr.read_format |= PERF_FORMAT_GROUP;
	fd = target_open_attr(target, &attr, leader);
	if (fd < 0)
		die("open a group's event: %s", strerror(-fd));
	return fd;
}

static struct group_reading read_group(int fd)
{
	struct group_reading reading = {};

	if (event_read_bytes(fd, &reading, sizeof(reading)) <= 0)
		die("read a group: %m");
	return reading;
}

TEST_F(target, R1_three_events_in_one_read)
{
	int leader = open_member(&self->target, event_attr(OCCUPANCY), -1);
	int member = open_member(&self->target, event_attr(TOTAL_BYTES), leader);
	struct group_reading reading;

	REQUIRE(topo()->nr_nodes > 1, "two nodes");
	open_member(&self->target, event_attr(LOCAL_BYTES), leader);
	worker_stream(self->w, STREAM);
	self->w->node = topo()->node_of[far_cpu(0)];
	worker_stream(self->w, STREAM);

	reading = read_group(leader);
	EXPECT_EQ(3, reading.nr);
	EXPECT_EQ(reading.enabled, reading.running);
	EXPECT_NEAR(reading.value[0], topo()->l3_size);
	EXPECT_NEAR(reading.value[1], 2 * STREAM);
	EXPECT_NEAR(reading.value[2], STREAM);
	EXPECT_RMIDS(ALL_L3S, 1);

	/* A member's fd reads the group too, and outlives the leader. */
	worker_stream(self->w, STREAM);
	EXPECT_NEAR(read_group(member).value[1], 3 * STREAM);
	close(leader);
	worker_stream(self->w, STREAM);
	EXPECT_NEAR(read_group(member).value[0], 4 * STREAM);
}

/* A group counts while its leader is enabled. @ours is our event's place in it. */
static void switch_by_leader(struct __test_metadata *_metadata, const struct target *target,
			     struct perf_event_attr first, struct perf_event_attr second, int ours)
{
	struct group_reading reading;
	int leader;

	first.disabled = 1;
	leader = open_member(target, first, -1);
	open_member(target, second, leader);
	/* This one keeps the target's RMID counting throughout. */
	ASSERT_LE(0, target_open(target, TOTAL_BYTES));

	for (int i = 0; i < 2; i++) {
		worker_stream(target->worker, STREAM);
		ASSERT_EQ(0, event_ioctl(leader, PERF_EVENT_IOC_ENABLE, 0));
		worker_stream(target->worker, STREAM);
		ASSERT_EQ(0, event_ioctl(leader, PERF_EVENT_IOC_DISABLE, 0));
	}
	worker_stream(target->worker, STREAM);
	reading = read_group(leader);
	EXPECT_EQ(2, reading.nr);
	EXPECT_NEAR(reading.value[ours], 2 * STREAM);
	EXPECT_LT(0, reading.value[!ours]);

	ASSERT_EQ(0, event_ioctl(leader, PERF_EVENT_IOC_RESET, PERF_IOC_FLAG_GROUP));
	ASSERT_EQ(0, event_ioctl(leader, PERF_EVENT_IOC_ENABLE, PERF_IOC_FLAG_GROUP));
	worker_stream(target->worker, STREAM);
	EXPECT_NEAR(read_group(leader).value[ours], STREAM);
}

TEST_F(target, led_by_our_event)
{
	switch_by_leader(_metadata, &self->target, event_attr(OCCUPANCY),
			 event_attr(TOTAL_BYTES), 1);
}

TEST_F(target, led_by_cpu_clock)
{
	REQUIRE_MIXED_GROUPS();
	switch_by_leader(_metadata, &self->target, clock_attr(), event_attr(TOTAL_BYTES), 1);
}

TEST_F(target, with_cpu_clock_as_a_member)
{
	REQUIRE_MIXED_GROUPS();
	switch_by_leader(_metadata, &self->target, event_attr(TOTAL_BYTES), clock_attr(), 0);
}

/* perf scales a count by the ratio of the times, so none may be made up. */
TEST_F(cgroup, R12_a_group_that_never_ran_has_no_time)
{
	struct perf_event_attr clock = clock_attr(), attr = event_attr(TOTAL_BYTES);
	int leader, fd, dir = self->cgroup->fd;
	struct reading alone;

	REQUIRE_MIXED_GROUPS();
	clock.read_format |= PERF_FORMAT_GROUP;
	leader = event_open(&clock, dir, near_cpu(1), -1, PERF_FLAG_PID_CGROUP);
	fd = event_open(&attr, dir, near_cpu(1), leader, PERF_FLAG_PID_CGROUP);
	worker_stream(self->w, STREAM);

	EXPECT_NEAR(read_group(leader).value[1], STREAM);
	EXPECT_EQ(0, read_group(leader).enabled);
	EXPECT_EQ(0, read_group(leader).running);

	/* Read by itself, our event has its own. */
	ASSERT_EQ(0, event_read(fd, &alone));
	EXPECT_LT(0, alone.running);
	EXPECT_EQ(alone.enabled, alone.running);
}

/* perf drops the counts of a group whose time has stood still. */
TEST_F(worker, R4_R12_a_merged_value_comes_with_a_group_that_ran)
{
	struct perf_event_attr clock = clock_attr(), attr = event_attr(TOTAL_BYTES | MERGE(1));
	struct worker *w[] = { worker_start(near_cpu(0)), self->w };
	struct group_reading before[2] = {};
	int leader[2];

	REQUIRE_MIXED_GROUPS();
	clock.read_format |= PERF_FORMAT_GROUP;
	for (int i = 0; i < 2; i++) {
		worker_settle(w[i]);
		leader[i] = event_open(&clock, w[i]->tid, -1, -1, 0);
		ASSERT_LE(0, event_open(&attr, w[i]->tid, -1, leader[i], 0));
	}

	for (int round = 0; round < 2; round++) {
		int64_t printed = 0;

		worker_stream(self->w, STREAM);
		for (int i = 0; i < 2; i++) {
			struct group_reading now = read_group(leader[i]);

			if (now.running != before[i].running)
				printed += now.value[1] - before[i].value[1];
			before[i] = now;
		}
		EXPECT_NEAR(printed, STREAM);
	}
}

/* The group has been passive, and its children stay so. Now the core must schedule it. */
TEST_F(worker, R5_a_clock_joins_late_and_leaves)
{
	struct perf_event_attr clock = clock_attr(), attr = event_attr(TOTAL_BYTES);
	struct worker *early, *late;
	int fd, member;

	REQUIRE_MIXED_GROUPS();
	attr.inherit = 1;
	clock.inherit = 1;
	fd = event_open(&attr, self->w->tid, -1, -1, 0);
	early = worker_fork(self->w, near_cpu(0));
	member = event_open(&clock, self->w->tid, -1, fd, 0);
	late = worker_fork(self->w, near_cpu(0));

	for (int round = 1; round <= 2; round++) {
		worker_stream(self->w, STREAM);
		worker_stream(early, STREAM);
		worker_stream(late, STREAM);
		EXPECT_NEAR(event_value(fd), round * 3 * STREAM);
		if (round == 1) {
			EXPECT_LT(0, event_value(member));
			close(member);
		}
	}
}

/* Each move to another CPU makes the driver look at the task's events again. */
static void stream_and_hop(struct worker *w, long step)
{
	for (int i = 0; !w->stop; i++) {
		pin(0, near_cpu(i % 2));
		stream(step);
		w->bytes += step;
	}
}

/*
 * The core takes the leader out of its context, and puts it back after all the members.
 * So the task is likely to hop while a large group is out, and sure to in one of several.
 */
TEST_F(worker, a_task_counts_on_while_a_clock_joins_its_group)
{
	struct perf_event_attr clock = clock_attr(), attr = event_attr(TOTAL_BYTES);
	int fds[500];

	REQUIRE_MIXED_GROUPS();
	for (int round = 0; round < 8; round++) {
		/* Another monitor, so that it does not tag the task for the group's. */
		int witness = open_task(TOTAL_BYTES | MERGE(1), self->w->tid), joiner;

		for (int i = 0; i < ARRAY_SIZE(fds); i++) {
			fds[i] = event_open(&attr, self->w->tid, -1, i ? fds[0] : -1, 0);
			ASSERT_LE(0, fds[i]);
		}
		ASSERT_EQ(0, event_ioctl(witness, PERF_EVENT_IOC_RESET, 0));
		ASSERT_EQ(0, event_ioctl(fds[0], PERF_EVENT_IOC_RESET, 0));

		worker_post(self->w, stream_and_hop, 64 * KIB);
		worker_progress(self->w, FILL);
		joiner = event_open(&clock, self->w->tid, -1, fds[0], 0);
		worker_stop(self->w);

		ASSERT_LE(0, joiner);
		EXPECT_LT(FILL - margin(FILL), event_value(witness));
		EXPECT_NEAR(event_value(fds[0]), event_value(witness));

		for (int i = ARRAY_SIZE(fds); i--;)
			close(fds[i]);
		close(joiner);
		close(witness);
	}
}

TEST_F(target, a_disabled_leader_is_closed)
{
	struct perf_event_attr clock = clock_attr(), attr = event_attr(TOTAL_BYTES);
	struct reading reading;
	int leader, fd;

	REQUIRE_MIXED_GROUPS();
	clock.disabled = 1;
	leader = target_open_attr(&self->target, &clock, -1);
	fd = target_open_attr(&self->target, &attr, leader);
	worker_stream(self->w, STREAM);
	ASSERT_EQ(0, event_read(fd, &reading));
	EXPECT_EQ(0, reading.value + reading.running);

	close(leader);
	worker_stream(self->w, STREAM);
	ASSERT_EQ(0, event_read(fd, &reading));
	EXPECT_NEAR(reading.value, STREAM);
	EXPECT_LT(0, reading.running);
	EXPECT_EQ(reading.enabled, reading.running);
}

TEST_F(target, no_leader_that_disables_itself)
{
	struct perf_event_attr clock = clock_attr(), attr = event_attr(TOTAL_BYTES);
	int leader, fd;

	REQUIRE_MIXED_GROUPS();
	clock.sample_period = 1000000000;
	leader = target_open_attr(&self->target, &clock, -1);
	fd = target_open_attr(&self->target, &attr, leader);
	ASSERT_LE(0, fd);
	EXPECT_EQ(-EINVAL, event_ioctl(leader, PERF_EVENT_IOC_REFRESH, 1000));

	close(fd);
	ASSERT_EQ(0, event_ioctl(leader, PERF_EVENT_IOC_REFRESH, 1000));
	EXPECT_EQ(-EINVAL, target_open_attr(&self->target, &attr, leader));
}

TEST_F(worker, leader_is_switched_by_new_attributes)
{
	static long watched;
	struct perf_event_attr attr = event_attr(TOTAL_BYTES), breakpoint = {
		.type = PERF_TYPE_BREAKPOINT,
		.size = sizeof(breakpoint),
		.bp_type = HW_BREAKPOINT_W,
		.bp_addr = (uintptr_t)&watched,
		.bp_len = HW_BREAKPOINT_LEN_1,
		.disabled = 1,
	};
	int leader = event_open(&breakpoint, -1, near_cpu(0), -1, 0);
	int fd = event_open(&attr, -1, near_cpu(0), leader, 0);

	REQUIRE_MIXED_GROUPS();
	ASSERT_LE(0, leader);
	for (int disabled = 0; disabled <= 1; disabled++) {
		breakpoint.disabled = disabled;
		ASSERT_EQ(0, event_ioctl(leader, PERF_EVENT_IOC_MODIFY_ATTRIBUTES,
					 (uintptr_t)&breakpoint));
		worker_stream(self->w, STREAM);
		EXPECT_NEAR(event_value(fd), STREAM);
	}
}

#define RING_PAGES	16

struct sample {
	struct perf_event_header header;
	struct group_reading reading;
};

static void spin(struct worker *w, long ns)
{
	int64_t end = now_ns() + ns;

	while (now_ns() < end)
		;
}

/* Let the leader fire, and drain the ring. Returns the member's last value. */
static int64_t last_sample(struct worker *w, struct perf_event_mmap_page *page, int64_t last)
{
	const char *ring = (char *)page + page->data_offset;
	uint64_t head, tail = page->data_tail;

	worker_call(w, spin, 20000000);
	head = __atomic_load_n(&page->data_head, __ATOMIC_ACQUIRE);
	while (tail < head) {
		struct sample sample;

		for (size_t i = 0; i < sizeof(sample); i++)
			((char *)&sample)[i] = ring[(tail + i) % page->data_size];
		tail += sample.header.size;
		if (sample.header.type != PERF_RECORD_SAMPLE)
			continue;
		if ((int64_t)sample.reading.value[1] < last)
			die("a sampled count dropped from %lld", (long long)last);
		last = sample.reading.value[1];
	}
	__atomic_store_n(&page->data_tail, tail, __ATOMIC_RELEASE);
	return last;
}

/* Nobody calls read(): the samples must catch up by themselves. */
TEST_F(target, sampled)
{
	struct perf_event_attr attr = clock_attr();
	struct perf_event_mmap_page *page;
	int64_t value = 0;
	int leader;

	REQUIRE_MIXED_GROUPS();
	attr.sample_period = 10000000;
	attr.sample_type = PERF_SAMPLE_READ;
	leader = open_member(&self->target, attr, -1);
	open_member(&self->target, event_attr(TOTAL_BYTES), leader);
	page = mmap(NULL, (1 + RING_PAGES) * getpagesize(), PROT_READ | PROT_WRITE, MAP_SHARED,
		    leader, 0);
	ASSERT_NE(MAP_FAILED, page);

	for (int i = 1; i <= 2; i++) {
		worker_stream(self->w, STREAM);
		EXPECT_TRUE(eventually((value = last_sample(self->w, page, value)) >=
				       i * STREAM - margin(STREAM)));
		EXPECT_NEAR(value, i * STREAM);
	}
}

TEST_F(worker, R5_a_mixed_group_is_inherited)
{
	struct perf_event_attr clock = clock_attr(), ours = event_attr(TOTAL_BYTES);
	struct target task = { .pid = self->w->tid, .cpu = -1 };
	struct worker *child;
	int leader;

	REQUIRE_MIXED_GROUPS();
	clock.inherit = 1;
	ours.inherit = 1;
	leader = open_member(&task, clock, -1);
	open_member(&task, ours, leader);
	child = worker_fork(self->w, near_cpu(1));
	worker_stream(self->w, STREAM);
	worker_stream(child, STREAM);
	EXPECT_NEAR(read_group(leader).value[1], 2 * STREAM);
	worker_exit(child);
	EXPECT_NEAR(read_group(leader).value[1], 2 * STREAM);
}

CQM_TEST_MAIN
