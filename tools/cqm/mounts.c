// SPDX-License-Identifier: GPL-2.0
#include <fts.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include <libmount/libmount.h>

#include "mounts.h"
#include "proc.h"

struct mount {
	char *dir;
	char *root;	/* the cgroup that is mounted there */
	dev_t device;
	bool v1, perf_event, cpuacct;
	bool whole;	/* it is the hierarchy's true root */
};

static struct mount *mounts;
static int nr_mounts;

static void add_mount(struct libmnt_fs *fs)
{
	struct stat now;

	/* Another mount may cover it. */
	if (!mnt_fs_match_fstype(fs, "cgroup,cgroup2") || stat(mnt_fs_get_target(fs), &now) ||
	    now.st_dev != mnt_fs_get_devno(fs))
		return;

	append(mounts, nr_mounts) = (struct mount){
		.dir		= copy_of(mnt_fs_get_target(fs)),
		.root		= copy_of(mnt_fs_get_root(fs)),
		.device		= now.st_dev,
		.v1		= mnt_fs_match_fstype(fs, "cgroup"),
		.perf_event	= mnt_fs_match_options(fs, "perf_event"),
		.cpuacct	= mnt_fs_match_options(fs, "cpuacct"),
	};
}

static bool is_true_root(const struct mount *mount)
{
	char *path = new_string("%s/%s", mount->dir, mount->v1 ? "release_agent" : "cgroup.type");
	bool exists = !access(path, F_OK);

	free(path);
	return exists == mount->v1;
}

/* The path of the directory @inode below the true root that is mounted at @dir, or NULL */
static char *find_inode(char *dir, ino_t inode)
{
	FTS *walk = need(fts_open((char *[]){ dir, NULL }, FTS_PHYSICAL | FTS_XDEV | FTS_NOCHDIR |
				  FTS_NOSTAT, NULL));
	char *path = NULL;
	FTSENT *entry;

	while (!path && (entry = fts_read(walk)))
		if (entry->fts_info == FTS_D && entry->fts_ino == inode)
			path = copy_of(entry->fts_path + strlen(dir));
	fts_close(walk);
	return path;
}

/*
 * In a cgroup namespace mountinfo gives a mount's root from the namespace's own, as
 * in "/../..". The host's paths are the ones that other programs' data joins with.
 */
static void find_true_roots(void)
{
	struct mount *mount, *whole;
	struct stat info;

	for (mount = mounts; mount < mounts + nr_mounts; mount++) {
		mount->whole = is_true_root(mount);
		if (mount->whole)
			mount->root = "/";
	}
	if (!proc_in_cgroup_namespace())
		return;
	for (whole = mounts; whole < mounts + nr_mounts; whole++)
		for (mount = mounts; mount < mounts + nr_mounts && whole->whole; mount++)
			if (!mount->whole && mount->device == whole->device &&
			    !stat(mount->dir, &info))
				mount->root = find_inode(whole->dir, info.st_ino) ?: mount->root;
}

static int wholes_first(const void *a, const void *b)
{
	return ((const struct mount *)b)->whole - ((const struct mount *)a)->whole;
}

static void read_mounts(void)
{
	struct libmnt_table *table = mnt_new_table_from_file("/proc/self/mountinfo");
	struct libmnt_iter *iter;
	struct libmnt_fs *fs;
	bool v1 = false;

	if (!table)
		die("cannot read /proc/self/mountinfo: %m; mount /proc");
	iter = need(mnt_new_iter(MNT_ITER_FORWARD));
	while (!mnt_table_next_fs(table, iter, &fs))
		add_mount(fs);
	mnt_free_iter(iter);
	mnt_unref_table(table);
	find_true_roots();
	if (nr_mounts)
		qsort(mounts, nr_mounts, sizeof(*mounts), wholes_first);

	/* Version 2 has the controller unless a version 1 hierarchy has taken it. */
	for (int i = 0; i < nr_mounts; i++)
		v1 |= mounts[i].perf_event;
	for (int i = 0; i < nr_mounts && !v1; i++)
		mounts[i].perf_event = !mounts[i].v1;
}

/* If @path is @from or lies below it, return the same place under @to. */
static char *rebase(const char *path, const char *from, const char *to)
{
	size_t len = strcmp(from, "/") ? strlen(from) : 0;

	if (strncmp(path, from, len) || (path[len] && path[len] != '/'))
		return NULL;
	path += len + !strcmp(path + len, "/");
	return new_string("%s%s", *path && !strcmp(to, "/") ? "" : to, path);
}

static bool try_directory(const char *name, struct place *place)
{
	char *dir = name ? realpath(name, NULL) : NULL;
	struct stat info;

	if (dir && !stat(dir, &info) && S_ISDIR(info.st_mode)) {
		for (struct mount *mount = mounts; mount < mounts + nr_mounts; mount++) {
			if (!mount->perf_event || mount->device != info.st_dev)
				continue;
			*place = (struct place){ dir, rebase(dir, mount->dir, mount->root),
						 mount->v1 };
			if (place->path)
				return true;
		}
	}
	free(dir);
	return false;
}

/* Container runtimes give a container the same path in each version 1 hierarchy. */
static char *find_cpu_dir(const struct place *place)
{
	char *dir = place->v1 ? NULL : place->dir;

	for (int i = 0; i < nr_mounts && !dir; i++)
		if (mounts[i].cpuacct)
			dir = rebase(place->path, mounts[i].root, mounts[i].dir);
	return dir;
}

struct place find_cgroup(const char *name)
{
	char *path = new_string("/%s", name ? name + strspn(name, "/") : "");
	const char *searched = NULL;
	struct place place;
	bool found;

	read_mounts();
	found = try_directory(name, &place);
	for (struct mount *mount = mounts; mount < mounts + nr_mounts && !found; mount++) {
		char *dir;

		if (!mount->perf_event)
			continue;
		if (!name && !mount->whole && proc_in_cgroup_namespace())
			die("only this container's cgroups are in view; %s, or name %s to watch it",
			    "mount the host's /sys/fs/cgroup in it or share its cgroup namespace",
			    mount->dir);
		/* A container may see only a part of the hierarchy. */
		dir = rebase(path, mount->root, mount->dir) ?: rebase(path, "/", mount->dir);
		found = try_directory(dir, &place);
		searched = mount->dir;
		free(dir);
	}
	free(path);

	if (!found && !searched)
		die("no cgroup hierarchy is mounted; run: mount -t cgroup2 none /sys/fs/cgroup");
	if (!found)
		die("'%s' is no cgroup; name a directory under %s, or a path from /proc/PID/cgroup",
		    name ?: "/", searched);
	place.cpu_dir = find_cpu_dir(&place);
	return place;
}
