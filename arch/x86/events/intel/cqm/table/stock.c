// SPDX-License-Identifier: GPL-2.0
/*
 * The stock of RMIDs that nobody runs, and who may have one.
 *
 * A clean RMID is best. The more urgent a need, the fewer it must leave. Failing that
 * there are spares: draining RMIDs of the same base, which drain.c keeps sorted.
 *
 * The oldest monitors that ask for a plain number are *protected*. Each is owed a clean
 * RMID in every domain where it has none, and shares RMIDs only with keys that it is in.
 * The RMID that it last became a member of is its *anchor*, where a new key of its can run
 * when there is no stock. The poll closes an anchor only for an heir.
 */

#include <linux/hash.h>
#include <linux/jiffies.h>

#include "assigned.h"
#include "cell.h"
#include "member.h"
#include "seat.h"
#include "stock.h"

#define CREATE_TRACE_POINTS
#include "trace.h"

static bool is_narrower(const struct cqm_ident *a, const struct cqm_ident *b)
{
	return a->kind != b->kind ? a->kind > b->kind : a->depth > b->depth;
}

static u32 add_to_hash(u32 hash, u32 serial)
{
	return __hash_32(hash ^ serial << 16) + serial;
}

/* Take the monitors that have ended or are newer than @serial out of @key, and look at the rest. */
struct cqm_class cqm_key_classify(struct cqm_table *t, struct cqm_key *key, u64 serial)
{
	struct cqm_class class = { .hash = key->base, .common = key->base };
	unsigned int i, nr = 0;

	for (i = 0; i < key->nr; i++) {
		struct cqm_tally *tally = cqm_tally_if_older(t, key->ids[i], serial);
		const struct cqm_ident *ident = tally ? tally->ident : NULL;

		if (!ident || READ_ONCE(ident->error))
			continue;

		key->ids[nr++] = key->ids[i];
		class.serial = max(class.serial, ident->serial);
		class.covers_all |= ident->covers_all;
		if (!class.narrowest || is_narrower(ident, class.narrowest->ident))
			class.narrowest = tally;

		if (tally->protected) {
			class.hash = add_to_hash(class.hash, ident->serial);
			if (ident->covers_all)
				class.common = add_to_hash(class.common, ident->serial);
			class.protected = true;
			class.owed |= !tally->nr_cells;
		}
	}
	key->nr = nr;

	return class;
}

/*
 * A shared RMID of @base that is not set aside for some protected monitors, or zero.
 * One from before the root cgroup was protected has the base as its class.
 */
u32 cqm_common_rmid(struct cqm_table *t, u32 base, const struct cqm_class *class)
{
	return cqm_class_lookup(t, base, class->common) ?: cqm_class_lookup(t, base, base);
}

/* In mbm_event mode an RMID is of no use without counters, and there are fewer of those. */
static unsigned int budget(struct cqm_table *t)
{
	return t->assigned.nr ? min(t->budget, cqm_counters_budget(t)) : t->budget;
}

/* The clean RMIDs that @need must leave. */
static unsigned int held_back(struct cqm_table *t, enum cqm_need need)
{
	unsigned int step = DIV_ROUND_UP(budget(t), 32);

	if (need == CQM_NEED_OWED)
		return 0;
	if (need < CQM_NEED_PROMOTION)
		return t->members.nr_owed + (need == CQM_NEED_NEW);

	return t->members.nr_owed + (step << (need - CQM_NEED_PROMOTION));
}

/* How many RMIDs can be own or shared, if the stock is to be enough for @need. */
unsigned int cqm_live_limit(struct cqm_table *t, enum cqm_need need)
{
	unsigned int borrowed = t->nr_rmids - t->states.nr[CQM_ABSENT] - t->states.nr[CQM_BASE];
	unsigned int usable = min(borrowed - t->states.nr_reserved, budget(t));

	return usable - min(usable, held_back(t, need));
}

/* Once in each poll: are there too many keys to have an RMID each? */
void cqm_stock_review(struct cqm_table *t)
{
	unsigned int keys = t->states.nr[CQM_OWN] + t->seats.nr;

	cqm_seats_set_crowded(&t->seats, keys > cqm_live_limit(t, CQM_NEED_COMFORT));
}

/* How many RMIDs can be own. Fewer in a crowd, as more shared ones make narrower ranges. */
unsigned int cqm_own_limit(struct cqm_table *t)
{
	return t->seats.crowded ? budget(t) / 2 : budget(t) * 3 / 4;
}

/* How many RMIDs can be shared. The first of a class may go past this. */
unsigned int cqm_shared_limit(struct cqm_table *t)
{
	unsigned int live = cqm_live_limit(t, CQM_NEED_COMFORT);

	return live - min3(live, t->states.nr[CQM_OWN], budget(t) / 2);
}

/* The RMIDs that nobody runs, clean or not. */
unsigned int cqm_stock_size(struct cqm_table *t)
{
	return t->states.nr_clean + t->states.nr[CQM_DIRTY] + t->states.nr[CQM_DRAINING];
}

bool cqm_stock_has(struct cqm_table *t, enum cqm_need need)
{
	unsigned int clean = t->states.nr_clean;

	return (t->assigned.nr ? min(clean, cqm_counters_room(t)) : clean) > held_back(t, need);
}

/*
 * Would it spoil a plain event if @key took the spare @cell? Its lines widen the range of each
 * monitor that leaves or enters. A protected one that has no cell yet has nothing to spoil.
 */
static bool spoils_a_monitor(struct cqm_table *t, const struct cqm_cell *cell,
			     const struct cqm_key *key)
{
	bool many = cell->occupancy > cqm_tolerance_of(t->size);
	unsigned int i, at = 0;

	for (i = 0; cell->occupancy && i < cell->key.nr; i++) {
		if ((many || cqm_tally(t, cell->key.ids[i])->protected) &&
		    !cqm_key_seek(key, &at, cell->key.ids[i]))
			return true;
	}

	for (i = 0; many && i < key->nr; i++) {
		const struct cqm_tally *tally = cqm_tally(t, key->ids[i]);

		if (tally->protected && tally->nr_cells && !test_bit(cell - t->cells, tally->cells))
			return true;
	}

	return false;
}

/* Only the first of @spares is looked at. If it will not do, the next caller sees the second. */
static u32 first_spare(struct cqm_table *t, struct list_head *spares, const struct cqm_key *key,
		       u32 slack)
{
	struct cqm_cell *cell = list_first_entry_or_null(spares, struct cqm_cell, link);

	if (!cell || cell->occupancy >= slack)
		return 0;

	if (spoils_a_monitor(t, cell, key) ||
	    (t->assigned.nr && !cqm_counters_room(t) &&
	     (cell->state == CQM_DIRTY || cqm_uncounted_events(t, cell - t->cells)))) {
		list_rotate_left(spares);
		return 0;
	}

	return cell - t->cells;
}

/*
 * Would the default group's keys have no RMID to share, if its new @key took a spare? They would
 * run on their base, which never drains.
 */
static bool is_last_spare(struct cqm_table *t, const struct cqm_key *key, unsigned int not_owed)
{
	const struct list_head *orphans = &t->stock.orphans, *spares = &t->cells[0].link;
	struct cqm_key copy = *key;
	struct cqm_class class = cqm_key_classify(t, &copy, U64_MAX);

	if (key->base || cqm_stock_has(t, CQM_NEED_CLASS) || cqm_common_rmid(t, 0, &class) ||
	    hlist_empty(&t->memory.pool))
		return false;

	return not_owed == 1 || (list_empty(orphans) && list_is_singular(spares)) ||
	       (list_empty(spares) && list_is_singular(orphans));
}

/* An RMID for @key that the caller may start: a clean one, or one that holds less than @slack. */
u32 cqm_stock_take(struct cqm_table *t, const struct cqm_key *key, enum cqm_need need, u32 slack)
{
	unsigned int unused = cqm_stock_size(t);

	/* The lowest goes first, so that the high ones stay clean in every domain. */
	if (cqm_stock_has(t, need))
		return find_first_bit(t->states.clean, t->nr_rmids);

	/* Leave one RMID, clean or spare, for each protected monitor that has none yet. */
	if (need != CQM_NEED_OWED && unused <= t->members.nr_owed)
		return 0;
	if (need == CQM_NEED_NEW && is_last_spare(t, key, unused - t->members.nr_owed))
		return 0;

	return first_spare(t, &t->stock.orphans, key, slack) ?:
	       first_spare(t, &t->cells[key->base].link, key, slack);
}

/* Make @rmid the first spare of its base, unless a switch has taken it since the poll saw it. */
void cqm_stock_add_spare(struct cqm_table *t, u32 rmid)
{
	struct cqm_cell *cell = &t->cells[rmid];
	u16 base = cell->key.base;

	if (cell->state == CQM_DIRTY || cell->state == CQM_DRAINING)
		list_move(&cell->link,
			  base == CQM_NO_BASE ? &t->stock.orphans : &t->cells[base].link);
}

static void cell_start(struct cqm_table *t, u32 rmid, enum cqm_cell_state state)
{
	struct cqm_cell *cell = &t->cells[rmid];

	/* Nobody reads the bandwidth of an unused RMID, so it may have lost its counter unseen. */
	if (!cqm_cell_has_key(cell) && t->pooled) {
		cell->seen &= ~CQM_BANDWIDTH;
		WRITE_ONCE(cell->awaited, true);
	}

	/* Its counters have stood still so far, and cannot have wrapped. */
	cell->last_at[0] = jiffies;
	cell->last_at[1] = jiffies;
	cell->recent = 0;

	cqm_cell_set_state(t, rmid, state);
	if (t->assigned.nr)
		cqm_counters_attach(t, rmid);
}

void cqm_own_start(struct cqm_table *t, u32 rmid, const struct cqm_key *key)
{
	cqm_cell_set_base(t, rmid, key->base);
	cqm_cell_reuse(t, rmid, key);
	cell_start(t, rmid, CQM_OWN);
}

/* The table's pool must not be empty. The first key that joins gives the members. */
void cqm_shared_start(struct cqm_table *t, u32 rmid, u32 base, u32 class)
{
	struct cqm_cell *cell = &t->cells[rmid];

	cqm_cell_set_base(t, rmid, base);
	cqm_cell_start_sharing(t, cell, class);
	cell->sharing->unused = true;
	cell_start(t, rmid, CQM_SHARED);
}

/* Is the live @rmid an anchor? The root cgroup is in every key, so it needs none. */
bool cqm_is_anchor(struct cqm_table *t, u32 rmid)
{
	const struct cqm_key *key = &t->cells[rmid].key;
	unsigned int i;

	for (i = 0; i < key->nr; i++) {
		const struct cqm_tally *tally = cqm_tally(t, key->ids[i]);

		if (tally->protected && tally->anchor == rmid && !tally->ident->covers_all)
			return true;
	}

	return false;
}

static void tally_protect(struct cqm_table *t, struct cqm_tally *tally, bool on)
{
	list_del_init(&tally->waiting);
	t->stock.nr_protected += on - tally->protected;
	cqm_tally_protect(t, tally, on);
}

/* The monitor @id, which watches no base, begins or ceases to ask. cqm_protect_next() follows. */
void cqm_tally_ask(struct cqm_table *t, unsigned int id, bool asks)
{
	struct cqm_tally *tally = cqm_tally(t, id);

	lockdep_assert_held(&t->lock);

	tally_protect(t, tally, false);

	/* A sum serves many fds that are too new to be protected, so it goes first. */
	if (asks && tally->ident->kind == CQM_SUM)
		list_add(&tally->waiting, &t->stock.waiting);
	else if (asks)
		list_add_tail(&tally->waiting, &t->stock.waiting);
}

/*
 * Protect the first monitor that waits, if there is room. Sums have a few places beyond the
 * others'. A lower budget takes no protection away.
 */
bool cqm_protect_next(struct cqm_table *t)
{
	unsigned int places = budget(t) / 4;
	struct cqm_tally *tally;

	tally = list_first_entry_or_null(&t->stock.waiting, struct cqm_tally, waiting);
	if (tally && tally->ident->kind == CQM_SUM)
		places += DIV_ROUND_UP(budget(t), 32);
	if (!tally || t->stock.nr_protected >= places)
		return false;

	tally_protect(t, tally, true);

	return true;
}
