// SPDX-License-Identifier: GPL-2.0
/*
 * Reading the counters of one cell.
 *
 * Whoever reads a cell's bandwidth charges the new bytes to all of its monitors
 * and to its base. A total thus never drops, and needs no care when the cell
 * changes its key. Occupancy is a gauge: it is kept in the cell, and range.c
 * adds it up.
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

	if (evt == CQM_TOTAL)
		cell->fetched += bytes;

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

	/* It may have filled the whole cache meanwhile. */
	cell->fetched += t->size;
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
	WRITE_ONCE(cell->awaited, false);

	return 0;
}

/* The last read was Unavailable. Returns zero if that only means that nothing runs. */
static int reread_bandwidth(struct cqm_table *t, u32 rmid, u32 evt)
{
	struct cqm_cell *cell = &t->cells[rmid];
	int err = read_bandwidth(t, rmid, evt);

	if (err != -EINVAL || !t->pooled)
		return err;

	/*
	 * A pooled counter that is still Unavailable does not exist. The next
	 * load starts one, and if that were lost before its first read, the
	 * loss would pass for the start. So have the CPU that loads it read it,
	 * and read again in case one has just done so.
	 */
	if (!cell->awaited) {
		WRITE_ONCE(cell->awaited, true);
		t->ops->find_loaded(t, t->loaded);
		if (test_bit(rmid, t->loaded) && read_bandwidth(t, rmid, evt) == -EINVAL)
			read_bandwidth(t, rmid, evt);
	}

	return 0;
}

static int refresh_bandwidth(struct cqm_table *t, u32 rmid, u32 evt)
{
	int err = read_bandwidth(t, rmid, evt);

	return err == -EINVAL ? reread_bandwidth(t, rmid, evt) : err;
}

/* This CPU has just loaded an awaited RMID. From now on, Unavailable means a loss. */
void cqm_cell_read_first(struct cqm_table *t, u32 rmid)
{
	struct cqm_cell *cell = &t->cells[rmid];
	unsigned int failed = 0;

	if (!cell->awaited || cell->state == CQM_ABSENT)
		return;

	cqm_cell_read(t, rmid, t->events & CQM_BANDWIDTH, &failed);
	cell->seen |= t->events & CQM_BANDWIDTH;
	WRITE_ONCE(cell->awaited, false);
}

/* Bring cqm_cell::occupancy up to date, and with it what can remain of inherited lines. */
int cqm_cell_read_occupancy(struct cqm_table *t, u32 rmid)
{
	struct cqm_cell *cell = &t->cells[rmid];
	u64 val = 0;
	int err = 0;

	if (t->events & BIT(CQM_OCCUPANCY))
		err = t->ops->read(t, rmid, CQM_OCCUPANCY, &val);
	if (err == -EINVAL && t->pooled)
		err = t->ops->read(t, rmid, CQM_OCCUPANCY, &val);

	if (err == -EINVAL && t->pooled && !(cell->seen & BIT(CQM_OCCUPANCY)))
		val = 0;	/* The RMID has never run here. */
	else if (err || val > INT_MAX)
		return err ?: -EIO;
	else
		cell->seen |= BIT(CQM_OCCUPANCY);

	cell->occupancy = val;
	cell->unread = false;
	if (val < cell->inherited)
		cqm_cell_set_inherited(t, cell, val);

	return 0;
}

/* Read @events, and add those that fail to @failed. Returns the number of counters read. */
int cqm_cell_read(struct cqm_table *t, u32 rmid, unsigned int events, unsigned int *failed)
{
	struct cqm_cell *cell = &t->cells[rmid];
	int reads = 0;
	u32 evt;

	if (events & BIT(CQM_OCCUPANCY)) {
		if (cqm_cell_read_occupancy(t, rmid)) {
			*failed |= BIT(CQM_OCCUPANCY);
			events &= ~BIT(CQM_OCCUPANCY);
		}
		reads++;

		/* What it has fetched tells its own lines from inherited ones. */
		if (cell->inherited && t->counts_fills)
			events |= BIT(CQM_TOTAL);
	}

	for (evt = CQM_TOTAL; evt <= CQM_LOCAL; evt++) {
		if (!(events & BIT(evt)))
			continue;
		if (refresh_bandwidth(t, rmid, evt))
			*failed |= BIT(evt);
		reads++;
	}

	if (events & BIT(CQM_OCCUPANCY)) {
		cell->evicted = cell->fetched - cell->occupancy;
		cell->read_at = t->clock;
	}

	return reads;
}

/*
 * Read @base for resctrl. Bandwidth includes what its cells have been charged
 * so far. Occupancy is that of the one RMID: see cqm_base_is_split(). With no
 * cell ever, this gives what the hardware gave.
 */
int cqm_base_read(struct cqm_table *t, u32 base, u32 evt, u64 *val)
{
	struct cqm_cell *cell = &t->cells[base];
	int err;

	if (evt == CQM_OCCUPANCY)
		return t->ops->read(t, base, evt, val);

	if (cell->nr_carved || cell->carved[bw(evt)]) {
		err = refresh_bandwidth(t, base, evt);
	} else {
		err = read_bandwidth(t, base, evt);
		/* A watcher needs a valid read, or it could not see the next loss. */
		if (err == -EINVAL && (cell->watchers[0] || cell->watchers[1]))
			reread_bandwidth(t, base, evt);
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

	/* The group is new, and this is the last chance to see the old lines alone. */
	if (cell->inherited)
		cqm_cell_read_occupancy(t, base);
}

/*
 * The hardware has restarted all its counters. If that @lost their counts,
 * resctrl has changed what they count, and the values from the ops have gone
 * back to zero too.
 */
void cqm_table_restarted(struct cqm_table *t, bool lost)
{
	unsigned int rmid;

	if (lost)
		t->counts_fills = false;

	for (rmid = 0; rmid < t->nr_rmids; rmid++) {
		struct cqm_cell *cell = &t->cells[rmid];

		cell->seen = 0;
		if (cell->state == CQM_ABSENT)
			continue;

		/* The first read of a base that nobody watches is resctrl's. */
		if (cell->state != CQM_BASE || cell->watchers[0] || cell->watchers[1])
			WRITE_ONCE(cell->awaited, t->pooled);
		if (!lost)
			continue;

		cell_lose(t, cell, CQM_BANDWIDTH);
		memset(cell->last, 0, sizeof(cell->last));
		memset(cell->carved, 0, sizeof(cell->carved));
	}

	t->ops->find_loaded(t, t->loaded);
}
