/* SPDX-License-Identifier: GPL-2.0 */
/* A line of a recording in place of a refresh: it fills pmu, tree, sample and harms. */
#ifndef CQMTOP_REPLAY_H
#define CQMTOP_REPLAY_H

#include "recording.h"

struct replay {
	int position;	/* the line that is loaded */
	int left_out;	/* the workloads that it says were too small to record */
};

extern struct replay replay;

/* Loads the first line that is a refresh. Dies if there is none. */
void replay_open(const char *path);

/* False, with the reason in @why and nothing changed, if the line is no refresh */
bool replay_load(int index, char *why);

#endif
