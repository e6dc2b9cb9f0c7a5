/* SPDX-License-Identifier: GPL-2.0 */
/* Where in the file system the cgroup is that the user named. */
#ifndef CQMTOP_MOUNTS_H
#define CQMTOP_MOUNTS_H

#include <stdbool.h>

struct place {
	char *dir;	/* its directory, in the hierarchy that has the perf_event controller */
	char *path;	/* as in /proc/PID/cgroup */
	bool v1;
	char *cpu_dir;	/* the directory that has its CPU time, or NULL */
};

/*
 * @name is a directory, a path as in /proc/PID/cgroup on the host, or NULL for the
 * whole machine. Dies if there is no such cgroup in view.
 */
struct place find_cgroup(const char *name);

#endif
