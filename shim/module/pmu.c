// SPDX-License-Identifier: GPL-2.0
/*
 * The PMU, for the stock perf core. The series' pmu.c says what its events are.
 */

#include <linux/delay.h>
#include <linux/device.h>
#include <linux/module.h>
#include <linux/sched/signal.h>

#include <asm/syscall.h>

#include "event/kept.h"
#include "event/open.h"
#include "event/set.h"
#include "event/tolerance.h"
#include "links.h"
#include "module.h"
#include "sysfs.h"

#define NR_PERF_EVENT_OPEN_IA32	336

/*
 * Get the cgroup's fd from the system call, or -1 for none. The core sets the event's cgroup
 * only after event_init(), and by then we could neither sleep nor refuse.
 */
static int cgroup_argument(int *fd)
{
	struct pt_regs *regs = current_pt_regs();
	unsigned long args[6];

	/* The kernel's own counters have no way to report a failed read. */
	if ((current->flags & PF_KTHREAD) ||
	    (syscall_get_nr(current, regs) & ~__X32_SYSCALL_BIT) !=
	    (in_ia32_syscall() ? NR_PERF_EVENT_OPEN_IA32 : __NR_perf_event_open))
		return -EOPNOTSUPP;

	syscall_get_arguments(current, regs, args);
	*fd = args[4] & PERF_FLAG_PID_CGROUP ? (int)args[1] : -1;

	return 0;
}

#ifdef HAS_PMU_CONTEXTS

static int prepare_context(struct task_struct *task)
{
	return 0;
}

static void check_context(struct perf_event *event)
{
}

#else

/*
 * Before Linux 6.2 a task's context points, for as long as the task or its children live, to
 * the PMU of the event that made it. That must not be ours, which can be unloaded.
 */
static int prepare_context(struct task_struct *task)
{
	struct perf_event_attr attr = {
		.type		= PERF_TYPE_SOFTWARE,
		.size		= sizeof(attr),
		.config		= PERF_COUNT_SW_DUMMY,
		.disabled	= 1,
	};
	struct perf_event *dummy;

	if (!task || cqm_context_of(task))
		return 0;

	dummy = perf_event_create_kernel_counter(&attr, -1, task, NULL, NULL);

	return IS_ERR(dummy) ? PTR_ERR(dummy) : perf_event_release_kernel(dummy);
}

/* The exec of a setuid program drops the context, and may have come right after that. */
static void check_context(struct perf_event *event)
{
	if (event->ctx && event->ctx->pmu == event->pmu) {
		pr_warn("a task still refers to the module, so it cannot be unloaded\n");
		__module_get(THIS_MODULE);
	}
}

#endif

/* As cqm_event_close(), with the monitor's other fds paused for no longer than they must be. */
static void close_fd(struct cqm_event *ce)
{
	guard(mutex)(&cqm_mutex);

	if (ce->subtree)
		cqm_subtree_release(cqm_event_cgroup(ce));
	cqm_sum_leave(ce);

	cqm_fd_leaving(ce);
	cqm_counting_pause(ce->monitor);
	cqm_set_leave(ce);
	cqm_counting_resume();
}

static void cqm_event_destroy(struct perf_event *event)
{
	struct cqm_fd *fd = cqm_fd_of(event);

	check_context(event);

	scoped_guard(mutex, &cqm_fds_mutex) {
		cqm_fd_closing(fd);
		list_del(&fd->node);
		close_fd(&fd->ce);
	}

	kfree(fd);
	cqm_probes_put();
}

static int open_locked(struct cqm_fd *fd, struct cgroup_subsys_state *css)
{
	struct cqm_target target = {};
	struct cqm_event *ce = &fd->ce;
	int err = css ? cqm_cgroup_make_known(css) : 0;

	if (css) {
		target.kind = CQM_CGROUP;
		target.object = css;
		ce->task_group = css;
	}

	err = err ?: cqm_event_open(ce, &target);
	if (err)
		return err;

	/* Enabling it cannot sleep, and so can only change the tag: see tag_cpu(). */
	if (!ce->event->hw.target && (target.kind == CQM_MERGED_CPUS || ce->task_tag.sum)) {
		guard(mutex)(&cqm_mutex);
		ce->tag.group = CQM_NO_TASKS;
		cqm_tag_cpu(&ce->tag, ce->cpu, true, 0);
	}

	ce->event->pmu_private = &ce->task_tag;
	ce->event->destroy = cqm_event_destroy;
	cqm_refresh_add(fd);

	return 0;
}

/* The core holds pmus_srcu, for which a CPU that goes offline may wait. So we must not. */
static int try_open(struct cqm_fd *fd, struct cgroup_subsys_state *css)
{
	int err = cqm_probes_try_get();

	if (err)
		return err;

	if (resctrl_lend_trylock()) {
		err = open_locked(fd, css);
		resctrl_lend_unlock();
	} else {
		fsleep(USEC_PER_MSEC);
		err = -EAGAIN;
	}
	if (err)
		cqm_probes_put();

	return err;
}

static int open_fd(struct perf_event *event, struct cgroup_subsys_state *css)
{
	struct cqm_fd *fd = kzalloc_obj(*fd);
	int err;

	if (!fd)
		return -ENOMEM;

	fd->ce.event = event;
	fd->opener = task_tgid(current);

	/* BPF cannot be told of a failure. On a CPU this bit does nothing but keep BPF away. */
	if (!event->hw.target)
		event->attr.inherit = 1;

	err = try_open(fd, css);
	if (err)
		kfree(fd);

	return err == -EAGAIN ? restart_syscall() : err;
}

static int cqm_event_init(struct perf_event *event)
{
	struct cgroup_subsys_state *css = NULL;
	int err, cgroup_fd;

	if (event->attr.type != event->pmu->type)
		return -ENOENT;

	/* This is fork(), which must not fail, and the credentials are the target's. */
	if (event->parent) {
		cqm_event_inherit(event);
		return 0;
	}

	if (!perfmon_capable())
		return -EACCES;
	/* The group could be scheduled out while we count on, and tools would scale our count. */
	if (event->group_leader->pmu != event->pmu)
		return -EINVAL;

	err = cqm_event_check(event) ?: cgroup_argument(&cgroup_fd) ?:
	      prepare_context(event->hw.target);
	if (err)
		return err;

	if (cgroup_fd != -1) {
		css = cqm_cgroup_from_fd(cgroup_fd);
		if (IS_ERR(css))
			return PTR_ERR(css) == -ENODEV ? -ENOENT : PTR_ERR(css);
	}

	err = open_fd(event, css);
	if (css)
		css_put(css);

	return err;
}

static int cqm_event_add(struct perf_event *event, int flags)
{
	cqm_fd_sched_in(event);

	return 0;
}

static void cqm_event_del(struct perf_event *event, int flags)
{
	cqm_fd_sched_out(event);
}

/* The counters never stop. */
static void cqm_event_nop(struct perf_event *event, int flags)
{
}

/* In the software context, which is never multiplexed. */
struct pmu cqm_pmu = {
	.module		= THIS_MODULE,
	.task_ctx_nr	= perf_sw_context,
	.capabilities	= PERF_PMU_CAP_NO_INTERRUPT,
	.attr_groups	= cqm_attr_groups,
	.event_init	= cqm_event_init,
	.add		= cqm_event_add,
	.del		= cqm_event_del,
	.start		= cqm_event_nop,
	.stop		= cqm_event_nop,
	.read		= cqm_fd_read_here,
};

/* /sys/devices/intel_cqm: see links.c. */
static struct device *folder;

#ifdef HAS_PMU_PARENT

static int __init register_in_folder(void)
{
	cqm_pmu.parent = folder;

	return perf_pmu_register(&cqm_pmu, "intel_cqm", -1);
}

#else

/* This core makes the PMU's device at the folder's own path. */
static int __init register_in_folder(void)
{
	int err = device_rename(folder, "intel_cqm.new") ?:
		  perf_pmu_register(&cqm_pmu, "intel_cqm", -1);

	if (err)
		return err;

	err = device_move(cqm_pmu.dev, folder, DPM_ORDER_NONE) ?:
	      device_rename(folder, "intel_cqm");
	if (err)
		perf_pmu_unregister(&cqm_pmu);

	return err;
}

#endif

/* The last step of loading, as an open event holds the module. */
int __init cqm_pmu_init(void)
{
	int err;

	folder = root_device_register("intel_cqm");
	if (IS_ERR(folder))
		return PTR_ERR(folder);

	err = register_in_folder();
	if (err)
		root_device_unregister(folder);
	else if (cqm_link_files(&cqm_pmu))
		pr_warn("cannot fill /sys/devices/intel_cqm\n");

	return err;
}

void cqm_pmu_exit(void)
{
	perf_pmu_unregister(&cqm_pmu);
	root_device_unregister(folder);
}
