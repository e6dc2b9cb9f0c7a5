// SPDX-License-Identifier: GPL-2.0
/*
 * AMD's mbm_event mode, in which an RMID has a bandwidth count only while a
 * counter is assigned to it. There are 32 in an L3, and each counts one event.
 *
 * resctrl assigns some to its groups. A cell, or a watched group that has none,
 * gets them from the rest, which then limits how many RMIDs keys can use.
 * An RMID is "counted" if it has one for each event. A counter is never given
 * back: it is free once its RMID no longer needs it.
 */

#include <linux/bitmap.h>
#include <linux/jiffies.h>

#include "assigned.h"
#include "cell.h"

/* The id of the counter for @rmid and @evt, or -ENOSPC. */
int cqm_counter_find(struct cqm_table *t, u32 rmid, u32 evt)
{
	unsigned int id;

	for (id = 0; id < t->assigned.nr; id++) {
		if (t->assigned.counters[id].evt == evt && t->assigned.counters[id].rmid == rmid)
			return id;
	}

	return -ENOSPC;
}

/* Make the counter @id count @evt for @rmid, going on from what was last read. */
void cqm_counter_bind(struct cqm_table *t, unsigned int id, u32 rmid, u32 evt)
{
	struct cqm_cell *cell = &t->cells[rmid];

	t->assigned.counters[id].rmid = rmid;
	t->assigned.counters[id].evt = evt;
	t->assigned.counters[id].unbound = false;
	t->ops->bind(t, id, rmid, evt);
	t->steps += CQM_STEPS_READ;

	/* Its first read may be Unavailable. */
	cell->seen &= ~BIT(evt);
	cell->last_at[evt - CQM_TOTAL] = 0;
}

bool cqm_counter_is_free(struct cqm_table *t, unsigned int id)
{
	const struct cqm_counter *counter = &t->assigned.counters[id];

	return !counter->resctrl &&
	       (!counter->evt || !cqm_cell_counts(&t->cells[counter->rmid]));
}

static unsigned int nr_free(struct cqm_table *t)
{
	unsigned int id, nr = 0;

	for (id = 0; id < t->assigned.nr; id++)
		nr += cqm_counter_is_free(t, id);

	return nr;
}

/* The events for which @rmid has no counter. */
unsigned int cqm_uncounted_events(struct cqm_table *t, u32 rmid)
{
	unsigned int events = 0;
	u32 evt;

	cqm_for_each_evt(evt, t->events & CQM_BANDWIDTH) {
		if (cqm_counter_find(t, rmid, evt) < 0)
			events |= BIT(evt);
	}

	return events;
}

static unsigned int per_rmid(struct cqm_table *t)
{
	return hweight32(t->events & CQM_BANDWIDTH) ?: 1;
}

/* For how many more RMIDs there are free counters. */
unsigned int cqm_counters_room(struct cqm_table *t)
{
	return nr_free(t) / per_rmid(t);
}

/* For how many RMIDs resctrl has left counters, free or not. */
unsigned int cqm_counters_budget(struct cqm_table *t)
{
	unsigned int id, nr = 0;

	for (id = 0; id < t->assigned.nr; id++)
		nr += !t->assigned.counters[id].resctrl;

	return nr / per_rmid(t);
}

/*
 * Give @rmid the counters that it lacks, if it needs them and all are free. Is it counted now?
 * This may run outside the domain, so they start at their first read.
 */
bool cqm_counters_attach(struct cqm_table *t, u32 rmid)
{
	unsigned int events = cqm_uncounted_events(t, rmid), id = t->assigned.nr;
	u32 evt;

	if (!cqm_cell_counts(&t->cells[rmid]) || nr_free(t) < hweight32(events))
		return false;

	/* resctrl takes the lowest that its groups do not have, so begin at the other end. */
	cqm_for_each_evt(evt, events) {
		while (!cqm_counter_is_free(t, --id))
			;
		t->assigned.counters[id] =
			(struct cqm_counter){ .rmid = rmid, .evt = evt, .unbound = true };
		WRITE_ONCE(t->cells[rmid].awaited, true);
	}

	return true;
}

/* Free the counters of @rmid that are not resctrl's. */
void cqm_counters_detach(struct cqm_table *t, u32 rmid)
{
	unsigned int id;

	for (id = 0; id < t->assigned.nr; id++) {
		if (t->assigned.counters[id].rmid == rmid && !t->assigned.counters[id].resctrl)
			t->assigned.counters[id].evt = 0;
	}
}
