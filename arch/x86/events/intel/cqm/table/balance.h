/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The poll's part of the policy.
 */
#ifndef _CQM_BALANCE_H
#define _CQM_BALANCE_H

#include "cell.h"

/* After CQM_SCAN_POLL. It may sleep, and no monitor or base may come or go meanwhile. */
void cqm_table_balance(struct cqm_table *t);

#endif /* _CQM_BALANCE_H */
