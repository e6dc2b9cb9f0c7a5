/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Giving RMIDs to keys and to resctrl. Needs the table's lock, and but for the last
 * two functions a CPU that can read the counters.
 */
#ifndef _CQM_HANDOVER_H
#define _CQM_HANDOVER_H

#include "cell.h"

u32 cqm_table_get(struct cqm_table *t, struct cqm_key *key, bool *failed);
u32 cqm_find_idle(struct cqm_table *t, const struct cqm_class *taker, const unsigned long *among);
void cqm_cell_retire(struct cqm_table *t, u32 rmid);
bool cqm_cell_try_park(struct cqm_table *t, u32 rmid);
bool cqm_cell_renew(struct cqm_table *t, u32 rmid);
bool cqm_table_can_return(struct cqm_table *t, u32 rmid, u32 limit);
void cqm_table_return(struct cqm_table *t, u32 rmid);

/* An eighth of the RMIDs should be ready for a hand-over. */
static inline unsigned int cqm_spares_wanted(struct cqm_table *t)
{
	return DIV_ROUND_UP(t->cap, 8);
}

#endif /* _CQM_HANDOVER_H */
