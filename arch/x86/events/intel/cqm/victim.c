// SPDX-License-Identifier: GPL-2.0
/*
 * Choosing the victim of a hand-over: the RMID whose change of hands does the
 * least harm. That is mostly the emptiest, as of N RMIDs one always holds at most
 * 1/N of the cache. But resctrl's groups and the protected monitors must stay
 * exact, so it comes from the class of the key that needs it if at all possible.
 *
 * A cell that inherits dirty lines is charged for their write-backs. So the few
 * heavy keys, which make the most traffic, keep their RMIDs also while they are empty.
 *
 * Nothing here reads a counter or changes a cell's state.
 */

#include <linux/log2.h>
#include <linux/math64.h>
#include <linux/minmax.h>

#include "l2.h"
#include "protect.h"
#include "range.h"
#include "victim.h"

/*
 * To bound its time, a context switch looks at one word of a bitmap after another,
 * and stops when it has seen this many candidates.
 */
#define CQM_CANDIDATES	16
/* The most that it weighs, unless each would do much harm. */
#define CQM_MAX_CANDIDATES	18
/* How many more it weighs in each step of a second search. */
#define CQM_SECOND_CANDIDATES	4

/* A thread that has run this long is taken to have filled twice its fair part. */
#define CQM_TYPICAL_US	2000

static unsigned int fair_part(struct cqm_table *t)
{
	return t->size / t->cap;
}

/* Traffic weighs half as much once the domain has moved its cache's size this often. */
#define CQM_HALF_LIFE	64

/* Bring @recent up to date with a count that has reached @total bytes. */
static u32 recent_kib(struct cqm_recent *recent, u64 total, u32 period)
{
	u32 total_kib = total >> 10;

	recent->kib >>= min(period - recent->period, 31U);
	recent->kib += total_kib - recent->total_kib;
	recent->total_kib = total_kib;
	recent->period = period;

	return recent->kib;
}

static enum cqm_weight weight_by_traffic(struct cqm_table *t, struct cqm_share *share)
{
	u32 period = t->fetched >> order_base_2((u64)CQM_HALF_LIFE * t->size);
	u32 half_fair = recent_kib(&t->recent, t->fetched, period) / (2 * t->cap);
	u32 kib = recent_kib(&share->recent, share->bytes[0], period);

	/* On a quiet node, that would be a few lines. */
	half_fair = max(half_fair, t->size / 32 >> 10);
	if (kib > 4 * half_fair)
		return CQM_VERY_HEAVY;

	return kib > half_fair ? CQM_HEAVY : CQM_LIGHT;
}

static bool may_take_lines_back(struct cqm_table *t, struct cqm_share *share)
{
	return t->l2_size && share->asked &&
	       cqm_leftovers_most(t, &share->left) > cqm_tolerance_of(t->size) / 2;
}

/*
 * A cell is heavy if the smallest of its monitors has more than half a fair part of
 * the recent traffic, and very heavy from two fair parts. It is heavy too if that one may
 * take a working set back by hits, which is too quick for the time that it runs to show.
 */
void cqm_cell_weigh(struct cqm_table *t, struct cqm_cell *cell)
{
	struct cqm_share *least = NULL;
	unsigned int i;

	for (i = 0; i < cell->key.nr; i++) {
		struct cqm_share *share = cqm_share(t, cell->key.ids[i]);

		if (!least || share->bytes[0] < least->bytes[0])
			least = share;
	}

	t->steps += cell->key.nr / 4;
	cell->weight = least ? weight_by_traffic(t, least) : CQM_LIGHT;
	if (least && !cell->weight && may_take_lines_back(t, least))
		cell->weight = CQM_HEAVY;
}

static __always_inline u32 estimate(struct cqm_table *t, const struct cqm_cell *cell, u32 lines)
{
	u32 ran_us = READ_ONCE(cell->ran_us);

	if (!cqm_cell_may_run(cell))
		return cell->unread ? t->size : lines;
	if (!ran_us)
		return lines;

	/* Only the order matters much: the longer it has run since its read, the more. */
	return lines + div_u64(4ULL * fair_part(t) * ran_us, ran_us + CQM_TYPICAL_US);
}

/* What @cell probably holds. */
u32 cqm_cell_estimate(struct cqm_table *t, const struct cqm_cell *cell)
{
	return estimate(t, cell, cqm_cell_lines(t, cell));
}

/* Has the read of a victim shown it to be a bad choice? */
bool cqm_cell_is_too_full(struct cqm_table *t, const struct cqm_cell *cell)
{
	u32 lines = cqm_cell_lines(t, cell), own = lines - min(lines, cell->inherited);
	u32 tolerance = cqm_tolerance_of(t->size);

	/* Inherited lines are in doubt already, so they matter less. */
	if (own > 2 * fair_part(t) || lines > max(2 * fair_part(t), tolerance))
		return true;

	return cell->class.newest && own > tolerance;
}

/* Why an asker's cell is taken to hold much, from the weakest reason to the strongest. */
enum evidence {
	HAS_RUN,
	HAS_RUN_LONG,
	WAS_SEEN,
};

static u64 harm_to_asker(enum evidence evidence, u32 order)
{
	return CQM_HARM(CQM_HARM_ASKER, (u64)evidence << 32 | order);
}

/* Would giving up @bytes in @cell bring an asker close to a range that is too wide? */
static bool widens_range(struct cqm_table *t, const struct cqm_cell *cell, u32 bytes)
{
	return cell->class.newest && bytes > cell->inherited + cqm_tolerance_of(t->size) / 2;
}

/* The harm if a key of the same class takes @cell. */
u64 cqm_harm_in_class(struct cqm_table *t, const struct cqm_cell *cell)
{
	u32 lines = cqm_cell_lines(t, cell), bytes = estimate(t, cell, lines);
	u32 ran_us = READ_ONCE(cell->ran_us);

	/* It can have filled any amount since it was read. */
	if (cell->weight == CQM_VERY_HEAVY)
		return CQM_HARM(CQM_HARM_LARGE, (u64)t->size + bytes);

	/* With few RMIDs, such a guess would cost the heavy cells theirs. */
	if (ran_us > CQM_LONG_US && cqm_cell_may_run(cell) && t->cap > CQM_MAX_CANDIDATES) {
		if (!cell->class.newest || widens_range(t, cell, lines) ||
		    lines > fair_part(t) * 3 / 2)
			return CQM_HARM(CQM_HARM_LARGE, t->size / 4 + bytes);

		/* It may as well be empty, while a working set that was seen is sure to suffer. */
		return harm_to_asker(HAS_RUN_LONG, ran_us);
	}

	/* A guess alone must not put a cell behind the heavy ones. */
	if ((cell->weight || cell->class.newest ? bytes : cell->occupancy) > 4 * fair_part(t))
		return CQM_HARM(CQM_HARM_LARGE, bytes);

	/* The newest asker goes first. */
	if (widens_range(t, cell, bytes))
		return harm_to_asker(widens_range(t, cell, lines) ? WAS_SEEN : HAS_RUN,
				     cqm_ask_age(t, cell->class.newest));

	return CQM_HARM(cell->weight ? CQM_HARM_HEAVY : CQM_HARM_LITTLE, bytes);
}

static bool same_class(const struct cqm_cell *cell, const struct cqm_class *taker)
{
	/* Lines that nobody owns can only harm the taker. */
	return cell->state == CQM_DIRTY ? !taker->oldest[0] : cell->class.hash == taker->hash;
}

/* The age of the oldest protected monitor that only one of two classes has, or zero. */
static u32 oldest_in_one(struct cqm_table *t, const struct cqm_class *a, const struct cqm_class *b)
{
	unsigned int i;

	for (i = 0; i < ARRAY_SIZE(a->oldest); i++) {
		if (a->oldest[i] != b->oldest[i])
			return max(cqm_ask_age(t, a->oldest[i]), cqm_ask_age(t, b->oldest[i]));
	}

	/* If there are more, they are newer than these. */
	return a->oldest[1] ? 1 : 0;
}

/*
 * Where the unit is one line, an RMID that no monitor uses seldom gets to zero. May
 * @taker have one that holds @bytes?
 */
static bool is_empty_enough(struct cqm_table *t, u32 bytes, const struct cqm_class *taker)
{
	unsigned int tolerance = cqm_tolerance_of(t->size);

	/* All that are this empty hold no more than the tolerance between them. */
	if (bytes <= tolerance / t->cap)
		return true;

	/* Or a protected parent would have to run all its children on a few RMIDs. */
	return taker->oldest[0] && bytes <= tolerance / 8 && t->adopted + bytes <= tolerance / 2;
}

static u64 harm_of_clean(struct cqm_table *t, const struct cqm_class *taker)
{
	/*
	 * A group's unprotected monitors share a few RMIDs, which never get empty. Another
	 * group's lines in those would keep its range wide, so they may borrow more.
	 */
	unsigned int held_back = t->nr[CQM_BASE] > 1 && !taker->oldest[0] ? 0 : t->nr_owed / 4;

	if (t->nr_clean > t->nr_owed)
		return CQM_HARM(CQM_HARM_MARGIN, 0);

	return CQM_HARM(t->nr_clean > held_back + 1 ? CQM_HARM_LENT : CQM_HARM_OWED, 0);
}

/* The harm if @taker takes any borrowed RMID. */
static u64 harm(struct cqm_table *t, const struct cqm_cell *cell, const struct cqm_class *taker)
{
	bool clean = cell->state == CQM_CLEAN;
	u32 bytes, age;

	if (cell->state == CQM_UNKNOWN || cell->claim == CQM_LEAVING ||
	    (clean && !cqm_table_below_cap(t)))
		return CQM_HARM_TOO_MUCH;
	if (cell->claim == CQM_RESERVED)
		return CQM_HARM(CQM_HARM_RESCTRL, cqm_cell_estimate(t, cell));
	if (clean)
		return harm_of_clean(t, taker);
	if (same_class(cell, taker))
		return cell->claim == CQM_RESTING ? CQM_HARM(CQM_HARM_RESTING, cell->occupancy) :
						    cqm_harm_in_class(t, cell);

	bytes = cqm_cell_estimate(t, cell);
	age = oldest_in_one(t, &cell->class, taker);

	if (!cell->key.nr && is_empty_enough(t, bytes, taker))
		return CQM_HARM(cell->claim == CQM_RESTING ? CQM_HARM_HEAVY : CQM_HARM_LITTLE,
				bytes);

	/* Slight harm must not add up, so leave a protected monitor's own cells alone. */
	if (bytes <= cqm_tolerance_of(t->size) / 8 && !cell->class.oldest[0])
		return CQM_HARM(CQM_HARM_SLIGHT, bytes);
	if (!age)
		return CQM_HARM(CQM_HARM_GROUP, bytes);

	return CQM_HARM(CQM_HARM_PROTECTED, (u64)min(age, U32_MAX >> 8) << 32 | bytes);
}

/*
 * The word of the bitmaps to look at next. They take turns, so that no RMID is always
 * first. On AMD most have no borrowed RMID, and are left out.
 */
static unsigned int next_word(struct cqm_table *t)
{
	unsigned int rmid;

	rmid = find_next_bit(t->borrowed, t->nr_rmids, (t->next_word + 1) * BITS_PER_LONG);
	if (rmid >= t->nr_rmids)
		rmid = find_first_bit(t->borrowed, t->nr_rmids);
	t->next_word = rmid < t->nr_rmids ? BIT_WORD(rmid) : 0;

	return t->next_word;
}

/* The emptiest spare that harms nobody much, or zero. @nr is how many such there are. */
u32 cqm_choose_spare(struct cqm_table *t, const struct cqm_class *taker, unsigned int *nr)
{
	u64 limit = max(t->spare_limit, fair_part(t) / 2), best = CQM_HARM_TOO_MUCH;
	unsigned int first = next_word(t), word = first, found = 0, seen = 0;

	*nr = 0;

	do {
		unsigned long bits;

		for (bits = t->spare[word]; bits; bits &= bits - 1, seen++) {
			unsigned int rmid = word * BITS_PER_LONG + __ffs(bits);
			const struct cqm_cell *cell = &t->cells[rmid];
			u64 this;

			if (cell->occupancy > limit || !same_class(cell, taker))
				continue;

			++*nr;
			this = cell->occupancy < best ? cqm_harm_in_class(t, cell) : best;
			if (this <= limit && this < best) {
				best = this;
				found = rmid;
			}
		}
	} while (seen < BITS_PER_LONG && (word = next_word(t)) != first);

	return found;
}

/* Is @best, the least harm of @seen candidates, such that only the key's class can do better? */
static bool will_do(u64 best, unsigned int seen)
{
	if (best < CQM_HARM(CQM_HARM_ASKER, 0))
		return seen >= CQM_CANDIDATES;

	/* Somebody pays for this one, so look longer for an empty one. */
	return seen >= CQM_MAX_CANDIDATES && best < CQM_HARM(CQM_HARM_OWED, 0);
}

/* The least harmful of the borrowed RMIDs in @among that is not in cqm_table::loaded, or zero. */
u32 cqm_choose_idle(struct cqm_table *t, const struct cqm_class *taker, const unsigned long *among)
{
	unsigned int first = next_word(t), word = first, found = 0;
	unsigned int good = 0, seen = 0, own = 0;
	/* The search may end within a word, so begin at another bit each time. */
	unsigned int turn = (t->handovers * CQM_CANDIDATES + 1) % BITS_PER_LONG;
	u64 best = CQM_HARM_TOO_MUCH;
	bool own_class = false;

	if (among == t->borrowed && t->nr_clean && cqm_table_below_cap(t)) {
		found = find_first_bit(t->clean, t->nr_rmids);
		best = harm(t, &t->cells[found], taker);
	}

	do {
		unsigned long bits;

		bits = among[word] & ~t->loaded[word];
		bits = bits >> turn | bits << (-turn % BITS_PER_LONG);
		for (; bits; bits &= bits - 1) {
			unsigned int bit = (__ffs(bits) + turn) % BITS_PER_LONG;
			unsigned int rmid = word * BITS_PER_LONG + bit;
			u64 this;

			if (own_class && t->cells[rmid].class.hash != taker->hash)
				continue;

			this = harm(t, &t->cells[rmid], taker);
			good += this < CQM_HARM(CQM_HARM_MARGIN, 0);
			if (this < best) {
				best = this;
				found = rmid;
			}

			own_class = will_do(best, ++seen);
			own += this < CQM_HARM(CQM_HARM_RESTING, 0);

			/* The key's class has mostly large cells: looking on would gain little. */
			if (seen >= CQM_MAX_CANDIDATES && own >= CQM_CANDIDATES / 2)
				return found;
		}
	} while (good < CQM_CANDIDATES && (word = next_word(t)) != first);

	return found;
}

/* As harm(), but to rest for its last few lines is not worth another's working set. */
static u64 harm_in_need(struct cqm_table *t, const struct cqm_cell *cell,
			const struct cqm_class *taker)
{
	u64 this = harm(t, cell, taker);

	if (in_range64(this, CQM_HARM(CQM_HARM_RESTING, 0), cqm_tolerance_of(t->size) / 8))
		return CQM_HARM(CQM_HARM_HEAVY, cell->occupancy);

	return this;
}

/* An idle, read and small cell in the word of the bitmaps that has @near, or zero. */
static u32 small_cell_near(struct cqm_table *t, const struct cqm_class *taker, u32 near)
{
	unsigned int first = round_down(near, BITS_PER_LONG), seen = 0;
	unsigned long bits = t->borrowed[BIT_WORD(near)];

	for (; bits && seen < CQM_SECOND_CANDIDATES; bits &= bits - 1) {
		unsigned int rmid = first + __ffs(bits);
		const struct cqm_cell *cell = &t->cells[rmid];

		if (cqm_cell_may_run(cell) || cell->state == CQM_CLEAN || cell->unread ||
		    cell->occupancy > fair_part(t))
			continue;

		if (harm_in_need(t, cell, taker) < CQM_HARM(CQM_HARM_ASKER, 0))
			return rmid;
		seen++;
	}

	return 0;
}

/* The read of the victim @found has shown it to be too full. Find a better that needs no read. */
u32 cqm_choose_again(struct cqm_table *t, const struct cqm_class *taker, u32 found)
{
	unsigned int rmid, seen = 0;
	u64 best;

	/* The margin is for such a case. */
	if (t->nr_clean > t->nr_owed && cqm_table_below_cap(t))
		return find_first_bit(t->clean, t->nr_rmids);

	/* One word is all that there is time for. It has most of AMD's pool. */
	rmid = small_cell_near(t, taker, found);
	if (rmid)
		return rmid;

	/* A clean RMID, or a spare that was too full a moment ago, may be the lesser harm now. */
	best = harm(t, &t->cells[found], taker);
	if (t->nr_clean && cqm_table_below_cap(t) && harm_of_clean(t, taker) < best) {
		best = harm_of_clean(t, taker);
		found = find_first_bit(t->clean, t->nr_rmids);
	}
	for_each_set_bit(rmid, t->spare, t->nr_rmids) {
		u64 this = harm(t, &t->cells[rmid], taker);

		if (this < best) {
			best = this;
			found = rmid;
		}
		if (++seen == CQM_SECOND_CANDIDATES)
			break;
	}

	return found;
}
