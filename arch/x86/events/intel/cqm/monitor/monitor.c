// SPDX-License-Identifier: GPL-2.0
/*
 * The life of a monitor: found or made for a target, shared, stopped, freed.
 *
 * The context switch finds monitors with no lock and no reference, always with
 * interrupts off. So once a monitor is unpublished, the cross-call that makes a
 * CPU choose its RMID again is also the grace period for that CPU. A CPU where a
 * cgroup has never run needs neither, nor does a task's monitor: that is found
 * through its events, which hold it.
 */

#include <linux/cgroup.h>
#include <linux/hashtable.h>
#include <linux/pid.h>
#include <linux/sched/task.h>
#include <linux/slab.h>

#include "machine/base.h"
#include "machine/supply.h"
#include "table/member.h"
#include "table/seat.h"
#include "table/stock.h"
#include "monitor.h"
#include "worker.h"

DEFINE_XARRAY_ALLOC1(cqm_monitors);
struct cqm_census cqm_census;

static_assert(CQM_MAX_ID < CQM_NO_BANDWIDTH);

static DEFINE_HASHTABLE(by_target, 10);
static LIST_HEAD(asking);
static unsigned int nr_task_monitors;

/* Online CPUs that have no domain. Any count would miss what they run. */
static struct cpumask blind_cpus;

static unsigned long target_hash(const struct cqm_target *target)
{
	return (unsigned long)target->object + __hash_32(target->number) + target->cpu;
}

static bool target_equal(const struct cqm_target *a, const struct cqm_target *b)
{
	return a->kind == b->kind && a->cpu == b->cpu && a->object == b->object &&
	       a->number == b->number;
}

static unsigned int target_needs(const struct cqm_target *target)
{
	if (cqm_target_needs_cells(target))
		return CQM_NEEDS_HOOK | CQM_NEEDS_RMIDS;

	/* With pooled counters, a group's own RMID must be read when it is loaded. */
	return cqm_pooled ? CQM_NEEDS_HOOK : 0;
}

/* Do the CPUs and resctrl's state allow @target to be monitored? */
int cqm_target_check(const struct cqm_target *target)
{
	const char *why;

	if (!cpumask_empty(&blind_cpus))
		return -ENODEV;

	why = cqm_target_needs_cells(target) ? resctrl_lend_conflict() : NULL;
	if (!why)
		return 0;

	pr_warn_ratelimited("%s\n", why);

	return -EBUSY;
}

static void target_hold(const struct cqm_target *target, bool hold)
{
	switch (target->kind) {
	case CQM_TASK:
		if (hold)
			get_task_struct(target->object);
		else
			put_task_struct(target->object);
		break;
	case CQM_MERGED_TASKS:
	case CQM_MERGED_CPUS:
		if (hold)
			get_pid(target->object);
		else
			put_pid(target->object);
		break;
	case CQM_CGROUP:
		if (hold)
			css_get(target->object);
		else
			css_put(target->object);
		break;
	default:
		break;
	}
}

/*
 * Make the CPUs that run the target use cells with @m in them, or cease to.
 * Tasks and merged CPUs are tagged through events. If such a monitor has stopped,
 * a CPU that still has its cell loaded charges only the cell's other monitors.
 */
static void monitor_publish(struct cqm_monitor *m, bool on, unsigned int flags)
{
	const struct cqm_target *target = &m->target;

	if (!cqm_target_needs_cells(target)) {
		cqm_group_watch(target->number, on ? m->ident.id : 0);
	} else if (target->kind == CQM_CGROUP) {
		cqm_tag_cgroup(target->object, target->cpu, on ? &m->ident : NULL);
		if (!(flags & CQM_IN_SUBTREE))
			cqm_reload_cgroup(target->object, target->cpu);
	} else if (target->kind == CQM_CPU || target->kind == CQM_GROUP) {
		cqm_tag_cpu(&m->tag, target->cpu, on, 0);
	} else if (target->kind == CQM_TASK || target->kind == CQM_MERGED_TASKS) {
		if (on ? !nr_task_monitors++ : !--nr_task_monitors)
			cqm_tag_tasks(on);
	}
}

static void monitor_free(struct cqm_monitor *m)
{
	struct cqm_domain *d;

	cqm_for_each_domain(d)
		cqm_tally_free(&d->table, m->ident.id);
	xa_erase(&cqm_monitors, m->ident.id);
	mutex_destroy(&m->mutex);
	kfree(m);
}

static void ident_describe(struct cqm_ident *ident, const struct cqm_target *target)
{
	ident->kind = target->kind;
	ident->name = target->kind == CQM_CPU ? target->cpu : target->number;

	if (target->kind == CQM_TASK)
		ident->name = task_pid_nr(target->object);

#ifdef CONFIG_CGROUP_PERF
	if (target->kind == CQM_CGROUP) {
		struct cgroup *cgrp = ((struct cgroup_subsys_state *)target->object)->cgroup;

		ident->name = cgroup_id(cgrp);
		ident->depth = min(cgrp->level, U8_MAX);
		ident->covers_all = !cgrp->level && target->cpu < 0;
	}
#endif
}

static struct cqm_monitor *monitor_alloc(const struct cqm_target *target)
{
	struct xa_limit ids = XA_LIMIT(1, CQM_MAX_MONITORS);
	struct cqm_monitor *m = kzalloc_obj(*m);
	struct cqm_domain *d;
	u32 id;
	int err;

	if (!m)
		return ERR_PTR(-ENOMEM);

	if (target->kind == CQM_SUM)
		ids = XA_LIMIT(CQM_MAX_MONITORS + 1, CQM_MAX_ID);

	err = xa_alloc(&cqm_monitors, &id, m, ids, GFP_KERNEL);
	if (err == -EBUSY && target->kind != CQM_SUM) {
		pr_warn_ratelimited("%u monitors are open (caps/max_monitors): close some, or use merge= or a cgroup\n",
				    CQM_MAX_MONITORS);
		err = -ENOSPC;
	}
	if (err) {
		kfree(m);
		return ERR_PTR(err);
	}

	m->ident.id = id;
	m->ident.serial = ++cqm_census.last_serial;
	ident_describe(&m->ident, target);
	m->target = *target;
	m->tag.ident = &m->ident;
	m->tag.group = target->kind == CQM_GROUP ? target->number : CQM_NO_BASE;
	mutex_init(&m->mutex);
	INIT_LIST_HEAD(&m->asking);
	INIT_LIST_HEAD(&m->sets);

	cqm_for_each_domain(d) {
		err = cqm_tally_add(&d->table, &m->ident);
		if (err) {
			monitor_free(m);
			return ERR_PTR(err);
		}
	}

	return m;
}

static bool is_merged(const struct cqm_target *target)
{
	return target->kind == CQM_MERGED_TASKS || target->kind == CQM_MERGED_CPUS;
}

/* The oldest monitor of @target that the caller can join. */
static struct cqm_monitor *monitor_find(const struct cqm_target *target,
					bool (*usable)(struct cqm_monitor *m, void *arg), void *arg)
{
	struct cqm_monitor *m, *found = NULL;

	hash_for_each_possible(by_target, m, node, target_hash(target)) {
		if (!target_equal(&m->target, target))
			continue;

		/*
		 * A new event gets a new chance after a failure. But a merged
		 * set fails as one, or what is left would pass for the whole.
		 */
		if (READ_ONCE(m->ident.error) && !is_merged(target)) {
			cqm_monitor_stop(m, 0);
			continue;
		}

		if (!usable || usable(m, arg))
			found = m;
	}

	return found;
}

static void domain_ask(struct cqm_domain *d, struct cqm_monitor *m, bool asks)
{
	struct cqm_domain *home = m->target.cpu < 0 ? NULL : per_cpu(cqm_home, m->target.cpu);

	/* A monitor of one CPU needs no RMID in other L3s. */
	if (asks && home && home != d)
		return;

	cqm_with_table(d)
		cqm_tally_ask(&d->table, m->ident.id, asks);
	cqm_domain_protect(d);
}

static void monitor_set_asking(struct cqm_monitor *m, bool asks)
{
	struct cqm_domain *d;

	if (asks == !list_empty(&m->asking))
		return;

	if (asks)
		list_add_tail(&m->asking, &asking);
	else
		list_del_init(&m->asking);

	cqm_for_each_domain(d)
		domain_ask(d, m, asks);
}

/* Is @m protected wherever it can run? */
bool cqm_monitor_is_protected(struct cqm_monitor *m)
{
	struct cqm_domain *d;

	lockdep_assert_held(&cqm_mutex);

	cqm_for_each_domain(d) {
		if (!list_empty(&cqm_tally(&d->table, m->ident.id)->waiting))
			return false;
	}

	return !list_empty(&m->asking);
}

/*
 * The new monitor @m is about to need RMIDs. If few are clean, some may have
 * drained since the last poll. Look for a protected monitor always, and otherwise
 * not so often that opening thousands would be slow.
 */
static void look_for_clean_rmids(struct cqm_monitor *m)
{
	static unsigned long looked_at;
	struct cqm_domain *d;
	bool look = false;

	if (jiffies - looked_at <= HZ / 10 && !cqm_monitor_is_protected(m))
		return;

	cqm_for_each_domain(d) {
		struct cqm_table *t = &d->table;

		cqm_locked(t)
			look |= t->states.nr[CQM_DRAINING] && !cqm_stock_has(t, CQM_NEED_NEW);
	}

	if (look) {
		cqm_domains_restock();
		looked_at = jiffies;
	}
}

/* @m gains a user with @flags if @change is 1, or loses one if it is -1. */
void cqm_monitor_use(struct cqm_monitor *m, unsigned int flags, int change)
{
	lockdep_assert_held(&cqm_mutex);

	m->users += change;
	if (!(flags & CQM_IN_SUBTREE))
		WRITE_ONCE(m->ident.firm_users, m->ident.firm_users + change);
	if (flags & CQM_ASKS)
		m->askers += change;
	monitor_set_asking(m, m->askers && !m->ident.stopped && cqm_target_needs_cells(&m->target));
}

/**
 * cqm_monitor_get() - Join the monitor of a target, or start one
 * @target:	what to watch
 * @flags:	CQM_ASKS and CQM_IN_SUBTREE
 * @usable:	says whether a monitor may be joined, NULL if any may
 * @arg:	for @usable
 *
 * Return: the monitor, or an ERR_PTR().
 */
struct cqm_monitor *cqm_monitor_get(const struct cqm_target *target, unsigned int flags,
				    bool (*usable)(struct cqm_monitor *m, void *arg), void *arg)
{
	struct cqm_monitor *m;
	unsigned int needs;

	lockdep_assert_held(&cqm_mutex);

	m = monitor_find(target, usable, arg);
	if (m) {
		cqm_monitor_use(m, flags, 1);
		return m;
	}

	m = monitor_alloc(target);
	if (IS_ERR(m))
		return m;

	target_hold(target, true);
	hash_add(by_target, &m->node, target_hash(target));
	WRITE_ONCE(cqm_census.open, cqm_census.open + (target->kind != CQM_SUM));
	resctrl_lend_undo_writes();

	needs = target_needs(target);
	if ((needs & CQM_NEEDS_RMIDS) && !(flags & CQM_IN_SUBTREE))
		cqm_supply_borrow();
	if (needs)
		cqm_tag_enable(true);
	cqm_worker_hold(needs);

	cqm_monitor_use(m, flags, 1);
	if (needs & CQM_NEEDS_RMIDS)
		look_for_clean_rmids(m);
	monitor_publish(m, true, flags);

	return m;
}

static void monitor_drop(struct cqm_monitor *m)
{
	struct cqm_domain *d;

	cqm_for_each_domain(d) {
		bool done;

		do {
			cqm_with_table(d)
				done = cqm_tally_drop(&d->table, m->ident.id);
		} while (!done);

		cqm_with_table(d)
			cqm_seat_vacate(&d->table, &cqm_tally(&d->table, m->ident.id)->seat, NULL);
	}
}

/*
 * An event of @m is closing. If it is the last and tags its task or CPU by
 * itself, re-key the cells before it stops doing so: see cqm_monitor_stop().
 */
void cqm_monitor_closing(struct cqm_monitor *m)
{
	if (m->target.kind != CQM_TASK && !is_merged(&m->target))
		return;

	guard(mutex)(&cqm_mutex);

	if (m->users == 1) {
		hash_del(&m->node);
		monitor_drop(m);
	}
}

/**
 * cqm_monitor_stop() - Take a monitor out of all cells, for good
 * @m:		the monitor, which may have stopped already
 * @error:	why, if it has not failed by itself and is not closing
 *
 * The cells are re-keyed before any CPU stops asking for @m. The other way
 * round, the other monitors would need new RMIDs, and might find none.
 */
void cqm_monitor_stop(struct cqm_monitor *m, int error)
{
	bool cells = cqm_target_needs_cells(&m->target);

	lockdep_assert_held(&cqm_mutex);

	if (m->ident.stopped)
		return;

	cqm_ident_fail(&m->ident, error);
	if (READ_ONCE(m->ident.error) == -E2BIG && m->target.kind != CQM_SUM)
		pr_warn_ratelimited("more than %u monitors cover one thread (caps/max_monitors_per_thread), so one has failed\n",
				    CQM_MAX_PER_THREAD);

	if (cells)
		monitor_drop(m);

	monitor_set_asking(m, false);
	WRITE_ONCE(m->ident.stopped, true);
	monitor_publish(m, false, 0);
	if (cells)
		cqm_domains_unload();
	cqm_worker_release(target_needs(&m->target));
}

/* @flags are those that the user has had. */
void cqm_monitor_put(struct cqm_monitor *m, unsigned int flags)
{
	cqm_monitor_use(m, flags, -1);
	if (m->users)
		return;

	cqm_monitor_stop(m, 0);
	hash_del(&m->node);
	cqm_census.open -= m->target.kind != CQM_SUM;
	target_hold(&m->target, false);
	monitor_free(m);
}

/* A context switch can only mark a monitor as failed. Do the rest. */
void cqm_monitors_stop_failed(void)
{
	struct cqm_monitor *m;
	unsigned long id;

	xa_for_each(&cqm_monitors, id, m) {
		if (READ_ONCE(m->ident.error))
			cqm_monitor_stop(m, 0);
	}
}

static void failure_fn(struct work_struct *work)
{
	guard(mutex)(&cqm_mutex);

	cqm_monitors_stop_failed();
}

DECLARE_WORK(cqm_failure_work, failure_fn);

/* A @blind CPU is online and cannot be monitored. Nothing is watched until it has gone. */
void cqm_monitors_cpu_blind(unsigned int cpu, bool blind)
{
	struct cqm_monitor *m;
	unsigned long id;

	if (!blind) {
		cpumask_clear_cpu(cpu, &blind_cpus);
		return;
	}

	cpumask_set_cpu(cpu, &blind_cpus);
	xa_for_each(&cqm_monitors, id, m)
		cqm_monitor_stop(m, -ENODEV);
}

int cqm_monitors_add_domain(struct cqm_domain *d)
{
	struct cqm_monitor *m;
	unsigned long id;
	int err;

	xa_for_each(&cqm_monitors, id, m) {
		err = cqm_tally_add(&d->table, &m->ident);
		if (err)
			return err;
	}

	list_for_each_entry(m, &asking, asking)
		domain_ask(d, m, true);

	return 0;
}
