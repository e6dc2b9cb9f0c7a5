// SPDX-License-Identifier: GPL-2.0
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <linux/openat2.h>

#include "files.h"
#include "module.h"
#include "pmu.h"

static int top_dir, cpu_dir = -1;
static bool v1;

/*
 * Opening a file costs more than reading it, so the files stay open, as far as
 * half of the limit goes. The other half is for the events on threads.
 */
static long spare_fds;

int files_init(const struct place *place)
{
	struct rlimit limit;

	getrlimit(RLIMIT_NOFILE, &limit);
	limit.rlim_cur = limit.rlim_max;
	if (setrlimit(RLIMIT_NOFILE, &limit))
		getrlimit(RLIMIT_NOFILE, &limit);
	spare_fds = (long)(limit.rlim_cur / 2) - 8;

	top_dir = open(place->dir, O_RDONLY | O_DIRECTORY);
	if (top_dir < 0)
		die("cannot open %s: %m; run cqmtop as root", place->dir);
	if (place->cpu_dir)
		cpu_dir = open(place->cpu_dir, O_PATH | O_DIRECTORY);
	v1 = place->v1;
	return top_dir;
}

void files_keep_no_more(void)
{
	spare_fds = 0;
}

static void close_kept(int *fd)
{
	if (*fd >= 0) {
		close(*fd);
		spare_fds++;
	}
	*fd = -1;
}

void files_close(struct cgroup *cgroup)
{
	close_kept(&cgroup->stat_fd);
	close_kept(&cgroup->cpu_fd);
}

static int open_in(int dir, const char *relative, const char *name)
{
	/* What is mounted on a cgroup's directory is not that cgroup. */
	struct open_how how = { .flags = O_RDONLY, .resolve = RESOLVE_NO_XDEV };
	char path[PATH_MAX], *end = path;

	if (strlen(relative) + strlen(name) + 2 > sizeof(path)) {
		errno = ENAMETOOLONG;
		return -1;
	}
	if (*relative)
		end = stpcpy(stpcpy(path, relative), "/");
	stpcpy(end, name);
	return syscall(SYS_openat2, dir, path, &how, sizeof(how));
}

DIR *files_open_dir(const char *relative)
{
	int fd = open_in(top_dir, relative, ".");

	return fd < 0 ? NULL : need(fdopendir(fd));
}

struct dirent *files_next_child(DIR *dir)
{
	struct dirent *entry;

	while ((entry = readdir(dir)))
		if (entry->d_type == DT_DIR && strcmp(entry->d_name, ".") &&
		    strcmp(entry->d_name, ".."))
			break;
	return entry;
}

bool files_exist(const struct cgroup *cgroup)
{
	return !faccessat(top_dir, *cgroup->relative ? cgroup->relative : "cgroup.procs", F_OK, 0);
}

static ssize_t read_from_start(int fd, char *text, size_t size)
{
	return pread(fd, text, size, 0);
}

static const char *read_kept(int *kept, int dir, const char *relative, const char *name,
			     ssize_t (*reader)(int fd, char *text, size_t size))
{
	/* Enough for 200 L3s */
	static char text[65536];
	int fd = *kept >= 0 ? *kept : open_in(dir, relative, name);
	ssize_t len;

	if (fd < 0)
		return NULL;
	len = reader(fd, text, sizeof(text) - FILES_SLACK);
	if (*kept < 0 && len >= 0 && spare_fds > 0) {
		*kept = fd;
		spare_fds--;
	} else if (*kept < 0) {
		close(fd);
	} else if (len < 0 && errno == ENODEV) {
		close_kept(kept);
	}
	if (len < 0)
		return NULL;
	text[len] = '\0';
	return text;
}

const char *files_read_stat(struct cgroup *cgroup)
{
	if (pmu.is_module)
		return read_kept(&cgroup->stat_fd, top_dir, cgroup->relative, ".",
				 module_read_stat);
	return read_kept(&cgroup->stat_fd, top_dir, cgroup->relative, "perf_event.cqm_stat",
			 read_from_start);
}

enum fault files_read_cpu_time(struct cgroup *cgroup, s64 *ns)
{
	const char *text;

	*ns = 0;
	if (cpu_dir < 0)
		return FAULT_NO_CPU_TIME;
	text = read_kept(&cgroup->cpu_fd, cpu_dir, cgroup->relative,
			 v1 ? "cpuacct.usage" : "cpu.stat", read_from_start);
	if (!text)
		return v1 && errno == ENOENT ? FAULT_NO_CPU_TIME : fault_from_errno(errno);
	*ns = v1 ? atoll(text) : atoll(text + strlen("usage_usec")) * NSEC_PER_USEC;
	return FAULT_NONE;
}

const char *files_threads_name(void)
{
	return v1 ? "tasks" : "cgroup.threads";
}

static bool add_listed(struct pids *pids, const char *relative, const char *name, bool owners)
{
	int fd = open_in(top_dir, relative, name);
	char line[32];
	FILE *file;
	bool ok;

	if (fd < 0)
		return false;
	file = need(fdopen(fd, "r"));
	while (fgets(line, sizeof(line), file)) {
		pid_t pid = atoi(line);

		/* Version 2 lists one outside our PID namespace as 0. */
		pids->hidden |= !pid;
		if (pid && owners)
			pid = proc_process_of(pid);
		if (pid)
			append(pids->pid, pids->nr) = pid;
	}
	ok = !ferror(file);
	fclose(file);
	return ok;
}

static void add_tasks(struct pids *pids, const char *relative, bool descend, bool threads)
{
	DIR *dir = descend ? files_open_dir(relative) : NULL;
	char **children = NULL;
	struct dirent *entry;
	int nr = 0;

	/* A threaded cgroup refuses to list processes. */
	if (threads || !add_listed(pids, relative, "cgroup.procs", false))
		add_listed(pids, relative, files_threads_name(), !threads);
	if (!dir)
		return;
	while ((entry = files_next_child(dir)))
		append(children, nr) = new_string("%s/%s", *relative ? relative : ".",
						  entry->d_name);
	/* Before going down, as there may not be an fd for each level. */
	closedir(dir);
	for (int i = 0; i < nr; i++) {
		add_tasks(pids, children[i], true, threads);
		free(children[i]);
	}
	free(children);
}

static struct pids read_tasks(const char *relative, bool descend, bool threads)
{
	/* Version 1 leaves out the tasks that we cannot see. */
	struct pids pids = { .hidden = v1 && proc_in_pid_namespace() };

	add_tasks(&pids, relative, descend, threads);
	pids_sort(&pids);
	return pids;
}

struct pids files_read_processes(const char *relative, bool descend)
{
	return read_tasks(relative, descend, false);
}

struct pids files_read_threads(const char *relative, bool descend)
{
	return read_tasks(relative, descend, true);
}
