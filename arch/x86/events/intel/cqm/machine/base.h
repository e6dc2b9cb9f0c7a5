/* SPDX-License-Identifier: GPL-2.0 */
/*
 * resctrl's groups, each known by its RMID, the base. All but the last two
 * functions need cqm_mutex.
 */
#ifndef _CQM_BASE_H
#define _CQM_BASE_H

#include "domain.h"

int cqm_groups_init(void);
void cqm_groups_add_domain(struct cqm_domain *d);
void cqm_group_watch(u32 rmid, u16 id);
void cqm_group_create(u32 rmid);
void cqm_group_move(u32 rmid, u32 parent);
void cqm_group_remove(u32 rmid);
bool cqm_group_contains(u32 rmid, u32 base);
const void *cqm_group_identity(u32 rmid);

#endif /* _CQM_BASE_H */
