// SPDX-License-Identifier: GPL-2.0
/*
 * Notice when the events of perf stat no longer cover what was asked for.
 *
 * An event stays with the cgroup that it was opened on, and ends when its CPU
 * goes offline. Reading it goes on working, so a new cgroup of the same name,
 * or a CPU that has come online, would look idle.
 */
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>
#include <api/fs/fs.h>
#include <linux/kernel.h>
#include <linux/zalloc.h>
#include <perf/cpumap.h>

#include "cgroup.h"
#include "cpumap.h"
#include "evlist.h"
#include "evsel.h"
#include "stat-missed.h"

static struct watched_cpu {
	bool wanted;
	/* What online_stamp() gave when the CPU was last known of */
	ino_t stamp;
} *cpus;
static int nr_cpus;

/* 0 while @cpu is offline. sysfs makes this directory anew each time that it comes back. */
static ino_t online_stamp(int cpu)
{
	char path[PATH_MAX];
	struct stat st;

	scnprintf(path, sizeof(path), "%s/devices/system/cpu/cpu%d/topology",
		  sysfs__mountpoint(), cpu);
	return stat(path, &st) ? 0 : st.st_ino;
}

/* Events are about to be opened on the @counted CPUs, which may be meant to be all. */
int stat_missed__watch_cpus(const struct perf_cpu_map *counted, bool system_wide)
{
	stat_missed__exit();
	cpus = calloc(cpu__max_cpu().cpu, sizeof(*cpus));
	if (!cpus)
		return -ENOMEM;

	for (nr_cpus = 0; nr_cpus < cpu__max_cpu().cpu; nr_cpus++) {
		bool has_events = perf_cpu_map__has(counted, (struct perf_cpu){ nr_cpus });

		cpus[nr_cpus].wanted = has_events || system_wide;
		cpus[nr_cpus].stamp = has_events ? online_stamp(nr_cpus) : 0;
	}
	return 0;
}

static void check_cpu(int cpu, stat_note_t note)
{
	ino_t stamp = cpus[cpu].wanted ? online_stamp(cpu) : 0;

	if (!stamp || stamp == cpus[cpu].stamp)
		return;
	cpus[cpu].stamp = stamp;
	note("CPU %d has come online since its events were set up, so the counts\n"
	     "may miss what runs there. Start perf again to include it.", cpu);
}

static void check_cgroup(struct cgroup *cgrp, stat_note_t note)
{
	if (cgrp->fd < 0 || cgrp->removed ||
	    !faccessat(cgrp->fd, "cgroup.procs", F_OK, 0) || errno != ENOENT)
		return;
	cgrp->removed = true;
	note("cgroup %s was removed. The counts miss any new cgroup of that name:\n"
	     "start perf again, or count the parent.", cgrp->name);
}

/* The events have been read. Give @note each thing that they have begun to miss. */
void stat_missed__check(struct evlist *evlist, stat_note_t note)
{
	struct cgroup *last = NULL;
	struct evsel *evsel;

	for (int cpu = 0; cpu < nr_cpus; cpu++)
		check_cpu(cpu, note);

	evlist__for_each_entry(evlist, evsel) {
		if (evsel->cgrp && evsel->cgrp != last)
			check_cgroup(evsel->cgrp, note);
		last = evsel->cgrp;
	}
}

void stat_missed__exit(void)
{
	zfree(&cpus);
	nr_cpus = 0;
}
