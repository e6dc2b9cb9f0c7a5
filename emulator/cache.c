// SPDX-License-Identifier: GPL-2.0
#include <emmintrin.h>
#include <stdlib.h>

#include "cache.h"

/* A tag is the sample's address, with these in its low bits. */
#define TAG_VALID	1U
#define TAG_DIRTY	2U

enum { AGE_HIT, AGE_FILLED };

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

/*
 * A bit for each way whose tag is @tag once the bits of @ignore are set. This is
 * most of the model's time, so it compares four tags at once.
 */
static u32 ways_with(const struct cache *cache, struct cache_set *set, u32 tag, u32 ignore)
{
	__m128i wanted = _mm_set1_epi32(tag), ignored = _mm_set1_epi32(ignore);
	u32 ways = 0;

	for (unsigned int way = 0; way < cache->ways; way += 4) {
		__m128i tags = _mm_loadu_si128((const __m128i *)&set->tag[way]);
		__m128i equal = _mm_cmpeq_epi32(_mm_or_si128(tags, ignored), wanted);

		ways |= _mm_movemask_ps(_mm_castsi128_ps(equal)) << way;
	}
	return ways;
}

/* The way that holds @addr, or -1 */
static int find_way(struct cache *cache, u64 addr, bool only_dirty)
{
	return __builtin_ffs(ways_with(cache, set_of(cache, addr), tag_of(addr, true),
				       only_dirty ? 0 : TAG_DIRTY)) - 1;
}

/* Two CPUs that race here may lose one's update, which harms nothing. */
static void set_age(struct cache_set *set, int way, u32 age)
{
	WRITE_ONCE(set->age_low, (READ_ONCE(set->age_low) & ~BIT(way)) | age << way);
	WRITE_ONCE(set->age_high, READ_ONCE(set->age_high) & ~BIT(way));
}

/* Leave the host's cache line shared if nothing changes. */
static void mark_used(struct cache_set *set, int way)
{
	if ((READ_ONCE(set->age_low) | READ_ONCE(set->age_high)) & BIT(way))
		set_age(set, way, AGE_HIT);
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

bool cache_slot_is_of(const struct cache *cache, struct slot slot, unsigned int rmid)
{
	struct cache_set *set = &cache->sets[slot.set];

	return set->owner[slot.way].rmid == rmid && READ_ONCE(set->tag[slot.way]);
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

/* An empty way of @way_mask, or else the first of its oldest. All age until one is 3. */
static int choose_way(struct cache *cache, struct cache_set *set, u32 way_mask)
{
	u32 empty = ways_with(cache, set, 0, 0) & way_mask;

	if (empty)
		return __builtin_ctz(empty);

	for (;;) {
		u32 low = READ_ONCE(set->age_low), high = READ_ONCE(set->age_high);

		if (low & high & way_mask)
			return __builtin_ctz(low & high & way_mask);
		WRITE_ONCE(set->age_low, low ^ way_mask);
		WRITE_ONCE(set->age_high, high | (low & way_mask));
	}
}

/* @line must be absent, and @way_mask not empty. */
struct line cache_fill(struct cache *cache, struct line line, u32 way_mask)
{
	struct cache_set *set = set_of(cache, line.addr);
	int way = choose_way(cache, set, way_mask);
	struct line victim = evict(set, way);

	set->owner[way] = line.owner;
	set_age(set, way, AGE_FILLED);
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
