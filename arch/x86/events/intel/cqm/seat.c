// SPDX-License-Identifier: GPL-2.0
/*
 * Turns and seats: estimating who has moved what on a shared RMID.
 *
 * A turn lasts from a switch to a key until the next switch on that CPU, and the RMID's
 * bandwidth is read at both ends. What passes during turns is divided equally among those
 * that are running. What passes between turns is write-backs, and is divided by weight: the
 * traffic of each key's turns. Each byte is given out once, so children add up to a parent.
 *
 * A read of the RMID does not visit those who get a part. It adds to cqm_sharing::per_turn
 * or ::per_weight, and each takes its part later: that is to settle.
 *
 * A key's weight, and the RMID that it keeps to, are in a seat. Keys have no memory of their
 * own, so each monitor lends one seat. A key takes that of its narrowest monitor, from any
 * other key that had it. No bound depends on anything here.
 */

#include <linux/math64.h>

#include "count.h"
#include "seat.h"

static void key_charge(struct cqm_table *t, const struct cqm_key *key, u64 serial, const u64 *bytes)
{
	unsigned int i;

	if (!bytes[0] && !bytes[1])
		return;

	for (i = 0; i < key->nr; i++) {
		struct cqm_share *share = cqm_share_if_older(t, key->ids[i], serial);

		if (share && !(key->ids[i] & CQM_NO_BANDWIDTH)) {
			share->lag[0] += bytes[0];
			share->lag[1] += bytes[1];
		}
	}
}

static struct cqm_sharing *place_sharing(struct cqm_table *t, const struct cqm_place *place)
{
	return t->cells[place->rmid].sharing;
}

static void place_settle(struct cqm_table *t, struct cqm_seat *seat, struct cqm_place *place)
{
	const u64 *per_weight;
	u64 bytes[CQM_NR_BW];
	unsigned int bw;

	if (!place->taken)
		return;

	per_weight = place_sharing(t, place)->per_weight;
	for (bw = 0; bw < CQM_NR_BW; bw++) {
		bytes[bw] = mul_u64_u32_shr(per_weight[bw] - place->per_weight[bw], place->weight,
					    CQM_WEIGHT_SHIFT);
		place->per_weight[bw] = per_weight[bw];
	}
	key_charge(t, &seat->key, seat->serial, bytes);
}

static void place_set_weight(struct cqm_table *t, struct cqm_seat *seat, struct cqm_place *place,
			     u32 weight)
{
	if (!place->taken)
		return;

	place_settle(t, seat, place);
	place_sharing(t, place)->weight += (s64)weight - place->weight;
	place->weight = weight;
}

static void place_give_up(struct cqm_table *t, struct cqm_seat *seat, struct cqm_place *place)
{
	place_set_weight(t, seat, place, 0);
	place->taken = false;
}

void cqm_seat_settle(struct cqm_table *t, struct cqm_seat *seat)
{
	place_settle(t, seat, &seat->now);
	place_settle(t, seat, &seat->before);
}

static void settle_share(struct cqm_table *t, struct cqm_share *share, void *unused)
{
	cqm_seat_settle(t, &share->seat);
}

/* Settle every seat. May sleep. */
void cqm_seats_settle(struct cqm_table *t)
{
	cqm_table_visit_shares(t, settle_share, NULL);
}

/* A key that takes a seat from another takes over its places too. */
void cqm_seat_set_key(struct cqm_table *t, struct cqm_seat *seat, const struct cqm_key *key,
		      u64 serial)
{
	if (seat->serial == serial && cqm_key_equal(key, &seat->key))
		return;

	cqm_seat_settle(t, seat);
	seat->key = *key;
	seat->serial = serial;
	seat->now.joined = false;
	seat->before.joined = false;
}

/* The key ceases to run where it did. It goes on getting write-backs from there. */
void cqm_seat_leave(struct cqm_table *t, struct cqm_seat *seat)
{
	if (!seat->now.taken)
		return;

	place_sharing(t, &seat->now)->nr_seats--;
	t->nr_seats--;

	/* A place with no weight is not worth the one that it would push out. */
	if (seat->now.weight) {
		place_give_up(t, seat, &seat->before);
		seat->before = seat->now;
	}
	seat->now = (struct cqm_place){};
}

/* From now on the key runs on @rmid. */
void cqm_seat_move(struct cqm_table *t, struct cqm_seat *seat, u32 rmid)
{
	struct cqm_place place = { .rmid = rmid, .taken = true };

	if (seat->now.taken && seat->now.rmid == rmid)
		return;

	if (seat->before.taken && seat->before.rmid == rmid) {
		place = seat->before;
		seat->before = (struct cqm_place){};
	}
	cqm_seat_leave(t, seat);

	seat->now = place;
	place_sharing(t, &place)->nr_seats++;
	t->nr_seats++;
}

/* Give up the places on @rmids, or for NULL on any. */
void cqm_seat_vacate(struct cqm_table *t, struct cqm_seat *seat, const unsigned long *rmids)
{
	if (!rmids || test_bit(seat->now.rmid, rmids)) {
		place_set_weight(t, seat, &seat->now, 0);
		cqm_seat_leave(t, seat);
	}
	if (!rmids || test_bit(seat->before.rmid, rmids))
		place_give_up(t, seat, &seat->before);

	/* Those who come after a crowd need not wait for the poll to find that it has gone. */
	if (!t->nr_seats)
		t->crowded = false;
}

static void place_fade(struct cqm_table *t, struct cqm_seat *seat, struct cqm_place *place)
{
	if (place->taken && place_sharing(t, place)->fading)
		place_set_weight(t, seat, place, place->weight - place->weight / 2);
}

/* Once in each poll. A weight stands for lines in the cache, and older lines leave first. */
void cqm_seat_fade(struct cqm_table *t, struct cqm_seat *seat)
{
	cqm_seat_settle(t, seat);
	seat->recent /= 2;
	place_fade(t, seat, &seat->now);
	place_fade(t, seat, &seat->before);
}

static void turn_mark(struct cqm_table *t, struct cqm_turn *turn)
{
	const struct cqm_sharing *sharing = t->cells[turn->rmid].sharing;

	memcpy(turn->per_turn, sharing->per_turn, sizeof(turn->per_turn));
	turn->overlapped = sharing->overlapped;
	turn->elsewhere = t->moved_in_turns - sharing->traffic;
}

/*
 * How much of what @turn got may be others'? What came while their turns overlapped it,
 * and the write-backs that turns on other RMIDs have caused: a few RMIDs' part of that.
 */
static u64 turn_doubt(struct cqm_table *t, const struct cqm_turn *turn)
{
	const struct cqm_sharing *sharing = t->cells[turn->rmid].sharing;
	u64 elsewhere = t->moved_in_turns - sharing->traffic - turn->elsewhere;

	return sharing->overlapped - turn->overlapped +
	       div_u64(4 * elsewhere, t->nr[CQM_SHARED] + 4);
}

/* A turn that got more than twice the usual hands back what may be others'. Returns the rest. */
static u64 turn_trim(struct cqm_table *t, const struct cqm_turn *turn, struct cqm_seat *seat,
		     u64 *bytes)
{
	struct cqm_sharing *sharing = t->cells[turn->rmid].sharing;
	u64 got = bytes[cqm_bw(t->judged)], most = 2ULL * seat->usual * CQM_LINE + t->rounding;
	u64 back;
	unsigned int bw;

	if (likely(got <= most) || !sharing->weight)
		return got;

	/* Only a key that has really become busy has a turn that is large beside the cache. */
	back = min3(got - most, turn_doubt(t, turn), (u64)t->size / 16);
	for (bw = 0; bw < CQM_NR_BW; bw++) {
		u64 part = mul_u64_u64_div_u64(bytes[bw], back, got);

		cqm_divide_by_weight(sharing, bw, part);
		bytes[bw] -= part;
	}

	return got - back;
}

static void seat_credit(struct cqm_table *t, struct cqm_seat *seat, u32 rmid, u64 bytes)
{
	struct cqm_place *place = seat->now.taken && seat->now.rmid == rmid ? &seat->now :
									      &seat->before;

	/* Whoever has run may have dirtied a line. */
	if (place->rmid == rmid && (bytes || !place->weight))
		place_set_weight(t, seat, place, cqm_add_lines(place->weight, bytes) ?: 1);
}

static void turn_settle(struct cqm_table *t, struct cqm_turn *turn, bool ends)
{
	const u64 *per_turn = t->cells[turn->rmid].sharing->per_turn;
	struct cqm_share *share = cqm_share_if_older(t, turn->seat, turn->serial);
	u64 bytes[CQM_NR_BW] = { per_turn[0] - turn->per_turn[0], per_turn[1] - turn->per_turn[1] };

	if (share) {
		struct cqm_seat *seat = &share->seat;
		u64 kept;

		seat->recent = cqm_add_lines(seat->recent, bytes[cqm_bw(t->judged)]);
		kept = turn_trim(t, turn, seat, bytes);
		seat_credit(t, seat, turn->rmid, kept);
		if (ends) {
			u64 lines = cqm_add_lines(1, kept);

			seat->usual = seat->usual ? (3ULL * seat->usual + lines + 3) / 4 : lines;
		}
	}

	key_charge(t, &turn->key, turn->serial, bytes);
}

/* Give the turns that are running on @cell their part of what has been read. */
void cqm_turns_settle(struct cqm_table *t, struct cqm_cell *cell)
{
	struct cqm_turn *turn;

	hlist_for_each_entry(turn, &cell->sharing->turns, node) {
		turn_settle(t, turn, false);
		turn_mark(t, turn);
		t->steps += 1 + turn->key.nr / 4;
	}
}

/* The caller has filled in @turn from @serial on. */
void cqm_turn_begin(struct cqm_table *t, struct cqm_turn *turn)
{
	struct cqm_sharing *sharing = t->cells[turn->rmid].sharing;

	cqm_cell_read_shared(t, turn->rmid);
	turn_mark(t, turn);
	hlist_add_head(&turn->node, &sharing->turns);
	sharing->nr_turns++;
}

void cqm_turn_end(struct cqm_table *t, struct cqm_turn *turn)
{
	cqm_cell_read_shared(t, turn->rmid);
	turn_settle(t, turn, true);
	hlist_del_init(&turn->node);
	t->cells[turn->rmid].sharing->nr_turns--;
}
