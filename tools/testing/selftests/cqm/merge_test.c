// SPDX-License-Identifier: GPL-2.0
/* merge=N: many threads or CPUs, one RMID, and shares that add up. */
#include "lib/fixtures.h"

#define MERGED	(TOTAL_BYTES | MERGE(1))
#define THREADS	4

FIXTURE(merge) {
	struct worker *w[THREADS];
	int fd[THREADS];
};

FIXTURE_SETUP(merge)
{
	cqm_setup_aside(_metadata);
	REQUIRE_BANDWIDTH();
	self->w[0] = worker_start(near_cpu(0));
	for (int i = 1; i < THREADS; i++)
		self->w[i] = worker_fork_thread(self->w[0], near_cpu(i % 2));

	/* The last thread reports, so that it can exit by itself. */
	for (int i = THREADS - 1; i >= 0; i--) {
		self->fd[i] = open_task(MERGED, self->w[i]->tid);
		ASSERT_LE(0, self->fd[i]);
	}
}

FIXTURE_TEARDOWN_PARENT(merge)
{
	cqm_teardown();
}

#define REPORTER	(THREADS - 1)

static int64_t add_up(const int *fds, int count)
{
	int64_t total = 0;

	for (int i = 0; i < count; i++) {
		int64_t value = event_value(fds[i]);

		if (value < 0)
			return value;
		total += value;
	}
	return total;
}

TEST_F(merge, R4_one_fd_reports_for_all)
{
	int occupancy[THREADS];

	REQUIRE_ONE_REPORTER();
	for (int i = 0; i < THREADS; i++)
		occupancy[i] = open_task(OCCUPANCY | MERGE(1), self->w[i]->tid);
	for (int i = 0; i < THREADS; i++)
		worker_begin(self->w[i], STREAM);
	for (int i = 0; i < THREADS; i++)
		worker_wait(self->w[i]);

	EXPECT_NEAR(event_value(self->fd[REPORTER]), THREADS * STREAM);
	EXPECT_EQ(0, add_up(self->fd, REPORTER));
	EXPECT_NEAR(add_up(occupancy, THREADS), topo()->l3_size);
	EXPECT_RMIDS(ALL_L3S, 1);
}

/* perf takes a value whose times stood still for 0, and scales by their ratio. */
TEST_F(merge, R12_times_advance_for_a_blocked_reporter)
{
	struct reading before, after;

	REQUIRE_WALL_TIME();
	worker_settle(self->w[REPORTER]);
	for (int i = 1; i <= 2; i++) {
		ASSERT_EQ(0, event_read(self->fd[REPORTER], &before));
		worker_stream(self->w[0], STREAM);
		ASSERT_EQ(0, event_read(self->fd[REPORTER], &after));
		EXPECT_NEAR(after.value, i * STREAM);
		EXPECT_LT(before.running, after.running);
		EXPECT_EQ(after.enabled, after.running);
	}
}

TEST_F(merge, R4_the_reporter_is_closed)
{
	REQUIRE_ONE_REPORTER();
	worker_stream(self->w[0], STREAM);
	EXPECT_NEAR(event_value(self->fd[REPORTER]), STREAM);
	close(self->fd[REPORTER]);

	/* What it has reported is not reported again, and its thread has left the set. */
	worker_stream(self->w[0], 2 * STREAM);
	worker_stream(self->w[REPORTER], 4 * STREAM);
	EXPECT_NEAR(add_up(self->fd, REPORTER), 2 * STREAM);
}

TEST_F(merge, R4_the_reporter_is_disabled)
{
	int64_t frozen;

	worker_stream(self->w[0], STREAM);
	ASSERT_EQ(0, event_ioctl(self->fd[REPORTER], PERF_EVENT_IOC_DISABLE, 0));
	frozen = event_value(self->fd[REPORTER]);
	worker_stream(self->w[0], STREAM);
	EXPECT_EQ(frozen, event_value(self->fd[REPORTER]));
	EXPECT_NEAR(add_up(self->fd, THREADS), 2 * STREAM);

	ASSERT_EQ(0, event_ioctl(self->fd[REPORTER], PERF_EVENT_IOC_ENABLE, 0));
	worker_stream(self->w[0], STREAM);
	EXPECT_NEAR(add_up(self->fd, THREADS), 3 * STREAM);
}

TEST_F(merge, R4_a_gauge_is_summed_once_while_its_fds_are_disabled)
{
	int64_t total = 0;
	int fds[THREADS];

	for (int i = 0; i < THREADS; i++)
		fds[i] = open_task(OCCUPANCY | MERGE(1), self->w[i]->tid);
	worker_fill(self->w[0], 2 * FILL);
	for (int i = 0; i < THREADS; i++) {
		total += event_value(fds[i]);
		ASSERT_EQ(0, event_ioctl(fds[i], PERF_EVENT_IOC_DISABLE, 0));
	}
	EXPECT_HELD(total, 2 * FILL);
	EXPECT_HELD(add_up(fds, THREADS), 2 * FILL);
}

TEST_F(merge, R4_unread_bytes_outlast_the_last_enabled_fd)
{
	REQUIRE_ONE_REPORTER();
	worker_stream(self->w[0], STREAM);
	ASSERT_EQ(0, event_ioctl(self->fd[0], PERF_EVENT_IOC_DISABLE, 0));
	for (int i = 1; i < THREADS; i++)
		close(self->fd[i]);
	EXPECT_NEAR(event_value(self->fd[0]), STREAM);
}

TEST_F(merge, R4_a_disabled_thread_does_not_count)
{
	ASSERT_EQ(0, event_ioctl(self->fd[1], PERF_EVENT_IOC_DISABLE, 0));
	worker_stream(self->w[0], STREAM);
	worker_stream(self->w[1], STREAM);
	EXPECT_NEAR(add_up(self->fd, THREADS), STREAM);
}

TEST_F(merge, R4_the_reporter_exits)
{
	worker_stream(self->w[REPORTER], STREAM);
	worker_exit(self->w[REPORTER]);
	worker_stream(self->w[0], STREAM);
	EXPECT_NEAR(add_up(self->fd, THREADS), 2 * STREAM);
}

TEST_F(merge, R4_opened_twice_reads_in_full)
{
	int again[THREADS];

	for (int i = 0; i < THREADS; i++)
		again[i] = open_task(MERGED, self->w[i]->tid);
	worker_stream(self->w[0], STREAM);
	worker_stream(self->w[1], STREAM);
	EXPECT_NEAR(add_up(self->fd, THREADS), 2 * STREAM);
	EXPECT_NEAR(add_up(again, THREADS), 2 * STREAM);
}

TEST_F(merge, R4_another_number_is_another_set)
{
	struct worker *other = worker_start(near_cpu(0));
	int fd = open_task(TOTAL_BYTES | MERGE(0x101), other->tid);

	worker_stream(self->w[0], STREAM);
	worker_stream(other, 2 * STREAM);
	EXPECT_NEAR(add_up(self->fd, THREADS), STREAM);
	EXPECT_NEAR(event_value(fd), 2 * STREAM);
}

static void measure_self(struct worker *w, long result)
{
	int fd = open_task(MERGED, 0);

	stream(2 * STREAM);
	*(int64_t *)result = event_value(fd);
}

TEST_F(merge, R4_sets_belong_to_a_process)
{
	int64_t *value = shared_alloc(sizeof(*value));

	REQUIRE_ONE_REPORTER();
	worker_call(worker_start(near_cpu(0)), measure_self, (long)value);
	EXPECT_NEAR(*value, 2 * STREAM);
	EXPECT_NONE_OF(add_up(self->fd, THREADS), STREAM);

	/* Another thread of this process joins the set. */
	worker_call(worker_start_thread(near_cpu(0)), measure_self, (long)value);
	EXPECT_EQ(0, *value);
	EXPECT_NEAR(add_up(self->fd, THREADS), 2 * STREAM);
}

TEST_F(merge, R4_R10_tasks_and_cpus_do_not_merge)
{
	struct worker *other = worker_start(near_cpu(1));
	int cpu = open_cpu(MERGED, near_cpu(1));

	worker_stream(self->w[0], STREAM);
	worker_stream(other, 2 * STREAM);
	EXPECT_NEAR(add_up(self->fd, THREADS), STREAM);
	EXPECT_NEAR(event_value(cpu), 2 * STREAM);
}

TEST_F(worker, R5_children_of_merged_tasks)
{
	struct worker *other = worker_start(near_cpu(1));
	int fds[] = { open_inherit(MERGED, self->w->tid), open_inherit(MERGED, other->tid) };

	worker_stream(worker_fork(self->w, near_cpu(0)), STREAM);
	worker_stream(worker_fork_thread(other, near_cpu(1)), STREAM);
	EXPECT_NEAR(add_up(fds, 2), 2 * STREAM);
	EXPECT_RMIDS(ALL_L3S, 1);
}

TEST_F(worker, R10_some_cpus)
{
	int fds[] = { open_cpu(MERGED, near_cpu(0)), open_cpu(MERGED, near_cpu(1)) };

	REQUIRE_ONE_REPORTER();
	for (int i = 0; i < 3; i++) {
		worker_move(self->w, i < 2 ? near_cpu(i) : topo()->cpus[topo()->nr_cpus - 1]);
		worker_stream(self->w, STREAM);
	}
	EXPECT_NEAR(event_value(fds[0]), 2 * STREAM);
	EXPECT_EQ(0, event_value(fds[1]));
	EXPECT_RMIDS(ALL_L3S, 1);

	/* A CPU leaves the set with its fd. */
	close(fds[0]);
	for (int i = 0; i < 2; i++) {
		worker_move(self->w, near_cpu(i));
		worker_stream(self->w, STREAM);
	}
	EXPECT_NEAR(event_value(fds[1]), STREAM);
}

TEST_F(worker, R6_R10_all_cpus)
{
	struct events all;

	REQUIRE_TWO_L3S();
	ASSERT_EQ(0, events_open(&all, MERGED, NO_DIR));
	worker_move(self->w, near_cpu(1));
	worker_stream(self->w, STREAM);
	worker_move(self->w, far_cpu(1));
	worker_stream(self->w, 2 * STREAM);
	EXPECT_NEAR(events_value(&all, near_l3()), STREAM);
	EXPECT_NEAR(events_value(&all, far_l3()), 2 * STREAM);
	EXPECT_RMIDS(near_l3(), machine_nodes_per_l3());
	EXPECT_RMIDS(far_l3(), machine_nodes_per_l3());
}

CQM_TEST_MAIN
