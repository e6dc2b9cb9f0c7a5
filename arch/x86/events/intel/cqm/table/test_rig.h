/* SPDX-License-Identifier: GPL-2.0 */
/*
 * For the KUnit tests: a table of cells on a naive cache, in which each line
 * remembers who really filled it.
 */
#ifndef _CQM_TEST_RIG_H
#define _CQM_TEST_RIG_H

#include <kunit/test.h>

#include "count.h"
#include "member.h"
#include "scan.h"
#include "seat.h"

#define RIG_RMIDS	34
#define RIG_BASES	2
#define RIG_MONITORS	63
#define RIG_CPUS	3
#define RIG_LINES	4000

/**
 * struct rig_line - A line of the cache
 * @monitors:	the ids that covered the thread that filled it, as a mask
 * @base:	that thread's base
 * @rmid:	its tag
 * @valid:	it is in the cache
 * @dirty:	its eviction is traffic
 */
struct rig_line {
	u64	monitors;
	u16	base;
	u16	rmid;
	bool	valid;
	bool	dirty;
};

/**
 * struct rig_cpu - What a CPU runs
 * @turn:	its key and its RMID
 * @monitors:	the thread's, as a mask of ids
 * @base:	the thread's
 * @in_turn:	@turn has begun
 */
struct rig_cpu {
	struct cqm_turn	turn;
	u64		monitors;
	u16		base;
	bool		in_turn;
};

/**
 * struct rig - A table, its hardware and its monitors. Amounts are in lines.
 * @test:	the test
 * @table:	the code under test
 * @lines:	the cache
 * @hand:	the line that the next fill replaces
 * @writing:	new lines are dirty
 * @unit:	occupancy is rounded down to this
 * @counters:	what the hardware holds
 * @errors:	what it answers instead to the next read of an RMID
 * @absent:	the RMID has no pooled counter until it is loaded
 * @restarted:	it has a new one, whose first read is Unavailable
 * @reads:	how many counters have been read
 * @cpu:	the CPU that rig_run() uses
 * @no_bandwidth: the ids that rig_run() gives CQM_NO_BANDWIDTH, as a mask
 * @cpus:	each CPU
 * @idents:	monitors by id
 * @moved:	the true bandwidth of each
 * @base_moved:	and of each base
 * @serial:	of the newest monitor
 */
struct rig {
	struct kunit		*test;
	struct cqm_table	table;
	struct rig_line		lines[RIG_LINES];
	unsigned int		hand;
	bool			writing;
	unsigned int		unit;
	u64			counters[RIG_RMIDS][CQM_EVT_END];
	int			errors[RIG_RMIDS];
	bool			absent[RIG_RMIDS];
	bool			restarted[RIG_RMIDS];
	unsigned int		reads;
	unsigned int		cpu;
	u64			no_bandwidth;
	struct rig_cpu		cpus[RIG_CPUS];
	struct cqm_ident	idents[RIG_MONITORS + 1];
	u64			moved[RIG_MONITORS + 1];
	u64			base_moved[RIG_BASES];
	u64			serial;
};

#define rig_locked(rig)	cqm_locked(&(rig)->table)

int rig_init(struct kunit *test);
void rig_exit(struct kunit *test);

/* Give the table @nr_rmids, and start the monitors 1 to @nr_monitors. A higher id is narrower. */
struct rig *rig_setup(struct kunit *test, unsigned int nr_rmids, unsigned int nr_monitors);
void rig_start(struct rig *rig, u16 id);
void rig_ask(struct rig *rig, u16 id);
void rig_stop(struct rig *rig, u16 id);

/* Switch to a thread under the @monitors, a mask of ids, and fill @lines. Returns its RMID. */
u32 rig_run(struct rig *rig, u16 base, u64 monitors, unsigned int lines);
/* Let the thread that the CPU has fill @lines more. */
void rig_fill(struct rig *rig, unsigned int lines);
void rig_evict(struct rig *rig, u32 rmid, unsigned int lines);
void rig_poll(struct rig *rig);

struct cqm_reading rig_scan(struct rig *rig, enum cqm_scan_type type, unsigned int which);

/* The bandwidth that resctrl would show for @base. */
u64 rig_mon_data(struct rig *rig, u32 base);
/* The true occupancy of the monitor @id. */
u64 rig_holds(struct rig *rig, u16 id);

static inline struct cqm_reading rig_read(struct rig *rig, u16 id)
{
	return rig_scan(rig, CQM_SCAN_MONITOR, id);
}

static inline u64 rig_total(struct rig *rig, u16 id)
{
	return rig_read(rig, id).traffic.bytes[0] / CQM_LINE;
}

#define EXPECT_RANGE(rig, type, which, low, high) do {				\
	struct cqm_range held = rig_scan(rig, type, which).held;		\
										\
	KUNIT_EXPECT_EQ(test, held.least / CQM_LINE, low);			\
	KUNIT_EXPECT_EQ(test, held.most / CQM_LINE, high);			\
} while (0)

#define EXPECT_HOLDS(rig, id, low, high) EXPECT_RANGE(rig, CQM_SCAN_MONITOR, id, low, high)

#endif /* _CQM_TEST_RIG_H */
