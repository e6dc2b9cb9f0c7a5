// SPDX-License-Identifier: GPL-2.0
/* Which last level cache serves a CPU, and how large it is. */
#include <errno.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "cpumap.h"
#include "env.h"
#include "header.h"
#include "llc.h"
#include "stat.h"

/* Indexed by CPU. An entry of size 0 has not been read. */
static struct llc *llcs;
static int nr_cpus;
/* They describe the machine that recorded a file, and not this one. */
static bool recorded;

static int llc__make_room(int nr)
{
	struct llc *larger;

	if (nr <= nr_cpus)
		return 0;

	larger = realloc(llcs, nr * sizeof(*llcs));
	if (!larger)
		return -ENOMEM;
	memset(larger + nr_cpus, 0, (nr - nr_cpus) * sizeof(*llcs));
	llcs = larger;
	nr_cpus = nr;
	return 0;
}

static int llc__nr_cpus(void)
{
	if (!recorded)
		llc__make_room(cpu__max_present_cpu().cpu);
	return nr_cpus;
}

/* Use the caches of a recording from now on. No @llc may start after its @cpu. */
int llc__add_recorded(struct perf_cpu cpu, const struct llc *llc)
{
	int err = llc__make_room(cpu.cpu + 1);

	recorded = true;
	if (!err)
		llcs[cpu.cpu] = *llc;
	return err;
}

/* Fill in @cpu and all the CPUs that share its cache. */
static void llc__read(struct perf_cpu cpu)
{
	struct cpu_cache_level caches[MAX_CACHE_LVL], *last = caches;
	u32 nr = 0;

	if (!build_caches_for_cpu(cpu.cpu, caches, &nr) && nr) {
		struct perf_cpu_map *sharers;

		for (u32 i = 1; i < nr; i++) {
			if (caches[i].level > last->level)
				last = &caches[i];
		}

		sharers = perf_cpu_map__new(last->map);
		for (struct perf_cpu pos = {}; pos.cpu < nr_cpus; pos.cpu++) {
			if (!sharers || !perf_cpu_map__has(sharers, pos))
				continue;
			llcs[pos.cpu].first = perf_cpu_map__min(sharers);
			/* sysfs always gives the size in KiB. */
			llcs[pos.cpu].size = strtoull(last->size, NULL, 10) * 1024;
		}
		perf_cpu_map__put(sharers);
	}

	while (nr)
		cpu_cache_level__free(&caches[--nr]);
}

/**
 * cpu__llc - Find the last level cache of a CPU.
 * @cpu: A present CPU.
 *
 * Return: The cache, or NULL if the CPU is offline or sysfs lists none.
 */
const struct llc *cpu__llc(struct perf_cpu cpu)
{
	if (cpu.cpu >= llc__nr_cpus())
		return NULL;

	if (!llcs[cpu.cpu].size && !recorded)
		llc__read(cpu);
	return llcs[cpu.cpu].size ? &llcs[cpu.cpu] : NULL;
}

static bool row__has_cpu(struct perf_stat_config *config, int aggr_idx, struct perf_cpu cpu)
{
	struct aggr_cpu_id id;

	if (!config || config->aggr_mode == AGGR_GLOBAL || config->aggr_mode == AGGR_THREAD)
		return true;

	/* It came online after the rows were laid out. */
	if (config->cpus_aggr_map && cpu.cpu >= config->cpus_aggr_map->nr)
		return false;

	id = config->aggr_get_id(config, cpu);
	return aggr_cpu_id__equal(&id, &config->aggr_map->map[aggr_idx]);
}

/**
 * llc__row_size - Add up the last level caches behind a row of perf stat.
 * @cpu_list: The CPUs that are measured, or NULL for all of them.
 * @config: How CPUs are aggregated into rows, or NULL for a single row.
 * @aggr_idx: The row.
 *
 * A cache counts once and in full if it serves any CPU of the row, because
 * one CPU can fill it. A thread's row has every CPU.
 *
 * Return: The size in bytes, or NAN if sysfs lists no such cache.
 */
double llc__row_size(const char *cpu_list, struct perf_stat_config *config, int aggr_idx)
{
	struct perf_cpu_map *cpus = cpu_list ? perf_cpu_map__new(cpu_list) : NULL;
	bool *counted = calloc(llc__nr_cpus(), sizeof(*counted));
	double size = 0;

	if ((cpu_list && !cpus) || !counted)
		goto out;

	for (struct perf_cpu cpu = {}; cpu.cpu < nr_cpus; cpu.cpu++) {
		const struct llc *llc = cpu__llc(cpu);

		if (cpus && !perf_cpu_map__has(cpus, cpu))
			continue;
		if (!llc || counted[llc->first.cpu] || !row__has_cpu(config, aggr_idx, cpu))
			continue;
		counted[llc->first.cpu] = true;
		size += llc->size;
	}
out:
	free(counted);
	perf_cpu_map__put(cpus);
	return size ?: NAN;
}
