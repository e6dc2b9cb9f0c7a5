// SPDX-License-Identifier: GPL-2.0
/* Each run of perf leaves an RMID that holds the whole cache. Who gets it next? */
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "stress.h"

#define OUTPUT		"/tmp/cqm_stress.perf"
#define THRESHOLD	RESCTRL_DIR "/info/L3_MON/max_threshold_occupancy"

static void run_perf(long run)
{
	pid_t pid = fork_seeded();
	char text[1024], size[32], *line;

	if (!pid) {
		sprintf(size, "%lld", topo()->l3_size * 3LL / 2);
		if (!freopen("/dev/null", "w", stdout))
			die("open /dev/null: %m");
		execlp("perf", "perf", "stat", "-x,", "-o", OUTPUT,
		       "-e", "intel_cqm/llc_occupancy/",
		       "--", "cqm_load", "--size", size, "--passes", "1", NULL);
		die("exec perf: %m");
	}
	expect_success(pid, "perf");
	/* The count follows a comment and a blank line. */
	file_read(text, sizeof(text), OUTPUT);
	line = strstr(text, "\n\n");
	if (!line || atoll(line) < topo()->l3_size / 2 || atoll(line) > topo()->l3_size)
		die("run %ld of perf did not see a full cache: %s", run, text);
}

/* Occupancy that a new monitor shows and cannot have filled itself */
static __s64 inherited(struct worker *w)
{
	int total = open_task(TOTAL_BYTES, w->tid), occupancy = open_task(OCCUPANCY, w->tid);
	__s64 bytes;

	worker_stream(w, 0);
	bytes = allow(event_value(occupancy), "occupancy after perf");
	bytes -= allow(event_value(total), "bandwidth after perf");
	close(occupancy);
	close(total);
	return bytes;
}

void test_reuse(long runs)
{
	int exhausted = pmu_status(ALL_L3S).exhausted;
	__s64 bound, worst = 0;
	struct worker *w;

	allow(resctrl_mount(NULL), "mount resctrl");
	/* Both readings are rounded to the hardware's unit. */
	bound = file_number(THRESHOLD) + 2 * pmu_cap("resolution");
	allow(resctrl_umount(), "unmount resctrl");

	w = worker_start(near_cpu(0));
	pin(0, near_cpu(0));
	for (long run = 1; run <= runs; run++) {
		__s64 bytes;

		run_perf(run);
		bytes = inherited(w);
		if (bytes > bound)
			die("after run %ld a monitor inherited %lld bytes; the bound is %lld", run,
			    bytes, bound);
		if (bytes > worst)
			worst = bytes;
	}
	if (pmu_status(ALL_L3S).exhausted != exhausted)
		die("a monitor ran out of RMIDs");
	note("at most %lld bytes inherited; the bound is %lld", worst, bound);
}
