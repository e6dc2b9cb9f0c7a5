/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The kernel takes all perf events off a task that runs a set-user-ID program, and
 * their counts then stand still with no error. A sentinel tells when that happens.
 */
#ifndef CQMTOP_SENTINEL_H
#define CQMTOP_SENTINEL_H

#include <stdbool.h>
#include <sys/types.h>

/* All zero while it is not posted */
struct sentinel {
	int fd;
	void *page;
};

/* False, with errno set, on failure */
bool sentinel_post(struct sentinel *sentinel, pid_t tid);
/* Also true once the thread has exited */
bool sentinel_fell(const struct sentinel *sentinel);
void sentinel_remove(struct sentinel *sentinel);

#endif
