/* SPDX-License-Identifier: GPL-2.0 */
/*
 * What is known of occupancy once RMIDs have changed hands. Needs the table's lock.
 */
#ifndef _CQM_RANGE_H
#define _CQM_RANGE_H

#include "cell.h"

/**
 * struct cqm_range - Occupancy, in bytes
 * @least:	it is at least this
 * @most:	and at most this
 * @rounding:	how much of the difference may be only the counters' resolution
 */
struct cqm_range {
	u64	least;
	u64	most;
	u64	rounding;
};

void cqm_cell_pass_lines(struct cqm_table *t, u32 rmid, const struct cqm_key *to);
void cqm_range_add_cell(struct cqm_table *t, u32 rmid, u16 id, struct cqm_range *sum);
void cqm_range_add_leftovers(struct cqm_table *t, struct cqm_leftovers *left, u32 rmid,
			     struct cqm_range *sum);
void cqm_range_add_untracked(struct cqm_table *t, struct cqm_leftovers *left,
			     struct cqm_range *sum);
u32 cqm_leftovers_next(struct cqm_table *t, struct cqm_leftovers *left, u32 from);
u64 cqm_leftovers_most(struct cqm_table *t, struct cqm_leftovers *left);
void cqm_base_watch(struct cqm_table *t, u32 base, unsigned int which, u16 id);
bool cqm_base_is_split(struct cqm_table *t, u32 base);

#endif /* _CQM_RANGE_H */
