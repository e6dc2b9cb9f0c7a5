// SPDX-License-Identifier: GPL-2.0
/* The module gives way while resctrl monitors, and resumes after an umount. */
#include "judge.h"
#include "module.h"

static void mount_resctrl(struct __test_metadata *_metadata)
{
	ASSERT_EQ(0, resctrl_mount(NULL));
	ASSERT_TRUE(eventually(has_given_way()));
}

/* An earlier test's RMIDs leave resctrl's limbo within a second. */
static void make_group(struct __test_metadata *_metadata, const char *group)
{
	ASSERT_TRUE(eventually(!resctrl_mkdir(group)));
}

/* Make groups until one has @rmid, and leave @w in it. Returns its name. */
static const char *join_group_with(struct __test_metadata *_metadata, struct worker *w,
				   uint32_t rmid)
{
	int made = 0;

	ASSERT_NE(0, rmid);
	do {
		make_group(_metadata, group_name(made));
		ASSERT_EQ(0, resctrl_enter(group_name(made++), w->tid));
	} while (RMID_OF(worker_pqr(w)) != rmid);
	return group_name(made - 1);
}

static void expect_new_events_count(struct __test_metadata *_metadata, struct worker *w)
{
	int occupancy, total;

	ASSERT_TRUE(eventually(!has_given_way()));
	occupancy = open_task(OCCUPANCY, w->tid);
	total = open_task(TOTAL_BYTES, w->tid);
	worker_fill(w, FILL);
	EXPECT_HELD(event_value(occupancy), FILL);
	worker_stream(w, STREAM);
	EXPECT_NEAR(event_value(total), FILL + STREAM);

	/* resctrl goes on reading the RMIDs in its limbo, once a second. That is no mount. */
	usleep(THREE_POLLS_NS / 1000);
	EXPECT_NEAR(event_value(total), FILL + STREAM);
	EXPECT_NEAR(event_value(occupancy), topo()->l3_size);
	close(occupancy);
	close(total);
}

/* The worker never sleeps, so no context switch comes to take the module's RMID away. */
TEST_F(module, gives_way_at_a_mount)
{
	int fds[] = {
		open_task(OCCUPANCY, self->w->tid), open_cpu(TOTAL_BYTES, near_cpu(1)),
		open_dir(TOTAL_MAX, self->cgroup->fd, near_cpu(0)),
	};
	int device = device_watch(self->cgroup);

	worker_run(self->w);
	worker_progress(self->w, STREAM);
	ASSERT_TRUE(eventually(RMID_OF(emulator(CHANNEL_PQR, near_cpu(0), 0, 0))));
	mount_resctrl(_metadata);

	for (int i = 0; i < ARRAY_SIZE(fds); i++)
		EXPECT_EQ(END_OF_FILE, event_value(fds[i]));
	for (int i = 0; i < topo()->nr_cpus; i++)
		EXPECT_EQ(0, emulator(CHANNEL_PQR, topo()->cpus[i], 0, 0));
	EXPECT_EQ(-EBUSY, open_task(OCCUPANCY, self->w->tid));
	EXPECT_EQ(-EBUSY, open_cpu(TOTAL_BYTES, near_cpu(0)));
	EXPECT_EQ(-EBUSY, open_dir(TOTAL_BYTES, self->cgroup->fd, near_cpu(0)));
	EXPECT_EQ(-EBUSY, device_watch(self->cgroup));
	EXPECT_EQ(-EBUSY, device_stat(device, self->cgroup, ALL_L3S, "total_bytes"));
	worker_stop(self->w);

	/* The device has missed traffic, so it says nothing until it is asked to start again. */
	ASSERT_EQ(0, resctrl_umount());
	ASSERT_TRUE(eventually(!has_given_way()));
	EXPECT_EQ(-EBUSY, device_stat(device, self->cgroup, ALL_L3S, "total_bytes"));
	ASSERT_EQ(0, ioctl(device, CQM_IOC_WATCH_SUBTREE, self->cgroup->fd));
	worker_stream(self->w, STREAM);
	EXPECT_NEAR(device_stat(device, self->cgroup, ALL_L3S, "total_bytes"), STREAM);
}

TEST_F(module, mon_data_is_right_once_the_cache_has_turned_over)
{
	int fd = open_task(TOTAL_BYTES, self->w->tid);
	struct worker *member = worker_start(near_cpu(1));
	uint32_t ours = RMID_OF(worker_pqr(self->w));
	const char *group;
	int64_t start, own;

	worker_stream(self->w, STREAM);
	EXPECT_NEAR(event_value(fd), STREAM);
	mount_resctrl(_metadata);
	group = join_group_with(_metadata, member, ours);

	/* The event is still open, and its task is in the default group. */
	start = mon_total(DEFAULT_GROUP);
	worker_stream(self->w, STREAM);
	EXPECT_NEAR(mon_total(DEFAULT_GROUP) - start, STREAM);
	EXPECT_NEAR(resctrl_value(DEFAULT_GROUP, near_l3(), OCCUPANCY), topo()->l3_size);
	EXPECT_NONE_OF(resctrl_value(group, near_l3(), OCCUPANCY), FILL);

	own = mon_total(group);
	worker_fill(member, 2 * FILL);
	EXPECT_HELD(resctrl_value(group, near_l3(), OCCUPANCY), 2 * FILL);
	worker_stream(member, STREAM);
	EXPECT_NEAR(mon_total(group) - own, 2 * FILL + STREAM);
}

/* The RMID that the module would take first is left with a full cache of resctrl's lines. */
TEST_F(module, resumes_after_an_umount_and_inherits_no_lines)
{
	struct worker *member = worker_start(near_cpu(1));

	mount_resctrl(_metadata);
	join_group_with(_metadata, member, pmu_cap("rmids") - 1);
	worker_stream(member, STREAM);
	ASSERT_EQ(0, resctrl_umount());
	expect_new_events_count(_metadata, self->w);
}

TEST_F(module, loads_and_unloads_while_resctrl_monitors)
{
	uint64_t pqr;

	ASSERT_TRUE(eventually(!module_unload()));
	ASSERT_EQ(0, resctrl_mount(NULL));
	make_group(_metadata, "a");
	ASSERT_EQ(0, resctrl_enter("a", self->w->tid));
	pqr = worker_pqr(self->w);

	for (int round = 1; round <= 2; round++) {
		ASSERT_EQ(0, module_load());
		EXPECT_EQ(-EBUSY, open_task(TOTAL_BYTES, self->w->tid));
		EXPECT_TRUE(has_given_way());
		EXPECT_EQ(pqr, worker_pqr(self->w));
		worker_stream(self->w, STREAM);
		if (round == 1)
			ASSERT_EQ(0, module_unload());
		EXPECT_NEAR(mon_total("a"), round * STREAM);
	}
	ASSERT_EQ(0, resctrl_umount());
	expect_new_events_count(_metadata, self->w);
}

CQM_TEST_MAIN
