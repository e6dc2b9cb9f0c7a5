/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Calls from the perf core and from resctrl into the intel_cqm PMU.
 */
#ifndef _LINUX_INTEL_CQM_H
#define _LINUX_INTEL_CQM_H

#include <linux/errno.h>
#include <linux/jump_label.h>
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
 * intel_cqm_sched_out(), intel_cqm_sched_in() and, if the new task has a perf
 * context, intel_cqm_task_events(), and writes IA32_PQR_ASSOC at most once.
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
