/* SPDX-License-Identifier: GPL-2.0 */
/*
 * A set-associative, physically indexed, write-back cache with LRU eviction.
 *
 * It holds one 64-byte line out of every SAMPLE_SIZE bytes, which stands for
 * all of them. That is the real cache with 15 of every 16 sets left out, so
 * the sample meets the same conflicts as the whole would.
 */
#ifndef EMULATOR_CACHE_H
#define EMULATOR_CACHE_H

#include "types.h"

#define LINE_SIZE	64
#define SAMPLE_SIZE	KIB
#define SAMPLE_MASK	(SAMPLE_SIZE - LINE_SIZE)
/* Not the first or the last line of a page, which are hotter than the rest */
#define SAMPLE_OFFSET	(6 * LINE_SIZE)

#define WAY_SIZE	MIB
#define MAX_WAYS	20
#define NR_SETS		(WAY_SIZE / SAMPLE_SIZE)

/* What a line remembers of its fill */
struct owner {
	u16 rmid;
	bool local;
};

/* A line that has just left the cache, if @valid */
struct victim {
	bool valid;
	bool dirty;
	struct owner owner;
};

struct cache_set {
	atomic_uint tag[MAX_WAYS];
	atomic_uint clock;
	atomic_uint last_use[MAX_WAYS];
	struct owner owner[MAX_WAYS];
};

struct cache {
	unsigned int ways;
	struct cache_set sets[NR_SETS];
};

/*
 * These two need no lock. cache_touch() does the whole of a hit that dirties
 * no clean line; it returns false for any other access.
 */
bool cache_holds(struct cache *cache, u64 addr);
bool cache_touch(struct cache *cache, u64 addr, bool store);

/* The caller serialises the rest. */
u64 cache_bytes_held(struct cache *cache, u64 addr, u64 size);
bool cache_hit(struct cache *cache, u64 addr, bool store);
struct victim cache_fill(struct cache *cache, u64 addr, bool store, u32 way_mask,
			 struct owner owner);
struct victim cache_drop(struct cache *cache, u64 addr);
void cache_clear(struct cache *cache);

#endif
