// SPDX-License-Identifier: GPL-2.0
/*
 * AMD's L3 performance counters. Each CPU tallies its own lookups, and a
 * counter adds up the tallies that its control selects when it is read.
 */
#include "model.h"

#define PMC_ENABLE	BIT(22)
#define PMC_ALL_SLICES	BIT(46)
#define PMC_ALL_CORES	BIT(47)
#define PMC_MASK	GENMASK(47, 0)

static bool selects_outcome(const struct machine *m, u64 control, bool miss)
{
	unsigned int umask = field(control, 15, 8);

	switch (field(control, 7, 0)) {
	case 0x04:
		return umask & (miss ? 0x01 : 0xfe);
	case 0x01:	/* requests, up to Zen 3 */
		return m->family <= 0x19 && (umask & 0x80);
	case 0x06:	/* misses, up to Zen 3 */
		return m->family <= 0x19 && (umask & 0x01) && miss;
	default:
		return false;
	}
}

/* @cpu counts from the first CPU of the L3. */
static bool selects_cpu(const struct machine *m, u64 control, unsigned int cpu)
{
	unsigned int core = cpu / m->shape.threads, thread = cpu % m->shape.threads;

	if (m->family == 0x17)
		return field(control, 63, 56) & BIT(core % 4 * 2 + thread);
	return (field(control, 57, 56) & BIT(thread)) &&
	       ((control & PMC_ALL_CORES) || field(control, 44, 42) == core);
}

static bool selects_slice(const struct machine *m, u64 control, unsigned int slice)
{
	if (m->family == 0x17)
		return field(control, 51, 48) & BIT(slice % 4);
	return (control & PMC_ALL_SLICES) || field(control, 50, 48) == slice;
}

static u64 cpu_lookups(struct cpu *cpu, u64 control)
{
	u64 samples = 0;

	for (unsigned int slice = 0; slice < NR_SLICES; slice++)
		for (int miss = 0; miss < 2; miss++)
			if (selects_slice(cpu->machine, control, slice) &&
			    selects_outcome(cpu->machine, control, miss))
				samples += READ_ONCE(cpu->lookups[slice][miss]);
	return samples * (SAMPLE_SIZE / LINE_SIZE);
}

static u64 l3_lookups(const struct l3 *l3, u64 control)
{
	const struct machine *m = l3->monitor.machine;
	u64 sum = 0;

	if (!(control & PMC_ENABLE))
		return 0;
	for (unsigned int cpu = 0; cpu < cpus_per_l3(m); cpu++)
		if (selects_cpu(m, control, cpu))
			sum += cpu_lookups(&l3->cpus[cpu], control);
	return sum;
}

u64 pmc_read(const struct l3 *l3, const struct pmc *pmc)
{
	return (pmc->offset + l3_lookups(l3, pmc->control)) & PMC_MASK;
}

void pmc_write(const struct l3 *l3, struct pmc *pmc, u64 control, u64 count)
{
	pmc->control = control;
	pmc->offset = count - l3_lookups(l3, control);
}
