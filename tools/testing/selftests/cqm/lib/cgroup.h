/* SPDX-License-Identifier: GPL-2.0 */
/* Cgroups with the perf_event controller, on either hierarchy. */
#ifndef CQM_CGROUP_H
#define CQM_CGROUP_H

#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

/* In shared memory, so a worker can use one that was made after it. */
struct cgroup {
	char path[256];
	int fd;		/* the directory, in the process that made it */
	pid_t owner;	/* that process */
};

/*
 * Move the controller to cgroup @version (1 or 2) and return the root. NULL if
 * somebody else holds it on v1.
 */
struct cgroup *cgroup_root(int version);
/* Undo cgroup_root(1), if it was called. Call cgroups_remove() first. */
void cgroup_leave_v1(void);
struct cgroup *cgroup_new(const struct cgroup *parent, const char *name);
/* A new fd of the directory. */
int cgroup_open(const struct cgroup *cgroup);
/* Move a process with all its threads. */
void cgroup_enter(const struct cgroup *cgroup, pid_t pid);
/* Remove an empty cgroup and close its fd. */
void cgroup_remove(struct cgroup *cgroup);
/* Remove all that cgroup_new() made, once their processes have died. */
void cgroups_remove(void);

/* Write perf_event.cqm_monitor. Returns 0 or -errno. */
int cgroup_monitor(const struct cgroup *cgroup, const char *text);
/* The same for perf_event.cqm_subtree. */
int cgroup_subtree(const struct cgroup *cgroup, const char *text);
/*
 * The value of @key in perf_event.cqm_stat for @l3 or ALL_L3S, or -errno. It is
 * -ENOKEY if any of those lines leaves the key out.
 */
int64_t cgroup_stat(const struct cgroup *cgroup, int l3, const char *key);
/* The same from the file's @text, which is cut into lines. */
int64_t stat_value(char *text, int l3, const char *key);

#endif
