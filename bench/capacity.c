// SPDX-License-Identifier: GPL-2.0
/* More cgroups than RMIDs: are they right, and what do the longest paths do? Also idling. */
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "bench.h"
#include "channel.h"

#define MAX_WATCHED	8192

static struct {
	int fd;
	__s64 bytes;
} watched[MAX_WATCHED];
static int nr_watched;

/*
 * Let the RMIDs of earlier suites drain, and leave resctrl's limbo. On AMD a few
 * never do: one line that the kernel keeps hot is enough to hold an RMID.
 */
static void drain(void)
{
	memory_init();
	if (!eventually(!pmu_status(ALL_L3S).used))
		die("somebody else is using the PMU");
	for (int tries = 0; tries < 10 && pmu_status(ALL_L3S).draining; tries++) {
		cache_flush();
		sleep(1);
	}
	sleep(5);
	cache_flush();
	sleep(3);
}

static int resctrl_capacity(void)
{
	int groups = -1;
	char name[32];

	must(resctrl_mount(NULL), "mount resctrl");
	do {
		snprintf(name, sizeof(name), "mon_groups/%d", ++groups);
	} while (!resctrl_mkdir(name));
	must(resctrl_umount(), "unmount resctrl");
	return groups;
}

/* Watch @nr cgroups that run on @cpu in turn. Returns how many estimates are right. */
static int fill_l3(const struct cgroup *parent, int cpu, int nr)
{
	struct worker *w = worker_start(cpu);
	int first = nr_watched, exact = 0;

	for (; nr_watched < first + nr && nr_watched < MAX_WATCHED; nr_watched++) {
		struct cgroup *cgroup = cgroup_numbered(parent);
		int fd;

		cgroup_enter(cgroup, w->pid);
		fd = open_dir(TOTAL_BYTES | ESTIMATE, cgroup->fd, cpu);
		/* Neighbours differ, so that one's count cannot pass for another's. */
		watched[nr_watched].bytes = worker_stream(w, (2 + nr_watched % 3) * MIB);
		watched[nr_watched].fd = fd;
	}
	for (int i = first; i < nr_watched; i++) {
		__s64 value = event_value(watched[i].fd), bytes = watched[i].bytes;

		if (within(value, bytes, bytes))
			exact++;
		else
			printf("# capacity: cgroup %d reads %lld for %lld\n", i, value, bytes);
	}
	/* Not before, or the last cgroup would have the traffic of the exit too. */
	worker_exit(w);
	return exact;
}

static void close_watched(void)
{
	while (nr_watched)
		close(watched[--nr_watched].fd);
}

static void read_event(void *fd)
{
	must(event_value(*(int *)fd), "read the parent");
}

static void read_default_group(void *unused)
{
	must(resctrl_value(DEFAULT_GROUP, topo()->l3s[0], TOTAL_BYTES), "read mon_data");
}

/* Every cell belongs to one parent cgroup, and to one resctrl group. */
static void longest_paths(const struct cgroup *parent)
{
	int fd = must(open_dir(TOTAL_BYTES | ESTIMATE, parent->fd, near_cpu(0)),
		      "watch the parent");

	section_begin();
	fill_l3(parent, near_cpu(0), 2 * pmu_budget());
	section_end(1, "full.fill");
	figure(pmu_status(near_l3()).used, "cells", "full.cells");
	measure("full.read_parent", read_event, &fd, 1);
	must(resctrl_mount(NULL), "mount resctrl");
	measure("full.read_mon_data", read_default_group, NULL, 1);

	section_begin();
	sleep(5);
	section_end(5, "full.workers");
	section_begin();
	close(fd);
	sleep(1);
	section_end(1, "full.close_parent");
	section_begin();
	close_watched();
	sleep(5);
	section_end(1, "full.close_children");
}

void bench_capacity(void)
{
	const struct cgroup *top = perf_cgroup_root();
	int cpus[] = { near_cpu(0), far_cpu(0) }, nr;

	if (!pmu_has(TOTAL_BYTES)) {
		printf("# capacity: left out, as it needs bandwidth events\n");
		return;
	}
	drain();
	figure(pmu_cap("rmids"), "RMIDs", "capacity.rmids");
	figure(resctrl_capacity(), "groups", "capacity.resctrl");
	drain();
	figure(pmu_status(topo()->l3s[0]).free, "RMIDs", "capacity.free");
	nr = 4 * pmu_budget();
	figure(nr, "cgroups", "capacity.watched");
	for (int i = 0; i < 2 && i < topo()->nr_l3s; i++)
		figure(fill_l3(top, cpus[i], nr), "cgroups", "capacity.exact.%d", i);
	close_watched();
	drain();
	longest_paths(cgroup_numbered(top));
}

void bench_idle(void)
{
	struct worker *w = worker_start(near_cpu(0));
	struct watch watch = watch_task(CQM, w->tid, 0);
	__s64 reads;

	worker_stream(w, MIB);
	watch_close(&watch);
	drain();

	reads = channel_stat(CHANNEL_ALL, CHANNEL_CTR_READS);
	section_begin();
	sleep(10);
	section_end(1, "idle");
	if (reads >= 0)
		figure(channel_stat(CHANNEL_ALL, CHANNEL_CTR_READS) - reads, "MSRs", "idle.reads");
}
