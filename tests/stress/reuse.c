// SPDX-License-Identifier: GPL-2.0
/*
 * Each run of perf leaves lines behind in an RMID. Who gets it next? The runs are
 * small, so nothing evicts those lines, and the target outlives them all.
 */
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#include "stress.h"

#define OUTPUT		"/tmp/cqm_stress.perf"
/* Well under caps/occupancy_tolerance, but the runs add up. */
#define SMALL		(64 * KIB)

/* perf stat -p on @w, which reads @bytes meanwhile, or streams on if that is 0 */
static void run_perf(struct worker *w, __s64 bytes, __s64 *occupancy, __s64 *total)
{
	char text[1024], target[16], control[32], *line;
	int command[2], ack[2];
	pid_t pid;

	if (pipe(command) || pipe(ack))
		die("pipe: %m");
	pid = fork_seeded();
	if (!pid) {
		sprintf(target, "%d", w->pid);
		sprintf(control, "fd:%d,%d", command[0], ack[1]);
		execl("/usr/bin/perf", "perf", "stat", "-x,", "-o", OUTPUT, "--control", control,
		      "-e", "intel_cqm/llc_occupancy/,intel_cqm/total_bytes/", "-p", target, NULL);
		die("exec perf: %m");
	}
	close(command[0]);
	close(ack[1]);
	/* perf answers once it is counting. */
	if (write(command[1], "ping\n", 5) < 0 || read(ack[0], text, sizeof(text)) <= 0)
		die("perf did not start");
	if (bytes) {
		worker_stream(w, bytes);
	} else {
		worker_run(w);
		worker_progress(w, 2 * topo()->l3_size);
	}
	kill(pid, SIGINT);
	waitpid(pid, NULL, 0);
	if (!bytes)
		worker_stop(w);
	close(command[1]);
	close(ack[0]);

	/* The counts follow a comment and a blank line. */
	file_read(text, sizeof(text), OUTPUT);
	line = strstr(text, "\n\n");
	if (!line || sscanf(line, "%lld%*[^\n]%lld", occupancy, total) != 2)
		die("perf counted nothing: %s", text);
}

void test_reuse(long runs)
{
	/* Both readings are rounded to the hardware's unit. */
	__s64 rounding = 2 * pmu_cap("resolution"), allowed = pmu_cap("occupancy_tolerance");
	struct worker *w = worker_start(far_cpu(0));
	/* When every RMID has had two users, the target streams through the whole cache. */
	int cycle = 2 * pmu_budget();

	if (topo()->nr_l3s < 2)
		die("reuse needs two L3s, so that perf's own traffic evicts nothing");
	if (runs <= pmu_budget())
		die("no RMID need be reused: make more runs, or give the machine fewer RMIDs");
	pin(0, near_cpu(0));
	for (long run = 1; run <= runs; run++) {
		__s64 bytes = run % cycle ? SMALL : 0, occupancy, total;
		__s64 least = bytes ?: topo()->l3_size - margin(topo()->l3_size);

		run_perf(w, bytes, &occupancy, &total);
		if (occupancy > total + rounding + topo()->l2_extra)
			die("run %ld holds %lld bytes, and fetched only %lld", run,
			    occupancy, total);
		if (occupancy < least - allowed - rounding - topo()->l2_extra ||
		    total < least - rounding)
			die("run %ld holds %lld bytes and fetched %lld, and should have %lld", run,
			    occupancy, total, least);
	}
}
