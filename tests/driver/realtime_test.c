// SPDX-License-Identifier: GPL-2.0
/* A real-time task that spins on the first CPU of each L3 holds nothing up. For broadwell. */
#include <sched.h>

#include "emulated.h"

#define CGROUPS		20
/* The scheduler throttles a spinner once a second, so one try may see that. */
#define TRIES		3
#define COUNTER_RANGE	0x1000000L

FIXTURE(spinners) {
	struct worker *spinner[2], *w;
	struct cgroup *top;
};

static void spin(struct worker *w, long unused)
{
	const struct sched_param priority = { .sched_priority = 50 };

	if (sched_setscheduler(0, SCHED_FIFO, &priority))
		die("become a real-time process: %m");
	w->bytes = 1;
	for (;;)
		asm volatile("");
}

FIXTURE_SETUP(spinners)
{
	cqm_setup(_metadata);
	REQUIRE_TWO_L3S();
	pin(0, near_cpu(1));
	self->top = cgroup_new(cgroup_root(2), "top");
	ASSERT_EQ(0, cgroup_subtree(self->top, "1"));

	/* More cells in the other L3 than one interrupt may read */
	self->w = worker_start(far_cpu(1));
	for (int i = 0; i < CGROUPS; i++) {
		char name[16];

		snprintf(name, sizeof(name), "%d", i);
		cgroup_enter(cgroup_new(self->top, name), self->w->pid);
		worker_stream(self->w, MIB);
	}

	for (int i = 0; i < 2; i++) {
		self->spinner[i] = worker_start(i ? far_cpu(0) : near_cpu(0));
		worker_post(self->spinner[i], spin, 0);
		ASSERT_TRUE(eventually(self->spinner[i]->bytes));
	}
}

FIXTURE_TEARDOWN_PARENT(spinners)
{
	cqm_teardown();
}

/* Whoever waits for a thread on the spinner's CPU has to wait until the spinner loses it. */
static int64_t preemptions(struct worker *w)
{
	static const char key[] = "nonvoluntary_ctxt_switches:";
	char status[8192];

	if (file_read(status, sizeof(status), "/proc/%d/status", w->tid) < 0)
		die("worker %d is gone", w->tid);
	return atoll(strstr(status, key) + strlen(key));
}

TEST_F(spinners, R14_reads_opens_and_cgroups_do_not_wait)
{
	int64_t waits = -1;

	for (int try = 0; try < TRIES && waits; try++) {
		int64_t before = preemptions(self->spinner[1]);
		int fd = open_dir(OCCUPANCY, self->top->fd, far_cpu(1));

		EXPECT_NEAR(cgroup_stat(self->top, far_l3(), "total_bytes"), CGROUPS * MIB);
		EXPECT_LT(0, event_value(fd));
		close(fd);
		cgroup_remove(cgroup_new(self->top, "brief"));
		waits = preemptions(self->spinner[1]) - before;
	}
	EXPECT_EQ(0, waits);
}

/* The counter goes round once a second, which is as fast as Intel says that it can. */
TEST_F(spinners, R1_no_wrap_is_missed)
{
	int fd = open_task(TOTAL_BYTES, self->w->tid), rmid;
	int64_t bytes = worker_stream(self->w, MIB);

	rmid = worker_rmid(self->w);

	for (int i = 0; i < 40; i++) {
		emulator(CHANNEL_ADVANCE, far_l3(), rmid, COUNTER_RANGE / 10);
		bytes += COUNTER_RANGE / 10 * pmu_cap("resolution");
		usleep(100000);
	}
	EXPECT_NEAR(event_value(fd), bytes);
}

CQM_TEST_MAIN
