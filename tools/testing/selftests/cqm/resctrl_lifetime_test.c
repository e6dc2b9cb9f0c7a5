// SPDX-License-Identifier: GPL-2.0
/* resctrl's mount and its groups come and go while events are open. */
#include "lib/resctrl_harness.h"

FIXTURE(lifetime) {};

FIXTURE_SETUP(lifetime)
{
	REQUIRE_BANDWIDTH();
	resctrl_setup_mounted(_metadata);
}

FIXTURE_TEARDOWN_PARENT(lifetime)
{
	resctrl_teardown();
	/* Some tests give every RMID to a group, and they must come back. */
	EXPECT_TRUE(eventually(few_in_limbo()));
}

TEST_F(lifetime, R16_events_outlive_mounts)
{
	struct worker *w = worker_start(near_cpu(0));
	struct cgroup *cgroup = cgroup_around(w);
	int task, contained, cpu;

	pin(0, far_cpu(0));
	ASSERT_EQ(0, resctrl_umount());
	task = open_task(TOTAL_BYTES, w->tid);
	contained = open_dir(TOTAL_BYTES, cgroup->fd, near_cpu(0));
	cpu = open_cpu(TOTAL_BYTES, near_cpu(0));
	ASSERT_EQ(0, cgroup_monitor(cgroup, "1"));

	for (int i = 0; i < 2; i++) {
		int64_t start;

		worker_stream(w, STREAM);
		ASSERT_EQ(0, resctrl_mount(NULL));
		start = mon_total(DEFAULT_GROUP);
		EXPECT_NONE_OF(start, STREAM);
		worker_stream(w, STREAM);
		EXPECT_NEAR(mon_total(DEFAULT_GROUP) - start, STREAM);

		ASSERT_EQ(0, resctrl_mkdir("a"));
		ASSERT_EQ(0, resctrl_enter("a", w->tid));
		worker_stream(w, STREAM);
		EXPECT_NEAR(mon_total("a"), STREAM);
		ASSERT_EQ(0, resctrl_umount());
	}
	EXPECT_NEAR(event_value(task), w->bytes);
	EXPECT_NEAR(event_value(contained), w->bytes);
	EXPECT_NEAR(event_value(cpu), w->bytes);
	EXPECT_NEAR(cgroup_stat(cgroup, ALL_L3S, "total_bytes"), w->bytes);
}

TEST_F(lifetime, R11_running_task_outlives_its_groups)
{
	struct worker *w = group_worker("a/mon_groups/m", far_cpu(0));
	int task = open_task(TOTAL_BYTES, w->tid);
	int64_t bytes;

	pin(0, near_cpu(0));
	worker_run(w);
	worker_progress(w, STREAM / 2);
	ASSERT_EQ(0, resctrl_rmdir("a/mon_groups/m"));
	worker_progress(w, STREAM / 2);
	ASSERT_EQ(0, resctrl_rmdir("a"));
	worker_progress(w, STREAM / 2);
	ASSERT_EQ(0, resctrl_mkdir("b"));
	ASSERT_EQ(0, resctrl_enter("b", w->tid));
	worker_progress(w, STREAM / 2);
	ASSERT_EQ(0, resctrl_umount());
	worker_progress(w, STREAM / 2);
	bytes = worker_stop(w);
	EXPECT_NEAR(event_value(task), bytes);
}

TEST_F(lifetime, R11_occupancy_outlives_the_group)
{
	struct worker *w = group_worker("a", near_cpu(0));
	int task = open_task(OCCUPANCY, w->tid);

	pin(0, far_cpu(0));
	worker_fill(w, FILL);
	ASSERT_EQ(0, resctrl_rmdir("a"));
	worker_fill(w, FILL);
	EXPECT_HELD(event_value(task), 2 * FILL);
	ASSERT_EQ(0, resctrl_umount());
	EXPECT_HELD(event_value(task), 2 * FILL);
}

/* Every kind of event on one group. */
struct watchers {
	int fd[3];
};

static struct watchers watch(const char *group)
{
	return (struct watchers) {{
		open_group(OCCUPANCY, group, near_cpu(0)),
		open_group(TOTAL_BYTES, group, near_cpu(0)),
		open_group(TOTAL_BYTES | CPU_FILTER, group, near_cpu(0)),
	}};
}

/* How many of them fail with @err, or succeed if it is 0. */
static int reading(const struct watchers *watchers, int err)
{
	struct reading unused;
	int count = 0;

	for (int i = 0; i < ARRAY_SIZE(watchers->fd); i++)
		count += event_read(watchers->fd[i], &unused) == -err;
	return count;
}

TEST_F(lifetime, R7_removed_group_reads_ENODEV)
{
	struct worker *w = group_worker("a/mon_groups/m", near_cpu(0));
	struct watchers control, first, second;

	group_make("a/mon_groups/n");
	control = watch("a");
	first = watch("a/mon_groups/m");
	second = watch("a/mon_groups/n");
	worker_stream(w, FILL);
	EXPECT_EQ(3, reading(&first, 0));

	ASSERT_EQ(0, resctrl_rmdir("a/mon_groups/m"));
	EXPECT_EQ(3, reading(&first, ENODEV));
	EXPECT_EQ(3, reading(&second, 0));
	EXPECT_EQ(3, reading(&control, 0));

	ASSERT_EQ(0, resctrl_rmdir("a"));
	EXPECT_EQ(3, reading(&second, ENODEV));
	EXPECT_EQ(3, reading(&control, ENODEV));

	/* The name alone does not make it the same group. */
	w = group_worker("a/mon_groups/m", near_cpu(0));
	second = watch("a/mon_groups/m");
	worker_stream(w, STREAM);
	EXPECT_EQ(3, reading(&first, ENODEV));
	EXPECT_EQ(3, reading(&control, ENODEV));
	EXPECT_NEAR(event_value(second.fd[1]), STREAM);
	EXPECT_NEAR(event_value(second.fd[2]), STREAM);
}

TEST_F(lifetime, R7_fd_of_a_removed_group_counts_nothing)
{
	int64_t err;
	int dir;

	group_make("a");
	dir = resctrl_open("a");
	ASSERT_LE(0, dir);
	ASSERT_EQ(0, resctrl_rmdir("a"));
	err = event_value(open_dir(TOTAL_BYTES, dir, near_cpu(0)));
	EXPECT_TRUE(err == -ENODEV || err == -EBADF)
		TH_LOG("got %lld", (long long)err);
}

TEST_F(lifetime, R7_open_events_do_not_block_umount)
{
	struct worker *w = group_worker("a", near_cpu(0));
	struct watchers root = watch(DEFAULT_GROUP), control = watch("a"), again;

	worker_stream(w, FILL);
	EXPECT_EQ(3, reading(&root, 0));
	ASSERT_EQ(0, resctrl_umount());
	EXPECT_EQ(3, reading(&root, ENODEV));
	EXPECT_EQ(3, reading(&control, ENODEV));

	ASSERT_EQ(0, resctrl_mount(NULL));
	again = watch(DEFAULT_GROUP);
	worker_stream(w, STREAM);
	EXPECT_EQ(3, reading(&root, ENODEV));
	EXPECT_EQ(3, reading(&control, ENODEV));
	EXPECT_NEAR(event_value(again.fd[1]), STREAM);
	EXPECT_NEAR(event_value(again.fd[2]), STREAM);
}

/* mon_data forgets a removed monitor group. An event's bandwidth never decreases. */
TEST_F(lifetime, R7_control_group_keeps_the_bytes_of_a_removed_child)
{
	struct worker *w = group_worker("a/mon_groups/m", near_cpu(0));
	struct worker *watched = group_worker("a/mon_groups/m", near_cpu(0));
	int control = open_group(TOTAL_BYTES, "a", near_cpu(0));

	ASSERT_LE(0, open_task(TOTAL_BYTES, watched->tid));
	worker_stream(w, STREAM);
	worker_stream(watched, STREAM);
	ASSERT_EQ(0, resctrl_rmdir("a/mon_groups/m"));
	EXPECT_NEAR(event_value(control), 2 * STREAM);
	worker_stream(watched, STREAM);
	EXPECT_NEAR(event_value(control), 3 * STREAM);
	EXPECT_NEAR(mon_total("a"), STREAM);
}

/* Each control group gets the bytes of the time for which it was the parent. */
static void move_group(struct __test_metadata *_metadata, uint64_t config)
{
	struct worker *w = group_worker("a/mon_groups/m", near_cpu(0));
	int from, to, moved;

	group_make("b");
	from = open_group(config, "a", near_cpu(0));
	to = open_group(config, "b", near_cpu(0));
	moved = open_group(config, "a/mon_groups/m", near_cpu(0));

	worker_stream(w, STREAM);
	ASSERT_EQ(0, resctrl_rename("a/mon_groups/m", "b/mon_groups/n"));
	worker_stream(w, 2 * STREAM);
	EXPECT_NEAR(event_value(from), STREAM);
	EXPECT_NEAR(event_value(to), 2 * STREAM);
	EXPECT_NEAR(mon_total("b/mon_groups/n"), 3 * STREAM);

	ASSERT_EQ(0, resctrl_rmdir("a"));
	EXPECT_NEAR(event_value(moved), 3 * STREAM);
}

TEST_F(lifetime, R7_monitor_group_moves)
{
	move_group(_metadata, TOTAL_BYTES);
}

TEST_F(lifetime, R9_monitor_group_moves_under_cpu_filter)
{
	move_group(_metadata, TOTAL_BYTES | CPU_FILTER);
}

/* Wait until no RMID is in limbo, and return how many resctrl has left. */
static int spare_rmids(struct __test_metadata *_metadata)
{
	int spare = pmu_cap("rmids") - 1;

	REQUIRE(pmu_budget() == spare, "a bandwidth counter for each RMID");
	REQUIRE(machine_nodes_per_l3() == 1, "Sub-NUMA clustering to be off");
	resctrl_empty_limbo(_metadata);
	return spare;
}

/* Make monitor groups until mkdir fails, which must be for an RMID that holds lines. */
static int make_all_groups(struct __test_metadata *_metadata)
{
	char name[32];
	int made, err;

	for (made = 0;; made++) {
		snprintf(name, sizeof(name), "mon_groups/%d", made);
		err = resctrl_mkdir(name);
		if (err)
			break;
	}
	EXPECT_EQ(-EBUSY, err);
	return made;
}

TEST_F(lifetime, R16_mkdir_gets_every_rmid_that_holds_little)
{
	int spare = spare_rmids(_metadata);
	struct worker *w = worker_start(near_cpu(0)), *late = worker_start(near_cpu(0));
	int fd = open_task(TOTAL_BYTES | ESTIMATE, w->tid), other;

	worker_stream(w, STREAM);
	EXPECT_EQ(spare - 1, make_all_groups(_metadata));

	/* No RMID is left for a second monitor, but it counts. */
	other = open_task(TOTAL_BYTES | ESTIMATE, late->tid);
	worker_stream(late, STREAM);
	worker_stream(w, STREAM);
	EXPECT_NEAR(event_value(other), STREAM);
	EXPECT_NEAR(event_value(fd), 2 * STREAM);

	/* That follows once its lines are gone, although a monitor is still open. */
	close(fd);
	worker_stream(w, STREAM);
	EXPECT_TRUE(eventually(!resctrl_mkdir("mon_groups/last")));
}

TEST_F(lifetime, R16_next_owner_of_an_rmid_starts_from_zero)
{
	struct worker *w;
	int task, group;

	spare_rmids(_metadata);
	w = group_worker("mon_groups/old", near_cpu(0));
	group = open_group(TOTAL_BYTES, "mon_groups/old", near_cpu(0));
	task = open_task(TOTAL_BYTES, w->tid);
	worker_stream(w, STREAM);
	make_all_groups(_metadata);

	/* The group's RMID comes back. The task keeps the one that holds its lines. */
	ASSERT_EQ(0, resctrl_rmdir("mon_groups/old"));
	ASSERT_TRUE(eventually(!resctrl_mkdir("mon_groups/new")));
	EXPECT_NONE_OF(mon_total("mon_groups/new"), FILL);
	EXPECT_NONE_OF(resctrl_value("mon_groups/new", ALL_L3S, OCCUPANCY), 4 * FILL);
	EXPECT_EQ(-ENODEV, event_value(group));
	EXPECT_NEAR(event_value(task), STREAM);
}

CQM_TEST_MAIN
