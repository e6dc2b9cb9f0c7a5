/* SPDX-License-Identifier: GPL-2.0 */
/* The three fixtures that most tests use. */
#ifndef CQM_FIXTURES_H
#define CQM_FIXTURES_H

#include "harness.h"

/* No program uses all three. */
#pragma GCC diagnostic push
#pragma GCC diagnostic ignored "-Wunused-function"

/* self->w is a worker process on near_cpu(0). */
FIXTURE(worker) {
	struct worker *w;
};

FIXTURE_SETUP(worker)
{
	cqm_setup_aside(_metadata);
	REQUIRE_BANDWIDTH();
	self->w = worker_start(near_cpu(0));
}

FIXTURE_TEARDOWN_PARENT(worker)
{
	cqm_teardown();
}

/* Each test runs with self->target a task, a CPU and a cgroup. self->w is its worker. */
FIXTURE(target) {
	struct target target;
	struct worker *w;
};

FIXTURE_VARIANT(target) {
	enum target_kind kind;
};

FIXTURE_VARIANT_ADD(target, task) { TARGET_TASK };
FIXTURE_VARIANT_ADD(target, cpu) { TARGET_CPU };
FIXTURE_VARIANT_ADD(target, cgroup) { TARGET_CGROUP };

FIXTURE_SETUP(target)
{
	cqm_setup_aside(_metadata);
	REQUIRE_BANDWIDTH();
	self->target = target_new(variant->kind);
	self->w = self->target.worker;
}

FIXTURE_TEARDOWN_PARENT(target)
{
	cqm_teardown();
}

/* Each test runs on cgroup v2 and v1. self->w is on near_cpu(0), in self->cgroup. */
FIXTURE(cgroup) {
	struct cgroup *root, *cgroup;
	struct worker *w;
};

FIXTURE_VARIANT(cgroup) {
	int version;
};

FIXTURE_VARIANT_ADD(cgroup, v2) { 2 };
FIXTURE_VARIANT_ADD(cgroup, v1) { 1 };

FIXTURE_SETUP(cgroup)
{
	cqm_setup_aside(_metadata);
	REQUIRE_BANDWIDTH();
	self->root = cgroup_root(variant->version);
	REQUIRE(self->root, "the perf_event controller");
	self->cgroup = cgroup_new(self->root, "top");
	self->w = worker_in(self->cgroup, near_cpu(0));
}

FIXTURE_TEARDOWN_PARENT(cgroup)
{
	cqm_teardown();
}

#pragma GCC diagnostic pop

/* Open @events on every CPU for @cgroup, as "perf stat -a -G" does. */
#define WATCH(events, config, cgroup)	ASSERT_EQ(0, events_open(events, config, (cgroup)->fd))

static inline int64_t sum(const struct events *events)
{
	return events_value(events, ALL_L3S);
}

#endif
