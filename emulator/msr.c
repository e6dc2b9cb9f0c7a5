// SPDX-License-Identifier: GPL-2.0
/* The MSRs: which exist on a machine, and which values they refuse. */
#include "model.h"

/* Where some processor has a register that we model. One that lacks it faults there. */
bool model_claims_msr(u32 msr)
{
	return (msr >= MSR_L3_QOS_CFG && msr < MSR_INTEL_MBA + 64) ||
	       in_range(msr, MSR_AMD_MBA, 256) ||
	       (msr >= MSR_ABMC_CFG && msr < MSR_BMEC + NR_MBM) ||
	       in_range(msr, MSR_L3_PMC, 2 * NR_PMCS) ||
	       core_pmu_claims_msr(msr) || in_range(msr, MSR_UMC, 2 * NR_CONTROLLER_COUNTERS);
}

/* A register that only stores a number up to @max, or NULL */
static u64 *plain_register(struct cpu *cpu, u32 msr, u64 *max)
{
	const struct machine *m = cpu->machine;
	struct l3 *l3 = cpu->l3;

	*max = 1;
	if (msr == MSR_L3_QOS_CFG && m->cdp)
		return &l3->cdp;
	if (msr == MSR_MBA_CFG && m->intel_mba)
		return &l3->mba_cfg;
	if (msr == MSR_SNC_CONFIG && m->shape.clusters > 1 && m->rmid_sharing)
		return &l3->snc_legacy;

	*max = MAX_MBA_DELAY;
	if (m->intel_mba && in_range(msr, MSR_INTEL_MBA, m->closids))
		return &l3->mba[msr - MSR_INTEL_MBA];

	*max = GENMASK(m->amd_mba_bits, 0);
	if (m->amd_mba_bits && in_range(msr, MSR_AMD_MBA, m->closids))
		return &l3->mba[msr - MSR_AMD_MBA];
	if (m->smba && in_range(msr, MSR_AMD_SMBA, m->closids))
		return &l3->smba[msr - MSR_AMD_SMBA];

	return NULL;
}

static struct pmc *find_pmc(struct cpu *cpu, u32 msr)
{
	if (!cpu->machine->amd || !in_range(msr, MSR_L3_PMC, 2 * NR_PMCS))
		return NULL;
	return &cpu->l3->pmcs[(msr - MSR_L3_PMC) / 2];
}

static u64 *evtsel_of(struct cpu *cpu)
{
	return cpu->machine->shared_evtsel ? &cpu->l3->evtsel : &cpu->evtsel;
}

static bool read_locked(struct cpu *cpu, u32 msr, u64 *value)
{
	const struct machine *m = cpu->machine;
	struct pmc *pmc = find_pmc(cpu, msr);
	struct l3 *l3 = cpu->l3;
	u64 max, *plain = plain_register(cpu, msr, &max);

	if (msr == MSR_QM_CTR) {
		model_count(cpu, CHANNEL_CTR_READS);
		*value = monitor_read(&l3->monitor, *evtsel_of(cpu));
	} else if (msr == MSR_QM_EVTSEL) {
		model_count(cpu, CHANNEL_EVTSEL_READS);
		*value = *evtsel_of(cpu);
	} else if (msr == MSR_PQR_ASSOC) {
		model_count(cpu, CHANNEL_PQR_READS);
		*value = READ_ONCE(cpu->pqr);
	} else if (plain) {
		*value = *plain;
	} else if (pmc) {
		*value = msr & 1 ? pmc_read(l3, pmc) : pmc->control;
	} else if (in_range(msr, MSR_L3_MASK, m->closids)) {
		*value = l3->way_mask[msr - MSR_L3_MASK];
	} else if (m->bmec && in_range(msr, MSR_BMEC, NR_MBM)) {
		*value = l3->monitor.traffic_mask[msr - MSR_BMEC];
	} else if (m->abmc && msr == MSR_QOS_EXT_CFG) {
		*value = l3->monitor.abmc_on;
	} else if (m->abmc && msr == MSR_ABMC_CFG) {
		*value = l3->abmc_cfg;
	} else {
		return false;
	}
	return true;
}

static bool write_pqr(struct cpu *cpu, u64 value)
{
	const struct machine *m = cpu->machine;
	u32 rmid = value, closid = value >> 32;

	model_count(cpu, CHANNEL_PQR_WRITES);
	if (rmid >= m->rmids || (closid && closid >= m->closids))
		return false;

	if (m->pool) {
		monitor_unload(&cpu->l3->monitor, (u32)READ_ONCE(cpu->pqr));
		monitor_load(&cpu->l3->monitor, rmid);
	}
	WRITE_ONCE(cpu->pqr, value);
	return true;
}

/* An RMID that fits the field but does not exist gives the Error bit later. */
static bool write_evtsel(struct cpu *cpu, u64 value)
{
	const struct machine *m = cpu->machine;
	u64 defined = GENMASK(31 + rmid_field_bits(m), 32) | GENMASK(7, 0);

	model_count(cpu, CHANNEL_EVTSEL_WRITES);
	if (m->abmc)
		defined |= EVTSEL_EXTENDED;
	if (value & ~defined)
		return false;

	*evtsel_of(cpu) = value;
	return true;
}

static bool write_way_mask(struct cpu *cpu, unsigned int closid, u64 mask)
{
	/* Adding the lowest bit clears the whole of an unbroken run. */
	bool one_run = mask && !((mask + (mask & -mask)) & mask);

	if (mask >= BIT(cpu->machine->ways) || (!one_run && !cpu->machine->amd))
		return false;

	cpu->l3->way_mask[closid] = mask;
	return true;
}

static bool write_abmc_cfg(struct cpu *cpu, u64 value)
{
	u64 reserved = GENMASK(61, 60) | GENMASK(46, 44) | (GENMASK(31, 0) & ~TRAFFIC_ALL);

	if ((value & reserved) || field(value, 59, 48) >= cpu->machine->abmc)
		return false;

	cpu->l3->abmc_cfg = value;
	monitor_assign(&cpu->l3->monitor, value);
	return true;
}

static bool write_locked(struct cpu *cpu, u32 msr, u64 value)
{
	const struct machine *m = cpu->machine;
	struct pmc *pmc = find_pmc(cpu, msr);
	struct l3 *l3 = cpu->l3;
	u64 max, *plain = plain_register(cpu, msr, &max);

	if (msr == MSR_PQR_ASSOC)
		return write_pqr(cpu, value);
	if (msr == MSR_QM_EVTSEL)
		return write_evtsel(cpu, value);
	if (in_range(msr, MSR_L3_MASK, m->closids))
		return write_way_mask(cpu, msr - MSR_L3_MASK, value);
	if (m->abmc && msr == MSR_ABMC_CFG)
		return write_abmc_cfg(cpu, value);

	if (plain && value <= max)
		*plain = value;
	else if (pmc && (msr & 1))
		pmc_write(l3, pmc, pmc->control, value);
	else if (pmc)
		pmc_write(l3, pmc, value, pmc_read(l3, pmc));
	else if (m->bmec && in_range(msr, MSR_BMEC, NR_MBM) && value <= TRAFFIC_ALL)
		monitor_set_traffic_mask(&l3->monitor, msr - MSR_BMEC, value);
	else if (m->abmc && msr == MSR_QOS_EXT_CFG && value <= 1)
		monitor_enable_abmc(&l3->monitor, value);
	else
		return false;
	return true;
}

static struct controller *umc_of(struct cpu *cpu, u32 msr)
{
	const struct machine *m = cpu->machine;

	if (!m->amd_perfmon_v2 || !in_range(msr, MSR_UMC, 2 * NR_CONTROLLER_COUNTERS))
		return NULL;
	return &cpu->model->controllers[cpu->id / cpus_per_socket(m)];
}

bool model_rdmsr(struct cpu *cpu, u32 msr, u64 *value)
{
	struct controller *umc = umc_of(cpu, msr);
	bool ok;

	if (core_pmu_claims_msr(msr))
		return core_pmu_read(cpu, msr, value);
	if (umc) {
		*value = umc_read(umc, msr);
		return true;
	}

	pthread_mutex_lock(&cpu->l3->lock);
	ok = cpu->machine->rmids && read_locked(cpu, msr, value);
	pthread_mutex_unlock(&cpu->l3->lock);
	return ok;
}

bool model_wrmsr(struct cpu *cpu, u32 msr, u64 value)
{
	struct controller *umc = umc_of(cpu, msr);
	bool ok;

	if (core_pmu_claims_msr(msr))
		return core_pmu_write(cpu, msr, value);
	if (umc) {
		umc_write(umc, msr, value);
		return true;
	}

	pthread_mutex_lock(&cpu->l3->lock);
	ok = cpu->machine->rmids && write_locked(cpu, msr, value);
	pthread_mutex_unlock(&cpu->l3->lock);
	return ok;
}

bool model_rdpmc(struct cpu *cpu, u32 index, u64 *value)
{
	if (in_range(index, FIRST_L3_RDPMC, NR_PMCS))
		return model_rdmsr(cpu, MSR_L3_PMC + 2 * (index - FIRST_L3_RDPMC) + 1, value);
	return core_pmu_rdpmc(cpu, index, value);
}
