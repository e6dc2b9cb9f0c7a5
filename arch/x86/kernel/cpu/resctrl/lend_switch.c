// SPDX-License-Identifier: GPL-2.0
/*
 * The client's way into x86's context switch. See <linux/resctrl_lend.h>.
 */

#include <linux/cpu.h>
#include <linux/resctrl.h>
#include <linux/resctrl_client.h>
#include <linux/resctrl_lend.h>

#include "internal.h"

void resctrl_lend_load(u32 closid, u32 rmid)
{
	resctrl_load_pqr(closid, rmid);
}

void resctrl_lend_hook(bool on)
{
	if (on) {
		static_branch_inc_cpuslocked(&rdt_enable_key);
		static_branch_enable_cpuslocked(&resctrl_client_key);
	} else {
		static_branch_disable_cpuslocked(&resctrl_client_key);
		static_branch_dec_cpuslocked(&rdt_enable_key);
	}
}
