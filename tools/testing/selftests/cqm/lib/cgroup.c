// SPDX-License-Identifier: GPL-2.0
#include <errno.h>
#include <fcntl.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mount.h>
#include <sys/stat.h>
#include <unistd.h>

#include "cgroup.h"
#include "topology.h"
#include "util.h"

#define V1_ROOT		"/run/cqm-cgroup-v1"
#define V2_ROOT		"/sys/fs/cgroup"
#define MAX_CGROUPS	16384

static struct {
	atomic_int nr;
	bool v1_is_ours;
	struct cgroup slot[MAX_CGROUPS];
} *table;

static void __attribute__((constructor)) table_init(void)
{
	table = shared_alloc(sizeof(*table));
}

static struct cgroup *cgroup_alloc(void)
{
	int index = atomic_fetch_add(&table->nr, 1);

	if (index >= MAX_CGROUPS)
		die("too many cgroups");
	table->slot[index].owner = getpid();
	return &table->slot[index];
}

int cgroup_open(const struct cgroup *cgroup)
{
	int fd = open(cgroup->path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);

	if (fd < 0)
		die("open %s: %m", cgroup->path);
	return fd;
}

static bool controller_on_v1(void)
{
	char buf[4096];

	file_read(buf, sizeof(buf), "/proc/self/cgroup");
	return strstr(buf, "perf_event");
}

static void v1_mount(void)
{
	if (!access(V1_ROOT "/tasks", F_OK))
		return;
	if (!controller_on_v1())
		table->v1_is_ours = true;
	mkdir(V1_ROOT, 0755);
	if (mount("cgroup", V1_ROOT, "cgroup", 0, "perf_event"))
		die("mount cgroup v1: %m");
}

/*
 * An unmount ends the hierarchy only if its removed cgroups have been freed by
 * then, and it does so in the background. So try until it has gone.
 */
static bool v1_release(void)
{
	v1_mount();
	umount2(V1_ROOT, MNT_DETACH);
	for (int i = 0; i < 40 && controller_on_v1(); i++)
		usleep(5000);
	return !controller_on_v1();
}

void cgroup_leave_v1(void)
{
	if (!table->v1_is_ours)
		umount2(V1_ROOT, MNT_DETACH);
	else if (!eventually(v1_release()))
		die("the perf_event controller does not leave cgroup v1");
	table->v1_is_ours = false;
	rmdir(V1_ROOT);
}

struct cgroup *cgroup_root(int version)
{
	struct cgroup *root;

	if (version == 1) {
		v1_mount();
	} else {
		cgroup_leave_v1();
		if (controller_on_v1())
			return NULL;
	}
	root = cgroup_alloc();
	snprintf(root->path, sizeof(root->path), "%s", version == 1 ? V1_ROOT : V2_ROOT);
	root->fd = cgroup_open(root);
	return root;
}

struct cgroup *cgroup_new(const struct cgroup *parent, const char *name)
{
	struct cgroup *cgroup = cgroup_alloc();

	if (snprintf(cgroup->path, sizeof(cgroup->path), "%s/cqm-%s", parent->path, name) >=
	    (int)sizeof(cgroup->path))
		die("cgroups nest too deep");
	if (mkdir(cgroup->path, 0755) && errno != EEXIST)
		die("mkdir %s: %m", cgroup->path);
	cgroup->fd = cgroup_open(cgroup);
	return cgroup;
}

void cgroup_enter(const struct cgroup *cgroup, pid_t pid)
{
	char text[16];
	int err;

	snprintf(text, sizeof(text), "%d", pid);
	err = file_write(text, "%s/cgroup.procs", cgroup->path);
	if (err)
		die("move %d to %s: %s", pid, cgroup->path, strerror(-err));
}

static void remove_dir(const struct cgroup *cgroup)
{
	if (!eventually(!rmdir(cgroup->path) || errno == ENOENT))
		die("rmdir %s: %m", cgroup->path);
}

void cgroup_remove(struct cgroup *cgroup)
{
	close(cgroup->fd);
	cgroup->fd = -1;
	remove_dir(cgroup);
}

void cgroups_remove(void)
{
	/* Children were made after their parents. */
	while (table->nr) {
		const struct cgroup *cgroup = &table->slot[--table->nr];

		if (cgroup->owner == getpid())
			close(cgroup->fd);
		if (strcmp(cgroup->path, V1_ROOT) && strcmp(cgroup->path, V2_ROOT))
			remove_dir(cgroup);
	}
}

int cgroup_monitor(const struct cgroup *cgroup, const char *text)
{
	return file_write(text, "%s/perf_event.cqm_monitor", cgroup->path);
}

int cgroup_subtree(const struct cgroup *cgroup, const char *text)
{
	return file_write(text, "%s/perf_event.cqm_subtree", cgroup->path);
}

int64_t stat_value(char *text, int l3, const char *key)
{
	int64_t sum = 0;
	int lines = 0;
	char *line;

	while ((line = strsep(&text, "\n")) && *line) {
		int64_t value = line_value(line, key);

		if (l3 != ALL_L3S && atoi(line + strlen("L3_")) != l3)
			continue;
		if (value < 0)
			return value;
		sum += value;
		lines++;
	}
	return lines ? sum : -ENOENT;
}

int64_t cgroup_stat(const struct cgroup *cgroup, int l3, const char *key)
{
	char text[8192];
	int len = file_read(text, sizeof(text), "%s/perf_event.cqm_stat", cgroup->path);

	return len < 0 ? len : stat_value(text, l3, key);
}
