// SPDX-License-Identifier: GPL-2.0
/*
 * What is known of occupancy once RMIDs have changed hands.
 *
 * After a hand-over, one counter holds the lines of the new key and the lines
 * that it has inherited from earlier keys. Two facts tell them apart:
 *
 *  - Inherited lines only leave. So they are no more than the lowest reading
 *    since the hand-over, plus those that were still in an L2: see l2.c.
 *  - A line comes in by a fetch, which counts as total bandwidth. So the new
 *    lines are no more than the bandwidth since the hand-over.
 *
 * An L3 that is not inclusive bends the second: a line that is hit can come back
 * under the RMID of the hit, with no fetch. So there that fact is dropped for an
 * RMID that is seen to break it, and vouches for a small part of a leftover only.
 *
 * An upper bound for either part is a lower bound for the other. The range is
 * thus a single number until the cache evicts lines of that RMID, and again once
 * the RMID has been seen empty.
 *
 * An owner, here, is a monitor or a base. One that is in both the old key and
 * the new, such as a parent cgroup, keeps its lines and stays exact. One that
 * is in the old key alone notes what it leaves in the RMID, a leftover.
 */

#include <linux/minmax.h>
#include <linux/string.h>

#include "l2.h"
#include "range.h"

/* cqm_cell::foreign counts in steps of this, rounded up, to keep the table small. */
static u32 foreign_step(struct cqm_table *t)
{
	return t->size / (U16_MAX - 1) + 1;
}

static u16 pack_foreign(struct cqm_table *t, u32 bytes)
{
	return min_t(u32, DIV_ROUND_UP(bytes, foreign_step(t)), U16_MAX - 1);
}

/* As cqm_cell::base_foreign, for the monitor at @index in the key. */
static u32 foreign_at(struct cqm_table *t, const struct cqm_cell *cell, int index)
{
	u16 packed = cell->foreign[index];

	return packed == U16_MAX ? CQM_NEWCOMER : packed * foreign_step(t);
}

/* As far as can be seen, has each new line of @cell come with a fetch? */
static bool grows_by_fetches(struct cqm_table *t, const struct cqm_cell *cell)
{
	u64 most = cell->inherited + cell->fetched - cell->fetched_before;

	/* A few lines of the kernel are hit under every RMID. */
	return t->counts_fills &&
	       (!t->l2_size || cell->occupancy <= most + cqm_tolerance_of(t->size) / 2);
}

/* The part of @cell's @lines that belongs to the owner whose cqm_cell::foreign is @foreign. */
static struct cqm_range cell_range(struct cqm_table *t, const struct cqm_cell *cell, u32 lines,
				   u32 foreign)
{
	struct cqm_range r = { .least = lines, .most = lines };

	if (!cell->inherited || !foreign)
		return r;

	r.least -= min3(foreign, cell->inherited, lines);
	if (foreign == CQM_NEWCOMER && grows_by_fetches(t, cell))
		r.most = clamp(cell->fetched - cell->fetched_before, r.least, r.most);

	return r;
}

/* Drop the leftovers that have gone from the cache, and lower the bounds of the others. */
static void leftovers_trim(struct cqm_table *t, struct cqm_leftovers *left)
{
	unsigned int i = left->nr;

	while (i--) {
		struct cqm_leftover *leftover = &left->list[i];
		const struct cqm_cell *cell = &t->cells[leftover->rmid];

		leftover->most = min(leftover->most, cell->inherited);
		if (leftover->most && leftover->epoch == cell->epoch)
			continue;

		WRITE_ONCE(left->nr, left->nr - 1);
		*leftover = left->list[left->nr];
	}

	/* Wherever they are, they are inherited lines. */
	left->untracked = min_t(u64, left->untracked, t->inherited);
}

/* How wide the range of @left can ever get. */
u64 cqm_leftovers_most(struct cqm_table *t, struct cqm_leftovers *left)
{
	unsigned int i;
	u64 most;

	leftovers_trim(t, left);
	for (most = left->untracked, i = 0; i < left->nr; i++)
		most += left->list[i].most;

	return most;
}

/* The first RMID from @from on that holds one of @left, or the number of RMIDs. */
u32 cqm_leftovers_next(struct cqm_table *t, struct cqm_leftovers *left, u32 from)
{
	unsigned int i, next = t->nr_rmids;

	for (i = 0; i < left->nr; i++) {
		if (left->list[i].rmid >= from)
			next = min_t(unsigned int, next, left->list[i].rmid);
	}

	return next;
}

static void leftovers_add(struct cqm_table *t, struct cqm_leftovers *left, struct cqm_leftover new)
{
	struct cqm_leftover *smallest = &new;
	unsigned int i;

	if (left->nr == CQM_NR_LEFTOVERS)
		leftovers_trim(t, left);

	if (left->nr < CQM_NR_LEFTOVERS) {
		left->list[left->nr] = new;
		WRITE_ONCE(left->nr, left->nr + 1);
		return;
	}

	for (i = 0; i < CQM_NR_LEFTOVERS; i++) {
		if (left->list[i].most < smallest->most)
			smallest = &left->list[i];
	}

	left->untracked = min_t(u64, (u64)left->untracked + smallest->most, t->size);
	*smallest = new;
}

/* The owner of @left, whose cqm_cell::foreign is @foreign, is about to lose @rmid. */
static void leave_lines(struct cqm_table *t, struct cqm_leftovers *left, u32 rmid, u32 foreign)
{
	const struct cqm_cell *cell = &t->cells[rmid];
	struct cqm_leftover leftover = {
		.others_from	= cell->fetched - min(foreign, cell->inherited),
		.most		= cell_range(t, cell, cqm_cell_lines(t, cell), foreign).most,
		.rmid		= rmid,
		.epoch		= cell->epoch,
	};

	if (cell->unread)
		leftover.most = t->size;
	if (!leftover.most)
		return;

	leftovers_add(t, left, leftover);
}

/* The same for the base of @rmid, and for the monitors that watch that. */
static void leave_base_lines(struct cqm_table *t, u32 rmid)
{
	const struct cqm_cell *cell = &t->cells[rmid];
	struct cqm_cell *base = &t->cells[cell->key.base];
	unsigned int i;

	leave_lines(t, t->base_left[cell->key.base], rmid, cell->base_foreign);

	for (i = 0; i < ARRAY_SIZE(base->watchers); i++) {
		if (base->watchers[i])
			leave_lines(t, &cqm_share(t, base->watchers[i])->left, rmid,
				    cell->base_foreign);
	}
}

/**
 * cqm_cell_pass_lines() - Account for the lines of an RMID that changes hands
 * @t:		the table
 * @rmid:	a cell that no CPU has, and that has been read since one had
 * @to:		the key that the caller gives it next
 */
void cqm_cell_pass_lines(struct cqm_table *t, u32 rmid, const struct cqm_key *to)
{
	struct cqm_cell *cell = &t->cells[rmid];
	u16 inherited = pack_foreign(t, cell->inherited);
	u16 foreign[CQM_MAX_PER_THREAD];
	u16 base = cell->key.base;
	unsigned int i, at = 0;

	for (i = 0; i < to->nr; i++)
		foreign[i] = U16_MAX;

	for (i = 0; i < cell->key.nr; i++) {
		u16 id = cqm_plain_id(cell->key.ids[i]);

		if (cqm_key_seek(to, &at, id))
			foreign[at] = min(cell->foreign[i], inherited);
		else
			leave_lines(t, &cqm_share(t, id)->left, rmid, foreign_at(t, cell, i));
	}
	memcpy(cell->foreign, foreign, to->nr * sizeof(*foreign));

	if (base == to->base) {
		cell->base_foreign = min(cell->base_foreign, cell->inherited);
	} else {
		if (base != CQM_NO_BASE)
			leave_base_lines(t, rmid);
		cell->base_foreign = CQM_NEWCOMER;
	}

	cqm_cell_set_inherited(t, cell, cell->unread ? t->size : cqm_cell_lines(t, cell));
	cell->fetched_before = cell->fetched;
}

static void range_add(struct cqm_table *t, struct cqm_range *sum, u64 least, u64 most)
{
	sum->least += least;
	sum->most += most;

	/* Two counters are rounded apart. That does not excuse nothing at all. */
	if (least && least != most)
		sum->rounding += min_t(u64, most - least, t->unit);
}

/* Add the part of @rmid, which has just been read, that is the monitor @id's or else the base's. */
void cqm_range_add_cell(struct cqm_table *t, u32 rmid, u16 id, struct cqm_range *sum)
{
	const struct cqm_cell *cell = &t->cells[rmid];
	struct cqm_range r;
	int at;

	if (likely(!cell->inherited)) {
		sum->least += cell->occupancy;
		sum->most += cell->occupancy;
		return;
	}

	/* A monitor that is not in the key watches the base. */
	at = cqm_key_index(&cell->key, id);
	r = cell_range(t, cell, cell->occupancy,
		       at < 0 ? cell->base_foreign : foreign_at(t, cell, at));
	range_add(t, sum, r.least, r.most);
}

/* Add those of @left that are in @rmid, which has just been read. */
void cqm_range_add_leftovers(struct cqm_table *t, struct cqm_leftovers *left, u32 rmid,
			     struct cqm_range *sum)
{
	const struct cqm_cell *cell = &t->cells[rmid];
	unsigned int i;

	leftovers_trim(t, left);

	for (i = 0; i < left->nr; i++) {
		const struct cqm_leftover *leftover = &left->list[i];
		u64 others = cell->fetched - leftover->others_from, least = 0;

		if (leftover->rmid != rmid)
			continue;

		if (grows_by_fetches(t, cell) && others < cell->occupancy)
			least = min_t(u64, cell->occupancy - others, leftover->most);
		if (t->l2_size)
			least = min_t(u64, least, cqm_tolerance_of(t->size) / CQM_NR_LEFTOVERS);
		range_add(t, sum, least, min(leftover->most, cell->occupancy));
	}
}

/* Add the rest of @left. This comes last, as a leftover can become part of it at any time. */
void cqm_range_add_untracked(struct cqm_table *t, struct cqm_leftovers *left,
			     struct cqm_range *sum)
{
	left->untracked = min_t(u64, left->untracked, t->inherited);
	sum->most += left->untracked;
}

/* As cqm_base_set_watcher(). What the base has left behind passes to the monitor @id too. */
void cqm_base_watch(struct cqm_table *t, u32 base, unsigned int which, u16 id)
{
	struct cqm_leftovers *left, *from = t->base_left[base];
	struct cqm_cell *cell = &t->cells[base];
	unsigned int i;

	if (cell->watchers[which] == id)
		return;

	/* The old watcher cannot tell which of its leftovers were this base's. */
	if (cell->watchers[which] && cqm_leftovers_most(t, from)) {
		left = &cqm_share(t, cell->watchers[which])->left;
		left->untracked = min_t(u64, cqm_leftovers_most(t, left), t->size);
		WRITE_ONCE(left->nr, 0);
	}

	cqm_base_set_watcher(t, base, which, id);
	if (!id)
		return;

	left = &cqm_share(t, id)->left;
	left->untracked = min_t(u64, (u64)left->untracked + from->untracked, t->size);
	for (i = 0; i < from->nr; i++)
		leftovers_add(t, left, from->list[i]);
}

/* Is the occupancy of resctrl's group anything but the reading of its own RMID? */
bool cqm_base_is_split(struct cqm_table *t, u32 base)
{
	const struct cqm_cell *cell = &t->cells[base];

	return cell->nr_cells || cell->inherited || t->base_left[base]->nr ||
	       t->base_left[base]->untracked;
}
