/* SPDX-License-Identifier: GPL-2.0 */
/* Telling a victim from a culprit. Both miss the cache, and both make traffic. */
#ifndef CQMTOP_VICTIMS_H
#define CQMTOP_VICTIMS_H

#include "cgroup.h"

/* In one L3, @victim has lost cache to @culprit and now misses more. Both are workloads. */
struct harm {
	struct cgroup *victim, *culprit;
	int l3;
	s64 held_before;	/* by the victim */
};

/* At the latest sample */
extern struct harm *harms;
extern int nr_harms;

void victims_update(void);

/* The first harm in one L3, or in ALL_L3S, that @workload suffers or does; or NULL */
const struct harm *harm_to(const struct cgroup *workload, int l3);
const struct harm *harm_by(const struct cgroup *workload, int l3);

#endif
