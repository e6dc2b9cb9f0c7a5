// SPDX-License-Identifier: GPL-2.0
/* What perf does with RDT counts. They are made up here, so any machine will do. */
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <linux/kernel.h>
#include <perf/cpumap.h>
#include <perf/threadmap.h>

#include "arch-tests.h"
#include "counts.h"
#include "debug.h"
#include "env.h"
#include "evsel.h"
#include "expr.h"
#include "llc.h"
#include "metricgroup.h"
#include "pmu-events/pmu-events.h"
#include "pmu.h"
#include "rdt.h"
#include "stat.h"
#include "tests/tests.h"

#define MIB		(1024.0 * 1024)
#define MAX_METRICS	16
#define ESTIMATE	"intel_cqm@total_bytes,estimate=1,name=total_bytes_estimate@"

/* The metrics of a CPU whose PMU has this identifier. */
struct offer {
	const char *identifier;
	struct metric_ref metrics[MAX_METRICS];
	const char *units[MAX_METRICS];
	int nr;
};

static int offer__add(const struct pmu_metric *pm,
		      const struct pmu_metrics_table *table __maybe_unused, void *data)
{
	struct offer *offer = data;

	if (strcmp(pm->pmu, RDT_PMU_NAME) ||
	    !pmu_uncore_identifier_match(pm->compat, offer->identifier))
		return 0;
	if (offer->nr == MAX_METRICS)
		return -1;

	offer->metrics[offer->nr].metric_name = pm->metric_name;
	offer->metrics[offer->nr].metric_expr = pm->metric_expr;
	offer->units[offer->nr++] = pm->unit;
	return 0;
}

/* Compute a metric as it is printed, from only those events that the CPU has. */
static double offer__compute(struct offer *offer, int idx)
{
	struct expr_parse_ctx *ctx = expr__ctx_new();
	double value;

	if (!ctx)
		return NAN;

	expr__add_id_val(ctx, strdup("duration_time"), 2);
	if (strstr(offer->identifier, "_cmt")) {
		expr__add_id_val(ctx, strdup("intel_cqm@llc_occupancy@"), 4 * MIB);
		expr__add_id_val(ctx, strdup("intel_cqm@llc_occupancy_min@"), 3 * MIB);
		expr__add_id_val(ctx, strdup("intel_cqm@llc_occupancy_max@"), 5 * MIB);
	}
	if (strstr(offer->identifier, "_mbmt")) {
		expr__add_id_val(ctx, strdup("intel_cqm@total_bytes@"), 800e6);
		expr__add_id_val(ctx, strdup("intel_cqm@total_bytes_min@"), 700e6);
		expr__add_id_val(ctx, strdup("intel_cqm@total_bytes_max@"), 900e6);
		expr__add_id_val(ctx, strdup(ESTIMATE), 820e6);
	}
	if (strstr(offer->identifier, "_mbml"))
		expr__add_id_val(ctx, strdup("intel_cqm@local_bytes@"), 600e6);
	for (int i = 0; i < offer->nr; i++)
		expr__add_ref(ctx, &offer->metrics[i]);

	if (expr__parse(&value, ctx, offer->metrics[idx].metric_expr))
		value = NAN;
	expr__ctx_free(ctx);
	return value * strtod(offer->units[idx], NULL);
}

static double expected_value(const char *metric)
{
	const struct {
		const char *metric;
		double value;
	} values[] = {
		{ "rdt_llc_occupancy",		4 },
		{ "rdt_llc_occupancy_min",	3 },
		{ "rdt_llc_occupancy_max",	5 },
		{ "rdt_llc_share",		100 * 4 * MIB / llc__row_size(NULL, NULL, 0) },
		{ "rdt_llc_turnover",		400e6 / (4 * MIB) },
		{ "rdt_memory_bandwidth",	400 },
		{ "rdt_memory_bandwidth_min",	350 },
		{ "rdt_memory_bandwidth_max",	450 },
		{ "rdt_memory_bandwidth_estimate", 410 },
		{ "rdt_local_bandwidth",	300 },
		{ "rdt_remote_bandwidth",	100 },
		{ "rdt_remote_share",		25 },
	};

	for (size_t i = 0; i < ARRAY_SIZE(values); i++) {
		if (!strcmp(values[i].metric, metric))
			return values[i].value;
	}
	return NAN;
}

static int test__rdt_metrics(struct test_suite *test __maybe_unused, int subtest __maybe_unused)
{
	static const struct {
		const char *identifier;
		int nr_metrics;
	} cpus[] = {
		{ "rdt_cmt_mbmt_mbml",	12 },
		{ "rdt_cmt_mbmt_mbml_reads", 10 },
		{ "rdt_cmt_mbmt",	9 },
		{ "rdt_cmt_mbml",	5 },
		{ "rdt_cmt",		4 },
		{ "rdt_mbmt_mbml",	7 },
		{ "rdt_mbmt",		4 },
		{ "rdt_mbml",		1 },
		{ "rdt",		0 },
	};

	if (isnan(llc__row_size(NULL, NULL, 0)))
		return TEST_SKIP;

	for (size_t i = 0; i < ARRAY_SIZE(cpus); i++) {
		struct offer offer = { .identifier = cpus[i].identifier };

		TEST_ASSERT_VAL("too many metrics", !pmu_for_each_sys_metric(offer__add, &offer));
		TEST_ASSERT_EQUAL(offer.identifier, offer.nr, cpus[i].nr_metrics);

		for (int m = 0; m < offer.nr; m++) {
			const char *name = offer.metrics[m].metric_name;
			double value = offer__compute(&offer, m);

			pr_debug("%s: %s = %f\n", offer.identifier, name, value);
			TEST_ASSERT_VAL(name, fabs(value / expected_value(name) - 1) < 0.000001);
		}
	}
	return TEST_OK;
}

/*
 * Record an event of PMU @type on a machine where RDT is type 20, and pass two
 * intervals through perf stat. The group runs for half of the time in each.
 */
static u64 second_interval(u32 type, u64 config, u64 first, u64 second)
{
	char mappings[] = "4:cpu\00020:" RDT_PMU_NAME "\00021:msr";
	struct perf_env env = { .nr_pmu_mappings = 3, .pmu_mappings = mappings };
	struct perf_stat_config stat = { .aggr_mode = AGGR_THREAD, .scale = true };
	struct perf_stat_aggr row = {};
	struct perf_stat_evsel rows = { .nr_aggr = 1, .aggr = &row };
	struct evsel evsel = {
		.core.attr = { .type = type, .config = config },
		.core.cpus = perf_cpu_map__new_any_cpu(),
		.core.threads = perf_thread_map__new_dummy(),
		.counts = perf_counts__new(1, 1),
		.prev_raw_counts = perf_counts__new(1, 1),
		.stats = &rows,
	};

	rdt__init_recorded_evsel(&evsel, &env);

	for (u64 i = 1; evsel.counts && evsel.prev_raw_counts && i <= 2; i++) {
		struct perf_counts_values *count = perf_counts(evsel.counts, 0, 0);

		count->val = i == 1 ? first : second;
		count->ena = i * 1000;
		count->run = i * 500;
		memset(&row, 0, sizeof(row));
		perf_stat_process_counter(&stat, &evsel);
	}

	perf_counts__delete(evsel.prev_raw_counts);
	perf_counts__delete(evsel.counts);
	perf_thread_map__put(evsel.core.threads);
	perf_cpu_map__put(evsel.core.cpus);
	return row.counts.val;
}

static int test__rdt_counts(struct test_suite *test __maybe_unused, int subtest __maybe_unused)
{
	TEST_ASSERT_VAL("occupancy is neither subtracted nor scaled",
			second_interval(20, 0x10001, 700, 300) == 300);
	TEST_ASSERT_VAL("nor is its minimum", second_interval(20, 4, 700, 300) == 300);
	TEST_ASSERT_VAL("nor is its maximum", second_interval(20, 0x205, 700, 300) == 300);
	TEST_ASSERT_VAL("bandwidth is subtracted, and not scaled",
			second_interval(20, 2, 300, 700) == 400);
	TEST_ASSERT_VAL("so is its minimum", second_interval(20, 6, 300, 700) == 400);
	TEST_ASSERT_VAL("so is its maximum", second_interval(20, 7, 300, 700) == 400);
	TEST_ASSERT_VAL("so is its estimate", second_interval(20, 0x402, 300, 700) == 400);
	TEST_ASSERT_VAL("another PMU's event 1 is subtracted and scaled",
			second_interval(21, 1, 300, 700) == 800);
	return TEST_OK;
}

static struct test_case rdt_tests[] = {
	TEST_CASE_REASON("RDT metrics for each set of events", rdt_metrics, "no cache in sysfs"),
	TEST_CASE("RDT counts in a multiplexed group", rdt_counts),
	{ .name = NULL, }
};

struct test_suite suite__rdt = {
	.desc = "x86 RDT monitoring",
	.test_cases = rdt_tests,
};
