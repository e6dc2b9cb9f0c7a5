// SPDX-License-Identifier: GPL-2.0
#include <cpuid.h>
#include <sched.h>
#include <stdbool.h>
#include <stdio.h>
#include <unistd.h>

#include "topology.h"
#include "util.h"

#define CPU_DIR	"/sys/devices/system/cpu/cpu%d"
#define L3_DIR	CPU_DIR "/cache/index3"

/* A kernel without NUMA has no node links, and one node. */
static int find_node(int cpu)
{
	char path[128];

	for (int node = 0; node < MAX_NODES; node++) {
		snprintf(path, sizeof(path), CPU_DIR "/node%d", cpu, node);
		if (!access(path, F_OK))
			return node;
	}
	return 0;
}

static void add_cpu(struct topology *t, int cpu)
{
	int l3 = file_number(L3_DIR "/id", cpu);
	int node = find_node(cpu);

	if (l3 >= MAX_L3S)
		die("L3 id %d is too large", l3);
	t->cpus[t->nr_cpus++] = cpu;
	t->l3_of[cpu] = l3;
	t->node_of[cpu] = node;
	if (node >= t->nr_nodes)
		t->nr_nodes = node + 1;
	for (int i = 0; i < t->nr_l3s; i++)
		if (t->l3s[i] == l3)
			return;
	t->l3s[t->nr_l3s++] = l3;
}

/* Does the L3 hold every line of the L2s? Each vendor has its own leaf for that. */
static bool l3_is_inclusive(void)
{
	unsigned int eax = 0, ebx, ecx, edx = 0;

	if (!__get_cpuid_count(4, 3, &eax, &ebx, &ecx, &edx) || !eax)
		__get_cpuid_count(0x8000001d, 3, &eax, &ebx, &ecx, &edx);
	return edx & 2;
}

const struct topology *topo(void)
{
	static struct topology t;
	long possible;
	char id[16];

	if (t.nr_cpus)
		return &t;
	possible = sysconf(_SC_NPROCESSORS_CONF);
	/* An offline CPU has no cache directory. */
	for (int cpu = 0; cpu < possible && cpu < MAX_CPUS; cpu++)
		if (file_read(id, sizeof(id), L3_DIR "/id", cpu) > 0)
			add_cpu(&t, cpu);
	if (!t.nr_cpus)
		die("no CPU has an L3 cache");
	t.l3_size = file_number(L3_DIR "/size", t.cpus[0]) * KIB;
	if (!l3_is_inclusive())
		t.l2_extra = file_number(CPU_DIR "/cache/index2/size", t.cpus[0]) * KIB;
	return &t;
}

int l3_cpu(int l3, int nth)
{
	const struct topology *t = topo();

	for (int i = 0; i < t->nr_cpus; i++)
		if (t->l3_of[t->cpus[i]] == l3 && !nth--)
			return t->cpus[i];
	return -1;
}

int near_l3(void)
{
	return topo()->l3s[0];
}

int far_l3(void)
{
	return topo()->l3s[topo()->nr_l3s - 1];
}

int near_cpu(int nth)
{
	return l3_cpu(near_l3(), nth);
}

int far_cpu(int nth)
{
	return l3_cpu(far_l3(), nth);
}

void pin(pid_t tid, int cpu)
{
	cpu_set_t set;

	CPU_ZERO(&set);
	for (int i = 0; i < MAX_CPUS; i++)
		if (cpu == ANY_CPU || cpu == i)
			CPU_SET(i, &set);
	if (sched_setaffinity(tid, sizeof(set), &set))
		die("bind %d to CPU %d: %m", tid, cpu);
}
