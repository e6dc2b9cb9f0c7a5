/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The lines of an RMID that have yet to reach the L3. Needs the table's lock.
 */
#ifndef _CQM_L2_H
#define _CQM_L2_H

#include "cell.h"

bool cqm_table_end_period(struct cqm_table *t);
void cqm_cell_end_period(struct cqm_table *t, struct cqm_cell *cell);
void cqm_table_begin_period(struct cqm_table *t);
void cqm_cell_forget_fetches(struct cqm_cell *cell);
void cqm_cell_seen_empty(struct cqm_table *t, struct cqm_cell *cell);
u32 cqm_cell_lines(struct cqm_table *t, const struct cqm_cell *cell);
u32 cqm_inherited_in_l2(struct cqm_table *t, const struct cqm_cell *cell);

#endif /* _CQM_L2_H */
