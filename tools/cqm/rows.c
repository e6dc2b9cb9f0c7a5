// SPDX-License-Identifier: GPL-2.0
#include <stdlib.h>
#include <string.h>

#include "busiest.h"
#include "names.h"
#include "rows.h"
#include "sample.h"
#include "tree.h"

struct row row_of_cgroup(struct cgroup *cgroup, const struct view *view)
{
	return (struct row){
		.cgroup		= cgroup,
		.usage		= sample_usage(cgroup, view_scope(view), view->l3),
		.history	= &cgroup->history[view_scope(view)],
		.command	= cgroup->command,
		.resctrl	= cgroup->resctrl,
	};
}

struct row row_of_task(const struct task *task)
{
	return (struct row){
		.task		= task,
		.usage		= task->usage,
		.history	= &task->history,
		.command	= task->command,
		.resctrl	= task->resctrl,
	};
}

static int larger_first(s64 a, s64 b)
{
	return (a < b) - (a > b);
}

static int compare_figures(const struct row *a, const struct row *b, enum metric metric)
{
	const struct figure *x = &a->usage.of[metric], *y = &b->usage.of[metric];

	return larger_first(x->fault ? -1 : x->best, y->fault ? -1 : y->best);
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

static int compare_column(const struct row *a, const struct row *b, const struct view *view)
{
	switch (view->sort) {
	case COLUMN_TOTAL:
		return compare_figures(a, b, TOTAL);
	case COLUMN_REMOTE:
		return compare_figures(a, b, REMOTE);
	case COLUMN_HISTORY:
		return larger_first(history_sum(a->history), history_sum(b->history));
	case COLUMN_CPU:
		return compare_figures(a, b, CPU);
	case COLUMN_NAME:
		if (a->task)
			return a->task->id - b->task->id;
		if (view->tree)
			return strverscmp(name_leaf_title(a->cgroup), name_leaf_title(b->cgroup));
		return strverscmp(name_title(a->cgroup), name_title(b->cgroup));
	case COLUMN_COMMAND:
		return compare_texts(a->command, b->command);
	case COLUMN_RESCTRL:
		return compare_texts(a->resctrl, b->resctrl);
	default:
		return compare_figures(a, b, OCCUPANCY);
	}
}

static int compare_rows(const void *left, const void *right, void *arg)
{
	const struct row *a = left, *b = right;
	const struct view *view = arg;
	int order = compare_column(a, b, view);

	order = order ?: compare_figures(a, b, TOTAL) ?: compare_figures(a, b, OCCUPANCY);
	/* Until tasks have been measured, the one that has run longest is the best guess. */
	if (!order && a->task)
		order = larger_first(a->task->cpu_ns, b->task->cpu_ns);
	order = order ?: larger_first(row_id(b), row_id(a));
	return view->reverse ? -order : order;
}

static void sort(struct rows *rows, const struct view *view)
{
	if (!rows->nr)
		return;
	if (rows->row->cgroup && view->sort >= COLUMN_COMMAND)
		busiest_fill(rows->row, rows->nr);
	qsort_r(rows->row, rows->nr, sizeof(*rows->row), compare_rows, (void *)view);
}

/* A tree also shows the way to each cgroup that passes the filter. */
static bool leads_to_match(struct cgroup *cgroup, const char *filter)
{
	struct cgroup *child;

	if (cgroup->gone)
		return false;
	if (name_cgroup_matches(cgroup, filter))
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
			append(children.row, children.nr) = row_of_cgroup(child, view);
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
	reset(rows, tree.nr);
	if (view->tree) {
		if (leads_to_match(tree.top, view->filter))
			add_subtree(rows, row_of_cgroup(tree.top, view), view);
		return;
	}
	for (int i = 0; i < tree.nr; i++)
		if (!tree.all[i]->gone && name_cgroup_matches(tree.all[i], view->filter))
			rows->row[rows->nr++] = row_of_cgroup(tree.all[i], view);
	sort(rows, view);
}

void rows_of_tasks(struct rows *rows, const struct tasks *tasks, const struct view *view)
{
	reset(rows, tasks->nr);
	for (const struct task *task = tasks->task; task < tasks->task + tasks->nr; task++) {
		char id[24];

		put_number(id, task->id);
		if (name_matches(task->command, view->filter) || name_matches(id, view->filter))
			rows->row[rows->nr++] = row_of_task(task);
	}
	sort(rows, view);
}

void rows_record_history(int l3)
{
	for (int i = 0; i < tree.nr; i++) {
		struct cgroup *cgroup = tree.all[i];
		struct figure rate = sample_bandwidth(cgroup, WITH_DESCENDANTS, l3);

		history_add(&cgroup->history[WITH_DESCENDANTS], rate);
		if (cgroup->nr_children)
			rate = sample_bandwidth(cgroup, OWN_TASKS, l3);
		history_add(&cgroup->history[OWN_TASKS], rate);
	}
}

void rows_forget_history(void)
{
	for (int i = 0; i < tree.nr; i++)
		memset(tree.all[i]->history, 0, sizeof(tree.all[i]->history));
}
