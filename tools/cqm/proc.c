// SPDX-License-Identifier: GPL-2.0
#include <dirent.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "proc.h"

/* See proc_pid_stat(5). */
enum { STAT_UTIME = 14, STAT_STIME = 15, STAT_STARTTIME = 22 };

/* The kernel's fixed inode numbers for its first namespaces */
#define FIRST_PID_NAMESPACE	0xeffffffc
#define FIRST_CGROUP_NAMESPACE	0xeffffffb

static int compare_pids(const void *a, const void *b)
{
	return *(const pid_t *)a - *(const pid_t *)b;
}

void pids_sort(struct pids *pids)
{
	int unique = 0;

	if (pids->nr)
		qsort(pids->pid, pids->nr, sizeof(*pids->pid), compare_pids);
	for (int i = 0; i < pids->nr; i++)
		if (!unique || pids->pid[i] != pids->pid[unique - 1])
			pids->pid[unique++] = pids->pid[i];
	pids->nr = unique;
}

bool pids_have(const struct pids *pids, pid_t pid)
{
	return pids->nr && bsearch(&pid, pids->pid, pids->nr, sizeof(pid), compare_pids);
}

pid_t proc_process_of(pid_t tid)
{
	char text[512], *field;

	if (!read_file(text, sizeof(text), "/proc/%d/status", tid))
		return 0;
	field = strstr(text, "\nTgid:");
	return field ? atoi(field + strlen("\nTgid:")) : 0;
}

bool proc_is_alive(pid_t tid)
{
	char text[512], *field;

	if (!read_file(text, sizeof(text), "/proc/%d/status", tid))
		return false;
	field = strstr(text, "\nState:\t");
	return field && !strchr("ZX", field[strlen("\nState:\t")]);
}

bool proc_stat(pid_t id, bool thread, struct proc_stat *stat)
{
	char text[1024], *open, *close, *rest;
	u64 fields[STAT_STARTTIME + 1];

	if (!read_file(text, sizeof(text), thread ? "/proc/%1$d/task/%1$d/stat" : "/proc/%d/stat",
		       id))
		return false;

	/* The command may have brackets of its own. */
	open = strchr(text, '(');
	close = strrchr(text, ')');
	if (!open || !close)
		return false;
	rest = close + strlen(") ");
	for (int field = 3; field <= STAT_STARTTIME; field++)
		fields[field] = strtoull(strsep(&rest, " ") ?: "", NULL, 10);

	snprintf(stat->command, sizeof(stat->command), "%.*s", (int)(close - open - 1), open + 1);
	stat->cpu_ns = (fields[STAT_UTIME] + fields[STAT_STIME]) *
		       (NSEC_PER_SEC / sysconf(_SC_CLK_TCK));
	stat->start_time = fields[STAT_STARTTIME];
	return true;
}

char *proc_command(pid_t pid)
{
	char text[64];

	if (!read_file(text, sizeof(text), "/proc/%d/comm", pid))
		return NULL;
	return copy_of(text);
}

char *proc_resctrl_group(pid_t tid)
{
	char text[1024], name[sizeof(text)], *control = text + strlen("res:"), *monitor;

	/* "res:/\nmon:" in the default group, and "res:\nmon:" with resctrl unmounted */
	if (!read_file(text, sizeof(text), "/proc/%d/cpu_resctrl_groups", tid))
		return NULL;
	monitor = strstr(text, "\nmon:");
	if (!monitor)
		return NULL;
	*monitor = '\0';
	monitor += strlen("\nmon:");
	control += *control == '/';
	if (!*control && !*monitor)
		return NULL;
	stpcpy(stpcpy(stpcpy(name, control), *monitor ? "/" : ""), monitor);
	return copy_of(name);
}

static bool in_namespace(const char *link, ino_t first)
{
	struct stat info;

	return !stat(link, &info) && info.st_ino != first;
}

bool proc_in_pid_namespace(void)
{
	return in_namespace("/proc/self/ns/pid", FIRST_PID_NAMESPACE);
}

bool proc_in_cgroup_namespace(void)
{
	return in_namespace("/proc/self/ns/cgroup", FIRST_CGROUP_NAMESPACE);
}

struct pids proc_threads(pid_t pid)
{
	char *path = new_string("/proc/%d/task", pid);
	DIR *dir = opendir(path);
	struct pids threads = {};
	struct dirent *entry;

	free(path);
	if (!dir)
		return threads;
	while ((entry = readdir(dir)))
		if (atoi(entry->d_name))
			append(threads.pid, threads.nr) = atoi(entry->d_name);
	closedir(dir);
	pids_sort(&threads);
	return threads;
}
