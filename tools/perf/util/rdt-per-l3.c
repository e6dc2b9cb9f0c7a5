// SPDX-License-Identifier: GPL-2.0
/*
 * perf stat -p PID --per-socket: split a task's RDT counts by L3 cache.
 *
 * The events get a CPU map with the first CPU of each L3, by which perf stat
 * lays out its rows. Each is then opened for no CPU, with that CPU's L3 in its
 * l3_mask. An event on every CPU would do too, but it would take a file for
 * each thread and CPU, and would end when its CPU went offline.
 */
#include <errno.h>
#include <limits.h>
#include <api/fs/fs.h>
#include <linux/bitfield.h>
#include <linux/kernel.h>

#include "debug.h"
#include "evlist.h"
#include "evsel.h"
#include "llc.h"
#include "rdt-per-l3.h"
#include "rdt-stat.h"
#include "rdt.h"
#include "strbuf.h"
#include "target.h"

/* The id of the L3 of @cpu, or -1 if it has none. */
static int l3_id(struct perf_cpu cpu)
{
	char path[PATH_MAX];
	int id;

	scnprintf(path, sizeof(path), "devices/system/cpu/cpu%d/cache/index3/id", cpu.cpu);
	return sysfs__read_int(path, &id) ? -1 : id;
}

static int check_events(struct evlist *evlist)
{
	struct evsel *evsel;

	evlist__for_each_entry(evlist, evsel) {
		if (!evsel__is_rdt(evsel) && !evsel__name_is(evsel, "duration_time")) {
			pr_err("Only %s events can split a task by socket, die, node or cache.\n"
			       "For %s, that is only available in system-wide mode.\n",
			       RDT_PMU_NAME, evsel__name(evsel));
			return -EINVAL;
		}
		if (evsel->core.attr.config1) {
			pr_err("Each row is given its own l3_mask. Remove the term from %s.\n",
			       evsel__name(evsel));
			return -EINVAL;
		}
	}
	return 0;
}

static int list_first_cpus(struct strbuf *list)
{
	for (struct perf_cpu cpu = {}; cpu.cpu < cpu__max_present_cpu().cpu; cpu.cpu++) {
		const struct llc *llc = cpu__llc(cpu);

		if (!llc || llc->first.cpu != cpu.cpu)
			continue;
		if (l3_id(cpu) < 0) {
			pr_err("The L3 cache of CPU %d has no id.\n", cpu.cpu);
			return -EINVAL;
		}
		if (strbuf_addf(list, "%s%d", list->len ? "," : "", cpu.cpu))
			return -ENOMEM;
	}
	return 0;
}

/**
 * evlist__create_per_l3_maps - evlist__create_maps() for tasks whose rows are places.
 * @evlist: The events.
 * @target: Tasks, or a workload.
 * @get_row: Gives the row that a CPU is added to.
 *
 * Return: 0, or a negative number after a message.
 */
int evlist__create_per_l3_maps(struct evlist *evlist, const struct target *target,
			       aggr_cpu_id_get_t get_row)
{
	struct strbuf cpu_list = STRBUF_INIT;
	struct target on_cpus = *target;
	struct evsel *evsel;
	int err = check_events(evlist);

	if (!err && rdt__rows_split_an_llc(get_row)) {
		pr_err("A task is counted for whole L3 caches, and these rows are smaller.\n"
		       "Use --per-cache or --per-socket.\n");
		err = -EINVAL;
	}
	err = err ?: list_first_cpus(&cpu_list);
	if (!err) {
		on_cpus.cpu_list = cpu_list.buf;
		on_cpus.default_per_cpu = true;
		err = evlist__create_maps(evlist, &on_cpus);
		if (err)
			pr_err("Problems finding threads of monitor\n");
	}
	strbuf_release(&cpu_list);

	evlist__for_each_entry(evlist, evsel)
		evsel->per_l3 = true;
	return err;
}

/* @evsel is about to be opened for @cpu of its map. Return the CPU to give the kernel. */
int evsel__cpu_to_open(struct evsel *evsel, struct perf_cpu cpu)
{
	struct perf_event_attr *attr = &evsel->core.attr;
	int id = evsel->per_l3 ? l3_id(cpu) : -1;

	/* If the CPU has gone offline, let the kernel refuse it. */
	if (id < 0)
		return cpu.cpu;

	attr->config &= ~RDT_L3_OFFSET;
	attr->config |= FIELD_PREP(RDT_L3_OFFSET, id - id % 64);
	attr->config1 = 1ULL << id % 64;
	return -1;
}
