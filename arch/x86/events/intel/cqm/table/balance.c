// SPDX-License-Identifier: GPL-2.0
/*
 * The poll's part of the policy: moving keys between own and shared RMIDs, and renewing RMIDs.
 *
 * A key's score is the lines that it holds plus its recent bandwidth. The highest scores get
 * own RMIDs. To renew an RMID is to move its keys to a clean one, its heir, and let it drain.
 * Only that ends the range of a guest that has gone idle or has been promoted.
 *
 * The lock is held for one cell or seat at a time, so each step looks again at what it acts on.
 */

#include <linux/math64.h>
#include <linux/slab.h>

#include "balance.h"
#include "choose.h"
#include "drain.h"
#include "stock.h"
#include "trace.h"

struct ranking {
	struct cqm_rank	*ranks;
	unsigned int	nr;
	u64		to_beat;	/* for seats: the lowest score of an own RMID */
};

static void rank(struct ranking *r, u32 id, u64 score)
{
	r->ranks[r->nr++] = (struct cqm_rank){ .id = id, .score = score };
}

/* A seat is taken to hold its weight's part of the RMID, and no less than an equal part. */
static u64 seat_score(struct cqm_table *t, const struct cqm_seat *seat)
{
	const struct cqm_cell *cell = &t->cells[seat->now.rmid];
	u64 held = div64_u64((u64)cell->occupancy * seat->now.weight,
			     cell->sharing->seated.weight ?: 1);

	return max_t(u64, held, cell->occupancy / cell->sharing->nr_seats) +
	       (u64)seat->recent * CQM_LINE;
}

/* It takes twice the score, so that equal keys do not take turns. Small scores are noise. */
static bool displaces(struct cqm_table *t, u64 score, u64 other)
{
	return score >= 2 * (other + cqm_negligible(t));
}

/* Move @seat to its RMID's heir, and on to another RMID if that has under half as many seats. */
static void seat_keep_up(struct cqm_table *t, struct cqm_tally *tally, void *unused)
{
	struct cqm_seat *seat = &tally->seat;
	const struct cqm_cell *cell;
	u32 rmid, other;

	if (!seat->now.taken)
		return;

	rmid = t->cells[seat->now.rmid].sharing->heir ?: seat->now.rmid;
	cell = &t->cells[rmid];
	if (cell->state != CQM_SHARED || cell->key.base != seat->key.base)
		return;

	if (rmid != seat->now.rmid)
		cqm_seat_move(t, seat, rmid);
	if (cell->sharing->nr_seats < 2)
		return;

	other = cqm_class_spread(t, cqm_class_lookup(t, cell->key.base, cell->sharing->class));
	if (2 * t->cells[other].sharing->nr_seats < cell->sharing->nr_seats)
		cqm_seat_move(t, seat, other);
}

static void rank_seat(struct cqm_table *t, struct cqm_tally *tally, void *arg)
{
	struct cqm_seat *seat = &tally->seat;
	struct ranking *seats = arg;

	if (seat->now.taken && cqm_table_lookup(t, &seat->key))
		cqm_seat_leave(t, seat);
	if (seat->now.taken) {
		u64 score = seat_score(t, seat);

		if (t->states.nr[CQM_OWN] < cqm_own_limit(t) || displaces(t, score, seats->to_beat))
			rank(seats, tally->ident->id, score);
	}
	cqm_seat_fade(t, seat);
}

/*
 * May the own @rmid be taken from its key? Not if a protected monitor would have nowhere
 * to go, nor from the root cgroup's own tasks: those include each CPU's idle task.
 */
static struct cqm_ident *may_demote(struct cqm_table *t, u32 rmid)
{
	struct cqm_key key = t->cells[rmid].key;
	struct cqm_class class;

	if (t->cells[rmid].state != CQM_OWN || cqm_is_anchor(t, rmid))
		return NULL;

	class = cqm_key_classify(t, &key, U64_MAX);
	if (!key.nr || class.narrowest->ident->covers_all ||
	    (class.protected && !cqm_class_lookup(t, key.base, class.hash)))
		return NULL;

	return class.narrowest->ident;
}

static void demote(struct cqm_table *t, const struct cqm_rank *own)
{
	struct cqm_ident *ident = may_demote(t, own->id);

	if (ident) {
		cqm_cell_close(t, own->id);
		t->handovers++;
		trace_cqm_tier(t, own->id, ident, own->score);
	}
}

static void renew_first(struct cqm_table *t, const struct cqm_place *place)
{
	if (place->taken) {
		cqm_cell_mark_stale(t, place->rmid);
		t->cells[place->rmid].age = U16_MAX;
	}
}

/* Returns false if the key of the seat has got no RMID. */
static bool promote(struct cqm_table *t, const struct cqm_rank *shared)
{
	struct cqm_tally *tally = cqm_tally(t, shared->id);
	struct cqm_seat *seat = &tally->seat;
	struct cqm_key key = seat->key;
	u32 rmid;

	cqm_key_classify(t, &key, seat->serial);
	if (!seat->now.taken || !key.nr || t->cells[key.base].state != CQM_BASE ||
	    cqm_table_lookup(t, &key))
		return false;

	rmid = cqm_stock_take(t, &key, CQM_NEED_PROMOTION,
			      min_t(u64, shared->score / 16, cqm_tolerance_of(t->size)));
	if (!rmid)
		return false;

	cqm_own_start(t, rmid, &key);
	t->cells[rmid].recent = cqm_add_lines(0, shared->score);
	trace_cqm_tier(t, rmid, tally->ident, shared->score);

	/* The key may be running now, and stays a guest until its shared RMIDs are renewed. */
	renew_first(t, &seat->now);
	renew_first(t, &seat->before);
	cqm_seat_leave(t, seat);

	return true;
}

/* The own RMIDs that leave room for the shared ones, and a stock for the next large key. */
static unsigned int own_limit(struct cqm_table *t)
{
	unsigned int live = cqm_live_limit(t, CQM_NEED_PROMOTION);

	if (!t->seats.crowded)
		return cqm_own_limit(t);

	return min(cqm_own_limit(t), live - min(live, t->states.nr[CQM_SHARED]));
}

/* Both rankings are sorted. */
static void change_tiers(struct cqm_table *t, const struct ranking *own, struct ranking *seats)
{
	const struct cqm_rank *least = own->ranks, *end = own->ranks + own->nr;

	for (; least < end && t->states.nr[CQM_OWN] > own_limit(t); least++) {
		cqm_locked(t)
			demote(t, least);
	}

	while (seats->nr--) {
		const struct cqm_rank *most = &seats->ranks[seats->nr];

		cqm_locked(t) {
			if (t->states.nr[CQM_OWN] < own_limit(t))
				promote(t, most);
			else if (least == end || !displaces(t, most->score, least->score))
				seats->nr = 0;
			else if (promote(t, most))
				demote(t, least++);
		}
	}
}

static void renew_shared(struct cqm_table *t, u32 rmid)
{
	struct cqm_cell *cell = &t->cells[rmid];
	struct cqm_sharing *sharing = cell->sharing;
	u32 heir;

	/* Too many are shared, as after a mkdir. Its keys go to the others of its class. */
	if (!list_empty(&cell->link) && t->states.nr[CQM_SHARED] > cqm_shared_limit(t) &&
	    !cqm_is_anchor(t, rmid)) {
		cqm_cell_close(t, rmid);
		return;
	}

	if ((!sharing->nr_guests && !cell->slack) || hlist_empty(&t->memory.pool))
		return;

	heir = cqm_stock_take(t, &cell->key, CQM_NEED_RENEWAL,
			      sharing->nr_guests ? cqm_negligible(t) : 0);
	if (!heir)
		return;

	cqm_shared_start(t, heir, cell->key.base, sharing->class);
	if (cqm_is_anchor(t, rmid))
		cqm_cell_join(t, heir, &cell->key);
	sharing->heir = heir;
	cqm_cell_close(t, rmid);
	t->handovers++;
}

/* Slack is seen to leave only when the RMID empties, so move a key that has some to a clean one. */
static void renew_own(struct cqm_table *t, u32 rmid)
{
	struct cqm_cell *cell = &t->cells[rmid];
	u32 heir = cell->slack ? cqm_stock_take(t, &cell->key, CQM_NEED_COMFORT, 0) : 0;

	if (heir) {
		cqm_cell_close(t, rmid);
		cqm_own_start(t, heir, &cell->key);
		t->cells[heir].recent = cqm_add_lines(cell->recent, cell->occupancy);
		t->handovers++;
	}
}

/*
 * Without the shared @cell, would the default group's next key have to run on its base? That
 * never drains, so the key's range would never end. Once no key has an own RMID, those are
 * spares, and the last monitor that needed any may have gone.
 */
static bool is_last_resort(struct cqm_table *t, const struct cqm_cell *cell)
{
	struct cqm_key key = cell->key;
	struct cqm_class class = cqm_key_classify(t, &key, U64_MAX);

	return t->states.nr[CQM_OWN] && !key.base && list_empty(&cell->link) &&
	       cqm_common_rmid(t, 0, &class) == cell - t->cells &&
	       !cqm_stock_has(t, CQM_NEED_CLASS) && cqm_stock_size(t) >= t->members.nr_owed;
}

/* Close the shared RMIDs that no key goes to, and renew the others, the oldest first. */
static void renew(struct cqm_table *t, struct ranking *r)
{
	unsigned int rmid, i;

	r->nr = 0;
	for_each_set_bit(rmid, t->states.borrowed, t->nr_rmids) {
		struct cqm_cell *cell = &t->cells[rmid];

		if (READ_ONCE(cell->state) != CQM_SHARED && !READ_ONCE(cell->slack))
			continue;

		cqm_locked(t) {
			if (cell->state == CQM_SHARED && !cell->sharing->nr_seats &&
			    !cqm_is_anchor(t, rmid) && !is_last_resort(t, cell))
				cqm_cell_close(t, rmid);
			else if (cqm_cell_is_live(cell))
				rank(r, rmid, U16_MAX - cell->age);
		}
	}
	cqm_ranks_sort(r->ranks, r->nr);

	for (i = 0; i < r->nr; i++) {
		rmid = r->ranks[i].id;
		cqm_locked(t) {
			if (t->cells[rmid].state == CQM_SHARED)
				renew_shared(t, rmid);
			else if (t->cells[rmid].state == CQM_OWN)
				renew_own(t, rmid);
		}
	}
}

/* Do the seats of @cell claim far more lines than it has? On a quiet cache they never do. */
static bool weights_are_stale(struct cqm_table *t, const struct cqm_cell *cell)
{
	return cell->sharing->seated.weight * CQM_LINE > 2ULL * cell->occupancy + cqm_negligible(t);
}

static void rank_cells(struct cqm_table *t, struct ranking *own)
{
	unsigned int rmid;

	for_each_set_bit(rmid, t->states.known, t->nr_rmids) {
		struct cqm_cell *cell = &t->cells[rmid];

		if (READ_ONCE(cell->state) == CQM_CLEAN)
			continue;

		cqm_locked(t) {
			if (t->seats.nr && may_demote(t, rmid))
				rank(own, rmid, cell->occupancy + (u64)cell->recent * CQM_LINE);
			cell->recent /= 2;
			cell->age += cell->age < U16_MAX;
			if (cell->sharing)
				cell->sharing->fading = weights_are_stale(t, cell);
		}
	}
}

void cqm_table_balance(struct cqm_table *t)
{
	struct ranking own = {}, seats = {};

	cqm_table_restock(t);
	cqm_table_fit_pool(t);

	/* Without memory, all stays as it is until the next poll. */
	own.ranks = kvmalloc_array(t->nr_rmids + t->memory.nr_tallies, sizeof(*own.ranks),
				   GFP_KERNEL | __GFP_NOWARN);
	if (!own.ranks)
		return;
	seats.ranks = own.ranks + t->nr_rmids;

	rank_cells(t, &own);
	cqm_ranks_sort(own.ranks, own.nr);
	seats.to_beat = own.nr ? own.ranks[0].score : 0;
	if (t->seats.nr || t->members.nr_guests)
		cqm_table_visit_tallies(t, rank_seat, &seats);

	cqm_locked(t)
		cqm_stock_review(t);

	cqm_ranks_sort(seats.ranks, seats.nr);
	change_tiers(t, &own, &seats);
	if (t->seats.nr)
		cqm_table_visit_tallies(t, seat_keep_up, NULL);
	renew(t, &own);
	cqm_table_unload(t);

	kvfree(own.ranks);
}
