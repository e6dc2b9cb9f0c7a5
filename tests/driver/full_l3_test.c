// SPDX-License-Identifier: GPL-2.0
/* resctrl while perf's monitors have left lines in every RMID that they could get. */
#include "judge.h"

FIXTURE(full) {
	struct cgroup *top;
	int rmids;
};

FIXTURE_SETUP(full)
{
	warm_setup(_metadata);
	run_unwatched_on_each_cpu();
	ASSERT_EQ(0, resctrl_mount(NULL));
	self->top = cgroup_top("full");
	self->rmids = usable_rmids();
}

FIXTURE_TEARDOWN_PARENT(full)
{
	crowd_teardown();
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

/* resctrl takes an RMID for empty when it holds no more than this. */
static int64_t limbo_threshold(void)
{
	int64_t bytes = file_number(RESCTRL_DIR "/info/L3_MON/max_threshold_occupancy");

	return bytes + leeway(bytes);
}

/* A new group starts empty, and then counts its own task and nothing else. */
static void judge_new_group(struct __test_metadata *_metadata, const char *group, int l3)
{
	struct crowd task = crowd_of_threads(NULL, 1, l3_cpu(l3, 0));
	int64_t start = mon_total(group);

	for (int id = 0; id < topo()->nr_l3s; id++)
		EXPECT_FROM_TO(group_occupancy(group, id), 0, limbo_threshold());
	ASSERT_EQ(0, resctrl_enter(group, task.first->tid));
	crowd_set_bytes(task, 2 * FILL);
	crowd_run(task, 1);
	EXPECT_LE(0, judge_group(_metadata, group, task, l3));
	EXPECT_FROM_TO(mon_total(group) - start, 2 * FILL - leeway(2 * FILL), most_moved(task, l3));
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
	int ready = self->rmids / 16;

	half_write(crowd, crowd.first->bytes);
	crowd_rounds(crowd, 2 * ROUNDS_PER_SEC);
	for (int i = 0; i < ready; i++) {
		ASSERT_EQ(0, resctrl_mkdir(group_name(i)))
			TH_LOG("group %d of %d", i + 1, ready);
	}
	TH_LOG("%d groups were made in a row", ready);
	for (int i = 0; i < MIN(ready, topo()->nr_l3s); i++)
		judge_new_group(_metadata, group_name(ready - 1 - i), i);

	crowd_run(crowd, 1);
	for_each_member(crowd)
		judge_range(_metadata, m->cgroup, alone(m));
}

/* The first is a control group, and includes the second. */
static const char * const groups[] = { "a", "a/mon_groups/m", "mon_groups/n" };

#define NR_GROUPS	ARRAY_SIZE(groups)

/* A crowd that is dealt out to those groups */
struct tenants {
	struct crowd all, of[NR_GROUPS];
	int64_t start[NR_GROUPS];	/* mon_data's bandwidth less the truth */
	int unavailable;
};

static struct tenants deal_out(struct __test_metadata *_metadata, FIXTURE_DATA(full) * self)
{
	struct tenants t = { .all = watch_crowd(_metadata, self, topo()->nr_l3s) };
	int per_group = t.all.nr / NR_GROUPS;

	/* A node that is busy makes new RMIDs clean as its caches turn over. */
	for (int i = 0; i < NR_GROUPS; i++) {
		ASSERT_TRUE(eventually((crowd_run(t.all, 1), !resctrl_mkdir(groups[i]))));
		t.of[i] = crowd_part(t.all, i * per_group, per_group);
	}
	for (int i = 0; i < NR_GROUPS; i++)
		for_each_member(t.of[i])
			ASSERT_EQ(0, resctrl_enter(groups[i], m->tid));
	t.of[0].nr += t.of[1].nr;

	/* Until a poll has run, they may all be on their groups' own RMIDs. */
	for_each_member(t.all)
		m->period = 1;
	crowd_rounds(t.all, 3 * ROUNDS_PER_SEC);

	crowds_forget();
	for (int i = 0; i < NR_GROUPS; i++)
		t.start[i] = mon_total(groups[i]);
	return t;
}

static void judge_groups(struct __test_metadata *_metadata, struct tenants *t)
{
	for (int i = 0; i < NR_GROUPS; i++) {
		int64_t truth = true_traffic(t->of[i], ALL_L3S), most = 0;

		for (int l3 = 0; l3 < topo()->nr_l3s; l3++) {
			t->unavailable += judge_group(_metadata, groups[i], t->of[i], l3) < 0;
			most += most_moved(t->of[i], l3);
		}
		EXPECT_FROM_TO(mon_total(groups[i]) - t->start[i], truth - margin(truth), most);
	}
}

TEST_F(full, R16_R17_mon_data_of_groups_that_each_hold_a_crowd)
{
	struct tenants t = deal_out(_metadata, self);
	int64_t small = t.all.first->bytes;

	for (int round = 0; round < 4; round++) {
		crowd_set_bytes(t.all, round % 3 ? small : MAX(MIB, 2 * small));
		crowd_run(t.all, 1);
		judge_groups(_metadata, &t);
	}
	TH_LOG("%d reads of occupancy were Unavailable", t.unavailable);
}

/* Past those that are kept ready, a mkdir has to wait, but costs no group its mon_data. */
TEST_F(full, R16_R17_mkdirs_past_the_reserve)
{
	struct tenants t = deal_out(_metadata, self);
	int made, err;

	crowd_run(t.all, 2);
	for (made = 0;; made++) {
		err = resctrl_mkdir(group_name(made));
		if (err)
			break;
		for (int l3 = 0; l3 < topo()->nr_l3s; l3++)
			EXPECT_FROM_TO(group_occupancy(group_name(made), l3), 0, limbo_threshold());
	}
	TH_LOG("%d groups were made in a row", made);
	EXPECT_EQ(-EBUSY, err);
	judge_groups(_metadata, &t);
	EXPECT_TRUE(eventually((crowd_run(t.all, 1), !resctrl_mkdir("last"))));
}

CQM_TEST_MAIN
