// SPDX-License-Identifier: GPL-2.0
/* Which last level cache serves a CPU, and how large it is. */
#include <math.h>
#include <stdlib.h>

#include "cpumap.h"
#include "env.h"
#include "header.h"
#include "llc.h"
#include "stat.h"

/* Indexed by CPU. An entry of size 0 has not been read. */
static struct llc *llcs;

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
		for (struct perf_cpu pos = {}; pos.cpu < cpu__max_present_cpu().cpu; pos.cpu++) {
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
	if (!llcs)
		llcs = calloc(cpu__max_present_cpu().cpu, sizeof(*llcs));
	if (!llcs)
		return NULL;

	if (!llcs[cpu.cpu].size)
		llc__read(cpu);
	return llcs[cpu.cpu].size ? &llcs[cpu.cpu] : NULL;
}

static bool row__has_cpu(struct perf_stat_config *config, int aggr_idx, struct perf_cpu cpu)
{
	struct aggr_cpu_id id;

	if (!config || config->aggr_mode == AGGR_GLOBAL || config->aggr_mode == AGGR_THREAD)
		return true;

	/* It came online after the rows were laid out. */
	if (cpu.cpu >= config->cpus_aggr_map->nr)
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
	struct perf_cpu_map *cpus = perf_cpu_map__new(cpu_list);
	bool *counted = calloc(cpu__max_present_cpu().cpu, sizeof(*counted));
	double size = 0;

	if (!cpus || !counted)
		goto out;

	for (struct perf_cpu cpu = {}; cpu.cpu < cpu__max_present_cpu().cpu; cpu.cpu++) {
		const struct llc *llc = perf_cpu_map__has(cpus, cpu) ? cpu__llc(cpu) : NULL;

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
