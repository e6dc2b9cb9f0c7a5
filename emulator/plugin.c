// SPDX-License-Identifier: GPL-2.0
/*
 * Connects the model to the hooks of qemu.patch:
 *
 *	-plugin rdt.so,machine=NAME[,cpus=N][,rmids=N]
 */
#include <sched.h>
#include <stdio.h>
#include <string.h>

#include <qemu/plugin-x86.h>
#include <qemu/qemu-plugin.h>

#include "model.h"

#define PAUSES_PER_YIELD	16

QEMU_PLUGIN_EXPORT int qemu_plugin_version = QEMU_PLUGIN_VERSION;

static struct model *model;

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
		model_cpuid(&model->cpus[cpu], in[EAX], in[ECX], out);
}

static enum qemu_x86_result outcome(bool ok)
{
	return ok ? QEMU_X86_DONE : QEMU_X86_FAULT;
}

static enum qemu_x86_result on_rdmsr(unsigned int cpu, u32 msr, u64 *value)
{
	if (!model_claims_msr(msr))
		return QEMU_X86_UNCLAIMED;
	return outcome(model_rdmsr(&model->cpus[cpu], msr, value));
}

static enum qemu_x86_result on_wrmsr(unsigned int cpu, u32 msr, u64 value)
{
	if (!model_claims_msr(msr))
		return QEMU_X86_UNCLAIMED;
	return outcome(model_wrmsr(&model->cpus[cpu], msr, value));
}

static enum qemu_x86_result on_rdpmc(unsigned int cpu, u32 index, u64 *value)
{
	return outcome(model_rdpmc(&model->cpus[cpu], index, value));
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
	model_count(&model->cpus[cpu], CHANNEL_IPIS_SENT);
	model_count(&model->cpus[target], CHANNEL_IPIS_RECEIVED);
}

static void on_reset(void)
{
	model_reset(model);
}

static void on_access(unsigned int cpu, u64 addr, bool store)
{
	model_access(&model->cpus[cpu], addr, store);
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
	const char *name = "", *cpus = NULL, *rmids = NULL;

	for (int i = 0; i < argc; i++) {
		if (!take_option(argv[i], "machine=", &name) &&
		    !take_option(argv[i], "cpus=", &cpus) &&
		    !take_option(argv[i], "rmids=", &rmids)) {
			fprintf(stderr, "the RDT model has no option '%s'\n", argv[i]);
			return false;
		}
	}
	return machine_configure(m, name, cpus, rmids);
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
		.sample_mask = SAMPLE_MASK,
		.sample_match = SAMPLE_OFFSET,
	};
	struct machine m;

	if (!parse_options(&m, argc, argv))
		return -1;
	if (info->system.max_vcpus != (int)possible_cpus(&m)) {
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
