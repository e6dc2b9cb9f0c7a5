// SPDX-License-Identifier: GPL-2.0
/*
 * Reading the counters, as resctrl does for the series. See <linux/resctrl_lend.h>.
 *
 * A domain is a whole L3, as the module refuses clustering modes. Its table's lock is held
 * around every read, and guards what is kept here too.
 */

#include "module.h"

#define MSR_QM_EVTSEL		0xc8d
#define MSR_QM_CTR		0xc8e
#define QM_CTR_ERROR		BIT_ULL(63)
#define QM_CTR_UNAVAILABLE	BIT_ULL(62)

#define MSR_L3_QOS_EXT_CFG	0xc00003ff
#define EXT_CFG_ASSIGNED	BIT_ULL(0)

/**
 * struct bandwidth - One counter, made wide enough never to wrap
 * @last:	what the hardware last gave
 * @counts:	the sum of its steps since the last reset
 */
struct bandwidth {
	u64	last;
	u64	counts;
};

struct resctrl_lend_domain {
	struct list_head	node;
	int			id;
	struct bandwidth	rmids[][CQM_NR_BW];
};

/* Added to by hotplug callbacks, which run one at a time. */
static LIST_HEAD(domains);

/*
 * Errata BDF102 and SKX99: Broadwell and Skylake servers miscount the bandwidth of the RMIDs
 * from @first on. The factors are Intel's, in millionths, for each number of RMIDs that has one.
 */
static const struct correction {
	u8	nr_rmids;
	u8	first;
	u32	factor;
} corrections[] = {
	{  24,  16,  969650 }, {  40,  32, 1066667 }, {  48,  32,  969650 },
	{  56,  48, 1142857 }, {  72,  64, 1185115 }, {  80,  64, 1066553 },
	{  88,  80, 1454545 }, { 104,  96, 1230769 }, { 112,  96, 1142857 },
	{ 120,  96, 1066667 }, { 136, 128, 1254863 }, { 144, 128, 1185255 },
	{ 160, 128, 1066667 }, { 176, 160, 1454334 }, { 192, 128,  969744 },
	{ 200, 192, 1280246 }, { 208, 192, 1230921 }, { 224, 192, 1143118 },
};

static const struct correction *correction __ro_after_init;

static const struct x86_cpu_id miscounts[] __initconst = {
	X86_MATCH_VFM(INTEL_BROADWELL_X, NULL),
	X86_MATCH_VFM(INTEL_SKYLAKE_X, NULL),
	{}
};

static void __init find_correction(unsigned int nr_rmids)
{
	unsigned int i;

	for (i = 0; x86_match_cpu(miscounts) && i < ARRAY_SIZE(corrections); i++) {
		if (corrections[i].nr_rmids == round_down(nr_rmids, 8))
			correction = &corrections[i];
	}
}

/* Is AMD's mbm_event mode on, in which only the counters that resctrl assigns count bandwidth? */
bool cqm_counters_are_assigned(void)
{
	return boot_cpu_data.extended_cpuid_level >= 0x80000020 &&
	       (cpuid_ebx(0x80000020) & BIT(5)) &&
	       (cqm_read_msr(MSR_L3_QOS_EXT_CFG) & EXT_CFG_ASSIGNED);
}

static bool __init can_monitor(const struct resctrl_lend_caps *caps)
{
	if (!caps->events)
		pr_err("this processor has neither Intel RDT nor AMD PQoS monitoring, or a hypervisor hides it\n");
	else if (x86_match_cpu(miscounts) && boot_cpu_data.x86_model == 0x55 &&
		 boot_cpu_data.x86_stepping <= 4)
		pr_err("errata SKZ4, SKZ17 and SKZ19 make this processor's counts wrong\n");
	else if (cqm_counters_are_assigned())
		pr_err("resctrl is in mbm_event mode: write \"default\" to its info/L3_MON/mbm_assign_mode, or use the patch series\n");
	else
		return true;

	return false;
}

int __init resctrl_lend_caps(struct resctrl_lend_caps *caps)
{
	u32 eax = 0, ebx = 0, ecx = 0, edx = 0, extra_bits;

	if (boot_cpu_has(X86_FEATURE_CQM_LLC))
		cpuid_count(0xf, 1, &eax, &ebx, &ecx, &edx);

	/* Processors that do not give the width have these. */
	extra_bits = eax & 0xff;
	if (!extra_bits && boot_cpu_data.x86_vendor != X86_VENDOR_INTEL)
		extra_bits = boot_cpu_data.x86_vendor == X86_VENDOR_AMD ? 20 : 8;

	*caps = (struct resctrl_lend_caps){
		.nr_rmids	= ecx + 1,
		.resolution	= ebx,
		.width		= 24 + extra_bits <= 62 ? 24 + extra_bits : 24,
		.events		= (edx & 7) << CQM_OCCUPANCY,
	};

	if (!can_monitor(caps))
		return -ENODEV;

	caps->inclusive = cqm_l3_is_inclusive();
	find_correction(caps->nr_rmids);

	return 0;
}

/* On @cpu itself. */
struct resctrl_lend_domain *resctrl_lend_domain(unsigned int cpu, int *id, int *l3_id)
{
	struct resctrl_lend_domain *domain;

	*id = cqm_l3_id();
	*l3_id = *id;

	list_for_each_entry(domain, &domains, node) {
		if (domain->id == *id)
			return domain;
	}

	domain = kvzalloc(struct_size(domain, rmids, cqm_caps.nr_rmids), GFP_KERNEL);
	if (domain) {
		domain->id = *id;
		list_add(&domain->node, &domains);
	}

	return domain;
}

/*
 * This may have interrupted another reader between its two steps, such as pqos, or resctrl's
 * worker after an umount. So it leaves the counter selected that it found.
 */
static int read_counter(u32 rmid, u32 evt, u64 *counts)
{
	u64 selected = cqm_read_msr(MSR_QM_EVTSEL);

	cqm_write_msr(MSR_QM_EVTSEL, evt, cqm_hardware_rmid(rmid));
	*counts = cqm_read_msr(MSR_QM_CTR);
	cqm_write_msr(MSR_QM_EVTSEL, lower_32_bits(selected), upper_32_bits(selected));

	if (*counts & QM_CTR_ERROR)
		return -EIO;

	return *counts & QM_CTR_UNAVAILABLE ? -EINVAL : 0;
}

/*
 * On AMD one counter tracks both bandwidth events of an RMID, so both have started from zero.
 * The other event may have an Unavailable of its own to give. Use that up too.
 */
static void restarted(struct resctrl_lend_domain *domain, u32 rmid, u32 evt)
{
	u64 unused;
	u32 other;

	cqm_for_each_evt(other, cqm_caps.events & CQM_BANDWIDTH) {
		if (other != evt)
			read_counter(rmid, other, &unused);
		domain->rmids[rmid][cqm_bw(other)].last = 0;
	}
}

int resctrl_lend_read(struct resctrl_lend_domain *domain, u32 rmid, u32 evt, u64 *val)
{
	struct bandwidth *counter;
	u64 counts;
	int err;

	err = read_counter(rmid, evt, &counts);
	if (err == -EINVAL && evt != CQM_OCCUPANCY)
		restarted(domain, rmid, evt);
	if (err)
		return err;

	if (evt != CQM_OCCUPANCY) {
		counter = &domain->rmids[rmid][cqm_bw(evt)];
		counter->counts += (counts - counter->last) & (BIT_ULL(cqm_caps.width) - 1);
		counter->last = counts;

		counts = counter->counts;
		if (correction && cqm_hardware_rmid(rmid) >= correction->first)
			counts = mul_u64_u32_div(counts, correction->factor, 1000000);
	}
	*val = counts * cqm_caps.resolution;

	return 0;
}

void resctrl_lend_reset(struct resctrl_lend_domain *domain, u32 rmid, u32 evt)
{
	u64 counts;

	if (read_counter(rmid, evt, &counts))
		counts = 0;
	domain->rmids[rmid][cqm_bw(evt)] = (struct bandwidth){ .last = counts };
}

/*
 * System sleep may zero the counters. Count up to the last moment before it, and on @waking go
 * on from whatever they hold. Only the boot CPU is online, and it has interrupts off.
 */
void cqm_counters_sleep(bool waking)
{
	struct cqm_domain *d = this_cpu_read(cqm_home);
	u32 rmid, evt;

	/* The RMIDs that are not in the table may be resctrl's. */
	for (rmid = 0; d && d->resctrl && rmid < cqm_caps.nr_rmids; rmid++) {
		if (!test_bit(rmid, d->table.states.known))
			continue;

		cqm_for_each_evt(evt, cqm_caps.events & CQM_BANDWIDTH) {
			struct bandwidth *counter = &d->resctrl->rmids[rmid][cqm_bw(evt)];
			u64 counts = counter->counts, unused;

			resctrl_lend_read(d->resctrl, rmid, evt, &unused);
			if (waking)
				counter->counts = counts;
		}
	}
}

void cqm_counters_exit(void)
{
	struct resctrl_lend_domain *domain, *next;

	list_for_each_entry_safe(domain, next, &domains, node)
		kvfree(domain);
}

/* The module does not run in mbm_event mode, so the rest are never called. */
bool resctrl_lend_assigns_counters(void)
{
	return false;
}

u32 resctrl_lend_counter_use(struct resctrl_lend_domain *domain, u32 id, u32 *rmid)
{
	return 0;
}

void resctrl_lend_bind_counter(struct resctrl_lend_domain *domain, u32 id, u32 rmid, u32 evt)
{
}

int resctrl_lend_read_counter(struct resctrl_lend_domain *domain, u32 id, u32 rmid, u32 evt,
			      u64 *val)
{
	return -EIO;
}
