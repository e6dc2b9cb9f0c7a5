// SPDX-License-Identifier: GPL-2.0
/*
 * resctrl's mbm_event mode, in which only an RMID with an assigned counter has
 * a bandwidth count. Events use the counters that resctrl has not assigned.
 */
#include "lib/bounds.h"
#include "lib/resctrl_harness.h"

#define MODE_FILE	RESCTRL_DIR "/info/L3_MON/mbm_assign_mode"
#define FREE_FILE	RESCTRL_DIR "/info/L3_MON/available_mbm_cntrs"
#define FILTER_FILE	RESCTRL_DIR "/info/L3_MON/event_configs/mbm_%s_bytes/event_filter"
#define ASSIGNABLE	"mbm_event\n"
#define DEFAULT		"default\n"

/* Longer than the interval at which the driver polls the counters. */
#define POLL_NS		1500000000LL

static bool modes_have(const char *word)
{
	char text[64];

	return file_read(text, sizeof(text), MODE_FILE) > 0 && strstr(text, word);
}

/* Give @group a counter for its total bandwidth, and none for the local. */
static int assign_total(const char *group)
{
	return file_write("mbm_total_bytes:*=e\n", RESCTRL_DIR "/%s/mbm_L3_assignments", group);
}

/* In the first L3 */
static int free_counters(void)
{
	char text[1024];

	file_read(text, sizeof(text), FREE_FILE);
	return atoi(strchr(text, '=') + 1);
}

/* Make groups, which get two counters each, until at most @left are free. Returns how many. */
static int use_counters(int left)
{
	char name[32];
	int nr = 0;

	while (free_counters() > left) {
		sprintf(name, "mon_groups/%d", nr++);
		if (resctrl_mkdir(name))
			die("cannot make %s", name);
	}
	return nr;
}

static int64_t read_once(const char *group, int event)
{
	char domain[32];

	sprintf(domain, "mon_L3_%02d", near_l3());
	return resctrl_read(group, domain, event);
}

#define SET_MODE(mode)	ASSERT_EQ(0, file_write(mode, MODE_FILE))

/* A worker in group "a" and in a cgroup. */
FIXTURE(mode) {
	struct worker *w;
	struct cgroup *cgroup;
	bool was_assignable;
};

FIXTURE_SETUP(mode)
{
	REQUIRE(pmu_has(OCCUPANCY) && pmu_has(TOTAL_BYTES), "occupancy and bandwidth events");
	resctrl_setup_mounted(_metadata);
	if (!modes_have("mbm_event")) {
		resctrl_teardown();
		REQUIRE(false, "assignable counters");
	}
	self->was_assignable = modes_have("[mbm_event]");
	SET_MODE(DEFAULT);
	self->w = group_worker("a", near_cpu(0));
	self->cgroup = cgroup_around(self->w);
}

FIXTURE_TEARDOWN_PARENT(mode)
{
	/* The mode outlives the mount. */
	if (!resctrl_mounted())
		resctrl_mount(NULL);
	file_write(self->was_assignable ? ASSIGNABLE : DEFAULT, MODE_FILE);
	resctrl_teardown();
}

TEST_F(mode, R16_every_target_counts_beside_mon_data)
{
	int cpu = near_cpu(0), before, fds[2][5];

	SET_MODE(ASSIGNABLE);
	ASSERT_EQ(0, assign_total("a"));
	before = free_counters();
	for (int i = 0; i < 2; i++) {
		int event = i ? LOCAL_BYTES : TOTAL_BYTES;

		fds[i][0] = open_task(event, self->w->tid);
		fds[i][1] = open_cpu(event, cpu);
		fds[i][2] = open_dir(event, self->cgroup->fd, cpu);
		fds[i][3] = open_group(event | CPU_FILTER, "a", cpu);
		fds[i][4] = open_group(event, "a", cpu);
	}
	ASSERT_EQ(0, cgroup_monitor(self->cgroup, "1"));

	worker_stream(self->w, STREAM);
	for (int i = 0; i < 10; i++)
		EXPECT_NEAR(event_value(fds[i / 5][i % 5]), STREAM);
	EXPECT_NEAR(cgroup_stat(self->cgroup, ALL_L3S, "total_bytes"), STREAM);
	EXPECT_NEAR(read_once("a", TOTAL_BYTES), STREAM);
	EXPECT_EQ(before, free_counters());
}

TEST_F(mode, R2_a_task_counts_while_resctrl_is_unmounted)
{
	int fd;

	SET_MODE(ASSIGNABLE);
	ASSERT_EQ(0, resctrl_umount());
	fd = open_task(TOTAL_BYTES, self->w->tid);
	worker_stream(self->w, STREAM);
	EXPECT_NEAR(event_value(fd), STREAM);
}

TEST_F(mode, R7_a_group_counts_whether_or_not_it_has_a_counter)
{
	int fd;

	SET_MODE(ASSIGNABLE);
	fd = open_group(TOTAL_BYTES, "a", near_cpu(0));
	worker_stream(self->w, STREAM);
	ASSERT_EQ(0, assign_total("a"));
	worker_stream(self->w, STREAM);
	EXPECT_NEAR(read_once("a", TOTAL_BYTES), STREAM);
	ASSERT_EQ(0, file_write("mbm_total_bytes:*=_\n", RESCTRL_DIR "/a/mbm_L3_assignments"));
	worker_stream(self->w, STREAM);
	EXPECT_NEAR(event_value(fd), 3 * STREAM);
}

#define CROWD	40

/* Let each of @workers read a FILL, and expect that they have read @rounds of them by now. */
static void run_crowd(struct __test_metadata *_metadata, struct worker **workers, int *fds,
		      int rounds)
{
	for (int i = 0; i < CROWD; i++)
		worker_stream(workers[i], FILL);
	for (int i = 0; i < CROWD; i++)
		EXPECT_NEAR(event_value(fds[i]), rounds * FILL);
}

TEST_F(mode, R16_R17_more_tasks_than_counters_while_resctrl_takes_most)
{
	struct worker *workers[CROWD];
	int fds[CROWD], groups;
	char last[32];

	for (int i = 0; i < CROWD; i++)
		workers[i] = group_worker("a", near_cpu(0));
	cache_flush();
	SET_MODE(ASSIGNABLE);
	ASSERT_EQ(0, assign_total("a"));
	for (int i = 0; i < CROWD; i++)
		fds[i] = open_task(TOTAL_BYTES | ESTIMATE, workers[i]->tid);
	run_crowd(_metadata, workers, fds, 1);

	groups = use_counters(5);
	run_crowd(_metadata, workers, fds, 2);
	EXPECT_NEAR(read_once("a", TOTAL_BYTES), 2 * CROWD * FILL);

	/* Its counter was a cell's until now. */
	sprintf(last, "mon_groups/%d", groups - 1);
	ASSERT_EQ(0, resctrl_enter(last, self->w->tid));
	worker_stream(self->w, STREAM);
	EXPECT_NEAR(read_once(last, TOTAL_BYTES), STREAM);
}

TEST_F(mode, R16_R17_without_counters_a_task_runs_on_its_groups_rmid)
{
	struct bounds total, occupancy;

	SET_MODE(ASSIGNABLE);
	ASSERT_EQ(0, assign_total("a"));
	use_counters(1);
	total = bounds_open(TOTAL_BYTES, self->w->tid);
	occupancy = bounds_open(OCCUPANCY, self->w->tid);
	worker_fill(self->w, FILL);
	EXPECT_BOUNDS(&total, FILL);
	EXPECT_BOUNDS(&occupancy, FILL);
	EXPECT_NEAR(event_value(total.estimate), FILL);
	EXPECT_NEAR(read_once("a", TOTAL_BYTES), FILL);

	/* Counters come free. */
	ASSERT_EQ(0, resctrl_rmdir("mon_groups/0"));
	worker_stream(self->w, STREAM);
	EXPECT_BOUNDS(&total, FILL + STREAM);
	EXPECT_NEAR(read_once("a", TOTAL_BYTES), FILL + STREAM);
}

TEST_F(mode, R7_a_child_group_without_counters_is_not_left_out_in_silence)
{
	int fds[2];

	SET_MODE(ASSIGNABLE);
	ASSERT_EQ(0, file_write("0\n", RESCTRL_DIR "/info/L3_MON/mbm_assign_on_mkdir"));
	fds[0] = open_group(TOTAL_BYTES, "a", near_cpu(0));
	fds[1] = open_group(LOCAL_BYTES, "a", near_cpu(0));
	worker_stream(group_worker("a/mon_groups/m", near_cpu(0)), STREAM);
	for (int i = 0; i < 2; i++)
		EXPECT_EQ(-ENOSPC, event_value(fds[i]));
}

TEST_F(mode, R16_mon_data_misses_nothing_when_it_takes_a_running_tasks_counters)
{
	int fd;

	SET_MODE(ASSIGNABLE);
	use_counters(2);
	pin(0, near_cpu(0));
	ASSERT_EQ(0, resctrl_enter("a", gettid()));
	fd = open_task(OCCUPANCY, gettid());

	/* The last two counters are those of the RMID that runs this. */
	ASSERT_EQ(0, assign_total("a"));
	stream(STREAM);
	close(fd);
	EXPECT_TRUE(eventually(!pmu_status(ALL_L3S).used));
	EXPECT_NEAR(read_once("a", TOTAL_BYTES), STREAM);
}

TEST_F(mode, R7_a_group_that_loses_one_counter_keeps_the_other_count)
{
	int total, local;

	SET_MODE(ASSIGNABLE);
	ASSERT_EQ(0, assign_total("a"));
	total = open_group(TOTAL_BYTES, "a", near_cpu(0));
	local = open_group(LOCAL_BYTES, "a", near_cpu(0));
	worker_stream(self->w, STREAM);
	use_counters(0);
	worker_stream(self->w, STREAM);
	EXPECT_EQ(-ENOSPC, event_value(local));
	EXPECT_NEAR(event_value(total), 2 * STREAM);
}

TEST_F(mode, R16_a_new_filter_applies_to_watched_tasks_too)
{
	int total, local;

	SET_MODE(ASSIGNABLE);
	ASSERT_EQ(0, file_write("mbm_local_bytes:*=e\n", RESCTRL_DIR "/a/mbm_L3_assignments"));
	total = open_task(TOTAL_BYTES, self->w->tid);
	local = open_task(LOCAL_BYTES, self->w->tid);
	worker_stream(self->w, STREAM);

	ASSERT_EQ(0, file_write("dirty_victim_writes_all\n", FILTER_FILE, "local"));
	worker_stream(self->w, STREAM);
	EXPECT_EQ(-EIO, event_value(local));
	EXPECT_NEAR(event_value(total), 2 * STREAM);
	EXPECT_NONE_OF(read_once("a", LOCAL_BYTES), STREAM);
	SET_MODE(DEFAULT);
}

TEST_F(mode, R16_ranges_are_narrow_after_a_new_filter_and_a_change_of_mode)
{
	SET_MODE(ASSIGNABLE);
	ASSERT_EQ(0, file_write("local_reads\n", FILTER_FILE, "total"));
	SET_MODE(DEFAULT);

	for (int i = 0; i < 3; i++) {
		int min = open_task(TOTAL_MIN, self->w->tid);
		int max = open_task(TOTAL_MAX, self->w->tid);
		int held = open_task(OCCUPANCY, self->w->tid);

		worker_fill(self->w, FILL);
		EXPECT_NEAR(event_value(min), FILL);
		EXPECT_NEAR(event_value(max), FILL);
		EXPECT_HELD(event_value(held), FILL);
		close(min);
		close(max);
		close(held);
	}
}

TEST_F(mode, R7_group_occupancy_leaves_the_assigned_counter_alone)
{
	int64_t start;
	int fd;

	SET_MODE(ASSIGNABLE);
	ASSERT_EQ(0, assign_total("a"));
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

TEST_F(mode, R16_a_switch_loses_the_bandwidth_so_far_and_no_occupancy)
{
	int cpu = near_cpu(0), occupancy = open_task(OCCUPANCY, self->w->tid);
	int fds[] = {
		open_task(TOTAL_BYTES, self->w->tid),
		open_cpu(TOTAL_BYTES, cpu),
		open_dir(TOTAL_BYTES, self->cgroup->fd, cpu),
		open_group(TOTAL_BYTES, "a", cpu),
		open_group(TOTAL_BYTES | CPU_FILTER, "a", cpu),
	};

	for (int round = 0; round < 2; round++) {
		cache_flush();
		worker_fill(self->w, FILL);
		SET_MODE(round ? DEFAULT : ASSIGNABLE);
		EXPECT_HELD(event_value(occupancy), FILL);
		for (int i = 0; i < ARRAY_SIZE(fds); i++) {
			int64_t value = event_value(fds[i]);

			EXPECT_TRUE(value == -EIO || value == -ENOSPC);
			ASSERT_EQ(0, event_ioctl(fds[i], PERF_EVENT_IOC_RESET, 0));
		}
		worker_stream(self->w, STREAM);
		for (int i = 0; i < ARRAY_SIZE(fds); i++)
			EXPECT_NEAR(event_value(fds[i]), STREAM);
	}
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

TEST_F(mode, R16_cells_drain_without_counters)
{
	int fd = open_task(OCCUPANCY, self->w->tid);

	worker_fill(self->w, FILL);
	EXPECT_HELD(event_value(fd), FILL);
	SET_MODE(ASSIGNABLE);
	use_counters(1);
	close(fd);
	EXPECT_TRUE(eventually(!pmu_status(ALL_L3S).used));
	EXPECT_HELD(resctrl_value("a", ALL_L3S, OCCUPANCY), FILL);
	cache_flush();
	EXPECT_NONE_OF(resctrl_value("a", ALL_L3S, OCCUPANCY), FILL);
}

CQM_TEST_MAIN
