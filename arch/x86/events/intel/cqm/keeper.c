// SPDX-License-Identifier: GPL-2.0
/*
 * Keeping cgroups monitored, one at a time or a whole subtree.
 *
 * A cgroup has a keeper while 1 stands in its perf_event.cqm_monitor, or while
 * it is covered: it or an ancestor is held as a subtree, by an fd or by
 * perf_event.cqm_subtree.
 */

#include <linux/cgroup.h>
#include <linux/slab.h>

#include "keeper.h"

struct cqm_keeper_start {
	struct cqm_l3		*l3;
	struct cqm_reading	reading;
};

static struct cqm_keeper *keeper_of(struct cgroup_subsys_state *css)
{
	return cqm_perf_cgroup(css)->cqm_keeper;
}

static bool is_covered(struct cgroup_subsys_state *css)
{
	for (; css; css = css->parent) {
		if (keeper_of(css) && keeper_of(css)->subtrees)
			return true;
	}

	return false;
}

static struct cqm_reading monitor_read(struct cqm_monitor *m, struct cqm_l3 *l3,
				       unsigned int events)
{
	struct cqm_scan scan = {
		.type	= CQM_SCAN_MONITOR,
		.which	= m->owner.id,
		.events	= events & cqm_caps.events,
	};

	cqm_scan_l3(l3, &scan);

	return scan.sum;
}

/* The values in @l3. Bandwidth is since the keeper began, and has failed if some was lost. */
struct cqm_reading cqm_keeper_read(struct cqm_keeper *keeper, struct cqm_l3 *l3)
{
	struct cqm_reading now = monitor_read(keeper->monitor, l3, CQM_ALL_EVENTS);
	unsigned int i;
	u32 evt;

	for (i = 0; i < keeper->nr_l3s; i++) {
		if (keeper->start[i].l3 != l3)
			continue;

		for (evt = CQM_TOTAL; evt <= CQM_LOCAL; evt++) {
			now.bytes[evt] -= keeper->start[i].reading.bytes[evt];
			now.losses[evt] -= keeper->start[i].reading.losses[evt];
		}
	}

	for (evt = CQM_TOTAL; evt <= CQM_LOCAL; evt++) {
		if (now.losses[evt])
			now.failed |= BIT(evt);
	}

	return now;
}

static unsigned int keeper_flags(struct cqm_keeper *keeper)
{
	return keeper->switches[CQM_SWITCH_MONITOR] ? CQM_ASKS : 0;
}

static void keeper_stop(struct cqm_keeper *keeper)
{
	if (keeper->monitor)
		cqm_monitor_put(keeper->monitor, keeper_flags(keeper));
	kfree(keeper->start);
	keeper->monitor = NULL;
	keeper->start = NULL;
	keeper->nr_l3s = 0;
}

/* Where @m stands in each of the @nr L3s. */
static struct cqm_keeper_start *read_start(struct cqm_monitor *m, unsigned int nr)
{
	struct cqm_keeper_start *start = kzalloc_objs(*start, nr);
	struct cqm_l3 *l3;
	u32 evt;

	if (!start)
		return NULL;

	cqm_for_each_l3(l3) {
		struct cqm_reading now = monitor_read(m, l3, CQM_BANDWIDTH);

		/* A start that could not be read is a loss that comes after it. */
		cqm_for_each_evt(evt, now.failed)
			now.losses[evt]--;

		start[--nr] = (struct cqm_keeper_start){ .l3 = l3, .reading = now };
	}

	return start;
}

/*
 * Count from zero, on the cgroup's monitor or on a new one if that has failed.
 * With CQM_ASKS in @flags, that is for perf_event.cqm_monitor.
 */
static int keeper_start(struct cgroup_subsys_state *css, unsigned int flags)
{
	struct cqm_target target = { .kind = CQM_CGROUP, .cpu = -1, .object = css };
	struct cqm_keeper *keeper = keeper_of(css);
	struct cqm_keeper_start *start = NULL;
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

	keeper_stop(keeper);
	keeper->switches[CQM_SWITCH_MONITOR] = flags & CQM_ASKS;
	keeper->monitor = m;
	keeper->start = start;
	keeper->nr_l3s = nr;

	return 0;
}

static struct cqm_keeper *keeper_get(struct cgroup_subsys_state *css)
{
	struct perf_cgroup *cgrp = cqm_perf_cgroup(css);

	if (!cgrp->cqm_keeper)
		cgrp->cqm_keeper = kzalloc_obj(*cgrp->cqm_keeper);

	return cgrp->cqm_keeper;
}

/* The cgroup is going, or nothing keeps it any more. */
void cqm_keeper_remove(struct cgroup_subsys_state *css)
{
	struct cqm_keeper *keeper = keeper_of(css);

	lockdep_assert_held(&cqm_mutex);

	if (!keeper)
		return;

	cqm_perf_cgroup(css)->cqm_keeper = NULL;
	keeper_stop(keeper);
	kfree(keeper);
}

static void remove_unless_kept(struct cgroup_subsys_state *css)
{
	struct cqm_keeper *keeper = keeper_of(css);

	if (keeper && !keeper->switches[CQM_SWITCH_MONITOR] && !is_covered(css))
		cqm_keeper_remove(css);
}

/* Start a covered cgroup, unless it runs well. A failure shows when it is read. */
static void cover(struct cgroup_subsys_state *css)
{
	struct cqm_keeper *keeper = keeper_get(css);

	if (!keeper || keeper->switches[CQM_SWITCH_MONITOR] ||
	    (keeper->monitor && !READ_ONCE(keeper->monitor->owner.error)))
		return;

	/* If no monitor has cells, resctrl has stopped them all, the subtree's too. */
	keeper->error = cqm_census.tagging ? keeper_start(css, CQM_IN_BULK) : -EBUSY;
}

/* @css is new. No CPU has run it, so none needs to be told of its monitor. */
void cqm_keeper_add(struct cgroup_subsys_state *css)
{
	lockdep_assert_held(&cqm_mutex);

	if (is_covered(css))
		cover(css);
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

/* Keep @css and all below it monitored, until cqm_subtree_release(). */
int cqm_subtree_hold(struct cgroup_subsys_state *css)
{
	struct cqm_target target = { .kind = CQM_CGROUP, .cpu = -1, .object = css };
	struct cqm_keeper *keeper;
	struct cqm_monitor *m;
	int err;

	lockdep_assert_held(&cqm_mutex);

	/* A removed cgroup has no descendants, and nothing would free its keeper. */
	if (!css_tryget_online(css))
		return -ENOENT;
	css_put(css);

	err = cqm_target_check(&target, cqm_caps.events);
	if (err)
		return err;

	/* The first monitor borrows the RMIDs, which the rest cannot. */
	m = cqm_monitor_get(&target, 0, NULL, NULL);
	if (IS_ERR(m))
		return PTR_ERR(m);

	keeper = keeper_get(css);
	if (keeper) {
		u64 serial = cqm_census.last_serial;

		keeper->subtrees++;
		visit_subtree(css, cover);
		if (cqm_census.last_serial != serial)
			cqm_retag(-1);
	}
	cqm_monitor_put(m, 0);

	return keeper ? 0 : -ENOMEM;
}

void cqm_subtree_release(struct cgroup_subsys_state *css)
{
	struct cqm_keeper *keeper = keeper_of(css);

	lockdep_assert_held(&cqm_mutex);

	/* With no keeper, the cgroup has been removed. */
	if (!keeper || --keeper->subtrees || is_covered(css))
		return;

	visit_subtree(css, remove_unless_kept);
}

static int switch_monitor(struct cgroup_subsys_state *css, bool on)
{
	struct cqm_target target = { .kind = CQM_CGROUP, .cpu = -1, .object = css };
	struct cqm_keeper *keeper = keeper_get(css);
	int err = 0;

	if (!keeper)
		return -ENOMEM;

	if (on) {
		err = cqm_target_check(&target, cqm_caps.events) ?: keeper_start(css, CQM_ASKS);
	} else {
		keeper->switches[CQM_SWITCH_MONITOR] = false;
		cqm_monitor_ask(keeper->monitor, false);
	}
	remove_unless_kept(css);

	return err;
}

/* 0 or 1 was written to one of the files of @css. */
int cqm_keeper_switch(struct cgroup_subsys_state *css, enum cqm_switch which, bool on)
{
	struct cqm_keeper *keeper = keeper_of(css);
	int err;

	lockdep_assert_held(&cqm_mutex);

	if (on == (keeper && keeper->switches[which]))
		return 0;
	if (which == CQM_SWITCH_MONITOR)
		return switch_monitor(css, on);

	if (!on) {
		keeper->switches[which] = false;
		cqm_subtree_release(css);
		return 0;
	}

	err = cqm_subtree_hold(css);
	if (!err)
		keeper_of(css)->switches[which] = true;

	return err;
}

/* Zero if @css has a keeper, and what was read from that before this call is right. */
int cqm_keeper_error(struct cgroup_subsys_state *css)
{
	struct cqm_keeper *keeper = keeper_of(css);

	if (!keeper)
		return is_covered(css) ? -ENOMEM : -ENODATA;
	if (!keeper->monitor)
		return keeper->error;
	if (!READ_ONCE(keeper->monitor->owner.error))
		return 0;

	cqm_monitor_stop(keeper->monitor, 0);

	return keeper->monitor->owner.error;
}
