/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Whom a cell counts for: its members, its guests and its base. Needs the table's lock.
 */
#ifndef _CQM_MEMBER_H
#define _CQM_MEMBER_H

#include "key.h"

/* A table's sums over its monitors. */
struct cqm_members {
	unsigned int	nr_guests;	/* the sum of cqm_sharing::nr_guests */
	unsigned int	nr_owed;	/* protected monitors with no cell: each is owed an RMID */
};

/**
 * struct cqm_hidden - What rounding may have hidden in RMIDs that have gone to others since
 * @bytes:	the most of that
 * @moved_at:	cqm_moved_mib() when it was last added to. It ends when the cache has turned over.
 */
struct cqm_hidden {
	u32	bytes;
	u32	moved_at;
};

void cqm_hidden_add(struct cqm_table *t, struct cqm_hidden *hidden, const struct cqm_cell *cell);
void cqm_cell_reuse(struct cqm_table *t, u32 rmid, const struct cqm_key *key);
void cqm_cell_join(struct cqm_table *t, u32 rmid, const struct cqm_key *key);
void cqm_cell_empty(struct cqm_table *t, u32 rmid, u8 state);
void cqm_tally_protect(struct cqm_table *t, struct cqm_tally *tally, bool on);
void cqm_cell_set_base(struct cqm_table *t, u32 rmid, u16 base);
void cqm_guest_leave(struct cqm_table *t, struct cqm_tally *tally, u32 rmid);
bool cqm_tally_drop(struct cqm_table *t, unsigned int id);
void cqm_base_watch(struct cqm_table *t, u32 base, unsigned int which, u16 id);
void cqm_base_remove(struct cqm_table *t, u32 base);

#endif /* _CQM_MEMBER_H */
