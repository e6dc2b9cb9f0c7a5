// SPDX-License-Identifier: GPL-2.0
/*
 * The file system's functions of <linux/resctrl_lend.h> that differ between kernel
 * versions. Those that need the list of free RMIDs are in monitor.c.
 */

#include <linux/cpu.h>
#include <linux/resctrl.h>
#include <linux/resctrl_lend.h>

#include "internal.h"

static struct rdt_resource *l3_resource(void)
{
	return resctrl_arch_get_resource(RDT_RESOURCE_L3);
}

struct resctrl_lend_domain *resctrl_lend_domain(unsigned int cpu, int *id, int *l3_id)
{
	struct rdt_l3_mon_domain *d;

	list_for_each_entry_rcu(d, &l3_resource()->mon_domains, hdr.list, lockdep_is_cpus_held()) {
		if (!cpumask_test_cpu(cpu, &d->hdr.cpu_mask))
			continue;

		*id = d->hdr.id;
		*l3_id = d->ci_id;

		return (struct resctrl_lend_domain *)d;
	}

	return NULL;
}

void resctrl_lend_reset(struct resctrl_lend_domain *domain, u32 rmid, u32 evt)
{
	resctrl_arch_reset_rmid(l3_resource(), (struct rdt_l3_mon_domain *)domain,
				RESCTRL_RESERVED_CLOSID, rmid, evt);
}

bool resctrl_lend_assigns_counters(void)
{
	return resctrl_arch_mbm_cntr_assign_enabled(l3_resource());
}

u32 resctrl_lend_counter_use(struct resctrl_lend_domain *domain, u32 id, u32 *rmid)
{
	struct mbm_cntr_cfg *cfg = &((struct rdt_l3_mon_domain *)domain)->cntr_cfg[id];

	if (!cfg->rdtgrp)
		return 0;

	*rmid = cfg->rdtgrp->mon.rmid;

	return cfg->evtid;
}

void resctrl_lend_bind_counter(struct resctrl_lend_domain *domain, u32 id, u32 rmid, u32 evt)
{
	resctrl_arch_bind_cntr((struct rdt_l3_mon_domain *)domain, evt, rmid, id);
}

int resctrl_lend_read_counter(struct resctrl_lend_domain *domain, u32 id, u32 rmid, u32 evt,
			      u64 *val)
{
	return resctrl_arch_cntr_read(l3_resource(), (struct rdt_l3_mon_domain *)domain,
				      RESCTRL_RESERVED_CLOSID, rmid, id, evt, val);
}

const char *resctrl_lend_conflict(void)
{
	lockdep_assert_held(&rdtgroup_mutex);

	if (resctrl_mounted && resctrl_arch_get_resource(RDT_RESOURCE_PERF_PKG)->mon_capable)
		return "resctrl has package telemetry: unmount it, or boot with rdt=!energy,!perf";

	return NULL;
}
