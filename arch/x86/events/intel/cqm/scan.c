// SPDX-License-Identifier: GPL-2.0
/*
 * Passes over many cells of a table. The table's lock keeps interrupts off, so
 * a pass does a batch at a time, and can be paused in between.
 *
 * RMIDs can change hands during a pause, but a line never changes its RMID. So
 * occupancy is added up RMID by RMID, an owner's cell and its leftovers in that
 * RMID together, and no hand-over makes it miss a line or count one twice.
 */

#include "count.h"
#include "handover.h"
#include "l2.h"
#include "reassign.h"
#include "scan.h"
#include "spare.h"

/* Returns true if the scan adds up occupancy, and this RMID's is fresh. */
static __always_inline bool
read_cell(struct cqm_table *t, struct cqm_scan *scan, u32 rmid, unsigned int events)
{
	unsigned int failed = cqm_cell_read(t, rmid, events);

	if (unlikely(failed)) {
		if (t->nr_counters && (failed & CQM_BANDWIDTH) && cqm_counters_recover(t, rmid))
			failed = cqm_cell_read(t, rmid, events);
		scan->sum.failed |= failed;
	}

	return events & ~failed & BIT(CQM_OCCUPANCY);
}

/* @rmid is a cell of the monitor, or holds leftovers of it, or both. */
static void visit_for_monitor(struct cqm_table *t, struct cqm_scan *scan, struct cqm_share *share,
			      u32 rmid)
{
	bool member = test_bit(rmid, share->cells);

	if (!read_cell(t, scan, rmid, member ? scan->events : BIT(CQM_OCCUPANCY)))
		return;

	if (member)
		cqm_range_add_cell(t, rmid, scan->which, &scan->sum.held);
	if (share->left.nr)
		cqm_range_add_leftovers(t, &share->left, rmid, &scan->sum.held);
}

static void visit_for_group(struct cqm_table *t, struct cqm_scan *scan, u32 rmid)
{
	struct cqm_leftovers *left = t->base_left[scan->which];
	struct cqm_cell *cell = &t->cells[rmid];
	bool member = cell->key.base == scan->which;

	if (!(scan->events & BIT(CQM_OCCUPANCY))) {
		if (member && rmid != scan->which)
			read_cell(t, scan, rmid, scan->events);
		return;
	}

	if ((!member && cqm_leftovers_next(t, left, rmid) != rmid) ||
	    !read_cell(t, scan, rmid, member ? scan->events : BIT(CQM_OCCUPANCY)))
		return;

	if (member)
		cqm_range_add_cell(t, rmid, 0, &scan->sum.held);
	cqm_range_add_leftovers(t, left, rmid, &scan->sum.held);
}

static void visit(struct cqm_table *t, struct cqm_scan *scan, u32 rmid)
{
	struct cqm_cell *cell = &t->cells[rmid];

	switch (scan->type) {
	case CQM_SCAN_GROUP:
		visit_for_group(t, scan, rmid);
		break;
	case CQM_SCAN_ALL:
		if (cqm_cell_has_key(cell) || cell->watchers[0] || cell->watchers[1])
			read_cell(t, scan, rmid, scan->events);
		break;
	case CQM_SCAN_REAP:
		scan->moved |= cqm_cell_renew(t, rmid);
		cqm_cell_reap(t, rmid);
		break;
	case CQM_SCAN_CLOSED:
		cqm_cell_reap(t, rmid);
		break;
	case CQM_SCAN_RANK:
		if (test_bit(rmid, t->borrowed))
			cqm_cell_rank(t, rmid);
		break;
	case CQM_SCAN_PARK:
		cqm_cell_make_spare(t, rmid);
		break;
	default:
		break;
	}
}

/* May @scan have a counter to read? Without the lock, that is a guess. */
bool cqm_scan_has_work(struct cqm_table *t, const struct cqm_scan *scan)
{
	bool occupancy = scan->events & BIT(CQM_OCCUPANCY);
	const struct cqm_share *share;

	switch (scan->type) {
	case CQM_SCAN_MONITOR:
		share = cqm_share(t, scan->which);
		return (scan->events && READ_ONCE(share->nr_cells)) ||
		       (occupancy && READ_ONCE(share->left.nr));
	case CQM_SCAN_GROUP:
		return occupancy || (scan->events && READ_ONCE(t->cells[scan->which].nr_cells));
	case CQM_SCAN_BASE:
	case CQM_SCAN_ALL:
		return scan->events;
	case CQM_SCAN_REAP:
		return t->inherited || t->nr[CQM_UNKNOWN] ||
		       cqm_table_nr_keyed(t) != t->nr[CQM_LIVE];
	case CQM_SCAN_CLOSED:
		return READ_ONCE(t->nr[CQM_CLOSING]);
	default:
		return READ_ONCE(t->wants_spares);
	}
}

static __always_inline void finish_monitor(struct cqm_table *t, struct cqm_scan *scan,
					   struct cqm_share *share)
{
	struct cqm_reading *sum = &scan->sum;

	sum->bytes[CQM_TOTAL] += share->bytes[0];
	sum->bytes[CQM_LOCAL] += share->bytes[1];
	sum->losses[CQM_TOTAL] += share->losses[0];
	sum->losses[CQM_LOCAL] += share->losses[1];

	if (share->left.untracked)
		cqm_range_add_untracked(t, &share->left, &sum->held);
}

/* Finish with @t and read no counter, as it has none to read. */
void cqm_scan_end(struct cqm_table *t, struct cqm_scan *scan)
{
	if (scan->type == CQM_SCAN_MONITOR)
		finish_monitor(t, scan, cqm_share(t, scan->which));
	scan->next = 0;
}

/* As cqm_scan_step(), if the monitor has one cell and no leftover, as most do. */
bool cqm_scan_only_cell(struct cqm_table *t, struct cqm_scan *scan)
{
	struct cqm_share *share = cqm_share(t, scan->which);

	if (share->nr_cells != 1 || share->left.nr || share->left.untracked ||
	    t->cells[share->only_cell].inherited)
		return false;

	if (read_cell(t, scan, share->only_cell, scan->events)) {
		u32 bytes = min(t->cells[share->only_cell].occupancy, t->size);

		scan->sum.held.least += bytes;
		scan->sum.held.most += bytes;
	}
	finish_monitor(t, scan, share);

	return true;
}

static bool step_monitor(struct cqm_table *t, struct cqm_scan *scan, unsigned int from)
{
	struct cqm_share *share = cqm_share(t, scan->which);
	bool leftovers = share->left.nr && (scan->events & BIT(CQM_OCCUPANCY));
	/* After the last cell, do not search the rest of the bitmap. */
	unsigned int rmid, left = leftovers ? UINT_MAX : share->nr_cells;

	for (rmid = scan->next; left; rmid++, left--) {
		unsigned int next = find_next_bit(share->cells, t->nr_rmids, rmid);

		rmid = leftovers ? min(next, cqm_leftovers_next(t, &share->left, rmid)) : next;
		if (rmid >= t->nr_rmids)
			break;

		if (cqm_batch_is_full(t, from)) {
			scan->next = rmid;
			return false;
		}
		visit_for_monitor(t, scan, share, rmid);
	}

	finish_monitor(t, scan, share);

	return true;
}

static bool reads_all_traffic(const struct cqm_scan *scan)
{
	return scan->type == CQM_SCAN_RANK ||
	       (scan->type == CQM_SCAN_ALL && (scan->events & CQM_BANDWIDTH));
}

static bool step_table(struct cqm_table *t, struct cqm_scan *scan, unsigned int from)
{
	unsigned long *rmids = scan->type == CQM_SCAN_CLOSED ? t->closing : t->known;
	unsigned int rmid = scan->next;

	if (!cqm_scan_has_work(t, scan))
		return true;
	if (cqm_batch_is_full(t, from))
		return false;

	if (!rmid)
		scan->ends_period = reads_all_traffic(scan) && cqm_table_period_is_over(t);

	for_each_set_bit_from(rmid, rmids, t->nr_rmids) {
		if (cqm_batch_is_full(t, from))
			break;
		visit(t, scan, rmid);
		if (scan->ends_period)
			cqm_cell_end_period(t, &t->cells[rmid]);
		t->steps++;
	}

	/* After each batch, or a pass that begins in the pause could end this period too. */
	if (scan->ends_period)
		cqm_table_begin_period(t);

	scan->next = rmid;
	if (rmid < t->nr_rmids)
		return false;

	if (scan->type == CQM_SCAN_GROUP)
		cqm_range_add_untracked(t, t->base_left[scan->which], &scan->sum.held);
	else if (scan->type == CQM_SCAN_RANK)
		cqm_table_ranked(t);
	else if (scan->type == CQM_SCAN_PARK)
		WRITE_ONCE(t->wants_spares, false);

	return true;
}

/**
 * cqm_scan_step() - Go on with a scan
 * @t:		the table, whose counters this CPU can read
 * @scan:	the scan
 * @steps:	the work done in this batch so far, which this adds to
 *
 * A cell that starts while the scan is paused may be missed. It had no line of
 * its owners when the scan began.
 *
 * Return: true when the scan has finished with @t, and can go to another table.
 */
bool cqm_scan_step(struct cqm_table *t, struct cqm_scan *scan, unsigned int *steps)
{
	unsigned int from = t->steps - *steps;
	bool done = true;

	lockdep_assert_held(&t->lock);

	if (scan->type == CQM_SCAN_MONITOR)
		done = step_monitor(t, scan, from);
	else if (scan->type == CQM_SCAN_BASE)
		read_cell(t, scan, scan->which, scan->events);
	else
		done = step_table(t, scan, from);

	*steps = t->steps - from;
	if (done)
		scan->next = 0;

	return done;
}
