/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Passes over many cells of a table, a batch at a time. Needs the table's lock.
 */
#ifndef _CQM_SCAN_H
#define _CQM_SCAN_H

#include "range.h"

/**
 * struct cqm_reading - The values of a monitor or a base
 * @traffic:	bandwidth so far
 * @failed:	events for which a counter could not be read this time
 * @held:	occupancy now
 * @widest:	the most of the tolerance that @held needs in one L3
 */
struct cqm_reading {
	struct cqm_traffic	traffic;
	unsigned int		failed;
	struct cqm_range	held;
	u64			widest;
};

enum cqm_scan_type {
	CQM_SCAN_MONITOR,	/* read the monitor @which */
	CQM_SCAN_BASE,		/* read the base @which */
	CQM_SCAN_GROUP,		/* read the cells that have the base @which */
	CQM_SCAN_ALL,		/* read every cell that counts for somebody */
	CQM_SCAN_UNSURE,	/* the same, if any has guests or slack */
	CQM_SCAN_CACHE,		/* add up the occupancy of all RMIDs */
	CQM_SCAN_POLL,		/* read what the policy goes by */
};

/**
 * struct cqm_scan - A pass over some cells, which can be paused
 * @type:	which cells, and what is done to them
 * @which:	see @type
 * @events:	the events to read, for the first five types
 * @next:	the RMID to go on from
 * @sum:	added to by CQM_SCAN_MONITOR. CQM_SCAN_GROUP adds the occupancy
 *		of the cells and their base, and CQM_SCAN_CACHE to @sum.held.least.
 */
struct cqm_scan {
	enum cqm_scan_type	type;
	unsigned int		which;
	unsigned int		events;
	unsigned int		next;
	struct cqm_reading	sum;
};

bool cqm_scan_has_work(struct cqm_table *t, const struct cqm_scan *scan);
void cqm_scan_end(struct cqm_table *t, struct cqm_scan *scan);
bool cqm_scan_only_cell(struct cqm_table *t, struct cqm_scan *scan);
bool cqm_scan_step(struct cqm_table *t, struct cqm_scan *scan, unsigned int *steps);

#endif /* _CQM_SCAN_H */
