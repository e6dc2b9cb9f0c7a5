/* SPDX-License-Identifier: GPL-2.0 */
/*
 * What is known of a monitor's or a group's figures. Needs the table's lock.
 */
#ifndef _CQM_RANGE_H
#define _CQM_RANGE_H

#include <linux/math64.h>

#include "cell.h"

/**
 * struct cqm_range - Occupancy, in bytes
 * @least:	it is at least this
 * @most:	and at most this
 * @rounding:	the part of @most that only the counters' unit can hide
 */
struct cqm_range {
	u64	least;
	u64	most;
	u64	rounding;
};

/* How much of the tolerance a range of @width needs, in one L3: none if it is within 10%. */
static inline u64 cqm_occupancy_excess(u64 least, u64 width)
{
	return width * 10 <= least ? 0 : width;
}

void cqm_range_add_cell(struct cqm_table *t, const struct cqm_tally *tally, u32 rmid,
			struct cqm_range *sum);
void cqm_range_add_left(struct cqm_table *t, struct cqm_tally *tally, struct cqm_range *sum);
void cqm_range_limit_rounding(struct cqm_range *held, u64 size, u64 all_readings);
void cqm_tally_update(struct cqm_table *t, struct cqm_tally *tally, u32 *losses);

/* This takes the lock. */
u64 cqm_table_unowned(struct cqm_table *t);

#endif /* _CQM_RANGE_H */
