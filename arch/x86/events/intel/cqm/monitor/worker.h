/* SPDX-License-Identifier: GPL-2.0 */
/*
 * What runs in the background, for as long as monitors need it.
 */
#ifndef _CQM_WORKER_H
#define _CQM_WORKER_H

#include "machine/domain.h"

/* What a monitor that has not stopped needs, beside the poll. */
#define CQM_NEEDS_HOOK		BIT(0)	/* the context switch */
#define CQM_NEEDS_RMIDS		BIT(1)	/* that, and RMIDs from resctrl */

/* All need cqm_mutex. */
void cqm_worker_hold(unsigned int needs);
void cqm_worker_release(unsigned int needs);
bool cqm_worker_has_rmids(void);

#endif /* _CQM_WORKER_H */
