/* SPDX-License-Identifier: GPL-2.0 */
/*
 * What resctrl offers to its client: RMIDs, counter reads and groups.
 * <linux/resctrl_client.h> is the other direction.
 *
 * Events are numbered as in IA32_QM_EVTSEL.
 */
#ifndef _LINUX_RESCTRL_LEND_H
#define _LINUX_RESCTRL_LEND_H

#include <linux/types.h>

struct file;
struct resctrl_lend_domain;

/**
 * struct resctrl_lend_caps - What the hardware and the rdt= option allow
 * @nr_rmids:	RMIDs in each domain, RMID 0 included
 * @resolution:	bytes per count
 * @width:	bits in a bandwidth counter
 * @events:	bit N is set if event N can be read
 * @nr_counters: assignable bandwidth counters in each domain
 * @inclusive:	the L3 holds every line that its cores' L2s do
 * @snc:	a domain is a Sub-NUMA cluster node, not a whole L3
 */
struct resctrl_lend_caps {
	unsigned int	nr_rmids;
	unsigned int	resolution;
	unsigned int	width;
	unsigned int	events;
	unsigned int	nr_counters;
	bool		inclusive;
	bool		snc;
};

/* Returns -ENODEV if the L3 cannot be monitored. */
int resctrl_lend_caps(struct resctrl_lend_caps *caps);

/*
 * The domain of an online CPU, or NULL. It stays valid until its last CPU
 * passes resctrl's hotplug state on the way down. Needs the CPU hotplug lock.
 */
struct resctrl_lend_domain *resctrl_lend_domain(unsigned int cpu, int *id, int *l3_id);

/*
 * On a CPU of the domain's L3, in any context but NMI. A read gives bytes, for
 * bandwidth since the last reset; or -EINVAL for Unavailable, -EIO for Error.
 */
int resctrl_lend_read(struct resctrl_lend_domain *domain, u32 rmid, u32 evt, u64 *val);
void resctrl_lend_reset(struct resctrl_lend_domain *domain, u32 rmid, u32 evt);

/*
 * In mbm_event mode, bandwidth is counted only by counters that are bound to an
 * RMID and an event. The client may use those that no group has. The mode changes
 * before the client's counters_reset().
 */
bool resctrl_lend_assigns_counters(void);

/* The event for which a group has the counter @id, or zero. Holds while resctrl is locked out. */
u32 resctrl_lend_counter_use(struct resctrl_lend_domain *domain, u32 id, u32 *rmid);

/* Called as resctrl_lend_read(). The value for @rmid and @evt goes on from its last read. */
void resctrl_lend_bind_counter(struct resctrl_lend_domain *domain, u32 id, u32 rmid, u32 evt);
int resctrl_lend_read_counter(struct resctrl_lend_domain *domain, u32 id, u32 rmid, u32 evt,
			      u64 *val);

/* The occupancy, in bytes, below which an RMID may be used again. */
unsigned int resctrl_lend_threshold(void);

/* Load this CPU's CLOSID and RMID, unless it has them. Interrupts are off. */
void resctrl_lend_load(u32 closid, u32 rmid);

/* Choose the running task's CLOSID and RMID again. Interrupts are off. */
void resctrl_lend_reload(void);

/* Undo the writes that the client's rmid_overwritten() has let stand. Interrupts are on. */
void resctrl_lend_undo_writes(void);

/* Take the CPU hotplug lock and rdtgroup_mutex, which all that follows needs. */
void resctrl_lend_lock(void);
void resctrl_lend_unlock(void);

/* The same, but fail rather than wait for CPU hotplug. */
bool resctrl_lend_trylock(void);

/*
 * Call the client in each context switch, whether or not resctrl is mounted, or
 * stop. By then no CPU may have a lent RMID loaded.
 */
void resctrl_lend_hook(bool on);

/*
 * Why resctrl's state forbids to run tasks under lent RMIDs, and what the user
 * can do about it. NULL if it does not. resctrl calls the client's give_way()
 * before it enters such a state.
 */
const char *resctrl_lend_conflict(void);

/* The RMID of the group whose directory @file is, or an errno. */
int resctrl_lend_group(struct file *file);

/* How many RMIDs are neither in use, nor in limbo, nor lent. */
unsigned int resctrl_nr_free_rmids(void);

/* Take the @max lowest of those, or all of them, and fill in the bitmap @rmids. */
void resctrl_lend_rmids(unsigned long *rmids, unsigned int max);

/*
 * Give one back, to be allocated @next or last.
 * Returns false if it is past the RMIDs that resctrl now uses.
 */
bool resctrl_return_rmid(u32 rmid, bool next);

#endif /* _LINUX_RESCTRL_LEND_H */
