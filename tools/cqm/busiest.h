/* SPDX-License-Identifier: GPL-2.0 */
/* The busiest process of a cgroup, whose command and resctrl group stand in its row. */
#ifndef CQMTOP_BUSIEST_H
#define CQMTOP_BUSIEST_H

#include "rows.h"

/* Fill in .command and .resctrl of cgroups' rows that are about to be shown. */
void busiest_fill(struct row *rows, int nr);

#endif
