// SPDX-License-Identifier: GPL-2.0
/*
 * What the kernel knows of caches and dies, but does not export.
 */

#include <linux/processor.h>

#include "module.h"

struct cache_leaf {
	u32	eax, ebx, ecx, edx;
};

/* CPUID's description of this CPU's L3, which is the fourth cache on all that can monitor. */
static struct cache_leaf l3_leaf(void)
{
	bool intel = boot_cpu_data.x86_vendor == X86_VENDOR_INTEL;
	struct cache_leaf leaf;

	cpuid_count(intel ? 4 : 0x8000001d, 3, &leaf.eax, &leaf.ebx, &leaf.ecx, &leaf.edx);

	return leaf;
}

/* The id that sysfs gives this CPU's L3: its APIC id, less the bits that vary within the cache. */
int cqm_l3_id(void)
{
	unsigned int sharers = FIELD_GET(GENMASK(25, 14), l3_leaf().eax) + 1;

	return cpu_physical_id(raw_smp_processor_id()) >> get_count_order(sharers);
}

/* AMD's is a victim cache, whatever this bit says. */
bool cqm_l3_is_inclusive(void)
{
	return boot_cpu_data.x86_vendor == X86_VENDOR_INTEL && (l3_leaf().edx & BIT(1));
}

/* Only its size is set. For hotplug callbacks, which run one at a time. */
struct cacheinfo *cqm_l3_of_this_cpu(void)
{
	struct cache_leaf leaf = l3_leaf();
	static struct cacheinfo l3;

	if (FIELD_GET(GENMASK(7, 5), leaf.eax) != 3)
		return NULL;

	/* Ways, partitions, bytes in a line, and sets */
	l3.size = (FIELD_GET(GENMASK(31, 22), leaf.ebx) + 1) *
		  (FIELD_GET(GENMASK(21, 12), leaf.ebx) + 1) *
		  (FIELD_GET(GENMASK(11, 0), leaf.ebx) + 1) * (leaf.ecx + 1);

	return &l3;
}

/* Does the firmware describe NUMA nodes, of which the kernel has taken up none? */
bool cqm_srat_is_ignored(void)
{
#ifdef CONFIG_ACPI_NUMA
	struct acpi_table_header *srat;
	int domain;

	if (acpi_disabled || ACPI_FAILURE(acpi_get_table(ACPI_SIG_SRAT, 0, &srat)))
		return false;
	acpi_put_table(srat);

	for (domain = 0; domain < MAX_PXM_DOMAINS; domain++) {
		if (pxm_to_node(domain) != NUMA_NO_NODE)
			return false;
	}
#endif
	return true;
}

#ifndef HAS_TOPOLOGY_IDS

/* Only Intel's are asked for. Leaf 0xb gives the bits of an APIC id that vary within a package. */
int cqm_die_of_apic(u32 apic_id)
{
	u32 eax, ebx, ecx, edx;

	cpuid_count(0xb, 1, &eax, &ebx, &ecx, &edx);

	return apic_id >> ((eax & 0x1f) - get_count_order(topology_max_die_per_package()));
}

#endif
