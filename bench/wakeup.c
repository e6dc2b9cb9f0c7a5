// SPDX-License-Identifier: GPL-2.0
/*
 * A wake-up on a crowded node. Five cgroups of 2 MiB, 20 of 256 KiB and 175 of
 * 16 KiB each go over their memory ten times a second, on the CPUs of one L3.
 * The profiler counts all that the kernel does meanwhile, the driver's workers
 * too: first with nothing watched, and then under cqm_subtree.
 *
 * At equal real-time priority none preempts another. So the scheduler does the same
 * both times: a wake-up is one switch to the cgroup, and one away from it.
 */
#include <stdio.h>
#include <sys/param.h>
#include <unistd.h>

#include "bench.h"

#define NR_CGROUPS	200
#define ROUND_NS	100000000
#define WARM_ROUNDS	50
#define ROUNDS		100

static struct worker *workers[NR_CGROUPS];

static __s64 working_set(int nth)
{
	return nth % 40 == 39 ? 2 * MIB : nth % 10 == 4 ? 256 * KIB : 16 * KIB;
}

/* Returns the time for which the workers were busy. */
static __s64 run_rounds(int rounds)
{
	__s64 busy = 0;

	while (rounds--) {
		__s64 end = now_ns() + ROUND_NS;

		busy -= clock_now();
		for (int i = 0; i < NR_CGROUPS; i++)
			worker_stream(workers[i], working_set(i));
		busy += clock_now();
		usleep(MAX(end - now_ns(), 0) / 1000);
	}
	return busy;
}

static void sample(const char *state)
{
	__s64 busy;

	run_rounds(WARM_ROUNDS);
	section_begin();
	busy = run_rounds(ROUNDS);
	section_end(ROUNDS * NR_CGROUPS, "wakeup.%s", state);
	figure((double)busy / ROUNDS / NR_CGROUPS, time_unit, "wakeup.%s", state);
}

void bench_wakeup(void)
{
	struct cgroup *parent = cgroup_numbered(perf_cgroup_root());
	struct region *regions[NR_CGROUPS];
	int cpus = 0;

	become_real_time();
	while (near_cpu(cpus) >= 0)
		cpus++;
	figure(cpus, "CPUs", "wakeup.cpus");
	for (int i = 0; i < NR_CGROUPS; i++)
		regions[i] = region_new(working_set(i), LOCAL_NODE);
	for (int i = 0; i < NR_CGROUPS; i++) {
		/* With several CPUs, ours is left out: a wake-up there would cost less. */
		int cpu = near_cpu(cpus > 1 ? 1 + i % (cpus - 1) : 0);

		workers[i] = worker_in(cgroup_numbered(parent), cpu);
		workers[i]->region = regions[i];
	}

	sample("plain");
	must(cgroup_subtree(parent, "1"), "monitor a subtree");
	sample("cqm");
	/* A monitor that has failed costs nothing. */
	if (must(cgroup_stat(parent, near_l3(), "llc_occupancy_max"), "read the parent") < 4 * MIB)
		die("the cgroups were not counted");
}
