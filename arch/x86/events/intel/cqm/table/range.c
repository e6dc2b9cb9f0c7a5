// SPDX-License-Identifier: GPL-2.0
/*
 * What is known of a monitor's figures. One rule serves for occupancy and for bandwidth:
 *
 *   the minimum is what its member cells have, less the slack that is not its own;
 *   the maximum is what all its cells have, plus what it has left in others.
 *
 * The maximum of occupancy also has what the counters' unit can hide.
 */

#include "member.h"
#include "range.h"
#include "seat.h"

static void add_hidden(struct cqm_table *t, struct cqm_hidden *hidden, struct cqm_range *sum)
{
	if (hidden->bytes && cqm_turned_over(t, hidden->moved_at))
		hidden->bytes = 0;
	sum->most += hidden->bytes;
	sum->rounding += hidden->bytes;
}

/* Add @rmid, which has just been read. @tally is the monitor that has it, or NULL for its base. */
void cqm_range_add_cell(struct cqm_table *t, const struct cqm_tally *tally, u32 rmid,
			struct cqm_range *sum)
{
	const struct cqm_cell *cell = &t->cells[rmid];
	int index;

	sum->most += cell->occupancy + t->rounding;
	sum->rounding += t->rounding;
	if (tally && cqm_is_guest(tally, cell))
		return;

	sum->least += cell->occupancy;
	if (cell->state == CQM_BASE && (!tally || tally->ident->kind == CQM_GROUP))
		add_hidden(t, &cell->sharing->hidden, sum);
	if (likely(!cell->slack))
		return;

	/* A monitor that is neither a guest nor a member watches the base. */
	index = tally ? cqm_key_index(&cell->key, tally->ident->id) : -1;
	if (index < 0)
		sum->least -= cell->foreign;
	else if (cell->newcomers & BIT(index))
		sum->least -= cell->slack;
}

/* Add the lines that @tally has left in reused RMIDs. They cannot exceed the table's slack. */
void cqm_range_add_left(struct cqm_table *t, struct cqm_tally *tally, struct cqm_range *sum)
{
	tally->left = min_t(u64, tally->left, t->states.slack);
	sum->most += tally->left;
	add_hidden(t, &tally->hidden, sum);
}

/*
 * Between them, all RMIDs hide no more than their readings leave of the cache's @size. On a
 * full cache whose counts are sampled and not rounded down, that is next to nothing.
 */
void cqm_range_limit_rounding(struct cqm_range *held, u64 size, u64 all_readings)
{
	u64 rounding = min(held->rounding, size - min(size, all_readings));

	held->most -= held->rounding - rounding;
	held->rounding = rounding;
}

/*
 * Bring in the bandwidth of the cells where @tally is a guest, and add their losses to @losses.
 * All of it goes to the maximum. The value gets what seat.c has given, but no more than the
 * maximum does, so that over any stretch of time it stays between the bounds.
 */
void cqm_tally_update(struct cqm_table *t, struct cqm_tally *tally, u32 *losses)
{
	unsigned int rmid, bw, left = tally->nr_visited;
	u64 more = tally->as_guest;

	cqm_seat_settle(t, &tally->seat);

	for_each_set_bit(rmid, tally->cells, t->nr_rmids) {
		const struct cqm_sharing *sharing = t->cells[rmid].sharing;

		if (!left)
			break;
		if (!cqm_is_guest(tally, &t->cells[rmid]))
			continue;

		left--;
		more += sharing->traffic;
		for (bw = 0; sharing->loss && bw < ARRAY_SIZE(sharing->losses); bw++)
			losses[bw] += sharing->losses[bw];
		if (sharing->loss)
			WRITE_ONCE(tally->ident->loss, sharing->loss);
	}
	tally->as_guest -= more;

	for (bw = 0; bw < CQM_NR_BW; bw++) {
		u64 part = clamp_t(s64, tally->lag[bw], 0, more);

		tally->lag[bw] -= part;
		tally->traffic.bytes[bw] += part;
		if (bw == cqm_bw(t->judged)) {
			tally->traffic.below += part;
			tally->traffic.above += more - part;
		}
	}
}

/* The occupancy of monitors that is in no monitor's minimum, as of the last reads. */
u64 cqm_table_unowned(struct cqm_table *t)
{
	unsigned int rmid;
	u64 sum = 0;

	for_each_set_bit(rmid, t->states.known, t->nr_rmids) {
		const struct cqm_cell *cell = &t->cells[rmid];

		cqm_locked(t) {
			if (!cell->key.nr && cell->sharing && cell->sharing->nr_guests)
				sum += cell->occupancy;
			else if (cell->key.nr && !(~cell->newcomers & GENMASK(cell->key.nr - 1, 0)))
				sum += cell->slack;
		}
	}

	/* A line that is evicted and filled again between two reads is in both. */
	return min_t(u64, sum, t->size);
}
