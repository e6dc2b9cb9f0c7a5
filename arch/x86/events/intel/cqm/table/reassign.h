/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Moving the counters of mbm_event mode. Needs the table's lock, and but for the first
 * two functions a CPU of its domain.
 */
#ifndef _CQM_REASSIGN_H
#define _CQM_REASSIGN_H

#include "cell.h"

u32 cqm_counters_victim(struct cqm_table *t, bool any);
void cqm_counters_retire(struct cqm_table *t, u32 rmid);
bool cqm_counters_recover(struct cqm_table *t, u32 rmid);
void cqm_counter_vacate(struct cqm_table *t, unsigned int id);
void cqm_counter_give(struct cqm_table *t, unsigned int id, u32 base, u32 evt);
void cqm_counter_read(struct cqm_table *t, unsigned int id);
void cqm_counter_restart(struct cqm_table *t, unsigned int id);

#endif /* _CQM_REASSIGN_H */
