// SPDX-License-Identifier: GPL-2.0
/*
 * KUnit tests for what no program can bring about: the kernel itself as the PMU's
 * user, a CPU that cannot be monitored, and ranges of a chosen width.
 */

#include <kunit/test.h>
#include <linux/perf_event.h>

#include "event/tolerance.h"
#include "machine/domain.h"
#include "monitor/monitor.h"

/* Dynamic types are handed out from PERF_TYPE_MAX up, and no machine has this many PMUs. */
#define LAST_TYPE	1024

static void a_kernel_counter_is_refused(struct kunit *test)
{
	struct perf_event_attr attr = { .size = sizeof(attr), .config = CQM_OCCUPANCY };
	unsigned int refused = 0;

	if (!(cqm_caps.events & BIT(CQM_OCCUPANCY)))
		kunit_skip(test, "the machine has no L3 monitoring");

	/* No call gives a PMU by its name. Only this one takes a task and refuses so. */
	for (attr.type = PERF_TYPE_MAX; attr.type < LAST_TYPE; attr.type++) {
		struct perf_event *event;

		event = perf_event_create_kernel_counter(&attr, -1, current, NULL, NULL);
		if (IS_ERR(event)) {
			refused += PTR_ERR(event) == -EOPNOTSUPP;
			continue;
		}

		KUNIT_EXPECT_STRNEQ(test, event->pmu->name, "intel_cqm");
		perf_event_release_kernel(event);
	}

	KUNIT_EXPECT_GE(test, refused, 1);
}

static void nothing_is_watched_beside_a_cpu_without_a_domain(struct kunit *test)
{
	struct cqm_target target = { .kind = CQM_CPU, .cpu = 0 };
	struct cqm_monitor *m;

	if (list_empty(&cqm_domains))
		kunit_skip(test, "the machine has no L3 monitoring");

	resctrl_lend_lock();
	mutex_lock(&cqm_mutex);

	m = cqm_monitor_get(&target, 0, NULL, NULL);
	KUNIT_EXPECT_NOT_ERR_OR_NULL(test, m);

	cqm_monitors_cpu_blind(0, true);
	KUNIT_EXPECT_EQ(test, cqm_target_check(&target), -ENODEV);
	cqm_monitors_cpu_blind(0, false);
	KUNIT_EXPECT_EQ(test, cqm_target_check(&target), 0);

	if (!IS_ERR(m)) {
		KUNIT_EXPECT_EQ(test, m->ident.error, -ENODEV);
		cqm_monitor_put(m, 0);
	}

	mutex_unlock(&cqm_mutex);
	resctrl_lend_unlock();
}

/* One read of @ce, whose range has grown by @width. Returns whether it gives a number. */
static bool read_with(struct cqm_event *ce, u64 width)
{
	bool narrow;

	ce->width += width;
	narrow = !ce->width || cqm_traffic_is_narrow(ce);
	if (ce->width || cqm_sum_follows_reads(ce))
		cqm_traffic_was_read(ce);
	ce->reads++;

	return narrow;
}

static void reset(struct cqm_event *ce)
{
	ce->width = 0;
	cqm_sum_restart(ce);
}

static void a_sum_has_one_tolerance_in_each_round(struct kunit *test)
{
	struct perf_event *event = kunit_kzalloc(test, sizeof(*event), GFP_KERNEL);
	struct cqm_set set = { .evt = CQM_TOTAL, .counter = CQM_TOTAL };
	/* Fds on a group have no monitor in common. The group is only compared. */
	struct cqm_event young = { .event = event, .set = &set, .task_group = event };
	struct cqm_event old = young;
	u64 most = cqm_tolerance * 3 / 4;

	if (list_empty(&cqm_domains))
		kunit_skip(test, "the machine has no L3 monitoring");
	KUNIT_ASSERT_NOT_NULL(test, event);
	old.reads = 100;

	resctrl_lend_lock();
	mutex_lock(&cqm_mutex);
	KUNIT_EXPECT_EQ(test, cqm_sum_join(&old) ?: cqm_sum_join(&young), 0);

	/* A reset gives nothing back until that fd is read again. */
	KUNIT_EXPECT_TRUE(test, read_with(&old, most));
	reset(&old);
	KUNIT_EXPECT_FALSE(test, read_with(&young, most));
	KUNIT_EXPECT_TRUE(test, read_with(&old, 0));
	KUNIT_EXPECT_TRUE(test, read_with(&young, 0));

	/* Nor does a close until its round is over, whatever the ages of the fds. */
	cqm_sum_leave(&young);
	KUNIT_EXPECT_FALSE(test, read_with(&old, most));
	read_with(&old, 0);
	KUNIT_EXPECT_TRUE(test, read_with(&old, 0));

	/* Fds may come and go for ever beside one that is exact. */
	reset(&old);
	for (int round = 0; round < 100; round++) {
		KUNIT_EXPECT_TRUE(test, read_with(&old, 0));
		reset(&young);
		KUNIT_EXPECT_EQ(test, cqm_sum_join(&young), 0);
		KUNIT_EXPECT_TRUE(test, read_with(&young, cqm_tolerance / 10));
		cqm_sum_leave(&young);
	}

	cqm_sum_leave(&old);
	mutex_unlock(&cqm_mutex);
	resctrl_lend_unlock();
}

static struct kunit_case pmu_cases[] = {
	KUNIT_CASE(a_kernel_counter_is_refused),
	KUNIT_CASE(nothing_is_watched_beside_a_cpu_without_a_domain),
	KUNIT_CASE(a_sum_has_one_tolerance_in_each_round),
	{}
};

static struct kunit_suite pmu_suite = {
	.name		= "intel_cqm_pmu",
	.test_cases	= pmu_cases,
};

kunit_test_suite(pmu_suite);
