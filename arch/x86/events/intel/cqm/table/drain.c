// SPDX-License-Identifier: GPL-2.0
/*
 * Getting RMIDs back into the stock.
 *
 * An RMID that has been closed counts for its members and guests until it reads zero,
 * and is then clean. Meanwhile it is a spare for its own base, unless it has visitors.
 */

#include <linux/bitmap.h>
#include <linux/jiffies.h>
#include <linux/slab.h>
#include <linux/sort.h>

#include "assigned.h"
#include "count.h"
#include "drain.h"
#include "member.h"
#include "range.h"
#include "reassign.h"
#include "seat.h"
#include "stock.h"

/* Time for a busy core to pass the last lines of an RMID from its L2 to the L3. */
#define CQM_L2_TIME	(HZ / 2)

/* As many spares as can be put in order at once, with interrupts off. */
#define CQM_MAX_SPARES	256

static int rank_cmp(const void *a, const void *b)
{
	u64 x = ((const struct cqm_rank *)a)->score, y = ((const struct cqm_rank *)b)->score;

	return (x > y) - (x < y);
}

/* The lowest score first. */
void cqm_ranks_sort(struct cqm_rank *ranks, unsigned int nr)
{
	sort(ranks, nr, sizeof(*ranks), rank_cmp, NULL);
}

/* The first read of a borrowed RMID. It has been through resctrl's limbo. */
static void cell_read_new(struct cqm_table *t, u32 rmid)
{
	struct cqm_cell *cell = &t->cells[rmid];
	u32 evt;

	cqm_for_each_evt(evt, t->events & CQM_BANDWIDTH)
		cqm_cell_reset(t, rmid, evt);
	if (cqm_cell_read(t, rmid, t->events | BIT(CQM_OCCUPANCY)))
		return;

	if (cqm_cell_has_visitors(cell))
		cqm_cell_set_state(t, rmid, CQM_DRAINING);
	else
		cqm_cell_empty(t, rmid, cell->occupancy ? CQM_DIRTY : CQM_CLEAN);
	cell->settled = cell->state != CQM_CLEAN;
}

/* One RMID's part of CQM_SCAN_POLL: read what cqm_table_restock() and balance.c go by. */
void cqm_cell_poll(struct cqm_table *t, u32 rmid)
{
	struct cqm_cell *cell = &t->cells[rmid];

	switch (cell->state) {
	case CQM_UNKNOWN:
		cell_read_new(t, rmid);
		return;
	case CQM_DIRTY:
	case CQM_DRAINING:
		if (!cell->settled)
			cell->moved_at = cqm_moved_mib(t);
		cell->settled = !cqm_cell_read(t, rmid, t->events | BIT(CQM_OCCUPANCY));
		return;
	case CQM_BASE:
		/*
		 * Unwatched traffic counts for cqm_turned_over() too. AMD's bases are left
		 * alone: their first read is Unavailable, and resctrl must get that one.
		 */
		if (t->rounding && !t->pooled)
			cqm_cell_read(t, rmid, t->events & BIT(t->judged));
		break;
	default:
		break;
	}

	if (cell->slack || cqm_cell_has_visitors(cell) || (cell->state == CQM_OWN && t->seats.nr))
		cqm_cell_read(t, rmid, BIT(CQM_OCCUPANCY));
	if (cell->sharing)
		cqm_turns_settle(t, cell);
}

static bool may_be_in_l2(struct cqm_table *t, const struct cqm_cell *cell)
{
	return !t->inclusive && cell->state == CQM_DRAINING &&
	       (u32)jiffies - cell->since < CQM_L2_TIME;
}

/* Is resctrl waiting for @cell, or are clean RMIDs short? */
static bool is_wanted(struct cqm_table *t, const struct cqm_cell *cell)
{
	return cell->reserved || (t->memory.nr_tallies && !cqm_stock_has(t, CQM_NEED_RENEWAL));
}

/* Has @cell drained? Unless it is wanted, it waits while rounding may hide lines in it. */
static bool is_empty(struct cqm_table *t, const struct cqm_cell *cell)
{
	/* Many RMIDs that each read zero can hide much between them. */
	bool hides = (u64)t->states.nr[CQM_DRAINING] * t->rounding > cqm_tolerance_of(t->size) &&
		     cqm_cell_may_hide(t, cell);

	return cell->settled && !cell->occupancy && !may_be_in_l2(t, cell) &&
	       (!hides || is_wanted(t, cell));
}

static bool is_nearly_empty_and_wanted(struct cqm_table *t, const struct cqm_cell *cell)
{
	return cell->settled && cell->occupancy <= cqm_negligible(t) && !may_be_in_l2(t, cell) &&
	       is_wanted(t, cell);
}

/* Has @cell drained so far that its guests can leave? Only then can it be clean or a spare. */
static bool is_spent(struct cqm_table *t, const struct cqm_cell *cell)
{
	if (!cqm_cell_has_visitors(cell) || cell->sharing->running.weight)
		return false;
	if (cell->state == CQM_ABSENT)
		return !cell->occupancy;

	return is_empty(t, cell) || is_nearly_empty_and_wanted(t, cell);
}

static void leave_chosen(struct cqm_table *t, struct cqm_tally *tally, void *unused)
{
	u32 losses[CQM_NR_BW + 1] = {};
	unsigned int rmid;
	bool left = false;

	cqm_seat_vacate(t, &tally->seat, t->chosen);
	if (!tally->nr_visited)
		return;

	for_each_and_bit(rmid, tally->cells, t->chosen, t->nr_rmids) {
		if (cqm_is_guest(tally, &t->cells[rmid])) {
			cqm_guest_leave(t, tally, rmid);
			left = true;
		}
	}
	if (left)
		cqm_tally_update(t, tally, losses);
}

/* Free the RMID if it is empty. Returns true if it is a spare instead. */
static bool cell_restock(struct cqm_table *t, u32 rmid)
{
	struct cqm_cell *cell = &t->cells[rmid];

	if (cell->state == CQM_ABSENT && !cqm_cell_has_visitors(cell)) {
		cqm_cell_stop_sharing(t, rmid);
		return false;
	}

	/* In mbm_event mode, keys need its counters more than its last write-backs do. */
	if (t->assigned.nr && is_nearly_empty_and_wanted(t, cell) && !cqm_uncounted_events(t, rmid))
		cqm_counters_retire(t, rmid);

	if (!cell->settled || cqm_cell_has_visitors(cell))
		return false;

	if (is_empty(t, cell)) {
		struct cqm_cell *base = cqm_cell_base(t, cell);

		if (base && is_wanted(t, cell))
			cqm_hidden_add(t, &base->sharing->hidden, cell);
		cqm_cell_empty(t, rmid, CQM_CLEAN);
		return false;
	}

	cqm_cell_stop_sharing(t, rmid);
	if (cell->state == CQM_DRAINING && cell->key.base == CQM_NO_BASE && !cell->key.nr &&
	    cell->occupancy)
		cqm_cell_empty(t, rmid, CQM_DIRTY);

	/* One with no base may go to any group, so hold it to resctrl's default threshold. */
	return !cell->reserved &&
	       (cell->key.base != CQM_NO_BASE || cell->occupancy <= t->size / t->nr_rmids);
}

/*
 * The spare with the lowest score is reused first. Lines that may yet come from an L2 count,
 * but a spare that is past the tolerance already comes last: a plain read of it would fail.
 */
static u64 spare_score(struct cqm_table *t, const struct cqm_cell *cell)
{
	u64 score = cell->occupancy;

	if (may_be_in_l2(t, cell))
		score += (u64)cell->recent * CQM_LINE;

	return cell->occupancy > cqm_tolerance_of(t->size) ? score | BIT_ULL(63) : score;
}

/* Put @spares at the front of their lists, in the order that they have: by spare_score(). */
static void list_spares(struct cqm_table *t, const struct cqm_rank *spares, unsigned int nr)
{
	unsigned long flags;

	raw_spin_lock_irqsave(&t->lock, flags);
	for (nr = min(nr, CQM_MAX_SPARES); nr--;)
		cqm_stock_add_spare(t, spares[nr].id);
	raw_spin_unlock_irqrestore(&t->lock, flags);
}

/* After CQM_SCAN_POLL. */
void cqm_table_restock(struct cqm_table *t)
{
	struct cqm_rank *spares;
	unsigned int rmid, nr = 0;

	bitmap_zero(t->chosen, t->nr_rmids);
	for_each_set_bit(rmid, t->states.known, t->nr_rmids) {
		if (!READ_ONCE(t->cells[rmid].sharing))
			continue;
		cqm_locked(t)
			__assign_bit(rmid, t->chosen, is_spent(t, &t->cells[rmid]));
	}
	if (!bitmap_empty(t->chosen, t->nr_rmids))
		cqm_table_visit_tallies(t, leave_chosen, NULL);

	/* Without memory, the lists of spares stay as they are. */
	spares = kvmalloc_array(t->nr_rmids, sizeof(*spares), GFP_KERNEL | __GFP_NOWARN);

	for_each_set_bit(rmid, t->states.known, t->nr_rmids) {
		const struct cqm_cell *cell = &t->cells[rmid];
		u8 state = READ_ONCE(cell->state);

		if (state != CQM_DRAINING && state != CQM_DIRTY && state != CQM_ABSENT)
			continue;

		cqm_locked(t) {
			if (!cell_restock(t, rmid) || !spares)
				break;
			spares[nr].id = rmid;
			spares[nr++].score = spare_score(t, cell);
		}
	}

	cqm_ranks_sort(spares, nr);
	list_spares(t, spares, nr);
	kvfree(spares);
}

/* May resctrl have @rmid, which is reserved? It takes one with @threshold bytes for empty. */
bool cqm_cell_can_return(struct cqm_table *t, u32 rmid, u32 threshold)
{
	const struct cqm_cell *cell = &t->cells[rmid];

	if (cell->state == CQM_CLEAN)
		return true;
	if (cell->state == CQM_DIRTY)
		return cell->occupancy <= threshold;

	return cell->settled && !cell->occupancy && !cqm_cell_has_visitors(cell);
}

static void cell_evict(struct cqm_table *t, u32 rmid)
{
	static const struct cqm_key nobody;
	struct cqm_cell *cell = &t->cells[rmid];

	if (cell->state == CQM_BASE) {
		cqm_cell_reuse(t, rmid, &nobody);
		memset(cell->sharing->cell_bytes, 0, sizeof(cell->sharing->cell_bytes));
	} else {
		cqm_cell_reserve(t, rmid, false);
		cqm_cell_empty(t, rmid, CQM_ABSENT);
	}

	/* resctrl counts from zero when the domain is back. */
	memset(cell->last, 0, sizeof(cell->last));
	memset(cell->last_at, 0, sizeof(cell->last_at));
	cell->seen = 0;
}

/* The domain has no CPU left: forget all lines, and give up the borrowed RMIDs. */
void cqm_table_evict(struct cqm_table *t)
{
	unsigned int rmid;

	for (rmid = 0; rmid < t->nr_rmids; rmid++) {
		cqm_locked(t) {
			t->cells[rmid].occupancy = 0;
			cqm_cell_set_slack(t, &t->cells[rmid], 0);
		}
	}

	bitmap_fill(t->chosen, t->nr_rmids);
	cqm_table_visit_tallies(t, leave_chosen, NULL);

	for (rmid = 0; rmid < t->nr_rmids; rmid++) {
		cqm_locked(t)
			cell_evict(t, rmid);
	}
}
