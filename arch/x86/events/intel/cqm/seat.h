/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Turns and seats: estimating who has moved what on a shared RMID. All but
 * cqm_seats_settle() need the table's lock.
 */
#ifndef _CQM_SEAT_H
#define _CQM_SEAT_H

#include "cell.h"

/**
 * struct cqm_turn - A key's stay on a shared RMID or a base, on one CPU
 * @node:	in the cell's turns, while it lasts
 * @per_turn:	that of the cell when the turn last got its part
 * @overlapped:	the same for cqm_sharing::overlapped
 * @elsewhere:	and for the bandwidth of all other cells' turns
 * @serial:	as cqm_seat::serial
 * @key:	the key
 * @seat:	the monitor that has its seat
 * @rmid:	the cell
 */
struct cqm_turn {
	struct hlist_node	node;
	u64			per_turn[CQM_NR_BW];
	u64			overlapped;
	u64			elsewhere;
	u64			serial;
	struct cqm_key		key;
	u16			seat;
	u16			rmid;
};

/* The share of the monitor @id in a key whose newest monitor has @serial, or NULL if it is gone. */
static inline struct cqm_share *cqm_share_if_older(struct cqm_table *t, u16 id, u64 serial)
{
	struct cqm_share *share = cqm_share(t, id);

	return share && !share->dropped && share->owner->serial <= serial ? share : NULL;
}

void cqm_seat_set_key(struct cqm_table *t, struct cqm_seat *seat, const struct cqm_key *key,
		      u64 serial);
void cqm_seat_move(struct cqm_table *t, struct cqm_seat *seat, u32 rmid);
void cqm_seat_leave(struct cqm_table *t, struct cqm_seat *seat);
void cqm_seat_vacate(struct cqm_table *t, struct cqm_seat *seat, const unsigned long *rmids);
void cqm_seat_settle(struct cqm_table *t, struct cqm_seat *seat);
void cqm_seat_fade(struct cqm_table *t, struct cqm_seat *seat);
void cqm_seats_settle(struct cqm_table *t);
void cqm_turns_settle(struct cqm_table *t, struct cqm_cell *cell);

/* These need a CPU that has the turn's RMID loaded. */
void cqm_turn_begin(struct cqm_table *t, struct cqm_turn *turn);
void cqm_turn_end(struct cqm_table *t, struct cqm_turn *turn);

#endif /* _CQM_SEAT_H */
