// SPDX-License-Identifier: GPL-2.0
/* A workload that says how many bytes it read, for scripts and demonstrations. */
#include <getopt.h>
#include <poll.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "lib/cqm.h"

#define MAX_THREADS	4096
#define STEP		(256 * KIB)

static const char usage[] =
	"Usage: cqm_load [OPTION]...\n"
	"Read a buffer round and round, then print the number of bytes read.\n"
	"\n"
	"  -s, --size BYTES   of the buffer, with K, M or G (default: 4 times the L3)\n"
	"  -p, --passes N     per thread (default: until SIGINT or SIGTERM)\n"
	"  -t, --threads N    that share the buffer, the main one included (default: 1)\n"
	"  -c, --cpus A,B,... bind the threads to these CPUs in turn\n"
	"  -m, --node N       put the buffer on this NUMA node\n"
	"  -f, --flush        empty the caches after setting up\n"
	"  -w, --wait         print \"ready TID...\" once set up, and wait for SIGUSR1\n"
	"  -i, --interactive  print \"ready TID...\", then obey standard input:\n"
	"      stream BYTES   each thread reads that much\n"
	"      run, stop      start and stop reading without end\n"
	"      cpu N          move every thread\n"
	"      bytes          do nothing\n"
	"    The answer to each line is the number of bytes read so far.\n";

static struct worker *helpers[MAX_THREADS];
static int nr_helpers;
static struct region *buffer;
static int64_t own_bytes;
static atomic_bool interrupted;

static int64_t parse(const char *text, int64_t min, int64_t max)
{
	static const char units[] = "KMG";
	char *end;
	int64_t value = strtoll(text, &end, 10);
	const char *unit = *end ? strchr(units, *end) : NULL;
	int shift = unit ? 10 * (unit - units + 1) : 0;

	if (end == text || end[!!unit] || value < 0 || value > max >> shift || value << shift < min)
		die("'%s' is not a number from %lld to %lld", text, (long long)min, (long long)max);
	return value << shift;
}

static void on_signal(int signal)
{
	interrupted = true;
}

static void report(void)
{
	int64_t bytes = own_bytes;

	for (int i = 0; i < nr_helpers; i++)
		bytes += helpers[i]->bytes;
	printf("%lld\n", (long long)bytes);
}

static void announce(void)
{
	printf("ready %d", getpid());
	for (int i = 0; i < nr_helpers; i++)
		printf(" %d", helpers[i]->tid);
	printf("\n");
}

static void read_own(int64_t bytes)
{
	while (bytes > 0 && !interrupted) {
		int64_t step = bytes < STEP ? bytes : STEP;

		region_read(buffer, step);
		own_bytes += step;
		bytes -= step;
	}
}

static void read_all(int64_t bytes)
{
	for (int i = 0; i < nr_helpers; i++)
		worker_begin(helpers[i], bytes);
	read_own(bytes);
	for (int i = 0; i < nr_helpers; i++) {
		if (interrupted)
			worker_stop(helpers[i]);
		else
			worker_wait(helpers[i]);
	}
}

static bool running;

static void set_running(bool run)
{
	for (int i = 0; i < nr_helpers && run != running; i++) {
		if (run)
			worker_run(helpers[i]);
		else
			worker_stop(helpers[i]);
	}
	running = run;
}

static void obey(const char *line)
{
	if (!strncmp(line, "stream ", 7)) {
		set_running(false);
		read_all(parse(line + 7, 0, INT64_MAX));
	} else if (!strncmp(line, "cpu ", 4)) {
		int cpu = parse(line + 4, 0, MAX_CPUS - 1);

		pin(0, cpu);
		for (int i = 0; i < nr_helpers; i++)
			worker_move(helpers[i], cpu);
	} else if (!strcmp(line, "run") || !strcmp(line, "stop")) {
		set_running(!strcmp(line, "run"));
	} else if (strcmp(line, "bytes")) {
		die("unknown command '%s'", line);
	}
}

static void interact(void)
{
	struct pollfd input = { .fd = STDIN_FILENO, .events = POLLIN };
	char line[64];

	/* poll() cannot see a line that stdio has buffered. */
	setvbuf(stdin, NULL, _IONBF, 0);
	announce();
	for (;;) {
		while (running && !interrupted && !poll(&input, 1, 0))
			read_own(4 * STEP);
		if (interrupted || !fgets(line, sizeof(line), stdin))
			break;
		line[strcspn(line, "\n")] = '\0';
		obey(line);
		report();
	}
	set_running(false);
}

int main(int argc, char **argv)
{
	static const struct option options[] = {
		{ "size", required_argument, NULL, 's' },
		{ "passes", required_argument, NULL, 'p' },
		{ "threads", required_argument, NULL, 't' },
		{ "cpus", required_argument, NULL, 'c' },
		{ "node", required_argument, NULL, 'm' },
		{ "flush", no_argument, NULL, 'f' },
		{ "wait", no_argument, NULL, 'w' },
		{ "interactive", no_argument, NULL, 'i' },
		{ "help", no_argument, NULL, 'h' },
		{}
	};
	int threads = 1, node = LOCAL_NODE, cpus[MAX_CPUS], nr_cpus = 0, opt, signal;
	bool flush = false, wait = false, interactive = false;
	struct sigaction action = { .sa_handler = on_signal };
	int64_t size = 4 * topo()->l3_size, passes = 0;
	sigset_t go;

	while ((opt = getopt_long(argc, argv, "s:p:t:c:m:fwih", options, NULL)) != -1) {
		switch (opt) {
		case 's':
			size = parse(optarg, 4 * KIB, MIB * MIB);
			break;
		case 'p':
			passes = parse(optarg, 1, 4 * MIB);
			break;
		case 't':
			threads = parse(optarg, 1, MAX_THREADS);
			break;
		case 'c':
			for (nr_cpus = 0; optarg && nr_cpus < MAX_CPUS; nr_cpus++)
				cpus[nr_cpus] = parse(strsep(&optarg, ","), 0, MAX_CPUS - 1);
			break;
		case 'm':
			node = parse(optarg, 0, MAX_NODES - 1);
			break;
		case 'f':
			flush = true;
			break;
		case 'w':
			wait = true;
			break;
		case 'i':
			interactive = true;
			break;
		default:
			fputs(usage, opt == 'h' ? stdout : stderr);
			return opt == 'h' ? 0 : 2;
		}
	}
	if (optind < argc)
		die("unexpected argument '%s'", argv[optind]);

	setlinebuf(stdout);
	sigaction(SIGINT, &action, NULL);
	sigaction(SIGTERM, &action, NULL);
	sigemptyset(&go);
	sigaddset(&go, SIGUSR1);
	sigprocmask(SIG_BLOCK, &go, NULL);

	if (nr_cpus)
		pin(0, cpus[0]);
	buffer = region_new(size, node);
	for (; nr_helpers < threads - 1; nr_helpers++) {
		int cpu = nr_cpus ? cpus[(nr_helpers + 1) % nr_cpus] : ANY_CPU;

		helpers[nr_helpers] = worker_start_thread(cpu);
		helpers[nr_helpers]->region = buffer;
	}
	if (flush)
		memory_init();

	if (interactive) {
		interact();
		return 0;
	}
	if (wait) {
		sigaddset(&go, SIGINT);
		sigaddset(&go, SIGTERM);
		announce();
		sigwait(&go, &signal);
		if (signal != SIGUSR1)
			interrupted = true;
	}
	read_all(passes ? passes * size : INT64_MAX);
	report();
	return 0;
}
