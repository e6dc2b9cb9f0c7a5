// SPDX-License-Identifier: GPL-2.0
/*
 * resctrl's groups have taken every RMID. Watched tasks then run on the RMID of
 * their own group, and have bounds and an estimate.
 */
#include "lib/bounds.h"
#include "lib/fixtures.h"
#include "lib/resctrl_harness.h"

#define MAX_GROUPS	1024

/* Two watched tasks of the default group, on two CPUs of one L3 */
FIXTURE(exhaustion) {
	struct worker *w[2];
	struct bounds total[2];
};

static const char *group_name(int number)
{
	static char name[32];

	snprintf(name, sizeof(name), "mon_groups/%d", number);
	return name;
}

FIXTURE_SETUP(exhaustion)
{
	REQUIRE_BANDWIDTH();
	REQUIRE(machine_nodes_per_l3() == 1, "one node per L3");
	REQUIRE(topo()->nr_cpus > 2 && near_cpu(1) >= 0, "three CPUs, two of them in one L3");
	REQUIRE(pmu_budget() <= MAX_GROUPS, "at most 1025 RMIDs");
	resctrl_setup_mounted(_metadata);
	pin(0, topo()->cpus[topo()->nr_cpus - 1]);
	resctrl_empty_limbo(_metadata);
	for (int i = 0; i < pmu_budget(); i++)
		ASSERT_TRUE(eventually(!resctrl_mkdir(group_name(i))));
	ASSERT_EQ(0, rmids_on_loan(near_l3()));

	for (int i = 0; i < 2; i++) {
		self->w[i] = worker_start(near_cpu(i));
		worker_settle(self->w[i]);
		self->total[i] = bounds_open(TOTAL_BYTES, self->w[i]->tid);
	}
}

FIXTURE_TEARDOWN_PARENT(exhaustion)
{
	resctrl_teardown();
	/* The groups had every RMID, and they must come back. */
	EXPECT_TRUE(eventually(few_in_limbo()));
}

/* While both run, nothing can tell whose the traffic is. */
static void run_both(struct worker *w[2])
{
	worker_run(w[0]);
	worker_progress(w[0], FILL);
	worker_run(w[1]);
	worker_progress(w[1], STREAM);
	worker_progress(w[0], STREAM);
	for (int i = 0; i < 2; i++) {
		worker_stop(w[i]);
		worker_settle(w[i]);
	}
}

TEST_F(exhaustion, R17_tasks_that_take_turns_have_good_estimates)
{
	int local = open_task(LOCAL_BYTES | ESTIMATE, self->w[0]->tid);

	for (int turn = 0; turn < 4; turn++) {
		worker_stream(self->w[turn % 2], (1 + turn % 2) * STREAM);
		worker_settle(self->w[turn % 2]);
	}
	for (int i = 0; i < 2; i++) {
		EXPECT_BOUNDS(&self->total[i], self->w[i]->bytes);
		EXPECT_NEAR(event_value(self->total[i].estimate), self->w[i]->bytes);
	}
	EXPECT_NEAR(event_value(local), self->w[0]->bytes);
}

TEST_F(exhaustion, R16_R17_tasks_that_run_at_once_have_bounds_and_no_plain_number)
{
	int local = open_task(LOCAL_BYTES, self->w[0]->tid);
	int64_t start = mon_total(DEFAULT_GROUP), estimates = 0, bytes = 0;

	run_both(self->w);
	for (int i = 0; i < 2; i++) {
		EXPECT_BOUNDS(&self->total[i], self->w[i]->bytes);
		EXPECT_EQ(-ENOSPC, event_value(self->total[i].plain));
		estimates += event_value(self->total[i].estimate);
		bytes += self->w[i]->bytes;
	}
	EXPECT_EQ(-ENOSPC, event_value(local));
	EXPECT_NEAR(estimates, bytes);
	EXPECT_NEAR(mon_total(DEFAULT_GROUP) - start, bytes);
}

TEST_F(exhaustion, R16_R17_an_unwatched_task_is_in_no_minimum)
{
	struct worker *w[] = { self->w[0], worker_start(near_cpu(1)) };

	run_both(w);
	EXPECT_BOUNDS(&self->total[0], w[0]->bytes);
}

TEST_F(exhaustion, R17_bounds_and_estimates_never_decrease)
{
	const struct bounds *total = &self->total[0];
	int fds[] = { total->min, total->max, total->estimate };
	int64_t last[ARRAY_SIZE(fds)] = {};

	/* The other task starts and stops, so the first is alone at times. */
	worker_run(self->w[0]);
	for (int round = 0; round < 100; round++) {
		worker_begin(self->w[1], FILL);
		for (size_t i = 0; i < 4 * ARRAY_SIZE(fds); i++) {
			int64_t value = event_value(fds[i % ARRAY_SIZE(fds)]);

			ASSERT_LE(last[i % ARRAY_SIZE(fds)], value);
			last[i % ARRAY_SIZE(fds)] = value;
		}
		worker_wait(self->w[1]);
	}
	EXPECT_BOUNDS(total, worker_stop(self->w[0]));
}

TEST_F(exhaustion, R17_a_reset_ends_the_ENOSPC)
{
	int fd = self->total[0].plain;

	run_both(self->w);
	EXPECT_EQ(-ENOSPC, event_value(fd));
	ASSERT_EQ(0, event_ioctl(fd, PERF_EVENT_IOC_RESET, 0));
	EXPECT_NONE_OF(event_value(fd), STREAM);
	EXPECT_EQ(-ENOSPC, event_value(self->total[1].plain));
}

static bool exact_beside_the_other(struct worker *w[2], int fd)
{
	int64_t before = w[0]->bytes, bytes;

	event_ioctl(fd, PERF_EVENT_IOC_RESET, 0);
	run_both(w);
	bytes = w[0]->bytes - before;
	return within(event_value(fd), bytes, bytes);
}

TEST_F(exhaustion, R17_it_is_exact_again_once_resctrl_gives_rmids_back)
{
	int fd = open_inherit(TOTAL_BYTES, self->w[0]->tid);

	EXPECT_FALSE(exact_beside_the_other(self->w, fd));
	for (int i = 0; i < pmu_budget(); i++)
		ASSERT_EQ(0, resctrl_rmdir(group_name(i)));
	EXPECT_TRUE(eventually(exact_beside_the_other(self->w, fd)));
	EXPECT_BOUNDS(&self->total[0], self->w[0]->bytes);
}

TEST_F(exhaustion, R14_R17_cqm_stat_leaves_out_the_plain_keys_alone)
{
	struct cgroup *cgroup = cgroup_around(self->w[0]);
	int64_t min, max;

	ASSERT_EQ(0, cgroup_monitor(cgroup, "1"));
	run_both(self->w);
	for (int event = OCCUPANCY; event <= LOCAL_BYTES; event++)
		EXPECT_EQ(-ENOKEY, cgroup_stat(cgroup, near_l3(), event_name(event)));
	min = cgroup_stat(cgroup, near_l3(), "total_bytes_min");
	max = cgroup_stat(cgroup, near_l3(), "total_bytes_max");
	EXPECT_LE(0, min);
	EXPECT_BETWEEN(self->w[0]->bytes, min, max);
	EXPECT_BETWEEN(cgroup_stat(cgroup, near_l3(), "total_bytes_estimate"), min, max);
	EXPECT_BETWEEN(cgroup_stat(cgroup, near_l3(), "local_bytes_estimate"), min, max);
	EXPECT_EQ(0, cgroup_stat(cgroup, ALL_L3S, "losses"));
}

TEST_F(exhaustion, R5_R17_children_count_with_their_parent)
{
	struct worker *child = worker_fork(self->w[0], near_cpu(0));

	worker_stream(self->w[0], STREAM);
	worker_stream(child, 2 * STREAM);
	EXPECT_BOUNDS(&self->total[0], 3 * STREAM);
	EXPECT_NEAR(event_value(self->total[0].estimate), 3 * STREAM);
}

TEST_F(exhaustion, R17_a_close_loses_nothing_of_another_monitor)
{
	int goes = open_task(TOTAL_BYTES | MERGE(1), self->w[0]->tid);

	worker_run(self->w[0]);
	worker_progress(self->w[0], STREAM);
	ASSERT_EQ(0, close(goes));
	worker_progress(self->w[0], STREAM);
	worker_stop(self->w[0]);
	EXPECT_BOUNDS(&self->total[0], self->w[0]->bytes);
	EXPECT_NEAR(event_value(self->total[0].estimate), self->w[0]->bytes);
}

TEST_F(exhaustion, R17_the_lines_of_others_are_in_no_minimum)
{
	struct bounds occupancy = bounds_open(OCCUPANCY, self->w[0]->tid);

	worker_fill(self->w[1], 2 * FILL);
	worker_fill(self->w[0], FILL);
	EXPECT_BOUNDS(&occupancy, FILL);
	EXPECT_GE(topo()->l3_size, event_value(occupancy.max));
}

TEST_F(exhaustion, the_whole_group_read_fails)
{
	struct perf_event_attr clock = clock_attr(), ours = event_attr(TOTAL_BYTES);
	uint64_t values[8];
	int leader;

	clock.read_format = PERF_FORMAT_GROUP;
	leader = event_open(&clock, self->w[0]->tid, -1, -1, 0);
	ASSERT_LE(0, event_open(&ours, self->w[0]->tid, -1, leader, 0));
	run_both(self->w);
	EXPECT_EQ(-1, read(leader, values, sizeof(values)));
	EXPECT_EQ(ENOSPC, errno);
}

CQM_TEST_MAIN
