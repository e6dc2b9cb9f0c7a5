/* SPDX-License-Identifier: GPL-2.0 */
/*
 * RMIDs, borrowed from resctrl.
 */
#ifndef _CQM_SUPPLY_H
#define _CQM_SUPPLY_H

#include "domain.h"

int cqm_supply_init(void);
void cqm_supply_borrow(void);
bool cqm_supply_return(void);
int cqm_supply_reclaim(void);
void cqm_supply_online(struct cqm_domain *d, struct resctrl_lend_domain *resctrl);
void cqm_supply_offline(struct cqm_domain *d);
unsigned int cqm_supply_available(struct cqm_domain *d);
unsigned int cqm_supply_cap(void);
void cqm_supply_set_cap(unsigned int cap);

/* How far off a resctrl group's llc_occupancy may be. resctrl itself allows its threshold. */
static inline unsigned int cqm_group_tolerance(void)
{
	return max(READ_ONCE(cqm_tolerance), resctrl_lend_threshold());
}

#endif /* _CQM_SUPPLY_H */
