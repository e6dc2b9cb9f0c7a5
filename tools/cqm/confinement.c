// SPDX-License-Identifier: GPL-2.0
/* A group's list of tasks costs far less to read than a file in /proc for each thread. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "confinement.h"
#include "files.h"
#include "runtimes.h"

static struct group {
	char *name;
	struct pids threads;
} *groups;
static int nr_groups;
static bool known;

/* The directories that are no control group have no such file. */
static void add_group(const char *top, const char *name)
{
	char *path = new_string("%s/%s/tasks", top, name), line[32];
	FILE *file = fopen(path, "r");
	struct pids threads = {};

	free(path);
	if (!file)
		return;
	while (fgets(line, sizeof(line), file))
		append(threads.pid, threads.nr) = atoi(line);
	fclose(file);
	pids_sort(&threads);
	append(groups, nr_groups) = (struct group){ copy_of(name), threads };
}

bool confinement_exists(void)
{
	struct dirent *entry;
	char *top;
	DIR *dir;

	if (known)
		return nr_groups;
	known = true;
	top = new_string("%s/sys/fs/resctrl", host_root);
	dir = opendir(top);
	while (dir && (entry = files_next_child(dir)))
		add_group(top, entry->d_name);
	if (dir)
		closedir(dir);
	free(top);
	return nr_groups;
}

const char *confinement_of(pid_t tid)
{
	if (!confinement_exists())
		return NULL;
	for (int i = 0; i < nr_groups; i++)
		if (pids_have(&groups[i].threads, tid))
			return groups[i].name;
	return NULL;
}

void confinement_forget(void)
{
	for (; nr_groups; nr_groups--) {
		free(groups[nr_groups - 1].name);
		free(groups[nr_groups - 1].threads.pid);
	}
	known = false;
}
