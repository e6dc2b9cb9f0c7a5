/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Monitors: the things that are watched. All the events on one share its cells.
 */
#ifndef _CQM_MONITOR_H
#define _CQM_MONITOR_H

#include <linux/xarray.h>

#include "tag.h"

/**
 * struct cqm_target - What a monitor watches
 * @kind:	how to read the rest
 * @cpu:	the only CPU on which it is watched, or -1
 * @object:	the task, the css, the struct pid of the process that merges, or the sum
 * @number:	the group's RMID, or all else that must agree for two events to
 *		cover the same threads or CPUs
 */
struct cqm_target {
	enum cqm_kind	kind;
	int		cpu;
	void		*object;
	u64		number;
};

/* A whole resctrl group is the sum of RMIDs that it has anyway. */
static inline bool cqm_target_needs_cells(const struct cqm_target *target)
{
	return target->kind != CQM_GROUP || target->cpu >= 0;
}

/**
 * struct cqm_monitor - One watched target
 * @ident:	its identity in cells, and its error
 * @target:	what it watches. It holds a reference on the object.
 * @forked:	a child has inherited its events, and would lack a later one
 * @users:	events, and a kept cgroup, under cqm_mutex
 * @askers:	those of them that ask for a plain number
 * @asking:	in the list of monitors that have any, oldest first
 * @node:	in the table of monitors by target, under cqm_mutex
 * @tag:	for a CPU, and for a resctrl group on one CPU
 * @mutex:	guards the values of @sets and of their events
 * @sets:	changed under both cqm_mutex and @mutex
 */
struct cqm_monitor {
	struct cqm_ident	ident;
	struct cqm_target	target;
	bool			forked;
	unsigned int		users;
	unsigned int		askers;
	struct list_head	asking;
	struct hlist_node	node;
	struct cqm_cpu_tag	tag;
	struct mutex		mutex;	/* inside cqm_mutex */
	struct list_head	sets;
};

/* All monitors by id. Changed under cqm_mutex. */
extern struct xarray cqm_monitors;

/**
 * struct cqm_census - Counts of monitors, under cqm_mutex
 * @open:	all but those of sums
 * @last_serial: how many have been made since boot
 */
struct cqm_census {
	unsigned int	open;
	u64		last_serial;
};

extern struct cqm_census cqm_census;

/* Flags for a monitor's user */
#define CQM_ASKS	BIT(0)	/* it reads a plain event, and so has no use for a wide range */
#define CQM_IN_SUBTREE	BIT(1)	/* it is a subtree that covers the cgroup: see below */

/*
 * These need cqm_mutex, and checking a target or getting a monitor needs
 * resctrl_lend_lock() too.
 * CQM_IN_SUBTREE starts a cgroup's monitor without that lock: the caller knows that
 * cqm_worker_has_rmids(), and calls cqm_reload_cgroup() if the cgroup may be running.
 */
int cqm_target_check(const struct cqm_target *target);
struct cqm_monitor *cqm_monitor_get(const struct cqm_target *target, unsigned int flags,
				    bool (*usable)(struct cqm_monitor *m, void *arg), void *arg);
void cqm_monitor_use(struct cqm_monitor *m, unsigned int flags, int change);
bool cqm_monitor_is_protected(struct cqm_monitor *m);
void cqm_monitor_put(struct cqm_monitor *m, unsigned int flags);
void cqm_monitor_stop(struct cqm_monitor *m, int error);
void cqm_monitors_stop_failed(void);
void cqm_monitors_cpu_blind(unsigned int cpu, bool blind);
int cqm_monitors_add_domain(struct cqm_domain *d);

/* These take cqm_mutex if they need it. */
void cqm_monitor_closing(struct cqm_monitor *m);

/*
 * Zero if what was read from @m before this call is right. Once a reader has
 * the error, the log and the status file show it too.
 */
static inline int cqm_monitor_error(struct cqm_monitor *m)
{
	int error = READ_ONCE(m->ident.error);

	if (unlikely(error)) {
		guard(mutex)(&cqm_mutex);
		cqm_monitor_stop(m, 0);
	}

	return error;
}

/* Calls cqm_monitors_stop_failed(). */
extern struct work_struct cqm_failure_work;

#endif /* _CQM_MONITOR_H */
