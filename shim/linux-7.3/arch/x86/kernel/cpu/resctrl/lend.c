// SPDX-License-Identifier: GPL-2.0
/*
 * The x86 functions of <linux/resctrl_lend.h> that differ between kernel versions.
 */

#include <linux/cpu.h>
#include <linux/resctrl.h>
#include <linux/resctrl_lend.h>

#include <asm/cpuid/api.h>

#include "internal.h"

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
	struct rdt_hw_resource *hw_res = &rdt_resources_all[RDT_RESOURCE_L3];
	struct rdt_resource *r = &hw_res->r_resctrl;
	enum resctrl_event_id evt;

	if (!r->mon_capable)
		return -ENODEV;

	*caps = (struct resctrl_lend_caps){
		.nr_rmids	= r->mon.num_rmid,
		.resolution	= hw_res->mon_scale,
		.width		= hw_res->mbm_width,
		.nr_counters	= r->mon.mbm_cntr_assignable ? r->mon.num_mbm_cntrs : 0,
		.inclusive	= l3_is_inclusive(),
		.snc		= r->mon_scope == RESCTRL_L3_NODE,
	};

	for (evt = QOS_L3_OCCUP_EVENT_ID; evt <= QOS_L3_MBM_LOCAL_EVENT_ID; evt++) {
		if (resctrl_is_mon_event_enabled(evt))
			caps->events |= BIT(evt);
	}

	return 0;
}

int resctrl_lend_read(struct resctrl_lend_domain *domain, u32 rmid, u32 evt, u64 *val)
{
	struct rdt_hw_resource *hw_res = &rdt_resources_all[RDT_RESOURCE_L3];

	/* The client has yet to hear of the mode. A read by RMID would spoil the saved state. */
	if (hw_res->mbm_cntr_assign_enabled && resctrl_is_mbm_event(evt))
		return -EINVAL;

	return rdt_l3_rmid_read(&hw_res->r_resctrl, (struct rdt_l3_mon_domain *)domain, rmid, evt,
				val);
}

void resctrl_lend_reload(void)
{
	resctrl_arch_sched_in(current);
}
