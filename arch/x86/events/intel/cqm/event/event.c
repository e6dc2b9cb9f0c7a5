// SPDX-License-Identifier: GPL-2.0
/*
 * The value of an fd: reads, enable, disable, reset, and the end of its CPU.
 *
 * A monitor counts from when it starts until it stops. A set takes the
 * difference for as long as any member is on, and gives it to its reporter.
 */

#include "event.h"
#include "tolerance.h"

/* Read @events of the monitor in all the L3s that @set covers. */
static __always_inline void scan_l3s(struct cqm_monitor *m, struct cqm_set *set,
				     unsigned int events, struct cqm_scan *scan)
{
	struct cqm_l3 *l3 = set->l3;

	*scan = (struct cqm_scan){
		.type	= CQM_SCAN_MONITOR,
		.which	= m->ident.id,
		.events	= events,
	};

	if (l3) {
		if (cqm_l3_passes(l3, &set->filter))
			cqm_scan_l3(l3, scan);
		return;
	}

	cqm_for_each_l3(l3) {
		if (cqm_l3_passes(l3, &set->filter))
			cqm_scan_l3(l3, scan);
	}
}

/* If @ce is judged by the monitor of its sum, that must be as fresh as @ce's own. */
static __always_inline void refresh_sum_of(struct cqm_event *ce)
{
	if (unlikely(ce->task_tag.sum))
		cqm_sum_refresh(ce);
}

static __always_inline void set_scan(struct cqm_monitor *m, struct cqm_set *set,
				     unsigned int events, struct cqm_scan *scan)
{
	refresh_sum_of(set->reporter);
	scan_l3s(m, set, events, scan);
}

/* The oldest member that is on, or else the oldest that has not ended, or NULL. */
static struct cqm_event *set_best(struct cqm_set *set)
{
	struct cqm_event *ce;

	list_for_each_entry(ce, &set->members, node) {
		if (set->nr_on ? cqm_event_is_on(ce) : !ce->ended)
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
static __always_inline struct cqm_event *set_reporter(struct cqm_set *set)
{
	if (set->counter != CQM_OCCUPANCY && set->nr_on && !cqm_event_is_on(set->reporter))
		set->reporter = set_best(set);

	return set->reporter;
}

static __always_inline void
gauge_update(struct cqm_event *ce, u32 evt, const struct cqm_reading *now)
{
	if (now->failed & BIT(CQM_OCCUPANCY))
		ce->error = -EIO;
	else if (evt == CQM_OCCUPANCY && !cqm_occupancy_is_narrow(ce, now))
		ce->error = -ENOSPC;
	else
		ce->error = 0;

	if (!ce->error)
		ce->count = evt == CQM_OCCUPANCY_MAX ? now->held.most : now->held.least;
}

/* The bandwidth so far, as the event of @set shows it. */
static inline u64 set_bytes(const struct cqm_set *set, const struct cqm_traffic *now)
{
	u64 bytes = now->bytes[cqm_bw(set->counter)];

	if (likely(set->evt == set->counter))
		return bytes;
	if (set->evt == CQM_TOTAL_MIN)
		return bytes - now->below;

	return set->evt == CQM_TOTAL_MAX ? bytes + now->above : bytes;
}

/* Give the reporter what has happened up to @now. */
static __always_inline void set_update(struct cqm_set *set, const struct cqm_reading *now)
{
	struct cqm_event *ce = set->reporter;
	unsigned int losses;
	u64 bytes, width;

	if (set->counter == CQM_OCCUPANCY) {
		gauge_update(ce, set->evt, now);
		return;
	}

	bytes = set_bytes(set, &now->traffic);
	width = now->traffic.below + now->traffic.above;
	losses = now->traffic.losses[cqm_bw(set->counter)];

	if (losses != set->losses)
		ce->error = READ_ONCE(ce->monitor->ident.loss) ?: -EIO;
	ce->count += bytes - set->last;
	ce->width += width - set->last_width;

	set->last = bytes;
	set->last_width = width;
	/* What could not be read now would pass for the next interval's bytes. */
	set->losses = losses - !!(now->failed & BIT(set->counter));
}

static void set_refresh(struct cqm_monitor *m, struct cqm_set *set)
{
	struct cqm_scan scan;

	set_scan(m, set, BIT(set->counter), &scan);
	set_update(set, &scan.sum);
}

/* Count bandwidth from now on. */
static void set_start(struct cqm_monitor *m, struct cqm_set *set)
{
	struct cqm_event *ce = set->reporter;
	u64 count = ce->count, width = ce->width;
	int error = ce->error;

	set_refresh(m, set);
	ce->count = count;
	ce->width = width;
	ce->error = error;
	if (!count)
		cqm_sum_restart(ce);
}

/* Does the monitor count on given CPUs alone, and not on their whole L3? */
static bool is_per_cpu(struct cqm_monitor *m)
{
	return m->target.cpu >= 0 || m->target.kind == CQM_MERGED_CPUS;
}

/*
 * Every member's CPU has gone offline. Fail if the target has run since in a
 * way that the set stood for, as nobody reports that. A CPU that has come back
 * by itself is another matter: its own events have ended, as for any PMU.
 */
static int set_orphan_error(struct cqm_monitor *m, struct cqm_set *set)
{
	u32 evt = set->counter;
	struct cqm_scan scan;

	if (is_per_cpu(m) && set->outages == READ_ONCE(set->l3->outages)) {
		if (evt == CQM_OCCUPANCY && !set->reporter->skip)
			set_refresh(m, set);
		return 0;
	}

	if (evt != CQM_OCCUPANCY && !set->ended_on)
		return 0;

	set_scan(m, set, BIT(evt), &scan);
	if (evt != CQM_OCCUPANCY)
		return set_bytes(set, &scan.sum.traffic) != set->last ? -ENODEV : 0;

	set->reporter->count = 0;
	set->reporter->error = 0;

	return scan.sum.held.most > scan.sum.held.rounding ? -ENODEV : 0;
}

static __always_inline bool event_needs_scan(struct cqm_event *ce)
{
	struct cqm_set *set = ce->set;

	return set_reporter(set) == ce && !ce->skip && set->nr_live &&
	       (set->nr_on || set->counter == CQM_OCCUPANCY);
}

/* Hand the count to the perf core. */
static void event_publish(struct cqm_event *ce)
{
	local64_set(&ce->event->count, ce->count);
}

/* User space has been given the count. */
static __always_inline void event_was_read(struct cqm_event *ce)
{
	struct cqm_event *reporter = ce->set->reporter;

	event_publish(ce);
	if (unlikely(ce->width || (ce->part && cqm_sum_follows_reads(ce))))
		cqm_traffic_was_read(ce);
	ce->last_read = ce->count;

	/*
	 * A new fd starts level with its reporter. If it is first read before the reporter
	 * is read again, that read belongs to the last round, so it does not count.
	 */
	if (ce->was_read || ce == reporter || !ce->reads || ce->reads != reporter->reads)
		ce->reads++;
	ce->was_read = true;
	ce->skip = false;
	ce->owes = false;
}

static void event_clear(struct cqm_event *ce)
{
	ce->count = 0;
	ce->last_read = 0;
	ce->width = 0;
	ce->error = ce->owes ? -ENODEV : 0;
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
		ce->set->error = -ENODEV;
}

/* Finish a read. @now is what was read for the set, if @ce needed that. */
static __always_inline int event_finish(struct cqm_event *ce, const struct cqm_reading *now)
{
	struct cqm_set *set = ce->set;

	if (now)
		set_update(set, now);
	else if (set->counter == CQM_OCCUPANCY && (set->reporter != ce || ce->skip))
		event_clear(ce);

	event_check_ended(ce);
	if (unlikely(!set->nr_live && !set->error))
		set->error = set_orphan_error(ce->monitor, set);

	if (unlikely(set->error || ce->error))
		return set->error ?: ce->error;

	return ce->width && cqm_is_plain(set->evt) && !cqm_traffic_is_narrow(ce) ? -ENOSPC : 0;
}

static __always_inline int event_read(struct cqm_event *ce)
{
	struct cqm_scan scan;

	if (!event_needs_scan(ce))
		return event_finish(ce, NULL);

	set_scan(ce->monitor, ce->set, BIT(ce->set->counter), &scan);

	return event_finish(ce, &scan.sum);
}

int cqm_event_read(struct perf_event *event)
{
	struct cqm_event *ce = cqm_event(event);
	int err;

	mutex_lock(&ce->monitor->mutex);
	err = event_read(ce);
	event_was_read(ce);
	mutex_unlock(&ce->monitor->mutex);

	return cqm_monitor_error(ce->monitor) ?: err;
}

/* A sample has no errno. The last right value is all that it can carry. */
void cqm_event_refresh(struct cqm_event *ce)
{
	bool skip;

	guard(mutex)(&ce->monitor->mutex);

	/* Samples are no part of a round of reads. */
	skip = ce->skip;
	ce->skip = false;
	if (!event_read(ce) && !READ_ONCE(ce->monitor->ident.error))
		event_publish(ce);
	ce->skip = skip;
}

/* How many events one scan serves at most: one of each kind. */
#define CQM_READ_TOGETHER	9

/* Walk a group, the leader first. Its context's mutex is held. */
static struct perf_event *next_member(struct perf_event *member, struct perf_event *leader)
{
	member = list_next_entry(member, sibling_list);

	return member == leader ? NULL : member;
}

/* Can one scan serve both? */
static bool read_together(struct cqm_event *a, struct cqm_event *b)
{
	const struct perf_event_attr *x = &a->event->attr, *y = &b->event->attr;

	return a->monitor == b->monitor && a->cpu == b->cpu && x->config1 == y->config1 &&
	       (!x->config1 || !((x->config ^ y->config) & CQM_CONFIG_L3_OFFSET));
}

/* Would a tool find that the group of @ce has had time to count something? */
static bool group_has_run(struct cqm_event *ce)
{
	u64 running = READ_ONCE(ce->event->total_time_running);

	return READ_ONCE(ce->event->state) == PERF_EVENT_STATE_ACTIVE ||
	       (ce->task_tag.gauge ? running : lower_32_bits(running) != ce->ran_for);
}

/*
 * A group with other PMUs' events has their times, which stand still while its
 * thread sleeps. Tools drop the counts of such a group. So let a merged target's
 * value be reported by a thread that has run, and is yet to be read in this round.
 */
static void prefer_reporter_that_ran(struct cqm_event *ce)
{
	struct cqm_set *set = ce->set;
	struct cqm_event *other;

	if (group_has_run(ce)) {
		/*
		 * Bandwidth can pass to @ce at any time, as each byte is reported once. A
		 * gauge cannot: the reporter may have given it in this round already.
		 */
		if (!ce->task_tag.gauge && cqm_event_is_on(ce))
			set->reporter = ce;
	} else if (set->reporter == ce && !ce->skip) {
		list_for_each_entry(other, &set->members, node) {
			if (other->reads <= ce->reads && group_has_run(other) &&
			    (ce->task_tag.gauge || cqm_event_is_on(other))) {
				set->reporter = other;
				break;
			}
		}
	}

	ce->ran_for = READ_ONCE(ce->event->total_time_running);
}

/* Read @nr members of a group, which one scan serves. */
static int read_members(struct cqm_event **members, unsigned int nr)
{
	struct cqm_monitor *m = members[0]->monitor;
	bool mixed = m->target.kind == CQM_MERGED_TASKS &&
		     !(members[0]->event->attach_state & PERF_ATTACH_UNSCHEDULED);
	unsigned int i, events = 0, scanned = 0;
	struct cqm_scan scan;
	int err = 0;

	mutex_lock(&m->mutex);

	for (i = 0; i < nr; i++) {
		if (mixed)
			prefer_reporter_that_ran(members[i]);
		if (event_needs_scan(members[i])) {
			refresh_sum_of(members[i]);
			events |= BIT(members[i]->set->counter);
			scanned |= BIT(i);
		}
	}

	if (events)
		scan_l3s(m, members[0]->set, events, &scan);

	for (i = 0; i < nr; i++) {
		err = event_finish(members[i], scanned & BIT(i) ? &scan.sum : NULL) ?: err;
		event_was_read(members[i]);
	}

	mutex_unlock(&m->mutex);

	return cqm_monitor_error(m) ?: err;
}

/* Read our events in the group of @first, which is the first of them. Neighbours share a scan. */
int cqm_event_read_group(struct perf_event *first)
{
	struct cqm_event *members[CQM_READ_TOGETHER];
	struct perf_event *member;
	unsigned int nr = 0;
	int err;

	for (member = first; member; member = next_member(member, first->group_leader)) {
		if (member->pmu != first->pmu)
			continue;

		if (nr == ARRAY_SIZE(members) ||
		    (nr && !read_together(members[0], cqm_event(member)))) {
			err = read_members(members, nr);
			if (err)
				return err;
			nr = 0;
		}
		members[nr++] = cqm_event(member);
	}

	return read_members(members, nr);
}

/* Bandwidth starts again from zero, and what was lost before no longer matters. */
void cqm_event_reset(struct perf_event *event)
{
	struct cqm_event *ce = cqm_event(event);

	guard(mutex)(&ce->monitor->mutex);

	if (ce->set->counter != CQM_OCCUPANCY && event_needs_scan(ce))
		set_refresh(ce->monitor, ce->set);

	event_clear(ce);
	cqm_sum_restart(ce);
	local64_set(&ce->event->count, 0);
}

/* Returns true if that starts the count of the set's bandwidth. */
static bool event_turn_on(struct cqm_event *ce)
{
	struct cqm_set *set = ce->set;

	if (set->nr_on++ || set->counter == CQM_OCCUPANCY)
		return false;

	set->reporter = ce;

	return true;
}

static void event_set_enabled(struct cqm_event *ce, bool enabled)
{
	bool was_on = cqm_event_is_on(ce);
	struct cqm_set *set = ce->set;

	ce->enabled = enabled;
	if (cqm_event_is_on(ce) == was_on)
		return;

	if (!was_on) {
		if (event_turn_on(ce))
			set_start(ce->monitor, set);
		return;
	}

	set->nr_on--;
	if (set->counter != CQM_OCCUPANCY && (!set->nr_on || set->reporter == ce))
		set_refresh(ce->monitor, set);
}

void cqm_event_set_counting(struct perf_event *event, bool on)
{
	struct cqm_event *ce = cqm_event(event);

	scoped_guard(mutex, &ce->monitor->mutex)
		event_set_enabled(ce, on);

	/*
	 * An exec tells us before it enables, and it enables one task alone. If that is a
	 * descendant, only RCU keeps the leader of @event.
	 */
	rcu_read_lock();
	if (on && ce->task_tag.gauge && (!event->hw.target || perf_tag_event_is_enabled(event)))
		WRITE_ONCE(ce->task_tag.follows, true);
	rcu_read_unlock();

	if (ce->monitor->target.kind == CQM_MERGED_CPUS) {
		guard(mutex)(&cqm_mutex);
		cqm_tag_cpu(&ce->tag, ce->cpu, on || ce->task_tag.follows,
			    on ? 0 : CQM_NO_BANDWIDTH);
	} else if (ce->task_tag.sum && !event->hw.target) {
		guard(mutex)(&cqm_mutex);
		cqm_tag_cpu(&ce->tag, ce->cpu, on, 0);
	}
}

/*
 * The reporter @ce of a gauge is closing, or its CPU is going offline. If it has
 * given the value in a round of reads that has not come to @next yet, @next must
 * not give it again. The other way round, nobody is left to give it in this round.
 */
static void pass_gauge(struct cqm_event *ce, struct cqm_event *next)
{
	next->skip = next->reads < ce->reads + ce->skip;
	ce->owes = next->reads > ce->reads + ce->skip;
}

/* @ce is closing, and has left its set's members, or its CPU is going offline. */
void cqm_event_stop(struct cqm_event *ce)
{
	struct cqm_set *set = ce->set;
	bool was_on = cqm_event_is_on(ce);

	lockdep_assert_held(&ce->monitor->mutex);

	if (!ce->ended) {
		ce->ended = true;
		set->nr_on -= was_on;
		set->ended_on = was_on;
		set->nr_live--;
		if (!set->nr_live && set->l3)
			set->outages = set->l3->outages;
	}

	if (list_empty(&set->members))
		return;

	/* With no live member left, the last one to have ended stays the reporter. */
	if (set->reporter == ce && (set->nr_live || list_empty(&ce->node))) {
		set->reporter = set_best(set) ?:
				list_first_entry(&set->members, struct cqm_event, node);
		if (set->counter == CQM_OCCUPANCY)
			pass_gauge(ce, set->reporter);
	}

	/* The others are disabled, and will not ask for the bytes up to now. */
	if (was_on && !set->nr_on && set->nr_live && set->counter != CQM_OCCUPANCY)
		set_refresh(ce->monitor, set);
}

/* Give the bytes of @ce's set up to now to its reporter, also to a disabled one. */
void cqm_event_settle(struct cqm_event *ce)
{
	lockdep_assert_held(&ce->monitor->mutex);

	if (ce->set->nr_on && ce->set->counter != CQM_OCCUPANCY)
		set_refresh(ce->monitor, ce->set);
}

/* Make @ce the newest member of @set. The set that it leaves is about to be freed. */
void cqm_event_move(struct cqm_event *ce, struct cqm_set *set)
{
	struct cqm_set *old = ce->set;

	lockdep_assert_held(&ce->monitor->mutex);

	ce->set = set;
	ce->reads = set->reporter->reads;
	ce->skip = false;
	list_move_tail(&ce->node, &set->members);
	set->nr_live += !ce->ended;
	if (cqm_event_is_on(ce) && event_turn_on(ce)) {
		set->last = old->last;
		set->last_width = old->last_width;
		set->losses = old->losses;
	}
}

static void visit_cpu_events(unsigned int cpu, void (*fn)(struct cqm_event *ce))
{
	struct cqm_monitor *m;
	struct cqm_set *set;
	struct cqm_event *ce;
	unsigned long id;

	lockdep_assert_held(&cqm_mutex);

	xa_for_each(&cqm_monitors, id, m) {
		guard(mutex)(&m->mutex);

		list_for_each_entry(set, &m->sets, node) {
			if (set->l3 != per_cpu(cqm_home, cpu)->l3)
				continue;

			list_for_each_entry(ce, &set->members, node) {
				if (ce->cpu == cpu)
					fn(ce);
			}
		}
	}
}

static void event_end(struct cqm_event *ce)
{
	if (event_needs_scan(ce))
		set_refresh(ce->monitor, ce->set);

	cqm_event_stop(ce);
}

/* The perf core is about to end the events of @cpu. Tasks' events go on. */
void cqm_events_cpu_offline(unsigned int cpu)
{
	visit_cpu_events(cpu, event_end);
}

/*
 * The last CPU of @l3 is going offline. The lines of CPUs that went earlier may have
 * been written back since, which must not pass for their having run again.
 */
void cqm_events_l3_offline(struct cqm_l3 *l3)
{
	struct cqm_monitor *m;
	struct cqm_scan scan;
	struct cqm_set *set;
	unsigned long id;

	xa_for_each(&cqm_monitors, id, m) {
		guard(mutex)(&m->mutex);

		list_for_each_entry(set, &m->sets, node) {
			if (set->l3 != l3 || set->nr_live || !is_per_cpu(m) ||
			    set->outages != l3->outages || set->counter == CQM_OCCUPANCY)
				continue;

			set_scan(m, set, 0, &scan);
			set->last = set_bytes(set, &scan.sum.traffic);
		}
	}
}

/* @cpu has just come online, or is online for the last moment. */
void cqm_events_check_ended(unsigned int cpu)
{
	visit_cpu_events(cpu, event_check_ended);
}
