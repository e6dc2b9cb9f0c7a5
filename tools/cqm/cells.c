// SPDX-License-Identifier: GPL-2.0
#include <stdio.h>

#include "cells.h"
#include "sample.h"
#include "tree.h"

const struct column_text columns[NR_COLUMNS] = {
	[COLUMN_LLC]	 = { "llc",	"LLC" },
	[COLUMN_SHARE]	 = { "share",	"LLC%" },
	[COLUMN_TOTAL]	 = { "total",	"TOTAL/s" },
	[COLUMN_REMOTE]	 = { "remote",	"REMOTE/s" },
	[COLUMN_HISTORY] = { "history",	"HISTORY" },
	[COLUMN_CPU]	 = { "cpu",	"CPU%" },
	[COLUMN_NAME]	 = { "name",	"CGROUP" },
	[COLUMN_COMMAND] = { "command",	"COMMAND" },
	[COLUMN_RESCTRL] = { "resctrl",	"RESCTRL" },
};

/*
 * Does a cgroup that has no process hold lines or move bytes all the same? They
 * are those of tasks that have ended, or of children that have been removed.
 */
static bool has_remains(const struct cgroup *cgroup, int l3)
{
	struct figure held = sample_occupancy(cgroup, OWN_TASKS, l3);
	struct figure moved = sample_bandwidth(cgroup, OWN_TASKS, l3);

	return (!held.fault && held.min > pmu.tolerance) || (!moved.fault && moved.min);
}

const char *cell_text(char *buffer, const struct row *row, enum column column, int l3)
{
	const struct figure *of = row->usage.of;

	switch (column) {
	case COLUMN_LLC:
		return format_bytes(buffer, of[OCCUPANCY]);
	case COLUMN_SHARE:
		/* The cause stands in the cell before. */
		if (of[OCCUPANCY].fault)
			return "-";
		return format_percent(buffer, of[OCCUPANCY], pmu_l3_size(l3));
	case COLUMN_TOTAL:
		return format_bytes(buffer, of[TOTAL]);
	case COLUMN_REMOTE:
		return format_bytes(buffer, of[REMOTE]);
	case COLUMN_CPU:
		/* With no process, its children's time may not have been read to take it off. */
		if (!row->command && !of[CPU].fault && !of[CPU].min)
			return of[CPU].max > NSEC_PER_SEC / 100 ? "-" : "0";
		return format_percent(buffer, of[CPU], NSEC_PER_SEC);
	case COLUMN_COMMAND:
		return row->command ?: has_remains(row->cgroup, l3) ? "(ended)" : "-";
	case COLUMN_RESCTRL:
		return row->resctrl ?: "-";
	default:
		return "";
	}
}

char *l3_summary(char *to, int index)
{
	char rate[FIGURE_SIZE], rest[FIGURE_SIZE];
	struct figure bandwidth = sample_bandwidth(tree.top, WITH_DESCENDANTS, index);
	const struct l3 *l3 = &pmu.l3s[index];
	s64 taken = l3->rmids_used + l3->rmids_draining;

	snprintf(to, SUMMARY_SIZE, "%*s%s  RMIDs %3lld/%lld  in no row %5s",
		 bandwidth.fault ? 7 : 5, format_bytes(rate, bandwidth),
		 bandwidth.fault ? "" : "/s",
		 (long long)taken, (long long)(taken + l3->rmids_free),
		 format_bytes(rest, sample_unaccounted(index)));
	return to;
}

const char *time_of_day(void)
{
	static char text[16];
	struct tm local;

	strftime(text, sizeof(text), "%T", localtime_r(&sample.time.tv_sec, &local));
	return text;
}
