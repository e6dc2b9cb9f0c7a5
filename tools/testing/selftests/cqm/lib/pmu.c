// SPDX-License-Identifier: GPL-2.0
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>
#include <unistd.h>

#include "pmu.h"
#include "topology.h"
#include "util.h"

bool pmu_present(void)
{
	return !access(PMU_DIR, F_OK);
}

int pmu_type(void)
{
	static int type;

	if (!type)
		type = file_number(PMU_DIR "/type");
	return type;
}

const char *event_name(int event)
{
	static const char * const names[] = {
		[OCCUPANCY]	= "llc_occupancy",
		[TOTAL_BYTES]	= "total_bytes",
		[LOCAL_BYTES]	= "local_bytes",
		[OCCUPANCY_MIN]	= "llc_occupancy_min",
		[OCCUPANCY_MAX]	= "llc_occupancy_max",
		[TOTAL_MIN]	= "total_bytes_min",
		[TOTAL_MAX]	= "total_bytes_max",
	};

	return names[event];
}

bool pmu_has(int event)
{
	char buf[32];

	return file_read(buf, sizeof(buf), PMU_DIR "/events/%s", event_name(event)) > 0;
}

int64_t pmu_cap(const char *name)
{
	return file_number(PMU_DIR "/caps/%s", name);
}

int pmu_budget(void)
{
	if (!access(PMU_DIR "/bandwidth_counters", F_OK))
		return file_number(PMU_DIR "/bandwidth_counters") - 1;
	return pmu_cap("rmids") - 1;
}

/* The module's passes over its events so far, or -ENOKEY if the driver is built in */
static int64_t refreshes(void)
{
	char buf[8192];

	file_read(buf, sizeof(buf), PMU_DIR "/status");
	return line_value(buf, "refreshes");
}

static bool is_module;

static void __attribute__((constructor)) find_module(void)
{
	is_module = refreshes() >= 0;
}

bool pmu_is_module(void)
{
	return is_module;
}

void pmu_catch_up(void)
{
	int64_t goal;

	if (!pmu_is_module())
		return;
	/* The pass that ends next may have begun already. */
	goal = refreshes() + 2;
	if (!eventually(refreshes() >= goal || !pmu_status(ALL_L3S).open))
		die("the module does not refresh its events");
}

int pmu_failure(int error)
{
	return pmu_is_module() ? -ENODATA : -error;
}

struct pmu_status pmu_status(int l3)
{
	char buf[8192], *rest = buf, *line;
	struct pmu_status status = {};
	int id, used, draining, free;

	file_read(buf, sizeof(buf), PMU_DIR "/status");
	line = strsep(&rest, "\n");
	if (sscanf(line, "monitors open=%d", &status.open) != 1)
		die("bad status line '%s'", line);

	while ((line = strsep(&rest, "\n")) && !strncmp(line, "L3_", 3)) {
		if (sscanf(line + strcspn(line, " "), " used=%d draining=%d free=%d",
			   &used, &draining, &free) != 3 || sscanf(line, "L3_%d", &id) != 1)
			die("bad status line '%s'", line);
		if (l3 != ALL_L3S && l3 != id)
			continue;
		status.used += used;
		status.draining += draining;
		status.free += free;
		status.handovers += MAX(line_value(line, "handovers"), 0);
		status.unowned += MAX(line_value(line, "unowned"), 0);
	}
	return status;
}
