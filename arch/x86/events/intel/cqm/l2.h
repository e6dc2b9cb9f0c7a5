/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The lines of an RMID that have yet to reach the L3. Needs the table's lock.
 */
#ifndef _CQM_L2_H
#define _CQM_L2_H

#include <linux/minmax.h>

#include "cell.h"

bool cqm_table_period_is_over(struct cqm_table *t);
void cqm_cell_end_period(struct cqm_table *t, struct cqm_cell *cell);
void cqm_table_begin_period(struct cqm_table *t);
void cqm_cell_forget_fetches(struct cqm_cell *cell);
void cqm_cell_has_shrunk(struct cqm_table *t, struct cqm_cell *cell, u32 bytes);
u32 cqm_inherited_in_l2(struct cqm_table *t, const struct cqm_cell *cell);

/* The most that the L2s can hold under @cell's RMID, if there were no end to their size. */
static inline u64 cqm_recent_fetches(const struct cqm_cell *cell)
{
	return cell->last_period + cell->fetched - cell->before_period;
}

/* The most that @cell has in the L3 and the L2s together, as of its last read. */
static inline u32 cqm_cell_lines(struct cqm_table *t, const struct cqm_cell *cell)
{
	u64 in_l2 = min_t(u64, cqm_recent_fetches(cell), t->l2_size);
	u64 came_in = cell->inherited + cell->fetched - cell->fetched_before;

	/* What has been seen to arrive in the L3 is no longer on its way. */
	return clamp_t(u64, came_in, cell->occupancy, cell->occupancy + in_l2);
}

#endif /* _CQM_L2_H */
