/* SPDX-License-Identifier: GPL-2.0 */
/*
 * A workload is what a person would name: a pod, a container outside a pod, a VM, a batch
 * job, or a systemd service or scope. Its cgroups' paths alone say which they are.
 */
#ifndef CQMTOP_LAYOUT_H
#define CQMTOP_LAYOUT_H

#include "util.h"

enum kind { KIND_CGROUP, KIND_UNIT, KIND_POD, KIND_CONTAINER, KIND_VM, KIND_JOB, NR_KINDS };

extern const char * const kind_names[NR_KINDS];

#define ID_LEN	64

/* The workload that a path lies in. Any other cgroup is a workload of its own tasks. */
struct layout {
	enum kind kind;
	size_t top;	/* the length of the path of its topmost cgroup */
	char *name;	/* as far as the path tells */
	char id[ID_LEN + 1];	/* a pod's UID as kubectl spells it, a container's id, or "" */
};

/* The caller frees .name. */
struct layout layout_of(const char *path);

/* Is @leaf, one part of a path, a container's cgroup? Its id is then put in @id. */
bool layout_container_id(const char *leaf, char *id);

/* A new string: @path with short ids, and without systemd's escapes for a dash */
char *layout_shorten(const char *path);
/* The same from its last systemd unit or container on, which needs no more to be known */
char *layout_last_unit(const char *path);

#endif
