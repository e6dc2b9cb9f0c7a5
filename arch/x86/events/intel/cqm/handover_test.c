// SPDX-License-Identifier: GPL-2.0
/*
 * KUnit tests for hand-overs, and for the ranges that they leave.
 */

#include <linux/prandom.h>

#include "test_rig.h"
#include "victim.h"

static void the_emptiest_idle_cell_hands_over(struct kunit *test)
{
	struct rig *rig = rig_setup(test, 3, 4);
	u32 emptiest;

	rig_run(rig, 0, BIT(1), 30);
	emptiest = rig_run(rig, 0, BIT(2), 20);
	rig_run(rig, 0, BIT(3), 10);
	rig_rank(rig);

	rig->cpu = 1;
	rig->reads = 0;
	KUNIT_EXPECT_EQ(test, rig_run(rig, 0, BIT(4), 5), emptiest);
	KUNIT_EXPECT_EQ(test, rig->reads, 3);
	KUNIT_EXPECT_EQ(test, rig->table.handovers, 1);
	KUNIT_EXPECT_EQ(test, rig_total(rig, 2), 20);
	KUNIT_EXPECT_EQ(test, rig_total(rig, 4), 5);
}

static void a_spare_needs_no_read_and_can_be_taken_back(struct kunit *test)
{
	struct rig *rig = rig_setup(test, 2, 3);
	u32 spare = rig_run(rig, 0, BIT(1), 10);

	rig_run(rig, 0, BIT(2), 100);
	rig_make_spares(rig);
	KUNIT_ASSERT_EQ(test, rig->table.cells[spare].state, CQM_PARKED);
	KUNIT_EXPECT_EQ(test, rig_run(rig, 0, BIT(1), 10), spare);
	KUNIT_EXPECT_EQ(test, rig->table.handovers, 0);

	rig_run(rig, 0, BIT(2), 0);
	rig->table.wants_spares = true;
	rig_make_spares(rig);
	rig->reads = 0;
	KUNIT_EXPECT_EQ(test, rig_run(rig, 0, BIT(3), 1), spare);
	KUNIT_EXPECT_EQ(test, rig->reads, 0);
	KUNIT_EXPECT_EQ(test, rig_total(rig, 1), 20);
}

static void a_range_widens_with_evictions_and_narrows_again(struct kunit *test)
{
	struct rig *rig = rig_setup(test, 1, 3);
	u32 rmid = rig_run(rig, 0, BIT(1) | BIT(3), 100);

	rig_run(rig, 0, BIT(2) | BIT(3), 300);
	EXPECT_HOLDS(rig, 1, 100, 100);
	EXPECT_HOLDS(rig, 2, 300, 300);

	rig_evict(rig, rmid, 40);
	EXPECT_HOLDS(rig, 1, 60, 100);
	EXPECT_HOLDS(rig, 2, 260, 300);
	/* The parent and the resctrl group have had the RMID all along. */
	EXPECT_HOLDS(rig, 3, 360, 360);
	EXPECT_RANGE(rig, CQM_SCAN_GROUP, 0, 360, 360);

	rig_evict(rig, rmid, 350);
	EXPECT_HOLDS(rig, 1, 0, 10);

	rig_evict(rig, rmid, 10);
	rig_scan(rig, CQM_SCAN_REAP, 0);
	rig_run(rig, 0, BIT(2) | BIT(3), 50);
	rig_evict(rig, rmid, 10);
	EXPECT_HOLDS(rig, 1, 0, 0);
	EXPECT_HOLDS(rig, 2, 40, 40);
}

static void lines_in_the_l2_stay_with_their_owner(struct kunit *test)
{
	struct rig *rig = rig_setup(test, 2, 3);
	unsigned int turn;

	/* Each turn fits into the L2, so its RMID has none of it when it changes hands. */
	rig->table.l2_size = RIG_L2_LINES;
	for (turn = 0; turn < 12; turn++) {
		rig_run(rig, 0, BIT(1 + turn % 3), RIG_L2_LINES);
		rig_run(rig, 0, 0, 0);
		rig_make_spares(rig);
	}

	/* Monitor 3's last turn is in the L2 still. */
	KUNIT_EXPECT_GE(test, rig_scan(rig, CQM_SCAN_MONITOR, 1).held.most, 4 * RIG_L2_LINES);
	KUNIT_EXPECT_LE(test, rig_scan(rig, CQM_SCAN_MONITOR, 3).held.least, 3 * RIG_L2_LINES);
}

static void an_rmid_is_not_clean_while_the_l2_may_have_its_lines(struct kunit *test)
{
	struct rig *rig = rig_setup(test, 2, 2);
	unsigned int i;
	u32 rmid;

	rig->table.l2_size = RIG_L2_LINES;
	rmid = rig_run(rig, 0, BIT(1), RIG_L2_LINES);
	rig_stop(rig, 1);
	KUNIT_EXPECT_EQ(test, rig->table.cells[rmid].state, CQM_DRAINING);

	/* One pass finds the traffic, and the next ends the period. */
	for (i = 0; i < 4; i++) {
		rig_run(rig, 0, BIT(2), RIG_LINES);
		rig_scan(rig, CQM_SCAN_ALL, 0);
		rig_scan(rig, CQM_SCAN_REAP, 0);
	}
	KUNIT_EXPECT_EQ(test, rig->table.cells[rmid].state, CQM_CLEAN);
}

static void with_no_total_bandwidth_only_readings_bound_it(struct kunit *test)
{
	struct rig *rig = rig_setup(test, 1, 2);

	rig->table.counts_fills = false;
	rig_run(rig, 0, BIT(1), 100);
	rig_run(rig, 0, BIT(2), 300);
	EXPECT_HOLDS(rig, 1, 0, 100);
	EXPECT_HOLDS(rig, 2, 300, 400);
}

static void a_failed_read_at_a_hand_over_leaves_it_all_unknown(struct kunit *test)
{
	struct rig *rig = rig_setup(test, 1, 2);

	rig->errors[rig_run(rig, 0, BIT(1), 100)] = -EIO;
	rig_run(rig, 0, BIT(2), 300);
	EXPECT_HOLDS(rig, 2, 0, 300);
	EXPECT_HOLDS(rig, 1, 100, 400);
}

static void a_protected_monitor_finds_a_clean_rmid(struct kunit *test)
{
	struct rig *rig = rig_setup(test, 4, 9);
	unsigned int id;

	rig_ask(rig, 1);
	for (id = 2; id <= 9; id++)
		rig_run(rig, 0, BIT(id), 100);
	KUNIT_EXPECT_EQ(test, rig->table.nr_clean, 1);

	/* It keeps it, although it is the emptiest. */
	rig_run(rig, 0, BIT(1), 1);
	for (id = 2; id <= 9; id++)
		rig_run(rig, 0, BIT(id), 10);
	KUNIT_EXPECT_EQ(test, cqm_share(&rig->table, 1)->nr_cells, 1);
	KUNIT_EXPECT_EQ(test, cqm_share(&rig->table, 1)->left.nr, 0);
}

static void a_protected_parent_and_a_group_stay_exact(struct kunit *test)
{
	struct rig *rig = rig_setup(test, 6, 20);
	unsigned int i;

	rig->table.nr_cpus = 1;
	rig_ask(rig, 1);
	for (i = 0; i < 200; i++)
		rig_run(rig, 0, BIT(2 + i % 9), 10);
	for (i = 0; i < 600; i++)
		rig_run(rig, i % 3 == 2, BIT(2 + i % 19) | (i % 3 ? 0 : BIT(1)), 10);

	/* The cache holds the last 200 runs. */
	EXPECT_HOLDS(rig, 1, 660, 660);
	EXPECT_RANGE(rig, CQM_SCAN_GROUP, 1, 670, 670);
	KUNIT_EXPECT_GT(test, rig->table.handovers, 700);
}

static void the_newest_asker_goes_first_and_the_oldest_moves_up(struct kunit *test)
{
	struct rig *rig = rig_setup(test, 6, 7);
	unsigned int id;
	u32 newest;

	for (id = 1; id <= 6; id++) {
		rig_ask(rig, id);
		newest = rig_run(rig, 0, BIT(id), 100 + id);
	}
	rig_run(rig, 0, 0, 0);
	rig_rank(rig);
	KUNIT_EXPECT_EQ(test, rig->table.nr_protected, 4);
	KUNIT_EXPECT_EQ(test, rig_run(rig, 0, BIT(7), 0), newest);

	rig_stop(rig, 1);
	KUNIT_EXPECT_TRUE(test, cqm_share(&rig->table, 5)->protected);
	KUNIT_EXPECT_FALSE(test, cqm_share(&rig->table, 6)->protected);
}

static void a_newer_monitor_pays_for_joining_an_older(struct kunit *test)
{
	struct rig *rig = rig_setup(test, 2, 3);
	u32 own;

	rig_ask(rig, 1);
	own = rig_run(rig, 0, BIT(1), 1000);
	rig_run(rig, 0, BIT(3), 100);
	rig_ask(rig, 2);

	KUNIT_EXPECT_EQ(test, rig_run(rig, 0, BIT(1) | BIT(2), 1500), own);
	EXPECT_HOLDS(rig, 1, 1900, 1900);
}

static void spares_rest_until_enough_are_clean(struct kunit *test)
{
	struct rig *rig = rig_setup(test, 4, 9);
	unsigned int i;

	for (i = 0; i < 8; i++)
		rig_run(rig, 0, BIT(2 + i), 400);
	rig_ask(rig, 1);
	KUNIT_ASSERT_EQ(test, rig->table.nr_clean, 0);

	for (i = 0; i < 24; i++) {
		rig_run(rig, 0, BIT(2 + i % 8), 200);
		rig_make_spares(rig);
	}

	KUNIT_EXPECT_EQ(test, rig->table.cells[rig_run(rig, 0, BIT(1), 10)].inherited, 0);
}

static void a_streaming_cell_moves_to_a_clean_rmid(struct kunit *test)
{
	struct rig *rig = rig_setup(test, 2, 3);

	rig_run(rig, 0, BIT(1), 100);
	rig_run(rig, 0, BIT(2), 200);
	rig_rank(rig);
	rig_run(rig, 0, BIT(3), 2 * RIG_LINES);
	EXPECT_HOLDS(rig, 3, RIG_LINES - 100, RIG_LINES);

	rig->table.wants_spares = true;
	rig_make_spares(rig);
	rig_scan(rig, CQM_SCAN_REAP, 0);
	rig_run(rig, 0, BIT(3), RIG_LINES);
	EXPECT_HOLDS(rig, 3, RIG_LINES, RIG_LINES);
}

static void a_protected_parent_takes_rmids_that_are_nearly_empty(struct kunit *test)
{
	struct rig *rig = rig_setup(test, 20, 24);
	unsigned int id;
	u32 large;

	/* Earlier monitors have left a little more than a fair part of the tolerance in each. */
	for (id = 2; id <= 21; id++)
		rig_run(rig, 0, BIT(id), 3);
	for (id = 2; id <= 21; id++)
		rig_stop(rig, id);
	rig_ask(rig, 1);

	large = rig_run(rig, 0, BIT(1) | BIT(22), 500);
	rig_rank(rig);
	KUNIT_EXPECT_NE(test, rig_run(rig, 0, BIT(1) | BIT(23), 1), large);
	KUNIT_EXPECT_LE(test, rig->table.adopted, cqm_tolerance_of(RIG_LINES) / 2);
}

static void a_victim_that_proves_large_is_left_alone(struct kunit *test)
{
	struct rig *rig = rig_setup(test, 8, 9);
	unsigned int id;
	u32 large = rig_run(rig, 0, BIT(1), 1), small = rig_run(rig, 0, BIT(2), 150);

	for (id = 3; id <= 8; id++)
		rig_run(rig, 0, BIT(id), 160);
	rig_run(rig, 0, 0, 0);
	rig_rank(rig);
	rig_locked(rig) {
		cqm_cell_try_park(&rig->table, small);
		cqm_cell_read(&rig->table, small, CQM_ALL_EVENTS);
	}

	/* It fills so fast that the time does not give it away. */
	rig_run(rig, 0, BIT(1), 600);
	rig->table.cells[large].ran_us = 0;
	rig->table.spare_limit = 0;
	KUNIT_EXPECT_EQ(test, rig_run(rig, 0, BIT(9), 1), small);
	KUNIT_EXPECT_EQ(test, rig->table.cells[large].state, CQM_PARKED);
}

static void a_working_set_outlasts_cells_that_have_run_long(struct kunit *test)
{
	struct rig *rig = rig_setup(test, 20, 21);
	unsigned int id;
	u32 large, rmid;

	/* The first eleven are protected, so the rest have nine RMIDs. */
	for (id = 1; id <= 21; id++)
		rig_ask(rig, id);
	large = rig_run(rig, 0, BIT(20), 400);
	for (id = 1; id <= 19; id++)
		rig_run(rig, 0, BIT(id), 1);
	rig_run(rig, 0, 0, 0);
	rig_rank(rig);

	for_each_set_bit(rmid, rig->table.borrowed, RIG_RMIDS)
		rig->table.cells[rmid].ran_us = rmid == large ? 0 : 2 * CQM_LONG_US;
	rig_run(rig, 0, BIT(21), 1);
	KUNIT_EXPECT_EQ(test, rig->table.cells[large].key.ids[0], 20);
}

static void a_group_borrows_what_protected_monitors_are_owed(struct kunit *test)
{
	struct rig *rig = rig_setup(test, 14, 20);
	unsigned int id;

	for (id = 1; id <= 6; id++)
		rig_ask(rig, id);
	for (id = 7; id <= 19; id++)
		rig_run(rig, 0, BIT(id), 100);
	KUNIT_ASSERT_EQ(test, rig->table.nr_clean, rig->table.nr_owed);

	KUNIT_EXPECT_EQ(test, rig->table.cells[rig_run(rig, 1, BIT(20), 10)].inherited, 0);
}

static void a_reserved_rmid_is_the_last_resort(struct kunit *test)
{
	struct rig *rig = rig_setup(test, 2, 3);
	u32 reserved = RIG_BASES + 1;

	rig_locked(rig)
		cqm_cell_claim(&rig->table, reserved, CQM_RESERVED);
	KUNIT_EXPECT_NE(test, rig_run(rig, 0, BIT(1), 1000), reserved);
	KUNIT_EXPECT_NE(test, rig_run(rig, 0, BIT(2), 1), reserved);
	rig->cpu = 1;
	KUNIT_EXPECT_EQ(test, rig_run(rig, 0, BIT(3), 1), reserved);
}

static void a_new_group_inherits_no_line(struct kunit *test)
{
	struct rig *rig = rig_setup(test, 1, 1);
	u32 rmid = rig_run(rig, 0, BIT(1), 30);

	rig_run(rig, 0, 0, 0);
	rig_locked(rig) {
		cqm_cell_claim(&rig->table, rmid, CQM_LEAVING);
		rig->failed = cqm_table_can_return(&rig->table, rmid, RIG_LINES);
	}
	KUNIT_EXPECT_FALSE(test, rig->failed);

	rig_scan(rig, CQM_SCAN_CLOSED, 0);
	rig_locked(rig) {
		rig->failed = cqm_table_can_return(&rig->table, rmid, 29) ||
			      !cqm_table_can_return(&rig->table, rmid, 30);
		cqm_table_return(&rig->table, rmid);
		cqm_base_add(&rig->table, rmid);
	}
	KUNIT_EXPECT_FALSE(test, rig->failed);

	rig_run(rig, rmid, 0, 500);
	EXPECT_RANGE(rig, CQM_SCAN_GROUP, rmid, 500, 500);
	EXPECT_RANGE(rig, CQM_SCAN_GROUP, 0, 30, 30);
	EXPECT_HOLDS(rig, 1, 30, 30);
}

/**
 * struct history - A random run, and what really happened in it
 * @rig:	the table and the cache
 * @rnd:	the dice
 * @open:	the monitors that exist
 * @bytes:	what each of them has fetched
 * @base_bytes:	what each base has
 * @ranges:	how many checks found a range that was not one number
 */
struct history {
	struct rig		*rig;
	struct rnd_state	rnd;
	unsigned long		open;
	u64			bytes[RIG_MONITORS + 1];
	u64			base_bytes[RIG_BASES];
	unsigned int		ranges;
};

static u32 roll(struct history *h, u32 sides)
{
	return prandom_u32_state(&h->rnd) % sides;
}

/* Run one of the first three monitors or none, as a parent, over one of the others. */
static void run_a_thread(struct history *h, unsigned int lines)
{
	unsigned long over = (BIT(roll(h, 4)) | BIT(4 + roll(h, RIG_MONITORS - 3))) & h->open;
	u16 base = !roll(h, 4);
	unsigned int id;

	h->rig->cpu = roll(h, RIG_CPUS);
	h->rig->reads = 0;
	rig_run(h->rig, base, over, lines);
	KUNIT_ASSERT_FALSE(h->rig->test, h->rig->failed);
	KUNIT_ASSERT_LE(h->rig->test, h->rig->reads, 3);

	h->base_bytes[base] += lines;
	for_each_set_bit(id, &over, RIG_MONITORS + 1)
		h->bytes[id] += lines;
}

static void check_occupancy(struct history *h, enum cqm_scan_type type, unsigned int which)
{
	struct cqm_scan scan = { .type = type, .which = which, .events = BIT(CQM_OCCUPANCY) };
	struct rig *rig = h->rig;
	unsigned int i, truth = 0;

	/* RMIDs change hands while the scan is paused. No line does, so one truth holds. */
	while (!rig_scan_step(rig, &scan))
		run_a_thread(h, 0);

	for (i = 0; i < RIG_LINES; i++) {
		struct rig_line *line = &rig->lines[i];

		truth += line->valid && (type == CQM_SCAN_MONITOR ? line->monitors & BIT(which) :
								    line->base == which);
	}

	KUNIT_ASSERT_LE(rig->test, scan.sum.held.least, truth);
	KUNIT_ASSERT_GE(rig->test, scan.sum.held.most, truth);
	h->ranges += scan.sum.held.least != scan.sum.held.most;
}

static void open_or_close(struct history *h, u16 id)
{
	unsigned int i;

	if (__test_and_change_bit(id, &h->open)) {
		rig_stop(h->rig, id);
		return;
	}

	for (i = 0; i < RIG_LINES; i++)
		h->rig->lines[i].monitors &= ~BIT(id);
	for (i = 0; i < RIG_L2_LINES; i++)
		h->rig->l2[i].monitors &= ~BIT(id);
	h->bytes[id] = 0;
	rig_start(h->rig, id);
	if (roll(h, 2))
		rig_ask(h->rig, id);
}

static void history_step(struct history *h)
{
	u16 i, id = 1 + roll(h, RIG_MONITORS), base = roll(h, RIG_BASES);
	struct rig *rig = h->rig;

	switch (roll(h, 16)) {
	case 0:
		if (!test_bit(id, &h->open) || !roll(h, 8))
			open_or_close(h, id);
		break;
	case 1:
		for (i = roll(h, 200); i; i--)
			rig_evict_line(rig, roll(h, RIG_LINES));
		break;
	case 2:
		rig_scan(rig, CQM_SCAN_REAP, 0);
		break;
	case 3:
		rig_make_spares(rig);
		break;
	case 4:
		check_occupancy(h, CQM_SCAN_GROUP, base);
		if (!rig->writing)
			KUNIT_ASSERT_EQ(rig->test, rig_mon_data(rig, base), h->base_bytes[base]);
		break;
	case 5 ... 8:
		if (!test_bit(id, &h->open))
			break;
		check_occupancy(h, CQM_SCAN_MONITOR, id);
		if (!rig->writing)
			KUNIT_ASSERT_EQ(rig->test, rig_total(rig, id), h->bytes[id]);
		break;
	default:
		run_a_thread(h, roll(h, roll(h, 20) ? 20 : RIG_LINES / 2));
	}
}

static const struct scenario {
	unsigned int	nr_rmids;
	bool		writing;
	bool		counts_fills;
	unsigned int	l2_size;
} scenarios[] = {
	{ RIG_CPUS, false, true },
	{ 8, false, true },
	{ 8, true, true },
	{ 8, false, false },
	{ RIG_RMIDS - RIG_BASES, false, true },
	{ RIG_RMIDS - RIG_BASES, true, true },
	{ RIG_CPUS, false, true, RIG_L2_LINES },
	{ 8, false, true, RIG_L2_LINES },
	{ RIG_RMIDS - RIG_BASES, true, true, RIG_L2_LINES },
};

static void scenario_name(const struct scenario *s, char *name)
{
	snprintf(name, KUNIT_PARAM_DESC_SIZE, "%u RMIDs, %s%s%s", s->nr_rmids,
		 s->writing ? "writers" : "readers", s->counts_fills ? "" : ", fills not counted",
		 s->l2_size ? ", behind an L2" : "");
}

KUNIT_ARRAY_PARAM(scenario, scenarios, scenario_name);

static void random_histories_stay_within_the_bounds(struct kunit *test)
{
	const struct scenario *s = test->param_value;
	struct rig *rig = rig_setup(test, s->nr_rmids, 0);
	struct history h = { .rig = rig };
	unsigned int i;

	prandom_seed_state(&h.rnd, s - scenarios);
	rig->table.nr_cpus = RIG_CPUS;
	rig->table.counts_fills = s->counts_fills;
	rig->table.l2_size = s->l2_size;
	rig->writing = s->writing;

	for (i = 0; i < 8000; i++)
		history_step(&h);
	KUNIT_EXPECT_GT(test, rig->table.handovers, 1000);
	KUNIT_EXPECT_GT(test, h.ranges, 100);

	for_each_set_bit(i, &h.open, RIG_MONITORS + 1)
		rig_stop(rig, i);
	for (i = 0; i < RIG_LINES; i++)
		rig_evict_line(rig, i);
	rig->table.l2_size = 0;
	rig_scan(rig, CQM_SCAN_REAP, 0);
	KUNIT_EXPECT_EQ(test, rig->table.nr_clean, s->nr_rmids);
	KUNIT_EXPECT_EQ(test, rig->table.inherited, 0);
	KUNIT_EXPECT_EQ(test, rig->table.nr_owed, 0);
	EXPECT_RANGE(rig, CQM_SCAN_GROUP, 0, 0, 0);
}

static struct kunit_case handover_cases[] = {
	KUNIT_CASE(the_emptiest_idle_cell_hands_over),
	KUNIT_CASE(a_spare_needs_no_read_and_can_be_taken_back),
	KUNIT_CASE(a_range_widens_with_evictions_and_narrows_again),
	KUNIT_CASE(lines_in_the_l2_stay_with_their_owner),
	KUNIT_CASE(an_rmid_is_not_clean_while_the_l2_may_have_its_lines),
	KUNIT_CASE(with_no_total_bandwidth_only_readings_bound_it),
	KUNIT_CASE(a_failed_read_at_a_hand_over_leaves_it_all_unknown),
	KUNIT_CASE(a_protected_monitor_finds_a_clean_rmid),
	KUNIT_CASE(a_protected_parent_and_a_group_stay_exact),
	KUNIT_CASE(the_newest_asker_goes_first_and_the_oldest_moves_up),
	KUNIT_CASE(a_newer_monitor_pays_for_joining_an_older),
	KUNIT_CASE(spares_rest_until_enough_are_clean),
	KUNIT_CASE(a_streaming_cell_moves_to_a_clean_rmid),
	KUNIT_CASE(a_protected_parent_takes_rmids_that_are_nearly_empty),
	KUNIT_CASE(a_victim_that_proves_large_is_left_alone),
	KUNIT_CASE(a_working_set_outlasts_cells_that_have_run_long),
	KUNIT_CASE(a_group_borrows_what_protected_monitors_are_owed),
	KUNIT_CASE(a_reserved_rmid_is_the_last_resort),
	KUNIT_CASE(a_new_group_inherits_no_line),
	KUNIT_CASE_PARAM(random_histories_stay_within_the_bounds, scenario_gen_params),
	{}
};

static struct kunit_suite handover_suite = {
	.name		= "intel_cqm_handover",
	.init		= rig_init,
	.exit		= rig_exit,
	.test_cases	= handover_cases,
};

kunit_test_suite(handover_suite);
