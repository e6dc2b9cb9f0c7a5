/* SPDX-License-Identifier: GPL-2.0 */
/* Which of the watched cgroups make up which workload. */
#ifndef CQMTOP_WORKLOADS_H
#define CQMTOP_WORKLOADS_H

#include "cgroup.h"

/* Follow the tree. */
void workloads_update(void);

/* Has the workload with this top no task in any of its cgroups, as a slice has none? */
static inline bool workload_is_vacant(const struct cgroup *top)
{
	const struct cgroup *member;

	for_each_cgroup(member, top->members)
		if (!member->vacant)
			return false;
	return true;
}

/* Is it the top of a workload that has a row? */
static inline bool is_workload(const struct cgroup *cgroup)
{
	return cgroup->workload == cgroup && !cgroup->gone && !workload_is_vacant(cgroup);
}

#endif
