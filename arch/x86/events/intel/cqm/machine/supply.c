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
 * its own. It can go back when it is empty in all of them. So that mkdir need
 * not wait for that, a sixteenth are reserved: keys leave them alone.
 *
 * All of this needs resctrl_lend_lock() and cqm_mutex, but for hotplug, which
 * holds off resctrl by itself.
 */

#include <linux/bitmap.h>

#include "table/drain.h"
#include "table/member.h"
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

	return READ_ONCE(d->table.states.nr[CQM_BASE]) + nr_borrowed;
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
	struct cqm_table *t = &d->table;
	unsigned int rmid;

	for_each_set_bit(rmid, rmids, cqm_caps.nr_rmids) {
		cqm_locked(t) {
			WARN_ON_ONCE(t->cells[rmid].state != CQM_ABSENT);
			t->cells[rmid].seen = 0;
			cqm_cell_set_state(t, rmid, CQM_UNKNOWN);
			cqm_cell_reserve(t, rmid, test_bit(rmid, reserved));
		}
	}
}

/* The default group's RMID is in the budget, so that its parts are those of caps/rmids. */
static void domain_set_budget(struct cqm_domain *d)
{
	cqm_with_table(d)
		d->table.budget = nr_borrowed - min(excess(), nr_borrowed) + 1;
	cqm_domain_protect(d);
}

/* Reserve @rmid in every domain, or cease to. On return, no CPU has a reserved one. */
static void reserve(u32 rmid, bool on)
{
	struct cqm_domain *d;

	__assign_bit(rmid, reserved, on);

	cqm_for_each_domain(d) {
		if (!d->resctrl)
			continue;
		cqm_with_table(d)
			cqm_cell_reserve(&d->table, rmid, on);
	}
	cqm_domains_unload();
}

static u64 worth_in(struct cqm_table *t, const struct cqm_cell *cell)
{
	const u64 needed = BIT_ULL(33), running = BIT_ULL(32);

	if (cell->state == CQM_CLEAN)
		return !cell->reserved && t->states.nr_clean <= t->members.nr_owed ? needed : 0;
	if (!cqm_cell_is_live(cell))
		return cell->occupancy + 1;

	return cqm_is_anchor(t, cell - t->cells) ? needed : running + cell->occupancy;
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

static bool can_return(u32 rmid)
{
	unsigned int threshold = resctrl_lend_threshold();
	struct cqm_domain *d;
	bool possible = true;

	cqm_for_each_domain(d) {
		cqm_with_table(d)
			possible &= !d->resctrl || cqm_cell_can_return(&d->table, rmid, threshold);
	}

	return possible;
}

static unsigned int reserve_wanted(void)
{
	return min(DIV_ROUND_UP(nr_borrowed, 16) + excess(), nr_borrowed);
}

/* How many more should be reserved and ready to go back. Leaves those that drain in scratch. */
static int reserve_lacks(void)
{
	int lacks = reserve_wanted();
	unsigned int rmid;

	bitmap_zero(scratch, cqm_caps.nr_rmids);
	for_each_set_bit(rmid, reserved, cqm_caps.nr_rmids) {
		if (can_return(rmid))
			lacks--;
		else
			__set_bit(rmid, scratch);
	}

	return lacks;
}

/* Reserve as many as should be. One that has lines drains, or makes way for one that is unused. */
static void balance_reserve(void)
{
	unsigned int nr = bitmap_weight(reserved, cqm_caps.nr_rmids), rmid;
	struct cqm_domain *d;
	int lacks;

	for (lacks = reserve_lacks(); lacks > 0; lacks--, nr++) {
		bitmap_andnot(scratch, borrowed, reserved, cqm_caps.nr_rmids);
		rmid = least_worth(scratch);
		if (!rmid || (nr >= reserve_wanted() && worth(rmid)))
			break;
		reserve(rmid, true);
	}

	for (; nr > reserve_wanted(); nr--) {
		reserve_lacks();
		rmid = find_first_bit(scratch, cqm_caps.nr_rmids);
		reserve(rmid < cqm_caps.nr_rmids ? rmid : find_first_bit(reserved, rmid), false);
	}

	cqm_for_each_domain(d)
		domain_set_budget(d);
}

/* Give @rmid back, unless it has lines in some domain. Can resctrl now allocate it? */
static bool return_rmid(u32 rmid, bool next)
{
	struct cqm_domain *d;

	if (!can_return(rmid))
		return false;

	/* A switch may have taken it since. It stays reserved then. */
	reserve(rmid, true);
	if (!can_return(rmid))
		return false;

	cqm_for_each_domain(d) {
		if (!d->resctrl)
			continue;
		cqm_with_table(d) {
			cqm_cell_reserve(&d->table, rmid, false);
			cqm_cell_empty(&d->table, rmid, CQM_ABSENT);
		}
	}

	__clear_bit(rmid, borrowed);
	__clear_bit(rmid, reserved);
	nr_borrowed--;

	return resctrl_return_rmid(rmid, next);
}

/* Give @rmid back if no line of it is charged to anybody, and resctrl would reuse it. */
static void return_if_unused(u32 rmid)
{
	struct cqm_domain *d;

	cqm_for_each_domain(d) {
		u8 state = READ_ONCE(d->table.cells[rmid].state);

		if (d->resctrl && state != CQM_CLEAN && state != CQM_DIRTY)
			return;
	}

	return_rmid(rmid, false);
}

/* Borrow all that we may, and no more. */
void cqm_supply_borrow(void)
{
	unsigned int rmid, nr = 0;
	struct cqm_domain *d;

	lockdep_assert_held(&cqm_mutex);

	if (headroom()) {
		/* The RMID of a group that has been removed is there for the next. */
		int lacks = nr_borrowed ? reserve_lacks() : 0;

		resctrl_lend_rmids(scratch, headroom());
		for_each_set_bit(rmid, scratch, cqm_caps.nr_rmids)
			__assign_bit(rmid, reserved, lacks-- > 0);
		bitmap_or(borrowed, borrowed, scratch, cqm_caps.nr_rmids);
		nr = bitmap_weight(scratch, cqm_caps.nr_rmids);
		nr_borrowed += nr;
	}

	if (nr) {
		cqm_for_each_domain(d) {
			if (d->resctrl)
				domain_borrow(d, scratch);
		}
		cqm_domains_restock();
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

/* Give resctrl one of @rmids. The high ones are the least used. */
static bool return_one_of(const unsigned long *rmids)
{
	unsigned int rmid, end = cqm_caps.nr_rmids;

	for (; (rmid = find_last_bit(rmids, end)) < end; end = rmid) {
		/* resctrl has no use for one that is past the RMIDs that it now uses. */
		if ((rmids == reserved || worth(rmid) < BIT_ULL(32)) && return_rmid(rmid, true))
			return true;
	}

	return false;
}

/**
 * cqm_supply_reclaim() - Give resctrl an RMID for the group that it is making
 * @in_use:	some monitor needs ours. Those that only drain must not keep it from its others.
 *
 * It gets one of ours even if it has others, so that the two of us stay within
 * the pool of bandwidth counters.
 *
 * Return: -EBUSY if one of ours must drain first, like an RMID in resctrl's limbo,
 * and otherwise zero.
 */
int cqm_supply_reclaim(bool in_use)
{
	bool taken;

	lockdep_assert_held(&cqm_mutex);

	if (!nr_borrowed)
		return 0;

	taken = return_one_of(reserved);
	if (!taken) {
		cqm_domains_restock();
		taken = return_one_of(reserved) || return_one_of(borrowed);
	}
	balance_reserve();

	if (taken || !nr_borrowed)
		return 0;

	return (headroom() || !in_use) && resctrl_nr_free_rmids() ? 0 : -EBUSY;
}

/* The first CPU of @d is online. Its cache may still hold lines from before. */
void cqm_supply_online(struct cqm_domain *d, struct resctrl_lend_domain *resctrl)
{
	struct cqm_scan scan = { .type = CQM_SCAN_POLL };

	cqm_with_table(d)
		d->resctrl = resctrl;
	cqm_domain_follow_mode(d);

	domain_borrow(d, borrowed);
	domain_set_budget(d);
	cqm_scan_here(d, &scan);
	cqm_table_restock(&d->table);
	cqm_table_fit_pool(&d->table);
}

/* This is the last CPU of @d, and it no longer runs any cell. */
void cqm_supply_offline(struct cqm_domain *d)
{
	struct cqm_scan scan = { .type = CQM_SCAN_ALL, .events = cqm_caps.events & CQM_BANDWIDTH };

	cqm_scan_here(d, &scan);

	cqm_with_table(d)
		d->resctrl = NULL;
	cqm_table_evict(&d->table);
}

/* How many RMIDs nobody uses in @d, if we borrowed all that we may. */
unsigned int cqm_supply_available(struct cqm_domain *d)
{
	unsigned int more = min(resctrl_nr_free_rmids(), headroom());
	struct cqm_table *t = &d->table;
	unsigned int free, taken;
	unsigned long flags;

	raw_spin_lock_irqsave(&t->lock, flags);
	free = t->states.nr[CQM_CLEAN] + t->states.nr[CQM_DIRTY];
	taken = t->nr_rmids - t->states.nr[CQM_ABSENT] - free;
	raw_spin_unlock_irqrestore(&t->lock, flags);

	return min(free + more, cap - min(cap, taken));
}

unsigned int cqm_supply_cap(void)
{
	return READ_ONCE(cap);
}

/* Above a lower cap, cells drain from the next cqm_supply_borrow() on. */
void cqm_supply_set_cap(unsigned int new_cap)
{
	lockdep_assert_held(&cqm_mutex);

	WRITE_ONCE(cap, new_cap);
}
