/* SPDX-License-Identifier: GPL-2.0 */
/* A cgroup's counts, as its perf_event.cqm_stat has them. */
#ifndef CQMTOP_READING_H
#define CQMTOP_READING_H

#include "cgroup.h"
#include "pmu.h"

/* One L3 */
struct reading {
	s64 value[NR_EVENTS];
	enum fault fault[NR_EVENTS];
};

/* Returns one for each of pmu.l3s, good until the next call. */
const struct reading *readings_of(struct cgroup *cgroup);

#endif
