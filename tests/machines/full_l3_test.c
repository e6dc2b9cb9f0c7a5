// SPDX-License-Identifier: GPL-2.0
/* resctrl while perf's monitors have left lines in every RMID that they could get. */
#include "judge.h"

#define NR_GROUPS	3

FIXTURE(full) {
	struct cgroup *top;
	int rmids;
};

FIXTURE_SETUP(full)
{
	warm_setup(_metadata);
	ASSERT_EQ(0, resctrl_mount(NULL));
	self->top = cgroup_top("full");
	self->rmids = usable_rmids();
}

FIXTURE_TEARDOWN_PARENT(full)
{
	resctrl_teardown();
}

/* Watch more cgroups in each of @l3s L3s than it has RMIDs. In one turn they fill it. */
static struct crowd watch_crowd(struct __test_metadata *_metadata, FIXTURE_DATA(full) * self,
				int l3s)
{
	int per_l3 = self->rmids + 8;
	struct crowd crowd = crowd_in_cgroups(self->top, l3s * per_l3,
					      l3s > 1 ? ANY_CPU : near_cpu(0));

	keep_each(_metadata, crowd);
	crowd_set_bytes(crowd, share_of_l3(per_l3));
	return crowd;
}

static const char *group_name(int number)
{
	static char name[32];

	snprintf(name, sizeof(name), "mon_groups/%d", number);
	return name;
}

/* A new group starts empty, and then counts its own task and nothing else. */
static void judge_new_group(struct __test_metadata *_metadata, const char *group, int l3)
{
	struct crowd task = crowd_of_threads(NULL, 1, l3_cpu(l3, 0));
	int64_t start = mon_total(group);

	for (int id = 0; id < topo()->nr_l3s; id++)
		EXPECT_FROM_TO(resctrl_value(group, id, OCCUPANCY), 0, TOLERANCE);
	ASSERT_EQ(0, resctrl_enter(group, task.first->tid));
	crowd_set_bytes(task, 2 * FILL);
	crowd_run(task, 1);
	EXPECT_NEAR(resctrl_value(group, l3, OCCUPANCY), true_occupancy(task, l3));
	EXPECT_NEAR(mon_total(group) - start, 2 * FILL);
}

TEST_F(full, R16_mkdir_beside_one_full_l3)
{
	crowd_run(watch_crowd(_metadata, self, 1), 1);
	ASSERT_EQ(0, resctrl_mkdir("a"));
	judge_new_group(_metadata, "a", near_l3());
}

/* A sixteenth of the RMIDs is ready for resctrl at any time. */
TEST_F(full, R16_R17_mkdirs_in_a_row_with_every_l3_full)
{
	struct crowd crowd = watch_crowd(_metadata, self, topo()->nr_l3s);
	int groups = self->rmids / 16;

	crowd_run(crowd, 2);
	for (int i = 0; i < groups; i++) {
		ASSERT_EQ(0, resctrl_mkdir(group_name(i)))
			TH_LOG("group %d of %d", i + 1, groups);
	}
	for (int i = 0; i < MIN(groups, topo()->nr_l3s); i++)
		judge_new_group(_metadata, group_name(groups - 1 - i), i);

	crowd_run(crowd, 1);
	for_each_member(crowd)
		judge_range(_metadata, m->cgroup, alone(m));
}

/* The watched cgroups are dealt out to the groups, so RMIDs pass from group to group. */
TEST_F(full, R16_R17_mon_data_of_groups_whose_tasks_trade_rmids)
{
	struct crowd crowd = watch_crowd(_metadata, self, topo()->nr_l3s), parts[NR_GROUPS];
	int64_t start[NR_GROUPS], small = crowd.first->bytes, worst = 0;
	int per_group = crowd.nr / NR_GROUPS;

	for (int i = 0; i < NR_GROUPS; i++) {
		/* A node that is busy makes new RMIDs clean as its caches turn over. */
		ASSERT_TRUE(eventually((crowd_run(crowd, 1), !resctrl_mkdir(group_name(i)))));
		parts[i] = crowd_part(crowd, i * per_group, per_group);
	}
	for (int i = 0; i < NR_GROUPS; i++) {
		for_each_member(parts[i])
			ASSERT_EQ(0, resctrl_enter(group_name(i), m->tid));
		start[i] = mon_total(group_name(i)) - true_traffic(parts[i], ALL_L3S);
	}

	/* The first round replaces the lines that the tasks filled before they had a group. */
	for (int round = 0; round < 4; round++) {
		crowd_set_bytes(crowd, round % 3 ? small : MAX(MIB, 2 * small));
		crowd_run(crowd, 1);
		for (int i = 0; i < NR_GROUPS; i++) {
			EXPECT_NEAR(mon_total(group_name(i)) - start[i],
				    true_traffic(parts[i], ALL_L3S));
			for (int l3 = 0; l3 < topo()->nr_l3s; l3++) {
				int64_t value = resctrl_value(group_name(i), l3, OCCUPANCY);
				int64_t truth = true_occupancy(parts[i], l3);

				EXPECT_WITHIN(value, truth, topo()->l3_size);
				worst = MAX(worst, llabs(value - truth));
			}
		}
	}
	TH_LOG("mon_data's occupancy was off by up to %.2f%% of an L3",
	       100.0 * worst / topo()->l3_size);
}

CQM_TEST_MAIN
