/* SPDX-License-Identifier: GPL-2.0 */
/* Memory traffic of a known size. */
#ifndef CQM_MEMORY_H
#define CQM_MEMORY_H

#include <stdatomic.h>
#include <stdint.h>

#include "topology.h"

#define LOCAL_NODE	(-1)

/*
 * A region is read round and round, and never written, so it causes no
 * write-backs. Each L3 has one cursor that all threads and forked children
 * share. In a region well over the cache's size every line read is then a miss,
 * whoever reads it: N bytes read are N bytes of bandwidth and, while they fit,
 * N bytes of occupancy.
 */
struct region {
	const char *base;
	int64_t size;
	atomic_llong cursor[MAX_L3S];
};

/* Allocate and fault in @size bytes on @node. */
struct region *region_new(int64_t size, int node);
/* Keep NUMA balancing from moving @mem. */
void bind_to_node(void *mem, int64_t size, int node);
/* Read the next @bytes. Returns the position at which they started. */
int64_t region_read(struct region *region, int64_t bytes);
/* Read @bytes again from a position that region_read() returned. */
void region_reread(const struct region *region, int64_t pos, int64_t bytes);

/*
 * Make each node's pool, a region of four times the L3's size, and flush. The
 * first use of a pool does it too, so call this before measuring.
 */
void memory_init(void);
struct region *memory_pool(int node);

/* Read @bytes that miss the cache, from the local node, in the caller. */
void stream(int64_t bytes);
/* Replace the lines in the L2 of the caller's CPU, the @nth of topo(). */
void l2_flush(int nth);
/* Replace every line of every L2 and L3 with a clean one that the caller filled. */
void cache_flush(void);

#endif
