/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Turns and seats: estimating who has moved what on a shared RMID. All but
 * cqm_seats_settle() need the table's lock.
 */
#ifndef _CQM_SEAT_H
#define _CQM_SEAT_H

#include "count.h"

/* What a table keeps of all its seats. */
struct cqm_seats {
	unsigned int	nr;		/* those whose keys go to some cell now */
	bool		crowded;	/* the last poll found more keys than RMIDs */
};

/* There is no crowd without a seat, however few the RMIDs. */
static inline void cqm_seats_set_crowded(struct cqm_seats *seats, bool too_many_keys)
{
	seats->crowded = seats->nr && too_many_keys;
}

/**
 * struct cqm_place - A seat's part of a shared RMID
 * @per_line:	that of cqm_sharing::seated when the seat last took its part
 * @weight:	the lines that it is taken to have there
 * @rmid:	the RMID
 * @taken:	false for no place
 * @joined:	the monitors of the seat's key are members or guests there
 */
struct cqm_place {
	u64	per_line[CQM_NR_BW];
	u32	weight;
	u16	rmid;
	bool	taken;
	bool	joined;
};

/**
 * struct cqm_seat - What is remembered of a key that has no RMID of its own: see seat.c
 * @key:	the key
 * @recent:	the bandwidth of its turns in lines, which each poll halves
 * @usual:	the lines that it moves in a turn, as a running mean. Zero before its first.
 * @serial:	that of its newest monitor. A newer one has only been given the same id.
 * @now:	where it runs
 * @before:	where it ran before that, and may still have lines
 */
struct cqm_seat {
	struct cqm_key		key;
	u32			recent;
	u32			usual;
	u64			serial;
	struct cqm_place	now;
	struct cqm_place	before;
};

/**
 * struct cqm_turn - A key's stay on a shared RMID or a base, on one CPU
 * @node:	in the cell's turns, while it lasts
 * @per_line:	that of cqm_sharing::running when the turn last took its part
 * @elsewhere:	the bandwidth of the other shared RMIDs at that time
 * @weight:	the lines that the turn is expected to move
 * @serial:	as cqm_seat::serial
 * @key:	the key
 * @seat:	the monitor that has its seat
 * @rmid:	the cell
 */
struct cqm_turn {
	struct hlist_node	node;
	u64			per_line[CQM_NR_BW];
	u64			elsewhere;
	u32			weight;
	u64			serial;
	struct cqm_key		key;
	u16			seat;
	u16			rmid;
};

static inline bool cqm_place_is(const struct cqm_place *place, u32 rmid)
{
	return place->taken && place->rmid == rmid;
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
void cqm_turn_begin(struct cqm_table *t, struct cqm_turn *turn, const struct cqm_seat *seat);
void cqm_turn_end(struct cqm_table *t, struct cqm_turn *turn);

#endif /* _CQM_SEAT_H */
