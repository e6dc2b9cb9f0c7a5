/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Whether a range is narrow enough for llc_occupancy to give a number.
 */
#ifndef _CQM_TOLERANCE_H
#define _CQM_TOLERANCE_H

#include "event.h"

/* Under cqm_mutex. */
int cqm_sum_join(struct cqm_event *ce);
void cqm_sum_leave(struct cqm_event *ce);

/* Under the mutex of the event's monitor. */
bool cqm_within_tolerance(struct cqm_event *ce, const struct cqm_reading *now);

#endif /* _CQM_TOLERANCE_H */
