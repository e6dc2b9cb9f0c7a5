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
 *   pmu, mounts, files, reading, proc   the kernel's interfaces
 *   tree, sample                        the cgroups, and their figures
 *   tasks, sentinel                     the same for processes and threads
 *   names, busiest, rows, cells         what a row says
 *   table, json, prometheus             the outputs for scripts
 *   browser, screen, bars, terminal     the screen
 */
#include "browser.h"
#include "files.h"
#include "options.h"
#include "output.h"
#include "pmu.h"
#include "sample.h"
#include "text.h"
#include "tree.h"
#include "wait.h"

static void report(const struct options *options)
{
	bool cpu_time = options->format == FORMAT_TABLE;
	s64 due;

	if (options->prometheus)
		prometheus_init(options->prometheus);
	wait_init(false);
	sample_take(cpu_time);
	due = now_ns() + options->delay;

	for (long done = 0; !options->count || done < options->count; done++) {
		enum woken woken;

		while ((woken = wait_until(due)) != WOKEN_BY_TIME)
			if (woken == WOKEN_TO_STOP)
				return;
		sample_take(cpu_time);
		if (options->prometheus)
			prometheus_write(&options->view);
		if (options->format == FORMAT_TABLE)
			table_print(&options->view);
		else if (options->format == FORMAT_JSON)
			json_print(&options->view);
		due = next_refresh(due, options->delay);
	}
}

int main(int argc, char **argv)
{
	static struct options options;
	static struct place place;

	text_init();
	options_parse(&options, argc, argv);
	pmu_init();
	options_fit_to_pmu(&options);

	place = find_cgroup(options.cgroup);
	pmu_watch_subtree(files_init(&place));
	tree_init(&place, options.depth);

	if (options.format == FORMAT_SCREEN)
		browse(&options);
	else
		report(&options);
	return 0;
}
