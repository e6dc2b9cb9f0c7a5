/* SPDX-License-Identifier: GPL-2.0 */
/* The busiest process of a cgroup or workload, and whether its threads are confined. */
#ifndef CQMTOP_BUSIEST_H
#define CQMTOP_BUSIEST_H

#include "rows.h"

/* Note how long each process has run, so that the first refresh can tell who is busy now. */
void busiest_start(void);

/* Bring .occupants of cgroups' rows that are about to be shown up to date. */
void busiest_fill(const struct row *rows, int nr);

void busiest_forget(struct cgroup *cgroup);

#endif
