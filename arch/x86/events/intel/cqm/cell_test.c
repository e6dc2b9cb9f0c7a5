// SPDX-License-Identifier: GPL-2.0
/*
 * KUnit tests for cells, on counters that the tests move by hand.
 */

#include <kunit/test.h>
#include <linux/prandom.h>

#include "cell.h"

#define NR_RMIDS	64
#define NR_BASES	2
#define NR_MONITORS	8
#define THRESHOLD	10

/**
 * struct rig - A table, its counters and its monitors
 * @table:	the code under test
 * @counters:	what the hardware holds
 * @errors:	what it answers instead to the next read of an RMID
 * @owners:	monitors by id
 * @serial:	of the newest monitor
 * @attend:	as cqm_table_get() last left it
 */
struct rig {
	struct cqm_table	table;
	u64			counters[NR_RMIDS][CQM_EVT_END];
	int			errors[NR_RMIDS];
	struct cqm_owner	owners[NR_MONITORS + 1];
	u64			serial;
	bool			attend;
};

#define with_lock(rig)	scoped_guard(raw_spinlock_irqsave, &(rig)->table.lock)

static int rig_read(struct cqm_table *t, u32 rmid, u32 evt, u64 *val)
{
	struct rig *rig = container_of(t, struct rig, table);
	int err = rig->errors[rmid];

	rig->errors[rmid] = 0;
	*val = rig->counters[rmid][evt];

	return err;
}

static void rig_reset(struct cqm_table *t, u32 rmid, u32 evt)
{
	container_of(t, struct rig, table)->counters[rmid][evt] = 0;
}

static const struct cqm_counter_ops rig_ops = { .read = rig_read, .reset = rig_reset };

static struct cqm_reading scan_events(struct rig *rig, enum cqm_scan_type type,
				      unsigned int which, unsigned int events)
{
	struct cqm_scan s = { .type = type, .which = which, .events = events };
	bool done;

	s.threshold = THRESHOLD;
	do {
		/* A small batch, so that scans are paused and resumed. */
		int budget = 4;

		with_lock(rig)
			done = cqm_scan_step(&rig->table, &s, &budget);
	} while (!done);

	return s.sum;
}

static struct cqm_reading scan(struct rig *rig, enum cqm_scan_type type, unsigned int which)
{
	return scan_events(rig, type, which, CQM_ALL_EVENTS);
}

static u64 total(struct rig *rig, u16 id)
{
	return scan(rig, CQM_SCAN_MONITOR, id).bytes[CQM_TOTAL];
}

static u64 occupancy(struct rig *rig, u16 id)
{
	return scan(rig, CQM_SCAN_MONITOR, id).bytes[CQM_OCCUPANCY];
}

static unsigned int losses(struct rig *rig, u16 id)
{
	return scan(rig, CQM_SCAN_MONITOR, id).losses[CQM_TOTAL];
}

/* What resctrl would show for @base. */
static u64 mon_data(struct kunit *test, u32 base, u32 evt)
{
	struct rig *rig = test->priv;
	u64 carved = scan(rig, CQM_SCAN_CARVED, base).bytes[evt], val;
	int err;

	with_lock(rig)
		err = cqm_base_read(&rig->table, base, evt, &val);
	KUNIT_ASSERT_EQ(test, err, 0);

	return val + carved;
}

static void borrow(struct rig *rig, unsigned int nr)
{
	while (nr--) {
		/* A counter holds whatever its last user left. */
		rig->counters[NR_BASES + nr][CQM_TOTAL] = 12345;
		with_lock(rig)
			cqm_table_borrow(&rig->table, NR_BASES + nr);
	}
	scan(rig, CQM_SCAN_REAP, 0);
}

static void start(struct kunit *test, u16 id)
{
	struct rig *rig = test->priv;

	rig->owners[id] = (struct cqm_owner){ .id = id, .serial = ++rig->serial };
	KUNIT_ASSERT_EQ(test, cqm_share_add(&rig->table, &rig->owners[id]), 0);
}

static void stop(struct rig *rig, u16 id)
{
	with_lock(rig) {
		cqm_share_drop(&rig->table, id);
		cqm_share_settle(&rig->table, id);
	}
	scan(rig, CQM_SCAN_CLOSED, id);
	cqm_share_free(&rig->table, id);
}

/* Switch to a thread under the @monitors, a mask of ids, and fill @bytes. */
static u32 run(struct rig *rig, u16 base, unsigned long monitors, u64 bytes)
{
	struct cqm_key key = { .base = base };
	unsigned int id;
	u32 rmid;

	for_each_set_bit(id, &monitors, NR_MONITORS + 1)
		cqm_key_add(&key, id);

	rig->attend = false;
	rmid = key.nr ? cqm_table_find(&rig->table, &key) : 0;
	if (!rmid) {
		with_lock(rig)
			rmid = cqm_table_get(&rig->table, &key, &rig->attend);
	}

	rig->counters[rmid][CQM_OCCUPANCY] += bytes;
	rig->counters[rmid][CQM_TOTAL] += bytes;
	rig->counters[rmid][CQM_LOCAL] += bytes / 2;

	return rmid;
}

static int rig_init(struct kunit *test)
{
	struct rig *rig = kunit_kzalloc(test, sizeof(*rig), GFP_KERNEL);
	unsigned int base;

	if (!rig)
		return -ENOMEM;

	rig->table.nr_rmids = NR_RMIDS;
	rig->table.events = CQM_ALL_EVENTS;
	rig->table.ops = &rig_ops;
	if (cqm_table_init(&rig->table))
		return -ENOMEM;

	for (base = 0; base < NR_BASES; base++) {
		with_lock(rig)
			cqm_base_add(&rig->table, base);
	}
	test->priv = rig;

	return 0;
}

static void rig_exit(struct kunit *test)
{
	struct rig *rig = test->priv;

	if (rig)
		cqm_table_destroy(&rig->table);
}

/* Monitors 1, 2 and 3, in that order of age, and @nr_rmids for them. */
static struct rig *three_monitors(struct kunit *test, unsigned int nr_rmids)
{
	borrow(test->priv, nr_rmids);
	start(test, 1);
	start(test, 2);
	start(test, 3);

	return test->priv;
}

static void keys_are_sorted_sets(struct kunit *test)
{
	struct cqm_key key = {};
	unsigned int i;

	for (i = CQM_MAX_PER_THREAD; i; i--) {
		KUNIT_EXPECT_TRUE(test, cqm_key_add(&key, i));
		KUNIT_EXPECT_TRUE(test, cqm_key_add(&key, i));
	}
	KUNIT_EXPECT_FALSE(test, cqm_key_add(&key, CQM_MAX_PER_THREAD + 1));

	cqm_key_remove(&key, 1);
	KUNIT_ASSERT_EQ(test, key.nr, CQM_MAX_PER_THREAD - 1);
	for (i = 0; i < key.nr; i++)
		KUNIT_EXPECT_EQ(test, key.ids[i], i + 2);
}

static void a_combination_takes_one_rmid(struct kunit *test)
{
	struct rig *rig = three_monitors(test, 8);
	u32 rmid = run(rig, 0, BIT(1) | BIT(2), 100);

	KUNIT_EXPECT_EQ(test, run(rig, 0, BIT(1) | BIT(2), 100), rmid);
	KUNIT_EXPECT_NE(test, run(rig, 1, BIT(1) | BIT(2), 1000), rmid);
	KUNIT_EXPECT_NE(test, run(rig, 0, BIT(1), 10000), rmid);
	KUNIT_EXPECT_EQ(test, run(rig, 1, 0, 7), 1);

	KUNIT_EXPECT_EQ(test, rig->table.nr_live, 3);
	KUNIT_EXPECT_EQ(test, total(rig, 1), 11200);
	KUNIT_EXPECT_EQ(test, occupancy(rig, 2), 1200);
	KUNIT_EXPECT_EQ(test, total(rig, 3), 0);
	KUNIT_EXPECT_EQ(test, mon_data(test, 1, CQM_TOTAL), 1007);
}

static void closing_rekeys_in_place(struct kunit *test)
{
	struct rig *rig = three_monitors(test, 1);
	u32 rmid = run(rig, 0, BIT(1) | BIT(2), 100);

	stop(rig, 2);
	KUNIT_EXPECT_EQ(test, run(rig, 0, BIT(1), 100), rmid);
	KUNIT_EXPECT_EQ(test, occupancy(rig, 1), 200);
}

static void a_duplicate_drains(struct kunit *test)
{
	struct rig *rig = three_monitors(test, 2);
	u32 kept = run(rig, 0, BIT(1), 100), drains = run(rig, 0, BIT(1) | BIT(2), 1000);

	stop(rig, 2);
	KUNIT_EXPECT_EQ(test, run(rig, 0, BIT(1), 0), kept);
	KUNIT_EXPECT_EQ(test, occupancy(rig, 1), 1100);

	rig->counters[drains][CQM_OCCUPANCY] = THRESHOLD;
	scan(rig, CQM_SCAN_REAP, 0);
	KUNIT_EXPECT_EQ(test, rig->table.nr_free, 0);

	/* Evicting the last dirty lines is traffic too. */
	rig->counters[drains][CQM_OCCUPANCY] = THRESHOLD - 1;
	rig->counters[drains][CQM_TOTAL] += 5;
	scan(rig, CQM_SCAN_REAP, 0);

	KUNIT_EXPECT_EQ(test, run(rig, 0, BIT(3), 30), drains);
	KUNIT_EXPECT_EQ(test, total(rig, 3), 30);
	KUNIT_EXPECT_EQ(test, total(rig, 1), 1105);
	KUNIT_EXPECT_EQ(test, mon_data(test, 0, CQM_TOTAL), 1135);
}

static void a_cell_is_not_reaped_until_settled(struct kunit *test)
{
	struct rig *rig = three_monitors(test, 1);

	run(rig, 0, BIT(1), 0);
	with_lock(rig)
		cqm_share_drop(&rig->table, 1);
	scan(rig, CQM_SCAN_REAP, 0);
	KUNIT_EXPECT_EQ(test, rig->table.nr_free, 0);

	stop(rig, 1);
	KUNIT_EXPECT_EQ(test, rig->table.nr_free, 1);
}

static void a_dirty_rmid_is_not_used(struct kunit *test)
{
	struct rig *rig = test->priv;

	rig->counters[NR_BASES][CQM_OCCUPANCY] = THRESHOLD;
	three_monitors(test, 2);
	KUNIT_EXPECT_EQ(test, run(rig, 0, BIT(1), 0), NR_BASES + 1);
}

static void the_newest_monitor_fails(struct kunit *test)
{
	struct rig *rig = three_monitors(test, 1);
	u32 rmid = run(rig, 0, BIT(1), 100);

	KUNIT_EXPECT_EQ(test, run(rig, 0, BIT(1) | BIT(2) | BIT(3), 100), rmid);
	KUNIT_EXPECT_TRUE(test, rig->attend);
	KUNIT_EXPECT_EQ(test, rig->owners[1].error, 0);
	KUNIT_EXPECT_EQ(test, rig->owners[2].error, -ENOSPC);
	KUNIT_EXPECT_EQ(test, rig->owners[3].error, -ENOSPC);
	KUNIT_EXPECT_EQ(test, total(rig, 1), 200);
}

static void a_failure_leaves_its_cells_to_the_others(struct kunit *test)
{
	struct rig *rig = three_monitors(test, 1);
	u32 rmid = run(rig, 0, BIT(1) | BIT(2), 100);

	KUNIT_EXPECT_EQ(test, run(rig, 0, BIT(2), 100), 0);
	KUNIT_EXPECT_EQ(test, run(rig, 0, BIT(1), 100), rmid);
	KUNIT_EXPECT_EQ(test, rig->owners[1].error, 0);
}

static void the_cap_counts_bases(struct kunit *test)
{
	struct rig *rig = three_monitors(test, 8);

	rig->table.cap = NR_BASES + 1;
	KUNIT_EXPECT_NE(test, run(rig, 0, BIT(1), 1), 0);
	KUNIT_EXPECT_EQ(test, run(rig, 0, BIT(2), 1), 0);
	KUNIT_EXPECT_EQ(test, rig->owners[2].error, -ENOSPC);
}

static void a_watcher_follows_its_base(struct kunit *test)
{
	struct rig *rig = three_monitors(test, 4);

	run(rig, 1, BIT(1), 1);
	with_lock(rig)
		cqm_base_watch(&rig->table, 1, 2, 3);
	run(rig, 1, 0, 10);
	run(rig, 1, BIT(1), 100);
	run(rig, 0, BIT(1), 1000);
	KUNIT_EXPECT_EQ(test, occupancy(rig, 2), 111);
	KUNIT_EXPECT_EQ(test, total(rig, 3), 111);

	with_lock(rig)
		cqm_base_remove(&rig->table, 1);
	KUNIT_EXPECT_EQ(test, occupancy(rig, 3), 0);
	KUNIT_EXPECT_EQ(test, total(rig, 3), 111);
	KUNIT_EXPECT_EQ(test, occupancy(rig, 1), 1101);

	/* The next group with this RMID inherits nothing. */
	with_lock(rig)
		cqm_base_add(&rig->table, 1);
	KUNIT_EXPECT_EQ(test, scan(rig, CQM_SCAN_CARVED, 1).bytes[CQM_OCCUPANCY], 0);
}

static void unavailable_is_a_loss_only_after_a_valid_read(struct kunit *test)
{
	struct rig *rig = three_monitors(test, 1);
	u32 rmid;

	rig->table.pooled = true;
	rmid = run(rig, 0, BIT(1), 100);
	KUNIT_EXPECT_TRUE(test, rig->attend);

	rig->errors[rmid] = -EINVAL;
	scan_events(rig, CQM_SCAN_NEW, 0, CQM_BANDWIDTH);
	KUNIT_EXPECT_EQ(test, losses(rig, 1), 0);
	KUNIT_EXPECT_EQ(test, total(rig, 1), 100);

	rig->errors[rmid] = -EINVAL;
	scan_events(rig, CQM_SCAN_ALL, 0, CQM_BANDWIDTH);
	KUNIT_EXPECT_EQ(test, losses(rig, 1), 1);
	KUNIT_EXPECT_EQ(test, losses(rig, 2), 0);
}

static void an_error_fails_the_read(struct kunit *test)
{
	struct rig *rig = three_monitors(test, 1);

	rig->errors[run(rig, 0, BIT(1), 100)] = -EIO;
	KUNIT_EXPECT_EQ(test, scan(rig, CQM_SCAN_MONITOR, 1).failed, BIT(CQM_OCCUPANCY));
	KUNIT_EXPECT_EQ(test, scan(rig, CQM_SCAN_MONITOR, 1).failed, 0);
}

/* The naive model: every byte is charged to its base and to each monitor over it. */
struct model {
	unsigned long	open;
	u64		bytes[NR_MONITORS + 1];
	u64		cached[NR_MONITORS + 1];
	u64		base_bytes[NR_BASES];
};

static void model_step(struct kunit *test, struct model *model, struct rnd_state *rnd)
{
	u16 id = 1 + prandom_u32_state(rnd) % NR_MONITORS, base = prandom_u32_state(rnd) % NR_BASES;
	unsigned long over = prandom_u32_state(rnd) & prandom_u32_state(rnd) & model->open;
	u64 bytes = THRESHOLD + prandom_u32_state(rnd) % 1000;
	struct rig *rig = test->priv;
	unsigned int i;

	switch (prandom_u32_state(rnd) % 8) {
	case 0:
		if (__test_and_change_bit(id, &model->open))
			stop(rig, id);
		else
			start(test, id);
		model->bytes[id] = 0;
		model->cached[id] = 0;
		break;
	case 1:
		for (i = 0; i < NR_RMIDS; i++)
			rig->counters[i][CQM_OCCUPANCY] = 0;
		memset(model->cached, 0, sizeof(model->cached));
		scan(rig, CQM_SCAN_REAP, 0);
		break;
	case 2:
		KUNIT_ASSERT_EQ(test, mon_data(test, base, CQM_TOTAL), model->base_bytes[base]);
		break;
	case 3:
		if (!test_bit(id, &model->open) || rig->owners[id].error)
			break;
		KUNIT_ASSERT_EQ(test, total(rig, id), model->bytes[id]);
		KUNIT_ASSERT_EQ(test, occupancy(rig, id), model->cached[id]);
		break;
	default:
		run(rig, base, over, bytes);
		model->base_bytes[base] += bytes;
		for_each_set_bit(i, &over, NR_MONITORS + 1) {
			model->bytes[i] += bytes;
			model->cached[i] += bytes;
		}
	}
}

static const unsigned int supplies[] = { 3, 12, NR_RMIDS - NR_BASES };

static void supply_name(const unsigned int *nr, char *name)
{
	snprintf(name, KUNIT_PARAM_DESC_SIZE, "%u RMIDs", *nr);
}

KUNIT_ARRAY_PARAM(supply, supplies, supply_name);

static void random_runs_match_the_model(struct kunit *test)
{
	unsigned int i, nr_rmids = *(const unsigned int *)test->param_value;
	struct rig *rig = test->priv;
	struct model model = {};
	struct rnd_state rnd;

	prandom_seed_state(&rnd, nr_rmids);
	borrow(rig, nr_rmids);

	for (i = 0; i < 20000; i++)
		model_step(test, &model, &rnd);

	for_each_set_bit(i, &model.open, NR_MONITORS + 1)
		stop(rig, i);
	for (i = 0; i < NR_RMIDS; i++)
		rig->counters[i][CQM_OCCUPANCY] = 0;
	scan(rig, CQM_SCAN_REAP, 0);
	KUNIT_EXPECT_EQ(test, rig->table.nr_free, nr_rmids);
}

static struct kunit_case cell_cases[] = {
	KUNIT_CASE(keys_are_sorted_sets),
	KUNIT_CASE(a_combination_takes_one_rmid),
	KUNIT_CASE(closing_rekeys_in_place),
	KUNIT_CASE(a_duplicate_drains),
	KUNIT_CASE(a_cell_is_not_reaped_until_settled),
	KUNIT_CASE(a_dirty_rmid_is_not_used),
	KUNIT_CASE(the_newest_monitor_fails),
	KUNIT_CASE(a_failure_leaves_its_cells_to_the_others),
	KUNIT_CASE(the_cap_counts_bases),
	KUNIT_CASE(a_watcher_follows_its_base),
	KUNIT_CASE(unavailable_is_a_loss_only_after_a_valid_read),
	KUNIT_CASE(an_error_fails_the_read),
	KUNIT_CASE_PARAM(random_runs_match_the_model, supply_gen_params),
	{}
};

static struct kunit_suite cell_suite = {
	.name		= "intel_cqm_cell",
	.init		= rig_init,
	.exit		= rig_exit,
	.test_cases	= cell_cases,
};

kunit_test_suite(cell_suite);
