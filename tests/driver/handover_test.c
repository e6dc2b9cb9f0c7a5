// SPDX-License-Identifier: GPL-2.0
/* How many counters a context switch reads when RMIDs have to change hands. */
#include <sched.h>

#include "judge.h"

#define MAX_READS	3
#define ATTEMPTS	20

/*
 * The test and the members run first in, first out on one CPU, so nothing comes
 * between the end of a turn and the start of the next but the switch.
 */
FIXTURE(queue) {
	struct crowd crowd;
};

FIXTURE_VARIANT(queue) {
	int cgroups;
};

FIXTURE_VARIANT_ADD(queue, of_100) { 100 };
FIXTURE_VARIANT_ADD(queue, of_1000) { 1000 };

static long reads_so_far, most_reads, reading_switches;

static void count_reads(struct member *m)
{
	long reads = channel_stat(m->cpu, CHANNEL_CTR_READS) - reads_so_far;

	most_reads = MAX(most_reads, reads);
	reading_switches += reads > 0;
	member_take_turn(m);
	reads_so_far = channel_stat(m->cpu, CHANNEL_CTR_READS);
}

FIXTURE_SETUP(queue)
{
	struct sched_param fifo = { .sched_priority = 1 };
	struct cgroup *top;

	warm_setup(_metadata);
	pin(0, near_cpu(1));
	top = cgroup_top("queue");
	self->crowd = crowd_in_cgroups(top, variant->cgroups, near_cpu(1));
	for_each_member(self->crowd) {
		ASSERT_EQ(0, sched_setscheduler(m->tid, SCHED_FIFO, &fifo));
		m->instead = count_reads;
		m->bytes = CHUNK;
	}
	ASSERT_EQ(0, cgroup_subtree(top, "1"));
	ASSERT_EQ(0, sched_setscheduler(0, SCHED_FIFO, &fifo));
}

FIXTURE_TEARDOWN_PARENT(queue)
{
	crowd_teardown();
}

static void run_queue(struct crowd crowd)
{
	most_reads = 0;
	reading_switches = 0;
	crowd_begin(crowd, 1);
	reads_so_far = cpu_stat(crowd.first->cpu, CHANNEL_CTR_READS);
	crowd_wait();
}

/* A sweep that interrupts the CPU may spoil an attempt. A fault would spoil them all. */
TEST_F(queue, R17_at_most_three_reads_in_a_switch)
{
	int64_t handovers;
	int attempt = 0;

	ASSERT_LT(usable_rmids(), self->crowd.nr);
	run_queue(self->crowd);
	do {
		handovers = pmu_status(near_l3()).handovers;
		run_queue(self->crowd);
		handovers = pmu_status(near_l3()).handovers - handovers;
	} while (most_reads > MAX_READS && ++attempt < ATTEMPTS);

	TH_LOG("%d switches, %ld hand-overs; %ld switches read counters, at most %ld",
	       self->crowd.nr, handovers, reading_switches, most_reads);
	EXPECT_LE(self->crowd.nr - usable_rmids(), handovers);
	EXPECT_GE(MAX_READS, most_reads);
}

/* Cgroups that wake one by one leave the driver time to get an RMID ready for each. */
TEST_F(queue, R17_no_read_while_a_spare_is_at_hand)
{
	int rmids = usable_rmids(), wakes = 20, reading = 0;

	ASSERT_LT(rmids + wakes, self->crowd.nr);
	run_queue(crowd_part(self->crowd, wakes, self->crowd.nr - wakes));
	for (int i = 0; i < wakes; i++) {
		usleep(100000);
		run_queue(crowd_part(self->crowd, i, 1));
		reading += reading_switches;
	}
	TH_LOG("%d of %d switches read counters", reading, wakes);
	EXPECT_GE(1, reading);
}

CQM_TEST_MAIN
