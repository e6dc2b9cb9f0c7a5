// SPDX-License-Identifier: GPL-2.0
/*
 * The context switch: choosing the RMID that the next task runs under.
 *
 * This runs with interrupts off, mostly under the runqueue lock, so it allocates
 * nothing and wakes nobody. There are three speeds:
 *
 *  1. Nothing has changed since the task last ran on this CPU, or another task
 *     of its cgroup if it has no events of its own: use the RMID from then.
 *     While no task is watched, resctrl does that without calling us.
 *  2. Collect the monitors and look the cell up, without the domain's lock.
 *  3. The key has no RMID of its own: take the domain's lock and find it one.
 *
 * A shared RMID is never cached, as its bandwidth is read at both ends of a turn.
 * The poll may be closing the very RMID that the first two speeds have found: see
 * resctrl_client_announce().
 */

#include <linux/cgroup.h>
#include <linux/irq_work.h>
#include <linux/resctrl_client.h>
#include <linux/smp.h>

#include "machine/base.h"
#include "table/choose.h"
#include "table/count.h"
#include "tag.h"

/* These are in no cache, so resctrl calls us while a CPU's stamp has one. */
#define STAMP_TASKS		BIT_ULL(63)	/* some task is watched */
#define STAMP_TURN		BIT_ULL(62)	/* the next switch ends a turn */
#define STAMP_FLAGS		(STAMP_TASKS | STAMP_TURN)

/* In hw_perf_event::state: as cqm_task_tag::follows, for this task alone. */
#define CQM_HES_FOLLOWS		PERF_HES_ARCH

/**
 * struct cpu_state - Only used by its own CPU, with interrupts off, but for @tags
 * @domain:	NULL while the CPU is on its way up or down
 * @tags:	struct cqm_cpu_tag
 * @turn:	the last key that it collected, and the turn of that if there is one
 * @first_read:	reads the counters of @awaited right after the switch
 * @awaited:	see cqm_cell::awaited
 */
struct cpu_state {
	struct cqm_domain	*domain;
	struct hlist_head	tags;
	struct cqm_turn		turn;
	struct irq_work		first_read;
	u32			awaited;
};

/* In a context's slot: the task's last RMID, and where that was right. */
struct task_cache {
	u64	stamp;
	u64	cgroup;
	u32	rmid;
	int	cpu;
};

/*
 * In a cgroup's slot on a CPU: resctrl's cache, and the cgroup's monitor on this CPU alone.
 * The cache's stamp is zero until the cgroup, or one below it, has run here with the hook in.
 */
struct cgroup_on_cpu {
	struct resctrl_rmid_cache	cache;
	struct cqm_ident		*ident;
};

static_assert(sizeof(struct task_cache) <= sizeof(struct perf_tag_slot));
static_assert(sizeof(struct cgroup_on_cpu) <= sizeof(struct perf_tag_slot));
static_assert(sizeof(struct cqm_cgroup) <= sizeof(struct perf_tag_slot));

static void first_read_fn(struct irq_work *work)
{
	struct cpu_state *cpu = container_of(work, struct cpu_state, first_read);

	if (!cpu->domain)
		return;

	cqm_with_table(cpu->domain)
		cqm_cell_read_first(&cpu->domain->table, cpu->awaited);
}

static DEFINE_PER_CPU(struct cpu_state, cpu_state);

static struct work_struct *failure_work __ro_after_init;

static void failure_irq_fn(struct irq_work *work)
{
	queue_work(cqm_wq, failure_work);
}

static struct irq_work failure_irq_work = IRQ_WORK_INIT_HARD(failure_irq_fn);

/* A switch can only mark a monitor as failed. @on_failure does the rest. */
void __init cqm_tag_init(struct work_struct *on_failure)
{
	unsigned int cpu;

	failure_work = on_failure;
	for_each_possible_cpu(cpu)
		per_cpu(cpu_state.first_read, cpu) = IRQ_WORK_INIT_HARD(first_read_fn);
}

/* Nobody has named a cgroup that only a subtree keeps, and a sum is only a help. */
static int importance(const struct cqm_ident *ident)
{
	if (!READ_ONCE(ident->firm_users))
		return 0;

	return ident->kind == CQM_SUM ? 1 : 2;
}

/* Should @a make room before @b? Of two that matter equally, the newer goes. */
static bool gives_way(const struct cqm_ident *a, const struct cqm_ident *b)
{
	int more = importance(a) - importance(b);

	return more ? more < 0 : a->serial > b->serial;
}

/* @key is full. Make room for @ident by failing a monitor, which may be @ident. */
static noinline void key_overflow(struct cqm_key *key, struct cqm_ident *ident, u16 flags)
{
	struct cqm_table *t = &__this_cpu_read(cpu_state.domain)->table;
	struct cqm_ident *victim = ident;
	unsigned int i;

	for (i = 0; i < key->nr && !READ_ONCE(victim->error); i++) {
		struct cqm_ident *other = cqm_tally(t, key->ids[i])->ident;

		if (READ_ONCE(other->error) || gives_way(other, victim))
			victim = other;
	}

	cqm_ident_fail(victim, -E2BIG);
	irq_work_queue(&failure_irq_work);

	if (victim != ident) {
		cqm_key_remove(key, victim->id);
		cqm_key_add(key, ident->id | flags);
	}
}

static void key_add(struct cqm_key *key, struct cqm_ident *ident, u16 flags)
{
	if (ident && !READ_ONCE(ident->stopped) && !cqm_key_add(key, ident->id | flags))
		key_overflow(key, ident, flags);
}

/*
 * An enabled event tags its task, whether or not its group is on the core's PMU.
 * An occupancy event goes on to when it is disabled. Otherwise the task would
 * evict its own lines under another tag before the tool's last read. But it must
 * add no bandwidth to a merged target whose other threads are still counted.
 */
static void key_add_events(struct cqm_key *key, struct perf_event_context *ctx)
{
	struct perf_event *event;

	perf_tag_for_each_event(event, ctx) {
		struct cqm_task_tag *tag = event->pmu_private;
		bool enabled = perf_tag_event_is_enabled(event);

		if (enabled) {
			if (tag->gauge)
				event->hw.state |= CQM_HES_FOLLOWS;
		} else if (!READ_ONCE(tag->follows) && !(event->hw.state & CQM_HES_FOLLOWS)) {
			continue;
		}

		if (event->cpu >= 0 && event->cpu != smp_processor_id())
			continue;

		key_add(key, tag->ident, !enabled && tag->merged ? CQM_NO_BANDWIDTH : 0);
		key_add(key, tag->sum, 0);
	}
}

/* fork() is making @child, with the mutex of the forking task's context held. */
void cqm_tag_inherit(struct perf_event *child)
{
	struct cqm_task_tag *tag = child->pmu_private;
	struct perf_event_context *ctx = perf_tag_context(current);
	struct perf_event *event;

	if (!ctx || !tag->gauge || READ_ONCE(tag->follows))
		return;

	perf_tag_for_each_event(event, ctx) {
		if (event->pmu_private == tag)
			child->hw.state = event->hw.state;
	}
}

#ifdef CONFIG_CGROUP_PERF

static struct cgroup_on_cpu *cgroup_on_cpu(struct cgroup_subsys_state *css, int cpu)
{
	return (struct cgroup_on_cpu *)per_cpu_ptr(perf_tag_cgroup_cpu_slots(css), cpu);
}

static void key_add_cgroups(struct cqm_key *key, struct cgroup_subsys_state *css)
{
	for (; css; css = css->parent) {
		struct cgroup_on_cpu *here = cgroup_on_cpu(css, smp_processor_id());

		if (unlikely(!here->cache.stamp)) {
			WRITE_ONCE(here->cache.stamp, CQM_NO_BASE);
			/* That stamp is valid for no base. Pairs with cqm_reload_cgroup(). */
			smp_mb();
		}

		key_add(key, READ_ONCE(cqm_cgroup(css)->ident), 0);
		key_add(key, READ_ONCE(here->ident), 0);
	}
}

static struct cgroup_subsys_state *cgroup_of(struct task_struct *task)
{
	return perf_tag_cgroup(task);
}

static struct resctrl_rmid_cache *cgroup_cache(struct cgroup_subsys_state *css)
{
	return &cgroup_on_cpu(css, smp_processor_id())->cache;
}

/* A number that no other cgroup will ever have. */
static u64 cgroup_serial(struct cgroup_subsys_state *css)
{
	return css->serial_nr;
}

/* Make @ident, or none, the monitor of @css on @cpu, or on all for -1. A reload comes next. */
void cqm_tag_cgroup(struct cgroup_subsys_state *css, int cpu, struct cqm_ident *ident)
{
	struct cqm_ident **slot = &cqm_cgroup(css)->ident;

	if (cpu >= 0)
		slot = &cgroup_on_cpu(css, cpu)->ident;

	/* Pairs with the dependent loads in key_add_cgroups(). */
	smp_store_release(slot, ident);
}

static bool has_run_on(int cpu, void *css)
{
	return READ_ONCE(cgroup_on_cpu(css, cpu)->cache.stamp);
}

/* As cqm_reload(), but leave the CPUs alone where @css has never run. They may be isolated. */
void cqm_reload_cgroup(struct cgroup_subsys_state *css, int cpu)
{
	/* A CPU whose mark this misses sees what has changed: see key_add_cgroups(). */
	smp_mb();
	on_each_cpu_cond_mask(has_run_on, cqm_reload_here, css, true,
			      cpu < 0 ? cpu_online_mask : cpumask_of(cpu));
}

#else

static void key_add_cgroups(struct cqm_key *key, struct cgroup_subsys_state *css)
{
}

static struct cgroup_subsys_state *cgroup_of(struct task_struct *task)
{
	return NULL;
}

static struct resctrl_rmid_cache *cgroup_cache(struct cgroup_subsys_state *css)
{
	return this_cpu_ptr(&resctrl_client_cpu.cache);
}

static u64 cgroup_serial(struct cgroup_subsys_state *css)
{
	return 0;
}

#endif /* CONFIG_CGROUP_PERF */

static void key_add_cpu(struct cqm_key *key, struct cpu_state *cpu)
{
	struct cqm_cpu_tag *tag;

	hlist_for_each_entry_rcu(tag, &cpu->tags, node, irqs_disabled()) {
		if (tag->group == CQM_NO_BASE || cqm_group_contains(tag->group, key->base))
			key_add(key, tag->ident, READ_ONCE(tag->flags));
	}
}

/*
 * Announce and load the RMID for this CPU's key. @stamp is the CPU's from before the key
 * was collected. Returns false if other keys may use that RMID too.
 */
static bool load_key(struct cqm_table *t, struct cqm_turn *turn, u64 stamp, u32 closid, bool idle)
{
	struct resctrl_client_cpu *shared = this_cpu_ptr(&resctrl_client_cpu);
	struct cqm_key *key = &turn->key;
	bool found, with_others;

	/* A base that has members must learn that it is used without them. */
	turn->rmid = key->nr ? cqm_table_find(t, key) : key->base;
	found = key->nr ? turn->rmid : !READ_ONCE(t->cells[key->base].key.nr);

	resctrl_client_announce(turn->rmid);
	if (found && atomic64_read(&shared->stamp) == stamp) {
		resctrl_lend_load(closid, turn->rmid);
		return true;
	}

	raw_spin_lock(&t->lock);
	with_others = cqm_table_choose(t, turn);
	WRITE_ONCE(shared->rmid, turn->rmid);
	resctrl_lend_load(closid, turn->rmid);
	if (with_others)
		cqm_table_enter(t, turn, !idle);
	raw_spin_unlock(&t->lock);

	if (with_others && !idle)
		atomic64_or(STAMP_TURN, &shared->stamp);

	return !with_others;
}

static void end_turn(void)
{
	struct cpu_state *cpu = this_cpu_ptr(&cpu_state);
	struct cqm_table *t = &__this_cpu_read(cqm_home)->table;

	atomic64_andnot(STAMP_TURN, this_cpu_ptr(&resctrl_client_cpu.stamp));
	scoped_guard(raw_spinlock, &t->lock)
		cqm_turn_end(t, &cpu->turn);
}

/* Speeds 2 and 3. @ctx is the task's if it has events of ours, and is locked. */
static void choose_and_load(struct task_struct *task, struct perf_event_context *ctx, u32 closid,
			    u32 base)
{
	/* Whoever sees a new stamp must see the change that it stands for. */
	u64 stamp = atomic64_read_acquire(this_cpu_ptr(&resctrl_client_cpu.stamp));
	/* The task may be moved meanwhile. One cgroup's RMID must not be cached for another. */
	struct cgroup_subsys_state *css = cgroup_of(task);
	struct cpu_state *cpu = this_cpu_ptr(&cpu_state);
	struct cqm_key *key = &cpu->turn.key;
	struct cqm_table *t;
	bool cacheable;
	u32 rmid;

	if (!cpu->domain) {
		resctrl_client_announce(base);
		resctrl_lend_load(closid, base);
		return;
	}

	/* If the group has just gone, its RMID may be lent to us next. */
	t = &cpu->domain->table;
	cacheable = READ_ONCE(t->cells[base].state) == CQM_BASE;
	key->base = cacheable ? base : 0;
	key->nr = 0;

	if (ctx)
		key_add_events(key, ctx);
	key_add_cgroups(key, css);
	key_add_cpu(key, cpu);

	cacheable &= load_key(t, &cpu->turn, stamp, closid, is_idle_task(task));
	rmid = cpu->turn.rmid;

	if (unlikely(READ_ONCE(t->cells[rmid].awaited))) {
		cpu->awaited = rmid;
		irq_work_queue(&cpu->first_read);
	} else if (cacheable && ctx) {
		*(struct task_cache *)perf_tag_context_slot(ctx) = (struct task_cache){
			.stamp	= (stamp & ~STAMP_FLAGS) + base,
			.cgroup	= cgroup_serial(css),
			.rmid	= rmid,
			.cpu	= smp_processor_id(),
		};
	} else if (cacheable) {
		struct resctrl_rmid_cache *cache = cgroup_cache(css);

		WRITE_ONCE(cache->stamp, (stamp & ~STAMP_FLAGS) + base);
		cache->rmid = rmid;
	}
}

static noinline void sched_in_slowly(struct task_struct *task, struct perf_event_context *ctx,
				     u32 closid, u32 base)
{
	if (!ctx) {
		choose_and_load(task, NULL, closid, base);
		return;
	}

	raw_spin_lock(&ctx->lock);
	choose_and_load(task, ctx, closid, base);
	raw_spin_unlock(&ctx->lock);
}

/* Is an RMID that was cached with @stamp, and has been announced since, right for @base? */
static bool stamp_is_valid(u64 stamp, u32 base)
{
	return stamp - (raw_cpu_read(resctrl_client_cpu.stamp.counter) & ~STAMP_TASKS) == base;
}

/* Speed 1, or else the others. This CPU is in no turn. */
static __always_inline void sched_in(struct task_struct *task, u32 closid, u32 base)
{
	struct perf_event_context *ctx = perf_tag_context(task);
	bool valid;
	u32 rmid;

	if (ctx) {
		/* The core may be zeroing this on another CPU, but then it interrupts us next. */
		const struct task_cache *cache = (struct task_cache *)perf_tag_context_slot(ctx);

		rmid = READ_ONCE(cache->rmid);
		resctrl_client_announce(rmid);
		valid = stamp_is_valid(READ_ONCE(cache->stamp), base) &&
			READ_ONCE(cache->cpu) == smp_processor_id() &&
			READ_ONCE(cache->cgroup) == cgroup_serial(cgroup_of(task));
	} else {
		/* resctrl has just announced this one. */
		struct resctrl_rmid_cache __percpu *cache = resctrl_client_cache(task);

		rmid = raw_cpu_read(cache->rmid);
		valid = rmid == raw_cpu_read(resctrl_client_cpu.rmid) &&
			stamp_is_valid(raw_cpu_read(cache->stamp), base);
	}

	if (likely(valid))
		resctrl_lend_load(closid, rmid);
	else
		sched_in_slowly(task, ctx, closid, base);
}

/* Out of line, so that a switch that ends no turn has no registers to save. */
static noinline void sched_in_after_turn(struct task_struct *task, u32 closid, u32 base)
{
	end_turn();
	sched_in(task, closid, base);
}

/* Run @task under @closid, and under @base or one of the cells that have that base. */
void cqm_tag_sched_in(struct task_struct *task, u32 closid, u32 base)
{
	if (unlikely(raw_cpu_read(resctrl_client_cpu.stamp.counter) & STAMP_TURN))
		sched_in_after_turn(task, closid, base);
	else
		sched_in(task, closid, base);
}

/* The first monitor of tasks is about to get its events, or the last has stopped. */
void cqm_tag_tasks(bool watched)
{
	unsigned int cpu;

	lockdep_assert_held(&cqm_mutex);

	for_each_possible_cpu(cpu) {
		atomic64_t *stamp = per_cpu_ptr(&resctrl_client_cpu.stamp, cpu);

		if (watched)
			atomic64_or(STAMP_TASKS, stamp);
		else
			atomic64_andnot(STAMP_TASKS, stamp);
	}
}

void cqm_tag_cpu(struct cqm_cpu_tag *tag, int cpu, bool on, u16 flags)
{
	lockdep_assert_held(&cqm_mutex);

	if (on == !hlist_unhashed(&tag->node) && flags == tag->flags)
		return;

	WRITE_ONCE(tag->flags, flags);
	if (on && hlist_unhashed(&tag->node))
		hlist_add_head_rcu(&tag->node, per_cpu_ptr(&cpu_state.tags, cpu));
	else if (!on)
		hlist_del_init_rcu(&tag->node);

	cqm_reload(cpu);
}

/* This CPU starts to run the cells of @d, or for NULL ceases to run any. */
void cqm_tag_set_domain(struct cqm_domain *d)
{
	guard(irqsave)();

	this_cpu_write(cpu_state.domain, d);
	cqm_reload_here(NULL);
}

/* Hook into the context switch, or leave it once no monitor needs that. */
void cqm_tag_enable(bool on)
{
	lockdep_assert_held(&cqm_mutex);

	if (on == static_key_enabled(&resctrl_client_key))
		return;

	/* What the CPUs have cached or loaded must not outlast the hook, nor predate it. */
	if (on)
		resctrl_lend_hook(true);
	cqm_reload(-1);
	if (!on)
		resctrl_lend_hook(false);
}
