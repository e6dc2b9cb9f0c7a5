// SPDX-License-Identifier: GPL-2.0
/*
 * The hardware, the context switch and the worker, for the KUnit tests.
 */

#include "balance.h"
#include "choose.h"
#include "drain.h"
#include "stock.h"
#include "test_rig.h"

static int read_counter(struct cqm_table *t, u32 rmid, u32 evt, u64 *val)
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
	*val = (evt == CQM_OCCUPANCY ? *val - (u32)*val % rig->unit : *val) * CQM_LINE;

	return err;
}

static void reset_counter(struct cqm_table *t, u32 rmid, u32 evt)
{
	struct rig *rig = container_of(t, struct rig, table);

	/* A reset is a read whose value is noted, and Unavailable has no value. */
	if (!rig->restarted[rmid])
		rig->counters[rmid][evt] = 0;
	rig->restarted[rmid] = false;
}

static void switch_to(struct rig *rig, struct rig_cpu *cpu, u16 base, u64 monitors)
{
	struct cqm_table *t = &rig->table;
	struct cqm_turn *turn = &cpu->turn;
	unsigned long flags;
	unsigned int id;

	raw_spin_lock_irqsave(&t->lock, flags);
	if (cpu->in_turn)
		cqm_turn_end(t, turn);

	cpu->base = base;
	cpu->monitors = monitors;
	turn->key = (struct cqm_key){ .base = base };
	for (id = 1; id <= RIG_MONITORS; id++) {
		if (monitors & BIT_ULL(id))
			cqm_key_add(&turn->key,
				    id | (rig->no_bandwidth & BIT_ULL(id) ? CQM_NO_BANDWIDTH : 0));
	}

	cpu->in_turn = cqm_table_choose(t, turn);
	if (rig->absent[turn->rmid]) {
		rig->absent[turn->rmid] = false;
		rig->restarted[turn->rmid] = true;
	}
	if (cpu->in_turn)
		cqm_table_enter(t, turn, true);
	cqm_cell_read_first(t, turn->rmid);
	raw_spin_unlock_irqrestore(&t->lock, flags);
}

static bool is_loaded(struct cqm_table *t, u32 rmid)
{
	struct rig *rig = container_of(t, struct rig, table);
	unsigned int cpu;

	for (cpu = 0; cpu < RIG_CPUS; cpu++) {
		if (rig->cpus[cpu].turn.rmid == rmid)
			return true;
	}

	return false;
}

static void unload(struct cqm_table *t, const unsigned long *rmids)
{
	struct rig *rig = container_of(t, struct rig, table);
	struct rig_cpu *cpu;

	for (cpu = rig->cpus; cpu < rig->cpus + RIG_CPUS; cpu++) {
		if (test_bit(cpu->turn.rmid, rmids))
			switch_to(rig, cpu, cpu->base, cpu->monitors);
	}
}

static const struct cqm_table_ops rig_ops = {
	.read		= read_counter,
	.reset		= reset_counter,
	.is_loaded	= is_loaded,
	.unload		= unload,
};

int rig_init(struct kunit *test)
{
	struct rig *rig = kunit_kzalloc(test, sizeof(*rig), GFP_KERNEL);
	unsigned int base;

	if (!rig)
		return -ENOMEM;

	rig->test = test;
	rig->unit = 1;
	rig->table.nr_rmids = RIG_RMIDS;
	rig->table.events = CQM_ALL_EVENTS;
	rig->table.wrap_time = 3600 * HZ;
	rig->table.inclusive = true;
	rig->table.ops = &rig_ops;
	rig->table.tally_cache = cqm_tally_cache_create("cqm_test_tally", RIG_RMIDS);
	if (!rig->table.tally_cache || cqm_table_init(&rig->table)) {
		kmem_cache_destroy(rig->table.tally_cache);
		return -ENOMEM;
	}

	rig->table.size = RIG_LINES * CQM_LINE;
	for (base = 0; base < RIG_BASES; base++)
		cqm_base_add(&rig->table, base);
	test->priv = rig;

	return 0;
}

void rig_exit(struct kunit *test)
{
	struct rig *rig = test->priv;

	if (!rig)
		return;

	cqm_table_destroy(&rig->table);
	kmem_cache_destroy(rig->table.tally_cache);
}

struct cqm_reading rig_scan(struct rig *rig, enum cqm_scan_type type, unsigned int which)
{
	struct cqm_scan scan = { .type = type, .which = which, .events = rig->table.events };
	bool done;

	do {
		/* A small batch, so that scans are paused and resumed. */
		unsigned int steps = CQM_BATCH - CQM_STEPS_READ;

		rig_locked(rig)
			done = cqm_scan_step(&rig->table, &scan, &steps);
	} while (!done);

	return scan.sum;
}

void rig_poll(struct rig *rig)
{
	rig_scan(rig, CQM_SCAN_ALL, 0);
	rig_scan(rig, CQM_SCAN_POLL, 0);
	cqm_table_balance(&rig->table);
}

u64 rig_mon_data(struct rig *rig, u32 base)
{
	u64 val;
	int err;

	rig_scan(rig, CQM_SCAN_GROUP, base);
	rig_locked(rig)
		err = cqm_base_read(&rig->table, base, CQM_TOTAL, &val);
	KUNIT_ASSERT_EQ(rig->test, err, 0);

	return val / CQM_LINE;
}

u64 rig_holds(struct rig *rig, u16 id)
{
	unsigned int i, lines = 0;

	for (i = 0; i < RIG_LINES; i++)
		lines += rig->lines[i].valid && (rig->lines[i].monitors & BIT_ULL(id));

	return lines;
}

struct rig *rig_setup(struct kunit *test, unsigned int nr_rmids, unsigned int nr_monitors)
{
	struct rig *rig = test->priv;
	unsigned int i;

	rig->table.budget = nr_rmids + 1;
	rig->table.rounding = (rig->unit - 1) * CQM_LINE;
	for (i = RIG_BASES; i < RIG_BASES + nr_rmids; i++) {
		/* A counter holds whatever its last user left. */
		rig->counters[i][CQM_TOTAL] = 12345;
		rig_locked(rig)
			cqm_cell_set_state(&rig->table, i, CQM_UNKNOWN);
	}
	rig_poll(rig);

	for (i = 1; i <= nr_monitors; i++)
		rig_start(rig, i);

	return rig;
}

void rig_start(struct rig *rig, u16 id)
{
	rig->idents[id] = (struct cqm_ident){
		.id = id, .kind = CQM_CGROUP, .depth = id, .serial = ++rig->serial,
	};
	rig->moved[id] = 0;
	KUNIT_ASSERT_EQ(rig->test, cqm_tally_add(&rig->table, &rig->idents[id]), 0);
}

static void set_asking(struct rig *rig, unsigned int id, bool asks)
{
	unsigned long flags;

	raw_spin_lock_irqsave(&rig->table.lock, flags);
	cqm_tally_ask(&rig->table, id, asks);
	while (cqm_protect_next(&rig->table))
		;
	raw_spin_unlock_irqrestore(&rig->table.lock, flags);
}

void rig_ask(struct rig *rig, u16 id)
{
	set_asking(rig, id, true);
}

void rig_stop(struct rig *rig, u16 id)
{
	unsigned int i;

	rig_locked(rig) {
		while (!cqm_tally_drop(&rig->table, id))
			;
		cqm_seat_vacate(&rig->table, &cqm_tally(&rig->table, id)->seat, NULL);
	}
	set_asking(rig, id, false);

	for (i = 0; i < RIG_CPUS; i++)
		rig->cpus[i].monitors &= ~BIT_ULL(id);
	for (i = 0; i < RIG_LINES; i++)
		rig->lines[i].monitors &= ~BIT_ULL(id);
	cqm_table_unload(&rig->table);
	cqm_tally_free(&rig->table, id);
}

static void move_line(struct rig *rig, const struct rig_line *line)
{
	u64 monitors;

	rig->counters[line->rmid][CQM_TOTAL]++;
	rig->counters[line->rmid][CQM_LOCAL]++;
	rig->base_moved[line->base]++;
	for (monitors = line->monitors; monitors; monitors &= monitors - 1)
		rig->moved[__ffs64(monitors)]++;
}

static void evict_line(struct rig *rig, struct rig_line *line)
{
	if (!line->valid)
		return;

	line->valid = false;
	rig->counters[line->rmid][CQM_OCCUPANCY]--;
	if (line->dirty)
		move_line(rig, line);
}

/* Evict the oldest @lines that @rmid has, or all. */
void rig_evict(struct rig *rig, u32 rmid, unsigned int lines)
{
	unsigned int i;

	for (i = 0; i < RIG_LINES && lines; i++) {
		struct rig_line *line = &rig->lines[(rig->hand + i) % RIG_LINES];

		if (line->valid && line->rmid == rmid) {
			evict_line(rig, line);
			lines--;
		}
	}
}

void rig_fill(struct rig *rig, unsigned int lines)
{
	const struct rig_cpu *cpu = &rig->cpus[rig->cpu];

	while (lines--) {
		struct rig_line *line = &rig->lines[rig->hand];

		evict_line(rig, line);
		*line = (struct rig_line){
			.monitors	= cpu->monitors,
			.base		= cpu->base,
			.rmid		= cpu->turn.rmid,
			.valid		= true,
			.dirty		= rig->writing,
		};
		rig->hand = (rig->hand + 1) % RIG_LINES;
		rig->counters[line->rmid][CQM_OCCUPANCY]++;
		move_line(rig, line);
	}
}

u32 rig_run(struct rig *rig, u16 base, u64 monitors, unsigned int lines)
{
	switch_to(rig, &rig->cpus[rig->cpu], base, monitors);
	rig_fill(rig, lines);

	return rig->cpus[rig->cpu].turn.rmid;
}
