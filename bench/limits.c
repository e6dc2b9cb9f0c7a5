// SPDX-License-Identifier: GPL-2.0
/*
 * The driver at its limits, for the profiler to find the longest time with
 * interrupts off: every RMID in use, and every thread under as many monitors as
 * it may have.
 */
#include <stdio.h>
#include <unistd.h>

#include "bench.h"

#define MAX_LEAVES	1024
#define MBM_CONFIG	"/sys/fs/resctrl/info/L3_MON/mbm_total_bytes_config"

static struct cgroup *leaves[MAX_LEAVES];
static int nr_leaves;

static void run_leaves(struct worker *w)
{
	for (int i = 0; i < nr_leaves; i++) {
		cgroup_enter(leaves[i], w->pid);
		worker_stream(w, 64 * KIB);
	}
}

static void beside_resctrl(struct worker *w)
{
	int fd;

	must(resctrl_mount(NULL), "mount resctrl");
	join_new_group("mon_groups/a", w->tid);
	run_leaves(w);
	fd = must(open_group(OCCUPANCY_MAX, DEFAULT_GROUP, near_cpu(0)), "watch a group");
	must(event_value(fd), "read a group");
	must(resctrl_value(DEFAULT_GROUP, near_l3(), TOTAL_BYTES), "read mon_data");
	close(fd);
	must(resctrl_rmdir("mon_groups/a"), "remove a group");
	if (!access(MBM_CONFIG, W_OK))
		must(file_write("0=0x3f\n", MBM_CONFIG), "change what is counted");
	must(resctrl_umount(), "unmount resctrl");
}

static bool some_leaf_has_failed(void)
{
	for (int i = nr_leaves; i--;)
		if (cgroup_stat(leaves[i], near_l3(), "total_bytes_estimate") == -E2BIG)
			return true;
	return false;
}

void bench_limits(void)
{
	struct cgroup *top = cgroup_numbered(perf_cgroup_root()), *parent = top;
	struct worker *w = worker_start(near_cpu(0));
	int fd, one_too_many;

	/* The leaves are one short of the limit, which a task's event then reaches. */
	for (int depth = 1; depth < pmu_cap("max_monitors_per_thread") - 2; depth++)
		parent = cgroup_numbered(parent);
	for (; nr_leaves < 2 * pmu_budget() && nr_leaves < MAX_LEAVES; nr_leaves++)
		leaves[nr_leaves] = cgroup_numbered(parent);

	section_begin();
	must(cgroup_subtree(top, "1"), "keep a subtree");
	fd = must(open_task(TOTAL_BYTES, w->tid), "watch a task");
	run_leaves(w);
	run_leaves(w);
	section_end(1, "limits.fill");

	section_begin();
	must(cgroup_monitor(top, "1"), "ask for a number");
	must(cgroup_stat(top, near_l3(), "total_bytes_estimate"), "read the top");
	sleep(3);
	section_end(1, "limits.read");

	section_begin();
	beside_resctrl(w);
	section_end(1, "limits.resctrl");

	section_begin();
	one_too_many = must(open_cpu(TOTAL_BYTES, near_cpu(0)), "watch a CPU");
	worker_stream(w, MIB);
	if (event_value(one_too_many) < 0 || !some_leaf_has_failed())
		die("no cgroup has made way for the monitor past the limit");
	close(one_too_many);
	close(fd);
	must(cgroup_monitor(top, "0"), "cease to ask");
	must(cgroup_subtree(top, "0"), "release the subtree");
	sleep(3);
	section_end(1, "limits.close");
}
