// SPDX-License-Identifier: MIT
/*
 * validate_intel_cqm.c: check the raw and perf_event encodings of intel_cqm
 *
 * The perf_event encoding has to succeed for exactly those events that sysfs
 * lists, so this runs with or without the hardware.
 */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include <perfmon/pfmlib_perf_event.h>

#include "validate_intel_cqm.h"

#define SYSFS "/sys/bus/event_source/devices/intel_cqm"
#define COUNT(array) (sizeof(array) / sizeof(*(array)))

static const struct valid {
	const char *name;
	const char *sysfs;
	unsigned long long config, config1;
	const char *full_name;
} valid[] = {
	{ "LLC_OCCUPANCY", "llc_occupancy", 0x1, 0,
	  "intel_cqm::LLC_OCCUPANCY:cpu_filter=0:merge=0:l3_mask=0:subtree=0:l3_offset=0" },
	{ "MEM_BYTES", "total_bytes", 0x2, 0,
	  "intel_cqm::MEM_BYTES:TOTAL:cpu_filter=0:merge=0:l3_mask=0:subtree=0:l3_offset=0:estimate=0"
	},
	{ "MEM_BYTES:LOCAL:merge=3:l3_mask=0x2", "local_bytes", 0x30003, 0x2,
	  "intel_cqm::MEM_BYTES:LOCAL:cpu_filter=0:merge=3:l3_mask=0x2:subtree=0:l3_offset=0:estimate=0"
	},
	{ "mem_bytes:cpu_filter.total:TOTAL", "total_bytes", 0x102, 0,
	  "intel_cqm::MEM_BYTES:TOTAL:cpu_filter=1:merge=0:l3_mask=0:subtree=0:l3_offset=0:estimate=0"
	},
	{ "LLC_OCCUPANCY:merge=65535", "llc_occupancy", 0xffff0001, 0,
	  "intel_cqm::LLC_OCCUPANCY:cpu_filter=0:merge=65535:l3_mask=0:subtree=0:l3_offset=0" },
	{ "LLC_OCCUPANCY:l3_mask=0xffffffffffffffff", "llc_occupancy", 0x1, ~0ULL,
	  "intel_cqm::LLC_OCCUPANCY:cpu_filter=0:merge=0:l3_mask=0xffffffffffffffff:subtree=0:l3_offset=0"
	},
	{ "LLC_OCCUPANCY:l3_offset=120:l3_mask=1", "llc_occupancy", 0x7800000001, 0x1,
	  "intel_cqm::LLC_OCCUPANCY:cpu_filter=0:merge=0:l3_mask=0x1:subtree=0:l3_offset=120" },
	{ "LLC_OCCUPANCY_MIN", "llc_occupancy_min", 0x4, 0,
	  "intel_cqm::LLC_OCCUPANCY_MIN:cpu_filter=0:merge=0:l3_mask=0:subtree=0:l3_offset=0" },
	{ "LLC_OCCUPANCY_MAX:subtree", "llc_occupancy_max", 0x205, 0,
	  "intel_cqm::LLC_OCCUPANCY_MAX:cpu_filter=0:merge=0:l3_mask=0:subtree=1:l3_offset=0" },
	{ "MEM_BYTES:LOCAL:estimate", "local_bytes", 0x403, 0,
	  "intel_cqm::MEM_BYTES:LOCAL:cpu_filter=0:merge=0:l3_mask=0:subtree=0:l3_offset=0:estimate=1"
	},
	{ "MEM_BYTES_MIN", "total_bytes_min", 0x6, 0,
	  "intel_cqm::MEM_BYTES_MIN:cpu_filter=0:merge=0:l3_mask=0:subtree=0:l3_offset=0" },
	{ "MEM_BYTES_MAX", "total_bytes_max", 0x7, 0,
	  "intel_cqm::MEM_BYTES_MAX:cpu_filter=0:merge=0:l3_mask=0:subtree=0:l3_offset=0" },
};

static const struct invalid {
	const char *name;
	int raw_ret, perf_ret;
} invalid[] = {
	{ "MEM_BITS",				PFM_ERR_NOTFOUND, PFM_ERR_NOTFOUND },
	{ "MEM_BYTES:REMOTE",			PFM_ERR_ATTR,	  PFM_ERR_ATTR },
	{ "MEM_BYTES:0x3",			PFM_ERR_ATTR,	  PFM_ERR_ATTR },
	{ "MEM_BYTES:LOCAL=1",			PFM_ERR_ATTR,	  PFM_ERR_ATTR },
	{ "MEM_BYTES:LOCAL:TOTAL",		PFM_ERR_FEATCOMB, PFM_ERR_FEATCOMB },
	{ "MEM_BYTES:estimate=2",		PFM_ERR_ATTR_VAL, PFM_ERR_ATTR_VAL },
	{ "MEM_BYTES_MIN:estimate",		PFM_ERR_ATTR,	  PFM_ERR_ATTR },
	{ "MEM_BYTES_MAX:LOCAL",		PFM_ERR_ATTR,	  PFM_ERR_ATTR },
	{ "LLC_OCCUPANCY:estimate",		PFM_ERR_ATTR,	  PFM_ERR_ATTR },
	{ "LLC_OCCUPANCY:LOCAL",		PFM_ERR_ATTR,	  PFM_ERR_ATTR },
	{ "LLC_OCCUPANCY:merge",		PFM_ERR_ATTR_VAL, PFM_ERR_ATTR_VAL },
	{ "LLC_OCCUPANCY:merge=65536",		PFM_ERR_ATTR_VAL, PFM_ERR_ATTR_VAL },
	{ "LLC_OCCUPANCY:merge=1:merge=2",	PFM_ERR_ATTR_SET, PFM_ERR_ATTR_SET },
	{ "LLC_OCCUPANCY:cpu_filter=2",		PFM_ERR_ATTR_VAL, PFM_ERR_ATTR_VAL },
	{ "LLC_OCCUPANCY:subtree=2",		PFM_ERR_ATTR_VAL, PFM_ERR_ATTR_VAL },
	{ "LLC_OCCUPANCY:l3_mask=-1",		PFM_ERR_ATTR_VAL, PFM_ERR_ATTR_VAL },
	{ "LLC_OCCUPANCY:l3_mask=0x10000000000000000", PFM_ERR_ATTR_VAL, PFM_ERR_ATTR_VAL },
	{ "LLC_OCCUPANCY:k=0",			PFM_ERR_ATTR,	  PFM_ERR_ATTR_VAL },
	{ "LLC_OCCUPANCY:period=1000",		PFM_ERR_ATTR,	  PFM_ERR_ATTR },
	{ "LLC_OCCUPANCY:excl",			PFM_ERR_ATTR,	  PFM_ERR_ATTR },
};

/* Ask for user level only, as most callers do. That must not reach the kernel. */
static int encode(const char *name, pfm_os_t os, void *arg)
{
	char event[128];

	snprintf(event, sizeof(event), "intel_cqm::%s", name);
	return pfm_get_os_event_encoding(event, PFM_PLM3, os, arg);
}

static int raw_is_right(const struct valid *v)
{
	char *full_name = NULL;
	pfm_pmu_encode_arg_t arg = { .fstr = &full_name };
	int right;

	right = encode(v->name, PFM_OS_NONE, &arg) == PFM_SUCCESS && arg.count == 2 &&
		arg.codes[0] == v->config && arg.codes[1] == v->config1 &&
		!strcmp(full_name, v->full_name);
	free(full_name);
	free(arg.codes);
	return right;
}

static int is_our_type(unsigned int type)
{
	FILE *file = fopen(SYSFS "/type", "r");
	unsigned int ours;
	int same;

	if (!file)
		return 0;
	same = fscanf(file, "%u", &ours) == 1 && ours == type;
	fclose(file);
	return same;
}

static int perf_is_right(const struct valid *v)
{
	struct perf_event_attr attr = { .size = sizeof(attr) };
	pfm_perf_encode_arg_t arg = { .attr = &attr };
	int ret = encode(v->name, PFM_OS_PERF_EVENT_EXT, &arg);
	char path[128];

	snprintf(path, sizeof(path), SYSFS "/events/%s", v->sysfs);
	if (access(path, F_OK))
		return ret == PFM_ERR_NOTSUPP;

	return ret == PFM_SUCCESS && is_our_type(attr.type) &&
	       attr.config == v->config && attr.config1 == v->config1 &&
	       !attr.exclude_user && !attr.exclude_kernel && !attr.exclude_hv &&
	       !attr.exclude_host;
}

static int is_refused(const struct invalid *v)
{
	struct perf_event_attr attr = { .size = sizeof(attr) };
	pfm_perf_encode_arg_t perf = { .attr = &attr };
	pfm_pmu_encode_arg_t raw = { .size = sizeof(raw) };

	return encode(v->name, PFM_OS_NONE, &raw) == v->raw_ret &&
	       encode(v->name, PFM_OS_PERF_EVENT_EXT, &perf) == v->perf_ret;
}

static int report(FILE *fp, int right, const char *name, const char *problem)
{
	if (!right)
		fprintf(fp, "intel_cqm::%s: %s\n", name, problem);
	return !right;
}

int validate_intel_cqm(FILE *fp)
{
	int errors = 0;
	size_t i;

	for (i = 0; i < COUNT(valid); i++) {
		errors += report(fp, raw_is_right(&valid[i]), valid[i].name, "bad raw encoding");
		errors += report(fp, perf_is_right(&valid[i]), valid[i].name, "bad perf encoding");
	}
	for (i = 0; i < COUNT(invalid); i++)
		errors += report(fp, is_refused(&invalid[i]), invalid[i].name, "wrong error");

	printf("\t %zu intel_cqm events: %d errors\n", COUNT(valid) + COUNT(invalid), errors);
	return errors;
}
