/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The hardware: L3 caches and their domains, and reaching their counters.
 *
 * An L3 or domain is made when its first CPU comes online, under cqm_mutex, and
 * is never freed. So its totals survive hotplug, and the lists need no lock.
 */
#ifndef _CQM_DOMAIN_H
#define _CQM_DOMAIN_H

#include <linux/cpumask.h>
#include <linux/mutex.h>
#include <linux/percpu.h>
#include <linux/rculist.h>
#include <linux/resctrl_lend.h>
#include <linux/workqueue.h>

#include "table/scan.h"
#include "cqm.h"

/* Set by cqm_domains_init(). */
extern struct resctrl_lend_caps cqm_caps;

/*
 * AMD tracks bandwidth for fewer RMIDs than it has, and takes the counter from
 * one that is not loaded when another needs it.
 */
extern bool cqm_pooled;

/* The most that a reading of one RMID's occupancy can hide, as it is rounded down. */
static inline unsigned int cqm_rounding(void)
{
	return cqm_caps.resolution - min_t(unsigned int, cqm_caps.resolution, CQM_LINE);
}

/* caps/occupancy_tolerance: that of the smallest L3 that has been online. */
extern unsigned int cqm_tolerance;

/* Guards which monitors, events, domains and borrowed RMIDs exist. */
extern struct mutex cqm_mutex;

/* Unbound, so that it stays off isolated CPUs and need not wait for a busy one. */
extern struct workqueue_struct *cqm_wq;

/**
 * struct cqm_l3 - CPUs that can read the same counters
 * @node:	in cqm_l3s, sorted by @id
 * @domains:	one, or one for each Sub-NUMA cluster node
 * @id:		the cache's id in sysfs and resctrl
 * @size:	in bytes, set before a CPU of it runs any cell
 * @outages:	how often its last CPU has gone offline
 * @cpus:	its online CPUs
 */
struct cqm_l3 {
	struct list_head	node;
	struct list_head	domains;
	int			id;
	unsigned int		size;
	unsigned int		outages;
	cpumask_var_t		cpus;
};

/**
 * struct cqm_domain - CPUs whose traffic goes to the same counters
 * @table:	its cells
 * @resctrl:	resctrl's domain, NULL while offline. Changed under both
 *		cqm_mutex and the table's lock.
 * @l3:		its cache
 * @l3_node:	in @l3's domains
 * @node:	in cqm_domains
 * @id:		resctrl's id for it
 * @cpus:	its online CPUs
 */
struct cqm_domain {
	struct cqm_table		table;
	struct resctrl_lend_domain	*resctrl;
	struct cqm_l3			*l3;
	struct list_head		l3_node;
	struct list_head		node;
	int				id;
	cpumask_var_t			cpus;
};

extern struct list_head cqm_l3s;
extern struct list_head cqm_domains;

/* The domain that a CPU is in, or was in when it was last online. */
DECLARE_PER_CPU_READ_MOSTLY(struct cqm_domain *, cqm_home);

#define cqm_for_each_l3(l3)	list_for_each_entry_lockless(l3, &cqm_l3s, node)
#define cqm_for_each_domain(d)	list_for_each_entry_lockless(d, &cqm_domains, node)

/* Hold a domain's lock for the next statement. */
#define cqm_with_table(d)	cqm_locked(&(d)->table)

/* Some L3s: bit N of @mask stands for the id @offset + N. */
struct cqm_l3_filter {
	u64		mask;
	unsigned int	offset;
};

/* A zero mask stands for all L3s, and one of all ones does not end after 64. */
static inline bool cqm_l3_passes(const struct cqm_l3 *l3, const struct cqm_l3_filter *filter)
{
	unsigned int bit = l3->id - filter->offset;

	if (!filter->mask)
		return true;
	if (l3->id < filter->offset)
		return false;

	return bit < BITS_PER_TYPE(filter->mask) ? filter->mask & BIT_ULL(bit) :
						   filter->mask == U64_MAX;
}

int cqm_domains_init(void);
void cqm_log_domains(void);
unsigned long cqm_wrap_time(void);
struct cqm_domain *cqm_domain_find(int id);
struct cqm_domain *cqm_domain_alloc(int id, int l3_id);
void cqm_domain_free(struct cqm_domain *d);
void cqm_domain_publish(struct cqm_domain *d);
void cqm_domain_protect(struct cqm_domain *d);
void cqm_domains_unload(void);
void cqm_domains_restock(void);
void cqm_domain_follow_mode(struct cqm_domain *d);
void cqm_domain_visit_counters(struct cqm_domain *d, void (*fn)(struct cqm_table *, unsigned int));
void cqm_domain_restarted(struct cqm_domain *d, bool lost);

void cqm_scan_here(struct cqm_domain *d, struct cqm_scan *scan);
void cqm_scan_l3(struct cqm_l3 *l3, struct cqm_scan *scan);
void cqm_scan_all(enum cqm_scan_type type, unsigned int which, unsigned int events);

void cqm_reload_here(void *unused);
void cqm_reload(int cpu);

#endif /* _CQM_DOMAIN_H */
