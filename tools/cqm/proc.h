/* SPDX-License-Identifier: GPL-2.0 */
/* What /proc says of a task. */
#ifndef CQMTOP_PROC_H
#define CQMTOP_PROC_H

#include "util.h"

struct pids {
	pid_t *pid;
	int nr;
};

/* Put them in order, each once. */
void pids_sort(struct pids *pids);
/* @pids must be in order. */
bool pids_have(const struct pids *pids, pid_t pid);

/* 0 if the thread has gone */
pid_t proc_process_of(pid_t tid);

struct proc_stat {
	char command[64];	/* not yet escaped */
	s64 cpu_ns;
	u64 start_time;		/* tells it from an earlier task with the same id */
};

/* Of the thread @tid, or of the whole process if that is 0. False if it has gone. */
bool proc_stat(pid_t pid, pid_t tid, struct proc_stat *stat);

/* These return a new string for the terminal, or NULL if there is none. */
char *proc_command(pid_t pid);
/* "gold", or "gold/db" for a monitor group, or "/db" for one of the default group */
char *proc_resctrl_group(pid_t tid);

/* In order. The caller frees .pid. */
struct pids proc_threads(pid_t pid);

#endif
