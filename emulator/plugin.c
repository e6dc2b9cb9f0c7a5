// SPDX-License-Identifier: GPL-2.0
/*
 * Connects the model to the hooks of qemu.patch:
 *
 *	-plugin rdt.so,machine=NAME[,cpus=N][,rmids=N][,traits=N]
 *
 * The traits are the bits of enum channel_trait.
 */
#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include <qemu/plugin-x86.h>
#include <qemu/qemu-plugin.h>

#include "model.h"

#define PAUSES_PER_YIELD	16

QEMU_PLUGIN_EXPORT int qemu_plugin_version = QEMU_PLUGIN_VERSION;

static struct model *model;

/* QEMU numbers its CPUs as their APIC ids, which can have gaps. */
static struct cpu *cpu_at(unsigned int index)
{
	const struct machine *m = &model->machine;

	return &model->cpus[m->l3_id_step == 1 ? index : cpu_of_apic_id(m, index)];
}

/* The same for the CPU that runs, with what it has run so far */
static struct cpu *caught_up(unsigned int index)
{
	struct cpu *cpu = cpu_at(index);

	cpu->pmu.instructions[false] = qemu_plugin_x86_instructions(false);
	cpu->pmu.instructions[true] = qemu_plugin_x86_instructions(true);
	return cpu;
}

static void serve_channel(const u32 in[4], u32 out[4])
{
	long result = model_channel(model, in[EAX] - CHANNEL_LEAF, in[EBX] >> 16, in[EBX],
				    (u64)in[EDX] << 32 | in[ECX]);

	out[EAX] = result;
	out[EBX] = result >> 32;
	out[ECX] = result < 0 ? -result : 0;
	out[EDX] = CHANNEL_MAGIC;
}

static void on_cpuid(unsigned int cpu, const u32 in[4], u32 out[4])
{
	if (in[EAX] >> 16 == CHANNEL_LEAF >> 16)
		serve_channel(in, out);
	else
		model_cpuid(cpu_at(cpu), in[EAX], in[ECX], out);
}

static enum qemu_x86_result outcome(bool ok)
{
	return ok ? QEMU_X86_DONE : QEMU_X86_FAULT;
}

static enum qemu_x86_result on_rdmsr(unsigned int cpu, u32 msr, u64 *value)
{
	if (!model_claims_msr(msr))
		return QEMU_X86_UNCLAIMED;
	return outcome(model_rdmsr(caught_up(cpu), msr, value));
}

static enum qemu_x86_result on_wrmsr(unsigned int cpu, u32 msr, u64 value)
{
	if (!model_claims_msr(msr))
		return QEMU_X86_UNCLAIMED;
	return outcome(model_wrmsr(caught_up(cpu), msr, value));
}

static enum qemu_x86_result on_rdpmc(unsigned int cpu, u32 index, u64 *value)
{
	return outcome(model_rdpmc(caught_up(cpu), index, value));
}

/*
 * A guest often has more CPUs than the host has cores. One that spins is then
 * likely to be waiting for one that is not running, so let that one run.
 */
static void on_pause(unsigned int cpu)
{
	static __thread unsigned int pauses;

	if (++pauses % PAUSES_PER_YIELD == 0)
		sched_yield();
}

static void on_ipi(unsigned int cpu, unsigned int target)
{
	model_count(cpu_at(cpu), CHANNEL_IPIS_SENT);
	model_count(cpu_at(target), CHANNEL_IPIS_RECEIVED);
}

static void on_reset(void)
{
	model_reset(model);
}

static void on_access(unsigned int index, u64 addr, bool store)
{
	struct cpu *cpu = cpu_at(index);

	model_access(cpu, addr, store);
	if (cpu->pmu.armed && core_pmu_poll(caught_up(index)))
		qemu_plugin_x86_raise_pmi();
}

static u32 on_pci_read(u16 device, unsigned int socket, u32 offset)
{
	return imc_read(&model->controllers[socket], device, offset);
}

static void on_pci_write(u16 device, unsigned int socket, u32 offset, u32 value)
{
	imc_write(&model->controllers[socket], device, offset, value);
}

static void on_clflush(unsigned int cpu, u64 addr)
{
	model_clflush(model, addr);
}

static bool take_option(const char *arg, const char *prefix, const char **value)
{
	if (strncmp(arg, prefix, strlen(prefix)))
		return false;
	*value = arg + strlen(prefix);
	return true;
}

static bool parse_options(struct machine *m, int argc, char **argv)
{
	const char *name = "", *cpus = NULL, *rmids = NULL, *traits = "0";

	for (int i = 0; i < argc; i++) {
		if (!take_option(argv[i], "machine=", &name) &&
		    !take_option(argv[i], "cpus=", &cpus) &&
		    !take_option(argv[i], "rmids=", &rmids) &&
		    !take_option(argv[i], "traits=", &traits)) {
			fprintf(stderr, "the RDT model has no option '%s'\n", argv[i]);
			return false;
		}
	}
	return machine_configure(m, name, cpus, rmids, atoi(traits));
}

QEMU_PLUGIN_EXPORT int qemu_plugin_install(qemu_plugin_id_t id, const qemu_info_t *info,
					   int argc, char **argv)
{
	struct qemu_x86_hooks hooks = {
		.cpuid = on_cpuid,
		.rdmsr = on_rdmsr,
		.wrmsr = on_wrmsr,
		.rdpmc = on_rdpmc,
		.ipi = on_ipi,
		.reset = on_reset,
		.pci_read = on_pci_read,
		.pci_write = on_pci_write,
		.sample_mask = SAMPLE_MASK,
		.sample_match = SAMPLE_OFFSET,
	};
	struct machine m;

	if (!parse_options(&m, argc, argv))
		return -1;
	if (info->system.max_vcpus != (int)(possible_cpus(&m) * m.l3_id_step)) {
		fprintf(stderr, "-smp does not fit the RDT model; take both from qemu-args\n");
		return -1;
	}

	model = model_create(&m);
	if (!model) {
		perror("the RDT model");
		return -1;
	}

	if (m.cpus > 1)
		hooks.pause = on_pause;
	if (m.rmids) {
		hooks.access = on_access;
		hooks.clflush = on_clflush;
	}
	qemu_plugin_register_x86_hooks(&hooks);
	return 0;
}
