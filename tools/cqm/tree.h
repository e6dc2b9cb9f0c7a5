/* SPDX-License-Identifier: GPL-2.0 */
/* The tree of watched cgroups, which follows those that are made and removed. */
#ifndef CQMTOP_TREE_H
#define CQMTOP_TREE_H

#include "cgroup.h"
#include "mounts.h"

struct tree {
	struct cgroup *top;
	struct cgroup **all;	/* each before its children */
	int nr;
	int max_depth;
	bool reshaped;		/* since workloads_update() */
};

extern struct tree tree;

/* Cgroups more than @max_depth below the top are left out, and count for their ancestor. */
void tree_init(const struct place *place, int max_depth);
/* Take note of what has happened to the cgroups, but leave the tree as it is. */
void tree_listen(void);
/* Bring the tree up to date. That frees the cgroups that were removed. */
void tree_update(void);

struct cgroup *tree_find(u64 id);

/* Its next reading is a first one, with no rate and no past. */
void cgroup_forget_counts(struct cgroup *cgroup);

/* For a tree that is not the kernel's. Freeing a cgroup frees its children too. */
struct cgroup *cgroup_new(u64 id, int depth);
void cgroup_free(struct cgroup *cgroup);

/* Does a row for @cgroup count the tasks of its descendants? */
static inline bool tree_includes_descendants(const struct cgroup *cgroup, enum scope scope)
{
	return scope == WITH_DESCENDANTS || cgroup->depth == tree.max_depth;
}

#endif
