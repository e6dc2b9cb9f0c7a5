/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Whether a range is narrow enough for a plain event to give a number.
 */
#ifndef _CQM_TOLERANCE_H
#define _CQM_TOLERANCE_H

#include "event.h"

/* The part of a range of bandwidth that is not within 5% of its value, @bytes. */
static inline u64 cqm_traffic_excess(u64 bytes, u64 width)
{
	return width - min(width, div_u64(bytes, 20));
}

/* Under cqm_mutex. Joining needs resctrl_lend_lock() too. */
int cqm_sum_join(struct cqm_event *ce);
void cqm_sum_leave(struct cqm_event *ce);

/* Under the mutex of the event's monitor. */
void cqm_sum_refresh(struct cqm_event *ce);
void cqm_sum_restart(struct cqm_event *ce);
bool cqm_sum_follows_reads(const struct cqm_event *ce);
bool cqm_take_tolerance(struct cqm_event *ce, u64 excess);
bool cqm_traffic_is_narrow(struct cqm_event *ce);
void cqm_traffic_was_read(struct cqm_event *ce);

/* May @ce report the least of @now? */
static inline bool cqm_occupancy_is_narrow(struct cqm_event *ce, const struct cqm_reading *now)
{
	if (now->widest > READ_ONCE(cqm_tolerance))
		return false;

	/* One RMID's rounding is what resctrl has too, for each thing that it counts. */
	return !ce->part ||
	       cqm_take_tolerance(ce, now->widest - min_t(u64, now->widest, cqm_rounding()));
}

#endif /* _CQM_TOLERANCE_H */
