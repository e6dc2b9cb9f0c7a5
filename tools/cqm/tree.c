// SPDX-License-Identifier: GPL-2.0
/*
 * Listing a cgroup's directory costs several times as much as reading its
 * figures, so a directory is listed only when inotify says that it has changed.
 * One that inotify cannot watch is listed at each refresh.
 */
#include <search.h>
#include <stdlib.h>
#include <string.h>
#include <sys/inotify.h>
#include <unistd.h>

#include "busiest.h"
#include "files.h"
#include "names.h"
#include "tree.h"

struct tree tree;

static const char *top_dir;
static int inotify;
static void *by_watch;

static int compare_watches(const void *a, const void *b)
{
	return ((const struct cgroup *)a)->watch - ((const struct cgroup *)b)->watch;
}

static int compare_ids(const void *a, const void *b)
{
	u64 x = (*(struct cgroup * const *)a)->id, y = (*(struct cgroup * const *)b)->id;

	return (x > y) - (x < y);
}

static void start_watching(struct cgroup *cgroup)
{
	char *dir = new_string("%s/%s", top_dir, cgroup->relative);

	cgroup->watch = inotify_add_watch(inotify, dir, IN_CREATE | IN_DELETE | IN_MOVE |
					  IN_MODIFY | IN_ONLYDIR | IN_MASK_CREATE);
	if (cgroup->watch >= 0)
		need(tsearch(cgroup, &by_watch, compare_watches));
	free(dir);
}

static const char *leaf_of(const struct cgroup *cgroup)
{
	return strrchr(cgroup->path, '/') + 1;
}

/* Version 1 can rename a cgroup, which changes the paths of all below it. */
static void set_path(struct cgroup *cgroup, const struct cgroup *parent, const char *leaf)
{
	char *path = new_string("%s/%s", strcmp(parent->path, "/") ? parent->path : "", leaf);
	struct cgroup *child;

	cgroup->relative = path + (parent->depth ? parent->relative - parent->path :
						   strrchr(path, '/') + 1 - path);
	free(cgroup->path);
	cgroup->path = path;
	names_forget(cgroup);
	for_each_child(child, cgroup)
		set_path(child, cgroup, leaf_of(child));
}

struct cgroup *cgroup_new(u64 id, int depth)
{
	struct cgroup *cgroup = need(malloc(sizeof(*cgroup)));

	*cgroup = (struct cgroup){
		.id = id, .depth = depth, .changed = true, .watch = -1, .stat_fd = -1, .cpu_fd = -1,
	};
	return cgroup;
}

void cgroup_forget_counts(struct cgroup *cgroup)
{
	while (cgroup->nr_l3s)
		free(cgroup->l3s[--cgroup->nr_l3s].past);
	free(cgroup->l3s);
	cgroup->l3s = NULL;
	cgroup->newborn = false;
}

void cgroup_free(struct cgroup *cgroup)
{
	struct cgroup *child;

	for_each_child(child, cgroup)
		cgroup_free(child);
	if (cgroup->watch >= 0) {
		inotify_rm_watch(inotify, cgroup->watch);
		tdelete(cgroup, &by_watch, compare_watches);
	}
	files_close(cgroup);
	names_forget(cgroup);
	free(cgroup->children);
	free(cgroup->path);
	free(cgroup->members);
	free(cgroup->nested);
	cgroup_forget_counts(cgroup);
	free(cgroup->recorded);
	busiest_forget(cgroup);
	free(cgroup);
}

static struct cgroup *find_among(struct cgroup **sorted, int nr, u64 id)
{
	struct cgroup key, *pointer = &key, **found;

	key.id = id;
	found = nr ? bsearch(&pointer, sorted, nr, sizeof(*sorted), compare_ids) : NULL;
	return found ? *found : NULL;
}

/* @born says that whatever is new here did not exist at the last refresh. */
static bool list_children(struct cgroup *cgroup, bool born)
{
	DIR *dir = files_open_dir(cgroup->relative);
	struct cgroup **children = NULL, *child;
	struct dirent *entry;
	int nr = 0;

	if (!dir)
		return false;
	while ((entry = files_next_child(dir))) {
		child = find_among(cgroup->children, cgroup->nr_children, entry->d_ino);
		if (!child) {
			child = cgroup_new(entry->d_ino, cgroup->depth + 1);
			child->newborn = born;
		}
		if (!child->path || strcmp(leaf_of(child), entry->d_name))
			set_path(child, cgroup, entry->d_name);
		append(children, nr) = child;
	}
	closedir(dir);

	if (nr)
		qsort(children, nr, sizeof(*children), compare_ids);
	/* One that is renamed during the listing can be in it twice. */
	for (int i = nr - 1; i > 0; i--) {
		if (children[i]->id != children[i - 1]->id)
			continue;
		if (children[i] != children[i - 1])
			cgroup_free(children[i]);
		memmove(&children[i], &children[i + 1], (--nr - i) * sizeof(*children));
	}
	for_each_child(child, cgroup) {
		if (!find_among(children, nr, child->id)) {
			cgroup_free(child);
			cgroup->entered = true;
		}
	}
	tree.reshaped = true;
	free(cgroup->children);
	cgroup->nr_children = nr;
	append(children, nr) = NULL;
	cgroup->children = children;
	return true;
}

static void update(struct cgroup *cgroup)
{
	struct cgroup *child;

	/* Before the listing, so that nothing falls between the two */
	if (cgroup->watch < 0 && !cgroup->read_at)
		start_watching(cgroup);
	if ((cgroup->changed || cgroup->watch < 0) && cgroup->depth < tree.max_depth) {
		cgroup->listed = list_children(cgroup, cgroup->listed || cgroup->newborn);
		cgroup->changed = !cgroup->listed;
	}
	cgroup->index = tree.nr;
	append(tree.all, tree.nr) = cgroup;
	for_each_child(child, cgroup)
		update(child);
}

static void take_note(const struct inotify_event *event)
{
	struct cgroup key, **found;

	if (event->mask & IN_Q_OVERFLOW) {
		/* Any of what follows may have been lost, for any cgroup. */
		for (int i = 0; i < tree.nr; i++) {
			tree.all[i]->changed = true;
			tree.all[i]->entered = true;
			tree.all[i]->restarts = 2;
		}
		return;
	}
	key.watch = event->wd;
	found = tfind(&key, &by_watch, compare_watches);
	if (!found)
		return;
	if (event->mask & IN_ISDIR)
		(*found)->changed = true;
	/*
	 * That write starts the bandwidth from zero, and the count may pass its old
	 * value before we look. It came before or after our latest reading.
	 */
	else if (event->len && !strcmp(event->name, "perf_event.cqm_monitor"))
		(*found)->restarts = 2;
	else if (event->len && (!strcmp(event->name, "cgroup.procs") ||
				!strcmp(event->name, files_threads_name())))
		(*found)->entered = true;
}

void tree_listen(void)
{
	char events[16384] __aligned(__alignof__(struct inotify_event));
	const struct inotify_event *event;
	ssize_t len;

	while ((len = read(inotify, events, sizeof(events))) > 0) {
		for (char *at = events; at < events + len; at += sizeof(*event) + event->len) {
			event = (const struct inotify_event *)at;
			take_note(event);
		}
	}
}

void tree_update(void)
{
	tree_listen();
	tree.nr = 0;
	update(tree.top);
}

void tree_init(const struct place *place, int max_depth)
{
	top_dir = place->dir;
	inotify = inotify_init1(IN_NONBLOCK);
	tree.max_depth = max_depth;
	tree.reshaped = true;
	tree.top = cgroup_new(0, 0);
	tree.top->path = place->path;
	tree.top->relative = "";
}

struct cgroup *tree_find(u64 id)
{
	for (int i = 0; i < tree.nr; i++)
		if (tree.all[i]->id == id)
			return tree.all[i];
	return NULL;
}
