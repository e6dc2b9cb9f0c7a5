// SPDX-License-Identifier: GPL-2.0
/*
 * What resctrl calls: news of its groups, and reads of mon_data, which must
 * include the traffic that runs under our RMIDs. <linux/resctrl_client.h>
 * documents these operations.
 */

#include <linux/ratelimit.h>

#include "machine/base.h"
#include "machine/supply.h"
#include "monitor/monitor.h"
#include "monitor/worker.h"
#include "table/assigned.h"
#include "table/count.h"
#include "table/reassign.h"
#include "resctrl_ops.h"

static int reclaim(void)
{
	guard(mutex)(&cqm_mutex);

	/* Those that have left limbo since the last poll, or a burst would leave us none. */
	if (cqm_worker_has_rmids())
		cqm_supply_borrow();

	return cqm_supply_reclaim(cqm_worker_has_rmids());
}

static void group_created(u32 rmid)
{
	guard(mutex)(&cqm_mutex);

	cqm_group_create(rmid);
}

static void group_moved(u32 rmid, u32 parent)
{
	guard(mutex)(&cqm_mutex);

	cqm_group_move(rmid, parent);
}

static void group_removed(u32 rmid)
{
	struct cqm_monitor *m;
	unsigned long id;

	guard(mutex)(&cqm_mutex);

	xa_for_each(&cqm_monitors, id, m) {
		if (m->target.kind == CQM_GROUP && m->target.number == rmid)
			cqm_monitor_stop(m, -ENODEV);
	}

	/* The default group stays when resctrl is unmounted. */
	if (rmid)
		cqm_group_remove(rmid);
}

/* Can our RMIDs hide a tenth of @held? resctrl has one's rounding too, and allows its threshold. */
static bool rounding_matters(const struct cqm_range *held)
{
	u64 ours = held->rounding - min_t(u64, held->rounding, cqm_rounding());

	return cqm_occupancy_excess(held->least, ours) >
	       max(resctrl_lend_threshold(), cqm_rounding());
}

static int read_split_occupancy(struct cqm_domain *d, struct cqm_scan *scan, u64 *val)
{
	struct cqm_scan cache = { .type = CQM_SCAN_CACHE };
	struct cqm_range *held = &scan->sum.held;
	u64 size = READ_ONCE(d->l3->size);
	struct cqm_domain *node;

	cqm_scan_here(d, scan);
	if (scan->sum.failed)
		return -EIO;

	/* As in cqm_scan_l3(). */
	*val = min(held->least, size);
	if (!rounding_matters(held))
		return 0;

	list_for_each_entry_lockless(node, &d->l3->domains, l3_node)
		cqm_scan_here(node, &cache);
	cqm_range_limit_rounding(held, size, cache.sum.held.least);

	return rounding_matters(held) ? -ERANGE : 0;
}

static int base_read(struct cqm_table *t, u32 rmid, u32 evt, u64 *val)
{
	int err = cqm_base_read(t, rmid, evt, val);

	if (!(t->cells[rmid].missed & BIT(evt)))
		return err;

	t->cells[rmid].missed &= ~BIT(evt);

	return -ERANGE;
}

/*
 * Every read of resctrl's comes here, also for a group that has no cell: only one
 * reader is told that a counter has restarted, and a monitor of the group must know.
 */
static int group_read(int domain, u32 rmid, u32 evt, u64 *val)
{
	struct cqm_scan scan = { .type = CQM_SCAN_GROUP, .which = rmid, .events = BIT(evt) };
	struct cqm_domain *d = cqm_domain_find(domain);
	int err;

	if (!d || !d->resctrl || d->table.cells[rmid].state != CQM_BASE)
		return -ENODEV;

	cqm_with_table(d) {
		if (!d->resctrl)
			return -ENODEV;
		if (!d->table.cells[rmid].nr_cells && !d->table.cells[rmid].sharing->hidden.bytes)
			return base_read(&d->table, rmid, evt, val);
	}

	if (evt == CQM_OCCUPANCY)
		return read_split_occupancy(d, &scan, val);

	cqm_scan_here(d, &scan);
	cqm_with_table(d)
		err = d->resctrl ? base_read(&d->table, rmid, evt, val) : -ENODEV;

	return err ?: scan.sum.failed ? -EIO : 0;
}

static bool group_reset(int domain, u32 rmid, u32 evt)
{
	struct cqm_scan scan = { .type = CQM_SCAN_GROUP, .which = rmid, .events = BIT(evt) };
	struct cqm_domain *d = cqm_domain_find(domain);

	if (!d)
		return false;

	/* At mount, the default group's cells may have been running for long. */
	cqm_scan_here(d, &scan);

	cqm_with_table(d) {
		if (!d->resctrl)
			return false;

		/* So may keys on the base itself, which that scan leaves to resctrl. */
		if (cqm_cell_counts(&d->table.cells[rmid]))
			cqm_cell_read(&d->table, rmid, BIT(evt));
		cqm_cell_reset(&d->table, rmid, evt);
	}

	return true;
}

static void counters_reset(int domain)
{
	struct cqm_domain *d = cqm_domain_find(domain);
	unsigned int rmid;

	if (!d || !d->resctrl)
		return;

	guard(mutex)(&cqm_mutex);

	cqm_domain_follow_mode(d);
	cqm_domain_restarted(d, true);
	if (!d->table.assigned.nr)
		return;

	/* No cell has counters now. Keys start again, on as many RMIDs as can have some. */
	for_each_set_bit(rmid, d->table.states.borrowed, d->table.nr_rmids) {
		cqm_with_table(d)
			cqm_cell_close(&d->table, rmid);
	}
	cqm_table_unload(&d->table);
}

struct assignment {
	struct cqm_domain	*d;
	u32			id, rmid, evt;
};

static void vacate_in_ipi(void *info)
{
	struct assignment *a = info;

	cqm_with_table(a->d)
		cqm_counter_vacate(&a->d->table, a->id);
}

static void give_in_ipi(void *info)
{
	struct assignment *a = info;

	cqm_with_table(a->d)
		cqm_counter_give(&a->d->table, a->id, a->rmid, a->evt);
}

static bool assign_counter(int domain, u32 id, u32 rmid, u32 evt, bool assign)
{
	struct cqm_scan scan = { .type = CQM_SCAN_GROUP, .which = rmid, .events = BIT(evt) };
	struct assignment a = { .d = cqm_domain_find(domain), .id = id, .rmid = rmid, .evt = evt };

	if (!a.d || !a.d->resctrl)
		return false;

	/* It counts on, for any monitor of the group, until somebody else needs it. */
	if (!assign) {
		cqm_with_table(a.d)
			a.d->table.assigned.counters[id].resctrl = false;
		return true;
	}

	guard(mutex)(&cqm_mutex);

	/* If cells have all counters, one must stop running before it can give up its own. */
	cqm_scan_all(CQM_SCAN_ALL, 0, BIT(CQM_OCCUPANCY));
	cqm_with_table(a.d) {
		struct cqm_table *t = &a.d->table;

		if (!cqm_counter_is_free(t, id) && !t->assigned.counters[id].resctrl &&
		    !cqm_counters_room(t))
			cqm_cell_close(t, cqm_counters_victim(t, true));
	}
	cqm_table_unload(&a.d->table);

	/* What the group's cells have moved so far is from before the assignment. */
	cqm_scan_l3(a.d->l3, &scan);
	smp_call_function_any(a.d->cpus, vacate_in_ipi, &a, true);
	smp_call_function_any(a.d->cpus, give_in_ipi, &a, true);

	return true;
}

static void restart_in_ipi(void *info)
{
	struct assignment *a = info;
	struct cqm_table *t = &a->d->table;

	cqm_with_table(a->d) {
		if (t->assigned.counters[a->id].evt != a->evt)
			break;

		cqm_counter_read(t, a->id);
		cqm_counter_restart(t, a->id);
	}
}

/* A count of two kinds of traffic would mean nothing, so it is lost. */
static void filter_changed(u32 evt)
{
	struct assignment a = { .evt = evt };
	struct cqm_monitor *m;
	unsigned long id;

	guard(mutex)(&cqm_mutex);

	cqm_for_each_domain(a.d) {
		for (a.id = 0; a.d->resctrl && a.id < a.d->table.assigned.nr; a.id++)
			smp_call_function_any(a.d->cpus, restart_in_ipi, &a, true);

		xa_for_each(&cqm_monitors, id, m) {
			cqm_with_table(a.d)
				cqm_tally_lose(cqm_tally(&a.d->table, m->ident.id), BIT(evt), -EIO);
		}
	}
}

/* On return every task runs under its group's RMID, and we hold only RMIDs that have lines. */
static void yield_to_resctrl(void)
{
	struct cqm_monitor *m;
	unsigned long id;

	guard(mutex)(&cqm_mutex);

	xa_for_each(&cqm_monitors, id, m) {
		if (cqm_target_needs_cells(&m->target))
			cqm_monitor_stop(m, -EBUSY);
	}

	cqm_reload(-1);
	cqm_domains_restock();
	cqm_supply_return();
}

static bool rmid_overwritten(u32 rmid)
{
	static struct ratelimit_state once_a_while =
		RATELIMIT_STATE_INIT_FLAGS(once_a_while, 5 * HZ, 1, RATELIMIT_MSG_ON_RELEASE);
	struct cqm_domain *d = __this_cpu_read(cqm_home);

	if (!d || !READ_ONCE(cqm_census.open))
		return false;

	cqm_with_table(d)
		cqm_cell_lose(&d->table, rmid, CQM_BANDWIDTH, -EIO);
	if (__ratelimit(&once_a_while))
		pr_warn("a program has written IA32_PQR_ASSOC, which spoils its counts and ours: run Intel PCM with PCM_NO_RDT=1, and pqos with -I\n");

	return true;
}

const struct resctrl_client cqm_resctrl_client = {
	.sched_in	= cqm_tag_sched_in,
	.reclaim	= reclaim,
	.group_created	= group_created,
	.group_moved	= group_moved,
	.group_removed	= group_removed,
	.read		= group_read,
	.reset		= group_reset,
	.counters_reset	= counters_reset,
	.assign_counter	= assign_counter,
	.filter_changed	= filter_changed,
	.give_way	= yield_to_resctrl,
	.rmid_overwritten = rmid_overwritten,
};
