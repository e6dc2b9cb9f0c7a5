/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Keepers: what keeps a cgroup monitored when no event is open on it.
 */
#ifndef _CQM_KEEPER_H
#define _CQM_KEEPER_H

#include "monitor.h"

/* The cgroup files that take 0 or 1. */
enum cqm_switch {
	CQM_SWITCH_MONITOR,
	CQM_SWITCH_SUBTREE,
	CQM_NR_SWITCHES
};

/**
 * struct cqm_keeper - Keeps one cgroup monitored. Guarded by cqm_mutex.
 * @monitor:	the monitor, which events may have started earlier, or NULL
 * @error:	why @monitor is NULL
 * @switches:	what was last written to the cgroup's files
 * @subtrees:	how many fds and files keep all that is below the cgroup monitored
 * @nr_l3s:	the size of @start
 * @start:	the monitor's bandwidth when the keeper began to count. NULL if that
 *		was zero. An L3 that appears later starts from zero too.
 */
struct cqm_keeper {
	struct cqm_monitor	*monitor;
	int			error;
	bool			switches[CQM_NR_SWITCHES];
	unsigned int		subtrees;
	unsigned int		nr_l3s;
	struct cqm_keeper_start	*start;
};

/* Under cqm_mutex. The first needs resctrl_lend_lock() too. */
int cqm_keeper_switch(struct cgroup_subsys_state *css, enum cqm_switch which, bool on);
int cqm_keeper_error(struct cgroup_subsys_state *css);
struct cqm_reading cqm_keeper_read(struct cqm_keeper *keeper, struct cqm_l3 *l3);

#endif /* _CQM_KEEPER_H */
