/* SPDX-License-Identifier: GPL-2.0 */
/*
 * What the PMU with pmu::retag() may know of the perf core, to choose the tag of
 * the next task in a context switch: the task's events and cgroup, and room to keep
 * what it likes in both. Nothing here takes a reference, so the caller holds one or
 * has interrupts off.
 */
#ifndef _LINUX_PERF_TAG_H
#define _LINUX_PERF_TAG_H

#include <linux/perf_event.h>

/* The context of @task if it has events of that PMU, or else NULL. */
static __always_inline struct perf_event_context *perf_tag_context(struct task_struct *task)
{
	struct perf_event_context *ctx = task->perf_event_ctxp;

	return ctx && !hlist_empty(&ctx->tag_list) ? ctx : NULL;
}

/* Those events. Needs the context's lock or its mutex. */
#define perf_tag_for_each_event(event, ctx) \
	hlist_for_each_entry(event, &(ctx)->tag_list, hw.tag_entry)

/* The core zeroes this when the context's events or their states have changed. */
static __always_inline struct perf_tag_slot *perf_tag_context_slot(struct perf_event_context *ctx)
{
	return &ctx->tag_slot;
}

/*
 * The core's own view, which differs between a task and its children after an exec.
 * That view is of no use while the group is being moved, or while its pinned leader has
 * got no counter, which a tag does not need. Then go by what the user has asked for.
 */
static inline bool perf_tag_event_is_enabled(struct perf_event *event)
{
	struct perf_event *leader = event->group_leader;
	bool moving = !(leader->attach_state & PERF_ATTACH_CONTEXT) &&
		      leader->state > PERF_EVENT_STATE_EXIT;

	if (unlikely(moving || leader->state == PERF_EVENT_STATE_ERROR))
		return READ_ONCE((event->parent ?: event)->hw.counting);

	return min(event->state, leader->state) >= PERF_EVENT_STATE_INACTIVE;
}

#ifdef CONFIG_CGROUP_PERF

static __always_inline struct cgroup_subsys_state *perf_tag_cgroup(struct task_struct *task)
{
	return &perf_cgroup_from_task(task, NULL)->css;
}

/* A cgroup has one slot for itself, and one on each CPU. */
static __always_inline struct perf_tag_slot *perf_tag_cgroup_slot(struct cgroup_subsys_state *css)
{
	return &container_of(css, struct perf_cgroup, css)->tag_slot;
}

static __always_inline struct perf_tag_slot __percpu *
perf_tag_cgroup_cpu_slots(struct cgroup_subsys_state *css)
{
	return &container_of(css, struct perf_cgroup, css)->info->tag_slot;
}

#endif /* CONFIG_CGROUP_PERF */

#endif /* _LINUX_PERF_TAG_H */
