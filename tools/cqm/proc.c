// SPDX-License-Identifier: GPL-2.0
#include <dirent.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "proc.h"
#include "text.h"

/* See proc_pid_stat(5). */
enum { STAT_UTIME = 14, STAT_STIME = 15, STAT_STARTTIME = 22 };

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

bool proc_stat(pid_t pid, pid_t tid, struct proc_stat *stat)
{
	char text[1024], *open, *close, *rest;
	u64 fields[STAT_STARTTIME + 1];

	if (tid ? !read_file(text, sizeof(text), "/proc/%d/task/%d/stat", pid, tid) :
		  !read_file(text, sizeof(text), "/proc/%d/stat", pid))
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
	return text_escaped(text, FOR_TERMINAL);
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
	return text_escaped(name, FOR_TERMINAL);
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
