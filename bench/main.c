// SPDX-License-Identifier: GPL-2.0
/* Run the benchmark's suites. bench/run turns their figures into a table. */
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include "bench.h"

/* BUILT_IN is for the suites that need the cgroup files, resctrl or a read that does not wait. */
enum need { NOTHING, PMU, BUILT_IN };

static const struct suite {
	const char *name;
	void (*run)(void);
	enum need need;
	const char *subject;
} suites[] = {
	{ "memory", bench_memory, NOTHING, "the kernel's heap" },
	{ "switch", bench_switch, NOTHING, "a context switch" },
	{ "top_switch", bench_top_switch, NOTHING, "a switch under the cqmtop on the PATH" },
	{ "wakeup", bench_wakeup, BUILT_IN, "a wake-up among more cgroups than there are RMIDs" },
	{ "read", bench_read, NOTHING, "reading the local L3" },
	{ "remote", bench_remote, PMU, "reading from another CPU or L3" },
	{ "scale", bench_scale, BUILT_IN, "ten times the monitors, threads or cgroups" },
	{ "capacity", bench_capacity, BUILT_IN, "more cgroups than there are RMIDs" },
	{ "limits", bench_limits, BUILT_IN, "full L3s and the deepest nesting, for the profiler" },
	{ "top", bench_top, PMU, "a refresh of cqmtop, which must be on the PATH" },
	{ "perf_stat", bench_perf_stat, PMU, "an interval of perf, which must be on the PATH" },
	{ "idle", bench_idle, PMU, "ten seconds with nothing watched" },
};

#define NR_SUITES	((int)(sizeof(suites) / sizeof(*suites)))

static __noreturn void usage(FILE *out, int status)
{
	fputs("Usage: cqm_bench [--icount] [--sections] [SUITE...]\n"
	      "Measure the intel_cqm PMU beside resctrl and the perf core. It needs root and\n"
	      "an unmounted resctrl. Without the PMU it measures the other two alone.\n"
	      "With --icount, in scripts/vm --icount --cpus 1, times are instructions.\n"
	      "With --sections it names what the profiler of bench/run has recorded.\n\n", out);
	for (int i = 0; i < NR_SUITES; i++)
		fprintf(out, "  %-12s%s\n", suites[i].name, suites[i].subject);
	exit(status);
}

static int find_suite(const char *name)
{
	for (int i = 0; i < NR_SUITES; i++)
		if (!strcmp(name, suites[i].name))
			return i;
	fprintf(stderr, "cqm_bench: no suite '%s'\n", name);
	usage(stderr, 2);
}

/* In a child, so that its events, helpers and groups go however it ends */
static int run_suite(const struct suite *suite)
{
	int status;
	pid_t pid;

	if (suite->need == BUILT_IN && pmu_is_module()) {
		printf("# %s: left out, as it does not suit the module\n", suite->name);
		return 0;
	}
	if (suite->need != NOTHING && !pmu_present()) {
		printf("# %s: left out, as there is no %s\n", suite->name, PMU_DIR);
		return 0;
	}
	pid = fork();
	if (!pid) {
		signal(SIGINT, SIG_DFL);
		pin(0, near_cpu(0));
		suite->run();
		workers_kill();
		exit(0);
	}
	if (pid < 0 || waitpid(pid, &status, 0) < 0)
		die("run %s: %m", suite->name);
	cgroups_remove();
	if (resctrl_mounted())
		must(resctrl_umount(), "unmount resctrl");
	return status;
}

int main(int argc, char **argv)
{
	const struct rlimit files = { 32768, 32768 };
	bool chosen[NR_SUITES] = {}, all = true, failed = false;

	for (int i = 1; i < argc; i++) {
		if (!strcmp(argv[i], "--help")) {
			usage(stdout, 0);
		} else if (!strcmp(argv[i], "--icount")) {
			count_instructions();
		} else if (!strcmp(argv[i], "--sections")) {
			name_sections = true;
		} else {
			chosen[find_suite(argv[i])] = true;
			all = false;
		}
	}
	if (geteuid())
		die("must run as root");
	if (resctrl_mounted())
		die("resctrl is mounted; the benchmark needs it to itself");
	if (setrlimit(RLIMIT_NOFILE, &files))
		die("raise the limit on open files: %m");
	setlinebuf(stdout);
	signal(SIGINT, SIG_IGN);

	for (int i = 0; i < NR_SUITES; i++) {
		int status = all || chosen[i] ? run_suite(&suites[i]) : 0;

		if (WIFSIGNALED(status))
			die("%s: %s", suites[i].name, strsignal(WTERMSIG(status)));
		failed |= status;
	}
	return failed;
}
