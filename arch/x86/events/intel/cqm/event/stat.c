// SPDX-License-Identifier: GPL-2.0
/*
 * The values of a kept cgroup as text, with a line for each L3.
 */

#include <linux/seq_file.h>

#include "kept.h"
#include "stat.h"
#include "tolerance.h"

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

int cqm_stat_show(struct seq_file *seq, struct cgroup_subsys_state *css)
{
	struct cqm_l3 *l3;
	int err;

	guard(mutex)(&cqm_mutex);

	err = cqm_kept_error(css);
	if (err)
		return err;

	/* An L3 that has gone offline keeps its line, so that a sum never drops. */
	cqm_for_each_l3(l3)
		stat_show_l3(seq, cqm_cgroup(css)->kept, l3);

	return cqm_kept_error(css);
}
