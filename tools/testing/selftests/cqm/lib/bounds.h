/* SPDX-License-Identifier: GPL-2.0 */
/* All the events that give one figure of a task, for tests in which RMIDs are short. */
#ifndef CQM_BOUNDS_H
#define CQM_BOUNDS_H

#include "harness.h"

struct bounds {
	int event;			/* OCCUPANCY or TOTAL_BYTES */
	int plain, min, max, estimate;	/* fds. Occupancy has no estimate. */
};

/* The events are inherited. */
static inline struct bounds bounds_open(int event, pid_t tid)
{
	bool gauge = event == OCCUPANCY;

	return (struct bounds){
		.event = event,
		.min = open_inherit(gauge ? OCCUPANCY_MIN : TOTAL_MIN, tid),
		.max = open_inherit(gauge ? OCCUPANCY_MAX : TOTAL_MAX, tid),
		.estimate = gauge ? -EINVAL : open_inherit(event | ESTIMATE, tid),
		.plain = open_inherit(event, tid),
	};
}

static inline void expect_bounds(struct __test_metadata *_metadata, const char *file, int line,
				 const struct bounds *b, int64_t bytes)
{
	int64_t least = bytes - margin(bytes), most = bytes + margin(bytes);
	int64_t min = event_value(b->min), plain = event_value(b->plain);
	int64_t estimate = event_value(b->estimate), max = event_value(b->max);
	int64_t allowed = pmu_cap("occupancy_tolerance");
	bool right = min >= 0 && min <= most;

	if (b->event == OCCUPANCY) {
		least -= topo()->l2_extra;
		allowed = MAX(allowed, bytes / 10);
	} else {
		right &= min <= estimate && estimate <= max;
		allowed += bytes / 20;
	}
	right &= max >= least;
	right &= plain == -ENOSPC || (plain >= MAX(least - allowed, 0) && plain <= most + allowed);
	if (right)
		return;
	fprintf(TH_LOG_STREAM, "# %s:%d:%s:Expected %s of %ld, not %ld (about %ld, %ld to %ld)\n",
		file, line, _metadata->name, event_name(b->event), bytes, plain, estimate, min,
		max);
	_metadata->exit_code = KSFT_FAIL;
}

/* The bounds hold @bytes, and the plain event is within its tolerance or gives ENOSPC. */
#define EXPECT_BOUNDS(bounds, bytes)	expect_bounds(_metadata, __FILE__, __LINE__, bounds, bytes)

#endif
