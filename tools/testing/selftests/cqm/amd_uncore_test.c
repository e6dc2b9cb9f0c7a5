// SPDX-License-Identifier: GPL-2.0
/*
 * The L3 counters of AMD's uncore PMU, which count only the threads in a mask.
 * An event that gives no mask must get them all. Also, our events in a group
 * with one of these.
 */
#include <linux/const.h>

#include "lib/harness.h"
#include "lib/processor.h"

#define UNCORE_DIR	"/sys/devices/amd_l3"
#define LINE_SIZE	64

#define ACCESSES	0xff04
#define MISSES		0x0104
#define THREADMASK(m)	((uint64_t)(m) << 56)
#define SLICEMASK(m)	((uint64_t)(m) << 48)	/* family 17h */
#define COREID(n)	((uint64_t)(n) << 42)	/* family 19h */
#define ENALLSLICES	_BITULL(46)		/* family 19h */

/* Of the six counters; an event that had to take turns would miss traffic. */
#define BATCH		4
#define BYTES		(2 * topo()->l3_size)

FIXTURE(uncore) {
	struct worker *w;
	bool has_coreid;
};

FIXTURE_SETUP(uncore)
{
	REQUIRE(!access(UNCORE_DIR, F_OK), "the amd_l3 PMU");
	REQUIRE(!geteuid(), "root");
	self->has_coreid = !access(UNCORE_DIR "/format/coreid", F_OK);
	self->w = worker_start(far_cpu(0));
}

FIXTURE_TEARDOWN(uncore)
{
	workers_kill();
}

/* The PMU moves the event to the CPU that it has chosen for @cpu's L3. */
static int open_uncore(uint64_t config, int cpu)
{
	struct perf_event_attr attr = clock_attr();

	attr.type = file_number(UNCORE_DIR "/type");
	attr.config = config;
	return event_open(&attr, -1, cpu, -1, 0);
}

static int64_t close_in_bytes(int fd)
{
	int64_t lines = event_value(fd);

	close(fd);
	return lines < 0 ? lines : lines * LINE_SIZE;
}

/* What @config counts of the BYTES that @w reads on @cpu. */
static int64_t count(uint64_t config, struct worker *w, int cpu)
{
	int fd;

	worker_move(w, cpu);
	fd = open_uncore(config, cpu);
	worker_stream(w, BYTES);
	return close_in_bytes(fd);
}

TEST_F(uncore, R15_no_mask_counts_every_cpu)
{
	for (int i = 0; i < topo()->nr_cpus; i++) {
		int cpu = topo()->cpus[i];
		int accesses = open_uncore(ACCESSES, cpu);

		EXPECT_NEAR(count(MISSES, self->w, cpu), BYTES);
		/* Everybody's hits come on top. */
		EXPECT_LE(BYTES - margin(BYTES), close_in_bytes(accesses))
			TH_LOG("on CPU %d", cpu);
	}
}

TEST_F(uncore, R15_other_l3s_count_nothing)
{
	int fd;

	REQUIRE_TWO_L3S();
	fd = open_uncore(MISSES, near_cpu(0));
	EXPECT_NEAR(count(MISSES, self->w, far_cpu(0)), BYTES);
	EXPECT_NONE_OF(close_in_bytes(fd), BYTES);
}

/* The event for the @nth thread of an L3. */
static uint64_t misses_of(bool has_coreid, int nth)
{
	if (has_coreid)
		return MISSES | COREID(nth / 2) | THREADMASK(1 << nth % 2) | ENALLSLICES;
	return MISSES | THREADMASK(1 << nth);
}

/* CPU numbers do not tell which thread of the L3 a CPU is, so try every mask. */
TEST_F(uncore, R15_one_mask_counts_each_thread)
{
	int threads = self->has_coreid ? 16 : 8;
	bool taken[16] = {};

	for (int i = 0; far_cpu(i) >= 0 && i < threads; i++) {
		int matches = 0;

		worker_move(self->w, far_cpu(i));
		for (int first = 0; first < threads; first += BATCH) {
			int fd[BATCH];

			for (int j = 0; j < BATCH; j++)
				fd[j] = open_uncore(misses_of(self->has_coreid, first + j),
						    far_cpu(i));
			worker_stream(self->w, BYTES);
			for (int j = 0; j < BATCH; j++) {
				int64_t bytes = close_in_bytes(fd[j]);

				if (within(bytes, 0, BYTES))
					continue;
				EXPECT_NEAR(bytes, BYTES);
				EXPECT_FALSE(taken[first + j]);
				taken[first + j] = true;
				matches++;
			}
		}
		EXPECT_EQ(1, matches)
			TH_LOG("on CPU %d", far_cpu(i));
	}
}

TEST_F(uncore, R15_17h_slicemask_keeps_every_thread)
{
	REQUIRE(!self->has_coreid, "family 17h");
	for (int i = 0; far_cpu(i) >= 0; i++)
		EXPECT_NEAR(count(MISSES | SLICEMASK(0x3), self->w, far_cpu(i)), BYTES / 2);
}

TEST_F(uncore, R15_19h_ignores_coreid_without_threadmask)
{
	REQUIRE(self->has_coreid, "family 19h");
	for (int i = 0; far_cpu(i) >= 0; i++)
		EXPECT_NEAR(count(MISSES | COREID(1), self->w, far_cpu(i)), BYTES);
}

/* The core moves the whole group when the PMU's CPU goes, and its times go on. */
TEST_F(uncore, R15_our_event_fails_when_its_group_has_moved)
{
	struct perf_event_attr attr = event_attr(TOTAL_BYTES | MERGE(1));
	int cpu = far_cpu(0), moved = -EINVAL, fresh;

	REQUIRE_MIXED_GROUPS();
	REQUIRE(pmu_present() && far_cpu(1) >= 0 && cpu_can_unplug(cpu), "CPU hotplug");
	pin(0, near_cpu(0));
	/* Only on the PMU's own CPU can the two form a group. */
	for (int i = 0; moved == -EINVAL && far_cpu(i) >= 0; i++) {
		cpu = far_cpu(i);
		moved = event_open(&attr, -1, cpu, open_uncore(MISSES, cpu), 0);
	}
	ASSERT_LE(0, event_value(moved));
	ASSERT_LE(0, open_cpu(attr.config, far_cpu(cpu == far_cpu(0))));

	ASSERT_EQ(0, cpu_set_online(cpu, false));
	ASSERT_EQ(0, cpu_set_online(cpu, true));
	EXPECT_EQ(-ENODEV, event_value(moved));

	/* A new fd does not share the failure of the set that it would have joined. */
	fresh = open_cpu(attr.config, cpu);
	close(moved);
	worker_move(self->w, cpu);
	worker_stream(self->w, STREAM);
	EXPECT_NEAR(event_value(fresh), STREAM);
}

CQM_TEST_MAIN
