// SPDX-License-Identifier: GPL-2.0
/*
 * What runs in the background, and only while something is watched or draining.
 * It stays off isolated CPUs, as far as an L3 has others.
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
		if (!cqm_census.hooked)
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
	if (cqm_scan_all(CQM_SCAN_REAP, 0, 0))
		cqm_retag(-1);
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

	cqm_monitors_stop_failed();
}

static DECLARE_WORK(attend_work, attend_fn);

static void attend_irq_fn(struct irq_work *work)
{
	queue_work(system_dfl_wq, &attend_work);
}

static struct irq_work attend_irq_work = IRQ_WORK_INIT_LAZY(attend_irq_fn);

/* Stop the monitors that a context switch has failed, within a tick or so. Any context. */
void cqm_worker_attend(void)
{
	irq_work_queue(&attend_irq_work);
}

/* Takes no mutex, so that it keeps up with the context switches whatever else goes on. */
void cqm_worker_park(struct work_struct *work)
{
	struct cqm_l3 *l3 = container_of(work, struct cqm_l3, park_work);
	struct cqm_scan scan = { .type = CQM_SCAN_RANK };

	cqm_scan_l3(l3, &scan);
	scan.type = CQM_SCAN_PARK;
	cqm_scan_l3(l3, &scan);
}

static void spares_irq_fn(struct irq_work *work)
{
	struct cqm_domain *d;

	cqm_for_each_domain(d) {
		unsigned int cpu;

		if (!READ_ONCE(d->table.wants_spares))
			continue;

		/* If that CPU goes offline, the work runs elsewhere and calls across. */
		cpu = cqm_l3_reader(d->l3);
		if (cpu < nr_cpu_ids)
			queue_work_on(cpu, system_highpri_wq, &d->l3->park_work);
	}
}

static struct irq_work spares_irq_work = IRQ_WORK_INIT_LAZY(spares_irq_fn);

/* A table has set cqm_table::wants_spares. Any context. */
void cqm_worker_want_spares(void)
{
	irq_work_queue(&spares_irq_work);
}
