/* SPDX-License-Identifier: GPL-2.0 */
/* How far a count may be from the bytes that were really read. */
#ifndef CQM_TOLERANCE_H
#define CQM_TOLERANCE_H

#include <stdbool.h>
#include <stdint.h>

/*
 * In percent: 5, or $CQM_TOLERANCE. Set it to 30 on real hardware, where a
 * cache that resists streaming can keep a quarter of a pool.
 */
int tolerance(void);
/* The tolerance, as a share of @bytes. */
int64_t margin(int64_t bytes);
/* Is @value within margin(@scale) of @expected? Never true of an -errno. */
bool within(int64_t value, int64_t expected, int64_t scale);

#endif
