// SPDX-License-Identifier: GPL-2.0
/*
 * Intel RDT and AMD PQoS monitoring as a perf PMU.
 *
 * The events count bytes:
 *
 *   1  llc_occupancy	in the L3 now, filled by the target while it was watched
 *   2  total_bytes	moved between the L3 and memory
 *   3  local_bytes	the part of that whose memory is in the L3's NUMA node
 *   4  llc_occupancy_min, 5  llc_occupancy_max: bounds for the first
 *   6  total_bytes_min,   7  total_bytes_max:   bounds for the second
 *
 * The target is a task, a CPU, a cgroup or a resctrl group, and targets may
 * overlap in any way. With more targets than RMIDs, some are known only within
 * bounds. Events 1 to 3 fail with an errno while those are far apart, unless the
 * estimate attribute asks for bandwidth all the same.
 *
 * The counters belong to the cache. They raise no interrupt and cannot tell
 * user from kernel, so there is no sampling and no exclude bit. Occupancy is a
 * side channel and RMIDs are few, so a task's event needs the same right as a
 * CPU's.
 *
 * See Documentation/arch/x86/intel_cqm.rst.
 */

#include <linux/bitfield.h>
#include <linux/cgroup.h>
#include <linux/cpu.h>
#include <linux/file.h>
#include <linux/moduleparam.h>
#include <linux/sched/signal.h>
#include <linux/slab.h>
#include <linux/task_work.h>

#include "base.h"
#include "cgroup_files.h"
#include "hotplug.h"
#include "kept.h"
#include "links.h"
#include "quirks.h"
#include "resctrl_ops.h"
#include "sample.h"
#include "set.h"
#include "supply.h"
#include "sysfs.h"
#include "tolerance.h"

#undef MODULE_PARAM_PREFIX
#define MODULE_PARAM_PREFIX "intel_cqm."

static bool enable = true;
module_param(enable, bool, 0444);

static bool filter_is_valid(struct cqm_l3_filter filter)
{
	struct cqm_l3 *l3;

	if (filter.offset && !filter.mask)
		return false;

	cqm_for_each_l3(l3) {
		if (cqm_l3_passes(l3, &filter))
			return true;
	}

	return false;
}

static int cqm_event_init(struct perf_event *event)
{
	const struct perf_event_attr *attr = &event->attr;
	u32 counter = cqm_counter_of(cqm_evt_of(event));
	int err;

	if (attr->type != event->pmu->type)
		return -ENOENT;

	/* This is fork(), which must not fail, and the credentials are the target's. */
	if (event->parent) {
		event->pmu_private = event->parent->pmu_private;
		WRITE_ONCE(cqm_event(event)->monitor->forked, true);
		cqm_tag_inherit(event);
		return 0;
	}

	/* First: after -EACCES perf tries again with exclude_kernel, and reports that error. */
	err = perf_allow_cpu();
	if (err)
		return err;

	if (!counter || !(cqm_caps.events & BIT(counter)))
		return -EINVAL;
	if (attr->config & ~(CQM_CONFIG_EVENT | CQM_CONFIG_CPU_FILTER | CQM_CONFIG_SUBTREE |
			     CQM_CONFIG_ESTIMATE | CQM_CONFIG_MERGE | CQM_CONFIG_L3_OFFSET))
		return -EINVAL;
	if (!filter_is_valid(cqm_event_filter(event)) || attr->config2)
		return -EINVAL;
	/* From config3 on there are only more config words and registers to sample. */
	if (memchr_inv((void *)attr + PERF_ATTR_SIZE_VER7, 0, sizeof(*attr) - PERF_ATTR_SIZE_VER7))
		return -EINVAL;
	if (is_sampling_event(event) || has_branch_stack(event) || attr->precise_ip ||
	    attr->sigtrap || attr->context_switch)
		return -EINVAL;
	if (attr->inherit_stat || attr->exclusive)
		return -EINVAL;
	/* Not exclude_guest, which perf sets unless it is told otherwise. */
	if (attr->exclude_user || attr->exclude_kernel || attr->exclude_hv ||
	    attr->exclude_idle || attr->exclude_host)
		return -EINVAL;

	/* A guest's traffic is counted, so the core must not leave out its time. */
	event->attr.exclude_guest = 0;

	return 0;
}

/* Two events on a task cover the same threads if this agrees and it has not forked. */
static u64 task_coverage(struct perf_event *event)
{
	struct perf_event *leader = event->group_leader;
	struct perf_event *gate = event->attr.enable_on_exec ? event : leader;
	u64 coverage = READ_ONCE(event->hw.target->self_exec_id) << 1;

	/*
	 * An exec may enable this in some children alone, so it can only share
	 * with its own group. That takes no more RMIDs: the events that one
	 * exec enables are all in one cell.
	 */
	if (event->attr.inherit && gate->attr.enable_on_exec)
		coverage = gate->id << 1 | 1;

	return coverage << 3 | event->attr.remove_on_exec << 2 |
	       leader->attr.inherit_thread << 1 | event->attr.inherit;
}

static int plain_target(struct cqm_event *ce, struct cqm_target *target)
{
	struct perf_event *event = ce->event;
	u64 merge = FIELD_GET(CQM_CONFIG_MERGE, event->attr.config);
	struct task_struct *task = event->hw.target;

	if (event->attr.config & CQM_CONFIG_CPU_FILTER)
		return -EINVAL;

	if (merge) {
		target->kind = task ? CQM_MERGED_TASKS : CQM_MERGED_CPUS;
		target->cpu = -1;
		target->object = task_tgid(current);
		target->number = merge;
		ce->task_tag.merged = true;
	} else {
		target->kind = task ? CQM_TASK : CQM_CPU;
		target->cpu = event->cpu;
		target->object = task;
		target->number = task ? task_coverage(event) : 0;
	}

	return 0;
}

/* The css whose directory @file is, with a reference. -EBADF if it is no cgroup. */
static struct cgroup_subsys_state *cgroup_from_file(struct file *file)
{
#ifdef CONFIG_CGROUP_PERF
	return css_tryget_online_from_dir(file->f_path.dentry, &perf_event_cgrp_subsys);
#else
	return ERR_PTR(-EBADF);
#endif
}

/* For a cgroup, this takes a reference on the css. */
static int group_target(struct perf_event *event, struct file *file, struct cqm_target *target)
{
	struct cgroup_subsys_state *css;
	int rmid;

	target->cpu = event->attr.config & CQM_CONFIG_CPU_FILTER ? event->cpu : -1;

	css = cgroup_from_file(file);
	if (!IS_ERR(css)) {
		target->kind = CQM_CGROUP;
		target->object = css;
		event->task_group = css;
		return 0;
	}
	if (PTR_ERR(css) != -EBADF)
		return PTR_ERR(css);

	rmid = resctrl_lend_group(file);
	if (rmid < 0)
		return rmid;

	target->kind = CQM_GROUP;
	target->number = rmid;
	event->task_group = cqm_group_identity(rmid);

	return 0;
}

static int event_join(struct cqm_event *ce, const struct cqm_target *target)
{
	int err;

	guard(mutex)(&cqm_mutex);

	err = cqm_set_join(ce, target);
	if (err)
		return err;

	err = cqm_sum_join(ce);
	if (!err && (ce->event->attr.config & CQM_CONFIG_SUBTREE)) {
		ce->subtree = target->object;
		err = cqm_subtree_hold(ce->subtree);
	}
	if (err) {
		cqm_sum_leave(ce);
		cqm_set_leave(ce);
	}

	return err;
}

static int attach_locked(struct cqm_event *ce, struct file *file)
{
	struct perf_event *event = ce->event;
	struct cqm_target target = {};
	int err;

	if (!event->hw.target && (!cpu_online(event->cpu) || !per_cpu(cqm_home, event->cpu)))
		return -ENODEV;

	err = file ? group_target(event, file, &target) : plain_target(ce, &target);
	if (err)
		return err;

	if ((event->attr.config & CQM_CONFIG_SUBTREE) && target.kind != CQM_CGROUP)
		return -EINVAL;

	err = event_join(ce, &target);

	if (target.kind == CQM_CGROUP)
		css_put(target.object);

	return err;
}

static void wait_for_hotplug(struct callback_head *work)
{
	kfree(work);
	cpus_read_lock();
	cpus_read_unlock();
}

/*
 * perf_event_open() may hold pmus_srcu, and a CPU that goes offline may wait for
 * that to unregister an uncore PMU. So wait for hotplug outside the system call.
 */
static int restart_after_hotplug(void)
{
	struct callback_head *work = kzalloc_obj(*work);

	if (!work)
		return -ENOMEM;

	init_task_work(work, wait_for_hotplug);
	if (task_work_add(current, work, TWA_RESUME))
		kfree(work);

	return restart_syscall();
}

static void cqm_event_destroy(struct perf_event *event)
{
	struct cqm_event *ce = cqm_event(event);

	scoped_guard(mutex, &cqm_mutex) {
		list_del(&ce->sampled);
		if (ce->subtree)
			cqm_subtree_release(ce->subtree);
		cqm_sum_leave(ce);
		cqm_set_leave(ce);
	}
	kfree(ce);
}

static int cqm_event_fetch(struct perf_event *event, bool group)
{
	return group ? cqm_event_read_group(event) : cqm_event_read(event);
}

static void cqm_event_closing(struct perf_event *event)
{
	/* A monitor that has been dropped must not be read. */
	cqm_sample_stop(cqm_event(event));
	cqm_monitor_closing(cqm_event(event)->monitor);
}

static int cqm_event_attach(struct perf_event *event, int fd)
{
	struct file *file __free(fput) = fd == -1 ? NULL : fget(fd);
	struct cqm_event *ce;
	int err;

	if (fd != -1 && !file)
		return -EBADF;

	ce = kzalloc_obj(*ce);
	if (!ce)
		return -ENOMEM;

	ce->event = event;
	ce->cpu = event->cpu;
	ce->task_tag.gauge = cqm_counter_of(cqm_evt_of(event)) == CQM_OCCUPANCY;
	INIT_LIST_HEAD(&ce->sampled);

	if (resctrl_lend_trylock()) {
		err = attach_locked(ce, file);
		resctrl_lend_unlock();
	} else {
		err = restart_after_hotplug();
	}
	if (err) {
		kfree(ce);
		return err;
	}

	event->pmu_private = &ce->task_tag;
	event->destroy = cqm_event_destroy;

	return 0;
}

/* In a group with other PMUs' events. The counters never stop, so there is nothing to do. */
static int cqm_event_add(struct perf_event *event, int flags)
{
	return 0;
}

static void cqm_event_nop(struct perf_event *event, int flags)
{
}

/* A sample, which gets the count as the worker last left it. */
static void cqm_event_read_atomic(struct perf_event *event)
{
}

/* In the software context, so that it can share a group with any other PMU. */
static struct pmu cqm_pmu = {
	.task_ctx_nr	= perf_sw_context,
	.capabilities	= PERF_PMU_CAP_NO_INTERRUPT | PERF_PMU_CAP_TASK_GROUP |
			  PERF_PMU_CAP_PASSIVE | PERF_PMU_CAP_TAG,
	.attr_groups	= cqm_attr_groups,
	.event_init	= cqm_event_init,
	.attach		= cqm_event_attach,
	.fetch		= cqm_event_fetch,
	.set_counting	= cqm_event_set_counting,
	.reset		= cqm_event_reset,
	.keep_fresh	= cqm_sample_start,
	.closing	= cqm_event_closing,
	.retag		= resctrl_lend_reload,
	.cgroup_online	= cqm_cgroup_online,
	.cgroup_offline	= cqm_cgroup_offline,
	.add		= cqm_event_add,
	.del		= cqm_event_nop,
	.start		= cqm_event_nop,
	.stop		= cqm_event_nop,
	.read		= cqm_event_read_atomic,
};

static int __init cqm_init(void)
{
	int err = enable ? cqm_domains_init() : -ENODEV;

	if (err == -ENODEV || cqm_clustering_is_unknown() ||
	    cqm_cpu_is_clustered_wrongly(cpumask_first(cpu_online_mask)))
		return 0;

	cqm_tag_init(&cqm_failure_work);
	err = err ?: cqm_supply_init() ?: cqm_groups_init() ?: cqm_hotplug_init();
	if (!err) {
		resctrl_client_register(&cqm_resctrl_client);
		err = cqm_register_behind_links(&cqm_pmu, "intel_cqm");
	}
	err = err ?: cqm_cgroup_files_init();
	if (err) {
		pr_err("cannot register the PMU: %pe\n", ERR_PTR(err));
		return err;
	}

	pr_info("%zu L3 caches, %u RMIDs each, %u bytes per count:%s%s%s\n",
		list_count_nodes(&cqm_l3s), cqm_caps.nr_rmids, cqm_caps.resolution,
		cqm_caps.events & BIT(CQM_OCCUPANCY) ? " llc_occupancy" : "",
		cqm_caps.events & BIT(CQM_TOTAL) ? " total_bytes" : "",
		cqm_caps.events & BIT(CQM_LOCAL) ? " local_bytes" : "");
	cqm_log_errata();

	return 0;
}

/* After resctrl, which starts in a late_initcall(). */
late_initcall_sync(cqm_init);
