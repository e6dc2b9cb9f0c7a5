// SPDX-License-Identifier: GPL-2.0
/* CPUID: the caches, who shares them, the PMUs and the RDT features. */
#include "model.h"

#define LEAF_DESCRIPTORS	0x2
#define LEAF_INTEL_CACHES	0x4
#define LEAF_FEATURES		0x7
#define LEAF_PERFMON		0xa
#define LEAF_XSAVE		0xd
#define LEAF_MONITORING		0xf
#define LEAF_ALLOCATION		0x10
#define LEAF_AMD_FEATURES	0x80000001
#define LEAF_AMD_CACHE_SIZES	0x80000006
#define LEAF_POWER		0x80000007
#define LEAF_AMD_FEATURES_2	0x80000008
#define LEAF_AMD_CACHES		0x8000001d
#define LEAF_AMD_TOPOLOGY	0x8000001e
#define LEAF_AMD_QOS		0x80000020
#define LEAF_AMD_PERFMON	0x80000022

enum { CACHE_DATA = 1, CACHE_CODE, CACHE_UNIFIED };

u32 max_cpuid_leaf(const struct machine *m)
{
	if (m->closids)
		return LEAF_ALLOCATION;
	return m->rmids ? LEAF_MONITORING : LEAF_XSAVE;
}

u32 max_extended_cpuid_leaf(const struct machine *m)
{
	if (m->amd_perfmon_v2)
		return LEAF_AMD_PERFMON;
	return m->amd ? LEAF_AMD_QOS : LEAF_AMD_FEATURES_2;
}

static void set(u32 regs[4], u32 eax, u32 ebx, u32 ecx, u32 edx)
{
	regs[EAX] = eax;
	regs[EBX] = ebx;
	regs[ECX] = ecx;
	regs[EDX] = edx;
}

static u32 flag(bool present, unsigned int bit)
{
	return present ? BIT(bit) : 0;
}

static void cache_leaf(const struct machine *m, u32 subleaf, u32 regs[4])
{
	const struct { u32 type, level, sharers, ways, size; } caches[] = {
		{ CACHE_DATA, 1, m->shape.threads, 8, 32 * KIB },
		{ CACHE_CODE, 1, m->shape.threads, 8, 32 * KIB },
		{ CACHE_UNIFIED, 2, m->shape.threads, m->l2_ways, m->l2_kib * KIB },
		{ CACHE_UNIFIED, 3, cpus_per_l3(m), m->ways, l3_size(m) },
	}, *c;

	set(regs, 0, 0, 0, 0);
	if (subleaf >= ARRAY_SIZE(caches))
		return;

	c = &caches[subleaf];
	regs[EAX] = c->type | c->level << 5 | BIT(8) | (c->sharers - 1) << 14;
	if (!m->amd)
		regs[EAX] |= (cpus_per_socket(m) / m->shape.threads - 1) << 26;
	regs[EBX] = (c->ways - 1) << 22 | (LINE_SIZE - 1);
	regs[ECX] = c->size / c->ways / LINE_SIZE - 1;
	regs[EDX] = flag(c->level == 3 && m->inclusive, 1);
}

static void monitoring_leaf(const struct machine *m, u32 subleaf, u32 regs[4])
{
	if (subleaf == 0)
		set(regs, 0, m->rmids - 1, 0, BIT(1));
	else if (subleaf == 1)
		set(regs, m->lists_mbm_bits ? m->mbm_bits - 24 : 0, m->scale, m->rmids - 1,
		    m->mbm_bits ? 7 : 1);
	else
		set(regs, 0, 0, 0, 0);
}

static void allocation_leaf(const struct machine *m, u32 subleaf, u32 regs[4])
{
	if (subleaf == 0)
		set(regs, 0, BIT(1) | flag(m->intel_mba, 3), 0, 0);
	else if (subleaf == 1)
		set(regs, m->ways - 1, m->io_ways, flag(m->cdp, 2), m->closids - 1);
	else if (subleaf == 3 && m->intel_mba)
		set(regs, MAX_MBA_DELAY - 1, 0, BIT(2) /* linear */, m->closids - 1);
	else
		set(regs, 0, 0, 0, 0);
}

static void amd_qos_leaf(const struct machine *m, u32 subleaf, u32 regs[4])
{
	if (subleaf == 0)
		set(regs, 0, BIT(1) | flag(m->smba, 2) | flag(m->bmec, 3) | flag(m->abmc, 5), 0, 0);
	else if (subleaf == 1 || (subleaf == 2 && m->smba))
		set(regs, m->amd_mba_bits, 0, 0, m->closids - 1);
	else if (subleaf == 3 && m->bmec)
		set(regs, 0, NR_MBM, TRAFFIC_ALL, 0);
	else if (subleaf == 5 && m->abmc)
		set(regs, m->mbm_bits - 24, m->abmc - 1, 1, 0);
	else
		set(regs, 0, 0, 0, 0);
}

static void intel_leaf(const struct machine *m, u32 leaf, u32 subleaf, u32 regs[4])
{
	if (leaf == LEAF_DESCRIPTORS)
		set(regs, 0xff01 /* see leaf 4 */, 0, 0, 0);
	else if (leaf == LEAF_INTEL_CACHES)
		cache_leaf(m, subleaf, regs);
	else if (leaf == LEAF_PERFMON && m->rmids)
		/* Version 2, 48 bits, and of the 7 architectural events no branches */
		set(regs, 7 << 24 | 48 << 16 | NR_INTEL_COUNTERS << 8 | 2, BIT(5) | BIT(6), 0,
		    48 << 5 | NR_FIXED_COUNTERS);
}

static void amd_leaf(const struct cpu *cpu, u32 leaf, u32 subleaf, u32 regs[4])
{
	const struct machine *m = cpu->machine;
	u32 core = apic_id(m, cpu->id % cpus_per_socket(m)) / m->shape.threads;

	switch (leaf) {
	case LEAF_AMD_FEATURES:
		regs[ECX] |= BIT(23) | BIT(28);	/* the core's and the L3's PMCs */
		break;
	case LEAF_AMD_CACHE_SIZES:
		/* Associativity 6 is 8 ways, and 9 refers to LEAF_AMD_CACHES. */
		regs[ECX] = m->l2_kib << 16 | 6 << 12 | 1 << 8 | LINE_SIZE;
		regs[EDX] = m->shape.l3s * l3_size(m) / (512 * KIB) << 18 |
			    9 << 12 | 1 << 8 | LINE_SIZE;
		break;
	case LEAF_AMD_FEATURES_2:
		regs[EBX] |= BIT(6);	/* MBA */
		break;
	case LEAF_AMD_CACHES:
		cache_leaf(m, subleaf, regs);
		break;
	case LEAF_AMD_TOPOLOGY:
		set(regs, apic_id(m, cpu->id), (m->shape.threads - 1) << 8 | core,
		    cpu->node, 0);
		break;
	case LEAF_AMD_QOS:
		amd_qos_leaf(m, subleaf, regs);
		break;
	case LEAF_AMD_PERFMON:
		if (m->amd_perfmon_v2)
			set(regs, 1, NR_CONTROLLER_COUNTERS << 16 | NR_AMD_COUNTERS,
			    1 /* one UMC */, 0);
		break;
	}
}

void model_cpuid(const struct cpu *cpu, u32 leaf, u32 subleaf, u32 regs[4])
{
	const struct machine *m = cpu->machine;

	if (leaf == LEAF_FEATURES && subleaf == 0)
		regs[EBX] |= flag(m->rmids, 12) | flag(m->closids, 15);
	else if (leaf == LEAF_MONITORING && m->rmids)
		monitoring_leaf(m, subleaf, regs);
	else if (leaf == LEAF_ALLOCATION && m->closids)
		allocation_leaf(m, subleaf, regs);
	else if (leaf == LEAF_POWER)
		regs[EDX] |= BIT(8);	/* invariant TSC, as on every part with RDT */
	else if (m->amd)
		amd_leaf(cpu, leaf, subleaf, regs);
	else
		intel_leaf(m, leaf, subleaf, regs);
}
