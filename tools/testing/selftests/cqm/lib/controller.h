/* SPDX-License-Identifier: GPL-2.0 */
/* The memory controllers' own count of traffic, which owes nothing to RDT. */
#ifndef CQM_CONTROLLER_H
#define CQM_CONTROLLER_H

#include <stdbool.h>
#include <stdint.h>

/* Start counting in every controller. Returns false if perf has no PMU for them. */
bool controllers_open(void);
/* The bytes that all of them have read and written since. */
int64_t controllers_bytes(void);

#endif
