// SPDX-License-Identifier: MIT
/*
 * pfmlib_intel_cqm.c: L3 occupancy and memory bandwidth (Intel RDT, AMD PQoS)
 *
 * The hardware has no register that selects an event for a thread: Linux builds
 * this PMU from resource monitoring IDs. So the raw encoding is that of
 * perf_event, config and then config1, and the PMU is detected through sysfs.
 * It counts for tasks as well as for CPUs, which an uncore PMU does not.
 */
#include <limits.h>
#include <stdio.h>
#include <unistd.h>

#include "pfmlib_priv.h"
#include "pfmlib_perf_event_priv.h"

#define CQM_SYSFS "/sys/bus/event_source/devices/intel_cqm"

/* What the kernel calls an event. Ours has one, or one for each unit mask. */
struct cqm_counter {
	const char *umask;
	const char *desc;
	const char *sysfs;
	unsigned int code;
};

struct cqm_event {
	const char *name;
	const char *desc;
	const struct cqm_counter *counters;	/* the first is the default */
	int numasks;
	int has_estimate;
};

#include "events/intel_cqm_events.h"

/* A modifier's value goes to codes[code], @shift bits up. The default is 0. */
static const struct cqm_modifier {
	const char *name;
	const char *desc;
	pfm_attr_t type;
	unsigned long long max;
	int code;
	int shift;
} cqm_modifiers[] = {
	{ "cpu_filter", "count a cgroup on one CPU and not on its whole L3, in range [0-1]",
	  PFM_ATTR_MOD_BOOL, 1, 0, 8 },
	{ "merge", "share an RMID among threads or CPUs, or name a set of fds, in range [0-65535]",
	  PFM_ATTR_MOD_INTEGER, 0xffff, 0, 16 },
	{ "l3_mask", "L3 cache ids to count in, 0 for all, in range [0x0-0xffffffffffffffff]",
	  PFM_ATTR_MOD_INTEGER, ULLONG_MAX, 1, 0 },
	{ "subtree", "keep every descendant of a cgroup monitored, in range [0-1]",
	  PFM_ATTR_MOD_BOOL, 1, 0, 9 },
	{ "l3_offset", "the L3 cache id that bit 0 of l3_mask stands for, in range [0-65535]",
	  PFM_ATTR_MOD_INTEGER, 0xffff, 0, 32 },
	/* This one stays last, as only some events have it. */
	{ "estimate", "count on when the value is not known closely enough, in range [0-1]",
	  PFM_ATTR_MOD_BOOL, 1, 0, 10 },
};

#define CQM_NUM_EVENTS		((int)LIBPFM_ARRAY_SIZE(intel_cqm_pe))
#define CQM_NUM_MODIFIERS	((int)LIBPFM_ARRAY_SIZE(cqm_modifiers))

static int cqm_num_modifiers(const struct cqm_event *event)
{
	return event->has_estimate ? CQM_NUM_MODIFIERS : CQM_NUM_MODIFIERS - 1;
}

/* Return the PMU's perf_event type, or PFM_ERR_NOTSUPP. */
static int cqm_perf_type(void)
{
	FILE *file = fopen(CQM_SYSFS "/type", "r");
	int type;

	if (!file)
		return PFM_ERR_NOTSUPP;
	if (fscanf(file, "%d", &type) != 1)
		type = PFM_ERR_NOTSUPP;
	fclose(file);
	return type;
}

static int cqm_detect(void *this)
{
	return cqm_perf_type() < 0 ? PFM_ERR_NOTSUPP : PFM_SUCCESS;
}

static int cqm_event_is_valid(void *this, int pidx)
{
	return pidx >= 0 && pidx < CQM_NUM_EVENTS;
}

static int cqm_get_event_first(void *this)
{
	return 0;
}

static int cqm_get_event_next(void *this, int pidx)
{
	return cqm_event_is_valid(this, pidx + 1) ? pidx + 1 : -1;
}

static unsigned int cqm_get_event_nattrs(void *this, int pidx)
{
	return intel_cqm_pe[pidx].numasks + cqm_num_modifiers(&intel_cqm_pe[pidx]);
}

static int cqm_get_event_info(void *this, int pidx, pfm_event_info_t *info)
{
	const struct cqm_event *event = &intel_cqm_pe[pidx];

	info->name = event->name;
	info->desc = event->desc;
	info->code = event->counters[0].code;
	info->equiv = NULL;
	info->idx = pidx;
	info->pmu = PFM_PMU_INTEL_CQM;
	info->is_precise = 0;
	info->support_hw_smpl = 0;
	info->nattrs = cqm_get_event_nattrs(this, pidx);
	return PFM_SUCCESS;
}

/* Unit masks come first. info->idx is an index into the attribute's own table. */
static int cqm_get_event_attr_info(void *this, int pidx, int idx, pfmlib_event_attr_info_t *info)
{
	const struct cqm_event *event = &intel_cqm_pe[pidx];

	memset(info, 0, sizeof(*info));
	info->ctrl = PFM_ATTR_CTRL_PMU;

	if (idx < event->numasks) {
		info->name = event->counters[idx].umask;
		info->desc = event->counters[idx].desc;
		info->code = event->counters[idx].code;
		info->type = PFM_ATTR_UMASK;
		info->is_dfl = idx == 0;
	} else {
		idx -= event->numasks;
		info->name = cqm_modifiers[idx].name;
		info->desc = cqm_modifiers[idx].desc;
		info->code = idx;
		info->type = cqm_modifiers[idx].type;
	}
	info->idx = idx;
	return PFM_SUCCESS;
}

/* Fill in the codes and the full name of @e, and say which counter it is. */
static int cqm_encode(pfmlib_event_desc_t *e, const struct cqm_counter **counterp)
{
	const struct cqm_event *event = &intel_cqm_pe[e->event];
	const struct cqm_counter *counter = NULL;
	unsigned long long values[CQM_NUM_MODIFIERS] = { 0 };
	int i;

	for (i = 0; i < e->nattrs; i++) {
		const pfmlib_event_attr_info_t *a = attr(e, i);

		if (a->ctrl != PFM_ATTR_CTRL_PMU)
			continue;

		if (a->type == PFM_ATTR_UMASK) {
			if (counter && counter != &event->counters[a->idx])
				return PFM_ERR_FEATCOMB;
			counter = &event->counters[a->idx];
		} else {
			if (e->attrs[i].ival > cqm_modifiers[a->idx].max)
				return PFM_ERR_ATTR_VAL;
			values[a->idx] = e->attrs[i].ival;
		}
	}
	if (!counter)
		counter = &event->counters[0];

	e->count = 2;
	e->codes[0] = counter->code;
	e->codes[1] = 0;

	e->fstr[0] = '\0';
	evt_strcat(e->fstr, "%s", event->name);
	if (counter->umask)
		evt_strcat(e->fstr, ":%s", counter->umask);

	for (i = 0; i < cqm_num_modifiers(event); i++) {
		const struct cqm_modifier *mod = &cqm_modifiers[i];

		e->codes[mod->code] |= values[i] << mod->shift;
		evt_strcat(e->fstr, mod->max == ULLONG_MAX ? ":%s=%#llx" : ":%s=%llu",
			   mod->name, values[i]);
	}

	*counterp = counter;
	return PFM_SUCCESS;
}

static int cqm_get_encoding(void *this, pfmlib_event_desc_t *e)
{
	const struct cqm_counter *counter;

	return cqm_encode(e, &counter);
}

static int cqm_is_priv_level(const pfmlib_event_attr_info_t *a)
{
	return a->ctrl == PFM_ATTR_CTRL_PERF_EVENT &&
	       (a->idx == PERF_ATTR_U || a->idx == PERF_ATTR_K);
}

static int cqm_get_perf_encoding(void *this, pfmlib_event_desc_t *e)
{
	struct perf_event_attr *attr = e->os_data;
	const struct cqm_counter *counter;
	char path[PATH_MAX];
	int i, ret;

	ret = cqm_encode(e, &counter);
	if (ret != PFM_SUCCESS)
		return ret;

	for (i = 0; i < e->nattrs; i++) {
		if (cqm_is_priv_level(attr(e, i)) && !e->attrs[i].ival)
			return PFM_ERR_ATTR_VAL;
	}

	/* Which counters exist depends on the CPU and on the kernel's rdt= option. */
	snprintf(path, sizeof(path), CQM_SYSFS "/events/%s", counter->sysfs);
	ret = cqm_perf_type();
	if (ret < 0 || access(path, F_OK))
		return PFM_ERR_NOTSUPP;

	attr->type = ret;
	attr->config = e->codes[0];
	attr->config1 = e->codes[1];
	return PFM_SUCCESS;
}

/*
 * The kernel refuses sampling, exclusive use and privilege level filters. u and
 * k stay, as 1 only: PAPI excludes the kernel from any event that lacks "k=".
 */
static void cqm_perf_validate_pattrs(void *this, pfmlib_event_desc_t *e)
{
	int i;

	for (i = e->npattrs - 1; i >= 0; i--) {
		pfmlib_event_attr_info_t *a = &e->pattrs[i];

		if (cqm_is_priv_level(a))
			a->desc = "all privilege levels are always counted, in range [1-1]";
		else if (a->ctrl == PFM_ATTR_CTRL_PERF_EVENT &&
			 a->idx != PERF_ATTR_CPU && a->idx != PERF_ATTR_PIN)
			pfmlib_compact_pattrs(e, i);
	}
}

pfmlib_pmu_t intel_cqm_support = {
	.desc			= "Intel RDT and AMD PQoS monitoring",
	.name			= "intel_cqm",
	.perf_name		= "intel_cqm",
	.pmu			= PFM_PMU_INTEL_CQM,
	.type			= PFM_PMU_TYPE_OS_GENERIC,
	.pme_count		= CQM_NUM_EVENTS,
	.pe			= intel_cqm_pe,
	.max_encoding		= 2,
	.flags			= PFMLIB_PMU_FL_NO_SMPL,
	.supported_plm		= 0,	/* no exclude_* bit is ever set */
	.pmu_detect		= cqm_detect,
	.get_event_first	= cqm_get_event_first,
	.get_event_next		= cqm_get_event_next,
	.event_is_valid		= cqm_event_is_valid,
	.get_event_info		= cqm_get_event_info,
	.get_event_attr_info	= cqm_get_event_attr_info,
	.get_event_nattrs	= cqm_get_event_nattrs,
	.get_event_encoding[PFM_OS_NONE] = cqm_get_encoding,
	PFMLIB_ENCODE_PERF(cqm_get_perf_encoding),
	PFMLIB_VALID_PERF_PATTRS(cqm_perf_validate_pattrs),
};
