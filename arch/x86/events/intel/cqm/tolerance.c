// SPDX-License-Identifier: GPL-2.0
/*
 * Whether a range is narrow enough for a plain event to give a number.
 *
 * Tools add up the fds that they open on the threads of a process, or on CPUs, so
 * such fds are judged as their sum. That cuts both ways:
 *
 *  - A thousand ranges that are each narrow enough would make a sum that is not.
 *    So the fds share one tolerance.
 *  - A thousand threads that share RMIDs have wide ranges of bandwidth, yet the sum
 *    of their estimates is exact if they share with nobody else. So those that are
 *    too many to be protected get a monitor in common, whose range is their sum's.
 */

#include <linux/hashtable.h>
#include <linux/sched/signal.h>
#include <linux/slab.h>

#include "seat.h"
#include "tolerance.h"

/* Reads that are closer together than this are taken to be of one moment. */
#define CQM_ROUND_TIME	(HZ / 100)

/**
 * struct cqm_sum - The fds that a tool adds up
 * @node:	in the table of sums, under cqm_mutex
 * @opener:	the tool's process
 * @whole:	the process, cgroup or resctrl group that the fds are parts of, or
 *		NULL for the machine
 * @l3:		the L3 of the fds' CPUs, or NULL for threads
 * @evt:	their event
 * @users:	the fds, under cqm_mutex
 * @monitor:	the monitor that some of them have in common, or NULL
 * @refreshed:	the jiffies of the last cqm_sum_refresh()
 * @excess:	the sum of their cqm_part::excess, and @closed
 * @closed:	that of the fds that were closed in this round of reads
 * @round:	how often the last of those had been read
 *
 * @opener and @whole are only compared. If one is freed and its address reused,
 * two sums share a tolerance, which errs on the safe side.
 */
struct cqm_sum {
	struct hlist_node	node;
	const struct pid	*opener;
	const void		*whole;
	const struct cqm_l3	*l3;
	u32			evt;
	unsigned int		users;
	struct cqm_monitor	*monitor;
	unsigned long		refreshed;
	atomic64_t		excess;
	atomic64_t		closed;
	unsigned long		round;
};

/**
 * struct cqm_part - One fd of a sum. Guarded by the mutex of the fd's monitor.
 * @sum:	the sum
 * @excess:	how much of the tolerance the number that it last gave has used up
 * @bytes:	the bandwidth of the sum's monitor when the fd's count was zero
 * @width:	the width of its range then
 */
struct cqm_part {
	struct cqm_sum	*sum;
	u64		excess;
	u64		bytes;
	u64		width;
};

static DEFINE_HASHTABLE(sums, 8);

/* Let the monitor of @sum cover what @ce does. Without one, @ce is judged by its own range. */
static void join_monitor(struct cqm_sum *sum, struct cqm_event *ce)
{
	struct cqm_target target = {
		.kind	= CQM_SUM,
		.cpu	= ce->event->hw.target ? -1 : ce->cpu,
		.object	= sum,
	};

	if (!sum->monitor) {
		struct cqm_monitor *m = cqm_monitor_get(&target, CQM_ASKS, NULL, NULL);

		if (IS_ERR(m))
			return;
		sum->monitor = m;
	}

	ce->task_tag.sum = &sum->monitor->owner;
	ce->tag.owner = ce->task_tag.sum;
}

/* @ce has just joined its set. */
int cqm_sum_join(struct cqm_event *ce)
{
	struct task_struct *task = ce->event->hw.target;
	const void *whole = task ? task_tgid(task) : ce->event->task_group;
	const struct pid *opener = task_tgid(current);
	unsigned long hash = (unsigned long)opener + (unsigned long)whole;
	struct cqm_part *part __free(kfree) = NULL;
	struct cqm_set *set = ce->set;
	struct cqm_sum *sum;

	lockdep_assert_held(&cqm_mutex);

	/* A set with an opener gives one number, and an fd with a name is a row by itself. */
	if (!cqm_is_plain(set->evt) || set->opener || set->name)
		return 0;

	part = kzalloc_obj(*part);
	if (!part)
		return -ENOMEM;

	hash_for_each_possible(sums, sum, node, hash) {
		if (sum->opener == opener && sum->whole == whole && sum->l3 == set->l3 &&
		    sum->evt == set->evt)
			break;
	}

	if (!sum) {
		sum = kzalloc_obj(*sum);
		if (!sum)
			return -ENOMEM;

		sum->opener = opener;
		sum->whole = whole;
		sum->l3 = set->l3;
		sum->evt = set->evt;
		hash_add(sums, &sum->node, hash);
	}

	part->sum = sum;
	ce->part = no_free_ptr(part);
	if (sum->users++ && set->evt != CQM_OCCUPANCY && !ce->event->task_group &&
	    !cqm_monitor_is_protected(ce->monitor))
		join_monitor(sum, ce);

	return 0;
}

void cqm_sum_leave(struct cqm_event *ce)
{
	struct cqm_sum *sum = ce->part ? ce->part->sum : NULL;

	lockdep_assert_held(&cqm_mutex);

	if (!sum)
		return;

	if (ce->task_tag.sum && !ce->event->hw.target)
		cqm_tag_cpu(&ce->tag, ce->cpu, false, 0);

	/* A tool may close each fd straight after its read, and add up all the same. */
	WRITE_ONCE(sum->round, ce->reads);
	atomic64_add(ce->part->excess, &sum->closed);

	/* Hotplug reads an event until it has left its set, but only under cqm_mutex. */
	ce->task_tag.sum = NULL;
	kfree(ce->part);
	ce->part = NULL;

	if (!--sum->users) {
		if (sum->monitor)
			cqm_monitor_put(sum->monitor, CQM_ASKS);
		hash_del(&sum->node);
		kfree(sum);
	}
}

/* May @ce give a number that uses up @excess bytes of the tolerance? */
bool cqm_take_tolerance(struct cqm_event *ce, u64 excess)
{
	u64 tolerance = READ_ONCE(cqm_tolerance);
	struct cqm_part *part = ce->part;
	struct cqm_sum *sum;
	bool enough;

	if (!part)
		return excess <= tolerance;

	/* An fd that has been read as often as those is read again: a new round begins. */
	sum = part->sum;
	if (ce->reads >= READ_ONCE(sum->round) && atomic64_read(&sum->closed))
		atomic64_sub(atomic64_xchg(&sum->closed, 0), &sum->excess);

	if (!excess && !part->excess)
		return true;

	enough = atomic64_add_return(excess - part->excess, &sum->excess) <= tolerance || !excess;
	if (!enough)
		atomic64_sub(excess, &sum->excess);
	part->excess = enough ? excess : 0;

	return enough;
}

/* The bandwidth of the monitor of @ce's sum, after a read of the counters for @events. */
static struct cqm_traffic read_sum(struct cqm_event *ce, unsigned int events)
{
	struct cqm_scan scan = {
		.type	= CQM_SCAN_MONITOR,
		.which	= ce->task_tag.sum->id,
		.events	= events,
	};
	struct cqm_l3 *l3;

	cqm_for_each_l3(l3) {
		if (cqm_l3_passes(l3, &ce->set->filter))
			cqm_scan_l3(l3, &scan);
	}

	return scan.sum.traffic;
}

/*
 * @ce, whose sum has a monitor, is about to be read. The parts add up only once all
 * write-backs have been divided among them. That is slow, so do it once for each
 * round of reads, and not for each fd.
 */
void cqm_sum_refresh(struct cqm_event *ce)
{
	struct cqm_domain *d;

	if (jiffies - READ_ONCE(ce->part->sum->refreshed) <= CQM_ROUND_TIME)
		return;

	read_sum(ce, BIT(ce->set->counter));
	cqm_for_each_domain(d)
		cqm_seats_settle(&d->table);
	WRITE_ONCE(ce->part->sum->refreshed, jiffies);
}

/* The count of @ce is zero, and is about to go on from there. */
void cqm_sum_restart(struct cqm_event *ce)
{
	struct cqm_traffic now;

	if (!ce->task_tag.sum)
		return;

	now = read_sum(ce, 0);
	ce->part->bytes = now.bytes[cqm_bw(ce->set->counter)];
	ce->part->width = now.below + now.above;
}

/* The tolerance itself is left to the fds that are judged by their own ranges. */
static bool sum_is_narrow(struct cqm_event *ce)
{
	struct cqm_traffic now = read_sum(ce, 0);

	return !cqm_traffic_excess(now.bytes[cqm_bw(ce->set->counter)] - ce->part->bytes,
				   now.below + now.above - ce->part->width) &&
	       !READ_ONCE(ce->task_tag.sum->error);
}

/* May @ce report its count of bandwidth? */
bool cqm_traffic_is_narrow(struct cqm_event *ce)
{
	u64 excess = cqm_traffic_excess(ce->count, ce->width);

	if (excess && ce->task_tag.sum && sum_is_narrow(ce))
		excess = 0;

	return cqm_take_tolerance(ce, excess);
}
