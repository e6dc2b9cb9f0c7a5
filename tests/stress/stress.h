/* SPDX-License-Identifier: GPL-2.0 */
/* What the stress tests share. A test that finds a fault calls die(). */
#ifndef STRESS_STRESS_H
#define STRESS_STRESS_H

#include <linux/types.h>
#include <stdlib.h>

#include "lib/cqm.h"
#include "lib/resctrl.h"

#ifndef ARRAY_SIZE
#define ARRAY_SIZE(array)	(sizeof(array) / sizeof((array)[0]))
#endif

#define NS_PER_SEC	1000000000LL

/* Each process seeds random() from --seed. */
static inline int below(int limit)
{
	return random() % limit;
}

static inline bool one_in(int odds)
{
	return !below(odds);
}

#define one_of(...)	((__VA_ARGS__)[below(ARRAY_SIZE(__VA_ARGS__))])

static inline int random_cpu(void)
{
	return topo()->cpus[below(topo()->nr_cpus)];
}

/* The number of any event, with ESTIMATE at times where that is allowed */
static inline int random_event(void)
{
	int event = OCCUPANCY + below(LAST_EVENT);
	bool allowed = event == TOTAL_BYTES || event == LOCAL_BYTES;

	return allowed && one_in(2) ? event | (int)ESTIMATE : event;
}

static inline bool is_gauge(int event)
{
	return event == OCCUPANCY || event == OCCUPANCY_MIN || event == OCCUPANCY_MAX;
}

/* Only such an event may fail for want of RMIDs. */
static inline bool is_plain(int event)
{
	return event >= OCCUPANCY && event <= LOCAL_BYTES;
}

/* Interrupts add traffic that has no bound. The upper limit catches a cell counted twice. */
static inline bool plausible_traffic(__s64 value, __s64 truth)
{
	return value >= truth - margin(truth) && value <= truth * 7 / 4;
}

/* Can the truth, and what interrupts add to it, lie from @min to @max? */
static inline bool plausible_bounds(__s64 min, __s64 max, __s64 truth)
{
	return min <= max && max >= truth - margin(truth) && min <= truth * 7 / 4;
}

/* Die if @result is an -errno that is not in the list. Otherwise return it. */
#define allow(result, what, ...) \
	allow_list(result, what, (const int[]){ __VA_ARGS__ + 0, 0 })
__s64 allow_list(__s64 result, const char *what, const int *errnos);

__printf(1, 2) void note(const char *fmt, ...);
/* fork(), for a child that dies with its parent and draws its own random numbers */
pid_t fork_seeded(void);
/* Wait for @pid, and die unless it exits with status 0. */
void expect_success(pid_t pid, const char *what);

void test_churn(long seconds);
void test_pressure(long seconds);
void test_fuzz(long calls);
void test_reuse(long runs);
void test_failslab(long unused);
void test_leaks(long unused);
void test_kmemleak(long unused);

#endif
