/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Kept cgroups: those that stay monitored with no event open on them.
 */
#ifndef _CQM_KEPT_H
#define _CQM_KEPT_H

#include "monitor/monitor.h"

/* The cgroup files that take 0 or 1. */
enum cqm_switch {
	CQM_SWITCH_MONITOR,
	CQM_SWITCH_SUBTREE,
	CQM_NR_SWITCHES
};

/**
 * struct cqm_kept - One kept cgroup. Guarded by cqm_mutex.
 * @monitor:	the monitor, which events may have started earlier, or NULL
 * @error:	why @monitor is NULL
 * @switches:	what was last written to the cgroup's files
 * @subtrees:	how many fds and files keep all that is below the cgroup monitored
 * @nr_l3s:	the size of @start
 * @start:	the monitor's bandwidth when the cgroup came to be kept. NULL if
 *		that was zero. An L3 that appears later starts from zero too.
 */
struct cqm_kept {
	struct cqm_monitor	*monitor;
	int			error;
	bool			switches[CQM_NR_SWITCHES];
	unsigned int		subtrees;
	unsigned int		nr_l3s;
	struct cqm_kept_start	*start;
};

#ifdef CONFIG_CGROUP_PERF

/* Under cqm_mutex. The first two need resctrl_lend_lock() too. */
int cqm_kept_switch(struct cgroup_subsys_state *css, enum cqm_switch which, bool on);
int cqm_subtree_hold(struct cgroup_subsys_state *css);
void cqm_subtree_release(struct cgroup_subsys_state *css);
int cqm_kept_error(struct cgroup_subsys_state *css);
struct cqm_reading cqm_kept_read(struct cqm_kept *kept, struct cqm_l3 *l3);

/* From the perf core. */
void cqm_cgroup_online(struct cgroup_subsys_state *css);
void cqm_cgroup_offline(struct cgroup_subsys_state *css);

#else

static inline int cqm_subtree_hold(struct cgroup_subsys_state *css) { return -EINVAL; }
static inline void cqm_subtree_release(struct cgroup_subsys_state *css) { }
static inline void cqm_cgroup_online(struct cgroup_subsys_state *css) { }
static inline void cqm_cgroup_offline(struct cgroup_subsys_state *css) { }

#endif /* CONFIG_CGROUP_PERF */

#endif /* _CQM_KEPT_H */
