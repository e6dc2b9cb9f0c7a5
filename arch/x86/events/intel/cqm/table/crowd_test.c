// SPDX-License-Identifier: GPL-2.0
/*
 * KUnit tests for the policy, with more keys than RMIDs.
 */

#include <linux/prandom.h>

#include "test_rig.h"

/* Monitor 1 is a parent, and each from FIRST_CHILD on is one of its children. */
#define PARENT		BIT_ULL(1)
#define FIRST_CHILD	4
#define CHILD(id)	(PARENT | BIT_ULL(id))

static u64 width_of(struct rig *rig, u16 id)
{
	struct cqm_traffic traffic = rig_read(rig, id).traffic;

	return traffic.below + traffic.above;
}

static void expect_exact(struct rig *rig, u16 id)
{
	struct kunit *test = rig->test;

	EXPECT_HOLDS(rig, id, rig_holds(rig, id), rig_holds(rig, id));
}

/* Each child from @first on has a turn of @lines, and then the poll runs. */
static void run_round(struct rig *rig, unsigned int first, unsigned int lines)
{
	unsigned int id;

	for (id = first; id <= RIG_MONITORS; id++)
		rig_run(rig, 0, CHILD(id), lines);
	rig_poll(rig);
}

static void all_are_exact_up_to_three_quarters(struct kunit *test)
{
	struct rig *rig = rig_setup(test, 31, 24);
	unsigned int id, round;

	for (round = 0; round < 4; round++) {
		for (id = 1; id <= 24; id++)
			rig_run(rig, id % RIG_BASES, BIT_ULL(id), 10 * id);
		rig_poll(rig);
	}

	for (id = 1; id <= 24; id++) {
		expect_exact(rig, id);
		KUNIT_EXPECT_EQ(test, width_of(rig, id), 0);
	}
	KUNIT_EXPECT_EQ(test, rig->table.states.nr[CQM_OWN], 24);
}

static void the_oldest_askers_stay_exact(struct kunit *test)
{
	struct rig *rig = rig_setup(test, 15, RIG_MONITORS);
	unsigned int id, round;

	/* The last four children, which run last and do least, are a quarter of the RMIDs. */
	for (id = RIG_MONITORS; id >= FIRST_CHILD; id--)
		rig_ask(rig, id);

	rig->writing = true;
	for (round = 0; round < 10; round++) {
		for (id = FIRST_CHILD; id <= RIG_MONITORS; id++)
			rig_run(rig, 0, CHILD(id), 100 - id);
		rig_poll(rig);
	}

	for (id = RIG_MONITORS - 3; id <= RIG_MONITORS; id++) {
		expect_exact(rig, id);
		KUNIT_EXPECT_EQ(test, width_of(rig, id), 0);
		KUNIT_EXPECT_EQ(test, rig_total(rig, id), rig->moved[id]);
	}
}

static void a_protected_parent_shares_with_no_stranger(struct kunit *test)
{
	struct rig *rig = rig_setup(test, 15, RIG_MONITORS);
	unsigned int id, round;

	rig_ask(rig, 2);
	rig_ask(rig, 3);
	for (round = 0; round < 10; round++) {
		for (id = FIRST_CHILD; id <= RIG_MONITORS; id++)
			rig_run(rig, 0, CHILD(id) | (id % 3 ? BIT(1 + id % 3) : 0), 40);
		expect_exact(rig, 2);
		expect_exact(rig, 3);
		rig_poll(rig);
	}
	KUNIT_EXPECT_EQ(test, width_of(rig, 2) + width_of(rig, 3), 0);
}

/* Let monitor 1 be protected and have an RMID, and make all others spares that hold @lines. */
static void protect_one_and_leave_spares(struct rig *rig, unsigned int lines)
{
	unsigned int id;

	rig_ask(rig, 1);
	rig_run(rig, 0, BIT(1), 100);
	for (id = FIRST_CHILD; rig->table.states.nr_clean && id <= RIG_MONITORS; id++) {
		rig_ask(rig, id);
		rig_run(rig, 0, BIT_ULL(id), lines);
		rig_stop(rig, id);
	}
	rig_poll(rig);
}

static void run_strangers(struct rig *rig)
{
	unsigned int id;

	for (id = 20; id <= RIG_MONITORS; id++)
		rig_run(rig, 0, BIT_ULL(id), 10);
}

static void with_no_rmid_left_a_key_shares_one_of_its_class(struct kunit *test)
{
	struct rig *rig = rig_setup(test, 7, RIG_MONITORS);
	u32 rmid;

	rig_ask(rig, 1);
	rig_ask(rig, 2);
	rmid = rig_run(rig, 0, BIT(1) | BIT(2), 100);
	rig_run(rig, 0, BIT(1), 100);
	run_strangers(rig);
	KUNIT_ASSERT_EQ(test, rig->table.states.nr_clean, 0);

	KUNIT_EXPECT_EQ(test, rig_run(rig, 0, BIT(1) | BIT(2) | BIT(3), 100), rmid);
	expect_exact(rig, 1);
	expect_exact(rig, 2);
}

/* The key is of a new class, and each spare has more of others' lines than the tolerance. */
static void the_oldest_of_overlapping_askers_stays_exact(struct kunit *test)
{
	struct rig *rig = rig_setup(test, 11, RIG_MONITORS);

	protect_one_and_leave_spares(rig, 200);
	rig_ask(rig, 2);
	rig_run(rig, 0, BIT(1) | BIT(2), 100);
	expect_exact(rig, 1);
}

static void a_spare_is_left_for_an_asker_that_has_not_run(struct kunit *test)
{
	struct rig *rig = rig_setup(test, 7, RIG_MONITORS);

	protect_one_and_leave_spares(rig, 10);
	rig_ask(rig, 2);
	run_strangers(rig);
	rig_run(rig, 0, BIT(2), 1000);
	EXPECT_HOLDS(rig, 2, 1000, 1010);
}

/* The tolerance is 80 lines. The one spare that holds less has only just run. */
static void a_spare_within_the_tolerance_goes_first(struct kunit *test)
{
	struct rig *rig = rig_setup(test, 7, RIG_MONITORS);
	unsigned int rmid, newest = RIG_BASES + 1;

	protect_one_and_leave_spares(rig, 90);
	rig->table.inclusive = false;
	for (rmid = RIG_BASES; rmid < RIG_RMIDS; rmid++)
		rig->table.cells[rmid].since = rmid == newest ? jiffies : jiffies - HZ;
	rig_evict(rig, newest, 30);
	rig_poll(rig);

	rig_ask(rig, 2);
	rig_run(rig, 0, BIT(2), 100);
	EXPECT_HOLDS(rig, 2, 100, 160);
}

/* A guest of the default group's base would have the unwatched lines in its maximum for ever. */
static void expect_ranges_to_end(struct rig *rig, unsigned int first)
{
	struct kunit *test = rig->test;
	unsigned int id;

	for (id = first; id <= RIG_MONITORS; id++)
		rig_run(rig, 0, BIT_ULL(id), 10);
	rig_run(rig, 0, 0, RIG_LINES);
	rig_poll(rig);

	for (id = first; id <= RIG_MONITORS; id++)
		EXPECT_HOLDS(rig, id, 0, 0);
}

/* Six keys get their own RMIDs, the first under @base, and two more share the last. */
static void use_seven_rmids(struct rig *rig, u16 base)
{
	unsigned int id;

	for (id = 1; id <= 8; id++)
		rig_run(rig, id == 1 ? base : 0, BIT(id), 10);
	rig_run(rig, 0, 0, 0);
}

static void the_last_shared_rmid_stays_while_none_is_clean(struct kunit *test)
{
	struct rig *rig = rig_setup(test, 7, RIG_MONITORS);

	use_seven_rmids(rig, 0);
	rig_stop(rig, 7);
	rig_stop(rig, 8);
	rig_poll(rig);

	expect_ranges_to_end(rig, RIG_MONITORS - 1);
}

static void the_last_shared_rmid_goes_to_a_monitor_that_is_owed_one(struct kunit *test)
{
	struct rig *rig = rig_setup(test, 7, RIG_MONITORS);

	use_seven_rmids(rig, 0);
	rig_stop(rig, 7);
	rig_stop(rig, 8);
	rig_ask(rig, 9);
	rig_poll(rig);
	rig_poll(rig);

	KUNIT_EXPECT_EQ(test, rig->table.cells[rig_run(rig, 0, BIT(9), 10)].state, CQM_OWN);
}

/* Six keys have their own RMIDs, and the two that shared the last have gone. */
static struct rig *setup_protected_root(struct kunit *test)
{
	struct rig *rig = rig_setup(test, 7, RIG_MONITORS);
	unsigned int id;

	rig->idents[1].covers_all = true;
	rig_ask(rig, 1);
	for (id = 2; id <= 9; id++)
		rig_run(rig, 0, CHILD(id), 10);
	rig_run(rig, 0, CHILD(2), 0);
	rig_stop(rig, 8);
	rig_stop(rig, 9);
	rig_poll(rig);

	return rig;
}

static void the_last_shared_rmid_stays_under_a_protected_root(struct kunit *test)
{
	struct rig *rig = setup_protected_root(test);
	unsigned int id;

	rig_poll(rig);
	rig_ask(rig, 10);
	for (id = 10; id <= 12; id++)
		KUNIT_EXPECT_NE(test, rig_run(rig, 0, CHILD(id), 10), 0);
}

static void the_last_spare_is_taken_beside_a_protected_roots_shared_rmid(struct kunit *test)
{
	struct rig *rig = setup_protected_root(test);

	rig_stop(rig, 6);
	rig_stop(rig, 7);
	rig_poll(rig);
	rig_poll(rig);

	KUNIT_EXPECT_EQ(test, rig->table.cells[rig_run(rig, 0, CHILD(10), 10)].state, CQM_OWN);
}

static void a_shared_rmid_from_before_the_root_was_protected_is_used(struct kunit *test)
{
	struct rig *rig = rig_setup(test, 7, RIG_MONITORS);

	use_seven_rmids(rig, 0);
	rig->idents[1].covers_all = true;
	rig_ask(rig, 1);
	rig_ask(rig, 10);

	KUNIT_EXPECT_NE(test, rig_run(rig, 0, CHILD(10), 10), 0);
}

/* Monitors that have no RMID keep none open. */
static struct rig *setup_seven_spares(struct kunit *test, u16 base)
{
	struct rig *rig = rig_setup(test, 7, RIG_MONITORS);
	unsigned int id;

	use_seven_rmids(rig, base);
	for (id = 1; id <= 8; id++)
		rig_stop(rig, id);
	rig_poll(rig);
	rig_poll(rig);
	KUNIT_ASSERT_EQ(test, rig->table.states.nr[CQM_DRAINING], 7);

	return rig;
}

static void a_spare_is_left_to_share_beside_those_owed(struct kunit *test)
{
	struct rig *rig = setup_seven_spares(test, 0);

	rig_ask(rig, 9);
	rig_ask(rig, 10);
	expect_ranges_to_end(rig, RIG_MONITORS - 7);
}

static void a_spare_is_left_to_share_beside_another_groups(struct kunit *test)
{
	expect_ranges_to_end(setup_seven_spares(test, 1), RIG_MONITORS - 7);
}

/* All three RMIDs come with lines of nobody's, and one has too many to be a spare. */
static void a_spare_with_no_base_is_left_to_share(struct kunit *test)
{
	struct rig *rig = test->priv;
	unsigned int id;

	for (id = 0; id < 3; id++)
		rig->counters[RIG_BASES + id][CQM_OCCUPANCY] = id ? 10 : RIG_LINES / 2;
	rig_setup(test, 3, 3);

	for (id = 1; id <= 3; id++)
		KUNIT_EXPECT_NE(test, rig_run(rig, 0, BIT(id), 10), 0);
}

static void the_last_spare_is_taken_if_it_cannot_be_shared(struct kunit *test)
{
	struct rig *rig = setup_seven_spares(test, 0);
	HLIST_HEAD(pool);
	unsigned int id;

	rig_ask(rig, 9);
	rig_ask(rig, 10);
	hlist_move_list(&rig->table.memory.pool, &pool);
	for (id = 11; id <= 15; id++)
		KUNIT_EXPECT_NE(test, rig_run(rig, 0, BIT(id), 10), 0);
	hlist_move_list(&pool, &rig->table.memory.pool);
}

static void a_new_hog_has_its_own_rmid_after_one_poll(struct kunit *test)
{
	struct rig *rig = rig_setup(test, 31, RIG_MONITORS);
	unsigned int round;
	u64 width;

	for (round = 0; round < 10; round++)
		run_round(rig, FIRST_CHILD, 30);

	rig_run(rig, 0, CHILD(RIG_MONITORS), 2 * RIG_LINES);
	KUNIT_ASSERT_EQ(test, rig->table.cells[rig->cpus[0].turn.rmid].state, CQM_SHARED);
	rig_poll(rig);

	/* It has not been switched out. */
	KUNIT_EXPECT_EQ(test, rig->table.cells[rig->cpus[0].turn.rmid].state, CQM_OWN);
	width = width_of(rig, RIG_MONITORS);
	rig_fill(rig, RIG_LINES);
	run_round(rig, FIRST_CHILD, 30);
	KUNIT_EXPECT_LE(test, width_of(rig, RIG_MONITORS) - width, RIG_LINES * CQM_LINE / 20);

	/* It is a guest until its old RMID has been renewed and has drained. */
	for (round = 0; round < 4; round++) {
		rig_run(rig, 0, CHILD(RIG_MONITORS), RIG_LINES);
		run_round(rig, FIRST_CHILD, 30);
	}
	expect_exact(rig, RIG_MONITORS);
}

static void the_range_of_an_idle_guest_ends(struct kunit *test)
{
	struct rig *rig = rig_setup(test, 31, RIG_MONITORS);
	unsigned int id, round, guests = 0;

	for (round = 0; round < 10; round++)
		run_round(rig, FIRST_CHILD, 70);
	for (id = FIRST_CHILD; id < FIRST_CHILD + 20; id++)
		guests += !!cqm_tally(&rig->table, id)->nr_visited;
	KUNIT_EXPECT_GT(test, guests, 0);

	for (round = 0; round < 20; round++)
		run_round(rig, FIRST_CHILD + 20, 120);
	for (id = FIRST_CHILD; id < FIRST_CHILD + 20; id++)
		EXPECT_HOLDS(rig, id, 0, 0);
}

static void write_backs_go_to_those_who_move_most(struct kunit *test)
{
	struct rig *rig = rig_setup(test, 15, RIG_MONITORS);
	unsigned int id, round;
	u64 sum = 0;

	for (round = 0; round < 30; round++) {
		for (id = FIRST_CHILD; id <= RIG_MONITORS; id++) {
			rig->writing = id % 2;
			rig_run(rig, 0, CHILD(id), id % 2 ? 200 : 4);
			rig_run(rig, 0, 0, 50);
		}
		rig_poll(rig);
	}

	for (id = FIRST_CHILD; id <= RIG_MONITORS; id++) {
		u64 estimate = rig_total(rig, id);

		KUNIT_EXPECT_LE(test, estimate, 3 * rig->moved[id]);
		KUNIT_EXPECT_GE(test, 3 * estimate, rig->moved[id]);
		sum += estimate;
	}
	KUNIT_EXPECT_EQ(test, rig_total(rig, 1), rig->moved[1]);
	KUNIT_EXPECT_LE(test, sum, rig->moved[1]);
	KUNIT_EXPECT_GE(test, sum, rig->moved[1] - div_u64(rig->moved[1], 1000));
}

#define WRITES(id)	((id) % 9 < 4)

/* Within a factor of 3 of the truth, or within the tolerance */
static bool estimate_is_near(struct rig *rig, u16 id)
{
	u64 estimate = rig_total(rig, id), truth = rig->moved[id];

	return (estimate <= 3 * truth && truth <= 3 * estimate) ||
	       max(estimate, truth) - min(estimate, truth) <= cqm_tolerance_of(RIG_LINES);
}

/*
 * Two CPUs take the children from one queue. Four in nine write, in every other round, and the
 * rest read a little. Now and then a CPU stalls in a turn, while the other one goes on.
 */
static void run_round_with_stalls(struct rig *rig, struct rnd_state *rnd, unsigned int round)
{
	unsigned int id, stalled_for = 0;

	for (id = FIRST_CHILD; id <= RIG_MONITORS; id++) {
		rig->writing = WRITES(id);
		if (rig->writing && (id + round) % 2)
			continue;

		if (stalled_for)
			stalled_for--;
		else
			rig->cpu = !rig->cpu;
		rig_run(rig, 0, CHILD(id), rig->writing ? 180 : 5);

		if (!stalled_for && prandom_u32_state(rnd) % 50 == 0) {
			stalled_for = prandom_u32_state(rnd) % 40;
			rig->cpu = !rig->cpu;
		} else {
			rig_run(rig, 0, 0, 0);
		}
	}

	for (id = 0; id < 2; id++) {
		rig->cpu = id;
		rig_run(rig, 0, 0, 0);
	}
}

/* Returns how many readers' estimates are too far off. */
static unsigned int run_history_with_stalls(struct kunit *test, unsigned int seed)
{
	struct rig *rig = rig_setup(test, 31, RIG_MONITORS);
	unsigned int id, round, far = 0;
	struct rnd_state rnd;

	prandom_seed_state(&rnd, seed);
	for (round = 1; round <= 50; round++) {
		run_round_with_stalls(rig, &rnd, round);
		if (round % 10 == 0)
			rig_poll(rig);
	}

	for (id = FIRST_CHILD; id <= RIG_MONITORS; id++) {
		if (WRITES(id))
			KUNIT_EXPECT_TRUE(test, estimate_is_near(rig, id));
		else
			far += !estimate_is_near(rig, id);
	}

	return far;
}

/*
 * Not every reader is near. Nothing is read while a key runs on an RMID of its own, so the
 * write-backs that it causes pass for a burst of the stalled key.
 */
static void a_stalled_turn_hands_back_what_others_moved(struct kunit *test)
{
	unsigned int seed, far = 0;

	for (seed = 1; seed <= 20; seed++) {
		far += run_history_with_stalls(test, seed);
		rig_exit(test);
		test->priv = NULL;
		KUNIT_ASSERT_EQ(test, rig_init(test), 0);
	}

	/* One in a hundred of the 35 readers in each history */
	KUNIT_EXPECT_LE(test, far, 20 * 35 / 100);
}

/* The turn is unusual, but what the other CPU moves cannot account for it. */
static void a_burst_stays_with_its_key(struct kunit *test)
{
	struct rig *rig = rig_setup(test, 31, RIG_MONITORS);
	unsigned int id, round;
	u64 before;
	u32 rmid;

	for (round = 0; round < 10; round++)
		run_round(rig, FIRST_CHILD, 30);

	before = rig_total(rig, RIG_MONITORS);
	rmid = rig_run(rig, 0, CHILD(RIG_MONITORS), 1000);
	KUNIT_ASSERT_EQ(test, rig->table.cells[rmid].state, CQM_SHARED);
	rig->cpu = 1;
	for (id = RIG_MONITORS - 30; id < RIG_MONITORS; id++)
		rig_run(rig, 0, CHILD(id), 30);
	KUNIT_EXPECT_GE(test, rig_total(rig, RIG_MONITORS) - before, 500);
}

static void unwatched_traffic_takes_nothing_from_a_turn(struct kunit *test)
{
	struct rig *rig = rig_setup(test, 31, RIG_MONITORS);
	unsigned int round;
	u64 before;
	u32 rmid;

	for (round = 0; round < 10; round++)
		run_round(rig, FIRST_CHILD, 30);

	before = rig_total(rig, RIG_MONITORS);
	rmid = rig_run(rig, 0, CHILD(RIG_MONITORS), 30);
	KUNIT_ASSERT_EQ(test, rig->table.cells[rmid].state, CQM_SHARED);
	rig->cpu = 1;
	rig_run(rig, 0, 0, 10 * RIG_LINES);
	rig_locked(rig)
		cqm_cell_read(&rig->table, 0, BIT(CQM_TOTAL));
	KUNIT_EXPECT_GE(test, rig_total(rig, RIG_MONITORS) - before, 29);
}

static void turns_that_overlap_count_their_traffic_once(struct kunit *test)
{
	struct rig *rig = rig_setup(test, 0, 2);
	u64 sum;

	rig_run(rig, 1, BIT(1), 100);
	rig->cpu = 1;
	rig_run(rig, 1, BIT(2), 60);
	KUNIT_EXPECT_GE(test, rig_total(rig, 1), 100);

	/* Each part is rounded down to a byte. */
	sum = rig_read(rig, 1).traffic.bytes[0] + rig_read(rig, 2).traffic.bytes[0];
	KUNIT_EXPECT_LE(test, 160 * CQM_LINE - sum, 1);
	KUNIT_EXPECT_EQ(test, rig_mon_data(rig, 1), 160);
	EXPECT_HOLDS(rig, 2, 0, 160);
}

static void a_base_has_members_while_every_task_is_watched(struct kunit *test)
{
	struct rig *rig = rig_setup(test, 0, 2);

	rig_run(rig, 1, 0, 7);
	rig->idents[1].covers_all = true;
	rig_run(rig, 1, CHILD(2), 100);
	EXPECT_HOLDS(rig, 2, 100, 107);

	rig_stop(rig, 1);
	rig_run(rig, 1, 0, 50);
	EXPECT_HOLDS(rig, 2, 0, 157);
}

static void a_quiet_cache_gives_the_emptiest_rmid_of_the_group(struct kunit *test)
{
	struct rig *rig = rig_setup(test, 4, 5);
	u32 emptiest;

	rig_run(rig, 1, BIT(3), 5);
	rig_run(rig, 0, BIT(1) | BIT(4), 30);
	emptiest = rig_run(rig, 0, BIT(1) | BIT(5), 20);
	rig_run(rig, 0, 0, 0);
	rig_stop(rig, 3);
	rig_stop(rig, 4);
	rig_stop(rig, 5);
	rig_poll(rig);

	KUNIT_EXPECT_EQ(test, rig_run(rig, 0, BIT(2), 100), emptiest);
	EXPECT_HOLDS(rig, 2, 100, 120);
	EXPECT_HOLDS(rig, 1, 30, 50);
	EXPECT_RANGE(rig, CQM_SCAN_GROUP, 0, 150, 150);

	/* Once the RMID has been seen empty, both are sure again. */
	rig_evict(rig, emptiest, 120);
	rig_poll(rig);
	rig_fill(rig, 10);
	expect_exact(rig, 1);
	expect_exact(rig, 2);
}

/* The crowd pushes the children out of their RMIDs, which each read zero. */
static void what_rounding_hides_outlasts_the_rmid(struct kunit *test)
{
	struct rig *rig = test->priv;
	unsigned int id, round;

	rig->unit = 21;
	rig_setup(test, 31, RIG_MONITORS);
	for (id = FIRST_CHILD; id < FIRST_CHILD + 20; id++)
		rig_run(rig, 0, CHILD(id), 20);

	for (round = 0; round < 3; round++) {
		for (id = FIRST_CHILD + 20; id <= RIG_MONITORS; id++)
			rig_run(rig, 0, BIT_ULL(id), 25);
		rig_poll(rig);
	}

	KUNIT_EXPECT_LT(test, cqm_tally(&rig->table, 1)->nr_cells, 20);
	KUNIT_EXPECT_GE(test, rig_read(rig, 1).held.most / CQM_LINE, rig_holds(rig, 1));
	KUNIT_EXPECT_GE(test, rig_scan(rig, CQM_SCAN_GROUP, 0).held.most / CQM_LINE, 3400);
}

static void write_backs_of_a_spare_are_not_the_next_keys(struct kunit *test)
{
	struct cqm_scan scan = { .type = CQM_SCAN_GROUP, .events = BIT(CQM_OCCUPANCY) };
	struct rig *rig = rig_setup(test, 2, 2);
	unsigned int steps = 0;
	u32 rmid;

	rig->writing = true;
	rmid = rig_run(rig, 0, BIT(1), 1000);
	rig_stop(rig, 1);
	rig_poll(rig);
	rig_evict(rig, rmid, 1000);
	rig_locked(rig)
		cqm_scan_step(&rig->table, &scan, &steps);

	KUNIT_EXPECT_EQ(test, rig_run(rig, 0, BIT(2), 10), rmid);
	KUNIT_EXPECT_EQ(test, rig_total(rig, 2), 10);
}

static void much_slack_is_in_doubt_over_any_stretch(struct kunit *test)
{
	struct rig *rig = rig_setup(test, 2, 2);
	struct cqm_traffic start, end;
	u32 rmid;

	rig->writing = true;
	rmid = rig_run(rig, 0, BIT(1), 1000);
	rig_stop(rig, 1);
	rig_poll(rig);

	KUNIT_EXPECT_EQ(test, rig_run(rig, 0, BIT(2), 2000), rmid);
	start = rig_read(rig, 2).traffic;
	rig_evict(rig, rmid, 1000);
	end = rig_read(rig, 2).traffic;
	KUNIT_EXPECT_EQ(test, end.bytes[0] - end.below, start.bytes[0] - start.below);
}

static void a_guest_hears_of_a_loss(struct kunit *test)
{
	struct rig *rig = rig_setup(test, 0, 3);

	rig_run(rig, 1, BIT(1), 10);
	rig->errors[1] = -EIO;
	rig_run(rig, 1, BIT(2), 10);
	KUNIT_EXPECT_EQ(test, rig_read(rig, 1).traffic.losses[CQM_ANY_LOSS], 1);
	KUNIT_EXPECT_EQ(test, rig_read(rig, 2).traffic.losses[CQM_ANY_LOSS], 0);
}

static void a_switch_reads_four_counters_at_most(struct kunit *test)
{
	struct rig *rig = rig_setup(test, 15, RIG_MONITORS);
	unsigned int id, round, most = 0;

	rig->writing = true;
	for (round = 0; round < 5; round++) {
		for (id = FIRST_CHILD; id <= RIG_MONITORS; id++) {
			rig->reads = 0;
			rig_run(rig, 0, CHILD(id), 300);
			most = max(most, rig->reads);
		}
		rig_poll(rig);
	}
	KUNIT_EXPECT_EQ(test, most, 4);
}

static void judge(struct rig *rig, u16 id, struct cqm_traffic *last)
{
	u64 held = rig_holds(rig, id) * CQM_LINE, moved = rig->moved[id] * CQM_LINE;
	struct cqm_reading now = rig_read(rig, id);
	const struct cqm_traffic *traffic = &now.traffic;
	struct kunit *test = rig->test;

	KUNIT_ASSERT_LE(test, now.held.least, held);
	KUNIT_ASSERT_GE(test, now.held.most, held);
	KUNIT_ASSERT_LE(test, traffic->bytes[0] - traffic->below, moved);
	KUNIT_ASSERT_GE(test, traffic->bytes[0] + traffic->above, moved);

	KUNIT_ASSERT_GE(test, traffic->bytes[0] - traffic->below, last->bytes[0] - last->below);
	KUNIT_ASSERT_GE(test, traffic->below, last->below);
	KUNIT_ASSERT_GE(test, traffic->above, last->above);
	*last = *traffic;
}

struct history {
	unsigned int	seed;
	unsigned int	rmids;
	unsigned int	turn;	/* the most lines that one fills */
};

static const struct history histories[] = {
	{ 1, 0, 100 }, { 2, 3, 100 }, { 3, 7, 10 }, { 4, 7, 300 }, { 5, 15, 3 }, { 6, 15, 50 },
	{ 7, 15, 400 }, { 8, 31, 2 }, { 9, 31, 30 }, { 10, 31, 300 },
};

static void history_name(const struct history *history, char *name)
{
	sprintf(name, "%u RMIDs, turns of %u lines", history->rmids, history->turn);
}

KUNIT_ARRAY_PARAM(history, histories, history_name);

/* Random switches, writes, opens, closes and polls. */
static void the_bounds_hold_and_resctrl_is_exact(struct kunit *test)
{
	const struct history *history = test->param_value;
	struct rig *rig = rig_setup(test, history->rmids, RIG_MONITORS);
	struct cqm_traffic *last;
	struct rnd_state rnd;
	unsigned int step, id;

	last = kunit_kcalloc(test, RIG_MONITORS + 1, sizeof(*last), GFP_KERNEL);
	KUNIT_ASSERT_NOT_NULL(test, last);
	prandom_seed_state(&rnd, history->seed);

	for (step = 0; step < 4000; step++) {
		u32 dice = prandom_u32_state(&rnd), what = dice % 100;
		u64 monitors;

		id = 1 + prandom_u32_state(&rnd) % RIG_MONITORS;
		monitors = BIT_ULL(id) | (id % 4 ? BIT(id % 4) : 0) | (dice >> 8 & 15 ? 0 : BIT(4));

		if (what < 2) {
			rig_poll(rig);
		} else if (what < 5) {
			rig_stop(rig, id);
			rig_start(rig, id);
			last[id] = (struct cqm_traffic){};
		} else if (what < 6) {
			rig_ask(rig, id);
		} else if (what < 25) {
			judge(rig, id, &last[id]);
		} else {
			rig->cpu = (dice >> 12) % RIG_CPUS;
			rig->writing = dice >> 16 & 1;
			rig_run(rig, id % 5 == 0, what < 30 ? 0 : monitors,
				prandom_u32_state(&rnd) % history->turn);
		}
	}

	for (id = 1; id <= RIG_MONITORS; id++)
		judge(rig, id, &last[id]);
	for (id = 0; id < RIG_BASES; id++)
		KUNIT_EXPECT_EQ(test, rig_mon_data(rig, id), rig->base_moved[id]);

	/* With the monitors and their lines gone, every RMID comes back. */
	for (id = 1; id <= RIG_MONITORS; id++)
		rig_stop(rig, id);
	rig_poll(rig);
	rig_run(rig, 0, 0, RIG_LINES);
	rig_poll(rig);
	KUNIT_EXPECT_EQ(test, rig->table.states.nr_clean, history->rmids);
	KUNIT_EXPECT_EQ(test, rig->table.members.nr_guests + rig->table.members.nr_owed, 0);
	KUNIT_EXPECT_EQ(test, rig->table.seats.nr, 0);
}

/* Newer askers come and go, and overlap with monitor 1 and with each other in every way. */
static void the_oldest_asker_is_never_a_guest(struct kunit *test)
{
	const struct history *history = test->param_value;
	struct rig *rig = rig_setup(test, max(history->rmids, 7U), RIG_MONITORS);
	struct rnd_state rnd;
	unsigned int step;

	prandom_seed_state(&rnd, history->seed);
	rig_ask(rig, 1);
	rig_run(rig, 0, BIT(1), 1);
	for (step = 0; step < 4000; step++) {
		u32 dice = prandom_u32_state(&rnd), what = dice % 100;
		unsigned int asker = 2 + (dice >> 8) % 6, other = 8 + (dice >> 12) % 40;

		if (what < 2) {
			rig_poll(rig);
		} else if (what < 6) {
			rig_stop(rig, asker);
			rig_start(rig, asker);
			rig_ask(rig, asker);
		} else {
			rig->cpu = (dice >> 20) % RIG_CPUS;
			rig_run(rig, 0, (what < 9 ? BIT(1) : 0) | (dice >> 24 & dice >> 16 & 0xfc) |
				BIT_ULL(other), prandom_u32_state(&rnd) % history->turn);
		}
		KUNIT_ASSERT_EQ(test, cqm_tally(&rig->table, 1)->nr_visited, 0);
	}
}

static struct kunit_case crowd_cases[] = {
	KUNIT_CASE(all_are_exact_up_to_three_quarters),
	KUNIT_CASE(the_oldest_askers_stay_exact),
	KUNIT_CASE(a_protected_parent_shares_with_no_stranger),
	KUNIT_CASE(with_no_rmid_left_a_key_shares_one_of_its_class),
	KUNIT_CASE(the_oldest_of_overlapping_askers_stays_exact),
	KUNIT_CASE(a_spare_is_left_for_an_asker_that_has_not_run),
	KUNIT_CASE(a_spare_within_the_tolerance_goes_first),
	KUNIT_CASE(the_last_shared_rmid_stays_while_none_is_clean),
	KUNIT_CASE(the_last_shared_rmid_goes_to_a_monitor_that_is_owed_one),
	KUNIT_CASE(the_last_shared_rmid_stays_under_a_protected_root),
	KUNIT_CASE(the_last_spare_is_taken_beside_a_protected_roots_shared_rmid),
	KUNIT_CASE(a_shared_rmid_from_before_the_root_was_protected_is_used),
	KUNIT_CASE(a_spare_is_left_to_share_beside_those_owed),
	KUNIT_CASE(a_spare_is_left_to_share_beside_another_groups),
	KUNIT_CASE(a_spare_with_no_base_is_left_to_share),
	KUNIT_CASE(the_last_spare_is_taken_if_it_cannot_be_shared),
	KUNIT_CASE(a_new_hog_has_its_own_rmid_after_one_poll),
	KUNIT_CASE(the_range_of_an_idle_guest_ends),
	KUNIT_CASE(write_backs_go_to_those_who_move_most),
	KUNIT_CASE(a_stalled_turn_hands_back_what_others_moved),
	KUNIT_CASE(a_burst_stays_with_its_key),
	KUNIT_CASE(unwatched_traffic_takes_nothing_from_a_turn),
	KUNIT_CASE(turns_that_overlap_count_their_traffic_once),
	KUNIT_CASE(a_base_has_members_while_every_task_is_watched),
	KUNIT_CASE(a_quiet_cache_gives_the_emptiest_rmid_of_the_group),
	KUNIT_CASE(what_rounding_hides_outlasts_the_rmid),
	KUNIT_CASE(write_backs_of_a_spare_are_not_the_next_keys),
	KUNIT_CASE(much_slack_is_in_doubt_over_any_stretch),
	KUNIT_CASE(a_guest_hears_of_a_loss),
	KUNIT_CASE(a_switch_reads_four_counters_at_most),
	KUNIT_CASE_PARAM(the_bounds_hold_and_resctrl_is_exact, history_gen_params),
	KUNIT_CASE_PARAM(the_oldest_asker_is_never_a_guest, history_gen_params),
	{}
};

static struct kunit_suite crowd_suite = {
	.name		= "intel_cqm_crowd",
	.init		= rig_init,
	.exit		= rig_exit,
	.test_cases	= crowd_cases,
};

kunit_test_suite(crowd_suite);
