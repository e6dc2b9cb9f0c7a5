/* SPDX-License-Identifier: GPL-2.0 */
/* Reading all cgroups, and the figures that follow from two such readings. */
#ifndef CQMTOP_SAMPLE_H
#define CQMTOP_SAMPLE_H

#include <time.h>

#include "cgroup.h"
#include "pmu.h"

struct sample {
	struct timespec time;	/* of day */
	s64 interval;		/* nanoseconds since the one before; 0 for the first */
};

/* The latest */
extern struct sample sample;

/*
 * Read the tree. CPU time costs half as much as the rest, so without @cpu_time it
 * is read only for the workloads that could be victims.
 */
void sample_take(bool cpu_time);

/* The figures of @cgroup in one L3, or in ALL_L3S */
struct usage sample_usage(const struct cgroup *cgroup, enum scope scope, int l3);
/* Just one of them */
struct figure sample_figure(const struct cgroup *cgroup, enum scope scope, int l3,
			    enum metric metric);

/* Why no cgroup at all has figures, and the cure; or NULL */
const char *sample_outage(void);

/* Where a cgroup of a recording has its figures */
static inline struct usage *sample_recorded(const struct cgroup *cgroup, enum scope scope, int l3)
{
	return &cgroup->recorded[(l3 - ALL_L3S) * NR_SCOPES + scope];
}

/* The cgroups that @scope leaves out, with their descendants; NULL for none */
static inline struct cgroup **sample_left_out(const struct cgroup *cgroup, enum scope scope)
{
	if (scope == OWN_TASKS)
		return cgroup->nr_children ? cgroup->children : NULL;
	return scope == WORKLOAD && cgroup->nr_nested ? cgroup->nested : NULL;
}

/*
 * The part of an L3 that no watched cgroup is known to hold. An L3 in use is full,
 * so these are lines that were cached before watching began, or by other cgroups.
 */
struct figure sample_unaccounted(int l3);

/*
 * The bytes that were moved in the last interval. With cgroups left out, one such amount
 * can be off either way, even below 0, but in a sum over intervals the errors cancel.
 */
enum fault sample_traffic(const struct cgroup *cgroup, enum scope scope, int l3,
			  enum metric metric, s64 *bytes);

#endif
