// SPDX-License-Identifier: GPL-2.0
#include <stdlib.h>
#include <string.h>

#include "busiest.h"
#include "names.h"
#include "presence.h"
#include "rows.h"
#include "sample.h"
#include "tree.h"
#include "victims.h"
#include "workloads.h"

struct row row_of_cgroup(struct cgroup *cgroup, enum scope scope, int l3)
{
	return (struct row){
		.cgroup		= cgroup,
		.scope		= scope,
		.l3		= l3,
		.history	= &cgroup->history[scope],
	};
}

struct row row_of_task(const struct task *task)
{
	return (struct row){ .task = task, .history = &task->history };
}

struct figure row_figure(const struct row *row, enum metric metric)
{
	return row->task ? row->task->usage.of[metric] :
			   sample_figure(row->cgroup, row->scope, row->l3, metric);
}

struct usage row_usage(const struct row *row)
{
	return row->task ? row->task->usage : sample_usage(row->cgroup, row->scope, row->l3);
}

const char *row_command(const struct row *row)
{
	return row->task ? row->task->command : text_as(&row_occupants(row)->command, FOR_TERMINAL);
}

const char *row_resctrl(const struct row *row)
{
	return row->task ? row->task->resctrl : text_as(&row_occupants(row)->resctrl, FOR_TERMINAL);
}

static int larger_first(s64 a, s64 b)
{
	return (a < b) - (a > b);
}

static s64 rank_of(struct figure figure)
{
	return figure.fault ? -1 : figure.best;
}

static int compare_texts(const char *a, const char *b)
{
	return a && b ? strverscmp(a, b) : !a - !b;
}

static s64 history_sum(const struct history *history)
{
	s64 sum = 0;

	for (int i = 0; i < history->nr; i++)
		sum += history->rate[i];
	return sum;
}

/* A victim can make more traffic than its culprit, but must not stand above it. */
static s64 traffic_rank(const struct row *row, int l3)
{
	s64 rank = row->ranks[1];

	for (const struct harm *harm = harms; harm < harms + nr_harms; harm++)
		if (harm->culprit == row->cgroup && row->scope == WORKLOAD &&
		    (l3 == ALL_L3S || l3 == harm->l3))
			rank = max(rank, 1 + sample_figure(harm->victim, WORKLOAD, l3, TOTAL).best);
	return rank;
}

static s64 share_rank(const struct row *row, int l3)
{
	struct presence presence;

	if (row->task || row_figure(row, OCCUPANCY).fault)
		return rank_of(row_figure(row, OCCUPANCY));
	presence = presence_of(row->cgroup, row->scope, l3);
	return presence.size ? 1e9 * presence.held.best / presence.size : 0;
}

static s64 rank_in(const struct row *row, const struct view *view)
{
	switch (view->sort) {
	case COLUMN_SHARE:
		return share_rank(row, view->l3);
	case COLUMN_TOTAL:
		return traffic_rank(row, view->l3);
	case COLUMN_REMOTE:
		return rank_of(row_figure(row, REMOTE));
	case COLUMN_HISTORY:
		return history_sum(row->history);
	case COLUMN_CPU:
		return rank_of(row_figure(row, CPU));
	default:
		return row->ranks[2];
	}
}

static int compare_column(const struct row *a, const struct row *b, const struct view *view)
{
	switch (view->sort) {
	case COLUMN_NAME:
		if (a->task)
			return a->task->id - b->task->id;
		if (a->scope == WITH_DESCENDANTS)
			return strverscmp(a->cgroup->leaf_title.raw, b->cgroup->leaf_title.raw);
		return strverscmp(a->cgroup->title.raw, b->cgroup->title.raw);
	case COLUMN_COMMAND:
		return compare_texts(row_command(a), row_command(b));
	case COLUMN_RESCTRL:
		return compare_texts(row_resctrl(a), row_resctrl(b));
	default:
		return larger_first(a->ranks[0], b->ranks[0]);
	}
}

static int compare_rows(const void *left, const void *right, void *arg)
{
	const struct row *a = left, *b = right;
	const struct view *view = arg;
	int order = compare_column(a, b, view);

	order = order ?: larger_first(a->ranks[1], b->ranks[1]);
	order = order ?: larger_first(a->ranks[2], b->ranks[2]);
	/* Until tasks have been measured, the one that has run longest is the best guess. */
	if (!order && a->task)
		order = larger_first(a->task->cpu_ns, b->task->cpu_ns);
	/* A recording's ids say nothing of age. */
	if (!order && a->cgroup && a->cgroup->recorded)
		order = strverscmp(a->cgroup->path, b->cgroup->path);
	order = order ?: larger_first(row_id(b), row_id(a));
	return view->reverse ? -order : order;
}

static void sort(struct rows *rows, const struct view *view)
{
	if (!rows->nr)
		return;
	if (rows->row->cgroup && view->sort >= COLUMN_COMMAND)
		busiest_fill(rows->row, rows->nr);
	for (struct row *row = rows->row; row < rows->row + rows->nr; row++) {
		row->ranks[1] = rank_of(row_figure(row, TOTAL));
		row->ranks[2] = rank_of(row_figure(row, OCCUPANCY));
		row->ranks[0] = rank_in(row, view);
	}
	qsort_r(rows->row, rows->nr, sizeof(*rows->row), compare_rows, (void *)view);
}

static bool runs(const struct cgroup *cgroup, enum scope scope, const char *filter)
{
	return name_matches(cgroup->occupants[scope].command.raw, filter);
}

bool row_matches(const struct row *row, const char *filter)
{
	struct cgroup *member;

	if (!*filter)
		return true;
	if (row->scope != WORKLOAD)
		return name_cgroup_matches(row->cgroup, filter) ||
		       runs(row->cgroup, OWN_TASKS, filter);
	for_each_cgroup(member, row->cgroup->members)
		if (runs(member, OWN_TASKS, filter))
			return true;
	return name_workload_matches(row->cgroup, filter) || runs(row->cgroup, WORKLOAD, filter);
}

static void filter_and_sort(struct rows *rows, const struct view *view)
{
	int nr = 0;

	if (*view->filter) {
		busiest_fill(rows->row, rows->nr);
		for (int i = 0; i < rows->nr; i++)
			if (row_matches(&rows->row[i], view->filter))
				rows->row[nr++] = rows->row[i];
		rows->nr = nr;
	}
	sort(rows, view);
}

/* A tree also shows the way to each cgroup that passes the filter. */
static bool leads_to_match(struct cgroup *cgroup, const char *filter)
{
	struct cgroup *child;

	if (cgroup->gone)
		return false;
	if (name_cgroup_matches(cgroup, filter) || runs(cgroup, OWN_TASKS, filter))
		return true;
	for_each_child(child, cgroup)
		if (leads_to_match(child, filter))
			return true;
	return false;
}

static void add_subtree(struct rows *rows, struct row row, const struct view *view)
{
	struct rows children = {};
	struct cgroup *child;

	rows->row[rows->nr++] = row;
	for_each_child(child, row.cgroup)
		if (leads_to_match(child, view->filter))
			append(children.row, children.nr) =
				row_of_cgroup(child, WITH_DESCENDANTS, view->l3);
	sort(&children, view);

	for (int i = 0; i < children.nr; i++) {
		int depth = row.cgroup->depth + 1;

		children.row[i].branches = row.branches;
		if (i < children.nr - 1 && depth < 64)
			children.row[i].branches |= 1ULL << depth;
		add_subtree(rows, children.row[i], view);
	}
	free(children.row);
}

static void reset(struct rows *rows, int room)
{
	rows->row = need(reallocarray(rows->row, room + 1, sizeof(*rows->row)));
	rows->nr = 0;
}

void rows_of_cgroups(struct rows *rows, const struct view *view)
{
	bool is_tree = view->scope == WITH_DESCENDANTS;

	reset(rows, tree.nr);
	for (int i = 0; i < tree.nr && (!is_tree || *view->filter); i++)
		if (view->scope == WORKLOAD ? is_workload(tree.all[i]) : !tree.all[i]->gone)
			rows->row[rows->nr++] = row_of_cgroup(tree.all[i], view->scope, view->l3);
	if (!is_tree) {
		filter_and_sort(rows, view);
		return;
	}
	/* Those rows were only for the commands, which the filter needs. */
	busiest_fill(rows->row, rows->nr);
	rows->nr = 0;
	if (leads_to_match(tree.top, view->filter))
		add_subtree(rows, row_of_cgroup(tree.top, WITH_DESCENDANTS, view->l3), view);
}

void rows_of_parts(struct rows *rows, const struct cgroup *top, const struct view *view)
{
	struct cgroup *member;

	reset(rows, top->nr_members);
	for_each_cgroup(member, top->members)
		if (!member->gone && !member->vacant)
			rows->row[rows->nr++] = row_of_cgroup(member, OWN_TASKS, view->l3);
	filter_and_sort(rows, view);
}

void rows_of_tasks(struct rows *rows, const struct tasks *tasks, const struct view *view)
{
	reset(rows, tasks->nr);
	for (const struct task *task = tasks->task; task < tasks->task + tasks->nr; task++) {
		char id[NUMBER_SIZE];

		put_number(id, task->id);
		if (name_matches(task->command, view->filter) || name_matches(id, view->filter))
			rows->row[rows->nr++] = row_of_task(task);
	}
	if (tasks->rest.command && !*view->filter)
		rows->row[rows->nr++] = row_of_task(&tasks->rest);
	sort(rows, view);
}

void rows_record_history(int l3)
{
	for (int i = 0; i < tree.nr; i++) {
		struct cgroup *cgroup = tree.all[i];
		struct figure rate;

		for (int scope = 0; scope < NR_SCOPES; scope++) {
			if (!scope || cgroup->nr_children || cgroup->recorded)
				rate = sample_figure(cgroup, scope, l3, TOTAL);
			history_add(&cgroup->history[scope], rate);
		}
	}
}

void rows_forget_history(void)
{
	for (int i = 0; i < tree.nr; i++)
		memset(tree.all[i]->history, 0, sizeof(tree.all[i]->history));
}
