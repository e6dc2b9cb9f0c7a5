/* SPDX-License-Identifier: GPL-2.0 */
/* Keeping the last hours in files of JSON lines, for --replay. */
#ifndef CQMTOP_RECORD_H
#define CQMTOP_RECORD_H

#include "view.h"

/* When a file has half of the recording's size, it gets this suffix, and a new one begins. */
#define OLDER_SUFFIX	".1"

/* Dies if @path cannot be used. */
void record_init(const char *path, s64 size);
/* A failure is reported and outlived: the figures matter more than their history. */
void record_write(const struct view *view);

#endif
