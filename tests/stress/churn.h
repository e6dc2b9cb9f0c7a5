/* SPDX-License-Identifier: GPL-2.0 */
/* The actors of the churn test, and the world that they act on. */
#ifndef STRESS_CHURN_H
#define STRESS_CHURN_H

#include <errno.h>
#include <limits.h>

#include "stress.h"

/* Never offline and never in a resctrl group, so the witness keeps its cell. */
#define WITNESS_CPU	0

enum { TARGET_LOAD, TARGET_LOAD_LAST = TARGET_LOAD + 3, TARGET_STORM, TARGET_PROBE, NR_TARGETS };

/* In shared memory */
struct world {
	/* Threads to be watched and moved. An entry may be 0, or stale. */
	atomic_int target[NR_TARGETS];
	pid_t witness;
	atomic_bool ran_short;
	const struct cgroup *top;	/* of the cgroups that come and go */
	atomic_long opens, reads, read_errors[EHWPOISON + 1], probes, probes_refused;
};

extern struct world *world;

bool rmids_ran_short(void);
pid_t random_target(void);
/* Paths from a small set, so that they often exist. */
void random_cgroup(char path[PATH_MAX]);
void random_resctrl_group(char path[PATH_MAX]);

/* An actor is a process that repeats one of these. */
void step_events(void);
void step_cgroups(void);
void step_resctrl(void);
void step_hotplug(void);
void step_storm(void);
void step_load(void);
void step_probe(void);

/* Undo what the actors did, once they have ended. */
void restore_system(void);

#endif
