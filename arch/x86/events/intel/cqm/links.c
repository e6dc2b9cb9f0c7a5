// SPDX-License-Identifier: GPL-2.0
/*
 * /sys/devices/intel_cqm, a folder of links to the PMU's files.
 *
 * libvirt needs the PMU's "type" at that path. But libpqos leaves resctrl for
 * the PMU if it can open that file, and then asks for an RMID for each thread
 * or core, cannot reset, and stops at the first failed read. libvirt follows a
 * symbolic link, and libpqos refuses one. So the PMU's device is one level
 * down, and both programs work. perf finds it through /sys/bus/event_source.
 */

#include <linux/device.h>
#include <linux/perf_event.h>
#include <linux/sysfs.h>

#include "links.h"

static int __init link_entry(struct pmu *pmu, const char *name)
{
	int err = compat_only_sysfs_link_entry_to_kobj(&pmu->dev->parent->kobj, &pmu->dev->kobj,
						       name, NULL);

	/* Some files are not visible on this machine. */
	return err == -ENOENT ? 0 : err;
}

static int __init link_group(struct pmu *pmu, const struct attribute_group *group)
{
	int err = 0;

	if (group->name)
		return link_entry(pmu, group->name);

	for (struct attribute *const *attr = group->attrs; *attr && !err; attr++)
		err = link_entry(pmu, (*attr)->name);

	return err;
}

/* @pmu has been registered in the folder. Removing that removes the links. */
int __init cqm_link_files(struct pmu *pmu)
{
	int err = link_entry(pmu, "type");

	for (const struct attribute_group **group = pmu->attr_groups; *group && !err; group++)
		err = link_group(pmu, *group);

	return err;
}
