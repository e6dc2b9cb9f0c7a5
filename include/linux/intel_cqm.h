/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Calls from the perf core and from resctrl into the intel_cqm PMU.
 */
#ifndef _LINUX_INTEL_CQM_H
#define _LINUX_INTEL_CQM_H

#include <linux/errno.h>
#include <linux/jump_label.h>
#include <linux/percpu.h>
#include <linux/perf_event.h>
#include <linux/types.h>

struct cgroup_subsys_state;
struct perf_event_context;
struct task_struct;

DECLARE_STATIC_KEY_FALSE(intel_cqm_key);

/* Can a task be running under an RMID that is not its resctrl group's? */
static __always_inline bool intel_cqm_tagging(void)
{
	return IS_ENABLED(CONFIG_INTEL_RDT_M) && static_branch_unlikely(&intel_cqm_key);
}

/*
 * The switch path, all with interrupts off. A switch calls
 * intel_cqm_sched_out(); intel_cqm_sched_in(), unless the RMID is cached; and
 * intel_cqm_task_events(), if the new task has a perf context. It writes
 * IA32_PQR_ASSOC at most once.
 */
void __intel_cqm_sched_out(struct task_struct *next);
void intel_cqm_sched_in(struct task_struct *task, u32 closid, u32 rmid);
void __intel_cqm_task_events(struct perf_event_context *ctx);
void __intel_cqm_cgroup_move(void);

static inline void intel_cqm_sched_out(struct task_struct *next)
{
	if (intel_cqm_tagging())
		__intel_cqm_sched_out(next);
}

/* @ctx is the running task's and is locked, or NULL if the task has lost it. */
static inline void intel_cqm_task_events(struct perf_event_context *ctx)
{
	if (intel_cqm_tagging())
		__intel_cqm_task_events(ctx);
}

/* The running task is in another cgroup now. */
static inline void intel_cqm_cgroup_move(void)
{
	if (intel_cqm_tagging())
		__intel_cqm_cgroup_move();
}

#ifdef CONFIG_INTEL_RDT_M

/**
 * struct intel_cqm_cpu - What a CPU shares with those that take RMIDs from it
 * @stamp:	a cached RMID is valid while its stamp is this plus the group's RMID
 * @rmid:	the RMID that the CPU has loaded, or is about to
 */
struct intel_cqm_cpu {
	atomic64_t	stamp;
	u32		rmid;
};

DECLARE_PER_CPU(struct intel_cqm_cpu, intel_cqm_cpu);
DECLARE_PER_CPU(struct perf_cqm_cache, intel_cqm_only_cache);

static __always_inline struct perf_cqm_cache __percpu *intel_cqm_cache(struct task_struct *task)
{
#ifdef CONFIG_CGROUP_PERF
	return &perf_cgroup_from_task(task, NULL)->info->cqm_cache;
#else
	return &intel_cqm_only_cache;
#endif
}

/* @rmid is safe to load if the stamp is still valid after this. */
static __always_inline void intel_cqm_announce(u32 rmid)
{
	raw_cpu_write(intel_cqm_cpu.rmid, rmid);
	/* Pairs with cqm_tag_find_loaded(). */
	smp_mb();
}

/* Replace @rmid, that of @task's resctrl group, by the one to load, if that is known. */
static __always_inline bool intel_cqm_cached_rmid(struct task_struct *task, u32 *rmid)
{
	struct perf_cqm_cache __percpu *cache = intel_cqm_cache(task);
	u32 cached = raw_cpu_read(cache->rmid);

	intel_cqm_announce(cached);
	if (unlikely(raw_cpu_read(cache->stamp) != this_cpu_read(intel_cqm_cpu.stamp.counter) + *rmid))
		return false;

	*rmid = cached;

	return true;
}

void intel_cqm_cgroup_online(struct cgroup_subsys_state *css);
void intel_cqm_cgroup_offline(struct cgroup_subsys_state *css);

/*
 * From resctrl, which holds the CPU hotplug lock and rdtgroup_mutex. A group
 * is named by its RMID and a domain by its id. A read may come without the
 * hotplug lock, from a worker that is bound to a CPU of the domain.
 */
int intel_cqm_reclaim(void);
void intel_cqm_group_created(u32 rmid);
void intel_cqm_group_moved(u32 rmid, u32 parent);
void intel_cqm_group_removed(u32 rmid);
int intel_cqm_group_read(int domain, u32 rmid, u32 evt, u64 *val);
bool intel_cqm_group_reset(int domain, u32 rmid, u32 evt);
void intel_cqm_counters_reset(int domain);
void intel_cqm_yield(bool all);

#else

static inline bool intel_cqm_cached_rmid(struct task_struct *task, u32 *rmid) { return true; }
static inline void intel_cqm_cgroup_online(struct cgroup_subsys_state *css) { }
static inline void intel_cqm_cgroup_offline(struct cgroup_subsys_state *css) { }
static inline int intel_cqm_reclaim(void) { return 0; }
static inline void intel_cqm_group_created(u32 rmid) { }
static inline void intel_cqm_group_moved(u32 rmid, u32 parent) { }
static inline void intel_cqm_group_removed(u32 rmid) { }
static inline int intel_cqm_group_read(int domain, u32 rmid, u32 evt, u64 *val) { return -ENODEV; }
static inline bool intel_cqm_group_reset(int domain, u32 rmid, u32 evt) { return false; }
static inline void intel_cqm_counters_reset(int domain) { }
static inline void intel_cqm_yield(bool all) { }

#endif /* CONFIG_INTEL_RDT_M */

#endif /* _LINUX_INTEL_CQM_H */
