// SPDX-License-Identifier: GPL-2.0
/* resctrl behaves as if perf were not there. */
#include <pthread.h>

#include "lib/resctrl_harness.h"

#define MSR_IA32_MBA_THRTL_BASE	0xd50

enum watcher { TASK, CGROUP, CPU, GROUP_ON_CPU };

/* Two members of group "a", of which perf can watch one in each of these ways. */
FIXTURE(part) {
	struct worker *watched, *unwatched;
	struct cgroup *cgroup;
};

FIXTURE_VARIANT(part) {
	enum watcher watcher;
};

FIXTURE_VARIANT_ADD(part, task) { TASK };
FIXTURE_VARIANT_ADD(part, cgroup) { CGROUP };
FIXTURE_VARIANT_ADD(part, cpu) { CPU };
FIXTURE_VARIANT_ADD(part, cpu_filter) { GROUP_ON_CPU };

FIXTURE_SETUP(part)
{
	REQUIRE(pmu_has(TOTAL_BYTES) && pmu_has(LOCAL_BYTES), "both bandwidth events");
	REQUIRE(near_cpu(1) >= 0, "two CPUs in an L3");
	resctrl_setup_mounted(_metadata);
	pin(0, near_cpu(0));
	self->watched = group_worker("a", near_cpu(1));
	self->unwatched = group_worker("a", near_cpu(0));
	self->cgroup = cgroup_around(self->watched);
}

FIXTURE_TEARDOWN_PARENT(part)
{
	resctrl_teardown();
}

static int watch(FIXTURE_DATA(part) * self, enum watcher watcher, int event)
{
	switch (watcher) {
	case TASK:
		return open_task(event, self->watched->tid);
	case CGROUP:
		return open_dir(event, self->cgroup->fd, near_cpu(1));
	case CPU:
		return open_cpu(event, near_cpu(1));
	default:
		return open_group(event | CPU_FILTER, "a", near_cpu(1));
	}
}

static void unwatch(struct __test_metadata *_metadata, int fd)
{
	ASSERT_EQ(0, close(fd));
	ASSERT_TRUE(eventually(!pmu_status(ALL_L3S).open));
}

TEST_F(part, R16_mon_data_has_all_the_bandwidth)
{
	int64_t others = mon_total(DEFAULT_GROUP), before_close;
	int fd = watch(self, variant->watcher, TOTAL_BYTES);

	/* So far the group's own RMID has not run at all. */
	worker_stream(self->watched, STREAM);
	EXPECT_NEAR(mon_total("a"), STREAM);
	worker_stream(self->unwatched, STREAM);
	EXPECT_NEAR(event_value(fd), STREAM);
	before_close = mon_total("a");
	EXPECT_NEAR(before_close, 2 * STREAM);

	unwatch(_metadata, fd);
	EXPECT_LE(before_close, mon_total("a"));
	worker_stream(self->watched, STREAM);
	EXPECT_NEAR(mon_total("a"), 3 * STREAM);
	EXPECT_NEAR(resctrl_value("a", ALL_L3S, LOCAL_BYTES), 3 * STREAM);
	EXPECT_NONE_OF(mon_total(DEFAULT_GROUP) - others, 3 * STREAM);
}

TEST_F(part, R16_mon_data_has_all_the_occupancy)
{
	int fd = watch(self, variant->watcher, OCCUPANCY);

	worker_fill(self->watched, 2 * FILL);
	worker_fill(self->unwatched, FILL);
	EXPECT_HELD(resctrl_value("a", ALL_L3S, OCCUPANCY), 3 * FILL);
	unwatch(_metadata, fd);
	EXPECT_HELD(resctrl_value("a", ALL_L3S, OCCUPANCY), 3 * FILL);
	cache_flush();
	EXPECT_NONE_OF(resctrl_value("a", ALL_L3S, OCCUPANCY), 3 * FILL);
}

TEST_F(part, R16_bandwidth_never_drops)
{
	int64_t last = 0;
	int fd = -1;

	worker_run(self->watched);
	for (int i = 0; i < 20; i++) {
		int64_t value;

		if (i % 2)
			close(fd);
		else
			fd = watch(self, variant->watcher, TOTAL_BYTES);
		for (int j = 0; j < 2; j++) {
			value = resctrl_value("a", near_l3(), TOTAL_BYTES);
			ASSERT_LE(last, value);
			last = value;
			worker_progress(self->watched, FILL);
		}
	}
	last = worker_stop(self->watched);
	EXPECT_NEAR(mon_total("a"), last);
}

TEST_F(part, R16_closid_and_tasks_do_not_change)
{
	struct worker *w = self->watched;
	uint32_t closid, rmid;
	int fd;

	REQUIRE(msr_present(), "the msr driver");
	closid = worker_closid(w);
	rmid = worker_rmid(w);
	ASSERT_NE(0, closid);

	fd = watch(self, variant->watcher, TOTAL_BYTES);
	ASSERT_LE(0, fd);
	EXPECT_NE(rmid, worker_rmid(w));
	EXPECT_EQ(closid, worker_closid(w));
	EXPECT_TRUE(resctrl_has_task("a", w->tid));
	EXPECT_FALSE(resctrl_has_task(DEFAULT_GROUP, w->tid));
	EXPECT_EQ(rmid, worker_rmid(self->unwatched));

	unwatch(_metadata, fd);
	EXPECT_TRUE(eventually(worker_rmid(w) == rmid));
	EXPECT_EQ(closid, worker_closid(w));
	EXPECT_TRUE(resctrl_has_task("a", w->tid));
}

FIXTURE(beside) {};

FIXTURE_SETUP(beside)
{
	REQUIRE_RESCTRL();
	REQUIRE(pmu_has(TOTAL_BYTES) && pmu_has(LOCAL_BYTES), "both bandwidth events");
	resctrl_setup(_metadata);
}

FIXTURE_TEARDOWN_PARENT(beside)
{
	resctrl_teardown();
}

TEST_F(beside, R16_mon_data_outlasts_our_rmids)
{
	struct worker *w;
	int64_t total;
	int fd;

	ASSERT_EQ(0, resctrl_mount(NULL));
	w = group_worker("a/mon_groups/m", near_cpu(0));
	fd = open_task(TOTAL_BYTES, w->tid);
	worker_stream(w, STREAM);
	total = mon_total("a/mon_groups/m");
	EXPECT_NEAR(total, STREAM);
	unwatch(_metadata, fd);

	/* Somebody else evicts the cell's lines. Then resctrl takes its RMID for a group. */
	worker_stream(worker_start(near_cpu(0)), STREAM);
	for (int i = 0; pmu_status(near_l3()).draining; i++) {
		char name[32];

		snprintf(name, sizeof(name), "mon_groups/%d", i);
		ASSERT_TRUE(eventually(!pmu_status(near_l3()).draining || !resctrl_mkdir(name)));
	}
	EXPECT_RMIDS(ALL_L3S, 0);
	EXPECT_LE(total, mon_total("a/mon_groups/m"));
	EXPECT_NEAR(mon_total("a/mon_groups/m"), STREAM);
	EXPECT_NEAR(mon_total("a"), STREAM);

	/* The next test needs RMIDs, and those groups may have had them all. */
	ASSERT_EQ(0, resctrl_umount());
	ASSERT_EQ(0, resctrl_mount(NULL));
	resctrl_empty_limbo(_metadata);
}

struct race {
	atomic_llong reads, wrong;
	atomic_bool stop;
	int fd;
};

/* From another L3, each read interrupts the CPU that resctrl reads on. */
static void *read_perf(void *arg)
{
	struct race *race = arg;

	pin(0, far_cpu(0));
	while (!race->stop) {
		race->wrong += !within(event_value(race->fd), STREAM, STREAM);
		race->reads++;
	}
	return NULL;
}

/*
 * Both sides select a counter and then read it. A read of ours that came in
 * between would hand resctrl a count that differs by a multiple of STREAM.
 */
TEST_F(beside, R16_tight_loops_keep_to_their_own_counters)
{
	struct worker *big, *small;
	int l3 = near_l3();
	static struct race race;
	pthread_t reader;
	int64_t start;

	REQUIRE_TWO_L3S();
	ASSERT_EQ(0, resctrl_mount(NULL));
	big = group_worker("a", near_cpu(0));
	small = worker_start(near_cpu(0));
	race.fd = open_task(TOTAL_BYTES, small->tid);
	worker_stream(big, 3 * STREAM);
	worker_stream(small, STREAM);

	ASSERT_EQ(0, pthread_create(&reader, NULL, read_perf, &race));
	pin(0, near_cpu(0));
	start = now_ns();
	for (int i = 0; i < 200 || race.reads < 200 || now_ns() - start < 1000000000; i++)
		race.wrong += !within(resctrl_value("a", l3, TOTAL_BYTES), 3 * STREAM, STREAM);
	race.stop = true;
	pthread_join(reader, NULL);
	EXPECT_EQ(0, race.wrong);
}

static int set_mbps(const char *group, int mbps)
{
	char line[32];

	snprintf(line, sizeof(line), "MB:%d=%d\n", near_l3(), mbps);
	return file_write(line, RESCTRL_DIR "/%s/schemata", group);
}

/*
 * Once a second mba_MBps adds a step of delay to a group that is over
 * its limit. Perf has all the traffic of both groups on RMIDs of its own. The
 * one must be throttled all the same, and its steps are the clock. The other
 * would be if its count fell when perf closes, which reads as a huge rate.
 */
TEST_F(beside, R16_mba_controller_sees_all_the_traffic)
{
	uint32_t tight_msr, loose_msr;
	struct worker *tight, *loose;
	int cpu = near_cpu(0), fd;

	REQUIRE(msr_present(), "the msr driver");
	REQUIRE(!resctrl_mount("mba_MBps"), "the mba_MBps controller");
	tight = group_worker("tight", cpu);
	loose = group_worker("loose", cpu);
	tight_msr = MSR_IA32_MBA_THRTL_BASE + worker_closid(tight);
	loose_msr = MSR_IA32_MBA_THRTL_BASE + worker_closid(loose);
	ASSERT_LE(0, open_task(OCCUPANCY, tight->tid));
	fd = open_task(OCCUPANCY, loose->tid);
	ASSERT_LE(0, fd);
	worker_stream(loose, STREAM);
	ASSERT_EQ(0, set_mbps("tight", 2));
	ASSERT_EQ(0, set_mbps("loose", 1000000));

	for (int step = 0; step < 3; step++) {
		uint64_t delay = msr_read(cpu, tight_msr);
		int64_t start = now_ns();

		while (msr_read(cpu, tight_msr) <= delay) {
			worker_stream(tight, MIB);
			ASSERT_EQ(0, msr_read(cpu, loose_msr));
			ASSERT_TRUE(nap_since(start));
		}
		if (!step)
			close(fd);
	}
}

CQM_TEST_MAIN
