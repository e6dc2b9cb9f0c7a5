// SPDX-License-Identifier: GPL-2.0
/*
 * The path from a memory access to the counters.
 *
 * An inclusive L3 gets each line when it is fetched. Any other is a victim cache:
 * a line goes from memory into the core's L2, and reaches the L3 when the L2 evicts
 * it. A hit in the L3 moves the line back to an L2, under the RMID that runs then.
 */
#include <assert.h>

#include "model.h"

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

static void tally(atomic_ulong *count)
{
	WRITE_ONCE(*count, READ_ONCE(*count) + 1);
}

static void write_back(struct l3 *l3, struct line line)
{
	if (!line.valid || !line.dirty)
		return;
	monitor_write_back(&l3->monitor, line.owner.rmid, line.owner.local);
	tally(&l3->transfers[home_node(l3->monitor.machine, line.addr)][true]);
}

static struct line left_l3(struct l3 *l3, struct line line)
{
	if (line.valid)
		l3->monitor.rmids[line.owner.rmid].occupancy -= SAMPLE_SIZE;
	return line;
}

static void enter_l3(struct l3 *l3, struct line line)
{
	u32 ways = data_ways(l3, line.owner.closid);

	/* AMD allows a class no ways at all, so the data goes straight back. */
	if (line.valid && ways) {
		l3->monitor.rmids[line.owner.rmid].occupancy += SAMPLE_SIZE;
		line = left_l3(l3, cache_fill(&l3->cache, line, ways));
	}
	write_back(l3, line);
}

static struct line new_line(struct cpu *cpu, u64 addr, bool dirty)
{
	u64 pqr = READ_ONCE(cpu->pqr);

	return (struct line){
		.addr = addr, .valid = true, .dirty = dirty,
		.owner = {
			.rmid = physical_rmid(cpu, pqr),
			.closid = pqr >> 32,
			.local = home_node(cpu->machine, addr) == cpu->node,
		},
	};
}

static void fetch(struct cpu *cpu, struct line line)
{
	static_assert(SAMPLE_SIZE == KIB, "a miss counts as 1 KiB");

	/* QEMU does not say how much of the line a store goes on to fill, so take it for all. */
	if (line.dirty && (cpu->machine->traits & CHANNEL_WHOLE_LINE_WRITES))
		return;

	tally(&cpu->stats[CHANNEL_FETCHED_KIB]);
	monitor_fill(&cpu->l3->monitor, line.owner.rmid, line.owner.local);
	tally(&cpu->l3->transfers[home_node(cpu->machine, line.addr)][false]);
}

/* These two need the L3's lock, and return true for a miss. */
static bool access_inclusive(struct cpu *cpu, u64 addr, bool store)
{
	struct line line = new_line(cpu, addr, store);

	if (cache_hit(&cpu->l3->cache, addr, store))
		return false;
	fetch(cpu, line);
	enter_l3(cpu->l3, line);
	return true;
}

static bool access_behind_l2(struct cpu *cpu, u64 addr, bool store)
{
	struct l3 *l3 = cpu->l3;
	struct line old = left_l3(l3, cache_drop(&l3->cache, addr));
	struct line line = new_line(cpu, addr, store || old.dirty);

	if (!old.valid) {
		/* Another core serves a line that it has, and keeps it. */
		for (unsigned int core = 0; core < l3->nr_l2s; core++)
			if (cache_hit(&l3->l2s[core], addr, store))
				return false;
		fetch(cpu, line);
	}
	enter_l3(l3, cache_fill(cpu->l2, line, BIT(cpu->l2->ways) - 1));
	return !old.valid;
}

/* A load or store in a sampled line. This is the emulator's hot path. */
void model_access(struct cpu *cpu, u64 addr, bool store)
{
	u64 sample = addr / SAMPLE_SIZE;
	struct l3 *l3 = cpu->l3;
	bool miss = false;

	if (addr >= GUEST_MEMORY || (cpu->l2 && cache_touch(cpu->l2, addr, store)))
		return;

	if (cpu->l2 || !cache_touch(&l3->cache, addr, store)) {
		pthread_mutex_lock(&l3->lock);
		miss = (cpu->l2 ? access_behind_l2 : access_inclusive)(cpu, addr, store);
		pthread_mutex_unlock(&l3->lock);
	}

	/* For the PMCs a run of accesses to one line is one lookup, as behind an L1. */
	if (miss || sample != cpu->last_sample) {
		tally(&cpu->lookups[sample % NR_SLICES][miss]);
		cpu->last_sample = sample;
	}
}

static bool holds_anywhere(struct l3 *l3, u64 addr)
{
	for (unsigned int core = 0; core < l3->nr_l2s; core++)
		if (cache_holds(&l3->l2s[core], addr))
			return true;
	return cache_holds(&l3->cache, addr);
}

void model_clflush(struct model *model, u64 addr)
{
	if (addr >= GUEST_MEMORY)
		return;

	for (unsigned int id = 0; id < nr_l3s(&model->machine); id++) {
		struct l3 *l3 = &model->l3s[id];

		if (!holds_anywhere(l3, addr))
			continue;
		pthread_mutex_lock(&l3->lock);
		for (unsigned int core = 0; core < l3->nr_l2s; core++)
			write_back(l3, cache_drop(&l3->l2s[core], addr));
		write_back(l3, left_l3(l3, cache_drop(&l3->cache, addr)));
		pthread_mutex_unlock(&l3->lock);
	}
}
