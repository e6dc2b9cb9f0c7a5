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
 * overlap, up to a limit for each thread. Counts are in the hardware's units, and
 * interrupts count for whatever they interrupt. DMA is not counted, nor on most
 * processors what only an L2 holds, and there a line may count for the task that
 * hit it. AMD's local_bytes has no write-backs. Some processors have errata of
 * unknown size: see quirks.c.
 *
 * With more targets than RMIDs, some are known only within bounds. Events 1 to 3
 * then may be off by a tolerance, and past that fail with an errno, unless the
 * estimate attribute asks for bandwidth all the same.
 *
 * The counters belong to the cache. They raise no interrupt and cannot tell
 * user from kernel, so there is no sampling and no exclude bit. Occupancy is a
 * side channel and RMIDs are few, so a task's event needs the same right as a
 * CPU's.
 *
 * Documentation/arch/x86/intel_cqm.rst opens with the tolerances.
 */

#include <linux/cgroup.h>
#include <linux/cpu.h>
#include <linux/device.h>
#include <linux/file.h>
#include <linux/moduleparam.h>
#include <linux/sched/signal.h>
#include <linux/slab.h>
#include <linux/task_work.h>

#include "event/kept.h"
#include "event/open.h"
#include "event/sample.h"
#include "machine/base.h"
#include "machine/quirks.h"
#include "machine/supply.h"
#include "cgroup_files.h"
#include "hotplug.h"
#include "links.h"
#include "resctrl_ops.h"
#include "sysfs.h"

static bool enable = true;
module_param(enable, bool, 0444);

static int cqm_event_init(struct perf_event *event)
{
	if (event->attr.type != event->pmu->type)
		return -ENOENT;

	/* This is fork(), which must not fail, and the credentials are the target's. */
	if (event->parent) {
		cqm_event_inherit(event);
		return 0;
	}

	/* First: after -EACCES perf tries again with exclude_kernel, and reports that error. */
	return perf_allow_cpu() ?: cqm_event_check(event);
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

static int attach_locked(struct cqm_event *ce, struct file *file)
{
	struct perf_event *event = ce->event;
	struct cqm_target target = {};
	int err;

	err = file ? group_target(event, file, &target) : 0;
	if (err)
		return err;

	ce->task_group = event->task_group;
	err = cqm_event_open(ce, &target);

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

	cqm_sample_stop(ce);
	cqm_event_close(ce);
	kfree(ce);
}

static int cqm_event_fetch(struct perf_event *event, bool group)
{
	return group ? cqm_event_read_group(event) : cqm_event_read(event);
}

static void cqm_event_notify(struct perf_event *event, enum perf_passive_change change)
{
	switch (change) {
	case PERF_PASSIVE_START:
	case PERF_PASSIVE_STOP:
		cqm_event_set_counting(event, change == PERF_PASSIVE_START);
		break;
	case PERF_PASSIVE_RESET:
		cqm_event_reset(event);
		break;
	case PERF_PASSIVE_SAMPLED:
		cqm_sample_start(event);
		break;
	case PERF_PASSIVE_CLOSING:
		/* A monitor that has been dropped must not be read. */
		cqm_sample_stop(cqm_event(event));
		cqm_monitor_closing(cqm_event(event)->monitor);
		break;
	}
}

static void cqm_notify_cgroup(struct cgroup_subsys_state *css, bool online)
{
	if (online)
		cqm_cgroup_online(css);
	else
		cqm_cgroup_offline(css);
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
	.capabilities	= PERF_PMU_CAP_NO_INTERRUPT,
	.attr_groups	= cqm_attr_groups,
	.event_init	= cqm_event_init,
	.attach		= cqm_event_attach,
	.fetch		= cqm_event_fetch,
	.notify		= cqm_event_notify,
	.retag		= resctrl_lend_reload,
	.notify_cgroup	= cqm_notify_cgroup,
	.add		= cqm_event_add,
	.del		= cqm_event_nop,
	.start		= cqm_event_nop,
	.stop		= cqm_event_nop,
	.read		= cqm_event_read_atomic,
};

/* In a folder of links to its own files: see links.c. */
static int __init register_pmu(void)
{
	int err;

	cqm_pmu.parent = root_device_register("intel_cqm");
	if (IS_ERR(cqm_pmu.parent))
		return PTR_ERR(cqm_pmu.parent);

	err = perf_pmu_register(&cqm_pmu, "intel_cqm", -1);
	if (err) {
		root_device_unregister(cqm_pmu.parent);
		return err;
	}

	/* The core cannot let go of this PMU, and perf needs no link. */
	if (cqm_link_files(&cqm_pmu))
		pr_warn("cannot fill /sys/devices/intel_cqm\n");

	return 0;
}

/* By default each L3 gets a pool of threads. Our few work items serve the whole machine. */
static int __init use_one_worker_pool(void)
{
	struct workqueue_attrs *attrs = alloc_workqueue_attrs();
	int err;

	if (!attrs)
		return -ENOMEM;

	attrs->nice = MIN_NICE;
	attrs->affn_scope = WQ_AFFN_SYSTEM;
	err = apply_workqueue_attrs(cqm_wq, attrs);
	free_workqueue_attrs(attrs);

	return err;
}

static int __init cqm_init(void)
{
	int err = enable ? cqm_domains_init() : -ENODEV;

	if (err == -ENODEV || cqm_clustering_is_unknown() ||
	    cqm_cpu_is_clustered_wrongly(cpumask_first(cpu_online_mask)))
		return 0;

	cqm_tag_init(&cqm_failure_work);
	err = err ?: use_one_worker_pool();
	err = err ?: cqm_supply_init() ?: cqm_groups_init() ?: cqm_hotplug_init();
	if (!err) {
		resctrl_client_register(&cqm_resctrl_client);
		err = register_pmu();
	}
	err = err ?: cqm_cgroup_files_init();
	if (err) {
		pr_err("cannot register the PMU: %pe\n", ERR_PTR(err));
		return err;
	}

	cqm_log_domains();
	cqm_log_errata();

	return 0;
}

/* After resctrl, which starts in a late_initcall(). */
late_initcall_sync(cqm_init);
