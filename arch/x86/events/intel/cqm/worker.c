// SPDX-License-Identifier: GPL-2.0
/*
 * What runs in the background, and only while something is watched or draining.
 * The works are unbound, so they stay off isolated CPUs.
 */

#include <linux/irq_work.h>
#include <linux/workqueue.h>

#include "monitor.h"

/*
 * A bandwidth counter must be read before it has gone all the way round. For
 * the narrowest, 24 bits, the SDM promises that once a second is enough.
 */
#define CQM_POLL_INTERVAL	HZ

/* How long to keep RMIDs and hooks after the last monitor, for the next perf run. */
#define CQM_LINGER		(2 * HZ)

/* Under cqm_mutex. */
static unsigned long linger_until;
static bool polling;

static void poll_fn(struct work_struct *work);
static DECLARE_DELAYED_WORK(poll_work, poll_fn);

/* Borrow what resctrl has freed, or give all back. Its locks can be held for long. */
static void supply_fn(struct work_struct *work)
{
	resctrl_lend_lock();
	mutex_lock(&cqm_mutex);

	if (cqm_census.tagging) {
		cqm_supply_borrow();
	} else if (!time_in_range_open(jiffies, linger_until - CQM_LINGER, linger_until)) {
		cqm_tag_enable(false);
		if (cqm_supply_return() && !cqm_census.open) {
			polling = false;
			cancel_delayed_work(&poll_work);
		}
	}

	mutex_unlock(&cqm_mutex);
	resctrl_lend_unlock();
}

static DECLARE_WORK(supply_work, supply_fn);

static void poll_fn(struct work_struct *work)
{
	guard(mutex)(&cqm_mutex);

	if (!polling)
		return;

	cqm_worker_start();
	cqm_scan_all(CQM_SCAN_ALL, 0, CQM_BANDWIDTH);
	cqm_scan_all(CQM_SCAN_REAP, 0, CQM_ALL_EVENTS);
	queue_work(system_dfl_wq, &supply_work);
}

void cqm_worker_start(void)
{
	lockdep_assert_held(&cqm_mutex);

	polling = true;
	queue_delayed_work(system_dfl_wq, &poll_work, CQM_POLL_INTERVAL);
}

/* The last monitor that needs cells has stopped. */
void cqm_worker_linger(void)
{
	lockdep_assert_held(&cqm_mutex);

	linger_until = jiffies + CQM_LINGER;
}

static void attend_fn(struct work_struct *work)
{
	guard(mutex)(&cqm_mutex);

	/* Until a pooled counter has been read once, its loss cannot be seen. */
	if (cqm_pooled)
		cqm_scan_all(CQM_SCAN_NEW, 0, CQM_BANDWIDTH);

	cqm_monitors_stop_failed();
	cqm_scan_all(CQM_SCAN_REAP, 0, CQM_ALL_EVENTS);
}

static DECLARE_WORK(attend_work, attend_fn);

static void attend_irq_fn(struct irq_work *work)
{
	queue_work(system_dfl_wq, &attend_work);
}

static struct irq_work attend_irq_work = IRQ_WORK_INIT_LAZY(attend_irq_fn);

/* Do what a context switch could not, within a tick or so. Any context. */
void cqm_worker_attend(void)
{
	irq_work_queue(&attend_irq_work);
}
