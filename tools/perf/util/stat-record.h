/* SPDX-License-Identifier: GPL-2.0 */
#ifndef __PERF_STAT_RECORD_H
#define __PERF_STAT_RECORD_H

#include "synthetic-events.h"

struct evlist;
struct evsel;
struct perf_stat_config;
struct rblist;

int stat_record__write_setup(struct perf_stat_config *config, struct evlist *evlist,
			     struct rblist *metric_events, perf_event__handler_t process);
int stat_record__write_failure(struct evsel *evsel, int cpu_map_idx, int thread,
			       perf_event__handler_t process);
int stat_record__write_note(const char *note, perf_event__handler_t process);

int stat_record__read(struct perf_stat_config *config, struct evlist *evlist,
		      struct rblist *metric_events, union perf_event *event);
void stat_record__exit(void);

#endif /* __PERF_STAT_RECORD_H */
