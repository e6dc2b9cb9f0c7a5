// SPDX-License-Identifier: GPL-2.0
/* Another program writes IA32_PQR_ASSOC, as Intel PCM does when it starts and ends. */
#include <sched.h>

#include "lib/fixtures.h"
#include "lib/processor.h"

/* The module takes a zero for resctrl's change of class, which costs no count. */
#define OTHER_RMID	(pmu_is_module() ? 1 : 0)

static void overwrite_own_rmid(struct worker *w, long rmid)
{
	msr_write(sched_getcpu(), MSR_IA32_PQR_ASSOC, rmid);
}

TEST_F(target, a_write_fails_what_it_touched_until_a_reset)
{
	struct worker *other = worker_start(near_cpu(1));
	int fd = target_open(&self->target, TOTAL_BYTES);
	int untouched = open_task(TOTAL_BYTES | MERGE(1), other->tid);
	int log = klog_open();

	REQUIRE(msr_present(), "the MSR driver");
	/* The line in the log comes once in five seconds. */
	sleep(5);
	worker_stream(self->w, STREAM);
	worker_stream(other, STREAM);
	ASSERT_LT(0, event_value(fd));

	worker_call(self->w, overwrite_own_rmid, OTHER_RMID);
	worker_call(self->w, overwrite_own_rmid, 0);
	EXPECT_EQ(pmu_failure(EIO), event_value(fd));
	EXPECT_NEAR(event_value(untouched), STREAM);
	EXPECT_EQ(1, klog_count(log, "intel_cqm:", "PCM_NO_RDT=1"));

	ASSERT_EQ(0, event_ioctl(fd, PERF_EVENT_IOC_RESET, 0));
	worker_stream(self->w, STREAM);
	/* The module's failures are final. */
	if (!pmu_is_module())
		EXPECT_NEAR(event_value(fd), STREAM);
	else
		EXPECT_EQ(pmu_failure(EIO), event_value(fd));
}

TEST_F(worker, a_write_to_an_idle_cpu_fails_its_event)
{
	int fd = open_cpu(TOTAL_BYTES, near_cpu(1));

	REQUIRE(msr_present(), "the MSR driver");
	msr_write(near_cpu(1), MSR_IA32_PQR_ASSOC, OTHER_RMID);
	EXPECT_EQ(pmu_failure(EIO), event_value(fd));
}

TEST_F(worker, a_write_stays_until_something_is_watched)
{
	struct worker *other = worker_start(near_cpu(1));
	int fd;

	REQUIRE(msr_present(), "the MSR driver");
	worker_call(other, overwrite_own_rmid, 1);
	ASSERT_EQ(1, worker_rmid(other));

	/* That is the first RMID that the driver takes. */
	fd = open_task(TOTAL_BYTES, self->w->tid);
	worker_stream(self->w, STREAM);
	worker_stream(other, STREAM);
	EXPECT_EQ(0, worker_rmid(other));
	EXPECT_NEAR(event_value(fd), STREAM);
}

CQM_TEST_MAIN
