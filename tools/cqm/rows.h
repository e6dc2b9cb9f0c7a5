/* SPDX-License-Identifier: GPL-2.0 */
/* The rows of a view: chosen, and in order. They last until the next refresh. */
#ifndef CQMTOP_ROWS_H
#define CQMTOP_ROWS_H

#include "tasks.h"
#include "view.h"

struct row {
	struct cgroup *cgroup;	/* one of these two is set */
	const struct task *task;
	struct usage usage;
	const struct history *history;
	const char *command, *resctrl;	/* for a cgroup, see busiest_fill() */
	/* In a tree, bit N says that the ancestor at depth N, or itself, has a sibling below. */
	u64 branches;
};

struct rows {
	struct row *row;
	int nr;
};

/* These replace what @rows held. */
void rows_of_cgroups(struct rows *rows, const struct view *view);
void rows_of_tasks(struct rows *rows, const struct tasks *tasks, const struct view *view);

struct row row_of_cgroup(struct cgroup *cgroup, const struct view *view);
struct row row_of_task(const struct task *task);

/* What tells a row from the others, from one refresh to the next */
static inline u64 row_id(const struct row *row)
{
	return row->cgroup ? row->cgroup->id : (u64)row->task->id;
}

/* Add the latest sample to each cgroup's history, or forget that history. */
void rows_record_history(int l3);
void rows_forget_history(void);

#endif
