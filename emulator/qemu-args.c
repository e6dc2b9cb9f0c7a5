// SPDX-License-Identifier: GPL-2.0
/* Prints the QEMU arguments for a machine, one to a line. */
#include <err.h>
#include <getopt.h>
#include <libgen.h>
#include <stdio.h>
#include <stdlib.h>

#include "model.h"

/*
 * No vector extensions and no ERMS: given those, libc and the kernel choose
 * string routines that TCG runs slowly.
 */
static void print_cpu(const struct machine *m)
{
	printf("-cpu\nqemu64,-svm,+popcnt,+rdtscp,+rdrand,+clflushopt,+pdpe1gb,+arat%s",
	       m->amd ? ",+topoext" : "");
	printf(",vendor=%s,family=%u,model=%u,stepping=%u,level=%#x,xlevel=%#x",
	       m->amd ? "AuthenticAMD" : "GenuineIntel", m->family, m->model, m->stepping,
	       max_cpuid_leaf(m), max_extended_cpuid_leaf(m));
	printf(",model-id=Emulated %s\n", m->name);
}

static void print_topology(const struct machine *m)
{
	printf("-smp\n%u,maxcpus=%u,sockets=%u,cores=%u,threads=%u\n", m->cpus, possible_cpus(m),
	       m->shape.sockets, cpus_per_socket(m) / m->shape.threads, m->shape.threads);
	printf("-m\n%luM\n", GUEST_MEMORY / MIB);

	for (unsigned int node = 0; node < nr_nodes(m); node++) {
		printf("-object\nmemory-backend-ram,id=node%u,size=%lu\n", node, node_memory(m));
		printf("-numa\nnode,nodeid=%u,memdev=node%u,cpus=%u-%u\n", node, node,
		       node * cpus_per_node(m), (node + 1) * cpus_per_node(m) - 1);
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
	putchar('\n');
	free(self);
}

static int print_help(void)
{
	fputs("usage: qemu-args MACHINE [--cpus N] [--rmids N]\n"
	      "       qemu-args --list\n", stderr);
	return 2;
}

int main(int argc, char **argv)
{
	static const struct option options[] = {
		{ "cpus", required_argument, NULL, 'c' },
		{ "rmids", required_argument, NULL, 'r' },
		{ "list", no_argument, NULL, 'l' },
		{}
	};
	const char *cpus = NULL, *rmids = NULL;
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
	if (!machine_configure(&m, argv[optind], cpus, rmids))
		return 2;

	print_cpu(&m);
	print_topology(&m);
	print_plugin(&m);
	return 0;
}
