// SPDX-License-Identifier: GPL-2.0
/*
 * Whom a cell counts for: its members, its guests and its base.
 *
 * The bounds rest on one fact: a line counts for the RMID that filled it, until it
 * leaves. So a monitor can have lines and write-backs only in RMIDs that it has run on,
 * and all of an RMID's are its own if nobody has run there without it.
 *
 * On a quiet cache no RMID gets empty, and one must be reused with lines in it. They
 * are the *slack* of the new members, and are added to the maximum of the old ones.
 */

#include "cell.h"
#include "member.h"

static void tally_mark(struct cqm_table *t, struct cqm_tally *tally, u32 rmid, bool in)
{
	t->members.nr_owed -= tally->protected && !tally->nr_cells;
	__assign_bit(rmid, tally->cells, in);
	tally->only_cell ^= rmid;
	WRITE_ONCE(tally->nr_cells, tally->nr_cells + (in ? 1 : -1));
	t->members.nr_owed += tally->protected && !tally->nr_cells;
}

void cqm_tally_protect(struct cqm_table *t, struct cqm_tally *tally, bool on)
{
	if (!tally->nr_cells)
		t->members.nr_owed += on - tally->protected;
	tally->protected = on;
}

/*
 * @tally becomes a guest for a @sign of -1, or ceases to be one for 1. range.c adds the cell's
 * totals to a guest's, so cancel what they are at the start, and keep what they are at the end.
 */
static void guest_mark(struct cqm_table *t, struct cqm_tally *tally, struct cqm_sharing *sharing,
		       int sign)
{
	unsigned int i;

	tally->as_guest += sign * sharing->traffic;
	for (i = 0; i < ARRAY_SIZE(sharing->losses); i++)
		tally->traffic.losses[i] += sign * sharing->losses[i];

	tally->nr_visited -= sign;
	sharing->nr_guests -= sign;
	t->members.nr_guests -= sign;
}

/* A monitor or a base is about to lose @cell. Add what rounding may hide there to its @hidden. */
void cqm_hidden_add(struct cqm_table *t, struct cqm_hidden *hidden, const struct cqm_cell *cell)
{
	if (!cqm_cell_may_hide(t, cell))
		return;

	if (cqm_turned_over(t, hidden->moved_at))
		hidden->bytes = 0;
	hidden->bytes = min(hidden->bytes + t->rounding, t->size);
	hidden->moved_at = cqm_moved_mib(t);
}

/* @tally loses sight of the lines of @cell, which may yet be written back. */
static void leave_lines(struct cqm_table *t, struct cqm_tally *tally, const struct cqm_cell *cell)
{
	tally->left = min_t(u64, (u64)tally->left + cell->occupancy, t->size);
	tally->traffic.above += cell->occupancy;
	cqm_hidden_add(t, &tally->hidden, cell);
}

/* @tally ceases to be a guest of @rmid, whose last lines become slack. */
void cqm_guest_leave(struct cqm_table *t, struct cqm_tally *tally, u32 rmid)
{
	struct cqm_cell *cell = &t->cells[rmid];

	cqm_cell_set_slack(t, cell, cell->occupancy);
	leave_lines(t, tally, cell);
	guest_mark(t, tally, cell->sharing, 1);
	tally_mark(t, tally, rmid, false);
}

/* The cell is not in a hash chain by its key. */
static void member_remove(struct cqm_cell *cell, unsigned int index)
{
	u32 before = BIT(index) - 1;

	cell->newcomers = (cell->newcomers & before) | (cell->newcomers >> 1 & ~before);
	cqm_key_remove(&cell->key, cqm_plain_id(cell->key.ids[index]));
}

static void base_mark(struct cqm_table *t, u32 rmid, bool in)
{
	struct cqm_cell *base = cqm_cell_base(t, &t->cells[rmid]);
	unsigned int i;

	if (!base)
		return;

	base->nr_cells += in ? 1 : -1;
	for (i = 0; i < ARRAY_SIZE(base->watchers); i++) {
		if (base->watchers[i])
			tally_mark(t, cqm_tally(t, base->watchers[i]), rmid, in);
	}
}

/* Count the borrowed @rmid, which is not live, for @base, but for the lines that it has now. */
void cqm_cell_set_base(struct cqm_table *t, u32 rmid, u16 base)
{
	struct cqm_cell *cell = &t->cells[rmid];

	if (cell->key.base == base)
		return;

	list_del_init(&cell->link);
	base_mark(t, rmid, false);
	cell->key.base = base;
	base_mark(t, rmid, true);

	if (base != CQM_NO_BASE) {
		cqm_cell_set_slack(t, cell, cell->occupancy);
		cell->foreign = cell->occupancy;
	}
}

/* Make the monitors of @key the members of @rmid, which has no guests and is not own. */
void cqm_cell_reuse(struct cqm_table *t, u32 rmid, const struct cqm_key *key)
{
	struct cqm_cell *cell = &t->cells[rmid];
	u32 newcomers = U32_MAX;
	unsigned int i, at = 0;

	t->handovers += cell->key.nr && key->nr;

	for (i = 0; i < cell->key.nr; i++) {
		struct cqm_tally *tally = cqm_tally(t, cell->key.ids[i]);

		if (!cqm_key_seek(key, &at, cell->key.ids[i])) {
			leave_lines(t, tally, cell);
			tally_mark(t, tally, rmid, false);
		} else if (!(cell->newcomers & BIT(i)) || (!cell->slack && !cell->doubt)) {
			newcomers &= ~BIT(at);
		}
	}

	for (i = 0; i < key->nr; i++) {
		struct cqm_tally *tally = cqm_tally(t, key->ids[i]);

		if (!test_bit(rmid, tally->cells))
			tally_mark(t, tally, rmid, true);
		tally->anchor = rmid;
		cell->key.ids[i] = key->ids[i];
	}
	WRITE_ONCE(cell->key.nr, key->nr);

	cell->newcomers = newcomers;
	cqm_cell_set_slack(t, cell, cell->occupancy);
	cell->doubt = cell->occupancy;
}

/* @key is about to run on @rmid, which is shared or a base. */
void cqm_cell_join(struct cqm_table *t, u32 rmid, const struct cqm_key *key)
{
	struct cqm_cell *cell = &t->cells[rmid];
	unsigned int i = 0, at = 0, guests = cell->sharing->nr_guests;

	if (cell->sharing->unused) {
		cell->sharing->unused = false;
		cqm_cell_reuse(t, rmid, key);
		return;
	}

	while (i < cell->key.nr) {
		if (cqm_key_seek(key, &at, cell->key.ids[i])) {
			i++;
			continue;
		}
		guest_mark(t, cqm_tally(t, cell->key.ids[i]), cell->sharing, -1);
		member_remove(cell, i);
	}

	for (i = 0; i < key->nr; i++) {
		struct cqm_tally *tally = cqm_tally(t, key->ids[i]);

		if (!test_bit(rmid, tally->cells)) {
			tally_mark(t, tally, rmid, true);
			guest_mark(t, tally, cell->sharing, -1);
		}
	}

	t->handovers += cell->sharing->nr_guests != guests;
}

/* Count the borrowed @rmid, which has no visitors, for nobody, and move it to @state. */
void cqm_cell_empty(struct cqm_table *t, u32 rmid, u8 state)
{
	static const struct cqm_key nobody;
	struct cqm_cell *cell = &t->cells[rmid];

	cqm_cell_close(t, rmid);
	cqm_cell_reuse(t, rmid, &nobody);
	cqm_cell_set_state(t, rmid, state);
	cqm_cell_stop_sharing(t, rmid);
	cqm_cell_set_base(t, rmid, CQM_NO_BASE);
	if (state == CQM_ABSENT)
		cqm_cell_set_slack(t, cell, 0);
	cell->doubt = 0;
	cell->recent = 0;
}

/* @rmid was own, and its key has become shorter. That key may have an RMID already. */
static void own_again(struct cqm_table *t, u32 rmid)
{
	const struct cqm_key *key = &t->cells[rmid].key;
	u32 other = cqm_table_lookup(t, key);
	unsigned int i;

	if (!other)
		cqm_cell_set_state(t, rmid, CQM_OWN);
	for (i = 0; other && i < key->nr; i++)
		cqm_tally(t, key->ids[i])->anchor = other;
}

/*
 * Take the monitor @id, which watches no base, out of a batch of its cells. Returns false
 * if this must be called again.
 *
 * An own RMID keeps its lines, under the shorter key. If that key has one already, or
 * is empty, this one closes. It still counts for the other monitors and for its base.
 */
bool cqm_tally_drop(struct cqm_table *t, unsigned int id)
{
	struct cqm_tally *tally = cqm_tally(t, id);
	unsigned int rmid, from = t->steps;

	lockdep_assert_held(&t->lock);

	tally->dropped = true;

	for_each_set_bit(rmid, tally->cells, t->nr_rmids) {
		struct cqm_cell *cell = &t->cells[rmid];
		int index = cqm_key_index(&cell->key, id);
		bool own = cell->state == CQM_OWN;

		if (cqm_batch_is_full(t, from))
			return false;
		t->steps += CQM_STEPS_REKEY;

		if (own)
			cqm_cell_close(t, rmid);
		if (index < 0)
			guest_mark(t, tally, cell->sharing, 1);
		else
			member_remove(cell, index);
		tally_mark(t, tally, rmid, false);

		if (own && cell->key.nr)
			own_again(t, rmid);
	}

	return true;
}

static void watcher_mark(struct cqm_table *t, u32 base, u16 id, bool in)
{
	unsigned int rmid, left = t->cells[base].nr_cells;
	struct cqm_tally *tally;

	if (!id)
		return;

	tally = cqm_tally(t, id);
	tally_mark(t, tally, base, in);

	for_each_set_bit(rmid, t->states.borrowed, t->nr_rmids) {
		if (!left)
			break;
		if (t->cells[rmid].key.base == base) {
			tally_mark(t, tally, rmid, in);
			left--;
		}
	}
}

/* From now on charge @base and its cells to the monitor @id, in place of watcher @which. */
void cqm_base_watch(struct cqm_table *t, u32 base, unsigned int which, u16 id)
{
	u16 *watcher = &t->cells[base].watchers[which];

	if (*watcher == id)
		return;

	watcher_mark(t, base, *watcher, false);
	watcher_mark(t, base, id, true);
	*watcher = id;
}

/*
 * resctrl has taken @base, which has no watcher, from its group. Its members become guests,
 * as resctrl may give it to anybody. The caller goes on to close the cells of that base.
 */
void cqm_base_remove(struct cqm_table *t, u32 base)
{
	static const struct cqm_key nobody;
	struct cqm_cell *cell = &t->cells[base];

	cqm_cell_join(t, base, &nobody);
	cqm_cell_set_slack(t, cell, 0);
	cell->key.base = CQM_NO_BASE;
	cqm_cell_set_state(t, base, CQM_ABSENT);
	if (!cqm_cell_has_visitors(cell))
		cqm_cell_stop_sharing(t, base);
}
