/* SPDX-License-Identifier: GPL-2.0 */
/*
 * RDT and PQoS hardware: what CPUID, the MSRs and memory accesses do.
 *
 * Nothing here knows QEMU. Each CPU is driven by one thread at a time, and
 * different CPUs run in parallel.
 */
#ifndef EMULATOR_MODEL_H
#define EMULATOR_MODEL_H

#include <pthread.h>
#include <stdalign.h>

#include "cache.h"
#include "channel.h"
#include "controller.h"
#include "core_pmu.h"
#include "machine.h"
#include "monitor.h"

#define MSR_L3_QOS_CFG		0xc81
#define MSR_MBA_CFG		0xc84
#define MSR_QM_EVTSEL		0xc8d
#define MSR_QM_CTR		0xc8e
#define MSR_PQR_ASSOC		0xc8f
#define MSR_L3_MASK		0xc90
#define MSR_SNC_CONFIG		0xca0
#define MSR_INTEL_MBA		0xd50
#define MSR_AMD_MBA		0xc0000200
#define MSR_AMD_SMBA		0xc0000280
#define MSR_ABMC_CFG		0xc00003fd
#define MSR_QOS_EXT_CFG		0xc00003ff
#define MSR_BMEC		0xc0000400
#define MSR_L3_PMC		0xc0010230	/* control and count, by turns */

#define MAX_MBA_DELAY		90
#define NR_PMCS			6
#define FIRST_L3_RDPMC		10
#define NR_SLICES		8

enum { EAX, EBX, ECX, EDX };

struct pmc {
	u64 control;
	u64 offset;	/* the count, less all past lookups that match @control */
};

struct l3 {
	pthread_mutex_t lock;	/* for all below, but see cache_touch() */
	struct monitor monitor;
	u64 evtsel;		/* if the machine shares it */
	u64 way_mask[MAX_CLOSIDS];
	u64 mba[MAX_CLOSIDS];
	u64 smba[MAX_CLOSIDS];
	u64 cdp;
	u64 mba_cfg;
	u64 snc_legacy;
	u64 abmc_cfg;
	struct pmc pmcs[NR_PMCS];
	struct cpu *cpus;	/* the first of its CPUs */
	struct cache cache;
	struct cache *l2s;	/* of its cores. A line is in one of them or in @cache */
	unsigned int nr_l2s;	/* 0 if the L3 is inclusive */
	atomic_ulong transfers[MAX_NODES][2];	/* samples read from, then written to, memory */
};

/* Other CPUs' threads use only the atomic and the constant members. */
struct cpu {
	alignas(64) const struct machine *machine;
	struct model *model;
	struct l3 *l3;
	struct cache *l2;	/* or NULL */
	unsigned int id;
	unsigned int node;
	atomic_ulong pqr;
	u64 evtsel;		/* unless the machine shares it */
	u64 last_sample;
	atomic_ulong lookups[NR_SLICES][2];	/* sampled hits, then misses */
	atomic_ulong stats[CHANNEL_NR_STATS];
	struct core_pmu pmu;
};

struct model {
	struct machine machine;
	struct cpu cpus[MAX_CPUS];
	struct l3 l3s[MAX_L3S];
	struct controller controllers[MAX_NODES];	/* of each socket's memory */
};

static inline void model_count(struct cpu *cpu, enum channel_stat stat)
{
	atomic_fetch_add_explicit(&cpu->stats[stat], 1, memory_order_relaxed);
}

/* model.c */
struct model *model_create(const struct machine *machine);
void model_destroy(struct model *model);
void model_reset(struct model *model);
void l3_flush(struct l3 *l3);

/* access.c */
void model_access(struct cpu *cpu, u64 addr, bool store);
void model_clflush(struct model *model, u64 addr);

/* cpuid.c: edits @regs, which holds the answer of a processor without RDT. */
u32 max_cpuid_leaf(const struct machine *m);
u32 max_extended_cpuid_leaf(const struct machine *m);
void model_cpuid(const struct cpu *cpu, u32 leaf, u32 subleaf, u32 regs[4]);

/* msr.c: an access to an MSR that the model claims returns false for #GP. */
bool model_claims_msr(u32 msr);
bool model_rdmsr(struct cpu *cpu, u32 msr, u64 *value);
bool model_wrmsr(struct cpu *cpu, u32 msr, u64 value);
bool model_rdpmc(struct cpu *cpu, u32 index, u64 *value);

/* pmc.c: with the L3's lock held */
u64 pmc_read(const struct l3 *l3, const struct pmc *pmc);
void pmc_write(const struct l3 *l3, struct pmc *pmc, u64 control, u64 count);

/* channel.c: the other end of channel() */
long model_channel(struct model *model, u32 op, u16 unit, u16 rmid, u64 value);

#endif
