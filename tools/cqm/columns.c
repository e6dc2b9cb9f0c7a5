// SPDX-License-Identifier: GPL-2.0
#include <stdio.h>
#include <stdlib.h>

#include "columns.h"
#include "presence.h"
#include "sample.h"
#include "tree.h"
#include "victims.h"

const struct column_names columns[NR_COLUMNS] = {
	[COLUMN_LLC]	 = { "llc",	"LLC" },
	[COLUMN_SHARE]	 = { "share",	"LLC%" },
	[COLUMN_WHERE]	 = { NULL,	"L3" },
	[COLUMN_TOTAL]	 = { "total",	"TOTAL/s" },
	[COLUMN_REMOTE]	 = { "remote",	"REMOTE/s" },
	[COLUMN_HISTORY] = { "history",	"HISTORY" },
	[COLUMN_CPU]	 = { "cpu",	"CPU%" },
	[COLUMN_NAME]	 = { "name",	"CGROUP" },
	[COLUMN_NOTE]	 = { NULL,	"NOTE" },
	[COLUMN_COMMAND] = { "command",	"COMMAND" },
	[COLUMN_RESCTRL] = { "resctrl",	"RESCTRL" },
};

/*
 * Does a cgroup that has no process hold lines or move bytes all the same? They
 * are those of tasks that have ended, or of children that have been removed.
 */
static bool has_remains(const struct row *row, int l3)
{
	enum scope scope = row->scope == WORKLOAD ? WORKLOAD : OWN_TASKS;
	struct figure held = sample_figure(row->cgroup, scope, l3, OCCUPANCY);
	struct figure moved = sample_figure(row->cgroup, scope, l3, TOTAL);

	return (!held.fault && held.min > pmu.tolerance) || (!moved.fault && moved.min);
}

static const char *command_text(const struct row *row, int l3)
{
	if (row_command(row))
		return row_command(row);
	if (row_occupants(row)->hidden)
		return "(not visible)";
	/* Without CPU times it is an old recording, which has no commands either. */
	if (!sample.interval || row_figure(row, CPU).fault == FAULT_UNRECORDED)
		return "-";
	return has_remains(row, l3) ? "(ended)" : "-";
}

static const char *share_text(char *buffer, const struct row *row, const struct row *whole, int l3)
{
	struct figure held = row_figure(row, OCCUPANCY);
	struct presence presence;

	/* The cause stands in the field before. */
	if (held.fault)
		return "-";
	/* A task is measured in all L3s as one, so it goes by where its cgroup is. */
	whole = row->task ? whole : row;
	presence = presence_of(whole->cgroup, whole->scope, l3);
	return format_percent(buffer, row->task ? held : presence.held,
			      presence.size ?: pmu_l3_size(l3));
}

static const char *cpu_text(char *buffer, const struct row *row)
{
	struct figure cpu = row_figure(row, CPU);

	/* With no process, its children's time may not have been read to take it off. */
	if (!cpu.fault && !cpu.min && !row_command(row))
		return cpu.max > NSEC_PER_SEC / 100 ? "-" : "0";
	return format_percent(buffer, cpu, NSEC_PER_SEC);
}

static const char *note_text(const struct row *row, int l3)
{
	if (!row->cgroup || row->scope != WORKLOAD)
		return "-";
	return harm_to(row->cgroup, l3) ? "victim" : harm_by(row->cgroup, l3) ? "culprit" : "-";
}

const char *field_text(char *buffer, const struct row *row, const struct row *whole,
		       enum column column, int l3)
{
	switch (column) {
	case COLUMN_LLC:
		return format_bytes(buffer, row_figure(row, OCCUPANCY));
	case COLUMN_SHARE:
		return share_text(buffer, row, whole, l3);
	case COLUMN_WHERE:
		return row->cgroup ? presence_text(buffer, row->cgroup, row->scope, l3) : "-";
	case COLUMN_TOTAL:
		return format_bytes(buffer, row_figure(row, TOTAL));
	case COLUMN_REMOTE:
		return format_bytes(buffer, row_figure(row, REMOTE));
	case COLUMN_CPU:
		return cpu_text(buffer, row);
	case COLUMN_NOTE:
		return note_text(row, l3);
	case COLUMN_COMMAND:
		return command_text(row, l3);
	case COLUMN_RESCTRL:
		if (!row->cgroup || !row_occupants(row)->partly_confined)
			return row_resctrl(row) ?: "-";
		snprintf(buffer, FIGURE_SIZE, "partly %.*s",
			 (int)(text_skip(row_resctrl(row), 12) - row_resctrl(row)),
			 row_resctrl(row));
		return buffer;
	default:
		return "";
	}
}

static struct figure all_of(int l3, enum metric metric)
{
	return sample_figure(tree.top, WITH_DESCENDANTS, l3, metric);
}

char *l3_summary(char *to, int index)
{
	char rate[FIGURE_SIZE], rest[FIGURE_SIZE];
	struct figure bandwidth = all_of(index, TOTAL);
	const struct l3 *l3 = &pmu.l3s[index];
	s64 taken = l3->rmids_used + l3->rmids_draining;

	snprintf(to, SUMMARY_SIZE, "%*s%s  counters %3lld/%lld  untracked %5s",
		 bandwidth.fault ? 7 : 5, format_bytes(rate, bandwidth),
		 bandwidth.fault ? "" : "/s",
		 (long long)taken, (long long)(taken + l3->rmids_free),
		 format_bytes(rest, sample_unaccounted(index)));
	return to;
}

/* Too little is held there, and moved in a second, to tell from nothing. */
static bool is_idle(int l3)
{
	struct figure held = all_of(l3, OCCUPANCY), rate = all_of(l3, TOTAL);

	return !held.fault && held.min <= pmu.tolerance &&
	       (rate.fault ? rate.fault != FAULT_HARDWARE : rate.best <= pmu.tolerance);
}

static int busier_first(const void *a, const void *b)
{
	enum metric metric = pmu.has[EVENT_TOTAL] ? TOTAL : OCCUPANCY;
	s64 x = all_of(*(const int *)a, metric).best, y = all_of(*(const int *)b, metric).best;

	return (x < y) - (x > y) ?: *(const int *)a - *(const int *)b;
}

int l3s_choose(int *shown, int room, int l3, char *others)
{
	int nr = 0, busy = 0;

	*others = '\0';
	if (l3 != ALL_L3S) {
		*shown = l3;
		return 1;
	}
	for (l3 = 0; l3 < pmu.nr_l3s; l3++)
		busy += !is_idle(l3);
	/* A machine with one or two keeps its lines, so that the rows below do not jump. */
	for (l3 = 0; l3 < pmu.nr_l3s; l3++)
		if (pmu.nr_l3s <= 2 || busy >= pmu.nr_l3s - 1 || !is_idle(l3))
			shown[nr++] = l3;
	if (min(nr + 1, pmu.nr_l3s) > room) {
		qsort(shown, nr, sizeof(*shown), busier_first);
		nr = room - 1;
	}
	if (nr < pmu.nr_l3s)
		snprintf(others, SUMMARY_SIZE, "%s%d %s", nr ? "and " : "", pmu.nr_l3s - nr,
			 nr < busy ? "L3s with less traffic" : "idle L3s");
	return nr;
}

const char *time_of_day(void)
{
	static char text[32];
	struct tm local;

	strftime(text, sizeof(text), tree.top->recorded ? "%F %T" : "%T",
		 localtime_r(&sample.time.tv_sec, &local));
	return text;
}
