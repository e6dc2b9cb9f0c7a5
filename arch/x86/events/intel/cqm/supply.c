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
 * its own. It can go back when it is free in all of them.
 *
 * All of this needs resctrl_lend_lock() and cqm_mutex, but for hotplug, which
 * holds off resctrl by itself.
 */

#include <linux/bitmap.h>
#include <linux/intel_cqm.h>

#include "domain.h"

/* The only size of AMD's pool of bandwidth counters that is known. */
#define CQM_POOL_SIZE	64

/* With this few free RMIDs, a new monitor does not wait for the worker to reap. */
#define CQM_LOW_WATER	16

static unsigned long *borrowed;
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
	scratch = bitmap_zalloc(cqm_caps.nr_rmids, GFP_KERNEL);

	return borrowed && scratch ? 0 : -ENOMEM;
}

/* How many more we may borrow. Every domain has the same bases. */
static unsigned int headroom(void)
{
	struct cqm_domain *d = list_first_entry(&cqm_domains, struct cqm_domain, node);

	return cap - min(cap, d->table.nr_bases + nr_borrowed);
}

static void domain_borrow(struct cqm_domain *d, const unsigned long *rmids)
{
	unsigned int rmid;

	for_each_set_bit(rmid, rmids, cqm_caps.nr_rmids) {
		cqm_with_table(d)
			cqm_table_borrow(&d->table, rmid);
	}
}

/* Make as many RMIDs free for cells as can be. */
void cqm_supply_borrow(void)
{
	unsigned int nr = 0;
	struct cqm_domain *d;
	bool reap = false;

	lockdep_assert_held(&cqm_mutex);

	if (headroom()) {
		resctrl_lend_rmids(scratch, headroom());
		bitmap_or(borrowed, borrowed, scratch, cqm_caps.nr_rmids);
		nr = bitmap_weight(scratch, cqm_caps.nr_rmids);
		nr_borrowed += nr;
	}

	cqm_for_each_domain(d) {
		if (!d->resctrl)
			continue;
		if (nr)
			domain_borrow(d, scratch);
		reap |= nr || READ_ONCE(d->table.nr_free) < CQM_LOW_WATER;
	}

	if (reap)
		cqm_scan_all(CQM_SCAN_REAP, 0, CQM_ALL_EVENTS);
}

/* Returns true if resctrl can now allocate @rmid. */
static bool return_rmid(u32 rmid, bool next)
{
	struct cqm_domain *d, *undo;
	bool free = true;

	/* Taking it from one domain and putting it back could fail a monitor there. */
	cqm_for_each_domain(d) {
		if (d->resctrl && !test_bit(rmid, d->table.free))
			return false;
	}

	cqm_for_each_domain(d) {
		cqm_with_table(d)
			free = !d->resctrl || cqm_table_return(&d->table, rmid);
		if (!free)
			break;
	}

	if (free) {
		__clear_bit(rmid, borrowed);
		nr_borrowed--;
		return resctrl_return_rmid(rmid, next);
	}

	cqm_for_each_domain(undo) {
		if (undo == d)
			break;
		if (!undo->resctrl)
			continue;
		cqm_with_table(undo)
			cqm_table_restore(&undo->table, rmid);
	}

	return false;
}

/* Give back what is free. Returns true if that was all. */
bool cqm_supply_return(void)
{
	unsigned int rmid;

	lockdep_assert_held(&cqm_mutex);

	for_each_set_bit(rmid, borrowed, cqm_caps.nr_rmids)
		return_rmid(rmid, false);

	return !nr_borrowed;
}

static bool return_highest(void)
{
	unsigned int rmid = cqm_caps.nr_rmids;

	while (--rmid) {
		if (test_bit(rmid, borrowed) && return_rmid(rmid, true))
			return true;
	}

	return false;
}

/**
 * intel_cqm_reclaim() - Give resctrl an RMID for the group that it is making
 *
 * It gets one of ours even if it has others, so that the two of us stay within
 * the pool of bandwidth counters.
 *
 * Return: -EBUSY if there is none now but some are draining, like RMIDs in
 * resctrl's limbo, and otherwise zero.
 */
int intel_cqm_reclaim(void)
{
	struct cqm_domain *d;

	guard(mutex)(&cqm_mutex);

	if (!nr_borrowed || return_highest())
		return 0;

	cqm_scan_all(CQM_SCAN_REAP, 0, CQM_ALL_EVENTS);
	if (return_highest())
		return 0;

	cqm_for_each_domain(d) {
		if (READ_ONCE(d->table.nr_busy) != READ_ONCE(d->table.nr_live))
			return -EBUSY;
	}

	return 0;
}

/* The first CPU of @d is online. Its cache may still hold lines from before. */
void cqm_supply_online(struct cqm_domain *d, struct resctrl_lend_domain *resctrl)
{
	struct cqm_scan scan = { .type = CQM_SCAN_REAP, .threshold = resctrl_lend_threshold() };

	cqm_with_table(d) {
		d->table.cap = cap;
		d->resctrl = resctrl;
	}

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

	for_each_set_bit(rmid, borrowed, cqm_caps.nr_rmids) {
		cqm_with_table(d)
			cqm_table_evict(&d->table, rmid);
	}
}

/* How many more cells could start in @d, if we borrowed all that we may. */
unsigned int cqm_supply_available(struct cqm_domain *d)
{
	unsigned int more = min(resctrl_nr_free_rmids(), headroom());
	struct cqm_table *t = &d->table;
	unsigned int free, taken;
	unsigned long flags;

	raw_spin_lock_irqsave(&t->lock, flags);
	free = t->nr_free;
	taken = t->nr_bases + t->nr_busy;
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
	}
}
