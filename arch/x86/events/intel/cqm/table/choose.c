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
	else if (t->states.nr[CQM_OWN] >= cqm_own_limit(t))
		return 0;
	else if (t->seats.crowded)
		rmid = cqm_stock_take(t, key, CQM_NEED_COMFORT, 0);
	else
		rmid = cqm_stock_take(t, key, CQM_NEED_NEW, U32_MAX);

	if (rmid) {
		cqm_own_start(t, rmid, key);
		trace_cqm_tier(t, rmid, class->narrowest->ident, 0);
	}

	return rmid;
}

/* An RMID for one more key of the class whose ring @first is in: a new one, or the next in turn. */
u32 cqm_class_spread(struct cqm_table *t, u32 first)
{
	struct cqm_cell *cell = &t->cells[first], *next = list_next_entry(cell, link);
	u32 rmid = 0;

	if (t->states.nr[CQM_SHARED] < cqm_shared_limit(t) && !hlist_empty(&t->memory.pool))
		rmid = cqm_stock_take(t, &cell->key, CQM_NEED_RENEWAL, 0);
	if (rmid) {
		cqm_shared_start(t, rmid, cell->key.base, cell->sharing->class);
		return rmid;
	}

	list_rotate_left(&cell->link);

	return next->sharing->nr_seats <= cell->sharing->nr_seats ? next - t->cells : first;
}

/* Can @key run on the anchor of @tally? */
static bool has_anchor(struct cqm_table *t, const struct cqm_tally *tally,
		       const struct cqm_key *key)
{
	const struct cqm_cell *cell = &t->cells[tally->anchor];

	return cqm_cell_is_live(cell) && cell->key.base == key->base &&
	       cqm_key_index(&cell->key, tally->ident->id) >= 0;
}

/* The oldest protected monitor of @key, or NULL. The root cgroup is exact on any RMID. */
static struct cqm_tally *oldest_of(struct cqm_table *t, const struct cqm_key *key)
{
	struct cqm_tally *oldest = NULL;
	unsigned int i;

	for (i = 0; i < key->nr; i++) {
		struct cqm_tally *tally = cqm_tally(t, key->ids[i]);

		if (tally->protected && !tally->ident->covers_all &&
		    (!oldest || tally->ident->serial < oldest->ident->serial))
			oldest = tally;
	}

	return oldest;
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

	/* Until the next poll, a CPU that has cached the RMID may run it without a turn. */
	cqm_cell_start_sharing(t, &t->cells[rmid], class_of_cell(t, rmid));
	cqm_cell_set_state(t, rmid, CQM_SHARED);
	cqm_cell_mark_stale(t, rmid);

	return rmid;
}

/*
 * The first shared RMID of @class, or zero. That is less urgent for a resctrl group other than
 * the default one, as its keys can run on its base.
 *
 * A protected monitor stays exact only on RMIDs where it is in every key. So with no clean RMID,
 * the key takes an anchor of its own class, or else a spare, or else the anchor of its oldest
 * protected monitor. The last may cost newer ones their exactness, but no older one.
 */
static u32 new_class(struct cqm_table *t, const struct cqm_key *key, const struct cqm_class *class)
{
	enum cqm_need need = class->protected || !key->base ? CQM_NEED_CLASS : CQM_NEED_PROMOTION;
	struct cqm_tally *rarest = NULL, *oldest;
	unsigned int i;
	u32 rmid;

	if (hlist_empty(&t->memory.pool))
		return 0;

	for (i = 0; i < key->nr && !cqm_stock_has(t, need); i++) {
		struct cqm_tally *tally = cqm_tally(t, key->ids[i]);

		if (tally->protected && has_anchor(t, tally, key) &&
		    (!rarest || tally->nr_cells < rarest->nr_cells))
			rarest = tally;
	}

	if (rarest && class_of_cell(t, rarest->anchor) == class->hash)
		return open_to_others(t, rarest->anchor);

	rmid = cqm_stock_take(t, key, need, U32_MAX);
	if (rmid) {
		cqm_shared_start(t, rmid, key->base, class->hash);
		return rmid;
	}

	oldest = oldest_of(t, key);
	if (!oldest || !has_anchor(t, oldest, key) ||
	    oldest_of(t, &t->cells[oldest->anchor].key) != oldest)
		return 0;

	return open_to_others(t, oldest->anchor);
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

	/* A guest's range on a base never ends, so first try the unprotected keys' RMIDs. */
	return new_class(t, key, class) ?: cqm_common_rmid(t, key->base, class) ?: key->base;
}

/**
 * cqm_table_choose() - Find the RMID for a key
 * @t:		the table
 * @turn:	not begun yet. It has the key, which this may shorten, and gets the RMID.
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
	turn->seat = class.narrowest->ident->id;
	turn->serial = class.serial;

	/* While every task is watched, nobody runs on a base unseen, so it can have members. */
	cell = &t->cells[turn->rmid];
	if (cell->state == CQM_BASE && class.covers_all && !cell->key.nr &&
	    !cell->sharing->nr_guests)
		cell->sharing->unused = !cqm_cell_read(t, turn->rmid, BIT(CQM_OCCUPANCY));

	seat = &class.narrowest->seat;
	if (!seat->now.taken)
		trace_cqm_tier(t, turn->rmid, class.narrowest->ident, 0);
	cqm_seat_set_key(t, seat, key, class.serial);
	if (!cqm_place_is(&seat->now, turn->rmid))
		cqm_seat_move(t, seat, turn->rmid);

	if (t->assigned.nr)
		cqm_counters_attach(t, turn->rmid);

	return true;
}

/*
 * This CPU has loaded the RMID of @turn. If that is @timed, it lasts until cqm_turn_end().
 * The idle task's is not, or it would get a part of what the other CPUs move.
 */
void cqm_table_enter(struct cqm_table *t, struct cqm_turn *turn, bool timed)
{
	struct cqm_seat *seat = &cqm_tally(t, turn->seat)->seat;
	struct cqm_place *place = &seat->now;

	/* In this order, what has passed so far is not charged to the new key's monitors. */
	if (timed)
		cqm_turn_begin(t, turn, seat);
	else if (!place->joined)
		cqm_cell_read_shared(t, turn->rmid);
	if (!place->joined)
		cqm_cell_join(t, turn->rmid, &turn->key);
	place->joined = true;
}
