// SPDX-License-Identifier: GPL-2.0
#include <fnmatch.h>
#include <stdlib.h>
#include <string.h>

#include "names.h"
#include "runtimes.h"
#include "tree.h"

/*
 * A runtime writes a name some time after it makes the cgroup, and never for a pod's
 * sandbox. So the refreshes between two tries double, up to this many.
 */
#define LONGEST_RETRY	64U

/* Clears *@final if a runtime's name for it may still come. */
static char *workload_title(const struct layout *layout, bool *final)
{
	char *name;

	if (!*layout->id)
		return copy_of(layout->name);
	name = layout->kind == KIND_POD ? runtimes_pod_name(layout->id) :
					  runtimes_container_name(layout->id);
	*final &= !!name;
	return name ?: copy_of(layout->name);
}

/* @below is the path from the workload's top on. */
static char *part_title(const struct layout *layout, const char *below, bool *final)
{
	char *first = need(strndup(below, strcspn(below, "/"))), id[ID_LEN + 1];
	const char *rest = below + strlen(first);
	char *name, *title;

	if (layout->kind == KIND_POD && layout_container_id(first, id)) {
		name = runtimes_container_name(id);
		*final &= !!name;
		name = name ?: layout_shorten(id);
		/* crun keeps the tasks one level down. */
		title = new_string("%s%s", name, strcmp(rest, "/container") ? rest : "");
		free(name);
	} else {
		title = layout_last_unit(*rest && !strcmp(first, "libvirt") ? rest + 1 : below);
	}
	free(first);
	return title;
}

static void set_names(struct cgroup *cgroup, char *title)
{
	const struct layout *layout = &cgroup->layout;
	const char *leaf = cgroup->depth ? strrchr(cgroup->path, '/') + 1 : cgroup->path;
	bool top = layout->top == strlen(cgroup->path);
	char id[ID_LEN + 1];

	text_set(&cgroup->full_path, copy_of(cgroup->path));
	if (top && layout->kind > KIND_UNIT)
		text_set(&cgroup->leaf_title, copy_of(title));
	else if (layout->kind == KIND_POD && strchr(title, '/') && layout_container_id(leaf, id))
		text_set(&cgroup->leaf_title, copy_of(strrchr(title, '/') + 1));
	else
		text_set(&cgroup->leaf_title, layout_shorten(leaf));
	text_set(&cgroup->title, title);
	cgroup->short_path = cgroup->short_path ?: layout_shorten(cgroup->path);
}

void names_set(struct cgroup *cgroup, const char *title)
{
	set_names(cgroup, copy_of(title));
	cgroup->retry_every = 0;
}

static void find_names(struct cgroup *cgroup)
{
	const char *below = cgroup->path + cgroup->layout.top;
	bool final = true;
	char *title = workload_title(&cgroup->layout, &final);

	if (*below) {
		char *whole = title, *part = part_title(&cgroup->layout, below + 1, &final);

		title = new_string("%s/%s", whole, part);
		free(whole);
		free(part);
	}
	set_names(cgroup, title);
	cgroup->retry_every = final ? 0 : min(2 * cgroup->retry_every ?: 1, LONGEST_RETRY);
}

void names_update(void)
{
	static unsigned int refreshes;

	refreshes++;
	for (int i = 0; i < tree.nr; i++) {
		struct cgroup *cgroup = tree.all[i];
		struct cgroup *top = cgroup->workload;

		if (!cgroup->title.raw ||
		    (cgroup->retry_every && refreshes % cgroup->retry_every == 0)) {
			find_names(cgroup);
			/* A pod that has long waited for its image is named with its container. */
			if (top != cgroup && top->retry_every)
				find_names(top);
		}
	}
	runtimes_forget();
}

void names_forget(struct cgroup *cgroup)
{
	text_set(&cgroup->full_path, NULL);
	text_set(&cgroup->title, NULL);
	text_set(&cgroup->leaf_title, NULL);
	free(cgroup->short_path);
	cgroup->short_path = NULL;
	free(cgroup->layout.name);
	cgroup->layout.name = NULL;
	cgroup->account = NULL;
}

const char *name_in_workload(struct cgroup *cgroup)
{
	const char *whole = text_as(&cgroup->workload->title, FOR_TERMINAL);
	const char *title = text_as(&cgroup->title, FOR_TERMINAL);

	return starts_with(title, whole) && title[strlen(whole)] == '/' ?
	       title + strlen(whole) + 1 : title;
}

bool name_matches(const char *name, const char *filter)
{
	char *pattern;
	bool matches;

	if (!*filter || (name && strstr(name, filter)))
		return true;
	if (!name || !strpbrk(filter, "*?["))
		return false;
	pattern = new_string("*%s*", filter);
	matches = !fnmatch(pattern, name, FNM_NOESCAPE);
	free(pattern);
	return matches;
}

bool name_cgroup_matches(const struct cgroup *cgroup, const char *filter)
{
	return name_matches(cgroup->path, filter) || name_matches(cgroup->title.raw, filter) ||
	       name_matches(cgroup->short_path, filter) || name_matches(cgroup->layout.id, filter);
}

bool name_workload_matches(const struct cgroup *top, const char *filter)
{
	struct cgroup *member;

	for_each_cgroup(member, top->members)
		if (name_cgroup_matches(member, filter))
			return true;
	return false;
}
