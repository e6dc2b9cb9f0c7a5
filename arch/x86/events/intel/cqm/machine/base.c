// SPDX-License-Identifier: GPL-2.0
/*
 * resctrl's groups: following them as they are made, moved and removed.
 *
 * A group is known by its RMID. We hold no reference on it, so an open event
 * blocks neither rmdir nor umount.
 */

#include <linux/slab.h>

#include "table/member.h"
#include "base.h"

/**
 * struct group - The group that has an RMID, if any. Guarded by cqm_mutex.
 * @exists:	there is one. The default group, RMID 0, always exists.
 * @parent:	its control group, which may be itself
 * @watcher:	the monitor of the whole group, or zero
 */
struct group {
	bool	exists;
	u16	parent;
	u16	watcher;
};

/* Indexed by RMID. */
static struct group *groups;

int __init cqm_groups_init(void)
{
	groups = kzalloc_objs(*groups, cqm_caps.nr_rmids);
	if (!groups)
		return -ENOMEM;

	groups[0].exists = true;

	return 0;
}

/* Does the group @rmid include what runs under @base? Any context. */
bool cqm_group_contains(u32 rmid, u32 base)
{
	return base == rmid || READ_ONCE(groups[base].parent) == rmid;
}

const void *cqm_group_identity(u32 rmid)
{
	return &groups[rmid];
}

static void domain_set_watchers(struct cqm_domain *d, u32 rmid, u16 own, u16 parent)
{
	cqm_with_table(d)
		cqm_base_watch(&d->table, rmid, 0, own);
	cqm_with_table(d)
		cqm_base_watch(&d->table, rmid, 1, parent);
}

static void domain_watch(struct cqm_domain *d, u32 rmid)
{
	struct group *g = &groups[rmid];

	domain_set_watchers(d, rmid, g->watcher, g->parent == rmid ? 0 : groups[g->parent].watcher);
}

static void domain_add_group(struct cqm_domain *d, u32 rmid)
{
	cqm_base_add(&d->table, rmid);
	domain_watch(d, rmid);
}

void cqm_groups_add_domain(struct cqm_domain *d)
{
	u32 rmid;

	for (rmid = 0; rmid < cqm_caps.nr_rmids; rmid++) {
		if (groups[rmid].exists)
			domain_add_group(d, rmid);
	}
}

/* Charge the group @rmid and its monitor groups to the monitor @id, or to none. */
void cqm_group_watch(u32 rmid, u16 id)
{
	struct cqm_domain *d;
	u32 base;

	lockdep_assert_held(&cqm_mutex);

	groups[rmid].watcher = id;

	for (base = 0; base < cqm_caps.nr_rmids; base++) {
		if (!groups[base].exists || !cqm_group_contains(rmid, base))
			continue;
		cqm_for_each_domain(d)
			domain_watch(d, base);
	}
}

void cqm_group_create(u32 rmid)
{
	struct cqm_domain *d;

	groups[rmid].exists = true;
	WRITE_ONCE(groups[rmid].parent, rmid);
	cqm_for_each_domain(d)
		domain_add_group(d, rmid);
}

/* Read @rmid and its cells, so that later bytes are not mixed with earlier ones. */
static void base_flush(u32 rmid)
{
	cqm_scan_all(CQM_SCAN_GROUP, rmid, CQM_BANDWIDTH);
	cqm_scan_all(CQM_SCAN_BASE, rmid, CQM_BANDWIDTH);
}

/* The monitor group @rmid is under the control group @parent now. */
void cqm_group_move(u32 rmid, u32 parent)
{
	struct cqm_domain *d;
	struct group *g;
	bool is_new;

	g = &groups[rmid];
	is_new = g->parent == rmid;
	if (!is_new && (groups[g->parent].watcher || groups[parent].watcher))
		base_flush(rmid);

	WRITE_ONCE(g->parent, parent);
	cqm_for_each_domain(d)
		domain_watch(d, rmid);

	if (!is_new)
		cqm_reload(-1);
}

/* The group @rmid, which no monitor watches any more, is gone. */
void cqm_group_remove(u32 rmid)
{
	struct cqm_domain *d;
	unsigned int cell;

	if (groups[groups[rmid].parent].watcher)
		base_flush(rmid);

	groups[rmid].exists = false;
	cqm_for_each_domain(d) {
		struct cqm_table *t = &d->table;

		domain_set_watchers(d, rmid, 0, 0);
		cqm_locked(t)
			cqm_base_remove(t, rmid);

		/* Its cells drain, and still count for their monitors. */
		for_each_set_bit(cell, t->states.borrowed, t->nr_rmids) {
			cqm_locked(t) {
				if (t->cells[cell].key.base != rmid)
					break;
				cqm_cell_close(t, cell);
				cqm_cell_set_base(t, cell, CQM_NO_BASE);
			}
		}
	}
	cqm_reload(-1);
	cqm_domains_unload();
}
