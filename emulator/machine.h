/* SPDX-License-Identifier: GPL-2.0 */
#ifndef EMULATOR_MACHINE_H
#define EMULATOR_MACHINE_H

#include "types.h"

#define MAX_CPUS	64
#define MAX_L3S		4
#define MAX_CLOSIDS	16
#define GUEST_MEMORY	(2048 * MIB)

/*
 * Every count is a power of two, so a CPU's number is also its APIC id.
 * The numbers run through the threads of a core first and the sockets last.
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
	unsigned int cpus;	/* that are plugged in; the shape may hold more */

	unsigned int l2_kib;
	unsigned int ways;	/* of the L3, WAY_SIZE each */

	unsigned int rmids;	/* 0: no RDT at all */
	unsigned int scale;	/* bytes per count */
	unsigned int mbm_bits;	/* 0: occupancy only */
	bool lists_mbm_bits;	/* CPUID tells the width */
	bool mbm_erratum;	/* BDF102: high RMIDs miscount bandwidth */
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
};

/* The rows of the table in turn, then NULL */
const struct machine *machine_at(unsigned int index);

/*
 * Copies the row called @name to @m and applies the options, which are decimal
 * numbers or NULL. On bad input, says why on stderr and returns false.
 */
bool machine_configure(struct machine *m, const char *name, const char *cpus, const char *rmids);

static inline unsigned int cpus_per_cluster(const struct machine *m)
{
	return m->shape.cores * m->shape.threads;
}

static inline unsigned int cpus_per_l3(const struct machine *m)
{
	return m->shape.clusters * cpus_per_cluster(m);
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

/* Node n owns the nth stretch of physical addresses of this size. */
static inline u64 node_memory(const struct machine *m)
{
	return GUEST_MEMORY / nr_nodes(m);
}

static inline unsigned int rmid_field_bits(const struct machine *m)
{
	return m->amd ? 12 : 10;
}

#endif
