/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Getting RMIDs back into the stock.
 */
#ifndef _CQM_DRAIN_H
#define _CQM_DRAIN_H

#include "cell.h"

/* A cell or a seat, with the bytes that it holds and has moved of late. */
struct cqm_rank {
	u64	score;
	u32	id;
};

void cqm_ranks_sort(struct cqm_rank *ranks, unsigned int nr);

/* These need the table's lock, and the first a CPU that can read the counters. */
void cqm_cell_poll(struct cqm_table *t, u32 rmid);
bool cqm_cell_can_return(struct cqm_table *t, u32 rmid, u32 threshold);

/* These may sleep and take the lock, and the caller serializes them. */
void cqm_table_restock(struct cqm_table *t);
void cqm_table_evict(struct cqm_table *t);

#endif /* _CQM_DRAIN_H */
