// SPDX-License-Identifier: GPL-2.0
/*
 * Passes over many cells of a table. The table's lock keeps interrupts off, so
 * a pass reads a batch of counters at a time, and can be paused in between.
 */

#include "cell.h"

/* Returns the number of counters read. */
static int read_cell(struct cqm_table *t, struct cqm_scan *scan, u32 rmid)
{
	struct cqm_cell *cell = &t->cells[rmid];
	unsigned int failed = 0;
	int reads = cqm_cell_read(t, rmid, scan->events, &failed);

	scan->sum.failed |= failed & scan->events;

	if (cell->state == CQM_BASE && (scan->events & BIT(CQM_OCCUPANCY)))
		reads += cqm_ledger_read(t, &cell->ledger, scan);

	return reads;
}

static int visit_cell(struct cqm_table *t, struct cqm_scan *scan, u32 rmid)
{
	struct cqm_cell *cell = &t->cells[rmid];

	switch (scan->type) {
	case CQM_SCAN_MONITOR:
	case CQM_SCAN_BASE:
		break;
	case CQM_SCAN_CARVED:
		if (cell->key.base != scan->which)
			return 0;
		break;
	case CQM_SCAN_ALL:
		if (!cqm_cell_has_key(cell) && !cell->watchers[0] && !cell->watchers[1])
			return 0;
		break;
	case CQM_SCAN_REAP:
		scan->moved |= cqm_cell_renew(t, rmid);
		return cqm_cell_reap(t, rmid);
	case CQM_SCAN_CLOSED:
		return cell->state == CQM_CLOSING ? cqm_cell_reap(t, rmid) : 0;
	case CQM_SCAN_RANK:
		return cqm_cell_rank(t, rmid);
	case CQM_SCAN_PARK:
		return cqm_cell_make_spare(t, rmid);
	}

	return read_cell(t, scan, rmid);
}

/* About how many counters @scan will read. Under the lock, zero means none. */
unsigned int cqm_scan_cost(struct cqm_table *t, const struct cqm_scan *scan)
{
	bool occupancy = scan->events & BIT(CQM_OCCUPANCY);
	unsigned int events = hweight8(scan->events);
	const struct cqm_share *share;

	switch (scan->type) {
	case CQM_SCAN_MONITOR:
		share = cqm_share(t, scan->which);
		return READ_ONCE(share->nr_cells) * events +
		       (occupancy ? 2 * READ_ONCE(share->ledger.nr) : 0);
	case CQM_SCAN_BASE:
		return events;
	case CQM_SCAN_CARVED:
		return READ_ONCE(t->cells[scan->which].nr_carved) * events + occupancy;
	case CQM_SCAN_ALL:
		return (cqm_table_nr_keyed(t) + READ_ONCE(t->nr[CQM_BASE])) * events;
	case CQM_SCAN_REAP:
		if (READ_ONCE(t->inherited))
			return t->nr_rmids;
		return (cqm_table_nr_keyed(t) - READ_ONCE(t->nr[CQM_LIVE]) +
			READ_ONCE(t->nr[CQM_UNKNOWN])) * hweight8(t->events);
	case CQM_SCAN_CLOSED:
		return READ_ONCE(t->nr[CQM_CLOSING]) * hweight8(t->events);
	default:
		return READ_ONCE(t->wants_spares) ? t->nr_rmids : 0;
	}
}

static void add_share(struct cqm_table *t, struct cqm_share *share, struct cqm_scan *scan)
{
	struct cqm_reading *sum = &scan->sum;

	sum->bytes[CQM_TOTAL] += share->bytes[0];
	sum->bytes[CQM_LOCAL] += share->bytes[1];
	sum->losses[CQM_TOTAL] += share->losses[0];
	sum->losses[CQM_LOCAL] += share->losses[1];

	if (scan->events & BIT(CQM_OCCUPANCY))
		cqm_range_add_share(t, share, scan);
}

/* Finish with @t and read no counter, as it has none to read. */
void cqm_scan_end(struct cqm_table *t, struct cqm_scan *scan)
{
	if (scan->type == CQM_SCAN_MONITOR) {
		scan->began = ++t->clock;
		add_share(t, cqm_share(t, scan->which), scan);
	}
	scan->next = 0;
}

/* All the cells have been visited. Returns the number of counters read. */
static int scan_finish(struct cqm_table *t, struct cqm_scan *scan, struct cqm_share *share)
{
	bool occupancy = scan->events & BIT(CQM_OCCUPANCY);
	int reads = 0;

	scan->next = 0;

	if (share) {
		if (occupancy && share->ledger.nr)
			reads = cqm_ledger_read(t, &share->ledger, scan);
		add_share(t, share, scan);
	} else if (scan->type == CQM_SCAN_CARVED && occupancy) {
		reads = read_cell(t, scan, scan->which);
		cqm_range_add_base(t, scan->which, scan);
	} else if (scan->type == CQM_SCAN_RANK) {
		cqm_table_ranked(t);
	} else if (scan->type == CQM_SCAN_PARK) {
		WRITE_ONCE(t->wants_spares, false);
	}

	return reads;
}

/**
 * cqm_scan_step() - Go on with a scan
 * @t:		the table, whose counters this CPU can read
 * @scan:	the scan
 * @budget:	how many more counters may be read before the lock is dropped
 *
 * A cell that starts while the scan is paused may be missed: it had nothing
 * when the scan began.
 *
 * Return: true when the scan has finished with @t, and can go to another table.
 */
bool cqm_scan_step(struct cqm_table *t, struct cqm_scan *scan, int *budget)
{
	const unsigned long *cells = t->borrowed;
	struct cqm_share *share = NULL;
	unsigned int rmid, left = UINT_MAX;

	lockdep_assert_held(&t->lock);

	if (!scan->next)
		scan->began = ++t->clock;

	switch (scan->type) {
	case CQM_SCAN_MONITOR:
		share = cqm_share(t, scan->which);
		cells = share->cells;
		left = share->nr_cells;
		break;
	case CQM_SCAN_BASE:
		*budget -= visit_cell(t, scan, scan->which);
		return true;
	case CQM_SCAN_ALL:
	case CQM_SCAN_REAP:
		/* These have work on resctrl's RMIDs too. */
		cells = NULL;
		break;
	default:
		if (!cqm_scan_cost(t, scan))
			left = 0;
		break;
	}

	for (rmid = scan->next; left; rmid++, left--) {
		if (cells)
			rmid = find_next_bit(cells, t->nr_rmids, rmid);
		if (rmid >= t->nr_rmids)
			break;

		if (*budget <= 0) {
			scan->next = rmid;
			return false;
		}
		*budget -= visit_cell(t, scan, rmid);
	}

	*budget -= scan_finish(t, scan, share);

	return true;
}
