/* SPDX-License-Identifier: GPL-2.0 */
/* Reading the files of the watched cgroups. */
#ifndef CQMTOP_FILES_H
#define CQMTOP_FILES_H

#include <dirent.h>

#include "cgroup.h"
#include "mounts.h"
#include "proc.h"

/* Returns the fd of the watched cgroup's directory. */
int files_init(const struct place *place);
/* The fds have run out. The few that are left must not go to new cgroups. */
void files_keep_no_more(void);
void files_close(struct cgroup *cgroup);

/* NULL, with errno set, on failure */
DIR *files_open_dir(const char *relative);
/* The next entry that is a cgroup, or NULL */
struct dirent *files_next_child(DIR *dir);

bool files_exist(const struct cgroup *cgroup);

/* This many bytes from the end of a file's text on may be read. */
#define FILES_SLACK	32

/* The text of perf_event.cqm_stat, good until the next call, or NULL with errno set */
const char *files_read_stat(struct cgroup *cgroup);
/* Nanoseconds on a CPU, with the descendants' */
enum fault files_read_cpu_time(struct cgroup *cgroup, s64 *ns);

/* The file that lists a cgroup's threads */
const char *files_threads_name(void);

/* Those of the cgroup at @relative, in order. The caller frees .pid. */
struct pids files_read_processes(const char *relative, bool descend);
struct pids files_read_threads(const char *relative, bool descend);

#endif
