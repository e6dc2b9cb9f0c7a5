/* SPDX-License-Identifier: GPL-2.0 */
/* The processes or threads of a cgroup, or a process's threads, measured by perf events. */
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
	bool hidden;		/* it stands for tasks in another PID namespace */
	s64 cpu_ns;		/* in its life */

	/* The rest is private to tasks.c. */
	u64 start_time;
	s64 seen_at;		/* when /proc was last read */
	struct sentinel sentinel;
	struct thread_events *threads;
	int nr_threads;
	u16 merge;
	bool ended;		/* one of its events has failed for good */
	enum fault open_fault;
	s64 value[NR_EVENTS], read_at;
	enum fault fault[NR_EVENTS];
};

struct tasks {
	bool threads;	/* as against processes */
	int l3;		/* the one that is measured, or ALL_L3S */
	struct task *task;	/* by id */
	int nr;
	/* What the whole does that they do not. Its command is NULL while that is little. */
	struct task rest;
	s64 whole_read_at, lag;
};

/*
 * Make the list hold @ids, which are in order, and read them. @whole is the usage of
 * the cgroup or process that they make up, which was read at @whole_read_at.
 */
void tasks_update(struct tasks *tasks, const struct pids *ids, const struct usage *whole,
		  s64 whole_read_at);
/* Close all events, and leave the list empty. */
void tasks_clear(struct tasks *tasks);

struct task *tasks_find(const struct tasks *tasks, pid_t id);

#endif
