/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The driver as a module for an unpatched kernel. The series' files, in cqm/, are used as they
 * are. These stand in for what the series adds to resctrl and to the perf core:
 *
 *   main.c			loading and unloading
 *   unload.c			the series' files that have something to undo
 *   pmu.c, device.c		the stock core's operations, and /dev/intel_cqm
 *   refresh.c			the worker that keeps the values of fds fresh
 *   fd.c, failure.c		the value of an fd, and making its reads fail
 *   probes.c			the tracepoints, which are on while anything is open
 *   cgroups.c			knowing every cgroup, and room to keep things for it
 *   pqr.c			loading RMIDs, and keeping resctrl's class of service
 *   resctrl.c			RMIDs to lend, and giving way to resctrl
 *   counters.c, topology.c	the counters, and the caches that they are in
 *   compat.h, old_kernels.c	what an older kernel lacks
 *
 * Their locks, among those of cqm.h:
 *
 *   probes_mutex
 *     the CPU hotplug lock, then lend_mutex: both make resctrl_lend_lock()
 *       perf_event_context::mutex, which with cqm_fds_mutex held is only tried
 *         cqm_fds_mutex
 *           cqm_mutex, then cqm_monitor::mutex
 *             perf_event_context::lock
 *               the monitor's count lock in fd.c
 *                 cqm_table::lock
 */
#ifndef _CQM_MODULE_H
#define _CQM_MODULE_H

#include <linux/pm.h>

#include "event/event.h"

/* topology.c */
int cqm_l3_id(void);
bool cqm_l3_is_inclusive(void);

/* counters.c */
bool cqm_counters_are_assigned(void);
void cqm_counters_sleep(bool waking);
void cqm_counters_exit(void);

/* Cells take the low RMIDs first, and so does resctrl. So the hardware gets ours reversed. */
static __always_inline u32 cqm_hardware_rmid(u32 rmid)
{
	return rmid ? cqm_caps.nr_rmids - rmid : 0;
}

/* The plain accessors fire the tracepoint that we watch, and their names vary. */
static __always_inline void cqm_write_msr(u32 msr, u32 low, u32 high)
{
	asm volatile("wrmsr" : : "c" (msr), "a" (low), "d" (high) : "memory");
}

static __always_inline u64 cqm_read_msr(u32 msr)
{
	u32 low, high;

	asm volatile("rdmsr" : "=a" (low), "=d" (high) : "c" (msr));

	return (u64)high << 32 | low;
}

/* resctrl.c */

/* resctrl's superblocks if it monitors when it is mounted, and otherwise an empty list. */
extern struct hlist_head *cqm_monitoring_mounts;

static __always_inline bool cqm_resctrl_monitors(void)
{
	return !hlist_empty(READ_ONCE(cqm_monitoring_mounts));
}

int cqm_resctrl_init(struct work_struct *on_giving_way);
void cqm_resctrl_stop(void);
void cqm_resctrl_exit(void);
bool cqm_resctrl_claims_rmid(void);
void cqm_resctrl_needs_way(void);
void cqm_resctrl_give_way(void);

/* pqr.c */
extern bool cqm_others_use_rmids;
void cqm_on_switch(void *unused, bool preempt, struct task_struct *prev, struct task_struct *next,
		   unsigned int prev_state);
void cqm_on_msr_write(void *unused, unsigned int msr, u64 value, int failed);
bool cqm_is_switching_out(void);
u32 cqm_rmid_of_current(void);
void cqm_reload_soon(void);
void cqm_pqr_init(void);
void cqm_pqr_online(void);
void cqm_pqr_set_unseen(bool unseen);
void cqm_pqr_sleep(bool waking);
void cqm_pqr_exit(void);

/* cgroups.c */
void cqm_on_cgroup_change(void *unused, struct cgroup *cgrp, const char *path);
void cqm_on_cgroup_root(void *unused, struct cgroup_root *root);
void cqm_on_cgroup_attach(void *unused, struct cgroup *cgrp, const char *path,
			  struct task_struct *task, bool threadgroup);
struct cgroup_subsys_state *cqm_cgroup_from_fd(int fd);
int cqm_cgroup_make_known(struct cgroup_subsys_state *css);
void cqm_cgroups_follow(void);
void cqm_cgroups_forget(void);

/* probes.c */
extern struct dev_pm_domain cqm_probes_sleep;
int cqm_probes_init(void);
void cqm_probes_exit(void);
int cqm_probes_get(void);
int cqm_probes_try_get(void);
void cqm_probes_get_again(void);
void cqm_probes_put(void);

/* Why the reads of an fd give end of file from now on. */
enum cqm_failure {
	CQM_NO_FAILURE,
	CQM_GAVE_WAY,
	CQM_LOST_COUNT,
	CQM_OVER_LIMIT,
	CQM_TARGET_GONE,
	CQM_MIXED_GROUP,
	CQM_NR_FAILURES
};

/**
 * struct cqm_fd - An fd, whose value the stock core hands out without asking us
 * @ce:		what the series keeps of it
 * @node:	in cqm_fds
 * @opener:	the process that opened it, only to be compared
 * @shown:	what perf_event::count was last set to. If it differs, the user has reset it.
 * @rest_width:	the widths of the other members of its set, as of the worker's last round
 * @takes_over_at: the jiffies when @takes_over ends
 * @failure:	an enum cqm_failure. Set once.
 * @takes_over:	the fd that gave its set's gauge has just gone, and this may be the next
 * @ended:	@failure has been reported, and has spread
 * @too_wide:	its range is too wide for a plain event
 * @was_too_wide: that has been reported
 * @ran:	it has been scheduled in since the worker last looked at its state
 * @was_reset:	its sum has yet to be told of a reset
 * @missed:	it has stopped running while counting was paused, and has yet to take its bytes
 *
 * The monitor's count lock guards @shown, @rest_width, @was_reset, @missed, and what counting
 * changes in @ce and its set. cqm_fds_mutex guards @takes_over, @ended and @was_too_wide.
 */
struct cqm_fd {
	struct cqm_event	ce;
	struct list_head	node;
	const struct pid	*opener;
	u64			shown;
	u64			rest_width;
	unsigned long		takes_over_at;
	u8			failure;
	bool			takes_over;
	bool			ended;
	bool			too_wide;
	bool			was_too_wide;
	bool			ran;
	bool			was_reset;
	bool			missed;
};

static inline struct cqm_fd *cqm_fd_of(struct perf_event *event)
{
	return container_of(cqm_event(event), struct cqm_fd, ce);
}

/* For cqm_cpu_tag::group. We know only the default group, so this one has no tasks. */
#define CQM_NO_TASKS	1

/* Guards the list of all fds, and keeps each alive. */
extern struct mutex cqm_fds_mutex;
extern struct list_head cqm_fds;

/* failure.c */
void cqm_fd_fail(struct cqm_fd *fd, enum cqm_failure failure);
void cqm_fd_fail_again(struct cqm_fd *fd);
void cqm_fd_fail_now(struct cqm_fd *fd);
void cqm_fd_judged(struct cqm_fd *fd, int error);
void cqm_fd_enforce(struct cqm_fd *fd);
void cqm_fd_closing(struct cqm_fd *fd);
int cqm_failures_show(char *buf, int at);

/* fd.c */
void cqm_fd_sched_in(struct perf_event *event);
void cqm_fd_sched_out(struct perf_event *event);
void cqm_fd_read_here(struct perf_event *event);
void cqm_fd_leaving(struct cqm_event *ce);
void cqm_fd_refresh(struct cqm_fd *fd);
void cqm_counting_pause(struct cqm_monitor *m);
void cqm_counting_resume(void);

/* refresh.c */
extern unsigned long cqm_refreshes;
void cqm_refresh_add(struct cqm_fd *fd);
void cqm_refresh_exit(void);

/* pmu.c */
int cqm_pmu_init(void);
void cqm_pmu_exit(void);

/* device.c */
int cqm_device_init(void);
void cqm_device_exit(void);
void cqm_device_give_way(void);

/* unload.c */
int cqm_series_init(void);
void cqm_forget_rmids(void);
void cqm_series_stop(void);
void cqm_series_exit(void);

#endif /* _CQM_MODULE_H */
