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
 *
 * Tools also subtract one read from the next. So bytes that were read earlier excuse no
 * range that comes later, and the difference of any two numbers is as right as one is.
 */

#include <linux/hashtable.h>
#include <linux/sched/signal.h>
#include <linux/slab.h>

#include "table/seat.h"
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
 * @lock:	guards the rest, as each fd has another monitor's mutex
 * @excess:	the sum of their cqm_part::excess, and the next two
 * @closed:	that of closed fds, which comes back once some fd has been read twice
 * @closed_next: that of the fds that were closed since, which then waits in its turn
 * @waits:	how many such waits have begun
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
	spinlock_t		lock;	/* see above */
	u64			excess;
	u64			closed;
	u64			closed_next;
	unsigned int		waits;
};

/**
 * struct cqm_part - One fd of a sum. Guarded by the mutex of the fd's monitor.
 * @sum:	the sum
 * @excess:	how much of the tolerance the number that it last gave has used up
 * @waits:	cqm_sum::waits when it last looked
 * @reads:	cqm_event::reads when it first saw that value
 * @bytes:	the bandwidth of the sum's monitor when the fd was last read, or was zero
 * @width:	the width of its range then
 * @carried:	cqm_event::width then
 */
struct cqm_part {
	struct cqm_sum	*sum;
	u64		excess;
	unsigned int	waits;
	unsigned long	reads;
	u64		bytes;
	u64		width;
	u64		carried;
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

	ce->task_tag.sum = &sum->monitor->ident;
	ce->tag.ident = ce->task_tag.sum;
}

/* @ce has just joined its set. */
int cqm_sum_join(struct cqm_event *ce)
{
	struct task_struct *task = ce->event->hw.target;
	const void *whole = task ? task_tgid(task) : ce->task_group;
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

		spin_lock_init(&sum->lock);
		sum->opener = opener;
		sum->whole = whole;
		sum->l3 = set->l3;
		sum->evt = set->evt;
		hash_add(sums, &sum->node, hash);
	}

	part->sum = sum;
	ce->part = no_free_ptr(part);
	if (sum->users++ && set->evt != CQM_OCCUPANCY && !ce->task_group &&
	    !cqm_monitor_is_protected(ce->monitor))
		join_monitor(sum, ce);

	return 0;
}

/* Begin a wait for the fds that have been closed since the last began. Under the sum's lock. */
static void wait_for_closed(struct cqm_sum *sum)
{
	WRITE_ONCE(sum->closed, sum->closed_next);
	sum->closed_next = 0;
	sum->waits++;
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
	spin_lock(&sum->lock);
	sum->closed_next += ce->part->excess;
	if (!sum->closed)
		wait_for_closed(sum);
	spin_unlock(&sum->lock);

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

	sum = part->sum;
	if (!excess && !part->excess && !READ_ONCE(sum->closed))
		return true;

	spin_lock(&sum->lock);

	/* The round of reads in which an fd was closed is over once another is read twice. */
	if (part->waits != sum->waits) {
		part->waits = sum->waits;
		part->reads = ce->reads;
	} else if (sum->closed && ce->reads - part->reads >= 2) {
		sum->excess -= sum->closed;
		wait_for_closed(sum);
	}

	sum->excess -= part->excess;
	enough = !excess || sum->excess + excess <= tolerance;
	part->excess = enough ? excess : 0;
	sum->excess += part->excess;

	spin_unlock(&sum->lock);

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

/* Judge the sum of @ce from @now on. */
static void part_restart(struct cqm_event *ce, const struct cqm_traffic *now, u64 carried)
{
	ce->part->bytes = now->bytes[cqm_bw(ce->set->counter)];
	ce->part->width = now->below + now->above;
	ce->part->carried = carried;
}

/*
 * The count of @ce is zero, and is about to go on from there. A tool may reset each fd straight
 * after its read, so @ce keeps its part of the tolerance until its next.
 */
void cqm_sum_restart(struct cqm_event *ce)
{
	struct cqm_traffic now;

	if (!ce->task_tag.sum)
		return;

	now = read_sum(ce, 0);
	part_restart(ce, &now, 0);
}

static u64 own_excess(struct cqm_event *ce)
{
	return cqm_traffic_excess(ce->count - ce->last_read, ce->width);
}

/* A stretch in which the sum is known adds none. The tolerance is left to the other stretches. */
static u64 excess_in_sum(struct cqm_event *ce, const struct cqm_traffic *now)
{
	if (cqm_traffic_excess(now->bytes[cqm_bw(ce->set->counter)] - ce->part->bytes,
			       now->below + now->above - ce->part->width) ||
	    READ_ONCE(ce->task_tag.sum->error))
		return own_excess(ce);

	return min(own_excess(ce), ce->part->carried);
}

/* May @ce report its count of bandwidth? */
bool cqm_traffic_is_narrow(struct cqm_event *ce)
{
	u64 excess = own_excess(ce);

	if (excess && ce->task_tag.sum) {
		struct cqm_traffic now = read_sum(ce, 0);

		excess = excess_in_sum(ce, &now);
	}

	return cqm_take_tolerance(ce, excess);
}

/* Must cqm_traffic_was_read() be called for @ce, a part of a sum, even if it has no range? */
bool cqm_sum_follows_reads(const struct cqm_event *ce)
{
	/* What this fd has used cannot be missed here, and another's can wait for the next read. */
	bool in_use = data_race(ce->part->sum->excess);

	return ce->set->counter != CQM_OCCUPANCY && (ce->task_tag.sum || in_use);
}

/* @ce has been read. Keep of its range only what its bytes so far do not cover. */
void cqm_traffic_was_read(struct cqm_event *ce)
{
	struct cqm_traffic now;

	/* An exact count was not judged, but gives back what the last one used. */
	if (!ce->width)
		cqm_take_tolerance(ce, 0);

	if (!ce->task_tag.sum) {
		ce->width = own_excess(ce);
		return;
	}

	now = read_sum(ce, 0);
	ce->width = excess_in_sum(ce, &now);
	part_restart(ce, &now, ce->width);
}
