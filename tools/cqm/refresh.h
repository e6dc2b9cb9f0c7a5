/* SPDX-License-Identifier: GPL-2.0 */
/* One refresh of all that is known of the running machine. */
#ifndef CQMTOP_REFRESH_H
#define CQMTOP_REFRESH_H

#include <stdbool.h>

/* @details are the CPU times of all cgroups, and from the first on, their commands. */
void refresh_all(bool details);

#endif
