// SPDX-License-Identifier: GPL-2.0
/*
 * /sys/devices/intel_cqm.
 *
 * There is no cpumask, which would make perf count system-wide for a command,
 * and no .per-pkg, which would make it drop all but one L3 of an AMD package.
 */

#include <linux/device.h>
#include <linux/kstrtox.h>
#include <linux/slab.h>

#include "event/event.h"
#include "machine/supply.h"
#include "monitor/worker.h"
#include "sysfs.h"

/*
 * On AMD the PMU also answers to the name of the L3's uncore PMU. Its event
 * field has another name there, so that amd_l3/event=N/ cannot land here.
 */
static bool is_amd(void)
{
	return cqm_pooled;
}

static ssize_t event_file_show(struct device *dev, struct device_attribute *attr, char *buf)
{
	struct perf_pmu_events_attr *pmu_attr = container_of(attr, typeof(*pmu_attr), attr);

	/* With no newline added: libvirt does not start a guest if the scale has one. */
	if (pmu_attr->event_str)
		return strscpy(buf, pmu_attr->event_str, PAGE_SIZE);

	return sysfs_emit(buf, "%s=0x%02llx\n", is_amd() ? "qos_event" : "event", pmu_attr->id);
}

#define CQM_EVENT_FILE(_name, _evt, _text)				\
	(&((struct perf_pmu_events_attr[]) { {				\
		.attr.attr	= { .name = _name, .mode = 0444 },	\
		.attr.show	= event_file_show,			\
		.id		= _evt,					\
		.event_str	= _text,				\
	} })[0].attr.attr)

static struct attribute *event_attrs[] = {
	CQM_EVENT_FILE("llc_occupancy",		 CQM_OCCUPANCY,	NULL),
	CQM_EVENT_FILE("llc_occupancy.scale",	 CQM_OCCUPANCY,	"1"),
	CQM_EVENT_FILE("llc_occupancy.unit",	 CQM_OCCUPANCY,	"Bytes\n"),
	CQM_EVENT_FILE("llc_occupancy.snapshot", CQM_OCCUPANCY,	"1\n"),
	CQM_EVENT_FILE("llc_occupancy_min",		CQM_OCCUPANCY_MIN, NULL),
	CQM_EVENT_FILE("llc_occupancy_min.scale",	CQM_OCCUPANCY_MIN, "1"),
	CQM_EVENT_FILE("llc_occupancy_min.unit",	CQM_OCCUPANCY_MIN, "Bytes\n"),
	CQM_EVENT_FILE("llc_occupancy_min.snapshot",	CQM_OCCUPANCY_MIN, "1\n"),
	CQM_EVENT_FILE("llc_occupancy_max",		CQM_OCCUPANCY_MAX, NULL),
	CQM_EVENT_FILE("llc_occupancy_max.scale",	CQM_OCCUPANCY_MAX, "1"),
	CQM_EVENT_FILE("llc_occupancy_max.unit",	CQM_OCCUPANCY_MAX, "Bytes\n"),
	CQM_EVENT_FILE("llc_occupancy_max.snapshot",	CQM_OCCUPANCY_MAX, "1\n"),
	CQM_EVENT_FILE("total_bytes",		 CQM_TOTAL,	NULL),
	CQM_EVENT_FILE("total_bytes.scale",	 CQM_TOTAL,	"1"),
	CQM_EVENT_FILE("total_bytes.unit",	 CQM_TOTAL,	"Bytes\n"),
	CQM_EVENT_FILE("total_bytes_min",	CQM_TOTAL_MIN,	NULL),
	CQM_EVENT_FILE("total_bytes_min.scale",	CQM_TOTAL_MIN,	"1"),
	CQM_EVENT_FILE("total_bytes_min.unit",	CQM_TOTAL_MIN,	"Bytes\n"),
	CQM_EVENT_FILE("total_bytes_max",	CQM_TOTAL_MAX,	NULL),
	CQM_EVENT_FILE("total_bytes_max.scale",	CQM_TOTAL_MAX,	"1"),
	CQM_EVENT_FILE("total_bytes_max.unit",	CQM_TOTAL_MAX,	"Bytes\n"),
	CQM_EVENT_FILE("local_bytes",		 CQM_LOCAL,	NULL),
	CQM_EVENT_FILE("local_bytes.scale",	 CQM_LOCAL,	"1"),
	CQM_EVENT_FILE("local_bytes.unit",	 CQM_LOCAL,	"Bytes\n"),
	NULL
};

static umode_t event_is_visible(struct kobject *kobj, struct attribute *attr, int i)
{
	u64 evt = container_of(attr, struct perf_pmu_events_attr, attr.attr)->id;

	return cqm_caps.events & BIT(cqm_counter_of(evt)) ? attr->mode : 0;
}

static const struct attribute_group events_group = {
	.name		= "events",
	.attrs		= event_attrs,
	.is_visible	= event_is_visible,
};

PMU_FORMAT_ATTR(event,		"config:0-7");
PMU_FORMAT_ATTR(qos_event,	"config:0-7");
PMU_FORMAT_ATTR(cpu_filter,	"config:8");
PMU_FORMAT_ATTR(subtree,	"config:9");
PMU_FORMAT_ATTR(estimate,	"config:10");
PMU_FORMAT_ATTR(merge,		"config:16-31");
PMU_FORMAT_ATTR(l3_mask,	"config1:0-63");
PMU_FORMAT_ATTR(l3_offset,	"config:32-47");

static struct attribute *format_attrs[] = {
	&format_attr_event.attr,
	&format_attr_qos_event.attr,
	&format_attr_cpu_filter.attr,
	&format_attr_subtree.attr,
	&format_attr_estimate.attr,
	&format_attr_merge.attr,
	&format_attr_l3_mask.attr,
	&format_attr_l3_offset.attr,
	NULL
};

static umode_t format_is_visible(struct kobject *kobj, struct attribute *attr, int i)
{
	struct device_attribute *other = is_amd() ? &format_attr_event : &format_attr_qos_event;

	return attr == &other->attr ? 0 : attr->mode;
}

static const struct attribute_group format_group = {
	.name		= "format",
	.attrs		= format_attrs,
	.is_visible	= format_is_visible,
};

#define CQM_CAP(_name, _value)							\
static ssize_t _name##_show(struct device *dev, struct device_attribute *attr,	\
			    char *buf)						\
{										\
	return sysfs_emit(buf, "%u\n", _value);					\
}										\
static DEVICE_ATTR_RO(_name)

CQM_CAP(rmids, cqm_caps.nr_rmids);
CQM_CAP(resolution, cqm_caps.resolution);
CQM_CAP(occupancy_tolerance, READ_ONCE(cqm_tolerance));
CQM_CAP(max_monitors, CQM_MAX_MONITORS);
CQM_CAP(max_monitors_per_thread, CQM_MAX_PER_THREAD);

static struct attribute *caps_attrs[] = {
	&dev_attr_rmids.attr,
	&dev_attr_resolution.attr,
	&dev_attr_occupancy_tolerance.attr,
	&dev_attr_max_monitors.attr,
	&dev_attr_max_monitors_per_thread.attr,
	NULL
};

static const struct attribute_group caps_group = {
	.name	= "caps",
	.attrs	= caps_attrs,
};

/* perf takes amd_l3_0 for an instance of amd_l3. The name amd_l3 itself breaks perf 6.1. */
static ssize_t alias_show(struct device *dev, struct device_attribute *attr, char *buf)
{
	return sysfs_emit(buf, "%s\n", is_amd() ? "amd_l3_0" : "intel_cqm_llc");
}
static DEVICE_ATTR_RO(alias);

static ssize_t identifier_show(struct device *dev, struct device_attribute *attr, char *buf)
{
	return sysfs_emit(buf, "rdt%s%s%s\n",
			  cqm_caps.events & BIT(CQM_OCCUPANCY) ? "_cmt" : "",
			  cqm_caps.events & BIT(CQM_TOTAL) ? "_mbmt" : "",
			  cqm_caps.events & BIT(CQM_LOCAL) ? "_mbml" : "");
}
static DEVICE_ATTR_RO(identifier);

static int status_show_domain(struct cqm_domain *d, char *buf, int at)
{
	struct cqm_table *t = &d->table;
	unsigned int used, draining;
	int start = at;
	u64 handovers;

	cqm_with_table(d) {
		used = t->states.nr[CQM_OWN] + t->states.nr[CQM_SHARED];
		draining = t->states.nr[CQM_CLOSING] + t->states.nr[CQM_DRAINING] +
			   t->states.nr[CQM_UNKNOWN];
		handovers = t->handovers;
	}

	at += sysfs_emit_at(buf, at, "L3_%02d", d->l3->id);
	if (cqm_caps.snc)
		at += sysfs_emit_at(buf, at, "/node%02d", d->id);
	at += sysfs_emit_at(buf, at, " used=%u draining=%u free=%u handovers=%llu unowned=%llu\n",
			    used, draining, cqm_supply_available(d), handovers,
			    cqm_table_unowned(t));

	return at - start;
}

static ssize_t status_show(struct device *dev, struct device_attribute *attr, char *buf)
{
	struct cqm_domain *d;
	struct cqm_l3 *l3;
	int at;

	resctrl_lend_lock();
	mutex_lock(&cqm_mutex);

	cqm_monitors_stop_failed();
	cqm_scan_all(CQM_SCAN_UNSURE, 0, BIT(CQM_OCCUPANCY));

	/* No monitor fails for want of RMIDs, but programs parse the key. */
	at = sysfs_emit(buf, "monitors open=%u exhausted=0\n", cqm_census.open);
	cqm_for_each_l3(l3) {
		list_for_each_entry(d, &l3->domains, l3_node) {
			if (d->resctrl)
				at += status_show_domain(d, buf, at);
		}
	}

	mutex_unlock(&cqm_mutex);
	resctrl_lend_unlock();

	return at;
}
static DEVICE_ATTR_RO(status);

static ssize_t bandwidth_counters_show(struct device *dev, struct device_attribute *attr,
				       char *buf)
{
	return sysfs_emit(buf, "%u\n", cqm_supply_cap());
}

static ssize_t bandwidth_counters_store(struct device *dev, struct device_attribute *attr,
					const char *buf, size_t size)
{
	char *text __free(kfree) = kstrndup(buf, size, GFP_KERNEL);
	unsigned int cap;

	if (!text)
		return -ENOMEM;
	if (kstrtouint(strstrip(text), 0, &cap) || !cap || cap > cqm_caps.nr_rmids)
		return -EINVAL;

	resctrl_lend_lock();
	scoped_guard(mutex, &cqm_mutex) {
		cqm_supply_set_cap(cap);
		if (cqm_worker_has_rmids())
			cqm_supply_borrow();
	}
	resctrl_lend_unlock();

	return size;
}
static DEVICE_ATTR_RW(bandwidth_counters);

static ssize_t bandwidth_counters_lost_show(struct device *dev, struct device_attribute *attr,
					    char *buf)
{
	struct cqm_domain *d;
	u64 lost = 0;

	guard(mutex)(&cqm_mutex);

	cqm_for_each_domain(d) {
		cqm_with_table(d)
			lost += d->table.counts.nr_lost;
	}

	return sysfs_emit(buf, "%llu\n", lost);
}
static DEVICE_ATTR_RO(bandwidth_counters_lost);

static struct attribute *pmu_attrs[] = {
	&dev_attr_alias.attr,
	&dev_attr_identifier.attr,
	&dev_attr_status.attr,
	&dev_attr_bandwidth_counters.attr,
	&dev_attr_bandwidth_counters_lost.attr,
	NULL
};

static umode_t pmu_is_visible(struct kobject *kobj, struct attribute *attr, int i)
{
	bool about_pool = attr == &dev_attr_bandwidth_counters.attr ||
			  attr == &dev_attr_bandwidth_counters_lost.attr;

	return about_pool && !cqm_pooled ? 0 : attr->mode;
}

static const struct attribute_group pmu_group = {
	.attrs		= pmu_attrs,
	.is_visible	= pmu_is_visible,
};

const struct attribute_group *cqm_attr_groups[] = {
	&events_group,
	&format_group,
	&caps_group,
	&pmu_group,
	NULL
};
