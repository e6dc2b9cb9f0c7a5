/* SPDX-License-Identifier: GPL-2.0 */
/*
 * A set-associative, physically indexed, write-back cache: an L2 or an L3.
 *
 * It holds one 64-byte line out of every SAMPLE_SIZE bytes, which stands for
 * all of them. That is the real cache with 15 of every 16 sets left out, so
 * the sample meets the same conflicts as the whole would.
 *
 * As in real parts, replacement only resembles LRU. A line has an age of two
 * bits, and the first of the oldest is evicted.
 */
#ifndef EMULATOR_CACHE_H
#define EMULATOR_CACHE_H

#include "types.h"

#define LINE_SIZE	64
#define SAMPLE_SIZE	KIB
#define SAMPLE_MASK	(SAMPLE_SIZE - LINE_SIZE)
/* Not the first or the last line of a page, which are hotter than the rest */
#define SAMPLE_OFFSET	(6 * LINE_SIZE)

#define MAX_WAYS	20	/* a multiple of 4 */

/* What a line remembers of the access that brought it in */
struct owner {
	u16 rmid;
	u8 closid;
	bool local;
};

/* A line outside any cache, if @valid */
struct line {
	u32 addr;
	bool valid;
	bool dirty;
	struct owner owner;
};

/* The place of one line */
struct slot {
	u16 set;
	u16 way;
};

struct cache_set {
	atomic_uint tag[MAX_WAYS];
	atomic_uint age_low, age_high;	/* the two bits of the age, for each way */
	struct owner owner[MAX_WAYS];
};

struct cache {
	unsigned int ways;
	unsigned int nr_sets;	/* a power of two */
	struct cache_set *sets;
};

/* Returns false if there is no memory. free() the sets afterwards. */
bool cache_init(struct cache *cache, unsigned int ways, u64 way_size);

/*
 * These two need no lock. cache_touch() does the whole of a hit that dirties
 * no clean line; it returns false for any other access.
 */
bool cache_holds(struct cache *cache, u64 addr);
bool cache_touch(struct cache *cache, u64 addr, bool store);

/* The caller serialises the rest. A line that is returned has left the cache. */
u64 cache_bytes_held(struct cache *cache, u64 addr, u64 size);
bool cache_slot_is_of(const struct cache *cache, struct slot slot, unsigned int rmid);
bool cache_hit(struct cache *cache, u64 addr, bool store);
struct line cache_fill(struct cache *cache, struct line line, u32 way_mask);
struct line cache_drop(struct cache *cache, u64 addr);
void cache_clear(struct cache *cache);

#endif
