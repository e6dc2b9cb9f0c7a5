// SPDX-License-Identifier: GPL-2.0
/*
 * The figures that perf stat prints at its end, for targets that were warm
 * before it and still run after it. perf stays in the last L3, and they in the first.
 */
#include <limits.h>

#include "judge.h"
#include "perf_stat.h"

#define EVENT		"-e intel_cqm/llc_occupancy/"
#define MERGED_EVENT	"-e intel_cqm/llc_occupancy,merge=1/"
#define FILTERED_EVENT	"-e intel_cqm/llc_occupancy,cpu_filter=1/"

/* Three of these are within the tolerance. */
#define TURN		(128 * KIB)

/* Two threads that read without end, in a cgroup and in resctrl group "a" */
FIXTURE(final) {
	struct crowd hogs;
	struct cgroup *cgroup;
};

/*
 * perf disables its events before it reads them. Whether the target gets to run
 * in between is a race, so the slow variants make sure that it does.
 */
FIXTURE_VARIANT(final) {
	const char *perf;
	bool slow;
};

FIXTURE_VARIANT_ADD(final, debian) { DEBIAN_PERF };
FIXTURE_VARIANT_ADD(final, patched) { PATCHED_PERF };
FIXTURE_VARIANT_ADD(final, debian_slow) { DEBIAN_PERF, true };
FIXTURE_VARIANT_ADD(final, patched_slow) { PATCHED_PERF, true };

FIXTURE_SETUP(final)
{
	warm_setup(_metadata);
	ASSERT_EQ(0, resctrl_mount(NULL));
	group_make("a");
	self->cgroup = cgroup_top("hog");
	self->hogs = crowd_of_threads(self->cgroup, 2, near_cpu(0));
	member_move(self->hogs.first + 1, near_cpu(1));
	for_each_member(self->hogs)
		ASSERT_EQ(0, resctrl_enter("a", m->tid));
	crowd_set_bytes(self->hogs, TURN);
}

FIXTURE_TEARDOWN_PARENT(final)
{
	crowd_teardown();
}

static int64_t traffic_in_near_l3(void)
{
	return emulator(CHANNEL_PEEK, near_l3(), CHANNEL_ALL, CHANNEL_TOTAL) * resolution();
}

static void await_traffic(struct __test_metadata *_metadata, int64_t bytes)
{
	int64_t goal = traffic_in_near_l3() + bytes;

	ASSERT_TRUE(eventually(traffic_in_near_l3() > goal));
}

static void await_turnover(struct __test_metadata *_metadata)
{
	await_traffic(_metadata, 2 * topo()->l3_size);
}

static const char *control_option(const FIXTURE_VARIANT(final) * variant)
{
	return variant->slow ? PERF_CONTROL : "";
}

static void be_slow(struct __test_metadata *_metadata, const FIXTURE_VARIANT(final) * variant,
		    struct perf_stat *stat)
{
	if (!variant->slow)
		return;
	perf_stat_disable(stat);
	await_turnover(_metadata);
}

/*
 * The kernel reads a target's RMIDs one after another, on one of the hogs' CPUs. A real
 * one takes a microsecond for that, but the host can stop a virtual one for long enough
 * that the other hog moves the whole cache from one RMID to the other. So no hog gets ahead.
 */
static struct crowd in_step;

static void take_turn_in_step(struct member *hog)
{
	for_each_member(in_step) {
		if (turns_taken(alone(m), near_l3()) < turns_taken(alone(hog), near_l3())) {
			/* The emulator takes a spin as the sign to run another CPU. */
			for (int i = 0; i < 16; i++)
				__builtin_ia32_pause();
			return;
		}
	}
	member_take_turn(hog);
}

static void begin_in_step(struct crowd hogs)
{
	in_step = hogs;
	for_each_member(hogs)
		m->instead = take_turn_in_step;
	crowd_begin(hogs, INT_MAX);
}

/* Set the first @nr hogs going, and have perf watch them with @options until @end. */
#define EXPECT_HOGS_SEEN(nr, end, options, ...) do {				\
	struct crowd hogs = crowd_part(self->hogs, 0, nr);			\
	struct perf_stat stat;							\
										\
	begin_in_step(hogs);							\
	await_turnover(_metadata);						\
	stat = perf_stat_start(variant->perf, "", "%s " options,		\
			       control_option(variant), ##__VA_ARGS__);		\
	await_turnover(_metadata);						\
	be_slow(_metadata, variant, &stat);					\
	end(&stat);								\
	crowd_stop(hogs);							\
	EXPECT_NEAR(perf_stat_value(&stat, OCCUPANCY, NULL), true_occupancy(hogs, ALL_L3S)); \
} while (0)

TEST_F(final, R2_process)
{
	EXPECT_HOGS_SEEN(1, perf_stat_finish, EVENT " -p %d", self->hogs.first->tid);
}

TEST_F(final, R2_thread_and_ctrl_c)
{
	EXPECT_HOGS_SEEN(1, perf_stat_interrupt, EVENT " -t %d", self->hogs.first->tid);
}

TEST_F(final, R4_merged_threads)
{
	EXPECT_HOGS_SEEN(2, perf_stat_finish, MERGED_EVENT " -p %d", self->hogs.first->tid);
}

TEST_F(final, R9_cpu)
{
	EXPECT_HOGS_SEEN(1, perf_stat_finish, EVENT " -C %d", near_cpu(0));
}

TEST_F(final, R10_merged_cpus)
{
	EXPECT_HOGS_SEEN(2, perf_stat_finish, MERGED_EVENT " -C %d,%d", near_cpu(0), near_cpu(1));
}

TEST_F(final, R4_cgroup)
{
	EXPECT_HOGS_SEEN(2, perf_stat_finish, EVENT " -a -G cqm-hog");
}

TEST_F(final, R7_task_group)
{
	EXPECT_HOGS_SEEN(2, perf_stat_finish, EVENT " -a -G ../resctrl/a");
}

/* With cpu_filter the group's tasks leave the group's own RMID. */
TEST_F(final, R9_task_group_on_one_cpu)
{
	EXPECT_HOGS_SEEN(1, perf_stat_finish, FILTERED_EVENT " -C %d -G ../resctrl/a", near_cpu(0));
}

/* perf enables this event on exec. The command's child inherits it, and outlives the command. */
TEST_F(final, R5_child_of_the_command)
{
	struct perf_stat stat;
	char prelude[64];

	snprintf(prelude, sizeof(prelude), "cqm_load -c %d &", near_cpu(0));
	stat = perf_stat_start(variant->perf, prelude, "%s " EVENT, control_option(variant));
	await_traffic(_metadata, 2 * STREAM);
	be_slow(_metadata, variant, &stat);
	perf_stat_finish(&stat);
	EXPECT_EQ(0, killpg(stat.pid, SIGKILL));
	/* The shell has left some lines in perf's L3. */
	EXPECT_BETWEEN(perf_stat_value(&stat, OCCUPANCY, NULL), topo()->l3_size,
		       topo()->l3_size + 2 * MIB);
}

/* Debian's perf opens an event on each thread or CPU, and adds them up. */
FIXTURE(unmerged) {};

FIXTURE_SETUP(unmerged)
{
	warm_setup(_metadata);
}

FIXTURE_TEARDOWN_PARENT(unmerged)
{
	crowd_teardown();
}

#define BOTH_EVENTS	"-e intel_cqm/total_bytes/,intel_cqm/llc_occupancy/"
#define GROUP		"-e '{intel_cqm/llc_occupancy_max/,intel_cqm/total_bytes/}'"

/* The least that perf may print as the sum for @crowd. Each fd's own unit of rounding is extra. */
static int64_t least_sum(struct crowd crowd, int l3)
{
	return least_answer(crowd, l3) - rounding(crowd.nr);
}

TEST_F_TIMEOUT(unmerged, R17_2000_busy_threads, 10 * DEADLINE_SEC)
{
	struct crowd threads = crowd_of_threads(NULL, 2000, NEAR_CPUS);
	struct perf_stat stat = perf_stat_start(DEBIAN_PERF, "", BOTH_EVENTS " -p %d",
						threads.first->tid);
	int64_t total, truth, occupancy, before;

	half_write(threads, MIB / 2);
	crowd_run(threads, 1);
	crowd_set_bytes(threads, CHUNK);
	crowd_run(threads, 1);
	before = true_occupancy(threads, near_l3());
	perf_stat_finish(&stat);

	total = perf_stat_value(&stat, TOTAL_BYTES, NULL);
	truth = true_traffic(threads, near_l3()) + stray_traffic(threads, near_l3());
	occupancy = perf_stat_value(&stat, OCCUPANCY, NULL);
	TH_LOG("bandwidth %.2f%% of the truth; occupancy %ld (%s) for %ld", 100.0 * total / truth,
	       occupancy, occupancy < 0 ? "not counted" : "counted", before);
	EXPECT_NEAR(total, truth);
	if (occupancy != -ENODATA)
		EXPECT_FROM_TO(occupancy, least_sum(threads, near_l3()),
			       topo()->l3_size + noise(topo()->l3_size));
}

/* One scan serves a whole group, whatever leads it. */
TEST_F(unmerged, R17_threads_in_groups_that_a_gauge_leads)
{
	struct crowd threads = crowd_of_threads(NULL, 2 * usable_rmids(), NEAR_CPUS);
	struct perf_stat stat = perf_stat_start(DEBIAN_PERF, "", GROUP " -p %d",
						threads.first->tid);
	int64_t total, truth;

	half_write(threads, MIB / 2);
	crowd_run(threads, 1);
	perf_stat_finish(&stat);

	total = perf_stat_value(&stat, TOTAL_BYTES, NULL);
	truth = true_traffic(threads, near_l3()) + stray_traffic(threads, near_l3());
	TH_LOG("bandwidth %.2f%% of the truth", 100.0 * total / truth);
	EXPECT_NEAR(total, truth);
}

/* Each thread's range is narrow by itself, but they add up to most of what the process holds. */
TEST_F(unmerged, R17_threads_share_one_tolerance)
{
	struct crowd threads = crowd_of_threads(NULL, 2 * usable_rmids(), near_cpu(0));
	struct perf_stat stat = perf_stat_start(DEBIAN_PERF, "", EVENT " -p %d",
						threads.first->tid);
	int64_t occupancy, most;

	crowd_set_bytes(threads, MIN(share_of_l3(threads.nr), TOLERANCE / 4 / CHUNK * CHUNK));
	crowd_run(threads, 1);
	most = most_held(threads, near_l3());
	perf_stat_finish(&stat);
	occupancy = perf_stat_value(&stat, OCCUPANCY, NULL);
	TH_LOG("occupancy %ld (%s) for %ld", occupancy, occupancy < 0 ? "not counted" : "counted",
	       true_occupancy(threads, ALL_L3S));
	if (occupancy != -ENODATA)
		EXPECT_FROM_TO(occupancy, least_sum(threads, near_l3()), most);
}

/* CPUs that share an RMID all the time have wide ranges, but their sum has none. */
TEST_F(unmerged, R15_R17_more_cpus_than_rmids)
{
	struct crowd hogs = crowd_of_threads(NULL, topo()->nr_cpus, ANY_CPU);
	int64_t total, occupancy, all = topo()->nr_l3s * topo()->l3_size;
	int64_t slack = topo()->nr_l3s * (widest_answered(topo()->l3_size) + leeway(0));
	struct perf_stat stat;

	ASSERT_LT(usable_rmids(), topo()->nr_cpus);
	stat = perf_stat_start(DEBIAN_PERF, "", BOTH_EVENTS " -a");
	crowd_set_bytes(hogs, STREAM / 4);
	crowd_run(hogs, 4);
	perf_stat_finish(&stat);

	total = perf_stat_value(&stat, TOTAL_BYTES, NULL);
	occupancy = perf_stat_value(&stat, OCCUPANCY, NULL);
	TH_LOG("bandwidth %ld for %ld; occupancy %ld for %ld", total, true_traffic(hogs, ALL_L3S),
	       occupancy, all);
	EXPECT_NEAR(total, true_traffic(hogs, ALL_L3S));
	if (occupancy != -ENODATA)
		EXPECT_FROM_TO(occupancy, all - slack, all + slack);
}

CQM_TEST_MAIN
