// SPDX-License-Identifier: GPL-2.0
/*
 * Moving the counters of mbm_event mode, when somebody needs one that a cell has.
 *
 * Between cells, counters pass with their RMID in a hand-over, which loses
 * nothing. resctrl's groups have RMIDs of their own, so for them the emptiest idle
 * cell retires: it is read, gives up its counters, and drains. Only the
 * write-backs of the lines that it holds go uncounted.
 */

#include "assigned.h"
#include "count.h"
#include "handover.h"
#include "reassign.h"

static void cell_retire(struct cqm_table *t, u32 rmid)
{
	cqm_cell_set_state(t, rmid, CQM_DRAINING);
	cqm_counters_detach(t, rmid);
}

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
		cell_retire(t, rmid);
	}
}

/* A read of @rmid has failed, which may be for want of counters. Has it got them now? */
bool cqm_counters_recover(struct cqm_table *t, u32 rmid)
{
	struct cqm_cell *cell = &t->cells[rmid];

	if (cqm_counters_attach(t, rmid))
		return true;

	if (cell->watchers[0] || cell->watchers[1]) {
		make_room(t);
		return cqm_counters_attach(t, rmid);
	}

	/* When its key next runs, it will take over an RMID that is counted. */
	if (cell->state == CQM_LIVE && !bitmap_empty(cqm_counted_cells(t), t->nr_rmids) &&
	    cqm_cell_try_park(t, rmid)) {
		cqm_cell_read_occupancy(t, rmid);
		cell_retire(t, rmid);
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
		cqm_cell_lose(t, rmid, CQM_BANDWIDTH, -ENOSPC);
	}
}

/* Let the vacated counter @id count @evt for the group @base, whose mon_data starts from zero. */
void cqm_counter_give(struct cqm_table *t, unsigned int id, u32 base, u32 evt)
{
	int old = cqm_counter_find(t, base, evt);

	if (old >= 0) {
		cqm_cell_read(t, base, t->events & CQM_BANDWIDTH);
		t->counters[old].evt = 0;
	}

	cqm_counter_bind(t, id, base, evt);
	cqm_base_count_from_now(t, base, evt);
}

/* The hardware may have forgotten the counter @id, or must count other traffic from now on. */
void cqm_counter_restart(struct cqm_table *t, unsigned int id)
{
	struct cqm_counter *counter = &t->counters[id];

	if (counter->evt)
		cqm_counter_bind(t, id, counter->rmid, counter->evt);
}
