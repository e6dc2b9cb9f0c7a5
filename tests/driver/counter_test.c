// SPDX-License-Identifier: GPL-2.0
/* Counters that wrap, need a correction, or report an error. */
#include <cpuid.h>

#include "emulated.h"

/* On a Broadwell with 176 RMIDs, the higher ones count low by this factor. */
#define ERRATUM_RMID	159
#define ERRATUM_FACTOR	1.454334

static long counter_range(void)
{
	unsigned int eax, ebx, ecx, edx;

	if (machine_is_amd())
		return 1LL << 44;
	__cpuid_count(0xf, 1, eax, ebx, ecx, edx);
	return 1LL << (24 + (eax & 0xff));
}

static long peek(int rmid)
{
	return emulator(CHANNEL_PEEK, 0, rmid, CHANNEL_TOTAL);
}

/* Make @counts of traffic appear at once. Returns it in bytes. */
static long advance(int rmid, long counts)
{
	emulator(CHANNEL_ADVANCE, 0, rmid, counts);
	return counts * pmu_cap("resolution");
}

/* Two members of group "a" in L3 0: one on an RMID of ours, one on the group's. */
FIXTURE(counter) {
	struct worker *watched, *unwatched;
	struct cgroup *cgroup;
	int our_rmid, group_rmid;
	int total, local, group;
};

FIXTURE_SETUP(counter)
{
	resctrl_setup_mounted(_metadata);
	self->watched = group_worker("a", near_cpu(0));
	self->unwatched = group_worker("a", near_cpu(0));
	self->cgroup = cgroup_around(self->watched);
	ASSERT_EQ(0, cgroup_monitor(self->cgroup, "1"));
	self->total = open_task(TOTAL_BYTES, self->watched->tid);
	self->local = open_task(LOCAL_BYTES, self->watched->tid);
	self->group = open_group(TOTAL_BYTES, "a", near_cpu(0));
	self->our_rmid = worker_rmid(self->watched);
	self->group_rmid = worker_rmid(self->unwatched);
}

FIXTURE_TEARDOWN_PARENT(counter)
{
	emulator(CHANNEL_ERROR, CHANNEL_ALL, CHANNEL_ALL, 0);
	resctrl_teardown();
}

static void expect_totals(struct __test_metadata *_metadata, FIXTURE_DATA(counter) * self,
			  long ours, long theirs)
{
	EXPECT_WITHIN(event_value(self->total), ours, STREAM);
	EXPECT_WITHIN(event_value(self->local), ours, STREAM);
	EXPECT_WITHIN(cgroup_stat(self->cgroup, 0, "total_bytes"), ours, STREAM);
	EXPECT_WITHIN(event_value(self->group), ours + theirs, STREAM);
	EXPECT_WITHIN(mon_total("a"), ours + theirs, STREAM);
}

TEST_F(counter, R1_wraps_between_two_reads)
{
	long brink = counter_range() - STREAM / 2 / pmu_cap("resolution");
	long ours = 0, theirs = 0;

	expect_totals(_metadata, self, 0, 0);
	for (int steps = 3; steps; steps--) {
		ours += advance(self->our_rmid, (brink - peek(self->our_rmid)) / steps);
		theirs += advance(self->group_rmid, (brink - peek(self->group_rmid)) / steps);
		expect_totals(_metadata, self, ours, theirs);
	}
	ours += worker_stream(self->watched, STREAM);
	theirs += worker_stream(self->unwatched, STREAM);
	ASSERT_GT(brink / 2, peek(self->our_rmid));
	ASSERT_GT(brink / 2, peek(self->group_rmid));
	expect_totals(_metadata, self, ours, theirs);
}

TEST_F(counter, R1_error_bit_gives_EIO)
{
	struct worker *bystander = worker_start(near_cpu(0));
	int occupancy = open_task(OCCUPANCY, self->watched->tid);
	int min = open_task(OCCUPANCY_MIN, self->watched->tid);
	int max = open_task(OCCUPANCY_MAX, self->watched->tid);
	int unharmed = open_task(TOTAL_BYTES, bystander->tid);
	long value;

	worker_stream(self->watched, STREAM);
	expect_totals(_metadata, self, STREAM, 0);
	emulator(CHANNEL_ERROR, 0, worker_rmid(self->watched), 1);
	worker_stream(self->watched, STREAM);
	worker_stream(bystander, STREAM);

	EXPECT_EQ(-EIO, event_value(occupancy));
	EXPECT_EQ(-EIO, event_value(self->total));
	EXPECT_EQ(-EIO, event_value(self->local));
	EXPECT_EQ(-EIO, event_value(self->group));
	EXPECT_EQ(-EIO, event_value(min));
	EXPECT_EQ(-EIO, event_value(max));
	for (int event = OCCUPANCY; event <= OCCUPANCY_MAX; event++) {
		EXPECT_EQ(-ENOKEY, cgroup_stat(self->cgroup, 0, event_name(event)));
		EXPECT_LE(0, cgroup_stat(self->cgroup, 1, event_name(event)));
	}
	EXPECT_EQ(-EIO, mon_total("a"));
	EXPECT_NEAR(event_value(unharmed), STREAM);

	/* The data bits of those reads were junk, and must not have got in. */
	emulator(CHANNEL_ERROR, 0, CHANNEL_ALL, 0);
	value = event_value(self->total);
	if (value != -EIO)
		EXPECT_NEAR(value, 2 * STREAM);
	EXPECT_NEAR(mon_total("a"), 2 * STREAM);
}

TEST_F(counter, R7_error_bit_of_the_groups_rmid)
{
	worker_stream(self->watched, STREAM);
	emulator(CHANNEL_ERROR, 0, self->group_rmid, 1);
	EXPECT_EQ(-EIO, event_value(self->group));
	EXPECT_EQ(-EIO, event_value(open_group(OCCUPANCY, "a", near_cpu(0))));
	EXPECT_EQ(-EIO, mon_total("a"));
	EXPECT_NEAR(event_value(self->total), STREAM);
}

FIXTURE(broadwell) {};

FIXTURE_SETUP(broadwell)
{
	ASSERT_EQ(1 << 24, counter_range());
	resctrl_setup(_metadata);
}

FIXTURE_TEARDOWN_PARENT(broadwell)
{
	resctrl_teardown();
}

static long counter_reads(void)
{
	return cpu_stat(near_cpu(0), CHANNEL_CTR_READS) + cpu_stat(near_cpu(1), CHANNEL_CTR_READS);
}

/* Wait until the kernel has read counters of L3 0 by itself, and has finished. */
static void wait_for_sweep(struct __test_metadata *_metadata)
{
	long reads = counter_reads();

	ASSERT_TRUE(eventually(counter_reads() > reads));
	do {
		reads = counter_reads();
		usleep(200000);
	} while (counter_reads() > reads);
}

/* Each step is under half a wrap, so a sweep that began too early does no harm. */
TEST_F(broadwell, R1_many_wraps_with_nobody_reading)
{
	struct worker *w = worker_start(near_cpu(0));
	struct cgroup *cgroup = cgroup_around(w);
	int fd = open_task(TOTAL_BYTES, w->tid);
	long bytes;
	int rmid;

	ASSERT_EQ(0, cgroup_monitor(cgroup, "1"));
	rmid = worker_rmid(w);
	ASSERT_GE(ERRATUM_RMID, rmid);
	bytes = worker_stream(w, STREAM);
	while (bytes < 3 * counter_range() * pmu_cap("resolution")) {
		bytes += advance(rmid, counter_range() * 0.45);
		wait_for_sweep(_metadata);
	}
	EXPECT_WITHIN(event_value(fd), bytes, STREAM);
	EXPECT_WITHIN(cgroup_stat(cgroup, 0, "local_bytes"), bytes, STREAM);
}

/* Have resctrl's groups take the RMIDs that need no correction. */
static void leave_high_rmids(struct __test_metadata *_metadata)
{
	struct worker *w = worker_start(near_cpu(0));
	char name[32];

	ASSERT_EQ(0, resctrl_mount(NULL));
	resctrl_empty_limbo(_metadata);
	for (int i = 0; i < pmu_budget(); i++) {
		sprintf(name, "mon_groups/%d", i);
		ASSERT_TRUE(eventually(!resctrl_mkdir(name)));
	}
	for (int i = 0; i < pmu_budget(); i++) {
		sprintf(name, "mon_groups/%d", i);
		ASSERT_EQ(0, resctrl_enter(name, w->tid));
		if (worker_rmid(w) > ERRATUM_RMID)
			ASSERT_EQ(0, resctrl_rmdir(name));
	}
	ASSERT_TRUE(eventually((cache_flush(),
				rmids_on_loan(near_l3()) == pmu_budget() - ERRATUM_RMID)));
}

TEST_F(broadwell, R1_erratum_factor_on_a_high_rmid)
{
	int total, occupancy, rmid;
	long raw, start;
	struct worker *w;

	leave_high_rmids(_metadata);
	w = worker_start_thread(near_cpu(0));
	total = open_task(TOTAL_BYTES, w->tid);
	occupancy = open_task(OCCUPANCY, w->tid);
	rmid = worker_rmid(w);
	ASSERT_LT(ERRATUM_RMID, rmid);
	worker_fill(w, FILL);
	EXPECT_HELD(event_value(occupancy), FILL);

	/* Making the groups has dirtied lines, and their write-backs are the group's too. */
	worker_stream(w, STREAM - FILL);
	start = mon_total(DEFAULT_GROUP);
	raw = peek(rmid);

	worker_stream(w, STREAM);
	EXPECT_NEAR((peek(rmid) - raw) * pmu_cap("resolution"), STREAM / ERRATUM_FACTOR);
	EXPECT_NEAR(event_value(total), 2 * STREAM);
	EXPECT_NEAR(mon_total(DEFAULT_GROUP) - start, STREAM);
}

/* Only this machine can pseudo-lock. A group gives up its RMID for that. */
TEST_F(broadwell, R7_group_in_pseudo_lock_setup)
{
	struct worker *w = worker_start(near_cpu(0));
	int task = open_task(TOTAL_BYTES, w->tid), group;

	ASSERT_EQ(0, resctrl_mount(NULL));
	group_make("a");
	group = open_group(TOTAL_BYTES, "a", near_cpu(0));
	ASSERT_EQ(0, file_write("pseudo-locksetup\n", RESCTRL_DIR "/a/mode"));
	EXPECT_EQ(-ENODEV, event_value(group));
	EXPECT_EQ(-EINVAL, open_group(TOTAL_BYTES, "a", near_cpu(0)));
	worker_stream(w, STREAM);

	ASSERT_EQ(0, file_write("shareable\n", RESCTRL_DIR "/a/mode"));
	group = open_group(TOTAL_BYTES, "a", near_cpu(0));
	ASSERT_EQ(0, resctrl_enter("a", w->tid));
	worker_stream(w, STREAM);
	EXPECT_NEAR(event_value(group), STREAM);
	EXPECT_NEAR(event_value(task), 2 * STREAM);
}

CQM_TEST_MAIN
