// SPDX-License-Identifier: GPL-2.0
#include <glob.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "controller.h"
#include "event.h"
#include "util.h"

#define PMUS		"/sys/bus/event_source/devices/"
/* A CAS is the command that moves one line. AMD's event counts reads and writes alike. */
#define CAS_BYTES	64
#define AMD_CAS		0x0a

static int fds[1024], nr_fds;

/* A controller's PMU is opened on one CPU of each socket. */
static void open_pmu(const char *dir, uint64_t config)
{
	struct perf_event_attr attr = event_attr(config);
	char text[256], *rest = text, *cpu;

	attr.type = file_number("%s/type", dir);
	file_read(text, sizeof(text), "%s/cpumask", dir);
	while ((cpu = strsep(&rest, ",")) && nr_fds < (int)(sizeof(fds) / sizeof(*fds))) {
		fds[nr_fds] = event_open(&attr, -1, atoi(cpu), -1, 0);
		if (fds[nr_fds++] < 0)
			die("open an event of %s: %s", dir, strerror(-fds[nr_fds - 1]));
	}
}

static void open_intel_event(char *path)
{
	unsigned int event, umask;
	char text[64];

	file_read(text, sizeof(text), "%s", path);
	/* The files with its scale and unit have no such text. */
	if (sscanf(text, "event=%x,umask=%x", &event, &umask) != 2)
		return;
	*strstr(path, "/events/") = '\0';
	open_pmu(path, umask << 8 | event);
}

bool controllers_open(void)
{
	glob_t found = {};

	glob(PMUS "uncore_imc_[0-9]*/events/cas_count_*", 0, NULL, &found);
	for (size_t i = 0; i < found.gl_pathc; i++)
		open_intel_event(found.gl_pathv[i]);
	globfree(&found);

	glob(PMUS "amd_umc_*", 0, NULL, &found);
	for (size_t i = 0; i < found.gl_pathc; i++)
		open_pmu(found.gl_pathv[i], AMD_CAS);
	globfree(&found);
	return nr_fds;
}

int64_t controllers_bytes(void)
{
	int64_t lines = 0;

	for (int i = 0; i < nr_fds; i++)
		lines += event_value(fds[i]);
	return lines * CAS_BYTES;
}
