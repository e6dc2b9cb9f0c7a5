// SPDX-License-Identifier: GPL-2.0
#include <errno.h>
#include <glob.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "figure.h"
#include "module.h"
#include "pmu.h"

/* See Documentation/arch/x86/intel_cqm.rst. */
#define CONFIG_SUBTREE		0x200
#define CONFIG_ESTIMATE		0x400
#define CONFIG_MERGE_SHIFT	16
#define CONFIG_L3_OFFSET_SHIFT	32

static const struct {
	const char *name;
	u64 config;
} events[NR_EVENTS] = {
	[EVENT_LLC_MIN]		= { "llc_occupancy_min", 4 },
	[EVENT_LLC_MAX]		= { "llc_occupancy_max", 5 },
	[EVENT_TOTAL_MIN]	= { "total_bytes_min", 6 },
	[EVENT_TOTAL_MAX]	= { "total_bytes_max", 7 },
	[EVENT_TOTAL]		= { "total_bytes", 2 | CONFIG_ESTIMATE },
	[EVENT_LOCAL]		= { "local_bytes", 3 | CONFIG_ESTIMATE },
};

struct pmu pmu;
static u32 pmu_type;

void pmu_init(void)
{
	char text[64];

	if (!read_file(text, sizeof(text), PMU_DIR "/type"))
		die("there is no intel_cqm PMU; %s, %s. %s",
		    "install intel-cqm-dkms and run modprobe intel_cqm",
		    "or boot a kernel with CONFIG_INTEL_RDT_M",
		    "Both need Intel RDT or AMD PQoS, and dmesg says why one is refused");
	pmu_type = atoi(text);
	if (access(PMU_DIR "/format/estimate", F_OK))
		die("this kernel's intel_cqm PMU has no bandwidth bounds; boot a newer kernel");

	for (int event = 0; event < NR_EVENTS; event++)
		pmu.has[event] = read_file(text, sizeof(text), PMU_DIR "/events/%s",
					   events[event].name);
	/* AMD counts write-backs in the total, but never as local. */
	pmu.has_remote = pmu.has[EVENT_TOTAL] && pmu.has[EVENT_LOCAL] &&
			 !(read_file(text, sizeof(text), PMU_DIR "/alias") &&
			   starts_with(text, "amd_l3"));
	if (read_file(text, sizeof(text), PMU_DIR "/caps/occupancy_tolerance"))
		pmu.tolerance = atoll(text);
	pmu_update();
}

/* An L3 that is offline has no size in sysfs, and is taken to be like the others. */
static s64 find_l3_size(int id)
{
	char text[32];
	glob_t caches;
	s64 size = 0;

	if (!glob("/sys/devices/system/cpu/cpu[0-9]*/cache/index3", GLOB_NOSORT, NULL, &caches)) {
		for (char **dir = caches.gl_pathv; *dir; dir++) {
			bool same = read_file(text, sizeof(text), "%s/id", *dir) &&
				    atoi(text) == id;

			if ((same || !size) && read_file(text, sizeof(text), "%s/size", *dir))
				size = atoll(text) * 1024;
			if (same)
				break;
		}
		globfree(&caches);
	}
	if (!size)
		die("cannot find the L3's size in /sys/devices/system/cpu; mount all of sysfs");
	return size;
}

int pmu_l3_index(int id)
{
	for (int i = 0; i < pmu.nr_l3s; i++)
		if (pmu.l3s[i].id == id)
			return i;
	append(pmu.l3s, pmu.nr_l3s) = (struct l3){ .id = id, .size = find_l3_size(id) };
	return pmu.nr_l3s - 1;
}

s64 pmu_l3_size(int l3)
{
	s64 size = 0;

	for (int i = 0; i < pmu.nr_l3s; i++)
		if (l3 == ALL_L3S || l3 == i)
			size += pmu.l3s[i].size;
	return size;
}

void pmu_update(void)
{
	char text[8192], *rest = text, *line;

	if (!read_file(text, sizeof(text), PMU_DIR "/status"))
		die("cannot read " PMU_DIR "/status: %m; run cqmtop as root");
	for (struct l3 *l3 = pmu.l3s; l3 < pmu.l3s + pmu.nr_l3s; l3++)
		*l3 = (struct l3){ .id = l3->id, .size = l3->size };

	/* With Sub-NUMA clustering an L3 has a line for each node. */
	while ((line = strsep(&rest, "\n"))) {
		struct l3 *l3;
		int index;

		pmu.is_module |= starts_with(line, "module ");
		if (strncmp(line, "L3_", 3))
			continue;
		index = pmu_l3_index(atoi(line + 3));
		l3 = &pmu.l3s[index];
		l3->rmids_used += value_of(line, "used");
		l3->rmids_draining += value_of(line, "draining");
		l3->rmids_free += value_of(line, "free");
		l3->handovers += value_of(line, "handovers");
		l3->unowned += value_of(line, "unowned");
	}
}

static int open_event(struct perf_event_attr *attr, int target, int cpu, unsigned long flags)
{
	attr->type = pmu_type;
	attr->size = PERF_ATTR_SIZE_VER1;
	return syscall(SYS_perf_event_open, attr, target, cpu, -1, flags);
}

static bool open_subtree_event(int dir)
{
	/* The values come from the cgroups' files, so this event need never count. */
	struct perf_event_attr attr = { .config = CONFIG_SUBTREE, .disabled = 1 };
	int event = 0, cpus = sysconf(_SC_NPROCESSORS_CONF);

	while (event < NR_EVENTS - 1 && !pmu.has[event])
		event++;
	attr.config |= events[event].config;

	/* Any CPU that is online will do. */
	for (int cpu = 0; cpu < cpus; cpu++) {
		if (open_event(&attr, dir, cpu, PERF_FLAG_PID_CGROUP) >= 0)
			return true;
		if (errno != ENODEV)
			break;
	}
	return false;
}

void pmu_watch_subtree(int dir)
{
	if (pmu.is_module ? module_watch_subtree(dir) : open_subtree_event(dir))
		return;

	switch (errno) {
	case EACCES:
	case EPERM:
		die("no permission to monitor; run cqmtop as root, or with CAP_PERFMON %s",
		    "if kernel.perf_event_paranoid is 2 or less");
	case EBUSY:
		die("resctrl has package telemetry, which needs all RMIDs; unmount it");
	case ENOSPC:
		die("caps/max_monitors targets are watched already; stop another monitoring tool");
	case ENOENT:
		die("the cgroup has no perf_event controller; " ENABLE_CONTROLLER);
	default:
		die("cannot monitor the cgroup: %m; see dmesg");
	}
}

int pmu_open_thread(enum event event, pid_t tid, int l3, u16 merge)
{
	struct perf_event_attr attr = {
		.config		= events[event].config | (u64)merge << CONFIG_MERGE_SHIFT,
		.inherit	= !!merge,
		.inherit_thread	= !!merge,
	};

	if (l3 != ALL_L3S) {
		u64 id = pmu.l3s[l3].id;

		attr.config |= (id - id % 64) << CONFIG_L3_OFFSET_SHIFT;
		attr.config1 = 1ULL << id % 64;
	}
	return open_event(&attr, tid, -1, 0);
}
