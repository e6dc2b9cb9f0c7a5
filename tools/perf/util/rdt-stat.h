/* SPDX-License-Identifier: GPL-2.0 */
#ifndef __PERF_RDT_STAT_H
#define __PERF_RDT_STAT_H

#include <sys/types.h>

#include "cpumap.h"
#include "stat.h"

struct evlist;
struct evsel;
struct target;

bool rdt__rows_split_an_llc(aggr_cpu_id_get_t get_row);
int evlist__config_rdt(struct evlist *evlist, struct target *target, enum aggr_mode mode,
		       aggr_cpu_id_get_t get_row, bool recorded);
void evsel__number_rdt_row(struct evsel *evsel, struct perf_cpu cpu, pid_t pid);

#endif /* __PERF_RDT_STAT_H */
