// SPDX-License-Identifier: GPL-2.0
/*
 * The client's way into x86's context switch. See <linux/resctrl_lend.h>.
 */

#include <linux/cpu.h>
#include <linux/export.h>
#include <linux/resctrl.h>
#include <linux/resctrl_client.h>
#include <linux/resctrl_lend.h>
#include <linux/smp.h>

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

/* The CPUs that may have an RMID from user space, which pqr_state does not show. */
static struct cpumask overwritten;

static void undo_write(void *unused)
{
	u32 rmid = __this_cpu_read(pqr_state.cur_rmid);

	cpumask_clear_cpu(smp_processor_id(), &overwritten);

	/* Or the load would be taken for needless. */
	__this_cpu_write(pqr_state.cur_rmid, ~rmid);
	resctrl_load_pqr(__this_cpu_read(pqr_state.cur_closid), rmid);
}

void resctrl_lend_undo_writes(void)
{
	/* A write that this misses finds that the client wants it undone. */
	smp_mb();
	if (!cpumask_empty(&overwritten))
		on_each_cpu_mask(&overwritten, undo_write, NULL, true);
}

struct pqr_write {
	u32	rmid;
	u32	closid;
	int	err;
};

/* All in one interrupt, or a context switch could hide whose RMID was replaced. */
static void user_write_pqr(void *info)
{
	struct pqr_write *write = info;
	u32 regs[8] = { write->rmid, MSR_IA32_PQR_ASSOC, write->closid };
	u32 rmid = __this_cpu_read(pqr_state.cur_rmid);

	write->err = wrmsr_safe_regs(regs);
	if (write->err || write->rmid == rmid || !resctrl_has_client())
		return;

	cpumask_set_cpu(smp_processor_id(), &overwritten);
	/* Pairs with resctrl_lend_undo_writes(). */
	smp_mb__after_atomic();
	if (resctrl_client->rmid_overwritten(rmid))
		undo_write(NULL);
}

int resctrl_user_write_pqr(unsigned int cpu, u32 rmid, u32 closid)
{
	struct pqr_write write = { .rmid = rmid, .closid = closid };

	return smp_call_function_single(cpu, user_write_pqr, &write, true) ?: write.err;
}
EXPORT_SYMBOL_GPL(resctrl_user_write_pqr);
