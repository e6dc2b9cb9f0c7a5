// SPDX-License-Identifier: GPL-2.0
#include "event.h"
#include "target.h"

struct cgroup *cgroup_top(const char *name)
{
	return cgroup_new(cgroup_root(2) ?: cgroup_root(1), name);
}

struct worker *worker_in(const struct cgroup *cgroup, int cpu)
{
	struct worker *w = worker_start(cpu);

	cgroup_enter(cgroup, w->pid);
	return w;
}

struct target target_new(enum target_kind kind)
{
	struct target target = { .pid = -1, .cpu = near_cpu(0) };

	target.worker = worker_start(target.cpu);
	if (kind == TARGET_TASK) {
		target.pid = target.worker->tid;
		target.cpu = -1;
	} else if (kind == TARGET_CGROUP) {
		struct cgroup *cgroup = cgroup_top("target");

		cgroup_enter(cgroup, target.worker->pid);
		target.pid = cgroup->fd;
		target.flags = PERF_FLAG_PID_CGROUP;
	}
	return target;
}

int target_open_attr(const struct target *target, const struct perf_event_attr *attr, int leader)
{
	return event_open(attr, target->pid, target->cpu, leader, target->flags);
}

int target_open(const struct target *target, uint64_t config)
{
	struct perf_event_attr attr = event_attr(config);

	return target_open_attr(target, &attr, -1);
}
