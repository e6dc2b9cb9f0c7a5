// SPDX-License-Identifier: GPL-2.0
/* One JSON object on one line for each sample. */
#include <stdio.h>

#include "json_writer.h"
#include "names.h"
#include "output.h"
#include "pmu.h"
#include "sample.h"
#include "tree.h"

/* Write a value that is JSON already. */
static void raw_field(json_writer_t *json, const char *name, const char *value)
{
	jsonw_name(json, name);
	jsonw_printf(json, "%s", value);
}

static void number_field(json_writer_t *json, const char *name, s64 value, enum fault fault)
{
	char digits[24] = "null";

	if (!fault)
		put_number(digits, value);
	raw_field(json, name, digits);
}

static void error_field(json_writer_t *json, struct usage *usage)
{
	enum fault fault;

	usage->of[CPU].fault = FAULT_NONE;
	fault = usage_fault(usage);
	if (fault)
		jsonw_string_field(json, "error", fault_texts[fault].sentence);
}

static void range_fields(json_writer_t *json, const char *min, const char *max, struct figure range)
{
	number_field(json, min, range.min, range.fault);
	number_field(json, max, range.max, range.fault);
}

static void usage_fields(json_writer_t *json, const struct cgroup *cgroup, int l3)
{
	struct usage usage = sample_usage(cgroup, WITH_DESCENDANTS, l3);
	const struct figure *of = usage.of;

	range_fields(json, "llc_occupancy_min", "llc_occupancy_max", of[OCCUPANCY]);
	number_field(json, "total_bytes_per_sec", of[TOTAL].min, of[TOTAL].fault);
	number_field(json, "local_bytes_per_sec", of[LOCAL].min, of[LOCAL].fault);
	error_field(json, &usage);
}

static void own_field(json_writer_t *json, const struct cgroup *cgroup, int l3)
{
	struct usage usage = sample_usage(cgroup, OWN_TASKS, l3);

	jsonw_name(json, "own");
	jsonw_start_object(json);
	range_fields(json, "llc_occupancy_min", "llc_occupancy_max", usage.of[OCCUPANCY]);
	range_fields(json, "total_bytes_per_sec_min", "total_bytes_per_sec_max", usage.of[TOTAL]);
	error_field(json, &usage);
	jsonw_end_object(json);
}

static void cgroup_object(json_writer_t *json, struct cgroup *cgroup, int chosen)
{
	jsonw_start_object(json);
	/* jsonw_string() would let escape codes and broken UTF-8 through. */
	raw_field(json, "path", name_json(cgroup));
	usage_fields(json, cgroup, chosen);
	if (cgroup->nr_children)
		own_field(json, cgroup, chosen);

	jsonw_name(json, "l3");
	jsonw_start_array(json);
	for (int l3 = 0; l3 < pmu.nr_l3s; l3++) {
		if (chosen != ALL_L3S && chosen != l3)
			continue;
		jsonw_start_object(json);
		number_field(json, "id", pmu.l3s[l3].id, FAULT_NONE);
		usage_fields(json, cgroup, l3);
		jsonw_end_object(json);
	}
	jsonw_end_array(json);
	jsonw_end_object(json);
}

static void l3_object(json_writer_t *json, int index)
{
	struct figure rest = sample_unaccounted(index);
	const struct l3 *l3 = &pmu.l3s[index];

	jsonw_start_object(json);
	jsonw_int_field(json, "id", l3->id);
	jsonw_int_field(json, "size", l3->size);
	range_fields(json, "unaccounted_min", "unaccounted_max", rest);
	if (rest.fault)
		jsonw_string_field(json, "error", fault_texts[rest.fault].sentence);
	jsonw_int_field(json, "unowned", l3->unowned);
	jsonw_int_field(json, "rmids_used", l3->rmids_used);
	jsonw_int_field(json, "rmids_draining", l3->rmids_draining);
	jsonw_int_field(json, "rmids_free", l3->rmids_free);
	jsonw_int_field(json, "handovers", l3->handovers);
	jsonw_end_object(json);
}

void json_print(const struct view *view)
{
	json_writer_t *json = need(jsonw_new(stdout));

	jsonw_start_object(json);
	jsonw_float_field_fmt(json, "time", "%.3f",
			      sample.time.tv_sec + (double)sample.time.tv_nsec / NSEC_PER_SEC);
	jsonw_float_field_fmt(json, "interval", "%.6f", (double)sample.interval / NSEC_PER_SEC);

	jsonw_name(json, "l3");
	jsonw_start_array(json);
	for (int l3 = 0; l3 < pmu.nr_l3s; l3++)
		if (view->l3 == ALL_L3S || view->l3 == l3)
			l3_object(json, l3);
	jsonw_end_array(json);

	jsonw_name(json, "cgroups");
	jsonw_start_array(json);
	for (int i = 0; i < tree.nr; i++)
		if (!tree.all[i]->gone && name_cgroup_matches(tree.all[i], view->filter))
			cgroup_object(json, tree.all[i], view->l3);
	jsonw_end_array(json);

	jsonw_end_object(json);
	jsonw_destroy(&json);
	flush_stdout();
}
