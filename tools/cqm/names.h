/* SPDX-License-Identifier: GPL-2.0 */
/* The forms in which a cgroup's path is written. They last until names_forget(). */
#ifndef CQMTOP_NAMES_H
#define CQMTOP_NAMES_H

#include "cgroup.h"

/* The whole path, for the terminal */
const char *name_path(struct cgroup *cgroup);
/* What a person calls it: "nginx.service", or "docker-3f2a9c1d0b7e/init" */
const char *name_title(struct cgroup *cgroup);
/* The same for the last part of its path alone */
const char *name_leaf_title(struct cgroup *cgroup);
/* The whole path as a JSON string, with its quotes */
const char *name_json(struct cgroup *cgroup);
/* The whole path for the inside of a Prometheus label */
const char *name_label(struct cgroup *cgroup);

/* Does @name contain the shell pattern @filter? Every name contains "". */
bool name_matches(const char *name, const char *filter);
/* The same for a cgroup's path or title */
bool name_cgroup_matches(struct cgroup *cgroup, const char *filter);

void names_forget(struct cgroup *cgroup);

#endif
