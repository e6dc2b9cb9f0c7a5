/* SPDX-License-Identifier: GPL-2.0 */
/*
 * What each fd reports.
 */
#ifndef _CQM_EVENT_H
#define _CQM_EVENT_H

#include <linux/bitfield.h>
#include <linux/bits.h>

#include "monitor/monitor.h"

/* perf_event_attr::config. config1 is the mask of L3 ids. */
#define CQM_CONFIG_EVENT	GENMASK_ULL(7, 0)
#define CQM_CONFIG_CPU_FILTER	BIT_ULL(8)
#define CQM_CONFIG_SUBTREE	BIT_ULL(9)
#define CQM_CONFIG_ESTIMATE	BIT_ULL(10)
#define CQM_CONFIG_MERGE	GENMASK_ULL(31, 16)
#define CQM_CONFIG_L3_OFFSET	GENMASK_ULL(47, 32)

/* The events that follow the hardware's own in CQM_CONFIG_EVENT: the ends of the ranges. */
#define CQM_OCCUPANCY_MIN	4
#define CQM_OCCUPANCY_MAX	5
#define CQM_TOTAL_MIN		6
#define CQM_TOTAL_MAX		7

/* What @event reports: its number, with CQM_CONFIG_ESTIMATE if it has that. */
static inline u32 cqm_evt_of(const struct perf_event *event)
{
	return event->attr.config & (CQM_CONFIG_EVENT | CQM_CONFIG_ESTIMATE);
}

/* Is @evt one that gives a right number or fails, and so neither a bound nor an estimate? */
static inline bool cqm_is_plain(u32 evt)
{
	return evt < CQM_EVT_END;
}

/* The hardware's counter that @evt is made from, or zero if there is no such event. */
static inline u32 cqm_counter_of(u32 evt)
{
	switch (evt) {
	case CQM_OCCUPANCY:
	case CQM_OCCUPANCY_MIN:
	case CQM_OCCUPANCY_MAX:
		return CQM_OCCUPANCY;
	case CQM_TOTAL:
	case CQM_TOTAL | CQM_CONFIG_ESTIMATE:
	case CQM_TOTAL_MIN:
	case CQM_TOTAL_MAX:
		return CQM_TOTAL;
	case CQM_LOCAL:
	case CQM_LOCAL | CQM_CONFIG_ESTIMATE:
		return CQM_LOCAL;
	default:
		return 0;
	}
}

static inline struct cqm_l3_filter cqm_event_filter(const struct perf_event *event)
{
	return (struct cqm_l3_filter){
		.mask	= event->attr.config1,
		.offset	= FIELD_GET(CQM_CONFIG_L3_OFFSET, event->attr.config),
	};
}

static inline bool cqm_same_l3s(struct cqm_l3_filter a, struct cqm_l3_filter b)
{
	return a.mask == b.mask && a.offset == b.offset;
}

/**
 * struct cqm_set - The fds that report one value between them
 * @node:	in the monitor's sets
 * @members:	its events, oldest first
 * @reporter:	the member that gets the value. The others get zero.
 * @opener:	the process whose further events may join, or NULL for none
 * @l3:		the L3 of the members' CPUs, or NULL for task events
 * @name:	for a cgroup or task group, the merge number that its members have
 * @filter:	the L3s that count
 * @evt:	as cqm_evt_of()
 * @counter:	the hardware's counter for it
 * @nr_on:	the members that are counting
 * @nr_live:	the members that have not ended
 * @outages:	@l3's outages when the last member ended
 * @ended_on:	the last member was counting when it ended
 * @last:	the monitor's bandwidth when it was last read
 * @last_width:	the width of its range then
 * @losses:	the monitor's losses when it was last read
 * @error:	why no member's count is right any more
 *
 * Tools open an event on each CPU or thread and add them up, but the hardware
 * has one value for all of them. A set has one member at most for each CPU or
 * thread, so the same event opened twice makes two sets and reads in full both
 * times.
 */
struct cqm_set {
	struct list_head	node;
	struct list_head	members;
	struct cqm_event	*reporter;
	struct pid		*opener;
	struct cqm_l3		*l3;
	struct cqm_l3_filter	filter;
	u32			name;
	u32			evt;
	u32			counter;
	unsigned int		nr_on;
	unsigned int		nr_live;
	unsigned int		outages;
	bool			ended_on;
	u64			last;
	u64			last_width;
	unsigned int		losses;
	int			error;
};

/**
 * struct cqm_event - An fd. Inherited events point to their parent's.
 * @task_tag:	what the context switch knows of it
 * @monitor:	what it watches
 * @set:	whom it shares the value with
 * @event:	the perf event that has no parent
 * @node:	in the set's members
 * @place:	in the table of members by set and CPU or thread
 * @sampled:	in the list of events that samples read, under cqm_mutex
 * @tag:	for one of some merged CPUs, or for the monitor of a sum of CPUs
 * @task_group:	stands for the cgroup or resctrl group that it was opened on, or NULL
 * @part:	its part in a sum of fds, or NULL: see tolerance.c
 * @count:	its value
 * @last_read:	@count when it was last read
 * @width:	for bandwidth, the width of the range that @count is in, less what 5% of
 *		the bytes have covered at each read
 * @reads:	how often it has been read, starting from its set's reporter's count
 * @ran_for:	the low half of perf_event::total_time_running when its group was last read
 * @cpu:	the CPU that it was opened on. The core changes @event's when it
 *		moves a group after an uncore event.
 * @error:	why its count is not right until it is reset
 * @enabled:	it is enabled, and so is its group's leader
 * @was_read:	it has been read at all
 * @skip:	its next read is part of a round in which another fd gave the gauge
 * @owes:	its next read should have given the gauge, but its CPU has gone
 * @ended:	its CPU has gone offline
 * @subtree:	it keeps the cgroup @task_group and its descendants monitored
 *
 * The fields from @count on, but for @cpu and @subtree, are guarded by the monitor's mutex.
 * @set changes under both that and cqm_mutex. The size just fits kmalloc()'s 192 bytes.
 */
struct cqm_event {
	struct cqm_task_tag	task_tag;
	struct cqm_monitor	*monitor;
	struct cqm_set		*set;
	struct perf_event	*event;
	struct list_head	node;
	struct hlist_node	place;
	struct list_head	sampled;
	struct cqm_cpu_tag	tag;
	const void		*task_group;
	struct cqm_part		*part;
	u64			count;
	u64			last_read;
	u64			width;
	unsigned long		reads;
	u32			ran_for;
	s16			cpu;
	s16			error;
	bool			enabled;
	bool			was_read;
	bool			skip;
	bool			owes;
	bool			ended;
	bool			subtree;
};

/* The cgroup of an fd that was opened on one. */
static inline struct cgroup_subsys_state *cqm_event_cgroup(const struct cqm_event *ce)
{
	return (struct cgroup_subsys_state *)ce->task_group;
}

static inline struct cqm_event *cqm_event(struct perf_event *event)
{
	return container_of(event->pmu_private, struct cqm_event, task_tag);
}

static inline bool cqm_event_is_on(const struct cqm_event *ce)
{
	return ce->enabled && !ce->ended;
}

int cqm_event_read(struct perf_event *event);
int cqm_event_read_group(struct perf_event *event);
void cqm_event_refresh(struct cqm_event *ce);
void cqm_event_reset(struct perf_event *event);
void cqm_event_set_counting(struct perf_event *event, bool on);
void cqm_event_stop(struct cqm_event *ce);
void cqm_event_settle(struct cqm_event *ce);
void cqm_event_move(struct cqm_event *ce, struct cqm_set *set);
void cqm_events_cpu_offline(unsigned int cpu);
void cqm_events_l3_offline(struct cqm_l3 *l3);
void cqm_events_check_ended(unsigned int cpu);

#endif /* _CQM_EVENT_H */
