/* SPDX-License-Identifier: GPL-2.0 */
/* A worker together with one of the three ways to name it in perf_event_open(). */
#ifndef CQM_TARGET_H
#define CQM_TARGET_H

#include <linux/perf_event.h>

#include "cgroup.h"
#include "worker.h"

enum target_kind { TARGET_TASK, TARGET_CPU, TARGET_CGROUP };

struct target {
	struct worker *worker;	/* on near_cpu(0) */
	pid_t pid;
	int cpu;
	unsigned long flags;
};

struct target target_new(enum target_kind kind);
/* These return an fd or -errno. */
int target_open(const struct target *target, uint64_t config);
int target_open_attr(const struct target *target, const struct perf_event_attr *attr, int leader);

/* A new top-level cgroup, on whichever hierarchy has the controller. */
struct cgroup *cgroup_top(const char *name);
/* A worker process on @cpu in @cgroup. */
struct worker *worker_in(const struct cgroup *cgroup, int cpu);

#endif
