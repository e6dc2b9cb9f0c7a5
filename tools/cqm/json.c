// SPDX-License-Identifier: GPL-2.0
/* One JSON object on one line for each sample. */
#include <stdio.h>
#include <string.h>

#include "json_writer.h"
#include "names.h"
#include "output.h"
#include "pmu.h"
#include "sample.h"
#include "tree.h"

/*
 * Several members that need no escaping, gathered for one call of the writer. It
 * goes character by character, which would double the cost of a refresh.
 */
struct members {
	char text[512];
	int len;
};

static void add_number(struct members *members, const char *name, s64 value, bool unknown)
{
	char *end = members->text + members->len;

	end = stpcpy(stpcpy(stpcpy(end, members->len ? ",\"" : "\""), name), "\":");
	end = unknown ? stpcpy(end, "null") : put_number(end, value);
	members->len = end - members->text;
}

static void add_range(struct members *members, const char *min, const char *max,
		      struct figure range)
{
	add_number(members, min, range.min, range.fault);
	add_number(members, max, range.max, range.fault);
}

static void write_members(json_writer_t *json, const struct members *members, enum fault fault)
{
	jsonw_printf(json, "%s", members->text);
	if (fault)
		jsonw_string_field(json, "error", fault_texts[fault].sentence);
}

/* An uncertain rate is null under its plain name. */
static void add_rate(struct members *members, const char *name, const char *estimate,
		     struct figure rate)
{
	add_number(members, name, rate.best, rate.fault || rate.estimated);
	if (rate.estimated && !rate.fault)
		add_number(members, estimate, rate.best, false);
}

static void write_usage(json_writer_t *json, const struct cgroup *cgroup, int l3, bool with_id)
{
	struct usage usage = { {
		[OCCUPANCY]	= sample_occupancy(cgroup, WITH_DESCENDANTS, l3),
		[TOTAL]		= sample_bandwidth(cgroup, WITH_DESCENDANTS, l3),
		[LOCAL]		= sample_local_bandwidth(cgroup, l3),
	} };
	enum fault fault = usage_fault(&usage);
	const struct figure *of = usage.of;
	struct members members = {};

	if (with_id)
		add_number(&members, "id", pmu.l3s[l3].id, false);
	add_range(&members, "llc_occupancy_min", "llc_occupancy_max", of[OCCUPANCY]);
	add_rate(&members, "total_bytes_per_sec", "total_bytes_per_sec_estimate", of[TOTAL]);
	if (of[TOTAL].estimated && !of[TOTAL].fault)
		add_range(&members, "total_bytes_per_sec_min", "total_bytes_per_sec_max",
			  of[TOTAL]);
	add_rate(&members, "local_bytes_per_sec", "local_bytes_per_sec_estimate", of[LOCAL]);
	write_members(json, &members, fault);
	if (!fault && of[TOTAL].estimated)
		jsonw_printf(json, "%s", "\"error\":\"" WHY_ESTIMATED "\"");
}

static void own_field(json_writer_t *json, const struct cgroup *cgroup, int l3)
{
	struct usage usage = { {
		[OCCUPANCY]	= sample_occupancy(cgroup, OWN_TASKS, l3),
		[TOTAL]		= sample_bandwidth(cgroup, OWN_TASKS, l3),
	} };
	struct members members = {};

	add_range(&members, "llc_occupancy_min", "llc_occupancy_max", usage.of[OCCUPANCY]);
	add_range(&members, "total_bytes_per_sec_min", "total_bytes_per_sec_max", usage.of[TOTAL]);
	if (usage.of[TOTAL].estimated && !usage.of[TOTAL].fault)
		add_number(&members, "total_bytes_per_sec_estimate", usage.of[TOTAL].best, false);
	jsonw_name(json, "own");
	jsonw_start_object(json);
	write_members(json, &members, usage_fault(&usage));
	jsonw_end_object(json);
}

static void cgroup_object(json_writer_t *json, struct cgroup *cgroup, int chosen)
{
	jsonw_start_object(json);
	/* jsonw_string() would let escape codes and broken UTF-8 through. */
	jsonw_name(json, "path");
	jsonw_printf(json, "%s", name_json(cgroup));
	write_usage(json, cgroup, chosen, false);
	if (cgroup->nr_children)
		own_field(json, cgroup, chosen);

	jsonw_name(json, "l3");
	jsonw_start_array(json);
	for (int l3 = 0; l3 < pmu.nr_l3s; l3++) {
		if (chosen != ALL_L3S && chosen != l3)
			continue;
		jsonw_start_object(json);
		write_usage(json, cgroup, l3, true);
		jsonw_end_object(json);
	}
	jsonw_end_array(json);
	jsonw_end_object(json);
}

static void l3_object(json_writer_t *json, int index)
{
	struct figure rest = sample_unaccounted(index);
	const struct l3 *l3 = &pmu.l3s[index];
	struct members members = {};

	jsonw_start_object(json);
	jsonw_int_field(json, "id", l3->id);
	jsonw_int_field(json, "size", l3->size);
	add_range(&members, "unaccounted_min", "unaccounted_max", rest);
	write_members(json, &members, rest.fault);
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
