// SPDX-License-Identifier: GPL-2.0
/*
 * Protected monitors: the oldest that ask for occupancy as one number, which a
 * wide range would deny them.
 *
 * As far as it can be helped, their lines and others' never share an RMID: see
 * cqm_cell::kin. One that has not run in the domain yet is owed a clean RMID for
 * when it does. That is why they are no more than half as many as the RMIDs.
 */

#include <linux/minmax.h>

#include "cell.h"

static void share_classify(struct cqm_table *t, struct cqm_share *share)
{
	unsigned int rmid;

	for_each_set_bit(rmid, share->cells, t->nr_rmids)
		cqm_cell_classify(t, &t->cells[rmid]);
}

static void share_protect(struct cqm_table *t, struct cqm_share *share, bool on)
{
	int change = on - share->protected;

	list_del_init(&share->waiting);
	share->protected = on;
	t->nr_protected += change;
	if (!share->nr_cells)
		t->nr_owed += change;
	share_classify(t, share);
}

static void protect_oldest(struct cqm_table *t)
{
	while (t->nr_protected < t->cap / 2 && !list_empty(&t->waiting))
		share_protect(t, list_first_entry(&t->waiting, struct cqm_share, waiting), true);
}

/* The monitor @id, which watches no base, begins or ceases to ask for exact occupancy. */
void cqm_share_ask(struct cqm_table *t, unsigned int id, bool asks)
{
	struct cqm_share *share = cqm_share(t, id);

	lockdep_assert_held(&t->lock);

	share->asked = asks ? ++t->last_asked : 0;
	share_protect(t, share, false);
	if (asks)
		list_add_tail(&share->waiting, &t->waiting);
	protect_oldest(t);
}

/* A lower cap takes no monitor's protection away. */
void cqm_table_set_cap(struct cqm_table *t, unsigned int cap)
{
	t->cap = cap;
	protect_oldest(t);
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
bool cqm_cell_is_pinned(struct cqm_table *t, const struct cqm_cell *cell)
{
	return cell->protected && has_protected(t, &cell->key, 1);
}

/*
 * How many clean RMIDs any key may take. The rest are those that are owed, and a
 * margin. A protected parent or a resctrl group needs an RMID for each of its
 * cells that run at once, and takes them from the margin if it is late.
 * Otherwise one is enough, for the first monitor that will ask.
 */
unsigned int cqm_table_clean_to_spare(struct cqm_table *t)
{
	bool several_kins = t->nr_protected || t->nr[CQM_BASE] > 1;
	unsigned int margin = several_kins ? min(t->nr_cpus, t->cap / 4) : 1;

	return t->nr_clean - min(t->nr_clean, t->nr_owed + margin);
}
