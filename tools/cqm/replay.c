// SPDX-License-Identifier: GPL-2.0
/*
 * Lines from before there were workloads have only cgroups, with no names, CPU times or
 * commands. Their workloads are worked out from the paths.
 */
#include <limits.h>
#include <search.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "busiest.h"
#include "names.h"
#include "replay.h"
#include "sample.h"
#include "tree.h"
#include "victims.h"
#include "workloads.h"

/* Far more than any machine has, and little enough that sums and percentages cannot overflow */
#define LARGEST		1e15
/* In seconds. A time in milliseconds is past it. */
#define LATEST		1e11
#define MAX_L3S		1024
#define MAX_PATH	65536

struct replay replay;

/* A path keeps its cgroup from line to line, for its history and its letter. */
static void *by_path;
static struct cgroup **known;
static int nr_known;

static bool is_amount(const json_t *json)
{
	return json_is_number(json) && json_number_value(json) >= 0 &&
	       json_number_value(json) <= LARGEST;
}

static s64 amount(const json_t *object, const char *key)
{
	return json_number_value(json_object_get(object, key));
}

static const char *string(const json_t *object, const char *key)
{
	return json_string_value(json_object_get(object, key));
}

static bool is_figure_key(const char *key)
{
	return starts_with(key, "llc_occupancy") || strstr(key, "_per_sec") ||
	       starts_with(key, "rmids_") || !strcmp(key, "tolerance") ||
	       !strcmp(key, "unowned") || !strcmp(key, "handovers");
}

/* The key of a figure anywhere in @json that is neither null nor an amount, or NULL */
static const char *bad_figure(json_t *json)
{
	const char *key, *bad = NULL;
	json_t *value;

	for (size_t i = 0; i < json_array_size(json) && !bad; i++)
		bad = bad_figure(json_array_get(json, i));
	json_object_foreach(json, key, value) {
		if (is_figure_key(key) && !json_is_null(value) && !is_amount(value))
			return key;
		bad = bad ?: bad_figure(value);
	}
	return bad;
}

static bool have_paths(const json_t *list)
{
	for (size_t i = 0; i < json_array_size(list); i++) {
		const char *path = string(json_array_get(list, i), "path");

		if (!path || *path != '/' || strlen(path) > MAX_PATH)
			return false;
	}
	return json_is_array(list);
}

static bool are_l3s(const json_t *list)
{
	for (size_t i = 0; i < json_array_size(list); i++) {
		const json_t *l3 = json_array_get(list, i);

		if (!is_amount(json_object_get(l3, "id")) || amount(l3, "id") > 65535 ||
		    !is_amount(json_object_get(l3, "size")) || !amount(l3, "size"))
			return false;
	}
	return json_array_size(list) && json_array_size(list) <= MAX_L3S;
}

/* The member that keeps @line from being a refresh, or NULL */
static const char *flaw_of(json_t *line)
{
	json_t *workloads = json_object_get(line, "workloads");

	if (!is_amount(json_object_get(line, "time")) || amount(line, "time") > LATEST)
		return "time";
	if (!is_amount(json_object_get(line, "interval")) || amount(line, "interval") > INT_MAX)
		return "interval";
	if (!are_l3s(json_object_get(line, "l3")))
		return "l3";
	if (!have_paths(json_object_get(line, "cgroups")))
		return "cgroups";
	if (workloads && !have_paths(workloads))
		return "workloads";
	return bad_figure(line);
}

/* -1 if the recording has had no such L3 */
static int l3_index(s64 id)
{
	for (int l3 = 0; l3 < pmu.nr_l3s; l3++)
		if (pmu.l3s[l3].id == id)
			return l3;
	return -1;
}

static void load_l3s(const json_t *line)
{
	const json_t *list = json_object_get(line, "l3");

	for (size_t i = 0; i < json_array_size(list); i++) {
		const json_t *from = json_array_get(list, i);
		struct l3 l3 = {
			amount(from, "id"), amount(from, "size"), amount(from, "rmids_used"),
			amount(from, "rmids_draining"), amount(from, "rmids_free"),
			amount(from, "handovers"), amount(from, "unowned"),
		};

		if (l3_index(l3.id) < 0)
			append(pmu.l3s, pmu.nr_l3s) = l3;
		pmu.l3s[l3_index(l3.id)] = l3;
	}
	/* The kernel's is 2% of an L3. */
	pmu.tolerance = amount(line, "tolerance") ?: pmu.l3s[0].size / 50;
}

static enum fault fault_of(const json_t *object)
{
	const char *error = string(object, "error") ?: "";

	for (int fault = 1; fault < NR_FAULTS; fault++)
		if (!strcmp(error, fault_texts[fault].sentence))
			return fault;
	/* Sentences that older versions had */
	if (starts_with(error, "the hardware lost a count"))
		return FAULT_HARDWARE;
	return starts_with(error, "over caps/") ? FAULT_LIMIT : FAULT_OTHER;
}

static const json_t *member(const json_t *object, const char *stem, const char *suffix)
{
	char key[64];

	stpcpy(stpcpy(key, stem), suffix);
	return json_object_get(object, key);
}

static struct figure figure_of(const json_t *object, enum metric metric)
{
	static const char * const stems[NR_METRICS] = {
		"llc_occupancy", "total_bytes_per_sec", "local_bytes_per_sec",
		"remote_bytes_per_sec", "cpu_ns_per_sec",
	};
	const json_t *plain = member(object, stems[metric], "");
	const json_t *estimate = member(object, stems[metric], "_estimate");
	const json_t *min = member(object, stems[metric], "_min");
	const json_t *max = member(object, stems[metric], "_max");
	struct figure figure = exactly(json_number_value(json_is_number(plain) ? plain : estimate));
	bool bounded = json_is_number(min) && json_is_number(max);

	if (bounded) {
		figure.min = json_number_value(min);
		figure.max = json_number_value(max);
	}
	figure.estimated = !json_is_number(plain) && json_is_number(estimate);
	if (json_is_number(plain) || figure.estimated)
		return figure;
	if (!plain && !min)
		return (struct figure){ .fault = FAULT_UNRECORDED };
	if (!bounded) {
		figure.fault = metric == CPU ? FAULT_NO_CPU_TIME : fault_of(object);
		return figure;
	}
	if (!plain && metric == OCCUPANCY)
		return occupancy_between(figure.min, figure.max, FAULT_NONE);
	figure.best = figure.min;
	figure.wide = plain || figure.max - figure.min > figure.min / 20;
	return figure;
}

static struct usage usage_of(const json_t *object)
{
	struct usage usage;

	for (int metric = 0; metric < NR_METRICS; metric++)
		usage.of[metric] = figure_of(object, metric);
	return usage;
}

/* All that is known of a part of @whole when the line does not have it */
static struct usage some_of(struct usage whole)
{
	for (struct figure *figure = whole.of; figure < whole.of + NR_METRICS; figure++)
		*figure = (struct figure){ 0, figure->max, 0, figure->fault, .wide = figure->max };
	return whole;
}

/* An L3 that is left out has next to none of a cgroup's occupancy or traffic. */
static void load_figures(struct cgroup *cgroup, enum scope scope, const json_t *object)
{
	const json_t *parts = json_object_get(object, "l3");
	struct usage whole = usage_of(object);

	*sample_recorded(cgroup, scope, ALL_L3S) = whole;
	for (int l3 = 0; l3 < pmu.nr_l3s; l3++)
		for (int metric = 0; metric < NR_METRICS; metric++)
			sample_recorded(cgroup, scope, l3)->of[metric] =
				(struct figure){ .fault = whole.of[metric].fault };
	for (size_t i = 0; i < json_array_size(parts); i++) {
		const json_t *part = json_array_get(parts, i), *own = json_object_get(part, "own");
		int l3 = l3_index(amount(part, "id"));

		if (l3 >= 0)
			*sample_recorded(cgroup, scope, l3) =
				usage_of(scope == OWN_TASKS && own ? own : part);
	}
}

static void load_own_figures(struct cgroup *cgroup, const json_t *object)
{
	const json_t *own = json_object_get(object, "own"), *parts = json_object_get(object, "l3");
	struct usage *all = sample_recorded(cgroup, OWN_TASKS, ALL_L3S);

	load_figures(cgroup, OWN_TASKS, object);
	if (!own)
		return;
	*all = usage_of(own);
	for (size_t i = 0; i < json_array_size(parts); i++) {
		const json_t *part = json_array_get(parts, i);
		int l3 = l3_index(amount(part, "id"));
		struct usage *usage;

		if (l3 < 0 || json_object_get(part, "own"))
			continue;
		usage = sample_recorded(cgroup, OWN_TASKS, l3);
		for (int metric = 0; metric < NR_METRICS; metric++)
			if (!all->of[metric].fault)
				usage->of[metric].max = min(usage->of[metric].max,
							    all->of[metric].max);
		*usage = json_array_size(parts) == 1 ? *all : some_of(*usage);
	}
	cgroup->vacant = !all->of[OCCUPANCY].fault && !all->of[OCCUPANCY].max &&
			 !all->of[TOTAL].max && !string(object, "command") &&
			 !json_object_get(object, "not_visible");
}

static void load_occupants(struct occupants *occupants, const json_t *object)
{
	text_set(&occupants->command, copy_of(string(object, "command")));
	text_set(&occupants->resctrl, copy_of(string(object, "resctrl")));
	occupants->hidden = json_is_true(json_object_get(object, "not_visible"));
	occupants->partly_confined = occupants->resctrl.raw &&
				     json_is_true(json_object_get(object, "partly_confined"));
}

static int compare_paths(const void *a, const void *b)
{
	return strcmp(((const struct cgroup *)a)->path, ((const struct cgroup *)b)->path);
}

/* One that is in the line being loaded has a reading. */
static struct cgroup *find(const char *path, bool in_this_line)
{
	struct cgroup key = { .path = (char *)path };
	struct cgroup **found = tfind(&key, &by_path, compare_paths);

	return found && ((*found)->read_at || !in_this_line) ? *found : NULL;
}

/* FNV-1a, so that a selection outlasts the lines that lack its cgroup */
static u64 id_of(const char *path)
{
	u64 hash = 0xcbf29ce484222325;

	while (*path)
		hash = (hash ^ (unsigned char)*path++) * 0x100000001b3;
	return hash;
}

/* It starts with no figures. */
static struct cgroup *take_in(const char *path)
{
	size_t nr = (pmu.nr_l3s + 1) * NR_SCOPES;
	struct cgroup *cgroup = find(path, false);

	if (cgroup && cgroup->read_at)
		return cgroup;
	if (!cgroup) {
		cgroup = cgroup_new(id_of(path), 0);
		cgroup->path = copy_of(path);
		need(tsearch(cgroup, &by_path, compare_paths));
		append(known, nr_known) = cgroup;
	}
	cgroup->read_at = 1;
	cgroup->recorded = need(reallocarray(cgroup->recorded, nr, sizeof(*cgroup->recorded)));
	while (nr--)
		cgroup->recorded[nr] = usage_of(NULL);
	return cgroup;
}

/* A filter may have left its parent out. */
static struct cgroup *nearest_ancestor(const struct cgroup *cgroup)
{
	char *path = copy_of(cgroup->path), *slash;
	struct cgroup *found = NULL;

	while (!found && strcmp(path, "/")) {
		slash = strrchr(path, '/');
		slash[slash == path] = '\0';
		found = find(path, true);
	}
	free(path);
	return found;
}

static void list_from(struct cgroup *cgroup, int depth)
{
	struct cgroup *child;

	cgroup->depth = depth;
	cgroup->index = tree.nr;
	append(tree.all, tree.nr) = cgroup;
	append(cgroup->children, cgroup->nr_children) = NULL;
	cgroup->nr_children--;
	for_each_child(child, cgroup)
		list_from(child, depth + 1);
}

static void forget_absent(void)
{
	int nr = 0;

	for (int i = 0; i < nr_known; i++) {
		if (known[i]->read_at) {
			known[nr++] = known[i];
		} else {
			tdelete(known[i], &by_path, compare_paths);
			cgroup_free(known[i]);
		}
	}
	nr_known = nr;
}

static void build_tree(void)
{
	int tops = 0;

	for (int i = 0; i < nr_known; i++)
		tops += known[i]->read_at && !nearest_ancestor(known[i]);
	if (tops != 1)
		take_in("/");
	forget_absent();
	for (int i = 0; i < nr_known; i++) {
		struct cgroup *parent = nearest_ancestor(known[i]);

		if (parent)
			append(parent->children, parent->nr_children) = known[i];
		else
			tree.top = known[i];
	}
	tree.nr = 0;
	tree.max_depth = INT_MAX;
	tree.reshaped = true;
	list_from(tree.top, 0);
	workloads_update();
}

/* For a workload that the line does not list. Its top may be all of it, or only a part. */
static void derive_workload(struct cgroup *top)
{
	for (int l3 = ALL_L3S; l3 < pmu.nr_l3s; l3++) {
		struct usage *sum = sample_recorded(top, WORKLOAD, l3);
		struct cgroup *member;

		*sum = *sample_recorded(top, WITH_DESCENDANTS, l3);
		if (!top->nr_nested && (top->layout.kind != KIND_CGROUP || top->nr_members > 1))
			continue;
		*sum = (struct usage){};
		for_each_cgroup(member, top->members)
			for (int metric = 0; metric < NR_METRICS; metric++)
				figure_add(&sum->of[metric],
					   sample_figure(member, OWN_TASKS, l3, metric));
	}
}

static void load_harms(const json_t *workload)
{
	const json_t *list = json_object_get(workload, "victim_of");

	for (size_t i = 0; i < json_array_size(list); i++) {
		const json_t *from = json_array_get(list, i);
		struct harm harm = {
			find(string(workload, "path"), true),
			find(string(from, "path") ?: "", true),
			l3_index(amount(from, "l3")), amount(from, "llc_occupancy_before"),
		};

		if (harm.culprit && harm.l3 >= 0)
			append(harms, nr_harms) = harm;
	}
}

/* Each of these is a cgroup of the line. So is a culprit that a filter has left out. */
static void take_in_all(const json_t *list)
{
	for (size_t i = 0; i < json_array_size(list); i++) {
		const char *path = string(json_array_get(list, i), "path");

		if (path && *path == '/' && strlen(path) <= MAX_PATH)
			take_in(path);
		take_in_all(json_object_get(json_array_get(list, i), "victim_of"));
	}
}

static void name_all(const json_t *list)
{
	for (size_t i = 0; i < json_array_size(list); i++) {
		const json_t *object = json_array_get(list, i);
		struct cgroup *cgroup = find(string(object, "path") ?: "", true);

		if (cgroup && *(string(object, "name") ?: ""))
			names_set(cgroup, string(object, "name"));
		name_all(json_object_get(object, "victim_of"));
	}
}

static void load_cgroups(const json_t *cgroups, const json_t *workloads)
{
	for (int i = 0; i < nr_known; i++) {
		free(known[i]->children);
		known[i]->children = NULL;
		known[i]->nr_children = 0;
		known[i]->read_at = 0;
		known[i]->vacant = false;
		busiest_forget(known[i]);
	}
	take_in_all(cgroups);
	take_in_all(workloads);
	build_tree();
	name_all(cgroups);
	name_all(workloads);
	names_update();

	for (size_t i = 0; i < json_array_size(cgroups); i++) {
		const json_t *object = json_array_get(cgroups, i);
		struct cgroup *cgroup = find(string(object, "path"), true);

		load_figures(cgroup, WITH_DESCENDANTS, object);
		load_own_figures(cgroup, object);
		load_occupants(&cgroup->occupants[OWN_TASKS], object);
	}
	for (int i = 0; i < tree.nr; i++)
		if (tree.all[i]->workload == tree.all[i])
			derive_workload(tree.all[i]);
	nr_harms = 0;
	for (size_t i = 0; i < json_array_size(workloads); i++) {
		const json_t *object = json_array_get(workloads, i);
		struct cgroup *top = find(string(object, "path"), true);

		load_figures(top, WORKLOAD, object);
		load_occupants(&top->occupants[WORKLOAD], object);
		load_harms(object);
	}
}

bool replay_load(int index, char *why)
{
	json_t *line = recording_line(index, why);
	const char *flaw = line ? flaw_of(line) : NULL;
	const json_t *first;
	double time;

	if (flaw)
		snprintf(why, WHY_SIZE, "its '%.64s' is missing or wrong", flaw);
	if (!line || flaw) {
		json_decref(line);
		return false;
	}
	time = json_number_value(json_object_get(line, "time"));
	sample.time = (struct timespec){ time, (time - (time_t)time) * NSEC_PER_SEC };
	sample.interval = json_number_value(json_object_get(line, "interval")) * NSEC_PER_SEC + 0.5;
	load_l3s(line);
	load_cgroups(json_object_get(line, "cgroups"), json_object_get(line, "workloads"));

	first = json_array_get(json_object_get(line, "cgroups"), 0);
	pmu.has[EVENT_TOTAL] = figure_of(first, TOTAL).fault != FAULT_NO_EVENT;
	pmu.has_remote = figure_of(first, REMOTE).fault != FAULT_UNRECORDED;
	replay.position = index;
	replay.left_out = json_integer_value(json_object_get(line, "workloads_left_out"));
	json_decref(line);
	return true;
}

void replay_open(const char *path)
{
	char why[WHY_SIZE], later[WHY_SIZE];

	recording_open(path);
	if (!recording_length())
		die("%s is empty; name a file that --record or --json wrote", path);
	for (int index = 0; index < recording_length(); index++)
		if (replay_load(index, index ? later : why))
			return;
	die("%s is no refresh: %s; name a file that --record or --json wrote, a line for each",
	    recording_place(0), why);
}
