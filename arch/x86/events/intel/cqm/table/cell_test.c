// SPDX-License-Identifier: GPL-2.0
/*
 * KUnit tests for cells, while RMIDs suffice.
 */

#include <linux/sizes.h>

#include "test_rig.h"

static void keys_are_sorted_sets(struct kunit *test)
{
	struct cqm_key key = {};
	unsigned int i;

	for (i = 1; i <= CQM_MAX_PER_THREAD; i++) {
		KUNIT_EXPECT_TRUE(test, cqm_key_add(&key, i));
		KUNIT_EXPECT_TRUE(test, cqm_key_add(&key, i));
	}
	KUNIT_EXPECT_FALSE(test, cqm_key_add(&key, CQM_MAX_PER_THREAD + 1));

	cqm_key_remove(&key, 1);
	KUNIT_ASSERT_EQ(test, key.nr, CQM_MAX_PER_THREAD - 1);
	for (i = 0; i < key.nr; i++)
		KUNIT_EXPECT_EQ(test, key.ids[i], CQM_MAX_PER_THREAD - i);
}

static void a_combination_takes_one_rmid(struct kunit *test)
{
	struct rig *rig = rig_setup(test, 8, 3);
	u32 rmid = rig_run(rig, 0, BIT(1) | BIT(2), 1);

	KUNIT_EXPECT_EQ(test, rig_run(rig, 0, BIT(1) | BIT(2), 1), rmid);
	KUNIT_EXPECT_NE(test, rig_run(rig, 1, BIT(1) | BIT(2), 10), rmid);
	KUNIT_EXPECT_NE(test, rig_run(rig, 0, BIT(1), 100), rmid);
	KUNIT_EXPECT_EQ(test, rig_run(rig, 1, 0, 7), 1);

	KUNIT_EXPECT_EQ(test, rig->table.states.nr[CQM_OWN], 3);
	KUNIT_EXPECT_EQ(test, rig_total(rig, 1), 112);
	EXPECT_HOLDS(rig, 2, 12, 12);
	KUNIT_EXPECT_EQ(test, rig_total(rig, 3), 0);
	KUNIT_EXPECT_EQ(test, rig_mon_data(rig, 1), 17);
}

static void a_monitor_can_have_the_lines_without_the_bandwidth(struct kunit *test)
{
	struct rig *rig = rig_setup(test, 4, 2);
	u32 rmid = rig_run(rig, 0, BIT(1) | BIT(2), 10);

	rig->no_bandwidth = BIT(1);
	KUNIT_EXPECT_NE(test, rig_run(rig, 0, BIT(1) | BIT(2), 100), rmid);
	EXPECT_HOLDS(rig, 1, 110, 110);
	KUNIT_EXPECT_EQ(test, rig_total(rig, 1), 10);
	KUNIT_EXPECT_EQ(test, rig_total(rig, 2), 110);
}

static void closing_rekeys_in_place(struct kunit *test)
{
	struct rig *rig = rig_setup(test, 2, 3);
	u32 rmid = rig_run(rig, 0, BIT(1) | BIT(2), 100);

	rig_stop(rig, 2);
	KUNIT_EXPECT_EQ(test, rig_run(rig, 0, BIT(1), 100), rmid);
	EXPECT_HOLDS(rig, 1, 200, 200);
}

static void a_duplicate_drains_to_its_last_line(struct kunit *test)
{
	struct rig *rig = rig_setup(test, 3, 3);
	u32 drains, kept = rig_run(rig, 0, BIT(1), 10);

	rig->writing = true;
	drains = rig_run(rig, 0, BIT(1) | BIT(2), 100);
	rig_stop(rig, 2);
	KUNIT_EXPECT_EQ(test, rig_run(rig, 0, BIT(1), 0), kept);
	EXPECT_HOLDS(rig, 1, 110, 110);

	rig_evict(rig, drains, 99);
	rig_poll(rig);
	KUNIT_EXPECT_EQ(test, rig->table.states.nr_clean, 1);
	EXPECT_HOLDS(rig, 1, 11, 11);

	rig_evict(rig, drains, 1);
	rig_poll(rig);
	KUNIT_EXPECT_EQ(test, rig->table.states.nr_clean, 2);

	/* Evicting the dirty lines was traffic too. */
	KUNIT_EXPECT_EQ(test, rig_run(rig, 0, BIT(3), 3), drains);
	KUNIT_EXPECT_EQ(test, rig_total(rig, 3), 3);
	KUNIT_EXPECT_EQ(test, rig_total(rig, 1), 210);
	KUNIT_EXPECT_EQ(test, rig_mon_data(rig, 0), 213);
}

static void a_closed_cell_is_taken_from_its_cpu(struct kunit *test)
{
	struct rig *rig = rig_setup(test, 2, 1);

	KUNIT_EXPECT_NE(test, rig_run(rig, 0, BIT(1), 0), 0);
	rig_stop(rig, 1);
	KUNIT_EXPECT_EQ(test, rig->cpus[0].turn.rmid, 0);

	rig_poll(rig);
	KUNIT_EXPECT_EQ(test, rig->table.states.nr_clean, 2);
}

static void a_dirty_rmid_comes_last_and_its_lines_are_nobodys(struct kunit *test)
{
	struct rig *rig = test->priv;

	rig->counters[RIG_BASES][CQM_OCCUPANCY] = 9;
	rig_setup(test, 3, 2);
	KUNIT_EXPECT_EQ(test, rig_run(rig, 0, BIT(1), 1), RIG_BASES + 1);
	KUNIT_EXPECT_EQ(test, rig_run(rig, 0, BIT(2), 20), RIG_BASES);
	EXPECT_HOLDS(rig, 2, 20, 29);
	EXPECT_RANGE(rig, CQM_SCAN_GROUP, 0, 21, 30);
}

/* Each reads zero, and between them they hold a tenth of the cache. */
static void rounding_is_in_the_maximum_until_the_cache_turns_over(struct kunit *test)
{
	struct rig *rig = test->priv;
	unsigned int id;

	rig->unit = 21;
	rig_setup(test, 32, 21);
	for (id = 2; id <= 21; id++)
		rig_run(rig, 0, BIT(1) | BIT(id), 20);
	rig_run(rig, 0, 0, 0);
	EXPECT_HOLDS(rig, 1, 0, 400);

	for (id = 2; id <= 21; id++)
		rig_stop(rig, id);
	rig_poll(rig);
	EXPECT_HOLDS(rig, 1, 0, 400);

	/* The driver counts that traffic in MiB. */
	rig_fill(rig, 2 * SZ_1M / CQM_LINE);
	rig_poll(rig);
	EXPECT_HOLDS(rig, 1, 0, 20);
}

static void a_watcher_follows_its_base(struct kunit *test)
{
	struct rig *rig = rig_setup(test, 8, 3);
	u32 rmid;

	rmid = rig_run(rig, 1, BIT(1), 1);
	rig_locked(rig) {
		cqm_base_watch(&rig->table, 1, 0, 2);
		cqm_base_watch(&rig->table, 1, 1, 3);
	}
	rig_run(rig, 1, 0, 10);
	rig_run(rig, 1, BIT(1), 100);
	rig_run(rig, 0, BIT(1), 1000);
	EXPECT_HOLDS(rig, 2, 111, 111);
	KUNIT_EXPECT_EQ(test, rig_total(rig, 3), 111);

	rig_locked(rig) {
		cqm_base_watch(&rig->table, 1, 0, 0);
		cqm_base_watch(&rig->table, 1, 1, 0);
		cqm_base_remove(&rig->table, 1);
		cqm_cell_close(&rig->table, rmid);
		cqm_cell_set_base(&rig->table, rmid, CQM_NO_BASE);
	}
	EXPECT_HOLDS(rig, 3, 0, 0);
	KUNIT_EXPECT_EQ(test, rig_total(rig, 3), 111);
	EXPECT_HOLDS(rig, 1, 1101, 1101);

	/* The next group with this RMID gets none of the cells. */
	rig_evict(rig, 1, 10);
	cqm_base_add(&rig->table, 1);
	EXPECT_RANGE(rig, CQM_SCAN_GROUP, 1, 0, 0);
}

static unsigned int losses(struct rig *rig, u16 id)
{
	return rig_read(rig, id).traffic.losses[0];
}

static void each_loss_of_a_pooled_counter_is_seen(struct kunit *test)
{
	struct rig *rig = test->priv;
	u32 rmid = RIG_BASES;

	rig->table.pooled = true;
	rig->absent[rmid] = true;
	rig_setup(test, 2, 2);

	KUNIT_EXPECT_EQ(test, rig_run(rig, 0, BIT(1), 100), rmid);
	rig_run(rig, 0, 0, 0);
	KUNIT_EXPECT_EQ(test, losses(rig, 1), 0);
	KUNIT_EXPECT_EQ(test, rig_total(rig, 1), 100);

	rig->absent[rmid] = true;
	KUNIT_EXPECT_EQ(test, losses(rig, 1), 1);
	KUNIT_EXPECT_EQ(test, losses(rig, 1), 1);

	/* It starts again, and is lost again before anybody asks. */
	rig_run(rig, 0, BIT(1), 100);
	rig->absent[rmid] = true;
	rig_run(rig, 0, BIT(1), 100);
	KUNIT_EXPECT_EQ(test, losses(rig, 1), 2);
	KUNIT_EXPECT_EQ(test, losses(rig, 2), 0);
}

static void a_late_read_is_a_loss(struct kunit *test)
{
	struct rig *rig = rig_setup(test, 2, 1);
	struct cqm_cell *cell = &rig->table.cells[rig_run(rig, 0, BIT(1), 100)];

	cell->last_at[0] -= rig->table.wrap_time / 2;
	KUNIT_EXPECT_EQ(test, losses(rig, 1), 0);
	cell->last_at[0] -= rig->table.wrap_time + 1;
	KUNIT_EXPECT_EQ(test, losses(rig, 1), 1);
	KUNIT_EXPECT_EQ(test, losses(rig, 1), 1);
}

static void an_error_fails_the_read(struct kunit *test)
{
	struct rig *rig = rig_setup(test, 2, 1);

	rig->errors[rig_run(rig, 0, BIT(1), 100)] = -EIO;
	KUNIT_EXPECT_EQ(test, rig_scan(rig, CQM_SCAN_MONITOR, 1).failed, BIT(CQM_OCCUPANCY));
	KUNIT_EXPECT_EQ(test, rig_scan(rig, CQM_SCAN_MONITOR, 1).failed, 0);
}

static struct kunit_case cell_cases[] = {
	KUNIT_CASE(keys_are_sorted_sets),
	KUNIT_CASE(a_combination_takes_one_rmid),
	KUNIT_CASE(a_monitor_can_have_the_lines_without_the_bandwidth),
	KUNIT_CASE(closing_rekeys_in_place),
	KUNIT_CASE(a_duplicate_drains_to_its_last_line),
	KUNIT_CASE(a_closed_cell_is_taken_from_its_cpu),
	KUNIT_CASE(a_dirty_rmid_comes_last_and_its_lines_are_nobodys),
	KUNIT_CASE(rounding_is_in_the_maximum_until_the_cache_turns_over),
	KUNIT_CASE(a_watcher_follows_its_base),
	KUNIT_CASE(each_loss_of_a_pooled_counter_is_seen),
	KUNIT_CASE(a_late_read_is_a_loss),
	KUNIT_CASE(an_error_fails_the_read),
	{}
};

static struct kunit_suite cell_suite = {
	.name		= "intel_cqm_cell",
	.init		= rig_init,
	.exit		= rig_exit,
	.test_cases	= cell_cases,
};

kunit_test_suite(cell_suite);
