/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The monitors that are spared hand-overs. Needs the table's lock.
 */
#ifndef _CQM_PROTECT_H
#define _CQM_PROTECT_H

#include "cell.h"

void cqm_share_ask(struct cqm_table *t, unsigned int id, bool asks);
unsigned int cqm_protect_next(struct cqm_table *t);
bool cqm_share_classify(struct cqm_table *t, unsigned int id, unsigned int *next);
bool cqm_key_is_owed(struct cqm_table *t, const struct cqm_key *key);
bool cqm_cell_is_last(struct cqm_table *t, const struct cqm_cell *cell);
unsigned int cqm_table_clean_needed(struct cqm_table *t);

/* How many clean RMIDs any key may take. */
static inline unsigned int cqm_table_clean_surplus(struct cqm_table *t)
{
	return t->nr_clean - min(t->nr_clean, cqm_table_clean_needed(t));
}

#endif /* _CQM_PROTECT_H */
