/* SPDX-License-Identifier: GPL-2.0 */
/* Which threads are in one of resctrl's control groups, which can limit their cache. */
#ifndef CQMTOP_CONFINEMENT_H
#define CQMTOP_CONFINEMENT_H

#include "util.h"

/* The group's name, good until confinement_forget(); NULL for the default group */
const char *confinement_of(pid_t tid);
/* Is there any such group? */
bool confinement_exists(void);

/* The groups may have changed. */
void confinement_forget(void);

#endif
