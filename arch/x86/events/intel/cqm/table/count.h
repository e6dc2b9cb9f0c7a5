/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Reading the counters of one cell. All of this needs the table's lock, and all
 * but the last function a CPU that can read the counters.
 */
#ifndef _CQM_COUNT_H
#define _CQM_COUNT_H

#include <linux/bitops.h>
#include <linux/math64.h>
#include <linux/minmax.h>

#include "key.h"

/* The hardware's counters, as in IA32_QM_EVTSEL and in perf_event_attr::config. */
enum cqm_evt {
	CQM_OCCUPANCY = 1,
	CQM_TOTAL,
	CQM_LOCAL,
	CQM_EVT_END
};

#define CQM_BANDWIDTH		(BIT(CQM_TOTAL) | BIT(CQM_LOCAL))
#define CQM_ALL_EVENTS		(BIT(CQM_OCCUPANCY) | CQM_BANDWIDTH)

#define cqm_for_each_evt(evt, mask) \
	for_each_set_bit(evt, &(unsigned long){ mask }, CQM_EVT_END)

/* Arrays have one entry for each bandwidth event. Counts of losses have a third, for either. */
#define CQM_NR_BW		2
#define CQM_ANY_LOSS		CQM_NR_BW

static inline unsigned int cqm_bw(u32 evt)
{
	return evt - CQM_TOTAL;
}

/* The size of a cache line. Amounts that only guide the policy are kept in lines. */
#define CQM_LINE		64

static inline u32 cqm_add_lines(u32 lines, u64 bytes)
{
	return min_t(u64, lines + bytes / CQM_LINE, U32_MAX);
}

/**
 * struct cqm_traffic - The bandwidth of a monitor so far. No field ever decreases.
 * @bytes:	its best value
 * @below:	how much lower the truth can be, for cqm_table::judged
 * @above:	and how much higher
 * @losses:	how often some of it went uncounted
 */
struct cqm_traffic {
	u64	bytes[CQM_NR_BW];
	u64	below;
	u64	above;
	u32	losses[CQM_NR_BW + 1];
};

/* A table's sums over all counter reads. */
struct cqm_counts {
	u64		moved;		/* all bandwidth */
	u64		moved_shared;	/* that of shared RMIDs, which switches keep fresh */
	unsigned int	nr_lost;	/* how often a counter in use was found restarted */
};

/**
 * struct cqm_pot - Bandwidth that is divided by weight, with no visit to those who get it
 * @per_line:	the bytes so far for each line of weight, in fixed point. Each taker
 *		remembers the value at which it last took its part.
 * @weight:	the sum of the takers' weights, in lines
 */
struct cqm_pot {
	u64	per_line[CQM_NR_BW];
	u64	weight;
};

/* The bits after the point in cqm_pot::per_line. One read can add up to a terabyte. */
#define CQM_POT_SHIFT	24

/* @pot must have some weight. This rounds up, so that a sole taker gets every byte. */
static inline void cqm_pot_add(struct cqm_pot *pot, unsigned int bw, u64 bytes)
{
	pot->per_line[bw] += DIV64_U64_ROUND_UP(bytes << CQM_POT_SHIFT, pot->weight);
}

void cqm_cell_read_shared(struct cqm_table *t, u32 rmid);
unsigned int cqm_cell_read(struct cqm_table *t, u32 rmid, unsigned int events);
void cqm_cell_read_first(struct cqm_table *t, u32 rmid);
void cqm_base_count_from_now(struct cqm_table *t, u32 base, u32 evt);
void cqm_tally_lose(struct cqm_tally *tally, unsigned int events, int error);
void cqm_cell_lose(struct cqm_table *t, u32 rmid, unsigned int events, int error);
void cqm_cell_reset(struct cqm_table *t, u32 rmid, u32 evt);
int cqm_base_read(struct cqm_table *t, u32 base, u32 evt, u64 *val);
void cqm_cell_restarted(struct cqm_table *t, u32 rmid, bool lost);

#endif /* _CQM_COUNT_H */
