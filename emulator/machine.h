/* SPDX-License-Identifier: GPL-2.0 */
#ifndef EMULATOR_MACHINE_H
#define EMULATOR_MACHINE_H

#include "channel.h"
#include "types.h"

#define MAX_CPUS	256
#define MAX_L3S		32
#define MAX_NODES	4
#define MAX_CLOSIDS	16
#define GUEST_MEMORY	(2048 * MIB)
#define HUGE_PAGE	(2 * MIB)

/*
 * Every count is a power of two, but a machine with one L3 may have any number of
 * clusters. CPU numbers run through the threads of a core first and the sockets last.
 */
struct shape {
	unsigned int sockets;
	unsigned int l3s;	/* per socket */
	unsigned int clusters;	/* per L3: more than one is Sub-NUMA clustering */
	unsigned int cores;	/* per cluster */
	unsigned int threads;	/* per core */
};

struct machine {
	const char *name;
	bool amd;
	unsigned int family, model, stepping;
	struct shape shape;
	unsigned int cpus;	/* that are plugged in; the shape may hold more. 0 is all */
	unsigned int l3_id_step;	/* from one L3's id to the next; 0 is 1 */
	bool large;		/* too slow for the usual tests */
	unsigned int traits;	/* enum channel_trait; from the options, not the table */

	unsigned int l2_kib;
	unsigned int l2_ways;	/* not in the table */
	unsigned int l2_share;	/* the real part's KiB of L2 for each MiB of L3 */
	bool inclusive;		/* the L3 holds all that the L2s do, so they need no model */
	unsigned int ways;	/* of the L3 */
	unsigned int way_mib;	/* 0 is 1 */

	unsigned int rmids;	/* 0: no RDT at all */
	unsigned int scale;	/* bytes per count */
	unsigned int mbm_bits;	/* 0: occupancy only */
	bool lists_mbm_bits;	/* CPUID tells the width */
	bool mbm_erratum;	/* BDF102: high RMIDs miscount bandwidth */
	int write_back_error;	/* percent by which an erratum miscounts write-backs */
	bool rmid_sharing;	/* under Sub-NUMA clustering, it has RMID_SNC_CONFIG */
	bool shared_evtsel;	/* one QM_EVTSEL per L3, not per thread */
	unsigned int pool;	/* bandwidth counters per L3; 0: one per RMID */
	bool bmec;
	unsigned int abmc;	/* assignable counters per L3 */

	unsigned int closids;	/* 0: no allocation */
	u32 io_ways;
	bool cdp;
	bool intel_mba;
	unsigned int amd_mba_bits;
	bool smba;

	bool amd_perfmon_v2;	/* global control of the core's counters, and the UMC's */
	bool imc;		/* Skylake's memory controller counters, on PCI */
};

/* The rows of the table in turn, then NULL */
const struct machine *machine_at(unsigned int index);

/*
 * Copies the row called @name to @m and applies the options. @cpus and @rmids are
 * decimal numbers or NULL. On bad input, says why on stderr and returns false.
 */
bool machine_configure(struct machine *m, const char *name, const char *cpus, const char *rmids,
		       unsigned int traits);

static inline unsigned int cpus_per_cluster(const struct machine *m)
{
	return m->shape.cores * m->shape.threads;
}

static inline unsigned int cpus_per_l3(const struct machine *m)
{
	return m->shape.clusters * cpus_per_cluster(m);
}

static inline unsigned int cores_per_l3(const struct machine *m)
{
	return m->shape.clusters * m->shape.cores;
}

static inline unsigned int cpus_per_socket(const struct machine *m)
{
	return m->shape.l3s * cpus_per_l3(m);
}

static inline unsigned int cpus_per_node(const struct machine *m)
{
	return cpus_per_socket(m) / m->shape.clusters;
}

static inline unsigned int possible_cpus(const struct machine *m)
{
	return m->shape.sockets * cpus_per_socket(m);
}

static inline unsigned int nr_l3s(const struct machine *m)
{
	return m->shape.sockets * m->shape.l3s;
}

static inline unsigned int nr_nodes(const struct machine *m)
{
	return m->shape.sockets * m->shape.clusters;
}

static inline unsigned int l3_size(const struct machine *m)
{
	return m->ways * m->way_mib * MIB;
}

/* An L3's id is the top of its CPUs' APIC ids, so a step in one is a gap in the other. */
static inline unsigned int apic_id(const struct machine *m, unsigned int cpu)
{
	return cpu / cpus_per_l3(m) * m->l3_id_step * cpus_per_l3(m) + cpu % cpus_per_l3(m);
}

static inline unsigned int cpu_of_apic_id(const struct machine *m, unsigned int id)
{
	return id / cpus_per_l3(m) / m->l3_id_step * cpus_per_l3(m) + id % cpus_per_l3(m);
}

/* The nodes own equal stretches of physical addresses, to the nearest huge page. */
static inline unsigned int home_node(const struct machine *m, u64 addr)
{
	return (addr & ~(HUGE_PAGE - 1)) * nr_nodes(m) / GUEST_MEMORY;
}

static inline unsigned int rmid_field_bits(const struct machine *m)
{
	return m->amd ? 12 : 10;
}

#endif
