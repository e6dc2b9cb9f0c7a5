/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Reading the counters of one cell. All of this needs the table's lock, and all
 * but the last function a CPU that can read the counters.
 */
#ifndef _CQM_COUNT_H
#define _CQM_COUNT_H

#include "cell.h"

/* The bits after the point in cqm_sharing::per_weight. One read can add up to a terabyte. */
#define CQM_WEIGHT_SHIFT	24

void cqm_divide_by_weight(struct cqm_sharing *sharing, unsigned int bw, u64 bytes);
void cqm_cell_read_shared(struct cqm_table *t, u32 rmid);
unsigned int cqm_cell_read(struct cqm_table *t, u32 rmid, unsigned int events);
void cqm_cell_read_first(struct cqm_table *t, u32 rmid);
void cqm_base_count_from_now(struct cqm_table *t, u32 base, u32 evt);
void cqm_share_lose(struct cqm_share *share, unsigned int events, int error);
void cqm_cell_lose(struct cqm_table *t, u32 rmid, unsigned int events, int error);
void cqm_cell_reset(struct cqm_table *t, u32 rmid, u32 evt);
int cqm_base_read(struct cqm_table *t, u32 base, u32 evt, u64 *val);
void cqm_cell_restarted(struct cqm_table *t, u32 rmid, bool lost);

#endif /* _CQM_COUNT_H */
