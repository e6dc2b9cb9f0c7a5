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
	EXPECT_EQ(-EOPNOTSUPP, request(CHANNEL_ADVANCE, 0, 0, 1));
	EXPECT_EQ(-EOPNOTSUPP, request(CHANNEL_LOSE, 0, 0, 0));
	EXPECT_EQ(-EOPNOTSUPP, request(CHANNEL_MBA, 0, 0, 0));

	boot("none");
	EXPECT_EQ(-EOPNOTSUPP, request(CHANNEL_FLUSH, 0, 0, 0));
}

TEST_HARNESS_MAIN
