// SPDX-License-Identifier: GPL-2.0
/* From memory accesses to counts. Milan's 64-byte unit makes any size exact. */
#include "rig.h"

#include "kselftest_harness.h"

#define L3_SIZE		(16 * MIB)
#define L2_SIZE		(256 * KIB)
#define NODE_1		(GUEST_MEMORY / 2)
/* A whole number of counts on icelake, and on sapphire-snc */
#define INTEL_SIZE	(9 * 11 * 16 * KIB)

static void start(int cpu, u64 closid, u64 rmid)
{
	run_as(cpu, closid, rmid);
	read_counter(cpu, rmid, EVENT_TOTAL);
	read_counter(cpu, rmid, EVENT_LOCAL);
}

TEST(in_an_inclusive_l3_a_line_belongs_to_the_rmid_that_filled_it)
{
	boot("broadwell");
	run_as(0, 0, 1);
	run_as(1, 0, 2);
	touch(0, 0, INTEL_SIZE, LOAD);
	touch(1, 0, 3 * INTEL_SIZE, LOAD);
	EXPECT_EQ(INTEL_SIZE, read_bytes(0, 1, EVENT_OCCUPANCY));
	EXPECT_EQ(INTEL_SIZE, read_bytes(0, 1, EVENT_TOTAL));
	EXPECT_EQ(2 * INTEL_SIZE, read_bytes(0, 2, EVENT_OCCUPANCY));
	EXPECT_EQ(2 * INTEL_SIZE, read_bytes(0, 2, EVENT_TOTAL));
}

TEST(a_line_reaches_a_victim_l3_late_under_the_rmid_that_fetched_it)
{
	boot("milan");
	start(0, 0, 1);
	touch(0, 0, L2_SIZE, LOAD);
	EXPECT_EQ(0, read_bytes(0, 1, EVENT_OCCUPANCY));
	EXPECT_EQ(L2_SIZE, read_bytes(0, 1, EVENT_TOTAL));
	start(0, 0, 2);
	touch(0, MIB, MIB, LOAD);
	EXPECT_EQ(L2_SIZE, read_bytes(0, 1, EVENT_OCCUPANCY));
	EXPECT_EQ(MIB - L2_SIZE, read_bytes(0, 2, EVENT_OCCUPANCY));
}

TEST(a_hit_in_a_victim_l3_charges_the_line_anew_with_no_traffic)
{
	boot("milan");
	start(0, 0, 1);
	touch(0, 0, MIB, LOAD);
	start(0, 0, 2);
	touch(0, 0, MIB, LOAD);
	EXPECT_EQ(0, read_bytes(0, 1, EVENT_OCCUPANCY));
	EXPECT_EQ(MIB - L2_SIZE, read_bytes(0, 2, EVENT_OCCUPANCY));
	EXPECT_EQ(0, read_bytes(0, 2, EVENT_TOTAL));
}

TEST(another_core_serves_what_is_in_its_l2)
{
	boot("rome");
	touch(0, 0, L2_SIZE, LOAD);
	start(2, 0, 1);
	touch(2, 0, L2_SIZE, LOAD);
	EXPECT_EQ(0, read_bytes(0, 1, EVENT_TOTAL));
}

TEST(each_l3_has_its_own_lines_and_counters)
{
	boot("milan");
	start(1, 0, 1);
	start(2, 0, 1);
	touch(1, 0, MIB, LOAD);
	touch(2, 0, 2 * MIB, LOAD);
	EXPECT_EQ(MIB - L2_SIZE, read_bytes(0, 1, EVENT_OCCUPANCY));
	EXPECT_EQ(2 * MIB - L2_SIZE, read_bytes(3, 1, EVENT_OCCUPANCY));
	EXPECT_EQ(0, read_bytes(4, 1, EVENT_OCCUPANCY));
}

/* Fill ways @first to @end of broadwell's 20 for @rmid, or hit them. Returns its MiB then. */
static u64 use_ways(u64 rmid, u64 first, u64 end)
{
	run_as(0, 0, rmid);
	touch(0, first * MIB, (end - first) * MIB, LOAD);
	return (read_bytes(0, rmid, EVENT_OCCUPANCY) + MIB / 2) / MIB;
}

TEST(lines_that_were_hit_stay_longer)
{
	boot("broadwell");
	use_ways(1, 0, 10);
	use_ways(2, 10, 20);
	use_ways(1, 0, 10);
	use_ways(3, 20, 23);
	EXPECT_EQ(10, use_ways(1, 0, 0));
	EXPECT_EQ(7, use_ways(2, 0, 0));
}

/* True LRU would evict the lines of RMID 2. */
TEST(the_order_of_hits_is_forgotten)
{
	boot("broadwell");
	use_ways(1, 0, 10);
	use_ways(2, 10, 20);
	use_ways(2, 10, 20);
	use_ways(1, 0, 10);
	use_ways(3, 20, 23);
	EXPECT_EQ(7, use_ways(1, 0, 0));
	EXPECT_EQ(10, use_ways(2, 0, 0));
}

TEST(a_stream_misses_on_every_pass)
{
	boot("milan");
	start(0, 0, 1);
	for (int pass = 0; pass < 3; pass++)
		touch(0, 0, L3_SIZE + MIB, LOAD);
	EXPECT_EQ(3 * (L3_SIZE + MIB), read_bytes(0, 1, EVENT_TOTAL));
	EXPECT_EQ(L3_SIZE, read_bytes(0, 1, EVENT_OCCUPANCY));
}

TEST(the_filler_pays_for_a_write_back_and_amd_local_omits_it)
{
	boot("milan");
	start(0, 0, 1);
	touch(0, 0, MIB, STORE);
	touch(0, MIB, MIB, LOAD);
	start(0, 0, 2);
	touch(0, L3_SIZE, 2 * L3_SIZE, LOAD);
	EXPECT_EQ(3 * MIB, read_bytes(0, 1, EVENT_TOTAL));
	EXPECT_EQ(2 * MIB, read_bytes(0, 1, EVENT_LOCAL));
	EXPECT_EQ(2 * L3_SIZE, read_bytes(0, 2, EVENT_TOTAL));
}

TEST(intel_local_has_the_fills_and_write_backs_of_its_node)
{
	boot("icelake");
	run_as(4, 0, 1);
	touch(4, NODE_1, INTEL_SIZE, STORE);
	touch(4, 0, 2 * INTEL_SIZE, STORE);
	run_as(4, 0, 2);
	touch(4, L3_SIZE, L3_SIZE, LOAD);
	EXPECT_EQ(6 * INTEL_SIZE, read_bytes(4, 1, EVENT_TOTAL));
	EXPECT_EQ(2 * INTEL_SIZE, read_bytes(4, 1, EVENT_LOCAL));
}

TEST(clflush_reaches_every_l3_and_writes_back)
{
	boot("milan");
	start(0, 0, 1);
	start(7, 0, 1);
	touch(0, 0, 2 * MIB, STORE);
	touch(7, 0, 2 * MIB, LOAD);
	for (u64 addr = SAMPLE_OFFSET; addr < MIB; addr += SAMPLE_SIZE)
		model_clflush(model, addr);
	EXPECT_EQ(MIB - L2_SIZE, read_bytes(0, 1, EVENT_OCCUPANCY));
	EXPECT_EQ(MIB - L2_SIZE, read_bytes(7, 1, EVENT_OCCUPANCY));
	EXPECT_EQ(3 * MIB, read_bytes(0, 1, EVENT_TOTAL));
	EXPECT_EQ(2 * MIB, read_bytes(7, 1, EVENT_TOTAL));
}

TEST(a_way_mask_limits_fills)
{
	boot("milan");
	ASSERT_TRUE(wrmsr(0, MSR_L3_MASK + 1, 0x8100));
	start(0, 0, 1);
	touch(0, 0, 4 * MIB, LOAD);
	start(0, 1, 2);
	touch(0, 4 * MIB, L3_SIZE, LOAD);
	EXPECT_EQ(4 * MIB, read_bytes(0, 1, EVENT_OCCUPANCY));
	EXPECT_EQ(2 * MIB, read_bytes(0, 2, EVENT_OCCUPANCY));
	EXPECT_EQ(L3_SIZE, read_bytes(0, 2, EVENT_TOTAL));
}

TEST(a_class_with_no_ways_holds_nothing)
{
	boot("milan");
	ASSERT_TRUE(wrmsr(0, MSR_L3_MASK + 1, 0));
	start(0, 1, 1);
	touch(0, 0, MIB, STORE);
	EXPECT_EQ(0, read_bytes(0, 1, EVENT_OCCUPANCY));
	EXPECT_EQ(2 * MIB - L2_SIZE, read_bytes(0, 1, EVENT_TOTAL));
}

TEST(cdp_gives_data_the_even_masks)
{
	boot("milan");
	ASSERT_TRUE(wrmsr(0, MSR_L3_QOS_CFG, 1));
	ASSERT_TRUE(wrmsr(0, MSR_L3_MASK + 2, 0x7));
	start(0, 1, 1);
	touch(0, 0, L3_SIZE, LOAD);
	EXPECT_EQ(3 * MIB, read_bytes(0, 1, EVENT_OCCUPANCY));
}

TEST(snc_gives_each_node_half_of_the_rmids_at_half_the_scale)
{
	boot("sapphire-snc");
	EXPECT_EQ(1, rdmsr(0, MSR_SNC_CONFIG));
	ASSERT_TRUE(wrmsr(0, MSR_SNC_CONFIG, 0));
	run_as(2, 0, 5);
	touch(2, 0, INTEL_SIZE, LOAD);
	touch(2, GUEST_MEMORY / 4, 2 * INTEL_SIZE, LOAD);
	EXPECT_EQ(0, read_bytes(0, 5, EVENT_TOTAL));
	EXPECT_EQ(3 * INTEL_SIZE, read_bytes(0, 176 + 5, EVENT_TOTAL) / 2);
	EXPECT_EQ(2 * INTEL_SIZE, read_bytes(0, 176 + 5, EVENT_LOCAL) / 2);
}

TEST(the_short_third_node_has_the_last_third_of_the_rmids_and_of_memory)
{
	const u64 node_2 = 683 * HUGE_PAGE;

	boot("granite-snc");
	ASSERT_EQ(5, model->machine.cpus);
	ASSERT_TRUE(wrmsr(0, MSR_SNC_CONFIG, 0));
	run_as(4, 0, 5);
	touch(4, node_2 - INTEL_SIZE, 3 * INTEL_SIZE, LOAD);
	EXPECT_EQ(3 * INTEL_SIZE, read_bytes(0, 2 * 96 + 5, EVENT_TOTAL) / 3);
	EXPECT_EQ(2 * INTEL_SIZE, read_bytes(0, 2 * 96 + 5, EVENT_LOCAL) / 3);
}

TEST(the_erratum_shrinks_only_the_bandwidth_of_high_rmids)
{
	const u64 size = 1000 * 11264;

	boot("broadwell");
	run_as(0, 0, 159);
	touch(0, 0, size, LOAD);
	run_as(2, 0, 160);
	touch(2, 0, size, LOAD);
	EXPECT_EQ(1000, read_counter(0, 159, EVENT_TOTAL));
	EXPECT_EQ(687, read_counter(2, 160, EVENT_TOTAL));	/* 1000 / 1.454334 */
	EXPECT_EQ(1000, read_counter(2, 160, EVENT_OCCUPANCY));
}

TEST(errata_miscount_write_backs)
{
	const u64 size = 100 * 9 * 14 * KIB;

	boot("skylake");
	touch(0, 0, size, STORE);
	run_as(0, 0, 1);
	touch(0, 64 * MIB, 64 * MIB, LOAD);
	EXPECT_EQ(size + size / 2, read_bytes(0, 0, EVENT_TOTAL));

	boot("granite");
	touch(0, 0, size, STORE);
	run_as(0, 0, 1);
	touch(0, 64 * MIB, 64 * MIB, LOAD);
	EXPECT_EQ(2 * size + size / 2, read_bytes(0, 0, EVENT_TOTAL));
}

TEST(a_reset_empties_the_cache_and_the_registers)
{
	boot("icelake");
	ASSERT_TRUE(wrmsr(0, MSR_L3_MASK + 1, 0xf));
	run_as(0, 1, 1);
	touch(0, 0, INTEL_SIZE, LOAD);
	model_reset(model);
	EXPECT_EQ(0, rdmsr(0, MSR_PQR_ASSOC));
	EXPECT_EQ(0xfff, rdmsr(0, MSR_L3_MASK + 1));
	EXPECT_EQ(0, read_bytes(0, 1, EVENT_OCCUPANCY));
	EXPECT_EQ(0, read_bytes(0, 1, EVENT_TOTAL));
	touch(0, 0, INTEL_SIZE, LOAD);
	EXPECT_EQ(INTEL_SIZE, read_bytes(0, 0, EVENT_TOTAL));
}

/* Each line that a CPU reads is new to the cache. */
static void *stream_own_memory(void *arg)
{
	long cpu = (long)arg;

	touch(cpu, cpu * GUEST_MEMORY / 4, GUEST_MEMORY / 4, LOAD);
	return NULL;
}

TEST(parallel_cpus_lose_no_count)
{
	pthread_t threads[4];
	u64 occupancy = 0;
	long cpu;

	boot("rome");
	for (cpu = 0; cpu < 4; cpu++)
		start(cpu, 0, 1 + cpu / 2);
	for (cpu = 0; cpu < 4; cpu++)
		ASSERT_EQ(0, pthread_create(&threads[cpu], NULL, stream_own_memory, (void *)cpu));
	for (cpu = 0; cpu < 4; cpu++)
		pthread_join(threads[cpu], NULL);

	for (int rmid = 1; rmid <= 2; rmid++) {
		EXPECT_EQ(GUEST_MEMORY / 2, read_bytes(0, rmid, EVENT_TOTAL));
		occupancy += read_bytes(0, rmid, EVENT_OCCUPANCY);
	}
	EXPECT_EQ(L3_SIZE, occupancy);
}

TEST_HARNESS_MAIN
