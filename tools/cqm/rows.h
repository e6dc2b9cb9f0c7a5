/* SPDX-License-Identifier: GPL-2.0 */
/* The rows of a view: chosen, and in order. They last until the next refresh. */
#ifndef CQMTOP_ROWS_H
#define CQMTOP_ROWS_H

#include "tasks.h"
#include "view.h"

struct row {
	struct cgroup *cgroup;	/* one of these two is set */
	const struct task *task;
	enum scope scope;	/* of @cgroup */
	int l3;			/* of its figures, or ALL_L3S */
	const struct history *history;
	/* The larger comes first: the sort column's figure, then the traffic, then occupancy */
	s64 ranks[3];
	/* In a tree, bit N says that the ancestor at depth N, or itself, has a sibling below. */
	u64 branches;
};

struct rows {
	struct row *row;
	int nr;
};

/* These replace what @rows held. */
void rows_of_cgroups(struct rows *rows, const struct view *view);
/* The cgroups of a workload that have, or have had, tasks of their own */
void rows_of_parts(struct rows *rows, const struct cgroup *top, const struct view *view);
void rows_of_tasks(struct rows *rows, const struct tasks *tasks, const struct view *view);

struct row row_of_cgroup(struct cgroup *cgroup, enum scope scope, int l3);
struct row row_of_task(const struct task *task);

/* They are worked out when asked for, as most rows are never on the screen. */
struct figure row_figure(const struct row *row, enum metric metric);
struct usage row_usage(const struct row *row);

/* What tells a row from the others, from one refresh to the next */
static inline u64 row_id(const struct row *row)
{
	return row->cgroup ? row->cgroup->id : (u64)row->task->id;
}

/* Of a cgroup's row; see busiest_fill(). In a tree they are those of its own tasks. */
static inline struct occupants *row_occupants(const struct row *row)
{
	return &row->cgroup->occupants[row->scope == WORKLOAD ? WORKLOAD : OWN_TASKS];
}

/* For the terminal, or NULL */
const char *row_command(const struct row *row);
const char *row_resctrl(const struct row *row);

/* Does a cgroup's row pass @filter? Its command counts as one of its names. */
bool row_matches(const struct row *row, const char *filter);

/* Add the latest sample to each cgroup's history, or forget that history. */
void rows_record_history(int l3);
void rows_forget_history(void);

#endif
