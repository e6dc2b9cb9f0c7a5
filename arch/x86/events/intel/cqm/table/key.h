/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Keys. A CPU carries one RMID, but many monitors can cover the thread that it
 * runs. A key is one combination: the set of those monitors, and resctrl's RMID
 * for the thread, which is called the base.
 */
#ifndef _CQM_KEY_H
#define _CQM_KEY_H

#include <linux/atomic.h>
#include <linux/bits.h>
#include <linux/limits.h>
#include <linux/types.h>

struct cqm_cell;
struct cqm_table;
struct cqm_tally;

#define CQM_MAX_MONITORS	8192
/* The monitors of sums have the ids after those. */
#define CQM_MAX_ID		(CQM_MAX_MONITORS + 1023)
#define CQM_MAX_PER_THREAD	32
#define CQM_NO_BASE		U16_MAX

/* From the kind that tends to cover the most threads to the one that covers the fewest. */
enum cqm_kind {
	CQM_SUM,		/* what some fds that a tool adds up cover: see tolerance.c */
	CQM_GROUP,		/* a resctrl group, with its monitor groups */
	CQM_MERGED_CPUS,	/* the CPUs that have an enabled event on the monitor */
	CQM_CPU,
	CQM_CGROUP,		/* with its descendants */
	CQM_MERGED_TASKS,	/* the tasks that have an enabled event on the monitor */
	CQM_TASK,		/* a task, and the children that inherit its events */
};

/**
 * struct cqm_ident - A monitor's identity, which is all that a table knows of it
 * @serial:	higher for a newer monitor
 * @name:	for the tracepoint: the id of its cgroup, task, CPU or group
 * @error:	zero, or why its values are no longer right. Set once.
 * @firm_users:	its users, but for a subtree that covers it
 * @id:		its name in keys, never zero
 * @kind:	an enum cqm_kind
 * @depth:	for a cgroup, how many are above it
 * @covers_all:	it is in every key: the root cgroup, on all CPUs
 * @loss:	the errno for the last loss of some of its bandwidth
 * @stopped:	it has failed or closed, and is in no key any more
 */
struct cqm_ident {
	u64	serial;
	u64	name;
	int	error;
	u32	firm_users;
	u16	id;
	u8	kind;
	u8	depth;
	bool	covers_all;
	s8	loss;
	bool	stopped;
};

static inline void cqm_ident_fail(struct cqm_ident *ident, int error)
{
	cmpxchg(&ident->error, 0, error);
}

/* With an id in a key: the monitor is charged for the lines, but not for the bandwidth. */
#define CQM_NO_BANDWIDTH	BIT(15)

static inline u16 cqm_plain_id(u16 id)
{
	return id & ~CQM_NO_BANDWIDTH;
}

/*
 * @ids holds no monitor twice, and is sorted from high to low, which is how a
 * walk from a cgroup to the root mostly finds them.
 */
struct cqm_key {
	u16	base;
	u16	nr;
	u16	ids[CQM_MAX_PER_THREAD];
};

/* Is @id in @key, flag and all? Ask from high to low, with *@at zero at first. It ends at @id. */
static inline bool cqm_key_seek(const struct cqm_key *key, unsigned int *at, u16 id)
{
	while (*at < key->nr && cqm_plain_id(key->ids[*at]) > cqm_plain_id(id))
		++*at;

	return *at < key->nr && key->ids[*at] == id;
}

/* Only @mine must hold still. */
static inline bool cqm_key_equal(const struct cqm_key *mine, const struct cqm_key *other)
{
	unsigned int i;

	if (mine->base != other->base || mine->nr != other->nr)
		return false;

	for (i = 0; i < mine->nr; i++) {
		if (mine->ids[i] != other->ids[i])
			return false;
	}

	return true;
}

bool cqm_key_add(struct cqm_key *key, u16 id);
void cqm_key_remove(struct cqm_key *key, u16 id);
int cqm_key_index(const struct cqm_key *key, u16 id);

#endif /* _CQM_KEY_H */
