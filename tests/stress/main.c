// SPDX-License-Identifier: GPL-2.0
/* Run the stress tests that the command line names, and print TAP. */
#include <errno.h>
#include <limits.h>
#include <signal.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include "channel.h"
#include "lib/processor.h"
#include "stress.h"

static const char usage[] =
	"Usage: cqm_stress [seed=N] TEST...\n"
	"Stress the driver, in a guest of scripts/vm. The tests run in the order given.\n"
	"\n"
	"  churn=SECONDS     change everything at once, and check the counts\n"
	"  pressure=SECONDS  watch more cgroups than there are RMIDs, and check the ranges\n"
	"  fuzz=CALLS        open events with random arguments, write random text\n"
	"  reuse=RUNS        run perf stat on one process, back to back\n"
	"  failslab          fail each allocation once (needs the debug kernel)\n"
	"  leaks             check that every monitor, RMID and cgroup was given back\n"
	"  kmemleak          scan for lost memory (needs the debug kernel)\n";

static const struct test {
	const char *name;
	void (*run)(long amount);
	const char *claim;
} tests[] = {
	{ "churn=", test_churn, "counts stay right while everything changes" },
	{ "pressure=", test_pressure, "ranges hold the truth while RMIDs change hands" },
	{ "fuzz=", test_fuzz, "random arguments give an errno or a working event" },
	{ "reuse=", test_reuse, "back-to-back runs inherit no lines" },
	{ "failslab", test_failslab, "a failed allocation unwinds" },
	{ "leaks", test_leaks, "no monitor, RMID or cgroup has leaked" },
	{ "kmemleak", test_kmemleak, "no memory has leaked" },
};

void note(const char *fmt, ...)
{
	char text[512];
	va_list args;

	va_start(args, fmt);
	vsnprintf(text, sizeof(text), fmt, args);
	va_end(args);
	printf("# %s\n", text);
}

__s64 allow_list(__s64 result, const char *what, const int *errnos)
{
	while (*errnos && *errnos != -result)
		errnos++;
	if (result < 0 && !*errnos)
		die("%s: %s", what, strerror(-result));
	return result;
}

pid_t fork_seeded(void)
{
	unsigned int seed = random();
	pid_t pid = fork();

	if (pid < 0)
		die("fork: %m");
	if (!pid) {
		prctl(PR_SET_PDEATHSIG, SIGKILL);
		srandom(seed);
	}
	return pid;
}

void expect_success(pid_t pid, const char *what)
{
	int status;

	if (waitpid(pid, &status, 0) < 0)
		die("wait for %s: %m", what);
	if (status)
		die("%s ended with wait status %#x", what, status);
}

/* Does @arg match @name? A name that ends in "=" takes a number. */
static bool match(const char *arg, const char *name, long *amount)
{
	size_t len = strlen(name);
	char *end;

	if (name[len - 1] != '=')
		return !strcmp(arg, name);
	if (strncmp(arg, name, len))
		return false;
	*amount = strtol(arg + len, &end, 10);
	return end != arg + len && !*end && *amount >= 0 && *amount <= INT_MAX;
}

static const struct test *find_test(const char *arg, long *amount)
{
	for (size_t i = 0; i < ARRAY_SIZE(tests); i++)
		if (match(arg, tests[i].name, amount))
			return &tests[i];
	fprintf(stderr, "cqm_stress: bad argument '%s'\n%s", arg, usage);
	exit(2);
}

/* In a process of its own, whose exit closes its events and ends its helpers */
static bool passes(const struct test *test, long amount)
{
	pid_t pid = fork_seeded();
	int status;

	if (!pid) {
		test->run(amount);
		exit(0);
	}
	return waitpid(pid, &status, 0) == pid && !status;
}

int main(int argc, char **argv)
{
	long seed = 1, amount = 0;
	int first = 1;

	if (argc > 1 && match(argv[1], "seed=", &seed))
		first++;
	if (first == argc || !strcmp(argv[first], "--help")) {
		fputs(usage, first == argc ? stderr : stdout);
		return first == argc ? 2 : 0;
	}
	for (int i = first; i < argc; i++)
		find_test(argv[i], &amount);
	if (channel_stat(CHANNEL_ALL, CHANNEL_PQR_WRITES) == -ENODEV)
		die("this would wreck a real machine's cgroups and resctrl: use scripts/vm");

	setlinebuf(stdout);
	printf("TAP version 13\n1..%d\n# seed %ld\n", argc - first, seed);
	srandom(seed);
	/* The debug kernel boots far sooner with maxcpus=1. */
	for (int cpu = 1; cpu < sysconf(_SC_NPROCESSORS_CONF); cpu++)
		allow(cpu_set_online(cpu, true), "bring a CPU online");
	/* Before a CPU goes offline */
	topo();
	for (int i = first; i < argc; i++) {
		const struct test *test = find_test(argv[i], &amount);
		__s64 start = now_ns();
		bool ok = passes(test, amount);

		note("%s took %lld s", argv[i], (now_ns() - start) / NS_PER_SEC);
		printf("%s %d %s\n", ok ? "ok" : "not ok", i - first + 1, test->claim);
		/* The rest would only trip over what this one left behind. */
		if (!ok)
			return 1;
	}
	return 0;
}
