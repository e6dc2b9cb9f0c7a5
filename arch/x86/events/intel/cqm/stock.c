// SPDX-License-Identifier: GPL-2.0
/*
 * The stock of RMIDs that nobody runs, and who may have one.
 *
 * A clean RMID is best. The more urgent a need, the fewer it must leave. Failing that
 * there are spares: draining RMIDs of the same base, which drain.c keeps sorted.
 *
 * The oldest monitors that ask for a plain number are *protected*. Each is owed a clean
 * RMID in every domain where it has none, and shares RMIDs only with keys that it is in.
 */

#include <linux/hash.h>
#include <linux/jiffies.h>

#include "assigned.h"
#include "member.h"
#include "seat.h"
#include "stock.h"

#define CREATE_TRACE_POINTS
#include "trace.h"

static bool is_narrower(const struct cqm_owner *a, const struct cqm_owner *b)
{
	return a->kind != b->kind ? a->kind > b->kind : a->depth > b->depth;
}

/* Take the monitors that have ended or are newer than @serial out of @key, and look at the rest. */
struct cqm_class cqm_key_classify(struct cqm_table *t, struct cqm_key *key, u64 serial)
{
	struct cqm_class class = { .hash = key->base };
	unsigned int i, nr = 0;

	for (i = 0; i < key->nr; i++) {
		struct cqm_share *share = cqm_share_if_older(t, key->ids[i], serial);
		const struct cqm_owner *owner = share ? share->owner : NULL;

		if (!owner || READ_ONCE(owner->error))
			continue;

		key->ids[nr++] = key->ids[i];
		class.serial = max(class.serial, owner->serial);
		class.covers_all |= owner->covers_all;
		if (!class.narrowest || is_narrower(owner, class.narrowest->owner))
			class.narrowest = share;

		if (share->protected) {
			u32 age = owner->serial;

			class.hash = __hash_32(class.hash ^ age << 16) + age;
			class.protected = true;
			class.owed |= !share->nr_cells;
		}
	}
	key->nr = nr;

	return class;
}

/* In mbm_event mode an RMID is of no use without counters, and there are fewer of those. */
static unsigned int budget(struct cqm_table *t)
{
	return t->nr_counters ? min(t->budget, cqm_counters_budget(t)) : t->budget;
}

/* The clean RMIDs that @need must leave. */
static unsigned int held_back(struct cqm_table *t, enum cqm_need need)
{
	unsigned int step = DIV_ROUND_UP(budget(t), 32);

	if (need == CQM_NEED_OWED)
		return 0;
	if (need < CQM_NEED_PROMOTION)
		return t->nr_owed + (need == CQM_NEED_NEW);

	return t->nr_owed + (step << (need - CQM_NEED_PROMOTION));
}

/* How many RMIDs can be own or shared, if the stock is to be enough for @need. */
unsigned int cqm_live_limit(struct cqm_table *t, enum cqm_need need)
{
	unsigned int usable = t->nr_rmids - t->nr[CQM_ABSENT] - t->nr[CQM_BASE] - t->nr_reserved;

	usable = min(usable, budget(t));

	return usable - min(usable, held_back(t, need));
}

/* How many can be own. In a crowd the rest do more good as shared ones. */
unsigned int cqm_own_limit(struct cqm_table *t)
{
	return t->crowded ? budget(t) / 2 : budget(t) * 3 / 4;
}

/* And how many shared, once the own ones have made way. A class gets its first all the same. */
unsigned int cqm_shared_limit(struct cqm_table *t)
{
	unsigned int live = cqm_live_limit(t, CQM_NEED_COMFORT);

	return live - min3(live, t->nr[CQM_OWN], budget(t) / 2);
}

bool cqm_stock_has(struct cqm_table *t, enum cqm_need need)
{
	unsigned int stock = t->nr_counters ? min(t->nr_clean, cqm_counters_room(t)) : t->nr_clean;

	return stock > held_back(t, need);
}

/* If @key took @cell, would a monitor lose sight of many lines, or a protected one of any? */
static bool robs_a_monitor(struct cqm_table *t, const struct cqm_cell *cell,
			   const struct cqm_key *key)
{
	bool many = cell->occupancy > cqm_tolerance_of(t->size);
	unsigned int i, at = 0;

	for (i = 0; cell->occupancy && i < cell->key.nr; i++) {
		if ((many || cqm_share(t, cell->key.ids[i])->protected) &&
		    !cqm_key_seek(key, &at, cell->key.ids[i]))
			return true;
	}

	return false;
}

/* Or would a protected monitor that has a cell already find many lines of others in this one? */
static bool burdens_a_monitor(struct cqm_table *t, const struct cqm_cell *cell,
			      const struct cqm_key *key)
{
	unsigned int i;

	for (i = 0; cell->occupancy > cqm_tolerance_of(t->size) && i < key->nr; i++) {
		const struct cqm_share *share = cqm_share(t, key->ids[i]);

		if (share->protected && share->nr_cells && !test_bit(cell - t->cells, share->cells))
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

	if (robs_a_monitor(t, cell, key) || burdens_a_monitor(t, cell, key) ||
	    (t->nr_counters && !cqm_counters_room(t) &&
	     (cell->state == CQM_DIRTY || cqm_uncounted_events(t, cell - t->cells)))) {
		list_rotate_left(spares);
		return 0;
	}

	return cell - t->cells;
}

/* An RMID for @key that the caller may start: a clean one, or one that holds less than @slack. */
u32 cqm_stock_take(struct cqm_table *t, const struct cqm_key *key, enum cqm_need need, u32 slack)
{
	/* The lowest goes first, so that the high ones stay clean in every domain. */
	if (cqm_stock_has(t, need))
		return find_first_bit(t->clean, t->nr_rmids);

	/* Where clean ones are lacking, the protected monitors are owed those that drain. */
	if (need != CQM_NEED_OWED &&
	    t->nr_clean + t->nr[CQM_DIRTY] + t->nr[CQM_DRAINING] <= t->nr_owed)
		return 0;

	return first_spare(t, &t->orphans, key, slack) ?:
	       first_spare(t, &t->cells[key->base].link, key, slack);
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
	if (t->nr_counters)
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

static void share_protect(struct cqm_table *t, struct cqm_share *share, bool on)
{
	int change = on - share->protected;

	list_del_init(&share->waiting);
	share->protected = on;
	t->nr_protected += change;
	if (!share->nr_cells)
		t->nr_owed += change;
}

/* The monitor @id, which watches no base, begins or ceases to ask. cqm_protect_next() follows. */
void cqm_share_ask(struct cqm_table *t, unsigned int id, bool asks)
{
	struct cqm_share *share = cqm_share(t, id);

	lockdep_assert_held(&t->lock);

	share_protect(t, share, false);

	/* A sum stands in for many that came too late, and has a few places beyond theirs. */
	if (asks && share->owner->kind == CQM_SUM)
		list_add(&share->waiting, &t->waiting);
	else if (asks)
		list_add_tail(&share->waiting, &t->waiting);
}

/* Protect the first that waits, if there is room. A lower budget takes no protection away. */
bool cqm_protect_next(struct cqm_table *t)
{
	struct cqm_share *share = list_first_entry_or_null(&t->waiting, struct cqm_share, waiting);
	unsigned int places = budget(t) / 4;

	if (share && share->owner->kind == CQM_SUM)
		places += DIV_ROUND_UP(budget(t), 32);
	if (!share || t->nr_protected >= places)
		return false;

	share_protect(t, share, true);

	return true;
}
