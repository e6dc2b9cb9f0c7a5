// SPDX-License-Identifier: GPL-2.0
/*
 * L3 caches and their domains, and running a scan where their counters are.
 *
 * A scan interrupts no CPU if this one is in the L3 or there is nothing to
 * read, and otherwise one. Interrupts are off for CQM_BATCH counter reads at a
 * time: a longer scan runs in a kernel thread, not in the cross-call.
 */

#include <linux/sched.h>
#include <linux/sched/isolation.h>
#include <linux/slab.h>
#include <linux/smp.h>

#include "domain.h"

LIST_HEAD(cqm_l3s);
LIST_HEAD(cqm_domains);
unsigned int cqm_tolerance __read_mostly;
DEFINE_PER_CPU_READ_MOSTLY(struct cqm_domain *, cqm_home);

static int counter_read(struct cqm_table *t, u32 rmid, u32 evt, u64 *val)
{
	return resctrl_lend_read(container_of(t, struct cqm_domain, table)->resctrl,
				 rmid, evt, val);
}

static void counter_reset(struct cqm_table *t, u32 rmid, u32 evt)
{
	resctrl_lend_reset(container_of(t, struct cqm_domain, table)->resctrl, rmid, evt);
}

static const struct cqm_table_ops table_ops = {
	.read		= counter_read,
	.reset		= counter_reset,
	.find_loaded	= cqm_tag_find_loaded,
};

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
	INIT_WORK(&l3->park_work, cqm_worker_park);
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
	d->table.nr_rmids = cqm_caps.nr_rmids;
	d->table.events = cqm_caps.events;
	d->table.unit = cqm_caps.resolution;
	d->table.pooled = cqm_pooled;
	d->table.ops = &table_ops;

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

/* Scan one domain. The caller cannot leave its L3. */
void cqm_scan_here(struct cqm_domain *d, struct cqm_scan *scan)
{
	bool done;

	do {
		int budget = CQM_BATCH;

		cqm_with_table(d)
			done = !d->resctrl || cqm_scan_step(&d->table, scan, &budget);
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
	int budget = CQM_BATCH;

	while (w->d) {
		struct cqm_domain *d = w->d, *home;
		bool here, done = true;
		unsigned long flags;

		raw_spin_lock_irqsave(&d->table.lock, flags);
		home = __this_cpu_read(cqm_home);
		here = d->resctrl && home && home->l3 == w->l3;
		if (here)
			done = cqm_scan_step(&d->table, w->scan, &budget);
		else if (d->resctrl && cqm_scan_cost(&d->table, w->scan))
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

static int walk_in_thread(void *info)
{
	struct walk *w = info;

	while (w->d && walk_batch(w))
		;

	return 0;
}

/* The CPU that should read for @l3, or nr_cpu_ids if it has none. It may go offline at once. */
unsigned int cqm_l3_reader(struct cqm_l3 *l3)
{
	unsigned int cpu;

	for_each_cpu(cpu, l3->cpus) {
		if (!cpu_is_isolated(cpu))
			return cpu;
	}

	return min(cpumask_first(l3->cpus), nr_cpu_ids);
}

static void walk_remote(struct walk *w)
{
	unsigned int cpu = cqm_l3_reader(w->l3), cost = 0;
	struct cqm_domain *d;

	for (d = w->d; d; d = next_domain(w->l3, &d->l3_node))
		cost += cqm_scan_cost(&d->table, w->scan);

	/*
	 * Nothing here holds off hotplug. If the CPU has gone, the call fails
	 * or runs elsewhere and reads nothing, and the caller tries again.
	 */
	if (cpu >= nr_cpu_ids)
		cpu_relax();
	else if (cost <= CQM_BATCH)
		smp_call_function_single(cpu, walk_in_ipi, w, true);
	else
		smp_call_on_cpu(cpu, walk_in_thread, w, false);
}

/* Scan the domains of an L3, from any CPU. May sleep. */
void cqm_scan_l3(struct cqm_l3 *l3, struct cqm_scan *scan)
{
	struct walk w = { .l3 = l3, .d = next_domain(l3, &l3->domains), .scan = scan };
	struct cqm_range *held = &scan->sum.held, before = *held;

	while (w.d) {
		if (!walk_batch(&w))
			walk_remote(&w);
	}

	if (held->most == before.most)
		return;

	/*
	 * A line that passes to a later cell during the scan has been counted
	 * twice, and the bounds of several remnants can stand for the same lines.
	 */
	held->least = min(held->least, before.least + READ_ONCE(l3->size));
	held->most = min(held->most, before.most + READ_ONCE(l3->size));
	scan->sum.widest = max(scan->sum.widest,
			       (held->most - before.most) - (held->least - before.least));
}

/* Scan every domain, for the effect alone. Returns cqm_scan::moved. */
bool cqm_scan_all(enum cqm_scan_type type, unsigned int which, unsigned int events)
{
	struct cqm_scan scan = { .type = type, .which = which, .events = events & cqm_caps.events };
	struct cqm_l3 *l3;

	lockdep_assert_held(&cqm_mutex);

	cqm_for_each_l3(l3)
		cqm_scan_l3(l3, &scan);

	return scan.moved;
}
