// SPDX-License-Identifier: GPL-2.0
/*
 * Loading and unloading the module. module.h says what its files are.
 */

#include <linux/module.h>

#include "machine/quirks.h"
#include "module.h"

static void give_way_fn(struct work_struct *work)
{
	resctrl_lend_lock();
	cqm_resctrl_give_way();
	cqm_device_give_way();
	resctrl_lend_unlock();
}

static DECLARE_WORK(give_way_work, give_way_fn);

static bool __init is_clustered(void)
{
	unsigned int cpu;

	if (cqm_clustering_is_unknown())
		return true;

	for_each_online_cpu(cpu) {
		if (cqm_cpu_is_clustered_wrongly(cpu)) {
			pr_err("the module supports no clustering mode, but the patch series supports Sub-NUMA clustering\n");
			return true;
		}
	}

	return false;
}

/* Undo whatever has been set up below the PMU and the device. */
static void stop(void)
{
	cqm_refresh_exit();
	cqm_series_stop();
	cqm_probes_exit();
	cqm_pqr_exit();
	cqm_resctrl_stop();

	if (cqm_wq)
		destroy_workqueue(cqm_wq);

	cqm_series_exit();
	cqm_resctrl_exit();
	cqm_counters_exit();
}

static int __init cqm_module_init(void)
{
	int err = cqm_domains_init();

	cqm_pqr_init();
	if (!err && is_clustered())
		err = -ENODEV;

	err = err ?: cqm_probes_init() ?: cqm_resctrl_init(&give_way_work) ?: cqm_series_init() ?:
	      cqm_device_init();
	if (!err) {
		err = cqm_pmu_init();
		if (err)
			cqm_device_exit();
	}
	if (err) {
		stop();
		return err;
	}

	cqm_log_domains();
	cqm_log_errata();

	return 0;
}
module_init(cqm_module_init);

static void __exit cqm_module_exit(void)
{
	cqm_pmu_exit();
	cqm_device_exit();
	stop();
}
module_exit(cqm_module_exit);

/* For udev, which then loads the module at boot where it can work. */
static const struct x86_cpu_id monitoring_cpus[] __maybe_unused = {
	X86_MATCH_FEATURE(X86_FEATURE_CQM_LLC, NULL),
	{}
};
MODULE_DEVICE_TABLE(x86cpu, monitoring_cpus);

MODULE_DESCRIPTION("Intel RDT and AMD PQoS monitoring as a perf PMU");
MODULE_LICENSE("GPL");
