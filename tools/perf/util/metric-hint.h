/* SPDX-License-Identifier: GPL-2.0 */
#ifndef __PERF_METRIC_HINT_H
#define __PERF_METRIC_HINT_H

struct pmu_metrics_table;

void metricgroup__explain_missing(const struct pmu_metrics_table *table, const char *name);

#endif /* __PERF_METRIC_HINT_H */
