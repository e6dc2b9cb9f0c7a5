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
 *
 * The target is a task, a CPU, a cgroup or a resctrl group, and targets may
 * overlap in any way. A number is right or the read fails with an errno:
 * nothing is scaled or estimated. With more targets than RMIDs, bandwidth stays
 * whole and occupancy becomes a range. llc_occupancy fails while that is wide.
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

#include "event.h"

#undef MODULE_PARAM_PREFIX
#define MODULE_PARAM_PREFIX "intel_cqm."

static bool enable = true;
module_param(enable, bool, 0444);

struct resctrl_lend_caps cqm_caps __ro_after_init;
bool cqm_pooled __ro_after_init;

static bool l3_mask_is_valid(u64 mask)
{
	struct cqm_l3 *l3;

	cqm_for_each_l3(l3) {
		if (cqm_l3_in_mask(l3, mask))
			return true;
	}

	return false;
}

/* fork() is making @child, with the mutex of the forking task's context held. */
static void event_inherit(struct perf_event *child)
{
	struct perf_event *event;

	child->pmu_private = child->parent->pmu_private;
	WRITE_ONCE(cqm_event(child)->monitor->forked, true);

	if (!cqm_event(child)->gauge || READ_ONCE(cqm_event(child)->follows))
		return;

	list_for_each_entry(event, &current->perf_event_ctxp->tag_list, hw.tag_entry) {
		if (cqm_event(event) == cqm_event(child))
			child->hw.state = event->hw.state;
	}
}

static int cqm_event_init(struct perf_event *event)
{
	const struct perf_event_attr *attr = &event->attr;
	u32 counter = cqm_counter_of(FIELD_GET(CQM_CONFIG_EVENT, attr->config));
	int err;

	if (attr->type != event->pmu->type)
		return -ENOENT;

	/* This is fork(), which must not fail, and the credentials are the target's. */
	if (event->parent) {
		event_inherit(event);
		return 0;
	}

	/* First: after -EACCES perf tries again with exclude_kernel, and reports that error. */
	err = perf_allow_cpu();
	if (err)
		return err;

	if (counter >= CQM_EVT_END || !(cqm_caps.events & BIT(counter)))
		return -EINVAL;
	if (attr->config & ~(CQM_CONFIG_EVENT | CQM_CONFIG_CPU_FILTER | CQM_CONFIG_SUBTREE |
			     CQM_CONFIG_MERGE))
		return -EINVAL;
	if (!l3_mask_is_valid(attr->config1) || attr->config2)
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
	event->event_caps |= PERF_EV_CAP_SYNC;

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
		/* A thread that only a disabled gauge follows must add no bandwidth. */
		target->number = merge << 1 | ce->gauge;
	} else {
		target->kind = task ? CQM_TASK : CQM_CPU;
		target->cpu = event->cpu;
		target->object = task;
		target->number = task ? task_coverage(event) : 0;
	}

	return 0;
}

/* For a cgroup, this takes a reference on the css. */
static int group_target(struct perf_event *event, struct file *file, struct cqm_target *target)
{
	struct cgroup_subsys_state *css;
	int rmid;

	if (event->attr.config & CQM_CONFIG_MERGE)
		return -EINVAL;

	target->cpu = event->attr.config & CQM_CONFIG_CPU_FILTER ? event->cpu : -1;

	css = cqm_cgroup_get(file);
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

	err = cqm_team_join(ce, target);
	if (err)
		return err;

	err = cqm_allowance_join(ce);
	if (!err && (ce->event->attr.config & CQM_CONFIG_SUBTREE)) {
		ce->subtree = target->object;
		err = cqm_subtree_hold(ce->subtree);
	}
	if (err) {
		cqm_allowance_leave(ce);
		cqm_team_leave(ce);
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
		cqm_allowance_leave(ce);
		cqm_team_leave(ce);
	}
	kfree(ce);
}

static int cqm_event_sync(struct perf_event *event, unsigned int flags)
{
	struct cqm_event *ce = cqm_event(event);

	if (flags == PERF_SYNC_READ)
		return cqm_event_read(event);
	if (flags & PERF_SYNC_GROUP)
		return cqm_event_read_group(event);

	if (flags & PERF_SYNC_RESET) {
		cqm_event_reset(ce);
	} else if (flags & PERF_SYNC_CLOSE) {
		/* A monitor that has been dropped must not be read. */
		cqm_event_clear_sampled(ce);
		cqm_monitor_closing(ce->monitor);
	} else if (flags & PERF_SYNC_SAMPLED) {
		cqm_event_set_sampled(ce);
	} else {
		cqm_event_set_state(ce, flags);
		cqm_event_tag_cpu(ce);
	}

	return 0;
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
	ce->gauge = cqm_counter_of(FIELD_GET(CQM_CONFIG_EVENT, event->attr.config)) == CQM_OCCUPANCY;
	/* A sibling is told of its leader once it is in the group. */
	ce->leader_enabled = event->group_leader == event;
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

	event->pmu_private = ce;
	event->destroy = cqm_event_destroy;

	return event->attr.disabled ? 0 : cqm_event_sync(event, PERF_SYNC_ENABLE);
}

/* The counters never stop, and tag.c loads the RMID. There is nothing to schedule. */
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
	.capabilities	= PERF_PMU_CAP_NO_INTERRUPT | PERF_PMU_CAP_TASK_GROUP | PERF_PMU_CAP_TAG,
	.attr_groups	= cqm_attr_groups,
	.event_init	= cqm_event_init,
	.attach		= cqm_event_attach,
	.sync		= cqm_event_sync,
	.add		= cqm_event_add,
	.del		= cqm_event_nop,
	.start		= cqm_event_nop,
	.stop		= cqm_event_nop,
	.read		= cqm_event_read_atomic,
};

static int __init cqm_init(void)
{
	int err;

	if (!enable || resctrl_lend_caps(&cqm_caps))
		return 0;

	cqm_pooled = boot_cpu_data.x86_vendor != X86_VENDOR_INTEL;

	err = cqm_supply_init() ?: cqm_groups_init() ?: cqm_hotplug_init() ?:
	      cqm_cgroup_files_init() ?:
	      perf_pmu_register(&cqm_pmu, "intel_cqm", -1);
	if (err)
		pr_err("cannot register the PMU: %pe\n", ERR_PTR(err));

	return err;
}

/* After resctrl, which starts in a late_initcall(). */
late_initcall_sync(cqm_init);
