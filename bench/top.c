// SPDX-License-Identifier: GPL-2.0
/* What a refresh of cqmtop costs, and how that grows with the number of cgroups. */
#include <fcntl.h>
#include <pty.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#include "bench.h"

#define NR_BUSY		250
#define NR_SMALL	400
#define NR_LARGE	4000
#define PERIODS		9
#define PERIOD_NS	250000000
#define DELAY		"--delay=0.25"
#define PROMETHEUS_FILE	"/run/cqm_bench.prom"

static const struct output {
	const char *name, *option;
} outputs[] = {
	{ "screen" },
	{ "table", "--batch" },
	{ "json", "--json" },
	{ "prometheus", "--prometheus=" PROMETHEUS_FILE },
};

#define NR_OUTPUTS	((int)(sizeof(outputs) / sizeof(*outputs)))

static struct cgroup *parent;
static struct worker *workers[NR_BUSY];
static int nr_workers;

/* The screen has 80x24. The others write to a file in memory. Returns the pid. */
static pid_t start(const struct output *output, rlim_t files, int *fd)
{
	struct winsize size = { .ws_row = 24, .ws_col = 80 };
	pid_t pid;

	if (!output->option) {
		pid = forkpty(fd, NULL, NULL, &size);
	} else {
		*fd = memfd_create("output", 0);
		pid = fork();
	}
	if (pid < 0)
		die("fork: %m");
	if (pid)
		return pid;

	if (output->option)
		dup2(*fd, STDOUT_FILENO);
	closefrom(STDERR_FILENO + 1);
	if (files)
		setrlimit(RLIMIT_NOFILE, &(struct rlimit){ files, files });
	setenv("TERM", "xterm", 1);
	setenv("LC_ALL", "C.UTF-8", 1);
	execlp("cqmtop", "cqmtop", DELAY, parent->path, output->option, NULL);
	_exit(127);
}

static __s64 kibibytes(const char *path, const char *field)
{
	char text[8192];

	must(file_read(text, sizeof(text), "%s", path), path);
	return atoll(strstr(text, field) + strlen(field));
}

static __s64 cpu_time_of(pid_t pid)
{
	struct timespec time;
	clockid_t clock;

	if (waitpid(pid, NULL, WNOHANG) || clock_getcpuclockid(pid, &clock) ||
	    clock_gettime(clock, &time))
		die("cqmtop has ended, or is not on the PATH");
	return time.tv_sec * 1000000000LL + time.tv_nsec;
}

static int compare(const void *a, const void *b)
{
	return (*(const __s64 *)a > *(const __s64 *)b) - (*(const __s64 *)a < *(const __s64 *)b);
}

/* Wherever a period starts, it holds the work of one refresh. */
static void measure_output(const char *name, const struct output *output, rlim_t files)
{
	__s64 slab = kibibytes("/proc/meminfo", "SUnreclaim:"), costs[PERIODS], before = 0;
	char text[4096];
	__s64 next = now_ns();
	int fd;
	pid_t pid = start(output, files, &fd);

	fcntl(fd, F_SETFL, O_NONBLOCK);
	/* The first periods are for starting up. */
	for (int period = -4; period < PERIODS; period++) {
		__s64 now;

		for (int i = 0; i < nr_workers; i++)
			worker_stream(workers[i], (1 + (i + period + 4) % 4) * 32 * KIB);
		next += PERIOD_NS;
		clock_nanosleep(CLOCK_MONOTONIC, TIMER_ABSTIME,
				&(struct timespec){ next / 1000000000, next % 1000000000 }, NULL);
		while (!output->option && read(fd, text, sizeof(text)) > 0)
			;
		now = cpu_time_of(pid);
		if (period >= 0)
			costs[period] = now - before;
		before = now;
	}
	qsort(costs, PERIODS, sizeof(*costs), compare);
	figure(costs[PERIODS / 2], time_unit, "top.%s.%s", name, output->name);

	/* Its own peak, and what the kernel holds for it: monitors, open files and watches */
	snprintf(text, sizeof(text), "/proc/%d/status", pid);
	figure(KIB * (kibibytes(text, "VmHWM:") + kibibytes("/proc/meminfo", "SUnreclaim:") - slab),
	       "bytes", "top.%s.%s.memory", name, output->name);

	kill(pid, SIGKILL);
	waitpid(pid, NULL, 0);
	close(fd);
	unlink(PROMETHEUS_FILE);
	/* Let the kernel free what it held. */
	sleep(2);
}

static void measure_outputs(const char *name, rlim_t files)
{
	for (int i = 0; i < NR_OUTPUTS; i++)
		measure_output(name, &outputs[i], files);
}

void bench_top(void)
{
	int nr;

	parent = cgroup_numbered(perf_cgroup_root());
	for (nr = 0; nr < NR_BUSY; nr++) {
		workers[nr_workers] = worker_start(near_cpu(0));
		cgroup_enter(cgroup_numbered(parent), workers[nr_workers++]->pid);
	}
	figure(NR_BUSY, "cgroups", "top.busy.count");
	measure_outputs("busy", 0);

	/* One cgroup in 16 is at work, at either size. */
	parent = cgroup_numbered(perf_cgroup_root());
	nr_workers = 0;
	for (nr = 1; nr <= NR_LARGE; nr++) {
		struct cgroup *cgroup = cgroup_numbered(parent);

		if (nr % (NR_LARGE / NR_BUSY) == 0)
			cgroup_enter(cgroup, workers[nr_workers++]->pid);
		if (nr != NR_SMALL && nr != NR_LARGE)
			continue;
		measure_outputs(nr == NR_SMALL ? "small" : "large", 0);
		measure_outputs(nr == NR_SMALL ? "small_1024" : "large_1024", 1024);
	}
}
