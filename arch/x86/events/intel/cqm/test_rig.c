// SPDX-License-Identifier: GPL-2.0
/*
 * The hardware, the context switch and the worker, for the KUnit tests.
 */

#include "test_rig.h"

static int rig_read(struct cqm_table *t, u32 rmid, u32 evt, u64 *val)
{
	struct rig *rig = container_of(t, struct rig, table);
	int err = rig->errors[rmid];

	rig->reads++;
	if (evt != CQM_OCCUPANCY && (rig->absent[rmid] || rig->restarted[rmid])) {
		rig->restarted[rmid] = false;
		return -EINVAL;
	}

	rig->errors[rmid] = 0;
	*val = rig->counters[rmid][evt];

	return err;
}

static void rig_reset(struct cqm_table *t, u32 rmid, u32 evt)
{
	struct rig *rig = container_of(t, struct rig, table);

	/* A reset is a read whose value is noted, and Unavailable has no value. */
	if (!rig->restarted[rmid])
		rig->counters[rmid][evt] = 0;
	rig->restarted[rmid] = false;
}

static void rig_find_loaded(struct cqm_table *t, unsigned long *rmids)
{
	struct rig *rig = container_of(t, struct rig, table);
	unsigned int cpu;

	bitmap_zero(rmids, RIG_RMIDS);
	for (cpu = 0; cpu < RIG_CPUS; cpu++)
		__set_bit(rig->loaded[cpu], rmids);
}

static const struct cqm_table_ops rig_ops = {
	.read		= rig_read,
	.reset		= rig_reset,
	.find_loaded	= rig_find_loaded,
};

int rig_init(struct kunit *test)
{
	struct rig *rig = kunit_kzalloc(test, sizeof(*rig), GFP_KERNEL);
	unsigned int base;

	if (!rig)
		return -ENOMEM;

	rig->test = test;
	rig->table.nr_rmids = RIG_RMIDS;
	rig->table.events = CQM_ALL_EVENTS;
	rig->table.unit = 1;
	rig->table.wrap_time = 3600 * HZ;
	rig->table.ops = &rig_ops;
	rig->table.share_cache = cqm_share_cache_create("cqm_test_share", RIG_RMIDS);
	if (!rig->table.share_cache || cqm_table_init(&rig->table)) {
		kmem_cache_destroy(rig->table.share_cache);
		return -ENOMEM;
	}

	/* No margin of clean RMIDs, unless a test wants one. */
	rig->table.nr_cpus = 0;
	rig->table.size = RIG_LINES;
	for (base = 0; base < RIG_RMIDS; base++)
		cqm_base_prepare(&rig->table, base);
	for (base = 0; base < RIG_BASES; base++) {
		rig_locked(rig)
			cqm_base_add(&rig->table, base);
	}
	test->priv = rig;

	return 0;
}

void rig_exit(struct kunit *test)
{
	struct rig *rig = test->priv;

	if (!rig)
		return;

	cqm_table_destroy(&rig->table);
	kmem_cache_destroy(rig->table.share_cache);
}

bool rig_scan_step(struct rig *rig, struct cqm_scan *scan)
{
	/* A small batch, so that scans are paused and resumed. */
	unsigned int steps = CQM_BATCH - CQM_STEPS_READ;
	bool done;

	raw_spin_lock_irq(&rig->table.lock);
	done = cqm_scan_step(&rig->table, scan, &steps);
	raw_spin_unlock_irq(&rig->table.lock);

	return done;
}

struct cqm_reading rig_scan(struct rig *rig, enum cqm_scan_type type, unsigned int which)
{
	struct cqm_scan scan = { .type = type, .which = which, .events = rig->table.events };

	while (!rig_scan_step(rig, &scan))
		;

	return scan.sum;
}

/* Let the table see how much each cell holds. */
void rig_rank(struct rig *rig)
{
	rig->table.wants_spares = true;
	rig_scan(rig, CQM_SCAN_RANK, 0);
}

void rig_make_spares(struct rig *rig)
{
	rig_scan(rig, CQM_SCAN_RANK, 0);
	rig_scan(rig, CQM_SCAN_PARK, 0);
}

u64 rig_mon_data(struct rig *rig, u32 base)
{
	u64 val;
	int err;

	rig_scan(rig, CQM_SCAN_GROUP, base);
	rig_locked(rig)
		err = cqm_base_read(&rig->table, base, CQM_TOTAL, &val);
	KUNIT_ASSERT_EQ(rig->test, err, 0);

	return val;
}

struct rig *rig_setup(struct kunit *test, unsigned int nr_rmids, unsigned int nr_monitors)
{
	struct rig *rig = test->priv;
	unsigned int i;

	rig->table.cap = RIG_BASES + nr_rmids;
	for (i = RIG_BASES; i < RIG_BASES + nr_rmids; i++) {
		/* A counter holds whatever its last user left. */
		rig->counters[i][CQM_TOTAL] = 12345;
		rig_locked(rig)
			cqm_table_borrow(&rig->table, i);
	}
	rig_scan(rig, CQM_SCAN_REAP, 0);

	for (i = 1; i <= nr_monitors; i++)
		rig_start(rig, i);

	return rig;
}

void rig_start(struct rig *rig, u16 id)
{
	rig->owners[id] = (struct cqm_owner){ .id = id, .serial = ++rig->serial };
	KUNIT_ASSERT_EQ(rig->test, cqm_share_add(&rig->table, &rig->owners[id]), 0);
}

static void set_asking(struct rig *rig, unsigned int id, bool asks)
{
	raw_spin_lock_irq(&rig->table.lock);
	for (cqm_share_ask(&rig->table, id, asks); id; id = cqm_protect_next(&rig->table)) {
		unsigned int next = 0;

		while (!cqm_share_classify(&rig->table, id, &next))
			;
	}
	raw_spin_unlock_irq(&rig->table.lock);
}

void rig_ask(struct rig *rig, u16 id)
{
	set_asking(rig, id, true);
}

void rig_stop(struct rig *rig, u16 id)
{
	rig_locked(rig) {
		while (!cqm_share_drop(&rig->table, id, CQM_BATCH))
			;
	}
	set_asking(rig, id, false);
	memset(rig->loaded, 0, sizeof(rig->loaded));
	rig_scan(rig, CQM_SCAN_CLOSED, 0);
	cqm_share_free(&rig->table, id);
}

void rig_evict_line(struct rig *rig, unsigned int at)
{
	struct rig_line *line = &rig->lines[at];

	if (!line->valid)
		return;

	line->valid = false;
	rig->counters[line->rmid][CQM_OCCUPANCY]--;
	rig->counters[line->rmid][CQM_TOTAL] += line->dirty;
}

/* Evict the oldest @lines that @rmid has, or all. */
void rig_evict(struct rig *rig, u32 rmid, unsigned int lines)
{
	unsigned int i;

	for (i = 0; i < RIG_LINES && lines; i++) {
		unsigned int at = (rig->hand + i) % RIG_LINES;

		if (rig->lines[at].valid && rig->lines[at].rmid == rmid) {
			rig_evict_line(rig, at);
			lines--;
		}
	}
}

static u32 rig_switch(struct rig *rig, u16 base, unsigned long monitors)
{
	struct cqm_key key = { .base = base };
	unsigned int id;
	u32 rmid;

	for_each_set_bit(id, &monitors, RIG_MONITORS + 1)
		cqm_key_add(&key, id | (rig->no_bandwidth & BIT(id) ? CQM_NO_BANDWIDTH : 0));

	rig->failed = false;
	rig->loaded[rig->cpu] = 0;
	rmid = key.nr ? cqm_table_find(&rig->table, &key) : 0;
	if (!rmid) {
		rig_locked(rig)
			rmid = cqm_table_get(&rig->table, &key, &rig->failed);
	}
	rig->loaded[rig->cpu] = rmid;

	if (rig->absent[rmid]) {
		rig->absent[rmid] = false;
		rig->restarted[rmid] = true;
	}
	rig_locked(rig)
		cqm_cell_read_first(&rig->table, rmid);

	return rmid;
}

static void rig_fill(struct rig *rig, struct rig_line line)
{
	if (rig->table.l2_size) {
		swap(line, rig->l2[rig->l2_hand]);
		rig->l2_hand = (rig->l2_hand + 1) % RIG_L2_LINES;
	}
	if (!line.valid)
		return;

	rig_evict_line(rig, rig->hand);
	rig->lines[rig->hand] = line;
	rig->hand = (rig->hand + 1) % RIG_LINES;
	rig->counters[line.rmid][CQM_OCCUPANCY]++;
}

u32 rig_run(struct rig *rig, u16 base, unsigned long monitors, unsigned int lines)
{
	u32 rmid = rig_switch(rig, base, monitors);

	cqm_cell_has_run(&rig->table, rmid, lines);

	while (lines--) {
		rig_fill(rig, (struct rig_line){
			.monitors	= monitors,
			.base		= base,
			.rmid		= rmid,
			.valid		= true,
			.dirty		= rig->writing,
		});
		rig->counters[rmid][CQM_TOTAL]++;
		rig->counters[rmid][CQM_LOCAL]++;
	}

	return rmid;
}
