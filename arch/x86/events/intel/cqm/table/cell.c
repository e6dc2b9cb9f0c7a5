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

/* There is a tally for each monitor and domain, and kmalloc() would round it up by half. */
struct kmem_cache *cqm_tally_cache_create(const char *name, unsigned int nr_rmids)
{
	size_t size = struct_size_t(struct cqm_tally, cells, BITS_TO_LONGS(nr_rmids));

	return kmem_cache_create(name, size, __alignof__(struct cqm_tally), 0, NULL);
}

int cqm_table_init(struct cqm_table *t)
{
	unsigned int longs = BITS_TO_LONGS(t->nr_rmids), rmid;

	raw_spin_lock_init(&t->lock);
	seqcount_raw_spinlock_init(&t->index.seq, &t->lock);
	INIT_LIST_HEAD(&t->stock.waiting);
	INIT_LIST_HEAD(&t->stock.orphans);
	t->judged = t->events & BIT(CQM_TOTAL) ? CQM_TOTAL : CQM_LOCAL;
	t->states.nr[CQM_ABSENT] = t->nr_rmids;
	t->index.bits = order_base_2(t->nr_rmids) ?: 1;

	t->index.by_key = kzalloc_objs(*t->index.by_key, 2 * BIT(t->index.bits));
	t->cells = vcalloc(t->nr_rmids, sizeof(*t->cells));
	t->states.known = kzalloc_objs(*t->states.known, 5 * longs);
	t->assigned.counters = kzalloc_objs(*t->assigned.counters, t->assigned.max);
	if (!t->index.by_key || !t->cells || !t->states.known || !t->assigned.counters) {
		cqm_table_destroy(t);
		return -ENOMEM;
	}

	t->index.by_class = t->index.by_key + BIT(t->index.bits);
	t->states.borrowed = t->states.known + longs;
	t->states.clean = t->states.borrowed + longs;
	t->states.stale = t->states.clean + longs;
	t->chosen = t->states.stale + longs;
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
		cqm_tally_free(t, i);
	for (i = 0; i < ARRAY_SIZE(t->tallies); i++)
		kfree(t->tallies[i]);
	for (i = 0; t->cells && i < t->nr_rmids; i++)
		kfree(t->cells[i].sharing);
	cqm_table_fit_pool(t);

	kfree(t->assigned.counters);
	kfree(t->states.known);
	vfree(t->cells);
	kfree(t->index.by_key);
}

static struct cqm_sharing *pool_take(struct cqm_table *t)
{
	struct hlist_node *first = t->memory.pool.first;

	if (first)
		hlist_del(first);

	return hlist_entry_safe(first, struct cqm_sharing, node);
}

static void pool_grow(struct cqm_table *t, struct cqm_sharing *sharing)
{
	unsigned long flags;

	raw_spin_lock_irqsave(&t->lock, flags);
	hlist_add_head(&sharing->node, &t->memory.pool);
	t->memory.nr_sharings++;
	raw_spin_unlock_irqrestore(&t->lock, flags);
}

/*
 * A context switch cannot allocate, and most hosts never share an RMID. Each monitor's
 * seat has two places, so keep two struct cqm_sharing ready for it. Until some key
 * shares, most RMIDs that run are own, and need none.
 */
void cqm_table_fit_pool(struct cqm_table *t)
{
	unsigned int wanted = min(2 * t->memory.nr_tallies,
				  READ_ONCE(t->seats.nr) ? t->budget : t->budget - t->budget / 4);
	struct cqm_sharing *sharing;

	if (t->memory.nr_tallies)
		wanted += t->states.nr[CQM_BASE];

	while (t->memory.nr_sharings < wanted && (sharing = kzalloc_obj(*sharing)))
		pool_grow(t, sharing);

	while (t->memory.nr_sharings > wanted && !hlist_empty(&t->memory.pool)) {
		cqm_locked(t) {
			sharing = pool_take(t);
			t->memory.nr_sharings -= !!sharing;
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
		hlist_add_head(&cell->sharing->node, &t->memory.pool);
	cell->sharing = NULL;
	__assign_bit(rmid, t->states.known, cell->state != CQM_ABSENT);
}

int cqm_tally_add(struct cqm_table *t, struct cqm_ident *ident)
{
	struct cqm_tally **chunk = t->tallies[ident->id / CQM_TALLIES_PER_CHUNK];
	struct cqm_tally *tally = kmem_cache_zalloc(t->tally_cache, GFP_KERNEL);

	if (!tally)
		return -ENOMEM;

	chunk = chunk ?: kzalloc_objs(*chunk, CQM_TALLIES_PER_CHUNK);
	if (!chunk) {
		kmem_cache_free(t->tally_cache, tally);
		return -ENOMEM;
	}

	tally->ident = ident;
	INIT_LIST_HEAD(&tally->waiting);
	cqm_locked(t) {
		t->tallies[ident->id / CQM_TALLIES_PER_CHUNK] = chunk;
		chunk[ident->id % CQM_TALLIES_PER_CHUNK] = tally;
		t->memory.nr_tallies++;
	}
	cqm_table_fit_pool(t);

	return 0;
}

/* The monitor is in no cell, watches no base, does not ask, and is not being read. */
void cqm_tally_free(struct cqm_table *t, unsigned int id)
{
	struct cqm_tally **chunk = t->tallies[id / CQM_TALLIES_PER_CHUNK];
	struct cqm_tally *tally = chunk ? chunk[id % CQM_TALLIES_PER_CHUNK] : NULL;

	if (!tally)
		return;

	cqm_locked(t) {
		chunk[id % CQM_TALLIES_PER_CHUNK] = NULL;
		t->memory.nr_tallies--;
	}
	kmem_cache_free(t->tally_cache, tally);
}

/* Call @fn for each tally, with the lock held. Tallies may come and go meanwhile. */
void cqm_table_visit_tallies(struct cqm_table *t,
			     void (*fn)(struct cqm_table *t, struct cqm_tally *tally, void *arg),
			     void *arg)
{
	unsigned int i, j;

	for (i = 0; i < ARRAY_SIZE(t->tallies); i++) {
		struct cqm_tally **chunk = READ_ONCE(t->tallies[i]);

		for (j = 0; chunk && j < CQM_TALLIES_PER_CHUNK; j++) {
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

	return &t->index.by_key[hash_32(hash, t->index.bits)];
}

static u32 lookup(struct cqm_table *t, const struct cqm_key *key, unsigned int seq)
{
	u32 rmid = READ_ONCE(*key_chain(t, key));

	while (rmid && !cqm_key_equal(key, &t->cells[rmid].key)) {
		/* A chain that changes under us can be a loop. */
		if (read_seqcount_retry(&t->index.seq, seq))
			return 0;
		rmid = READ_ONCE(t->cells[rmid].next);
	}

	return rmid;
}

/* The own RMID of @key, or zero. */
u32 cqm_table_lookup(struct cqm_table *t, const struct cqm_key *key)
{
	return lookup(t, key, raw_read_seqcount(&t->index.seq));
}

/* As cqm_table_lookup(), but takes no lock and writes nothing. Zero if the table is changing. */
u32 cqm_table_find(struct cqm_table *t, const struct cqm_key *key)
{
	unsigned int seq = raw_seqcount_begin(&t->index.seq);
	u32 rmid = lookup(t, key, seq);

	return read_seqcount_retry(&t->index.seq, seq) ? 0 : rmid;
}

static u16 *class_chain(struct cqm_table *t, u32 class)
{
	return &t->index.by_class[hash_32(class, t->index.bits)];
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
	write_seqcount_begin(&t->index.seq);
	WRITE_ONCE(t->cells[rmid].next, *head);
	WRITE_ONCE(*head, rmid);
	write_seqcount_end(&t->index.seq);
}

/* Returns false if @rmid was not in the chain. */
static bool chain_del(struct cqm_table *t, u16 *link, u32 rmid)
{
	while (*link && *link != rmid)
		link = &t->cells[*link].next;
	if (!*link)
		return false;

	write_seqcount_begin(&t->index.seq);
	WRITE_ONCE(*link, t->cells[rmid].next);
	write_seqcount_end(&t->index.seq);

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

	t->states.nr_clean += clean - test_bit(rmid, t->states.clean);
	__assign_bit(rmid, t->states.clean, clean);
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

	WRITE_ONCE(t->states.nr[cell->state], t->states.nr[cell->state] - 1);
	WRITE_ONCE(t->states.nr[state], t->states.nr[state] + 1);
	WRITE_ONCE(cell->state, state);
	cell->since = state == CQM_BASE ? 0 : jiffies;
	cell->moved_at = 0;
	cell->age = 0;
	cell->settled = false;
	cell->shrank = false;

	mark_clean(t, rmid);
	__assign_bit(rmid, t->states.known, state != CQM_ABSENT || cell->sharing);
	__assign_bit(rmid, t->states.borrowed, state >= CQM_UNKNOWN);
	__assign_bit(rmid, t->states.stale, state == CQM_CLOSING);
}

/* From now on no CPU is given @rmid. The caller or the poll goes on to cqm_table_unload(). */
void cqm_cell_close(struct cqm_table *t, u32 rmid)
{
	if (cqm_cell_is_live(&t->cells[rmid]))
		cqm_cell_set_state(t, rmid, CQM_CLOSING);
}

/* Have the next cqm_table_unload() make the CPUs that run @rmid choose again. */
void cqm_cell_mark_stale(struct cqm_table *t, u32 rmid)
{
	__set_bit(rmid, t->states.stale);
}

/* Make the CPUs that run stale RMIDs choose again. Those that were closing then drain. */
void cqm_table_unload(struct cqm_table *t)
{
	unsigned int rmid;

	cqm_locked(t) {
		bitmap_copy(t->chosen, t->states.stale, t->nr_rmids);
		bitmap_zero(t->states.stale, t->nr_rmids);
	}
	if (bitmap_empty(t->chosen, t->nr_rmids))
		return;

	t->ops->unload(t, t->chosen);

	for_each_set_bit(rmid, t->chosen, t->nr_rmids) {
		cqm_locked(t) {
			if (t->cells[rmid].state == CQM_CLOSING && !test_bit(rmid, t->states.stale))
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
	t->states.nr_reserved += reserved - cell->reserved;
	cell->reserved = reserved;
	mark_clean(t, rmid);
}

void cqm_cell_set_slack(struct cqm_table *t, struct cqm_cell *cell, u32 bytes)
{
	t->states.slack += (s64)bytes - cell->slack;
	cell->slack = bytes;
	cell->foreign = min(cell->foreign, bytes);
}

/* resctrl has given @base to a group. This must not fail. Guests from its last group stay. */
void cqm_base_add(struct cqm_table *t, u32 base)
{
	struct cqm_sharing *sharing = kzalloc(sizeof(*sharing), GFP_KERNEL | __GFP_NOFAIL);
	struct cqm_cell *cell = &t->cells[base];
	unsigned long flags;

	raw_spin_lock_irqsave(&t->lock, flags);
	WARN_ON_ONCE(cell->state != CQM_ABSENT);

	/* If the cell still has one, cqm_table_fit_pool() frees the extra. */
	hlist_add_head(&sharing->node, &t->memory.pool);
	t->memory.nr_sharings++;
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
