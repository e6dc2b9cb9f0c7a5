// SPDX-License-Identifier: GPL-2.0
/*
 * Following cgroups. The series has room in each one, and is told at once when one comes or
 * goes. Here the room is a table by the cgroup's id, and the news is a tracepoint that cannot
 * sleep. So a worker compares the table with the tree. Until it has, the tasks of a new cgroup
 * count for its ancestors alone.
 *
 * The table changes under both resctrl_lend_lock() and cqm_mutex. An interrupt on each CPU is
 * the grace period, as a context switch reads it with interrupts off.
 */

#include <linux/file.h>
#include <linux/kernfs.h>
#include <linux/magic.h>
#include <linux/sched/signal.h>
#include <linux/sched/task.h>

#include "event/kept.h"
#include "module.h"

#undef css_next_descendant_pre

static struct cqm_known_cgroups none;
struct cqm_known_cgroups *cqm_known_cgroups __read_mostly = &none;
struct perf_tag_slot cqm_empty_slot;
DEFINE_PER_CPU(struct perf_tag_slot, cqm_empty_cpu_slot);

/* Needs cqm_mutex, and RCU. */
struct cgroup_subsys_state *cqm_next_known_cgroup(struct cgroup_subsys_state *pos,
						  struct cgroup_subsys_state *root)
{
	do
		pos = css_next_descendant_pre(pos, root);
	while (pos && !cqm_known_cgroup(pos));

	return pos;
}

/* Take a reference, unless the cgroup has been removed or has lost the controller. */
static bool get_if_alive(struct cgroup_subsys_state *css)
{
	return (READ_ONCE(css->cgroup->self.flags) & CSS_ONLINE) && css_tryget_online(css);
}

/*
 * The perf_event controller's part of the cgroup whose directory @fd is, with a reference.
 * -ENODEV if the cgroup has been removed, and -ENOENT if it lacks the controller.
 */
struct cgroup_subsys_state *cqm_cgroup_from_fd(int fd)
{
	struct file *file __free(fput) = fget_raw(fd);
	struct cgroup_subsys_state *css;
	struct kernfs_node *node;
	struct cgroup *cgrp;
	struct inode *inode;

	if (!file)
		return ERR_PTR(-EBADF);

	inode = file_inode(file);
	if (!S_ISDIR(inode->i_mode) || (inode->i_sb->s_magic != CGROUP2_SUPER_MAGIC &&
					inode->i_sb->s_magic != CGROUP_SUPER_MAGIC))
		return ERR_PTR(-EBADF);

	guard(rcu)();

	/* The kernel clears this a grace period before it frees the cgroup. */
	node = inode->i_private;
	cgrp = READ_ONCE(node->priv);
	if (!cgrp || !(READ_ONCE(cgrp->self.flags) & CSS_ONLINE))
		return ERR_PTR(-ENODEV);

	css = rcu_dereference(cgrp->subsys[perf_event_cgrp_id]);

	return css && get_if_alive(css) ? css : ERR_PTR(-ENOENT);
}

static void grace_period(void)
{
	on_each_cpu(cqm_reload_here, NULL, true);
}

/* On return nobody uses the old one. */
static void replace_table(struct cqm_known_cgroups *table)
{
	scoped_guard(mutex, &cqm_mutex) {
		/* Pairs with the dependent loads in cqm_known_cgroup(). */
		smp_store_release(&cqm_known_cgroups, table);
	}
	grace_period();
}

static void free_table(struct cqm_known_cgroups *table)
{
	if (table != &none)
		kvfree(table);
}

static bool make_room(unsigned int id)
{
	struct cqm_known_cgroups *table, *old = cqm_known_cgroups;
	unsigned int size = max(2 * id, 256U);

	if (id < old->size)
		return true;

	table = kvzalloc(struct_size(table, by_id, size), GFP_KERNEL);
	if (!table)
		return false;

	table->size = size;
	memcpy(table->by_id, old->by_id, flex_array_size(old, by_id, old->size));
	replace_table(table);
	free_table(old);

	return true;
}

static void free_known(struct cqm_known_cgroup *known)
{
	css_put(known->css);
	free_percpu(known->cpu_slots);
	kfree(known);
}

/* Without memory @css stays unknown, and the next look tries again. */
static void add(struct cgroup_subsys_state *css)
{
	struct cqm_known_cgroup *known = kzalloc_obj(*known);

	if (!known)
		return;

	css_get(css);
	known->css = css;
	known->cpu_slots = alloc_percpu(struct perf_tag_slot);
	if (!known->cpu_slots || !make_room(css->id)) {
		free_known(known);
		return;
	}

	scoped_guard(mutex, &cqm_mutex) {
		/* Pairs with the dependent loads in cqm_known_cgroup(). */
		smp_store_release(&cqm_known_cgroups->by_id[css->id], known);
	}
	cqm_cgroup_online(css);
}

/* Returns true if there were any. */
static bool add_new(void)
{
	struct cgroup_subsys_state *css, *root = perf_tag_cgroup(&init_task);
	bool added = false;

	rcu_read_lock();
	css_for_each_descendant_pre(css, root) {
		if (cqm_known_cgroup(css) || !get_if_alive(css))
			continue;

		rcu_read_unlock();
		add(css);
		added = true;
		rcu_read_lock();
		css_put(css);
	}
	rcu_read_unlock();

	return added;
}

/* Returns the cgroups that have gone as a list. They are still in the table. */
static struct cqm_known_cgroup *find_gone(void)
{
	struct cqm_known_cgroup *known, *gone = NULL;
	unsigned int id;

	for (id = 0; id < cqm_known_cgroups->size; id++) {
		known = cqm_known_cgroups->by_id[id];
		if (known && get_if_alive(known->css)) {
			css_put(known->css);
		} else if (known) {
			cqm_cgroup_offline(known->css);
			known->next = gone;
			gone = known;
		}
	}

	return gone;
}

/* Bring the table up to date. Needs resctrl_lend_lock() and the probes. */
void cqm_cgroups_follow(void)
{
	struct cqm_known_cgroup *known, *gone = find_gone();

	if (!add_new() && !gone)
		return;

	/* Under the mutex, as the monitor of an unknown cgroup is freed with no grace period. */
	scoped_guard(mutex, &cqm_mutex) {
		for (known = gone; known; known = known->next)
			WRITE_ONCE(cqm_known_cgroups->by_id[known->css->id], NULL);
		grace_period();
	}

	while ((known = gone)) {
		gone = known->next;
		free_known(known);
	}
}

/* A monitor may be started on @css if this returns zero, until resctrl_lend_unlock(). */
int cqm_cgroup_make_known(struct cgroup_subsys_state *css)
{
	if (!cqm_known_cgroup(css))
		cqm_cgroups_follow();
	if (cqm_known_cgroup(css))
		return 0;
	if (!get_if_alive(css))
		return -ENOENT;

	css_put(css);

	return -ENOMEM;
}

static void follow_fn(struct work_struct *work)
{
	resctrl_lend_lock();
	cqm_cgroups_follow();
	resctrl_lend_unlock();
}

static DECLARE_WORK(follow_work, follow_fn);

void cqm_on_cgroup_change(void *unused, struct cgroup *cgrp, const char *path)
{
	queue_work(cqm_wq, &follow_work);
}

/* The controller may have moved to a new v1 hierarchy. */
void cqm_on_cgroup_root(void *unused, struct cgroup_root *root)
{
	queue_work(cqm_wq, &follow_work);
}

static void reload_in_ipi(void *unused)
{
	resctrl_lend_reload();
}

static DEFINE_PER_CPU(call_single_data_t, reload_call);
static DEFINE_RAW_SPINLOCK(reload_call_lock);

/*
 * Interrupts are off, so this cannot wait. A call that is still pending does as well.
 * The task may be between the tracepoint of a switch and the switch, where it is not yet on
 * its CPU and has its old RMID. So go by whether it is runnable.
 */
static void reload_if_running(struct task_struct *task)
{
	int cpu = task_cpu(task);

	if (!READ_ONCE(task->on_rq))
		return;

	scoped_guard(raw_spinlock_irqsave, &reload_call_lock) {
		per_cpu(reload_call, cpu).func = reload_in_ipi;
		smp_call_function_single_async(cpu, per_cpu_ptr(&reload_call, cpu));
	}
}

void cqm_on_cgroup_attach(void *unused, struct cgroup *cgrp, const char *path,
			  struct task_struct *task, bool threadgroup)
{
	struct task_struct *thread;

	/* A task that this does not find runnable sees its new cgroup when it wakes. */
	smp_mb();

	if (!threadgroup) {
		reload_if_running(task);
		return;
	}

	guard(rcu)();

	for_each_thread(task, thread)
		reload_if_running(thread);
}

/* The probes are off, and nothing is monitored. Let go of all cgroups. */
void cqm_cgroups_forget(void)
{
	struct cqm_known_cgroups *table;
	unsigned int id;

	cancel_work_sync(&follow_work);

	resctrl_lend_lock();
	table = cqm_known_cgroups;
	/* Its interrupts also come after any that reload_if_running() has sent. */
	replace_table(&none);
	resctrl_lend_unlock();

	for (id = 0; id < table->size; id++) {
		if (table->by_id[id])
			free_known(table->by_id[id]);
	}
	free_table(table);
}
