// SPDX-License-Identifier: GPL-2.0
/*
 * Finding an RMID for a combination that must run.
 *
 * A clean RMID is best. When there is none to spare, the emptiest that no CPU
 * has is handed over: of N RMIDs, one always holds at most 1/N of the cache. Its
 * counters are read first, so no bandwidth is lost, and range.c keeps count of
 * its lines.
 *
 * Counter reads are slow, and this runs in a context switch. So a worker parks
 * the emptiest idle cells ahead of need, and reads them. Those are the spares.
 * The switch reads counters only when it finds none, and then three at most.
 */

#include <linux/minmax.h>

#include "cell.h"

/* Who is harmed if a key takes an RMID, from the least harm to the most. */
enum harm {
	HARM_LITTLE,	/* its kin, in a way that does not matter to them */
	HARM_ASKER,	/* its kin, and their llc_occupancy may fail for it */
	HARM_MARGIN,	/* nobody yet: it is clean, and of the margin */
	HARM_LARGE,	/* its kin, who hold far more than their part of the cache */
	HARM_STRANGER,	/* a resctrl group, or a protected monitor of the key itself */
	HARM_PROTECTED,	/* a protected monitor that has other cells */
	HARM_OWED,	/* a protected monitor that has not run yet */
	HARM_PINNED,	/* a protected monitor that has no other cell */
	HARM_RESCTRL,	/* resctrl's next mkdir */
};

/* The lowest price goes first. @amount decides between RMIDs with the same harm. */
#define PRICE(harm, amount)	((u64)(harm) << 56 | (amount))
#define NOT_FOR_SALE		U64_MAX

/* A key that needs an RMID. The fields are as in struct cqm_cell. */
struct taker {
	u32	kin;
	bool	protected;
};

static unsigned int fair_part(struct cqm_table *t)
{
	return t->size / t->cap;
}

static unsigned int spares_wanted(struct cqm_table *t)
{
	return DIV_ROUND_UP(t->cap, 8);
}

/* Would one more RMID in use stay within the pool of bandwidth counters? */
static bool below_cap(struct cqm_table *t)
{
	return t->nr_rmids - t->nr[CQM_ABSENT] - t->nr[CQM_CLEAN] < t->cap;
}

/* What @cell probably holds. */
static u32 estimate(struct cqm_table *t, const struct cqm_cell *cell)
{
	if (!cell->unread)
		return cell->occupancy;

	return cqm_cell_may_run(cell) ? cell->occupancy + fair_part(t) : t->size;
}

static bool is_kin(const struct cqm_cell *cell, const struct taker *taker)
{
	/* Lines that nobody owns only harm the taker. */
	return cell->state == CQM_DIRTY ? !taker->protected : cell->kin == taker->kin;
}

static u64 price_for_kin(struct cqm_table *t, const struct cqm_cell *cell)
{
	u32 bytes = estimate(t, cell);

	if (bytes > 4 * fair_part(t))
		return PRICE(HARM_LARGE, bytes);

	/* The newest asker goes first. */
	if (cell->asked && bytes > cell->inherited + cqm_tolerance_of(t->size) / 2)
		return PRICE(HARM_ASKER, t->last_asked - cell->asked);

	return PRICE(HARM_LITTLE, bytes);
}

/* The price of a borrowed RMID. One that is above @best may come out too low. */
static u64 price(struct cqm_table *t, const struct cqm_cell *cell, const struct taker *taker,
		 u64 best)
{
	bool clean = cell->state == CQM_CLEAN;

	if (cell->state == CQM_UNKNOWN || cell->claim == CQM_LEAVING || (clean && !below_cap(t)))
		return NOT_FOR_SALE;
	if (cell->claim == CQM_RESERVED)
		return PRICE(HARM_RESCTRL, estimate(t, cell));
	if (clean)
		return PRICE(t->nr_clean > t->nr_owed ? HARM_MARGIN : HARM_OWED, 0);
	if (is_kin(cell, taker))
		return price_for_kin(t, cell);
	if (!cell->protected)
		return PRICE(HARM_STRANGER, estimate(t, cell));
	if (best > PRICE(HARM_PROTECTED, 0) && cqm_cell_is_pinned(t, cell))
		return PRICE(HARM_PINNED, estimate(t, cell));

	return PRICE(HARM_PROTECTED, estimate(t, cell));
}

/*
 * CPUs load live cells without the lock. Between these two calls none can begin
 * to, and @t->loaded has the RMIDs that they may be using.
 */
static void stop_loads(struct cqm_table *t)
{
	write_seqcount_begin(&t->seq);
	t->ops->find_loaded(t, t->loaded);
}

static void resume_loads(struct cqm_table *t)
{
	write_seqcount_end(&t->seq);
}

/* Make sure that no CPU gets @rmid, which none has, without the lock. Loads are stopped. */
static void cell_park(struct cqm_table *t, u32 rmid)
{
	struct cqm_cell *cell = &t->cells[rmid];

	cqm_cell_set_state(t, rmid, cell->state == CQM_LIVE ? CQM_PARKED : CQM_DRAINING);
	cell->unread = true;
}

static bool cell_try_park(struct cqm_table *t, u32 rmid)
{
	bool idle;

	stop_loads(t);
	idle = !test_bit(rmid, t->loaded);
	if (idle)
		cell_park(t, rmid);
	resume_loads(t);

	return idle;
}

/* Read a cell that no CPU has, and free it if it is empty. Returns the number of reads. */
static int cell_settle(struct cqm_table *t, u32 rmid)
{
	struct cqm_cell *cell = &t->cells[rmid];
	unsigned int failed = 0;
	int reads = cqm_cell_read(t, rmid, t->events | BIT(CQM_OCCUPANCY), &failed);

	if (failed)
		return reads;

	if (!cell->occupancy) {
		t->handovers += cell->state == CQM_PARKED;
		cqm_cell_clear_key(t, rmid, CQM_CLEAN);
	} else if (!cell->key.nr && cell->key.base == CQM_NO_BASE) {
		cqm_cell_set_inherited(t, cell, cell->occupancy);
		cqm_cell_clear_key(t, rmid, CQM_DIRTY);
	}

	return reads;
}

/* @taker is about to use up one of @nr RMIDs that are at hand. */
static void want_spares(struct cqm_table *t, const struct taker *taker, unsigned int nr)
{
	if (nr > spares_wanted(t) / 2 + 1)
		return;

	t->wanted_kin = taker->kin;
	WRITE_ONCE(t->wants_spares, true);
}

/* The emptiest spare that harms nobody much, or zero. */
static u32 find_spare(struct cqm_table *t, const struct taker *taker)
{
	u64 limit = max(t->spare_limit, fair_part(t)), best = NOT_FOR_SALE;
	unsigned int rmid, found = 0, nr = 0;

	for_each_set_bit(rmid, t->spare, t->nr_rmids) {
		const struct cqm_cell *cell = &t->cells[rmid];
		u64 this = is_kin(cell, taker) ? price_for_kin(t, cell) : NOT_FOR_SALE;

		if (this > limit)
			continue;

		nr++;
		if (this < best) {
			best = this;
			found = rmid;
		}
	}

	want_spares(t, taker, nr);

	return found;
}

/* The cheapest RMID that no CPU has, parked and read. Zero if the CPUs have them all. */
static u32 find_idle(struct cqm_table *t, const struct taker *taker)
{
	unsigned int rmid, found = 0, failed = 0;
	u64 best = NOT_FOR_SALE;
	bool was_running;

	stop_loads(t);

	for_each_andnot_bit(rmid, t->borrowed, t->loaded, t->nr_rmids) {
		u64 this = price(t, &t->cells[rmid], taker, best);

		if (this < best) {
			best = this;
			found = rmid;
		}
	}

	was_running = found && cqm_cell_may_run(&t->cells[found]);
	if (was_running)
		cell_park(t, found);

	resume_loads(t);

	if (was_running)
		cqm_cell_read(t, found, t->events | BIT(CQM_OCCUPANCY), &failed);

	return found;
}

static u32 find_rmid(struct cqm_table *t, const struct cqm_key *key)
{
	unsigned int to_spare = cqm_table_clean_to_spare(t);
	struct taker taker;
	u64 asked;

	taker.kin = cqm_key_kin(t, key, &taker.protected, &asked);

	/* The lowest goes first, so that the high ones stay clean in every domain. */
	if (t->nr_clean && below_cap(t) && (to_spare || cqm_key_is_owed(t, key))) {
		want_spares(t, &taker, to_spare + t->nr[CQM_PARKED]);
		return find_first_bit(t->clean, t->nr_rmids);
	}

	return find_spare(t, &taker) ?: find_idle(t, &taker);
}

/* Give @key an RMID that no CPU has, and that has been read since one had. */
static void cell_start(struct cqm_table *t, u32 rmid, const struct cqm_key *key)
{
	struct cqm_cell *cell = &t->cells[rmid];

	/* Nobody reads a clean RMID, so it may have lost its pooled counter unseen. */
	if (cell->state == CQM_CLEAN && t->pooled) {
		cell->seen &= ~CQM_BANDWIDTH;
		WRITE_ONCE(cell->awaited, true);
	}

	t->handovers += cqm_cell_has_key(cell);
	cqm_cell_pass_lines(t, rmid, key);
	cqm_cell_clear_key(t, rmid, CQM_UNKNOWN);
	cqm_cell_set_key(t, rmid, key);
}

/* Take the monitors that have ended out of @key, and return the newest of the rest. */
static struct cqm_owner *key_prune(struct cqm_table *t, struct cqm_key *key)
{
	struct cqm_owner *newest = NULL;
	unsigned int i = key->nr;

	while (i--) {
		struct cqm_share *share = cqm_share(t, key->ids[i]);
		struct cqm_owner *owner = share->owner;

		if (share->dropped || READ_ONCE(owner->error)) {
			/* Its cells may be what the others need. */
			cqm_share_drop(t, owner->id);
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
 * @failed:	set if a monitor has failed
 *
 * If other CPUs have every RMID loaded, the newest monitor fails with -ENOSPC,
 * and the rest try again without it.
 *
 * Return: the RMID to load, which is the base if no monitor remains.
 */
u32 cqm_table_get(struct cqm_table *t, struct cqm_key *key, bool *failed)
{
	struct cqm_owner *newest;
	u32 rmid;

	lockdep_assert_held(&t->lock);

	if (t->cells[key->base].state != CQM_BASE)
		key->base = 0;

	while ((newest = key_prune(t, key))) {
		rmid = cqm_table_lookup(t, key);
		if (rmid) {
			/* A parked cell gets its RMID back with all its lines. */
			cqm_cell_set_state(t, rmid, CQM_LIVE);
			return rmid;
		}

		rmid = find_rmid(t, key);
		if (rmid) {
			cell_start(t, rmid, key);
			return rmid;
		}

		cqm_owner_fail(newest, -ENOSPC);
		*failed = true;
	}

	return key->base;
}

/* One RMID's turn in CQM_SCAN_REAP. Returns the number of counters read, as do the next two. */
int cqm_cell_reap(struct cqm_table *t, u32 rmid)
{
	struct cqm_cell *cell = &t->cells[rmid];
	u32 evt;

	switch (cell->state) {
	case CQM_UNKNOWN:
		cqm_for_each_evt(evt, t->events & CQM_BANDWIDTH) {
			t->ops->reset(t, rmid, evt);
			cell->last[evt - CQM_TOTAL] = 0;
		}
		return cell_settle(t, rmid);
	case CQM_CLOSING:
		return cell_try_park(t, rmid) ? cell_settle(t, rmid) : 1;
	case CQM_DIRTY:
	case CQM_PARKED:
	case CQM_DRAINING:
		return cell_settle(t, rmid);
	default:
		/* A lower reading narrows the ranges of all who have had the RMID. */
		if (!cell->inherited)
			return 0;
		cqm_cell_read_occupancy(t, rmid);
		return 1;
	}
}

/* One RMID's turn in CQM_SCAN_RANK. */
int cqm_cell_rank(struct cqm_table *t, u32 rmid)
{
	struct cqm_cell *cell = &t->cells[rmid];

	if (cell->state == CQM_UNKNOWN || cell->state == CQM_CLEAN)
		return 0;

	if (cqm_cell_read_occupancy(t, rmid) || cell->occupancy || cqm_cell_may_run(cell))
		return 1;

	return 1 + cell_settle(t, rmid);
}

/* The price of @cell for those who want spares, if it makes a harmless one. */
static u64 price_as_spare(struct cqm_table *t, const struct cqm_cell *cell)
{
	if (!cqm_cell_has_key(cell) || cell->claim != CQM_UNCLAIMED)
		return NOT_FOR_SALE;
	if (cell->kin == t->wanted_kin)
		return price_for_kin(t, cell);

	/* An empty one becomes clean, whoever had it. */
	return estimate(t, cell) || cqm_cell_is_pinned(t, cell) ? NOT_FOR_SALE : 0;
}

/* CQM_SCAN_RANK has read every cell. Find the power of two below which enough of them are. */
void cqm_table_ranked(struct cqm_table *t)
{
	u16 cells[BITS_PER_TYPE(u32) + 1] = {}, spares[ARRAY_SIZE(cells)] = {};
	unsigned int rmid, bits, nr = 0;

	for_each_set_bit(rmid, t->borrowed, t->nr_rmids) {
		u64 this = price_as_spare(t, &t->cells[rmid]);

		if (this >= PRICE(HARM_ASKER, 0))
			continue;
		cells[fls(this)]++;
		spares[fls(this)] += test_bit(rmid, t->spare);
	}

	t->nr_at_hand = 0;
	t->spare_limit = 0;
	for (bits = 0; bits < ARRAY_SIZE(cells) && nr < spares_wanted(t); bits++) {
		if (!cells[bits])
			continue;
		nr += cells[bits];
		t->nr_at_hand += spares[bits];
		t->spare_limit = BIT_ULL(bits) - 1;
	}
}

/* One RMID's turn in CQM_SCAN_PARK. */
int cqm_cell_make_spare(struct cqm_table *t, u32 rmid)
{
	struct cqm_cell *cell = &t->cells[rmid];
	int reads;

	if (t->nr_at_hand + cqm_table_clean_to_spare(t) >= spares_wanted(t) ||
	    !cqm_cell_may_run(cell) || price_as_spare(t, cell) > t->spare_limit)
		return 0;

	if (!cell_try_park(t, rmid))
		return 1;

	reads = cell_settle(t, rmid);
	t->nr_at_hand += test_bit(rmid, t->spare);

	return reads;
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
	    t->nr_clean <= t->nr_owed || !below_cap(t))
		return false;

	cqm_cell_set_state(t, rmid, CQM_CLOSING);
	cell_start(t, find_first_bit(t->clean, t->nr_rmids), &cell->key);

	return true;
}

/* Could resctrl have a CQM_LEAVING RMID now, if it may hold @limit bytes? */
bool cqm_table_can_return(struct cqm_table *t, u32 rmid, u32 limit)
{
	struct cqm_cell *cell = &t->cells[rmid];

	if (cell->state == CQM_UNKNOWN || cqm_cell_may_run(cell) || estimate(t, cell) > limit)
		return false;

	/* The next group must not cost an older one its llc_occupancy. */
	return cell->key.base == CQM_NO_BASE ||
	       cqm_ledger_has_room(t, &t->cells[cell->key.base].ledger, cell->occupancy);
}

/* Hand such an RMID over to resctrl. */
void cqm_table_return(struct cqm_table *t, u32 rmid)
{
	const struct cqm_key nobody = { .base = CQM_NO_BASE };

	t->handovers += cqm_cell_has_key(&t->cells[rmid]);
	cqm_cell_pass_lines(t, rmid, &nobody);
	cqm_cell_clear_key(t, rmid, CQM_ABSENT);
}
