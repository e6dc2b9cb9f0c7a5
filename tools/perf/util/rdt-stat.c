// SPDX-License-Identifier: GPL-2.0
/*
 * Fit RDT events to what perf stat is going to print.
 *
 * The hardware counts for each RMID in each L3 cache, and RMIDs are scarce.
 * The kernel cannot see how counts will be added up, so it offers two terms:
 *
 * merge=N	Threads or CPUs share one RMID, and one file descriptor reports
 *		for all of them (for CPUs, one in each L3). That is right, and
 *		far cheaper, if perf would add them up anyway. On a cgroup or
 *		task group, it names the descriptors that add up to one value.
 *		It also says whose range decides whether a read fails: that of
 *		the descriptors with this number, or of all that have none.
 * cpu_filter	A cgroup or task group is counted on the event's CPU alone, and
 *		not on the whole of that CPU's L3. That costs an RMID for each
 *		CPU, and is needed if a row is less than an L3.
 */
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <linux/kernel.h>
#include <perf/threadmap.h>

#include "cpumap.h"
#include "debug.h"
#include "evlist.h"
#include "evsel.h"
#include "hashmap.h"
#include "llc.h"
#include "pmu.h"
#include "rdt-stat.h"
#include "rdt.h"
#include "target.h"

/* Both terms are runs of bits in attr.config. */
static u64 term__max(struct evsel *evsel, const char *term)
{
	u64 bits = perf_pmu__format_bits(evsel->pmu, term);

	return bits ? bits / (bits & -bits) : 0;
}

static u64 term__get(struct evsel *evsel, const char *term)
{
	u64 bits = perf_pmu__format_bits(evsel->pmu, term);

	return bits ? (evsel->core.attr.config & bits) / (bits & -bits) : 0;
}

static void term__set(struct evsel *evsel, const char *term, u64 value)
{
	u64 bits = perf_pmu__format_bits(evsel->pmu, term);

	evsel->core.attr.config = (evsel->core.attr.config & ~bits) | value * (bits & -bits);
	pr_debug("%s: setting %s=%llu\n", evsel__name(evsel), term, (unsigned long long)value);
}

/* The user's choice stands, and 0 is a choice too. */
static bool term__is_given(struct evsel *evsel, const char *term)
{
	/* libpfm leaves nothing but the name to tell a 0 from a default. */
	if (evsel->is_libpfm_event)
		return strcasestr(evsel__name(evsel), term);

	return evsel__user_config_bits(evsel) & perf_pmu__format_bits(evsel->pmu, term);
}

/* Would two CPUs that share an L3 be printed in different rows? */
bool rdt__rows_split_an_llc(aggr_cpu_id_get_t get_row)
{
	struct perf_cpu_map *online = perf_cpu_map__new_online_cpus();
	bool split = false;

	for (struct perf_cpu cpu = {}; cpu.cpu < cpu__max_present_cpu().cpu; cpu.cpu++) {
		struct aggr_cpu_id row, first_row;
		const struct llc *llc;

		if (!perf_cpu_map__has(online, cpu))
			continue;

		/* With no topology to go by, any two CPUs may share one. */
		llc = cpu__llc(cpu);
		row = get_row(cpu, NULL);
		first_row = get_row(llc ? llc->first : perf_cpu_map__min(online), NULL);
		split = !aggr_cpu_id__equal(&row, &first_row);
		if (split)
			break;
	}
	perf_cpu_map__put(online);
	return split;
}

/* Return a CPU in a package that @cpus reach, whose L3 they do not reach, or -1. */
static int find_missed_llc(const struct perf_cpu_map *cpus)
{
	for (struct perf_cpu head = {}; head.cpu < cpu__max_present_cpu().cpu; head.cpu++) {
		const struct llc *llc = cpu__llc(head);
		bool in_package = false, in_llc = false;
		int socket;

		if (!llc || llc->first.cpu != head.cpu)
			continue;

		socket = cpu__get_socket_id(head);
		for (struct perf_cpu cpu = {}; cpu.cpu < cpu__max_present_cpu().cpu; cpu.cpu++) {
			llc = perf_cpu_map__has(cpus, cpu) ? cpu__llc(cpu) : NULL;
			if (!llc)
				continue;
			in_llc |= llc->first.cpu == head.cpu;
			in_package = in_package || cpu__get_socket_id(cpu) == socket;
		}
		if (in_package && !in_llc)
			return head.cpu;
	}
	return -1;
}

/* -C with a group reads as "that package" to those who know it from Intel. */
static void warn_of_missed_llc(const struct perf_cpu_map *cpus, const char *cpu_list)
{
	int cpu = find_missed_llc(cpus);

	if (cpu >= 0)
		pr_warning("Note: -C %s measures the group on whole L3 caches, but not on whole packages:\n"
			   "CPU %d has another L3. For packages, use -a --per-socket.\n",
			   cpu_list, cpu);
}

/*
 * Events with one number are measured as one set of threads or CPUs. Share the
 * number of an event that has our CPUs, unless the user picked it for a purpose
 * of their own. Otherwise take one that nothing uses.
 */
static u64 pick_merge_number(struct evlist *evlist, struct evsel *evsel)
{
	u64 number;

	for (number = 1; number <= term__max(evsel, "merge"); number++) {
		struct evsel *pos;
		bool taken = false;

		evlist__for_each_entry(evlist, pos) {
			if (evsel__is_rdt(pos) && term__get(pos, "merge") == number)
				taken |= term__is_given(pos, "merge") ||
					 !perf_cpu_map__equal(pos->core.cpus, evsel->core.cpus);
		}
		if (!taken)
			return number;
	}
	return 0;
}

static u64 highest_merge_number(struct evlist *evlist)
{
	struct evsel *evsel;
	u64 highest = 0;

	evlist__for_each_entry(evlist, evsel) {
		if (evsel__is_rdt(evsel))
			highest = max(highest, term__get(evsel, "merge"));
	}
	return highest;
}

/* The merge number of each row, if threads or parts of an L3 are printed apart */
static struct {
	/* The CPUs of the events that have these rows, or NULL */
	const struct perf_cpu_map *cpus;
	bool are_threads;
	/* By thread id or CPU. One that is left out is judged with the others that are. */
	struct hashmap numbers;
} rows;

static size_t rows__hash(long key, void *ctx __maybe_unused)
{
	return key;
}

static bool rows__equal(long a, long b, void *ctx __maybe_unused)
{
	return a == b;
}

static int rows__number_threads(struct evsel *evsel, u64 last)
{
	struct perf_thread_map *threads = evsel->core.threads;
	u64 highest = term__max(evsel, "merge");
	int err = 0;

	for (int i = 0; !err && i < perf_thread_map__nr(threads) && last < highest; i++)
		err = hashmap__set(&rows.numbers, perf_thread_map__pid(threads, i), ++last,
				   NULL, NULL);
	return err;
}

/* A row's number comes from the place of its first CPU in the map. */
static int rows__number_cpus(struct evsel *evsel, u64 last, aggr_cpu_id_get_t get_row)
{
	int nr = perf_cpu_map__nr(rows.cpus), err = 0;
	struct aggr_cpu_id *ids = calloc(nr, sizeof(*ids));

	if (!ids)
		return -ENOMEM;

	for (int i = 0; !err && i < nr; i++) {
		struct perf_cpu cpu = perf_cpu_map__cpu(rows.cpus, i);
		int first = 0;

		ids[i] = get_row(cpu, NULL);
		while (!aggr_cpu_id__equal(&ids[first], &ids[i]))
			first++;
		if (last + first < term__max(evsel, "merge"))
			err = hashmap__add(&rows.numbers, cpu.cpu, last + first + 1);
	}
	free(ids);
	return err;
}

/* Number the rows of @evsel from after @last. */
static int rows__init(struct evsel *evsel, u64 last, aggr_cpu_id_get_t get_row)
{
	rows.cpus = evsel->core.cpus;
	rows.are_threads = !get_row;
	hashmap__init(&rows.numbers, rows__hash, rows__equal, NULL);
	if (rows.are_threads)
		return rows__number_threads(evsel, last);
	return rows__number_cpus(evsel, last, get_row);
}

/* Left alone, a single target shares its RMID with others who watch it. */
static bool has_one_target(struct evsel *evsel)
{
	return perf_cpu_map__nr(evsel->core.cpus) == 1 &&
	       perf_thread_map__nr(evsel->core.threads) == 1;
}

/*
 * @evsel is about to be opened for @cpu and the thread @pid. With no number, one
 * row with a wide range would fail the others, and one with a large count would
 * let a small, wrong one pass.
 */
void evsel__number_rdt_row(struct evsel *evsel, struct perf_cpu cpu, pid_t pid)
{
	long number = 0;

	if (!rows.cpus || !evsel__is_rdt(evsel) || term__is_given(evsel, "merge") ||
	    has_one_target(evsel) || !perf_cpu_map__equal(evsel->core.cpus, rows.cpus) ||
	    (evsel->cgrp && !term__get(evsel, "cpu_filter")))
		return;

	hashmap__find(&rows.numbers, rows.are_threads ? pid : cpu.cpu, &number);
	term__set(evsel, "merge", number);
}

/**
 * evlist__config_rdt - Set the terms of RDT events that the user left open.
 * @evlist: Events that have their CPU and thread maps, and are not yet open.
 * @target: What they measure.
 * @mode: What the rows are.
 * @get_row: Gives the row that a CPU is added to. NULL if rows are threads.
 * @recorded: Whether the counts are saved. A report may split them by thread or CPU.
 *
 * Return: 0, -ENOMEM, or -EINVAL after a message if the events cannot be counted this way.
 */
int evlist__config_rdt(struct evlist *evlist, struct target *target, enum aggr_mode mode,
		       aggr_cpu_id_get_t get_row, bool recorded)
{
	struct evsel *evsel, *first = NULL, *whole_llc = NULL;
	u64 last_set = highest_merge_number(evlist);
	bool split = false;

	evlist__for_each_entry(evlist, evsel) {
		if (!evsel__is_rdt(evsel))
			continue;

		if (target->use_bpf || target->bpf_str || evsel->bpf_counter) {
			pr_err("BPF cannot read %s. Count it without BPF.\n", evsel__name(evsel));
			return -EINVAL;
		}
		rdt__init_evsel(evsel);

		if (!first) {
			first = evsel;
			split = recorded || !get_row || rdt__rows_split_an_llc(get_row);
		}

		if (evsel->cgrp) {
			if (split && !term__is_given(evsel, "cpu_filter"))
				term__set(evsel, "cpu_filter", 1);
			if (term__get(evsel, "cpu_filter"))
				continue;
			whole_llc = evsel;

			/* Two rows may be of one group, and must not share its value. */
			if (!term__is_given(evsel, "merge") && last_set < term__max(evsel, "merge"))
				term__set(evsel, "merge", ++last_set);
			continue;
		}

		if (!split && !has_one_target(evsel) && !term__is_given(evsel, "merge"))
			term__set(evsel, "merge", pick_merge_number(evlist, evsel));
	}

	if (whole_llc && target->cpu_list)
		warn_of_missed_llc(whole_llc->core.cpus, target->cpu_list);

	/* A recording must not merge the CPUs of a row, as that would spoil its report by CPU. */
	if (split && (!recorded || mode == AGGR_THREAD || mode == AGGR_NONE))
		return rows__init(first, last_set, get_row);
	return 0;
}
