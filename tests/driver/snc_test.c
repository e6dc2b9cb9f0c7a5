// SPDX-License-Identifier: GPL-2.0
/* Sub-NUMA clustering: each node of an L3 has RMIDs and counters of its own. */
#include "emulated.h"

/* A member of group "a", and a CPU in each of the first three nodes. */
FIXTURE(snc) {
	struct worker *w;
	int cpu[3];
};

FIXTURE_SETUP(snc)
{
	ASSERT_EQ(2 * topo()->nr_l3s, topo()->nr_nodes);
	for (int i = 0; i < topo()->nr_cpus; i++)
		if (topo()->node_of[i] < ARRAY_SIZE(self->cpu))
			self->cpu[topo()->node_of[i]] = i;
	resctrl_setup_mounted(_metadata);
	pin(0, far_cpu(0));
	self->w = group_worker("a", self->cpu[0]);
}

FIXTURE_TEARDOWN_PARENT(snc)
{
	EXPECT_EQ(0, l3_set_online(ALL_L3S, true));
	resctrl_teardown();
}

TEST_F(snc, R6_task_that_moves_adds_up_to_resctrls_sum)
{
	int total = open_task(TOTAL_BYTES, self->w->tid);
	int local = open_task(LOCAL_BYTES, self->w->tid);
	struct cgroup *cgroup = cgroup_around(self->w);
	struct events contained, group;

	ASSERT_EQ(0, cgroup_monitor(cgroup, "1"));
	ASSERT_EQ(0, events_open(&contained, TOTAL_BYTES, cgroup->fd));
	ASSERT_EQ(0, events_open_group(&group, TOTAL_BYTES, "a"));
	for (int node = 0; node < 3; node++) {
		worker_move(self->w, self->cpu[node]);
		worker_stream(self->w, (node + 1) * STREAM / 2);
	}

	EXPECT_NEAR(event_value(total), 3 * STREAM);
	EXPECT_NEAR(event_value(local), 3 * STREAM);
	EXPECT_WITHIN(event_value(total), mon_total("a"), STREAM / 2);
	EXPECT_NEAR(resctrl_read("a", "mon_L3_00/mon_sub_L3_00", TOTAL_BYTES), STREAM / 2);
	EXPECT_NEAR(resctrl_read("a", "mon_L3_00/mon_sub_L3_01", TOTAL_BYTES), STREAM);
	for (int l3 = 0; l3 < 2; l3++) {
		EXPECT_NEAR(events_value(&contained, l3), 3 * STREAM / 2);
		EXPECT_NEAR(events_value(&group, l3), 3 * STREAM / 2);
		EXPECT_NEAR(cgroup_stat(cgroup, l3, "total_bytes"), 3 * STREAM / 2);
	}
}

TEST_F(snc, R6_one_fd_covers_both_nodes_of_its_l3)
{
	int contained = open_dir(OCCUPANCY, cgroup_around(self->w)->fd, self->cpu[1]);
	int group = open_group(OCCUPANCY, "a", self->cpu[1]);

	worker_fill(self->w, FILL);
	worker_move(self->w, self->cpu[1]);
	worker_fill(self->w, FILL);
	EXPECT_HELD(event_value(contained), 2 * FILL);
	EXPECT_HELD(event_value(group), 2 * FILL);
	EXPECT_HELD(resctrl_value("a", 0, OCCUPANCY), 2 * FILL);
	EXPECT_RMIDS(0, 2);
}

TEST_F(snc, R7_group_on_its_own_rmid)
{
	int group = open_group(TOTAL_BYTES, "a", self->cpu[0]);

	worker_stream(self->w, STREAM);
	worker_move(self->w, self->cpu[1]);
	worker_stream(self->w, 2 * STREAM);
	EXPECT_NEAR(event_value(group), 3 * STREAM);
}

static void set_node_online(struct __test_metadata *_metadata, int node, bool online)
{
	int err = 0;

	for (int cpu = 0; cpu < topo()->nr_cpus && !err; cpu++)
		if (topo()->node_of[cpu] == node)
			err = cpu_set_online(cpu, online);
	ASSERT_EQ(0, err);
}

/* resctrl frees the node's domain, but the L3 and the other node's fd stay. */
TEST_F(snc, R15_node_goes_and_comes_back)
{
	int contained = open_dir(TOTAL_BYTES, cgroup_around(self->w)->fd, self->cpu[0]);
	int group = open_group(TOTAL_BYTES, "a", self->cpu[0]);
	int task = open_task(TOTAL_BYTES, self->w->tid);

	for (int round = 1; round <= 2; round++) {
		worker_move(self->w, self->cpu[1]);
		worker_stream(self->w, STREAM);
		worker_move(self->w, self->cpu[0]);
		set_node_online(_metadata, 1, false);
		EXPECT_NEAR(event_value(task), round * STREAM);
		EXPECT_NEAR(event_value(contained), round * STREAM);
		EXPECT_NEAR(event_value(group), round * STREAM);
		set_node_online(_metadata, 1, true);
	}
}

CQM_TEST_MAIN
