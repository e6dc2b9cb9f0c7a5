/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The files that each cgroup gets.
 */
#ifndef _CQM_CGROUP_FILES_H
#define _CQM_CGROUP_FILES_H

#include <linux/init.h>

#ifdef CONFIG_CGROUP_PERF
int cqm_cgroup_files_init(void);
#else
static inline int cqm_cgroup_files_init(void) { return 0; }
#endif

#endif /* _CQM_CGROUP_FILES_H */
