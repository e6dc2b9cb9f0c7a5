// SPDX-License-Identifier: GPL-2.0
/* Say why a metric or a metric group that perf knows of cannot be found. */
#include <string.h>
#include <strings.h>
#include <linux/string.h>

#include "debug.h"
#include "metric-hint.h"
#include "pmu-events/pmu-events.h"
#include "pmu.h"
#include "pmus.h"
#include "rdt.h"

/* The children of metric M are by convention the group M_group. */
#define CHILDREN_SUFFIX "_group"

static bool list_has(const char *list, const char *name)
{
	while (list && *list) {
		size_t len = strcspn(list, ";");

		if (len == strlen(name) && !strncasecmp(list, name, len))
			return true;
		list += len + !!list[len];
	}
	return false;
}

static int explain_absent(const struct pmu_metric *pm,
			  const struct pmu_metrics_table *table __maybe_unused, void *data)
{
	const char *name = data;
	struct perf_pmu *pmu;

	if (!pm->compat || !(list_has(pm->metric_name, name) || list_has(pm->metric_group, name)))
		return 0;

	/* With a PMU that fits, the metric was found and failed for some other reason. */
	pmu = perf_pmus__find(pm->pmu);
	if (pmu && pmu->id && pmu_uncore_identifier_match(pm->compat, pmu->id))
		return 0;

	if (rdt__is_amd(pmu) && strstarts(pm->metric_name, "rdt_remote_") &&
	    !strcasecmp(name, pm->metric_name)) {
		pr_err("%s\n", RDT_WHY_NO_REMOTE);
		return 1;
	}

	pr_err("`%s' needs events of the %s PMU that this machine does not have.\n", name, pm->pmu);
	if (!pmu)
		rdt__explain_parse_error(pm->pmu);
	return 1;
}

static int explain_leaf(const struct pmu_metric *pm,
			const struct pmu_metrics_table *table __maybe_unused, void *data)
{
	const char *name = data;
	size_t len = strlen(pm->metric_name);

	if (strncasecmp(name, pm->metric_name, len) || strcasecmp(name + len, CHILDREN_SUFFIX))
		return 0;

	pr_err("The metric `%s' has no children to drill into. Use -M %s.\n",
	       pm->metric_name, pm->metric_name);
	return 1;
}

/**
 * metricgroup__explain_missing - Follow "cannot find" with the reason, if one is known.
 * @table: The metrics of this CPU, or NULL.
 * @name: What the user asked for.
 */
void metricgroup__explain_missing(const struct pmu_metrics_table *table, const char *name)
{
	if (pmu_for_each_sys_metric(explain_absent, (void *)name))
		return;
	if (pmu_for_each_sys_metric(explain_leaf, (void *)name))
		return;
	if (table)
		pmu_metrics_table__for_each_metric(table, explain_leaf, (void *)name);
}
