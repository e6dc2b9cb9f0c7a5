/* SPDX-License-Identifier: GPL-2.0 */
/* Run the real perf stat around a part of a test. */
#ifndef PERF_STAT_H
#define PERF_STAT_H

#include "lib/cqm.h"

#define DEBIAN_PERF	"/usr/bin/perf"
#define PATCHED_PERF	"perf"

/* The option that perf_stat_disable() needs */
#define PERF_CONTROL	"--control fd:3,3"

struct perf_stat {
	pid_t pid;	/* also of its process group */
	int input;	/* its command ends when this is closed */
	int control, log;
	char *output;
};

/*
 * Run "@perf stat OPTIONS -- sh -c '@prelude cat'", and return once it counts.
 * The shell splits the options. @prelude is empty, or ends in "&" or ";".
 */
__printf(3, 4)
struct perf_stat perf_stat_start(const char *perf, const char *prelude, const char *options, ...);
/* Have perf disable its events, as it does at its end before it reads them. */
void perf_stat_disable(struct perf_stat *stat);
/* End the command, or press Ctrl-C, and wait for perf's output. */
void perf_stat_finish(struct perf_stat *stat);
void perf_stat_interrupt(struct perf_stat *stat);
/*
 * The count of @event, for @cgroup unless that is NULL. It is -ENODATA if perf
 * printed no number, as after a failed read.
 */
int64_t perf_stat_value(const struct perf_stat *stat, int event, const struct cgroup *cgroup);

#endif
