// SPDX-License-Identifier: GPL-2.0
/*
 * resctrl's side of <linux/resctrl_lend.h>, which documents these functions.
 * Those that need the list of free RMIDs are in monitor.c.
 */

#include <linux/cacheinfo.h>
#include <linux/cpu.h>
#include <linux/fs.h>
#include <linux/magic.h>
#include <linux/resctrl_lend.h>

#include "internal.h"

static struct rdt_resource *l3_resource(void)
{
	return &rdt_resources_all[RDT_RESOURCE_L3].r_resctrl;
}

int resctrl_lend_caps(struct resctrl_lend_caps *caps)
{
	struct rdt_resource *r = l3_resource();

	if (!r->mon_capable)
		return -ENODEV;

	caps->nr_rmids = r->num_rmid;
	caps->resolution = resctrl_to_arch_res(r)->mon_scale;
	caps->events = rdt_mon_features;
	caps->snc = r->mon_scope == RESCTRL_L3_NODE;

	return 0;
}

struct resctrl_lend_domain *resctrl_lend_domain(unsigned int cpu, int *id, int *l3_id)
{
	struct rdt_mon_domain *d = get_mon_domain_from_cpu(cpu, l3_resource());

	if (!d)
		return NULL;

	*id = d->hdr.id;
	*l3_id = d->ci->id;

	return (struct resctrl_lend_domain *)d;
}

int resctrl_lend_read(struct resctrl_lend_domain *domain, u32 rmid, u32 evt, u64 *val)
{
	return resctrl_arch_rmid_read(l3_resource(), (struct rdt_mon_domain *)domain,
				      X86_RESCTRL_EMPTY_CLOSID, rmid, evt, val, NULL);
}

void resctrl_lend_reset(struct resctrl_lend_domain *domain, u32 rmid, u32 evt)
{
	resctrl_arch_reset_rmid(l3_resource(), (struct rdt_mon_domain *)domain,
				X86_RESCTRL_EMPTY_CLOSID, rmid, evt);
}

unsigned int resctrl_lend_threshold(void)
{
	return READ_ONCE(resctrl_rmid_realloc_threshold);
}

void resctrl_lend_load(u32 closid, u32 rmid)
{
	resctrl_load_pqr(closid, rmid);
}

void resctrl_lend_reload(void)
{
	resctrl_sched_in(current);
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

void resctrl_lend_hook(bool on)
{
	if (on)
		static_branch_inc_cpuslocked(&rdt_enable_key);
	else
		static_branch_dec_cpuslocked(&rdt_enable_key);
}

const char *resctrl_lend_conflict(bool carve, bool bandwidth)
{
	return NULL;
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
