/* SPDX-License-Identifier: GPL-2.0 */
/* CPUs, L3 domains and NUMA nodes, as they were on first use. */
#ifndef CQM_TOPOLOGY_H
#define CQM_TOPOLOGY_H

#include <stdint.h>
#include <sys/types.h>

#define MAX_CPUS	1024
#define MAX_L3S		1024	/* above any id: they have gaps */
#define MAX_NODES	64
#define ANY_CPU		(-1)
#define ALL_L3S		(-1)

/* An L3 is always named by its id, as in sysfs, resctrl and l3_mask. */
struct topology {
	int nr_cpus, nr_l3s, nr_nodes;
	int cpus[MAX_CPUS];	/* the online CPUs */
	int l3s[MAX_L3S];	/* the ids of their L3s */
	int l3_of[MAX_CPUS];	/* by CPU number */
	int node_of[MAX_CPUS];	/* by CPU number */
	int64_t l3_size;	/* bytes */
	int64_t l2_extra;	/* what a core can cache that its L3 does not hold */
};

const struct topology *topo(void);

/* The @nth CPU of the L3 with id @l3, or -1. */
int l3_cpu(int l3, int nth);
/* The ids of the first and the last L3, and their @nth CPUs. */
int near_l3(void);
int far_l3(void);
int near_cpu(int nth);
int far_cpu(int nth);

/* Bind a thread (0: the caller) to @cpu. It has moved on return. */
void pin(pid_t tid, int cpu);

#endif
