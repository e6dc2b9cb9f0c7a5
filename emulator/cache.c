// SPDX-License-Identifier: GPL-2.0
#include "cache.h"

/* A tag is the sample's address, with these in its low bits. */
#define TAG_VALID	1U
#define TAG_DIRTY	2U

static struct cache_set *set_of(struct cache *cache, u64 addr)
{
	return &cache->sets[addr / SAMPLE_SIZE % NR_SETS];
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

/* Two CPUs that race here may tie for most recent, which harms nothing. */
static void mark_used(struct cache_set *set, int way)
{
	u32 now = READ_ONCE(set->clock) + 1;

	WRITE_ONCE(set->clock, now);
	WRITE_ONCE(set->last_use[way], now);
}

static struct victim evict(struct cache_set *set, int way)
{
	u32 tag = READ_ONCE(set->tag[way]);

	WRITE_ONCE(set->tag[way], 0);
	return (struct victim){ tag & TAG_VALID, tag & TAG_DIRTY, set->owner[way] };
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

	for (u64 sample = first; sample < end && sample < first + NR_SETS; sample++) {
		struct cache_set *set = &cache->sets[sample % NR_SETS];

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
	/* Leave the host's cache line shared if the order does not change. */
	if (READ_ONCE(set->last_use[way]) != READ_ONCE(set->clock))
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

/* An empty way of @way_mask, or else its least recently used */
static int choose_way(struct cache_set *set, u32 way_mask)
{
	u32 now = READ_ONCE(set->clock), oldest = 0;
	int chosen = __builtin_ctz(way_mask);

	for (; way_mask; way_mask &= way_mask - 1) {
		int way = __builtin_ctz(way_mask);
		u32 age = now - READ_ONCE(set->last_use[way]);

		if (!READ_ONCE(set->tag[way]))
			return way;
		/* A racing hit may have stamped a line later than now. */
		if ((int)age > (int)oldest) {
			oldest = age;
			chosen = way;
		}
	}
	return chosen;
}

/* @addr must be absent, and @way_mask not empty. */
struct victim cache_fill(struct cache *cache, u64 addr, bool store, u32 way_mask,
			 struct owner owner)
{
	struct cache_set *set = set_of(cache, addr);
	int way = choose_way(set, way_mask);
	struct victim victim = evict(set, way);

	set->owner[way] = owner;
	WRITE_ONCE(set->tag[way], tag_of(addr, store));
	mark_used(set, way);
	return victim;
}

struct victim cache_drop(struct cache *cache, u64 addr)
{
	int way = find_way(cache, addr, false);

	return way < 0 ? (struct victim){} : evict(set_of(cache, addr), way);
}

void cache_clear(struct cache *cache)
{
	for (unsigned int set = 0; set < NR_SETS; set++)
		for (unsigned int way = 0; way < cache->ways; way++)
			evict(&cache->sets[set], way);
}
