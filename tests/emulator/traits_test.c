// SPDX-License-Identifier: GPL-2.0
/* The options that make the model behave more as silicon may */
#include <stdlib.h>

#include "rig.h"

#include "kselftest_harness.h"

#define EVERY_TRAIT	(CHANNEL_REAL_L2 | CHANNEL_WHOLE_LINE_WRITES | CHANNEL_SAMPLED_COUNTS)
/* A whole number of counts on icelake and on broadwell */
#define SIZE		(9 * 11 * 16 * KIB)
#define BROADWELL_COUNT	11264

static long request(enum channel_op op, u64 value)
{
	return model_channel(model, op, CHANNEL_ALL, CHANNEL_ALL, value);
}

static u64 cache_size(u32 subleaf)
{
	u32 leaf = model->machine.amd ? 0x8000001d : 4;

	return ((cpuid(0, leaf, subleaf, EBX) >> 22) + 1UL) * (cpuid(0, leaf, subleaf, ECX) + 1) *
	       LINE_SIZE;
}

/* Push all that CPU 0 has touched out of its caches, under another RMID. */
static void evict_all(void)
{
	run_as(0, 0, 0);
	touch(0, 256 * MIB, 128 * MIB, LOAD);
}

TEST(the_channel_tells_which_are_on)
{
	for (unsigned int traits = 0; traits <= EVERY_TRAIT; traits++) {
		boot_with("icelake", NULL, NULL, traits);
		EXPECT_EQ(traits, request(CHANNEL_TRAITS, 0));
		boot_with("milan", NULL, NULL, traits);
		EXPECT_EQ(traits & ~CHANNEL_SAMPLED_COUNTS, request(CHANNEL_TRAITS, 0));
	}
}

TEST(real_l2s_have_the_share_of_the_part_with_any_number_of_cores)
{
	static const struct { const char *name, *cpus; int cores, percent; } rows[] = {
		{ "icelake", "1", 1, 83 }, { "icelake", "8", 2, 83 }, { "icelake", "64", 16, 83 },
		{ "granite-large", "4", 1, 50 }, { "granite-large", "256", 64, 50 },
		{ "milan", "8", 1, 12 }, { "milan", "16", 2, 12 }, { "turin", "4", 2, 25 },
	};

	for (unsigned int i = 0; i < ARRAY_SIZE(rows); i++) {
		boot_with(rows[i].name, rows[i].cpus, NULL, CHANNEL_REAL_L2);
		EXPECT_EQ(rows[i].percent, 100 * rows[i].cores * cache_size(2) / cache_size(3));
	}
}

TEST(a_real_l2_holds_what_cpuid_says_on_every_machine)
{
	for (unsigned int i = 0; machine_at(i); i++) {
		if (!machine_at(i)->rmids || machine_at(i)->inclusive)
			continue;
		boot_with(machine_at(i)->name, NULL, NULL, CHANNEL_REAL_L2);
		touch(0, 0, cache_size(2) + MIB, LOAD);
		EXPECT_EQ(MIB, request(CHANNEL_HELD, channel_range(0, 64 * MIB)));
		if (model->machine.amd) {
			EXPECT_EQ(cache_size(2) / KIB, cpuid(0, 0x80000006, 0, ECX) >> 16);
			EXPECT_EQ(8 - 1, cpuid(0, 0x8000001d, 2, EBX) >> 22);
		}
	}
}

TEST(a_whole_line_write_is_traffic_only_when_it_is_written_back)
{
	static const char *const names[] = { "icelake", "broadwell" };

	for (unsigned int i = 0; i < ARRAY_SIZE(names); i++) {
		boot_with(names[i], NULL, NULL, CHANNEL_WHOLE_LINE_WRITES);
		run_as(0, 0, 1);
		touch(0, 0, SIZE, STORE);
		EXPECT_EQ(SIZE, request(CHANNEL_CACHED, channel_range(0, SIZE)));
		EXPECT_LT(SIZE / 2, read_bytes(0, 1, EVENT_OCCUPANCY));
		EXPECT_EQ(0, read_bytes(0, 1, EVENT_TOTAL));
		EXPECT_EQ(0, request(CHANNEL_STAT, CHANNEL_FETCHED_KIB));
		EXPECT_EQ(0, request(CHANNEL_MEMORY, 0));
		evict_all();
		EXPECT_EQ(SIZE, read_bytes(0, 1, EVENT_TOTAL));
	}
}

TEST(a_line_that_is_read_before_it_is_written_is_still_fetched)
{
	boot_with("icelake", NULL, NULL, CHANNEL_WHOLE_LINE_WRITES);
	run_as(0, 0, 1);
	touch(0, 0, SIZE, LOAD);
	touch(0, 0, SIZE, STORE);
	EXPECT_EQ(SIZE / KIB, request(CHANNEL_STAT, CHANNEL_FETCHED_KIB));
	evict_all();
	EXPECT_EQ(2 * SIZE, read_bytes(0, 1, EVENT_TOTAL));
}

/* broadwell's RMIDs from 1 to this have no erratum. */
#define CROWD	150

static void each_touches(u64 bytes, bool store)
{
	boot_with("broadwell", NULL, NULL, CHANNEL_SAMPLED_COUNTS | CHANNEL_WHOLE_LINE_WRITES);
	for (int i = 0; i < CROWD; i++) {
		run_as(0, 0, 1 + i);
		touch(0, i * bytes, bytes, store);
	}
}

/* The sum of the crowd's counts, and of the squares of their errors */
static long crowd_counts(u64 event, long truth, long *squares)
{
	long sum = 0;

	*squares = 0;
	for (int rmid = 1; rmid <= CROWD; rmid++) {
		long count = read_counter(0, rmid, event);

		sum += count;
		*squares += (count - truth) * (count - truth);
	}
	return sum;
}

/* No bias beyond three standard deviations, and a mean square error of about @n */
#define EXPECT_SAMPLED(event, n) do {						\
	long __n = (n), __squares, __all = CROWD * __n;				\
	long __bias = crowd_counts(event, __n, &__squares) - __all;		\
										\
	EXPECT_GT(9 * __all, __bias * __bias);					\
	EXPECT_LT(__all * 2 / 3, __squares);					\
	EXPECT_GT(__all * 4 / 3, __squares);					\
} while (0)

TEST(n_sampled_counts_are_off_by_the_root_of_n_with_no_bias)
{
	each_touches(9 * BROADWELL_COUNT, LOAD);
	EXPECT_SAMPLED(EVENT_OCCUPANCY, 9);
	EXPECT_SAMPLED(EVENT_TOTAL, 9);
	EXPECT_SAMPLED(EVENT_LOCAL, 9);

	each_touches(100 * BROADWELL_COUNT, STORE);
	evict_all();
	EXPECT_SAMPLED(EVENT_TOTAL, 100);
}

TEST(less_than_a_sampled_count_reads_zero_or_more_than_it_is)
{
	long squares, zeros = 0;

	each_touches(6 * KIB, LOAD);
	for (int rmid = 1; rmid <= CROWD; rmid++)
		zeros += !read_counter(0, rmid, EVENT_OCCUPANCY);
	EXPECT_LT(CROWD / 3, zeros);
	/* Rounding would give 0. The truth is 82 counts, whose root is 9. */
	EXPECT_GE(3 * 9, labs(crowd_counts(EVENT_OCCUPANCY, 0, &squares) - 82));
}

TEST(the_sampled_counts_of_a_full_l3_add_up_to_its_size_and_of_an_empty_one_to_zero)
{
	boot_with("granite-large", "4", NULL, EVERY_TRAIT);
	for (int i = 0; i < 1024; i++) {
		run_as(0, 0, i % 288);
		touch(0, i * 64 * KIB, 64 * KIB, LOAD);
	}
	EXPECT_EQ(32 * MIB / 73728, request(CHANNEL_PEEK, CHANNEL_OCCUPANCY));
	request(CHANNEL_FLUSH, 0);
	EXPECT_EQ(0, request(CHANNEL_PEEK, CHANNEL_OCCUPANCY));
}

TEST(sampling_leaves_the_truth_alone)
{
	each_touches(6 * KIB, LOAD);
	EXPECT_EQ(CROWD * 6, request(CHANNEL_STAT, CHANNEL_FETCHED_KIB));
	EXPECT_EQ(CROWD * 6 * KIB, request(CHANNEL_MEMORY, 0));
	EXPECT_EQ(CROWD * 6 * KIB, request(CHANNEL_HELD, channel_range(0, MIB)));
}

TEST_HARNESS_MAIN
