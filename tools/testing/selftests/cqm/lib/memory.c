// SPDX-License-Identifier: GPL-2.0
#include <linux/mempolicy.h>
#include <sched.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "memory.h"
#include "util.h"

#define LINE_SIZE	64
#define HUGE_SIZE	(2 * MIB)

static struct region *pools[MAX_NODES];
/* A slice for each CPU of an L3. Lines of a pool that stayed in an L2 would not miss. */
static struct region *l2_scratch;

/* LOCAL_NODE gets a policy too. NUMA balancing moves what has none, and that is traffic. */
void bind_to_node(void *mem, int64_t size, int node)
{
	uint64_t mask = node == LOCAL_NODE ? 0 : 1ULL << node;

	if (syscall(SYS_mbind, mem, size, mask ? MPOL_BIND : MPOL_LOCAL, &mask, MAX_NODES + 1, 0))
		die("bind memory to node %d: %m", node);
}

struct region *region_new(int64_t size, int node)
{
	struct region *region = shared_alloc(sizeof(*region));
	char *mem;

	/* Private, so that fork() hands on the page tables and nobody faults. */
	mem = mmap(NULL, size + HUGE_SIZE, PROT_READ | PROT_WRITE,
		   MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	if (mem == MAP_FAILED)
		die("allocate %lld bytes: %m", (long long)size);
	mem += -(uintptr_t)mem % HUGE_SIZE;

	/* Huge pages spread evenly over the cache's sets; small ones will do. */
	madvise(mem, size, MADV_HUGEPAGE);
	/* A kernel without NUMA has no mbind(). */
	if (node > 0 || topo()->nr_nodes > 1)
		bind_to_node(mem, size, node);
	if (madvise(mem, size, MADV_POPULATE_WRITE))
		die("fault in %lld bytes: %m", (long long)size);

	region->base = mem;
	region->size = size;
	return region;
}

void region_reread(const struct region *region, int64_t pos, int64_t bytes)
{
	while (bytes > 0) {
		int64_t offset = pos % region->size;
		int64_t len = bytes < region->size - offset ? bytes : region->size - offset;
		const char *line = region->base + offset, *end = line + len;

		for (; line < end; line += LINE_SIZE)
			asm volatile("" : : "r" (*line));
		pos += len;
		bytes -= len;
	}
}

int64_t region_read(struct region *region, int64_t bytes)
{
	int64_t first = -1;

	/* In steps, so that concurrent readers stay close to the cursor. */
	while (bytes > 0) {
		int64_t step = bytes < 256 * KIB ? bytes : 256 * KIB;
		int l3 = topo()->l3_of[sched_getcpu()];
		int64_t pos = atomic_fetch_add(&region->cursor[l3], step);

		region_reread(region, pos, step);
		if (first < 0)
			first = pos;
		bytes -= step;
	}
	return first;
}

void memory_init(void)
{
	const struct topology *t = topo();

	if (pools[t->node_of[t->cpus[0]]])
		return;
	for (int i = 0; i < t->nr_cpus; i++) {
		int node = t->node_of[t->cpus[i]];

		if (!pools[node])
			pools[node] = region_new(4 * t->l3_size, node);
	}
	if (t->l2_extra)
		l2_scratch = region_new(2 * t->l2_extra * t->nr_cpus / t->nr_l3s, LOCAL_NODE);
	cache_flush();
}

struct region *memory_pool(int node)
{
	memory_init();
	return pools[node == LOCAL_NODE ? topo()->node_of[sched_getcpu()] : node];
}

void stream(int64_t bytes)
{
	region_read(memory_pool(LOCAL_NODE), bytes);
}

/* False for a CPU that has gone offline. */
static bool move_to(int cpu)
{
	cpu_set_t one;

	CPU_ZERO(&one);
	CPU_SET(cpu, &one);
	return !sched_setaffinity(0, sizeof(one), &one);
}

void l2_flush(int nth)
{
	const struct topology *t = topo();
	int64_t slice = 2 * t->l2_extra, pos = 0;

	for (int i = 0; i < nth; i++)
		pos += t->l3_of[t->cpus[i]] == t->l3_of[t->cpus[nth]] ? slice : 0;
	region_reread(l2_scratch, pos, slice);
}

void cache_flush(void)
{
	const struct topology *t = topo();
	uint64_t flushed[MAX_L3S] = {};
	cpu_set_t saved;

	memory_init();
	if (sched_getaffinity(0, sizeof(saved), &saved))
		die("sched_getaffinity: %m");

	/* First the L2s, whose lines would enter the L3 afterwards. */
	for (int i = 0; t->l2_extra && i < t->nr_cpus; i++)
		if (move_to(t->cpus[i]))
			l2_flush(i);

	/* Sub-NUMA clustering gives each node its own part of the L3. */
	for (int i = 0; i < t->nr_cpus; i++) {
		int cpu = t->cpus[i];
		uint64_t node = 1ULL << t->node_of[cpu];

		if (flushed[t->l3_of[cpu]] & node || !move_to(cpu))
			continue;
		stream(2 * t->l3_size);
		l2_flush(i);
		flushed[t->l3_of[cpu]] |= node;
	}
	if (sched_setaffinity(0, sizeof(saved), &saved))
		die("sched_setaffinity: %m");
}
