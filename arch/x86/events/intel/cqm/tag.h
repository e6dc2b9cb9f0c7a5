/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Tags: how the context switch finds the monitors that cover a thread.
 */
#ifndef _CQM_TAG_H
#define _CQM_TAG_H

#include <linux/perf_event.h>

#include "domain.h"

/**
 * struct cqm_task_tag - What perf_event::pmu_private points to
 * @owner:	the event's monitor
 * @sum:	the monitor that it has in common with other threads' fds, or NULL
 * @gauge:	it is one of the three occupancy events
 * @merged:	other events of the monitor, on other threads, are enabled apart
 * @follows:	it is a gauge and has been enabled, so it tags its target for good
 */
struct cqm_task_tag {
	struct cqm_owner	*owner;
	struct cqm_owner	*sum;
	bool			gauge;
	bool			merged;
	bool			follows;
};

/**
 * struct cqm_cpu_tag - A monitor that covers what a CPU runs
 * @node:	in that CPU's list, under cqm_mutex
 * @owner:	the monitor
 * @group:	it covers only this resctrl group, unless that is CQM_NO_BASE
 * @flags:	CQM_NO_BANDWIDTH or zero
 */
struct cqm_cpu_tag {
	struct hlist_node	node;
	struct cqm_owner	*owner;
	u16			group;
	u16			flags;
};

/**
 * struct cqm_cgroup - In perf_cgroup::tag_slot
 * @owner:	the cgroup's monitor, or NULL
 * @kept:	see kept.c
 */
struct cqm_cgroup {
	struct cqm_owner	*owner;
	struct cqm_kept		*kept;
};

/*
 * The core's own view, which differs between a task and its children after an exec.
 * That view is of no use while the group is being moved, or while its pinned leader has
 * got no counter, which a tag does not need. Then go by what the user has asked for.
 */
static inline bool cqm_perf_event_is_enabled(struct perf_event *event)
{
	struct perf_event *leader = event->group_leader;
	bool moving = !(leader->attach_state & PERF_ATTACH_CONTEXT) &&
		      leader->state > PERF_EVENT_STATE_EXIT;

	if (unlikely(moving || leader->state == PERF_EVENT_STATE_ERROR))
		return READ_ONCE((event->parent ?: event)->hw.counting);

	return min(event->state, leader->state) >= PERF_EVENT_STATE_INACTIVE;
}

void cqm_tag_init(struct work_struct *on_failure);
void cqm_tag_sched_in(struct task_struct *task, u32 closid, u32 base);
void cqm_tag_inherit(struct perf_event *child);
void cqm_tag_set_domain(struct cqm_domain *d);

/* These need cqm_mutex, and cqm_tag_enable() resctrl_lend_lock() too. */
void cqm_tag_enable(bool on);
void cqm_tag_tasks(bool watched);
void cqm_tag_cpu(struct cqm_cpu_tag *tag, int cpu, bool on, u16 flags);

#ifdef CONFIG_CGROUP_PERF

void cqm_tag_cgroup(struct cgroup_subsys_state *css, int cpu, struct cqm_owner *owner);
void cqm_reload_cgroup(struct cgroup_subsys_state *css, int cpu);

static inline struct cqm_cgroup *cqm_cgroup(struct cgroup_subsys_state *css)
{
	return (struct cqm_cgroup *)&container_of(css, struct perf_cgroup, css)->tag_slot;
}

#else

static inline void cqm_tag_cgroup(struct cgroup_subsys_state *css, int cpu, struct cqm_owner *owner)
{
}

static inline void cqm_reload_cgroup(struct cgroup_subsys_state *css, int cpu) { }

#endif /* CONFIG_CGROUP_PERF */

#endif /* _CQM_TAG_H */
