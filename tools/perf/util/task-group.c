// SPDX-License-Identifier: GPL-2.0
/*
 * perf stat --task-group: count RDT events for a resctrl group.
 *
 * perf_event_open() takes the group's directory the way it takes a cgroup's,
 * so a task group is a struct cgroup whose name is what the user typed. Unlike
 * a cgroup's, its descriptor is held only while the events are being opened:
 * the kernel has no further use for it, and it would keep resctrl mounted.
 */
#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <mntent.h>
#include <stdio.h>
#include <string.h>
#include <sys/statfs.h>
#include <unistd.h>
#include <linux/kernel.h>
#include <linux/magic.h>

#include "cgroup.h"
#include "debug.h"
#include "evlist.h"
#include "evsel.h"
#include "rdt.h"
#include "task-group.h"

#define DIR_FLAGS (O_RDONLY | O_DIRECTORY | O_CLOEXEC)

static bool is_group(int fd)
{
	struct statfs fs;

	if (fstatfs(fd, &fs))
		return false;

	/* resctrl has other directories too: info, mon_data and mon_groups. */
	if (fs.f_type == RDTGROUP_SUPER_MAGIC)
		return !faccessat(fd, "tasks", F_OK, 0);

	return fs.f_type == CGROUP_SUPER_MAGIC || fs.f_type == CGROUP2_SUPER_MAGIC;
}

/* Return a descriptor, -ENOENT if @path is no group, or why it cannot be opened. */
static int open_group_at(int dirfd, const char *path)
{
	int fd = openat(dirfd, path, DIR_FLAGS);

	if (fd < 0)
		return errno == ENOTDIR ? -ENOENT : -errno;

	if (!is_group(fd)) {
		close(fd);
		return -ENOENT;
	}
	return fd;
}

static DIR *open_resctrl(void)
{
	FILE *mounts = setmntent("/proc/mounts", "r");
	struct mntent *mount;
	DIR *root = NULL;

	if (!mounts)
		return NULL;

	while (!root && (mount = getmntent(mounts))) {
		if (!strcmp(mount->mnt_type, "resctrl"))
			root = opendir(mount->mnt_dir);
	}
	endmntent(mounts);
	return root;
}

/* Look for a monitor group in every control group. "." is the default one. */
static int open_monitor_group(DIR *root, const char *name)
{
	struct dirent *control;
	int found = -ENOENT;

	while ((control = readdir(root))) {
		char path[PATH_MAX];
		int fd;

		if (!strcmp(control->d_name, ".."))
			continue;

		scnprintf(path, sizeof(path), "%s/mon_groups/%s", control->d_name, name);
		fd = open_group_at(dirfd(root), path);
		if (fd < 0)
			continue;

		if (found >= 0) {
			close(found);
			close(fd);
			return -ENOTUNIQ;
		}
		found = fd;
	}
	return found;
}

/* Try @name as a path, as a path below the mount point, and as a monitor group. */
static int open_task_group(const char *name)
{
	const char *relative = name + strspn(name, "/");
	int fd = open_group_at(AT_FDCWD, name);
	DIR *root;

	if (fd >= 0)
		return fd;

	root = open_resctrl();
	if (!root) {
		pr_err("Cannot find task group '%s': resctrl is not mounted. Try:\n"
		       "  mount -t resctrl none /sys/fs/resctrl\n", name);
		return -ENOENT;
	}

	/* "." and ".." always mean a path: they must not end up as the default group. */
	if (strcmp(name, ".") && strcmp(name, "..") &&
	    strncmp(name, "./", 2) && strncmp(name, "../", 3)) {
		fd = open_group_at(dirfd(root), *relative ? relative : ".");
		if (fd == -ENOENT)
			fd = open_monitor_group(root, relative);
	}
	closedir(root);

	if (fd == -ENOTUNIQ)
		pr_err("Several monitor groups are called '%s'. Say which: CONTROL_GROUP/mon_groups/%s\n",
		       name, name);
	else if (fd == -ENOENT)
		pr_err("Cannot find task group '%s': it is not the name or path of a resctrl group.\n",
		       name);
	else if (fd < 0)
		pr_err("Cannot open task group '%s': %s\n", name, strerror(-fd));
	return fd;
}

/* No other PMU knows a resctrl group. Metrics need the time, which is nobody's. */
int evlist__check_task_group_events(struct evlist *evlist)
{
	struct evsel *evsel;

	evlist__for_each_entry(evlist, evsel) {
		if (evsel__is_rdt(evsel) || evsel__name_is(evsel, "duration_time"))
			continue;
		pr_err("--task-group counts only " RDT_PMU_NAME " events, and %s is not one.\n",
		       evsel__name(evsel));
		return -EINVAL;
	}
	return 0;
}

/* Open the directory of each event's group. On failure, say why and let go of resctrl. */
int evlist__open_task_groups(struct evlist *evlist)
{
	struct evsel *evsel;

	evlist__for_each_entry(evlist, evsel) {
		int fd;

		if (evsel->cgrp->fd >= 0)
			continue;

		fd = open_task_group(evsel->cgrp->name);
		if (fd < 0) {
			evlist__close_task_groups(evlist);
			return fd;
		}
		evsel->cgrp->fd = fd;
	}
	return 0;
}

/* A cgroup's directory stays open, as that is how perf learns of its removal. */
void evlist__close_task_groups(struct evlist *evlist)
{
	struct evsel *evsel;
	struct statfs fs;

	evlist__for_each_entry(evlist, evsel) {
		if (fstatfs(evsel->cgrp->fd, &fs) || fs.f_type != RDTGROUP_SUPER_MAGIC)
			continue;
		close(evsel->cgrp->fd);
		evsel->cgrp->fd = -1;
	}
}
