/* SPDX-License-Identifier: GPL-2.0 */
/* The processes of a cgroup, or the threads of a process, measured with perf events. */
#ifndef CQMTOP_TASKS_H
#define CQMTOP_TASKS_H

#include "figure.h"
#include "pmu.h"
#include "proc.h"
#include "sentinel.h"

/* The events on one thread; -1 for those that the processor lacks */
struct thread_events {
	int fd[NR_EVENTS];
};

struct task {
	pid_t id;
	char *command, *resctrl;
	struct usage usage;
	struct history history;
	s64 cpu_ns;		/* in its life */

	/* The rest is private to tasks.c. */
	u64 start_time;
	s64 seen_at;		/* when /proc was last read */
	struct sentinel sentinel;
	struct thread_events *threads;
	int nr_threads;
	u16 merge;
	enum fault open_fault;
	s64 value[NR_EVENTS], read_at;
	enum fault fault[NR_EVENTS];
};

struct tasks {
	pid_t process;	/* whose threads these are, or 0 if they are processes */
	int l3;		/* the one that is measured, or ALL_L3S */
	struct task *task;	/* by id */
	int nr;
};

/*
 * Make the list hold @ids, which are in order, and read them. @whole is the
 * occupancy of the cgroup or process that they make up.
 */
void tasks_update(struct tasks *tasks, const struct pids *ids, struct figure whole);
/* Close all events, and leave the list empty. */
void tasks_clear(struct tasks *tasks);

struct task *tasks_find(const struct tasks *tasks, pid_t id);

#endif
