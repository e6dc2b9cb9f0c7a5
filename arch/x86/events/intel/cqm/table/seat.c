// SPDX-License-Identifier: GPL-2.0
/*
 * Turns and seats: estimating who has moved what on a shared RMID.
 *
 * A turn lasts from a switch to a key until the next switch on that CPU, and the RMID's
 * bandwidth is read at both ends. Bytes are divided in proportion to what is expected:
 *
 *  - During turns, among the keys that are running and the write-backs that other CPUs
 *    cause meanwhile. A key is expected to move as much as in its usual turn.
 *  - Write-backs, which are also all that passes between turns, among the keys that have
 *    run there. Their weights are what they have moved of late.
 *
 * Each byte is given out once, so children add up to a parent. A read of the RMID only
 * adds to a struct cqm_pot. Turns and seats take their parts later: that is to settle.
 *
 * A key's weight, and the RMID that it keeps to, are in a seat. Keys have no memory of their
 * own, so each monitor lends one seat. A key takes that of its narrowest monitor, from any
 * other key that had it. No bound depends on anything here.
 */

#include <linux/math64.h>

#include "cell.h"
#include "count.h"
#include "seat.h"

/* The most that a turn hands back, in times the write-backs that are expected in it. */
#define CQM_WRITE_BACK_PEAK	4

/* Add to @bytes the part of @pot that a taker of @weight has not had, by its own @per_line. */
static __always_inline void
pot_take(const struct cqm_pot *pot, u64 *per_line, u32 weight, u64 *bytes)
{
	bytes[0] += mul_u64_u32_shr(pot->per_line[0] - per_line[0], weight, CQM_POT_SHIFT);
	bytes[1] += mul_u64_u32_shr(pot->per_line[1] - per_line[1], weight, CQM_POT_SHIFT);
	memcpy(per_line, pot->per_line, sizeof(pot->per_line));
}

static void key_charge(struct cqm_table *t, const struct cqm_key *key, u64 serial, const u64 *bytes)
{
	unsigned int i;

	if (!bytes[0] && !bytes[1])
		return;

	for (i = 0; i < key->nr; i++) {
		struct cqm_tally *tally = cqm_tally_if_older(t, key->ids[i], serial);

		if (tally && !(key->ids[i] & CQM_NO_BANDWIDTH)) {
			tally->lag[0] += bytes[0];
			tally->lag[1] += bytes[1];
		}
	}
}

static struct cqm_sharing *place_sharing(struct cqm_table *t, const struct cqm_place *place)
{
	return t->cells[place->rmid].sharing;
}

/* Add the part that @place is due to @bytes, and give it @weight from now on. */
static __always_inline void
place_take(struct cqm_table *t, struct cqm_place *place, u32 weight, u64 *bytes)
{
	struct cqm_pot *seated = &place_sharing(t, place)->seated;

	pot_take(seated, place->per_line, place->weight, bytes);
	seated->weight += (s64)weight - place->weight;
	place->weight = weight;
}

static void place_set_weight(struct cqm_table *t, struct cqm_seat *seat, struct cqm_place *place,
			     u32 weight)
{
	u64 bytes[CQM_NR_BW] = {};

	if (!place->taken)
		return;

	place_take(t, place, weight, bytes);
	key_charge(t, &seat->key, seat->serial, bytes);
}

static void place_give_up(struct cqm_table *t, struct cqm_seat *seat, struct cqm_place *place)
{
	place_set_weight(t, seat, place, 0);
	place->taken = false;
}

void cqm_seat_settle(struct cqm_table *t, struct cqm_seat *seat)
{
	place_set_weight(t, seat, &seat->now, seat->now.weight);
	place_set_weight(t, seat, &seat->before, seat->before.weight);
}

static void settle_tally(struct cqm_table *t, struct cqm_tally *tally, void *unused)
{
	cqm_seat_settle(t, &tally->seat);
}

/* Settle every seat. May sleep. */
void cqm_seats_settle(struct cqm_table *t)
{
	cqm_table_visit_tallies(t, settle_tally, NULL);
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
	t->seats.nr--;

	/* With no weight here it gets no write-backs from here, so keep the older place. */
	if (seat->now.weight) {
		place_give_up(t, seat, &seat->before);
		seat->before = seat->now;
	}
	seat->now = (struct cqm_place){};
}

/* From now on the key runs on @rmid, which is not its present place. */
void cqm_seat_move(struct cqm_table *t, struct cqm_seat *seat, u32 rmid)
{
	struct cqm_place place = { .rmid = rmid, .taken = true };

	if (cqm_place_is(&seat->before, rmid)) {
		place = seat->before;
		seat->before = (struct cqm_place){};
	}
	cqm_seat_leave(t, seat);

	seat->now = place;
	place_sharing(t, &place)->nr_seats++;
	t->seats.nr++;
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

	/* A crowd ends with its last seat, so that the next keys need not wait for the poll. */
	if (!t->seats.nr)
		t->seats.crowded = false;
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

/* The bandwidth so far of the other shared RMIDs. That of its own is divided among the turns. */
static u64 moved_elsewhere(struct cqm_table *t, const struct cqm_turn *turn)
{
	return t->counts.moved_shared - t->cells[turn->rmid].sharing->traffic;
}

/*
 * How many of the bytes that @turn has @got are write-backs that other CPUs caused? Their
 * fills evict lines of all shared RMIDs, so expect one RMID's part of what has passed elsewhere
 * meanwhile. A turn that is far larger than that can explain is a burst of its own key.
 */
static u64 turn_write_backs(struct cqm_table *t, const struct cqm_turn *turn, u64 got)
{
	u64 others = moved_elsewhere(t, turn) - turn->elsewhere, expected;
	u64 usual = (u64)turn->weight * CQM_LINE;

	if (!others)
		return 0;

	expected = div_u64(others, t->states.nr[CQM_SHARED] ?: 1);

	return min(mul_u64_u64_div_u64(got, expected, expected + usual),
		   CQM_WRITE_BACK_PEAK * expected);
}

/*
 * Credit @seat with a turn, or with the start of one. @bytes is what the turn got, and becomes
 * what its key is due: less the write-backs in the turn, and plus the seat's part of earlier ones.
 */
static void seat_take_turn(struct cqm_table *t, struct cqm_seat *seat, const struct cqm_turn *turn,
			   u64 *bytes, bool ends)
{
	struct cqm_place *place = cqm_place_is(&seat->now, turn->rmid) ? &seat->now : &seat->before;
	u64 got = bytes[cqm_bw(t->judged)], back = turn_write_backs(t, turn, got);
	u64 all[CQM_NR_BW] = { bytes[0], bytes[1] };
	u32 lines = cqm_add_lines(1, got - back);
	unsigned int bw;

	seat->recent = cqm_add_lines(seat->recent, got);
	if (ends || lines > turn->weight)
		seat->usual = seat->usual ? (3ULL * seat->usual + lines + 3) / 4 : lines;
	if (!cqm_place_is(place, turn->rmid))
		return;

	/* A turn with no traffic may have dirtied a line, so it earns a weight of one. */
	place_take(t, place, cqm_add_lines(place->weight, got - back) ?: 1, bytes);

	for (bw = 0; back && bw < CQM_NR_BW; bw++) {
		u64 part = mul_u64_u64_div_u64(all[bw], back, got);

		cqm_pot_add(&place_sharing(t, place)->seated, bw, part);
		bytes[bw] -= part;
	}
}

/* From now on @turn gets a part of what is read. A new key is taken to be a small one. */
static __always_inline void
turn_weigh(struct cqm_table *t, struct cqm_turn *turn, const struct cqm_seat *seat)
{
	struct cqm_pot *running = &t->cells[turn->rmid].sharing->running;

	running->weight -= turn->weight;
	turn->weight = seat->usual ?: cqm_add_lines(1, cqm_negligible(t));
	running->weight += turn->weight;
	memcpy(turn->per_line, running->per_line, sizeof(turn->per_line));
	turn->elsewhere = moved_elsewhere(t, turn);
}

static void turn_settle(struct cqm_table *t, struct cqm_turn *turn, bool ends)
{
	const struct cqm_pot *running = &t->cells[turn->rmid].sharing->running;
	struct cqm_tally *tally = cqm_tally_if_older(t, turn->seat, turn->serial);
	u64 bytes[CQM_NR_BW] = {};

	pot_take(running, turn->per_line, turn->weight, bytes);
	if (tally)
		seat_take_turn(t, &tally->seat, turn, bytes, ends);
	if (tally && !ends)
		turn_weigh(t, turn, &tally->seat);
	key_charge(t, &turn->key, turn->serial, bytes);
}

/* Give the turns that are running on @cell their part of what has been read. */
void cqm_turns_settle(struct cqm_table *t, struct cqm_cell *cell)
{
	struct cqm_turn *turn;

	hlist_for_each_entry(turn, &cell->sharing->turns, node) {
		turn_settle(t, turn, false);
		t->steps += 1 + turn->key.nr / 4;
	}
}

/* The caller has filled in @turn from cqm_turn::serial on. @seat is that of its key. */
void cqm_turn_begin(struct cqm_table *t, struct cqm_turn *turn, const struct cqm_seat *seat)
{
	cqm_cell_read_shared(t, turn->rmid);
	turn->weight = 0;
	turn_weigh(t, turn, seat);
	hlist_add_head(&turn->node, &t->cells[turn->rmid].sharing->turns);
}

void cqm_turn_end(struct cqm_table *t, struct cqm_turn *turn)
{
	cqm_cell_read_shared(t, turn->rmid);
	turn_settle(t, turn, true);
	hlist_del_init(&turn->node);
	t->cells[turn->rmid].sharing->running.weight -= turn->weight;
}
