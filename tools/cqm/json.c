// SPDX-License-Identifier: GPL-2.0
/*
 * One JSON object on one line for each sample. It is put together by hand, as a library's
 * objects would cost several times the rest of a refresh. Each member is written with the
 * comma after it, and the end of an object or array takes the last one back.
 */
#include <stdio.h>
#include <stdlib.h>

#include "busiest.h"
#include "names.h"
#include "output.h"
#include "presence.h"
#include "sample.h"
#include "tree.h"
#include "victims.h"
#include "workloads.h"

/* A digest leaves out what has less than this part of the traffic, and next to no cache. */
#define LEAST_OF_TRAFFIC	200

static struct buffer out;
/* Where in @out each cgroup's figures are, for all L3s and for each, once they are written */
static struct span {
	size_t start, len;
} *spans;
static bool digest;
static s64 least_rate;
static int chosen, first_l3, end_l3;

#define KEY(name)	"\"" name "\":"

static __always_inline void put(const char *text)
{
	buffer_add(&out, text);
}

static __always_inline void end_with(const char *text)
{
	out.len -= out.text[out.len - 1] == ',';
	put(text);
}

static __always_inline void number(const char *key, s64 value, bool known)
{
	put(key);
	if (known)
		buffer_number(&out, value);
	else
		put("null");
	put(",");
}

/* @escaped may be NULL, for no member. */
static __always_inline void string(const char *key, const char *escaped)
{
	if (!escaped)
		return;
	put(key);
	put("\"");
	put(escaped);
	put("\",");
}

static __always_inline void name(const char *key, struct text *text)
{
	string(key, text_as(text, FOR_JSON));
}

/* An uncertain rate is null under its plain name. @stem has the opening quote. */
static __always_inline void rate_members(const char *stem, const struct figure *rate, bool bounds)
{
	bool unsure = !rate->fault && (rate->estimated || rate->wide);

	put(stem);
	number("\":", rate->best, !rate->fault && !unsure);
	if (unsure && !rate->wide) {
		put(stem);
		number("_estimate\":", rate->best, true);
	}
	if (unsure || bounds) {
		put(stem);
		number("_min\":", rate->min, !rate->fault);
		put(stem);
		number("_max\":", rate->max, !rate->fault);
	}
}

static void work_out_figures(const struct cgroup *cgroup, enum scope scope, int l3)
{
	struct usage usage = {};
	const struct figure *of = usage.of, *held = &of[OCCUPANCY];
	enum fault fault;

	for (int metric = 0; metric < (pmu.has_remote ? CPU : REMOTE); metric++)
		usage.of[metric] = sample_figure(cgroup, scope, l3, metric);
	number(KEY("llc_occupancy"), held->best, !held->fault && !held->wide);
	number(KEY("llc_occupancy_min"), held->min, !held->fault);
	number(KEY("llc_occupancy_max"), held->max, !held->fault);
	rate_members("\"total_bytes_per_sec", &of[TOTAL], scope == OWN_TASKS);
	rate_members("\"local_bytes_per_sec", &of[LOCAL], false);
	if (pmu.has_remote)
		rate_members("\"remote_bytes_per_sec", &of[REMOTE], false);

	fault = usage_fault(&usage);
	if (fault)
		string(KEY("error"), fault_texts[fault].sentence);
	else if (of[TOTAL].estimated && scope != OWN_TASKS)
		string(KEY("error"), WHY_ESTIMATED);
}

/* Most workloads have the figures of their top cgroup, and a sole L3 has the sum's. */
static void write_figures(const struct cgroup *cgroup, enum scope scope, int l3)
{
	int slot = pmu.nr_l3s > 1 ? l3 - ALL_L3S : 0;
	struct span *span = &spans[cgroup->index * (pmu.nr_l3s + 1) + slot];
	size_t start = out.len;

	if (scope == OWN_TASKS || cgroup->recorded || sample_left_out(cgroup, scope)) {
		work_out_figures(cgroup, scope, l3);
	} else if (span->len) {
		/* Make room first, as that can move the text. */
		buffer_end(&out, span->len);
		buffer_bytes(&out, out.text + span->start, span->len);
		put(",");
	} else {
		work_out_figures(cgroup, WITH_DESCENDANTS, l3);
		/* Without the last comma, which may be taken back */
		*span = (struct span){ start, out.len - 1 - start };
	}
}

static void write_cpu(const struct cgroup *cgroup, enum scope scope)
{
	struct figure cpu = sample_figure(cgroup, scope, ALL_L3S, CPU);

	if (cpu.fault != FAULT_UNRECORDED)
		rate_members("\"cpu_ns_per_sec", &cpu, false);
}

static void write_occupants(struct occupants *occupants)
{
	name(KEY("command"), &occupants->command);
	name(KEY("resctrl"), &occupants->resctrl);
	if (occupants->hidden)
		put(KEY("not_visible") "true,");
	if (occupants->partly_confined)
		put(KEY("partly_confined") "true,");
}

static bool counts_in(const struct cgroup *cgroup, int l3)
{
	struct figure held = sample_figure(cgroup, WITH_DESCENDANTS, l3, OCCUPANCY);
	struct figure rate = sample_figure(cgroup, WITH_DESCENDANTS, l3, TOTAL);

	return cgroup == tree.top || (!held.fault && held.min > pmu.tolerance) ||
	       (!rate.fault && rate.best > least_rate);
}

/* A parent has all that its child has, so the way to a cgroup that counts is never left out. */
static bool counts(const struct cgroup *cgroup)
{
	bool found = !digest || counts_in(cgroup, chosen);

	for (int i = 0; i < nr_harms && !found; i++)
		found = harms[i].victim == cgroup || harms[i].culprit == cgroup;
	return found;
}

static void cgroup_object(struct cgroup *cgroup)
{
	put("{");
	name(KEY("path"), &cgroup->full_path);
	name(KEY("name"), &cgroup->title);
	write_figures(cgroup, WITH_DESCENDANTS, chosen);
	write_cpu(cgroup, WITH_DESCENDANTS);
	write_occupants(&cgroup->occupants[OWN_TASKS]);
	if (cgroup->nr_children) {
		put(KEY("own") "{");
		write_figures(cgroup, OWN_TASKS, chosen);
		write_cpu(cgroup, OWN_TASKS);
		end_with("},");
	}

	put(KEY("l3") "[");
	for (int l3 = first_l3; l3 < end_l3; l3++) {
		if (digest && !counts_in(cgroup, l3))
			continue;
		number("{" KEY("id"), pmu.l3s[l3].id, true);
		write_figures(cgroup, WITH_DESCENDANTS, l3);
		if (cgroup->nr_children && !cgroup->vacant) {
			put(KEY("own") "{");
			write_figures(cgroup, OWN_TASKS, l3);
			end_with("},");
		}
		end_with("},");
	}
	end_with("]},");
}

static void write_harms(struct cgroup *top)
{
	if (harm_by(top, chosen))
		put(KEY("culprit") "true,");
	if (!harm_to(top, chosen))
		return;
	put(KEY("victim_of") "[");
	for (const struct harm *harm = harms; harm < harms + nr_harms; harm++) {
		if (harm->victim != top || harm->l3 < first_l3 || harm->l3 >= end_l3)
			continue;
		put("{");
		name(KEY("name"), &harm->culprit->title);
		name(KEY("path"), &harm->culprit->full_path);
		number(KEY("l3"), pmu.l3s[harm->l3].id, true);
		number(KEY("llc_occupancy_before"), harm->held_before, true);
		end_with("},");
	}
	end_with("],");
}

static void write_presence(const struct cgroup *top)
{
	struct presence presence = presence_of(top, WORKLOAD, chosen);

	number(KEY("llc_percent"),
	       presence.size ? (100 * presence.held.best + presence.size / 2) / presence.size : 0,
	       !presence.held.wide && !sample_figure(top, WORKLOAD, chosen, OCCUPANCY).fault);
	put(KEY("in_l3") "[");
	for (int l3 = first_l3; l3 < end_l3 && presence.size; l3++)
		if (presence_includes(&presence, top, WORKLOAD, l3))
			number("", pmu.l3s[l3].id, true);
	end_with("],");
}

static bool has_been_in(const struct cgroup *top, int l3)
{
	if (top->recorded)
		return sample_figure(top, WORKLOAD, l3, OCCUPANCY).max ||
		       sample_figure(top, WORKLOAD, l3, TOTAL).max;
	return digest ? counts_in(top, l3) : top->l3s[l3].has_run;
}

static void workload_object(struct cgroup *top)
{
	put("{");
	name(KEY("name"), &top->title);
	string(KEY("kind"), kind_names[top->layout.kind]);
	name(KEY("path"), &top->full_path);
	if (top->layout.kind == KIND_POD)
		string(KEY("uid"), top->layout.id);
	write_figures(top, WORKLOAD, chosen);
	write_presence(top);
	write_cpu(top, WORKLOAD);
	write_occupants(&top->occupants[WORKLOAD]);
	write_harms(top);

	put(KEY("l3") "[");
	for (int l3 = first_l3; l3 < end_l3; l3++) {
		if (!has_been_in(top, l3))
			continue;
		number("{" KEY("id"), pmu.l3s[l3].id, true);
		write_figures(top, WORKLOAD, l3);
		end_with("},");
	}
	end_with("]},");
}

static void l3_object(int index)
{
	struct figure rest = sample_unaccounted(index);
	const struct l3 *l3 = &pmu.l3s[index];

	number("{" KEY("id"), l3->id, true);
	number(KEY("size"), l3->size, true);
	number(KEY("unaccounted_min"), rest.min, !rest.fault);
	number(KEY("unaccounted_max"), rest.max, !rest.fault);
	string(KEY("error"), rest.fault ? fault_texts[rest.fault].sentence : NULL);
	number(KEY("unowned"), l3->unowned, true);
	number(KEY("rmids_used"), l3->rmids_used, true);
	number(KEY("rmids_draining"), l3->rmids_draining, true);
	number(KEY("rmids_free"), l3->rmids_free, true);
	number(KEY("handovers"), l3->handovers, true);
	end_with("},");
}

static const struct buffer *make_line(const struct view *view)
{
	/* Always in the default order, so that the first is the culprit */
	struct view workloads = { WORKLOAD, pmu.has[EVENT_TOTAL] ? COLUMN_TOTAL : COLUMN_LLC,
				  .l3 = view->l3 };
	static struct rows rows;
	int left_out = 0;

	chosen = view->l3;
	first_l3 = chosen == ALL_L3S ? 0 : chosen;
	end_l3 = chosen == ALL_L3S ? pmu.nr_l3s : chosen + 1;
	least_rate = sample_figure(tree.top, WITH_DESCENDANTS, chosen, TOTAL).best /
		     LEAST_OF_TRAFFIC;
	stpcpy(workloads.filter, view->filter);
	rows_of_cgroups(&rows, &workloads);
	busiest_fill(rows.row, rows.nr);

	out.len = 0;
	spans = need(calloc(tree.nr * (pmu.nr_l3s + 1), sizeof(*spans)));
	buffer_printf(&out, JSON_START "%.3f," KEY("interval") "%.6f,",
		      sample.time.tv_sec + (double)sample.time.tv_nsec / NSEC_PER_SEC,
		      (double)sample.interval / NSEC_PER_SEC);
	number(KEY("tolerance"), pmu.tolerance, true);
	put(KEY("l3") "[");
	for (int l3 = first_l3; l3 < end_l3; l3++)
		l3_object(l3);

	end_with("]," KEY("cgroups") "[");
	for (int i = 0; i < tree.nr; i++)
		if (!tree.all[i]->gone && name_cgroup_matches(tree.all[i], view->filter) &&
		    counts(tree.all[i]))
			cgroup_object(tree.all[i]);

	end_with("]," KEY("workloads") "[");
	for (int i = 0; i < rows.nr; i++) {
		if (counts(rows.row[i].cgroup))
			workload_object(rows.row[i].cgroup);
		else
			left_out++;
	}
	end_with("],");
	if (digest)
		number(KEY("workloads_left_out"), left_out, true);
	end_with("}\n");
	free(spans);
	return &out;
}

void json_print(const struct view *view)
{
	digest = false;
	make_line(view);
	fwrite(out.text, 1, out.len, stdout);
	flush_stdout();
}

const struct buffer *json_digest(const struct view *view)
{
	digest = true;
	return make_line(view);
}
