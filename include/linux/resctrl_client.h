/* SPDX-License-Identifier: GPL-2.0 */
/*
 * What resctrl asks of its client: a perf PMU that borrows RMIDs, and runs some
 * of a group's tasks under them. <linux/resctrl_lend.h> is the other direction.
 */
#ifndef _LINUX_RESCTRL_CLIENT_H
#define _LINUX_RESCTRL_CLIENT_H

#include <linux/errno.h>
#include <linux/jump_label.h>
#include <linux/percpu.h>
#include <linux/sched.h>
#include <linux/static_call.h>
#include <linux/types.h>

/**
 * struct resctrl_client - The client's operations
 * @sched_in:	Load @closid, and an RMID for @task in place of its group's
 *		@rmid, with resctrl_lend_load(). Interrupts are off.
 * @reclaim:	resctrl is about to allocate an RMID: give one back if there is
 *		any. Returns zero, or the error with which mkdir fails.
 * @group_created: a group has got @rmid
 * @group_moved: the monitor group @rmid is under the control group @parent
 * @group_removed: the group is gone. For the default group, resctrl is unmounted.
 * @read:	Read a group's RMID plus the client's RMIDs for that group, on a
 *		CPU of @domain. Returns as resctrl_lend_read(); -ERANGE if the sum
 *		is not known well enough; or -ENODEV if resctrl must read its RMID
 *		by itself.
 * @reset:	Count a group's bandwidth from zero, on a CPU of @domain. Returns
 *		false if resctrl must reset its counter by itself.
 * @counters_reset: all the bandwidth counters of @domain have been zeroed
 * @assign_counter: Bind the counter @id to a group and count from zero, or with
 *		!@assign know that the group no longer has it. Returns false if
 *		resctrl must do that by itself.
 * @filter_changed: assigned counters must count other kinds of traffic for @evt
 * @give_way:	resctrl is about to use a feature that borrowed RMIDs would
 *		falsify: stop.
 * @rmid_overwritten: User space has just replaced @rmid on this CPU. Returns true
 *		to have it loaded again. Interrupts are off.
 *
 * A group is named by its RMID and a domain by its id. Unless interrupts are off,
 * resctrl holds the CPU hotplug lock and rdtgroup_mutex. A read may come without
 * the hotplug lock, from a worker that is bound to a CPU of the domain.
 */
struct resctrl_client {
	void (*sched_in)(struct task_struct *task, u32 closid, u32 rmid);
	int (*reclaim)(void);
	void (*group_created)(u32 rmid);
	void (*group_moved)(u32 rmid, u32 parent);
	void (*group_removed)(u32 rmid);
	int (*read)(int domain, u32 rmid, u32 evt, u64 *val);
	bool (*reset)(int domain, u32 rmid, u32 evt);
	void (*counters_reset)(int domain);
	bool (*assign_counter)(int domain, u32 id, u32 rmid, u32 evt, bool assign);
	void (*filter_changed)(u32 evt);
	void (*give_way)(void);
	bool (*rmid_overwritten)(u32 rmid);
};

/* Once, before resctrl can be mounted. */
void resctrl_client_register(const struct resctrl_client *client);

extern const struct resctrl_client *resctrl_client;

static inline bool resctrl_has_client(void)
{
	return IS_ENABLED(CONFIG_RESCTRL_LEND) && resctrl_client;
}

static inline int resctrl_client_reclaim(void)
{
	return resctrl_has_client() ? resctrl_client->reclaim() : 0;
}

static inline void resctrl_client_group_created(u32 rmid)
{
	if (resctrl_has_client())
		resctrl_client->group_created(rmid);
}

static inline void resctrl_client_group_moved(u32 rmid, u32 parent)
{
	if (resctrl_has_client())
		resctrl_client->group_moved(rmid, parent);
}

static inline void resctrl_client_group_removed(u32 rmid)
{
	if (resctrl_has_client())
		resctrl_client->group_removed(rmid);
}

static inline int resctrl_client_read(int domain, u32 rmid, u32 evt, u64 *val)
{
	return resctrl_has_client() ? resctrl_client->read(domain, rmid, evt, val) : -ENODEV;
}

static inline bool resctrl_client_reset(int domain, u32 rmid, u32 evt)
{
	return resctrl_has_client() && resctrl_client->reset(domain, rmid, evt);
}

static inline void resctrl_client_counters_reset(int domain)
{
	if (resctrl_has_client())
		resctrl_client->counters_reset(domain);
}

static inline bool resctrl_client_assign_counter(int domain, u32 id, u32 rmid, u32 evt, bool assign)
{
	return resctrl_has_client() &&
	       resctrl_client->assign_counter(domain, id, rmid, evt, assign);
}

static inline void resctrl_client_filter_changed(u32 evt)
{
	if (resctrl_has_client())
		resctrl_client->filter_changed(evt);
}

static inline void resctrl_client_yield(void)
{
	if (resctrl_has_client())
		resctrl_client->give_way();
}

/* For the MSR driver: write IA32_PQR_ASSOC as wrmsr_safe_on_cpu() would, and tell the client. */
int resctrl_user_write_pqr(unsigned int cpu, u32 rmid, u32 closid);

/*
 * The context switch. A call into the client would cost as much as all the rest
 * of resctrl's work there, so resctrl first tries the RMID that the client has
 * cached for the task's cgroup on this CPU.
 */

/* Set by resctrl_lend_hook(). */
DECLARE_STATIC_KEY_FALSE(resctrl_client_key);

static __always_inline bool resctrl_client_active(void)
{
	return IS_ENABLED(CONFIG_RESCTRL_LEND) && static_branch_unlikely(&resctrl_client_key);
}

/* @rmid is valid while @stamp = the CPU's stamp + the RMID of the task's group. */
struct resctrl_rmid_cache {
	u64	stamp;
	u32	rmid;
};

/**
 * struct resctrl_client_cpu - What a CPU shares with those that take RMIDs from it
 * @stamp:	the client changes it by more than any RMID to void what the CPU has cached
 * @rmid:	the last RMID that the CPU has announced. It loads no other.
 * @cache:	for all tasks, if there are no cgroups
 */
struct resctrl_client_cpu {
	atomic64_t			stamp;
	u32				rmid;
	struct resctrl_rmid_cache	cache;
};

DECLARE_PER_CPU(struct resctrl_client_cpu, resctrl_client_cpu);
DECLARE_STATIC_CALL(resctrl_client_sched_in, *((struct resctrl_client *)NULL)->sched_in);

#ifdef CONFIG_RESCTRL_LEND

#include <linux/perf_tag.h>

/*
 * @rmid is safe to load if the stamp is still valid after this. Whoever wants to
 * take it away changes the stamp and then looks at what is announced, so one
 * sees the other.
 */
static __always_inline void resctrl_client_announce(u32 rmid)
{
	raw_cpu_write(resctrl_client_cpu.rmid, rmid);
	/* Pairs with the barrier in that change of the stamp. */
	smp_mb();
}

/* The cache is at the start of the cgroup's per-CPU slot. */
static __always_inline struct resctrl_rmid_cache __percpu *
resctrl_client_cache(struct task_struct *task)
{
#ifdef CONFIG_CGROUP_PERF
	return (void __percpu *)perf_tag_cgroup_cpu_slots(perf_tag_cgroup(task));
#else
	return &resctrl_client_cpu.cache;
#endif
}

/* Is an RMID cached for the cgroup of @task, whose group has @base? It is announced either way. */
static __always_inline bool resctrl_client_cached_rmid(struct task_struct *task, u32 base,
						       u32 *rmid)
{
	struct resctrl_rmid_cache __percpu *cache = resctrl_client_cache(task);

	*rmid = raw_cpu_read(cache->rmid);
	resctrl_client_announce(*rmid);

	return likely(raw_cpu_read(cache->stamp) - base ==
		      raw_cpu_read(resctrl_client_cpu.stamp.counter));
}

static __always_inline void resctrl_client_sched_in(struct task_struct *task, u32 closid, u32 rmid)
{
	static_call(resctrl_client_sched_in)(task, closid, rmid);
}

#else

static inline bool resctrl_client_cached_rmid(struct task_struct *task, u32 base, u32 *rmid)
{
	return false;
}

static inline void resctrl_client_sched_in(struct task_struct *task, u32 closid, u32 rmid) { }

#endif /* CONFIG_RESCTRL_LEND */

#endif /* _LINUX_RESCTRL_CLIENT_H */
