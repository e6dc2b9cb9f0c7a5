// SPDX-License-Identifier: GPL-2.0
/* l3_mask narrows an event to some L3s. */
#include "lib/fixtures.h"

static int open_masked(const struct target *target, int event, uint64_t mask)
{
	struct perf_event_attr attr = event_attr(event);

	attr.config1 = mask;
	return target_open_attr(target, &attr, -1);
}

TEST_F(target, R6_only_the_named_l3s)
{
	uint64_t near = 1ULL << near_l3(), far = 1ULL << far_l3();
	int in, out, both, occupancy;

	REQUIRE_TWO_L3S();
	in = open_masked(&self->target, TOTAL_BYTES, near);
	out = open_masked(&self->target, TOTAL_BYTES, far);
	both = open_masked(&self->target, TOTAL_BYTES, near | far);
	occupancy = open_masked(&self->target, OCCUPANCY, far);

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

TEST_F(worker, R6_two_masks_on_every_cpu_of_a_cgroup)
{
	struct perf_event_attr attr = event_attr(TOTAL_BYTES);
	struct cgroup *cgroup = cgroup_top("masked");
	struct events near, far;

	REQUIRE_TWO_L3S();
	cgroup_enter(cgroup, self->w->pid);
	attr.config1 = 1ULL << near_l3();
	ASSERT_EQ(0, events_open_attr(&near, &attr, cgroup->fd));
	attr.config1 = 1ULL << far_l3();
	ASSERT_EQ(0, events_open_attr(&far, &attr, cgroup->fd));

	worker_stream(self->w, STREAM);
	worker_move(self->w, far_cpu(0));
	worker_stream(self->w, 2 * STREAM);
	EXPECT_NEAR(sum(&near), STREAM);
	EXPECT_NEAR(sum(&far), 2 * STREAM);
}

CQM_TEST_MAIN
