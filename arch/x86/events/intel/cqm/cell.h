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
 * This layer knows nothing of perf, MSRs or CPUs. From the top down:
 *
 *   scan.c	passes over many cells, a batch at a time
 *   handover.c	finding an RMID for a combination
 *   protect.c	the monitors that are spared hand-overs
 *   range.c	what is known of occupancy after a hand-over
 *   count.c	reading one cell's counters
 *   cell.c	the table
 */
#ifndef _CQM_CELL_H
#define _CQM_CELL_H

#include <linux/bitops.h>
#include <linux/cache.h>
#include <linux/list.h>
#include <linux/seqlock.h>
#include <linux/spinlock.h>
#include <linux/xarray.h>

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

#define CQM_MAX_PER_THREAD	32
#define CQM_NO_BASE		U16_MAX

/* Counter reads after which a scan drops the lock, once it has finished a cell. */
#define CQM_BATCH		32

/**
 * struct cqm_owner - What cells know of a monitor
 * @serial:	higher for a newer monitor
 * @error:	zero, or why its values are no longer right. Set once.
 * @id:		its name in keys, never zero
 */
struct cqm_owner {
	u64	serial;
	int	error;
	u16	id;
};

static inline void cqm_owner_fail(struct cqm_owner *owner, int error)
{
	cmpxchg(&owner->error, 0, error);
}

/* A combination. @ids is sorted, and holds no monitor twice. */
struct cqm_key {
	u16	base;
	u16	nr;
	u16	ids[CQM_MAX_PER_THREAD];
};

/**
 * struct cqm_remnant - The lines that an owner left in an RMID that it gave up
 * @others_from: the RMID's cqm_cell::fetched less this is the most that others
 *		can hold in it
 * @most:	the most that can remain of them
 * @rmid:	where they are
 * @epoch:	the RMID's cqm_cell::epoch then. They are gone when that changes.
 */
struct cqm_remnant {
	u64	others_from;
	u32	most;
	u16	rmid;
	u16	epoch;
};

#define CQM_NR_REMNANTS		8

/**
 * struct cqm_ledger - All that a monitor or a base has left behind in a domain
 * @nr:		how many of @remnants are in use
 * @untracked:	the most that can remain of the remnants that found no room here
 * @remnants:	the largest ones
 */
struct cqm_ledger {
	u32			nr;
	u32			untracked;
	struct cqm_remnant	remnants[CQM_NR_REMNANTS];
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

/* How firmly a borrowed RMID is set aside for resctrl. */
enum cqm_claim {
	CQM_UNCLAIMED,
	CQM_RESERVED,	/* a cell gets it only if a monitor would fail otherwise */
	CQM_LEAVING,	/* no cell gets it */
};

/* For an owner that came with the last hand-over: none of the inherited lines is its own. */
#define CQM_NEWCOMER		U32_MAX

/**
 * struct cqm_cell - One RMID in one domain
 * @key:	who is charged. A base has no monitors here, and is its own base.
 * @next:	the next RMID in the hash chain, or zero
 * @state:	an enum cqm_cell_state
 * @claim:	an enum cqm_claim
 * @seen:	events for which the counter has given a valid value
 * @awaited:	it may have no pooled counter, so read it as soon as it is loaded
 * @unread:	@occupancy is from before it started or stopped running
 * @protected:	a protected monitor is in @key
 * @epoch:	how often @inherited has dropped to zero
 * @watchers:	base: the monitors of its own group and of that group's parent
 * @nr_carved:	base: the cells that have this base
 * @kin:	a hash of the base and the protected monitors. A hand-over between
 *		cells that agree in it leaves those exact.
 * @occupancy:	when it was last read
 * @inherited:	the most that can remain of the lines from before the last
 *		hand-over: the lowest @occupancy since
 * @base_foreign: as @foreign, for the base
 * @asked:	the highest cqm_share::asked in @key
 * @read_at:	the table's clock when a scan last read @occupancy
 * @fetched:	all its total bandwidth, under any key. No fewer bytes have come
 *		into the cache.
 * @fetched_before: @fetched at the last hand-over
 * @evicted:	@fetched less @occupancy, at @read_at
 * @last:	the bandwidth counters when they were last read
 * @carved:	base: the bandwidth of all cells that ever had this base
 * @foreign:	for each of @key's ids, the most of @inherited that is not that
 *		monitor's, or CQM_NEWCOMER
 * @ledger:	base: what its cells have left behind
 */
struct cqm_cell {
	struct cqm_key	key;
	u16		next;
	u8		state;
	u8		claim;
	u8		seen;
	bool		awaited;
	bool		unread;
	bool		protected;
	u16		epoch;
	u16		watchers[2];
	u16		nr_carved;
	u32		kin;
	u32		occupancy;
	u32		inherited;
	u32		base_foreign;
	u64		asked;
	u64		read_at;
	u64		fetched;
	u64		fetched_before;
	u64		evicted;
	u64		last[2];
	u64		carved[2];
	union {
		u32			foreign[CQM_MAX_PER_THREAD];
		struct cqm_ledger	ledger;
	};
};

/**
 * struct cqm_share - One monitor in one domain
 * @owner:	the monitor
 * @bytes:	its total and local bandwidth, up to the last read of each cell
 * @losses:	how often the hardware lost some of that
 * @dropped:	it is in no key any more
 * @protected:	see protect.c
 * @asked:	zero unless it asks for exact occupancy; higher if it began to later
 * @waiting:	in the table's list, while it asks and is not protected
 * @ledger:	what it has left behind
 * @nr_cells:	the weight of @cells
 * @cells:	the RMIDs that it is charged for
 */
struct cqm_share {
	struct cqm_owner	*owner;
	u64			bytes[2];
	unsigned int		losses[2];
	bool			dropped;
	bool			protected;
	u64			asked;
	struct list_head	waiting;
	struct cqm_ledger	ledger;
	unsigned int		nr_cells;
	unsigned long		cells[];
};

struct cqm_table;

/**
 * struct cqm_table_ops - The hardware under a table
 * @read:	as resctrl_lend_read()
 * @reset:	as resctrl_lend_reset()
 * @find_loaded: make each CPU of the domain look its next RMID up afresh, then
 *		fill in the bitmap of those that the CPUs have now
 */
struct cqm_table_ops {
	int (*read)(struct cqm_table *t, u32 rmid, u32 evt, u64 *val);
	void (*reset)(struct cqm_table *t, u32 rmid, u32 evt);
	void (*find_loaded)(struct cqm_table *t, unsigned long *rmids);
};

/**
 * struct cqm_table - The cells of one domain
 * @seq:	lets cqm_table_find() do without @lock
 * @hash_bits:	the size of @buckets
 * @buckets:	live and parked cells by key
 * @cells:	indexed by RMID
 * @nr_rmids:	the size of @cells
 * @events:	the events that exist
 * @unit:	bytes per count
 * @pooled:	bandwidth counters come from a pool, so a new cell's counter may
 *		start from zero and read Unavailable once, or not yet exist
 * @ops:	the hardware
 * @shares:	by monitor id. The caller serializes changes.
 * @lock:	guards what follows, @cells, @buckets and the shares' contents.
 *		Taken under the runqueue lock.
 * @size:	of the cache, in bytes
 * @nr_cpus:	how many cells can run at once
 * @cap:	no clean RMID is used once this many are in use, bases included
 * @counts_fills: total bandwidth includes every line that is filled
 * @nr:		the cells in each state
 * @borrowed:	the RMIDs from CQM_UNKNOWN on
 * @clean:	the unclaimed ones that are CQM_CLEAN
 * @nr_clean:	the weight of @clean
 * @spare:	the unclaimed ones that have lines, and can be handed over without
 *		reading a counter
 * @loaded:	for cqm_table_ops::find_loaded()
 * @inherited:	the sum of cqm_cell::inherited
 * @handovers:	how often an RMID has been taken from a key
 * @clock:	ticks when a scan begins
 * @last_asked:	the highest cqm_share::asked so far
 * @waiting:	shares that are next to be protected, oldest first
 * @nr_protected: the protected shares
 * @nr_owed:	those of them that have no cell, and are owed a clean RMID
 * @wants_spares: few are left, so run CQM_SCAN_RANK and CQM_SCAN_PARK soon
 * @wanted_kin:	the cqm_cell::kin that they are wanted for
 * @spare_limit: the most that a spare should hold, going by the last ranking
 * @nr_at_hand:	while parking, the spares that hold no more than that
 */
struct cqm_table {
	seqcount_raw_spinlock_t		seq;
	unsigned int			hash_bits;
	u16				*buckets;
	struct cqm_cell			*cells;
	unsigned int			nr_rmids;
	unsigned int			events;
	unsigned int			unit;
	bool				pooled;
	const struct cqm_table_ops	*ops;
	struct xarray			shares;

	raw_spinlock_t			lock ____cacheline_aligned_in_smp;
	unsigned int			size;
	unsigned int			nr_cpus;
	unsigned int			cap;
	bool				counts_fills;
	unsigned int			nr[CQM_NR_STATES];
	unsigned long			*borrowed;
	unsigned long			*clean;
	unsigned int			nr_clean;
	unsigned long			*spare;
	unsigned long			*loaded;
	u64				inherited;
	u64				handovers;
	u64				clock;

	u64				last_asked;
	struct list_head		waiting;
	unsigned int			nr_protected;
	unsigned int			nr_owed;

	bool				wants_spares;
	u32				wanted_kin;
	u32				spare_limit;
	unsigned int			nr_at_hand;
};

/**
 * struct cqm_range - Occupancy, in bytes
 * @least:	it is at least this
 * @most:	and at most this
 * @rounding:	how much of the difference is only the counters' resolution
 */
struct cqm_range {
	u64	least;
	u64	most;
	u64	rounding;
};

/**
 * struct cqm_reading - The values of a monitor or a base
 * @bytes:	bandwidth so far, indexed by event
 * @losses:	grows whenever some of that is lost
 * @failed:	events for which a counter could not be read this time
 * @held:	occupancy now
 * @widest:	the widest part of @held that one L3 has
 */
struct cqm_reading {
	u64			bytes[CQM_EVT_END];
	unsigned int		losses[CQM_EVT_END];
	unsigned int		failed;
	struct cqm_range	held;
	u64			widest;
};

enum cqm_scan_type {
	CQM_SCAN_MONITOR,	/* read the monitor @which */
	CQM_SCAN_BASE,		/* read the base @which */
	CQM_SCAN_CARVED,	/* read the cells that have the base @which */
	CQM_SCAN_ALL,		/* read every cell that has a key, and every watched base */
	CQM_SCAN_REAP,		/* see which RMIDs have drained, and free them */
	CQM_SCAN_CLOSED,	/* the same, for CQM_CLOSING cells alone */
	CQM_SCAN_RANK,		/* if spares are wanted, see how much each cell holds */
	CQM_SCAN_PARK,		/* then make spares of the emptiest */
};

/**
 * struct cqm_scan - A pass over some cells, which can be paused
 * @type:	which cells, and what is done to them
 * @which:	see @type
 * @events:	the events to read, for the first four types
 * @next:	the RMID to go on from
 * @moved:	set if a key has got another RMID, so the CPUs must choose again
 * @began:	the table's clock when the scan came to it
 * @sum:	added to by CQM_SCAN_MONITOR. CQM_SCAN_CARVED adds the occupancy
 *		of the cells and their base.
 */
struct cqm_scan {
	enum cqm_scan_type	type;
	unsigned int		which;
	unsigned int		events;
	unsigned int		next;
	bool			moved;
	u64			began;
	struct cqm_reading	sum;
};

static inline struct cqm_share *cqm_share(struct cqm_table *t, unsigned int id)
{
	return xa_load(&t->shares, id);
}

static inline bool cqm_cell_has_key(const struct cqm_cell *cell)
{
	return cell->state >= CQM_LIVE;
}

static inline bool cqm_cell_may_run(const struct cqm_cell *cell)
{
	return cell->state == CQM_LIVE || cell->state == CQM_CLOSING;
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

/* cell.c. These may sleep. The fields from @nr_rmids to @ops are the caller's to set. */
int cqm_table_init(struct cqm_table *t);
void cqm_table_destroy(struct cqm_table *t);
int cqm_share_add(struct cqm_table *t, struct cqm_owner *owner);
void cqm_share_free(struct cqm_table *t, unsigned int id);

/* These need no lock. */
bool cqm_key_add(struct cqm_key *key, u16 id);
void cqm_key_remove(struct cqm_key *key, u16 id);
int cqm_key_index(const struct cqm_key *key, u16 id);
u32 cqm_table_find(struct cqm_table *t, const struct cqm_key *key);

/* All that follows needs the table's lock. */
u32 cqm_table_lookup(struct cqm_table *t, const struct cqm_key *key);
u32 cqm_key_kin(struct cqm_table *t, const struct cqm_key *key, bool *protected, u64 *asked);
void cqm_cell_set_state(struct cqm_table *t, u32 rmid, enum cqm_cell_state state);
void cqm_cell_set_key(struct cqm_table *t, u32 rmid, const struct cqm_key *key);
void cqm_cell_clear_key(struct cqm_table *t, u32 rmid, enum cqm_cell_state state);
void cqm_cell_set_inherited(struct cqm_table *t, struct cqm_cell *cell, u32 bytes);
void cqm_cell_classify(struct cqm_table *t, struct cqm_cell *cell);
void cqm_cell_claim(struct cqm_table *t, u32 rmid, enum cqm_claim claim);
void cqm_table_borrow(struct cqm_table *t, u32 rmid);
void cqm_table_evict(struct cqm_table *t, u32 rmid);
void cqm_share_drop(struct cqm_table *t, unsigned int id);
void cqm_base_add(struct cqm_table *t, u32 base);
void cqm_base_watch(struct cqm_table *t, u32 base, u16 own, u16 parent);
void cqm_base_remove(struct cqm_table *t, u32 base);
unsigned int cqm_cell_shares(struct cqm_table *t, const struct cqm_cell *cell,
			     struct cqm_share **shares);

#define CQM_MAX_SHARES		(CQM_MAX_PER_THREAD + 2)

/* count.c. All but the last must run on a CPU that can read the counters. */
int cqm_cell_read_occupancy(struct cqm_table *t, u32 rmid);
int cqm_cell_read(struct cqm_table *t, u32 rmid, unsigned int events, unsigned int *failed);
void cqm_cell_read_first(struct cqm_table *t, u32 rmid);
int cqm_base_read(struct cqm_table *t, u32 base, u32 evt, u64 *val);
void cqm_base_reset(struct cqm_table *t, u32 base, u32 evt);
void cqm_table_restarted(struct cqm_table *t, bool lost);

/* range.c */
void cqm_cell_pass_lines(struct cqm_table *t, u32 rmid, const struct cqm_key *to);
bool cqm_ledger_has_room(struct cqm_table *t, struct cqm_ledger *ledger, u32 bytes);
int cqm_ledger_read(struct cqm_table *t, struct cqm_ledger *ledger, struct cqm_scan *scan);
void cqm_range_add_share(struct cqm_table *t, struct cqm_share *share, struct cqm_scan *scan);
void cqm_range_add_base(struct cqm_table *t, u32 base, struct cqm_scan *scan);
bool cqm_base_is_split(struct cqm_table *t, u32 base);

/* protect.c */
void cqm_share_ask(struct cqm_table *t, unsigned int id, bool asks);
void cqm_table_set_cap(struct cqm_table *t, unsigned int cap);
bool cqm_key_is_owed(struct cqm_table *t, const struct cqm_key *key);
bool cqm_cell_is_pinned(struct cqm_table *t, const struct cqm_cell *cell);
unsigned int cqm_table_clean_to_spare(struct cqm_table *t);

/* handover.c. The first four must run on a CPU that can read the counters. */
u32 cqm_table_get(struct cqm_table *t, struct cqm_key *key, bool *failed);
int cqm_cell_reap(struct cqm_table *t, u32 rmid);
int cqm_cell_rank(struct cqm_table *t, u32 rmid);
int cqm_cell_make_spare(struct cqm_table *t, u32 rmid);
void cqm_table_ranked(struct cqm_table *t);
bool cqm_cell_renew(struct cqm_table *t, u32 rmid);
bool cqm_table_can_return(struct cqm_table *t, u32 rmid, u32 limit);
void cqm_table_return(struct cqm_table *t, u32 rmid);

/* scan.c */
unsigned int cqm_scan_cost(struct cqm_table *t, const struct cqm_scan *scan);
void cqm_scan_end(struct cqm_table *t, struct cqm_scan *scan);
bool cqm_scan_step(struct cqm_table *t, struct cqm_scan *scan, int *budget);

#endif /* _CQM_CELL_H */
