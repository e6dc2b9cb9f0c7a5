// SPDX-License-Identifier: GPL-2.0
/*
 * The main promises, for each of the three events. These tests adapt to the
 * machine that they find: run them first on a new CPU or kernel.
 */
#include "lib/fixtures.h"

FIXTURE(core) {
	struct worker *w;
	int64_t unit;	/* a cache has room for two of them */
};

FIXTURE_VARIANT(core) {
	int event;
};

FIXTURE_VARIANT_ADD(core, llc_occupancy) { OCCUPANCY };
FIXTURE_VARIANT_ADD(core, total_bytes) { TOTAL_BYTES };
FIXTURE_VARIANT_ADD(core, local_bytes) { LOCAL_BYTES };

FIXTURE_SETUP(core)
{
	REQUIRE(machine_has(variant->event), event_name(variant->event));
	ASSERT_TRUE(pmu_present());
	cqm_setup_aside(_metadata);
	self->w = worker_start(near_cpu(0));
	self->unit = variant->event == OCCUPANCY ? topo()->l3_size * 2 / 5 : STREAM / 2;
}

FIXTURE_TEARDOWN_PARENT(core)
{
	cqm_teardown();
}

/* Each unit may have come from another core. */
#define EXPECT_UNITS(value, nr) do {						\
	int64_t __nr = (nr), __in_l2 = variant->event == OCCUPANCY ? topo()->l2_extra : 0; \
										\
	EXPECT_BETWEEN(value, __nr * (self->unit - __in_l2), __nr * self->unit); \
} while (0)

TEST_F(core, R1_R2_a_task_and_nobody_else)
{
	struct worker *other = worker_start(near_cpu(0));
	int fd = open_task(variant->event, self->w->tid);

	EXPECT_NONE_OF(event_value(fd), self->unit);
	worker_begin(other, self->unit);
	worker_stream(self->w, self->unit);
	worker_wait(other);
	EXPECT_UNITS(event_value(fd), 1);
	EXPECT_RMIDS(ALL_L3S, 1);
}

TEST_F(core, R1_remote_memory_is_not_local)
{
	int fd = open_task(variant->event, self->w->tid);
	int remote = topo()->node_of[far_cpu(0)];
	bool uniform = remote == topo()->node_of[near_cpu(0)];

	self->w->node = remote;
	worker_stream(self->w, self->unit);
	if (variant->event != LOCAL_BYTES || uniform)
		EXPECT_UNITS(event_value(fd), 1);
	else
		EXPECT_NONE_OF(event_value(fd), self->unit);
}

TEST_F(core, R4_merged_tasks_cost_one_rmid)
{
	struct worker *other = worker_start(near_cpu(1));
	int first = open_task(variant->event | MERGE(1), self->w->tid);
	int second = open_task(variant->event | MERGE(1), other->tid);

	worker_stream(self->w, self->unit);
	worker_stream(other, self->unit);
	EXPECT_UNITS(event_value(first) + event_value(second), 2);
	if (!pmu_is_module())
		EXPECT_EQ(0, event_value(second));
	EXPECT_RMIDS(ALL_L3S, 1);
}

TEST_F(core, R5_a_child_joins_its_parent)
{
	int fd = open_inherit(variant->event, self->w->tid);
	struct worker *child = worker_fork(self->w, near_cpu(1));

	cache_flush();
	worker_stream(self->w, self->unit);
	worker_stream(child, self->unit);
	EXPECT_UNITS(event_value(fd), 2);
	EXPECT_RMIDS(ALL_L3S, 1);
}

TEST_F(core, R6_a_task_that_visits_every_l3)
{
	const struct topology *t = topo();
	int all = open_task(variant->event, self->w->tid);
	int masked[MAX_L3S];

	for (int i = 0; i < t->nr_l3s; i++) {
		struct perf_event_attr attr = event_attr(variant->event);

		name_l3(&attr, t->l3s[i]);
		masked[i] = event_open(&attr, self->w->tid, -1, -1, 0);
	}
	for (int i = 0; i < t->nr_l3s; i++) {
		worker_move(self->w, l3_cpu(t->l3s[i], 0));
		worker_stream(self->w, self->unit);
		for (int j = 0; j <= i; j++)
			EXPECT_UNITS(event_value(masked[j]), 1);
		for (int j = i + 1; j < t->nr_l3s; j++)
			EXPECT_NONE_OF(event_value(masked[j]), self->unit);
	}
	EXPECT_UNITS(event_value(all), t->nr_l3s);
}

TEST_F(core, R9_a_cpu_and_not_its_neighbour)
{
	struct worker *other = worker_start(near_cpu(1));
	int fd = open_cpu(variant->event, near_cpu(0));

	worker_stream(other, self->unit);
	EXPECT_NONE_OF(event_value(fd), self->unit);
	worker_stream(self->w, self->unit);
	EXPECT_UNITS(event_value(fd), 1);
}

TEST_F(core, R13_a_cgroup_its_child_and_a_task)
{
	struct cgroup *parent = cgroup_top("parent"), *child = cgroup_new(parent, "child");
	struct worker *other = worker_in(parent, near_cpu(1));
	struct events outer, inner;
	int task;

	cgroup_enter(child, self->w->pid);
	WATCH(&outer, variant->event, parent);
	WATCH(&inner, variant->event, child);
	task = open_task(variant->event, self->w->tid);

	worker_stream(self->w, self->unit);
	worker_stream(other, self->unit);
	EXPECT_UNITS(event_value(task), 1);
	EXPECT_UNITS(sum(&inner), 1);
	EXPECT_UNITS(sum(&outer), 2);

	close(task);
	events_close(&inner);
	EXPECT_UNITS(events_value(&outer, near_l3()), 2);
}

TEST_F(core, R14_the_cgroup_files)
{
	struct cgroup *cgroup = cgroup_top("kept");
	const char *key = event_name(variant->event);

	REQUIRE_CGROUP_FILES();
	cgroup_enter(cgroup, self->w->pid);
	worker_move(self->w, far_cpu(0));
	ASSERT_EQ(0, cgroup_monitor(cgroup, "1"));
	worker_stream(self->w, self->unit);
	EXPECT_UNITS(cgroup_stat(cgroup, far_l3(), key), 1);
	EXPECT_UNITS(cgroup_stat(cgroup, ALL_L3S, key), 1);
}

TEST_F(core, R15_every_cpu_is_covered)
{
	const struct topology *t = topo();
	struct events all;

	ASSERT_EQ(0, events_open(&all, variant->event, NO_DIR));
	for (int i = 0; i < t->nr_cpus; i++) {
		int cpu = t->cpus[i], first = l3_cpu(t->l3_of[cpu], 0);
		int64_t before = 0;

		/* A neighbour evicts what the test itself has left under this CPU's name. */
		pin(0, cpu == first ? l3_cpu(t->l3_of[cpu], 1) : first);
		worker_move(self->w, cpu);
		if (variant->event == OCCUPANCY)
			stream(2 * t->l3_size);
		else
			before = event_value(all.fd[i]);
		worker_stream(self->w, self->unit);
		EXPECT_UNITS(event_value(all.fd[i]) - before, 1);

		/* Or later CPUs would hit there, and dozens of L2s hold as much as the L3. */
		pin(0, cpu);
		l2_flush(i);
	}
}

CQM_TEST_MAIN
