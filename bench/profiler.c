// SPDX-License-Identifier: GPL-2.0
/*
 * A QEMU plugin that profiles a guest, exactly and unseen. It takes no lock, so
 * it needs -icount, with which one thread runs all the CPUs in turn.
 *
 *	-plugin profiler.so,out=FILE,start=ADDRESS,end=ADDRESS
 *
 * The addresses bound the driver's code. For each stretch between the two
 * instructions of marker.h, FILE gets:
 *
 *	block ADDRESS INSTRUCTIONS	executed in the block that starts there
 *	masked ADDRESS INSTRUCTIONS	the longest time with interrupts off in
 *					which the driver was first entered there
 *	reads 0 COUNT			the most MSR reads in any such time
 *	end
 *
 * A plugin cannot read the flags, so it follows the instructions that change
 * them. Linux masks with cli and unmasks with sti, iretq or sysretq. The
 * processor also masks on entry to the kernel: at a syscall, and just before
 * the cld with which every interrupt and exception handler starts.
 */
#include <linux/types.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include <qemu-plugin.h>

#include "marker.h"

#define KERNEL_SPACE	0x8000000000000000

QEMU_PLUGIN_EXPORT int qemu_plugin_version = QEMU_PLUGIN_VERSION;

struct block {
	__u64 address, length, executed, masked;
	struct block *next;
};

static struct block *blocks;
static __u64 driver_start, driver_end;
static FILE *out;

static struct cpu {
	/* Its instructions so far, up to the end of the current block */
	__u64 now;
	bool masked;
	__u64 masked_since;
	struct block *driver_entry;
	__u64 reads;
} *cpus;

static __u64 most_reads;

static void on_block(unsigned int cpu, void *data)
{
	struct block *block = data;
	struct cpu *c = &cpus[cpu];

	c->now += block->length;
	block->executed += block->length;
	if (c->masked && !c->driver_entry && block->address >= driver_start &&
	    block->address < driver_end)
		c->driver_entry = block;
}

/* @left is the number of instructions that follow in the block. */
static void on_mask(unsigned int cpu, void *left)
{
	struct cpu *c = &cpus[cpu];

	if (!c->masked)
		c->masked_since = c->now - (uintptr_t)left;
	c->masked = true;
}

static void on_unmask(unsigned int cpu, void *left)
{
	struct cpu *c = &cpus[cpu];
	__u64 length = c->now - (uintptr_t)left - c->masked_since;

	if (c->driver_entry && length > c->driver_entry->masked)
		c->driver_entry->masked = length;
	if (c->reads > most_reads)
		most_reads = c->reads;
	c->driver_entry = NULL;
	c->reads = 0;
	c->masked = false;
}

static void on_rdmsr(unsigned int cpu, void *left)
{
	cpus[cpu].reads += !!cpus[cpu].driver_entry;
}

static void on_begin(unsigned int cpu, void *left)
{
	for (struct block *block = blocks; block; block = block->next) {
		block->executed = 0;
		block->masked = 0;
	}
	most_reads = 0;
}

static void on_end(unsigned int cpu, void *left)
{
	for (struct block *b = blocks; b; b = b->next) {
		if (b->executed)
			fprintf(out, "block %llx %llu\n", b->address, b->executed);
		if (b->masked)
			fprintf(out, "masked %llx %llu\n", b->address, b->masked);
	}
	fprintf(out, "reads 0 %llu\nend\n", most_reads);
	fflush(out);
}

static const struct {
	const char *bytes;
	bool kernel;
	qemu_plugin_vcpu_udata_cb_t action;
} watched[] = {
	{ "\xfa",		true,	on_mask },	/* cli */
	{ "\xfc",		true,	on_mask },	/* cld */
	{ "\x0f\x05",		false,	on_mask },	/* syscall */
	{ "\xfb",		true,	on_unmask },	/* sti */
	{ "\x48\xcf",		true,	on_unmask },	/* iretq */
	{ "\x48\x0f\x07",	true,	on_unmask },	/* sysretq */
	{ "\x0f\x32",		true,	on_rdmsr },
	{ MARKER_BEGIN,		false,	on_begin },
	{ MARKER_END,		false,	on_end },
};

static void watch(struct qemu_plugin_insn *insn, uintptr_t left)
{
	bool kernel = qemu_plugin_insn_vaddr(insn) & KERNEL_SPACE;
	size_t size = qemu_plugin_insn_size(insn);

	for (size_t i = 0; i < sizeof(watched) / sizeof(*watched); i++)
		if (watched[i].kernel == kernel && strlen(watched[i].bytes) == size &&
		    !memcmp(watched[i].bytes, qemu_plugin_insn_data(insn), size))
			qemu_plugin_register_vcpu_insn_exec_cb(insn, watched[i].action,
							       QEMU_PLUGIN_CB_NO_REGS,
							       (void *)left);
}

static void on_translate(qemu_plugin_id_t id, struct qemu_plugin_tb *tb)
{
	struct block *block = calloc(1, sizeof(*block));

	if (!block)
		abort();
	block->address = qemu_plugin_tb_vaddr(tb);
	block->length = qemu_plugin_tb_n_insns(tb);
	block->next = blocks;
	blocks = block;
	qemu_plugin_register_vcpu_tb_exec_cb(tb, on_block, QEMU_PLUGIN_CB_NO_REGS, block);
	for (size_t i = 0; i < block->length; i++)
		watch(qemu_plugin_tb_get_insn(tb, i), block->length - 1 - i);
}

QEMU_PLUGIN_EXPORT int qemu_plugin_install(qemu_plugin_id_t id, const qemu_info_t *info,
					   int argc, char **argv)
{
	for (int i = 0; i < argc; i++) {
		char *value = strchr(argv[i], '=') + 1;

		if (!strncmp(argv[i], "out=", 4))
			out = fopen(value, "w");
		else if (!strncmp(argv[i], "start=", 6))
			driver_start = strtoull(value, NULL, 0);
		else if (!strncmp(argv[i], "end=", 4))
			driver_end = strtoull(value, NULL, 0);
	}
	cpus = calloc(info->system.max_vcpus, sizeof(*cpus));
	if (!out || !cpus) {
		fputs("profiler: needs a writable out=FILE\n", stderr);
		return -1;
	}
	qemu_plugin_register_vcpu_tb_trans_cb(id, on_translate);
	return 0;
}
