// SPDX-License-Identifier: GPL-2.0
/*
 * IA32_PQR_ASSOC, which holds a CPU's RMID and its class of service (CLOSID). Only the RMID is
 * ours. See <linux/resctrl_lend.h>.
 *
 * The tracepoint of the context switch fires before resctrl writes the register, and resctrl
 * writes it only if its own values have changed. So we write our RMID with the CLOSID that is
 * there, and whenever somebody else writes, we take note of the CLOSID and put our RMID back.
 */

#include <linux/irq_work.h>
#include <linux/resctrl_client.h>

#include "module.h"
#include "resctrl_ops.h"

#define MSR_PQR_ASSOC	0xc8f

DEFINE_STATIC_KEY_FALSE(resctrl_client_key);
DEFINE_PER_CPU(struct resctrl_client_cpu, resctrl_client_cpu);

/**
 * struct pqr - Only used by its own CPU, with interrupts off
 * @closid:	the register's CLOSID
 * @loaded:	its RMID
 * @theirs:	the RMID that it would hold without us
 * @chosen:	the RMID that the driver has chosen, by its own numbers
 * @chosen_before: the same for @leaving
 * @leaving:	the task that last left this CPU, or is leaving it
 * @reload:	chooses again as soon as interrupts are on
 */
struct pqr {
	u32			closid;
	u32			loaded;
	u32			theirs;
	u32			chosen;
	u32			chosen_before;
	struct task_struct	*leaving;
	struct irq_work		reload;
};

static void reload_fn(struct irq_work *work)
{
	cqm_reload_here(NULL);
}

static DEFINE_PER_CPU(struct pqr, pqr);

/* Since the hook went in, a CPU has had an RMID that is neither ours nor zero. */
bool cqm_others_use_rmids;

/* The module loader leaves a pointer in a per-CPU variable's initializer zero. */
void __init cqm_pqr_init(void)
{
	unsigned int cpu;

	for_each_possible_cpu(cpu)
		per_cpu(pqr.reload, cpu) = IRQ_WORK_INIT_HARD(reload_fn);
}

/* The tracepoint of the writes is off, so the register may have changed without our knowing. */
static DEFINE_STATIC_KEY_FALSE(writes_unseen);

static void read_register(void)
{
	u64 value = cqm_read_msr(MSR_PQR_ASSOC);

	raw_cpu_write(pqr.closid, upper_32_bits(value));
	raw_cpu_write(pqr.loaded, lower_32_bits(value));
}

static __always_inline void write_rmid(u32 rmid)
{
	if (static_branch_unlikely(&writes_unseen))
		read_register();
	if (rmid == raw_cpu_read(pqr.loaded))
		return;

	raw_cpu_write(pqr.loaded, rmid);
	cqm_write_msr(MSR_PQR_ASSOC, rmid, raw_cpu_read(pqr.closid));
}

static __always_inline void load(u32 rmid)
{
	raw_cpu_write(pqr.chosen, rmid);

	if (unlikely(cqm_resctrl_monitors())) {
		cqm_resctrl_needs_way();
		write_rmid(raw_cpu_read(pqr.theirs));
	} else if (rmid || READ_ONCE(cqm_census.open)) {
		write_rmid(cqm_hardware_rmid(rmid));
	} else {
		/* The hook lingers after the last monitor, and pqos may have started by now. */
		write_rmid(raw_cpu_read(pqr.theirs));
	}
}

void resctrl_lend_load(u32 closid, u32 rmid)
{
	load(rmid);
}

/* What resctrl does in the series. Every task is in its default group as far as we know. */
static __always_inline void choose_for(struct task_struct *task)
{
	u32 rmid;

	if (!resctrl_client_active())
		return;

	if (resctrl_client_cached_rmid(task, 0, &rmid))
		load(rmid);
	else
		cqm_tag_sched_in(task, 0, 0);
}

void cqm_on_switch(void *unused, bool preempt, struct task_struct *prev, struct task_struct *next,
		   unsigned int prev_state)
{
	raw_cpu_write(pqr.leaving, prev);
	raw_cpu_write(pqr.chosen_before, raw_cpu_read(pqr.chosen));
	choose_for(next);
}

/* Is the running task between that tracepoint and the switch itself? */
bool cqm_is_switching_out(void)
{
	return __this_cpu_read(pqr.leaving) == current;
}

/* The RMID, by the driver's numbers, under which the running task has run until now. */
u32 cqm_rmid_of_current(void)
{
	if (cqm_is_switching_out())
		return __this_cpu_read(pqr.chosen_before);

	return __this_cpu_read(pqr.chosen);
}

void resctrl_lend_reload(void)
{
	choose_for(current);
}

/* As cqm_reload_here(), for a caller that holds the lock of the task's context. */
void cqm_reload_soon(void)
{
	irq_work_queue(this_cpu_ptr(&pqr.reload));
}

/* Do tasks run under the hardware's @rmid for us, or have they lately? */
static bool is_ours(u32 rmid)
{
	struct cqm_domain *d = __this_cpu_read(cqm_home);

	return d && rmid < cqm_caps.nr_rmids && !cqm_resctrl_monitors() &&
	       cqm_cell_has_key(&d->table.cells[cqm_hardware_rmid(rmid)]);
}

static void set_theirs(struct pqr *cpu, u32 rmid)
{
	cpu->theirs = rmid;
	if (rmid)
		WRITE_ONCE(cqm_others_use_rmids, true);
}

static noinline void somebody_has_written(u32 rmid, u32 closid)
{
	bool changed, foreign;
	struct pqr *cpu;

	guard(irqsave)();

	cpu = this_cpu_ptr(&pqr);
	changed = rmid != cpu->loaded;
	cpu->closid = closid;
	cpu->loaded = rmid;

	/* A program that changes only the CLOSID writes back our RMID, or the one before it. */
	foreign = !is_ours(rmid);
	if (foreign)
		set_theirs(cpu, rmid);
	if (!resctrl_client_active())
		return;

	/* resctrl writes zero with each change of class. That has cost us nothing yet. */
	if (changed && rmid && !(foreign && cqm_resctrl_claims_rmid()))
		cqm_resctrl_client.rmid_overwritten(cpu->chosen);
	load(cpu->chosen);
}

void cqm_on_msr_write(void *unused, unsigned int msr, u64 value, int failed)
{
	if (unlikely(msr == MSR_PQR_ASSOC) && !failed)
		somebody_has_written(lower_32_bits(value), upper_32_bits(value));
}

/* Each write is undone as it happens. */
void resctrl_lend_undo_writes(void)
{
}

static void take_over(void *unused)
{
	struct pqr *cpu = this_cpu_ptr(&pqr);

	read_register();
	set_theirs(cpu, cpu->loaded);
	cpu->chosen = 0;
	cpu->leaving = NULL;
}

static void hand_back(void *unused)
{
	write_rmid(__this_cpu_read(pqr.theirs));
}

/* Whoever starts a monitor has got the probes, which cannot be registered under this lock. */
void resctrl_lend_hook(bool on)
{
	if (on) {
		cqm_probes_get_again();
		WRITE_ONCE(cqm_others_use_rmids, false);
		on_each_cpu(take_over, NULL, true);
		static_branch_enable_cpuslocked(&resctrl_client_key);
	} else {
		static_branch_disable_cpuslocked(&resctrl_client_key);
		on_each_cpu(hand_back, NULL, true);
		cqm_forget_rmids();
		cqm_probes_put();
	}
}

/* This CPU has just come online, and does not run our RMIDs yet. */
void cqm_pqr_online(void)
{
	guard(irqsave)();

	take_over(NULL);
}

static void catch_up(void *unused)
{
	read_register();
	if (resctrl_client_active())
		load(raw_cpu_read(pqr.chosen));
}

/* Call with true before the tracepoint of the writes goes off, and with false after it is back. */
void cqm_pqr_set_unseen(bool unseen)
{
	if (unseen) {
		static_branch_enable(&writes_unseen);
	} else {
		on_each_cpu(catch_up, NULL, true);
		static_branch_disable(&writes_unseen);
	}
}

/* The boot CPU does not pass through hotplug, and system sleep may zero its register. */
void cqm_pqr_sleep(bool waking)
{
	struct pqr *cpu = this_cpu_ptr(&pqr);

	if (!waking)
		read_register();
	else if (resctrl_client_active())
		cqm_write_msr(MSR_PQR_ASSOC, cpu->loaded, cpu->closid);
}

void cqm_pqr_exit(void)
{
	unsigned int cpu;

	for_each_possible_cpu(cpu)
		irq_work_sync(per_cpu_ptr(&pqr.reload, cpu));
}
