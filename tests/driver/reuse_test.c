// SPDX-License-Identifier: GPL-2.0
/* On a quiet machine, the lines of a closed monitor stay in the cache under its RMIDs. */
#include "judge.h"
#include "perf_stat.h"

#define THREADS		128
#define SHORT_RUN	(128 * KIB)

FIXTURE(quiet) {};

FIXTURE_SETUP(quiet)
{
	warm_setup(_metadata);
}

FIXTURE_TEARDOWN_PARENT(quiet)
{
	crowd_teardown();
}

/* What was in the L2 at the first read may have reached the L3 since. */
#define EXPECT_STILL(value, before) do {					\
	int64_t __before = (before);						\
										\
	EXPECT_BETWEEN(value, __before, __before + topo()->l2_extra);		\
} while (0)

/* Each thread holds less than resctrl's threshold. This needs an RMID for each. */
TEST_F(quiet, R13_R16_closing_a_monitor_takes_nothing_from_another)
{
	struct cgroup *cgroup = cgroup_top("kept");
	struct crowd threads = crowd_of_threads(cgroup, THREADS, near_cpu(0));
	struct crowd next = crowd_of_threads(NULL, THREADS / 2, near_cpu(0));
	int64_t kept, inherited = 0;
	struct perf_stat stat;

	ASSERT_LT(threads.nr + next.nr, 3 * pmu_budget() / 4);
	ASSERT_EQ(0, resctrl_mount(NULL));
	group_make("a");
	for_each_member(threads)
		ASSERT_EQ(0, resctrl_enter("a", m->tid));
	ASSERT_EQ(0, cgroup_monitor(cgroup, "1"));

	stat = perf_stat_start(DEBIAN_PERF, "", "-e intel_cqm/llc_occupancy/ -p %d",
			       threads.first->tid);
	crowd_set_bytes(threads, CHUNK);
	crowd_run(threads, 1);
	judge_exact(_metadata, cgroup, threads);
	judge_group(_metadata, "a", threads, near_l3());
	kept = cgroup_stat(cgroup, near_l3(), "llc_occupancy_min");
	perf_stat_finish(&stat);

	usleep(THREE_POLLS_NS / 1000);
	/* Replacement is not true LRU, so even a quiet cache drops the odd line of theirs. */
	ASSERT_LT(THREADS * CHUNK * 99 / 100, true_cached(threads, near_l3()));
	EXPECT_STILL(cgroup_stat(cgroup, near_l3(), "llc_occupancy_min"), kept);
	judge_exact(_metadata, cgroup, threads);
	judge_group(_metadata, "a", threads, near_l3());

	/* The next users fill no chunk, and there are clean RMIDs for them all. */
	for_each_member(next) {
		int fd = open_task(OCCUPANCY, m->tid);
		int64_t value;

		crowd_run(alone(m), 1);
		value = event_value(fd);
		ASSERT_LE(0, value);
		inherited += value;
	}
	TH_LOG("the cgroup kept %ld of %ld; the next users read %ld",
	       cgroup_stat(cgroup, near_l3(), "llc_occupancy_min"), kept, inherited);
	EXPECT_GT(next.nr * CHUNK / 4, inherited);
	EXPECT_STILL(cgroup_stat(cgroup, near_l3(), "llc_occupancy_min"), kept);
}

/* No reading has shown that they are empty, and rounding can hide more than the tolerance. */
TEST_F(quiet, R17_rmids_that_always_read_zero_come_back)
{
	struct crowd threads = crowd_of_threads(NULL, THREADS / 2, near_cpu(0));
	int fds[THREADS / 2];

	ASSERT_LT(TOLERANCE, threads.nr * resolution());
	for (int i = 0; i < threads.nr; i++)
		fds[i] = open_task(OCCUPANCY, threads.first[i].tid);
	crowd_run(threads, 1);
	emulator(CHANNEL_FLUSH, CHANNEL_ALL, 0, 0);
	ASSERT_EQ(threads.nr, pmu_status(ALL_L3S).used);
	for (int i = 0; i < threads.nr; i++)
		close(fds[i]);

	drain(_metadata);
	EXPECT_TRUE(eventually(pmu_status(near_l3()).free == pmu_budget()));
}

/* Open, read some memory, close. The test measures itself. */
static void short_runs(struct __test_metadata *_metadata, int runs)
{
	int64_t over = 0, under = 0, lost = counters_lost();

	pin(0, near_cpu(0));
	member_inline(near_cpu(0), 0);
	for (int run = 1; run <= runs; run++) {
		int occupancy_fd = open_task(OCCUPANCY, 0);
		int64_t before = channel_stat(near_cpu(0), CHANNEL_FETCHED_KIB);
		int total_fd = open_task(TOTAL_BYTES, 0);
		struct member *m = member_inline(near_cpu(0), SHORT_RUN);
		int64_t value = event_value(occupancy_fd), total = event_value(total_fd);
		/* The hardware charges the task for what an interrupt fetches, too. */
		int64_t fetched = (channel_stat(near_cpu(0), CHANNEL_FETCHED_KIB) - before) * KIB;

		close(occupancy_fd);
		close(total_fd);
		if (run % 100 == 1)
			ASSERT_EQ(SHORT_RUN, true_cached(alone(m), near_l3()));
		EXPECT_FROM_TO(value, SHORT_RUN - TOLERANCE - late_lines(),
			       fetched + OWN_LINES + late_lines());
		EXPECT_FROM_TO(total, SHORT_RUN - resolution(), SHORT_RUN + TOLERANCE);
		ASSERT_TRUE(__test_passed(_metadata))
			TH_LOG("in run %d, where the CPU fetched %ld and the task moved %ld",
			       run, fetched, total);
		over = MAX(over, value - SHORT_RUN);
		under = MAX(under, SHORT_RUN - value);
	}
	TH_LOG("llc_occupancy was up to %lld KiB over and %lld KiB under the %lld KiB read",
	       over / KIB, under / KIB, SHORT_RUN / KIB);
	EXPECT_EQ(lost, counters_lost());
}

/* They are more than AMD's pool, and too few to turn the cache over. */
TEST_F(quiet, R17_70_short_runs)
{
	short_runs(_metadata, 70);
}

/* Each is the oldest monitor, so it may take the last clean RMID, and leaves lines there. */
TEST_F(quiet, R16_short_runs_leave_resctrl_its_reserve)
{
	int rmids = usable_rmids();

	short_runs(_metadata, rmids);
	ASSERT_EQ(0, resctrl_mount(NULL));
	for (int i = 0; i < rmids / 16; i++)
		EXPECT_EQ(0, resctrl_mkdir(group_name(i)));
}

TEST_F(quiet, R17_10000_short_runs)
{
	short_runs(_metadata, 10000);
}

CQM_TEST_MAIN
