/* SPDX-License-Identifier: GPL-2.0 */
#ifndef __PERF_STAT_MISSED_H
#define __PERF_STAT_MISSED_H

#include <stdbool.h>

#include "stat.h"

struct evlist;
struct perf_cpu_map;

int stat_missed__watch_cpus(const struct perf_cpu_map *counted, bool system_wide);
void stat_missed__check(struct evlist *evlist, stat_note_t note);
void stat_missed__exit(void);

#endif /* __PERF_STAT_MISSED_H */
