/* SPDX-License-Identifier: GPL-2.0 */
#ifndef __PERF_RDT_PER_L3_H
#define __PERF_RDT_PER_L3_H

#include "cpumap.h"

struct evlist;
struct evsel;
struct target;

int evlist__create_per_l3_maps(struct evlist *evlist, const struct target *target,
			       aggr_cpu_id_get_t get_row);
int evsel__cpu_to_open(struct evsel *evsel, struct perf_cpu cpu);

#endif /* __PERF_RDT_PER_L3_H */
