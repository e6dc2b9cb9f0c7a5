// SPDX-License-Identifier: GPL-2.0
/*
 * A switch to a cgroup that has no RMID, and so takes another's. We wake the
 * process that has slept longest, and then wake it again: the second time it has
 * its RMID, so the difference is the cost of getting one.
 *
 * All run on one CPU at a real-time priority. So the driver's worker, which sets
 * spare RMIDs aside, runs only while we sleep.
 */
#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/param.h>
#include <unistd.h>

#include "bench.h"
#include "channel.h"

/* Several units of the counter, so that no RMID comes free by itself */
#define TURN		(64 * KIB)
#define REST_US		20000

static struct worker **workers;
static int nr_workers, rmids;

static struct worker *next_worker(void)
{
	static int turns;

	return workers[turns++ % nr_workers];
}

static void run_some(int nr)
{
	while (nr--)
		worker_stream(next_worker(), TURN);
}

static __s64 timed_turn(struct worker *w)
{
	__s64 start = clock_now();

	worker_stream(w, TURN);
	return clock_now() - start;
}

/* Before each sample the worker gets time to run, and then @burst cgroups use up its spares. */
static void sample(const char *size, const char *state, int burst)
{
	__s64 handovers = pmu_status(near_l3()).handovers, added[BATCHES], reads = 0;

	section_begin();
	for (int i = 0; i < BATCHES; i++) {
		struct worker *w;
		__s64 before;

		usleep(REST_US);
		run_some(burst);
		w = next_worker();
		before = channel_stat(near_cpu(0), CHANNEL_CTR_READS);
		added[i] = timed_turn(w);
		reads = MAX(reads, channel_stat(near_cpu(0), CHANNEL_CTR_READS) - before);
		added[i] -= timed_turn(w);
	}
	section_end(BATCHES * (burst + 1), "handover.%s.%s", size, state);

	handovers = pmu_status(near_l3()).handovers - handovers;
	if (handovers <= BATCHES * (burst + 1) / 2)
		die("only %lld of %d turns needed a hand-over", handovers, BATCHES * (burst + 1));
	figure(median(added), time_unit, "handover.%s.%s", size, state);
	if (channel_stat(near_cpu(0), CHANNEL_CTR_READS) >= 0)
		figure(reads, "MSRs", "handover.%s.%s.reads", size, state);
}

static void run_size(const struct cgroup *parent, const char *size, int nr)
{
	while (nr_workers < nr)
		workers[nr_workers++] = worker_in(cgroup_numbered(parent), near_cpu(0));
	for (int i = 0; i < 2 * nr / rmids; i++) {
		run_some(rmids);
		usleep(REST_US);
	}
	figure(nr, "cgroups", "handover.%s.count", size);
	sample(size, "spare", 0);
	sample(size, "no_spare", rmids / 2);
}

void bench_handover(void)
{
	const struct sched_param priority = { .sched_priority = 1 };
	struct cgroup *parent = cgroup_numbered(perf_cgroup_root());
	int exhausted = pmu_status(ALL_L3S).exhausted;

	rmids = pmu_budget() + 1;
	workers = shared_alloc(12 * rmids * sizeof(*workers));
	memory_init();
	if (sched_setscheduler(0, SCHED_FIFO, &priority))
		die("become a real-time process: %m");
	must(cgroup_subtree(parent, "1"), "monitor a subtree");
	run_size(parent, "small", 3 * rmids);
	run_size(parent, "large", 12 * rmids);
	/* A monitor that has failed costs nothing. */
	if (pmu_status(ALL_L3S).exhausted != exhausted)
		die("a monitor ran out of RMIDs");
}
