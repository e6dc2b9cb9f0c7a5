/* SPDX-License-Identifier: GPL-2.0 */
/* The lines of a file of JSON lines, in any order. */
#ifndef CQMTOP_RECORDING_H
#define CQMTOP_RECORDING_H

#include <jansson.h>

#include "util.h"

/* Also takes in the older half that --record keeps beside @path. Dies on failure. */
void recording_open(const char *path);

int recording_length(void);

/* The line, or NULL with the reason in @why, which has WHY_SIZE bytes */
#define WHY_SIZE	256
json_t *recording_line(int index, char *why);
/* "FILE: line 12". The caller frees it. */
char *recording_place(int index);
/* Does the line have no newline, as when a crash cut it short or it is being written? */
bool recording_is_open_ended(int index);

/* Hints that cost no parsing: its time or 0, and whether it names a victim */
double recording_time(int index);
bool recording_has_victim(int index);

#endif
