// SPDX-License-Identifier: GPL-2.0
/*
 * perf_event.cqm_monitor, perf_event.cqm_subtree and perf_event.cqm_stat: a
 * cgroup's monitor with no perf event on it.
 */

#include <linux/capability.h>
#include <linux/cgroup.h>
#include <linux/kstrtox.h>
#include <linux/seq_file.h>

#include "cgroup_files.h"
#include "kept.h"
#include "tolerance.h"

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

static void put_traffic(struct seq_file *seq, const char *key, const struct cqm_reading *now,
			u32 evt)
{
	const struct cqm_traffic *traffic = &now->traffic;
	u64 bytes = traffic->bytes[cqm_bw(evt)];

	if ((cqm_caps.events & ~now->failed & BIT(evt)) && !traffic->losses[cqm_bw(evt)] &&
	    cqm_traffic_excess(bytes, traffic->below + traffic->above) <= READ_ONCE(cqm_tolerance))
		seq_put_decimal_ull(seq, key, bytes);
}

/* A plain key whose value might not be right is left out. */
static void stat_show_l3(struct seq_file *seq, struct cqm_kept *kept, struct cqm_l3 *l3)
{
	struct cqm_reading now = cqm_kept_read(kept, l3);
	bool occupancy = cqm_caps.events & ~now.failed & BIT(CQM_OCCUPANCY);
	u64 total = now.traffic.bytes[cqm_bw(CQM_TOTAL)];

	seq_printf(seq, "L3_%02d", l3->id);
	if (occupancy && now.widest <= READ_ONCE(cqm_tolerance))
		seq_put_decimal_ull(seq, " llc_occupancy=", now.held.least);
	put_traffic(seq, " total_bytes=", &now, CQM_TOTAL);
	put_traffic(seq, " local_bytes=", &now, CQM_LOCAL);
	if (occupancy) {
		seq_put_decimal_ull(seq, " llc_occupancy_min=", now.held.least);
		seq_put_decimal_ull(seq, " llc_occupancy_max=", now.held.most);
	}
	if (cqm_caps.events & BIT(CQM_TOTAL)) {
		seq_put_decimal_ull(seq, " total_bytes_min=", total - now.traffic.below);
		seq_put_decimal_ull(seq, " total_bytes_max=", total + now.traffic.above);
		seq_put_decimal_ull(seq, " total_bytes_estimate=", total);
	}
	if (cqm_caps.events & BIT(CQM_LOCAL))
		seq_put_decimal_ull(seq, " local_bytes_estimate=",
				    now.traffic.bytes[cqm_bw(CQM_LOCAL)]);
	if (cqm_caps.events & CQM_BANDWIDTH)
		seq_put_decimal_ull(seq, " losses=", now.traffic.losses[CQM_ANY_LOSS]);
	seq_putc(seq, '\n');
}

static int stat_show(struct seq_file *seq, void *v)
{
	struct cgroup_subsys_state *css = seq_css(seq);
	struct cqm_l3 *l3;
	int err;

	err = perf_allow_cpu();
	if (err)
		return err;

	guard(mutex)(&cqm_mutex);

	err = cqm_kept_error(css);
	if (err)
		return err;

	/* An L3 that has gone offline keeps its line, so that a sum never drops. */
	cqm_for_each_l3(l3)
		stat_show_l3(seq, cqm_cgroup(css)->kept, l3);

	return cqm_kept_error(css);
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
