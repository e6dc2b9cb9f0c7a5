// SPDX-License-Identifier: GPL-2.0
/* Targets, and three events on each: ours, or the perf core's dummies to compare with. */
#include <stdio.h>
#include <unistd.h>

#include "bench.h"

static int nr_events(enum kind kind)
{
	static int ours;

	if (kind == DUMMY)
		return 3;
	if (!ours)
		ours = pmu_has(OCCUPANCY) + pmu_has(TOTAL_BYTES) + pmu_has(LOCAL_BYTES);
	return ours;
}

struct perf_event_attr watch_attr(enum kind kind, int nth)
{
	struct perf_event_attr attr = clock_attr();

	attr.config = PERF_COUNT_SW_DUMMY;
	return kind == CQM ? event_attr(OCCUPANCY + nth) : attr;
}

struct watch watch_task(enum kind kind, pid_t tid, __u64 config)
{
	struct watch watch = { .nr = nr_events(kind) };

	for (int i = 0; i < watch.nr; i++) {
		struct perf_event_attr attr = watch_attr(kind, i);

		attr.config |= config;
		watch.fd[i] = must(event_open(&attr, tid, -1, -1, 0), "open a task event");
	}
	return watch;
}

struct watch watch_dir(enum kind kind, int dir, int cpu, bool grouped)
{
	struct watch watch = { .nr = nr_events(kind) };

	for (int i = 0; i < watch.nr; i++) {
		struct perf_event_attr attr = watch_attr(kind, i);

		if (grouped)
			attr.read_format |= PERF_FORMAT_GROUP;
		watch.fd[i] = must(event_open(&attr, dir, cpu, grouped && i ? watch.fd[0] : -1,
					      dir == NO_DIR ? 0 : PERF_FLAG_PID_CGROUP),
				   "open a CPU-bound event");
	}
	return watch;
}

void watch_read(const struct watch *watch)
{
	for (int i = 0; i < watch->nr; i++)
		must(event_value(watch->fd[i]), "read an event");
}

void watch_close(struct watch *watch)
{
	while (watch->nr)
		close(watch->fd[--watch->nr]);
}

struct cgroup *cgroup_numbered(const struct cgroup *parent)
{
	static int serial;
	char name[16];

	snprintf(name, sizeof(name), "b%d", serial++);
	return cgroup_new(parent, name);
}

struct cgroup *perf_cgroup_root(void)
{
	return cgroup_root(2) ?: cgroup_root(1);
}

void join_new_group(const char *group, pid_t tid)
{
	must(resctrl_mkdir(group), "make a resctrl group");
	must(resctrl_enter(group, tid), "join a resctrl group");
}
