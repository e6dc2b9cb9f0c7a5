// SPDX-License-Identifier: GPL-2.0
/*
 * Passes over many cells of a table. The table's lock keeps interrupts off, so
 * a pass does a batch at a time, and can be paused in between.
 *
 * A line never changes its RMID, and a monitor leaves an RMID only once that is empty or
 * has added its lines to cqm_tally::left. So a pause makes no pass miss a line.
 */

#include "count.h"
#include "drain.h"
#include "reassign.h"
#include "scan.h"
#include "seat.h"

/* Returns true if the scan adds up occupancy, and this RMID's is fresh. */
static __always_inline bool
read_cell(struct cqm_table *t, struct cqm_scan *scan, u32 rmid, unsigned int events)
{
	unsigned int failed = cqm_cell_read(t, rmid, events);

	if (unlikely(failed)) {
		if (t->assigned.nr && (failed & CQM_BANDWIDTH) && cqm_counters_recover(t, rmid))
			failed = cqm_cell_read(t, rmid, events);
		scan->sum.failed |= failed;
	}

	return events & ~failed & BIT(CQM_OCCUPANCY);
}

static void visit_for_monitor(struct cqm_table *t, struct cqm_scan *scan, struct cqm_tally *tally,
			      u32 rmid)
{
	struct cqm_cell *cell = &t->cells[rmid];

	if (read_cell(t, scan, rmid, scan->events))
		cqm_range_add_cell(t, tally, rmid, &scan->sum.held);
	if (tally->nr_visited && cell->sharing && (scan->events & CQM_BANDWIDTH))
		cqm_turns_settle(t, cell);
}

static void visit(struct cqm_table *t, struct cqm_scan *scan, u32 rmid)
{
	struct cqm_cell *cell = &t->cells[rmid];

	switch (scan->type) {
	case CQM_SCAN_GROUP:
		/* The caller reads the base's own bandwidth, as resctrl would. */
		if (cell->key.base == scan->which &&
		    (rmid != scan->which || (scan->events & BIT(CQM_OCCUPANCY))) &&
		    read_cell(t, scan, rmid, scan->events))
			cqm_range_add_cell(t, NULL, rmid, &scan->sum.held);
		break;
	case CQM_SCAN_CACHE:
		if (cell->state != CQM_CLEAN && !cqm_cell_read(t, rmid, BIT(CQM_OCCUPANCY)))
			scan->sum.held.least += cell->occupancy;
		break;
	case CQM_SCAN_POLL:
		cqm_cell_poll(t, rmid);
		break;
	default:
		if (cqm_cell_counts(cell))
			read_cell(t, scan, rmid, scan->events);
		break;
	}
}

/* May @scan have a counter to read? Without the lock, that is a guess. */
bool cqm_scan_has_work(struct cqm_table *t, const struct cqm_scan *scan)
{
	switch (scan->type) {
	case CQM_SCAN_MONITOR:
		return scan->events && READ_ONCE(cqm_tally(t, scan->which)->nr_cells);
	case CQM_SCAN_GROUP:
		return (scan->events & BIT(CQM_OCCUPANCY)) ||
		       (scan->events && READ_ONCE(t->cells[scan->which].nr_cells));
	case CQM_SCAN_UNSURE:
		return scan->events && (t->members.nr_guests || t->states.slack);
	case CQM_SCAN_CACHE:
		return true;
	case CQM_SCAN_POLL:
		return t->members.nr_guests || t->seats.nr || t->states.slack ||
		       t->states.nr[CQM_UNKNOWN] || t->states.nr[CQM_DIRTY] ||
		       t->states.nr[CQM_DRAINING] || (t->rounding && t->memory.nr_tallies);
	default:
		return scan->events;
	}
}

static __always_inline void add_traffic(struct cqm_traffic *sum, const struct cqm_traffic *part)
{
	sum->bytes[0] += part->bytes[0];
	sum->bytes[1] += part->bytes[1];
	sum->below += part->below;
	sum->above += part->above;
	sum->losses[0] += part->losses[0];
	sum->losses[1] += part->losses[1];
	sum->losses[CQM_ANY_LOSS] += part->losses[CQM_ANY_LOSS];
}

static void finish_monitor(struct cqm_table *t, struct cqm_scan *scan, struct cqm_tally *tally)
{
	if (tally->nr_visited)
		cqm_tally_update(t, tally, scan->sum.traffic.losses);
	add_traffic(&scan->sum.traffic, &tally->traffic);

	if (scan->events & BIT(CQM_OCCUPANCY))
		cqm_range_add_left(t, tally, &scan->sum.held);
}

/* Finish with @t and read no counter, as it has none to read. */
void cqm_scan_end(struct cqm_table *t, struct cqm_scan *scan)
{
	if (scan->type == CQM_SCAN_MONITOR)
		finish_monitor(t, scan, cqm_tally(t, scan->which));
	scan->next = 0;
}

/* A quick cqm_scan_step() for a monitor that is exact on one cell. False for any other. */
bool cqm_scan_only_cell(struct cqm_table *t, struct cqm_scan *scan)
{
	struct cqm_tally *tally = cqm_tally(t, scan->which);

	if (tally->nr_cells != 1 || (tally->nr_visited | tally->left | tally->hidden.bytes) ||
	    t->cells[tally->only_cell].slack)
		return false;

	if (read_cell(t, scan, tally->only_cell, scan->events)) {
		u32 bytes = t->cells[tally->only_cell].occupancy;

		scan->sum.held.least += min(bytes, t->size);
		scan->sum.held.most += min(bytes + t->rounding, t->size);
		scan->sum.held.rounding += t->rounding;
	}
	add_traffic(&scan->sum.traffic, &tally->traffic);

	return true;
}

static bool step_monitor(struct cqm_table *t, struct cqm_scan *scan, unsigned int from)
{
	struct cqm_tally *tally = cqm_tally(t, scan->which);
	/* After the last cell, do not search the rest of the bitmap. */
	unsigned int rmid, left = scan->events ? tally->nr_cells : 0;

	for (rmid = scan->next; left; rmid++, left--) {
		rmid = find_next_bit(tally->cells, t->nr_rmids, rmid);
		if (rmid >= t->nr_rmids)
			break;

		if (cqm_batch_is_full(t, from)) {
			scan->next = rmid;
			return false;
		}
		visit_for_monitor(t, scan, tally, rmid);
	}

	finish_monitor(t, scan, tally);

	return true;
}

static bool step_table(struct cqm_table *t, struct cqm_scan *scan, unsigned int from)
{
	unsigned int rmid = scan->next;

	if (!cqm_scan_has_work(t, scan))
		return true;

	for_each_set_bit_from(rmid, t->states.known, t->nr_rmids) {
		if (cqm_batch_is_full(t, from))
			break;
		visit(t, scan, rmid);
		t->steps++;
	}
	scan->next = rmid;

	return rmid >= t->nr_rmids;
}

/**
 * cqm_scan_step() - Go on with a scan
 * @t:		the table, whose counters this CPU can read
 * @scan:	the scan
 * @steps:	the work done in this batch so far, which this adds to
 *
 * A cell that starts while the scan is paused may be missed. It had no line of
 * its monitors when the scan began.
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
