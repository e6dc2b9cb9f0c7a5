// SPDX-License-Identifier: GPL-2.0
/* The PMU exists where it can work, and leaves no trace elsewhere. */
#include "lib/harness.h"

static bool has_rdt(void)
{
	return machine_has(OCCUPANCY) || machine_has(TOTAL_BYTES) || machine_has(LOCAL_BYTES);
}

TEST(present_only_with_an_event)
{
	EXPECT_EQ(has_rdt(), pmu_present());
	EXPECT_EQ(has_rdt(), !access("/sys/bus/event_source/devices/intel_cqm", F_OK));
}

TEST(absent_and_quiet)
{
	int log;

	REQUIRE(!has_rdt() && !geteuid(), "root, and no RDT or intel_cqm.enable=0");
	log = klog_open();
	lseek(log, 0, SEEK_SET);
	EXPECT_LT(0, klog_count(log, "", ""));
	lseek(log, 0, SEEK_SET);
	EXPECT_EQ(0, klog_count(log, "intel_cqm", ""));
}

TEST(absent_from_cgroups)
{
	struct cgroup *cgroup;

	REQUIRE(!has_rdt() && !geteuid(), "root, and no RDT or intel_cqm.enable=0");
	cgroup = cgroup_top("absent");
	EXPECT_EQ(-ENOENT, cgroup_monitor(cgroup, "1"));
	EXPECT_EQ(-ENOENT, cgroup_stat(cgroup, ALL_L3S, "llc_occupancy"));
	cgroup_remove(cgroup);
}

CQM_TEST_MAIN
