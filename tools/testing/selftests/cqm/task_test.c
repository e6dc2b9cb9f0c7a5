// SPDX-License-Identifier: GPL-2.0
/* Events on tasks: threads, children, migration, sleep and exit. */
#include "lib/fixtures.h"

TEST_F(worker, R2_the_caller)
{
	int fd = open_task(TOTAL_BYTES, 0);

	stream(STREAM);
	EXPECT_NEAR(event_value(fd), STREAM);
}

TEST_F(worker, R2_threads_on_one_cpu_stay_apart)
{
	struct worker *threads[4] = { self->w };
	int fds[4];

	for (int i = 1; i < 4; i++)
		threads[i] = worker_fork_thread(self->w, near_cpu(0));
	for (int i = 0; i < 4; i++)
		fds[i] = open_task(TOTAL_BYTES, threads[i]->tid);
	for (int i = 0; i < 4; i++)
		worker_begin(threads[i], (i + 1) * STREAM);
	for (int i = 0; i < 4; i++) {
		worker_wait(threads[i]);
		EXPECT_NEAR(event_value(fds[i]), (i + 1) * STREAM);
	}
	EXPECT_RMIDS(ALL_L3S, 4);
}

/* The task need not be switched out for an event to start or stop. */
TEST_F(worker, R2_attach_to_a_running_task)
{
	int64_t before, after, rest;
	int fd;

	worker_run(self->w);
	worker_progress(self->w, STREAM);
	before = self->w->bytes;
	fd = open_task(TOTAL_BYTES, self->w->tid);
	after = self->w->bytes;
	worker_progress(self->w, STREAM);
	rest = worker_stop(self->w) - after;
	EXPECT_BETWEEN(event_value(fd), rest, rest + after - before);
}

TEST_F(worker, R2_occupancy_is_a_lower_bound_when_warm)
{
	int fd;

	worker_fill(self->w, FILL);
	fd = open_task(OCCUPANCY, self->w->tid);
	EXPECT_NONE_OF(event_value(fd), FILL);
	/* An L3 that is not inclusive may charge a line anew when it is hit. */
	worker_reread(self->w);
	if (topo()->l2_extra)
		EXPECT_BETWEEN(event_value(fd), 0, FILL);
	else
		EXPECT_NONE_OF(event_value(fd), FILL);
	cache_flush();
	worker_reread(self->w);
	EXPECT_HELD(event_value(fd), FILL);
}

TEST_F(worker, R2_asleep_and_after_exit)
{
	int occupancy = open_task(OCCUPANCY, self->w->tid);
	int total = open_task(TOTAL_BYTES, self->w->tid);

	worker_stream(self->w, STREAM);
	cache_flush();
	worker_fill(self->w, 2 * FILL);
	worker_settle(self->w);
	EXPECT_HELD(event_value(occupancy), 2 * FILL);

	worker_exit(self->w);
	EXPECT_HELD(event_value(occupancy), 2 * FILL);
	EXPECT_NEAR(event_value(total), STREAM + 2 * FILL);
	cache_flush();
	EXPECT_NONE_OF(event_value(occupancy), 2 * FILL);
	EXPECT_NEAR(event_value(total), STREAM + 2 * FILL);
}

TEST_F(worker, R2_moved_between_sockets_while_running)
{
	int total = open_task(TOTAL_BYTES, self->w->tid);

	REQUIRE_TWO_L3S();
	worker_run(self->w);
	for (int i = 0; i < 6; i++) {
		worker_move(self->w, i % 2 ? near_cpu(i / 2 % 2) : far_cpu(0));
		worker_progress(self->w, STREAM / 4);
	}
	worker_stop(self->w);
	EXPECT_NEAR(event_value(total), self->w->bytes);
	EXPECT_RMIDS(near_l3(), 1);
	EXPECT_RMIDS(far_l3(), 1);
}

TEST_F(worker, R1_local_follows_the_task)
{
	int total = open_task(TOTAL_BYTES, self->w->tid);
	int local = open_task(LOCAL_BYTES, self->w->tid);

	self->w->node = topo()->node_of[near_cpu(0)];
	REQUIRE(self->w->node != topo()->node_of[far_cpu(0)], "two nodes");
	worker_stream(self->w, STREAM);
	worker_move(self->w, far_cpu(0));
	worker_stream(self->w, 2 * STREAM);
	EXPECT_NEAR(event_value(total), 3 * STREAM);
	EXPECT_NEAR(event_value(local), STREAM);
}

TEST_F(worker, R9_on_one_cpu_only)
{
	struct perf_event_attr attr = event_attr(TOTAL_BYTES);
	int first = event_open(&attr, self->w->tid, near_cpu(0), -1, 0);
	int second = event_open(&attr, self->w->tid, near_cpu(1), -1, 0);
	int anywhere = open_task(TOTAL_BYTES, self->w->tid);

	worker_stream(self->w, STREAM);
	worker_move(self->w, near_cpu(1));
	worker_stream(self->w, 2 * STREAM);
	EXPECT_NEAR(event_value(first), STREAM);
	EXPECT_NEAR(event_value(second), 2 * STREAM);
	EXPECT_NEAR(event_value(anywhere), 3 * STREAM);
}

TEST_F(worker, R5_inherit_reaches_all_descendants)
{
	int fd = open_inherit(TOTAL_BYTES, self->w->tid);
	struct worker *thread = worker_fork_thread(self->w, near_cpu(1));
	struct worker *child = worker_fork(self->w, near_cpu(0));
	struct worker *grandchild = worker_fork(child, near_cpu(1));

	worker_stream(thread, STREAM);
	worker_stream(child, STREAM);
	worker_stream(grandchild, STREAM);
	EXPECT_NEAR(event_value(fd), 3 * STREAM);
	EXPECT_EQ(1, pmu_status(ALL_L3S).open);
	EXPECT_RMIDS(ALL_L3S, 1);

	/* An exit neither drops a child's bytes nor adds them again. */
	worker_exit(thread);
	worker_exit(child);
	EXPECT_NEAR(event_value(fd), 3 * STREAM);
	worker_exit(self->w);
	worker_stream(grandchild, STREAM);
	EXPECT_NEAR(event_value(fd), 4 * STREAM);
}

TEST_F(worker, R5_only_inherit_follows_children)
{
	int family = open_inherit(TOTAL_BYTES, self->w->tid);
	int alone = open_task(TOTAL_BYTES, self->w->tid);

	worker_stream(worker_fork(self->w, near_cpu(0)), STREAM);
	worker_stream(self->w, STREAM);
	EXPECT_NEAR(event_value(family), 2 * STREAM);
	EXPECT_NEAR(event_value(alone), STREAM);
}

TEST_F(worker, R5_inherit_thread_leaves_out_processes)
{
	struct perf_event_attr attr = event_attr(TOTAL_BYTES);
	int family = open_inherit(TOTAL_BYTES, self->w->tid);
	int threads;

	attr.inherit = 1;
	attr.inherit_thread = 1;
	threads = event_open(&attr, self->w->tid, -1, -1, 0);
	worker_stream(worker_fork_thread(self->w, near_cpu(0)), STREAM);
	worker_stream(worker_fork(self->w, near_cpu(0)), STREAM);
	EXPECT_NEAR(event_value(threads), STREAM);
	EXPECT_NEAR(event_value(family), 2 * STREAM);
}

TEST_F(worker, R5_an_older_child_is_not_inherited)
{
	int early = open_inherit(TOTAL_BYTES, self->w->tid);
	struct worker *child = worker_fork(self->w, near_cpu(0));
	int late = open_inherit(TOTAL_BYTES, self->w->tid);

	worker_stream(child, STREAM);
	worker_stream(self->w, STREAM);
	EXPECT_NEAR(event_value(early), 2 * STREAM);
	EXPECT_NEAR(event_value(late), STREAM);
}

/* The perf core swaps the contexts of such siblings in place of a switch. */
TEST_F(worker, R5_children_share_a_cpu)
{
	int family = open_inherit(TOTAL_BYTES, self->w->tid);
	struct worker *children[3];
	int one;

	for (int i = 0; i < 3; i++)
		children[i] = worker_fork(self->w, near_cpu(0));
	for (int i = 0; i < 3; i++)
		worker_begin(children[i], STREAM);
	for (int i = 0; i < 3; i++)
		worker_wait(children[i]);

	one = open_inherit(TOTAL_BYTES, children[1]->tid);
	for (int i = 0; i < 3; i++)
		worker_begin(children[i], STREAM);
	for (int i = 0; i < 3; i++)
		worker_wait(children[i]);
	EXPECT_NEAR(event_value(family), 6 * STREAM);
	EXPECT_NEAR(event_value(one), STREAM);
}

TEST_F(worker, R5_ioctls_reach_children)
{
	int fd = open_inherit(TOTAL_BYTES, self->w->tid);
	struct worker *dead = worker_fork(self->w, near_cpu(1));
	struct worker *child = worker_fork(self->w, near_cpu(1));

	worker_stream(dead, STREAM);
	worker_exit(dead);
	ASSERT_EQ(0, event_ioctl(fd, PERF_EVENT_IOC_RESET, 0));
	worker_stream(child, STREAM);
	ASSERT_EQ(0, event_ioctl(fd, PERF_EVENT_IOC_DISABLE, 0));
	worker_stream(child, STREAM);
	ASSERT_EQ(0, event_ioctl(fd, PERF_EVENT_IOC_ENABLE, 0));
	worker_stream(child, STREAM);
	EXPECT_NEAR(event_value(fd), 2 * STREAM);
}

static void enable(struct worker *w, long fd)
{
	if (event_ioctl(fd, PERF_EVENT_IOC_ENABLE, 0))
		die("PERF_EVENT_IOC_ENABLE: %m");
}

/* An enable takes long to reach the last of many threads, which starts another meanwhile. */
TEST_F(worker, R5_an_enable_reaches_a_child_that_is_being_born)
{
	struct worker *enabler, *last, *newborn;
	int fd;

	REQUIRE_BUILT_IN("a fix to the perf core");
	fd = open_inherit(TOTAL_BYTES, self->w->tid);
	enabler = worker_start_thread(near_cpu(1));
	pin(0, near_cpu(0));
	for (int i = 0; i < 500; i++)
		last = worker_fork_thread(self->w, near_cpu(0));
	/* Their new stacks are dirty, and the first stream writes them back. */
	worker_stream(last, STREAM);

	for (int round = 0; round < 4; round++) {
		ASSERT_EQ(0, event_ioctl(fd, PERF_EVENT_IOC_DISABLE, 0));
		worker_post(enabler, enable, fd);
		newborn = worker_fork_thread(last, near_cpu(0));
		worker_wait(enabler);

		ASSERT_EQ(0, event_ioctl(fd, PERF_EVENT_IOC_RESET, 0));
		worker_stream(newborn, STREAM);
		EXPECT_NEAR(event_value(fd), STREAM);
	}
}

TEST_F(worker, R5_close_releases_living_children)
{
	int fd = open_inherit(TOTAL_BYTES, self->w->tid);
	struct worker *child = worker_fork(self->w, near_cpu(1));

	worker_run(child);
	worker_progress(child, FILL);
	EXPECT_RMIDS(ALL_L3S, 1);
	close(fd);
	EXPECT_TRUE(eventually(!pmu_status(ALL_L3S).open && !pmu_status(ALL_L3S).used));
}

CQM_TEST_MAIN
