// SPDX-License-Identifier: GPL-2.0
/*
 * Keeping RMIDs ready, so that a context switch need not read a counter.
 *
 * A spare is an RMID that no CPU has and whose counters have been read since one
 * had. It can be handed over as it is. When few are left, a worker reads how much
 * each cell holds, and parks the emptiest. A parked cell whose key runs again
 * before anybody needs its RMID has lost nothing.
 *
 * An RMID becomes clean only if it is left alone until its lines are evicted.
 * So while too few are clean, some spares rest.
 */

#include <linux/string.h>

#include "count.h"
#include "handover.h"
#include "l2.h"
#include "protect.h"
#include "spare.h"
#include "victim.h"

/* How many more RMIDs should rest. Negative if too many do. */
static int rest_wanted(struct cqm_table *t)
{
	return cqm_table_clean_needed(t) - t->nr_clean - t->nr_resting;
}

/* As cqm_cell_is_last(), and count the work, which is much for a long key. */
static bool is_last(struct cqm_table *t, const struct cqm_cell *cell)
{
	t->steps += cell->class.oldest[0] ? cell->key.nr / 4 : 0;

	return cqm_cell_is_last(t, cell);
}

static void consider_rest(struct cqm_table *t, u32 rmid)
{
	struct cqm_cell *cell = &t->cells[rmid];

	/* A protected monitor's key would need a clean one in exchange. */
	if (test_bit(rmid, t->spare) && rest_wanted(t) > 0 &&
	    (cell->state != CQM_PARKED || !is_last(t, cell)))
		cqm_cell_claim(t, rmid, CQM_RESTING);
	else if (cell->claim == CQM_RESTING && rest_wanted(t) < 0)
		cqm_cell_claim(t, rmid, CQM_UNCLAIMED);
}

/* Read a cell that no CPU has, and free it if it is empty. */
static void cell_settle(struct cqm_table *t, u32 rmid)
{
	struct cqm_cell *cell = &t->cells[rmid];

	if (cqm_cell_read(t, rmid, t->events | BIT(CQM_OCCUPANCY)))
		return;

	if (!cqm_cell_lines(t, cell)) {
		cqm_cell_set_inherited(t, cell, 0);
		cqm_cell_forget_fetches(cell);
		t->handovers += cell->state == CQM_PARKED;
		cqm_cell_clear_key(t, rmid, CQM_CLEAN);
	} else if (!cell->key.nr && cell->key.base == CQM_NO_BASE) {
		cqm_cell_set_inherited(t, cell, cqm_cell_lines(t, cell));
		cqm_cell_clear_key(t, rmid, CQM_DIRTY);
	}
}

/*
 * An idle cell can empty with no switch to notice, and its key would then fill it
 * again. Returns true if spares are wanted so that such cells become clean.
 */
bool cqm_table_want_clean(struct cqm_table *t)
{
	if (t->nr_clean >= t->nr_owed || !t->nr[CQM_LIVE])
		return false;

	WRITE_ONCE(t->wants_spares, true);

	return true;
}

/* One RMID's turn in CQM_SCAN_REAP. */
void cqm_cell_reap(struct cqm_table *t, u32 rmid)
{
	struct cqm_cell *cell = &t->cells[rmid];
	u32 evt;

	switch (cell->state) {
	case CQM_UNKNOWN:
		cqm_for_each_evt(evt, t->events & CQM_BANDWIDTH)
			cqm_cell_reset(t, rmid, evt);
		/* It has been through resctrl's limbo. */
		cqm_cell_forget_fetches(cell);
		cell_settle(t, rmid);
		break;
	case CQM_CLOSING:
		if (cqm_cell_try_park(t, rmid))
			cell_settle(t, rmid);
		break;
	case CQM_DIRTY:
	case CQM_PARKED:
	case CQM_DRAINING:
		cell_settle(t, rmid);
		/* One that its key may want back rests only if RMIDs are being handed over. */
		if (cell->state != CQM_PARKED)
			consider_rest(t, rmid);
		break;
	default:
		/* A lower reading narrows the ranges of all who have had the RMID. */
		if (cell->inherited)
			cqm_cell_read_occupancy(t, rmid);
		break;
	}
}

/* Would the class of @cell still have an RMID for each CPU without it? */
static bool class_can_spare(struct cqm_table *t, const struct cqm_cell *cell)
{
	unsigned int rmid, nr = 0, seen = 0;

	if (is_last(t, cell))
		return false;

	for_each_set_bit(rmid, t->borrowed, t->nr_rmids) {
		const struct cqm_cell *other = &t->cells[rmid];

		nr += other->class.hash == cell->class.hash && other->claim == CQM_UNCLAIMED;

		/* The search must be short. Another cell's class may do better. */
		if (nr > t->nr_cpus || ++seen == CQM_BATCH)
			break;
	}
	t->steps += seen / 2;

	return nr > t->nr_cpus;
}

/* The harm if those who want spares take @cell. */
static u64 harm_as_spare(struct cqm_table *t, const struct cqm_cell *cell)
{
	if (!cqm_cell_has_key(cell) || cell->claim != CQM_UNCLAIMED)
		return CQM_HARM_TOO_MUCH;

	/* A class that has too few can get more only if another lets some drain. */
	if (cell->class.hash == t->wanted_class || (rest_wanted(t) > 0 && class_can_spare(t, cell)))
		return cqm_harm_in_class(t, cell);

	/* An empty one becomes clean, whoever had it. */
	return cqm_cell_estimate(t, cell) || is_last(t, cell) ? CQM_HARM_TOO_MUCH : 0;
}

/* As a floating-point number: the position of the highest bit, and the next few bits. */
static unsigned int rank_of(u32 bytes)
{
	unsigned int shift = max(fls(bytes) - CQM_RANK_BITS - 1, 0);

	return (shift << CQM_RANK_BITS) + (bytes >> shift);
}

/* The most bytes that have @rank. */
static u32 top_of(unsigned int rank)
{
	unsigned int shift = max_t(int, (rank >> CQM_RANK_BITS) - 1, 0);

	return ((u64)(rank - (shift << CQM_RANK_BITS) + 1) << shift) - 1;
}

/* One RMID's turn in CQM_SCAN_RANK. */
void cqm_cell_rank(struct cqm_table *t, u32 rmid)
{
	struct cqm_cell *cell = &t->cells[rmid];
	unsigned int events = BIT(CQM_OCCUPANCY);
	u64 harm;

	if (cell->state == CQM_UNKNOWN || cell->state == CQM_CLEAN)
		return;

	/* Only its fetches tell what a cell that has run has in the L2s. */
	if (t->l2_size && cqm_cell_may_run(cell))
		events |= t->events & BIT(CQM_TOTAL);

	if (cqm_cell_read(t, rmid, events) & BIT(CQM_OCCUPANCY))
		return;

	/* The read has shown what it filled, however long it ran. */
	WRITE_ONCE(cell->ran_us, min_t(u32, READ_ONCE(cell->ran_us), CQM_LONG_US) / 4);
	cqm_cell_weigh(t, cell);
	if (!cell->occupancy && !cqm_cell_may_run(cell))
		cell_settle(t, rmid);

	harm = harm_as_spare(t, cell);
	if (harm < CQM_HARM(CQM_HARM_HEAVY, 0)) {
		t->ranks[rank_of(harm)].cells++;
		t->ranks[rank_of(harm)].spares += test_bit(rmid, t->spare);
	}
}

/* CQM_SCAN_RANK has read every cell. Find the occupancy below which enough of them are. */
void cqm_table_ranked(struct cqm_table *t)
{
	unsigned int rank, nr = 0;

	/* A CPU that looks its next RMID up afresh also notes how long it runs. */
	t->ops->find_loaded(t, t->loaded);

	/* Wherever they are, they are inherited lines. */
	t->adopted = min(t->adopted, t->inherited);

	t->nr_at_hand = 0;
	t->spare_limit = 0;
	for (rank = 0; rank < CQM_NR_RANKS && nr < cqm_spares_wanted(t); rank++) {
		if (!t->ranks[rank].cells)
			continue;
		nr += t->ranks[rank].cells;
		t->nr_at_hand += t->ranks[rank].spares;
		t->spare_limit = top_of(rank);
	}
	memset(t->ranks, 0, sizeof(t->ranks));
}

static bool should_park(struct cqm_table *t, const struct cqm_cell *cell)
{
	if (harm_as_spare(t, cell) <= t->spare_limit)
		return true;

	/* Every cell is busy, but a protected monitor is waiting for an RMID. */
	return !t->spare_limit && t->nr_clean + t->nr_resting < t->nr_owed &&
	       cell->claim == CQM_UNCLAIMED && class_can_spare(t, cell);
}

/* One RMID's turn in CQM_SCAN_PARK. */
void cqm_cell_make_spare(struct cqm_table *t, u32 rmid)
{
	struct cqm_cell *cell = &t->cells[rmid];
	bool enough = t->nr_at_hand + cqm_table_clean_surplus(t) >= cqm_spares_wanted(t);

	/* Weighing the harm is as much work again as the look at a cell. */
	t->steps++;

	if ((enough && rest_wanted(t) <= 0) || !cqm_cell_may_run(cell) ||
	    !should_park(t, cell) || !cqm_cell_try_park(t, rmid))
		return;

	cell_settle(t, rmid);
	consider_rest(t, rmid);
	t->nr_at_hand += test_bit(rmid, t->spare);
}
