/* SPDX-License-Identifier: GPL-2.0 */
#ifndef __PERF_LLC_H
#define __PERF_LLC_H

#include <linux/types.h>
#include <perf/cpumap.h>

struct perf_stat_config;

/**
 * struct llc - One instance of the last level cache.
 * @first: The lowest CPU that it serves. No two instances have the same.
 * @size: Its size in bytes.
 */
struct llc {
	struct perf_cpu first;
	u64 size;
};

const struct llc *cpu__llc(struct perf_cpu cpu);
int llc__add_recorded(struct perf_cpu cpu, const struct llc *llc);
double llc__row_size(const char *cpu_list, struct perf_stat_config *config, int aggr_idx);

#endif /* __PERF_LLC_H */
