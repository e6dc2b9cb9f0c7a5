/* SPDX-License-Identifier: GPL-2.0 */
/* The ways to write out the latest sample, other than the screen. They die on failure. */
#ifndef CQMTOP_OUTPUT_H
#define CQMTOP_OUTPUT_H

#include "view.h"

void table_print(const struct view *view);
void json_print(const struct view *view);

/* Fail now, not after the first interval, if @path cannot be written. */
void prometheus_init(const char *path);
void prometheus_write(const struct view *view);

#endif
