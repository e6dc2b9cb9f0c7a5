/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Whom a cell counts for: its members, its guests and its base. Needs the table's lock.
 */
#ifndef _CQM_MEMBER_H
#define _CQM_MEMBER_H

#include "cell.h"

void cqm_hidden_add(struct cqm_table *t, struct cqm_hidden *hidden, const struct cqm_cell *cell);
void cqm_cell_reuse(struct cqm_table *t, u32 rmid, const struct cqm_key *key);
void cqm_cell_join(struct cqm_table *t, u32 rmid, const struct cqm_key *key);
void cqm_cell_empty(struct cqm_table *t, u32 rmid, enum cqm_cell_state state);
void cqm_cell_set_base(struct cqm_table *t, u32 rmid, u16 base);
void cqm_guest_leave(struct cqm_table *t, struct cqm_share *share, u32 rmid);
bool cqm_share_drop(struct cqm_table *t, unsigned int id);
void cqm_base_watch(struct cqm_table *t, u32 base, unsigned int which, u16 id);
void cqm_base_remove(struct cqm_table *t, u32 base);

/* @share has @cell among its cells. Is that as a guest? */
static inline bool cqm_is_guest(const struct cqm_share *share, const struct cqm_cell *cell)
{
	return share->nr_visited && cell->sharing &&
	       cqm_key_index(&cell->key, share->owner->id) < 0;
}

#endif /* _CQM_MEMBER_H */
