// SPDX-License-Identifier: GPL-2.0
/*
 * Moving the counters of mbm_event mode, when somebody needs one that a cell has.
 *
 * Keys get only counters that are free, or run on their base. But resctrl never waits, so
 * for its groups the emptiest cell retires: it is closed and read, and drains without them.
 */

#include "assigned.h"
#include "count.h"
#include "reassign.h"

/* The cell that would lose least without its counters, or zero. It may be live only if @any. */
u32 cqm_counters_victim(struct cqm_table *t, bool any)
{
	u64 least = U64_MAX;
	unsigned int id;
	u32 found = 0;

	for (id = 0; id < t->assigned.nr; id++) {
		const struct cqm_cell *cell = &t->cells[t->assigned.counters[id].rmid];
		u64 loss = (u64)cqm_cell_may_run(cell) << 32 | cell->occupancy;

		if (t->assigned.counters[id].evt && cqm_cell_has_key(cell) && loss < least &&
		    (any || !cqm_cell_may_run(cell))) {
			least = loss;
			found = t->assigned.counters[id].rmid;
		}
	}

	return found;
}

/* Free the counters of the draining @rmid, which has been read. Its write-backs go uncounted. */
void cqm_counters_retire(struct cqm_table *t, u32 rmid)
{
	struct cqm_cell *cell = &t->cells[rmid];
	unsigned int i;

	for (i = 0; i < cell->key.nr; i++)
		cqm_tally(t, cell->key.ids[i])->traffic.above += cell->occupancy;
	if (cell->sharing)
		cell->sharing->traffic += cell->occupancy;
	cqm_counters_detach(t, rmid);
}

/* Free the counters of one RMID, unless CPUs may run all that have some. */
static void make_room(struct cqm_table *t)
{
	u32 rmid = cqm_counters_room(t) ? 0 : cqm_counters_victim(t, false);

	if (rmid) {
		cqm_cell_read(t, rmid, t->events);
		cqm_counters_retire(t, rmid);
	}
}

/* A read of @rmid has failed, which may be for want of counters. Has it got them now? */
bool cqm_counters_recover(struct cqm_table *t, u32 rmid)
{
	struct cqm_cell *cell = &t->cells[rmid];
	unsigned int events = cqm_uncounted_events(t, rmid);

	if (!events)
		return false;

	/* Each event without a counter has lost bytes, whether or not it was being read. */
	cqm_cell_lose(t, rmid, events, -ENOSPC);
	if (cell->state == CQM_BASE)
		make_room(t);
	if (cqm_counters_attach(t, rmid))
		return true;

	/* With no counters to be had, send its keys to their base. */
	cqm_cell_close(t, rmid);

	return false;
}

/* Set the counter @id aside for resctrl. Whoever has it now gets another, if that can be. */
void cqm_counter_vacate(struct cqm_table *t, unsigned int id)
{
	struct cqm_counter *counter = &t->assigned.counters[id];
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
	if (cqm_counters_attach(t, rmid)) {
		cqm_cell_read(t, rmid, t->events & CQM_BANDWIDTH);
		return;
	}

	/* One counter without the other would only keep it from an RMID that can use it. */
	cqm_counters_detach(t, rmid);
	cqm_cell_lose(t, rmid, cqm_uncounted_events(t, rmid), -ENOSPC);
	cqm_cell_close(t, rmid);
}

/* Let the vacated counter @id count @evt for the group @base, whose mon_data starts from zero. */
void cqm_counter_give(struct cqm_table *t, unsigned int id, u32 base, u32 evt)
{
	int old = cqm_counter_find(t, base, evt);

	/* The group's monitors get its bytes so far, or learn that there was no counter. */
	cqm_cell_read(t, base, BIT(evt));
	if (old >= 0)
		t->assigned.counters[old].evt = 0;

	cqm_counter_bind(t, id, base, evt);
	cqm_base_count_from_now(t, base, evt);
}

/* Read what the counter @id has counted, if it is in use. */
void cqm_counter_read(struct cqm_table *t, unsigned int id)
{
	if (t->assigned.counters[id].evt)
		cqm_cell_read(t, t->assigned.counters[id].rmid, BIT(t->assigned.counters[id].evt));
}

/* The hardware may have forgotten the counter @id, or must count other traffic from now on. */
void cqm_counter_restart(struct cqm_table *t, unsigned int id)
{
	struct cqm_counter *counter = &t->assigned.counters[id];

	if (counter->evt)
		cqm_counter_bind(t, id, counter->rmid, counter->evt);
}
