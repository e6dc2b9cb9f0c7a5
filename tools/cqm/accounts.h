/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The sums behind Prometheus's counters. They belong to a path and not to a cgroup: a service
 * that is restarted gets a new cgroup, whose count can pass the old one before anybody looks.
 */
#ifndef CQMTOP_ACCOUNTS_H
#define CQMTOP_ACCOUNTS_H

#include "cgroup.h"

/* Bytes that are what is left of a cgroup's when others' are taken off */
struct remainder {
	s64 sum;
	s64 peak;	/* A counter must never fall, and @sum does by one sample's overlap. */
	bool known;	/* for the last interval */
};

/* Of the intervals that were known, in one L3 */
struct totals {
	s64 total, local, least, most;
	struct remainder own, workload, workload_remote;
	bool has_run;
};

struct account {
	char *path;
	struct totals *l3s;
	int nr_l3s;
	s64 seen_at;
};

/* Add the latest sample to each cgroup's .account. */
void accounts_update(void);

#endif
