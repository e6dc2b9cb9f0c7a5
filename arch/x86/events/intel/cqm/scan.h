/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Passes over many cells of a table, a batch at a time. Needs the table's lock.
 */
#ifndef _CQM_SCAN_H
#define _CQM_SCAN_H

#include "range.h"

/**
 * struct cqm_reading - The values of a monitor or a base
 * @bytes:	bandwidth so far, indexed by event
 * @losses:	grows whenever some of that is lost
 * @failed:	events for which a counter could not be read this time
 * @held:	occupancy now
 * @widest:	the widest part of @held that one L3 has
 */
struct cqm_reading {
	u64			bytes[CQM_EVT_END];
	unsigned int		losses[CQM_EVT_END];
	unsigned int		failed;
	struct cqm_range	held;
	u64			widest;
};

enum cqm_scan_type {
	CQM_SCAN_MONITOR,	/* read the monitor @which */
	CQM_SCAN_BASE,		/* read the base @which */
	CQM_SCAN_GROUP,		/* read the cells that have the base @which */
	CQM_SCAN_ALL,		/* read every cell that has a key, and every watched base */
	CQM_SCAN_REAP,		/* see which RMIDs have drained, and free them */
	CQM_SCAN_CLOSED,	/* the same, for CQM_CLOSING cells alone */
	CQM_SCAN_RANK,		/* if spares are wanted, see how much each cell holds */
	CQM_SCAN_PARK,		/* then make spares of the emptiest */
};

/**
 * struct cqm_scan - A pass over some cells, which can be paused
 * @type:	which cells, and what is done to them
 * @which:	see @type
 * @events:	the events to read, for the first four types
 * @next:	the RMID to go on from
 * @ends_period: see cqm_table_period_is_over()
 * @moved:	set if a key has got another RMID, so the CPUs must choose again
 * @sum:	added to by CQM_SCAN_MONITOR. CQM_SCAN_GROUP adds the occupancy
 *		of the cells and their base.
 */
struct cqm_scan {
	enum cqm_scan_type	type;
	unsigned int		which;
	unsigned int		events;
	unsigned int		next;
	bool			ends_period;
	bool			moved;
	struct cqm_reading	sum;
};

bool cqm_scan_has_work(struct cqm_table *t, const struct cqm_scan *scan);
void cqm_scan_end(struct cqm_table *t, struct cqm_scan *scan);
bool cqm_scan_only_cell(struct cqm_table *t, struct cqm_scan *scan);
bool cqm_scan_step(struct cqm_table *t, struct cqm_scan *scan, unsigned int *steps);

#endif /* _CQM_SCAN_H */
