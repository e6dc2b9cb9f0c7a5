// SPDX-License-Identifier: GPL-2.0
/*
 * The core PMU: version 2 of Intel's architectural one, or AMD's. A counter is
 * brought up to date when it is accessed, and every so often while it can interrupt.
 */
#include "model.h"

#define COUNT_MASK	GENMASK(47, 0)
#define RDPMC_FIXED	BIT(30)
/* The least skid of an interrupt, in instructions */
#define POLL_INTERVAL	1000

enum { GLOBAL_STATUS, GLOBAL_CONTROL, GLOBAL_CLEAR, NR_GLOBALS };
enum event { NOTHING, CYCLES, INSTRUCTIONS, LLC_REFERENCES, LLC_MISSES };

static enum event selected(const struct machine *m, u64 control)
{
	/* Unit mask and event number */
	static const struct { bool amd; u16 code; enum event event; } codes[] = {
		{ false, 0x003c, CYCLES }, { false, 0x013c, CYCLES },
		{ false, 0x00c0, INSTRUCTIONS },
		{ false, 0x4f2e, LLC_REFERENCES }, { false, 0x412e, LLC_MISSES },
		{ true, 0x0076, CYCLES }, { true, 0x00c0, INSTRUCTIONS },
		{ true, 0xff60, LLC_REFERENCES }, { true, 0x0964, LLC_MISSES },
	};

	for (unsigned int i = 0; i < ARRAY_SIZE(codes); i++)
		if (codes[i].amd == m->amd && codes[i].code == field(control, 15, 0))
			return codes[i].event;
	return NOTHING;
}

static u64 lookups(struct cpu *cpu, bool miss)
{
	u64 samples = 0;

	for (unsigned int slice = 0; slice < NR_SLICES; slice++)
		samples += READ_ONCE(cpu->lookups[slice][miss]);
	return samples * (SAMPLE_SIZE / LINE_SIZE);
}

/* All that @control selects, since power-on. The cache does not tell user from kernel. */
static u64 events(struct cpu *cpu, u64 control)
{
	u64 instructions = (control & SELECT_KERNEL ? cpu->pmu.instructions[false] : 0) +
			   (control & SELECT_USER ? cpu->pmu.instructions[true] : 0);

	switch (selected(cpu->machine, control)) {
	case CYCLES:
		return CYCLES_PER_INSTRUCTION * instructions;
	case INSTRUCTIONS:
		return instructions;
	case LLC_REFERENCES:
		return lookups(cpu, false) + lookups(cpu, true);
	case LLC_MISSES:
		return lookups(cpu, true);
	default:
		return 0;
	}
}

static bool has_globals(const struct machine *m)
{
	return !m->amd || m->amd_perfmon_v2;
}

/* In the global status and control */
static u64 global_bit(const struct machine *m, unsigned int index)
{
	return BIT(m->amd || index < NR_INTEL_COUNTERS ? index : 32 + index - NR_INTEL_COUNTERS);
}

static bool is_counting(struct cpu *cpu, unsigned int index)
{
	const struct machine *m = cpu->machine;

	return (cpu->pmu.counters[index].control & SELECT_ENABLE) &&
	       (!has_globals(m) || (cpu->pmu.global_control & global_bit(m, index)));
}

static void catch_up(struct cpu *cpu)
{
	struct core_pmu *pmu = &cpu->pmu;

	for (unsigned int i = 0; i < MAX_CORE_COUNTERS; i++) {
		struct core_counter *counter = &pmu->counters[i];
		u64 now;

		if (!is_counting(cpu, i))
			continue;
		now = events(cpu, counter->control);
		counter->count += now - counter->events;
		counter->events = now;
		if (counter->count > COUNT_MASK) {
			counter->count &= COUNT_MASK;
			pmu->status |= global_bit(cpu->machine, i);
			pmu->interrupt |= !!(counter->control & SELECT_INTERRUPT);
		}
	}
}

/* The controls have changed: count from now. */
static void restart(struct cpu *cpu)
{
	struct core_pmu *pmu = &cpu->pmu;

	pmu->armed = pmu->interrupt;
	for (unsigned int i = 0; i < MAX_CORE_COUNTERS; i++) {
		struct core_counter *counter = &pmu->counters[i];

		if (is_counting(cpu, i)) {
			counter->events = events(cpu, counter->control);
			pmu->armed |= !!(counter->control & SELECT_INTERRUPT);
		}
	}
}

bool core_pmu_poll(struct cpu *cpu)
{
	struct core_pmu *pmu = &cpu->pmu;
	u64 now = pmu->instructions[false] + pmu->instructions[true];

	if (now - pmu->polled_at >= POLL_INTERVAL) {
		pmu->polled_at = now;
		catch_up(cpu);
	}
	if (!pmu->interrupt)
		return false;

	pmu->interrupt = false;
	restart(cpu);
	return true;
}

static bool is_intels(u32 msr)
{
	return in_range(msr, MSR_INTEL_COUNT, NR_INTEL_COUNTERS) ||
	       in_range(msr, MSR_INTEL_SELECT, NR_INTEL_COUNTERS) ||
	       in_range(msr, MSR_FIXED_COUNT, NR_FIXED_COUNTERS) ||
	       msr == MSR_FIXED_CONTROL || in_range(msr, MSR_INTEL_GLOBAL, NR_GLOBALS);
}

bool core_pmu_claims_msr(u32 msr)
{
	return is_intels(msr) || in_range(msr, MSR_AMD_PMC, 2 * NR_AMD_COUNTERS) ||
	       in_range(msr, MSR_AMD_GLOBAL, NR_GLOBALS);
}

/* The register that @msr reads, or NULL if this machine lacks it */
static u64 *find_register(struct cpu *cpu, u32 msr)
{
	const struct machine *m = cpu->machine;
	u32 globals = m->amd ? MSR_AMD_GLOBAL : MSR_INTEL_GLOBAL;
	struct core_pmu *pmu = &cpu->pmu;

	if (!m->rmids || is_intels(msr) == m->amd)
		return NULL;

	if (in_range(msr, MSR_AMD_PMC, 2 * NR_AMD_COUNTERS)) {
		struct core_counter *counter = &pmu->counters[(msr - MSR_AMD_PMC) / 2];

		return msr & 1 ? &counter->count : &counter->control;
	}
	if (in_range(msr, MSR_INTEL_COUNT, NR_INTEL_COUNTERS))
		return &pmu->counters[msr - MSR_INTEL_COUNT].count;
	if (in_range(msr, MSR_INTEL_SELECT, NR_INTEL_COUNTERS))
		return &pmu->counters[msr - MSR_INTEL_SELECT].control;
	if (in_range(msr, MSR_FIXED_COUNT, NR_FIXED_COUNTERS))
		return &pmu->counters[NR_INTEL_COUNTERS + msr - MSR_FIXED_COUNT].count;
	if (msr == MSR_FIXED_CONTROL)
		return &pmu->fixed_control;
	if (!has_globals(m))
		return NULL;
	return msr == globals + GLOBAL_CONTROL ? &pmu->global_control : &pmu->status;
}

bool core_pmu_read(struct cpu *cpu, u32 msr, u64 *value)
{
	u64 *reg = find_register(cpu, msr);

	if (!reg)
		return false;
	catch_up(cpu);
	*value = *reg;
	return true;
}

/* Give each fixed counter the control that would make a general one do the same. */
static void apply_fixed_control(struct core_pmu *pmu)
{
	static const u16 codes[NR_FIXED_COUNTERS] = { 0x00c0, 0x003c, 0x013c };

	for (unsigned int i = 0; i < NR_FIXED_COUNTERS; i++) {
		unsigned int bits = pmu->fixed_control >> 4 * i;

		pmu->counters[NR_INTEL_COUNTERS + i].control = codes[i] |
			(bits & 1 ? SELECT_KERNEL | SELECT_ENABLE : 0) |
			(bits & 2 ? SELECT_USER | SELECT_ENABLE : 0) |
			(bits & 8 ? SELECT_INTERRUPT : 0);
	}
}

bool core_pmu_write(struct cpu *cpu, u32 msr, u64 value)
{
	struct core_pmu *pmu = &cpu->pmu;
	u64 *reg = find_register(cpu, msr);

	if (!reg || msr == MSR_INTEL_GLOBAL || msr == MSR_AMD_GLOBAL)
		return false;

	catch_up(cpu);
	if (reg == &pmu->status)
		*reg &= ~value;
	else if (in_range(msr, MSR_INTEL_COUNT, NR_INTEL_COUNTERS))
		*reg = (u64)(int)value & COUNT_MASK;
	else if (in_range(msr, MSR_FIXED_COUNT, NR_FIXED_COUNTERS) ||
		 (in_range(msr, MSR_AMD_PMC, 2 * NR_AMD_COUNTERS) && (msr & 1)))
		*reg = value & COUNT_MASK;
	else
		*reg = value;

	if (msr == MSR_FIXED_CONTROL)
		apply_fixed_control(pmu);
	restart(cpu);
	return true;
}

bool core_pmu_rdpmc(struct cpu *cpu, u32 index, u64 *value)
{
	if (cpu->machine->amd)
		return index < NR_AMD_COUNTERS &&
		       core_pmu_read(cpu, MSR_AMD_PMC + 2 * index + 1, value);
	if (in_range(index, RDPMC_FIXED, NR_FIXED_COUNTERS))
		return core_pmu_read(cpu, MSR_FIXED_COUNT + index - RDPMC_FIXED, value);
	return index < NR_INTEL_COUNTERS && core_pmu_read(cpu, MSR_INTEL_COUNT + index, value);
}
