/* SPDX-License-Identifier: GPL-2.0 */
/* What is known of one cgroup. Each part names the file that keeps it up to date. */
#ifndef CQMTOP_CGROUP_H
#define CQMTOP_CGROUP_H

#include "figure.h"

/* A count that only grows. See sample.c for @overlap. */
struct counter {
	s64 value;
	s64 gain;	/* since the refresh before */
	s64 overlap, old_overlap;
	enum fault fault, gain_fault;
};

/* A cgroup and its descendants in one L3 */
struct tally {
	struct figure occupancy;
	struct figure occupancy_after;	/* read again after the children's */
	struct counter total, local;	/* the kernel's estimates */
	s64 least, most;		/* its bounds for the total */
	s64 least_gain, most_gain;
	s64 losses;
	bool local_is_plain;		/* the kernel vouches for it since watching began */

	/* prometheus.c: the sums of the gains that were known */
	struct totals {
		s64 total, local, least, most;
		s64 own, own_peak;
	} totals;
};

struct process_time {
	pid_t pid;
	s64 ns;
};

/* Which tasks a row stands for */
enum scope { WITH_DESCENDANTS, OWN_TASKS, NR_SCOPES };

struct cgroup {
	/* tree.c */
	u64 id;			/* the inode number, which is never used again */
	char *path;		/* as in /proc/PID/cgroup */
	const char *relative;	/* the end of @path, from the watched cgroup on; "" for that */
	int depth;		/* below the watched cgroup */
	struct cgroup **children;	/* by id, then NULL */
	int nr_children;
	int watch;		/* inotify's, or -1 */
	bool listed;		/* @children has been read */
	bool changed;		/* and is out of date */
	bool newborn;		/* it was made after the last refresh */
	int restarts;		/* the refreshes to come whose gains cannot be trusted */

	/* files.c */
	int stat_fd, cpu_fd;

	/* sample.c */
	struct tally *l3s;
	int nr_l3s;
	struct counter cpu;
	bool skip_cpu;		/* set by the screen: its CPU time is not worth reading */
	s64 read_at;
	double per_second;	/* turns a gain into a rate */

	/* reading.c */
	bool gone;		/* removed since it was listed */

	/* names.c: made when first needed */
	char *shown_path, *title, *leaf_title, *quoted_path, *label;

	/* busiest.c */
	char *command, *resctrl;	/* NULL if there is none */
	struct process_time *times;	/* by pid */
	int nr_times;
	s64 looked_up_at, activity;

	/* rows.c */
	struct history history[NR_SCOPES];

	/* bars.c */
	char letter;		/* that stands for its own tasks in the bars, or 0 */
};

#define for_each_child(child, parent) \
	for (struct cgroup **__next = (parent)->children; __next && ((child) = *__next); __next++)

#endif
