/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Which RMIDs have bandwidth counters in AMD's mbm_event mode. Needs the table's lock.
 */
#ifndef _CQM_ASSIGNED_H
#define _CQM_ASSIGNED_H

#include "cell.h"

int cqm_counter_find(struct cqm_table *t, u32 rmid, u32 evt);
void cqm_counter_bind(struct cqm_table *t, unsigned int id, u32 rmid, u32 evt);
bool cqm_counter_is_free(struct cqm_table *t, unsigned int id);
unsigned int cqm_uncounted_events(struct cqm_table *t, u32 rmid);
unsigned int cqm_counters_room(struct cqm_table *t);
unsigned int cqm_counters_budget(struct cqm_table *t);
bool cqm_counters_attach(struct cqm_table *t, u32 rmid);
void cqm_counters_detach(struct cqm_table *t, u32 rmid);

#endif /* _CQM_ASSIGNED_H */
