/* SPDX-License-Identifier: GPL-2.0 */
/* Reading all cgroups, and the figures that follow from two such readings. */
#ifndef CQMTOP_SAMPLE_H
#define CQMTOP_SAMPLE_H

#include <time.h>

#include "cgroup.h"

struct sample {
	struct timespec time;	/* of day */
	s64 interval;		/* nanoseconds since the one before; 0 for the first */
};

/* The latest */
extern struct sample sample;

/* Update the tree and read it. CPU time costs as much as the rest, so it is optional. */
void sample_take(bool cpu_time);

/* The figures of @cgroup in one L3, or in ALL_L3S */
struct usage sample_usage(const struct cgroup *cgroup, enum scope scope, int l3);
/* Just one of them */
struct figure sample_occupancy(const struct cgroup *cgroup, enum scope scope, int l3);
struct figure sample_bandwidth(const struct cgroup *cgroup, enum scope scope, int l3);
struct figure sample_local_bandwidth(const struct cgroup *cgroup, int l3);

/*
 * The part of an L3 that no watched cgroup is known to hold. An L3 in use is full,
 * so these are lines that were cached before watching began, or by other cgroups.
 */
struct figure sample_unaccounted(int l3);

/*
 * The bytes that its own tasks moved in the last interval. One such amount can
 * be off either way, even below 0, but in a sum over intervals the errors cancel.
 */
enum fault sample_own_traffic(const struct cgroup *cgroup, int l3, s64 *bytes);

#endif
