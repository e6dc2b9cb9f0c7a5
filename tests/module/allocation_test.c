// SPDX-License-Identifier: GPL-2.0
/*
 * Under rdt=!cmt,!mbmtotal,!mbmlocal resctrl only allocates, and the module counts
 * beside it. Both write IA32_PQR_ASSOC: resctrl for the CLOSID, the module for the RMID.
 */
#include "module.h"

/* resctrl gives out CLOSIDs in order. */
enum { DEFAULT_CLOSID, CLOSID_A, CLOSID_B };

static void mount_with_groups(struct __test_metadata *_metadata)
{
	ASSERT_EQ(0, resctrl_mount(NULL));
	ASSERT_NE(0, access(RESCTRL_DIR "/mon_data", F_OK));
	ASSERT_FALSE(has_given_way());
	group_make("a");
	group_make("b");
}

#define EXPECT_CLOSID(w, closid) do {			\
	uint64_t __pqr = worker_pqr(w);			\
							\
	EXPECT_EQ(closid, CLOSID_OF(__pqr));		\
} while (0)

TEST_F(module, closids_follow_resctrl_at_each_switch)
{
	struct worker *same = worker_start(near_cpu(0)), *other = worker_start(near_cpu(0));
	int fd = open_task(TOTAL_BYTES, self->w->tid);

	mount_with_groups(_metadata);
	ASSERT_EQ(0, resctrl_enter("a", self->w->tid));
	ASSERT_EQ(0, resctrl_enter("a", same->tid));
	ASSERT_EQ(0, resctrl_enter("b", other->tid));
	for (int round = 0; round < 2; round++) {
		worker_begin(self->w, STREAM);
		worker_begin(same, STREAM);
		worker_stream(other, STREAM);
		worker_wait(same);
		worker_wait(self->w);
		EXPECT_CLOSID(self->w, CLOSID_A);
		EXPECT_EQ((uint64_t)CLOSID_A << 32, worker_pqr(same));
		EXPECT_EQ((uint64_t)CLOSID_B << 32, worker_pqr(other));
	}
	EXPECT_NEAR(event_value(fd), 2 * STREAM);
}

static bool runs_in(uint32_t closid)
{
	uint64_t pqr = emulator(CHANNEL_PQR, near_cpu(0), 0, 0);

	return CLOSID_OF(pqr) == closid && RMID_OF(pqr);
}

/* resctrl writes the register from an interrupt, under a task that never sleeps. */
TEST_F(module, a_running_task_changes_class_and_loses_no_bytes)
{
	int fd = open_task(TOTAL_BYTES, self->w->tid);

	worker_run(self->w);
	mount_with_groups(_metadata);
	ASSERT_EQ(0, resctrl_add_cpu("b", near_cpu(0)));
	ASSERT_TRUE(eventually(runs_in(CLOSID_B)));
	worker_progress(self->w, STREAM);
	ASSERT_EQ(0, resctrl_enter("a", self->w->tid));
	ASSERT_TRUE(eventually(runs_in(CLOSID_A)));
	worker_progress(self->w, STREAM);
	ASSERT_EQ(0, resctrl_rmdir("a"));
	ASSERT_TRUE(eventually(runs_in(CLOSID_B)));
	worker_progress(self->w, STREAM);
	ASSERT_EQ(0, resctrl_umount());
	ASSERT_TRUE(eventually(runs_in(DEFAULT_CLOSID)));
	worker_progress(self->w, STREAM);
	worker_stop(self->w);
	EXPECT_NEAR(event_value(fd), self->w->bytes);
}

/* resctrl writes nothing while a CPU stays in one class, so the module never sees it do so. */
TEST_F(module, a_class_from_before_the_load_outlasts_the_unload)
{
	int fd;

	ASSERT_TRUE(eventually(!module_unload()));
	mount_with_groups(_metadata);
	ASSERT_EQ(0, resctrl_add_cpu("b", near_cpu(0)));
	ASSERT_EQ(0, module_load());

	fd = open_task(TOTAL_BYTES, self->w->tid);
	worker_stream(self->w, STREAM);
	EXPECT_CLOSID(self->w, CLOSID_B);
	EXPECT_NEAR(event_value(fd), STREAM);
	close(fd);
	ASSERT_TRUE(eventually(!module_unload()));
	EXPECT_EQ((uint64_t)CLOSID_B << 32, worker_pqr(self->w));
}

TEST_F(module, a_resctrl_group_is_no_target)
{
	mount_with_groups(_metadata);
	EXPECT_EQ(-EBADF, open_group(TOTAL_BYTES, "a", near_cpu(0)));
	EXPECT_EQ(-EBADF, open_group(TOTAL_BYTES, DEFAULT_GROUP, near_cpu(0)));
	EXPECT_TRUE(eventually(!pmu_status(ALL_L3S).open));
}

CQM_TEST_MAIN
