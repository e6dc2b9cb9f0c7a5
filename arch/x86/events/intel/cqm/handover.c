// SPDX-License-Identifier: GPL-2.0
/*
 * Finding an RMID for a combination that must run.
 *
 * A clean RMID is best. When there is none to spare, one that no CPU has is handed
 * over. Its counters are read first, so no bandwidth is lost, and range.c keeps
 * count of its lines.
 *
 * Counter reads are slow, and this runs in a context switch. So spare.c reads idle
 * cells ahead of need. The switch reads counters only when it finds none of
 * those, and then three at most.
 */

#include <linux/jiffies.h>

#include "assigned.h"
#include "count.h"
#include "handover.h"
#include "l2.h"
#include "protect.h"
#include "range.h"
#include "victim.h"

/*
 * CPUs load live cells without the lock. Between these two calls none can begin
 * to, and @t->loaded has the RMIDs that they may be using.
 */
static void stop_loads(struct cqm_table *t)
{
	write_seqcount_begin(&t->seq);
	t->ops->find_loaded(t, t->loaded);
	t->steps += CQM_STEPS_READ;
}

static void resume_loads(struct cqm_table *t)
{
	write_seqcount_end(&t->seq);
}

/* Make sure that no CPU gets @rmid, which none has, without the lock. Loads are stopped. */
static void cell_park(struct cqm_table *t, u32 rmid)
{
	unsigned int uncounted = t->nr_counters ? cqm_uncounted_events(t, rmid) : 0;
	struct cqm_cell *cell = &t->cells[rmid];

	/* Once it is parked, a read cannot tell that it has run without a counter. */
	if (uncounted)
		cqm_cell_lose(t, rmid, uncounted, -ENOSPC);

	cqm_cell_set_state(t, rmid, cell->state == CQM_LIVE ? CQM_PARKED : CQM_DRAINING);
	cell->unread = true;
}

/* Stop a cell that may run from doing so, unless a CPU has it. Read it next. */
bool cqm_cell_try_park(struct cqm_table *t, u32 rmid)
{
	bool idle;

	stop_loads(t);
	idle = !test_bit(rmid, t->loaded);
	if (idle)
		cell_park(t, rmid);
	resume_loads(t);

	return idle;
}

/* @taker is about to use up one of @nr RMIDs that are at hand. */
static void want_spares(struct cqm_table *t, const struct cqm_class *taker, unsigned int nr)
{
	if (nr > cqm_spares_wanted(t) / 2 + 1)
		return;

	t->wanted_class = taker->hash;
	WRITE_ONCE(t->wants_spares, true);
}

/* An RMID of @among that no CPU has, parked and read. Zero if the CPUs have them all. */
u32 cqm_find_idle(struct cqm_table *t, const struct cqm_class *taker, const unsigned long *among)
{
	bool was_running;
	u32 rmid;

	stop_loads(t);
	rmid = cqm_choose_idle(t, taker, among);
	was_running = rmid && cqm_cell_may_run(&t->cells[rmid]);
	if (was_running)
		cell_park(t, rmid);
	resume_loads(t);

	if (was_running)
		cqm_cell_read(t, rmid, t->events | BIT(CQM_OCCUPANCY));

	return rmid;
}

/*
 * In mbm_event mode, free the counters of a cell that has been parked and read.
 * The write-backs of the lines that it holds go uncounted.
 */
void cqm_cell_retire(struct cqm_table *t, u32 rmid)
{
	cqm_cell_set_state(t, rmid, CQM_DRAINING);
	cqm_counters_detach(t, rmid);
}

/* Should @key take over @cell with its counters, or only the counters? */
static bool can_pass_counters(struct cqm_table *t, const struct cqm_cell *cell,
			      const struct cqm_key *key)
{
	/* Another group's lines must not pass for this one's. */
	if (cell->key.base != key->base)
		return false;

	/* One that only waits for the L2s would widen the range, and has little to write back. */
	return cell->key.nr || cell->occupancy || !t->nr_clean;
}

static u32 find_rmid(struct cqm_table *t, const struct cqm_key *key, const struct cqm_class *taker)
{
	unsigned int nr, surplus = cqm_table_clean_surplus(t);
	u32 rmid;

	/* With no counters to assign, only an RMID that has some will count bandwidth. */
	if (t->nr_counters && !cqm_counters_have_room(t)) {
		rmid = cqm_find_idle(t, taker, cqm_counted_cells(t));
		if (rmid && can_pass_counters(t, &t->cells[rmid], key))
			return rmid;
		if (rmid)
			cqm_cell_retire(t, rmid);
	}

	/* The lowest goes first, so that the high ones stay clean in every domain. */
	if (t->nr_clean && cqm_table_below_cap(t) && (surplus || cqm_key_is_owed(t, key))) {
		want_spares(t, taker, surplus + t->nr[CQM_PARKED]);
		return find_first_bit(t->clean, t->nr_rmids);
	}

	rmid = cqm_choose_spare(t, taker, &nr);
	want_spares(t, taker, nr);
	if (rmid)
		return rmid;

	rmid = cqm_find_idle(t, taker, t->borrowed);

	/* There is no time to read another cell. */
	if (rmid && cqm_cell_is_too_full(t, &t->cells[rmid]))
		return cqm_choose_again(t, taker, rmid);

	return rmid;
}

/* In mbm_event mode, a cell that is about to run needs counters, or its bandwidth is lost. */
static void cell_needs_counters(struct cqm_table *t, u32 rmid)
{
	if (t->nr_counters && !cqm_counters_attach(t, rmid))
		cqm_cell_lose(t, rmid, CQM_BANDWIDTH, -ENOSPC);
}

/* Give @key an RMID that no CPU has, and that has been read since one had. */
static void cell_start(struct cqm_table *t, u32 rmid, const struct cqm_key *key,
		       const struct cqm_class *class)
{
	struct cqm_cell *cell = &t->cells[rmid];

	/* Nobody reads a clean RMID, so it may have lost its pooled counter unseen. */
	if (cell->state == CQM_CLEAN && t->pooled) {
		cell->seen &= ~CQM_BANDWIDTH;
		WRITE_ONCE(cell->awaited, true);
	}

	/* Its counters have stood still so far, and cannot have wrapped. */
	cell->last_at[0] = jiffies;
	cell->last_at[1] = jiffies;

	WRITE_ONCE(cell->ran_us, 0);
	t->handovers += cqm_cell_has_key(cell);
	if (class->oldest[0] && !cell->key.nr)
		t->adopted += cqm_cell_lines(t, cell);
	cqm_cell_pass_lines(t, rmid, key);
	cqm_cell_set_key(t, rmid, key, class);
	cqm_cell_weigh(t, cell);
	cell_needs_counters(t, rmid);
}

/* Take the monitors that have ended out of @key, and return the newest of the rest. */
static struct cqm_owner *key_prune(struct cqm_table *t, struct cqm_key *key, unsigned int from)
{
	struct cqm_owner *newest = NULL;
	unsigned int i = key->nr;

	while (i--) {
		struct cqm_share *share = cqm_share(t, key->ids[i]);
		struct cqm_owner *owner = share->owner;

		if (share->dropped || READ_ONCE(owner->error)) {
			/* Its cells may be what the others need. A worker sees to the rest. */
			if (!share->dropped && !cqm_batch_is_full(t, from)) {
				cqm_share_drop(t, owner->id, CQM_BATCH / 2);
				t->steps += CQM_BATCH / 2;
			}
			cqm_key_remove(key, owner->id);
		} else if (!newest || owner->serial > newest->serial) {
			newest = owner;
		}
	}

	return newest;
}

/**
 * cqm_table_get() - Find or start the cell for a combination
 * @t:		the table
 * @key:	the combination, which this may shorten
 * @failed:	false on entry, and set if a monitor has failed
 *
 * If other CPUs have every RMID loaded, the newest monitor fails with -ENOSPC,
 * and the rest try again without it.
 *
 * Return: the RMID to load, which is the base if no monitor remains.
 */
u32 cqm_table_get(struct cqm_table *t, struct cqm_key *key, bool *failed)
{
	unsigned int from = t->steps;
	struct cqm_owner *newest;
	struct cqm_class class;
	u32 rmid;

	lockdep_assert_held(&t->lock);

	if (t->cells[key->base].state != CQM_BASE)
		key->base = 0;

	while ((newest = key_prune(t, key, from))) {
		rmid = cqm_table_lookup(t, key);
		if (rmid) {
			/* A parked cell gets its RMID back with all its lines. */
			cqm_cell_set_state(t, rmid, CQM_LIVE);
			cell_needs_counters(t, rmid);
			return rmid;
		}

		class = cqm_key_class(t, key);
		rmid = *failed ? 0 : find_rmid(t, key, &class);
		if (rmid) {
			cell_start(t, rmid, key, &class);
			return rmid;
		}

		cqm_owner_fail(newest, -ENOSPC);
		*failed = true;
	}

	return key->base;
}

/*
 * A cell that keeps its RMID full is never seen to lose the lines that it
 * inherited, so its range would stay wide for ever. If it has turned the cache
 * over since, move its key to a clean RMID, and let the old one drain.
 */
bool cqm_cell_renew(struct cqm_table *t, u32 rmid)
{
	struct cqm_cell *cell = &t->cells[rmid];

	if (cell->state != CQM_LIVE || cell->inherited <= cqm_tolerance_of(t->size) / 4 ||
	    cell->fetched - cell->fetched_before < 2ULL * t->size ||
	    t->nr_clean <= t->nr_owed || !cqm_table_below_cap(t))
		return false;

	if (t->nr_counters && !cqm_counters_have_room(t))
		return false;

	/* Its group is being removed. */
	if (t->cells[cell->key.base].state != CQM_BASE)
		return false;

	t->steps += CQM_STEPS_REKEY;
	cqm_cell_set_state(t, rmid, CQM_CLOSING);
	cell_start(t, find_first_bit(t->clean, t->nr_rmids), &cell->key, &cell->class);

	return true;
}

/* Could resctrl have a CQM_LEAVING RMID now, if it may hold @limit bytes? */
bool cqm_table_can_return(struct cqm_table *t, u32 rmid, u32 limit)
{
	struct cqm_cell *cell = &t->cells[rmid];
	u64 left;

	if (cell->state == CQM_UNKNOWN || cqm_cell_may_run(cell) ||
	    cqm_cell_estimate(t, cell) > limit)
		return false;

	if (cell->key.base == CQM_NO_BASE)
		return true;

	/*
	 * Whatever the new group does, an older one must keep its llc_occupancy. Leave
	 * some of the limit for the slight harm of later hand-overs.
	 */
	left = cqm_leftovers_most(t, t->base_left[cell->key.base]);

	return left + cqm_cell_lines(t, cell) <= (left ? limit / 2 : limit);
}

/* Hand such an RMID over to resctrl. */
void cqm_table_return(struct cqm_table *t, u32 rmid)
{
	const struct cqm_key nobody = { .base = CQM_NO_BASE };

	t->handovers += cqm_cell_has_key(&t->cells[rmid]);
	cqm_cell_pass_lines(t, rmid, &nobody);
	cqm_cell_clear_key(t, rmid, CQM_ABSENT);
}
