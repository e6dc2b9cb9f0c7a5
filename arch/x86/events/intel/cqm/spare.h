/* SPDX-License-Identifier: GPL-2.0 */
/*
 * What a scan does to one RMID to keep clean ones and spares ready. Needs the
 * table's lock, and a CPU that can read the counters.
 */
#ifndef _CQM_SPARE_H
#define _CQM_SPARE_H

#include "cell.h"

bool cqm_table_want_clean(struct cqm_table *t);
void cqm_cell_reap(struct cqm_table *t, u32 rmid);
void cqm_cell_rank(struct cqm_table *t, u32 rmid);
void cqm_table_ranked(struct cqm_table *t);
void cqm_cell_make_spare(struct cqm_table *t, u32 rmid);

#endif /* _CQM_SPARE_H */
