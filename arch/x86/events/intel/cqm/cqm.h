/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The intel_cqm PMU, from the top down:
 *
 *   pmu.c, sysfs.c, cgroup_files.c	what user space sees
 *   keeper.c				cgroups that stay monitored with no fd each
 *   team.c, event.c, sample.c,
 *   tolerance.c			what each fd reports
 *   hotplug.c				CPUs that come and go, and system sleep
 *   monitor.c, cgroup.c, group.c	what is watched
 *   tag.c, worker.c			the context switch, and what it defers
 *   supply.c, domain.c			RMIDs, L3s and cross-calls
 *   the files in cell.h		one RMID for each set of monitors
 *
 * Locks, in order:
 *
 *   cgroup_mutex, the CPU hotplug lock
 *     rdtgroup_mutex
 *       perf_event_context::mutex
 *         cqm_mutex
 *           cqm_monitor::mutex
 *             the runqueue lock, perf_event_context::lock
 *               cqm_table::lock
 *                 resctrl's lock on the counter MSRs
 *
 * Reads and destroy() run under a context's mutex, so they take neither of the
 * first two. Only attach() and the worker borrow RMIDs and flip static keys.
 * The hotplug lock also comes before pmus_srcu, so attach() only tries it.
 */
#ifndef _CQM_H
#define _CQM_H

#undef pr_fmt
#define pr_fmt(fmt) "intel_cqm: " fmt

#include <linux/mutex.h>
#include <linux/resctrl_lend.h>
#include <linux/workqueue.h>

#include "cell.h"

#define CQM_MAX_MONITORS	8192

/* Set before the PMU is registered. @nr_rmids is zero if it is not. */
extern struct resctrl_lend_caps cqm_caps;

/*
 * AMD tracks bandwidth for fewer RMIDs than it has, and takes the counter from
 * one that is not loaded when another needs it.
 */
extern bool cqm_pooled;

/* caps/occupancy_tolerance: that of the smallest L3 that has been online. */
extern unsigned int cqm_tolerance;

/* Guards which monitors, events, domains and borrowed RMIDs exist. */
extern struct mutex cqm_mutex;

/* hotplug.c */
int cqm_hotplug_init(void);

/* sysfs.c */
extern const struct attribute_group *cqm_attr_groups[];

/* worker.c */
void cqm_worker_start(void);
void cqm_worker_linger(void);
void cqm_worker_attend(void);
void cqm_worker_want_spares(void);
void cqm_worker_park(struct work_struct *work);

#endif /* _CQM_H */
