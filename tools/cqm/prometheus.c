// SPDX-License-Identifier: GPL-2.0
/* Prometheus's text format, for node_exporter's textfile collector. */
#include <stdlib.h>
#include <string.h>

#include "names.h"
#include "output.h"
#include "pmu.h"
#include "replace.h"
#include "sample.h"
#include "tree.h"

enum series {
	LLC_MIN, LLC_MAX, TRAFFIC, LOCAL_TRAFFIC, OWN_TRAFFIC, TRAFFIC_MIN, TRAFFIC_MAX,
	TRAFFIC_ESTIMATE, LOCAL_ESTIMATE, OWN_ESTIMATE, LOSSES, NR_SERIES
};

static const struct family {
	const char *name, *type, *help;
} families[NR_SERIES] = {
	[LLC_MIN] = { "cqm_llc_occupancy_min_bytes", "gauge",
		"The cgroup and its descendants hold at least this much of the L3." },
	[LLC_MAX] = { "cqm_llc_occupancy_max_bytes", "gauge",
		"The cgroup and its descendants hold at most this much of the L3." },
	[TRAFFIC] = { "cqm_memory_traffic_bytes_total", "counter",
		"Bytes that the cgroup and its descendants moved between the L3 and memory." },
	[LOCAL_TRAFFIC] = { "cqm_memory_local_traffic_bytes_total", "counter",
		"The part of the traffic that stayed in the L3's NUMA node." },
	[OWN_TRAFFIC] = { "cqm_memory_own_traffic_bytes_total", "counter",
		"The part of the traffic that no child cgroup accounts for." },
	[TRAFFIC_MIN] = { "cqm_memory_traffic_min_bytes_total", "counter",
		"The traffic is at least this." },
	[TRAFFIC_MAX] = { "cqm_memory_traffic_max_bytes_total", "counter",
		"The traffic is at most this." },
	[TRAFFIC_ESTIMATE] = { "cqm_memory_traffic_estimate_bytes_total", "counter",
		"An estimate of the traffic, which counts on while that is too uncertain." },
	[LOCAL_ESTIMATE] = { "cqm_memory_local_traffic_estimate_bytes_total", "counter",
		"The same for the local traffic." },
	[OWN_ESTIMATE] = { "cqm_memory_own_traffic_estimate_bytes_total", "counter",
		"The same for the own traffic." },
	[LOSSES] = { "cqm_memory_traffic_losses_total", "counter",
		"Times that the hardware lost some traffic. Each costs the series one interval." },
};

static struct replacement replacement;
static FILE *out;
static int first_l3, end_l3;

void prometheus_init(const char *path)
{
	replace_init(&replacement, path);
}

static void describe(const char *name, const char *type, const char *help)
{
	fprintf(out, "# HELP %s %s\n# TYPE %s %s\n", name, help, name, type);
}

static void add_gains(struct cgroup *cgroup, int l3)
{
	struct tally *tally = &cgroup->l3s[l3];
	struct totals *totals = &tally->totals;
	s64 bytes;

	if (!tally->total.gain_fault) {
		totals->total += tally->total.gain;
		totals->least += tally->least_gain;
		totals->most += tally->most_gain;
	}
	if (!tally->local.gain_fault)
		totals->local += tally->local.gain;
	if (!sample_own_traffic(cgroup, l3, &bytes))
		totals->own += bytes;
	/* A counter must never fall, and this sum does by as much as one sample's overlap. */
	totals->own_peak = max(totals->own_peak, totals->own);
}

static bool is_certain(struct figure rate)
{
	return !rate.fault && !rate.estimated;
}

/* False if the series is left out */
static bool value_of_series(const struct cgroup *cgroup, int l3, enum series series, s64 *value)
{
	const struct tally *tally = &cgroup->l3s[l3];
	const struct totals *totals = &tally->totals;
	s64 bytes;

	switch (series) {
	case LLC_MIN:
	case LLC_MAX:
		*value = series == LLC_MIN ? tally->occupancy.min : tally->occupancy.max;
		return !tally->occupancy.fault;
	case TRAFFIC:
		*value = totals->total;
		return is_certain(sample_bandwidth(cgroup, WITH_DESCENDANTS, l3));
	case LOCAL_TRAFFIC:
		*value = totals->local;
		return is_certain(sample_local_bandwidth(cgroup, l3));
	case OWN_TRAFFIC:
		*value = totals->own_peak;
		return !sample_own_traffic(cgroup, l3, &bytes) &&
		       is_certain(sample_bandwidth(cgroup, OWN_TASKS, l3));
	case TRAFFIC_MIN:
	case TRAFFIC_MAX:
		*value = series == TRAFFIC_MIN ? totals->least : totals->most;
		return !tally->total.fault;
	case TRAFFIC_ESTIMATE:
	case OWN_ESTIMATE:
		*value = series == OWN_ESTIMATE ? totals->own_peak : totals->total;
		return !tally->total.fault;
	case LOCAL_ESTIMATE:
		*value = totals->local;
		return !tally->local.fault;
	default:
		/* The top has every loss, and its series is there to rise from 0. */
		*value = tally->losses;
		return *value || cgroup == tree.top;
	}
}

/* A value that failed has no line, which Prometheus shows as a gap. */
static void write_series(struct cgroup *cgroup, enum series series)
{
	for (int l3 = first_l3; l3 < end_l3; l3++) {
		char tail[64], *end;
		s64 value;

		if (!value_of_series(cgroup, l3, series, &value))
			continue;
		end = put_number(stpcpy(tail, "\",l3=\""), pmu.l3s[l3].id);
		end = put_number(stpcpy(end, "\"} "), value);
		stpcpy(end, "\n");
		fputs_unlocked(families[series].name, out);
		fputs_unlocked("{id=\"", out);
		fputs_unlocked(name_label(cgroup), out);
		fputs_unlocked(tail, out);
	}
}

static void write_failure(struct cgroup *cgroup)
{
	for (int l3 = first_l3; l3 < end_l3; l3++) {
		const struct tally *tally = &cgroup->l3s[l3];
		struct usage reads = { {
			[OCCUPANCY]	= tally->occupancy,
			[TOTAL].fault	= tally->total.fault,
			[LOCAL].fault	= tally->local.fault,
		} };
		enum fault fault = usage_fault(&reads);

		if (fault && fault != FAULT_NO_EVENT)
			fprintf(out, "cqm_read_failed{id=\"%s\",l3=\"%d\",cause=\"%s\"} 1\n",
				name_label(cgroup), pmu.l3s[l3].id, fault_texts[fault].word);
	}
}

static void write_l3_series(const char *name, const char *type, size_t member, const char *help)
{
	describe(name, type, help);
	for (int l3 = first_l3; l3 < end_l3; l3++)
		fprintf(out, "%s{l3=\"%d\"} %lld\n", name, pmu.l3s[l3].id,
			(long long)*(const s64 *)((const char *)&pmu.l3s[l3] + member));
}

static void write_l3s(void)
{
	write_l3_series("cqm_llc_size_bytes", "gauge", offsetof(struct l3, size),
			"The size of the L3.");
	write_l3_series("cqm_llc_unowned_bytes", "gauge", offsetof(struct l3, unowned),
			"The occupancy that is in no cgroup's minimum.");
	write_l3_series("cqm_rmids_used", "gauge", offsetof(struct l3, rmids_used),
			"Hardware tags in use.");
	write_l3_series("cqm_rmids_draining", "gauge", offsetof(struct l3, rmids_draining),
			"Hardware tags that are out of use and still have lines in the L3.");
	write_l3_series("cqm_rmids_free", "gauge", offsetof(struct l3, rmids_free),
			"Hardware tags that are free.");
	write_l3_series("cqm_rmid_handovers_total", "counter", offsetof(struct l3, handovers),
			"Times that a tag went to a new owner, or was renewed.");
}

void prometheus_write(const struct view *view)
{
	struct cgroup **chosen = NULL;
	int nr = 0;

	first_l3 = view->l3 == ALL_L3S ? 0 : view->l3;
	end_l3 = view->l3 == ALL_L3S ? pmu.nr_l3s : view->l3 + 1;
	for (int i = 0; i < tree.nr; i++) {
		if (tree.all[i]->gone || !name_cgroup_matches(tree.all[i], view->filter))
			continue;
		append(chosen, nr) = tree.all[i];
		for (int l3 = first_l3; l3 < end_l3; l3++)
			add_gains(tree.all[i], l3);
	}

	out = replace_begin(&replacement);
	write_l3s();
	for (int series = 0; series < NR_SERIES; series++) {
		describe(families[series].name, families[series].type, families[series].help);
		for (int i = 0; i < nr; i++)
			write_series(chosen[i], series);
	}
	describe("cqm_read_failed", "gauge", "Present, with the cause, while a value is left out.");
	for (int i = 0; i < nr; i++)
		write_failure(chosen[i]);
	replace_commit(&replacement);
	free(chosen);
}
