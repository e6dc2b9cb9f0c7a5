// SPDX-License-Identifier: GPL-2.0
/* How many counters a context switch reads between cgroups that share RMIDs. */
#include <sched.h>

#include "judge.h"

/* Two bandwidth counters for the turn that ends, and two for the one that begins */
#define MAX_READS	4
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

/* A poll that interrupts the CPU may spoil an attempt. A fault would spoil them all. */
TEST_F(queue, R17_at_most_four_reads_in_a_switch)
{
	int attempt = 0;

	ASSERT_LT(usable_rmids(), self->crowd.nr);
	run_queue(self->crowd);
	do {
		run_queue(self->crowd);
	} while (most_reads > MAX_READS && ++attempt < ATTEMPTS);

	TH_LOG("%ld of %d switches read counters, at most %ld", reading_switches, self->crowd.nr,
	       most_reads);
	EXPECT_LT(0, reading_switches);
	EXPECT_GE(MAX_READS, most_reads);
}

CQM_TEST_MAIN
