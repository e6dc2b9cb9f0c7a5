// SPDX-License-Identifier: GPL-2.0
/*
 * Cgroups as targets. A monitor hangs on its cgroup, where a context switch
 * finds it on the way from the task's cgroup to the root.
 */

#include <linux/cgroup.h>
#include <linux/fs.h>
#include <linux/intel_cqm.h>

#include "monitor.h"

/* The css whose directory @file is, with a reference. -EBADF if it is no cgroup. */
struct cgroup_subsys_state *cqm_cgroup_get(struct file *file)
{
	return css_tryget_online_from_dir(file->f_path.dentry, &perf_event_cgrp_subsys);
}

void cqm_cgroup_publish(const struct cqm_target *target, struct cqm_monitor *m)
{
	struct perf_cgroup *cgrp = cqm_perf_cgroup(target->object);
	struct cqm_monitor **slot = &cgrp->cqm_monitor;

	if (target->cpu >= 0)
		slot = &per_cpu_ptr(cgrp->info, target->cpu)->cqm_monitor;

	/* Pairs with the dependent loads in tag.c. */
	smp_store_release(slot, m);
}

/* @css is new, and has no task yet. */
void intel_cqm_cgroup_online(struct cgroup_subsys_state *css)
{
	guard(mutex)(&cqm_mutex);

	cqm_keeper_add(css);
}

void intel_cqm_cgroup_offline(struct cgroup_subsys_state *css)
{
	struct cqm_monitor *m;
	unsigned long id;

	guard(mutex)(&cqm_mutex);

	cqm_keeper_remove(css);

	/* The events of a removed cgroup stay right: it has no tasks. */
	if (!(css->cgroup->self.flags & CSS_ONLINE))
		return;

	/* This one has, but the controller has moved to a v1 hierarchy. */
	xa_for_each(&cqm_monitors, id, m) {
		if (m->target.object == css)
			cqm_monitor_stop(m, -ENODEV);
	}
}
