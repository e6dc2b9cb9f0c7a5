/* SPDX-License-Identifier: GPL-2.0 */
/* The intel_cqm PMU: what it offers, the state of each L3, and opening its events. */
#ifndef CQMTOP_PMU_H
#define CQMTOP_PMU_H

#include <linux/perf_event.h>

#include "util.h"

#define PMU_DIR		"/sys/bus/event_source/devices/intel_cqm"

/* In place of an L3's index */
#define ALL_L3S		(-1)

/* None is a plain event, which would ask for RMIDs of its own, and fail without them. */
enum event {
	EVENT_LLC_MIN,
	EVENT_LLC_MAX,
	EVENT_TOTAL_MIN,
	EVENT_TOTAL_MAX,
	EVENT_TOTAL,	/* the estimate, as is the next */
	EVENT_LOCAL,
	NR_EVENTS
};

/* An RMID is the tag by which the hardware counts. */
struct l3 {
	int id;
	s64 size;
	s64 rmids_used, rmids_draining, rmids_free, handovers;
	s64 unowned;	/* the occupancy that is in no minimum */
};

struct pmu {
	bool has[NR_EVENTS];
	bool is_module;		/* see module.h */
	bool has_remote;	/* the total less the local traffic is the remote traffic */
	s64 tolerance;	/* bytes by which any figure may be unsure */
	/* An L3 keeps its index, and one whose CPUs come online later is appended. */
	struct l3 *l3s;
	int nr_l3s;
};

extern struct pmu pmu;

/* Dies if the PMU is missing. */
void pmu_init(void);
void pmu_update(void);

/* The index of the L3 with @id, which is added if it is new */
int pmu_l3_index(int id);
/* The size of one L3, or of ALL_L3S */
s64 pmu_l3_size(int l3);

/*
 * Have the kernel monitor the cgroup @dir and all that are, or will be, below it.
 * That lasts as long as this process, however it ends. Dies on failure.
 */
void pmu_watch_subtree(int dir);

/*
 * Open an event on a thread, for one L3 or ALL_L3S. The threads that share a
 * nonzero @merge are one target, which also takes in the threads that they start.
 * Returns -1 and sets errno on failure.
 */
int pmu_open_thread(enum event event, pid_t tid, int l3, u16 merge);

#endif
