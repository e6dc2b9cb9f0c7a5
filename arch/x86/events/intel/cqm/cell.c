// SPDX-License-Identifier: GPL-2.0
/*
 * The table of cells: finding, starting, re-keying and retiring them.
 *
 * A borrowed RMID goes round these states:
 *
 *   UNKNOWN -> FREE -> LIVE -> CLOSING -> DRAINING -> FREE
 *
 * Nothing here reads a counter, so a cell can start in a context switch: the
 * counters of a free RMID were read when it became free.
 */

#include <linux/bitmap.h>
#include <linux/hash.h>
#include <linux/log2.h>
#include <linux/slab.h>

#include "cell.h"

int cqm_table_init(struct cqm_table *t)
{
	raw_spin_lock_init(&t->lock);
	seqcount_raw_spinlock_init(&t->seq, &t->lock);
	xa_init(&t->shares);
	t->cap = t->nr_rmids;
	t->hash_bits = order_base_2(t->nr_rmids) + 1;

	t->buckets = kzalloc_objs(*t->buckets, BIT(t->hash_bits));
	t->cells = kvzalloc_objs(*t->cells, t->nr_rmids);
	t->free = bitmap_zalloc(t->nr_rmids, GFP_KERNEL);
	t->busy = bitmap_zalloc(t->nr_rmids, GFP_KERNEL);
	if (!t->buckets || !t->cells || !t->free || !t->busy) {
		cqm_table_destroy(t);
		return -ENOMEM;
	}

	return 0;
}

void cqm_table_destroy(struct cqm_table *t)
{
	struct cqm_share *share;
	unsigned long id;

	xa_for_each(&t->shares, id, share)
		kfree(share);
	xa_destroy(&t->shares);
	bitmap_free(t->busy);
	bitmap_free(t->free);
	kvfree(t->cells);
	kfree(t->buckets);
}

int cqm_share_add(struct cqm_table *t, struct cqm_owner *owner)
{
	struct cqm_share *share;
	int err;

	share = kzalloc_flex(*share, cells, BITS_TO_LONGS(t->nr_rmids));
	if (!share)
		return -ENOMEM;

	share->owner = owner;
	err = xa_insert(&t->shares, owner->id, share, GFP_KERNEL);
	if (err)
		kfree(share);

	return err;
}

/* The monitor is in no key, watches no base, and is not being read. */
void cqm_share_free(struct cqm_table *t, unsigned int id)
{
	kfree(xa_erase(&t->shares, id));
}

/* Returns false if @id is not in @key and there is no room for it. */
bool cqm_key_add(struct cqm_key *key, u16 id)
{
	unsigned int at = key->nr, i;

	while (at && key->ids[at - 1] > id)
		at--;
	if (at && key->ids[at - 1] == id)
		return true;
	if (key->nr == CQM_MAX_PER_THREAD)
		return false;

	for (i = key->nr++; i > at; i--)
		key->ids[i] = key->ids[i - 1];
	key->ids[at] = id;

	return true;
}

void cqm_key_remove(struct cqm_key *key, u16 id)
{
	unsigned int i, nr = 0;

	for (i = 0; i < key->nr; i++) {
		if (key->ids[i] != id)
			key->ids[nr++] = key->ids[i];
	}
	key->nr = nr;
}

/* Only @mine must hold still. */
static bool key_equal(const struct cqm_key *mine, const struct cqm_key *other)
{
	unsigned int i;

	if (mine->base != other->base || mine->nr != other->nr)
		return false;

	for (i = 0; i < mine->nr; i++) {
		if (mine->ids[i] != other->ids[i])
			return false;
	}

	return true;
}

static u16 *bucket(struct cqm_table *t, const struct cqm_key *key)
{
	u32 hash = key->base;
	unsigned int i;

	for (i = 0; i < key->nr; i++)
		hash = __hash_32(hash) + key->ids[i];

	return &t->buckets[hash_32(hash, t->hash_bits)];
}

static u32 lookup(struct cqm_table *t, const struct cqm_key *key, unsigned int seq)
{
	u32 rmid = READ_ONCE(*bucket(t, key));

	while (rmid && !key_equal(key, &t->cells[rmid].key)) {
		/* A chain that changes under us can be a loop. */
		if (read_seqcount_retry(&t->seq, seq))
			return 0;
		rmid = READ_ONCE(t->cells[rmid].next);
	}

	return rmid;
}

static u32 lookup_locked(struct cqm_table *t, const struct cqm_key *key)
{
	return lookup(t, key, raw_read_seqcount(&t->seq));
}

/*
 * The RMID of the live cell @key. Zero if there is none or the table is
 * changing: ask cqm_table_get() then. Writes nothing.
 */
u32 cqm_table_find(struct cqm_table *t, const struct cqm_key *key)
{
	unsigned int seq = raw_seqcount_begin(&t->seq);
	u32 rmid = lookup(t, key, seq);

	return read_seqcount_retry(&t->seq, seq) ? 0 : rmid;
}

static void cell_hash(struct cqm_table *t, u32 rmid)
{
	struct cqm_cell *cell = &t->cells[rmid];
	u16 *head = bucket(t, &cell->key);

	write_seqcount_begin(&t->seq);
	WRITE_ONCE(cell->next, *head);
	WRITE_ONCE(*head, rmid);
	write_seqcount_end(&t->seq);

	cell->state = CQM_LIVE;
	t->nr_live++;
}

static void cell_unhash(struct cqm_table *t, u32 rmid, enum cqm_cell_state state)
{
	struct cqm_cell *cell = &t->cells[rmid];
	u16 *link = bucket(t, &cell->key);

	while (*link != rmid)
		link = &t->cells[*link].next;

	write_seqcount_begin(&t->seq);
	WRITE_ONCE(*link, cell->next);
	write_seqcount_end(&t->seq);

	cell->state = state;
	t->nr_live--;
}

/* Fill in the at most CQM_MAX_SHARES shares that @cell is charged to. */
unsigned int cqm_cell_shares(struct cqm_table *t, const struct cqm_cell *cell,
			     struct cqm_share **shares)
{
	const u16 *watchers;
	unsigned int nr;

	for (nr = 0; nr < cell->key.nr; nr++)
		shares[nr] = cqm_share(t, cell->key.ids[nr]);

	if (cell->key.base == CQM_NO_BASE)
		return nr;

	watchers = t->cells[cell->key.base].watchers;
	if (watchers[0])
		shares[nr++] = cqm_share(t, watchers[0]);
	if (watchers[1])
		shares[nr++] = cqm_share(t, watchers[1]);

	return nr;
}

static void share_mark(struct cqm_share *share, u32 rmid, bool member)
{
	__assign_bit(rmid, share->cells, member);
	WRITE_ONCE(share->nr_cells, share->nr_cells + (member ? 1 : -1));
}

static void cell_mark(struct cqm_table *t, u32 rmid, bool member)
{
	struct cqm_share *shares[CQM_MAX_SHARES];
	struct cqm_cell *cell = &t->cells[rmid];
	unsigned int nr = cqm_cell_shares(t, cell, shares);

	while (nr--)
		share_mark(shares[nr], rmid, member);

	if (cell->key.base != CQM_NO_BASE)
		t->cells[cell->key.base].nr_carved += member ? 1 : -1;
}

/* Move a cell that belongs to nobody between ABSENT, UNKNOWN and FREE. */
static void cell_set_idle(struct cqm_table *t, u32 rmid, enum cqm_cell_state state)
{
	struct cqm_cell *cell = &t->cells[rmid];

	t->nr_free -= __test_and_clear_bit(rmid, t->free);
	t->nr_busy -= __test_and_clear_bit(rmid, t->busy);
	if (state == CQM_FREE) {
		__set_bit(rmid, t->free);
		t->nr_free++;
	} else if (state == CQM_UNKNOWN) {
		__set_bit(rmid, t->busy);
		t->nr_busy++;
	}

	cell->key.base = CQM_NO_BASE;
	cell->key.nr = 0;
	cell->seen = 0;
	cell->state = state;
}

/*
 * The lowest RMID goes first. The high ones then stay free in every domain, so
 * resctrl can have them back, and few RMIDs compete for pooled counters.
 */
static u32 cell_start(struct cqm_table *t, const struct cqm_key *key)
{
	u32 rmid;

	if (!t->nr_free || t->nr_bases + t->nr_busy >= t->cap)
		return 0;

	rmid = find_first_bit(t->free, t->nr_rmids);
	cell_set_idle(t, rmid, CQM_UNKNOWN);
	t->cells[rmid].key = *key;
	cell_mark(t, rmid, true);
	cell_hash(t, rmid);

	return rmid;
}

/* Take the monitors that have ended out of @key, and return the newest of the rest. */
static struct cqm_owner *key_prune(struct cqm_table *t, struct cqm_key *key)
{
	struct cqm_owner *newest = NULL;
	unsigned int i = key->nr;

	while (i--) {
		struct cqm_share *share = cqm_share(t, key->ids[i]);
		struct cqm_owner *owner = share->owner;

		if (share->dropped || READ_ONCE(owner->error)) {
			/* Its cells may be what the others need. */
			cqm_share_drop(t, owner->id);
			cqm_key_remove(key, owner->id);
		} else if (!newest || owner->serial > newest->serial) {
			newest = owner;
		}
	}

	return newest;
}

/**
 * cqm_table_get() - Find or start the cell for a combination
 * @t:		the table
 * @key:	the combination, which this may shorten
 * @attend:	set if a monitor failed, a new counter must be read soon, or few
 *		RMIDs are left while others may have drained
 *
 * With no RMID left the newest monitor fails with -ENOSPC, and the rest try
 * again without it.
 *
 * Return: the RMID to load, which is the base if no monitor remains.
 */
u32 cqm_table_get(struct cqm_table *t, struct cqm_key *key, bool *attend)
{
	struct cqm_owner *newest;
	u32 rmid;

	lockdep_assert_held(&t->lock);

	if (t->cells[key->base].state != CQM_BASE)
		key->base = 0;

	while ((newest = key_prune(t, key))) {
		rmid = lookup_locked(t, key);
		if (rmid)
			return rmid;

		rmid = cell_start(t, key);
		if (rmid) {
			*attend |= t->pooled || t->nr_free < t->nr_busy - t->nr_live;
			return rmid;
		}

		cqm_owner_fail(newest, -ENOSPC);
		*attend = true;
	}

	return key->base;
}

/* @rmid is ours now. It becomes free once a scan has found it drained. */
void cqm_table_borrow(struct cqm_table *t, u32 rmid)
{
	if (!WARN_ON_ONCE(t->cells[rmid].state != CQM_ABSENT))
		cell_set_idle(t, rmid, CQM_UNKNOWN);
}

/* Give up @rmid if it is free. */
bool cqm_table_return(struct cqm_table *t, u32 rmid)
{
	if (t->cells[rmid].state != CQM_FREE)
		return false;

	cell_set_idle(t, rmid, CQM_ABSENT);

	return true;
}

/* Undo cqm_table_return(). */
void cqm_table_restore(struct cqm_table *t, u32 rmid)
{
	cell_set_idle(t, rmid, CQM_FREE);
}

/* @rmid has drained, and its counters have just been read. */
void cqm_cell_retire(struct cqm_table *t, u32 rmid)
{
	cell_mark(t, rmid, false);
	cell_set_idle(t, rmid, CQM_FREE);
}

/* Give up @rmid whatever it holds: the domain has no CPU left to load or read it. */
void cqm_table_evict(struct cqm_table *t, u32 rmid)
{
	if (t->cells[rmid].state == CQM_LIVE)
		cell_unhash(t, rmid, CQM_DRAINING);

	cell_mark(t, rmid, false);
	cell_set_idle(t, rmid, CQM_ABSENT);
}

/**
 * cqm_share_drop() - Take a monitor out of every key
 * @t:	the table
 * @id:	the monitor, which watches no base
 *
 * A cell keeps its RMID, and so its lines, under the shorter key. If that key
 * has a cell already, or is empty, this one closes: it is never handed out
 * again, but still counts for the other monitors and for its base.
 */
void cqm_share_drop(struct cqm_table *t, unsigned int id)
{
	struct cqm_share *share = cqm_share(t, id);
	unsigned int rmid;

	lockdep_assert_held(&t->lock);

	if (share->dropped)
		return;
	share->dropped = true;

	for_each_set_bit(rmid, share->cells, t->nr_rmids) {
		struct cqm_cell *cell = &t->cells[rmid];
		bool live = cell->state == CQM_LIVE;

		if (live)
			cell_unhash(t, rmid, CQM_CLOSING);
		cqm_key_remove(&cell->key, id);

		if (live && (!cell->key.nr || lookup_locked(t, &cell->key)))
			continue;

		if (live)
			cell_hash(t, rmid);
		share_mark(share, rmid, false);
	}
}

/* No CPU has an RMID loaded or cached that it got for the dropped monitor @id. */
void cqm_share_settle(struct cqm_table *t, unsigned int id)
{
	struct cqm_share *share = cqm_share(t, id);
	unsigned int rmid;

	for_each_set_bit(rmid, share->cells, t->nr_rmids) {
		if (t->cells[rmid].state == CQM_CLOSING)
			t->cells[rmid].state = CQM_DRAINING;
	}
}

/* resctrl has given @base to a group. */
void cqm_base_add(struct cqm_table *t, u32 base)
{
	struct cqm_cell *cell = &t->cells[base];

	if (WARN_ON_ONCE(cell->state != CQM_ABSENT))
		return;

	*cell = (struct cqm_cell){ .key.base = base };
	WRITE_ONCE(cell->state, CQM_BASE);
	t->nr_bases++;
}

static void watcher_mark(struct cqm_table *t, u32 base, u16 id, bool member)
{
	unsigned int rmid, left = t->cells[base].nr_carved;
	struct cqm_share *share;

	if (!id)
		return;

	share = cqm_share(t, id);
	share_mark(share, base, member);

	for_each_set_bit(rmid, t->busy, t->nr_rmids) {
		if (!left)
			break;
		if (t->cells[rmid].key.base == base) {
			share_mark(share, rmid, member);
			left--;
		}
	}
}

/* From now on charge @base and its cells to the monitors @own and @parent, unless zero. */
void cqm_base_watch(struct cqm_table *t, u32 base, u16 own, u16 parent)
{
	u16 *watchers = t->cells[base].watchers;
	const u16 ids[] = { own, parent };
	unsigned int i;

	for (i = 0; i < ARRAY_SIZE(ids); i++) {
		if (watchers[i] == ids[i])
			continue;

		watcher_mark(t, base, watchers[i], false);
		watcher_mark(t, base, ids[i], true);
		watchers[i] = ids[i];
	}
}

/*
 * resctrl has taken @base from its group. Its cells drain, and still count for
 * their monitors. No CPU may have them cached by the time of the next reap.
 */
void cqm_base_remove(struct cqm_table *t, u32 base)
{
	unsigned int rmid;

	cqm_base_watch(t, base, 0, 0);

	for_each_set_bit(rmid, t->busy, t->nr_rmids) {
		struct cqm_cell *cell = &t->cells[rmid];

		if (cell->key.base != base)
			continue;
		if (cell->state == CQM_LIVE)
			cell_unhash(t, rmid, CQM_DRAINING);
		cell->key.base = CQM_NO_BASE;
	}

	WRITE_ONCE(t->cells[base].state, CQM_ABSENT);
	t->nr_bases--;
}
