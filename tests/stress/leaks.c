// SPDX-License-Identifier: GPL-2.0
/* After the other tests, the kernel must be as it was at boot. */
#include <errno.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "channel.h"
#include "stress.h"

#define KMEMLEAK	"/sys/kernel/debug/kmemleak"
/* kmemleak reports no object younger than this. */
#define MIN_AGE_SEC	5

static void drop_lines(void)
{
	allow(channel(CHANNEL_FLUSH, CHANNEL_ALL, 0, 0), "flush the caches");
}

static bool pmu_is_idle(void)
{
	struct pmu_status status = pmu_status(ALL_L3S);

	drop_lines();
	return !status.open && !status.used && !status.draining;
}

static void check_pmu(void)
{
	char text[4096];

	if (!eventually(pmu_is_idle())) {
		file_read(text, sizeof(text), PMU_DIR "/status");
		die("the PMU is not idle:\n%s", text);
	}
	for (int i = 0; i < topo()->nr_cpus; i++)
		if (!eventually(!channel(CHANNEL_PQR, topo()->cpus[i], 0, 0)))
			die("CPU %d still carries an RMID or a CLOSID", topo()->cpus[i]);
}

static int make_group(int number)
{
	char name[32];

	drop_lines();
	sprintf(name, "mon_groups/%d", number);
	return resctrl_mkdir(name);
}

/* One group too many would mean that an RMID was freed twice. */
static void check_rmids(void)
{
	int rmids;

	if (!eventually(!resctrl_mount(NULL)))
		die("mount resctrl: %m");
	rmids = file_number(RESCTRL_DIR "/info/L3_MON/num_rmids");
	for (int groups = 1; groups < rmids; groups++)
		if (!eventually(!make_group(groups)))
			die("resctrl has only %d of its %d RMIDs", groups, rmids);
	if (make_group(rmids) != -ENOSPC)
		die("resctrl has more than its %d RMIDs", rmids);
	allow(resctrl_umount(), "unmount resctrl");
}

static void check_cgroups(void)
{
	const struct cgroup *root = cgroup_root(2);
	char text[4096];

	if (!eventually(file_read(text, sizeof(text), "%s/cgroup.stat", root->path) > 0 &&
			strstr(text, "nr_dying_descendants 0\n")))
		die("a removed cgroup is still referenced:\n%s", text);
}

void test_kmemleak(long unused)
{
	char text[4000];

	sleep(MIN_AGE_SEC);
	/* An object is reported once two scans have found it unchanged. */
	for (int i = 0; i < 2; i++)
		allow(file_write("scan", KMEMLEAK), KMEMLEAK);
	if (allow(file_read(text, sizeof(text), KMEMLEAK), KMEMLEAK))
		die("memory has leaked:\n%s", text);
}

void test_leaks(long unused)
{
	check_pmu();
	check_rmids();
	check_cgroups();
}
