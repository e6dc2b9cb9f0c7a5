/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Choosing which RMID changes hands. Needs the table's lock.
 */
#ifndef _CQM_VICTIM_H
#define _CQM_VICTIM_H

#include "cell.h"

/* A cell that has run this long since its last read may have filled much of the cache. */
#define CQM_LONG_US	3000

/* Who is harmed if a key takes an RMID, from the least harm to the most. */
enum cqm_harm {
	CQM_HARM_LITTLE,	/* monitors of the key's class, whose ranges stay narrow */
	CQM_HARM_HEAVY,		/* the same, but they make much of the traffic */
	CQM_HARM_ASKER,		/* the same, but one's llc_occupancy may fail for it */
	CQM_HARM_MARGIN,	/* nobody yet: it is of the margin of clean RMIDs */
	CQM_HARM_LARGE,		/* monitors of the key's class that fill much of the cache */
	CQM_HARM_RESTING,	/* the same, and it was on its way to becoming clean */
	CQM_HARM_SLIGHT,	/* a resctrl group or a protected monitor, by a few lines */
	CQM_HARM_LENT,		/* protected monitors, if most of them first run here soon */
	CQM_HARM_GROUP,		/* a resctrl group */
	CQM_HARM_OWED,		/* a protected monitor, if it first runs before more are clean */
	CQM_HARM_PROTECTED,	/* a protected monitor, the newest first */
	CQM_HARM_RESCTRL,	/* resctrl's next mkdir */
};

/* A measure of harm. @amount decides between RMIDs with the same @kind. */
#define CQM_HARM(kind, amount)	((u64)(kind) << 56 | (amount))
#define CQM_HARM_TOO_MUCH	U64_MAX

void cqm_cell_weigh(struct cqm_table *t, struct cqm_cell *cell);
u32 cqm_cell_estimate(struct cqm_table *t, const struct cqm_cell *cell);
bool cqm_cell_is_too_full(struct cqm_table *t, const struct cqm_cell *cell);
u64 cqm_harm_in_class(struct cqm_table *t, const struct cqm_cell *cell);
u32 cqm_choose_spare(struct cqm_table *t, const struct cqm_class *taker, unsigned int *nr);
u32 cqm_choose_idle(struct cqm_table *t, const struct cqm_class *taker, const unsigned long *among);
u32 cqm_choose_again(struct cqm_table *t, const struct cqm_class *taker, u32 found);

/* Would one more RMID in use stay within the pool of bandwidth counters? */
static inline bool cqm_table_below_cap(struct cqm_table *t)
{
	return t->nr_rmids - t->nr[CQM_ABSENT] - t->nr[CQM_CLEAN] < t->cap;
}

#endif /* _CQM_VICTIM_H */
