/* SPDX-License-Identifier: GPL-2.0 */
#ifndef __PERF_RDT_H
#define __PERF_RDT_H

#include <stdbool.h>
#include <stddef.h>

/* The PMU for L3 occupancy and memory bandwidth has this name on AMD too. */
#define RDT_PMU_NAME		"intel_cqm"
#define RDT_AMD_NAME		"amd_l3"

/* The event's number is in config:0-7, under a format name that depends on the vendor. */
#define RDT_EVENT_MASK		0xff
#define RDT_EVENT_OCCUPANCY	1
#define RDT_EVENT_TOTAL		2
#define RDT_EVENT_LOCAL		3
#define RDT_EVENT_OCCUPANCY_MIN	4
#define RDT_EVENT_OCCUPANCY_MAX	5

/* Bandwidth counts on, however wide its range. */
#define RDT_ESTIMATE		0x400ULL

/* The cache id that bit 0 of l3_mask stands for */
#define RDT_L3_OFFSET		0xffff00000000ULL

#define RDT_WHY_NO_REMOTE \
	"AMD counts write-backs in total_bytes but not in local_bytes. So local\n" \
	"bandwidth is reads alone, and remote traffic cannot be told from write-backs."

struct evlist;
struct evsel;
struct perf_cpu_map;
struct perf_env;
struct perf_pmu;
struct pmu_event_info;

bool evsel__is_rdt(const struct evsel *evsel);
void rdt__init_evsel(struct evsel *evsel);
int evlist__start_rdt_gauges(struct evlist *evlist);
void rdt__init_recorded_evsel(struct evsel *evsel, const struct perf_env *env);
void rdt__check_recorded_round(struct evlist *evlist, const struct perf_cpu_map *recorded);

bool rdt__is_amd(const struct perf_pmu *pmu);
void rdt__init_pmu(struct perf_pmu *pmu);
void rdt__describe_event(const char *event, struct pmu_event_info *info);

void rdt__explain_parse_error(const char *events);
int rdt__open_strerror(struct evsel *evsel, int err, char *msg, size_t size);
void rdt__explain_read_error(struct evsel *evsel, int err);

#endif /* __PERF_RDT_H */
