// SPDX-License-Identifier: GPL-2.0
/*
 * How old a value may be. This needs scripts/vm --icount, under which the guest's
 * clock counts instructions, so that a busy host delays nothing.
 */
#include "module.h"

#define MAX_AGE_NS	20000000
#define ROUNDS		10

/* These need only one CPU. With more, --icount makes a boot take minutes. */
FIXTURE(sleeper) {
	struct target target;
	struct worker *w;
};

FIXTURE_VARIANT(sleeper) {
	enum target_kind kind;
};

FIXTURE_VARIANT_ADD(sleeper, task) { TARGET_TASK };
FIXTURE_VARIANT_ADD(sleeper, cgroup) { TARGET_CGROUP };

FIXTURE_SETUP(sleeper)
{
	cqm_setup(_metadata);
	self->target = target_new(variant->kind);
	self->w = self->target.worker;
}

FIXTURE_TEARDOWN_PARENT(sleeper)
{
	cqm_teardown();
}

TEST_F(sleeper, occupancy_is_at_most_20_ms_old)
{
	struct worker *evicter = worker_start(near_cpu(0));
	int fd = target_open(&self->target, OCCUPANCY);

	for (int round = 0; round < ROUNDS; round++) {
		worker_fill(self->w, 2 * FILL);
		usleep(MAX_AGE_NS / 1000);
		EXPECT_HELD(value_now(fd), 2 * FILL);
		worker_stream(evicter, 2 * topo()->l3_size);
		usleep(MAX_AGE_NS / 1000);
		EXPECT_NONE_OF(value_now(fd), 2 * FILL);
		/* The next round starts elsewhere in the worker's period. */
		usleep(1000 * round);
	}
}

TEST_F(sleeper, an_ioctl_takes_effect_in_20_ms)
{
	static const struct {
		unsigned long request;
		int streams;
	} steps[] = {
		{ PERF_EVENT_IOC_RESET, 1 }, { PERF_EVENT_IOC_DISABLE, 1 },
		{ PERF_EVENT_IOC_ENABLE, 2 }, { PERF_EVENT_IOC_RESET, 1 },
	};
	int fd = target_open(&self->target, TOTAL_BYTES);

	for (int i = 0; i < ARRAY_SIZE(steps); i++) {
		worker_settle(self->w);
		ASSERT_EQ(0, ioctl(fd, steps[i].request, 0));
		usleep(MAX_AGE_NS / 1000);
		worker_stream(self->w, STREAM);
		worker_settle(self->w);
		EXPECT_NEAR(value_now(fd), steps[i].streams * STREAM);
	}
}

CQM_TEST_MAIN
