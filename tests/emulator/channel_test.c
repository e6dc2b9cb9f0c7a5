// SPDX-License-Identifier: GPL-2.0
/* The model's end of the test channel. */
#include "rig.h"

#include "kselftest_harness.h"

#define ALL		CHANNEL_ALL
#define BROADWELL_COUNT	11264

static long request(enum channel_op op, u16 unit, u16 rmid, u64 value)
{
	return model_channel(model, op, unit, rmid, value);
}

TEST(msr_accesses_are_counted_but_peeks_are_not)
{
	boot("icelake");
	run_as(1, 2, 3);
	run_as(5, 0, 3);
	read_counter(1, 3, EVENT_TOTAL);
	rdmsr(1, MSR_QM_CTR);
	EXPECT_EQ(2L << 32 | 3, request(CHANNEL_PQR, 1, 0, 0));
	EXPECT_EQ(0, request(CHANNEL_PEEK, 0, 3, CHANNEL_TOTAL));

	EXPECT_EQ(1, request(CHANNEL_STAT, 1, 0, CHANNEL_PQR_WRITES));
	EXPECT_EQ(2, request(CHANNEL_STAT, ALL, 0, CHANNEL_PQR_WRITES));
	EXPECT_EQ(0, request(CHANNEL_STAT, ALL, 0, CHANNEL_PQR_READS));
	EXPECT_EQ(1, request(CHANNEL_STAT, ALL, 0, CHANNEL_EVTSEL_WRITES));
	EXPECT_EQ(2, request(CHANNEL_STAT, ALL, 0, CHANNEL_CTR_READS));
}

TEST(a_cpu_counts_its_misses_whatever_the_rmid)
{
	boot("icelake");
	touch(1, 0, MIB, LOAD);
	run_as(1, 0, 3);
	touch(1, 0, 2 * MIB, STORE);
	touch(2, 0, 3 * MIB, LOAD);
	EXPECT_EQ(2048, request(CHANNEL_STAT, 1, 0, CHANNEL_FETCHED_KIB));
	EXPECT_EQ(1024, request(CHANNEL_STAT, 2, 0, CHANNEL_FETCHED_KIB));
}

TEST(mba_follows_the_class_of_the_cpu)
{
	boot("icelake");
	ASSERT_TRUE(wrmsr(0, MSR_INTEL_MBA + 2, 40));
	run_as(1, 2, 0);
	EXPECT_EQ(0, request(CHANNEL_MBA, 0, 0, 0));
	EXPECT_EQ(40, request(CHANNEL_MBA, 1, 0, 0));
}

TEST(counters_wrap_at_their_width)
{
	static const struct { const char *name; int bits; } rows[] = {
		{ "broadwell", 24 }, { "icelake", 32 }, { "milan", 44 },
	};

	for (unsigned int i = 0; i < ARRAY_SIZE(rows); i++) {
		boot(rows[i].name);
		read_counter(0, 0, EVENT_LOCAL);
		ASSERT_EQ(0, request(CHANNEL_PRESET, ALL, ALL, 3));
		EXPECT_EQ(BIT(rows[i].bits) - 3, read_counter(0, 0, EVENT_LOCAL));
		ASSERT_EQ(0, request(CHANNEL_ADVANCE, 0, 0, 10));
		EXPECT_EQ(7, read_counter(0, 0, EVENT_LOCAL));
	}
}

TEST(amplified_traffic_leaves_occupancy_alone)
{
	boot("broadwell");
	ASSERT_EQ(0, request(CHANNEL_AMPLIFY, 0, ALL, 1000));
	touch(0, 0, 10 * BROADWELL_COUNT, LOAD);
	EXPECT_EQ(10000, read_counter(0, 0, EVENT_TOTAL));
	EXPECT_EQ(10, read_counter(0, 0, EVENT_OCCUPANCY));
}

TEST(a_flush_drops_one_l3_without_traffic)
{
	boot("broadwell");
	touch(0, 0, 10 * BROADWELL_COUNT, STORE);
	touch(2, 0, 10 * BROADWELL_COUNT, STORE);
	ASSERT_EQ(0, request(CHANNEL_FLUSH, 0, 0, 0));
	EXPECT_EQ(0, read_counter(0, 0, EVENT_OCCUPANCY));
	EXPECT_EQ(10, read_counter(2, 0, EVENT_OCCUPANCY));
	touch(0, 0, BROADWELL_COUNT, LOAD);
	EXPECT_EQ(11, read_counter(0, 0, EVENT_TOTAL));
}

static long held(u16 l3, u64 addr, u64 size)
{
	return request(CHANNEL_HELD, l3, 0, channel_range(addr, size));
}

TEST(a_range_is_held_by_the_l3s_that_read_it_whatever_the_rmid)
{
	boot("broadwell");
	run_as(0, 0, 1);
	touch(0, 64 * MIB, 2 * MIB, LOAD);
	run_as(0, 0, 2);
	touch(0, 66 * MIB, MIB, STORE);
	touch(2, 66 * MIB, 8 * KIB, LOAD);

	EXPECT_EQ(3 * MIB, held(0, 64 * MIB, 3 * MIB));
	EXPECT_EQ(8 * KIB, held(1, 64 * MIB, 3 * MIB));
	EXPECT_EQ(3 * MIB + 8 * KIB, held(ALL, 0, GUEST_MEMORY));
	EXPECT_EQ(4 * KIB, held(0, 64 * MIB - 4 * KIB, 8 * KIB));
	EXPECT_EQ(4 * KIB, held(0, 67 * MIB - 4 * KIB, 5 * MIB));
	EXPECT_EQ(0, held(0, 0, 64 * MIB));
	EXPECT_EQ(0, held(0, 65 * MIB, 0));
}

TEST(lines_in_an_l2_are_cached_but_not_held)
{
	boot("icelake");
	touch(0, 0, MIB, STORE);
	EXPECT_EQ(MIB - 256 * KIB, held(0, 0, MIB));
	EXPECT_EQ(MIB, request(CHANNEL_CACHED, 0, 0, channel_range(0, MIB)));
	EXPECT_EQ(MIB, request(CHANNEL_MEMORY, ALL, 0, 0));
}

TEST(ranges_that_meet_count_each_line_once)
{
	boot("broadwell");
	touch(0, 0, 4 * KIB, LOAD);
	for (u64 cut = 0; cut <= 4 * KIB; cut++)
		ASSERT_EQ(4 * KIB, held(0, 0, cut) + held(0, cut, 4 * KIB - cut));
}

TEST(a_range_leaves_by_age_however_often_it_is_asked_for)
{
	boot("broadwell");
	touch(0, 0, 4 * MIB, LOAD);
	touch(0, 8 * MIB, 16 * MIB, LOAD);
	EXPECT_EQ(4 * MIB, held(0, 0, 4 * MIB));
	touch(0, 24 * MIB, 3 * MIB, LOAD);
	EXPECT_EQ(0, held(0, 0, 3 * MIB));
	EXPECT_EQ(MIB, held(0, 3 * MIB, MIB));
}

TEST(a_forced_flag_hides_one_rmid_while_it_counts_on)
{
	boot("broadwell");
	ASSERT_EQ(0, request(CHANNEL_ERROR, 0, 0, 1));
	ASSERT_EQ(0, request(CHANNEL_UNAVAILABLE, 0, 1, 1));
	touch(0, 0, BROADWELL_COUNT, LOAD);
	EXPECT_NE(0, read_counter(0, 0, EVENT_TOTAL) & CTR_ERROR);
	EXPECT_TRUE(reads_unavailable(0, 1, EVENT_OCCUPANCY));
	EXPECT_EQ(0, read_counter(0, 2, EVENT_TOTAL));
	EXPECT_EQ(0, read_counter(2, 0, EVENT_TOTAL));

	ASSERT_EQ(0, request(CHANNEL_ERROR, ALL, ALL, 0));
	EXPECT_EQ(1, read_counter(0, 0, EVENT_TOTAL));
}

TEST(a_lost_counter_restarts_at_once_only_if_loaded)
{
	boot("milan");
	run_as(0, 0, 1);
	run_as(0, 0, 2);
	touch(0, 0, MIB, LOAD);
	read_counter(0, 2, EVENT_TOTAL);
	EXPECT_EQ(3, request(CHANNEL_POOL_USED, 0, 0, 0));

	ASSERT_EQ(0, request(CHANNEL_LOSE, 0, 1, 0));
	ASSERT_EQ(0, request(CHANNEL_LOSE, 0, 2, 0));
	EXPECT_EQ(2, request(CHANNEL_POOL_USED, 0, 0, 0));
	EXPECT_EQ(2, request(CHANNEL_POOL_LOST, ALL, 0, 0));
	EXPECT_TRUE(reads_unavailable(0, 2, EVENT_TOTAL));
	EXPECT_EQ(0, read_counter(0, 2, EVENT_TOTAL));
}

TEST(bad_requests_are_refused)
{
	boot("haswell");
	EXPECT_EQ(-EINVAL, request(CHANNEL_NR_OPS, 0, 0, 0));
	EXPECT_EQ(-EINVAL, request(CHANNEL_STAT, 4, 0, 0));
	EXPECT_EQ(-EINVAL, request(CHANNEL_STAT, 0, 0, CHANNEL_NR_STATS));
	EXPECT_EQ(-EINVAL, request(CHANNEL_FLUSH, 1, 0, 0));
	EXPECT_EQ(-EINVAL, request(CHANNEL_ERROR, 0, 72, 1));
	EXPECT_EQ(-EINVAL, request(CHANNEL_ERROR, 0, 0, 2));
	EXPECT_EQ(-EINVAL, request(CHANNEL_PEEK, 0, 0, CHANNEL_TOTAL));
	EXPECT_EQ(-EINVAL, held(0, GUEST_MEMORY - KIB, 2 * KIB));
	EXPECT_EQ(-EOPNOTSUPP, request(CHANNEL_ADVANCE, 0, 0, 1));
	EXPECT_EQ(-EOPNOTSUPP, request(CHANNEL_LOSE, 0, 0, 0));
	EXPECT_EQ(-EOPNOTSUPP, request(CHANNEL_MBA, 0, 0, 0));

	boot("none");
	EXPECT_EQ(-EOPNOTSUPP, request(CHANNEL_FLUSH, 0, 0, 0));
}

TEST_HARNESS_MAIN
