// SPDX-License-Identifier: GPL-2.0
/* Power-on state, and the path from a memory access to the counters. */
#include <assert.h>
#include <stdlib.h>
#include <string.h>

#include "model.h"

struct model *model_create(const struct machine *machine)
{
	struct model *model = aligned_alloc(alignof(struct model), sizeof(*model));
	const struct machine *m;

	if (!model)
		return NULL;
	memset(model, 0, sizeof(*model));
	model->machine = *machine;
	m = &model->machine;

	for (unsigned int id = 0; id < possible_cpus(m); id++) {
		struct cpu *cpu = &model->cpus[id];

		cpu->machine = m;
		cpu->id = id;
		cpu->node = id / cpus_per_node(m);
		cpu->l3 = &model->l3s[id / cpus_per_l3(m)];
	}

	for (unsigned int id = 0; id < nr_l3s(m); id++) {
		struct l3 *l3 = &model->l3s[id];

		pthread_mutex_init(&l3->lock, NULL);
		l3->cpus = &model->cpus[id * cpus_per_l3(m)];
		l3->cache.ways = m->ways;
		l3->monitor.machine = m;
		l3->monitor.rmids = calloc(m->rmids, sizeof(struct rmid));
		if (m->rmids && !l3->monitor.rmids) {
			model_destroy(model);
			return NULL;
		}
	}

	model_reset(model);
	return model;
}

void model_destroy(struct model *model)
{
	for (int id = 0; id < MAX_L3S; id++)
		free(model->l3s[id].monitor.rmids);
	free(model);
}

static void l3_reset(struct l3 *l3, const struct machine *m)
{
	cache_clear(&l3->cache);
	monitor_reset(&l3->monitor);

	for (int closid = 0; closid < MAX_CLOSIDS; closid++) {
		l3->way_mask[closid] = BIT(m->ways) - 1;
		l3->mba[closid] = m->amd ? BIT(m->amd_mba_bits) : 0;
		l3->smba[closid] = BIT(m->amd_mba_bits);
	}
	l3->evtsel = 0;
	l3->cdp = 0;
	l3->mba_cfg = 0;
	l3->snc_legacy = 1;
	l3->abmc_cfg = 0;
	memset(l3->pmcs, 0, sizeof(l3->pmcs));
}

/* Power-on, or wake-up from S3. No CPU is running. */
void model_reset(struct model *model)
{
	const struct machine *m = &model->machine;

	for (unsigned int id = 0; id < nr_l3s(m); id++)
		l3_reset(&model->l3s[id], m);

	for (unsigned int id = 0; id < m->cpus; id++) {
		struct cpu *cpu = &model->cpus[id];

		WRITE_ONCE(cpu->pqr, 0);
		cpu->evtsel = 0;
		if (m->pool)
			monitor_load(&cpu->l3->monitor, 0);
	}
}

void model_count(struct cpu *cpu, enum channel_stat stat)
{
	atomic_fetch_add_explicit(&cpu->stats[stat], 1, memory_order_relaxed);
}

/* In SNC's sharing mode each node of an L3 has its own range of the RMIDs. */
static unsigned int physical_rmid(const struct cpu *cpu, u32 rmid)
{
	unsigned int nodes = cpu->machine->shape.clusters, range;

	if (cpu->l3->snc_legacy)
		return rmid;
	range = cpu->machine->rmids / nodes;
	return cpu->node % nodes * range + rmid % range;
}

/* With CDP the masks come in pairs, and the first is for data. */
static u32 data_ways(const struct l3 *l3, u32 closid)
{
	return l3->way_mask[(closid << l3->cdp) % MAX_CLOSIDS];
}

static void retire(struct l3 *l3, struct victim victim)
{
	if (!victim.valid)
		return;
	l3->monitor.rmids[victim.owner.rmid].occupancy -= SAMPLE_SIZE;
	if (victim.dirty)
		monitor_write_back(&l3->monitor, victim.owner.rmid, victim.owner.local);
}

static void fill(struct cpu *cpu, u64 addr, bool store)
{
	u64 pqr = READ_ONCE(cpu->pqr);
	struct l3 *l3 = cpu->l3;
	u32 ways = data_ways(l3, pqr >> 32);
	struct owner owner = {
		.rmid = physical_rmid(cpu, pqr),
		.local = addr * nr_nodes(cpu->machine) / GUEST_MEMORY == cpu->node,
	};

	static_assert(SAMPLE_SIZE == KIB, "a miss counts as 1 KiB");
	model_count(cpu, CHANNEL_FETCHED_KIB);
	monitor_fill(&l3->monitor, owner.rmid, owner.local);
	if (ways) {
		l3->monitor.rmids[owner.rmid].occupancy += SAMPLE_SIZE;
		retire(l3, cache_fill(&l3->cache, addr, store, ways, owner));
	} else if (store) {
		/* AMD allows a class no ways at all, so the data goes straight back. */
		monitor_write_back(&l3->monitor, owner.rmid, owner.local);
	}
}

/* A load or store in a sampled line. This is the emulator's hot path. */
void model_access(struct cpu *cpu, u64 addr, bool store)
{
	u64 sample = addr / SAMPLE_SIZE;
	struct l3 *l3 = cpu->l3;
	bool miss = false;

	if (addr >= GUEST_MEMORY)
		return;

	if (!cache_touch(&l3->cache, addr, store)) {
		pthread_mutex_lock(&l3->lock);
		miss = !cache_hit(&l3->cache, addr, store);
		if (miss)
			fill(cpu, addr, store);
		pthread_mutex_unlock(&l3->lock);
	}

	/* For the PMCs a run of accesses to one line is one lookup, as behind an L1. */
	if (miss || sample != cpu->last_sample) {
		atomic_ulong *lookups = &cpu->lookups[sample % NR_SLICES][miss];

		WRITE_ONCE(*lookups, READ_ONCE(*lookups) + 1);
		cpu->last_sample = sample;
	}
}

void model_clflush(struct model *model, u64 addr)
{
	if (addr >= GUEST_MEMORY)
		return;

	for (unsigned int id = 0; id < nr_l3s(&model->machine); id++) {
		struct l3 *l3 = &model->l3s[id];

		if (!cache_holds(&l3->cache, addr))
			continue;
		pthread_mutex_lock(&l3->lock);
		retire(l3, cache_drop(&l3->cache, addr));
		pthread_mutex_unlock(&l3->lock);
	}
}

/* With the L3's lock held */
void l3_flush(struct l3 *l3)
{
	cache_clear(&l3->cache);
	for (unsigned int rmid = 0; rmid < l3->monitor.machine->rmids; rmid++)
		l3->monitor.rmids[rmid].occupancy = 0;
}
