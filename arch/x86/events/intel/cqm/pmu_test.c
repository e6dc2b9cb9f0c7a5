// SPDX-License-Identifier: GPL-2.0
/*
 * KUnit tests for what no program can bring about: the kernel itself as the PMU's
 * user, and a CPU that cannot be monitored.
 */

#include <kunit/test.h>
#include <linux/perf_event.h>

#include "domain.h"
#include "monitor.h"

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
		KUNIT_EXPECT_EQ(test, m->owner.error, -ENODEV);
		cqm_monitor_put(m, 0);
	}

	mutex_unlock(&cqm_mutex);
	resctrl_lend_unlock();
}

static struct kunit_case pmu_cases[] = {
	KUNIT_CASE(a_kernel_counter_is_refused),
	KUNIT_CASE(nothing_is_watched_beside_a_cpu_without_a_domain),
	{}
};

static struct kunit_suite pmu_suite = {
	.name		= "intel_cqm_pmu",
	.test_cases	= pmu_cases,
};

kunit_test_suite(pmu_suite);
