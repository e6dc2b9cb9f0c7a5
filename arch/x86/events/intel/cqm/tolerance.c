// SPDX-License-Identifier: GPL-2.0
/*
 * Whether a range is narrow enough for llc_occupancy to give a number.
 *
 * Tools add up the fds that they open on the threads of a process, or on CPUs.
 * A thousand ranges that are each narrow enough would make a sum that is not.
 * So such fds share an allowance: the widths of the numbers that they last gave
 * add up to the tolerance at most.
 */

#include <linux/hashtable.h>
#include <linux/sched/signal.h>
#include <linux/slab.h>

#include "event.h"

/**
 * struct cqm_allowance - One tolerance, for the fds that a tool adds up
 * @node:	in the table of allowances, under cqm_mutex
 * @opener:	the tool's process
 * @whole:	the process, cgroup or resctrl group that the fds are parts of, or
 *		NULL for the machine
 * @l3:		the L3 of the fds' CPUs, or NULL for threads
 * @users:	the fds, under cqm_mutex
 * @spent:	the sum of their cqm_event::doubt
 *
 * The pointers are only compared. If one is freed and its address reused, two
 * sums share a tolerance, which errs on the safe side.
 */
struct cqm_allowance {
	struct hlist_node	node;
	const struct pid	*opener;
	const void		*whole;
	const struct cqm_l3	*l3;
	unsigned int		users;
	atomic64_t		spent;
};

static DEFINE_HASHTABLE(allowances, 8);

/* @ce has just joined its team. */
int cqm_allowance_join(struct cqm_event *ce)
{
	struct task_struct *task = ce->event->hw.target;
	const void *whole = task ? task_tgid(task) : ce->event->task_group;
	const struct pid *opener = task_tgid(current);
	unsigned long hash = (unsigned long)opener + (unsigned long)whole;
	struct cqm_allowance *a;

	lockdep_assert_held(&cqm_mutex);

	/* The fds of a team with an opener give one number between them. */
	if (ce->team->evt != CQM_OCCUPANCY || ce->team->opener)
		return 0;

	hash_for_each_possible(allowances, a, node, hash) {
		if (a->opener == opener && a->whole == whole && a->l3 == ce->team->l3)
			break;
	}

	if (!a) {
		a = kzalloc_obj(*a);
		if (!a)
			return -ENOMEM;

		a->opener = opener;
		a->whole = whole;
		a->l3 = ce->team->l3;
		hash_add(allowances, &a->node, hash);
	}

	a->users++;
	ce->allowance = a;

	return 0;
}

void cqm_allowance_leave(struct cqm_event *ce)
{
	struct cqm_allowance *a = ce->allowance;

	lockdep_assert_held(&cqm_mutex);

	if (!a)
		return;

	atomic64_sub(ce->doubt, &a->spent);
	ce->allowance = NULL;

	if (!--a->users) {
		hash_del(&a->node);
		kfree(a);
	}
}

/* May @ce report the least of @now? Needs its monitor's mutex. */
bool cqm_within_tolerance(struct cqm_event *ce, const struct cqm_reading *now)
{
	u64 tolerance = READ_ONCE(cqm_tolerance), width = now->held.most - now->held.least;
	struct cqm_allowance *a = ce->allowance;
	bool within = now->widest <= tolerance;
	u64 doubt;

	if (!a || (!width && !ce->doubt))
		return within;

	/* Each number is rounded to the counters' unit anyway, hand-over or none. */
	doubt = within ? min(now->widest, width - min(width, now->held.rounding)) : 0;

	if (atomic64_add_return(doubt - ce->doubt, &a->spent) > tolerance && doubt) {
		atomic64_sub(doubt, &a->spent);
		doubt = 0;
		within = false;
	}
	ce->doubt = doubt;

	return within;
}
