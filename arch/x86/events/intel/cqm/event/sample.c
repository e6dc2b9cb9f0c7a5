// SPDX-License-Identifier: GPL-2.0
/*
 * Events whose count goes into another event's samples. A sample may be taken
 * in an NMI, which can read no counter, so a worker keeps these counts fresh.
 */

#include <linux/workqueue.h>

#include "sample.h"

/* How old a value can be that a sample carries, if the worker is not delayed. */
#define CQM_SAMPLE_INTERVAL	(HZ / 10)

/* Under cqm_mutex. */
static LIST_HEAD(sampled_events);

static void sampled_fn(struct work_struct *work)
{
	struct cqm_event *ce;

	guard(mutex)(&cqm_mutex);

	list_for_each_entry(ce, &sampled_events, sampled)
		cqm_event_refresh(ce);

	if (!list_empty(&sampled_events))
		queue_delayed_work(cqm_wq, to_delayed_work(work), CQM_SAMPLE_INTERVAL);
}

static DECLARE_DELAYED_WORK(sampled_work, sampled_fn);

void cqm_sample_start(struct perf_event *event)
{
	struct cqm_event *ce = cqm_event(event);

	guard(mutex)(&cqm_mutex);

	if (list_empty(&ce->sampled)) {
		list_add_tail(&ce->sampled, &sampled_events);
		mod_delayed_work(cqm_wq, &sampled_work, 0);
	}
}

void cqm_sample_stop(struct cqm_event *ce)
{
	guard(mutex)(&cqm_mutex);

	list_del_init(&ce->sampled);
}
