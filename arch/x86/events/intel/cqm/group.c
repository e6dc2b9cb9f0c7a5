// SPDX-License-Identifier: GPL-2.0
/*
 * resctrl's groups: following them as they are made, moved and removed, and
 * giving resctrl back the traffic that runs under our RMIDs.
 *
 * A group is known by its RMID. We hold no reference on it, so an open event
 * blocks neither rmdir nor umount.
 */

#include <linux/intel_cqm.h>
#include <linux/slab.h>

#include "monitor.h"

/**
 * struct group - The group that has an RMID, if any. Guarded by cqm_mutex.
 * @exists:	there is one. The default group, RMID 0, always exists.
 * @parent:	its control group, which may be itself
 * @watcher:	the monitor of the whole group, or zero
 */
struct group {
	bool	exists;
	u16	parent;
	u16	watcher;
};

/* NULL if there is no PMU. Set before user space can mount resctrl. */
static struct group *groups;

int __init cqm_groups_init(void)
{
	groups = kzalloc_objs(*groups, cqm_caps.nr_rmids);
	if (!groups)
		return -ENOMEM;

	groups[0].exists = true;

	return 0;
}

/* Does the group @rmid include what runs under @base? Any context. */
bool cqm_group_contains(u32 rmid, u32 base)
{
	return base == rmid || READ_ONCE(groups[base].parent) == rmid;
}

const void *cqm_group_identity(u32 rmid)
{
	return &groups[rmid];
}

static void domain_watch(struct cqm_domain *d, u32 rmid)
{
	struct group *g = &groups[rmid];

	cqm_with_table(d)
		cqm_base_watch(&d->table, rmid, g->watcher,
			       g->parent == rmid ? 0 : groups[g->parent].watcher);
}

static void domain_add_group(struct cqm_domain *d, u32 rmid)
{
	cqm_with_table(d)
		cqm_base_add(&d->table, rmid);
	domain_watch(d, rmid);
}

void cqm_groups_add_domain(struct cqm_domain *d)
{
	u32 rmid;

	for (rmid = 0; rmid < cqm_caps.nr_rmids; rmid++) {
		if (groups[rmid].exists)
			domain_add_group(d, rmid);
	}
}

/* Charge the group @rmid and its monitor groups to the monitor @id, or to none. */
void cqm_group_watch(u32 rmid, u16 id)
{
	struct cqm_domain *d;
	u32 base;

	lockdep_assert_held(&cqm_mutex);

	groups[rmid].watcher = id;

	for (base = 0; base < cqm_caps.nr_rmids; base++) {
		if (!groups[base].exists || !cqm_group_contains(rmid, base))
			continue;
		cqm_for_each_domain(d)
			domain_watch(d, base);
	}
}

void intel_cqm_group_created(u32 rmid)
{
	struct cqm_domain *d;

	if (!groups)
		return;

	guard(mutex)(&cqm_mutex);

	groups[rmid].exists = true;
	WRITE_ONCE(groups[rmid].parent, rmid);
	cqm_for_each_domain(d)
		domain_add_group(d, rmid);
}

/* Read @rmid and its cells, so that later bytes are not mixed with earlier ones. */
static void base_flush(u32 rmid)
{
	cqm_scan_all(CQM_SCAN_CARVED, rmid, CQM_BANDWIDTH);
	cqm_scan_all(CQM_SCAN_BASE, rmid, CQM_BANDWIDTH);
}

/* The monitor group @rmid is under the control group @parent now. */
void intel_cqm_group_moved(u32 rmid, u32 parent)
{
	struct cqm_domain *d;
	struct group *g;
	bool is_new;

	if (!groups)
		return;

	guard(mutex)(&cqm_mutex);

	g = &groups[rmid];
	is_new = g->parent == rmid;
	if (!is_new && (groups[g->parent].watcher || groups[parent].watcher))
		base_flush(rmid);

	WRITE_ONCE(g->parent, parent);
	cqm_for_each_domain(d)
		domain_watch(d, rmid);

	if (!is_new)
		cqm_retag(-1);
}

/* The group @rmid is gone. For the default group, resctrl was unmounted. */
void intel_cqm_group_removed(u32 rmid)
{
	struct cqm_monitor *m;
	struct cqm_domain *d;
	unsigned long id;

	if (!groups)
		return;

	guard(mutex)(&cqm_mutex);

	xa_for_each(&cqm_monitors, id, m) {
		if (m->target.kind == CQM_GROUP && m->target.number == rmid)
			cqm_monitor_stop(m, -ENODEV);
	}

	if (!rmid)
		return;

	if (groups[groups[rmid].parent].watcher)
		base_flush(rmid);

	groups[rmid].exists = false;
	cqm_for_each_domain(d) {
		cqm_with_table(d)
			cqm_base_remove(&d->table, rmid);
	}
	cqm_retag(-1);
}

/* Like a counter that is Unavailable, a range that is too wide gives no number. */
static int split_occupancy(struct cqm_domain *d, struct cqm_scan *scan, u64 *val)
{
	u64 size = READ_ONCE(d->l3->size);

	cqm_scan_here(d, scan);
	if (scan->sum.failed)
		return -EIO;

	/* As in cqm_scan_l3(). */
	*val = min(scan->sum.held.least, size);

	return min(scan->sum.held.most, size) - *val > cqm_supply_doubt() ? -EINVAL : 0;
}

/**
 * intel_cqm_group_read() - Read a group's RMID and the cells carved from it
 * @domain:	the domain, whose L3 this CPU is in
 * @rmid:	the group
 * @evt:	the event
 * @val:	the bytes
 *
 * Every read of resctrl's comes here, also with nothing carved: only one reader
 * is told that a counter has restarted, and a monitor of the group must know.
 *
 * Return: as resctrl_lend_read(), or -ENODEV if resctrl must read it by itself.
 */
int intel_cqm_group_read(int domain, u32 rmid, u32 evt, u64 *val)
{
	struct cqm_scan scan = { .type = CQM_SCAN_CARVED, .which = rmid, .events = BIT(evt) };
	struct cqm_domain *d = cqm_domain_find(domain);
	int err;

	if (!d || !d->resctrl || d->table.cells[rmid].state != CQM_BASE)
		return -ENODEV;

	if (evt == CQM_OCCUPANCY) {
		if (cqm_base_is_split(&d->table, rmid))
			return split_occupancy(d, &scan, val);
	} else if (cqm_scan_cost(&d->table, &scan)) {
		cqm_scan_here(d, &scan);
	}

	cqm_with_table(d)
		err = d->resctrl ? cqm_base_read(&d->table, rmid, evt, val) : -ENODEV;

	return err ?: scan.sum.failed ? -EIO : 0;
}

/*
 * resctrl starts to count a group's bandwidth from zero, on a CPU of @domain.
 * Returns false if it must reset the counter by itself.
 */
bool intel_cqm_group_reset(int domain, u32 rmid, u32 evt)
{
	struct cqm_scan scan = { .type = CQM_SCAN_CARVED, .which = rmid, .events = BIT(evt) };
	struct cqm_domain *d = cqm_domain_find(domain);

	if (!d)
		return false;

	/* At mount, the default group's cells may have been running for long. */
	cqm_scan_here(d, &scan);

	cqm_with_table(d) {
		cqm_base_reset(&d->table, rmid, evt);
		if (d->resctrl)
			resctrl_lend_reset(d->resctrl, rmid, evt);
	}

	return d->resctrl;
}

/* resctrl has reconfigured the bandwidth events, which zeroes all their counters. */
void intel_cqm_counters_reset(int domain)
{
	struct cqm_domain *d = cqm_domain_find(domain);

	if (!d)
		return;

	cqm_with_table(d)
		cqm_table_restarted(&d->table, true);
}
