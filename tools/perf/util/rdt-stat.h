/* SPDX-License-Identifier: GPL-2.0 */
#ifndef __PERF_RDT_STAT_H
#define __PERF_RDT_STAT_H

#include "cpumap.h"

struct evlist;
struct target;

bool rdt__rows_split_an_llc(aggr_cpu_id_get_t get_row);
int evlist__config_rdt(struct evlist *evlist, struct target *target, aggr_cpu_id_get_t get_row);

#endif /* __PERF_RDT_STAT_H */
