/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Choosing the RMID for a key that is about to run. Needs the table's lock.
 */
#ifndef _CQM_CHOOSE_H
#define _CQM_CHOOSE_H

#include "cell.h"

bool cqm_table_choose(struct cqm_table *t, struct cqm_turn *turn);
void cqm_table_enter(struct cqm_table *t, struct cqm_turn *turn, bool timed);
u32 cqm_class_spread(struct cqm_table *t, u32 first);

#endif /* _CQM_CHOOSE_H */
