// SPDX-License-Identifier: GPL-2.0
#include <string.h>

#include "machine.h"
#include "pmu.h"
#include "topology.h"
#include "util.h"

static bool file_holds(const char *path, const char *text)
{
	char buf[8192];

	if (file_read(buf, sizeof(buf), "%s", path) < 0)
		die("cannot read %s", path);
	return strstr(buf, text);
}

bool machine_is_amd(void)
{
	return !file_holds("/proc/cpuinfo", "GenuineIntel");
}

bool machine_has(int event)
{
	static const struct {
		const char *flag, *option;
	} names[] = {
		[OCCUPANCY]	= { " cqm_occup_llc", "!cmt" },
		[TOTAL_BYTES]	= { " cqm_mbm_total", "!mbmtotal" },
		[LOCAL_BYTES]	= { " cqm_mbm_local", "!mbmlocal" },
	};

	event = counter_of(event);
	/* rdt= is resctrl's option, and the module does without resctrl. */
	return file_holds("/proc/cpuinfo", names[event].flag) &&
	       (pmu_is_module() || !file_holds("/proc/cmdline", names[event].option)) &&
	       !file_holds("/proc/cmdline", "intel_cqm.enable=0");
}

int machine_nodes_per_l3(void)
{
	return topo()->nr_nodes / topo()->nr_l3s ?: 1;
}
