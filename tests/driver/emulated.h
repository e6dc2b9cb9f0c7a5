/* SPDX-License-Identifier: GPL-2.0 */
/* What the tests that use the emulator's channel add to the selftests' library. */
#ifndef EMULATED_H
#define EMULATED_H

#include "channel.h"
#include "lib/resctrl_harness.h"

/* A channel request that must succeed. */
static inline long emulator(enum channel_op op, int unit, int rmid, unsigned long value)
{
	long result = channel(op, unit, rmid, value);

	if (result < 0)
		die("channel operation %d: %s", op, strerror(-result));
	return result;
}

static inline long cpu_stat(int cpu, enum channel_stat stat)
{
	return emulator(CHANNEL_STAT, cpu, 0, stat);
}

/*
 * Rounding can hide lines in an RMID that has never read more than zero. The driver
 * does not see CHANNEL_FLUSH, and frees many such only when the cache has turned over.
 */
static inline bool turn_over_and_see_drained(void)
{
	cache_flush();
	emulator(CHANNEL_FLUSH, CHANNEL_ALL, 0, 0);
	await_drained();
	return !pmu_status(ALL_L3S).draining;
}

/* Drop every line, and wait until no RMID of ours is left draining. */
static inline void drain(struct __test_metadata *_metadata)
{
	ASSERT_TRUE(eventually(turn_over_and_see_drained()));
}

#endif
