/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The series' <linux/perf_tag.h>, on a perf core that keeps nothing for us. That file says
 * what each function means.
 */
#ifndef _LINUX_PERF_TAG_H
#define _LINUX_PERF_TAG_H

#include <linux/cgroup.h>
#include <linux/perf_event.h>

struct perf_tag_slot {
	u64	words[3];
};

extern struct pmu cqm_pmu;

/* A walk over the events of a context, which has other PMUs' too. */
struct cqm_event_walk {
	struct list_head	*head;
	struct list_head	*at;
};

static inline struct cqm_event_walk cqm_event_walk(struct perf_event_context *ctx)
{
	return (struct cqm_event_walk){ .head = &ctx->event_list, .at = &ctx->event_list };
}

static inline struct perf_event *cqm_next_event(struct cqm_event_walk *walk)
{
	while ((walk->at = READ_ONCE(walk->at->next)) != walk->head) {
		struct perf_event *event = list_entry(walk->at, struct perf_event, event_entry);

		if (event->pmu == &cqm_pmu)
			return event;
	}

	return NULL;
}

#define perf_tag_for_each_event(event, ctx) \
	for (struct cqm_event_walk walk = cqm_event_walk(ctx); ((event) = cqm_next_event(&walk));)

static __always_inline struct perf_event_context *cqm_context_of(struct task_struct *task)
{
#ifdef HAS_PMU_CONTEXTS
	return READ_ONCE(task->perf_event_ctxp);
#else
	return READ_ONCE(task->perf_event_ctxp[perf_sw_context]);
#endif
}

/* The core frees contexts and events after a grace period. */
static __always_inline struct perf_event_context *perf_tag_context(struct task_struct *task)
{
	struct perf_event_context *ctx = cqm_context_of(task);
	struct perf_event *event;

	if (likely(!ctx))
		return NULL;

	guard(rcu)();

	perf_tag_for_each_event(event, ctx)
		return ctx;

	return NULL;
}

DECLARE_PER_CPU(struct perf_tag_slot, cqm_empty_cpu_slot);

/* A slot that keeps nothing, for what has none. */
static __always_inline struct perf_tag_slot __percpu *cqm_empty_cpu_slots(void)
{
	memset(raw_cpu_ptr(&cqm_empty_cpu_slot), 0, sizeof(struct perf_tag_slot));

	return &cqm_empty_cpu_slot;
}

/* Nothing would tell us that the events have changed, so a watched task's RMID is not cached. */
static __always_inline struct perf_tag_slot *perf_tag_context_slot(struct perf_event_context *ctx)
{
	return raw_cpu_ptr(cqm_empty_cpu_slots());
}

/* In hw_perf_event::state: the event was enabled when its task's RMID was last chosen. */
#define CQM_HES_TAGGED		PERF_HES_UPTODATE

static inline bool cqm_core_has_enabled(struct perf_event *event)
{
	return min(event->state, event->group_leader->state) >= PERF_EVENT_STATE_INACTIVE;
}

static inline bool perf_tag_event_is_enabled(struct perf_event *event)
{
	bool enabled = cqm_core_has_enabled(event);

	event->hw.state = (event->hw.state & ~CQM_HES_TAGGED) | (enabled ? CQM_HES_TAGGED : 0);

	return enabled;
}

/**
 * struct cqm_known_cgroup - What perf_cgroup would hold for us: see cgroups.c
 * @cpu_slots:	its slot on each CPU
 * @slot:	its own slot
 * @css:	the cgroup, on which this holds a reference, so that its id is not reused
 * @next:	in a list of those that are about to be freed
 */
struct cqm_known_cgroup {
	struct perf_tag_slot __percpu	*cpu_slots;
	struct perf_tag_slot		slot;
	struct cgroup_subsys_state	*css;
	struct cqm_known_cgroup		*next;
};

struct cqm_known_cgroups {
	unsigned int		size;
	struct cqm_known_cgroup	*by_id[];
};

/* To read it, hold cqm_mutex or resctrl_lend_lock(), or have interrupts off. */
extern struct cqm_known_cgroups *cqm_known_cgroups;

static __always_inline struct cqm_known_cgroup *cqm_known_cgroup(struct cgroup_subsys_state *css)
{
	struct cqm_known_cgroups *known = READ_ONCE(cqm_known_cgroups);

	return likely(css->id < known->size) ? READ_ONCE(known->by_id[css->id]) : NULL;
}

static __always_inline struct cgroup_subsys_state *perf_tag_cgroup(struct task_struct *task)
{
	return rcu_dereference_raw(task->cgroups)->subsys[perf_event_cgrp_id];
}

/* Stays zero: nothing is started on a cgroup that is not known. */
extern struct perf_tag_slot cqm_empty_slot;

static __always_inline struct perf_tag_slot *perf_tag_cgroup_slot(struct cgroup_subsys_state *css)
{
	struct cqm_known_cgroup *known = cqm_known_cgroup(css);

	return known ? &known->slot : &cqm_empty_slot;
}

static __always_inline struct perf_tag_slot __percpu *
perf_tag_cgroup_cpu_slots(struct cgroup_subsys_state *css)
{
	struct cqm_known_cgroup *known = cqm_known_cgroup(css);

	return likely(known) ? known->cpu_slots : cqm_empty_cpu_slots();
}

#endif /* _LINUX_PERF_TAG_H */
