// SPDX-License-Identifier: GPL-2.0
/*
 * While RMIDs suffice, a context switch writes PQR_ASSOC once if it must change,
 * and touches no other MSR of RDT.
 */
#include <sched.h>

#include "emulated.h"

#define SWITCHES	200
#define ATTEMPTS	20

/* The test and a partner take turns on one CPU, where nothing else gets in between. */
FIXTURE(pair) {
	pid_t partner;
	int cpu;
};

FIXTURE_SETUP(pair)
{
	struct sched_param fifo = { .sched_priority = 1 };
	pid_t partner;

	resctrl_setup(_metadata);
	self->cpu = near_cpu(1);
	pin(0, self->cpu);
	ASSERT_EQ(0, sched_setscheduler(0, SCHED_FIFO, &fifo));
	partner = fork();
	ASSERT_LE(0, partner);
	if (!partner) {
		pid_t parent = getppid();

		/* It stops itself, so that it does not spin while the test sets up. */
		raise(SIGSTOP);
		while (getppid() == parent)
			sched_yield();
		_exit(0);
	}
	self->partner = partner;
	ASSERT_EQ(partner, waitpid(partner, NULL, WUNTRACED));
}

FIXTURE_TEARDOWN_PARENT(pair)
{
	if (self->partner > 0)
		kill(self->partner, SIGKILL);
	resctrl_teardown();
}

static long other_accesses(int cpu)
{
	return cpu_stat(cpu, CHANNEL_PQR_READS) + cpu_stat(cpu, CHANNEL_EVTSEL_WRITES) +
	       cpu_stat(cpu, CHANNEL_EVTSEL_READS) + cpu_stat(cpu, CHANNEL_CTR_READS);
}

/* The overflow worker may spoil an attempt. A fault in the switch would spoil them all. */
static void expect_writes(struct __test_metadata *_metadata, FIXTURE_DATA(pair) * self,
			  int per_switch)
{
	long writes = -1, others = -1;

	ASSERT_EQ(0, kill(self->partner, SIGCONT));
	sched_yield();
	for (int i = 0; i < ATTEMPTS && (writes != per_switch * SWITCHES || others); i++) {
		writes = cpu_stat(self->cpu, CHANNEL_PQR_WRITES);
		others = other_accesses(self->cpu);
		for (int j = 0; j < SWITCHES / 2; j++)
			sched_yield();
		writes = cpu_stat(self->cpu, CHANNEL_PQR_WRITES) - writes;
		others = other_accesses(self->cpu) - others;
	}
	ASSERT_EQ(0, kill(self->partner, SIGSTOP));
	EXPECT_EQ(per_switch * SWITCHES, writes);
	EXPECT_EQ(0, others);
}

static struct cgroup *watched_cgroup(struct __test_metadata *_metadata, const char *name)
{
	struct cgroup *cgroup = cgroup_top(name);

	ASSERT_LE(0, open_dir(TOTAL_BYTES, cgroup->fd, near_cpu(0)));
	return cgroup;
}

TEST_F(pair, unwatched_tasks_beside_a_monitor)
{
	expect_writes(_metadata, self, 0);
	ASSERT_LE(0, open_task(TOTAL_BYTES, getppid()));
	expect_writes(_metadata, self, 0);
}

TEST_F(pair, task_events)
{
	ASSERT_LE(0, open_task(TOTAL_BYTES, 0));
	expect_writes(_metadata, self, 1);

	for (int event = OCCUPANCY; event <= LOCAL_BYTES; event++) {
		ASSERT_LE(0, open_task(event, 0));
		ASSERT_LE(0, open_task(event, self->partner));
	}
	expect_writes(_metadata, self, 1);
}

TEST_F(pair, R4_merged_tasks)
{
	ASSERT_LE(0, open_task(TOTAL_BYTES | MERGE(1), 0));
	ASSERT_LE(0, open_task(TOTAL_BYTES | MERGE(1), self->partner));
	expect_writes(_metadata, self, 0);
}

TEST_F(pair, R9_cpu_event)
{
	ASSERT_LE(0, open_cpu(TOTAL_BYTES, self->cpu));
	expect_writes(_metadata, self, 0);
}

TEST_F(pair, R4_cgroups)
{
	struct cgroup *first = watched_cgroup(_metadata, "first");

	cgroup_enter(first, getpid());
	cgroup_enter(first, self->partner);
	expect_writes(_metadata, self, 0);

	cgroup_enter(watched_cgroup(_metadata, "second"), self->partner);
	expect_writes(_metadata, self, 1);
}

TEST_F(pair, R17_R18_subtree_and_range_events)
{
	struct cgroup *top = cgroup_top("top"), *second;

	ASSERT_EQ(0, cgroup_subtree(top, "1"));
	cgroup_enter(cgroup_new(top, "first"), getpid());
	second = cgroup_new(top, "second");
	cgroup_enter(second, self->partner);
	expect_writes(_metadata, self, 1);

	for (int event = OCCUPANCY; event <= LAST_EVENT; event++)
		ASSERT_LE(0, open_dir(event, second->fd, self->cpu));
	ASSERT_EQ(0, event_ioctl(open_task(OCCUPANCY, 0), PERF_EVENT_IOC_DISABLE, 0));
	expect_writes(_metadata, self, 1);
}

/* resctrl's own hook must not write its RMID first, to be overwritten by ours. */
TEST_F(pair, R16_in_resctrl_groups)
{
	ASSERT_EQ(0, resctrl_mount(NULL));
	group_make("a");
	group_make("b");
	ASSERT_EQ(0, resctrl_enter("a", getpid()));
	ASSERT_EQ(0, resctrl_enter("a", self->partner));
	ASSERT_LE(0, open_task(TOTAL_BYTES | MERGE(1), 0));
	ASSERT_LE(0, open_task(TOTAL_BYTES | MERGE(1), self->partner));
	expect_writes(_metadata, self, 0);

	ASSERT_EQ(0, resctrl_enter("b", self->partner));
	expect_writes(_metadata, self, 1);

	cgroup_enter(watched_cgroup(_metadata, "first"), self->partner);
	ASSERT_LE(0, open_cpu(TOTAL_BYTES, self->cpu));
	expect_writes(_metadata, self, 1);
}

CQM_TEST_MAIN
