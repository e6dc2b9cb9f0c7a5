/* SPDX-License-Identifier: GPL-2.0 */
/* The ways to write out the latest sample, other than the screen. They die on failure. */
#ifndef CQMTOP_OUTPUT_H
#define CQMTOP_OUTPUT_H

#include "buffer.h"
#include "view.h"

void table_print(const struct view *view);

/* How each line begins */
#define JSON_START	"{\"time\":"

void json_print(const struct view *view);
/* The same line, less the cgroups and the L3s of a cgroup that count for little */
const struct buffer *json_digest(const struct view *view);

/* Either may be NULL. Fails now, not after the first interval, if one cannot be used. */
void prometheus_init(const char *path, const char *address);
void prometheus_write(const struct view *view);

#endif
