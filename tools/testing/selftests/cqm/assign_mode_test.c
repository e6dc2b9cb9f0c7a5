// SPDX-License-Identifier: GPL-2.0
/*
 * resctrl's mbm_event mode, in which only an RMID with an assigned counter has
 * a bandwidth count. Events fail with EBUSY, and mon_data loses nothing.
 */
#include "lib/resctrl_harness.h"

#define MODE_FILE	RESCTRL_DIR "/info/L3_MON/mbm_assign_mode"
#define THRESHOLD_FILE	RESCTRL_DIR "/info/L3_MON/max_threshold_occupancy"
#define ASSIGNABLE	"mbm_event\n"
#define DEFAULT		"default\n"

/* Longer than the interval at which the driver polls the counters. */
#define POLL_NS		1500000000LL

static bool mode_exists(void)
{
	char text[64];

	return file_read(text, sizeof(text), MODE_FILE) > 0 && strstr(text, "mbm_event");
}

/* Give group "a" a counter for its total bandwidth, and none for the local. */
static int assign_total(void)
{
	return file_write("mbm_total_bytes:*=e\n", RESCTRL_DIR "/a/mbm_L3_assignments");
}

#define SET_MODE(mode)	ASSERT_EQ(0, file_write(mode, MODE_FILE))

/* A worker in group "a" and in a cgroup. */
FIXTURE(mode) {
	struct worker *w;
	struct cgroup *cgroup;
	char threshold[32];
};

FIXTURE_SETUP(mode)
{
	REQUIRE(pmu_has(OCCUPANCY) && pmu_has(TOTAL_BYTES), "occupancy and bandwidth events");
	resctrl_setup_mounted(_metadata);
	ASSERT_LT(0, file_read(self->threshold, sizeof(self->threshold), THRESHOLD_FILE));
	if (!mode_exists()) {
		resctrl_teardown();
		REQUIRE(false, "assignable counters");
	}
	self->w = group_worker("a", near_cpu(0));
	self->cgroup = cgroup_around(self->w);
}

FIXTURE_TEARDOWN_PARENT(mode)
{
	/* Both settings outlive the mount. */
	if (!resctrl_mounted())
		resctrl_mount(NULL);
	file_write(DEFAULT, MODE_FILE);
	file_write(self->threshold, THRESHOLD_FILE);
	resctrl_teardown();
}

TEST_F(mode, open_is_refused)
{
	int cpu = near_cpu(0), log = klog_open();

	SET_MODE(ASSIGNABLE);
	for (int event = OCCUPANCY; event <= TOTAL_BYTES; event++) {
		EXPECT_EQ(-EBUSY, open_task(event, self->w->tid));
		EXPECT_EQ(-EBUSY, open_cpu(event, cpu));
		EXPECT_EQ(-EBUSY, open_dir(event, self->cgroup->fd, cpu));
		EXPECT_EQ(-EBUSY, open_group(event | CPU_FILTER, "a", cpu));
	}
	EXPECT_EQ(-EBUSY, open_group(TOTAL_BYTES, "a", cpu));
	EXPECT_EQ(-EBUSY, cgroup_monitor(self->cgroup, "1"));
	EXPECT_EQ(0, pmu_status(ALL_L3S).open);
	EXPECT_LT(0, klog_count(log, "intel_cqm:", "mbm_assign_mode"));

	ASSERT_EQ(0, resctrl_umount());
	EXPECT_EQ(-EBUSY, open_task(TOTAL_BYTES, self->w->tid));
}

TEST_F(mode, R7_group_occupancy_leaves_the_assigned_counter_alone)
{
	int64_t start;
	int fd;

	SET_MODE(ASSIGNABLE);
	ASSERT_EQ(0, assign_total());
	fd = open_group(OCCUPANCY, "a", near_cpu(0));
	worker_fill(self->w, FILL);
	EXPECT_HELD(event_value(fd), FILL);

	worker_stream(self->w, STREAM);
	start = now_ns();
	do {
		EXPECT_NEAR(mon_total("a"), FILL + STREAM);
	} while (nap_since(start) && now_ns() - start < POLL_NS && __test_passed(_metadata));

	SET_MODE(DEFAULT);
	cache_flush();
	worker_fill(self->w, FILL);
	EXPECT_HELD(event_value(fd), FILL);
}

TEST_F(mode, R16_switch_stops_open_monitors)
{
	int cpu = near_cpu(0);
	int fds[] = {
		open_task(TOTAL_BYTES, self->w->tid),
		open_task(OCCUPANCY, self->w->tid),
		open_cpu(TOTAL_BYTES, cpu),
		open_dir(TOTAL_BYTES, self->cgroup->fd, cpu),
		open_group(TOTAL_BYTES, "a", cpu),
		open_group(TOTAL_BYTES | CPU_FILTER, "a", cpu),
	};

	ASSERT_EQ(0, cgroup_monitor(self->cgroup, "1"));
	worker_fill(self->w, FILL);
	for (int i = 0; i < ARRAY_SIZE(fds); i++)
		EXPECT_HELD(event_value(fds[i]), FILL);

	SET_MODE(ASSIGNABLE);
	EXPECT_RMIDS(ALL_L3S, 0);
	EXPECT_LT(0, pmu_status(ALL_L3S).draining);
	EXPECT_HELD(resctrl_value("a", ALL_L3S, OCCUPANCY), FILL);

	ASSERT_EQ(0, assign_total());
	worker_stream(self->w, STREAM);
	EXPECT_NEAR(mon_total("a"), STREAM);

	/* They have missed that stream, so they stay failed. */
	SET_MODE(DEFAULT);
	for (int i = 0; i < ARRAY_SIZE(fds); i++)
		EXPECT_EQ(-EBUSY, event_value(fds[i]));
	EXPECT_EQ(-EBUSY, cgroup_stat(self->cgroup, ALL_L3S, "total_bytes"));
}

TEST_F(mode, R16_counts_are_right_after_a_switch_back)
{
	for (int i = 0; i < 3; i++) {
		int task = open_task(TOTAL_BYTES, self->w->tid);
		int group = open_group(TOTAL_BYTES, "a", near_cpu(0));

		worker_stream(self->w, STREAM);
		EXPECT_NEAR(event_value(task), STREAM);
		EXPECT_NEAR(event_value(group), STREAM);
		EXPECT_NEAR(mon_total("a"), STREAM);
		close(task);
		close(group);

		/* Both switches find the task's cell draining. */
		SET_MODE(ASSIGNABLE);
		SET_MODE(DEFAULT);
		EXPECT_LT(0, pmu_status(ALL_L3S).draining);
		EXPECT_NONE_OF(mon_total("a"), STREAM);
	}
}

TEST_F(mode, cells_drain_without_counters)
{
	int fd = open_task(OCCUPANCY, self->w->tid);

	/* AMD's default is a few lines, and no flush evicts those that the kernel keeps hot. */
	ASSERT_EQ(0, file_write("262144", THRESHOLD_FILE));
	worker_fill(self->w, FILL);
	EXPECT_HELD(event_value(fd), FILL);
	SET_MODE(ASSIGNABLE);
	EXPECT_LT(0, pmu_status(ALL_L3S).draining);
	cache_flush();
	EXPECT_TRUE(eventually(!pmu_status(ALL_L3S).draining));
}

CQM_TEST_MAIN
