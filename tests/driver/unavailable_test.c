// SPDX-License-Identifier: GPL-2.0
/*
 * AMD's bandwidth counters start, and start again, from 0. Only the next read
 * is told so, by the Unavailable bit, and that may be ours or resctrl's.
 */
#include "emulated.h"

#define TOTAL_CONFIG	RESCTRL_DIR "/info/L3_MON/mbm_total_bytes_config"

FIXTURE(first_read) {};

FIXTURE_SETUP(first_read)
{
	resctrl_setup(_metadata);
	/* No RMID has a counter now, as after power-on. */
	emulator(CHANNEL_LOSE, CHANNEL_ALL, CHANNEL_ALL, 0);
}

FIXTURE_TEARDOWN_PARENT(first_read)
{
	resctrl_teardown();
}

TEST_F(first_read, R1_has_the_bytes)
{
	struct worker *w = worker_start(near_cpu(0));
	int total = open_task(TOTAL_BYTES, w->tid);
	int local = open_task(LOCAL_BYTES, w->tid);

	worker_stream(w, STREAM);
	EXPECT_NEAR(event_value(total), STREAM);
	EXPECT_NEAR(event_value(local), STREAM);
}

TEST_F(first_read, R7_rmid_that_never_ran_is_zero)
{
	struct cgroup *cgroup;
	struct events group;
	struct worker *w;

	ASSERT_EQ(0, resctrl_mount(NULL));
	w = group_worker("a", near_cpu(0));
	ASSERT_EQ(0, events_open_group(&group, TOTAL_BYTES, "a"));
	EXPECT_EQ(0, events_value(&group, 1));
	worker_stream(w, STREAM);
	EXPECT_NEAR(events_value(&group, ALL_L3S), STREAM);
	EXPECT_EQ(0, events_value(&group, 1));
	EXPECT_EQ(-ENODATA, resctrl_read("a", "mon_L3_01", TOTAL_BYTES));

	cgroup = cgroup_around(w);
	ASSERT_EQ(0, cgroup_monitor(cgroup, "1"));
	EXPECT_EQ(0, cgroup_stat(cgroup, 1, "total_bytes"));
	worker_move(w, l3_cpu(1, 0));
	worker_stream(w, STREAM);
	EXPECT_NEAR(cgroup_stat(cgroup, 1, "total_bytes"), STREAM);
	EXPECT_NEAR(events_value(&group, 1), STREAM);
}

/* A member of group "a" whose counter has been read once. */
FIXTURE(restart) {
	struct worker *w;
	int task, group;
};

FIXTURE_VARIANT(restart) {
	bool watched;	/* the member is on an RMID of ours, not on the group's */
};

FIXTURE_VARIANT_ADD(restart, our_rmid) { true };
FIXTURE_VARIANT_ADD(restart, group_rmid) { false };

FIXTURE_SETUP(restart)
{
	resctrl_setup_mounted(_metadata);
	self->w = group_worker("a", near_cpu(0));
	self->group = open_group(TOTAL_BYTES, "a", near_cpu(0));
	self->task = variant->watched ? open_task(TOTAL_BYTES, self->w->tid) : self->group;
	worker_stream(self->w, STREAM);
	EXPECT_NEAR(event_value(self->task), STREAM);
	EXPECT_NEAR(mon_total("a"), STREAM);
}

FIXTURE_TEARDOWN_PARENT(restart)
{
	resctrl_teardown();
}

/* The new count stays below the old one, which is what a wrap looks like. */
static void lose_counter(struct worker *w)
{
	emulator(CHANNEL_LOSE, 0, worker_rmid(w), 0);
	worker_stream(w, STREAM / 2);
}

TEST_F(restart, R16_lost_counter_that_we_read_first)
{
	lose_counter(self->w);
	EXPECT_EQ(-EIO, event_value(self->task));
	EXPECT_EQ(-EIO, event_value(self->group));
	EXPECT_NEAR(mon_total("a"), STREAM + STREAM / 2);
	/* The hardware answers again, but nobody knows what was lost. */
	EXPECT_EQ(-EIO, event_value(self->task));
}

TEST_F(restart, R16_lost_counter_that_resctrl_reads_first)
{
	lose_counter(self->w);
	EXPECT_NEAR(mon_total("a"), STREAM + STREAM / 2);
	EXPECT_EQ(-EIO, event_value(self->task));
	EXPECT_EQ(-EIO, event_value(self->group));
}

TEST_F(restart, R1_event_opened_after_the_loss_is_right)
{
	int fd;

	lose_counter(self->w);
	EXPECT_EQ(-EIO, event_value(self->task));
	close(self->task);
	if (variant->watched)
		close(self->group);
	fd = variant->watched ? open_task(TOTAL_BYTES, self->w->tid) :
				open_group(TOTAL_BYTES, "a", near_cpu(0));
	worker_stream(self->w, STREAM);
	EXPECT_NEAR(event_value(fd), STREAM);
}

TEST_F(restart, R17_bounds_and_estimates_fail_too)
{
	static const int configs[] = { TOTAL_MIN, TOTAL_MAX, TOTAL_BYTES | ESTIMATE };
	int fds[ARRAY_SIZE(configs)];

	for (int i = 0; i < ARRAY_SIZE(configs); i++)
		fds[i] = variant->watched ? open_task(configs[i], self->w->tid) :
					    open_group(configs[i], "a", near_cpu(0));
	worker_stream(self->w, STREAM);
	lose_counter(self->w);
	for (int i = 0; i < ARRAY_SIZE(configs); i++)
		EXPECT_EQ(-EIO, event_value(fds[i]));
}

TEST_F(restart, R14_cqm_stat_counts_the_loss_and_counts_on)
{
	static const char * const keys[] = {
		"total_bytes_min", "total_bytes_max", "total_bytes_estimate",
		"local_bytes_estimate",
	};
	struct cgroup *cgroup = cgroup_around(self->w);
	int64_t start[ARRAY_SIZE(keys)], losses;

	ASSERT_EQ(0, cgroup_monitor(cgroup, "1"));
	worker_stream(self->w, STREAM);
	EXPECT_NEAR(cgroup_stat(cgroup, 0, "total_bytes"), STREAM);
	EXPECT_EQ(0, cgroup_stat(cgroup, ALL_L3S, "losses"));

	lose_counter(self->w);
	losses = cgroup_stat(cgroup, 0, "losses");
	EXPECT_LT(0, losses);
	EXPECT_EQ(0, cgroup_stat(cgroup, 1, "losses"));
	for (int i = 0; i < ARRAY_SIZE(keys); i++) {
		start[i] = cgroup_stat(cgroup, 0, keys[i]);
		EXPECT_BETWEEN(start[i], STREAM, STREAM + STREAM / 2);
	}

	worker_stream(self->w, STREAM);
	for (int i = 0; i < ARRAY_SIZE(keys); i++)
		EXPECT_NEAR(cgroup_stat(cgroup, 0, keys[i]) - start[i], STREAM);
	EXPECT_EQ(losses, cgroup_stat(cgroup, 0, "losses"));
	EXPECT_EQ(-ENOKEY, cgroup_stat(cgroup, 0, "total_bytes"));
	EXPECT_EQ(-ENOKEY, cgroup_stat(cgroup, 0, "local_bytes"));
}

TEST_F(restart, R1_reset_ends_the_EIO)
{
	lose_counter(self->w);
	EXPECT_EQ(-EIO, event_value(self->task));
	ASSERT_EQ(0, event_ioctl(self->task, PERF_EVENT_IOC_RESET, 0));
	worker_stream(self->w, STREAM);
	EXPECT_NEAR(event_value(self->task), STREAM);
}

/*
 * Two stretches of traffic with a loss in between, and no read to find the
 * counter running. That takes far less than the second between two sweeps.
 */
static void expect_second_loss_noticed(struct __test_metadata *_metadata, struct worker *w,
				       int rmid, int fd)
{
	int64_t value;

	worker_stream(w, topo()->l3_size);
	worker_settle(w);
	emulator(CHANNEL_LOSE, 0, rmid, 0);
	worker_stream(w, topo()->l3_size);
	value = event_value(fd);
	if (value != -EIO)
		EXPECT_NEAR(value, 2 * topo()->l3_size);
}

/* Returns the RMID, which has no counter until @w runs again. */
static int lose_while_idle(struct worker *w)
{
	int rmid = worker_rmid(w);

	worker_settle(w);
	emulator(CHANNEL_LOSE, 0, rmid, 0);
	return rmid;
}

TEST_F(restart, R1_second_loss_after_a_reset)
{
	int rmid = lose_while_idle(self->w);

	EXPECT_EQ(-EIO, event_value(self->task));
	ASSERT_EQ(0, event_ioctl(self->task, PERF_EVENT_IOC_RESET, 0));
	expect_second_loss_noticed(_metadata, self->w, rmid, self->task);
}

TEST_F(restart, R1_second_loss_after_a_late_open)
{
	struct cgroup *cgroup = cgroup_around(self->w);
	int rmid, fd;

	close(self->task);
	if (variant->watched) {
		close(self->group);
		ASSERT_EQ(0, cgroup_monitor(cgroup, "1"));
		worker_stream(self->w, STREAM);
		EXPECT_NEAR(cgroup_stat(cgroup, 0, "total_bytes"), STREAM);
	}
	rmid = lose_while_idle(self->w);
	fd = variant->watched ? open_dir(TOTAL_BYTES, cgroup->fd, near_cpu(0)) :
				open_group(TOTAL_BYTES, "a", near_cpu(0));
	expect_second_loss_noticed(_metadata, self->w, rmid, fd);
}

TEST_F(restart, R16_write_to_mbm_config)
{
	struct worker *elsewhere = worker_start(far_cpu(0)), *later = worker_start(near_cpu(0));
	int unharmed = open_task(TOTAL_BYTES, elsewhere->tid), fresh;

	REQUIRE(!access(TOTAL_CONFIG, F_OK), "configurable bandwidth events");
	worker_stream(elsewhere, STREAM);
	EXPECT_NEAR(event_value(unharmed), STREAM);

	/* resctrl leaves the hardware alone if the mask is the same. */
	ASSERT_EQ(0, file_write("0=0x7f\n", TOTAL_CONFIG));
	worker_stream(self->w, STREAM);
	EXPECT_NEAR(event_value(self->task), 2 * STREAM);

	ASSERT_EQ(0, file_write("0=0x3f\n", TOTAL_CONFIG));
	worker_stream(self->w, STREAM);
	EXPECT_NEAR(mon_total("a"), STREAM);
	EXPECT_EQ(-EIO, event_value(self->task));
	EXPECT_EQ(-EIO, event_value(self->group));
	EXPECT_NEAR(event_value(unharmed), STREAM);

	ASSERT_EQ(0, file_write("0=0x7f\n", TOTAL_CONFIG));
	fresh = open_task(TOTAL_BYTES, later->tid);
	worker_stream(later, STREAM);
	EXPECT_NEAR(event_value(fresh), STREAM);
}

CQM_TEST_MAIN
