/* SPDX-License-Identifier: GPL-2.0 */
/* Replacing a file so that a reader sees all of the old one or all of the new one. */
#ifndef CQMTOP_REPLACE_H
#define CQMTOP_REPLACE_H

#include <signal.h>
#include <stdio.h>

struct replacement {
	char *path;
	char *temporary;
	FILE *file;
	sigset_t blocked_before;
};

/* All of these die on failure, and leave the old file as it was. */

/* Check that @path can be replaced. */
void replace_init(struct replacement *r, const char *path);
/* Returns the stream for the new content. */
FILE *replace_begin(struct replacement *r);
void replace_commit(struct replacement *r);

#endif
