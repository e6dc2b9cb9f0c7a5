// SPDX-License-Identifier: GPL-2.0
/* What an interval of perf stat --for-each-cgroup costs, beside Debian's perf. */
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#include "bench.h"

#define NR_SMALL	300
#define NR_LARGE	3000
#define PRINTS		3
#define DEBIAN_PERF	"/usr/bin/perf"
#define EVENTS		"intel_cqm/llc_occupancy/,intel_cqm/total_bytes/,intel_cqm/local_bytes/"
#define NR_EVENTS	3

static pid_t start(const char *perf, const struct cgroup *parent, int output)
{
	char pattern[sizeof(parent->path) + 8], cpu[16];
	pid_t pid = fork();

	if (pid < 0)
		die("fork: %m");
	if (pid)
		return pid;

	snprintf(pattern, sizeof(pattern), "^%s/.*", strrchr(parent->path, '/') + 1);
	snprintf(cpu, sizeof(cpu), "%d", near_cpu(0));
	dup2(output, STDERR_FILENO);
	closefrom(STDERR_FILENO + 1);
	execlp(perf, perf, "stat", "-I", "500", "-e", EVENTS, "-C", cpu, "--for-each-cgroup",
	       pattern, NULL);
	_exit(127);
}

/* The number of counts that have been added to @output since the last call */
static int new_counts(FILE *output)
{
	char line[512];
	int nr = 0;

	clearerr(output);
	while (fgets(line, sizeof(line), output))
		nr += strstr(line, " Bytes intel_cqm/") && !strstr(line, "<not");
	return nr;
}

/* perf is in poll() only between intervals. */
static bool is_waiting(pid_t pid)
{
	char text[256];

	if (waitpid(pid, NULL, WNOHANG))
		die("perf has ended, or is not on the PATH");
	return file_read(text, sizeof(text), "/proc/%d/syscall", pid) >= 0 &&
	       atoi(text) == SYS_poll;
}

static __s64 cpu_time_of(pid_t pid)
{
	struct timespec time;
	clockid_t clock;

	if (clock_getcpuclockid(pid, &clock) || clock_gettime(clock, &time))
		die("read perf's CPU time: %m");
	return time.tv_sec * 1000000000LL + time.tv_nsec;
}

/* Wait until perf has printed more and sleeps. Return how many counts, and its CPU time. */
static int await_print(pid_t pid, FILE *output, __s64 *time)
{
	int nr = 0;

	while (!nr) {
		usleep(20000);
		*time = cpu_time_of(pid);
		if (is_waiting(pid))
			nr = new_counts(output);
	}
	return nr;
}

static void measure_perf(const char *name, const char *perf, const struct cgroup *parent, int nr)
{
	int fd = memfd_create("output", 0), counts = 0;
	pid_t pid = start(perf, parent, fd);
	__s64 before, after;
	char path[32];
	FILE *output;

	/* Reading needs a position of its own. */
	snprintf(path, sizeof(path), "/proc/self/fd/%d", fd);
	output = fopen(path, "r");
	if (!output)
		die("%s: %m", path);

	await_print(pid, output, &before);
	while (counts < PRINTS * NR_EVENTS * nr)
		counts += await_print(pid, output, &after);
	if (counts % (NR_EVENTS * nr))
		die("%s printed %d counts for %d cgroups", perf, counts, nr);
	figure((after - before) / (counts / (NR_EVENTS * nr)), time_unit, "perf_stat.%s.%s",
	       nr == NR_SMALL ? "small" : "large", name);

	kill(pid, SIGKILL);
	waitpid(pid, NULL, 0);
	fclose(output);
	close(fd);
}

void bench_perf_stat(void)
{
	struct cgroup *parent = cgroup_numbered(perf_cgroup_root());

	if (!pmu_has(TOTAL_BYTES) || !pmu_has(LOCAL_BYTES)) {
		puts("# perf_stat: left out, as it needs both bandwidth events");
		return;
	}
	for (int nr = 1; nr <= NR_LARGE; nr++) {
		cgroup_numbered(parent);
		if (nr != NR_SMALL && nr != NR_LARGE)
			continue;
		measure_perf("patched", "perf", parent, nr);
		if (!access(DEBIAN_PERF, X_OK))
			measure_perf("debian", DEBIAN_PERF, parent, nr);
	}
}
