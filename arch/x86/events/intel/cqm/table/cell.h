/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Cells: how the RMIDs of one domain serve its keys. A cell is one RMID there.
 *
 * An *own* RMID is loaded for one key. When there are more keys than RMIDs, the
 * others take turns on *shared* ones. The last resort is the key's base.
 *
 * The *members* of a cell are the monitors that were in every key that has used it.
 * All that the hardware counts for the RMID is theirs. Any other monitor of those keys
 * is a *guest*, and has some unknown part of it. An own RMID has only members.
 *
 * Every cell belongs to one base, so resctrl's figures are sums of whole RMIDs.
 *
 * This layer knows nothing of perf, MSRs or CPUs.
 */
#ifndef _CQM_CELL_H
#define _CQM_CELL_H

#include <linux/cache.h>
#include <linux/cleanup.h>
#include <linux/list.h>
#include <linux/seqlock.h>
#include <linux/spinlock.h>

#include "assigned.h"
#include "count.h"
#include "member.h"
#include "seat.h"
#include "stock.h"

/*
 * The table's lock keeps interrupts off, so long jobs drop it now and then. They
 * measure their work in steps: one for looking at a cell, more for the slow things.
 * A batch ends with the cell that takes it past CQM_BATCH. A cell takes at most
 * nine counter reads, retries included, so a batch has at most sixteen.
 */
#define CQM_STEPS_READ		16
#define CQM_STEPS_REKEY		24
#define CQM_BATCH		(8 * CQM_STEPS_READ)

enum cqm_cell_state {
	CQM_ABSENT,	/* resctrl's, and in no group */
	CQM_BASE,	/* a resctrl group's */
	/* The rest are borrowed. These three count for nobody: */
	CQM_UNKNOWN,	/* its counters have not been read yet */
	CQM_CLEAN,	/* it has no line in the cache */
	CQM_DIRTY,	/* it has lines, of no monitor and no group */
	/* CPUs may load these: */
	CQM_OWN,
	CQM_SHARED,
	/* These are given to no CPU, but their lines still count: */
	CQM_CLOSING,	/* a CPU may still have it loaded or cached */
	CQM_DRAINING,	/* no CPU has it */
	CQM_NR_STATES
};

/**
 * struct cqm_sharing - What a cell needs while several keys may use it. A base always has one.
 * @turns:	the struct cqm_turn of the CPUs that run it now. In the pool, see @node.
 * @node:	in the table's pool, while no cell has it
 * @traffic:	its bandwidth so far, for cqm_table::judged
 * @running:	the bandwidth that goes to @turns: see seat.c
 * @seated:	the bandwidth that goes to its seats
 * @cell_bytes:	base: the bandwidth of all cells that ever had this base
 * @hidden:	base: what rounding may hide in the cells that it has lost
 * @losses:	as cqm_traffic::losses
 * @class:	the cqm_class::hash of the keys that it is for
 * @nr_seats:	the seats whose keys go to it now
 * @nr_guests:	its guests
 * @heir:	the RMID that has taken its place, or zero
 * @loss:	as cqm_ident::loss
 * @unused:	no key has joined it yet
 * @local_due:	the total has moved since a switch last read the local bandwidth
 * @fading:	this poll halves its seats' weights
 */
struct cqm_sharing {
	union {
		struct hlist_head	turns;
		struct hlist_node	node;
	};
	u64	traffic;
	struct cqm_pot running;
	struct cqm_pot seated;
	u64	cell_bytes[CQM_NR_BW];
	struct cqm_hidden hidden;
	u32	losses[CQM_NR_BW + 1];
	u32	class;
	u16	nr_seats;
	u16	nr_guests;
	u16	heir;
	s8	loss;
	bool	unused;
	bool	local_due;
	bool	fading;
};

/**
 * struct cqm_cell - One RMID in one domain
 * @key:	its base and its members. For an own RMID, that is the key that runs on it.
 * @next:	the next RMID in the hash chain, or zero
 * @state:	an enum cqm_cell_state
 * @seen:	events for which the counter has given a valid value
 * @awaited:	it may have no pooled counter, so read it as soon as it is loaded
 * @reserved:	it is set aside for resctrl, and no key gets it
 * @settled:	it has been read since it began to drain
 * @shrank:	it has been seen to lose lines since it began to drain
 * @age:	the polls since its last change of state. The highest is renewed first.
 * @occupancy:	when it was last read
 * @slack:	the most that can remain of the lines that it had when it was last reused
 * @newcomers:	bit N is set if no line of @slack is the member @key.ids[N]'s
 * @foreign:	the part of @slack that its base's tasks did not fill
 * @doubt:	how many more bytes of its bandwidth may be write-backs of @slack
 * @recent:	its bandwidth in lines, which each poll halves
 * @since:	the jiffies of its last change of state
 * @moved_at:	cqm_moved_mib() when it was settled
 * @watchers:	base: the monitors of its own group and of that group's parent
 * @nr_cells:	base: the cells that have this base
 * @missed:	base: events for which a cell has run without a counter
 * @last_at:	the jiffies of @last, or zero if it does not matter
 * @last:	the bandwidth counters when they were last read
 * @link:	shared: the ring of its class. Draining: in its base's list of spares,
 *		which is the base's @link.
 * @sharing:	NULL unless it is a base, is shared, or still has visitors
 */
struct cqm_cell {
	struct cqm_key		key;
	u16			next;
	u8			state;
	u8			seen;
	bool			awaited;
	bool			reserved;
	bool			settled;
	bool			shrank;
	u16			age;
	u32			occupancy;
	u32			slack;
	u32			newcomers;
	u32			foreign;
	u32			doubt;
	u32			recent;
	union {
		struct {
			u32	since;
			u32	moved_at;
		};
		struct {
			u16	watchers[2];
			u16	nr_cells;
			u8	missed;
		};
	};
	u32			last_at[CQM_NR_BW];
	u64			last[CQM_NR_BW];
	struct list_head	link;
	struct cqm_sharing	*sharing;
};

/**
 * struct cqm_tally - What one domain has counted for a monitor
 * @ident:	the monitor
 * @traffic:	up to the last read of each cell. @traffic.losses lacks the present
 *		cqm_sharing::losses of the cells where it is a guest.
 * @as_guest:	plus the cqm_sharing::traffic of the cells where it is a guest, this is
 *		the bandwidth that cqm_tally_update() has yet to add to its maximum
 * @lag:	the bandwidth that seat.c has given it and that is not in @traffic yet
 * @left:	the most that can remain of its lines in RMIDs that it has left
 * @hidden:	what rounding may hide in the RMIDs that it has left
 * @nr_cells:	the weight of @cells
 * @nr_visited:	those of them where it is a guest
 * @only_cell:	all of @cells xor-ed together, so the RMID if there is one alone
 * @anchor:	the RMID where it last became a member: see stock.c
 * @dropped:	it is being taken out of all cells, or has been
 * @protected:	it is one of the oldest that ask, and is kept exact: see stock.c
 * @waiting:	in the table's list, while it asks and is not protected
 * @seat:	for a key in which no other monitor is narrower
 * @cells:	the RMIDs where it is a member, a guest or a watcher of the base
 */
struct cqm_tally {
	struct cqm_ident	*ident;
	struct cqm_traffic	traffic;
	u64			as_guest;
	s64			lag[CQM_NR_BW];
	u32			left;
	struct cqm_hidden	hidden;
	u16			nr_cells;
	u16			nr_visited;
	u16			only_cell;
	u16			anchor;
	bool			dropped;
	bool			protected;
	struct list_head	waiting;
	struct cqm_seat		seat;
	unsigned long		cells[];
};

/* A switch looks up a tally for each monitor, which in an xarray would take ten times as long. */
#define CQM_TALLIES_PER_CHUNK	128

/**
 * struct cqm_table_ops - The hardware under a table
 * @read:	as resctrl_lend_read(), or -ENOSPC if no counter is assigned
 * @reset:	as resctrl_lend_reset()
 * @bind:	as resctrl_lend_bind_counter()
 * @is_loaded:	make each CPU of the domain look its next RMID up afresh, then say
 *		whether one has @rmid now
 * @unload:	make each CPU look its next RMID up afresh, and those that have one of
 *		@rmids at once. Called without the table's lock, and may sleep.
 */
struct cqm_table_ops {
	int (*read)(struct cqm_table *t, u32 rmid, u32 evt, u64 *val);
	void (*reset)(struct cqm_table *t, u32 rmid, u32 evt);
	void (*bind)(struct cqm_table *t, unsigned int id, u32 rmid, u32 evt);
	bool (*is_loaded)(struct cqm_table *t, u32 rmid);
	void (*unload)(struct cqm_table *t, const unsigned long *rmids);
};

/* Hash chains of RMIDs. */
struct cqm_index {
	seqcount_raw_spinlock_t	seq;		/* lets cqm_table_find() do without the lock */
	unsigned int		bits;		/* each array has 2^bits chains */
	u16			*by_key;	/* the own RMIDs */
	u16			*by_class;	/* one shared RMID of each class */
};

/* Counts and bitmaps that follow the cells' states. */
struct cqm_states {
	unsigned int	nr[CQM_NR_STATES];
	unsigned long	*known;		/* not CQM_ABSENT, or still with guests */
	unsigned long	*borrowed;	/* from CQM_UNKNOWN on */
	unsigned long	*clean;		/* CQM_CLEAN and not reserved */
	unsigned long	*stale;		/* CPUs that run these must choose again */
	unsigned int	nr_clean;	/* the weight of @clean */
	unsigned int	nr_reserved;
	u64		slack;		/* the sum of cqm_cell::slack */
};

/* What is allocated as monitors come and go. */
struct cqm_memory {
	struct hlist_head	pool;		/* struct cqm_sharing that no cell has */
	unsigned int		nr_sharings;	/* in or out of @pool */
	unsigned int		nr_tallies;
};

/**
 * struct cqm_table - The cells of one domain
 * @id:		the domain's, for the tracepoint
 * @nr_rmids:	the size of @cells
 * @events:	the events that exist
 * @rounding:	the most that a reading of occupancy can hide
 * @wrap_time:	jiffies within which a bandwidth counter cannot go all the way round
 * @inclusive:	the L3 has every line that its cores' L2s do
 * @pooled:	bandwidth counters come from a pool, so a new cell's counter may
 *		start from zero and read Unavailable once, or not yet exist
 * @ops:	the hardware. Changed under @lock.
 * @tally_cache: from cqm_tally_cache_create()
 * @size:	of the cache, in bytes. Changed under @lock.
 * @budget:	the RMIDs that resctrl's groups leave. Changed under @lock.
 * @judged:	the bandwidth event that has bounds: the total, if that exists
 * @cells:	indexed by RMID
 * @tallies:	by monitor id, in chunks that are made when first needed
 * @index:	cell.c's
 * @chosen:	a bitmap of RMIDs for a job that sleeps. The caller serializes those.
 * @lock:	guards the cells, the tallies, @index and what follows. Taken under the
 *		runqueue lock.
 * @steps:	the work done so far: see CQM_BATCH
 * @handovers:	how often an RMID has changed its keys or been renewed
 * @states:	cell.c's
 * @memory:	cell.c's
 * @assigned:	assigned.c's and reassign.c's. The caller fills it in from resctrl's mode.
 * @counts:	count.c's
 * @members:	member.c's
 * @seats:	seat.c's
 * @stock:	stock.c's
 *
 * The caller sets the fields up to @budget, and cqm_table_init() the others. After that a part
 * that is one file's is changed only there.
 */
struct cqm_table {
	int				id;
	unsigned int			nr_rmids;
	unsigned int			events;
	unsigned int			rounding;
	unsigned long			wrap_time;
	bool				inclusive;
	bool				pooled;
	const struct cqm_table_ops	*ops;
	struct kmem_cache		*tally_cache;
	unsigned int			size;
	unsigned int			budget;

	u32				judged;
	struct cqm_cell			*cells;
	struct cqm_tally		**tallies[CQM_MAX_ID / CQM_TALLIES_PER_CHUNK + 1];
	struct cqm_index		index;
	unsigned long			*chosen;

	raw_spinlock_t			lock ____cacheline_aligned_in_smp;
	unsigned int			steps;
	u64				handovers;
	struct cqm_states		states;
	struct cqm_memory		memory;
	struct cqm_assigned		assigned;
	struct cqm_counts		counts;
	struct cqm_members		members;
	struct cqm_seats		seats;
	struct cqm_stock		stock;
};

/* Hold the table's lock for the next statement. */
#define cqm_locked(t)	scoped_guard(raw_spinlock_irqsave, &(t)->lock)

static inline struct cqm_tally *cqm_tally(struct cqm_table *t, unsigned int id)
{
	id = cqm_plain_id(id);

	return t->tallies[id / CQM_TALLIES_PER_CHUNK][id % CQM_TALLIES_PER_CHUNK];
}

/* The tally of the monitor @id in a key whose newest monitor has @serial, or NULL if it is gone. */
static inline struct cqm_tally *cqm_tally_if_older(struct cqm_table *t, u16 id, u64 serial)
{
	struct cqm_tally *tally = cqm_tally(t, id);

	return tally && !tally->dropped && tally->ident->serial <= serial ? tally : NULL;
}

/* @tally has @cell among its cells. Is that as a guest? */
static inline bool cqm_is_guest(const struct cqm_tally *tally, const struct cqm_cell *cell)
{
	return tally->nr_visited && cell->sharing &&
	       cqm_key_index(&cell->key, tally->ident->id) < 0;
}

/* The base that @cell counts for, which may be itself, or NULL. */
static inline struct cqm_cell *cqm_cell_base(struct cqm_table *t, const struct cqm_cell *cell)
{
	u16 base = cell->key.base;

	return base != CQM_NO_BASE && t->cells[base].state == CQM_BASE ? &t->cells[base] : NULL;
}

static inline bool cqm_cell_has_key(const struct cqm_cell *cell)
{
	return cell->state >= CQM_OWN;
}

static inline bool cqm_cell_is_live(const struct cqm_cell *cell)
{
	return cell->state == CQM_OWN || cell->state == CQM_SHARED;
}

static inline bool cqm_cell_may_run(const struct cqm_cell *cell)
{
	return cqm_cell_is_live(cell) || cell->state == CQM_CLOSING || cell->state == CQM_BASE;
}

/* Does any guest, seat or turn refer to @cell? */
static inline bool cqm_cell_has_visitors(const struct cqm_cell *cell)
{
	const struct cqm_sharing *sharing = cell->sharing;

	return sharing && (sharing->nr_guests || sharing->nr_seats || sharing->seated.weight ||
			   sharing->running.weight);
}

static inline bool cqm_cell_is_watched(const struct cqm_cell *cell)
{
	return cell->state == CQM_BASE && (cell->watchers[0] || cell->watchers[1]);
}

/* Does a monitor, or a group that has lent us the RMID, depend on @cell's counters? */
static inline bool cqm_cell_counts(const struct cqm_cell *cell)
{
	return cqm_cell_has_key(cell) || cell->key.nr || cqm_cell_is_watched(cell) ||
	       cqm_cell_has_visitors(cell);
}

static inline u32 cqm_moved_mib(struct cqm_table *t)
{
	return t->counts.moved >> 20;
}

/* Has the domain moved its cache's size since @moved_at? Without counters, take it that it has. */
static inline bool cqm_turned_over(struct cqm_table *t, u32 moved_at)
{
	return !(t->events & CQM_BANDWIDTH) || cqm_moved_mib(t) - moved_at > t->size >> 20;
}

/* May rounding still hide lines in the draining @cell? Not once some have been evicted. */
static inline bool cqm_cell_may_hide(struct cqm_table *t, const struct cqm_cell *cell)
{
	return t->rounding && cell->settled && !cell->shrank && !cqm_turned_over(t, cell->moved_at);
}

/* Has the batch that began at @from, in cqm_table::steps, done enough? */
static inline bool cqm_batch_is_full(struct cqm_table *t, unsigned int from)
{
	return t->steps - from >= CQM_BATCH;
}

/* The widest range that always passes for a number, in a cache of @size bytes. */
static inline unsigned int cqm_tolerance_of(unsigned int size)
{
	return size / 50;
}

/* A few lines that the kernel keeps hot can stay in an RMID for ever. */
static inline unsigned int cqm_negligible(struct cqm_table *t)
{
	return cqm_tolerance_of(t->size) / 8;
}

/* These may sleep and take the lock, and the caller serializes them. */
struct kmem_cache *cqm_tally_cache_create(const char *name, unsigned int nr_rmids);
int cqm_table_init(struct cqm_table *t);
void cqm_table_destroy(struct cqm_table *t);
void cqm_table_fit_pool(struct cqm_table *t);
void cqm_table_unload(struct cqm_table *t);
int cqm_tally_add(struct cqm_table *t, struct cqm_ident *ident);
void cqm_tally_free(struct cqm_table *t, unsigned int id);
void cqm_table_visit_tallies(struct cqm_table *t,
			     void (*fn)(struct cqm_table *t, struct cqm_tally *tally, void *arg),
			     void *arg);
void cqm_base_add(struct cqm_table *t, u32 base);

/* This needs no lock. */
u32 cqm_table_find(struct cqm_table *t, const struct cqm_key *key);

/* All that follows needs the table's lock. */
u32 cqm_table_lookup(struct cqm_table *t, const struct cqm_key *key);
u32 cqm_class_lookup(struct cqm_table *t, u32 base, u32 class);
void cqm_cell_set_state(struct cqm_table *t, u32 rmid, enum cqm_cell_state state);
void cqm_cell_close(struct cqm_table *t, u32 rmid);
void cqm_cell_mark_stale(struct cqm_table *t, u32 rmid);
void cqm_cell_reserve(struct cqm_table *t, u32 rmid, bool reserved);
void cqm_cell_set_slack(struct cqm_table *t, struct cqm_cell *cell, u32 bytes);
void cqm_cell_start_sharing(struct cqm_table *t, struct cqm_cell *cell, u32 class);
void cqm_cell_stop_sharing(struct cqm_table *t, u32 rmid);

#endif /* _CQM_CELL_H */
