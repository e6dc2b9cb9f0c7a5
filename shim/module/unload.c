// SPDX-License-Identifier: GPL-2.0
/*
 * The series' driver is built in and never goes, so its files undo nothing. Those that have
 * something to undo are compiled here, where their static variables can be reached.
 */

#include "machine/domain.c"
#include "machine/base.c"
#include "machine/supply.c"
#include "monitor/tag.c"
#include "monitor/worker.c"
#include "event/kept.c"
#include "hotplug.c"
#include "sysfs.c"

#include "module.h"

/* The series' operations on a CPU change sets without the count locks. */
static int with_counting_paused(int (*operation)(unsigned int cpu), unsigned int cpu)
{
	int err;

	guard(mutex)(&cqm_fds_mutex);

	cqm_counting_pause(NULL);
	err = operation(cpu);
	cqm_counting_resume();

	return err;
}

static int cpu_comes(unsigned int cpu)
{
	cqm_pqr_online();

	return with_counting_paused(cqm_cpu_online, cpu);
}

static int end_events(unsigned int cpu)
{
	struct cqm_fd *fd;

	scoped_guard(mutex, &cqm_mutex) {
		list_for_each_entry(fd, &cqm_fds, node) {
			if (fd->ce.cpu == cpu && !fd->ce.event->hw.target)
				cqm_fd_leaving(&fd->ce);
		}
	}

	return cqm_cpu_offline(cpu);
}

static int cpu_goes(unsigned int cpu)
{
	return with_counting_paused(end_events, cpu);
}

static int system_sleeps(void *unused)
{
	cqm_suspend(NULL);
	cqm_counters_sleep(false);
	cqm_pqr_sleep(false);

	return 0;
}

static void system_wakes(void *unused)
{
	cqm_counters_sleep(true);
	cqm_pqr_sleep(true);
	cqm_resume(NULL);
}

static const struct syscore_ops sleep_ops = {
	.suspend	= system_sleeps,
	.resume		= system_wakes,
};

static struct syscore sleep_hook = { .ops = &sleep_ops };
static int hotplug_state;

static ssize_t module_status_show(struct device *dev, struct device_attribute *attr, char *buf)
{
	int at = status_show(dev, attr, buf);

	at += sysfs_emit_at(buf, at, "module resctrl_monitoring=%d refreshes=%lu\n",
			    cqm_resctrl_monitors(), READ_ONCE(cqm_refreshes));

	return at + cqm_failures_show(buf, at);
}

/* After cqm_domains_init(). On failure too, cqm_series_stop() and cqm_series_exit() undo it. */
int __init cqm_series_init(void)
{
	int ret = cqm_supply_init() ?: cqm_groups_init();

	if (ret)
		return ret;

	cqm_tag_init(&cqm_failure_work);
	dev_attr_status.show = module_status_show;

	ret = cpuhp_setup_state(CPUHP_AP_ONLINE_DYN, "perf/x86/cqm:online", cpu_comes, cpu_goes);
	if (ret < 0)
		return ret;

	hotplug_state = ret;
	register_syscore(&sleep_hook);

	return 0;
}

/*
 * While nothing is monitored, others may use any RMID. If they have, or we no longer see it, keep
 * none, not even to let it drain: the next monitor borrows them anew, and reads what each holds.
 * Needs resctrl_lend_lock() and cqm_mutex.
 */
void cqm_forget_rmids(void)
{
	struct cqm_domain *d;
	unsigned int rmid;

	if (!nr_borrowed || cqm_worker_has_rmids())
		return;

	cqm_reload(-1);
	cqm_for_each_domain(d)
		cqm_table_evict(&d->table);

	for_each_set_bit(rmid, borrowed, cqm_caps.nr_rmids)
		resctrl_return_rmid(rmid, false);
	bitmap_zero(borrowed, cqm_caps.nr_rmids);
	bitmap_zero(reserved, cqm_caps.nr_rmids);
	nr_borrowed = 0;
}

/* Nothing is open. Leave the context switch, and end all that runs by itself. */
void cqm_series_stop(void)
{
	unsigned int cpu;

	/* Each of these may queue the next. */
	WRITE_ONCE(polling, false);
	cancel_delayed_work_sync(&poll_work);
	cancel_work_sync(&balance_work);
	cancel_work_sync(&supply_work);
	cancel_delayed_work_sync(&catch_up_work);

	resctrl_lend_lock();
	scoped_guard(mutex, &cqm_mutex)
		cqm_tag_enable(false);
	resctrl_lend_unlock();

	if (hotplug_state) {
		unregister_syscore(&sleep_hook);
		cpuhp_remove_state_nocalls(hotplug_state);
	}

	irq_work_sync(&failure_irq_work);
	for_each_possible_cpu(cpu)
		irq_work_sync(per_cpu_ptr(&cpu_state.first_read, cpu));
}

/* The workqueue has gone too. */
void cqm_series_exit(void)
{
	struct cqm_domain *d, *next_domain;
	struct cqm_l3 *l3, *next_l3;

	list_for_each_entry_safe(d, next_domain, &cqm_domains, node)
		cqm_domain_free(d);
	list_for_each_entry_safe(l3, next_l3, &cqm_l3s, node) {
		free_cpumask_var(l3->cpus);
		kfree(l3);
	}

	xa_destroy(&cqm_monitors);
	kmem_cache_destroy(tally_cache);
	kfree(groups);
	bitmap_free(borrowed);
	bitmap_free(reserved);
	bitmap_free(scratch);
}
