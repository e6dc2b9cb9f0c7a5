// SPDX-License-Identifier: GPL-2.0
/* l3_mask and l3_offset narrow an event to some L3s. */
#include "lib/fixtures.h"

static int open_masked(const struct target *target, int event, uint64_t mask)
{
	struct perf_event_attr attr = event_attr(event);

	attr.config1 = mask;
	return target_open_attr(target, &attr, -1);
}

static int open_in(const struct target *target, int event, int l3)
{
	struct perf_event_attr attr = event_attr(event);

	name_l3(&attr, l3);
	return target_open_attr(target, &attr, -1);
}

TEST_F(target, R6_only_the_named_l3s)
{
	/* A mask of all ones has every L3, also those with no bit. */
	uint64_t near_and_far = far_l3() < 64 ? 1ULL << near_l3() | 1ULL << far_l3() : ~0ULL;
	int in, out, both, occupancy;

	REQUIRE_TWO_L3S();
	in = open_in(&self->target, TOTAL_BYTES, near_l3());
	out = open_in(&self->target, TOTAL_BYTES, far_l3());
	both = open_masked(&self->target, TOTAL_BYTES, near_and_far);
	occupancy = open_in(&self->target, OCCUPANCY, far_l3());

	worker_stream(self->w, STREAM);
	EXPECT_NEAR(event_value(in), STREAM);
	EXPECT_NEAR(event_value(both), STREAM);
	EXPECT_EQ(0, event_value(out));
	EXPECT_EQ(0, event_value(occupancy));

	/* An event that is bound to a CPU never looks beyond that CPU's L3. */
	worker_move(self->w, far_cpu(0));
	worker_stream(self->w, 2 * STREAM);
	EXPECT_NEAR(event_value(in), STREAM);
	if (variant->kind == TARGET_TASK) {
		EXPECT_NEAR(event_value(out), 2 * STREAM);
		EXPECT_NEAR(event_value(both), 3 * STREAM);
		EXPECT_NEAR(event_value(occupancy), topo()->l3_size);
	} else {
		EXPECT_EQ(0, event_value(out));
		EXPECT_NEAR(event_value(both), STREAM);
	}
}

TEST_F(worker, R6_an_offset_moves_the_mask)
{
	uint64_t config = TOTAL_BYTES | L3_OFFSET(far_l3());
	struct perf_event_attr attr = event_attr(config);
	int one, onwards;

	REQUIRE_TWO_L3S();
	EXPECT_EQ(-EINVAL, open_task(config, self->w->tid));
	attr.config1 = 1;
	one = event_open(&attr, self->w->tid, -1, -1, 0);
	attr.config1 = ~0ULL;
	onwards = event_open(&attr, self->w->tid, -1, -1, 0);
	attr.config = TOTAL_BYTES | L3_OFFSET(0xffff);
	EXPECT_EQ(-EINVAL, event_open(&attr, self->w->tid, -1, -1, 0));

	worker_stream(self->w, STREAM);
	worker_move(self->w, far_cpu(0));
	worker_stream(self->w, 2 * STREAM);
	EXPECT_NEAR(event_value(one), 2 * STREAM);
	EXPECT_NEAR(event_value(onwards), 2 * STREAM);
}

TEST_F(worker, R6_two_masks_on_every_cpu_of_a_cgroup)
{
	struct perf_event_attr attr = event_attr(TOTAL_BYTES);
	struct cgroup *cgroup = cgroup_top("masked");
	struct events near, far;

	REQUIRE_TWO_L3S();
	cgroup_enter(cgroup, self->w->pid);
	name_l3(&attr, near_l3());
	ASSERT_EQ(0, events_open_attr(&near, &attr, cgroup->fd));
	name_l3(&attr, far_l3());
	ASSERT_EQ(0, events_open_attr(&far, &attr, cgroup->fd));

	worker_stream(self->w, STREAM);
	worker_move(self->w, far_cpu(0));
	worker_stream(self->w, 2 * STREAM);
	EXPECT_NEAR(sum(&near), STREAM);
	EXPECT_NEAR(sum(&far), 2 * STREAM);
}

CQM_TEST_MAIN
