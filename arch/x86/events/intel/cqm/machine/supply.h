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
int cqm_supply_reclaim(bool in_use);
void cqm_supply_online(struct cqm_domain *d, struct resctrl_lend_domain *resctrl);
void cqm_supply_offline(struct cqm_domain *d);
unsigned int cqm_supply_available(struct cqm_domain *d);
unsigned int cqm_supply_cap(void);
void cqm_supply_set_cap(unsigned int cap);

#endif /* _CQM_SUPPLY_H */
