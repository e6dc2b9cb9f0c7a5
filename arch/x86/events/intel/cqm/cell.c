// SPDX-License-Identifier: GPL-2.0
/*
 * The table of cells: its memory, the cells' states, and finding them.
 *
 * A borrowed RMID goes through these states:
 *
 *   ABSENT -> UNKNOWN -> CLEAN or DIRTY -> OWN or SHARED -> CLOSING -> DRAINING
 *
 * A draining one becomes CLEAN when its last line has gone, and DIRTY when its lines
 * count for nobody. On a quiet cache it may be reused as it is. Nothing here reads a
 * counter.
 */

#include <linux/bitmap.h>
#include <linux/hash.h>
#include <linux/jiffies.h>
#include <linux/log2.h>
#include <linux/sched.h>
#include <linux/slab.h>
#include <linux/vmalloc.h>

#include "cell.h"

/* There is a share for each monitor and domain, and kmalloc() would round it up by half. */
struct kmem_cache *cqm_share_cache_create(const char *name, unsigned int nr_rmids)
{
	size_t size = struct_size_t(struct cqm_share, cells, BITS_TO_LONGS(nr_rmids));

	return kmem_cache_create(name, size, __alignof__(struct cqm_share), 0, NULL);
}

int cqm_table_init(struct cqm_table *t)
{
	unsigned int longs = BITS_TO_LONGS(t->nr_rmids), rmid;

	raw_spin_lock_init(&t->lock);
	seqcount_raw_spinlock_init(&t->seq, &t->lock);
	INIT_LIST_HEAD(&t->waiting);
	INIT_LIST_HEAD(&t->orphans);
	t->judged = t->events & BIT(CQM_TOTAL) ? CQM_TOTAL : CQM_LOCAL;
	t->nr[CQM_ABSENT] = t->nr_rmids;
	t->hash_bits = order_base_2(t->nr_rmids) ?: 1;

	t->by_key = kzalloc_objs(*t->by_key, 2 * BIT(t->hash_bits));
	t->cells = vcalloc(t->nr_rmids, sizeof(*t->cells));
	t->known = kzalloc_objs(*t->known, 5 * longs);
	t->counters = kzalloc_objs(*t->counters, t->max_counters);
	if (!t->by_key || !t->cells || !t->known || !t->counters) {
		cqm_table_destroy(t);
		return -ENOMEM;
	}

	t->by_class = t->by_key + BIT(t->hash_bits);
	t->borrowed = t->known + longs;
	t->clean = t->borrowed + longs;
	t->stale = t->clean + longs;
	t->chosen = t->stale + longs;
	for (rmid = 0; rmid < t->nr_rmids; rmid++) {
		t->cells[rmid].key.base = CQM_NO_BASE;
		INIT_LIST_HEAD(&t->cells[rmid].link);
	}

	return 0;
}

void cqm_table_destroy(struct cqm_table *t)
{
	unsigned int i;

	for (i = 0; i <= CQM_MAX_ID; i++)
		cqm_share_free(t, i);
	for (i = 0; i < ARRAY_SIZE(t->shares); i++)
		kfree(t->shares[i]);
	for (i = 0; t->cells && i < t->nr_rmids; i++)
		kfree(t->cells[i].sharing);
	cqm_table_fit_pool(t);

	kfree(t->counters);
	kfree(t->known);
	vfree(t->cells);
	kfree(t->by_key);
}

static struct cqm_sharing *pool_take(struct cqm_table *t)
{
	struct cqm_sharing *sharing = hlist_entry_safe(t->pool.first, struct cqm_sharing, node);

	if (sharing)
		hlist_del(&sharing->node);

	return sharing;
}

static void pool_grow(struct cqm_table *t, struct cqm_sharing *sharing)
{
	unsigned long flags;

	raw_spin_lock_irqsave(&t->lock, flags);
	hlist_add_head(&sharing->node, &t->pool);
	t->nr_sharings++;
	raw_spin_unlock_irqrestore(&t->lock, flags);
}

/*
 * A context switch cannot allocate, and most hosts never share an RMID. Each monitor's
 * seat has two places, so keep two struct cqm_sharing ready for it. In a crowd at least
 * a quarter of the RMIDs are own, and need none.
 */
void cqm_table_fit_pool(struct cqm_table *t)
{
	unsigned int wanted = t->nr_shares ? t->nr[CQM_BASE] + 2 * t->nr_shares : 0;
	struct cqm_sharing *sharing;

	wanted = min(wanted, t->nr[CQM_BASE] + t->budget - t->budget / 4);

	while (t->nr_sharings < wanted && (sharing = kzalloc_obj(*sharing)))
		pool_grow(t, sharing);

	while (t->nr_sharings > wanted && !hlist_empty(&t->pool)) {
		cqm_locked(t) {
			sharing = pool_take(t);
			t->nr_sharings -= !!sharing;
		}
		kfree(sharing);
	}
}

/* The pool must not be empty. */
void cqm_cell_start_sharing(struct cqm_table *t, struct cqm_cell *cell, u32 class)
{
	cell->sharing = pool_take(t);
	*cell->sharing = (struct cqm_sharing){ .class = class };
}

/* @rmid is no base, and has no visitors. */
void cqm_cell_stop_sharing(struct cqm_table *t, u32 rmid)
{
	struct cqm_cell *cell = &t->cells[rmid];

	if (cell->sharing)
		hlist_add_head(&cell->sharing->node, &t->pool);
	cell->sharing = NULL;
	__assign_bit(rmid, t->known, cell->state != CQM_ABSENT);
}

int cqm_share_add(struct cqm_table *t, struct cqm_owner *owner)
{
	struct cqm_share **chunk = t->shares[owner->id / CQM_SHARES_PER_CHUNK];
	struct cqm_share *share = kmem_cache_zalloc(t->share_cache, GFP_KERNEL);

	if (!share)
		return -ENOMEM;

	chunk = chunk ?: kzalloc_objs(*chunk, CQM_SHARES_PER_CHUNK);
	if (!chunk) {
		kmem_cache_free(t->share_cache, share);
		return -ENOMEM;
	}

	share->owner = owner;
	INIT_LIST_HEAD(&share->waiting);
	cqm_locked(t) {
		t->shares[owner->id / CQM_SHARES_PER_CHUNK] = chunk;
		chunk[owner->id % CQM_SHARES_PER_CHUNK] = share;
		t->nr_shares++;
	}
	cqm_table_fit_pool(t);

	return 0;
}

/* The monitor is in no cell, watches no base, does not ask, and is not being read. */
void cqm_share_free(struct cqm_table *t, unsigned int id)
{
	struct cqm_share **chunk = t->shares[id / CQM_SHARES_PER_CHUNK];
	struct cqm_share *share = chunk ? chunk[id % CQM_SHARES_PER_CHUNK] : NULL;

	if (!share)
		return;

	cqm_locked(t) {
		chunk[id % CQM_SHARES_PER_CHUNK] = NULL;
		t->nr_shares--;
	}
	kmem_cache_free(t->share_cache, share);
}

/* Call @fn for each share, with the lock held. Shares may come and go meanwhile. */
void cqm_table_visit_shares(struct cqm_table *t,
			    void (*fn)(struct cqm_table *t, struct cqm_share *share, void *arg),
			    void *arg)
{
	unsigned int i, j;

	for (i = 0; i < ARRAY_SIZE(t->shares); i++) {
		struct cqm_share **chunk = READ_ONCE(t->shares[i]);

		for (j = 0; chunk && j < CQM_SHARES_PER_CHUNK; j++) {
			if (!READ_ONCE(chunk[j]))
				continue;

			cqm_locked(t) {
				if (chunk[j])
					fn(t, chunk[j], arg);
			}
		}
		if (chunk)
			cond_resched();
	}
}

static u16 *key_chain(struct cqm_table *t, const struct cqm_key *key)
{
	u32 hash = key->base;
	unsigned int i;

	for (i = 0; i < key->nr; i++)
		hash = __hash_32(hash) + key->ids[i];

	return &t->by_key[hash_32(hash, t->hash_bits)];
}

static u32 lookup(struct cqm_table *t, const struct cqm_key *key, unsigned int seq)
{
	u32 rmid = READ_ONCE(*key_chain(t, key));

	while (rmid && !cqm_key_equal(key, &t->cells[rmid].key)) {
		/* A chain that changes under us can be a loop. */
		if (read_seqcount_retry(&t->seq, seq))
			return 0;
		rmid = READ_ONCE(t->cells[rmid].next);
	}

	return rmid;
}

/* The own RMID of @key, or zero. */
u32 cqm_table_lookup(struct cqm_table *t, const struct cqm_key *key)
{
	return lookup(t, key, raw_read_seqcount(&t->seq));
}

/* The same with no lock, but zero also if the table is changing. Writes nothing. */
u32 cqm_table_find(struct cqm_table *t, const struct cqm_key *key)
{
	unsigned int seq = raw_seqcount_begin(&t->seq);
	u32 rmid = lookup(t, key, seq);

	return read_seqcount_retry(&t->seq, seq) ? 0 : rmid;
}

static u16 *class_chain(struct cqm_table *t, u32 class)
{
	return &t->by_class[hash_32(class, t->hash_bits)];
}

/* A shared RMID of @class, whose @link leads to the others. Zero if it has none. */
u32 cqm_class_lookup(struct cqm_table *t, u32 base, u32 class)
{
	u32 rmid = *class_chain(t, class);

	while (rmid && (t->cells[rmid].key.base != base || t->cells[rmid].sharing->class != class))
		rmid = t->cells[rmid].next;

	return rmid;
}

static void chain_add(struct cqm_table *t, u16 *head, u32 rmid)
{
	write_seqcount_begin(&t->seq);
	WRITE_ONCE(t->cells[rmid].next, *head);
	WRITE_ONCE(*head, rmid);
	write_seqcount_end(&t->seq);
}

/* Returns false if @rmid was not in the chain. */
static bool chain_del(struct cqm_table *t, u16 *link, u32 rmid)
{
	while (*link && *link != rmid)
		link = &t->cells[*link].next;
	if (!*link)
		return false;

	write_seqcount_begin(&t->seq);
	WRITE_ONCE(*link, t->cells[rmid].next);
	write_seqcount_end(&t->seq);

	return true;
}

static void class_add(struct cqm_table *t, u32 rmid)
{
	struct cqm_cell *cell = &t->cells[rmid];
	u32 first = cqm_class_lookup(t, cell->key.base, cell->sharing->class);

	if (first)
		list_add(&cell->link, &t->cells[first].link);
	else
		chain_add(t, class_chain(t, cell->sharing->class), rmid);
}

static void class_del(struct cqm_table *t, u32 rmid)
{
	struct cqm_cell *cell = &t->cells[rmid];
	u16 *chain = class_chain(t, cell->sharing->class);

	if (chain_del(t, chain, rmid) && !list_empty(&cell->link))
		chain_add(t, chain, list_next_entry(cell, link) - t->cells);
}

static void mark_clean(struct cqm_table *t, u32 rmid)
{
	bool clean = t->cells[rmid].state == CQM_CLEAN && !t->cells[rmid].reserved;

	t->nr_clean += clean - test_bit(rmid, t->clean);
	__assign_bit(rmid, t->clean, clean);
}

/* Move a cell to @state, and with that into or out of the hash chains, lists and bitmaps. */
void cqm_cell_set_state(struct cqm_table *t, u32 rmid, enum cqm_cell_state state)
{
	struct cqm_cell *cell = &t->cells[rmid];

	if (cell->state == CQM_OWN)
		chain_del(t, key_chain(t, &cell->key), rmid);
	else if (cell->state == CQM_SHARED)
		class_del(t, rmid);
	list_del_init(&cell->link);

	if (state == CQM_OWN)
		chain_add(t, key_chain(t, &cell->key), rmid);
	else if (state == CQM_SHARED)
		class_add(t, rmid);

	WRITE_ONCE(t->nr[cell->state], t->nr[cell->state] - 1);
	WRITE_ONCE(t->nr[state], t->nr[state] + 1);
	WRITE_ONCE(cell->state, state);
	cell->since = state == CQM_BASE ? 0 : jiffies;
	cell->moved_at = 0;
	cell->settled = false;
	cell->shrank = false;

	mark_clean(t, rmid);
	__assign_bit(rmid, t->known, state != CQM_ABSENT || cell->sharing);
	__assign_bit(rmid, t->borrowed, state >= CQM_UNKNOWN);
	__assign_bit(rmid, t->stale, state == CQM_CLOSING);
}

/* From now on no CPU is given @rmid. The caller or the poll goes on to cqm_table_unload(). */
void cqm_cell_close(struct cqm_table *t, u32 rmid)
{
	if (cqm_cell_is_live(&t->cells[rmid]))
		cqm_cell_set_state(t, rmid, CQM_CLOSING);
}

/* Make the CPUs that run stale RMIDs choose again. Those that were closing then drain. */
void cqm_table_unload(struct cqm_table *t)
{
	unsigned int rmid;

	cqm_locked(t) {
		bitmap_copy(t->chosen, t->stale, t->nr_rmids);
		bitmap_zero(t->stale, t->nr_rmids);
	}
	if (bitmap_empty(t->chosen, t->nr_rmids))
		return;

	t->ops->unload(t, t->chosen);

	for_each_set_bit(rmid, t->chosen, t->nr_rmids) {
		cqm_locked(t) {
			if (t->cells[rmid].state == CQM_CLOSING && !test_bit(rmid, t->stale))
				cqm_cell_set_state(t, rmid, CQM_DRAINING);
		}
	}
}

/* Set a borrowed RMID aside for resctrl, so that it drains, or cease to. */
void cqm_cell_reserve(struct cqm_table *t, u32 rmid, bool reserved)
{
	struct cqm_cell *cell = &t->cells[rmid];

	if (reserved) {
		cqm_cell_close(t, rmid);
		list_del_init(&cell->link);
	}
	t->nr_reserved += reserved - cell->reserved;
	cell->reserved = reserved;
	mark_clean(t, rmid);
}

void cqm_cell_set_slack(struct cqm_table *t, struct cqm_cell *cell, u32 bytes)
{
	t->slack += (s64)bytes - cell->slack;
	cell->slack = bytes;
	cell->foreign = min(cell->foreign, bytes);
}

/* resctrl has given @base to a group, and cannot be told no. Guests of its last group stay. */
void cqm_base_add(struct cqm_table *t, u32 base)
{
	struct cqm_sharing *sharing = kzalloc(sizeof(*sharing), GFP_KERNEL | __GFP_NOFAIL);
	struct cqm_cell *cell = &t->cells[base];
	unsigned long flags;

	raw_spin_lock_irqsave(&t->lock, flags);
	WARN_ON_ONCE(cell->state != CQM_ABSENT);

	/* If it is not needed, cqm_table_fit_pool() frees it. */
	hlist_add_head(&sharing->node, &t->pool);
	t->nr_sharings++;
	if (!cell->sharing)
		cqm_cell_start_sharing(t, cell, 0);

	memset(cell->sharing->cell_bytes, 0, sizeof(cell->sharing->cell_bytes));
	cell->sharing->hidden.bytes = 0;
	memset(cell->last_at, 0, sizeof(cell->last_at));
	cell->key.base = base;
	cell->seen = 0;
	cell->awaited = false;
	cqm_cell_set_state(t, base, CQM_BASE);
	raw_spin_unlock_irqrestore(&t->lock, flags);
}
