/* SPDX-License-Identifier: GPL-2.0 */
/* A figure is a range that holds the truth, or the reason why there is none. */
#ifndef CQMTOP_FIGURE_H
#define CQMTOP_FIGURE_H

#include "util.h"

enum fault {
	FAULT_NONE,
	FAULT_PENDING,
	FAULT_RESTARTED,
	FAULT_NO_EVENT,
	FAULT_NO_CPU_TIME,
	FAULT_HARDWARE,
	FAULT_LOST,
	FAULT_LIMIT,
	FAULT_DEPTH,
	FAULT_RESCTRL,
	FAULT_GAVE_WAY,
	FAULT_UNWATCHED,
	FAULT_NO_CONTROLLER,
	FAULT_DENIED,
	FAULT_FILES,
	FAULT_GONE,
	FAULT_COVERED,
	FAULT_UNRECORDED,
	FAULT_OTHER,
	NR_FAULTS
};

struct fault_text {
	const char *word;	/* for a table's field, or a label */
	const char *sentence;
};

/* A cgroup2 root gives its children perf_event only once it has enabled some controller. */
#define ENABLE_CONTROLLER	"write +pids to the root's cgroup.subtree_control"

extern const struct fault_text fault_texts[];

enum fault fault_from_errno(int error);

/* As against a figure that this machine or recording never has */
static inline bool fault_is_failure(enum fault fault)
{
	return fault && fault != FAULT_NO_EVENT && fault != FAULT_NO_CPU_TIME &&
	       fault != FAULT_UNRECORDED;
}

struct figure {
	s64 min, max;
	s64 best;	/* the one number that stands for it, and that it is ranked by */
	enum fault fault;
	bool estimated;	/* it shares RMIDs, so that @best is only the kernel's estimate */
	bool wide;	/* nothing but the range can be given */
};

#define WHY_ESTIMATED	"it shares the hardware's counters with others, so its rate is an estimate"

/* Are @bytes of traffic one number, if they are known to within @width? */
bool traffic_is_certain(s64 bytes, s64 width);
/* Occupancy from its bounds, by the kernel's rule for llc_occupancy */
struct figure occupancy_between(s64 min, s64 max, enum fault fault);

enum metric {
	OCCUPANCY,	/* bytes */
	TOTAL,		/* bytes a second, as are the next two */
	LOCAL,
	REMOTE,
	CPU,		/* nanoseconds a second */
	NR_METRICS
};

struct usage {
	struct figure of[NR_METRICS];
};

/* The first fault among the figures, which is what a reader is told about */
enum fault usage_fault(const struct usage *usage);

#define HISTORY_LEN	8

/* The total bandwidth at the last refreshes, newest last; -1 where it was unknown */
struct history {
	s64 rate[HISTORY_LEN];
	int nr;
};

void history_add(struct history *history, struct figure rate);

#define FIGURE_SIZE	64

/*
 * These write "11.2M", the estimate "~11M", the range "1.2M-12M" or the fault's
 * word. They return @to, which must have FIGURE_SIZE bytes.
 */
char *format_bytes(char *to, struct figure figure);
char *format_percent(char *to, struct figure figure, s64 whole);

static inline struct figure exactly(s64 value)
{
	return (struct figure){ value, value, value };
}

static inline void figure_add(struct figure *sum, struct figure part)
{
	sum->min += part.min;
	sum->max += part.max;
	sum->best += part.best;
	sum->fault = sum->fault ?: part.fault;
	sum->estimated |= part.estimated;
	sum->wide |= part.wide;
}

static inline struct figure figure_scaled(struct figure figure, double factor)
{
	figure.min *= factor;
	figure.max *= factor;
	figure.best *= factor;
	return figure;
}

#endif
