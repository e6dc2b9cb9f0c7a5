// SPDX-License-Identifier: GPL-2.0
/*
 * The poll. It reads the bandwidth counters before they can wrap, runs the policy
 * once a second, and gives everything back to resctrl after the last monitor.
 * It runs only while something is watched or draining.
 */

#include "machine/supply.h"
#include "table/balance.h"
#include "tag.h"
#include "worker.h"

/* How long to keep RMIDs and the hook after the last monitor, for the next perf run. */
#define CQM_LINGER	(2 * HZ)

/* The monitors that have not stopped, and those with each need. Under cqm_mutex. */
static unsigned int nr_running, nr_hook, nr_rmids;
static unsigned long linger_until;
static bool polling;

/* Once a second, and early enough that a poll can be quite late with no count in doubt. */
static unsigned long poll_interval(void)
{
	return min_t(unsigned long, HZ, cqm_wrap_time() / 4);
}

/* Borrow what resctrl has freed, or give all back. Its locks can be held for long. */
static void supply_fn(struct work_struct *work)
{
	resctrl_lend_lock();
	mutex_lock(&cqm_mutex);

	if (nr_rmids) {
		cqm_supply_borrow();
	} else if (!time_in_range_open(jiffies, linger_until - CQM_LINGER, linger_until)) {
		if (!nr_hook)
			cqm_tag_enable(false);
		if (cqm_supply_return() && !nr_running)
			WRITE_ONCE(polling, false);
	}

	mutex_unlock(&cqm_mutex);
	resctrl_lend_unlock();
}

static DECLARE_WORK(supply_work, supply_fn);

static void balance_fn(struct work_struct *work)
{
	struct cqm_domain *d;

	guard(mutex)(&cqm_mutex);

	cqm_scan_all(CQM_SCAN_POLL, 0, 0);
	cqm_for_each_domain(d)
		cqm_table_balance(&d->table);

	queue_work(cqm_wq, &supply_work);
}

static DECLARE_WORK(balance_work, balance_fn);

/* Takes no mutex, so that nothing that holds one can make it late. */
static void poll_fn(struct work_struct *work)
{
	static unsigned long balanced_at;

	if (!READ_ONCE(polling))
		return;

	queue_delayed_work(cqm_wq, to_delayed_work(work), poll_interval());
	cqm_scan_all(CQM_SCAN_ALL, 0, CQM_BANDWIDTH);

	if (jiffies - balanced_at < HZ - poll_interval() / 2)
		return;

	balanced_at = jiffies;
	queue_work(cqm_wq, &balance_work);
}

static DECLARE_DELAYED_WORK(poll_work, poll_fn);

/* A monitor starts. The caller has seen to what it @needs. */
void cqm_worker_hold(unsigned int needs)
{
	lockdep_assert_held(&cqm_mutex);

	nr_running++;
	nr_hook += !!needs;
	nr_rmids += !!(needs & CQM_NEEDS_RMIDS);

	WRITE_ONCE(polling, true);
	queue_delayed_work(cqm_wq, &poll_work, poll_interval());
}

void cqm_worker_release(unsigned int needs)
{
	lockdep_assert_held(&cqm_mutex);

	nr_running--;
	nr_hook -= !!needs;
	if ((needs & CQM_NEEDS_RMIDS) && !--nr_rmids)
		linger_until = jiffies + CQM_LINGER;
}

/* Are RMIDs borrowed and the hook in, for a monitor that has not stopped? */
bool cqm_worker_has_rmids(void)
{
	return nr_rmids;
}
