// SPDX-License-Identifier: GPL-2.0
/* Drives the model on the host as a CPU would. */
#include <assert.h>
#include <stdlib.h>

#include "rig.h"

struct model *model;

void boot_with(const char *name, const char *cpus, const char *rmids, unsigned int traits)
{
	struct machine m;

	if (model)
		model_destroy(model);
	model = machine_configure(&m, name, cpus, rmids, traits) ? model_create(&m) : NULL;
	assert(model);
}

void boot(const char *name)
{
	boot_with(name, NULL, NULL, 0);
}

u64 rdmsr(int cpu, u32 msr)
{
	u64 value;

	assert(model_claims_msr(msr));
	return model_rdmsr(&model->cpus[cpu], msr, &value) ? value : FAULT;
}

bool wrmsr(int cpu, u32 msr, u64 value)
{
	assert(model_claims_msr(msr));
	return model_wrmsr(&model->cpus[cpu], msr, value);
}

u32 cpuid(int cpu, u32 leaf, u32 subleaf, int reg)
{
	u32 regs[4] = {};

	model_cpuid(&model->cpus[cpu], leaf, subleaf, regs);
	return regs[reg];
}

void run_as(int cpu, u64 closid, u64 rmid)
{
	if (!wrmsr(cpu, MSR_PQR_ASSOC, closid << 32 | rmid))
		abort();
}

u64 read_counter(int cpu, u64 rmid, u64 event)
{
	if (!wrmsr(cpu, MSR_QM_EVTSEL, rmid << 32 | event))
		abort();
	return rdmsr(cpu, MSR_QM_CTR);
}

u64 read_bytes(int cpu, u64 rmid, u64 event)
{
	u64 count = read_counter(cpu, rmid, event);

	if (count & (CTR_ERROR | CTR_UNAVAILABLE))
		return ~0UL;
	return count * cpuid(cpu, 0xf, 1, EBX);
}

bool reads_unavailable(int cpu, u64 rmid, u64 event)
{
	return read_counter(cpu, rmid, event) >> 62 == 1;
}

void touch(int cpu, u64 addr, u64 size, bool store)
{
	for (u64 offset = SAMPLE_OFFSET; offset < size; offset += SAMPLE_SIZE)
		model_access(&model->cpus[cpu], addr + offset, store);
}
