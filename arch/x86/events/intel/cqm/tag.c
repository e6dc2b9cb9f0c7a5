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
 *  3. The cell does not exist yet: take the domain's lock and start it.
 *
 * None reads a counter, and the first two write only to this CPU's data.
 */

#include <linux/cgroup.h>
#include <linux/intel_cqm.h>
#include <linux/smp.h>

#include "event.h"

/* intel_cqm_stamp grows by more than any RMID whenever a cached one may have become wrong. */
#define STAMP_STEP	BIT_ULL(16)
/* In intel_cqm_stamp while the task has events, so that no cached stamp matches. */
#define STAMP_BYPASS	BIT_ULL(63)

/**
 * struct cpu_state - Only used by its own CPU, with interrupts off, but for @tags
 * @domain:	NULL while the CPU is on its way up or down
 * @tags:	struct cqm_cpu_tag
 * @deferred:	a switch is under way, and the task's events are not yet known
 * @task:	the monitors of the running task's enabled events
 */
struct cpu_state {
	struct cqm_domain	*domain;
	struct hlist_head	tags;
	bool			deferred;
	struct cqm_key		task;
};

static DEFINE_PER_CPU(struct cpu_state, cpu_state);
DEFINE_PER_CPU(u64, intel_cqm_stamp) = STAMP_STEP;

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

static u32 choose_rmid(struct cpu_state *cpu, struct task_struct *task, u32 base)
{
	struct cqm_table *t = &cpu->domain->table;
	struct cqm_key key = cpu->task;
	bool attend = false;
	u32 rmid;

	key.base = base;
	key_add_cgroups(&key, task);
	key_add_cpu(&key, cpu);
	if (!key.nr)
		return base;

	rmid = cqm_table_find(t, &key);
	if (rmid)
		return rmid;

	scoped_guard(raw_spinlock, &t->lock)
		rmid = cqm_table_get(t, &key, &attend);
	if (attend)
		cqm_worker_attend();

	return rmid;
}

/* Run @task under @closid, and under @base or a cell that is carved from it. */
void intel_cqm_sched_in(struct task_struct *task, u32 closid, u32 base)
{
	struct cpu_state *cpu = this_cpu_ptr(&cpu_state);
	u64 stamp = __this_cpu_read(intel_cqm_stamp);
	struct perf_cqm_cache *cache;
	u32 rmid;

	if (cpu->deferred)
		return;

	if (!cpu->domain) {
		rmid = base;
	} else if (READ_ONCE(cpu->domain->table.cells[base].state) != CQM_BASE) {
		/* The group has just gone, and its RMID may be lent to us next. */
		rmid = choose_rmid(cpu, task, 0);
	} else {
		rmid = choose_rmid(cpu, task, base);
		if (!(stamp & STAMP_BYPASS)) {
			cache = this_cpu_ptr(intel_cqm_cache(task));
			cache->stamp = stamp + base;
			cache->rmid = rmid;
		}
	}

	resctrl_lend_load(closid, rmid);
}

static void set_bypass(struct cpu_state *cpu)
{
	if (cpu->deferred || cpu->task.nr)
		__this_cpu_or(intel_cqm_stamp, STAMP_BYPASS);
	else
		__this_cpu_and(intel_cqm_stamp, ~STAMP_BYPASS);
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

/* An enabled event tags its task, whether or not its group is on the core's PMU. */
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

			if (m == last || event->state < PERF_EVENT_STATE_INACTIVE ||
			    event->group_leader->state < PERF_EVENT_STATE_INACTIVE ||
			    (event->cpu >= 0 && event->cpu != smp_processor_id()))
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

	__this_cpu_add(intel_cqm_stamp, STAMP_STEP);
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
