// SPDX-License-Identifier: GPL-2.0
/* perf_event.cqm_monitor and perf_event.cqm_stat. */
#include "lib/fixtures.h"

static const char *content(const struct cgroup *cgroup, const char *name)
{
	static char buf[8192];
	int len = file_read(buf, sizeof(buf), "%s/perf_event.%s", cgroup->path, name);

	return len < 0 ? strerror(-len) : buf;
}

TEST_F(cgroup, R14_on_and_off)
{
	REQUIRE_CGROUP_FILES();
	EXPECT_STREQ("0\n", content(self->cgroup, "cqm_monitor"));
	EXPECT_EQ(-ENODATA, cgroup_stat(self->cgroup, ALL_L3S, "total_bytes"));
	EXPECT_EQ(0, cgroup_monitor(self->cgroup, "0"));

	/* A second 1 neither restarts the count nor needs a second 0. */
	ASSERT_EQ(0, cgroup_monitor(self->cgroup, "1\n"));
	worker_stream(self->w, STREAM);
	ASSERT_EQ(0, cgroup_monitor(self->cgroup, "1"));
	EXPECT_STREQ("1\n", content(self->cgroup, "cqm_monitor"));
	EXPECT_NEAR(cgroup_stat(self->cgroup, ALL_L3S, "total_bytes"), STREAM);

	ASSERT_EQ(0, cgroup_monitor(self->cgroup, "0\n"));
	EXPECT_STREQ("0\n", content(self->cgroup, "cqm_monitor"));
	EXPECT_EQ(-ENODATA, cgroup_stat(self->cgroup, ALL_L3S, "total_bytes"));
	EXPECT_TRUE(eventually(!pmu_status(ALL_L3S).open && !pmu_status(ALL_L3S).used));
}

TEST_F(cgroup, R14_format)
{
	struct cgroup *empty = cgroup_new(self->root, "empty");
	char text[8192], *end = text;

	REQUIRE_CGROUP_FILES();
	for (int i = 0; i < topo()->nr_l3s; i++) {
		end += sprintf(end, "L3_%02d", topo()->l3s[i]);
		for (int event = OCCUPANCY; event <= LAST_EVENT; event++)
			if (pmu_has(event))
				end += sprintf(end, " %s=0", event_name(event));
		for (int event = TOTAL_BYTES; event <= LOCAL_BYTES; event++)
			if (pmu_has(event))
				end += sprintf(end, " %s_estimate=0", event_name(event));
		end += sprintf(end, " losses=0\n");
	}
	ASSERT_EQ(0, cgroup_monitor(empty, "1"));
	EXPECT_STREQ(text, content(empty, "cqm_stat"));
	EXPECT_RMIDS(ALL_L3S, 0);
}

TEST_F(cgroup, R14_junk)
{
	static const char * const junk[] = {
		"2", "-1", "10", "1 1", "1x", "yes", "\n", "4294967297", "18446744073709551617",
	};

	REQUIRE_CGROUP_FILES();
	for (int on = 0; on < 2; on++) {
		ASSERT_EQ(0, cgroup_monitor(self->cgroup, on ? "1" : "0"));
		for (size_t i = 0; i < ARRAY_SIZE(junk); i++) {
			EXPECT_EQ(-EINVAL, cgroup_monitor(self->cgroup, junk[i]))
				TH_LOG("wrote '%s'", junk[i]);
			EXPECT_STREQ(on ? "1\n" : "0\n", content(self->cgroup, "cqm_monitor"));
		}
	}
}

TEST_F(cgroup, R6_R14_three_values_per_l3)
{
	REQUIRE_CGROUP_FILES();
	REQUIRE(topo()->node_of[near_cpu(0)] != topo()->node_of[far_cpu(0)], "two nodes");
	ASSERT_EQ(0, cgroup_monitor(self->cgroup, "1"));
	self->w->node = topo()->node_of[near_cpu(0)];
	worker_stream(self->w, STREAM);
	worker_move(self->w, far_cpu(0));
	worker_stream(self->w, 2 * STREAM);
	cache_flush();
	worker_fill(self->w, FILL);

	EXPECT_NONE_OF(cgroup_stat(self->cgroup, near_l3(), "llc_occupancy"), FILL);
	EXPECT_NEAR(cgroup_stat(self->cgroup, near_l3(), "total_bytes"), STREAM);
	EXPECT_NEAR(cgroup_stat(self->cgroup, near_l3(), "local_bytes"), STREAM);
	EXPECT_HELD(cgroup_stat(self->cgroup, far_l3(), "llc_occupancy"), FILL);
	EXPECT_NEAR(cgroup_stat(self->cgroup, far_l3(), "total_bytes"), 2 * STREAM + FILL);
	EXPECT_NONE_OF(cgroup_stat(self->cgroup, far_l3(), "local_bytes"), STREAM);
}

TEST_F(cgroup, R14_a_late_event_sees_a_warm_cgroup_only_if_it_was_kept)
{
	struct cgroup *kept = cgroup_new(self->root, "kept");
	struct worker *w = worker_in(kept, near_cpu(1));
	struct events cold, warm;

	REQUIRE_CGROUP_FILES();
	ASSERT_EQ(0, cgroup_monitor(kept, "1"));
	worker_fill(self->w, FILL);
	worker_fill(w, FILL);

	WATCH(&cold, OCCUPANCY, self->cgroup);
	WATCH(&warm, OCCUPANCY, kept);
	EXPECT_NONE_OF(sum(&cold), FILL);
	EXPECT_HELD(sum(&warm), FILL);
	worker_reread(self->w);
	worker_reread(w);
	EXPECT_HELD(sum(&warm), FILL);
	EXPECT_RMIDS(ALL_L3S, 2);
}

TEST_F(cgroup, R14_files_and_events_start_and_stop_apart)
{
	struct events events;

	REQUIRE_CGROUP_FILES();
	WATCH(&events, TOTAL_BYTES, self->cgroup);
	EXPECT_STREQ("0\n", content(self->cgroup, "cqm_monitor"));
	worker_stream(self->w, STREAM);
	ASSERT_EQ(0, cgroup_monitor(self->cgroup, "1"));
	worker_stream(self->w, STREAM);
	EXPECT_NEAR(cgroup_stat(self->cgroup, ALL_L3S, "total_bytes"), STREAM);
	ASSERT_EQ(0, cgroup_monitor(self->cgroup, "0"));
	worker_stream(self->w, STREAM);
	EXPECT_NEAR(sum(&events), 3 * STREAM);

	ASSERT_EQ(0, cgroup_monitor(self->cgroup, "1"));
	events_close(&events);
	worker_stream(self->w, STREAM);
	EXPECT_NEAR(cgroup_stat(self->cgroup, ALL_L3S, "total_bytes"), STREAM);
}

TEST_F(cgroup, R13_R14_a_child_is_covered_but_not_switched_on)
{
	struct cgroup *child;

	REQUIRE_CGROUP_FILES();
	ASSERT_EQ(0, cgroup_monitor(self->cgroup, "1"));
	child = cgroup_new(self->cgroup, "child");
	EXPECT_STREQ("0\n", content(child, "cqm_monitor"));
	cgroup_enter(child, self->w->pid);
	worker_stream(self->w, STREAM);
	EXPECT_NEAR(cgroup_stat(self->cgroup, ALL_L3S, "total_bytes"), STREAM);
}

TEST_F(cgroup, R14_the_root)
{
	REQUIRE_CGROUP_FILES();
	ASSERT_EQ(0, cgroup_monitor(self->root, "1"));
	worker_stream(self->w, STREAM);
	EXPECT_NEAR(cgroup_stat(self->root, ALL_L3S, "total_bytes"), STREAM);
	EXPECT_EQ(0, cgroup_monitor(self->root, "0"));
}

TEST_F(cgroup, R14_removal_ends_the_monitor)
{
	REQUIRE_CGROUP_FILES();
	ASSERT_EQ(0, cgroup_monitor(self->cgroup, "1"));
	worker_stream(self->w, FILL);
	EXPECT_EQ(1, pmu_status(ALL_L3S).open);
	worker_exit(self->w);
	cgroup_remove(self->cgroup);
	EXPECT_TRUE(eventually(!pmu_status(ALL_L3S).open && !pmu_status(ALL_L3S).used));
}

CQM_TEST_MAIN
