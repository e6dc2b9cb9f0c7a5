// SPDX-License-Identifier: GPL-2.0
/*
 * What is known of occupancy once RMIDs have changed hands.
 *
 * After a hand-over, one counter holds the lines of the new key and the lines
 * that it has inherited from earlier keys. Two facts tell them apart:
 *
 *  - Inherited lines only leave. So they are no more than the lowest reading
 *    since the hand-over.
 *  - A line comes in by a fetch, which counts as total bandwidth. So the new
 *    lines are no more than the bandwidth since the hand-over.
 *
 * An upper bound for either part is a lower bound for the other. The range is
 * thus a single number until the cache evicts lines of that RMID, and again once
 * the RMID has been seen empty.
 *
 * An owner, here, is a monitor or a base. One that is in both the old key and
 * the new, such as a parent cgroup, keeps its lines and stays exact. One that
 * is in the old key alone notes a remnant in its ledger.
 */

#include <linux/minmax.h>
#include <linux/string.h>

#include "cell.h"

/* The part of @cell that belongs to the owner whose cqm_cell::foreign is @foreign. */
static struct cqm_range cell_range(struct cqm_table *t, const struct cqm_cell *cell, u32 foreign)
{
	struct cqm_range r = { .least = cell->occupancy, .most = cell->occupancy };

	if (!cell->inherited || !foreign)
		return r;

	r.least -= min3(foreign, cell->inherited, cell->occupancy);
	if (foreign == CQM_NEWCOMER && t->counts_fills)
		r.most = clamp(cell->fetched - cell->fetched_before, r.least, r.most);
	r.rounding = min_t(u64, r.most - r.least, 2 * t->unit);

	return r;
}

/* Drop the remnants that have left the cache, and lower the bounds of the others. */
static void ledger_trim(struct cqm_table *t, struct cqm_ledger *ledger)
{
	unsigned int i = ledger->nr;

	while (i--) {
		struct cqm_remnant *remnant = &ledger->remnants[i];
		const struct cqm_cell *cell = &t->cells[remnant->rmid];

		remnant->most = min(remnant->most, cell->inherited);
		if (remnant->most && remnant->epoch == cell->epoch)
			continue;

		WRITE_ONCE(ledger->nr, ledger->nr - 1);
		*remnant = ledger->remnants[ledger->nr];
	}

	/* Wherever they are, they are inherited lines. */
	ledger->untracked = min_t(u64, ledger->untracked, t->inherited);
}

/* Can it take a remnant of @bytes, and stay well within the tolerance while none is evicted? */
bool cqm_ledger_has_room(struct cqm_table *t, struct cqm_ledger *ledger, u32 bytes)
{
	ledger_trim(t, ledger);

	return ledger->nr < CQM_NR_REMNANTS ||
	       ledger->untracked + bytes <= cqm_tolerance_of(t->size) / 2;
}

static void ledger_add(struct cqm_table *t, struct cqm_ledger *ledger, struct cqm_remnant new)
{
	struct cqm_remnant *smallest = &new;
	unsigned int i;

	if (ledger->nr < CQM_NR_REMNANTS) {
		ledger->remnants[ledger->nr] = new;
		WRITE_ONCE(ledger->nr, ledger->nr + 1);
		return;
	}

	for (i = 0; i < CQM_NR_REMNANTS; i++) {
		if (ledger->remnants[i].most < smallest->most)
			smallest = &ledger->remnants[i];
	}

	ledger->untracked = min_t(u64, (u64)ledger->untracked + smallest->most, t->size);
	*smallest = new;
}

/* The owner of @ledger, whose cqm_cell::foreign is @foreign, is about to lose @rmid. */
static void leave_lines(struct cqm_table *t, struct cqm_ledger *ledger, u32 rmid, u32 foreign)
{
	const struct cqm_cell *cell = &t->cells[rmid];
	struct cqm_remnant remnant = {
		.others_from	= cell->fetched - min(foreign, cell->inherited),
		.most		= cell_range(t, cell, foreign).most,
		.rmid		= rmid,
		.epoch		= cell->epoch,
	};

	if (cell->unread)
		remnant.most = t->size;
	if (!remnant.most)
		return;

	ledger_trim(t, ledger);
	ledger_add(t, ledger, remnant);
}

/**
 * cqm_cell_pass_lines() - Account for the lines of an RMID that changes hands
 * @t:		the table
 * @rmid:	a cell that no CPU has, and that has been read since one had
 * @to:		the key that the caller gives it next
 */
void cqm_cell_pass_lines(struct cqm_table *t, u32 rmid, const struct cqm_key *to)
{
	struct cqm_cell *cell = &t->cells[rmid];
	u32 foreign[CQM_MAX_PER_THREAD];
	u16 base = cell->key.base;
	unsigned int i;

	for (i = 0; i < to->nr; i++)
		foreign[i] = CQM_NEWCOMER;

	for (i = 0; i < cell->key.nr; i++) {
		u16 id = cell->key.ids[i];
		int at = cqm_key_index(to, id);

		if (at >= 0)
			foreign[at] = min(cell->foreign[i], cell->inherited);
		else
			leave_lines(t, &cqm_share(t, id)->ledger, rmid, cell->foreign[i]);
	}
	memcpy(cell->foreign, foreign, to->nr * sizeof(*foreign));

	if (base == to->base) {
		cell->base_foreign = min(cell->base_foreign, cell->inherited);
	} else {
		if (base != CQM_NO_BASE)
			leave_lines(t, &t->cells[base].ledger, rmid, cell->base_foreign);
		cell->base_foreign = CQM_NEWCOMER;
	}

	cqm_cell_set_inherited(t, cell, cell->unread ? t->size : cell->occupancy);
	cell->fetched_before = cell->fetched;
}

/* Read the RMIDs that hold the remnants. Returns the number of counters read. */
int cqm_ledger_read(struct cqm_table *t, struct cqm_ledger *ledger, struct cqm_scan *scan)
{
	unsigned int i, failed = 0;
	int reads = 0;

	ledger_trim(t, ledger);

	for (i = 0; i < ledger->nr; i++) {
		u32 rmid = ledger->remnants[i].rmid;

		if (t->cells[rmid].read_at < scan->began)
			reads += cqm_cell_read(t, rmid, BIT(CQM_OCCUPANCY), &failed);
	}

	scan->sum.failed |= failed & BIT(CQM_OCCUPANCY);

	return reads;
}

static void add_ledger(struct cqm_table *t, struct cqm_ledger *ledger, struct cqm_scan *scan)
{
	struct cqm_range *sum = &scan->sum.held;
	unsigned int i;

	if (likely(!ledger->nr && !ledger->untracked))
		return;

	ledger_trim(t, ledger);
	sum->most += ledger->untracked;

	for (i = 0; i < ledger->nr; i++) {
		const struct cqm_remnant *remnant = &ledger->remnants[i];
		const struct cqm_cell *cell = &t->cells[remnant->rmid];
		s64 least = 0;

		/* The reading, less the most that others can hold. */
		if (t->counts_fills && cell->read_at >= scan->began)
			least = clamp_t(s64, remnant->others_from - cell->evicted, 0, remnant->most);

		sum->least += least;
		sum->most += remnant->most;
		sum->rounding += min_t(u64, remnant->most - least, 2 * t->unit);
	}
}

static void add_cell(struct cqm_table *t, struct cqm_cell *cell, u32 foreign, struct cqm_scan *scan)
{
	struct cqm_range r, *sum = &scan->sum.held;

	/* The scan was paused, and the cell has come to this owner since it began. */
	if (cell->read_at < scan->began)
		return;

	r = cell_range(t, cell, foreign);
	sum->least += r.least;
	sum->most += r.most;
	sum->rounding += r.rounding;

	if (cell->state == CQM_BASE)
		add_ledger(t, &cell->ledger, scan);
}

/*
 * Add up what @scan has read for a monitor. That must happen in one go, or a
 * hand-over could move lines from a cell to the ledger, and count them twice.
 */
void cqm_range_add_share(struct cqm_table *t, struct cqm_share *share, struct cqm_scan *scan)
{
	unsigned int rmid = 0, left;

	for (left = share->nr_cells; left; left--, rmid++) {
		struct cqm_cell *cell;
		int at;

		rmid = find_next_bit(share->cells, t->nr_rmids, rmid);
		cell = &t->cells[rmid];
		/* A monitor that is not in the key watches the base. */
		at = cqm_key_index(&cell->key, share->owner->id);
		add_cell(t, cell, at < 0 ? cell->base_foreign : cell->foreign[at], scan);
	}

	add_ledger(t, &share->ledger, scan);
}

/* The same for @base and its cells. */
void cqm_range_add_base(struct cqm_table *t, u32 base, struct cqm_scan *scan)
{
	unsigned int rmid;

	add_cell(t, &t->cells[base], t->cells[base].base_foreign, scan);

	for_each_set_bit(rmid, t->borrowed, t->nr_rmids) {
		if (t->cells[rmid].key.base == base)
			add_cell(t, &t->cells[rmid], t->cells[rmid].base_foreign, scan);
	}
}

/* Is the occupancy of resctrl's group anything but the reading of its own RMID? */
bool cqm_base_is_split(struct cqm_table *t, u32 base)
{
	const struct cqm_cell *cell = &t->cells[base];

	return cell->nr_carved || cell->inherited || cell->ledger.nr || cell->ledger.untracked;
}
