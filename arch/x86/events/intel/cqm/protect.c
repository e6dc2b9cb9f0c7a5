// SPDX-License-Identifier: GPL-2.0
/*
 * Protected monitors: the oldest that ask for occupancy as one number, which a
 * wide range would deny them.
 *
 * As far as it can be helped, their lines and others' never share an RMID: see
 * struct cqm_class. One that has not run in the domain yet is owed a clean RMID for
 * when it does. That is why they are no more than half as many as the RMIDs.
 */

#include <linux/minmax.h>

#include "protect.h"

static void share_protect(struct cqm_table *t, struct cqm_share *share, bool on)
{
	int change = on - share->protected;

	list_del_init(&share->waiting);
	share->protected = on;
	t->nr_protected += change;
	if (!share->nr_cells)
		t->nr_owed += change;
	if (!t->nr_protected)
		t->adopted = 0;
}

/*
 * The monitor @id, which watches no base, begins or ceases to ask for exact
 * occupancy. The caller goes on to cqm_share_classify() and cqm_protect_next().
 */
void cqm_share_ask(struct cqm_table *t, unsigned int id, bool asks)
{
	struct cqm_share *share = cqm_share(t, id);

	lockdep_assert_held(&t->lock);

	if (asks)
		t->last_asked = t->last_asked + 1 ?: 1;
	share->asked = asks ? t->last_asked : 0;
	share_protect(t, share, false);
	if (asks)
		list_add_tail(&share->waiting, &t->waiting);
}

/*
 * Protect the monitor that has waited longest, if there is room. Returns its id
 * for cqm_share_classify(), or zero. A lower cap takes no protection away.
 */
unsigned int cqm_protect_next(struct cqm_table *t)
{
	struct cqm_share *share = list_first_entry_or_null(&t->waiting, struct cqm_share, waiting);

	if (!share || t->nr_protected >= t->cap / 2)
		return 0;

	share_protect(t, share, true);

	return share->owner->id;
}

/* Tell a batch of its cells, from *@next on, what @id is now. Returns true after the last. */
bool cqm_share_classify(struct cqm_table *t, unsigned int id, unsigned int *next)
{
	struct cqm_share *share = cqm_share(t, id);
	unsigned int rmid = *next, from = t->steps;

	for_each_set_bit_from(rmid, share->cells, t->nr_rmids) {
		if (cqm_batch_is_full(t, from))
			break;
		t->cells[rmid].class = cqm_key_class(t, &t->cells[rmid].key);
		t->steps += CQM_STEPS_REKEY;
	}
	*next = rmid;

	return rmid >= t->nr_rmids;
}

/* Has @key a protected monitor with exactly @nr_cells? */
static bool has_protected(struct cqm_table *t, const struct cqm_key *key, unsigned int nr_cells)
{
	unsigned int i;

	for (i = 0; i < key->nr; i++) {
		struct cqm_share *share = cqm_share(t, key->ids[i]);

		if (share->protected && share->nr_cells == nr_cells)
			return true;
	}

	return false;
}

/* Is a monitor of @key owed a clean RMID? */
bool cqm_key_is_owed(struct cqm_table *t, const struct cqm_key *key)
{
	return t->nr_owed && has_protected(t, key, 0);
}

/* Is @cell the only one that some protected monitor has? */
bool cqm_cell_is_last(struct cqm_table *t, const struct cqm_cell *cell)
{
	return cell->class.oldest[0] && has_protected(t, &cell->key, 1);
}

/*
 * How many RMIDs should be kept clean: those that are owed, and a margin. A
 * protected parent or a resctrl group needs an RMID for each of its cells that run
 * at once, and takes them from the margin if it is late. Otherwise one is enough,
 * for the first monitor that will ask.
 */
unsigned int cqm_table_clean_needed(struct cqm_table *t)
{
	bool several_classes = t->nr_protected || t->nr[CQM_BASE] > 1;

	return t->nr_owed + (several_classes ? min(t->nr_cpus, t->cap / 4) : 1);
}
