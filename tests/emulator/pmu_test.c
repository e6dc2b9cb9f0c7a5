// SPDX-License-Identifier: GPL-2.0
/* The core PMU and the memory controllers. */
#include "rig.h"

#include "kselftest_harness.h"

#define LINES		(MIB / LINE_SIZE)
#define ANYWHERE	(SELECT_ENABLE | SELECT_USER | SELECT_KERNEL)
#define INSTRUCTIONS	0x00c0
#define FIXED_CYCLES	BIT(33)

static void execute(u64 in_kernel, u64 in_user_mode)
{
	model->cpus[0].pmu.instructions[false] += in_kernel;
	model->cpus[0].pmu.instructions[true] += in_user_mode;
}

TEST(intel_counts_while_both_controls_allow_it)
{
	boot("icelake");
	ASSERT_TRUE(wrmsr(0, MSR_INTEL_SELECT, SELECT_ENABLE | SELECT_USER | INSTRUCTIONS));
	ASSERT_TRUE(wrmsr(0, MSR_FIXED_CONTROL, 0x30));
	execute(1, 1);
	ASSERT_TRUE(wrmsr(0, MSR_INTEL_GLOBAL + 1, BIT(0) | FIXED_CYCLES));
	execute(30, 400);
	ASSERT_TRUE(wrmsr(0, MSR_INTEL_GLOBAL + 1, 0));
	execute(1, 1);
	EXPECT_EQ(400, rdmsr(0, MSR_INTEL_COUNT));
	EXPECT_EQ(430 * CYCLES_PER_INSTRUCTION, rdmsr(0, MSR_FIXED_COUNT + 1));
	EXPECT_EQ(FAULT, rdmsr(0, MSR_AMD_PMC));
}

TEST(an_overflow_interrupts_once)
{
	boot("icelake");
	ASSERT_TRUE(wrmsr(0, MSR_INTEL_COUNT + 2, (u32)-5000));
	ASSERT_TRUE(wrmsr(0, MSR_INTEL_SELECT + 2, ANYWHERE | SELECT_INTERRUPT | INSTRUCTIONS));
	ASSERT_TRUE(wrmsr(0, MSR_INTEL_GLOBAL + 1, BIT(2)));
	execute(0, 4000);
	EXPECT_FALSE(core_pmu_poll(&model->cpus[0]));
	execute(0, 4000);
	EXPECT_TRUE(core_pmu_poll(&model->cpus[0]));
	EXPECT_FALSE(core_pmu_poll(&model->cpus[0]));
	EXPECT_EQ(3000, rdmsr(0, MSR_INTEL_COUNT + 2));
	EXPECT_EQ(BIT(2), rdmsr(0, MSR_INTEL_GLOBAL));
	ASSERT_TRUE(wrmsr(0, MSR_INTEL_GLOBAL + 2, BIT(2)));
	EXPECT_EQ(0, rdmsr(0, MSR_INTEL_GLOBAL));
}

TEST(amd_counts_the_misses_of_its_own_cpu)
{
	u64 count = 0;

	boot("milan");
	ASSERT_TRUE(wrmsr(0, MSR_AMD_PMC + 10, ANYWHERE | 0x0964));
	touch(0, 0, MIB, LOAD);
	touch(0, 0, MIB, LOAD);
	touch(1, MIB, MIB, LOAD);
	ASSERT_TRUE(model_rdpmc(&model->cpus[0], 5, &count));
	EXPECT_EQ(LINES, count);
	EXPECT_EQ(FAULT, rdmsr(0, MSR_AMD_GLOBAL));
}

TEST(an_imc_counts_its_sockets_memory_for_any_cpu_and_has_no_erratum)
{
	struct controller *second;

	boot("skylake");
	second = &model->controllers[1];
	imc_write(second, PCI_IMC, IMC_CONTROL, BIT(22) | 0x0304);
	imc_write(second, PCI_IMC, IMC_CONTROL + 4, BIT(22) | 0x0c04);
	touch(0, GUEST_MEMORY / 2, MIB, STORE);
	touch(2, GUEST_MEMORY / 2, 2 * MIB, LOAD);
	touch(0, 0, 32 * MIB, LOAD);
	EXPECT_EQ(3 * LINES, imc_read(second, PCI_IMC, IMC_COUNT));
	EXPECT_EQ(LINES, imc_read(second, PCI_IMC, IMC_COUNT + 8));
}

TEST(only_turin_has_a_umc)
{
	boot("turin");
	ASSERT_TRUE(wrmsr(0, MSR_UMC, BIT(31) | 0x10a));
	touch(3, 0, MIB, LOAD);
	EXPECT_EQ(LINES, rdmsr(0, MSR_UMC + 1));
	boot("milan");
	EXPECT_EQ(FAULT, rdmsr(0, MSR_UMC + 1));
}

TEST_HARNESS_MAIN
