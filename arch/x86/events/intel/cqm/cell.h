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
 * This layer knows nothing of perf, MSRs or CPUs. cell.c keeps the table and
 * count.c reads the counters.
 */
#ifndef _CQM_CELL_H
#define _CQM_CELL_H

#include <linux/bitops.h>
#include <linux/cache.h>
#include <linux/seqlock.h>
#include <linux/spinlock.h>
#include <linux/xarray.h>

/* As in IA32_QM_EVTSEL, and in perf_event_attr::config. */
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

/* Counter reads, give or take one cell's, for which the lock is held at a time. */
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

enum cqm_cell_state {
	CQM_ABSENT,	/* resctrl's, and in no group */
	CQM_BASE,	/* a resctrl group's */
	CQM_UNKNOWN,	/* borrowed, and its counters not yet read */
	CQM_FREE,	/* borrowed, and below the threshold */
	/* Only from here on has a cell counts that anybody is charged for. */
	CQM_LIVE,	/* in the hash table */
	CQM_CLOSING,	/* out of it, but a CPU may still have the RMID loaded */
	CQM_DRAINING,	/* never loaded again, but has lines in the cache */
};

/**
 * struct cqm_cell - One RMID in one domain
 * @key:	who is charged. A base has no monitors here, and is its own base.
 * @next:	the next RMID in the hash chain, or zero
 * @state:	an enum cqm_cell_state
 * @seen:	events for which the counter has given a valid value
 * @watchers:	base: the monitors of its own group and of that group's parent
 * @nr_carved:	base: the cells that have this base
 * @last:	the bandwidth counters when they were last read
 * @carved:	base: the bandwidth of all cells that ever had this base
 */
struct cqm_cell {
	struct cqm_key	key;
	u16		next;
	u8		state;
	u8		seen;
	u16		watchers[2];
	u16		nr_carved;
	u64		last[2];
	u64		carved[2];
};

/**
 * struct cqm_share - One monitor in one domain
 * @owner:	the monitor
 * @bytes:	its total and local bandwidth, up to the last read of each cell
 * @losses:	how often the hardware lost some of that
 * @dropped:	it is in no key any more
 * @nr_cells:	the weight of @cells
 * @cells:	the RMIDs that it is charged for. Once @dropped, those that
 *		became CQM_CLOSING because of that.
 */
struct cqm_share {
	struct cqm_owner	*owner;
	u64			bytes[2];
	unsigned int		losses[2];
	bool			dropped;
	unsigned int		nr_cells;
	unsigned long		cells[];
};

struct cqm_table;

/* As resctrl_lend_read() and resctrl_lend_reset(). */
struct cqm_counter_ops {
	int (*read)(struct cqm_table *t, u32 rmid, u32 evt, u64 *val);
	void (*reset)(struct cqm_table *t, u32 rmid, u32 evt);
};

/**
 * struct cqm_table - The cells of one domain
 * @seq:	lets cqm_table_find() do without @lock
 * @hash_bits:	the size of @buckets
 * @buckets:	live cells by key
 * @cells:	indexed by RMID
 * @nr_rmids:	the size of @cells
 * @events:	the events that exist
 * @pooled:	bandwidth counters come from a pool, so a new cell's counter may
 *		start from zero and read Unavailable once, or not yet exist
 * @ops:	the counters
 * @shares:	by monitor id. The caller serializes changes.
 * @lock:	guards what follows, @cells, @buckets and the shares' contents.
 *		Taken under the runqueue lock.
 * @cap:	no cell starts once bases and busy RMIDs add up to this
 * @nr_bases:	CQM_BASE cells
 * @nr_live:	CQM_LIVE cells
 * @nr_busy:	the weight of @busy
 * @nr_free:	the weight of @free
 * @free:	CQM_FREE cells
 * @busy:	all other borrowed cells
 */
struct cqm_table {
	seqcount_raw_spinlock_t		seq;
	unsigned int			hash_bits;
	u16				*buckets;
	struct cqm_cell			*cells;
	unsigned int			nr_rmids;
	unsigned int			events;
	bool				pooled;
	const struct cqm_counter_ops	*ops;
	struct xarray			shares;

	raw_spinlock_t			lock ____cacheline_aligned_in_smp;
	unsigned int			cap;
	unsigned int			nr_bases;
	unsigned int			nr_live;
	unsigned int			nr_busy;
	unsigned int			nr_free;
	unsigned long			*free;
	unsigned long			*busy;
};

/**
 * struct cqm_reading - Values, indexed by event
 * @bytes:	occupancy now, and bandwidth so far
 * @losses:	grows whenever some bandwidth is lost
 * @failed:	events for which a counter could not be read this time
 */
struct cqm_reading {
	u64		bytes[CQM_EVT_END];
	unsigned int	losses[CQM_EVT_END];
	unsigned int	failed;
};

enum cqm_scan_type {
	CQM_SCAN_MONITOR,	/* read the monitor @which */
	CQM_SCAN_BASE,		/* read the base @which */
	CQM_SCAN_CARVED,	/* read the cells that have the base @which */
	CQM_SCAN_NEW,		/* read the cells that have not been read yet */
	CQM_SCAN_ALL,		/* read every cell and every watched base */
	CQM_SCAN_REAP,		/* free the cells that have drained */
	CQM_SCAN_CLOSED,	/* the same, for those that the monitor @which left */
};

/**
 * struct cqm_scan - A pass over some cells, which can be paused
 * @type:	which cells, and what is done to them
 * @which:	see @type
 * @events:	the events to read
 * @threshold:	a cell has drained when its occupancy is below this
 * @next:	the RMID to go on from
 * @sum:	added to by CQM_SCAN_MONITOR and, for occupancy, CQM_SCAN_CARVED
 */
struct cqm_scan {
	enum cqm_scan_type	type;
	unsigned int		which;
	unsigned int		events;
	unsigned int		threshold;
	unsigned int		next;
	struct cqm_reading	sum;
};

static inline struct cqm_share *cqm_share(struct cqm_table *t, unsigned int id)
{
	return xa_load(&t->shares, id);
}

/* These may sleep. The fields from @nr_rmids to @ops are the caller's to set. */
int cqm_table_init(struct cqm_table *t);
void cqm_table_destroy(struct cqm_table *t);
int cqm_share_add(struct cqm_table *t, struct cqm_owner *owner);
void cqm_share_free(struct cqm_table *t, unsigned int id);

/* These need no lock. */
bool cqm_key_add(struct cqm_key *key, u16 id);
void cqm_key_remove(struct cqm_key *key, u16 id);
u32 cqm_table_find(struct cqm_table *t, const struct cqm_key *key);

/* These need the table's lock. */
u32 cqm_table_get(struct cqm_table *t, struct cqm_key *key, bool *attend);
void cqm_table_borrow(struct cqm_table *t, u32 rmid);
bool cqm_table_return(struct cqm_table *t, u32 rmid);
void cqm_table_restore(struct cqm_table *t, u32 rmid);
void cqm_table_evict(struct cqm_table *t, u32 rmid);
void cqm_cell_retire(struct cqm_table *t, u32 rmid);
void cqm_share_drop(struct cqm_table *t, unsigned int id);
void cqm_share_settle(struct cqm_table *t, unsigned int id);
void cqm_base_add(struct cqm_table *t, u32 base);
void cqm_base_watch(struct cqm_table *t, u32 base, u16 own, u16 parent);
void cqm_base_remove(struct cqm_table *t, u32 base);
unsigned int cqm_cell_shares(struct cqm_table *t, const struct cqm_cell *cell,
			     struct cqm_share **shares);

#define CQM_MAX_SHARES		(CQM_MAX_PER_THREAD + 2)

/* So do these, from count.c. The last two read counters. */
unsigned int cqm_scan_cost(struct cqm_table *t, const struct cqm_scan *scan);
void cqm_base_reset(struct cqm_table *t, u32 base, u32 evt);
void cqm_scan_end(struct cqm_table *t, struct cqm_scan *scan);
void cqm_table_restarted(struct cqm_table *t, bool lost);
bool cqm_scan_step(struct cqm_table *t, struct cqm_scan *scan, int *budget);
int cqm_base_read(struct cqm_table *t, u32 base, u32 evt, u64 *val);

#endif /* _CQM_CELL_H */
