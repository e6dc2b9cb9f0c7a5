// SPDX-License-Identifier: GPL-2.0
/*
 * Reading the counters of one cell.
 *
 * Whoever reads a cell's bandwidth charges the new bytes to all of its monitors
 * and to its base. A total thus never drops, and needs no care when the cell
 * changes its key. Occupancy is a gauge: it is kept in the cell, and range.c
 * adds it up.
 */

#include <linux/jiffies.h>

#include "count.h"
#include "l2.h"

static unsigned int bw(u32 evt)
{
	return evt - CQM_TOTAL;
}

static bool takes_bandwidth(const struct cqm_cell *cell, unsigned int share)
{
	return share >= cell->key.nr || !(cell->key.ids[share] & CQM_NO_BANDWIDTH);
}

static void cell_charge(struct cqm_table *t, struct cqm_cell *cell, u32 evt, u64 bytes)
{
	struct cqm_share *shares[CQM_MAX_SHARES];
	unsigned int nr = cqm_cell_shares(t, cell, shares);

	while (nr--) {
		if (takes_bandwidth(cell, nr))
			shares[nr]->bytes[bw(evt)] += bytes;
	}

	/*
	 * A reset that finds a pooled counter Unavailable does not clear it. So the
	 * first read of a borrowed RMID can find the traffic of its last group.
	 */
	if (evt == CQM_TOTAL && cell->state != CQM_UNKNOWN) {
		cell->fetched += bytes;
		t->fetched += bytes;
		/* resctrl reads a base at its own times, so this may be from an earlier period. */
		if (cell->state == CQM_BASE)
			t->period_began += bytes;
	}

	if (cell->state != CQM_BASE && cell->key.base != CQM_NO_BASE)
		t->cells[cell->key.base].cell_bytes[bw(evt)] += bytes;
}

/* Some of a monitor's bandwidth has not been counted, so its reads give @error. */
void cqm_share_lose(struct cqm_share *share, unsigned int events, int error)
{
	u32 evt;

	cqm_for_each_evt(evt, events & CQM_BANDWIDTH)
		share->losses[bw(evt)]++;
	WRITE_ONCE(share->owner->loss, error);
}

/* The same for all the monitors of @rmid. */
void cqm_cell_lose(struct cqm_table *t, u32 rmid, unsigned int events, int error)
{
	struct cqm_share *shares[CQM_MAX_SHARES];
	struct cqm_cell *cell = &t->cells[rmid];
	unsigned int nr = cqm_cell_shares(t, cell, shares);

	while (nr--)
		cqm_share_lose(shares[nr], events, error);

	if (error == -ENOSPC && cell->state != CQM_BASE && cell->key.base != CQM_NO_BASE)
		t->cells[cell->key.base].missed |= events;

	/* If it can have run, it may have filled the whole cache meanwhile. */
	if (cell->state != CQM_CLEAN && cell->state != CQM_DIRTY)
		cell->fetched += t->size;
}

static int read_counter(struct cqm_table *t, u32 rmid, u32 evt, u64 *val)
{
	int err = t->ops->read(t, rmid, evt, val);

	/* When one bandwidth counter is Unavailable, resctrl reads the other too. */
	t->steps += CQM_STEPS_READ << (err == -EINVAL && evt != CQM_OCCUPANCY);

	return err;
}

/* Could the counter have gone all the way round since it was last read? */
static bool read_is_late(struct cqm_table *t, struct cqm_cell *cell, u32 evt)
{
	u32 last_at = cell->last_at[bw(evt)];

	cell->last_at[bw(evt)] = jiffies;

	return last_at && (u32)jiffies - last_at > t->wrap_time;
}

/* Read a bandwidth counter once. Returns what the hardware said. */
static int read_bandwidth(struct cqm_table *t, u32 rmid, u32 evt)
{
	struct cqm_cell *cell = &t->cells[rmid];
	u64 val, *last = &cell->last[bw(evt)];
	int err = read_counter(t, rmid, evt, &val);

	if (err == -EINVAL) {
		/* Unless it is assigned, one counter serves both events. */
		unsigned int events = t->nr_counters ? BIT(evt) : CQM_BANDWIDTH;

		/* It has restarted. A pooled one starts that way. */
		if (!t->pooled || (cell->seen & events)) {
			cqm_cell_lose(t, rmid, events, -EIO);
			t->counters_lost += cell->state == CQM_BASE || cqm_cell_has_key(cell);
		}
		cell->seen &= ~events;
		return err;
	}
	if (err) {
		/* No CPU runs it, so it does not need the counter that it lacks. */
		if (err == -ENOSPC && cell->state != CQM_BASE && !cqm_cell_may_run(cell))
			return 0;

		/* It may wrap before it can be read again. */
		cqm_cell_lose(t, rmid, BIT(evt), err == -ENOSPC ? err : -EIO);
		return err;
	}

	if (val > *last)
		cell_charge(t, cell, evt, val - *last);
	if (read_is_late(t, cell, evt) || val < *last)
		cqm_cell_lose(t, rmid, BIT(evt), -EIO);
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
	 * loss would pass for the start. So have the CPU that loads it read it.
	 * If one has loaded it just now, that is too late to be sure.
	 */
	if (!cell->awaited) {
		WRITE_ONCE(cell->awaited, true);
		t->ops->find_loaded(t, t->loaded);
		if (test_bit(rmid, t->loaded))
			cell->seen |= t->events & CQM_BANDWIDTH;
	}
	memset(cell->last_at, 0, sizeof(cell->last_at));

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

	if (!cell->awaited || cell->state == CQM_ABSENT)
		return;

	cqm_cell_read(t, rmid, t->events & CQM_BANDWIDTH);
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
		err = read_counter(t, rmid, CQM_OCCUPANCY, &val);
	if (err == -EINVAL && t->pooled)
		err = read_counter(t, rmid, CQM_OCCUPANCY, &val);

	if (err == -EINVAL && t->pooled && !(cell->seen & BIT(CQM_OCCUPANCY))) {
		/* The RMID has never run here. */
		val = 0;
	} else {
		if (err || val > INT_MAX)
			return err ?: -EIO;
		cell->seen |= BIT(CQM_OCCUPANCY);
	}

	if (val < cell->occupancy)
		cqm_cell_has_shrunk(t, cell, val);
	cell->occupancy = val;
	cell->unread = false;
	if (val < cell->inherited)
		cqm_cell_set_inherited(t, cell, min_t(u64, val + cqm_inherited_in_l2(t, cell),
						      cell->inherited));

	return 0;
}

/* Read @events. Returns those that could not be read. */
unsigned int cqm_cell_read(struct cqm_table *t, u32 rmid, unsigned int events)
{
	struct cqm_cell *cell = &t->cells[rmid];
	unsigned int failed = 0;
	bool total;

	if ((events & BIT(CQM_OCCUPANCY)) && cqm_cell_read_occupancy(t, rmid))
		failed |= BIT(CQM_OCCUPANCY);

	/* What it has fetched tells its own lines from inherited ones. */
	total = (events & BIT(CQM_TOTAL)) ||
		((events & BIT(CQM_OCCUPANCY)) && cell->inherited && t->counts_fills);
	if (total && refresh_bandwidth(t, rmid, CQM_TOTAL))
		failed |= BIT(CQM_TOTAL);

	/* One pooled counter serves both events. It has just been found not to exist. */
	if (total && cell->awaited && !failed)
		return 0;

	if ((events & BIT(CQM_LOCAL)) && refresh_bandwidth(t, rmid, CQM_LOCAL))
		failed |= BIT(CQM_LOCAL);

	return failed & events;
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
		return read_counter(t, base, evt, val);

	if (cell->nr_cells || cell->cell_bytes[bw(evt)]) {
		err = refresh_bandwidth(t, base, evt);
	} else {
		err = read_bandwidth(t, base, evt);
		/* A watcher needs a valid read, or it could not see the next loss. */
		if (err == -EINVAL && (cell->watchers[0] || cell->watchers[1]))
			reread_bandwidth(t, base, evt);
	}

	*val = cell->last[bw(evt)] + cell->cell_bytes[bw(evt)];

	return err;
}

/* Let cqm_base_read() count from zero, as of the last reads. Monitors notice nothing. */
void cqm_base_count_from_now(struct cqm_table *t, u32 base, u32 evt)
{
	struct cqm_cell *cell = &t->cells[base];

	cell->cell_bytes[bw(evt)] = -cell->last[bw(evt)];
	cell->missed &= ~BIT(evt);
}

/* Count the bandwidth of @rmid from zero: it has just been borrowed, or given to a group. */
void cqm_cell_reset(struct cqm_table *t, u32 rmid, u32 evt)
{
	struct cqm_cell *cell = &t->cells[rmid];

	t->ops->reset(t, rmid, evt);
	t->steps += CQM_STEPS_READ;

	cell->last[bw(evt)] = 0;
	cell->last_at[bw(evt)] = 0;
	cell->cell_bytes[bw(evt)] = 0;
	cell->missed &= ~BIT(evt);
	cell->seen &= ~CQM_BANDWIDTH;
}

/*
 * The hardware has restarted all its counters. If that @lost their counts,
 * the values from the ops have gone back to zero too.
 * Afterwards the caller makes the CPUs choose their RMIDs again.
 */
void cqm_cell_restarted(struct cqm_table *t, u32 rmid, bool lost)
{
	struct cqm_cell *cell = &t->cells[rmid];

	cell->seen = 0;

	/* The first read of a base that nobody watches is resctrl's. */
	if (cell->state != CQM_BASE || cell->watchers[0] || cell->watchers[1])
		WRITE_ONCE(cell->awaited, t->pooled);
	if (!lost)
		return;

	cqm_cell_lose(t, rmid, CQM_BANDWIDTH, -EIO);
	memset(cell->last, 0, sizeof(cell->last));
	if (cell->state == CQM_BASE)
		memset(cell->cell_bytes, 0, sizeof(cell->cell_bytes));
}
