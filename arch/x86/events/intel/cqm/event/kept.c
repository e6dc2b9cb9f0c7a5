// SPDX-License-Identifier: GPL-2.0
/*
 * Keeping cgroups monitored, one at a time or a whole subtree.
 *
 * A cgroup is kept while 1 stands in its perf_event.cqm_monitor, or while
 * it is covered: it or an ancestor is held as a subtree, by an fd or by
 * perf_event.cqm_subtree.
 */

#include <linux/cgroup.h>
#include <linux/sched/task.h>
#include <linux/slab.h>

#include "monitor/worker.h"
#include "kept.h"

/* Subtrees leave the last monitors to those who name a target. */
#define CQM_SUBTREE_LIMIT	(CQM_MAX_MONITORS - 1024)

static void catch_up_fn(struct work_struct *work);
static DECLARE_DELAYED_WORK(catch_up_work, catch_up_fn);

struct cqm_kept_start {
	struct cqm_l3		*l3;
	struct cqm_traffic	traffic;
};

static struct cqm_kept *kept_of(struct cgroup_subsys_state *css)
{
	return cqm_cgroup(css)->kept;
}

static bool is_covered(struct cgroup_subsys_state *css)
{
	for (; css; css = css->parent) {
		if (kept_of(css) && kept_of(css)->subtrees)
			return true;
	}

	return false;
}

static struct cqm_reading monitor_read(struct cqm_monitor *m, struct cqm_l3 *l3,
				       unsigned int events)
{
	struct cqm_scan scan = {
		.type	= CQM_SCAN_MONITOR,
		.which	= m->ident.id,
		.events	= events & cqm_caps.events,
	};

	cqm_scan_l3(l3, &scan);

	return scan.sum;
}

/* The values in @l3. Bandwidth and its losses are since the cgroup came to be kept. */
struct cqm_reading cqm_kept_read(struct cqm_kept *kept, struct cqm_l3 *l3)
{
	struct cqm_reading now = monitor_read(kept->monitor, l3, CQM_ALL_EVENTS);
	struct cqm_traffic *traffic = &now.traffic;
	unsigned int i, j;

	for (i = 0; i < kept->nr_l3s; i++) {
		const struct cqm_traffic *start = &kept->start[i].traffic;

		if (kept->start[i].l3 != l3)
			continue;

		traffic->below -= start->below;
		traffic->above -= start->above;
		for (j = 0; j < ARRAY_SIZE(start->bytes); j++)
			traffic->bytes[j] -= start->bytes[j];
		for (j = 0; j < ARRAY_SIZE(start->losses); j++)
			traffic->losses[j] -= start->losses[j];
	}

	return now;
}

static unsigned int kept_flags(struct cqm_kept *kept)
{
	return kept->switches[CQM_SWITCH_MONITOR] ? CQM_ASKS : CQM_IN_SUBTREE;
}

static void kept_stop(struct cqm_kept *kept)
{
	if (kept->monitor)
		cqm_monitor_put(kept->monitor, kept_flags(kept));
	kfree(kept->start);
	kept->monitor = NULL;
	kept->start = NULL;
	kept->nr_l3s = 0;
}

/* Where @m stands in each of the @nr L3s. */
static struct cqm_kept_start *read_start(struct cqm_monitor *m, unsigned int nr)
{
	struct cqm_kept_start *start = kzalloc_objs(*start, nr);
	struct cqm_l3 *l3;
	u32 evt;

	if (!start)
		return NULL;

	cqm_for_each_l3(l3) {
		struct cqm_reading now = monitor_read(m, l3, CQM_BANDWIDTH);

		/* A start that could not be read is a loss that comes after it. */
		cqm_for_each_evt(evt, now.failed)
			now.traffic.losses[cqm_bw(evt)]--;
		now.traffic.losses[CQM_ANY_LOSS] -= !!now.failed;

		start[--nr] = (struct cqm_kept_start){ .l3 = l3, .traffic = now.traffic };
	}

	return start;
}

/*
 * Count from zero, on the cgroup's monitor or on a new one if that has failed.
 * With CQM_ASKS in @flags, that is for perf_event.cqm_monitor.
 */
static int kept_start(struct cgroup_subsys_state *css, unsigned int flags)
{
	struct cqm_target target = { .kind = CQM_CGROUP, .cpu = -1, .object = css };
	struct cqm_kept *kept = kept_of(css);
	struct cqm_kept_start *start = NULL;
	struct cqm_monitor *m;
	unsigned int nr = 0;

	m = cqm_monitor_get(&target, flags, NULL, NULL);
	if (IS_ERR(m))
		return PTR_ERR(m);

	if (m->users > 1) {
		nr = list_count_nodes(&cqm_l3s);
		start = read_start(m, nr);
		if (!start) {
			cqm_monitor_put(m, flags);
			return -ENOMEM;
		}
	}

	kept_stop(kept);
	kept->switches[CQM_SWITCH_MONITOR] = flags & CQM_ASKS;
	kept->monitor = m;
	kept->start = start;
	kept->nr_l3s = nr;

	return 0;
}

static struct cqm_kept *kept_get(struct cgroup_subsys_state *css)
{
	struct cqm_cgroup *cgrp = cqm_cgroup(css);

	if (!cgrp->kept)
		cgrp->kept = kzalloc_obj(*cgrp->kept);

	return cgrp->kept;
}

/* The cgroup is going, or nothing keeps it any more. */
static void kept_remove(struct cgroup_subsys_state *css)
{
	struct cqm_kept *kept = kept_of(css);

	lockdep_assert_held(&cqm_mutex);

	if (!kept)
		return;

	cqm_cgroup(css)->kept = NULL;
	kept_stop(kept);
	kfree(kept);
}

static void remove_unless_kept(struct cgroup_subsys_state *css)
{
	struct cqm_kept *kept = kept_of(css);

	if (kept && !kept->switches[CQM_SWITCH_MONITOR] && !is_covered(css))
		kept_remove(css);
}

/* Start a covered cgroup, unless it has started. A failure shows when it is read. */
static void cover(struct cgroup_subsys_state *css)
{
	struct cqm_kept *kept = kept_get(css);

	if (!kept || kept->monitor)
		return;

	/* If no monitor has cells, resctrl has stopped them all, the subtree's too. */
	if (!cqm_worker_has_rmids()) {
		kept->error = -EBUSY;
	} else if (cqm_census.open < CQM_SUBTREE_LIMIT || cqm_cgroup(css)->ident) {
		kept->error = kept_start(css, CQM_IN_SUBTREE);
	} else {
		if (kept->error != -ENOSPC)
			pr_warn_ratelimited("a subtree stops 1024 short of caps/max_monitors: some cgroups must wait\n");
		kept->error = -ENOSPC;
	}

	if (kept->error == -ENOSPC)
		queue_delayed_work(cqm_wq, &catch_up_work, HZ);
}

/* @css is new. No CPU has run it, so none needs to be told of its monitor. */
void cqm_cgroup_online(struct cgroup_subsys_state *css)
{
	guard(mutex)(&cqm_mutex);

	if (is_covered(css))
		cover(css);
}

void cqm_cgroup_offline(struct cgroup_subsys_state *css)
{
	struct cqm_monitor *m;
	unsigned long id;

	guard(mutex)(&cqm_mutex);

	kept_remove(css);

	/* The events of a removed cgroup stay right: it has no tasks. */
	if (!(css->cgroup->self.flags & CSS_ONLINE))
		return;

	/* This one has, but the controller has moved to a v1 hierarchy. */
	xa_for_each(&cqm_monitors, id, m) {
		if (m->target.object == css)
			cqm_monitor_stop(m, -ENODEV);
	}
}

/*
 * Call @fn, which may sleep, for @root and its descendants, parents first. One
 * that is made meanwhile waits for cqm_mutex to come online. One that this finds
 * alive has yet to go offline, which needs cqm_mutex too.
 */
static void visit_subtree(struct cgroup_subsys_state *root,
			  void (*fn)(struct cgroup_subsys_state *css))
{
	struct cgroup_subsys_state *css;

	rcu_read_lock();
	css_for_each_descendant_pre(css, root) {
		if (!css_tryget_online(css))
			continue;

		rcu_read_unlock();
		fn(css);
		rcu_read_lock();
		css_put(css);
	}
	rcu_read_unlock();
}

static void cover_if_waiting(struct cgroup_subsys_state *css)
{
	struct cqm_kept *kept = kept_of(css);

	if (!kept || kept->error != -ENOSPC)
		return;

	cover(css);
	if (kept->monitor)
		cqm_reload_cgroup(css, -1);
}

/* Once a second, while covered cgroups wait for a monitor. */
static void catch_up_fn(struct work_struct *work)
{
	guard(mutex)(&cqm_mutex);

	if (cqm_census.open < CQM_SUBTREE_LIMIT)
		visit_subtree(perf_tag_cgroup(&init_task), cover_if_waiting);
	else
		queue_delayed_work(cqm_wq, &catch_up_work, HZ);
}

/* Keep @css and all below it monitored, until cqm_subtree_release(). */
int cqm_subtree_hold(struct cgroup_subsys_state *css)
{
	struct cqm_target target = { .kind = CQM_CGROUP, .cpu = -1, .object = css };
	struct cqm_kept *kept;
	struct cqm_monitor *m;
	int err;

	lockdep_assert_held(&cqm_mutex);

	/* A removed cgroup has no descendants, and nothing would free its cqm_kept. */
	if (!css_tryget_online(css))
		return -ENOENT;
	css_put(css);

	err = cqm_target_check(&target);
	if (err)
		return err;

	/* The first monitor borrows the RMIDs, which the rest cannot. */
	m = cqm_monitor_get(&target, 0, NULL, NULL);
	if (IS_ERR(m))
		return PTR_ERR(m);

	kept = kept_get(css);
	if (kept) {
		u64 serial = cqm_census.last_serial;

		kept->subtrees++;
		visit_subtree(css, cover);
		if (cqm_census.last_serial != serial)
			cqm_reload_cgroup(css, -1);
	}
	cqm_monitor_put(m, 0);

	return kept ? 0 : -ENOMEM;
}

void cqm_subtree_release(struct cgroup_subsys_state *css)
{
	struct cqm_kept *kept = kept_of(css);

	lockdep_assert_held(&cqm_mutex);

	/* If it is not kept, the cgroup has been removed. */
	if (!kept || --kept->subtrees || is_covered(css))
		return;

	visit_subtree(css, remove_unless_kept);
}

static int switch_monitor(struct cgroup_subsys_state *css, bool on)
{
	struct cqm_target target = { .kind = CQM_CGROUP, .cpu = -1, .object = css };
	struct cqm_kept *kept = kept_get(css);
	int err = 0;

	if (!kept)
		return -ENOMEM;

	if (on) {
		err = cqm_target_check(&target) ?: kept_start(css, CQM_ASKS);
		if (!err)
			kept->error = 0;
	} else {
		kept->switches[CQM_SWITCH_MONITOR] = false;
		cqm_monitor_use(kept->monitor, CQM_IN_SUBTREE, 1);
		cqm_monitor_use(kept->monitor, CQM_ASKS, -1);
	}
	remove_unless_kept(css);

	return err;
}

/* 0 or 1 was written to one of the files of @css. */
int cqm_kept_switch(struct cgroup_subsys_state *css, enum cqm_switch which, bool on)
{
	struct cqm_kept *kept = kept_of(css);
	int err;

	lockdep_assert_held(&cqm_mutex);

	if (on == (kept && kept->switches[which]))
		return 0;
	if (which == CQM_SWITCH_MONITOR)
		return switch_monitor(css, on);

	if (!on) {
		kept->switches[which] = false;
		cqm_subtree_release(css);
		return 0;
	}

	err = cqm_subtree_hold(css);
	if (!err)
		kept_of(css)->switches[which] = true;

	return err;
}

/* Zero if @css is kept, and what was read from it before this call is right. */
int cqm_kept_error(struct cgroup_subsys_state *css)
{
	struct cqm_kept *kept = kept_of(css);

	if (!kept)
		return is_covered(css) ? -ENOMEM : -ENODATA;
	if (!kept->monitor)
		return kept->error;
	if (!READ_ONCE(kept->monitor->ident.error))
		return 0;

	cqm_monitor_stop(kept->monitor, 0);

	return kept->monitor->ident.error;
}
