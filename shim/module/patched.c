// SPDX-License-Identifier: GPL-2.0
/*
 * All that the module is on a kernel that has the series: a refusal.
 */

#include <linux/module.h>

static int __init refuse(void)
{
	pr_err("intel_cqm: this kernel has the patch series, so it needs no module\n");

	return -ENODEV;
}
module_init(refuse);

MODULE_DESCRIPTION("Intel RDT and AMD PQoS monitoring as a perf PMU");
MODULE_LICENSE("GPL");
