// SPDX-License-Identifier: GPL-2.0
/* Time and memory as the number of things watched grows. */
#include <dirent.h>
#include <glob.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

#include "bench.h"

#define MAX_TARGETS	2000

/* Each starts with how many the kernel has. */
#define DENTRIES	"/proc/sys/fs/dentry-state"
#define INODES		"/proc/sys/fs/inode-nr"

/* The kernel ends a worker thread that has been idle for five minutes. */
#define WORKER_TIMEOUT	310

enum subject { IDLE_CGROUP, CGROUP, TASK, MERGED_THREAD };

static struct cgroup *cgroups[MAX_TARGETS], *bystander_cgroup;
static struct worker *workers[MAX_TARGETS], *bystander;
static struct watch watches[MAX_TARGETS];

static __s64 cpu_time(clockid_t clock)
{
	struct timespec time = {};

	clock_gettime(clock, &time);
	return time.tv_sec * 1000000000LL + time.tv_nsec;
}

static clockid_t kernel_threads[16384];
static int nr_kernel_threads;

/* This takes the longer the more tasks there are, so what runs meanwhile must not be counted. */
static void find_kernel_threads(void)
{
	DIR *proc = opendir("/proc");
	struct dirent *entry;
	char text[2];

	nr_kernel_threads = 0;
	while ((entry = readdir(proc)) && nr_kernel_threads < (int)ARRAY_SIZE(kernel_threads)) {
		pid_t pid = atoi(entry->d_name);

		if (pid && !file_read(text, sizeof(text), "/proc/%d/cmdline", pid) &&
		    !clock_getcpuclockid(pid, &kernel_threads[nr_kernel_threads]))
			nr_kernel_threads++;
	}
	closedir(proc);
}

/* Work that a call leaves to workers and to RCU is part of its cost. */
static __s64 kernel_thread_time(void)
{
	__s64 sum = 0;

	for (int i = 0; i < nr_kernel_threads; i++)
		sum += cpu_time(kernel_threads[i]);
	return sum;
}

/*
 * The driver's poll runs once a second, and would fall into one close by chance and miss the
 * next. Find it as the kernel threads' busiest tenth of a second, and return well after it.
 */
static void let_poll_pass(void)
{
	const int tenths = 11;
	__s64 most = 0;
	int busiest = 0;

	for (int i = 0; i < tenths; i++) {
		__s64 before = kernel_thread_time(), spent;

		usleep(100000);
		spent = kernel_thread_time() - before;
		if (spent > most) {
			most = spent;
			busiest = i;
		}
	}
	usleep((busiest + 13 - tenths) * 100000);
}

static __s64 heap_part(const char *field)
{
	char text[8192];

	file_read(text, sizeof(text), "/proc/meminfo");
	return atoll(strstr(text, field) + strlen(field)) * KIB;
}

/*
 * Free cached inodes, and what waits for RCU. One write does not free them all: the kernel
 * gives up on a pass that frees little, and a folder can go only after its files.
 */
static void drop_caches(void)
{
	for (int idle = 0; idle < 2;) {
		__s64 before = file_number(DENTRIES) + file_number(INODES);

		file_write("2", "/proc/sys/vm/drop_caches");
		sleep(1);
		idle = file_number(DENTRIES) + file_number(INODES) < before ? 0 : idle + 1;
	}
}

/* Bytes in live slab objects, large kmallocs, vmalloc and per-CPU memory */
static __s64 kernel_heap(void)
{
	long active, size, pages, slabs;
	__s64 bytes = 0;
	char line[256];
	glob_t caches;
	FILE *info;

	drop_caches();
	/* A slab that a CPU owns would count as full. */
	if (glob("/sys/kernel/slab/*/shrink", 0, NULL, &caches))
		die("the kernel has no /sys/kernel/slab");
	for (size_t i = 0; i < caches.gl_pathc; i++)
		file_write("1", "%s", caches.gl_pathv[i]);
	globfree(&caches);
	/* That has cached sysfs inodes, and left some empty slabs to RCU. */
	drop_caches();
	file_write("1", "/proc/sys/vm/stat_refresh");

	info = fopen("/proc/slabinfo", "r");
	if (!info)
		die("open /proc/slabinfo: %m");
	while (fgets(line, sizeof(line), info))
		if (sscanf(line, "%*s %ld %*d %ld %*d %ld : %*[^:]: slabdata %*d %ld",
			   &active, &size, &pages, &slabs) == 4)
			bytes += active * size - slabs * pages * getpagesize();
	fclose(info);
	return bytes + heap_part("\nSlab:") + heap_part("VmallocUsed:") + heap_part("Percpu:");
}

static void open_all(enum subject target, int nr)
{
	for (int i = 0; i < nr; i++)
		watches[i] = target <= CGROUP ?
			watch_dir(CQM, cgroups[i]->fd, near_cpu(0), false) :
			watch_task(CQM, workers[i]->tid, target == TASK ? 0 : MERGE(1));
}

static void read_all(enum subject target, int nr)
{
	for (int i = 0; i < nr; i++)
		watch_read(&watches[i]);
}

static void close_all(enum subject target, int nr)
{
	for (int i = 0; i < nr; i++)
		watch_close(&watches[i]);
}

static void phase(const char *name, void (*fn)(enum subject, int), enum subject target, int nr,
		  const char *step)
{
	__s64 others, own;

	find_kernel_threads();
	if (fn == close_all)
		let_poll_pass();
	others = kernel_thread_time();
	section_begin();
	own = cpu_time(CLOCK_THREAD_CPUTIME_ID);
	fn(target, nr);
	own = cpu_time(CLOCK_THREAD_CPUTIME_ID) - own;
	if (fn == close_all)
		usleep(100000);
	section_end(nr, "%s.%s", name, step);
	others = fn == close_all ? kernel_thread_time() - others : 0;
	figure(own + others, time_unit, "%s.%s", name, step);
}

/* Other events, so that no time holds the cost of the first open or the last close */
static void hold_pmu(bool hold)
{
	static struct watch cgroup, task;

	if (hold) {
		cgroup = watch_dir(CQM, bystander_cgroup->fd, near_cpu(0), false);
		task = watch_task(CQM, bystander->tid, 0);
	} else {
		watch_close(&cgroup);
		watch_close(&task);
	}
}

/* Memory is taken with no other event open, as it would pay for the tables that all share. */
static void run_size(const char *subject, const char *size, enum subject target, int nr)
{
	__s64 heap = kernel_heap();
	char name[64];

	snprintf(name, sizeof(name), "scale.%s.%s", subject, size);
	figure(nr, subject, "%s.count", name);
	hold_pmu(true);
	phase(name, open_all, target, nr, "open");
	hold_pmu(false);
	for (int i = 0; i < nr && target != IDLE_CGROUP; i++)
		worker_stream(workers[i], 0);
	figure(kernel_heap() - heap, "bytes", "%s.memory", name);
	hold_pmu(true);
	phase(name, read_all, target, nr, "read");
	phase(name, close_all, target, nr, "close");
	hold_pmu(false);
}

static void run_sizes(const char *subject, enum subject target, int nr)
{
	run_size(subject, "small", target, nr / 10);
	run_size(subject, "large", target, nr);
}

void bench_scale(void)
{
	const struct cgroup *top = perf_cgroup_root();
	int with_rmids;

	bystander_cgroup = cgroup_numbered(top);
	bystander = worker_start(near_cpu(0));
	hold_pmu(true);
	with_rmids = pmu_status(topo()->l3s[0]).free / 10 * 10;
	hold_pmu(false);
	if (with_rmids > 250)
		with_rmids = 250;
	if (!with_rmids)
		die("too few free RMIDs");

	for (int i = 0; i < MAX_TARGETS; i++)
		cgroups[i] = cgroup_numbered(top);
	/* The first reading allocates for itself. */
	kernel_heap();
	run_sizes("monitors", IDLE_CGROUP, MAX_TARGETS);

	for (int i = 0; i < with_rmids; i++) {
		workers[i] = worker_start(near_cpu(0));
		cgroup_enter(cgroups[i], workers[i]->pid);
	}
	run_sizes("cgroups", CGROUP, with_rmids);
	cache_flush();
	run_sizes("tasks", TASK, with_rmids);

	for (int i = 0; i < 1000; i++)
		workers[i] = worker_start_thread(near_cpu(0));
	run_sizes("threads", MERGED_THREAD, 1000);
}

/* What the perf core takes for any event is not the monitor's. */
static __s64 heap_per_watch(enum kind kind)
{
	__s64 bytes = kernel_heap();

	for (int i = 0; i < MAX_TARGETS; i++)
		watches[i] = watch_dir(kind, kind == CQM ? cgroups[i]->fd : NO_DIR, near_cpu(0),
				       false);
	bytes = kernel_heap() - bytes;
	close_all(IDLE_CGROUP, MAX_TARGETS);
	return bytes / MAX_TARGETS;
}

void bench_memory(void)
{
	const struct cgroup *top = perf_cgroup_root();

	/* The difference from a stock kernel's is what the driver keeps per RMID. */
	if (pmu_present())
		watch_dir(CQM, NO_DIR, near_cpu(0), false);
	else
		watch_dir(DUMMY, NO_DIR, near_cpu(0), false);
	/* How many the boot has left is chance, and each takes 23 KiB. This clock skips a sleep. */
	if (icount)
		sleep(WORKER_TIMEOUT);
	figure(kernel_heap(), "bytes", "memory.heap");
	if (!pmu_present())
		return;
	figure(topo()->nr_l3s, "L3s", "memory.l3s");
	figure(pmu_cap("rmids"), "RMIDs", "memory.rmids");
	for (int i = 0; i < MAX_TARGETS; i++)
		cgroups[i] = cgroup_numbered(top);
	figure(heap_per_watch(DUMMY), "bytes", "memory.watch.dummy");
	figure(heap_per_watch(CQM), "bytes", "memory.watch.cqm");
}
