// SPDX-License-Identifier: GPL-2.0
/*
 * perf_event.cqm_monitor, perf_event.cqm_subtree and perf_event.cqm_stat: a
 * cgroup's monitor with no perf event on it.
 */

#include <linux/capability.h>
#include <linux/cgroup.h>
#include <linux/kstrtox.h>
#include <linux/seq_file.h>

#include "event/kept.h"
#include "event/stat.h"
#include "cgroup_files.h"

static u64 switch_read(struct cgroup_subsys_state *css, struct cftype *cft)
{
	struct cqm_kept *kept;

	guard(mutex)(&cqm_mutex);

	kept = cqm_cgroup(css)->kept;

	return kept && kept->switches[cft->private];
}

/* RMIDs are the whole machine's, so owning a delegated cgroup is not enough. */
static bool may_write(struct file *file)
{
	return perfmon_capable() && (file_ns_capable(file, &init_user_ns, CAP_PERFMON) ||
				     file_ns_capable(file, &init_user_ns, CAP_SYS_ADMIN));
}

static ssize_t switch_write(struct kernfs_open_file *of, char *buf, size_t size, loff_t off)
{
	unsigned int on;
	int err;

	if (!may_write(of->file))
		return -EACCES;
	if (strlen(buf) != size || kstrtouint(strstrip(buf), 10, &on) || on > 1)
		return -EINVAL;

	resctrl_lend_lock();
	scoped_guard(mutex, &cqm_mutex)
		err = cqm_kept_switch(of_css(of), of_cft(of)->private, on);
	resctrl_lend_unlock();

	return err ?: size;
}

static int stat_show(struct seq_file *seq, void *v)
{
	return perf_allow_cpu() ?: cqm_stat_show(seq, seq_css(seq));
}

#define CQM_SWITCH_FILE(_name, _which) \
	{ .name = _name, .read_u64 = switch_read, .write = switch_write, .private = _which }

#define CQM_CGROUP_FILES {					\
	CQM_SWITCH_FILE("cqm_monitor", CQM_SWITCH_MONITOR),	\
	CQM_SWITCH_FILE("cqm_subtree", CQM_SWITCH_SUBTREE),	\
	{ .name = "cqm_stat", .seq_show = stat_show },		\
	{ }							\
}

static struct cftype v1_files[] = CQM_CGROUP_FILES;
static struct cftype v2_files[] = CQM_CGROUP_FILES;

int __init cqm_cgroup_files_init(void)
{
	return cgroup_add_legacy_cftypes(&perf_event_cgrp_subsys, v1_files) ?:
	       cgroup_add_dfl_cftypes(&perf_event_cgrp_subsys, v2_files);
}
