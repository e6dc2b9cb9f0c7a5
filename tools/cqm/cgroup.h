/* SPDX-License-Identifier: GPL-2.0 */
/* What is known of one cgroup. Each part names the file that keeps it up to date. */
#ifndef CQMTOP_CGROUP_H
#define CQMTOP_CGROUP_H

#include "escaped.h"
#include "figure.h"
#include "layout.h"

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
	bool has_run;			/* it has held or moved something here */

	/* victims.c: NULL until the workload has held a part of this L3 */
	struct past *past;
};

/* Which tasks a row stands for */
enum scope {
	WORKLOAD,	/* those of the workload that the cgroup is the top of */
	OWN_TASKS,
	WITH_DESCENDANTS,
	NR_SCOPES
};

/* What runs in a cgroup or a workload */
struct occupants {
	struct text command, resctrl;	/* of the busiest process */
	bool hidden;			/* the busiest is in another PID namespace */
	bool partly_confined;		/* only some threads are in the group @resctrl */
};

struct cgroup {
	/* tree.c */
	u64 id;			/* the inode number, which is never used again */
	char *path;		/* as in /proc/PID/cgroup */
	const char *relative;	/* the end of @path, from the watched cgroup on; "" for that */
	int index;		/* in tree.all */
	int depth;		/* below the watched cgroup */
	struct cgroup **children;	/* by id, then NULL */
	int nr_children;
	int watch;		/* inotify's, or -1 */
	bool listed;		/* @children has been read */
	bool changed;		/* and is out of date */
	bool newborn;		/* it was made after the last refresh */
	bool entered;		/* since then it has got a task, or what a removed child left */
	int restarts;		/* the refreshes to come whose gains cannot be trusted */

	/* workloads.c */
	struct layout layout;
	struct cgroup *workload;	/* the top of the one that it is in */
	/* Only in a top: the workload's cgroups, and the tops next below those. */
	struct cgroup **members, **nested;
	int nr_members, nr_nested;

	/* files.c */
	int stat_fd, cpu_fd;

	/* sample.c */
	struct tally *l3s;
	int nr_l3s;
	struct counter cpu;
	bool skip_cpu;		/* set by the screen: its CPU time is not worth reading */
	bool fresh;		/* nothing was known to have run in it before this reading */
	bool vacant;		/* a parent with no task, and with nothing left of any */
	s64 read_at;
	double per_second;	/* turns a gain into a rate */

	/* reading.c */
	bool gone;		/* removed since it was listed */

	/* names.c */
	struct text full_path;
	struct text title;	/* what a person calls it: "shop/indexer-0/app" */
	struct text leaf_title;	/* the same in a tree */
	char *short_path;
	unsigned int retry_every;	/* refreshes; 0 once the runtime's name is known */

	/* busiest.c */
	struct occupants occupants[2];	/* for WORKLOAD and OWN_TASKS */
	struct look *look;

	/* victims.c */
	bool hurt;		/* in some L3 */

	/* accounts.c */
	struct account *account;

	/* replay.c: in place of @l3s and @cpu; see sample_recorded() */
	struct usage *recorded;

	/* rows.c */
	struct history history[NR_SCOPES];

	/* bars.c */
	char letter;		/* that stands for its workload in the bars, or 0 */
};

/* @list ends with NULL, or is NULL. */
#define for_each_cgroup(each, list) \
	for (struct cgroup **__next = (list); __next && ((each) = *__next); __next++)

#define for_each_child(child, parent)	for_each_cgroup(child, (parent)->children)

#endif
