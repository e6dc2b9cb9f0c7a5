// SPDX-License-Identifier: GPL-2.0
/*
 * The functions of <linux/resctrl_lend.h> that differ between kernel versions.
 * Those that need the list of free RMIDs are in monitor.c.
 */

#include <linux/cacheinfo.h>
#include <linux/cpu.h>
#include <linux/resctrl_lend.h>

#include "internal.h"

static struct rdt_resource *l3_resource(void)
{
	return &rdt_resources_all[RDT_RESOURCE_L3].r_resctrl;
}

/* The L3 is the fourth cache on every Intel part with monitoring. AMD's is a victim cache. */
static bool l3_is_inclusive(void)
{
	u32 eax, ebx, ecx, edx = 0;

	if (boot_cpu_data.x86_vendor == X86_VENDOR_INTEL)
		cpuid_count(4, 3, &eax, &ebx, &ecx, &edx);

	return edx & BIT(1);
}

int resctrl_lend_caps(struct resctrl_lend_caps *caps)
{
	struct rdt_resource *r = l3_resource();

	if (!r->mon_capable)
		return -ENODEV;

	caps->nr_rmids = r->num_rmid;
	caps->resolution = resctrl_to_arch_res(r)->mon_scale;
	caps->width = resctrl_to_arch_res(r)->mbm_width;
	caps->events = rdt_mon_features;
	caps->nr_counters = 0;
	caps->inclusive = l3_is_inclusive();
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

void resctrl_lend_reload(void)
{
	resctrl_sched_in(current);
}

const char *resctrl_lend_conflict(void)
{
	return NULL;
}

/* This version has no mbm_event mode, so the rest are never called. */
bool resctrl_lend_assigns_counters(void)
{
	return false;
}

u32 resctrl_lend_counter_use(struct resctrl_lend_domain *domain, u32 id, u32 *rmid)
{
	return 0;
}

void resctrl_lend_bind_counter(struct resctrl_lend_domain *domain, u32 id, u32 rmid, u32 evt)
{
}

int resctrl_lend_read_counter(struct resctrl_lend_domain *domain, u32 id, u32 rmid, u32 evt,
			      u64 *val)
{
	return -EIO;
}
