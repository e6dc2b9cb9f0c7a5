// SPDX-License-Identifier: GPL-2.0
/* The table of machines, what CPUID says of them, and what their MSRs refuse. */
#include "rig.h"

#include "kselftest_harness.h"

#define CLOSID(n)	((u64)(n) << 32)
#define SELECT(rmid, event)	((u64)(rmid) << 32 | (event))

TEST(cpuid_describes_each_machine)
{
	static const struct {
		const char *name;
		u32 width, scale, max_rmid, events, sharers, mib, amd_qos;
	} rows[] = {
		{ "icelake",	  8,  9216,  287, 7, 4, 12 },
		{ "broadwell",	  0, 11264,  175, 7, 2, 20 },
		{ "haswell",	  0,  9216,   71, 1, 4, 20 },
		{ "sapphire-snc", 8, 11264,  351, 7, 4, 15 },
		{ "rome",	  0,    64,  255, 7, 4, 16, 0x02 },
		{ "milan",	  0,    64,  255, 7, 2, 16, 0x02 },
		{ "turin",	 20,    64, 4095, 7, 2, 16, 0x2e },
	};

	for (unsigned int i = 0; i < ARRAY_SIZE(rows); i++) {
		u32 caches = rows[i].amd_qos ? 0x8000001d : 4;
		u64 ways, sets;

		boot(rows[i].name);
		EXPECT_NE(0, cpuid(0, 7, 0, EBX) & BIT(12));
		EXPECT_EQ(rows[i].width, cpuid(0, 0xf, 1, EAX));
		EXPECT_EQ(rows[i].scale, cpuid(0, 0xf, 1, EBX));
		EXPECT_EQ(rows[i].max_rmid, cpuid(0, 0xf, 1, ECX));
		EXPECT_EQ(rows[i].events, cpuid(0, 0xf, 1, EDX));
		EXPECT_EQ(rows[i].amd_qos, cpuid(0, 0x80000020, 0, EBX));

		ways = field(cpuid(0, caches, 3, EBX), 31, 22) + 1;
		sets = cpuid(0, caches, 3, ECX) + 1;
		EXPECT_EQ(rows[i].mib * MIB, ways * sets * 64);
		EXPECT_EQ(rows[i].sharers, field(cpuid(0, caches, 3, EAX), 25, 14) + 1);
	}
}

TEST(none_has_no_rdt)
{
	boot("none");
	EXPECT_EQ(0, cpuid(0, 7, 0, EBX));
	EXPECT_LT(max_cpuid_leaf(&model->machine), 0xf);
	EXPECT_FALSE(wrmsr(0, MSR_PQR_ASSOC, 0));
	EXPECT_EQ(FAULT, rdmsr(0, MSR_QM_CTR));
}

TEST(fewer_cpus_give_up_l3s_last)
{
	static const struct { const char *cpus; u32 l3s, possible; } rows[] = {
		{ "1", 1, 1 }, { "2", 2, 2 }, { "4", 4, 4 }, { "6", 4, 8 }, { "64", 4, 64 },
	};

	for (unsigned int i = 0; i < ARRAY_SIZE(rows); i++) {
		boot_with("milan", rows[i].cpus, NULL, 0);
		EXPECT_EQ(rows[i].l3s, nr_l3s(&model->machine));
		EXPECT_EQ(rows[i].possible, possible_cpus(&model->machine));
	}
}

TEST(bad_options_are_refused)
{
	struct machine m;

	EXPECT_FALSE(machine_configure(&m, "pentium", NULL, NULL, 0));
	EXPECT_FALSE(machine_configure(&m, "icelake", "0", NULL, 0));
	EXPECT_FALSE(machine_configure(&m, "icelake", "65", NULL, 0));
	EXPECT_FALSE(machine_configure(&m, "icelake", "2x", NULL, 0));
	EXPECT_FALSE(machine_configure(&m, "icelake", "", NULL, 0));
	EXPECT_FALSE(machine_configure(&m, "icelake", NULL, "-8", 0));
	EXPECT_TRUE(machine_configure(&m, "icelake", NULL, "1024", 0));
	EXPECT_FALSE(machine_configure(&m, "icelake", NULL, "1025", 0));
	EXPECT_FALSE(machine_configure(&m, "sapphire-snc", NULL, "7", 0));
	EXPECT_FALSE(machine_configure(&m, "none", NULL, "8", 0));
}

TEST(pqr_assoc_is_per_thread_and_refuses_unknown_ids)
{
	boot_with("icelake", NULL, "8", 0);
	EXPECT_TRUE(wrmsr(0, MSR_PQR_ASSOC, CLOSID(14) | 7));
	EXPECT_FALSE(wrmsr(0, MSR_PQR_ASSOC, 8));
	EXPECT_FALSE(wrmsr(0, MSR_PQR_ASSOC, BIT(31)));
	EXPECT_FALSE(wrmsr(0, MSR_PQR_ASSOC, CLOSID(15)));
	EXPECT_EQ(CLOSID(14) | 7, rdmsr(0, MSR_PQR_ASSOC));
	EXPECT_EQ(0, rdmsr(1, MSR_PQR_ASSOC));
}

TEST(a_bad_selection_faults_or_reads_as_error)
{
	boot("icelake");
	EXPECT_FALSE(wrmsr(0, MSR_QM_EVTSEL, BIT(8)));
	EXPECT_FALSE(wrmsr(0, MSR_QM_EVTSEL, EVTSEL_EXTENDED | 1));
	EXPECT_FALSE(wrmsr(0, MSR_QM_EVTSEL, SELECT(1024, 1)));
	EXPECT_FALSE(wrmsr(0, MSR_QM_CTR, 0));
	EXPECT_EQ(0, read_counter(0, 287, 3));
	EXPECT_NE(0, read_counter(0, 288, 1) & CTR_ERROR);
	EXPECT_NE(0, read_counter(0, 0, 0) & CTR_ERROR);
	EXPECT_NE(0, read_counter(0, 0, 4) & CTR_ERROR);
}

TEST(evtsel_is_per_l3_on_intel_and_per_thread_on_amd)
{
	boot("icelake");
	ASSERT_TRUE(wrmsr(0, MSR_QM_EVTSEL, SELECT(5, 2)));
	EXPECT_EQ(SELECT(5, 2), rdmsr(3, MSR_QM_EVTSEL));
	EXPECT_EQ(0, rdmsr(4, MSR_QM_EVTSEL));

	boot("milan");
	ASSERT_TRUE(wrmsr(0, MSR_QM_EVTSEL, SELECT(5, 2)));
	EXPECT_EQ(SELECT(5, 2), rdmsr(0, MSR_QM_EVTSEL));
	EXPECT_EQ(0, rdmsr(1, MSR_QM_EVTSEL));
}

TEST(haswell_has_occupancy_alone)
{
	boot("haswell");
	EXPECT_EQ(0, read_counter(0, 1, EVENT_OCCUPANCY));
	EXPECT_NE(0, read_counter(0, 1, EVENT_TOTAL) & CTR_ERROR);
	EXPECT_FALSE(wrmsr(0, MSR_L3_MASK, 0xfffff));
	EXPECT_FALSE(wrmsr(0, MSR_PQR_ASSOC, CLOSID(1)));
}

TEST(intel_masks_are_one_run_of_existing_ways)
{
	boot("icelake");
	EXPECT_TRUE(wrmsr(0, MSR_L3_MASK + 14, 0xe00));
	EXPECT_FALSE(wrmsr(0, MSR_L3_MASK + 14, 0));
	EXPECT_FALSE(wrmsr(0, MSR_L3_MASK + 14, 0x5));
	EXPECT_FALSE(wrmsr(0, MSR_L3_MASK + 14, 0x1800));
	EXPECT_EQ(0xe00, rdmsr(3, MSR_L3_MASK + 14));
	EXPECT_EQ(0xfff, rdmsr(4, MSR_L3_MASK + 14));
	EXPECT_EQ(FAULT, rdmsr(0, MSR_L3_MASK + 15));
}

TEST(mba_limits_read_back)
{
	boot("icelake");
	EXPECT_TRUE(wrmsr(0, MSR_INTEL_MBA + 1, 90));
	EXPECT_FALSE(wrmsr(0, MSR_INTEL_MBA + 1, 91));
	EXPECT_EQ(90, rdmsr(1, MSR_INTEL_MBA + 1));

	boot("milan");
	EXPECT_EQ(2048, rdmsr(0, MSR_AMD_MBA + 15));
	EXPECT_TRUE(wrmsr(0, MSR_AMD_MBA + 15, 16));
	EXPECT_FALSE(wrmsr(0, MSR_AMD_MBA + 15, 4096));
	EXPECT_EQ(16, rdmsr(1, MSR_AMD_MBA + 15));
}

TEST(the_registers_of_absent_features_fault)
{
	static const u32 not_on_broadwell[] = {
		MSR_SNC_CONFIG, MSR_INTEL_MBA, MSR_AMD_MBA, MSR_L3_PMC,
	};
	static const u32 not_on_milan[] = {
		MSR_INTEL_MBA, MSR_AMD_SMBA, MSR_BMEC, MSR_ABMC_CFG, MSR_QOS_EXT_CFG,
	};
	unsigned int i;

	boot("broadwell");
	for (i = 0; i < ARRAY_SIZE(not_on_broadwell); i++) {
		EXPECT_EQ(FAULT, rdmsr(0, not_on_broadwell[i]));
		EXPECT_FALSE(wrmsr(0, not_on_broadwell[i], 0));
	}
	boot("milan");
	for (i = 0; i < ARRAY_SIZE(not_on_milan); i++) {
		EXPECT_EQ(FAULT, rdmsr(0, not_on_milan[i]));
		EXPECT_FALSE(wrmsr(0, not_on_milan[i], 0));
	}
}

TEST_HARNESS_MAIN
