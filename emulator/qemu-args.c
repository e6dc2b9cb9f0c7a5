// SPDX-License-Identifier: GPL-2.0
/* Prints the QEMU arguments for a machine, one to a line. */
#include <err.h>
#include <getopt.h>
#include <libgen.h>
#include <stdio.h>
#include <stdlib.h>

#include "model.h"

/* Without x2APIC, the last id is the broadcast address. */
static bool needs_x2apic(const struct machine *m)
{
	return possible_cpus(m) > 255;
}

static void print_board(const struct machine *m)
{
	/* The older board has room for 255 APIC ids, those in the gaps between L3s included. */
	puts(possible_cpus(m) * m->l3_id_step > 255 ? "-M\nq35" : "-M\npc");
	/* Linux uses x2APIC only with interrupt remapping. */
	if (needs_x2apic(m))
		puts("-device\nintel-iommu,intremap=on,eim=on,x-buggy-eim=on");
}

/*
 * No vector extensions and no ERMS: given those, libc and the kernel choose
 * string routines that TCG runs slowly.
 */
static void print_cpu(const struct machine *m)
{
	printf("-cpu\nqemu64,-svm,+popcnt,+rdtscp,+rdrand,+clflushopt,+pdpe1gb,+arat");
	if (m->amd)
		printf(",+topoext");
	if (needs_x2apic(m))
		printf(",+x2apic");
	/* Linux does not look for a memory controller in a virtual machine. */
	if (m->imc)
		printf(",-hypervisor");
	printf(",vendor=%s,family=%u,model=%u,stepping=%u,level=%#x,xlevel=%#x",
	       m->amd ? "AuthenticAMD" : "GenuineIntel", m->family, m->model, m->stepping,
	       max_cpuid_leaf(m), max_extended_cpuid_leaf(m));
	printf(",model-id=Emulated %s\n", m->name);
}

static u64 node_memory(const struct machine *m, unsigned int node)
{
	u64 size = 0;

	for (u64 addr = 0; addr < GUEST_MEMORY; addr += HUGE_PAGE)
		size += home_node(m, addr) == node ? HUGE_PAGE : 0;
	return size;
}

static void print_topology(const struct machine *m)
{
	unsigned int step = m->l3_id_step, threads = m->shape.threads;
	unsigned int ids_per_socket = cpus_per_socket(m) * step;

	/* -smp leaves no gaps in the APIC ids, so with gaps each CPU is plugged by hand. */
	printf("-smp\n%u,maxcpus=%u,sockets=%u,cores=%u,threads=%u\n", step > 1 ? 1 : m->cpus,
	       possible_cpus(m) * step, m->shape.sockets, ids_per_socket / threads, threads);
	for (unsigned int cpu = 1; step > 1 && cpu < m->cpus; cpu++)
		printf("-device\nqemu64-x86_64-cpu,socket-id=%u,core-id=%u,thread-id=%u\n",
		       cpu / cpus_per_socket(m), apic_id(m, cpu) % ids_per_socket / threads,
		       cpu % threads);
	printf("-m\n%luM\n", GUEST_MEMORY / MIB);

	for (unsigned int node = 0; node < nr_nodes(m); node++) {
		printf("-object\nmemory-backend-ram,id=node%u,size=%lu\n", node,
		       node_memory(m, node));
		printf("-numa\nnode,nodeid=%u,memdev=node%u,cpus=%u-%u\n", node, node,
		       node * cpus_per_node(m) * step, (node + 1) * cpus_per_node(m) * step - 1);
	}
}

/* Each socket has a PCI bus. Linux expects the controller in function 2 of device 10. */
static void print_memory_controllers(const struct machine *m)
{
	for (unsigned int socket = 0; m->imc && socket < m->shape.sockets; socket++) {
		if (socket)
			printf("-device\npci-bridge,id=pci.%u,chassis_nr=%u,shpc=off\n",
			       socket, socket);
		printf("-device\nplugin-pci,bus=pci.%u,unit=%u,addr=a.0,device-id=%u,%s\n",
		       socket, socket, PCI_UBOX, "multifunction=on");
		printf("-device\nplugin-pci,bus=pci.%u,unit=%u,addr=a.2,device-id=%u\n",
		       socket, socket, PCI_IMC);
	}
}

/* The plugin lies beside this program. */
static void print_plugin(const struct machine *m)
{
	char *self = realpath("/proc/self/exe", NULL);

	if (!self)
		err(1, "/proc/self/exe");

	fputs("-plugin\nfile=", stdout);
	for (const char *c = dirname(self); *c; c++) {
		if (*c == ',')
			putchar(',');	/* QEMU's escape */
		putchar(*c);
	}
	printf("/rdt.so,machine=%s,cpus=%u", m->name, m->cpus);
	if (m->rmids)
		printf(",rmids=%u", m->rmids);
	if (m->traits)
		printf(",traits=%u", m->traits);
	putchar('\n');
	free(self);
}

static int print_help(void)
{
	fputs("usage: qemu-args MACHINE [--cpus N] [--rmids N]\n"
	      "                 [--real-l2] [--whole-line-writes] [--sampled-counts]\n"
	      "       qemu-args --list\n", stderr);
	return 2;
}

int main(int argc, char **argv)
{
	static const struct option options[] = {
		{ "cpus", required_argument, NULL, 'c' },
		{ "rmids", required_argument, NULL, 'r' },
		{ "real-l2", no_argument, NULL, CHANNEL_REAL_L2 },
		{ "whole-line-writes", no_argument, NULL, CHANNEL_WHOLE_LINE_WRITES },
		{ "sampled-counts", no_argument, NULL, CHANNEL_SAMPLED_COUNTS },
		{ "list", no_argument, NULL, 'l' },
		{}
	};
	const char *cpus = NULL, *rmids = NULL;
	unsigned int traits = 0;
	struct machine m;
	int option;

	while ((option = getopt_long(argc, argv, "", options, NULL)) != -1) {
		switch (option) {
		case 'c':
			cpus = optarg;
			break;
		case 'r':
			rmids = optarg;
			break;
		case CHANNEL_REAL_L2:
		case CHANNEL_WHOLE_LINE_WRITES:
		case CHANNEL_SAMPLED_COUNTS:
			traits |= option;
			break;
		case 'l':
			for (unsigned int i = 0; machine_at(i); i++)
				puts(machine_at(i)->name);
			return 0;
		default:
			return print_help();
		}
	}
	if (optind != argc - 1)
		return print_help();
	if (!machine_configure(&m, argv[optind], cpus, rmids, traits))
		return 2;

	print_board(&m);
	print_cpu(&m);
	print_topology(&m);
	print_memory_controllers(&m);
	print_plugin(&m);
	return 0;
}
