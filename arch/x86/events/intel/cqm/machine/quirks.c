// SPDX-License-Identifier: GPL-2.0
/*
 * Processors, and modes of them, whose counts are known to be wrong.
 */

#include <linux/acpi.h>
#include <linux/cpumask.h>
#include <linux/moduleparam.h>
#include <linux/smp.h>
#include <linux/topology.h>

#include <asm/cpu.h>
#include <asm/cpu_device_id.h>
#include <asm/intel-family.h>
#include <asm/mpspec.h>
#include <asm/numa.h>

#include "domain.h"
#include "quirks.h"

/* The user's word that the firmware has no clustering mode on */
static bool unclustered;
module_param(unclustered, bool, 0444);

/* Unlike topology_logical_die_id(), this knows a CPU that has never been online. */
static int die_of(unsigned int cpu)
{
	return topology_get_logical_id(cpu_physical_id(cpu), TOPO_DIE_DOMAIN);
}

/*
 * Intel's Cluster-on-Die and Sub-NUMA clustering split a die into several NUMA
 * nodes, and change what an RMID counts. resctrl allows for that only on the
 * processors that it knows, and only if it saw the nodes at boot. The mode is on
 * whether or not the other node's CPUs are online.
 */
bool cqm_cpu_is_clustered_wrongly(unsigned int cpu)
{
	unsigned int other;

	if (boot_cpu_data.x86_vendor != X86_VENDOR_INTEL || cqm_caps.snc)
		return false;

	for_each_present_cpu(other) {
		/* Until a CPU has been online, its L3's id reads as zero. */
		bool near = die_of(other) == die_of(cpu) ||
			    (cpu_online(other) && per_cpu_llc_id(other) == per_cpu_llc_id(cpu));

		if (near && cpu_to_node(other) != cpu_to_node(cpu)) {
			pr_err_once("Cluster-on-Die or Sub-NUMA clustering is on, and resctrl does not support it here, so counts would be wrong: turn it off in the firmware\n");
			return true;
		}
	}

	return false;
}

/* Intel's other processors with RDT are taken to have a clustering mode, as new ones may. */
static const struct x86_cpu_id cannot_cluster[] __initconst = {
	X86_MATCH_VFM(INTEL_BROADWELL_G,	NULL),
	X86_MATCH_VFM(INTEL_BROADWELL_D,	NULL),
	X86_MATCH_VFM(INTEL_ICELAKE_D,		NULL),
	X86_MATCH_VFM(INTEL_ATOM_TREMONT_D,	NULL),
	X86_MATCH_VFM(INTEL_ATOM_CRESTMONT,	NULL),
	{}
};

/* Firmware that describes no nodes is not ignored: it has no clustering mode on. */
static bool __init firmware_nodes_are_ignored(void)
{
#ifdef CONFIG_ACPI_NUMA
	return numa_off || acpi_disabled || srat_disabled();
#else
	return true;
#endif
}

/* The nodes are the only sign of a clustering mode, for resctrl and for us. */
bool __init cqm_clustering_is_unknown(void)
{
	if (boot_cpu_data.x86_vendor != X86_VENDOR_INTEL || x86_match_cpu(cannot_cluster) ||
	    unclustered || !firmware_nodes_are_ignored())
		return false;

	pr_err("this kernel ignores the firmware's NUMA nodes, as with numa=off, so it cannot tell whether a clustering mode makes the counts wrong: turn NUMA on, or boot with intel_cqm.unclustered=1 if the firmware has Sub-NUMA clustering and Cluster-on-Die off\n");

	return true;
}

static const struct x86_cpu_id overcounts[] __initconst = {
	X86_MATCH_VFM(INTEL_GRANITERAPIDS_X,	"GNR12"),
	X86_MATCH_VFM(INTEL_ATOM_CRESTMONT_X,	"SRF42"),
	{}
};

/* Intel has published no size for these errors, so there is nothing to correct by. */
void __init cqm_log_errata(void)
{
	const struct x86_cpu_id *id = x86_match_cpu(overcounts);

	if (id && (cqm_caps.events & CQM_BANDWIDTH))
		pr_warn("erratum %s: this processor can count too much bandwidth\n",
			(const char *)id->driver_data);

	/* resctrl turns the events off on these, so the user has turned them on. */
	if (boot_cpu_data.x86_vfm == INTEL_SKYLAKE_X && boot_cpu_data.x86_stepping <= 4)
		pr_warn("errata SKZ4, SKZ17 and SKZ19: the events that rdt= has turned on are inaccurate\n");
}
