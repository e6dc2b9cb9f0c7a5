// SPDX-License-Identifier: GPL-2.0
/*
 * The value of an fd: reads, enable, disable, reset, and the end of its CPU.
 *
 * A monitor counts from when it starts until it stops. A team takes the
 * difference for as long as any member is on, and gives it to its reporter.
 */

#include "event.h"

/* Read @events of the monitor in all the L3s that @team covers. */
static void team_scan(struct cqm_monitor *m, struct cqm_team *team, unsigned int events,
		      struct cqm_scan *scan)
{
	struct cqm_l3 *l3 = team->l3;

	*scan = (struct cqm_scan){
		.type	= CQM_SCAN_MONITOR,
		.which	= m->owner.id,
		.events	= events,
	};

	if (l3) {
		if (cqm_l3_in_mask(l3, team->l3_mask))
			cqm_scan_l3(l3, scan);
		return;
	}

	cqm_for_each_l3(l3) {
		if (cqm_l3_in_mask(l3, team->l3_mask))
			cqm_scan_l3(l3, scan);
	}
}

/* The oldest member that is on, or else the oldest that has not ended, or NULL. */
static struct cqm_event *team_best(struct cqm_team *team)
{
	struct cqm_event *ce;

	list_for_each_entry(ce, &team->members, node) {
		if (team->nr_on ? cqm_event_is_on(ce) : !ce->ended)
			return ce;
	}

	return NULL;
}

/*
 * The role moves from a disabled reporter only when that matters, so that it
 * stays put while a tool disables all the members one by one. For occupancy it
 * never matters, and a tool that read each member before disabling it would get
 * the gauge from all of them.
 */
static struct cqm_event *team_reporter(struct cqm_team *team)
{
	if (team->counter != CQM_OCCUPANCY && team->nr_on && !cqm_event_is_on(team->reporter))
		team->reporter = team_best(team);

	return team->reporter;
}

static void gauge_update(struct cqm_event *ce, u32 evt, const struct cqm_reading *now)
{
	if (now->failed & BIT(CQM_OCCUPANCY))
		ce->error = -EIO;
	else if (evt == CQM_OCCUPANCY && !cqm_within_tolerance(ce, now))
		ce->error = -ENOSPC;
	else
		ce->error = 0;

	if (!ce->error)
		ce->count = evt == CQM_OCCUPANCY_MAX ? now->held.most : now->held.least;
}

/* Give the reporter what has happened up to @now. */
static void team_update(struct cqm_team *team, const struct cqm_reading *now)
{
	struct cqm_event *ce = team->reporter;
	u32 evt = team->evt;

	if (ce->gauge) {
		gauge_update(ce, evt, now);
		return;
	}

	if (now->losses[evt] != team->losses)
		ce->error = -EIO;
	ce->count += now->bytes[evt] - team->last;

	team->last = now->bytes[evt];
	/* What could not be read now would pass for the next interval's bytes. */
	team->losses = now->losses[evt] - !!(now->failed & BIT(evt));
}

static void team_refresh(struct cqm_monitor *m, struct cqm_team *team)
{
	struct cqm_scan scan;

	team_scan(m, team, BIT(team->counter), &scan);
	team_update(team, &scan.sum);
}

/* Count bandwidth from now on. */
static void team_start(struct cqm_monitor *m, struct cqm_team *team)
{
	struct cqm_event *ce = team->reporter;
	int error = ce->error;
	u64 count = ce->count;

	team_refresh(m, team);
	ce->count = count;
	ce->error = error;
}

/*
 * Every member's CPU has gone offline. Fail if the target has run since in a
 * way that the team stood for, as nobody reports that. A CPU that has come back
 * by itself is another matter: its own events have ended, as for any PMU.
 */
static int team_orphan_error(struct cqm_monitor *m, struct cqm_team *team)
{
	bool per_cpu = m->target.cpu >= 0 || m->target.kind == CQM_MERGED_CPUS;
	u32 evt = team->counter;
	struct cqm_scan scan;

	if (per_cpu && team->outages == READ_ONCE(team->l3->outages)) {
		if (evt == CQM_OCCUPANCY)
			team_refresh(m, team);
		return 0;
	}

	if (evt != CQM_OCCUPANCY && !team->ended_on)
		return 0;

	team_scan(m, team, BIT(evt), &scan);
	if (evt != CQM_OCCUPANCY)
		return scan.sum.bytes[evt] != team->last ? -ENODEV : 0;

	team->reporter->count = 0;
	team->reporter->error = 0;

	return scan.sum.held.most ? -ENODEV : 0;
}

static bool event_needs_scan(struct cqm_event *ce)
{
	struct cqm_team *team = ce->team;

	return team_reporter(team) == ce && team->nr_live &&
	       (team->nr_on || team->counter == CQM_OCCUPANCY);
}

static void advance_times(struct perf_event *event)
{
	atomic64_inc(&event->child_total_time_enabled);
	atomic64_inc(&event->child_total_time_running);
}

/*
 * Hand the count to the perf core. Tools take a count whose time has not moved
 * for zero, but ours changes while the fd's own task sleeps. A nanosecond is
 * enough to prevent that.
 */
static bool event_publish(struct cqm_event *ce)
{
	if (local64_read(&ce->event->count) == ce->count)
		return false;

	local64_set(&ce->event->count, ce->count);
	advance_times(ce->event);

	return true;
}

static void event_clear(struct cqm_event *ce)
{
	ce->count = 0;
	ce->error = 0;
}

/*
 * The CPU of an ended event is back, and the core has not ended the event, so
 * its times go on. The CPU turned back before the core's turn, or the event was
 * not yet installed, or its group has moved after an uncore event.
 */
static void event_check_ended(struct cqm_event *ce)
{
	if (unlikely(ce->ended) && cpumask_test_cpu(ce->cpu, per_cpu(cqm_home, ce->cpu)->cpus) &&
	    (READ_ONCE(ce->event->attach_state) & PERF_ATTACH_CONTEXT))
		ce->team->error = -ENODEV;
}

/* Finish a read. @now is what was read for the team, if @ce needed that. */
static int event_finish(struct cqm_event *ce, const struct cqm_reading *now)
{
	struct cqm_team *team = ce->team;

	if (now)
		team_update(team, now);
	else if (team->counter == CQM_OCCUPANCY && team->reporter != ce)
		event_clear(ce);

	event_check_ended(ce);
	if (unlikely(!team->nr_live && !team->error))
		team->error = team_orphan_error(ce->monitor, team);

	return team->error ?: ce->error;
}

static int event_read(struct cqm_event *ce)
{
	struct cqm_scan scan;

	if (!event_needs_scan(ce))
		return event_finish(ce, NULL);

	team_scan(ce->monitor, ce->team, BIT(ce->team->counter), &scan);

	return event_finish(ce, &scan.sum);
}

int cqm_event_read(struct perf_event *event)
{
	struct cqm_event *ce = cqm_event(event);
	int err;

	mutex_lock(&ce->monitor->mutex);
	err = event_read(ce);
	event_publish(ce);
	mutex_unlock(&ce->monitor->mutex);

	return cqm_monitor_error(ce->monitor) ?: err;
}

/* A sample has no errno. The last right value is all that it can carry. */
void cqm_event_refresh(struct cqm_event *ce)
{
	guard(mutex)(&ce->monitor->mutex);

	if (!event_read(ce) && !READ_ONCE(ce->monitor->owner.error))
		event_publish(ce);
}

/* Walk a group, the leader first. Its context's mutex is held. */
static struct perf_event *next_member(struct perf_event *member, struct perf_event *leader)
{
	member = list_next_entry(member, sibling_list);

	return member == leader ? NULL : member;
}

/* Can one scan serve both? */
static bool read_together(struct perf_event *a, struct perf_event *b)
{
	return a->pmu == b->pmu && cqm_event(a)->monitor == cqm_event(b)->monitor &&
	       cqm_event(a)->cpu == cqm_event(b)->cpu && a->attr.config1 == b->attr.config1;
}

/*
 * Called for each member in turn. The first on a monitor reads for all of them,
 * so that a group interrupts each L3 once.
 */
int cqm_event_read_group(struct perf_event *event)
{
	struct perf_event *member, *leader = event->group_leader;
	struct cqm_event *ce = cqm_event(event);
	struct cqm_monitor *m = ce->monitor;
	unsigned int events = 0;
	bool changed = false;
	struct cqm_scan scan;
	int err = 0;

	for (member = leader; member != event; member = next_member(member, leader)) {
		if (read_together(member, event))
			return 0;
	}

	mutex_lock(&m->mutex);

	for (member = event; member; member = next_member(member, leader)) {
		if (read_together(member, event) && event_needs_scan(cqm_event(member)))
			events |= BIT(cqm_event(member)->team->counter);
	}

	if (events)
		team_scan(m, ce->team, events, &scan);

	for (member = event; member; member = next_member(member, leader)) {
		if (!read_together(member, event))
			continue;

		ce = cqm_event(member);
		err = event_finish(ce, event_needs_scan(ce) ? &scan.sum : NULL) ?: err;
		changed |= event_publish(ce);
	}

	mutex_unlock(&m->mutex);

	/* A group has its leader's times. */
	if (changed)
		advance_times(leader);

	return cqm_monitor_error(m) ?: err;
}

/* Bandwidth starts again from zero, and what was lost before no longer matters. */
void cqm_event_reset(struct cqm_event *ce)
{
	guard(mutex)(&ce->monitor->mutex);

	if (ce->team->counter != CQM_OCCUPANCY && event_needs_scan(ce))
		team_refresh(ce->monitor, ce->team);

	event_clear(ce);
	local64_set(&ce->event->count, 0);
}

/* Returns true if that starts the count of the team's bandwidth. */
static bool event_turn_on(struct cqm_event *ce)
{
	struct cqm_team *team = ce->team;

	if (team->nr_on++ || team->counter == CQM_OCCUPANCY)
		return false;

	team->reporter = ce;

	return true;
}

static void event_set_state(struct cqm_event *ce, bool enabled, bool leader_enabled)
{
	bool was_on = cqm_event_is_on(ce);
	struct cqm_team *team = ce->team;

	ce->enabled = enabled;
	ce->leader_enabled = leader_enabled;
	if (cqm_event_is_on(ce) == was_on)
		return;

	if (!was_on) {
		if (event_turn_on(ce))
			team_start(ce->monitor, team);
		return;
	}

	team->nr_on--;
	if (team->counter != CQM_OCCUPANCY && (!team->nr_on || team->reporter == ce))
		team_refresh(ce->monitor, team);
}

/* @flags are those of pmu::sync(), with PERF_SYNC_ENABLE or PERF_SYNC_DISABLE. */
void cqm_event_set_state(struct cqm_event *ce, unsigned int flags)
{
	bool on = flags & PERF_SYNC_ENABLE;

	guard(mutex)(&ce->monitor->mutex);

	if (flags & PERF_SYNC_LEADER)
		event_set_state(ce, ce->enabled, on);
	else
		event_set_state(ce, on, ce->leader_enabled);

	/* An exec tells us before it enables, and it enables one task alone. */
	if (on && ce->gauge && cqm_perf_event_is_enabled(ce->event) && cqm_event_is_on(ce))
		WRITE_ONCE(ce->follows, true);
}

/* Tag one of some merged CPUs while its event is enabled or follows it. */
void cqm_event_tag_cpu(struct cqm_event *ce)
{
	if (ce->monitor->target.kind != CQM_MERGED_CPUS)
		return;

	guard(mutex)(&cqm_mutex);

	cqm_tag_cpu(&ce->tag, ce->cpu, ce->follows || (ce->enabled && ce->leader_enabled));
}

/* @ce is closing, and has left its team's members, or its CPU is going offline. */
void cqm_event_quit(struct cqm_event *ce)
{
	struct cqm_team *team = ce->team;
	bool was_on = cqm_event_is_on(ce);

	lockdep_assert_held(&ce->monitor->mutex);

	if (!ce->ended) {
		ce->ended = true;
		team->nr_on -= was_on;
		team->ended_on = was_on;
		team->nr_live--;
		if (!team->nr_live && team->l3)
			team->outages = team->l3->outages;
	}

	if (list_empty(&team->members))
		return;

	/* With no live member left, the last one to have ended stays the reporter. */
	if (team->reporter == ce && team->nr_live)
		team->reporter = team_best(team);
	else if (team->reporter == ce && list_empty(&ce->node))
		team->reporter = list_first_entry(&team->members, struct cqm_event, node);

	/* The others are disabled, and will not ask for the bytes up to now. */
	if (was_on && !team->nr_on && team->nr_live && team->counter != CQM_OCCUPANCY)
		team_refresh(ce->monitor, team);
}

/* Give the bytes of @ce's team up to now to its reporter, also to a disabled one. */
void cqm_event_settle(struct cqm_event *ce)
{
	lockdep_assert_held(&ce->monitor->mutex);

	if (ce->team->nr_on && ce->team->counter != CQM_OCCUPANCY)
		team_refresh(ce->monitor, ce->team);
}

/* Make @ce the newest member of @team. The team that it leaves is about to be freed. */
void cqm_event_move(struct cqm_event *ce, struct cqm_team *team)
{
	struct cqm_team *old = ce->team;

	lockdep_assert_held(&ce->monitor->mutex);

	ce->team = team;
	list_move_tail(&ce->node, &team->members);
	team->nr_live += !ce->ended;
	if (cqm_event_is_on(ce) && event_turn_on(ce)) {
		team->last = old->last;
		team->losses = old->losses;
	}
}

static void visit_cpu_events(unsigned int cpu, void (*fn)(struct cqm_event *ce))
{
	struct cqm_monitor *m;
	struct cqm_team *team;
	struct cqm_event *ce;
	unsigned long id;

	lockdep_assert_held(&cqm_mutex);

	xa_for_each(&cqm_monitors, id, m) {
		guard(mutex)(&m->mutex);

		list_for_each_entry(team, &m->teams, node) {
			if (team->l3 != per_cpu(cqm_home, cpu)->l3)
				continue;

			list_for_each_entry(ce, &team->members, node) {
				if (ce->cpu == cpu)
					fn(ce);
			}
		}
	}
}

static void event_end(struct cqm_event *ce)
{
	if (event_needs_scan(ce))
		team_refresh(ce->monitor, ce->team);

	cqm_event_quit(ce);
}

/* The perf core is about to end the events of @cpu. Tasks' events go on. */
void cqm_events_cpu_offline(unsigned int cpu)
{
	visit_cpu_events(cpu, event_end);
}

/* @cpu has just come online, or is online for the last moment. */
void cqm_events_check_ended(unsigned int cpu)
{
	visit_cpu_events(cpu, event_check_ended);
}
