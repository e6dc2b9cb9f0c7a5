// SPDX-License-Identifier: GPL-2.0
/*
 * cqmtop: who fills the L3 cache and who uses the memory bandwidth.
 *
 * One perf event with the intel_cqm PMU's "subtree" attribute keeps every cgroup
 * monitored, and each cgroup's perf_event.cqm_stat has its counts. Nothing is
 * written to the kernel's files, so nothing is left behind, and copies of this
 * program do not disturb each other.
 *
 * From the kernel to the user:
 *
 *   pmu, mounts, files, reading, proc    the kernel's interfaces
 *   module                               what differs if the driver is a module
 *   tree, sample, refresh                the cgroups, and their figures
 *   layout, workloads, runtimes, names   the workloads that they make up, by name
 *   victims, busiest, confinement        who hurts whom, and what runs where
 *   tasks, sentinel                      figures for processes and threads
 *   recording, replay                    a file in place of all the above
 *   presence, rows, columns              what a row says
 *   table, json, record                  the outputs for scripts, and for later
 *   accounts, prometheus, listen         the outputs for Prometheus
 *   browser, screen, bars, terminal      the screen
 */
#include <stdlib.h>

#include "browser.h"
#include "files.h"
#include "options.h"
#include "output.h"
#include "pmu.h"
#include "record.h"
#include "refresh.h"
#include "replay.h"
#include "sample.h"
#include "text.h"
#include "tree.h"
#include "wait.h"

static void print(const struct options *options)
{
	if (options->format == FORMAT_TABLE)
		table_print(&options->view);
	else if (options->format == FORMAT_JSON)
		json_print(&options->view);
}

/* For a service, whose log is the only place where anybody would look */
static void log_outage(void)
{
	static const char *last;
	const char *outage = sample_outage();

	if (outage != last)
		complain("%s", outage ?: "the figures are back");
	last = outage;
}

static void report(const struct options *options)
{
	bool details = options->format || options->record;
	s64 due;

	prometheus_init(options->prometheus, options->listen);
	if (options->record)
		record_init(options->record, options->record_size);
	wait_init(false);
	refresh_all(details);
	due = now_ns() + options->delay;

	for (long done = 0; !options->count || done < options->count; done++) {
		enum woken woken;

		while ((woken = wait_until(due)) != WOKEN_BY_TIME)
			if (woken == WOKEN_TO_STOP)
				return;
		refresh_all(details);
		if (options->prometheus || options->listen)
			prometheus_write(&options->view);
		if (options->record)
			record_write(&options->view);
		if (options->format)
			print(options);
		else
			log_outage();
		due = next_refresh(due, options->delay);
	}
}

/* Returns the exit status. A last line that is cut short is what a crash or a writer leaves. */
static int report_recording(const struct options *options)
{
	char why[WHY_SIZE], *place;
	int status = 0;
	long done = 0;

	for (int i = 0; i < recording_length() && (!options->count || done < options->count); i++) {
		if (replay_load(i, why)) {
			print(options);
			done++;
			continue;
		}
		place = recording_place(i);
		complain("%s is %s: %s; it is left out", place,
			 recording_is_open_ended(i) ? "cut short" : "no refresh", why);
		status |= !recording_is_open_ended(i);
		free(place);
	}
	return status;
}

int main(int argc, char **argv)
{
	static struct options options;
	static struct place place;

	text_init();
	options_parse(&options, argc, argv);
	if (options.replay)
		replay_open(options.replay);
	else
		pmu_init();
	options_fit_to_pmu(&options);

	if (!options.replay) {
		place = find_cgroup(options.cgroup);
		pmu_watch_subtree(files_init(&place));
		tree_init(&place, options.depth);
	}

	if (options.replay && options.format != FORMAT_SCREEN)
		return report_recording(&options);
	if (options.format == FORMAT_SCREEN)
		browse(&options);
	else
		report(&options);
	return 0;
}
