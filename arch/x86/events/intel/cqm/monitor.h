/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Monitors: the things that are watched. All the events on one share its cells.
 */
#ifndef _CQM_MONITOR_H
#define _CQM_MONITOR_H

#include <linux/perf_event.h>

#include "domain.h"

enum cqm_kind {
	CQM_TASK,		/* a task, and the children that inherit its events */
	CQM_MERGED_TASKS,	/* the tasks that have an enabled event on the monitor */
	CQM_CPU,
	CQM_MERGED_CPUS,	/* the CPUs that have an enabled event on the monitor */
	CQM_CGROUP,		/* with its descendants */
	CQM_GROUP,		/* a resctrl group, with its monitor groups */
};

/**
 * struct cqm_target - What a monitor watches
 * @kind:	how to read the rest
 * @cpu:	the only CPU on which it is watched, or -1
 * @object:	the task, the css, or the struct pid of the process that merges
 * @number:	the group's RMID, or all else that must agree for two events to
 *		cover the same threads or CPUs
 */
struct cqm_target {
	enum cqm_kind	kind;
	int		cpu;
	void		*object;
	u64		number;
};

/* A monitor that covers what a CPU runs. In that CPU's list, under cqm_mutex. */
struct cqm_cpu_tag {
	struct hlist_node	node;
	struct cqm_monitor	*monitor;
};

/**
 * struct cqm_monitor - One watched target
 * @owner:	its identity in cells, and its error
 * @target:	what it watches. It holds a reference on the object.
 * @stopped:	it has failed or closed, and is in no cell any more
 * @forked:	a child has inherited its events, and would lack a later one
 * @users:	events and keepers, under cqm_mutex
 * @askers:	those of them that ask for llc_occupancy
 * @asking:	in the list of monitors that have any, oldest first
 * @node:	in the table of monitors by target, under cqm_mutex
 * @tag:	for a CPU, and for a resctrl group on one CPU
 * @mutex:	guards the values of @teams and of their events
 * @teams:	changed under both cqm_mutex and @mutex
 */
struct cqm_monitor {
	struct cqm_owner	owner;
	struct cqm_target	target;
	bool			stopped;
	bool			forked;
	unsigned int		users;
	unsigned int		askers;
	struct list_head	asking;
	struct hlist_node	node;
	struct cqm_cpu_tag	tag;
	struct mutex		mutex;	/* inside cqm_mutex */
	struct list_head	teams;
};

/* All monitors by id. Changed under cqm_mutex. */
extern struct xarray cqm_monitors;

/**
 * struct cqm_census - Counts of monitors, under cqm_mutex
 * @open:	all of them
 * @tagging:	those that need cells
 * @hooked:	those that need the context switch
 * @exhausted:	those that have run out of RMIDs since boot
 * @last_serial: how many have been made since boot
 */
struct cqm_census {
	unsigned int	open;
	unsigned int	tagging;
	unsigned int	hooked;
	unsigned long	exhausted;
	u64		last_serial;
};

extern struct cqm_census cqm_census;

/* Flags for a monitor's user */
#define CQM_ASKS	BIT(0)	/* it reads llc_occupancy, and so has no use for a wide range */
#define CQM_IN_BULK	BIT(1)	/* cells are in use, and the caller sees to cqm_retag() */

/*
 * monitor.c. All but the last two need cqm_mutex. The first two need
 * resctrl_lend_lock() too, unless CQM_IN_BULK is given.
 */
int cqm_target_check(const struct cqm_target *target, unsigned int events);
struct cqm_monitor *cqm_monitor_get(const struct cqm_target *target, unsigned int flags,
				    bool (*usable)(struct cqm_monitor *m, void *arg), void *arg);
void cqm_monitor_ask(struct cqm_monitor *m, bool asks);
void cqm_monitor_put(struct cqm_monitor *m, unsigned int flags);
void cqm_monitor_stop(struct cqm_monitor *m, int error);
void cqm_monitors_stop_failed(void);
int cqm_monitors_add_domain(struct cqm_domain *d);
void cqm_monitor_closing(struct cqm_monitor *m);
int cqm_monitor_error(struct cqm_monitor *m);

/* group.c */
int cqm_groups_init(void);
void cqm_groups_add_domain(struct cqm_domain *d);
void cqm_group_watch(u32 rmid, u16 id);
bool cqm_group_contains(u32 rmid, u32 base);
const void *cqm_group_identity(u32 rmid);

/* tag.c */
void cqm_tag_enable(bool on);
void cqm_tag_set_domain(struct cqm_domain *d);
void cqm_tag_cpu(struct cqm_cpu_tag *tag, int cpu, bool on);

#ifdef CONFIG_CGROUP_PERF

static inline struct perf_cgroup *cqm_perf_cgroup(struct cgroup_subsys_state *css)
{
	return container_of(css, struct perf_cgroup, css);
}

/* cgroup.c */
struct cgroup_subsys_state *cqm_cgroup_get(struct file *file);
void cqm_cgroup_publish(const struct cqm_target *target, struct cqm_monitor *m);

/* cgroup_files.c */
int cqm_cgroup_files_init(void);

/* keeper.c, under cqm_mutex. Holding needs resctrl_lend_lock() too. */
int cqm_subtree_hold(struct cgroup_subsys_state *css);
void cqm_subtree_release(struct cgroup_subsys_state *css);
void cqm_keeper_add(struct cgroup_subsys_state *css);
void cqm_keeper_remove(struct cgroup_subsys_state *css);

#else

static inline struct cgroup_subsys_state *cqm_cgroup_get(struct file *file)
{
	return ERR_PTR(-EBADF);
}

static inline void cqm_cgroup_publish(const struct cqm_target *target, struct cqm_monitor *m) { }
static inline int cqm_cgroup_files_init(void) { return 0; }
static inline int cqm_subtree_hold(struct cgroup_subsys_state *css) { return -EINVAL; }
static inline void cqm_subtree_release(struct cgroup_subsys_state *css) { }

#endif /* CONFIG_CGROUP_PERF */

#endif /* _CQM_MONITOR_H */
