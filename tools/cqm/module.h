/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The driver as a module for an unpatched kernel. It can add no cgroup files, so a device
 * stands in for them. And it cannot share RMIDs with resctrl, so it gives way while that
 * monitors: all its counts end, and have to be started again.
 */
#ifndef CQMTOP_MODULE_H
#define CQMTOP_MODULE_H

#include "util.h"

/* The value of one of its perf events can be this old. */
#define MODULE_LAG	(20 * NSEC_PER_MSEC)

/* As pmu_watch_subtree(), but false with errno set on failure. Giving way is none. */
bool module_watch_subtree(int dir);
/* Try to start again after giving way. True if that has set all counts back to zero. */
bool module_resume(void);
bool module_has_given_way(void);

/* As a read of perf_event.cqm_stat in the cgroup @dir */
ssize_t module_read_stat(int dir, char *text, size_t size);

#endif
