// SPDX-License-Identifier: GPL-2.0
/* Events on CPUs, alone and over other events. */
#include "lib/fixtures.h"

TEST_F(worker, R9_every_task_that_runs_there)
{
	struct worker *other = worker_start(near_cpu(0));
	int fd = open_cpu(TOTAL_BYTES, near_cpu(0));

	worker_begin(other, STREAM);
	worker_stream(self->w, STREAM);
	worker_wait(other);
	worker_move(self->w, near_cpu(1));
	worker_stream(self->w, STREAM);
	EXPECT_NEAR(event_value(fd), 2 * STREAM);
	EXPECT_RMIDS(ALL_L3S, 1);
}

TEST_F(worker, R9_under_a_task_that_never_switches)
{
	int64_t before, after, rest;
	int fd;

	worker_run(self->w);
	worker_progress(self->w, FILL);
	before = self->w->bytes;
	fd = open_cpu(TOTAL_BYTES, near_cpu(0));
	after = self->w->bytes;
	worker_progress(self->w, STREAM);
	rest = worker_stop(self->w) - after;
	EXPECT_BETWEEN(event_value(fd), rest, rest + after - before);
}

TEST_F(worker, R9_a_task_event_and_a_cpu_event_at_once)
{
	struct worker *other = worker_start(near_cpu(0));
	int task = open_task(TOTAL_BYTES, self->w->tid);
	int cpu = open_cpu(TOTAL_BYTES, near_cpu(0));

	worker_stream(self->w, STREAM);
	worker_stream(other, 2 * STREAM);
	worker_move(self->w, near_cpu(1));
	worker_stream(self->w, 4 * STREAM);
	EXPECT_NEAR(event_value(cpu), 3 * STREAM);
	EXPECT_NEAR(event_value(task), 5 * STREAM);
	/* The task alone, the CPU alone, and both. */
	EXPECT_RMIDS(ALL_L3S, 3);
}

TEST_F(worker, R6_R15_all_cpus_at_once)
{
	struct worker *far = worker_start(far_cpu(0)), *near = worker_start(near_cpu(1));
	struct events all;

	REQUIRE_TWO_L3S();
	ASSERT_EQ(0, events_open(&all, TOTAL_BYTES, NO_DIR));
	worker_begin(self->w, STREAM);
	worker_begin(near, 2 * STREAM);
	worker_stream(far, 4 * STREAM);
	worker_wait(self->w);
	worker_wait(near);
	EXPECT_NEAR(events_value(&all, near_l3()), 3 * STREAM);
	EXPECT_NEAR(events_value(&all, far_l3()), 4 * STREAM);
	EXPECT_NEAR(sum(&all), 7 * STREAM);
	EXPECT_EQ(topo()->nr_cpus, pmu_status(ALL_L3S).open);
}

TEST_F(worker, R15_occupancy_adds_up_to_the_caches)
{
	struct events all;

	ASSERT_EQ(0, events_open(&all, OCCUPANCY, NO_DIR));
	cache_flush();
	worker_move(self->w, near_cpu(1));
	worker_fill(self->w, FILL);
	EXPECT_NEAR(sum(&all), topo()->nr_l3s * topo()->l3_size);
}

CQM_TEST_MAIN
