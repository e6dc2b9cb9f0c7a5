/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The values of a kept cgroup as text.
 */
#ifndef _CQM_STAT_H
#define _CQM_STAT_H

struct cgroup_subsys_state;
struct seq_file;

/* The text is void if this returns an errno. */
int cqm_stat_show(struct seq_file *seq, struct cgroup_subsys_state *css);

#endif /* _CQM_STAT_H */
