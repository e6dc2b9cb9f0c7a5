// SPDX-License-Identifier: GPL-2.0
#include <stdlib.h>

#include "cache.h"

/* A tag is the sample's address, with these in its low bits. */
#define TAG_VALID	1U
#define TAG_DIRTY	2U

enum { AGE_HIT, AGE_FILLED, AGE_OLDEST = 3 };

bool cache_init(struct cache *cache, unsigned int ways, u64 way_size)
{
	cache->ways = ways;
	cache->nr_sets = way_size / SAMPLE_SIZE;
	cache->sets = calloc(cache->nr_sets, sizeof(*cache->sets));
	return cache->sets;
}

static struct cache_set *set_of(struct cache *cache, u64 addr)
{
	return &cache->sets[addr / SAMPLE_SIZE & (cache->nr_sets - 1)];
}

static u32 tag_of(u64 addr, bool dirty)
{
	return (addr & ~(SAMPLE_SIZE - 1)) | TAG_VALID | (dirty ? TAG_DIRTY : 0);
}

/* The way that holds @addr, or -1 */
static int find_way(struct cache *cache, u64 addr, bool only_dirty)
{
	u32 ignore = only_dirty ? 0 : TAG_DIRTY;
	struct cache_set *set = set_of(cache, addr);

	for (unsigned int way = 0; way < cache->ways; way++)
		if ((READ_ONCE(set->tag[way]) | ignore) == tag_of(addr, true))
			return way;
	return -1;
}

/* Leave the host's cache line shared if nothing changes. */
static void mark_used(struct cache_set *set, int way)
{
	if (READ_ONCE(set->age[way]) != AGE_HIT)
		WRITE_ONCE(set->age[way], AGE_HIT);
}

static struct line evict(struct cache_set *set, int way)
{
	u32 tag = READ_ONCE(set->tag[way]);

	WRITE_ONCE(set->tag[way], 0);
	return (struct line){
		.addr = tag & ~(SAMPLE_SIZE - 1),
		.valid = tag & TAG_VALID,
		.dirty = tag & TAG_DIRTY,
		.owner = set->owner[way],
	};
}

bool cache_holds(struct cache *cache, u64 addr)
{
	return find_way(cache, addr, false) >= 0;
}

/* It visits no set twice, so even all of memory costs one pass over the cache. */
u64 cache_bytes_held(struct cache *cache, u64 addr, u64 size)
{
	u64 first = (addr + SAMPLE_SIZE - 1 - SAMPLE_OFFSET) / SAMPLE_SIZE;
	u64 end = (addr + size + SAMPLE_SIZE - 1 - SAMPLE_OFFSET) / SAMPLE_SIZE;
	u64 held = 0;

	for (u64 sample = first; sample < end && sample < first + cache->nr_sets; sample++) {
		struct cache_set *set = set_of(cache, sample * SAMPLE_SIZE);

		for (unsigned int way = 0; way < cache->ways; way++) {
			u32 tag = READ_ONCE(set->tag[way]);

			if (tag && tag / SAMPLE_SIZE >= first && tag / SAMPLE_SIZE < end)
				held += SAMPLE_SIZE;
		}
	}
	return held;
}

bool cache_touch(struct cache *cache, u64 addr, bool store)
{
	struct cache_set *set = set_of(cache, addr);
	int way = find_way(cache, addr, store);

	if (way < 0)
		return false;
	mark_used(set, way);
	return true;
}

bool cache_hit(struct cache *cache, u64 addr, bool store)
{
	struct cache_set *set = set_of(cache, addr);
	int way = find_way(cache, addr, false);

	if (way < 0)
		return false;
	if (store)
		WRITE_ONCE(set->tag[way], tag_of(addr, true));
	mark_used(set, way);
	return true;
}

/* An empty way of @way_mask, or else the first of its oldest. All age until that is AGE_OLDEST. */
static int choose_way(struct cache_set *set, u32 way_mask)
{
	int chosen = 0, oldest = -1;

	for (u32 ways = way_mask; ways; ways &= ways - 1) {
		int way = __builtin_ctz(ways), age = READ_ONCE(set->age[way]);

		if (!READ_ONCE(set->tag[way]))
			return way;
		if (age > oldest) {
			oldest = age;
			chosen = way;
		}
	}

	for (u32 ways = way_mask; ways && oldest < AGE_OLDEST; ways &= ways - 1) {
		atomic_uchar *age = &set->age[__builtin_ctz(ways)];

		WRITE_ONCE(*age, READ_ONCE(*age) + AGE_OLDEST - oldest);
	}
	return chosen;
}

/* @line must be absent, and @way_mask not empty. */
struct line cache_fill(struct cache *cache, struct line line, u32 way_mask)
{
	struct cache_set *set = set_of(cache, line.addr);
	int way = choose_way(set, way_mask);
	struct line victim = evict(set, way);

	set->owner[way] = line.owner;
	WRITE_ONCE(set->age[way], AGE_FILLED);
	WRITE_ONCE(set->tag[way], tag_of(line.addr, line.dirty));
	return victim;
}

struct line cache_drop(struct cache *cache, u64 addr)
{
	int way = find_way(cache, addr, false);

	return way < 0 ? (struct line){} : evict(set_of(cache, addr), way);
}

void cache_clear(struct cache *cache)
{
	for (unsigned int set = 0; set < cache->nr_sets; set++)
		for (unsigned int way = 0; way < cache->ways; way++)
			evict(&cache->sets[set], way);
}
