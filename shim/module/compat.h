/* SPDX-License-Identifier: GPL-2.0 */
/*
 * What the series' files use and a module lacks, because the kernel is too old or does not
 * export it. The compiler includes this first in every file. Kbuild defines the HAS_ names.
 */
#ifndef _CQM_COMPAT_H
#define _CQM_COMPAT_H

#if !defined(CONFIG_X86_64) || !defined(CONFIG_CGROUP_PERF) || !defined(CONFIG_TRACEPOINTS)
#error "intel_cqm needs a 64-bit x86 kernel with CONFIG_CGROUP_PERF and CONFIG_TRACEPOINTS"
#endif

/* These come before the macros below, which must not rewrite their declarations. */
#include <linux/acpi.h>
#include <linux/cacheinfo.h>
#include <linux/cgroup.h>
#include <linux/perf_event.h>
#include <linux/slab.h>
#include <linux/syscore_ops.h>

#include <asm/cpu_device_id.h>
#include <asm/intel-family.h>
#include <asm/numa.h>

/* The module loader knows one section of per-CPU variables, and takes any other for plain data. */
#undef DECLARE_PER_CPU_READ_MOSTLY
#undef DEFINE_PER_CPU_READ_MOSTLY
#define DECLARE_PER_CPU_READ_MOSTLY	DECLARE_PER_CPU
#define DEFINE_PER_CPU_READ_MOSTLY	DEFINE_PER_CPU

#ifndef kzalloc_obj
#define kzalloc_obj(obj)	kzalloc(sizeof(obj), GFP_KERNEL)
#define kzalloc_objs(obj, nr)	kcalloc(nr, sizeof(obj), GFP_KERNEL)
#endif

#ifndef HAS_TIDY_GUARDS
/* The first version of this macro hides the caller's variable "done" behind one of its own. */
#undef scoped_guard
#define scoped_guard(lock, args...) \
	for (CLASS(lock, scope)(args), *guard_ran = NULL; !guard_ran; guard_ran = &scope)
#endif

#ifndef HAS_STRUCT_SYSCORE

/* The older operations take no argument. The module has one set of them: see old_kernels.c. */
#define syscore_ops		cqm_sleep_ops

struct syscore_ops {
	int (*suspend)(void *data);
	void (*resume)(void *data);
};

struct syscore {
	const struct syscore_ops *ops;
};

void register_syscore(struct syscore *syscore);
void unregister_syscore(struct syscore *syscore);

#endif

#ifndef HAS_VFM

/* An Intel processor is named by its model, which is all that the series compares. */
#undef X86_MATCH_VFM
#define X86_MATCH_VFM(model, data)	X86_MATCH_VENDOR_FAM_MODEL(INTEL, 6, model, data)
#define x86_vfm				x86_model
#define INTEL_BROADWELL_G		0x47
#define INTEL_BROADWELL_X		0x4f
#define INTEL_SKYLAKE_X			0x55
#define INTEL_BROADWELL_D		0x56
#define INTEL_ICELAKE_D			0x6c
#define INTEL_ATOM_TREMONT_D		0x86
#define INTEL_GRANITERAPIDS_X		0xad
#define INTEL_ATOM_CRESTMONT_X		0xaf
#define INTEL_ATOM_CRESTMONT		0xb6

#endif

/* topology.c has these. */
struct cacheinfo *cqm_l3_of_this_cpu(void);
bool cqm_srat_is_ignored(void);
#define get_cpu_cacheinfo_level(...)		cqm_l3_of_this_cpu()
#define numa_off				cqm_srat_is_ignored()
#define srat_disabled()				false

#ifndef HAS_TOPOLOGY_IDS
int cqm_die_of_apic(u32 apic_id);
#define topology_get_logical_id(apic_id, ...)	cqm_die_of_apic(apic_id)
#define per_cpu_llc_id(cpu)			get_llc_id(cpu)
#endif

/* A walk meets only the cgroups that the module has heard of: see cgroups.c. */
struct cgroup_subsys_state *cqm_next_known_cgroup(struct cgroup_subsys_state *pos,
						  struct cgroup_subsys_state *root);
#define css_next_descendant_pre(pos, root)	cqm_next_known_cgroup(pos, root)

/* The stock core schedules every group. */
#define PERF_ATTACH_UNSCHEDULED		0

#endif /* _CQM_COMPAT_H */
