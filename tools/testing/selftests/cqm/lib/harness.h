/* SPDX-License-Identifier: GPL-2.0 */
/* What the tests add to kselftest_harness.h. */
#ifndef CQM_HARNESS_H
#define CQM_HARNESS_H

#include <fcntl.h>
#include <sys/ioctl.h>
#include <sys/param.h>
#include <sys/resource.h>

#include "kselftest_harness.h"
#include "cqm.h"

/* Let the library's deadlines, which say what they waited for, expire first. */
#undef TEST_TIMEOUT_DEFAULT
#define TEST_TIMEOUT_DEFAULT	(3 * DEADLINE_SEC)

/* A stream that dwarfs the kernel's own traffic, and a fill that fits the cache. */
#define STREAM	(8 * topo()->l3_size)
#define FILL	(topo()->l3_size / 4)

static inline void expect_within(struct __test_metadata *_metadata, const char *file, int line,
				 const char *text, int64_t value, int64_t expected, int64_t scale)
{
	if (within(value, expected, scale))
		return;
	fprintf(TH_LOG_STREAM, "# %s:%d:%s:Expected %s (%lld%s%s) to be %lld +- %lld\n",
		file, line, _metadata->name, text, (long long)value,
		value < 0 ? ": " : "", value < 0 ? strerror(-value) : "",
		(long long)expected, (long long)margin(scale));
	_metadata->exit_code = KSFT_FAIL;
}

/* @value is @expected, give or take the tolerance's share of @scale. */
#define EXPECT_WITHIN(value, expected, scale) \
	expect_within(_metadata, __FILE__, __LINE__, #value, value, expected, scale)

#define EXPECT_NEAR(value, expected) do {					\
	int64_t __bytes = (expected);						\
										\
	expect_within(_metadata, __FILE__, __LINE__, #value, value, __bytes, __bytes); \
} while (0)

/* @value is from @low to @high, give or take the tolerance. */
#define EXPECT_BETWEEN(value, low, high) do {					\
	int64_t __value = (value), __low = (low), __high = (high);		\
	int64_t __nearest = MAX(__low, MIN(__value, __high));			\
										\
	expect_within(_metadata, __FILE__, __LINE__, #value, __value, __nearest, __nearest); \
} while (0)

/*
 * @value is the occupancy of @bytes that were filled. Each FILL of them may have come
 * from another core, whose L2 keeps the last lines out of the L3.
 */
#define EXPECT_HELD(value, bytes) do {						\
	int64_t __held = (bytes), __in_l2 = howmany(__held, FILL) * topo()->l2_extra; \
										\
	EXPECT_BETWEEN(value, __held - __in_l2, __held);			\
} while (0)

/* EXPECT_HELD() for an event of occupancy, and EXPECT_NEAR() for one of bandwidth */
#define EXPECT_COUNT(event, value, bytes) do {					\
	int64_t __count = (value), __moved = (bytes);				\
										\
	if (counter_of(event) == OCCUPANCY)					\
		EXPECT_HELD(__count, __moved);					\
	else									\
		EXPECT_NEAR(__count, __moved);					\
} while (0)

/* @value holds next to nothing of @bytes that somebody else read. */
#define EXPECT_NONE_OF(value, bytes) \
	expect_within(_metadata, __FILE__, __LINE__, #value, value, 0, bytes)

/* Skip the test, from its body or its set-up, unless @cond holds. */
static inline void require(struct __test_metadata *_metadata, bool cond, const char *what)
{
	if (!cond)
		SKIP(_exit(KSFT_SKIP), "needs %s", what);
}

#define REQUIRE(cond, what)	require(_metadata, cond, what)

#define REQUIRE_BANDWIDTH()	REQUIRE(pmu_has(TOTAL_BYTES), "bandwidth events")
#define REQUIRE_TWO_L3S()	REQUIRE(topo()->nr_l3s > 1, "two L3s")

/* What only the built-in driver has */
#define REQUIRE_BUILT_IN(what)	REQUIRE(!pmu_is_module(), what ", which the module lacks")
#define REQUIRE_CGROUP_FILES()	REQUIRE_BUILT_IN("the cgroup files")
#define REQUIRE_RESCTRL()	REQUIRE_BUILT_IN("counting while resctrl monitors")
#define REQUIRE_MIXED_GROUPS()	REQUIRE_BUILT_IN("groups with another PMU's events")
#define REQUIRE_ONE_REPORTER()	REQUIRE_BUILT_IN("one fd at a time that reports for its set")
#define REQUIRE_WALL_TIME()	REQUIRE_BUILT_IN("times that pass while the target sleeps")

#define EXPECT_RMIDS(l3, count)	EXPECT_EQ(count, pmu_status(l3).used)

/* The driver's poll runs once a second. */
#define THREE_POLLS_NS	3000000000LL

/* Wait for something that a poll should bring about, but may not. */
#define AWAIT_POLLS(cond) do {					\
	int64_t __end = now_ns() + THREE_POLLS_NS;		\
								\
	while (!(cond) && now_ns() < __end)			\
		usleep(100000);					\
} while (0)

/*
 * After the cache has turned over, let the driver see that the RMIDs of earlier
 * monitors are empty. A few may never be: the kernel keeps some lines hot.
 */
static inline void await_drained(void)
{
	AWAIT_POLLS(!pmu_status(ALL_L3S).draining);
}

/* For FIXTURE_SETUP(): no monitor is left, and no RMID holds a line. */
static inline void cqm_setup(struct __test_metadata *_metadata)
{
	REQUIRE(pmu_present(), "the intel_cqm PMU");
	REQUIRE(!geteuid(), "root");
	ASSERT_TRUE(eventually(!pmu_status(ALL_L3S).open && !pmu_status(ALL_L3S).used));
	cache_flush();
}

/* The same, and keep the test's own traffic off the CPUs that it measures. */
static inline void cqm_setup_aside(struct __test_metadata *_metadata)
{
	cqm_setup(_metadata);
	REQUIRE(topo()->nr_cpus > 2 && near_cpu(1) >= 0, "three CPUs, two of them in one L3");
	pin(0, topo()->cpus[topo()->nr_cpus - 1]);
}

/* For FIXTURE_TEARDOWN_PARENT(), which runs however the test ended. */
static inline void cqm_teardown(void)
{
	/* After a failed ASSERT the harness may call this in the test's own process. */
	workers_kill();
	workers_await();
	cgroups_remove();
}

/* In place of TEST_HARNESS_MAIN: all tests share the memory pools. */
static inline __noreturn void cqm_main(int argc, char **argv)
{
	struct rlimit files;

	/* An event on every CPU of a large machine takes hundreds of files. */
	if (!getrlimit(RLIMIT_NOFILE, &files)) {
		files.rlim_cur = files.rlim_max;
		setrlimit(RLIMIT_NOFILE, &files);
	}
	atexit(cgroup_leave_v1);
	if (pmu_present())
		memory_init();
	exit(test_harness_run(argc, argv));
}

#define CQM_TEST_MAIN \
	int main(int argc, char **argv) { cqm_main(argc, argv); }

#endif
