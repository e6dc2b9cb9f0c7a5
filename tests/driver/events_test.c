// SPDX-License-Identifier: GPL-2.0
/* The PMU has the events that the CPU has and rdt= allows. Run one variant, with -v. */
#include "emulated.h"

/* Haswell has no allocation, and so no control groups. */
#define GROUP	"mon_groups/m"

FIXTURE(events) {};

FIXTURE_VARIANT(events) {
	bool has[LOCAL_BYTES + 1];
	const char *identifier;
};

FIXTURE_VARIANT_ADD(events, occupancy_alone) { { 0, true, false, false }, "rdt_cmt\n" };
FIXTURE_VARIANT_ADD(events, no_cmt) { { 0, false, true, true }, "rdt_mbmt_mbml\n" };
FIXTURE_VARIANT_ADD(events, no_mbmtotal) { { 0, true, false, true }, "rdt_cmt_mbml\n" };
FIXTURE_VARIANT_ADD(events, no_mbmlocal) { { 0, true, true, false }, "rdt_cmt_mbmt\n" };

FIXTURE_SETUP(events)
{
	resctrl_setup_mounted(_metadata);
}

FIXTURE_TEARDOWN_PARENT(events)
{
	resctrl_teardown();
}

TEST_F(events, R1_sysfs_lists_just_these)
{
	static const char * const suffixes[] = { "", ".scale", ".unit" };
	char text[64];

	for (int event = OCCUPANCY; event <= LAST_EVENT; event++) {
		for (int i = 0; i < ARRAY_SIZE(suffixes); i++) {
			int len = file_read(text, sizeof(text), PMU_DIR "/events/%s%s",
					    event_name(event), suffixes[i]);

			EXPECT_TRUE(variant->has[counter_of(event)] ? len > 0 : len == -ENOENT)
				TH_LOG("for %s%s", event_name(event), suffixes[i]);
		}
	}
	EXPECT_EQ(variant->has[OCCUPANCY], !access(PMU_DIR "/events/llc_occupancy.snapshot", F_OK));
	file_read(text, sizeof(text), PMU_DIR "/identifier");
	EXPECT_STREQ(variant->identifier, text);
}

TEST_F(events, R1_these_count_and_the_rest_are_refused)
{
	struct worker *w = group_worker(GROUP, near_cpu(0));
	struct cgroup *cgroup = cgroup_around(w);
	int task[LAST_EVENT + 1], group[LAST_EVENT + 1];

	ASSERT_EQ(0, cgroup_monitor(cgroup, "1"));
	for (int event = OCCUPANCY; event <= LAST_EVENT; event++) {
		task[event] = open_task(event, w->tid);
		group[event] = open_group(event, GROUP, near_cpu(0));
	}
	worker_fill(w, 2 * FILL);

	for (int event = OCCUPANCY; event <= LAST_EVENT; event++) {
		long in_file = cgroup_stat(cgroup, ALL_L3S, event_name(event));

		if (variant->has[counter_of(event)]) {
			EXPECT_COUNT(event, event_value(task[event]), 2 * FILL);
			EXPECT_COUNT(event, event_value(group[event]), 2 * FILL);
			EXPECT_COUNT(event, resctrl_value(GROUP, ALL_L3S, counter_of(event)),
				     2 * FILL);
			EXPECT_COUNT(event, in_file, 2 * FILL);
		} else {
			EXPECT_EQ(-EINVAL, task[event]);
			EXPECT_EQ(-EINVAL, group[event]);
			EXPECT_EQ(-EINVAL, open_cpu(event, near_cpu(0)));
			EXPECT_EQ(-ENOKEY, in_file);
		}
	}
}

TEST(R1_no_event_means_no_pmu)
{
	EXPECT_FALSE(pmu_present());
	/* Allocation is still there. */
	ASSERT_EQ(0, resctrl_mount(NULL));
	EXPECT_EQ(0, resctrl_mkdir("a"));
	EXPECT_EQ(0, resctrl_umount());
}

CQM_TEST_MAIN
