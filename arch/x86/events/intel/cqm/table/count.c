// SPDX-License-Identifier: GPL-2.0
/*
 * Reading the counters of one cell.
 *
 * Whoever reads a cell's bandwidth charges the new bytes to its members and to its
 * base, and notes them for its guests. A total thus never drops, and needs no care
 * when the cell changes its key. Occupancy is a gauge: it is kept in the cell, and
 * range.c adds it up.
 */

#include <linux/jiffies.h>

#include "cell.h"
#include "count.h"

/* Set @bytes aside for the turns or the seats of @cell. Returns false if there are none. */
static bool divide(struct cqm_table *t, struct cqm_cell *cell, u32 evt, u64 bytes)
{
	struct cqm_sharing *sharing = cell->sharing;

	if (sharing->running.weight) {
		cqm_pot_add(&sharing->running, cqm_bw(evt), bytes);
		return true;
	}

	/* An RMID may drain for so long that all seats forget it. Its heir has the same keys. */
	if (!sharing->seated.weight && sharing->heir) {
		struct cqm_sharing *heir = t->cells[sharing->heir].sharing;

		if (heir && heir->class == sharing->class)
			sharing = heir;
	}

	/* On a base with no member, tasks that nobody watches may run between the turns. */
	if (!sharing->seated.weight || (cell->state == CQM_BASE && !cell->key.nr))
		return false;

	cqm_pot_add(&sharing->seated, cqm_bw(evt), bytes);

	return true;
}

static void cell_charge(struct cqm_table *t, struct cqm_cell *cell, u32 evt, u64 bytes)
{
	bool divided = cell->sharing && divide(t, cell, evt, bytes);
	unsigned int bw = cqm_bw(evt), i;
	struct cqm_cell *base;
	u32 doubt = 0;

	if (evt == t->judged) {
		doubt = min_t(u64, bytes, cell->doubt);
		/*
		 * The slack's write-backs may come at any time, so every later byte is in
		 * doubt. Within the tolerance, they are taken to come first, which ends that.
		 */
		if (doubt && cell->slack <= cqm_tolerance_of(t->size))
			cell->doubt -= doubt;
		cell->recent = cqm_add_lines(cell->recent, bytes);
		t->counts.moved += bytes;
		if (cell->sharing) {
			/* Between turns a base has unwatched traffic, a whole poll's at once. */
			if (cell->state != CQM_BASE || cell->sharing->running.weight)
				t->counts.moved_shared += bytes;
			cell->sharing->traffic += bytes;
			cell->sharing->local_due = true;
		}
	}

	for (i = 0; i < cell->key.nr; i++) {
		struct cqm_tally *tally = cqm_tally(t, cell->key.ids[i]);

		if (cell->key.ids[i] & CQM_NO_BANDWIDTH)
			continue;

		/* A member gets all the bytes now, so cancel what seat.c will give it later. */
		tally->traffic.bytes[bw] += bytes;
		if (divided)
			tally->lag[bw] -= bytes;
		if (doubt && (cell->newcomers & BIT(i)))
			tally->traffic.below += doubt;
	}

	base = cqm_cell_base(t, cell);
	if (!base)
		return;

	for (i = 0; i < ARRAY_SIZE(base->watchers); i++) {
		if (base->watchers[i])
			cqm_tally(t, base->watchers[i])->traffic.bytes[bw] += bytes;
	}
	if (base != cell)
		base->sharing->cell_bytes[bw] += bytes;
}

static void count_loss(u32 *losses, unsigned int events)
{
	u32 evt;

	cqm_for_each_evt(evt, events & CQM_BANDWIDTH)
		losses[cqm_bw(evt)]++;
	losses[CQM_ANY_LOSS]++;
}

/* Some of a monitor's bandwidth has not been counted, so its reads give @error. */
void cqm_tally_lose(struct cqm_tally *tally, unsigned int events, int error)
{
	count_loss(tally->traffic.losses, events);
	WRITE_ONCE(tally->ident->loss, error);
}

/* Some bandwidth of @rmid has not been counted: tell its members, guests and watchers. */
void cqm_cell_lose(struct cqm_table *t, u32 rmid, unsigned int events, int error)
{
	struct cqm_cell *cell = &t->cells[rmid], *base = cqm_cell_base(t, cell);
	unsigned int i;

	for (i = 0; i < cell->key.nr; i++)
		cqm_tally_lose(cqm_tally(t, cell->key.ids[i]), events, error);

	if (cell->sharing) {
		count_loss(cell->sharing->losses, events);
		cell->sharing->loss = error;
	}

	for (i = 0; base && i < ARRAY_SIZE(base->watchers); i++) {
		if (base->watchers[i])
			cqm_tally_lose(cqm_tally(t, base->watchers[i]), events, error);
	}
	if (error == -ENOSPC && base && base != cell)
		base->missed |= events;
}

static int read_counter(struct cqm_table *t, u32 rmid, u32 evt, u64 *val)
{
	t->steps += CQM_STEPS_READ;

	return t->ops->read(t, rmid, evt, val);
}

/* Could the counter have gone all the way round since it was last read? */
static bool read_is_late(struct cqm_table *t, struct cqm_cell *cell, u32 evt)
{
	u32 last_at = cell->last_at[cqm_bw(evt)];

	cell->last_at[cqm_bw(evt)] = jiffies;

	return last_at && (u32)jiffies - last_at > t->wrap_time;
}

/* Read a bandwidth counter once. Returns what the hardware said. */
static int read_bandwidth(struct cqm_table *t, u32 rmid, u32 evt)
{
	struct cqm_cell *cell = &t->cells[rmid];
	u64 val, *last = &cell->last[cqm_bw(evt)];
	int err = read_counter(t, rmid, evt, &val);

	if (err == -EINVAL) {
		/* Unless it is assigned, one counter serves both events. */
		unsigned int events = t->assigned.nr ? BIT(evt) : CQM_BANDWIDTH;

		/* When one bandwidth counter is Unavailable, resctrl reads the other too. */
		t->steps += CQM_STEPS_READ;

		/* The counter has restarted. That is a loss, unless a pooled one is new. */
		if (!t->pooled || (cell->seen & events)) {
			cqm_cell_lose(t, rmid, events, -EIO);
			t->counts.nr_lost += cell->state == CQM_BASE || cqm_cell_has_key(cell);
		}
		cell->seen &= ~events;
		return err;
	}
	if (err) {
		/* No CPU runs it, so it does not need the counter that it lacks. */
		if (err == -ENOSPC && !cqm_cell_may_run(cell))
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
		if (t->ops->is_loaded(t, rmid))
			cell->seen |= t->events & CQM_BANDWIDTH;
	}
	memset(cell->last_at, 0, sizeof(cell->last_at));

	return 0;
}

static __always_inline int refresh_bandwidth(struct cqm_table *t, u32 rmid, u32 evt)
{
	int err = read_bandwidth(t, rmid, evt);

	return err == -EINVAL ? reread_bandwidth(t, rmid, evt) : err;
}

/* Read the bandwidth of a shared RMID. The local is a part of the total, and moves only with it. */
void cqm_cell_read_shared(struct cqm_table *t, u32 rmid)
{
	const struct cqm_cell *cell = &t->cells[rmid];

	if ((t->events & CQM_BANDWIDTH) != CQM_BANDWIDTH || cell->awaited)
		cqm_cell_read(t, rmid, t->events & CQM_BANDWIDTH);
	else if (refresh_bandwidth(t, rmid, CQM_TOTAL) || cell->sharing->local_due)
		refresh_bandwidth(t, rmid, CQM_LOCAL);

	cell->sharing->local_due = false;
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

/* Bring cqm_cell::occupancy up to date, and with it what can remain of its slack. */
static __always_inline int read_occupancy(struct cqm_table *t, u32 rmid)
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
		cell->shrank = true;
	cell->occupancy = val;
	if (val < cell->slack)
		cqm_cell_set_slack(t, cell, val);

	return 0;
}

/* Read @events. Returns those that could not be read. */
unsigned int cqm_cell_read(struct cqm_table *t, u32 rmid, unsigned int events)
{
	struct cqm_cell *cell = &t->cells[rmid];
	unsigned int failed = 0, wanted = events;
	bool total;

	if (events & BIT(CQM_OCCUPANCY)) {
		u32 before = cell->occupancy;

		if (read_occupancy(t, rmid))
			failed |= BIT(CQM_OCCUPANCY);

		/* Charge the write-backs of lines that have left now, or the next key gets them. */
		if (cell->settled && cell->occupancy < before)
			events |= t->events & CQM_BANDWIDTH;
	}

	/* The local bandwidth is judged by the total's range, so that must be fresh. */
	total = (events & BIT(CQM_TOTAL)) ||
		((events & BIT(CQM_LOCAL)) && t->judged == CQM_TOTAL &&
		 (cell->doubt || (cell->sharing && cell->sharing->nr_guests)));
	if (total && refresh_bandwidth(t, rmid, CQM_TOTAL))
		failed |= BIT(CQM_TOTAL);

	/* One pooled counter serves both events. It has just been found not to exist. */
	if (total && cell->awaited && !failed)
		return 0;

	if ((events & BIT(CQM_LOCAL)) && refresh_bandwidth(t, rmid, CQM_LOCAL))
		failed |= BIT(CQM_LOCAL);

	return failed & wanted;
}

/*
 * Read @base for resctrl. Bandwidth includes what its cells have been charged
 * so far. Occupancy is that of the one RMID: range.c adds the others. With no
 * cell ever, this gives what the hardware gave.
 */
int cqm_base_read(struct cqm_table *t, u32 base, u32 evt, u64 *val)
{
	struct cqm_cell *cell = &t->cells[base];
	int err;

	if (evt == CQM_OCCUPANCY)
		return read_counter(t, base, evt, val);

	if (cell->nr_cells || cell->sharing->cell_bytes[cqm_bw(evt)] || cell->key.nr ||
	    cqm_cell_has_visitors(cell)) {
		err = refresh_bandwidth(t, base, evt);
	} else {
		err = read_bandwidth(t, base, evt);
		/* A watcher needs a valid read, or it could not see the next loss. */
		if (err == -EINVAL && cqm_cell_is_watched(cell))
			reread_bandwidth(t, base, evt);
	}

	*val = cell->last[cqm_bw(evt)] + cell->sharing->cell_bytes[cqm_bw(evt)];

	return err;
}

/* Let cqm_base_read() count from zero, as of the last reads. Monitors notice nothing. */
void cqm_base_count_from_now(struct cqm_table *t, u32 base, u32 evt)
{
	struct cqm_cell *cell = &t->cells[base];

	cell->sharing->cell_bytes[cqm_bw(evt)] = -cell->last[cqm_bw(evt)];
	cell->missed &= ~BIT(evt);
}

/* Count the bandwidth of @rmid from zero: it has just been borrowed, or given to a group. */
void cqm_cell_reset(struct cqm_table *t, u32 rmid, u32 evt)
{
	struct cqm_cell *cell = &t->cells[rmid];

	t->ops->reset(t, rmid, evt);
	t->steps += CQM_STEPS_READ;

	cell->last[cqm_bw(evt)] = 0;
	cell->last_at[cqm_bw(evt)] = 0;
	cell->seen &= ~CQM_BANDWIDTH;
	if (cell->state == CQM_BASE)
		cqm_base_count_from_now(t, rmid, evt);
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
	if (cell->state != CQM_BASE || cqm_cell_counts(cell))
		WRITE_ONCE(cell->awaited, t->pooled);
	if (!lost)
		return;

	cqm_cell_lose(t, rmid, CQM_BANDWIDTH, -EIO);
	memset(cell->last, 0, sizeof(cell->last));
	if (cell->state == CQM_BASE)
		memset(cell->sharing->cell_bytes, 0, sizeof(cell->sharing->cell_bytes));
}
