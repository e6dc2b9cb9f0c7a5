// SPDX-License-Identifier: GPL-2.0
/*
 * RMIDs, borrowed from resctrl.
 *
 * Cells start in a context switch, where resctrl's allocator cannot be called,
 * and a refill in the background would lose to a burst of threads. So borrow
 * all that we may use before the first monitor starts. resctrl takes one back
 * whenever it makes a group.
 *
 * An RMID is borrowed for all domains at once, and each uses it for a cell of
 * its own. It can go back when it is empty, or nearly, in all of them. So that
 * mkdir need not wait for that, a sixteenth are reserved: cells leave them alone.
 *
 * All of this needs resctrl_lend_lock() and cqm_mutex, but for hotplug, which
 * holds off resctrl by itself.
 */

#include <linux/bitmap.h>

#include "handover.h"
#include "l2.h"
#include "protect.h"
#include "supply.h"

/* The only size of AMD's pool of bandwidth counters that is known. */
#define CQM_POOL_SIZE	64

static unsigned long *borrowed;
static unsigned long *reserved;
static unsigned long *scratch;
static unsigned int nr_borrowed;

/* How many RMIDs resctrl's groups and our cells may use between them. */
static unsigned int cap;

int __init cqm_supply_init(void)
{
	cap = cqm_caps.nr_rmids;
	if (cqm_pooled && (cqm_caps.events & CQM_BANDWIDTH))
		cap = min(cap, CQM_POOL_SIZE);

	borrowed = bitmap_zalloc(cqm_caps.nr_rmids, GFP_KERNEL);
	reserved = bitmap_zalloc(cqm_caps.nr_rmids, GFP_KERNEL);
	scratch = bitmap_zalloc(cqm_caps.nr_rmids, GFP_KERNEL);

	return borrowed && reserved && scratch ? 0 : -ENOMEM;
}

/* resctrl's RMIDs and ours. Every domain has the same bases. */
static unsigned int nr_taken(void)
{
	struct cqm_domain *d = list_first_entry(&cqm_domains, struct cqm_domain, node);

	return READ_ONCE(d->table.nr[CQM_BASE]) + nr_borrowed;
}

/* How many more we may borrow. */
static unsigned int headroom(void)
{
	return cap - min(cap, nr_taken());
}

/* How many we have too many, as the cap was lowered or resctrl took one that was not ours. */
static unsigned int excess(void)
{
	return nr_taken() - min(cap, nr_taken());
}

static void domain_borrow(struct cqm_domain *d, const unsigned long *rmids)
{
	unsigned int rmid;

	for_each_set_bit(rmid, rmids, cqm_caps.nr_rmids) {
		cqm_with_table(d) {
			cqm_table_borrow(&d->table, rmid);
			if (test_bit(rmid, reserved))
				cqm_cell_claim(&d->table, rmid, CQM_RESERVED);
		}
	}
}

/* Set the claim on @rmid in every domain. On return, no CPU has it for an earlier key. */
static void claim(u32 rmid, enum cqm_claim claim)
{
	struct cqm_domain *d;
	bool running = false;

	__assign_bit(rmid, reserved, claim != CQM_UNCLAIMED);

	cqm_for_each_domain(d) {
		if (!d->resctrl)
			continue;

		cqm_with_table(d) {
			cqm_cell_claim(&d->table, rmid, claim);
			running |= d->table.cells[rmid].state == CQM_CLOSING;
		}
	}

	if (running) {
		cqm_reload(-1);
		cqm_scan_all(CQM_SCAN_CLOSED, 0, 0);
	}
}

static u64 worth_in(struct cqm_table *t, const struct cqm_cell *cell)
{
	bool owed = cell->claim == CQM_UNCLAIMED && t->nr_clean <= t->nr_owed;

	if (cell->state == CQM_CLEAN)
		return (u64)owed << 32;

	/* A protected monitor's other cells can drain, but for its last it needs a clean one. */
	return ((u64)cqm_cell_is_last(t, cell) << 32) + cqm_cell_lines(t, cell) + 1;
}

/* How much it would hurt to do without @rmid. Zero if it is clean everywhere, and not owed. */
static u64 worth(u32 rmid)
{
	struct cqm_domain *d;
	u64 most = 0;

	cqm_for_each_domain(d) {
		if (!d->resctrl)
			continue;
		cqm_with_table(d)
			most = max(most, worth_in(&d->table, &d->table.cells[rmid]));
	}

	return most;
}

/* The one of @rmids that is worth least, or zero. Cells take the low ones first. */
static u32 least_worth(const unsigned long *rmids)
{
	unsigned int rmid, end = cqm_caps.nr_rmids, found = 0;
	u64 least = U64_MAX;

	for (; least && (rmid = find_last_bit(rmids, end)) < end; end = rmid) {
		u64 this = worth(rmid);

		if (this < least) {
			least = this;
			found = rmid;
		}
	}

	return found;
}

/* Reserve as many as should be. One that has lines then drains. */
static void balance_reserve(void)
{
	unsigned int wanted = min(DIV_ROUND_UP(nr_borrowed, 16) + excess(), nr_borrowed);
	unsigned int nr = bitmap_weight(reserved, cqm_caps.nr_rmids);

	for (; nr < wanted; nr++) {
		bitmap_andnot(scratch, borrowed, reserved, cqm_caps.nr_rmids);
		claim(least_worth(scratch), CQM_RESERVED);
	}

	for (; nr > wanted; nr--)
		claim(find_first_bit(reserved, cqm_caps.nr_rmids), CQM_UNCLAIMED);
}

/*
 * Give @rmid back, unless it holds more than @limit bytes in some domain. It
 * stays reserved then. Returns true if resctrl can now allocate it.
 */
static bool return_rmid(u32 rmid, u32 limit, bool next)
{
	struct cqm_domain *d;
	bool possible = true;

	claim(rmid, CQM_LEAVING);

	cqm_for_each_domain(d) {
		cqm_with_table(d)
			possible &= !d->resctrl || cqm_table_can_return(&d->table, rmid, limit);
	}

	if (!possible) {
		claim(rmid, CQM_RESERVED);
		return false;
	}

	cqm_for_each_domain(d) {
		if (!d->resctrl)
			continue;
		cqm_with_table(d)
			cqm_table_return(&d->table, rmid);
	}

	__clear_bit(rmid, borrowed);
	__clear_bit(rmid, reserved);
	nr_borrowed--;

	return resctrl_return_rmid(rmid, next);
}

/* Give @rmid back if no line of it is charged to anybody, and resctrl would reuse it. */
static void return_if_unused(u32 rmid)
{
	unsigned int threshold = resctrl_lend_threshold();
	struct cqm_domain *d;

	cqm_for_each_domain(d) {
		u8 state = READ_ONCE(d->table.cells[rmid].state);

		if (d->resctrl && state != CQM_CLEAN && state != CQM_DIRTY)
			return;
	}

	if (worth(rmid) <= threshold)
		return_rmid(rmid, threshold, false);
}

/* Borrow all that we may, and no more. */
void cqm_supply_borrow(void)
{
	unsigned int rmid, nr = 0;
	struct cqm_domain *d;

	lockdep_assert_held(&cqm_mutex);

	if (headroom()) {
		resctrl_lend_rmids(scratch, headroom());
		bitmap_or(borrowed, borrowed, scratch, cqm_caps.nr_rmids);
		nr = bitmap_weight(scratch, cqm_caps.nr_rmids);
		nr_borrowed += nr;
	}

	if (nr) {
		cqm_for_each_domain(d) {
			if (d->resctrl)
				domain_borrow(d, scratch);
		}
		cqm_scan_all(CQM_SCAN_REAP, 0, 0);
	}

	for_each_set_bit(rmid, reserved, cqm_caps.nr_rmids) {
		if (!excess())
			break;
		return_if_unused(rmid);
	}

	balance_reserve();
}

/* Give back what has drained. Returns true if that was all. */
bool cqm_supply_return(void)
{
	unsigned int rmid;

	lockdep_assert_held(&cqm_mutex);

	for_each_set_bit(rmid, borrowed, cqm_caps.nr_rmids)
		return_if_unused(rmid);

	return !nr_borrowed;
}

/* The RMID that resctrl should get next: a clean reserved one, or else the least worth. */
static u32 next_to_return(void)
{
	u32 rmid = least_worth(reserved);

	return rmid && !worth(rmid) ? rmid : least_worth(borrowed);
}

/**
 * cqm_supply_reclaim() - Give resctrl an RMID for the group that it is making
 *
 * It gets one of ours even if it has others, so that the two of us stay within
 * the pool of bandwidth counters. If none is clean it gets the emptiest by a
 * hand-over, provided that no group's llc_occupancy can ever fail for it.
 *
 * Return: -EBUSY if all of ours must drain first, like RMIDs in resctrl's limbo,
 * and otherwise zero.
 */
int cqm_supply_reclaim(void)
{
	unsigned int before;
	bool taken;

	lockdep_assert_held(&cqm_mutex);

	if (!nr_borrowed)
		return 0;

	if (worth(next_to_return())) {
		cqm_scan_all(CQM_SCAN_ALL, 0, BIT(CQM_OCCUPANCY));
		cqm_scan_all(CQM_SCAN_REAP, 0, 0);
	}

	/* resctrl has no use for one that is past the RMIDs that it now uses. */
	do {
		before = nr_borrowed;
		taken = return_rmid(next_to_return(), cqm_group_tolerance(), true);
	} while (!taken && nr_borrowed && nr_borrowed < before);

	balance_reserve();

	return taken || !nr_borrowed ? 0 : -EBUSY;
}

/* The first CPU of @d is online. Its cache may still hold lines from before. */
void cqm_supply_online(struct cqm_domain *d, struct resctrl_lend_domain *resctrl)
{
	struct cqm_scan scan = { .type = CQM_SCAN_REAP };

	cqm_with_table(d) {
		d->table.cap = cap;
		d->resctrl = resctrl;
	}
	cqm_domain_follow_mode(d);
	cqm_domain_protect(d, 0);

	domain_borrow(d, borrowed);
	cqm_scan_here(d, &scan);
}

/* This is the last CPU of @d, and it no longer runs any cell. */
void cqm_supply_offline(struct cqm_domain *d)
{
	struct cqm_scan scan = { .type = CQM_SCAN_ALL, .events = cqm_caps.events & CQM_BANDWIDTH };
	unsigned int rmid;

	cqm_scan_here(d, &scan);

	cqm_with_table(d)
		d->resctrl = NULL;

	for (rmid = 0; rmid < cqm_caps.nr_rmids; rmid++) {
		cqm_with_table(d)
			cqm_table_evict(&d->table, rmid);
	}
}

/* How many RMIDs nobody uses in @d, if we borrowed all that we may. */
unsigned int cqm_supply_available(struct cqm_domain *d)
{
	unsigned int more = min(resctrl_nr_free_rmids(), headroom());
	struct cqm_table *t = &d->table;
	unsigned int free, taken;
	unsigned long flags;

	raw_spin_lock_irqsave(&t->lock, flags);
	free = t->nr[CQM_CLEAN] + t->nr[CQM_DIRTY];
	taken = t->nr_rmids - t->nr[CQM_ABSENT] - free;
	raw_spin_unlock_irqrestore(&t->lock, flags);

	return min(free + more, cap - min(cap, taken));
}

unsigned int cqm_supply_cap(void)
{
	return READ_ONCE(cap);
}

/* Cells that have started stay, also above a lower cap. */
void cqm_supply_set_cap(unsigned int new_cap)
{
	struct cqm_domain *d;

	lockdep_assert_held(&cqm_mutex);

	WRITE_ONCE(cap, new_cap);
	cqm_for_each_domain(d) {
		cqm_with_table(d)
			d->table.cap = cap;
		cqm_domain_protect(d, 0);
	}
}
