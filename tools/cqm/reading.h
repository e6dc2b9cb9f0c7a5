/* SPDX-License-Identifier: GPL-2.0 */
/* A cgroup's counts, as its perf_event.cqm_stat has them. */
#ifndef CQMTOP_READING_H
#define CQMTOP_READING_H

#include "cgroup.h"
#include "pmu.h"

/* The keys of a line, after those that are events */
enum { KEY_LLC = NR_EVENTS, KEY_TOTAL, KEY_LOCAL, KEY_LOSSES, NR_KEYS };

/* One L3 */
struct reading {
	s64 value[NR_KEYS];
	unsigned int present;	/* a bit for each key */
	enum fault missing;	/* why the others are not */
};

static inline bool reading_has(const struct reading *reading, int key)
{
	return reading->present & 1U << key;
}

static inline enum fault reading_fault(const struct reading *reading, enum event event)
{
	if (reading_has(reading, event))
		return FAULT_NONE;
	return pmu.has[event] ? reading->missing : FAULT_NO_EVENT;
}

/* Returns one for each of pmu.l3s, good until the next call. */
const struct reading *readings_of(struct cgroup *cgroup);

#endif
