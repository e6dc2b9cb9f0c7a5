/* SPDX-License-Identifier: GPL-2.0 */
/* What /proc says of a task. */
#ifndef CQMTOP_PROC_H
#define CQMTOP_PROC_H

#include "util.h"

struct pids {
	pid_t *pid;
	int nr;
	bool hidden;	/* there are, or may be, more in another PID namespace */
};

/* Put them in order, each once. */
void pids_sort(struct pids *pids);
/* @pids must be in order. */
bool pids_have(const struct pids *pids, pid_t pid);

/* 0 if the thread has gone */
pid_t proc_process_of(pid_t tid);

/* A cgroup does not list a thread that has exited, but /proc may. */
bool proc_is_alive(pid_t tid);

struct proc_stat {
	char command[64];	/* not yet escaped */
	s64 cpu_ns;
	u64 start_time;		/* tells it from an earlier task with the same id */
};

/* Of one thread, or of the whole process. False if it has gone. */
bool proc_stat(pid_t id, bool thread, struct proc_stat *stat);

/* These return a new string, or NULL if there is none. */
char *proc_command(pid_t pid);
/* "gold", or "gold/db" for a monitor group, or "/db" for one of the default group */
char *proc_resctrl_group(pid_t tid);

/* Are we in another namespace than the one that the machine booted with? */
bool proc_in_pid_namespace(void);
bool proc_in_cgroup_namespace(void);

/* In order. The caller frees .pid. */
struct pids proc_threads(pid_t pid);

#endif
