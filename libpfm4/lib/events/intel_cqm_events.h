/* SPDX-License-Identifier: MIT */
/* Events of the Linux intel_cqm PMU. The codes are its event numbers. */

static const struct cqm_counter cqm_occupancy[] = {
	{ .sysfs = "llc_occupancy", .code = 0x1 },
};

static const struct cqm_counter cqm_occupancy_min[] = {
	{ .sysfs = "llc_occupancy_min", .code = 0x4 },
};

static const struct cqm_counter cqm_occupancy_max[] = {
	{ .sysfs = "llc_occupancy_max", .code = 0x5 },
};

static const struct cqm_counter cqm_mem_bytes[] = {
	{ .umask = "TOTAL", .sysfs = "total_bytes", .code = 0x2,
	  .desc = "To and from all memory" },
	{ .umask = "LOCAL", .sysfs = "local_bytes", .code = 0x3,
	  .desc = "To and from memory on the local NUMA node" },
};

static const struct cqm_counter cqm_mem_bytes_min[] = {
	{ .sysfs = "total_bytes_min", .code = 0x6 },
};

static const struct cqm_counter cqm_mem_bytes_max[] = {
	{ .sysfs = "total_bytes_max", .code = 0x7 },
};

static const struct cqm_event intel_cqm_pe[] = {
	{ .name = "LLC_OCCUPANCY",
	  .desc = "Bytes in the L3 cache that the target has filled. A gauge, not a running count",
	  .counters = cqm_occupancy,
	},
	{ .name = "MEM_BYTES",
	  .desc = "Bytes that the target has moved between the L3 cache and memory",
	  .counters = cqm_mem_bytes,
	  .numasks = LIBPFM_ARRAY_SIZE(cqm_mem_bytes),
	  .has_estimate = 1,
	},
	{ .name = "LLC_OCCUPANCY_MIN",
	  .desc = "The least that LLC_OCCUPANCY can be. Known even with more targets than RMIDs",
	  .counters = cqm_occupancy_min,
	},
	{ .name = "LLC_OCCUPANCY_MAX",
	  .desc = "The most that LLC_OCCUPANCY can be. Known even with more targets than RMIDs",
	  .counters = cqm_occupancy_max,
	},
	{ .name = "MEM_BYTES_MIN",
	  .desc = "The least that MEM_BYTES:TOTAL can be. Known even with more targets than RMIDs",
	  .counters = cqm_mem_bytes_min,
	},
	{ .name = "MEM_BYTES_MAX",
	  .desc = "The most that MEM_BYTES:TOTAL can be. Known even with more targets than RMIDs",
	  .counters = cqm_mem_bytes_max,
	},
};
