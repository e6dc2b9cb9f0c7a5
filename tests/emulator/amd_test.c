// SPDX-License-Identifier: GPL-2.0
/* What only AMD has: the hidden counter pool, BMEC, ABMC and the L3 PMCs. */
#include "rig.h"

#include "kselftest_harness.h"

#define ASSIGN(id, rmid, mask) \
	(ABMC_APPLY | ABMC_COUNT | (u64)(id) << 48 | (u64)(rmid) << 32 | (mask))
#define READ_ASSIGNED	(EVTSEL_EXTENDED | 1)

#define ENABLE		BIT(22)
#define ACCESSES	(ENABLE | 0xff04)
#define MISSES		(ENABLE | 0x0104)
#define SLICES(n)	((u64)(n) << 48)
#define THREADS(mask)	((u64)(mask) << 56)
#define CORE(n)		((u64)(n) << 42)
#define ALL_SLICES	BIT(46)
#define ALL_CORES	BIT(47)
#define LINES		(MIB / 64)

TEST(each_event_is_unavailable_until_its_second_read)
{
	boot("milan");
	EXPECT_TRUE(reads_unavailable(0, 1, EVENT_TOTAL));
	EXPECT_TRUE(reads_unavailable(0, 1, EVENT_TOTAL));
	EXPECT_EQ(0, read_counter(0, 1, EVENT_OCCUPANCY));

	run_as(0, 0, 1);
	touch(0, 0, MIB, LOAD);
	for (int event = EVENT_TOTAL; event <= EVENT_LOCAL; event++) {
		EXPECT_TRUE(reads_unavailable(0, 1, event));
		EXPECT_EQ(MIB, read_bytes(0, 1, event));
	}
}

TEST(the_65th_rmid_takes_the_counter_of_any_idle_one)
{
	int lost = 0;

	boot("milan");
	for (int rmid = 1; rmid < 64; rmid++) {
		run_as(0, 0, rmid);
		touch(0, rmid * MIB, 64 * KIB, LOAD);
		read_counter(0, rmid, EVENT_TOTAL);
	}

	run_as(0, 0, 64);
	for (int rmid = 1; rmid < 64; rmid++) {
		if (read_bytes(0, rmid, EVENT_TOTAL) == 64 * KIB)
			continue;
		EXPECT_EQ(0, lost);
		lost = rmid;
	}
	/* With this seed, it is not the one that has been idle longest. */
	ASSERT_LT(1, lost);
	EXPECT_TRUE(reads_unavailable(0, lost, EVENT_TOTAL));

	run_as(0, 0, lost);
	EXPECT_TRUE(reads_unavailable(0, lost, EVENT_TOTAL));
	EXPECT_EQ(0, read_bytes(0, lost, EVENT_TOTAL));
}

TEST(a_loaded_rmid_keeps_its_counter)
{
	boot("milan");
	run_as(1, 0, 1);
	touch(1, 0, MIB, LOAD);
	read_counter(0, 1, EVENT_TOTAL);
	for (int rmid = 2; rmid < 256; rmid++)
		run_as(0, 0, rmid);
	EXPECT_EQ(MIB, read_bytes(0, 1, EVENT_TOTAL));
}

TEST(a_new_traffic_mask_restarts_both_events)
{
	boot("turin");
	EXPECT_EQ(0x7f, rdmsr(0, MSR_BMEC));
	EXPECT_EQ(0x15, rdmsr(0, MSR_BMEC + 1));
	EXPECT_FALSE(wrmsr(0, MSR_BMEC, 0x80));
	touch(0, 0, 16 * MIB, STORE);
	read_counter(0, 0, EVENT_TOTAL);
	read_counter(0, 0, EVENT_LOCAL);

	ASSERT_TRUE(wrmsr(0, MSR_BMEC, TRAFFIC_WRITE_BACK));
	EXPECT_TRUE(reads_unavailable(0, 0, EVENT_TOTAL));
	EXPECT_TRUE(reads_unavailable(0, 0, EVENT_LOCAL));
	touch(0, 16 * MIB, 20 * MIB, LOAD);
	EXPECT_EQ(16 * MIB, read_bytes(0, 0, EVENT_TOTAL));
	EXPECT_EQ(20 * MIB, read_bytes(0, 0, EVENT_LOCAL));
}

TEST(an_assigned_counter_outlives_the_pool)
{
	boot("turin");
	ASSERT_TRUE(wrmsr(0, MSR_QOS_EXT_CFG, 1));
	ASSERT_TRUE(wrmsr(0, MSR_ABMC_CFG, ASSIGN(31, 4095, 0x7f)));
	run_as(0, 0, 4095);
	touch(0, 0, MIB, LOAD);
	for (int rmid = 1; rmid < 200; rmid++)
		run_as(0, 0, rmid);
	touch(0, MIB, MIB, LOAD);
	EXPECT_EQ(MIB, read_bytes(0, 31, READ_ASSIGNED));

	ASSERT_TRUE(wrmsr(0, MSR_ABMC_CFG, ASSIGN(31, 4095, 0x7f)));
	EXPECT_EQ(0, read_bytes(0, 31, READ_ASSIGNED));
}

TEST(with_abmc_a_plain_read_needs_a_matching_counter)
{
	boot("turin");
	ASSERT_TRUE(wrmsr(0, MSR_QOS_EXT_CFG, 1));
	ASSERT_TRUE(wrmsr(0, MSR_ABMC_CFG, ASSIGN(0, 1, 0x15)));
	run_as(0, 0, 1);
	touch(0, 0, MIB, LOAD);
	EXPECT_EQ(MIB, read_bytes(0, 1, EVENT_LOCAL));
	EXPECT_EQ(MIB / 2, read_bytes(0, 1, EVENT_OCCUPANCY));
	EXPECT_TRUE(reads_unavailable(0, 1, EVENT_TOTAL));
	EXPECT_TRUE(reads_unavailable(0, 1, EVENT_TOTAL));
}

TEST(an_unassigned_counter_reads_as_error)
{
	boot("turin");
	ASSERT_TRUE(wrmsr(0, MSR_QOS_EXT_CFG, 1));
	EXPECT_FALSE(wrmsr(0, MSR_ABMC_CFG, ASSIGN(32, 1, 0x7f)));
	EXPECT_NE(0, read_counter(0, 32, READ_ASSIGNED) & CTR_ERROR);
	EXPECT_NE(0, read_counter(0, 0, READ_ASSIGNED) & CTR_ERROR);

	ASSERT_TRUE(wrmsr(0, MSR_ABMC_CFG, ASSIGN(0, 1, 0x7f)));
	EXPECT_EQ(0, read_counter(0, 0, READ_ASSIGNED));
	ASSERT_TRUE(wrmsr(0, MSR_QOS_EXT_CFG, 0));
	EXPECT_NE(0, read_counter(0, 0, READ_ASSIGNED) & CTR_ERROR);
}

/* What the last PMC of L3 0 counts while @cpu misses 1 MiB and then hits it */
static u64 pmc_count(u64 control, int cpu)
{
	u64 count = FAULT;

	model_reset(model);
	wrmsr(0, MSR_L3_PMC + 10, control);
	touch(cpu, 0, MIB, LOAD);
	touch(cpu, 0, MIB, LOAD);
	model_rdpmc(&model->cpus[1], 15, &count);
	return count;
}

TEST(family_17h_masks_are_bitmaps)
{
	boot("rome");
	EXPECT_EQ(2 * LINES, pmc_count(ACCESSES | SLICES(0xf) | THREADS(0xff), 3));
	EXPECT_EQ(LINES, pmc_count(MISSES | SLICES(0xf) | THREADS(0x08), 3));
	EXPECT_EQ(LINES / 2, pmc_count(MISSES | SLICES(0x5) | THREADS(0x08), 3));
	EXPECT_EQ(0, pmc_count(MISSES | SLICES(0xf) | THREADS(0xf7), 3));
	EXPECT_EQ(0, pmc_count(MISSES | THREADS(0xff), 3));
	EXPECT_EQ(0, pmc_count(MISSES | SLICES(0xf) | THREADS(0xff), 4));
}

TEST(family_19h_names_a_core_and_a_slice)
{
	boot_with("milan", "16", NULL, 0);
	EXPECT_EQ(2 * LINES, pmc_count(ACCESSES | ALL_SLICES | ALL_CORES | THREADS(3), 3));
	EXPECT_EQ(LINES, pmc_count(MISSES | ALL_SLICES | CORE(1) | THREADS(2), 3));
	EXPECT_EQ(LINES / 8, pmc_count(MISSES | SLICES(7) | CORE(1) | THREADS(2), 3));
	EXPECT_EQ(0, pmc_count(MISSES | ALL_SLICES | CORE(0) | THREADS(3), 3));
	EXPECT_EQ(0, pmc_count(MISSES | ALL_SLICES | CORE(1) | THREADS(1), 3));
	EXPECT_EQ(0, pmc_count(MISSES | ALL_SLICES | ALL_CORES, 3));
}

TEST(a_pmc_wraps_at_48_bits_and_stops_when_disabled)
{
	const u64 control = MISSES | ALL_SLICES | ALL_CORES | THREADS(3);
	u64 count;

	boot("milan");
	ASSERT_TRUE(wrmsr(0, MSR_L3_PMC + 1, BIT(48) - 16));
	ASSERT_TRUE(wrmsr(0, MSR_L3_PMC, control));
	touch(0, 0, MIB, LOAD);
	ASSERT_TRUE(wrmsr(0, MSR_L3_PMC, control & ~ENABLE));
	touch(0, MIB, MIB, LOAD);
	EXPECT_EQ(LINES - 16, rdmsr(0, MSR_L3_PMC + 1));
	EXPECT_FALSE(model_rdpmc(&model->cpus[0], 9, &count));
	EXPECT_FALSE(model_rdpmc(&model->cpus[0], 16, &count));
}

TEST_HARNESS_MAIN
