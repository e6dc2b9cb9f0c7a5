// SPDX-License-Identifier: GPL-2.0
/* A parent, its children, a task and a CPU, all watched at once. */
#include "lib/fixtures.h"

TEST_F(cgroup, R13_a_parent_is_its_children_and_its_own_tasks)
{
	struct cgroup *cgroups[] = {
		self->cgroup, cgroup_new(self->cgroup, "left"), cgroup_new(self->cgroup, "right"),
	};
	/* A cgroup that nobody watches lies between the last child and its task. */
	struct worker *workers[] = {
		self->w, worker_in(cgroups[1], near_cpu(0)),
		worker_in(cgroup_new(cgroups[2], "deep"), near_cpu(1)),
	};
	struct events total[3], occupancy[3];

	for (int i = 0; i < 3; i++) {
		WATCH(&total[i], TOTAL_BYTES, cgroups[i]);
		WATCH(&occupancy[i], OCCUPANCY, cgroups[i]);
	}
	for (int i = 0; i < 3; i++)
		worker_begin(workers[i], (i + 1) * STREAM);
	for (int i = 0; i < 3; i++)
		worker_wait(workers[i]);
	EXPECT_NEAR(sum(&total[0]), 6 * STREAM);
	EXPECT_NEAR(sum(&total[1]), 2 * STREAM);
	EXPECT_NEAR(sum(&total[2]), 3 * STREAM);
	EXPECT_RMIDS(ALL_L3S, 3);

	cache_flush();
	for (int i = 0; i < 3; i++)
		worker_fill(workers[i], FILL);
	EXPECT_HELD(sum(&occupancy[0]), 3 * FILL);
	EXPECT_HELD(sum(&occupancy[1]), FILL);
	EXPECT_HELD(sum(&occupancy[2]), FILL);
}

TEST_F(cgroup, R13_a_parent_keeps_what_a_closed_child_filled)
{
	struct cgroup *child = cgroup_new(self->cgroup, "child");
	struct events outer, inner;

	cgroup_enter(child, self->w->pid);
	WATCH(&outer, OCCUPANCY, self->cgroup);
	worker_fill(self->w, FILL);
	WATCH(&inner, OCCUPANCY, child);
	EXPECT_HELD(sum(&outer), FILL);
	worker_fill(self->w, FILL);
	EXPECT_HELD(sum(&inner), FILL);

	/* The parent now has two RMIDs for the same tasks. One of them drains. */
	events_close(&inner);
	EXPECT_TRUE(eventually(pmu_status(near_l3()).used == 1));
	EXPECT_LE(1, pmu_status(near_l3()).draining);
	EXPECT_HELD(sum(&outer), 2 * FILL);
	worker_fill(self->w, FILL);
	EXPECT_HELD(sum(&outer), 3 * FILL);

	/* Those of earlier tests that read zero all along wait for the cache to turn over. */
	EXPECT_TRUE(eventually((cache_flush(), !pmu_status(near_l3()).draining)));
	EXPECT_NONE_OF(sum(&outer), FILL);
}

TEST_F(cgroup, R13_a_parent_keeps_the_bytes_of_a_drained_child)
{
	struct cgroup *child = cgroup_new(self->cgroup, "child");
	struct events outer, inner;

	cgroup_enter(child, self->w->pid);
	WATCH(&outer, TOTAL_BYTES, self->cgroup);
	worker_stream(self->w, STREAM);
	WATCH(&inner, TOTAL_BYTES, child);
	worker_stream(self->w, STREAM);
	events_close(&inner);
	cgroup_enter(self->cgroup, self->w->pid);
	cgroup_remove(child);

	cache_flush();
	EXPECT_TRUE(eventually(pmu_status(near_l3()).used == 1 &&
			       !pmu_status(near_l3()).draining));
	EXPECT_NEAR(sum(&outer), 2 * STREAM);
}

/*
 * The child's RMID holds no line, so it is freed at once, with bytes that nobody
 * has read. Several rounds, as the driver's periodic read may get there first.
 */
TEST_F(cgroup, R13_a_parent_keeps_the_unread_bytes_of_a_child)
{
	struct cgroup *child = cgroup_new(self->cgroup, "child");
	struct events outer, inner;

	cgroup_enter(child, self->w->pid);
	WATCH(&outer, TOTAL_BYTES, self->cgroup);
	for (int i = 0; i < 4; i++) {
		worker_stream(self->w, STREAM);
		WATCH(&inner, OCCUPANCY, child);
		worker_stream(self->w, STREAM);
		worker_settle(self->w);
		cache_flush();
		events_close(&inner);
		EXPECT_NEAR(sum(&outer), self->w->bytes);
	}
}

TEST_F(cgroup, R13_a_child_keeps_its_lines_when_the_parent_closes)
{
	struct cgroup *child = cgroup_new(self->cgroup, "child");
	struct events outer, inner;

	cgroup_enter(child, self->w->pid);
	WATCH(&outer, OCCUPANCY, self->cgroup);
	WATCH(&inner, OCCUPANCY, child);
	worker_fill(self->w, FILL);
	events_close(&outer);
	worker_fill(self->w, FILL);
	EXPECT_HELD(sum(&inner), 2 * FILL);
	EXPECT_RMIDS(ALL_L3S, 1);
}

enum { PARENT, CHILD, TASK, CPU, WATCHERS };

/* The @nth of the 24 orders of the four watchers. */
static void permute(int *order, int nth)
{
	for (int i = 0; i < WATCHERS; i++) {
		int j = nth % (i + 1);

		order[i] = i == j ? i : order[j];
		order[j] = i;
		nth /= i + 1;
	}
}

TEST_F(cgroup, R13_started_and_stopped_in_any_order)
{
	struct cgroup *child = cgroup_new(self->cgroup, "child");
	const struct target targets[] = {
		[PARENT] = { NULL, self->cgroup->fd, near_cpu(0), PERF_FLAG_PID_CGROUP },
		[CHILD]	 = { NULL, child->fd, near_cpu(0), PERF_FLAG_PID_CGROUP },
		[TASK]	 = { NULL, self->w->tid, -1 },
		[CPU]	 = { NULL, -1, near_cpu(0) },
	};

	cgroup_enter(child, self->w->pid);
	for (int nth = 0; nth < 24; nth++) {
		int opens[WATCHERS], closes[WATCHERS], fds[WATCHERS];
		int64_t start[WATCHERS];

		permute(opens, nth);
		permute(closes, (7 * nth + 5) % 24);
		for (int i = 0; i < WATCHERS; i++) {
			fds[opens[i]] = target_open(&targets[opens[i]], TOTAL_BYTES);
			start[opens[i]] = self->w->bytes;
			worker_stream(self->w, topo()->l3_size);
		}
		for (int i = 0; i < WATCHERS; i++) {
			worker_stream(self->w, topo()->l3_size);
			EXPECT_NEAR(event_value(fds[closes[i]]), self->w->bytes - start[closes[i]]);
			close(fds[closes[i]]);
		}
	}
}

CQM_TEST_MAIN
