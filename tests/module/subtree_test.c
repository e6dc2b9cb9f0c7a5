// SPDX-License-Identifier: GPL-2.0
/* A subtree is kept monitored, by the device or by an event, and is read from the device. */
#include "module.h"

FIXTURE(subtree) {
	struct cgroup *root, *top, *child;
	int reader, holder;
};

FIXTURE_VARIANT(subtree) {
	int version;
	bool by_event;
};

FIXTURE_VARIANT_ADD(subtree, v2_device) { 2, false };
FIXTURE_VARIANT_ADD(subtree, v2_event) { 2, true };
FIXTURE_VARIANT_ADD(subtree, v1_device) { 1, false };

FIXTURE_SETUP(subtree)
{
	setup_aside(_metadata);
	self->root = cgroup_root(variant->version);
	self->top = cgroup_new(self->root, "top");
	self->child = cgroup_new(self->top, "child");
	self->reader = open(DEVICE, O_RDONLY);
	self->holder = variant->by_event ?
		       open_dir(TOTAL_BYTES | SUBTREE, self->top->fd, near_cpu(0)) :
		       device_watch(self->top);
	ASSERT_LE(0, self->holder);
}

FIXTURE_TEARDOWN_PARENT(subtree)
{
	restore_machine();
}

#define TOTAL(cgroup)	device_stat(self->reader, cgroup, ALL_L3S, "total_bytes")

TEST_F(subtree, covers_old_and_new_descendants_until_it_is_closed)
{
	struct cgroup *outside = cgroup_new(self->root, "outside");
	struct cgroup *later = cgroup_new(self->child, "later");

	ASSERT_TRUE(eventually(pmu_status(ALL_L3S).open == 3));
	worker_stream(worker_in(outside, near_cpu(0)), STREAM);
	worker_stream(worker_in(self->child, near_cpu(0)), STREAM);
	worker_stream(worker_in(later, near_cpu(0)), 2 * STREAM);
	EXPECT_NEAR(TOTAL(later), 2 * STREAM);
	EXPECT_NEAR(TOTAL(self->child), 3 * STREAM);
	EXPECT_NEAR(TOTAL(self->top), 3 * STREAM);
	EXPECT_EQ(-ENODATA, TOTAL(outside));
	/* An event that comes late sees the lines that the cgroup has filled. */
	EXPECT_NEAR(event_value(open_dir(OCCUPANCY, later->fd, near_cpu(0))), topo()->l3_size);

	close(self->holder);
	EXPECT_TRUE(eventually(pmu_status(ALL_L3S).open == 1));
	EXPECT_EQ(-ENODATA, TOTAL(self->top));
}

TEST_F(subtree, a_removed_cgroup_leaves_its_bytes_to_its_parent)
{
	struct worker *w = worker_in(self->child, near_cpu(0));

	worker_stream(w, STREAM);
	worker_exit(w);
	cgroup_remove(self->child);
	self->child = cgroup_new(self->top, "child");
	EXPECT_EQ(0, TOTAL(self->child));
	EXPECT_NEAR(TOTAL(self->top), STREAM);
	EXPECT_TRUE(eventually(pmu_status(ALL_L3S).open == 2));
}

CQM_TEST_MAIN
