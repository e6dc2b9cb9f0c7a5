// SPDX-License-Identifier: GPL-2.0
/*
 * Reading the counters of cells.
 *
 * Whoever reads a cell's bandwidth charges the new bytes to all of its monitors
 * and to its base. A total thus never drops, and needs no care when the cell
 * changes its key or retires. Occupancy is a gauge, and is summed afresh by
 * each scan.
 */

#include "cell.h"

static unsigned int bw(u32 evt)
{
	return evt - CQM_TOTAL;
}

static void cell_charge(struct cqm_table *t, struct cqm_cell *cell, u32 evt, u64 bytes)
{
	struct cqm_share *shares[CQM_MAX_SHARES];
	unsigned int nr = cqm_cell_shares(t, cell, shares);

	while (nr--)
		shares[nr]->bytes[bw(evt)] += bytes;

	if (cell->state != CQM_BASE && cell->key.base != CQM_NO_BASE)
		t->cells[cell->key.base].carved[bw(evt)] += bytes;
}

static void cell_lose(struct cqm_table *t, struct cqm_cell *cell, unsigned int events)
{
	struct cqm_share *shares[CQM_MAX_SHARES];
	unsigned int nr = cqm_cell_shares(t, cell, shares);
	u32 evt;

	while (nr--) {
		cqm_for_each_evt(evt, events & CQM_BANDWIDTH)
			shares[nr]->losses[bw(evt)]++;
	}
}

/* Read a bandwidth counter once. Returns what the hardware said. */
static int read_bandwidth(struct cqm_table *t, u32 rmid, u32 evt)
{
	struct cqm_cell *cell = &t->cells[rmid];
	u64 val, *last = &cell->last[bw(evt)];
	int err = t->ops->read(t, rmid, evt, &val);

	if (err == -EINVAL) {
		/* The counter of both events has restarted. A pooled one starts that way. */
		if (!t->pooled || (cell->seen & CQM_BANDWIDTH))
			cell_lose(t, cell, CQM_BANDWIDTH);
		cell->seen &= ~CQM_BANDWIDTH;
		return err;
	}
	if (err) {
		/* It may wrap before it can be read again. */
		cell_lose(t, cell, BIT(evt));
		return err;
	}

	if (val > *last)
		cell_charge(t, cell, evt, val - *last);
	else if (val < *last)
		cell_lose(t, cell, BIT(evt));
	*last = val;
	cell->seen |= BIT(evt);

	return 0;
}

static int refresh_bandwidth(struct cqm_table *t, u32 rmid, u32 evt)
{
	int err = read_bandwidth(t, rmid, evt);

	/* A pooled counter that is still Unavailable does not exist: nothing runs. */
	if (err == -EINVAL)
		err = read_bandwidth(t, rmid, evt);

	return err == -EINVAL && t->pooled ? 0 : err;
}

static int read_occupancy(struct cqm_table *t, u32 rmid, u64 *val)
{
	struct cqm_cell *cell = &t->cells[rmid];
	int err = t->ops->read(t, rmid, CQM_OCCUPANCY, val);

	if (err == -EINVAL && t->pooled) {
		err = t->ops->read(t, rmid, CQM_OCCUPANCY, val);
		if (err == -EINVAL && !(cell->seen & BIT(CQM_OCCUPANCY))) {
			/* The RMID has never run here. */
			*val = 0;
			return 0;
		}
	}
	if (!err)
		cell->seen |= BIT(CQM_OCCUPANCY);

	return err;
}

/* Returns the number of counters read. */
static int cell_read(struct cqm_table *t, u32 rmid, unsigned int events, struct cqm_reading *sum)
{
	int reads = 0;
	u32 evt;
	u64 val;

	if (events & BIT(CQM_OCCUPANCY)) {
		if (read_occupancy(t, rmid, &val))
			sum->failed |= BIT(CQM_OCCUPANCY);
		else
			sum->bytes[CQM_OCCUPANCY] += val;
		reads++;
	}

	for (evt = CQM_TOTAL; evt <= CQM_LOCAL; evt++) {
		if (!(events & BIT(evt)))
			continue;
		if (refresh_bandwidth(t, rmid, evt))
			sum->failed |= BIT(evt);
		reads++;
	}

	return reads;
}

static bool cell_is_watched(const struct cqm_cell *cell)
{
	return cell->watchers[0] || cell->watchers[1];
}

static bool cell_can_drain(const struct cqm_cell *cell)
{
	return cell->state == CQM_DRAINING || cell->state == CQM_UNKNOWN;
}

/* Free the cell if it has drained. Its last read is where the next cell starts from. */
static int cell_reap(struct cqm_table *t, u32 rmid, unsigned int threshold)
{
	struct cqm_cell *cell = &t->cells[rmid];
	struct cqm_reading now = {};
	int reads;
	u32 evt;

	if (cell->state == CQM_UNKNOWN) {
		cqm_for_each_evt(evt, t->events & CQM_BANDWIDTH) {
			t->ops->reset(t, rmid, evt);
			cell->last[bw(evt)] = 0;
		}
		cell->state = CQM_DRAINING;
	}

	reads = cell_read(t, rmid, t->events, &now);
	if (!now.failed && now.bytes[CQM_OCCUPANCY] < max(threshold, 1U))
		cqm_cell_retire(t, rmid);

	return reads;
}

static int scan_cell(struct cqm_table *t, struct cqm_scan *scan, u32 rmid)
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
	case CQM_SCAN_NEW:
		if (cell->state != CQM_LIVE || (cell->seen & CQM_BANDWIDTH))
			return 0;
		break;
	case CQM_SCAN_ALL:
		if (cell->state < CQM_LIVE && !cell_is_watched(cell))
			return 0;
		break;
	case CQM_SCAN_REAP:
	case CQM_SCAN_CLOSED:
		return cell_can_drain(cell) ? cell_reap(t, rmid, scan->threshold) : 0;
	}

	return cell_read(t, rmid, scan->events, &scan->sum);
}

/* At most how many counters @scan will read. Zero means none. Exact only under the lock. */
unsigned int cqm_scan_cost(struct cqm_table *t, const struct cqm_scan *scan)
{
	const struct cqm_share *share;
	unsigned int cells;

	switch (scan->type) {
	case CQM_SCAN_MONITOR:
	case CQM_SCAN_CLOSED:
		share = cqm_share(t, scan->which);
		cells = READ_ONCE(share->nr_cells);
		break;
	case CQM_SCAN_BASE:
		cells = 1;
		break;
	case CQM_SCAN_CARVED:
		cells = READ_ONCE(t->cells[scan->which].nr_carved);
		break;
	case CQM_SCAN_NEW:
		cells = READ_ONCE(t->nr_live);
		break;
	case CQM_SCAN_REAP:
		cells = READ_ONCE(t->nr_busy) - READ_ONCE(t->nr_live);
		break;
	default:
		cells = READ_ONCE(t->nr_busy) + READ_ONCE(t->nr_bases);
		break;
	}

	return cells * hweight8(scan->events);
}

static void share_sum(const struct cqm_share *share, struct cqm_reading *sum)
{
	sum->bytes[CQM_TOTAL] += share->bytes[bw(CQM_TOTAL)];
	sum->bytes[CQM_LOCAL] += share->bytes[bw(CQM_LOCAL)];
	sum->losses[CQM_TOTAL] += share->losses[bw(CQM_TOTAL)];
	sum->losses[CQM_LOCAL] += share->losses[bw(CQM_LOCAL)];
}

/* Finish with @t and read no counter, as it has none to read. */
void cqm_scan_end(struct cqm_table *t, struct cqm_scan *scan)
{
	if (scan->type == CQM_SCAN_MONITOR)
		share_sum(cqm_share(t, scan->which), &scan->sum);
	scan->next = 0;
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
	const unsigned long *cells = t->busy;
	struct cqm_share *share = NULL;
	unsigned int rmid, left = UINT_MAX;

	lockdep_assert_held(&t->lock);

	if (scan->type == CQM_SCAN_BASE) {
		*budget -= scan_cell(t, scan, scan->which);
		return true;
	}

	if (scan->type == CQM_SCAN_MONITOR || scan->type == CQM_SCAN_CLOSED) {
		share = cqm_share(t, scan->which);
		cells = share->cells;
		left = share->nr_cells;
	}

	for (rmid = scan->next; left; rmid++, left--) {
		if (scan->type != CQM_SCAN_ALL)
			rmid = find_next_bit(cells, t->nr_rmids, rmid);
		if (rmid >= t->nr_rmids)
			break;

		if (*budget <= 0) {
			scan->next = rmid;
			return false;
		}
		*budget -= scan_cell(t, scan, rmid);
	}

	if (scan->type == CQM_SCAN_MONITOR)
		share_sum(share, &scan->sum);
	scan->next = 0;

	return true;
}

/*
 * Read @base for resctrl. Bandwidth includes what its cells have been charged
 * so far; their occupancy is the caller's to add. With no cell ever, this gives
 * what the hardware gave.
 */
int cqm_base_read(struct cqm_table *t, u32 base, u32 evt, u64 *val)
{
	struct cqm_cell *cell = &t->cells[base];
	int err;

	if (evt == CQM_OCCUPANCY && cell->nr_carved)
		return read_occupancy(t, base, val);
	if (evt == CQM_OCCUPANCY)
		return t->ops->read(t, base, evt, val);

	if (cell->nr_carved || cell->carved[bw(evt)]) {
		err = refresh_bandwidth(t, base, evt);
	} else {
		err = read_bandwidth(t, base, evt);
		/* A watcher needs a valid read, or it could not see the next loss. */
		if (err == -EINVAL && cell_is_watched(cell))
			read_bandwidth(t, base, evt);
	}

	*val = cell->last[bw(evt)] + cell->carved[bw(evt)];

	return err;
}

/* resctrl counts the bandwidth of @base from zero again. */
void cqm_base_reset(struct cqm_table *t, u32 base, u32 evt)
{
	struct cqm_cell *cell = &t->cells[base];

	cell->last[bw(evt)] = 0;
	cell->carved[bw(evt)] = 0;
	cell->seen &= ~CQM_BANDWIDTH;
}

/*
 * The hardware has restarted all its counters. If that @lost their counts, the
 * values from the ops have gone back to zero too.
 */
void cqm_table_restarted(struct cqm_table *t, bool lost)
{
	unsigned int rmid;

	for (rmid = 0; rmid < t->nr_rmids; rmid++) {
		struct cqm_cell *cell = &t->cells[rmid];

		cell->seen = 0;
		if (!lost || cell->state == CQM_ABSENT)
			continue;

		cell_lose(t, cell, CQM_BANDWIDTH);
		memset(cell->last, 0, sizeof(cell->last));
		memset(cell->carved, 0, sizeof(cell->carved));
	}
}
