// SPDX-License-Identifier: GPL-2.0
/* AMD has bandwidth counters for only some RMIDs. The driver stays under a cap. */
#include "crowd.h"
#include "emulated.h"

#define CAP_FILE	PMU_DIR "/bandwidth_counters"
#define LOST_FILE	PMU_DIR "/bandwidth_counters_lost"
#define POOL		64	/* in the emulated hardware, and the default cap */
#define BYTES		(topo()->l3_size / 2)

struct probe {
	struct worker *w;
	int fd;
};

/* A new thread on @cpu with an event of its own. It has read BYTES on return. */
static struct probe probe(int event, int cpu)
{
	struct probe probe = { .w = worker_start_thread(cpu) };

	probe.fd = open_task(event, probe.w->tid);
	worker_stream(probe.w, BYTES);
	return probe;
}

static int set_cap(int cap)
{
	char text[16];

	snprintf(text, sizeof(text), "%d\n", cap);
	return file_write(text, CAP_FILE);
}

FIXTURE(pool) {
	long lost;
};

static long counters_lost(void)
{
	return emulator(CHANNEL_POOL_LOST, 0, 0, 0);
}

FIXTURE_SETUP(pool)
{
	resctrl_setup(_metadata);
	ASSERT_EQ(POOL, file_number(CAP_FILE));
	drain(_metadata);
	ASSERT_TRUE(eventually(pmu_status(0).free == POOL - 1));
	/* No RMID has a counter now, as after power-on. */
	emulator(CHANNEL_LOSE, CHANNEL_ALL, CHANNEL_ALL, 0);
	self->lost = counters_lost();
}

FIXTURE_TEARDOWN_PARENT(pool)
{
	EXPECT_EQ(0, set_cap(POOL));
	crowds_kill();
	resctrl_teardown();
}

static long counters_used(void)
{
	return emulator(CHANNEL_POOL_USED, 0, 0, 0);
}

TEST_F(pool, R17_estimates_past_the_cap)
{
	struct probe probes[POOL + 16];

	for (int i = 0; i < ARRAY_SIZE(probes); i++) {
		probes[i] = probe(TOTAL_BYTES | ESTIMATE, near_cpu(0));
		EXPECT_NEAR(event_value(probes[i].fd), BYTES);
	}
	EXPECT_BETWEEN(event_value(probe(OCCUPANCY_MAX, near_cpu(0)).fd),
		       BYTES - topo()->l2_extra, topo()->l3_size);

	for (int i = 0; i < ARRAY_SIZE(probes); i++) {
		worker_stream(probes[i].w, BYTES);
		EXPECT_NEAR(event_value(probes[i].fd), 2 * BYTES);
	}
	EXPECT_EQ(self->lost, counters_lost());
}

/* Run more monitors of @event than @cap. */
static void crowd_in(struct __test_metadata *_metadata, int event, int cap)
{
	for (int i = 0; i < 2 * cap; i++) {
		struct worker *w = worker_start_thread(near_cpu(0));
		int fd = open_task(event, w->tid);

		worker_stream(w, topo()->l2_extra + 16 * KIB);
		EXPECT_LT(0, event_value(fd));
	}
}

TEST_F(pool, R1_occupancy_monitors_count_against_the_cap)
{
	ASSERT_EQ(0, set_cap(8));
	crowd_in(_metadata, OCCUPANCY_MAX, 8);
	EXPECT_GE(8, counters_used());

	ASSERT_EQ(0, set_cap(16));
	crowd_in(_metadata, OCCUPANCY_MAX, 16);
	EXPECT_LT(8, counters_used());
	EXPECT_GE(16, counters_used());
}

TEST_F(pool, R16_resctrl_groups_count_against_the_cap)
{
	ASSERT_EQ(0, set_cap(8));
	ASSERT_EQ(0, resctrl_mount(NULL));
	worker_stream(group_worker("a/mon_groups/m", near_cpu(0)), BYTES);
	worker_stream(group_worker("a", near_cpu(0)), BYTES);
	worker_stream(group_worker("b", near_cpu(0)), BYTES);
	crowd_in(_metadata, TOTAL_MAX, 8);
	EXPECT_GE(8, counters_used());

	/* The cap binds us, not resctrl, which waits only for our RMIDs to drain. */
	for (char name[] = "c"; *name < 'k'; ++*name)
		ASSERT_TRUE(eventually(!resctrl_mkdir(name) || (cache_flush(), false)));
}

/* The hardware does not know that an RMID is free, so new ones would evict the sleeper's. */
TEST_F(pool, R1_sleeper_keeps_its_counter_while_monitors_come_and_go)
{
	struct probe sleeper = probe(TOTAL_BYTES, near_cpu(0));
	struct worker *threads[POOL / 2];
	int fds[POOL / 2];

	EXPECT_NEAR(event_value(sleeper.fd), BYTES);
	for (int i = 0; i < POOL / 2; i++)
		threads[i] = worker_start_thread(near_cpu(0));
	for (int round = 0; round < 3; round++) {
		for (int i = 0; i < POOL / 2; i++) {
			fds[i] = open_task(TOTAL_BYTES, threads[i]->tid);
			worker_stream(threads[i], 64 * KIB);
			EXPECT_LT(0, event_value(fds[i]));
		}
		for (int i = 0; i < POOL / 2; i++)
			close(fds[i]);
		ASSERT_TRUE(eventually(pmu_status(0).open == 1));
		drain(_metadata);
	}
	worker_stream(sleeper.w, BYTES);
	EXPECT_NEAR(event_value(sleeper.fd), 2 * BYTES);
}

/* Which RMID loses its counter is a matter of chance, so look at them all. */
TEST_F(pool, R1_cap_above_the_pool_gives_EIO_but_no_wrong_number)
{
	int64_t seen_lost = file_number(LOST_FILE);
	struct probe probes[POOL + 16];
	int failed = 0;

	ASSERT_EQ(0, set_cap(2 * POOL));
	for (int i = 0; i < ARRAY_SIZE(probes); i++) {
		probes[i] = probe(TOTAL_BYTES, near_cpu(0));
		EXPECT_NEAR(event_value(probes[i].fd), BYTES);
	}
	ASSERT_LT(self->lost, counters_lost());

	for (int i = 0; i < ARRAY_SIZE(probes); i++) {
		int64_t value;

		worker_stream(probes[i].w, BYTES / 2);
		value = event_value(probes[i].fd);
		failed += value == -EIO;
		if (value != -EIO)
			EXPECT_NEAR(value, BYTES + BYTES / 2);
	}
	EXPECT_LE(16, failed);

	seen_lost = file_number(LOST_FILE) - seen_lost;
	EXPECT_LE(failed, seen_lost);
	/* The first read of the default group may find the loss that the fixture made. */
	EXPECT_GE(counters_lost() - self->lost + topo()->nr_l3s, seen_lost);
}

/* Cgroups that run in turn take each other's counters again and again. */
TEST_F(pool, R1_cap_above_the_pool_with_busy_cgroups)
{
	struct crowd crowd = crowd_in_cgroups(cgroup_top("busy"), POOL + 16, near_cpu(0));
	int fds[POOL + 16];

	ASSERT_EQ(0, set_cap(2 * POOL));
	for (int i = 0; i < crowd.nr; i++)
		fds[i] = open_dir(TOTAL_BYTES, cgroup_open(crowd.first[i].cgroup), near_cpu(0));
	crowd_set_bytes(crowd, MIB);

	/* After the first interval, many begin with no counter. */
	for (int interval = 0; interval < 3; interval++) {
		long lost = counters_lost();
		int failed = 0;

		for (int i = 0; i < crowd.nr; i++)
			ASSERT_EQ(0, event_ioctl(fds[i], PERF_EVENT_IOC_RESET, 0));
		crowd_run(crowd, 1);
		crowd_run(crowd, 1);
		ASSERT_LT(lost, counters_lost());

		for (int i = 0; i < crowd.nr; i++) {
			int64_t value = event_value(fds[i]);

			if (value == -EIO)
				failed++;
			else
				EXPECT_NEAR(value, 2 * MIB);
		}
		TH_LOG("%d of %d reads failed", failed, crowd.nr);
	}
}

TEST_F(pool, cap_takes_only_1_to_the_number_of_rmids)
{
	int rmids = pmu_cap("rmids");

	EXPECT_EQ(-EINVAL, set_cap(0));
	EXPECT_EQ(-EINVAL, set_cap(-1));
	EXPECT_EQ(-EINVAL, set_cap(rmids + 1));
	EXPECT_EQ(-EINVAL, file_write("many\n", CAP_FILE));
	EXPECT_EQ(POOL, file_number(CAP_FILE));

	EXPECT_EQ(0, set_cap(rmids));
	EXPECT_EQ(rmids, file_number(CAP_FILE));
	EXPECT_EQ(0, set_cap(1));
	/* That leaves the default group's own RMID. */
	EXPECT_NEAR(event_value(probe(TOTAL_BYTES | ESTIMATE, near_cpu(0)).fd), BYTES);
}

CQM_TEST_MAIN
