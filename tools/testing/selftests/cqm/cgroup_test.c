// SPDX-License-Identifier: GPL-2.0
/* An event on one cgroup: what it covers, what it costs, and who is a member. */
#include "lib/fixtures.h"

TEST_F(cgroup, R6_one_fd_reports_each_l3)
{
	struct worker *outsider = worker_start(near_cpu(0));
	struct events all;

	REQUIRE_ONE_REPORTER();
	REQUIRE_TWO_L3S();
	WATCH(&all, TOTAL_BYTES, self->cgroup);
	worker_begin(outsider, STREAM);
	worker_stream(self->w, STREAM);
	worker_wait(outsider);
	worker_move(self->w, far_cpu(1));
	worker_stream(self->w, 2 * STREAM);

	for (int i = 0; i < all.nr; i++) {
		int cpu = topo()->cpus[i];

		EXPECT_NEAR(event_value(all.fd[i]),
			    cpu == near_cpu(0) ? STREAM : cpu == far_cpu(0) ? 2 * STREAM : 0);
	}
}

TEST_F(cgroup, R6_a_cpu_stands_for_its_l3)
{
	int near = open_dir(TOTAL_BYTES, self->cgroup->fd, near_cpu(1));

	REQUIRE_TWO_L3S();
	worker_stream(self->w, STREAM);
	worker_move(self->w, far_cpu(0));
	worker_stream(self->w, STREAM);
	EXPECT_NEAR(event_value(near), STREAM);
}

TEST_F(cgroup, R9_cpu_filter)
{
	struct worker *outsider = worker_start(near_cpu(0));
	int first = open_dir(TOTAL_BYTES | CPU_FILTER, self->cgroup->fd, near_cpu(0));
	int second = open_dir(TOTAL_BYTES | CPU_FILTER, self->cgroup->fd, near_cpu(1));
	int whole = open_dir(TOTAL_BYTES, self->cgroup->fd, near_cpu(0));

	worker_stream(outsider, STREAM);
	worker_stream(self->w, STREAM);
	worker_move(self->w, near_cpu(1));
	worker_stream(self->w, 2 * STREAM);
	EXPECT_NEAR(event_value(first), STREAM);
	EXPECT_NEAR(event_value(second), 2 * STREAM);
	EXPECT_NEAR(event_value(whole), 3 * STREAM);
}

TEST_F(cgroup, R15_the_root_covers_everybody)
{
	struct worker *outsider = worker_start(far_cpu(0));
	struct events total, occupancy;

	WATCH(&total, TOTAL_BYTES, self->root);
	WATCH(&occupancy, OCCUPANCY, self->root);
	worker_stream(self->w, STREAM);
	worker_stream(outsider, STREAM);
	EXPECT_NEAR(sum(&total), 2 * STREAM);
	cache_flush();
	EXPECT_NEAR(sum(&occupancy), topo()->nr_l3s * topo()->l3_size);
}

struct second_run {
	struct cgroup *cgroup;
	struct events events;
	int64_t result;
};

static void start_run(struct worker *w, long arg)
{
	struct second_run *run = (void *)arg;

	run->result = events_open(&run->events, TOTAL_BYTES, cgroup_open(run->cgroup));
}

static void read_run(struct worker *w, long arg)
{
	struct second_run *run = (void *)arg;

	run->result = sum(&run->events);
}

TEST_F(cgroup, R4_one_rmid_for_all_threads_events_and_readers)
{
	struct second_run *run = shared_alloc(sizeof(*run));
	struct worker *reader = worker_start(ANY_CPU);
	struct events total, again, occupancy;

	REQUIRE_TWO_L3S();
	WATCH(&total, TOTAL_BYTES, self->cgroup);
	WATCH(&again, TOTAL_BYTES, self->cgroup);
	WATCH(&occupancy, OCCUPANCY, self->cgroup);
	run->cgroup = self->cgroup;
	worker_call(reader, start_run, (long)run);
	ASSERT_EQ(0, run->result);

	for (int i = 0; i < 4; i++)
		worker_stream(worker_fork_thread(self->w, near_cpu(i % 2)), STREAM / 2);
	worker_call(reader, read_run, (long)run);
	EXPECT_NEAR(run->result, 2 * STREAM);
	EXPECT_NEAR(sum(&total), 2 * STREAM);
	EXPECT_NEAR(sum(&again), 2 * STREAM);
	EXPECT_NEAR(sum(&occupancy), topo()->l3_size);
	EXPECT_EQ(1, pmu_status(ALL_L3S).open);
	EXPECT_RMIDS(near_l3(), 1);
	EXPECT_RMIDS(far_l3(), 0);

	worker_move(self->w, far_cpu(0));
	worker_stream(self->w, FILL);
	EXPECT_RMIDS(far_l3(), 1);
}

static void start_run_on_one_cpu(struct worker *w, long arg)
{
	struct second_run *run = (void *)arg;

	run->events.fd[0] = open_dir(TOTAL_BYTES, cgroup_open(run->cgroup), near_cpu(1));
	run->events.nr = 1;
}

TEST_F(cgroup, two_processes_on_two_cpus_read_in_full)
{
	struct second_run *run = shared_alloc(sizeof(*run));
	struct worker *reader = worker_start(ANY_CPU);
	int fd = open_dir(TOTAL_BYTES, self->cgroup->fd, near_cpu(0));

	run->cgroup = self->cgroup;
	worker_call(reader, start_run_on_one_cpu, (long)run);
	worker_stream(self->w, STREAM);
	worker_call(reader, read_run, (long)run);
	EXPECT_NEAR(event_value(fd), STREAM);
	EXPECT_NEAR(run->result, STREAM);
}

TEST_F(cgroup, the_reporter_is_closed_or_disabled)
{
	int first = open_dir(TOTAL_BYTES, self->cgroup->fd, near_cpu(0));
	int second = open_dir(TOTAL_BYTES, self->cgroup->fd, near_cpu(1));

	worker_stream(self->w, STREAM);
	EXPECT_NEAR(event_value(first), STREAM);
	ASSERT_EQ(0, event_ioctl(first, PERF_EVENT_IOC_DISABLE, 0));
	worker_stream(self->w, 2 * STREAM);
	EXPECT_NEAR(event_value(first), STREAM);
	EXPECT_NEAR(event_value(second), 2 * STREAM);

	ASSERT_EQ(0, event_ioctl(first, PERF_EVENT_IOC_ENABLE, 0));
	close(second);
	worker_stream(self->w, STREAM);
	EXPECT_NEAR(event_value(first), 2 * STREAM);
}

/* The new set's second fd reports the L3 that the old set has given up. */
TEST_F(cgroup, R6_a_set_is_opened_while_another_closes)
{
	int old[2], new[2];

	REQUIRE_ONE_REPORTER();
	for (int i = 0; i < 2; i++)
		old[i] = open_dir(TOTAL_BYTES, self->cgroup->fd, near_cpu(i));
	worker_stream(self->w, STREAM);
	close(old[1]);

	for (int i = 0; i < 2; i++)
		new[i] = open_dir(TOTAL_BYTES, self->cgroup->fd, near_cpu(i));
	worker_stream(self->w, STREAM);
	ASSERT_EQ(0, event_ioctl(old[0], PERF_EVENT_IOC_DISABLE, 0));
	close(old[0]);

	worker_stream(self->w, STREAM);
	EXPECT_NEAR(event_value(new[0]), 2 * STREAM);
	EXPECT_EQ(0, event_value(new[1]));

	close(new[0]);
	worker_stream(self->w, STREAM);
	EXPECT_NEAR(event_value(new[1]), STREAM);
}

TEST_F(cgroup, a_disabled_reporter_keeps_its_unread_bytes)
{
	int first = open_dir(TOTAL_BYTES, self->cgroup->fd, near_cpu(0));
	int second = open_dir(TOTAL_BYTES, self->cgroup->fd, near_cpu(1));

	worker_stream(self->w, STREAM);
	ASSERT_EQ(0, event_ioctl(first, PERF_EVENT_IOC_DISABLE, 0));
	worker_stream(self->w, 2 * STREAM);
	EXPECT_NEAR(event_value(first), STREAM);
	EXPECT_NEAR(event_value(second), 2 * STREAM);
}

TEST_F(cgroup, an_idle_second_set_takes_no_bytes_away)
{
	int first = open_dir(TOTAL_BYTES, self->cgroup->fd, near_cpu(0));
	int second = open_dir(TOTAL_BYTES, self->cgroup->fd, near_cpu(1));
	int idle = open_dir(TOTAL_BYTES, self->cgroup->fd, near_cpu(0));

	REQUIRE_ONE_REPORTER();
	ASSERT_EQ(0, event_ioctl(idle, PERF_EVENT_IOC_DISABLE, 0));
	worker_stream(self->w, STREAM);
	close(first);
	worker_stream(self->w, STREAM);
	EXPECT_NEAR(event_value(second), 2 * STREAM);
}

TEST_F(cgroup, R5_new_processes_and_cgroups)
{
	struct events all;

	WATCH(&all, TOTAL_BYTES, self->cgroup);
	worker_stream(worker_fork(self->w, near_cpu(1)), STREAM);
	worker_stream(worker_in(cgroup_new(self->cgroup, "late"), near_cpu(0)), STREAM);
	EXPECT_NEAR(sum(&all), 2 * STREAM);
	EXPECT_RMIDS(ALL_L3S, 1);
}

/* The worker is alone on its CPU and never sleeps, so no switch comes to help. */
TEST_F(cgroup, a_running_task_is_moved)
{
	struct cgroup *other = cgroup_new(self->root, "other");
	int64_t before, after, end;
	struct events from, to;

	WATCH(&from, TOTAL_BYTES, self->cgroup);
	WATCH(&to, TOTAL_BYTES, other);
	/* The first move of a series takes long, which would blur the second. */
	cgroup_enter(self->cgroup, self->w->pid);
	worker_run(self->w);
	worker_progress(self->w, STREAM);
	before = self->w->bytes;
	cgroup_enter(other, self->w->pid);
	after = self->w->bytes;
	worker_progress(self->w, STREAM);
	end = worker_stop(self->w);

	EXPECT_BETWEEN(sum(&from), before, after);
	EXPECT_BETWEEN(sum(&to), end - after, end - before);
	EXPECT_NEAR(sum(&from) + sum(&to), end);
}

/* A watched task remembers its RMID, and no interrupt reaches it while it sleeps. */
TEST_F(cgroup, a_watched_task_is_moved_in_its_sleep)
{
	struct cgroup *other = cgroup_new(self->root, "other");
	int task = open_task(TOTAL_BYTES, self->w->tid);
	struct events from, to;

	WATCH(&from, TOTAL_BYTES, self->cgroup);
	WATCH(&to, TOTAL_BYTES, other);
	for (int move = 0; move < 4; move++) {
		cgroup_enter(move % 2 ? other : self->cgroup, self->w->pid);
		worker_stream(self->w, STREAM / 2);
	}

	EXPECT_NEAR(sum(&from), STREAM);
	EXPECT_NEAR(sum(&to), STREAM);
	EXPECT_NEAR(event_value(task), 2 * STREAM);
}

TEST_F(cgroup, occupancy_stays_with_the_cgroup_that_filled)
{
	struct cgroup *other = cgroup_new(self->root, "other");
	struct events from, to;

	WATCH(&from, OCCUPANCY, self->cgroup);
	WATCH(&to, OCCUPANCY, other);
	worker_fill(self->w, 2 * FILL);
	cgroup_enter(other, self->w->pid);
	EXPECT_HELD(sum(&from), 2 * FILL);
	EXPECT_NONE_OF(sum(&to), 2 * FILL);

	/* An L3 that is not inclusive may charge a line anew when it is hit, but not twice. */
	worker_reread(self->w);
	EXPECT_HELD(sum(&from) + sum(&to), 2 * FILL);
	if (!topo()->l2_extra)
		EXPECT_NONE_OF(sum(&to), 2 * FILL);
}

TEST_F(cgroup, one_thread_of_a_process)
{
	struct worker *thread = worker_fork_thread(self->w, near_cpu(0));
	struct cgroup *inner = cgroup_new(self->cgroup, "thread");
	struct events events;
	char tid[16];

	snprintf(tid, sizeof(tid), "%d", thread->tid);
	if (variant->version == 2) {
		ASSERT_EQ(0, file_write("threaded", "%s/cgroup.type", inner->path));
		ASSERT_EQ(0, file_write(tid, "%s/cgroup.threads", inner->path));
	} else {
		ASSERT_EQ(0, file_write(tid, "%s/tasks", inner->path));
	}
	WATCH(&events, TOTAL_BYTES, inner);
	worker_begin(thread, STREAM);
	worker_stream(self->w, STREAM);
	worker_wait(thread);
	EXPECT_NEAR(sum(&events), STREAM);
}

TEST_F(cgroup, removed_while_watched)
{
	struct events old, new;
	struct cgroup *reborn;

	WATCH(&old, TOTAL_BYTES, self->cgroup);
	worker_stream(self->w, STREAM);
	cgroup_enter(self->root, self->w->pid);
	cgroup_remove(self->cgroup);
	worker_stream(self->w, STREAM);
	EXPECT_NEAR(sum(&old), STREAM);

	/* The same name is another cgroup. */
	reborn = cgroup_new(self->root, "top");
	cgroup_enter(reborn, self->w->pid);
	WATCH(&new, TOTAL_BYTES, reborn);
	worker_stream(self->w, 2 * STREAM);
	EXPECT_NEAR(sum(&old), STREAM);
	EXPECT_NEAR(sum(&new), 2 * STREAM);
}

TEST_F(worker, R5_clone_into_cgroup)
{
	struct cgroup *root = cgroup_root(2), *from, *to;
	struct events parent, child;

	REQUIRE(root, "the perf_event controller");
	from = cgroup_new(root, "from");
	to = cgroup_new(root, "to");
	cgroup_enter(from, self->w->pid);
	WATCH(&parent, TOTAL_BYTES, from);
	WATCH(&child, TOTAL_BYTES, to);
	worker_stream(worker_fork_into(self->w, near_cpu(0), to), STREAM);
	EXPECT_NEAR(sum(&child), STREAM);
	EXPECT_NONE_OF(sum(&parent), STREAM);
}

CQM_TEST_MAIN
