/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Cells: how the RMIDs of one domain are shared between monitors.
 *
 * A CPU carries one RMID, but many monitors can cover the thread that it runs.
 * A cell is one combination that has really run in the domain: resctrl's RMID
 * for the thread, called the base, and the set of monitors. Each cell has an
 * RMID of its own. What the hardware counts for it is charged to each of its
 * monitors and to its base.
 *
 * When there are more combinations than RMIDs, a cell that is not running hands
 * its RMID over to one that must run. The cache lines that carry the RMID stay
 * where they are, so from then on their owners' occupancy is known as a range.
 *
 * This layer knows nothing of perf, MSRs or CPUs.
 */
#ifndef _CQM_CELL_H
#define _CQM_CELL_H

#include <linux/bitops.h>
#include <linux/cache.h>
#include <linux/list.h>
#include <linux/seqlock.h>
#include <linux/spinlock.h>
#include <linux/time64.h>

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

#define CQM_MAX_MONITORS	8192
#define CQM_MAX_PER_THREAD	32
#define CQM_NO_BASE		U16_MAX

/*
 * The table's lock keeps interrupts off, so long jobs drop it now and then. They
 * measure their work in steps: one for looking at a cell, more for the slow things.
 * A batch ends with the cell that takes it past CQM_BATCH. A cell takes at most
 * nine counter reads, retries included, so a batch has at most sixteen.
 */
#define CQM_STEPS_READ		16
#define CQM_STEPS_REKEY		24
#define CQM_BATCH		(8 * CQM_STEPS_READ)

/**
 * struct cqm_owner - What cells know of a monitor
 * @serial:	higher for a newer monitor
 * @error:	zero, or why its values are no longer right. Set once.
 * @id:		its name in keys, never zero
 * @loss:	the errno for the last loss of some of its bandwidth
 * @stopped:	it has failed or closed, and is in no key any more
 */
struct cqm_owner {
	u64	serial;
	int	error;
	u16	id;
	s8	loss;
	bool	stopped;
};

static inline void cqm_owner_fail(struct cqm_owner *owner, int error)
{
	cmpxchg(&owner->error, 0, error);
}

/* With an id in a key: the monitor is charged for the cell's lines, but not for its bandwidth. */
#define CQM_NO_BANDWIDTH	BIT(15)

static inline u16 cqm_plain_id(u16 id)
{
	return id & ~CQM_NO_BANDWIDTH;
}

/*
 * A combination. @ids holds no monitor twice, and is sorted from high to low,
 * which is how a walk from a cgroup to the root mostly finds them.
 */
struct cqm_key {
	u16	base;
	u16	nr;
	u16	ids[CQM_MAX_PER_THREAD];
};

/* Is @id in @key? Ask for ids from high to low, with *@at zero at first. It ends up at @id. */
static inline bool cqm_key_seek(const struct cqm_key *key, unsigned int *at, u16 id)
{
	while (*at < key->nr && cqm_plain_id(key->ids[*at]) > cqm_plain_id(id))
		++*at;

	return *at < key->nr && cqm_plain_id(key->ids[*at]) == cqm_plain_id(id);
}

/**
 * struct cqm_leftover - The lines that an owner left in an RMID that it gave up
 * @others_from: the RMID's cqm_cell::fetched then, less the others' lines in it.
 *		So others can hold no more than its @fetched now, less this.
 * @most:	the most that can remain of them
 * @rmid:	where they are
 * @epoch:	the RMID's cqm_cell::epoch then. They are gone when that changes.
 */
struct cqm_leftover {
	u64	others_from;
	u32	most;
	u16	rmid;
	u16	epoch;
};

#define CQM_NR_LEFTOVERS		8

/**
 * struct cqm_leftovers - All that a monitor or a base has left behind in a domain
 * @nr:		how many of @list are in use
 * @untracked:	the most that can remain of those that found no room in @list
 * @list:	the largest ones
 */
struct cqm_leftovers {
	u32			nr;
	u32			untracked;
	struct cqm_leftover	list[CQM_NR_LEFTOVERS];
};

enum cqm_cell_state {
	CQM_ABSENT,	/* resctrl's, and in no group */
	CQM_BASE,	/* a resctrl group's */
	/* The rest are borrowed. These three have no key: */
	CQM_UNKNOWN,	/* its counters have not been read yet */
	CQM_CLEAN,	/* it has no line in the cache */
	CQM_DIRTY,	/* it has lines, of no known owner */
	/* These are found by their key: */
	CQM_LIVE,	/* a CPU may load it at any time */
	CQM_PARKED,	/* no CPU has it, nor gets it without the lock */
	/* These are not, but their lines still count for their key: */
	CQM_CLOSING,	/* a CPU may still have it loaded or cached */
	CQM_DRAINING,	/* no CPU has it */
	CQM_NR_STATES
};

/* Whom a borrowed RMID is set aside for. */
enum cqm_claim {
	CQM_UNCLAIMED,
	CQM_RESTING,	/* whoever needs a clean one: it is left alone until it has drained */
	CQM_RESERVED,	/* resctrl: a cell gets it only if a monitor would fail otherwise */
	CQM_LEAVING,	/* resctrl, now: no cell gets it */
};

/* How much traffic a cell's monitors make: see cqm_cell_weigh(). */
enum cqm_weight {
	CQM_LIGHT,
	CQM_HEAVY,
	CQM_VERY_HEAVY,
};

/* For an owner that came with the last hand-over: none of the inherited lines is its own. */
#define CQM_NEWCOMER		U32_MAX

/**
 * struct cqm_class - What matters of a key when a victim is chosen
 * @hash:	of the base and the protected monitors. A hand-over between keys of
 *		one class leaves those exact.
 * @oldest:	cqm_share::asked of the two oldest protected monitors, or zero
 * @newest:	that of the newest monitor that asks, or zero
 */
struct cqm_class {
	u32	hash;
	u32	oldest[2];
	u32	newest;
};

/**
 * struct cqm_cell - One RMID in one domain
 * @key:	who is charged. A base has no monitors here, and is its own base.
 * @next:	the next RMID in the hash chain, or zero
 * @state:	an enum cqm_cell_state
 * @claim:	an enum cqm_claim
 * @seen:	events for which the counter has given a valid value
 * @awaited:	it may have no pooled counter, so read it as soon as it is loaded
 * @unread:	it has stopped running, and @occupancy is from before that
 * @weight:	an enum cqm_weight
 * @epoch:	how often @inherited has dropped to zero
 * @watchers:	base: the monitors of its own group and of that group's parent
 * @nr_cells:	base: the cells that have this base
 * @missed:	base: events for which a cell has run without a counter
 * @class:	that of @key
 * @ran_us:	about how long it has run of late. Each ranking lowers it.
 * @occupancy:	when it was last read
 * @inherited:	the most that can remain of the lines from before the last
 *		hand-over: the lowest @occupancy since, plus what the L2s may have held
 * @base_foreign: the most of @inherited that is not the base's, or CQM_NEWCOMER
 * @last_period: its part of @fetched in the period before this, up to the L3's size
 * @fetched:	all its total bandwidth, under any key. No fewer bytes have come
 *		into the cache.
 * @fetched_before: @fetched at the last hand-over
 * @before_period: @fetched when this period began: see l2.c
 * @last:	the bandwidth counters when they were last read
 * @last_at:	the jiffies of that, or zero if it does not matter
 * @cell_bytes:	base: the bandwidth of all cells that ever had this base
 * @foreign:	the same as @base_foreign for each of @key's ids, packed by range.c
 */
struct cqm_cell {
	struct cqm_key	key;
	u16		next;
	u8		state;
	u8		claim;
	u8		seen;
	bool		awaited;
	bool		unread;
	u8		weight;
	u16		epoch;
	u16		watchers[2];
	u16		nr_cells;
	u8		missed;
	struct cqm_class class;
	u32		ran_us;
	u32		occupancy;
	u32		inherited;
	u32		base_foreign;
	u32		last_period;
	u64		fetched;
	u64		fetched_before;
	u64		before_period;
	u64		last[2];
	u32		last_at[2];
	union {
		u64	cell_bytes[2];
		u16	foreign[CQM_MAX_PER_THREAD];
	};
};

/**
 * struct cqm_recent - A count of traffic in which older bytes weigh less
 * @kib:	the count, which halves in each period
 * @period:	the period in which it was last brought up to date
 * @total_kib:	the plain count then, which wraps
 */
struct cqm_recent {
	u32	kib;
	u32	period;
	u32	total_kib;
};

/**
 * struct cqm_share - One monitor in one domain
 * @owner:	the monitor
 * @bytes:	its total and local bandwidth, up to the last read of each cell
 * @losses:	how often the hardware lost some of that
 * @recent:	its recent total bandwidth
 * @dropped:	it is being taken out of all keys, or has been
 * @protected:	see protect.c
 * @asked:	zero unless it asks for exact occupancy; else the table's
 *		@last_asked when it began to
 * @waiting:	in the table's list, while it asks and is not protected
 * @left:	what it has left behind
 * @nr_cells:	the weight of @cells
 * @only_cell:	all of @cells xor-ed together, so the RMID if there is one alone
 * @cells:	the RMIDs that it is charged for
 */
struct cqm_share {
	struct cqm_owner	*owner;
	u64			bytes[2];
	unsigned int		losses[2];
	struct cqm_recent	recent;
	bool			dropped;
	bool			protected;
	u32			asked;
	struct list_head	waiting;
	struct cqm_leftovers	left;
	unsigned int		nr_cells;
	unsigned int		only_cell;
	unsigned long		cells[];
};

/* A switch looks up a share for each monitor, which in an xarray would take ten times as long. */
#define CQM_SHARES_PER_CHUNK	128

/* Ranks of occupancy: eight for each doubling. */
#define CQM_RANK_BITS		3
#define CQM_NR_RANKS		(32 << CQM_RANK_BITS)

/**
 * struct cqm_counter - An assignable bandwidth counter: see assigned.c
 * @rmid:	what it counts for
 * @evt:	what it counts, or zero for nothing
 * @resctrl:	resctrl has assigned it to a group
 */
struct cqm_counter {
	u16	rmid;
	u8	evt;
	bool	resctrl;
};

struct cqm_table;

/**
 * struct cqm_table_ops - The hardware under a table
 * @read:	as resctrl_lend_read(), or -ENOSPC if no counter is assigned
 * @reset:	as resctrl_lend_reset()
 * @bind:	as resctrl_lend_bind_counter()
 * @find_loaded: make each CPU of the domain look its next RMID up afresh, then
 *		fill in the bitmap of those that the CPUs have now
 */
struct cqm_table_ops {
	int (*read)(struct cqm_table *t, u32 rmid, u32 evt, u64 *val);
	void (*reset)(struct cqm_table *t, u32 rmid, u32 evt);
	void (*bind)(struct cqm_table *t, unsigned int id, u32 rmid, u32 evt);
	void (*find_loaded)(struct cqm_table *t, unsigned long *rmids);
};

/**
 * struct cqm_table - The cells of one domain
 * @seq:	lets cqm_table_find() do without @lock
 * @hash_bits:	the size of @buckets
 * @buckets:	live and parked cells by key
 * @cells:	indexed by RMID
 * @base_left:	indexed by RMID: what the cells of a base have left behind
 * @nr_rmids:	the size of @cells
 * @events:	the events that exist
 * @unit:	bytes per count
 * @wrap_time:	jiffies within which a bandwidth counter cannot go all the way round
 * @pooled:	bandwidth counters come from a pool, so a new cell's counter may
 *		start from zero and read Unavailable once, or not yet exist
 * @max_counters: the size of @counters
 * @ops:	the hardware. Changed under @lock.
 * @share_cache: from cqm_share_cache_create()
 * @shares:	by monitor id, in chunks that are made when first needed. The
 *		caller serializes changes.
 * @lock:	guards what follows, @cells, @buckets and the shares' contents.
 *		Taken under the runqueue lock.
 * @size:	of the cache, in bytes
 * @l2_size:	of all its cores' L2s, or zero if the L3 is inclusive. If it is not, a
 *		hit takes a line out of the L3, to return under the RMID of the hit.
 * @bytes_per_jiffy: the traffic that ages the L2s' lines as much as a jiffy does
 * @nr_cpus:	how many cells can run at once
 * @cap:	no clean RMID is used once this many are in use, bases included
 * @counts_fills: total bandwidth includes every line that is filled
 * @nr:		the cells in each state
 * @known:	the RMIDs that are not CQM_ABSENT, or have inherited lines
 * @borrowed:	the RMIDs from CQM_UNKNOWN on
 * @clean:	the unclaimed ones that are CQM_CLEAN
 * @nr_clean:	the weight of @clean
 * @nr_resting:	the CQM_RESTING ones
 * @spare:	the unclaimed ones that have lines, and can be handed over without
 *		reading a counter
 * @closing:	the ones that are CQM_CLOSING
 * @loaded:	for cqm_table_ops::find_loaded()
 * @inherited:	the sum of cqm_cell::inherited
 * @fetched:	the sum of cqm_cell::fetched, but for losses
 * @recent:	the recent part of @fetched
 * @period_began: see l2.c
 * @handovers:	how often an RMID has been taken from a key
 * @counters_lost: how often a bandwidth counter that was in use has been found restarted
 * @steps:	the work done so far: see CQM_BATCH
 * @last_asked:	counts the monitors that begin to ask, from one, and wraps
 * @waiting:	shares that are next to be protected, oldest first
 * @nr_protected: the protected shares
 * @nr_owed:	those of them that have no cell, and are owed a clean RMID
 * @adopted:	the lines of no monitor that the protected ones have inherited
 * @wants_spares: few are left, so run CQM_SCAN_RANK and CQM_SCAN_PARK soon
 * @wanted_class:	the cqm_class::hash that they are wanted for
 * @spare_limit: the most that a spare should hold, going by the last ranking
 * @nr_at_hand:	while parking, the spares that hold no more than that
 * @ranks:	while ranking, the cells and the spares among them, by occupancy
 * @next_word:	where in the bitmaps the next search for a victim begins
 * @nr_counters: @max_counters in mbm_event mode, and otherwise zero
 * @counters:	indexed by id
 * @counted:	for cqm_counted_cells()
 */
struct cqm_table {
	seqcount_raw_spinlock_t		seq;
	unsigned int			hash_bits;
	u16				*buckets;
	struct cqm_cell			*cells;
	struct cqm_leftovers		**base_left;
	unsigned int			nr_rmids;
	unsigned int			events;
	unsigned int			unit;
	unsigned long			wrap_time;
	bool				pooled;
	unsigned int			max_counters;
	const struct cqm_table_ops	*ops;
	struct kmem_cache		*share_cache;
	struct cqm_share		**shares[CQM_MAX_MONITORS / CQM_SHARES_PER_CHUNK + 1];

	raw_spinlock_t			lock ____cacheline_aligned_in_smp;
	unsigned int			size;
	unsigned int			l2_size;
	unsigned int			bytes_per_jiffy;
	unsigned int			nr_cpus;
	unsigned int			cap;
	bool				counts_fills;
	unsigned int			nr[CQM_NR_STATES];
	unsigned long			*known;
	unsigned long			*borrowed;
	unsigned long			*clean;
	unsigned int			nr_clean;
	unsigned int			nr_resting;
	unsigned long			*spare;
	unsigned long			*closing;
	unsigned long			*loaded;
	u64				inherited;
	u64				fetched;
	struct cqm_recent		recent;
	u64				period_began;
	u64				handovers;
	unsigned int			counters_lost;
	unsigned int			steps;

	u32				last_asked;
	struct list_head		waiting;
	unsigned int			nr_protected;
	unsigned int			nr_owed;
	u64				adopted;

	bool				wants_spares;
	u32				wanted_class;
	u32				spare_limit;
	unsigned int			nr_at_hand;
	struct {
		u16			cells, spares;
	} ranks[CQM_NR_RANKS];
	unsigned int			next_word;

	unsigned int			nr_counters;
	struct cqm_counter		*counters;
	unsigned long			*counted;
};

static inline struct cqm_share *cqm_share(struct cqm_table *t, unsigned int id)
{
	id = cqm_plain_id(id);

	return t->shares[id / CQM_SHARES_PER_CHUNK][id % CQM_SHARES_PER_CHUNK];
}

static inline bool cqm_cell_has_key(const struct cqm_cell *cell)
{
	return cell->state >= CQM_LIVE;
}

static inline bool cqm_cell_may_run(const struct cqm_cell *cell)
{
	return cell->state == CQM_LIVE || cell->state == CQM_CLOSING;
}

/* A CPU has had @rmid loaded for @us. Only a hint for choosing victims, so it needs no lock. */
static inline void cqm_cell_has_run(struct cqm_table *t, u32 rmid, u64 us)
{
	u32 *ran_us = &t->cells[rmid].ran_us;

	WRITE_ONCE(*ran_us, min_t(u64, READ_ONCE(*ran_us) + us, USEC_PER_SEC));
}

/* The age of a cqm_share::asked: one for the newest, and zero for none. */
static inline u32 cqm_ask_age(struct cqm_table *t, u32 asked)
{
	return asked ? t->last_asked - asked + 1 : 0;
}

/* Has the batch that began at @from, in cqm_table::steps, done enough? */
static inline bool cqm_batch_is_full(struct cqm_table *t, unsigned int from)
{
	return t->steps - from >= CQM_BATCH;
}

/* The cells that have a key. Exact only under the lock. */
static inline unsigned int cqm_table_nr_keyed(struct cqm_table *t)
{
	return READ_ONCE(t->nr[CQM_LIVE]) + READ_ONCE(t->nr[CQM_PARKED]) +
	       READ_ONCE(t->nr[CQM_CLOSING]) + READ_ONCE(t->nr[CQM_DRAINING]);
}

/* The widest range that still passes for a number, in a cache of @size bytes. */
static inline unsigned int cqm_tolerance_of(unsigned int size)
{
	return size / 50;
}

/* These may sleep. The fields from @nr_rmids to @ops are the caller's to set. */
struct kmem_cache *cqm_share_cache_create(const char *name, unsigned int nr_rmids);
int cqm_table_init(struct cqm_table *t);
void cqm_table_destroy(struct cqm_table *t);
void cqm_base_prepare(struct cqm_table *t, u32 base);
int cqm_share_add(struct cqm_table *t, struct cqm_owner *owner);
void cqm_share_free(struct cqm_table *t, unsigned int id);

/* These need no lock. */
bool cqm_key_add(struct cqm_key *key, u16 id);
void cqm_key_remove(struct cqm_key *key, u16 id);
int cqm_key_index(const struct cqm_key *key, u16 id);
u32 cqm_table_find(struct cqm_table *t, const struct cqm_key *key);

/* All that follows needs the table's lock. */
u32 cqm_table_lookup(struct cqm_table *t, const struct cqm_key *key);
struct cqm_class cqm_key_class(struct cqm_table *t, const struct cqm_key *key);
void cqm_cell_set_state(struct cqm_table *t, u32 rmid, enum cqm_cell_state state);
void cqm_cell_set_key(struct cqm_table *t, u32 rmid, const struct cqm_key *key,
		      const struct cqm_class *class);
void cqm_cell_clear_key(struct cqm_table *t, u32 rmid, enum cqm_cell_state state);
void cqm_cell_set_inherited(struct cqm_table *t, struct cqm_cell *cell, u32 bytes);
void cqm_cell_claim(struct cqm_table *t, u32 rmid, enum cqm_claim claim);
void cqm_table_borrow(struct cqm_table *t, u32 rmid);
void cqm_table_evict(struct cqm_table *t, u32 rmid);
bool cqm_share_drop(struct cqm_table *t, unsigned int id, unsigned int steps);
void cqm_base_add(struct cqm_table *t, u32 base);
void cqm_base_set_watcher(struct cqm_table *t, u32 base, unsigned int which, u16 id);
void cqm_base_remove(struct cqm_table *t, u32 base);
void cqm_cell_lose_base(struct cqm_table *t, u32 rmid);
unsigned int cqm_cell_shares(struct cqm_table *t, const struct cqm_cell *cell,
			     struct cqm_share **shares);

#define CQM_MAX_SHARES		(CQM_MAX_PER_THREAD + 2)

#endif /* _CQM_CELL_H */
