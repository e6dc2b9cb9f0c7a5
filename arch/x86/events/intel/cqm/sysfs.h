/* SPDX-License-Identifier: GPL-2.0 */
/*
 * /sys/devices/intel_cqm.
 */
#ifndef _CQM_SYSFS_H
#define _CQM_SYSFS_H

#include <linux/sysfs.h>

extern const struct attribute_group *cqm_attr_groups[];

#endif /* _CQM_SYSFS_H */
