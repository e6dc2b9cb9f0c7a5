/* SPDX-License-Identifier: GPL-2.0 */
/*
 * What each fd reports.
 */
#ifndef _CQM_EVENT_H
#define _CQM_EVENT_H

#include <linux/bits.h>

#include "monitor.h"

/* perf_event_attr::config. config1 is the mask of L3 ids. */
#define CQM_CONFIG_EVENT	GENMASK_ULL(7, 0)
#define CQM_CONFIG_CPU_FILTER	BIT_ULL(8)
#define CQM_CONFIG_SUBTREE	BIT_ULL(9)
#define CQM_CONFIG_MERGE	GENMASK_ULL(31, 16)

/* The events that follow the hardware's own in CQM_CONFIG_EVENT: the range of occupancy. */
#define CQM_OCCUPANCY_MIN	4
#define CQM_OCCUPANCY_MAX	5

/* In hw_perf_event::state: as cqm_event::follows, for this task alone. */
#define CQM_HES_FOLLOWS		PERF_HES_ARCH

/* The hardware's counter that the event @evt is made from. */
static inline u32 cqm_counter_of(u64 evt)
{
	return evt == CQM_OCCUPANCY_MIN || evt == CQM_OCCUPANCY_MAX ? CQM_OCCUPANCY : evt;
}

/**
 * struct cqm_team - The fds that report one value between them
 * @node:	in the monitor's teams
 * @members:	its events, oldest first
 * @reporter:	the member that gets the value. The others get zero.
 * @opener:	the process whose further events may join, or NULL for none
 * @l3:		the L3 of the members' CPUs, or NULL for task events
 * @l3_mask:	the L3 ids that count, or zero for all
 * @evt:	the event
 * @counter:	the hardware's counter for it
 * @nr_on:	the members that are counting
 * @nr_live:	the members that have not ended
 * @outages:	@l3's outages when the last member ended
 * @ended_on:	the last member was counting when it ended
 * @last:	the monitor's bandwidth when it was last read
 * @losses:	the monitor's losses when it was last read
 * @error:	why no member's count is right any more
 *
 * Tools open an event on each CPU or thread and add them up, but the hardware
 * has one value for all of them. A team has one member at most for each CPU or
 * thread, so the same event opened twice makes two teams and reads in full both
 * times.
 */
struct cqm_team {
	struct list_head	node;
	struct list_head	members;
	struct cqm_event	*reporter;
	struct pid		*opener;
	struct cqm_l3		*l3;
	u64			l3_mask;
	u32			evt;
	u32			counter;
	unsigned int		nr_on;
	unsigned int		nr_live;
	unsigned int		outages;
	bool			ended_on;
	u64			last;
	unsigned int		losses;
	int			error;
};

/**
 * struct cqm_event - An fd. Inherited events point to their parent's.
 * @monitor:	what it watches
 * @team:	whom it shares the value with
 * @event:	the perf event that has no parent
 * @node:	in the team's members
 * @seat:	in the table of members by team and CPU or thread
 * @sampled:	in the list of events that samples read, under cqm_mutex
 * @tag:	for one of some merged CPUs
 * @cpu:	the CPU that it was opened on. The core changes @event's when it
 *		moves a group after an uncore event.
 * @gauge:	it is one of the three occupancy events
 * @subtree:	the cgroup whose descendants it keeps monitored, or NULL
 * @allowance:	see tolerance.c
 * @count:	its value
 * @doubt:	its part of @allowance
 * @error:	why its count is not right until it is reset
 * @enabled:	it is enabled
 * @leader_enabled: so is its group's leader
 * @follows:	it is a gauge and has been enabled, so it tags its target for good
 * @ended:	its CPU has gone offline
 *
 * The fields from @count on are guarded by the monitor's mutex. @team changes
 * under both that and cqm_mutex.
 */
struct cqm_event {
	struct cqm_monitor	*monitor;
	struct cqm_team		*team;
	struct perf_event	*event;
	struct list_head	node;
	struct hlist_node	seat;
	struct list_head	sampled;
	struct cqm_cpu_tag	tag;
	int			cpu;
	bool			gauge;
	struct cgroup_subsys_state *subtree;
	struct cqm_allowance	*allowance;
	u64			count;
	u64			doubt;
	int			error;
	bool			enabled;
	bool			leader_enabled;
	bool			follows;
	bool			ended;
};

static inline struct cqm_event *cqm_event(struct perf_event *event)
{
	return event->pmu_private;
}

static inline bool cqm_event_is_on(const struct cqm_event *ce)
{
	return ce->enabled && ce->leader_enabled && !ce->ended;
}

/* The core's own view, which differs between a task and its children after an exec. */
static inline bool cqm_perf_event_is_enabled(struct perf_event *event)
{
	return event->state >= PERF_EVENT_STATE_INACTIVE &&
	       event->group_leader->state >= PERF_EVENT_STATE_INACTIVE;
}

/* team.c, under cqm_mutex. Joining needs resctrl_lend_lock() too. */
int cqm_team_join(struct cqm_event *ce, const struct cqm_target *target);
void cqm_team_leave(struct cqm_event *ce);

/* event.c */
int cqm_event_read(struct perf_event *event);
int cqm_event_read_group(struct perf_event *event);
void cqm_event_refresh(struct cqm_event *ce);
void cqm_event_reset(struct cqm_event *ce);
void cqm_event_set_state(struct cqm_event *ce, unsigned int flags);
void cqm_event_tag_cpu(struct cqm_event *ce);
void cqm_event_quit(struct cqm_event *ce);
void cqm_event_settle(struct cqm_event *ce);
void cqm_event_move(struct cqm_event *ce, struct cqm_team *team);
void cqm_events_cpu_offline(unsigned int cpu);
void cqm_events_check_ended(unsigned int cpu);

/* tolerance.c. The first two need cqm_mutex. */
int cqm_allowance_join(struct cqm_event *ce);
void cqm_allowance_leave(struct cqm_event *ce);
bool cqm_within_tolerance(struct cqm_event *ce, const struct cqm_reading *now);

/* sample.c */
void cqm_event_set_sampled(struct cqm_event *ce);
void cqm_event_clear_sampled(struct cqm_event *ce);

#endif /* _CQM_EVENT_H */
