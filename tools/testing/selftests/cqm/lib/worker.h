/* SPDX-License-Identifier: GPL-2.0 */
/* Processes and threads that make memory traffic on command. */
#ifndef CQM_WORKER_H
#define CQM_WORKER_H

#include <semaphore.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <sys/types.h>

#include "memory.h"

struct cgroup;

/*
 * A worker sleeps between commands. Every call here returns when the worker has
 * finished, unless it says otherwise. The structure is in shared
 * memory. A worker dies with the thread that started it or its first ancestor.
 */
struct worker {
	pid_t pid, tid;
	atomic_llong bytes;	/* read so far; current while it runs */
	int node;		/* whose pool it reads; at first LOCAL_NODE */
	struct region *region;	/* if set, read in place of the pool */

	/* The rest is private to worker.c. */
	void (*fn)(struct worker *w, long arg);
	long arg;
	sem_t go, done;
	atomic_bool stop;
	int64_t fill_pos, fill_bytes;
	struct worker *child;
	pid_t owner;
	int cpu;
};

/* Start a process, or a thread of the caller, on @cpu or ANY_CPU. */
struct worker *worker_start(int cpu);
struct worker *worker_start_thread(int cpu);
/* Have @parent start a process, a thread, or a process by CLONE_INTO_CGROUP. */
struct worker *worker_fork(struct worker *parent, int cpu);
struct worker *worker_fork_thread(struct worker *parent, int cpu);
struct worker *worker_fork_into(struct worker *parent, int cpu, const struct cgroup *cgroup);

void worker_move(struct worker *w, int cpu);

/* Read @bytes that miss the cache. Returns @bytes. */
int64_t worker_stream(struct worker *w, int64_t bytes);
/* The same, and remember the lines: worker_reread() then hits on them. */
int64_t worker_fill(struct worker *w, int64_t bytes);
void worker_reread(struct worker *w);
/* Write to @bytes of memory that is not cached, so that write-backs follow. */
void worker_write(struct worker *w, int64_t bytes);

/* worker_stream() in two halves, to run several workers at once. */
void worker_begin(struct worker *w, int64_t bytes);
void worker_wait(struct worker *w);

/* Stream until worker_stop(), which returns w->bytes. */
void worker_run(struct worker *w);
int64_t worker_stop(struct worker *w);
/* Wait until a running worker has read @bytes more. */
void worker_progress(struct worker *w, int64_t bytes);

/* Wait until an idle worker has left its CPU. */
void worker_settle(struct worker *w);

/* Run @fn in the worker. worker_post() leaves the waiting to worker_wait(). */
void worker_post(struct worker *w, void (*fn)(struct worker *w, long arg), long arg);
void worker_call(struct worker *w, void (*fn)(struct worker *w, long arg), long arg);
/* Have a process exec @argv, set before it started. Returns its wait status. */
int worker_exec(struct worker *w, char *const argv[]);

/* The worker is gone on return. A process takes its threads along. */
void worker_exit(struct worker *w);
/* Kill and reap every worker process that the caller asked for. */
void workers_kill(void);
/* Wait until the workers of a test that has ended have followed it. */
void workers_await(void);

#endif
