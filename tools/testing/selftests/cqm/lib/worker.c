// SPDX-License-Identifier: GPL-2.0
#include <errno.h>
#include <linux/sched.h>
#include <poll.h>
#include <pthread.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#include "cgroup.h"
#include "util.h"
#include "worker.h"

#define MAX_WORKERS	16384
#define STEP		(256 * KIB)
#define STACK_SIZE	MIB
#define NO_CGROUP	(-1)

/* Mapped before any fork(), so that every process sees every worker. */
static struct {
	atomic_int nr;
	struct worker slot[MAX_WORKERS];
} *table;

static void __attribute__((constructor)) table_init(void)
{
	table = shared_alloc(sizeof(*table));
}

static struct worker *worker_alloc(int cpu)
{
	int index = atomic_fetch_add(&table->nr, 1);
	struct worker *w = &table->slot[index];

	if (index >= MAX_WORKERS)
		die("too many workers");
	memset(w, 0, sizeof(*w));
	sem_init(&w->go, 1, 0);
	sem_init(&w->done, 1, 0);
	w->node = LOCAL_NODE;
	w->owner = getpid();
	w->cpu = cpu;
	return w;
}

static void *serve(void *arg)
{
	struct worker *w = arg;

	w->pid = getpid();
	w->tid = gettid();
	pin(0, w->cpu);
	for (;;) {
		sem_post(&w->done);
		while (sem_wait(&w->go))
			;
		if (!w->fn)
			return NULL;
		w->fn(w, w->arg);
	}
}

void worker_post(struct worker *w, void (*fn)(struct worker *, long), long arg)
{
	w->fn = fn;
	w->arg = arg;
	sem_post(&w->go);
}

void worker_wait(struct worker *w)
{
	struct timespec deadline;

	clock_gettime(CLOCK_MONOTONIC, &deadline);
	deadline.tv_sec += DEADLINE_SEC;
	while (sem_clockwait(&w->done, CLOCK_MONOTONIC, &deadline))
		if (errno != EINTR)
			die("worker %d does not answer: %m", w->tid);
}

void worker_call(struct worker *w, void (*fn)(struct worker *, long), long arg)
{
	worker_post(w, fn, arg);
	worker_wait(w);
}

static void spawn_thread(struct worker *w)
{
	void *stack = mmap(NULL, STACK_SIZE, PROT_READ | PROT_WRITE,
			   MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
	pthread_attr_t attr;
	pthread_t thread;

	if (stack == MAP_FAILED)
		die("allocate a stack: %m");
	/* On Linux 6.1 a stack can get a huge page, and clearing that is 4 MiB of traffic. */
	madvise(stack, STACK_SIZE, MADV_NOHUGEPAGE);

	pthread_attr_init(&attr);
	pthread_attr_setstack(&attr, stack, STACK_SIZE);
	errno = pthread_create(&thread, &attr, serve, w);
	if (errno)
		die("pthread_create: %m");
	pthread_attr_destroy(&attr);
	pthread_detach(thread);
}

static void spawn_process(struct worker *w, int cgroup_fd)
{
	struct clone_args args = {};
	long pid;

	/* The test is the parent of them all, so it can reap them in any order. */
	if (getpid() == w->owner)
		args.exit_signal = SIGCHLD;
	else
		args.flags = CLONE_PARENT;
	if (cgroup_fd != NO_CGROUP) {
		args.flags |= CLONE_INTO_CGROUP;
		args.cgroup = cgroup_fd;
	}
	pid = syscall(SYS_clone3, &args, sizeof(args));
	if (pid < 0)
		die("clone3: %m");
	if (pid)
		return;

	prctl(PR_SET_PDEATHSIG, SIGKILL);
	/* A copy of the test's perf fds would keep its events open. */
	close_range(STDERR_FILENO + 1, ~0U, 0);
	serve(w);
	_exit(0);
}

struct worker *worker_start(int cpu)
{
	struct worker *w = worker_alloc(cpu);

	memory_init();
	spawn_process(w, NO_CGROUP);
	worker_wait(w);
	return w;
}

struct worker *worker_start_thread(int cpu)
{
	struct worker *w = worker_alloc(cpu);

	spawn_thread(w);
	worker_wait(w);
	return w;
}

static void do_fork(struct worker *w, long cgroup)
{
	spawn_process(w->child, cgroup ? cgroup_open((const struct cgroup *)cgroup) : NO_CGROUP);
}

static void do_fork_thread(struct worker *w, long unused)
{
	spawn_thread(w->child);
}

static struct worker *breed(struct worker *parent, int cpu,
			    void (*fn)(struct worker *, long), long arg)
{
	parent->child = worker_alloc(cpu);
	worker_call(parent, fn, arg);
	worker_wait(parent->child);
	return parent->child;
}

struct worker *worker_fork(struct worker *parent, int cpu)
{
	return breed(parent, cpu, do_fork, 0);
}

struct worker *worker_fork_thread(struct worker *parent, int cpu)
{
	return breed(parent, cpu, do_fork_thread, 0);
}

struct worker *worker_fork_into(struct worker *parent, int cpu, const struct cgroup *cgroup)
{
	return breed(parent, cpu, do_fork, (long)cgroup);
}

void worker_move(struct worker *w, int cpu)
{
	pin(w->tid, cpu);
}

static struct region *source(struct worker *w)
{
	return w->region ?: memory_pool(w->node);
}

static void do_stream(struct worker *w, long bytes)
{
	while (bytes > 0 && !w->stop) {
		long step = bytes < STEP ? bytes : STEP;

		region_read(source(w), step);
		w->bytes += step;
		bytes -= step;
	}
}

static void do_fill(struct worker *w, long bytes)
{
	w->fill_pos = region_read(source(w), bytes);
	w->fill_bytes = bytes;
	w->bytes += bytes;
}

static void do_reread(struct worker *w, long unused)
{
	region_reread(source(w), w->fill_pos, w->fill_bytes);
}

/* Not in the pool, whose pages the worker shares. The first call faults the memory in. */
static void do_write(struct worker *w, long bytes)
{
	static struct region *own;
	static int64_t pos;

	if (!own)
		own = region_new(4 * topo()->l3_size, LOCAL_NODE);
	for (; bytes > 0; bytes -= 64, pos += 64)
		asm volatile("movb $1, %0" : "=m" (((char *)own->base)[pos % own->size]));
}

void worker_write(struct worker *w, int64_t bytes)
{
	worker_call(w, do_write, bytes);
}

void worker_begin(struct worker *w, int64_t bytes)
{
	worker_post(w, do_stream, bytes);
}

int64_t worker_stream(struct worker *w, int64_t bytes)
{
	worker_call(w, do_stream, bytes);
	return bytes;
}

int64_t worker_fill(struct worker *w, int64_t bytes)
{
	worker_call(w, do_fill, bytes);
	return bytes;
}

void worker_reread(struct worker *w)
{
	worker_call(w, do_reread, 0);
}

void worker_run(struct worker *w)
{
	worker_begin(w, __LONG_MAX__);
}

int64_t worker_stop(struct worker *w)
{
	w->stop = true;
	worker_wait(w);
	w->stop = false;
	return w->bytes;
}

void worker_progress(struct worker *w, int64_t bytes)
{
	int64_t goal = w->bytes + bytes;

	if (!eventually(w->bytes >= goal))
		die("worker %d makes no progress", w->tid);
}

void worker_settle(struct worker *w)
{
	char buf[256];

	/* The file reads "running" unless the thread is blocked and switched out. */
	if (!eventually(file_read(buf, sizeof(buf), "/proc/%d/syscall", w->tid) > 0 &&
			atoi(buf) == SYS_futex))
		die("worker %d does not sleep", w->tid);
}

static int reap(struct worker *w)
{
	int status;

	if (waitpid(w->pid, &status, 0) < 0)
		die("waitpid: %m");
	w->pid = 0;
	return status;
}

static void do_exec(struct worker *w, long arg)
{
	char *const *argv = (char *const *)arg;

	execv(argv[0], argv);
	die("exec %s: %m", argv[0]);
}

int worker_exec(struct worker *w, char *const argv[])
{
	worker_post(w, do_exec, (long)argv);
	return reap(w);
}

void worker_exit(struct worker *w)
{
	worker_post(w, NULL, 0);
	if (w->tid == w->pid)
		reap(w);
	else if (!eventually(tgkill(w->pid, w->tid, 0)))
		die("thread %d does not exit", w->tid);
}

void workers_kill(void)
{
	for (int i = 0; i < table->nr; i++) {
		struct worker *w = &table->slot[i];

		if (w->pid && w->pid == w->tid && w->owner == getpid()) {
			kill(w->pid, SIGKILL);
			reap(w);
		}
	}
}

void workers_await(void)
{
	while (table->nr) {
		struct worker *w = &table->slot[--table->nr];
		struct pollfd gone = { .events = POLLIN };

		if (w->pid != w->tid || w->owner == getpid())
			continue;
		gone.fd = syscall(SYS_pidfd_open, w->pid, 0);
		if (gone.fd < 0)
			continue;
		if (poll(&gone, 1, DEADLINE_SEC * 1000) != 1)
			die("worker %d outlives its test", w->pid);
		close(gone.fd);
	}
}
