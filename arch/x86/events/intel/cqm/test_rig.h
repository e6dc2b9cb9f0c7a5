/* SPDX-License-Identifier: GPL-2.0 */
/*
 * For the KUnit tests: a table of cells on a naive cache. Each line of the cache
 * is one byte, and remembers who really filled it.
 */
#ifndef _CQM_TEST_RIG_H
#define _CQM_TEST_RIG_H

#include <kunit/test.h>

#include "count.h"
#include "handover.h"
#include "protect.h"
#include "scan.h"

#define RIG_RMIDS	32
#define RIG_BASES	2
#define RIG_MONITORS	31
#define RIG_CPUS	3
#define RIG_LINES	2000
#define RIG_L2_LINES	50

/**
 * struct rig_line - A line of the cache
 * @monitors:	the ids that covered the thread that filled it, as a mask
 * @base:	that thread's base
 * @rmid:	its tag
 * @valid:	it is in the cache
 * @dirty:	its eviction is traffic
 */
struct rig_line {
	u32	monitors;
	u16	base;
	u16	rmid;
	bool	valid;
	bool	dirty;
};

/**
 * struct rig - A table, its hardware and its monitors
 * @test:	the test
 * @table:	the code under test
 * @lines:	the cache
 * @hand:	the line that the next fill replaces
 * @l2:		if the table has an l2_size, the last fills, which have yet to reach @lines
 * @l2_hand:	the oldest of those
 * @writing:	new lines are dirty
 * @counters:	what the hardware holds
 * @errors:	what it answers instead to the next read of an RMID
 * @absent:	the RMID has no pooled counter until it is loaded
 * @restarted:	it has a new one, whose first read is Unavailable
 * @reads:	how many counters have been read
 * @cpu:	the CPU that rig_run() uses
 * @no_bandwidth: the ids that rig_run() gives CQM_NO_BANDWIDTH, as a mask
 * @loaded:	each CPU's RMID
 * @owners:	monitors by id
 * @serial:	of the newest monitor
 * @failed:	as cqm_table_get() last left it
 */
struct rig {
	struct kunit		*test;
	struct cqm_table	table;
	struct rig_line		lines[RIG_LINES];
	unsigned int		hand;
	struct rig_line		l2[RIG_L2_LINES];
	unsigned int		l2_hand;
	bool			writing;
	u64			counters[RIG_RMIDS][CQM_EVT_END];
	int			errors[RIG_RMIDS];
	bool			absent[RIG_RMIDS];
	bool			restarted[RIG_RMIDS];
	unsigned int		reads;
	unsigned int		cpu;
	unsigned long		no_bandwidth;
	u32			loaded[RIG_CPUS];
	struct cqm_owner	owners[RIG_MONITORS + 1];
	u64			serial;
	bool			failed;
};

#define rig_locked(rig)	scoped_guard(raw_spinlock_irqsave, &(rig)->table.lock)

int rig_init(struct kunit *test);
void rig_exit(struct kunit *test);

/* Give the table @nr_rmids, and start the monitors 1 to @nr_monitors. */
struct rig *rig_setup(struct kunit *test, unsigned int nr_rmids, unsigned int nr_monitors);
void rig_start(struct rig *rig, u16 id);
void rig_ask(struct rig *rig, u16 id);
void rig_stop(struct rig *rig, u16 id);

/* Switch to a thread under the @monitors, a mask of ids, and fill @lines. Returns its RMID. */
u32 rig_run(struct rig *rig, u16 base, unsigned long monitors, unsigned int lines);
void rig_evict_line(struct rig *rig, unsigned int line);
void rig_evict(struct rig *rig, u32 rmid, unsigned int lines);

/* Returns true if @scan has finished. */
bool rig_scan_step(struct rig *rig, struct cqm_scan *scan);
struct cqm_reading rig_scan(struct rig *rig, enum cqm_scan_type type, unsigned int which);
void rig_rank(struct rig *rig);
void rig_make_spares(struct rig *rig);

/* The bandwidth that resctrl would show for @base. */
u64 rig_mon_data(struct rig *rig, u32 base);

static inline u64 rig_total(struct rig *rig, u16 id)
{
	return rig_scan(rig, CQM_SCAN_MONITOR, id).bytes[CQM_TOTAL];
}

#define EXPECT_RANGE(rig, type, which, low, high) do {				\
	struct cqm_range held = rig_scan(rig, type, which).held;		\
										\
	KUNIT_EXPECT_EQ(test, held.least, low);					\
	KUNIT_EXPECT_EQ(test, held.most, high);					\
} while (0)

#define EXPECT_HOLDS(rig, id, low, high) EXPECT_RANGE(rig, CQM_SCAN_MONITOR, id, low, high)

#endif /* _CQM_TEST_RIG_H */
