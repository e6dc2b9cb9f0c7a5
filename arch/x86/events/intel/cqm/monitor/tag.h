/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Tags: how the context switch finds the monitors that cover a thread.
 */
#ifndef _CQM_TAG_H
#define _CQM_TAG_H

#include <linux/perf_tag.h>

#include "machine/domain.h"

/**
 * struct cqm_task_tag - What perf_event::pmu_private points to
 * @ident:	the event's monitor
 * @sum:	the monitor that it has in common with other threads' fds, or NULL
 * @gauge:	it is one of the three occupancy events
 * @merged:	other events of the monitor, on other threads, are enabled apart
 * @follows:	it is a gauge and has been enabled, so it tags its target for good
 */
struct cqm_task_tag {
	struct cqm_ident	*ident;
	struct cqm_ident	*sum;
	bool			gauge;
	bool			merged;
	bool			follows;
};

/**
 * struct cqm_cpu_tag - A monitor that covers what a CPU runs
 * @node:	in that CPU's list, under cqm_mutex
 * @ident:	the monitor
 * @group:	it covers only this resctrl group, unless that is CQM_NO_BASE
 * @flags:	CQM_NO_BANDWIDTH or zero
 */
struct cqm_cpu_tag {
	struct hlist_node	node;
	struct cqm_ident	*ident;
	u16			group;
	u16			flags;
};

/**
 * struct cqm_cgroup - In a cgroup's own slot
 * @ident:	the cgroup's monitor, or NULL
 * @kept:	see kept.c
 */
struct cqm_cgroup {
	struct cqm_ident	*ident;
	struct cqm_kept		*kept;
};

void cqm_tag_init(struct work_struct *on_failure);
void cqm_tag_sched_in(struct task_struct *task, u32 closid, u32 base);
void cqm_tag_inherit(struct perf_event *child);
void cqm_tag_set_domain(struct cqm_domain *d);

/* These need cqm_mutex, and cqm_tag_enable() resctrl_lend_lock() too. */
void cqm_tag_enable(bool on);
void cqm_tag_tasks(bool watched);
void cqm_tag_cpu(struct cqm_cpu_tag *tag, int cpu, bool on, u16 flags);

#ifdef CONFIG_CGROUP_PERF

void cqm_tag_cgroup(struct cgroup_subsys_state *css, int cpu, struct cqm_ident *ident);
void cqm_reload_cgroup(struct cgroup_subsys_state *css, int cpu);

static inline struct cqm_cgroup *cqm_cgroup(struct cgroup_subsys_state *css)
{
	return (struct cqm_cgroup *)perf_tag_cgroup_slot(css);
}

#else

static inline void cqm_tag_cgroup(struct cgroup_subsys_state *css, int cpu, struct cqm_ident *ident)
{
}

static inline void cqm_reload_cgroup(struct cgroup_subsys_state *css, int cpu) { }

#endif /* CONFIG_CGROUP_PERF */

#endif /* _CQM_TAG_H */
