/* SPDX-License-Identifier: GPL-2.0 */
/* The performance counters of one CPU. Only that CPU's thread uses them. */
#ifndef EMULATOR_CORE_PMU_H
#define EMULATOR_CORE_PMU_H

#include "types.h"

#define NR_INTEL_COUNTERS	4
#define NR_FIXED_COUNTERS	3
#define NR_AMD_COUNTERS		6
#define MAX_CORE_COUNTERS	(NR_INTEL_COUNTERS + NR_FIXED_COUNTERS)

#define CYCLES_PER_INSTRUCTION	2

#define MSR_INTEL_COUNT		0xc1
#define MSR_INTEL_SELECT	0x186
#define MSR_FIXED_COUNT		0x309
#define MSR_FIXED_CONTROL	0x38d
#define MSR_INTEL_GLOBAL	0x38e		/* status, control, and clearing the status */
#define MSR_AMD_PMC		0xc0010200	/* control and count, by turns */
#define MSR_AMD_GLOBAL		0xc0000300	/* as Intel's */

/* In a counter's control, on both vendors */
#define SELECT_USER		BIT(16)
#define SELECT_KERNEL		BIT(17)
#define SELECT_INTERRUPT	BIT(20)
#define SELECT_ENABLE		BIT(22)

struct cpu;

struct core_counter {
	u64 control;
	u64 count;
	u64 events;	/* all that @control selects, when @count was brought up to date */
};

struct core_pmu {
	u64 instructions[2];	/* in the kernel, then in user mode. The caller's to update */
	struct core_counter counters[MAX_CORE_COUNTERS];	/* Intel's fixed ones are last */
	u64 fixed_control;
	u64 global_control;
	u64 status;
	bool armed;		/* core_pmu_poll() may have something to report */
	bool interrupt;
	u64 polled_at;
};

/* An access to an MSR that it claims returns false for #GP. */
bool core_pmu_claims_msr(u32 msr);
bool core_pmu_read(struct cpu *cpu, u32 msr, u64 *value);
bool core_pmu_write(struct cpu *cpu, u32 msr, u64 value);
bool core_pmu_rdpmc(struct cpu *cpu, u32 index, u64 *value);

/* Call often while armed. Returns true if the CPU must take an overflow interrupt. */
bool core_pmu_poll(struct cpu *cpu);

#endif
