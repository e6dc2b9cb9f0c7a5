// SPDX-License-Identifier: GPL-2.0
/*
 * Whether a range is narrow enough for llc_occupancy to give a number.
 *
 * Tools add up the fds that they open on the threads of a process, or on CPUs.
 * A thousand ranges that are each narrow enough would make a sum that is not.
 * So such fds share one tolerance: the widths of the numbers that they last gave
 * add up to no more.
 */

#include <linux/hashtable.h>
#include <linux/sched/signal.h>
#include <linux/slab.h>

#include "tolerance.h"

/**
 * struct cqm_sum - The fds that a tool adds up
 * @node:	in the table of sums, under cqm_mutex
 * @opener:	the tool's process
 * @whole:	the process, cgroup or resctrl group that the fds are parts of, or
 *		NULL for the machine
 * @l3:		the L3 of the fds' CPUs, or NULL for threads
 * @users:	the fds, under cqm_mutex
 * @width:	the sum of their cqm_event::width, and @closed
 * @closed:	that of the fds that were closed in this round of reads
 * @round:	how often the last of those had been read
 *
 * The pointers are only compared. If one is freed and its address reused, two
 * sums share a tolerance, which errs on the safe side.
 */
struct cqm_sum {
	struct hlist_node	node;
	const struct pid	*opener;
	const void		*whole;
	const struct cqm_l3	*l3;
	unsigned int		users;
	atomic64_t		width;
	atomic64_t		closed;
	unsigned long		round;
};

static DEFINE_HASHTABLE(sums, 8);

/* @ce has just joined its set. */
int cqm_sum_join(struct cqm_event *ce)
{
	struct task_struct *task = ce->event->hw.target;
	const void *whole = task ? task_tgid(task) : ce->event->task_group;
	const struct pid *opener = task_tgid(current);
	unsigned long hash = (unsigned long)opener + (unsigned long)whole;
	struct cqm_sum *sum;

	lockdep_assert_held(&cqm_mutex);

	/* The fds of a set with an opener give one number between them. */
	if (ce->set->evt != CQM_OCCUPANCY || ce->set->opener)
		return 0;

	hash_for_each_possible(sums, sum, node, hash) {
		if (sum->opener == opener && sum->whole == whole && sum->l3 == ce->set->l3)
			break;
	}

	if (!sum) {
		sum = kzalloc_obj(*sum);
		if (!sum)
			return -ENOMEM;

		sum->opener = opener;
		sum->whole = whole;
		sum->l3 = ce->set->l3;
		hash_add(sums, &sum->node, hash);
	}

	sum->users++;
	ce->sum = sum;

	return 0;
}

void cqm_sum_leave(struct cqm_event *ce)
{
	struct cqm_sum *sum = ce->sum;

	lockdep_assert_held(&cqm_mutex);

	if (!sum)
		return;

	/* A tool may close each fd straight after its read, and add up all the same. */
	WRITE_ONCE(sum->round, ce->reads);
	atomic64_add(ce->width, &sum->closed);
	ce->sum = NULL;

	if (!--sum->users) {
		hash_del(&sum->node);
		kfree(sum);
	}
}

/* May @ce report the least of @now? */
bool cqm_within_tolerance(struct cqm_event *ce, const struct cqm_reading *now)
{
	u64 tolerance = READ_ONCE(cqm_tolerance), width = now->held.most - now->held.least;
	bool within = now->widest <= tolerance;
	struct cqm_sum *sum = ce->sum;

	if (!sum)
		return within;

	/* An fd that has been read as often as those is read again: a new round begins. */
	if (ce->reads >= READ_ONCE(sum->round) && atomic64_read(&sum->closed))
		atomic64_sub(atomic64_xchg(&sum->closed, 0), &sum->width);

	if (!width && !ce->width)
		return within;

	/* Each number is rounded to the counters' unit anyway, hand-over or none. */
	width = within ? min(now->widest, width - min(width, now->held.rounding)) : 0;

	if (atomic64_add_return(width - ce->width, &sum->width) > tolerance && width) {
		atomic64_sub(width, &sum->width);
		width = 0;
		within = false;
	}
	ce->width = width;

	return within;
}
