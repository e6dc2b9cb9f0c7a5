// SPDX-License-Identifier: GPL-2.0
/*
 * The context switch: choosing the RMID that the next task runs under.
 *
 * Everything here runs with interrupts off, mostly under the runqueue lock, so
 * it allocates nothing and wakes nobody. There are three speeds:
 *
 *  1. The task has no events of its own, and its cgroup has run on this CPU
 *     under the same base since the monitors last changed: one compare, in
 *     intel_cqm_cached_rmid().
 *  2. Collect the monitors and look the cell up, with no lock.
 *  3. The cell is not live: take the domain's lock and find it an RMID.
 *
 * The first two read no counter, and write only to this CPU's data. Yet another
 * CPU may want to hand over the very RMID that they have found. So they announce
 * the RMID and then check this CPU's stamp, while cqm_tag_find_loaded() changes
 * the stamp and then looks at what is announced. One sees the other.
 */

#include <linux/cgroup.h>
#include <linux/intel_cqm.h>
#include <linux/irq_work.h>
#include <linux/smp.h>

#include "event.h"

/* A CPU's stamp grows by more than any RMID whenever a cached one may have become wrong. */
#define STAMP_STEP	BIT_ULL(16)
/* In the stamp while the task has events, so that no cached stamp matches. */
#define STAMP_BYPASS	BIT_ULL(63)

/**
 * struct cpu_state - Only used by its own CPU, with interrupts off, but for @tags
 * @domain:	NULL while the CPU is on its way up or down
 * @tags:	struct cqm_cpu_tag
 * @deferred:	a switch is under way, and the task's events are not yet known
 * @task:	the monitors of the running task's events
 * @first_read:	reads the counters of @awaited right after the switch
 * @awaited:	see cqm_cell::awaited
 */
struct cpu_state {
	struct cqm_domain	*domain;
	struct hlist_head	tags;
	bool			deferred;
	struct cqm_key		task;
	struct irq_work		first_read;
	u32			awaited;
};

static void first_read_fn(struct irq_work *work)
{
	struct cpu_state *cpu = container_of(work, struct cpu_state, first_read);

	if (!cpu->domain)
		return;

	cqm_with_table(cpu->domain)
		cqm_cell_read_first(&cpu->domain->table, cpu->awaited);
}

static DEFINE_PER_CPU(struct cpu_state, cpu_state) = {
	.first_read = IRQ_WORK_INIT_HARD(first_read_fn),
};

DEFINE_PER_CPU(struct intel_cqm_cpu, intel_cqm_cpu) = { .stamp = ATOMIC64_INIT(STAMP_STEP) };

DEFINE_STATIC_KEY_FALSE(intel_cqm_key);

/* @key is full. Make room for @m by failing the newest monitor, which may be @m. */
static noinline void key_overflow(struct cqm_key *key, struct cqm_monitor *m)
{
	struct cqm_owner *victim = &m->owner;
	unsigned int i;

	for (i = 0; i < key->nr && !READ_ONCE(victim->error); i++) {
		struct cqm_monitor *other = xa_load(&cqm_monitors, key->ids[i]);

		if (READ_ONCE(other->owner.error) || other->owner.serial > victim->serial)
			victim = &other->owner;
	}

	cqm_owner_fail(victim, -E2BIG);
	cqm_worker_attend();

	if (victim != &m->owner) {
		cqm_key_remove(key, victim->id);
		cqm_key_add(key, m->owner.id);
	}
}

static void key_add(struct cqm_key *key, struct cqm_monitor *m)
{
	if (m && !READ_ONCE(m->stopped) && !cqm_key_add(key, m->owner.id))
		key_overflow(key, m);
}

#ifdef CONFIG_CGROUP_PERF

static void key_add_cgroups(struct cqm_key *key, struct task_struct *task)
{
	struct cgroup_subsys_state *css = &perf_cgroup_from_task(task, NULL)->css;

	for (; css; css = css->parent) {
		struct perf_cgroup *cgrp = cqm_perf_cgroup(css);

		key_add(key, READ_ONCE(cgrp->cqm_monitor));
		key_add(key, READ_ONCE(this_cpu_ptr(cgrp->info)->cqm_monitor));
	}
}

#else

DEFINE_PER_CPU(struct perf_cqm_cache, intel_cqm_only_cache);

static void key_add_cgroups(struct cqm_key *key, struct task_struct *task)
{
}

#endif /* CONFIG_CGROUP_PERF */

static void key_add_cpu(struct cqm_key *key, struct cpu_state *cpu)
{
	struct cqm_cpu_tag *tag;

	hlist_for_each_entry_rcu(tag, &cpu->tags, node, irqs_disabled()) {
		const struct cqm_target *target = &tag->monitor->target;

		if (target->kind != CQM_GROUP || cqm_group_contains(target->number, key->base))
			key_add(key, tag->monitor);
	}
}

static u32 choose_rmid(struct cpu_state *cpu, struct task_struct *task, u32 base, u64 stamp)
{
	struct intel_cqm_cpu *shared = this_cpu_ptr(&intel_cqm_cpu);
	struct cqm_table *t = &cpu->domain->table;
	struct cqm_key key = cpu->task;
	bool failed = false;
	u32 rmid;

	key.base = base;
	key_add_cgroups(&key, task);
	key_add_cpu(&key, cpu);

	rmid = key.nr ? cqm_table_find(t, &key) : base;
	intel_cqm_announce(rmid);
	if (!key.nr || (rmid && atomic64_read(&shared->stamp) == stamp))
		return rmid;

	scoped_guard(raw_spinlock, &t->lock) {
		/* The task that has just run may hand its RMID over too. */
		WRITE_ONCE(shared->rmid, 0);
		rmid = cqm_table_get(t, &key, &failed);
		WRITE_ONCE(shared->rmid, rmid);
	}

	if (failed)
		cqm_worker_attend();
	if (READ_ONCE(t->wants_spares))
		cqm_worker_want_spares();

	return rmid;
}

/* Run @task under @closid, and under @base or a cell that is carved from it. */
void intel_cqm_sched_in(struct task_struct *task, u32 closid, u32 base)
{
	/* Pairs with cqm_tag_find_loaded(): whoever sees a new stamp sees the table's change. */
	u64 stamp = atomic64_read_acquire(this_cpu_ptr(&intel_cqm_cpu.stamp));
	struct cpu_state *cpu = this_cpu_ptr(&cpu_state);
	struct perf_cqm_cache *cache;
	struct cqm_cell *cells;
	bool exists;
	u32 rmid;

	if (cpu->deferred)
		return;

	if (!cpu->domain) {
		resctrl_lend_load(closid, base);
		return;
	}

	/* If the group has just gone, its RMID may be lent to us next. */
	cells = cpu->domain->table.cells;
	exists = READ_ONCE(cells[base].state) == CQM_BASE;
	rmid = choose_rmid(cpu, task, exists ? base : 0, stamp);
	resctrl_lend_load(closid, rmid);

	if (unlikely(READ_ONCE(cells[rmid].awaited))) {
		cpu->awaited = rmid;
		irq_work_queue(&cpu->first_read);
	} else if (exists && !(stamp & STAMP_BYPASS)) {
		cache = this_cpu_ptr(intel_cqm_cache(task));
		cache->stamp = stamp + base;
		cache->rmid = rmid;
	}
}

/* See struct cqm_table_ops. */
void cqm_tag_find_loaded(struct cqm_table *t, unsigned long *rmids)
{
	struct cqm_domain *d = container_of(t, struct cqm_domain, table);
	unsigned int cpu;

	bitmap_zero(rmids, t->nr_rmids);

	for_each_cpu(cpu, d->cpus) {
		struct intel_cqm_cpu *shared = per_cpu_ptr(&intel_cqm_cpu, cpu);

		/* A full barrier on both sides. Pairs with intel_cqm_announce(). */
		atomic64_fetch_add(STAMP_STEP, &shared->stamp);
		__set_bit(READ_ONCE(shared->rmid), rmids);
	}
}

static void set_bypass(struct cpu_state *cpu)
{
	atomic64_t *stamp = this_cpu_ptr(&intel_cqm_cpu.stamp);

	if ((cpu->deferred || cpu->task.nr) != !!(atomic64_read(stamp) & STAMP_BYPASS))
		atomic64_xor(STAMP_BYPASS, stamp);
}

/*
 * perf switches a task's context in after resctrl's hook has run. If there are
 * events of ours in it, leave the one write of the MSR until then.
 */
void __intel_cqm_sched_out(struct task_struct *next)
{
	struct perf_event_context *ctx = READ_ONCE(next->perf_event_ctxp);
	struct cpu_state *cpu = this_cpu_ptr(&cpu_state);

	cpu->task.nr = 0;
	cpu->deferred = ctx && !list_empty(&ctx->tag_list);
	set_bypass(cpu);
}

/*
 * An enabled event tags its task, whether or not its group is on the core's PMU.
 * An occupancy event goes on to when it is disabled. Otherwise the task would
 * evict its own lines under another tag before the tool's last read.
 */
static bool event_tags_task(struct perf_event *event)
{
	if (event->cpu >= 0 && event->cpu != smp_processor_id())
		return false;
	if (!cqm_perf_event_is_enabled(event))
		return READ_ONCE(cqm_event(event)->follows) || (event->hw.state & CQM_HES_FOLLOWS);

	if (cqm_event(event)->gauge)
		event->hw.state |= CQM_HES_FOLLOWS;

	return true;
}

void __intel_cqm_task_events(struct perf_event_context *ctx)
{
	struct cpu_state *cpu = this_cpu_ptr(&cpu_state);
	struct cqm_monitor *last = NULL;
	struct perf_event *event;

	if ((!ctx || list_empty(&ctx->tag_list)) && !cpu->deferred && !cpu->task.nr)
		return;

	cpu->task.nr = 0;
	cpu->deferred = false;

	if (ctx) {
		list_for_each_entry(event, &ctx->tag_list, hw.tag_entry) {
			struct cqm_monitor *m = cqm_event(event)->monitor;

			if (!event_tags_task(event) || m == last)
				continue;

			key_add(&cpu->task, m);
			last = m;
		}
	}

	set_bypass(cpu);
	resctrl_lend_reload();
}

void __intel_cqm_cgroup_move(void)
{
	resctrl_lend_reload();
}

static void retag_this_cpu(void *unused)
{
	struct cpu_state *cpu = this_cpu_ptr(&cpu_state);
	unsigned int i = cpu->task.nr;

	while (i--) {
		struct cqm_monitor *m = xa_load(&cqm_monitors, cpu->task.ids[i]);

		if (READ_ONCE(m->stopped))
			cqm_key_remove(&cpu->task, m->owner.id);
	}

	atomic64_add(STAMP_STEP, this_cpu_ptr(&intel_cqm_cpu.stamp));
	/* If the hooks are off, nothing else would take the announcement back. */
	this_cpu_write(intel_cqm_cpu.rmid, 0);
	cpu->deferred = false;
	set_bypass(cpu);
	resctrl_lend_reload();
}

/*
 * Make @cpu, or every CPU for -1, forget what it has cached and choose again.
 * On return it uses no monitor that was unpublished before.
 */
void cqm_retag(int cpu)
{
	lockdep_assert_held(&cqm_mutex);

	if (!static_key_enabled(&intel_cqm_key))
		return;

	if (cpu < 0)
		on_each_cpu(retag_this_cpu, NULL, true);
	else
		smp_call_function_single(cpu, retag_this_cpu, NULL, true);
}

void cqm_tag_cpu(struct cqm_cpu_tag *tag, int cpu, bool on)
{
	if (on == !hlist_unhashed(&tag->node))
		return;

	if (on)
		hlist_add_head_rcu(&tag->node, per_cpu_ptr(&cpu_state.tags, cpu));
	else
		hlist_del_init_rcu(&tag->node);

	cqm_retag(cpu);
}

/* This CPU starts to run the cells of @d, or for NULL ceases to run any. */
void cqm_tag_set_domain(struct cqm_domain *d)
{
	guard(irqsave)();

	this_cpu_write(cpu_state.domain, d);
	retag_this_cpu(NULL);
}

/*
 * Hook into the context switch, or leave it once no monitor needs cells. Needs
 * resctrl_lend_lock().
 */
void cqm_tag_enable(bool on)
{
	lockdep_assert_held(&cqm_mutex);

	if (on == static_key_enabled(&intel_cqm_key))
		return;

	if (on) {
		resctrl_lend_hook(true);
		static_branch_enable_cpuslocked(&intel_cqm_key);
	} else {
		static_branch_disable_cpuslocked(&intel_cqm_key);
	}

	/* A switch during the flip may have run some hooks and missed others. */
	on_each_cpu(retag_this_cpu, NULL, true);

	if (!on)
		resctrl_lend_hook(false);
}
