// SPDX-License-Identifier: GPL-2.0
/*
 * resctrl's client: registering it, and the locks and groups that it may use.
 * <linux/resctrl_client.h> and <linux/resctrl_lend.h> document these.
 */

#include <linux/cpu.h>
#include <linux/fs.h>
#include <linux/magic.h>
#include <linux/resctrl.h>
#include <linux/resctrl_client.h>
#include <linux/resctrl_lend.h>

#include "internal.h"

const struct resctrl_client *resctrl_client __ro_after_init;

DEFINE_STATIC_KEY_FALSE(resctrl_client_key);
DEFINE_PER_CPU(struct resctrl_client_cpu, resctrl_client_cpu);
DEFINE_STATIC_CALL_NULL(resctrl_client_sched_in, *resctrl_client->sched_in);

void __init resctrl_client_register(const struct resctrl_client *client)
{
	resctrl_client = client;
	static_call_update(resctrl_client_sched_in, client->sched_in);
}

unsigned int resctrl_lend_threshold(void)
{
	return READ_ONCE(resctrl_rmid_realloc_threshold);
}

void resctrl_lend_lock(void)
{
	cpus_read_lock();
	mutex_lock(&rdtgroup_mutex);
}

bool resctrl_lend_trylock(void)
{
	if (!cpus_read_trylock())
		return false;

	mutex_lock(&rdtgroup_mutex);

	return true;
}

void resctrl_lend_unlock(void)
{
	mutex_unlock(&rdtgroup_mutex);
	cpus_read_unlock();
}

static struct rdtgroup *find_group(struct kernfs_node *kn)
{
	struct rdtgroup *ctrl, *mon;

	list_for_each_entry(ctrl, &rdt_all_groups, rdtgroup_list) {
		if (ctrl->kn == kn)
			return ctrl;

		list_for_each_entry(mon, &ctrl->mon.crdtgrp_list, mon.crdtgrp_list) {
			if (mon->kn == kn)
				return mon;
		}
	}

	return NULL;
}

int resctrl_lend_group(struct file *file)
{
	struct dentry *dentry = file->f_path.dentry;
	struct rdtgroup *rdtgrp;

	lockdep_assert_held(&rdtgroup_mutex);

	if (dentry->d_sb->s_magic != RDTGROUP_SUPER_MAGIC)
		return -EBADF;

	rdtgrp = find_group(kernfs_node_from_dentry(dentry));
	if (!rdtgrp)
		return d_unlinked(dentry) ? -ENODEV : -EBADF;

	/* These have no tasks, and have given up their RMID. */
	if (rdtgrp->mode == RDT_MODE_PSEUDO_LOCKSETUP ||
	    rdtgrp->mode == RDT_MODE_PSEUDO_LOCKED)
		return -EINVAL;

	return rdtgrp->mon.rmid;
}
