// SPDX-License-Identifier: GPL-2.0
/*
 * Opening and closing an fd: what is refused, and which target the rest stand for.
 */

#include <linux/sched/signal.h>

#include "kept.h"
#include "open.h"
#include "set.h"
#include "tolerance.h"

static bool filter_is_valid(struct cqm_l3_filter filter)
{
	struct cqm_l3 *l3;

	if (filter.offset && !filter.mask)
		return false;

	cqm_for_each_l3(l3) {
		if (cqm_l3_passes(l3, &filter))
			return true;
	}

	return false;
}

/* Refuse what the hardware cannot do. */
int cqm_event_check(struct perf_event *event)
{
	const struct perf_event_attr *attr = &event->attr;
	u32 counter = cqm_counter_of(cqm_evt_of(event));

	if (!counter || !(cqm_caps.events & BIT(counter)))
		return -EINVAL;
	if (attr->config & ~(CQM_CONFIG_EVENT | CQM_CONFIG_CPU_FILTER | CQM_CONFIG_SUBTREE |
			     CQM_CONFIG_ESTIMATE | CQM_CONFIG_MERGE | CQM_CONFIG_L3_OFFSET))
		return -EINVAL;
	if (!filter_is_valid(cqm_event_filter(event)) || attr->config2)
		return -EINVAL;
	/* From config3 on there are only more config words and registers to sample. */
	if (memchr_inv((void *)attr + PERF_ATTR_SIZE_VER7, 0, sizeof(*attr) - PERF_ATTR_SIZE_VER7))
		return -EINVAL;
	if (is_sampling_event(event) || has_branch_stack(event) || attr->precise_ip ||
	    attr->sigtrap || attr->context_switch)
		return -EINVAL;
	if (attr->inherit_stat || attr->exclusive)
		return -EINVAL;
	/* Not exclude_guest, which perf sets unless it is told otherwise. */
	if (attr->exclude_user || attr->exclude_kernel || attr->exclude_hv ||
	    attr->exclude_idle || attr->exclude_host)
		return -EINVAL;

	/* A guest's traffic is counted, so the core must not leave out its time. */
	event->attr.exclude_guest = 0;

	return 0;
}

/* fork() is making @event for a child, which counts with its parent. */
void cqm_event_inherit(struct perf_event *event)
{
	event->pmu_private = event->parent->pmu_private;
	WRITE_ONCE(cqm_event(event)->monitor->forked, true);
	cqm_tag_inherit(event);
}

/* Two events on a task cover the same threads if this agrees and it has not forked. */
static u64 task_coverage(struct perf_event *event)
{
	struct perf_event *leader = event->group_leader;
	struct perf_event *gate = event->attr.enable_on_exec ? event : leader;
	u64 coverage = READ_ONCE(event->hw.target->self_exec_id) << 1;

	/*
	 * An exec may enable this in some children alone, so it can only share
	 * with its own group. That takes no more RMIDs: the events that one
	 * exec enables are all in one cell.
	 */
	if (event->attr.inherit && gate->attr.enable_on_exec)
		coverage = gate->id << 1 | 1;

	return coverage << 3 | event->attr.remove_on_exec << 2 |
	       leader->attr.inherit_thread << 1 | event->attr.inherit;
}

/* The target of an event that was opened on a task or a CPU */
static int plain_target(struct cqm_event *ce, struct cqm_target *target)
{
	struct perf_event *event = ce->event;
	u64 merge = FIELD_GET(CQM_CONFIG_MERGE, event->attr.config);
	struct task_struct *task = event->hw.target;

	if (event->attr.config & CQM_CONFIG_CPU_FILTER)
		return -EINVAL;

	if (merge) {
		target->kind = task ? CQM_MERGED_TASKS : CQM_MERGED_CPUS;
		target->cpu = -1;
		target->object = task_tgid(current);
		target->number = merge;
		ce->task_tag.merged = true;
	} else {
		target->kind = task ? CQM_TASK : CQM_CPU;
		target->cpu = event->cpu;
		target->object = task;
		target->number = task ? task_coverage(event) : 0;
	}

	return 0;
}

static int event_join(struct cqm_event *ce, const struct cqm_target *target)
{
	int err;

	guard(mutex)(&cqm_mutex);

	err = cqm_set_join(ce, target);
	if (err)
		return err;

	err = cqm_sum_join(ce);
	if (!err && (ce->event->attr.config & CQM_CONFIG_SUBTREE)) {
		ce->subtree = true;
		err = cqm_subtree_hold(cqm_event_cgroup(ce));
	}
	if (err) {
		cqm_sum_leave(ce);
		cqm_set_leave(ce);
	}

	return err;
}

/**
 * cqm_event_open() - Put a new fd on the monitor of its target
 * @ce:		the fd, of which only @ce->event and @ce->task_group are set
 * @target:	with a task group, its kind and its object or number. Otherwise zero.
 *
 * Needs resctrl_lend_lock().
 *
 * Return: zero, or the errno for perf_event_open().
 */
int cqm_event_open(struct cqm_event *ce, struct cqm_target *target)
{
	struct perf_event *event = ce->event;
	int err = 0;

	if (!event->hw.target && (!cpu_online(event->cpu) || !per_cpu(cqm_home, event->cpu)))
		return -ENODEV;

	ce->cpu = event->cpu;
	ce->task_tag.gauge = cqm_counter_of(cqm_evt_of(event)) == CQM_OCCUPANCY;

	if (ce->task_group)
		target->cpu = event->attr.config & CQM_CONFIG_CPU_FILTER ? event->cpu : -1;
	else
		err = plain_target(ce, target);
	if (err)
		return err;

	if ((event->attr.config & CQM_CONFIG_SUBTREE) && target->kind != CQM_CGROUP)
		return -EINVAL;

	return event_join(ce, target);
}

void cqm_event_close(struct cqm_event *ce)
{
	guard(mutex)(&cqm_mutex);

	if (ce->subtree)
		cqm_subtree_release(cqm_event_cgroup(ce));
	cqm_sum_leave(ce);
	cqm_set_leave(ce);
}
