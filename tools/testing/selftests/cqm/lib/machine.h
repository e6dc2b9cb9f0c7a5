/* SPDX-License-Identifier: GPL-2.0 */
/* What the PMU should offer, found without asking it. */
#ifndef CQM_MACHINE_H
#define CQM_MACHINE_H

#include <stdbool.h>

bool machine_is_amd(void);
/* Does the CPU have @event, and does the kernel's command line allow it? */
bool machine_has(int event);
/* More than 1 with Sub-NUMA clustering. */
int machine_nodes_per_l3(void);

#endif
