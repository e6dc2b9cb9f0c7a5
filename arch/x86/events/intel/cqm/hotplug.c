// SPDX-License-Identifier: GPL-2.0
/*
 * CPU hotplug and system sleep.
 *
 * Our hotplug state comes after resctrl's and the perf core's, so on the way
 * down we go first, while resctrl's domain and the CPU's events still exist.
 * The callbacks run on the CPU itself.
 */

#include <linux/cacheinfo.h>
#include <linux/cpuhotplug.h>
#include <linux/syscore_ops.h>

#include "event/event.h"
#include "machine/base.h"
#include "machine/quirks.h"
#include "machine/supply.h"
#include "table/reassign.h"
#include "hotplug.h"

static struct cqm_domain *domain_create(int id, int l3_id)
{
	struct cqm_domain *d = cqm_domain_alloc(id, l3_id);

	if (!d)
		return NULL;

	if (cqm_monitors_add_domain(d)) {
		cqm_domain_free(d);
		return NULL;
	}

	cqm_groups_add_domain(d);
	cqm_domain_publish(d);

	return d;
}

static int cqm_cpu_online(unsigned int cpu)
{
	struct cacheinfo *cache = get_cpu_cacheinfo_level(cpu, 3);
	struct resctrl_lend_domain *resctrl;
	struct cqm_domain *d = NULL;
	int id, l3_id;

	resctrl = resctrl_lend_domain(cpu, &id, &l3_id);

	guard(mutex)(&cqm_mutex);

	if (resctrl && cache && !cqm_cpu_is_clustered_wrongly(cpu))
		d = cqm_domain_find(id) ?: domain_create(id, l3_id);

	/* The CPU matters more than our counts, so let it come. */
	if (!d) {
		pr_err("cannot monitor CPU %u, so nothing is monitored while it is online\n", cpu);
		cqm_monitors_cpu_blind(cpu, true);
		return 0;
	}

	WRITE_ONCE(d->l3->size, cache->size);
	WRITE_ONCE(cqm_tolerance, min_not_zero(cqm_tolerance, cqm_tolerance_of(cache->size)));
	per_cpu(cqm_home, cpu) = d;
	cpumask_set_cpu(cpu, d->l3->cpus);
	cpumask_set_cpu(cpu, d->cpus);
	cqm_with_table(d)
		d->table.size = cache->size;
	if (!d->resctrl)
		cqm_supply_online(d, resctrl);

	cqm_tag_set_domain(d);
	cqm_events_check_ended(cpu);

	return 0;
}

static int cqm_cpu_offline(unsigned int cpu)
{
	struct cqm_domain *d = per_cpu(cqm_home, cpu);

	guard(mutex)(&cqm_mutex);

	if (!d || !cpumask_test_cpu(cpu, d->cpus)) {
		cqm_monitors_cpu_blind(cpu, false);
		return 0;
	}

	cqm_tag_set_domain(NULL);
	cqm_events_check_ended(cpu);

	cpumask_clear_cpu(cpu, d->cpus);
	if (cpumask_empty(d->cpus))
		cqm_supply_offline(d);

	cqm_events_cpu_offline(cpu);

	cpumask_clear_cpu(cpu, d->l3->cpus);
	if (cpumask_empty(d->l3->cpus)) {
		cqm_events_l3_offline(d->l3);
		WRITE_ONCE(d->l3->outages, d->l3->outages + 1);
	}

	return 0;
}

/*
 * The other CPUs have gone offline. resctrl keeps the boot CPU's counts across
 * the sleep, but only the first reader would hear of a counter lost before it.
 */
static int cqm_suspend(void *unused)
{
	struct cqm_scan scan = { .type = CQM_SCAN_ALL, .events = cqm_caps.events & CQM_BANDWIDTH };
	struct cqm_domain *d = this_cpu_read(cqm_home);

	if (d) {
		cqm_scan_here(d, &scan);
		cqm_domain_visit_counters(d, cqm_counter_read);
	}

	return 0;
}

static void cqm_resume(void *unused)
{
	struct cqm_domain *d = this_cpu_read(cqm_home);

	if (d) {
		cqm_domain_visit_counters(d, cqm_counter_restart);
		cqm_domain_restarted(d, false);
	}
}

static const struct syscore_ops cqm_syscore_ops = {
	.suspend	= cqm_suspend,
	.resume		= cqm_resume,
};

static struct syscore cqm_syscore = { .ops = &cqm_syscore_ops };

int __init cqm_hotplug_init(void)
{
	int ret = cpuhp_setup_state(CPUHP_AP_ONLINE_DYN, "perf/x86/cqm:online",
				    cqm_cpu_online, cqm_cpu_offline);

	if (ret < 0)
		return ret;

	register_syscore(&cqm_syscore);

	return 0;
}
