// SPDX-License-Identifier: GPL-2.0
/*
 * Moving the counters of mbm_event mode, when somebody needs one that a cell has.
 *
 * Between cells, counters pass with their RMID in a hand-over, which loses
 * nothing. resctrl's groups have RMIDs of their own, so for them the emptiest idle
 * cell retires: it is read, gives up its counters, and drains.
 */

#include "assigned.h"
#include "count.h"
#include "handover.h"
#include "reassign.h"

/* Free the counters of one RMID, unless CPUs run all that have some. */
static void make_room(struct cqm_table *t)
{
	const struct cqm_class nobody = {};
	u32 rmid;

	if (cqm_counters_have_room(t))
		return;

	rmid = cqm_find_idle(t, &nobody, cqm_counted_cells(t));
	if (rmid) {
		cqm_cell_read(t, rmid, t->events & CQM_BANDWIDTH);
		cqm_cell_retire(t, rmid);
	}
}

/* A read of @rmid has failed, which may be for want of counters. Has it got them now? */
bool cqm_counters_recover(struct cqm_table *t, u32 rmid)
{
	struct cqm_cell *cell = &t->cells[rmid];
	unsigned int events = cqm_uncounted_events(t, rmid);

	if (!events)
		return false;

	/* That holds for an event that was not being read too. */
	cqm_cell_lose(t, rmid, events, -ENOSPC);
	if (cqm_counters_attach(t, rmid))
		return true;

	if (cell->watchers[0] || cell->watchers[1]) {
		make_room(t);
		return cqm_counters_attach(t, rmid);
	}

	/* An idle cell loses nothing. When its key next runs, it can take over a counted RMID. */
	if (cell->state == CQM_LIVE && cqm_cell_try_park(t, rmid)) {
		cqm_cell_read_occupancy(t, rmid);
		if (!bitmap_empty(cqm_counted_cells(t), t->nr_rmids))
			cqm_cell_retire(t, rmid);
	}

	return false;
}

/* Set the counter @id aside for resctrl. Whoever has it now gets another, if that can be. */
void cqm_counter_vacate(struct cqm_table *t, unsigned int id)
{
	struct cqm_counter *counter = &t->counters[id];
	u32 rmid = counter->rmid;

	if (counter->resctrl)
		return;

	if (!cqm_counter_is_free(t, id))
		make_room(t);
	if (cqm_counter_is_free(t, id)) {
		*counter = (struct cqm_counter){ .resctrl = true };
		return;
	}

	cqm_cell_read(t, rmid, t->events & CQM_BANDWIDTH);
	*counter = (struct cqm_counter){ .resctrl = true };
	if (!cqm_counters_attach(t, rmid)) {
		/* One counter without the other would only keep it from an RMID that can use it. */
		cqm_counters_detach(t, rmid);
		cqm_cell_lose(t, rmid, cqm_uncounted_events(t, rmid), -ENOSPC);
	}
}

/* Let the vacated counter @id count @evt for the group @base, whose mon_data starts from zero. */
void cqm_counter_give(struct cqm_table *t, unsigned int id, u32 base, u32 evt)
{
	int old = cqm_counter_find(t, base, evt);

	/* The group's monitors get its bytes so far, or learn that there was no counter. */
	cqm_cell_read(t, base, BIT(evt));
	if (old >= 0)
		t->counters[old].evt = 0;

	cqm_counter_bind(t, id, base, evt);
	cqm_base_count_from_now(t, base, evt);
}

/* Read what the counter @id has counted, if it is in use. */
void cqm_counter_read(struct cqm_table *t, unsigned int id)
{
	if (t->counters[id].evt)
		cqm_cell_read(t, t->counters[id].rmid, BIT(t->counters[id].evt));
}

/* The hardware may have forgotten the counter @id, or must count other traffic from now on. */
void cqm_counter_restart(struct cqm_table *t, unsigned int id)
{
	struct cqm_counter *counter = &t->counters[id];

	if (counter->evt)
		cqm_counter_bind(t, id, counter->rmid, counter->evt);
}
