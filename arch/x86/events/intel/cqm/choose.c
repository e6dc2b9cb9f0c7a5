// SPDX-License-Identifier: GPL-2.0
/*
 * Choosing the RMID for a key that is about to run. It gets the first of these:
 *
 *  1. its own RMID;
 *  2. a new one of its own, while few keys have one;
 *  3. the shared RMID that it had last time;
 *  4. another shared RMID of its class, a new one if there is stock;
 *  5. its base.
 *
 * This runs in a context switch, so it searches nothing. Each step looks at the key's
 * monitors, or at the head of a list. All else is left to the poll: see balance.c.
 */

#include "assigned.h"
#include "choose.h"
#include "count.h"
#include "member.h"
#include "stock.h"
#include "trace.h"

static u32 new_own(struct cqm_table *t, const struct cqm_key *key, const struct cqm_class *class)
{
	u32 rmid = 0;

	if (class->owed)
		rmid = cqm_stock_take(t, key, CQM_NEED_OWED, U32_MAX);
	else if (t->nr[CQM_OWN] >= cqm_own_limit(t))
		return 0;
	else if (t->crowded)
		rmid = cqm_stock_take(t, key, CQM_NEED_COMFORT, 0);
	else
		rmid = cqm_stock_take(t, key, CQM_NEED_NEW, U32_MAX);

	if (rmid) {
		cqm_own_start(t, rmid, key);
		trace_cqm_tier(t, rmid, class->narrowest->owner, 0);
	}

	return rmid;
}

/* An RMID for one more key of the class whose ring @first is in: a new one, or the next in turn. */
u32 cqm_class_spread(struct cqm_table *t, u32 first)
{
	struct cqm_cell *cell = &t->cells[first], *next = list_next_entry(cell, link);
	u32 rmid = 0;

	if (t->nr[CQM_SHARED] < cqm_shared_limit(t) && !hlist_empty(&t->pool))
		rmid = cqm_stock_take(t, &cell->key, CQM_NEED_RENEWAL, 0);
	if (rmid) {
		cqm_shared_start(t, rmid, cell->key.base, cell->sharing->class);
		return rmid;
	}

	list_rotate_left(&cell->link);

	return next->sharing->nr_seats <= cell->sharing->nr_seats ? next - t->cells : first;
}

/* The RMID where @share last became a member, if @key can still run there. Otherwise zero. */
static u32 last_cell(struct cqm_table *t, const struct cqm_share *share, const struct cqm_key *key)
{
	const struct cqm_cell *cell = &t->cells[share->last_cell];

	return cqm_cell_is_live(cell) && cell->key.base == key->base &&
	       cqm_key_index(&cell->key, share->owner->id) >= 0 ? share->last_cell : 0;
}

static u32 class_of_cell(struct cqm_table *t, u32 rmid)
{
	struct cqm_key key = t->cells[rmid].key;

	return cqm_key_classify(t, &key, U64_MAX).hash;
}

/* Let other keys use @rmid, which is live. The pool must not be empty. */
static u32 open_to_others(struct cqm_table *t, u32 rmid)
{
	if (t->cells[rmid].state != CQM_OWN)
		return rmid;

	/* Until the poll, its first key may run there from a cache, with no turn. */
	cqm_cell_start_sharing(t, &t->cells[rmid], class_of_cell(t, rmid));
	cqm_cell_set_state(t, rmid, CQM_SHARED);
	__set_bit(rmid, t->stale);

	return rmid;
}

/*
 * The first shared RMID of @class, or zero. A group but the default one has a base to spare.
 *
 * With no clean RMID left, a protected monitor lends one that it has, rather than share with
 * strangers. One of the same class harms nobody. Failing that, the oldest comes first.
 */
static u32 new_class(struct cqm_table *t, const struct cqm_key *key, const struct cqm_class *class)
{
	enum cqm_need need = class->protected || !key->base ? CQM_NEED_CLASS : CQM_NEED_PROMOTION;
	struct cqm_share *rarest = NULL, *oldest = NULL;
	unsigned int i;
	u32 rmid;

	if (hlist_empty(&t->pool))
		return 0;

	for (i = 0; i < key->nr && !cqm_stock_has(t, need); i++) {
		struct cqm_share *share = cqm_share(t, key->ids[i]);

		if (!share->protected || !last_cell(t, share, key))
			continue;
		if (!rarest || share->nr_cells < rarest->nr_cells)
			rarest = share;
		/* One that is in every key is a member wherever this one runs. */
		if (!share->owner->covers_all &&
		    (!oldest || share->owner->serial < oldest->owner->serial))
			oldest = share;
	}

	if (rarest && class_of_cell(t, rarest->last_cell) == class->hash)
		return open_to_others(t, rarest->last_cell);

	rmid = cqm_stock_take(t, key, need, U32_MAX);
	if (rmid)
		cqm_shared_start(t, rmid, key->base, class->hash);

	return rmid ?: oldest ? open_to_others(t, oldest->last_cell) : 0;
}

static bool is_of_class(const struct cqm_cell *cell, const struct cqm_key *key, u32 hash)
{
	return cell->state == CQM_SHARED && cell->sharing->class == hash &&
	       cell->key.base == key->base;
}

static u32 choose_shared(struct cqm_table *t, const struct cqm_key *key,
			 const struct cqm_class *class)
{
	const struct cqm_place *place = &class->narrowest->seat.now;
	u32 rmid = place->rmid;

	if (place->taken) {
		rmid = t->cells[rmid].sharing->heir ?: rmid;
		if (is_of_class(&t->cells[rmid], key, class->hash))
			return rmid;
	}

	rmid = cqm_class_lookup(t, key->base, class->hash);
	if (rmid)
		return cqm_class_spread(t, rmid);

	/* A base is never renewed, so even the RMIDs of unprotected keys are better. */
	return new_class(t, key, class) ?: cqm_class_lookup(t, key->base, key->base) ?: key->base;
}

/**
 * cqm_table_choose() - Find the RMID for a key
 * @t:		the table
 * @turn:	no turn that is running. It has the key, which this may shorten, and gets the RMID.
 *
 * Return: true if other keys may use the RMID too. The caller loads it, and then
 * calls cqm_table_enter() before it drops the lock.
 */
bool cqm_table_choose(struct cqm_table *t, struct cqm_turn *turn)
{
	struct cqm_key *key = &turn->key;
	struct cqm_class class;
	struct cqm_cell *cell;
	struct cqm_seat *seat;

	lockdep_assert_held(&t->lock);

	if (t->cells[key->base].state != CQM_BASE)
		key->base = 0;

	class = cqm_key_classify(t, key, U64_MAX);
	if (!key->nr) {
		turn->rmid = key->base;
		cqm_cell_join(t, key->base, key);
		return false;
	}

	turn->rmid = cqm_table_lookup(t, key) ?: new_own(t, key, &class);
	if (turn->rmid)
		return false;

	turn->rmid = choose_shared(t, key, &class);
	turn->seat = class.narrowest->owner->id;
	turn->serial = class.serial;

	/* While every task is watched, nobody runs on a base unseen, so it can have members. */
	cell = &t->cells[turn->rmid];
	if (cell->state == CQM_BASE && class.covers_all && !cell->key.nr &&
	    !cell->sharing->nr_guests)
		cell->sharing->unused = !cqm_cell_read(t, turn->rmid, BIT(CQM_OCCUPANCY));

	seat = &class.narrowest->seat;
	if (!seat->now.taken)
		trace_cqm_tier(t, turn->rmid, class.narrowest->owner, 0);
	cqm_seat_set_key(t, seat, key, class.serial);
	cqm_seat_move(t, seat, turn->rmid);

	if (t->nr_counters)
		cqm_counters_attach(t, turn->rmid);

	return true;
}

/*
 * This CPU has loaded the RMID of @turn. If that is @timed, it lasts until cqm_turn_end().
 * The idle task's is not, or it would get a part of what the other CPUs move.
 */
void cqm_table_enter(struct cqm_table *t, struct cqm_turn *turn, bool timed)
{
	struct cqm_place *place = &cqm_share(t, turn->seat)->seat.now;

	/* In this order, what has passed so far is not charged to the new key's monitors. */
	if (timed)
		cqm_turn_begin(t, turn);
	else if (!place->joined)
		cqm_cell_read_shared(t, turn->rmid);
	if (!place->joined)
		cqm_cell_join(t, turn->rmid, &turn->key);
	place->joined = true;
}
