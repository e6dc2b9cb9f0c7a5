// SPDX-License-Identifier: GPL-2.0
/*
 * perf_event.cqm_monitor and perf_event.cqm_stat: a cgroup's monitor with no
 * perf event on it.
 */

#include <linux/capability.h>
#include <linux/cgroup.h>
#include <linux/kstrtox.h>
#include <linux/seq_file.h>
#include <linux/slab.h>

#include "monitor.h"

/**
 * struct cqm_keeper - Keeps a cgroup monitored. Guarded by cqm_mutex.
 * @monitor:	the monitor, which events may have started earlier
 * @nr_l3s:	the size of @start. An L3 that appears later starts from zero.
 * @start:	the monitor's values when 1 was written
 */
struct cqm_keeper {
	struct cqm_monitor	*monitor;
	unsigned int		nr_l3s;
	struct {
		struct cqm_l3		*l3;
		struct cqm_reading	reading;
	} start[] __counted_by(nr_l3s);
};

static struct cqm_reading keeper_read(struct cqm_keeper *keeper, struct cqm_l3 *l3,
				      unsigned int events)
{
	struct cqm_scan scan = {
		.type	= CQM_SCAN_MONITOR,
		.which	= keeper->monitor->owner.id,
		.events	= events & cqm_caps.events,
	};

	cqm_scan_l3(l3, &scan);

	return scan.sum;
}

static int keep(struct cgroup_subsys_state *css)
{
	struct cqm_target target = { .kind = CQM_CGROUP, .cpu = -1, .object = css };
	unsigned int nr = list_count_nodes(&cqm_l3s);
	struct perf_cgroup *cgrp = cqm_perf_cgroup(css);
	struct cqm_keeper *keeper;
	struct cqm_monitor *m;
	struct cqm_l3 *l3;
	u32 evt;
	int err;

	if (cgrp->cqm_keeper)
		return 0;

	err = cqm_target_check(&target, cqm_caps.events);
	if (err)
		return err;

	keeper = kzalloc_flex(*keeper, start, nr);
	if (!keeper)
		return -ENOMEM;

	m = cqm_monitor_get(&target, NULL, NULL);
	if (IS_ERR(m)) {
		kfree(keeper);
		return PTR_ERR(m);
	}

	keeper->monitor = m;
	keeper->nr_l3s = nr;
	cqm_for_each_l3(l3) {
		struct cqm_reading now = keeper_read(keeper, l3, CQM_BANDWIDTH);

		/* A start that could not be read is a loss that comes after it. */
		cqm_for_each_evt(evt, now.failed)
			now.losses[evt]--;

		keeper->start[--nr].l3 = l3;
		keeper->start[nr].reading = now;
	}
	WRITE_ONCE(cgrp->cqm_keeper, keeper);

	return 0;
}

void cqm_cgroup_unkeep(struct cgroup_subsys_state *css)
{
	struct perf_cgroup *cgrp = cqm_perf_cgroup(css);
	struct cqm_keeper *keeper = cgrp->cqm_keeper;

	lockdep_assert_held(&cqm_mutex);

	if (!keeper)
		return;

	WRITE_ONCE(cgrp->cqm_keeper, NULL);
	cqm_monitor_put(keeper->monitor);
	kfree(keeper);
}

static u64 monitor_read(struct cgroup_subsys_state *css, struct cftype *cft)
{
	return !!READ_ONCE(cqm_perf_cgroup(css)->cqm_keeper);
}

/* RMIDs are the whole machine's, so owning a delegated cgroup is not enough. */
static bool may_write(struct file *file)
{
	return perfmon_capable() && (file_ns_capable(file, &init_user_ns, CAP_PERFMON) ||
				     file_ns_capable(file, &init_user_ns, CAP_SYS_ADMIN));
}

static ssize_t monitor_write(struct kernfs_open_file *of, char *buf, size_t size, loff_t off)
{
	unsigned int on;
	int err = 0;

	if (!may_write(of->file))
		return -EACCES;
	if (strlen(buf) != size || kstrtouint(strstrip(buf), 10, &on) || on > 1)
		return -EINVAL;

	resctrl_lend_lock();
	scoped_guard(mutex, &cqm_mutex) {
		if (on)
			err = keep(of_css(of));
		else
			cqm_cgroup_unkeep(of_css(of));
	}
	resctrl_lend_unlock();

	return err ?: size;
}

static int stat_show_l3(struct seq_file *seq, struct cqm_keeper *keeper, struct cqm_l3 *l3)
{
	struct cqm_reading now = keeper_read(keeper, l3, CQM_ALL_EVENTS), start = {};
	unsigned int i;
	u32 evt;

	for (i = 0; i < keeper->nr_l3s; i++) {
		if (keeper->start[i].l3 == l3)
			start = keeper->start[i].reading;
	}

	seq_printf(seq, "L3_%02d", l3->id);
	cqm_for_each_evt(evt, cqm_caps.events) {
		if ((now.failed & BIT(evt)) || now.losses[evt] != start.losses[evt])
			return -EIO;
		seq_printf(seq, " %s=%llu", cqm_evt_names[evt], now.bytes[evt] - start.bytes[evt]);
	}
	seq_putc(seq, '\n');

	return 0;
}

static int stat_show(struct seq_file *seq, void *v)
{
	struct cqm_keeper *keeper;
	struct cqm_l3 *l3;
	int err;

	err = perf_allow_cpu();
	if (err)
		return err;

	guard(mutex)(&cqm_mutex);

	keeper = cqm_perf_cgroup(seq_css(seq))->cqm_keeper;
	if (!keeper)
		return -ENODATA;

	/* An L3 that has gone offline keeps its line, so that a sum never drops. */
	cqm_for_each_l3(l3) {
		if (!err)
			err = stat_show_l3(seq, keeper, l3);
	}

	if (!READ_ONCE(keeper->monitor->owner.error))
		return err;

	cqm_monitor_stop(keeper->monitor, 0);

	return keeper->monitor->owner.error;
}

#define CQM_CGROUP_FILES {							\
	{ .name = "cqm_monitor", .read_u64 = monitor_read, .write = monitor_write }, \
	{ .name = "cqm_stat", .seq_show = stat_show },				\
	{ }									\
}

static struct cftype v1_files[] = CQM_CGROUP_FILES;
static struct cftype v2_files[] = CQM_CGROUP_FILES;

int __init cqm_cgroup_files_init(void)
{
	return cgroup_add_legacy_cftypes(&perf_event_cgrp_subsys, v1_files) ?:
	       cgroup_add_dfl_cftypes(&perf_event_cgrp_subsys, v2_files);
}
