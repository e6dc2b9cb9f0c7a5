/* SPDX-License-Identifier: GPL-2.0 */
/* What a person calls a cgroup, and finding it by that. */
#ifndef CQMTOP_NAMES_H
#define CQMTOP_NAMES_H

#include "cgroup.h"

/* Name the new cgroups, and try again for those whose runtime had no name for them. */
void names_update(void);
/* Give it a name that is known already, as in a recording. */
void names_set(struct cgroup *cgroup, const char *title);
/* Its path has changed, or it is about to be freed. */
void names_forget(struct cgroup *cgroup);

/* For the terminal: its title without its workload's, as in "app" or "vcpu0" */
const char *name_in_workload(struct cgroup *cgroup);

/* Does @name, which may be NULL, contain the shell pattern @filter? */
bool name_matches(const char *name, const char *filter);
/* The same for a cgroup's path, its title, or its pod's UID */
bool name_cgroup_matches(const struct cgroup *cgroup, const char *filter);
/* The same for any cgroup of a workload */
bool name_workload_matches(const struct cgroup *top, const char *filter);

#endif
