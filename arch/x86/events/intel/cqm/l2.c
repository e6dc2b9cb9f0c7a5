// SPDX-License-Identifier: GPL-2.0
/*
 * The lines of an RMID that have yet to reach the L3.
 *
 * Behind an L3 that is not inclusive, a line goes from memory into a core's L2. It
 * counts as occupancy only once the L2 has evicted it, which can be after its RMID
 * has changed hands. A thread that runs in short turns would thus leave all its
 * lines in RMIDs that read zero.
 *
 * No counter shows such lines, but each was a recent fetch. A busy core turns its
 * L2 over in milliseconds and an idle one flushes it, so a fetch stops being recent
 * after one whole period. A period lasts at least half a second, or until the domain
 * has fetched half of its L3.
 */

#include <linux/jiffies.h>

#include "l2.h"

/* What the domain has fetched, with time counted as traffic. */
static u64 l2_clock(struct cqm_table *t)
{
	return t->fetched + get_jiffies_64() * t->bytes_per_jiffy;
}

/*
 * A pass that reads the bandwidth of all cells begins. If this returns true, the pass
 * calls cqm_cell_end_period() for each, and then cqm_table_begin_period().
 */
bool cqm_table_period_is_over(struct cqm_table *t)
{
	return t->l2_size && l2_clock(t) - t->period_began >= t->size / 2;
}

void cqm_cell_end_period(struct cqm_table *t, struct cqm_cell *cell)
{
	cell->last_period = min_t(u64, cell->fetched - cell->before_period, t->size);
	cell->before_period = cell->fetched;
}

/* Only now, as the traffic that the pass has found is from the old period. */
void cqm_table_begin_period(struct cqm_table *t)
{
	t->period_began = l2_clock(t);
}

/* No L2 has a line of @cell any more. */
void cqm_cell_forget_fetches(struct cqm_cell *cell)
{
	cell->last_period = 0;
	cell->before_period = cell->fetched;
}

/*
 * @cell reads @bytes now, which is less than before. Unwatched traffic does not move
 * the clock, but shows here: a cell that had fetched more than the L2s hold has lost
 * most of its lines since it last ran, so the L3 has about turned over.
 */
void cqm_cell_has_shrunk(struct cqm_table *t, struct cqm_cell *cell, u32 bytes)
{
	if (cell->state == CQM_BASE || cqm_cell_may_run(cell) || cell->unread)
		return;

	if (bytes < cell->occupancy / 2 && cqm_recent_fetches(cell) > t->l2_size)
		cqm_cell_forget_fetches(cell);
}

/* The most that the L2s can hold of the lines from before @cell's last hand-over. */
u32 cqm_inherited_in_l2(struct cqm_table *t, const struct cqm_cell *cell)
{
	u64 recent = cqm_recent_fetches(cell), since = cell->fetched - cell->fetched_before;

	return recent > since ? min_t(u64, recent - since, t->l2_size) : 0;
}
