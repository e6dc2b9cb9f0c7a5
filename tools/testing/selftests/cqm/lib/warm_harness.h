/* SPDX-License-Identifier: GPL-2.0 */
/* For tests that take the caches and the RMIDs as earlier users left them. */
#ifndef CQM_WARM_HARNESS_H
#define CQM_WARM_HARNESS_H

#include "resctrl_harness.h"

/* In place of resctrl_setup(), and with resctrl_teardown(). It flushes nothing. */
static inline void warm_setup(struct __test_metadata *_metadata)
{
	REQUIRE(pmu_present(), "the intel_cqm PMU");
	REQUIRE(!geteuid(), "root");
	REQUIRE(pmu_has(OCCUPANCY) && pmu_has(TOTAL_BYTES), "occupancy and bandwidth events");
	REQUIRE(!resctrl_mounted(), "resctrl to be unmounted");
	ASSERT_TRUE(eventually(!pmu_status(ALL_L3S).open));
	pin(0, topo()->cpus[topo()->nr_cpus - 1]);
}

/* The RMIDs that an L3 can use at once, the default resctrl group's included. */
static inline int usable_rmids(void)
{
	return pmu_budget() + 1;
}

#endif
