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

#include <linux/bitops.h>
#include <linux/cache.h>
#include <linux/cleanup.h>
#include <linux/list.h>
#include <linux/minmax.h>
#include <linux/seqlock.h>
#include <linux/spinlock.h>

#include "key.h"

/* The hardware's counters, as in IA32_QM_EVTSEL and in perf_event_attr::config. */
enum cqm_evt {
	CQM_OCCUPANCY = 1,
	CQM_TOTAL,
	CQM_LOCAL,
	CQM_EVT_END
};

#define CQM_BANDWIDTH		(BIT(CQM_TOTAL) | BIT(CQM_LOCAL))
#define CQM_ALL_EVENTS		(BIT(CQM_OCCUPANCY) | CQM_BANDWIDTH)

#define cqm_for_each_evt(evt, mask) \
	for_each_set_bit(evt, &(unsigned long){ mask }, CQM_EVT_END)

/* Arrays have one entry for each bandwidth event. Counts of losses have a third, for either. */
#define CQM_NR_BW		2
#define CQM_ANY_LOSS		CQM_NR_BW

static inline unsigned int cqm_bw(u32 evt)
{
	return evt - CQM_TOTAL;
}

/* The size of a cache line. Amounts that only guide the policy are kept in lines. */
#define CQM_LINE		64

static inline u32 cqm_add_lines(u32 lines, u64 bytes)
{
	return min_t(u64, lines + bytes / CQM_LINE, U32_MAX);
}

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
 * struct cqm_hidden - What rounding may have hidden in RMIDs that have gone to others since
 * @bytes:	the most of that
 * @moved_at:	cqm_moved_mib() when it was last added to. It ends when the cache has turned over.
 */
struct cqm_hidden {
	u32	bytes;
	u32	moved_at;
};

/**
 * struct cqm_sharing - What a cell needs while several keys may use it. A base always has one.
 * @turns:	the struct cqm_turn of the CPUs that run it now. In the pool, see @node.
 * @node:	in the table's pool, while no cell has it
 * @traffic:	its bandwidth so far, for cqm_table::judged
 * @per_turn:	what a turn that had always been running would have got: see seat.c
 * @overlapped:	the part of that, for cqm_table::judged, from when several were running
 * @per_weight:	what a seat would have got for each line of its weight, in fixed point
 * @weight:	the sum of its seats' weights
 * @cell_bytes:	base: the bandwidth of all cells that ever had this base
 * @hidden:	base: see there
 * @losses:	as cqm_traffic::losses
 * @class:	the cqm_class::hash of the keys that it is for
 * @nr_turns:	the length of @turns
 * @nr_seats:	the seats whose keys go to it now
 * @nr_guests:	its guests
 * @heir:	the RMID that has taken its place, or zero
 * @loss:	as cqm_owner::loss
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
	u64	per_turn[CQM_NR_BW];
	u64	overlapped;
	u64	per_weight[CQM_NR_BW];
	u64	weight;
	u64	cell_bytes[CQM_NR_BW];
	struct cqm_hidden hidden;
	u32	losses[CQM_NR_BW + 1];
	u32	class;
	u16	nr_turns;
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
 * @shrank:	it has been seen to lose lines since then
 * @occupancy:	when it was last read
 * @slack:	the most that can remain of the lines that it had when it was last reused
 * @newcomers:	bit N is set if none of those is a line of the member @key.ids[N]
 * @foreign:	the part of @slack that is not its base's either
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
 * @sharing:	see there, or NULL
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
 * struct cqm_traffic - The bandwidth of a monitor so far. No field ever decreases.
 * @bytes:	its best value
 * @below:	how much lower the truth can be, for cqm_table::judged
 * @above:	and how much higher
 * @losses:	how often some of it went uncounted
 */
struct cqm_traffic {
	u64	bytes[CQM_NR_BW];
	u64	below;
	u64	above;
	u32	losses[CQM_NR_BW + 1];
};

/**
 * struct cqm_place - A seat's part of a shared RMID
 * @per_weight:	that of the RMID when the seat last got its part
 * @weight:	the lines that it is taken to have there
 * @rmid:	the RMID
 * @taken:	false for no place
 * @joined:	the monitors of the seat's key are members or guests there
 */
struct cqm_place {
	u64	per_weight[CQM_NR_BW];
	u32	weight;
	u16	rmid;
	bool	taken;
	bool	joined;
};

/**
 * struct cqm_seat - What is remembered of a key that has no RMID of its own: see seat.c
 * @key:	the key
 * @recent:	the bandwidth of its turns in lines, which each poll halves
 * @usual:	that of one turn, as a running mean
 * @serial:	that of its newest monitor. A newer one has only been given the same id.
 * @now:	where it runs
 * @before:	where it ran before that, and may still have lines
 */
struct cqm_seat {
	struct cqm_key		key;
	u32			recent;
	u32			usual;
	u64			serial;
	struct cqm_place	now;
	struct cqm_place	before;
};

/**
 * struct cqm_share - One monitor in one domain
 * @owner:	the monitor
 * @traffic:	up to the last read of each cell. @traffic.losses lacks the present
 *		cqm_sharing::losses of the cells where it is a guest.
 * @as_guest:	the bandwidth of those cells that @traffic has yet to allow for, less
 *		their present cqm_sharing::traffic
 * @lag:	what its turns and seats were given, less what @traffic has of shared RMIDs
 * @left:	the most that can remain of its lines in RMIDs that it has left
 * @hidden:	the same for lines that no reading showed
 * @nr_cells:	the weight of @cells
 * @nr_visited:	those of them where it is a guest
 * @only_cell:	all of @cells xor-ed together, so the RMID if there is one alone
 * @last_cell:	the RMID where it last became a member
 * @dropped:	it is being taken out of all cells, or has been
 * @protected:	see stock.c
 * @waiting:	in the table's list, while it asks and is not protected
 * @seat:	for a key in which no other monitor is narrower
 * @cells:	the RMIDs where it is a member, a guest or a watcher of the base
 */
struct cqm_share {
	struct cqm_owner	*owner;
	struct cqm_traffic	traffic;
	u64			as_guest;
	s64			lag[CQM_NR_BW];
	u32			left;
	struct cqm_hidden	hidden;
	u16			nr_cells;
	u16			nr_visited;
	u16			only_cell;
	u16			last_cell;
	bool			dropped;
	bool			protected;
	struct list_head	waiting;
	struct cqm_seat		seat;
	unsigned long		cells[];
};

/* A switch looks up a share for each monitor, which in an xarray would take ten times as long. */
#define CQM_SHARES_PER_CHUNK	128

/**
 * struct cqm_counter - An assignable bandwidth counter: see assigned.c
 * @rmid:	what it counts for
 * @evt:	what it counts, or zero for nothing
 * @resctrl:	resctrl has assigned it to a group
 * @unbound:	the hardware has yet to be told
 */
struct cqm_counter {
	u16	rmid;
	u8	evt;
	bool	resctrl;
	bool	unbound;
};

struct cqm_table;

/**
 * struct cqm_table_ops - The hardware under a table
 * @read:	as resctrl_lend_read(), or -ENOSPC if no counter is assigned
 * @reset:	as resctrl_lend_reset()
 * @bind:	as resctrl_lend_bind_counter()
 * @is_loaded:	make each CPU of the domain look its next RMID up afresh, then say
 *		whether one has @rmid now
 * @unload:	the same, but make those that have one of @rmids choose again at
 *		once. Called without the table's lock, and may sleep.
 */
struct cqm_table_ops {
	int (*read)(struct cqm_table *t, u32 rmid, u32 evt, u64 *val);
	void (*reset)(struct cqm_table *t, u32 rmid, u32 evt);
	void (*bind)(struct cqm_table *t, unsigned int id, u32 rmid, u32 evt);
	bool (*is_loaded)(struct cqm_table *t, u32 rmid);
	void (*unload)(struct cqm_table *t, const unsigned long *rmids);
};

/**
 * struct cqm_table - The cells of one domain
 * @seq:	lets cqm_table_find() do without @lock
 * @hash_bits:	the size of @by_key and of @by_class
 * @by_key:	hash chains of the own RMIDs
 * @by_class:	hash chains with one shared RMID of each class
 * @cells:	indexed by RMID
 * @id:		the domain's, for the tracepoint
 * @nr_rmids:	the size of @cells
 * @events:	the events that exist
 * @rounding:	the most that a reading of occupancy can hide
 * @wrap_time:	jiffies within which a bandwidth counter cannot go all the way round
 * @inclusive:	the L3 has every line that its cores' L2s do
 * @pooled:	bandwidth counters come from a pool, so a new cell's counter may
 *		start from zero and read Unavailable once, or not yet exist
 * @max_counters: the size of @counters
 * @ops:	the hardware. Changed under @lock.
 * @share_cache: from cqm_share_cache_create()
 * @judged:	the bandwidth event that has bounds: the total, if that exists
 * @chosen:	a bitmap of RMIDs for a job that sleeps. The caller serializes those.
 * @shares:	by monitor id, in chunks that are made when first needed
 * @lock:	guards what follows, the cells, the hash chains and the shares.
 *		Taken under the runqueue lock.
 * @size:	of the cache, in bytes
 * @nr:		the cells in each state
 * @known:	the RMIDs that are not CQM_ABSENT, or still have guests
 * @borrowed:	the RMIDs from CQM_UNKNOWN on
 * @clean:	those that are CQM_CLEAN and not reserved
 * @stale:	those that CPUs must stop running: see cqm_table_unload()
 * @nr_clean:	the weight of @clean
 * @nr_reserved: the borrowed RMIDs that are reserved
 * @budget:	the RMIDs that the policy divides up: all but resctrl's groups have
 * @orphans:	the spares that have no base
 * @pool:	struct cqm_sharing that no cell has
 * @nr_sharings: how many of those exist, in or out of @pool
 * @nr_shares:	the monitors
 * @nr_seats:	the seats whose keys go to some cell now
 * @nr_guests:	the sum of cqm_sharing::nr_guests
 * @crowded:	at the last poll, there were too many keys to have an RMID each
 * @waiting:	shares that are next to be protected, oldest first
 * @nr_protected: the protected shares
 * @nr_owed:	those of them that have no cell, and are owed a clean RMID
 * @slack:	the sum of cqm_cell::slack
 * @moved:	all bandwidth that has been read
 * @moved_in_turns: the part of that from turns, which is never old when it is read
 * @handovers:	how often an RMID has changed its key or been renewed
 * @counters_lost: how often a bandwidth counter that was in use has been found restarted
 * @steps:	the work done so far: see CQM_BATCH
 * @nr_counters: @max_counters in mbm_event mode, and otherwise zero
 * @counters:	indexed by id
 */
struct cqm_table {
	seqcount_raw_spinlock_t		seq;
	unsigned int			hash_bits;
	u16				*by_key;
	u16				*by_class;
	struct cqm_cell			*cells;
	int				id;
	unsigned int			nr_rmids;
	unsigned int			events;
	unsigned int			rounding;
	unsigned long			wrap_time;
	bool				inclusive;
	bool				pooled;
	unsigned int			max_counters;
	const struct cqm_table_ops	*ops;
	struct kmem_cache		*share_cache;
	u32				judged;
	unsigned long			*chosen;
	struct cqm_share		**shares[CQM_MAX_ID / CQM_SHARES_PER_CHUNK + 1];

	raw_spinlock_t			lock ____cacheline_aligned_in_smp;
	unsigned int			size;
	unsigned int			nr[CQM_NR_STATES];
	unsigned long			*known;
	unsigned long			*borrowed;
	unsigned long			*clean;
	unsigned long			*stale;
	unsigned int			nr_clean;
	unsigned int			nr_reserved;
	unsigned int			budget;
	struct list_head		orphans;
	struct hlist_head		pool;
	unsigned int			nr_sharings;
	unsigned int			nr_shares;
	unsigned int			nr_seats;
	unsigned int			nr_guests;
	bool				crowded;

	struct list_head		waiting;
	unsigned int			nr_protected;
	unsigned int			nr_owed;

	u64				slack;
	u64				moved;
	u64				moved_in_turns;
	u64				handovers;
	unsigned int			counters_lost;
	unsigned int			steps;

	unsigned int			nr_counters;
	struct cqm_counter		*counters;
};

/* Hold the table's lock for the next statement. */
#define cqm_locked(t)	scoped_guard(raw_spinlock_irqsave, &(t)->lock)

static inline struct cqm_share *cqm_share(struct cqm_table *t, unsigned int id)
{
	id = cqm_plain_id(id);

	return t->shares[id / CQM_SHARES_PER_CHUNK][id % CQM_SHARES_PER_CHUNK];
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

	return sharing &&
	       (sharing->nr_guests || sharing->nr_seats || sharing->weight || sharing->nr_turns);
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
	return t->moved >> 20;
}

/* Has the domain moved its cache's size since @moved_at? Without counters, take it that it has. */
static inline bool cqm_turned_over(struct cqm_table *t, u32 moved_at)
{
	return !(t->events & CQM_BANDWIDTH) || cqm_moved_mib(t) - moved_at > t->size >> 20;
}

/* Is the draining @cell yet to show any sign that the lines which rounding hides have left? */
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

/*
 * These may sleep and take the lock, and the caller serializes them. The fields from
 * @id to @share_cache are the caller's to set.
 */
struct kmem_cache *cqm_share_cache_create(const char *name, unsigned int nr_rmids);
int cqm_table_init(struct cqm_table *t);
void cqm_table_destroy(struct cqm_table *t);
void cqm_table_fit_pool(struct cqm_table *t);
void cqm_table_unload(struct cqm_table *t);
int cqm_share_add(struct cqm_table *t, struct cqm_owner *owner);
void cqm_share_free(struct cqm_table *t, unsigned int id);
void cqm_table_visit_shares(struct cqm_table *t,
			    void (*fn)(struct cqm_table *t, struct cqm_share *share, void *arg),
			    void *arg);
void cqm_base_add(struct cqm_table *t, u32 base);

/* This needs no lock. */
u32 cqm_table_find(struct cqm_table *t, const struct cqm_key *key);

/* All that follows needs the table's lock. */
u32 cqm_table_lookup(struct cqm_table *t, const struct cqm_key *key);
u32 cqm_class_lookup(struct cqm_table *t, u32 base, u32 class);
void cqm_cell_set_state(struct cqm_table *t, u32 rmid, enum cqm_cell_state state);
void cqm_cell_close(struct cqm_table *t, u32 rmid);
void cqm_cell_reserve(struct cqm_table *t, u32 rmid, bool reserved);
void cqm_cell_set_slack(struct cqm_table *t, struct cqm_cell *cell, u32 bytes);
void cqm_cell_start_sharing(struct cqm_table *t, struct cqm_cell *cell, u32 class);
void cqm_cell_stop_sharing(struct cqm_table *t, u32 rmid);

#endif /* _CQM_CELL_H */
