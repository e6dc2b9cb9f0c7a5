// SPDX-License-Identifier: GPL-2.0
/*
 * The table of cells: their keys, their states, and whom they are charged to.
 *
 * A borrowed RMID goes through these states:
 *
 *   ABSENT -> UNKNOWN -> CLEAN or DIRTY -> LIVE <-> PARKED
 *                                           |         |
 *                                        CLOSING -> DRAINING
 *
 * One that no CPU has becomes CLEAN when its last line has gone, and DIRTY when
 * its lines have no owner left. By a hand-over it becomes LIVE under another key,
 * or ABSENT if it goes back to resctrl. Nothing here reads a counter.
 */

#include <linux/bitmap.h>
#include <linux/hash.h>
#include <linux/log2.h>
#include <linux/slab.h>
#include <linux/vmalloc.h>

#include "cell.h"

/* There is a share for each monitor and domain, and kmalloc() would round it up by half. */
struct kmem_cache *cqm_share_cache_create(const char *name, unsigned int nr_rmids)
{
	size_t size = struct_size_t(struct cqm_share, cells, BITS_TO_LONGS(nr_rmids));

	return kmem_cache_create(name, size, __alignof__(struct cqm_share), 0, NULL);
}

static void share_free(struct cqm_table *t, struct cqm_share *share)
{
	if (share)
		kmem_cache_free(t->share_cache, share);
}

int cqm_table_init(struct cqm_table *t)
{
	raw_spin_lock_init(&t->lock);
	seqcount_raw_spinlock_init(&t->seq, &t->lock);
	INIT_LIST_HEAD(&t->waiting);
	t->cap = t->nr_rmids;
	t->counts_fills = t->events & BIT(CQM_TOTAL);
	t->nr[CQM_ABSENT] = t->nr_rmids;
	t->hash_bits = order_base_2(t->nr_rmids) + 1;

	t->buckets = kzalloc_objs(*t->buckets, BIT(t->hash_bits));
	t->cells = vcalloc(t->nr_rmids, sizeof(*t->cells));
	t->base_left = kvzalloc_objs(*t->base_left, t->nr_rmids);
	t->known = bitmap_zalloc(t->nr_rmids, GFP_KERNEL);
	t->borrowed = bitmap_zalloc(t->nr_rmids, GFP_KERNEL);
	t->clean = bitmap_zalloc(t->nr_rmids, GFP_KERNEL);
	t->spare = bitmap_zalloc(t->nr_rmids, GFP_KERNEL);
	t->closing = bitmap_zalloc(t->nr_rmids, GFP_KERNEL);
	t->loaded = bitmap_zalloc(t->nr_rmids, GFP_KERNEL);
	t->counted = bitmap_zalloc(t->nr_rmids, GFP_KERNEL);
	t->counters = kzalloc_objs(*t->counters, t->max_counters);
	if (!t->buckets || !t->cells || !t->base_left || !t->known || !t->borrowed ||
	    !t->clean || !t->spare || !t->closing || !t->loaded || !t->counted ||
	    !t->counters) {
		cqm_table_destroy(t);
		return -ENOMEM;
	}

	return 0;
}

void cqm_table_destroy(struct cqm_table *t)
{
	unsigned int id, chunk;

	for (chunk = 0; chunk < ARRAY_SIZE(t->shares); chunk++) {
		for (id = 0; t->shares[chunk] && id < CQM_SHARES_PER_CHUNK; id++)
			share_free(t, t->shares[chunk][id]);
		kfree(t->shares[chunk]);
	}
	kfree(t->counters);
	bitmap_free(t->counted);
	bitmap_free(t->loaded);
	bitmap_free(t->closing);
	bitmap_free(t->spare);
	bitmap_free(t->clean);
	bitmap_free(t->borrowed);
	bitmap_free(t->known);
	for (id = 0; t->base_left && id < t->nr_rmids; id++)
		kfree(t->base_left[id]);
	kvfree(t->base_left);
	vfree(t->cells);
	kfree(t->buckets);
}

/* Before cqm_base_add(). resctrl has made the group, and cannot be told no. */
void cqm_base_prepare(struct cqm_table *t, u32 base)
{
	if (!t->base_left[base])
		t->base_left[base] = kzalloc(sizeof(**t->base_left), GFP_KERNEL | __GFP_NOFAIL);
}

int cqm_share_add(struct cqm_table *t, struct cqm_owner *owner)
{
	struct cqm_share ***chunk = &t->shares[owner->id / CQM_SHARES_PER_CHUNK];
	struct cqm_share *share;

	if (!*chunk)
		*chunk = kzalloc_objs(**chunk, CQM_SHARES_PER_CHUNK);
	if (!*chunk)
		return -ENOMEM;

	share = kmem_cache_zalloc(t->share_cache, GFP_KERNEL);
	if (!share)
		return -ENOMEM;

	share->owner = owner;
	INIT_LIST_HEAD(&share->waiting);
	(*chunk)[owner->id % CQM_SHARES_PER_CHUNK] = share;

	return 0;
}

/* The monitor is in no key, watches no base, does not ask, and is not being read. */
void cqm_share_free(struct cqm_table *t, unsigned int id)
{
	struct cqm_share **chunk = t->shares[id / CQM_SHARES_PER_CHUNK];

	if (chunk) {
		share_free(t, chunk[id % CQM_SHARES_PER_CHUNK]);
		chunk[id % CQM_SHARES_PER_CHUNK] = NULL;
	}
}

/* Returns false if @id is not in @key and there is no room for it. */
bool cqm_key_add(struct cqm_key *key, u16 id)
{
	unsigned int at = key->nr, i;

	while (at && cqm_plain_id(key->ids[at - 1]) < cqm_plain_id(id))
		at--;
	if (at && cqm_plain_id(key->ids[at - 1]) == cqm_plain_id(id)) {
		/* CQM_NO_BANDWIDTH stays only if both have it. */
		key->ids[at - 1] &= id;
		return true;
	}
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
		if (cqm_plain_id(key->ids[i]) != id)
			key->ids[nr++] = key->ids[i];
	}
	key->nr = nr;
}

/* Where @id is in @key, or -1. */
int cqm_key_index(const struct cqm_key *key, u16 id)
{
	int i = key->nr;

	while (i-- && cqm_plain_id(key->ids[i]) != id)
		;

	return i;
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

/* The RMID of the live or parked cell @key, or zero. */
u32 cqm_table_lookup(struct cqm_table *t, const struct cqm_key *key)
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

	if (READ_ONCE(t->cells[rmid].state) != CQM_LIVE || read_seqcount_retry(&t->seq, seq))
		return 0;

	return rmid;
}

static void cell_hash(struct cqm_table *t, u32 rmid)
{
	struct cqm_cell *cell = &t->cells[rmid];
	u16 *head = bucket(t, &cell->key);

	write_seqcount_begin(&t->seq);
	WRITE_ONCE(cell->next, *head);
	WRITE_ONCE(*head, rmid);
	write_seqcount_end(&t->seq);
}

static void cell_unhash(struct cqm_table *t, u32 rmid)
{
	struct cqm_cell *cell = &t->cells[rmid];
	u16 *link = bucket(t, &cell->key);

	while (*link != rmid)
		link = &t->cells[*link].next;

	write_seqcount_begin(&t->seq);
	WRITE_ONCE(*link, cell->next);
	write_seqcount_end(&t->seq);
}

static bool is_hashed(enum cqm_cell_state state)
{
	return state == CQM_LIVE || state == CQM_PARKED;
}

/* Move a cell to @state, and with that into or out of the hash table and the bitmaps. */
void cqm_cell_set_state(struct cqm_table *t, u32 rmid, enum cqm_cell_state state)
{
	struct cqm_cell *cell = &t->cells[rmid];
	bool ours, clean;

	/* It has drained, or was needed before it had. */
	if (cell->claim == CQM_RESTING && state != CQM_DRAINING && state != CQM_DIRTY) {
		cell->claim = CQM_UNCLAIMED;
		t->nr_resting--;
	}
	ours = cell->claim == CQM_UNCLAIMED;
	clean = ours && state == CQM_CLEAN;

	if (is_hashed(cell->state) && !is_hashed(state))
		cell_unhash(t, rmid);
	else if (!is_hashed(cell->state) && is_hashed(state))
		cell_hash(t, rmid);

	WRITE_ONCE(t->nr[cell->state], t->nr[cell->state] - 1);
	WRITE_ONCE(t->nr[state], t->nr[state] + 1);
	WRITE_ONCE(cell->state, state);

	t->nr_clean += clean - test_bit(rmid, t->clean);
	__assign_bit(rmid, t->clean, clean);
	__assign_bit(rmid, t->known, state != CQM_ABSENT || cell->inherited);
	__assign_bit(rmid, t->borrowed, state >= CQM_UNKNOWN);
	__assign_bit(rmid, t->closing, state == CQM_CLOSING);
	__assign_bit(rmid, t->spare,
		     ours && (state == CQM_DIRTY || state == CQM_PARKED || state == CQM_DRAINING));
}

/* From now on the cell is not found by its key, if it has one. */
static void cell_close(struct cqm_table *t, u32 rmid)
{
	enum cqm_cell_state state = t->cells[rmid].state;

	if (is_hashed(state))
		cqm_cell_set_state(t, rmid, state == CQM_LIVE ? CQM_CLOSING : CQM_DRAINING);
}

/* Fill in the at most CQM_MAX_SHARES shares that @cell is charged to, its key's first. */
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

static void share_mark(struct cqm_table *t, struct cqm_share *share, u32 rmid, bool member)
{
	t->nr_owed -= share->protected && !share->nr_cells;
	__assign_bit(rmid, share->cells, member);
	share->only_cell ^= rmid;
	WRITE_ONCE(share->nr_cells, share->nr_cells + (member ? 1 : -1));
	t->nr_owed += share->protected && !share->nr_cells;
}

/*
 * Mark @rmid for the monitors and the base that @key has and @other lacks.
 * The last @alike monitors of the two are the same.
 */
static void key_mark(struct cqm_table *t, u32 rmid, const struct cqm_key *key,
		     const struct cqm_key *other, unsigned int alike, bool member)
{
	unsigned int i, at = 0;
	struct cqm_cell *base;

	for (i = 0; i < key->nr - alike; i++) {
		if (!cqm_key_seek(other, &at, key->ids[i]))
			share_mark(t, cqm_share(t, key->ids[i]), rmid, member);
	}

	if (key->base == CQM_NO_BASE || key->base == other->base)
		return;

	base = &t->cells[key->base];
	base->nr_cells += member ? 1 : -1;
	for (i = 0; i < ARRAY_SIZE(base->watchers); i++) {
		if (base->watchers[i])
			share_mark(t, cqm_share(t, base->watchers[i]), rmid, member);
	}
}

/* The cell is not in the hash table. */
static void cell_rekey(struct cqm_table *t, u32 rmid, const struct cqm_key *key)
{
	struct cqm_key *old = &t->cells[rmid].key;
	unsigned int alike = 0, most = min(old->nr, key->nr);

	/* Keys mostly end in the same monitors, those of the cgroups above. */
	while (alike < most && old->ids[old->nr - 1 - alike] == key->ids[key->nr - 1 - alike])
		alike++;

	key_mark(t, rmid, old, key, alike, false);
	key_mark(t, rmid, key, old, alike, true);
	*old = *key;
}

struct cqm_class cqm_key_class(struct cqm_table *t, const struct cqm_key *key)
{
	struct cqm_class class = { .hash = key->base };
	unsigned int i, place;

	for (i = 0; i < key->nr; i++) {
		struct cqm_share *share = cqm_share(t, key->ids[i]);
		u32 asked = share->asked;

		if (asked &&
		    (!class.newest || cqm_ask_age(t, asked) < cqm_ask_age(t, class.newest)))
			class.newest = asked;
		if (!share->protected)
			continue;

		class.hash = __hash_32(class.hash ^ share->owner->id << 16) + share->owner->id;
		for (place = 0; place < ARRAY_SIZE(class.oldest); place++) {
			if (cqm_ask_age(t, asked) > cqm_ask_age(t, class.oldest[place]))
				swap(asked, class.oldest[place]);
		}
	}

	return class;
}

/* Charge a cell that no CPU has to @key, whose class is @class, and let CPUs load it. */
void cqm_cell_set_key(struct cqm_table *t, u32 rmid, const struct cqm_key *key,
		      const struct cqm_class *class)
{
	cell_close(t, rmid);
	cell_rekey(t, rmid, key);
	t->cells[rmid].class = *class;
	cqm_cell_set_state(t, rmid, CQM_LIVE);
}

/* Charge a borrowed cell to nobody, and move it to @state. */
void cqm_cell_clear_key(struct cqm_table *t, u32 rmid, enum cqm_cell_state state)
{
	static const struct cqm_key nobody = { .base = CQM_NO_BASE };

	cqm_cell_set_state(t, rmid, state);
	cell_rekey(t, rmid, &nobody);
	t->cells[rmid].class = cqm_key_class(t, &nobody);
}

void cqm_cell_set_inherited(struct cqm_table *t, struct cqm_cell *cell, u32 bytes)
{
	if (cell->inherited && !bytes)
		cell->epoch++;

	t->inherited += (s64)bytes - cell->inherited;
	cell->inherited = bytes;
	if (cell->state == CQM_ABSENT)
		__assign_bit(cell - t->cells, t->known, bytes);
}

/* Set a borrowed RMID aside, so that it drains, or cease to. Only a spare can rest. */
void cqm_cell_claim(struct cqm_table *t, u32 rmid, enum cqm_claim claim)
{
	struct cqm_cell *cell = &t->cells[rmid];

	if (claim != CQM_UNCLAIMED)
		cell_close(t, rmid);

	t->nr_resting += (claim == CQM_RESTING) - (cell->claim == CQM_RESTING);
	cell->claim = claim;
	cqm_cell_set_state(t, rmid, cell->state);
}

/* @rmid is ours now. It can be used once CQM_SCAN_REAP has read it. */
void cqm_table_borrow(struct cqm_table *t, u32 rmid)
{
	struct cqm_cell *cell = &t->cells[rmid];

	if (WARN_ON_ONCE(cell->state != CQM_ABSENT))
		return;

	cell->key.base = CQM_NO_BASE;
	cell->claim = CQM_UNCLAIMED;
	cell->seen = 0;
	cqm_cell_clear_key(t, rmid, CQM_UNKNOWN);
}

/* Forget the lines of @rmid, and give it up if it is borrowed: the domain has no CPU left. */
void cqm_table_evict(struct cqm_table *t, u32 rmid)
{
	struct cqm_cell *cell = &t->cells[rmid];

	cqm_cell_set_inherited(t, cell, 0);
	if (test_bit(rmid, t->borrowed))
		cqm_cell_clear_key(t, rmid, CQM_ABSENT);

	/* resctrl counts from zero when the domain is back. */
	memset(cell->last, 0, sizeof(cell->last));
	memset(cell->last_at, 0, sizeof(cell->last_at));
	memset(cell->cell_bytes, 0, sizeof(cell->cell_bytes));
	cell->seen = 0;
}

/**
 * cqm_share_drop() - Take a monitor out of every key
 * @t:	the table
 * @id:	the monitor, which watches no base
 * @steps:	how much work to do at most, give or take one cell's
 *
 * A cell keeps its RMID, and so its lines, under the shorter key. If that key
 * has a cell already, or is empty, this one closes. It still counts for the
 * other monitors and for its base.
 *
 * Return: false if it is still in some keys, and this must be called again.
 */
bool cqm_share_drop(struct cqm_table *t, unsigned int id, unsigned int steps)
{
	struct cqm_share *share = cqm_share(t, id);
	unsigned int rmid, done = 0;

	lockdep_assert_held(&t->lock);

	share->dropped = true;

	for_each_set_bit(rmid, share->cells, t->nr_rmids) {
		struct cqm_cell *cell = &t->cells[rmid];
		enum cqm_cell_state state = cell->state;
		unsigned int i;

		if (done >= steps)
			return false;
		done += CQM_STEPS_REKEY;

		cell_close(t, rmid);
		for (i = cqm_key_index(&cell->key, id) + 1; i < cell->key.nr; i++)
			cell->foreign[i - 1] = cell->foreign[i];
		cqm_key_remove(&cell->key, id);
		cell->class = cqm_key_class(t, &cell->key);
		share_mark(t, share, rmid, false);

		if (is_hashed(state) && cell->key.nr && !cqm_table_lookup(t, &cell->key))
			cqm_cell_set_state(t, rmid, state);
	}

	return true;
}

/* resctrl has given @base to a group. Lines that it still has are not the group's. */
void cqm_base_add(struct cqm_table *t, u32 base)
{
	struct cqm_cell *cell = &t->cells[base];

	if (WARN_ON_ONCE(cell->state != CQM_ABSENT))
		return;

	*cell = (struct cqm_cell){
		.key.base	= base,
		.epoch		= cell->epoch,
		.inherited	= cell->inherited,
		.base_foreign	= CQM_NEWCOMER,
		.fetched	= cell->fetched,
		.fetched_before	= cell->fetched,
		.before_period	= cell->before_period,
		.last_period	= cell->last_period,
		.last		= { cell->last[0], cell->last[1] },
	};
	*t->base_left[base] = (struct cqm_leftovers){};
	cqm_cell_set_state(t, base, CQM_BASE);
}

static void watcher_mark(struct cqm_table *t, u32 base, u16 id, bool member)
{
	unsigned int rmid, left = t->cells[base].nr_cells;
	struct cqm_share *share;

	if (!id)
		return;

	share = cqm_share(t, id);
	share_mark(t, share, base, member);

	for_each_set_bit(rmid, t->borrowed, t->nr_rmids) {
		if (!left)
			break;
		if (t->cells[rmid].key.base == base) {
			share_mark(t, share, rmid, member);
			left--;
		}
	}
}

/* From now on charge @base and its cells to the monitor @id, in place of watcher @which. */
void cqm_base_set_watcher(struct cqm_table *t, u32 base, unsigned int which, u16 id)
{
	u16 *watcher = &t->cells[base].watchers[which];

	watcher_mark(t, base, *watcher, false);
	watcher_mark(t, base, id, true);
	*watcher = id;
}

/*
 * resctrl has taken @base, which has no watcher, from its group. The caller goes
 * on to call cqm_cell_lose_base() for each RMID.
 */
void cqm_base_remove(struct cqm_table *t, u32 base)
{
	/* Nobody will read what the group has fetched since its last read. */
	t->cells[base].fetched += t->size;
	t->cells[base].key.base = CQM_NO_BASE;
	cqm_cell_set_state(t, base, CQM_ABSENT);
}

/* If the base of @rmid is gone, the cell drains. It still counts for its monitors. */
void cqm_cell_lose_base(struct cqm_table *t, u32 rmid)
{
	struct cqm_cell *cell = &t->cells[rmid];

	if (!cqm_cell_has_key(cell) || cell->key.base == CQM_NO_BASE ||
	    t->cells[cell->key.base].state == CQM_BASE)
		return;

	cell_close(t, rmid);
	cell->key.base = CQM_NO_BASE;
	cell->class = cqm_key_class(t, &cell->key);
}
