// SPDX-License-Identifier: GPL-2.0
/* Events inside a watched resctrl group, and across several of them. */
#include "lib/resctrl_harness.h"

/* Two control groups, each watched as a whole. @w starts in the first. */
FIXTURE(cat) {
	struct events a, b;
	struct worker *w;
};

FIXTURE_SETUP(cat)
{
	REQUIRE_BANDWIDTH();
	REQUIRE(near_cpu(1) >= 0, "two CPUs in an L3");
	resctrl_setup_mounted(_metadata);
	self->w = group_worker("a", near_cpu(0));
	group_make("b");
	ASSERT_EQ(0, events_open_group(&self->a, TOTAL_BYTES, "a"));
	ASSERT_EQ(0, events_open_group(&self->b, TOTAL_BYTES, "b"));
}

FIXTURE_TEARDOWN_PARENT(cat)
{
	resctrl_teardown();
}

TEST_F(cat, R7_control_group_includes_monitor_groups)
{
	struct worker *early = group_worker("a/mon_groups/early", near_cpu(0));
	int on_cpu = open_group(TOTAL_BYTES | CPU_FILTER, "a", near_cpu(0));
	int occupancy = open_group(OCCUPANCY, "a", near_cpu(0));
	struct worker *late = group_worker("a/mon_groups/late", near_cpu(0));

	worker_fill(self->w, FILL);
	worker_fill(early, FILL);
	worker_fill(late, FILL);
	EXPECT_HELD(event_value(occupancy), 3 * FILL);

	worker_stream(self->w, STREAM - FILL);
	worker_stream(early, STREAM - FILL);
	worker_stream(late, STREAM - FILL);
	EXPECT_NEAR(events_value(&self->a, ALL_L3S), 3 * STREAM);
	EXPECT_NEAR(event_value(on_cpu), 3 * STREAM);
	EXPECT_NONE_OF(events_value(&self->b, ALL_L3S), STREAM);
}

TEST_F(cat, R8_find_the_hog)
{
	struct worker *contained = group_worker("a", near_cpu(1));
	struct worker *grouped = group_worker("a/mon_groups/m", near_cpu(1));
	struct worker *unwatched = group_worker("a", near_cpu(0));
	int cgroup = open_dir(TOTAL_BYTES, cgroup_around(contained)->fd, near_cpu(0));
	int group = open_group(TOTAL_BYTES, "a/mon_groups/m", near_cpu(0));
	int task = open_task(TOTAL_BYTES, self->w->tid);
	int64_t part = STREAM / 2;

	worker_stream(self->w, 4 * part);
	worker_stream(contained, 3 * part);
	worker_stream(grouped, 2 * part);
	worker_stream(unwatched, part);

	EXPECT_NEAR(event_value(task), 4 * part);
	EXPECT_NEAR(event_value(cgroup), 3 * part);
	EXPECT_NEAR(event_value(group), 2 * part);
	EXPECT_NEAR(events_value(&self->a, ALL_L3S), 10 * part);
}

TEST_F(cat, R8_occupancy_of_a_task_in_the_group)
{
	struct worker *unwatched = group_worker("a", near_cpu(1));
	int group = open_group(OCCUPANCY, "a", near_cpu(0));
	int task = open_task(OCCUPANCY, self->w->tid);

	worker_fill(self->w, 2 * FILL);
	worker_fill(unwatched, FILL);
	EXPECT_HELD(event_value(task), 2 * FILL);
	EXPECT_HELD(event_value(group), 3 * FILL);
}

TEST_F(cat, R10_group_that_owns_cpus)
{
	struct worker *w = worker_start(near_cpu(0));
	struct events monitor;

	group_make("b/mon_groups/m");
	ASSERT_EQ(0, resctrl_add_cpu("b", near_cpu(0)));
	ASSERT_EQ(0, resctrl_add_cpu("b/mon_groups/m", near_cpu(1)));
	ASSERT_EQ(0, events_open_group(&monitor, TOTAL_BYTES, "b/mon_groups/m"));

	worker_stream(w, STREAM);
	worker_move(w, near_cpu(1));
	worker_stream(w, STREAM);
	/* A task's own group comes before its CPU's. */
	worker_stream(self->w, STREAM);

	EXPECT_NEAR(events_value(&self->b, ALL_L3S), 2 * STREAM);
	EXPECT_NEAR(events_value(&monitor, ALL_L3S), STREAM);
	EXPECT_NEAR(events_value(&self->a, ALL_L3S), STREAM);
	EXPECT_RMIDS(ALL_L3S, 0);
}

TEST_F(cat, R11_task_changes_group)
{
	int cgroup = open_dir(TOTAL_BYTES, cgroup_around(self->w)->fd, near_cpu(0));
	int occupancy = open_task(OCCUPANCY, self->w->tid);
	int task = open_task(TOTAL_BYTES, self->w->tid);

	worker_fill(self->w, FILL);
	ASSERT_EQ(0, resctrl_enter("b", self->w->tid));
	worker_fill(self->w, 2 * FILL);
	EXPECT_HELD(event_value(occupancy), 3 * FILL);

	worker_stream(self->w, 2 * STREAM - 2 * FILL);
	ASSERT_EQ(0, resctrl_enter("a", self->w->tid));
	worker_stream(self->w, STREAM - FILL);
	EXPECT_NEAR(event_value(task), 3 * STREAM);
	EXPECT_NEAR(event_value(cgroup), 3 * STREAM);
	EXPECT_NEAR(events_value(&self->a, ALL_L3S), STREAM);
	EXPECT_NEAR(events_value(&self->b, ALL_L3S), 2 * STREAM);
}

TEST_F(cat, R11_task_runs_on_cpus_of_two_groups)
{
	struct worker *w = worker_start(near_cpu(0));
	int cgroup = open_dir(TOTAL_BYTES, cgroup_around(w)->fd, near_cpu(0));
	int task = open_task(TOTAL_BYTES, w->tid);

	ASSERT_EQ(0, resctrl_add_cpu("a", near_cpu(0)));
	ASSERT_EQ(0, resctrl_add_cpu("b", near_cpu(1)));
	worker_stream(w, STREAM);
	worker_move(w, near_cpu(1));
	worker_stream(w, 2 * STREAM);

	EXPECT_NEAR(event_value(task), 3 * STREAM);
	EXPECT_NEAR(event_value(cgroup), 3 * STREAM);
	EXPECT_NEAR(events_value(&self->a, ALL_L3S), STREAM);
	EXPECT_NEAR(events_value(&self->b, ALL_L3S), 2 * STREAM);
}

/*
 * resctrl moves a running task by an interrupt, with no context switch. Each
 * group must get what was read between the moves, and the task all of it.
 */
static void move_while_running(struct __test_metadata *_metadata, FIXTURE_DATA(cat) * self,
			       bool by_cpu)
{
	struct worker *w = worker_start(near_cpu(1));
	int task = open_task(TOTAL_BYTES, w->tid);
	int64_t least[2] = {}, bytes;

	pin(0, near_cpu(0));
	for (int i = 0; i < 4; i++) {
		const char *group = i % 2 ? "b" : "a";
		int64_t start;

		ASSERT_EQ(0, by_cpu ? resctrl_add_cpu(group, near_cpu(1)) :
				      resctrl_enter(group, w->tid));
		if (!i)
			worker_run(w);
		start = w->bytes;
		worker_progress(w, STREAM / 2);
		least[i % 2] += w->bytes - start;
	}
	bytes = worker_stop(w);

	EXPECT_NEAR(event_value(task), bytes);
	EXPECT_NEAR(events_value(&self->a, ALL_L3S) + events_value(&self->b, ALL_L3S), bytes);
	EXPECT_LE(least[0] - margin(least[0]), events_value(&self->a, ALL_L3S));
	EXPECT_LE(least[1] - margin(least[1]), events_value(&self->b, ALL_L3S));
}

TEST_F(cat, R11_running_task_changes_group)
{
	move_while_running(_metadata, self, false);
}

TEST_F(cat, R11_cpu_of_a_running_task_changes_group)
{
	move_while_running(_metadata, self, true);
}

CQM_TEST_MAIN
