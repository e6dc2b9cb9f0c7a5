// SPDX-License-Identifier: GPL-2.0
/*
 * L3 caches and their domains, and running a scan where their counters are.
 *
 * A scan interrupts no CPU if this one is in the L3 or there is nothing to read.
 * Otherwise it interrupts one, once for each batch.
 */

#include <linux/resctrl_client.h>
#include <linux/sched.h>
#include <linux/sched/isolation.h>
#include <linux/slab.h>
#include <linux/smp.h>

#include "table/assigned.h"
#include "table/count.h"
#include "table/drain.h"
#include "table/stock.h"
#include "domain.h"

/* A CPU's stamp grows by more than any RMID whenever a cached one may have become wrong. */
#define STAMP_STEP	BIT_ULL(16)

/* More than any L3 of AMD or Hygon can move, in bytes per second. */
#define CQM_MAX_BANDWIDTH	200000000000ULL

struct resctrl_lend_caps cqm_caps __ro_after_init;
bool cqm_pooled __ro_after_init;
struct workqueue_struct *cqm_wq __ro_after_init;
DEFINE_MUTEX(cqm_mutex);	/* see domain.h */

LIST_HEAD(cqm_l3s);
LIST_HEAD(cqm_domains);
unsigned int cqm_tolerance __read_mostly;
DEFINE_PER_CPU_READ_MOSTLY(struct cqm_domain *, cqm_home);

static struct kmem_cache *tally_cache __ro_after_init;

/* Returns -ENODEV if the L3 cannot be monitored. */
int __init cqm_domains_init(void)
{
	int err = resctrl_lend_caps(&cqm_caps);

	if (err)
		return err;

	cqm_pooled = boot_cpu_data.x86_vendor != X86_VENDOR_INTEL;
	cqm_wq = alloc_workqueue("intel_cqm", WQ_UNBOUND | WQ_HIGHPRI, 0);
	tally_cache = cqm_tally_cache_create("cqm_tally", cqm_caps.nr_rmids);

	return cqm_wq && tally_cache ? 0 : -ENOMEM;
}

void __init cqm_log_domains(void)
{
	pr_info("%zu L3 caches, %u RMIDs each, %u bytes per count:%s%s%s\n",
		list_count_nodes(&cqm_l3s), cqm_caps.nr_rmids, cqm_caps.resolution,
		cqm_caps.events & BIT(CQM_OCCUPANCY) ? " llc_occupancy" : "",
		cqm_caps.events & BIT(CQM_TOTAL) ? " total_bytes" : "",
		cqm_caps.events & BIT(CQM_LOCAL) ? " local_bytes" : "");
}

/* The jiffies within which a bandwidth counter cannot go all the way round. An hour at most. */
unsigned long cqm_wrap_time(void)
{
	unsigned int width = clamp(cqm_caps.width, 24U, 44U);
	u64 time;

	/* Intel chooses its unit so that 24 bits last a second, and promises no more. */
	if (cqm_pooled)
		time = div64_u64((u64)cqm_caps.resolution << width, CQM_MAX_BANDWIDTH / HZ);
	else
		time = (u64)HZ << (width - 24);

	return min_t(u64, time, 3600 * HZ);
}

static struct resctrl_lend_domain *resctrl_of(struct cqm_table *t)
{
	return container_of(t, struct cqm_domain, table)->resctrl;
}

static int counter_read(struct cqm_table *t, u32 rmid, u32 evt, u64 *val)
{
	return resctrl_lend_read(resctrl_of(t), rmid, evt, val);
}

static void counter_reset(struct cqm_table *t, u32 rmid, u32 evt)
{
	resctrl_lend_reset(resctrl_of(t), rmid, evt);
}

static int assigned_read(struct cqm_table *t, u32 rmid, u32 evt, u64 *val)
{
	int id;

	if (evt == CQM_OCCUPANCY)
		return counter_read(t, rmid, evt, val);

	id = cqm_counter_find(t, rmid, evt);
	if (id < 0)
		return id;

	if (t->assigned.counters[id].unbound)
		cqm_counter_bind(t, id, rmid, evt);

	return resctrl_lend_read_counter(resctrl_of(t), id, rmid, evt, val);
}

static void assigned_bind(struct cqm_table *t, unsigned int id, u32 rmid, u32 evt)
{
	resctrl_lend_bind_counter(resctrl_of(t), id, rmid, evt);
}

static void assigned_reset(struct cqm_table *t, u32 rmid, u32 evt)
{
	int id = cqm_counter_find(t, rmid, evt);

	counter_reset(t, rmid, evt);
	if (id >= 0)
		assigned_bind(t, id, rmid, evt);
}

/* Make @cpu forget the RMIDs that it has cached. Returns the one that it may be running. */
static u32 forget_on(unsigned int cpu)
{
	struct resctrl_client_cpu *shared = per_cpu_ptr(&resctrl_client_cpu, cpu);

	/* A full barrier on both sides. Pairs with resctrl_client_announce(). */
	atomic64_fetch_add(STAMP_STEP, &shared->stamp);

	return READ_ONCE(shared->rmid);
}

static bool is_loaded(struct cqm_table *t, u32 rmid)
{
	bool loaded = false;
	unsigned int cpu;

	for_each_cpu(cpu, container_of(t, struct cqm_domain, table)->cpus)
		loaded |= forget_on(cpu) == rmid;

	return loaded;
}

static void unload(struct cqm_table *t, const unsigned long *rmids)
{
	unsigned int cpu;

	lockdep_assert_held(&cqm_mutex);

	for_each_cpu(cpu, container_of(t, struct cqm_domain, table)->cpus) {
		if (test_bit(forget_on(cpu), rmids))
			cqm_reload(cpu);
	}
}

static const struct cqm_table_ops table_ops = {
	.read		= counter_read,
	.reset		= counter_reset,
	.is_loaded	= is_loaded,
	.unload		= unload,
};

/* In mbm_event mode. */
static const struct cqm_table_ops assigned_ops = {
	.read		= assigned_read,
	.reset		= assigned_reset,
	.bind		= assigned_bind,
	.is_loaded	= is_loaded,
	.unload		= unload,
};

/* @d has come online, or resctrl has changed its mode: no counter is ours. */
void cqm_domain_follow_mode(struct cqm_domain *d)
{
	struct cqm_table *t = &d->table;
	unsigned long flags;
	unsigned int id;

	raw_spin_lock_irqsave(&t->lock, flags);

	t->assigned.nr = resctrl_lend_assigns_counters() ? t->assigned.max : 0;
	t->ops = t->assigned.nr ? &assigned_ops : &table_ops;

	for (id = 0; id < t->assigned.nr; id++) {
		u32 rmid = 0, evt = resctrl_lend_counter_use(d->resctrl, id, &rmid);

		t->assigned.counters[id] =
			(struct cqm_counter){ .rmid = rmid, .evt = evt, .resctrl = evt };
	}

	raw_spin_unlock_irqrestore(&t->lock, flags);
}

/* Call @fn for each assignable counter. The caller cannot leave the domain. */
void cqm_domain_visit_counters(struct cqm_domain *d, void (*fn)(struct cqm_table *, unsigned int))
{
	unsigned int id;

	for (id = 0; id < d->table.assigned.nr; id++) {
		cqm_with_table(d)
			fn(&d->table, id);
	}
}

struct cqm_domain *cqm_domain_find(int id)
{
	struct cqm_domain *d;

	cqm_for_each_domain(d) {
		if (d->id == id)
			return d;
	}

	return NULL;
}

static struct cqm_l3 *l3_get(int id)
{
	struct cqm_l3 *l3, *next;

	cqm_for_each_l3(next) {
		if (next->id == id)
			return next;
		if (next->id > id)
			break;
	}

	l3 = kzalloc_obj(*l3);
	if (!l3 || !zalloc_cpumask_var(&l3->cpus, GFP_KERNEL)) {
		kfree(l3);
		return NULL;
	}

	l3->id = id;
	INIT_LIST_HEAD(&l3->domains);
	list_add_tail_rcu(&l3->node, &next->node);

	return l3;
}

/* Make an offline domain that nobody can find yet. */
struct cqm_domain *cqm_domain_alloc(int id, int l3_id)
{
	struct cqm_domain *d = kzalloc_obj(*d);

	lockdep_assert_held(&cqm_mutex);

	if (!d)
		return NULL;

	d->id = id;
	d->l3 = l3_get(l3_id);
	d->table.id = id;
	d->table.nr_rmids = cqm_caps.nr_rmids;
	d->table.events = cqm_caps.events;
	d->table.rounding = cqm_rounding();
	d->table.wrap_time = cqm_wrap_time();
	d->table.inclusive = cqm_caps.inclusive;
	d->table.pooled = cqm_pooled;
	d->table.assigned.max = cqm_caps.nr_counters;
	d->table.ops = &table_ops;
	d->table.tally_cache = tally_cache;

	if (!d->l3 || !zalloc_cpumask_var(&d->cpus, GFP_KERNEL) || cqm_table_init(&d->table)) {
		free_cpumask_var(d->cpus);
		kfree(d);
		return NULL;
	}

	return d;
}

void cqm_domain_free(struct cqm_domain *d)
{
	cqm_table_destroy(&d->table);
	free_cpumask_var(d->cpus);
	kfree(d);
}

void cqm_domain_publish(struct cqm_domain *d)
{
	list_add_tail_rcu(&d->l3_node, &d->l3->domains);
	list_add_tail_rcu(&d->node, &cqm_domains);
}

/* Protect the monitors that have waited longest, as far as there is room. */
void cqm_domain_protect(struct cqm_domain *d)
{
	bool more;

	do {
		cqm_with_table(d)
			more = cqm_protect_next(&d->table);
	} while (more);
}

/* Cells have been closed. On return, no CPU has any of them. */
void cqm_domains_unload(void)
{
	struct cqm_domain *d;

	cqm_for_each_domain(d)
		cqm_table_unload(&d->table);
}

/* Free the RMIDs that have drained, without waiting for the poll. */
void cqm_domains_restock(void)
{
	struct cqm_domain *d;

	lockdep_assert_held(&cqm_mutex);

	cqm_scan_all(CQM_SCAN_POLL, 0, 0);
	cqm_for_each_domain(d)
		cqm_table_restock(&d->table);
}

/* See cqm_cell_restarted(). */
void cqm_domain_restarted(struct cqm_domain *d, bool lost)
{
	unsigned int rmid, cpu;

	for_each_set_bit(rmid, d->table.states.known, d->table.nr_rmids) {
		cqm_with_table(d)
			cqm_cell_restarted(&d->table, rmid, lost);
	}

	for_each_cpu(cpu, d->cpus)
		forget_on(cpu);
}

/* Scan one domain. The caller cannot leave its L3. */
void cqm_scan_here(struct cqm_domain *d, struct cqm_scan *scan)
{
	bool done;

	do {
		unsigned int steps = 0;

		cqm_with_table(d)
			done = !d->resctrl || cqm_scan_step(&d->table, scan, &steps);
	} while (!done);
}

/* A scan on its way through an L3. @d is NULL when it has finished. */
struct walk {
	struct cqm_l3		*l3;
	struct cqm_domain	*d;
	struct cqm_scan		*scan;
};

static struct cqm_domain *next_domain(struct cqm_l3 *l3, struct list_head *after)
{
	struct list_head *next = READ_ONCE(after->next);

	return next == &l3->domains ? NULL : list_entry(next, struct cqm_domain, l3_node);
}

/* Read one batch at most. Returns false if the next counter is in another L3. */
static bool walk_batch(struct walk *w)
{
	unsigned int steps = 0;

	while (w->d) {
		struct cqm_domain *d = w->d, *home;
		bool here, done = true;
		unsigned long flags;

		raw_spin_lock_irqsave(&d->table.lock, flags);
		home = __this_cpu_read(cqm_home);
		here = d->resctrl && home && home->l3 == w->l3;
		if (here)
			done = cqm_scan_step(&d->table, w->scan, &steps);
		else if (d->resctrl && cqm_scan_has_work(&d->table, w->scan))
			done = false;
		else
			cqm_scan_end(&d->table, w->scan);
		raw_spin_unlock_irqrestore(&d->table.lock, flags);

		if (!done)
			return here;

		w->d = next_domain(w->l3, &d->l3_node);
	}

	return true;
}

static void walk_in_ipi(void *w)
{
	walk_batch(w);
}

static void walk_remote(struct walk *w)
{
	unsigned int cpu;

	for_each_cpu(cpu, w->l3->cpus) {
		if (!cpu_is_isolated(cpu))
			break;
	}
	if (cpu >= nr_cpu_ids)
		cpu = cpumask_first(w->l3->cpus);

	/*
	 * Nothing here holds off hotplug. If the CPU has gone, the call fails
	 * or reads nothing, and the caller tries again.
	 */
	if (cpu < nr_cpu_ids)
		smp_call_function_single(cpu, walk_in_ipi, w, true);
}

static void walk(struct cqm_l3 *l3, struct cqm_scan *scan)
{
	struct walk w = { .l3 = l3, .d = next_domain(l3, &l3->domains), .scan = scan };

	while (w.d) {
		if (!walk_batch(&w))
			walk_remote(&w);
		if (w.d)
			cond_resched();
	}
}

/* Walk, and add to the scan's occupancy what this L3 has. */
static noinline void walk_l3(struct cqm_l3 *l3, struct cqm_scan *scan)
{
	struct cqm_range *sum = &scan->sum.held, before = *sum, held;
	u64 size = READ_ONCE(l3->size);

	*sum = (struct cqm_range){};
	walk(l3, scan);
	held = *sum;

	/* It takes a read of every RMID, so only where it may decide. */
	if (held.rounding > READ_ONCE(cqm_tolerance) / 2 &&
	    cqm_occupancy_excess(held.least, held.most - held.least)) {
		struct cqm_scan cache = { .type = CQM_SCAN_CACHE };

		walk(l3, &cache);
		cqm_range_limit_rounding(&held, size, cache.sum.held.least);
	}

	/* A line that is evicted and filled under a later RMID during the scan is counted twice. */
	held.least = min(held.least, size);
	held.most = min(held.most, size);

	sum->least = before.least + held.least;
	sum->most = before.most + held.most;
	sum->rounding = before.rounding + held.rounding;
	scan->sum.widest = max(scan->sum.widest,
			       cqm_occupancy_excess(held.least, held.most - held.least));
}

/* Scan the domains of an L3, from any CPU. May sleep. */
void cqm_scan_l3(struct cqm_l3 *l3, struct cqm_scan *scan)
{
	struct cqm_domain *d;
	bool done = false;

	/* The usual read needs no walk: one cell, in this CPU's own L3. */
	local_irq_disable();
	d = __this_cpu_read(cqm_home);
	if (scan->type == CQM_SCAN_MONITOR && d && d->l3 == l3 && !cqm_caps.snc) {
		raw_spin_lock(&d->table.lock);
		done = d->resctrl && cqm_scan_only_cell(&d->table, scan);
		raw_spin_unlock(&d->table.lock);
	}
	local_irq_enable();

	if (!done)
		walk_l3(l3, scan);
}

/* Scan every domain, for the effect alone. May sleep. */
void cqm_scan_all(enum cqm_scan_type type, unsigned int which, unsigned int events)
{
	struct cqm_scan scan = { .type = type, .which = which, .events = events & cqm_caps.events };
	struct cqm_l3 *l3;

	cqm_for_each_l3(l3)
		walk(l3, &scan);
}

/* Make this CPU forget the RMIDs that it has cached, and choose again. Interrupts are off. */
void cqm_reload_here(void *unused)
{
	atomic64_add(STAMP_STEP, this_cpu_ptr(&resctrl_client_cpu.stamp));
	resctrl_lend_reload();
}

/*
 * The same for @cpu, or every CPU for -1. The context switch has interrupts off,
 * so on return that CPU uses nothing that was unpublished before.
 */
void cqm_reload(int cpu)
{
	if (!static_key_enabled(&resctrl_client_key))
		return;

	if (cpu < 0)
		on_each_cpu(cqm_reload_here, NULL, true);
	else
		smp_call_function_single(cpu, cqm_reload_here, NULL, true);
}
