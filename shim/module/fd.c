// SPDX-License-Identifier: GPL-2.0
/*
 * The value of an fd on the stock perf core.
 *
 * That core calls us only about an event that is running, with interrupts off, and otherwise
 * hands out perf_event::count as it finds it. It does not say when an event is enabled,
 * disabled or reset. So a value is brought up to date in two ways:
 *
 *  - The worker reads all of the target's RMIDs in every L3, and looks at the event's state.
 *  - When the event stops running or is read, the CPU that it runs on reads what it can reach.
 *    So a command that has just exited has all its bandwidth.
 *
 * Sets, ranges and errors are those of the series, whose event.c needs a mutex. Here the
 * fields that counting changes are under a spinlock too, the monitor's count lock.
 */

#include "event/event.c"
#include "table/count.h"
#include "module.h"

#define NR_COUNT_LOCKS	64

static struct {
	raw_spinlock_t	lock;	/* see above */
} ____cacheline_aligned_in_smp count_locks[NR_COUNT_LOCKS] = {
	[0 ... NR_COUNT_LOCKS - 1] = { __RAW_SPIN_LOCK_UNLOCKED(count_locks.lock) },
};

/* The monitor whose sets the series' code is changing, or ALL_MONITORS. Under cqm_fds_mutex. */
static struct cqm_monitor *paused;
#define ALL_MONITORS	((struct cqm_monitor *)ERR_PTR(-EBUSY))

static raw_spinlock_t *count_lock(struct cqm_monitor *m)
{
	return &count_locks[m->ident.id % NR_COUNT_LOCKS].lock;
}

/* Keep interrupts away from the sets of @m, or of all for NULL. The worker catches up later. */
void cqm_counting_pause(struct cqm_monitor *m)
{
	unsigned int i;

	lockdep_assert_held(&cqm_fds_mutex);

	WRITE_ONCE(paused, m ?: ALL_MONITORS);
	for (i = 0; i < NR_COUNT_LOCKS; i++) {
		if (m && count_lock(m) != &count_locks[i].lock)
			continue;
		raw_spin_lock_irq(&count_locks[i].lock);
		raw_spin_unlock_irq(&count_locks[i].lock);
	}
}

void cqm_counting_resume(void)
{
	/* Pairs with is_paused(). */
	smp_store_release(&paused, NULL);
}

static bool is_paused(struct cqm_monitor *m)
{
	/* Pairs with cqm_counting_resume(). */
	struct cqm_monitor *which = smp_load_acquire(&paused);

	return which == m || which == ALL_MONITORS;
}

/* How much to read of the counters in this CPU's L3. */
enum reach {
	READ_NOTHING,
	READ_RUNNING,	/* the RMID that the running task has had */
	READ_BATCH,	/* and as many of the monitor's as interrupts can be off for */
};

/* Returns true if this has read all that the monitor has in the L3. */
static bool read_table(struct cqm_table *t, struct cqm_scan *scan, enum reach reach)
{
	u32 rmid = cqm_rmid_of_current();
	unsigned int steps = 0;

	if (reach != READ_NOTHING && cqm_cell_counts(&t->cells[rmid]))
		cqm_cell_read(t, rmid, scan->events & CQM_BANDWIDTH);
	if (reach == READ_BATCH && cqm_scan_step(t, scan, &steps))
		return true;

	cqm_scan_end(t, scan);

	return !cqm_scan_has_work(t, scan);
}

/* As set_scan(), but other L3s give what was last read there. Returns true if that is all. */
static bool scan_here(struct cqm_event *ce, enum reach reach, struct cqm_scan *scan)
{
	struct cqm_domain *d, *home = __this_cpu_read(cqm_home);
	struct cqm_set *set = ce->set;
	bool whole = true;

	*scan = (struct cqm_scan){
		.type	= CQM_SCAN_MONITOR,
		.which	= ce->monitor->ident.id,
		.events	= BIT(set->counter),
	};

	cqm_for_each_domain(d) {
		if ((set->l3 && set->l3 != d->l3) || !cqm_l3_passes(d->l3, &set->filter))
			continue;

		cqm_with_table(d)
			whole &= read_table(&d->table, scan,
					    d == home && d->resctrl ? reach : READ_NOTHING);
	}

	return whole;
}

/* Give @ce the bandwidth of its set up to now. */
static void take_bytes(struct cqm_event *ce, enum reach reach)
{
	struct cqm_scan scan;

	scan_here(ce, reach, &scan);
	ce->set->reporter = ce;
	set_update(ce->set, &scan.sum);
}

static void turn_on(struct cqm_event *ce, enum reach reach)
{
	u64 count = ce->count, width = ce->width;
	int error = ce->error;

	ce->enabled = true;
	if (ce->ended || !event_turn_on(ce))
		return;

	/* The set starts here. What came before does not count. */
	take_bytes(ce, reach);
	ce->count = count;
	ce->width = width;
	ce->error = error;
}

static void turn_off(struct cqm_event *ce)
{
	ce->set->nr_on -= cqm_event_is_on(ce);
	ce->enabled = false;
}

/* The core resets an event by zeroing its count, without a lock. */
static void notice_reset(struct cqm_fd *fd)
{
	if (local64_read(&fd->ce.event->count) == fd->shown)
		return;

	/* What has not been shown is from after the reset, unless it has been held back. */
	fd->ce.count -= fd->too_wide ? fd->ce.count : min(fd->shown, fd->ce.count);
	fd->ce.last_read = fd->ce.count;
	fd->ce.width = 0;
	fd->shown = 0;
	fd->was_reset = true;
}

static void show_bytes(struct cqm_fd *fd)
{
	u64 *count = (u64 *)&fd->ce.event->count;

	/* After a reset just now, the next try finds zero. */
	do
		notice_reset(fd);
	while (cmpxchg(count, fd->shown, fd->ce.count) != fd->shown);

	fd->shown = fd->ce.count;
}

/* Reads fail, so the count stands still. But a reset of zero would not show. */
static void hold_back(struct cqm_fd *fd)
{
	if (!fd->shown && !cmpxchg((u64 *)&fd->ce.event->count, 0, 1))
		fd->shown = 1;
}

/* The members of a set take its bytes by turns, so they are judged together. */
static bool is_too_wide(struct cqm_fd *fd)
{
	struct cqm_event *ce = &fd->ce;

	return cqm_is_plain(ce->set->evt) &&
	       cqm_traffic_excess(ce->count - ce->last_read, ce->width + fd->rest_width) >
	       READ_ONCE(cqm_tolerance);
}

static void update_bytes_here(struct cqm_fd *fd, enum reach reach)
{
	struct cqm_event *ce = &fd->ce;
	int error;

	notice_reset(fd);
	take_bytes(ce, reach);

	error = READ_ONCE(ce->monitor->ident.error) ?: ce->error;
	if (error) {
		cqm_fd_judged(fd, error);
	} else if (!is_too_wide(fd)) {
		show_bytes(fd);
	} else if (!ce->task_tag.sum) {
		/* A part of a sum may pass by the sum's range, which only the worker can read. */
		cqm_fd_judged(fd, -ENOSPC);
		hold_back(fd);
	}
}

/* A gauge that is exact and all in this L3 needs no judging. The worker does the others. */
static void update_gauge_here(struct cqm_event *ce)
{
	struct cqm_scan scan;
	struct cqm_range *held = &scan.sum.held;

	if (ce->set->opener || !scan_here(ce, READ_BATCH, &scan) || scan.sum.failed ||
	    held->most - held->least > cqm_rounding() || READ_ONCE(ce->monitor->ident.error))
		return;

	local64_set(&ce->event->count,
		    ce->set->evt == CQM_OCCUPANCY_MAX ? held->most : held->least);
}

static void update_here(struct cqm_fd *fd, enum reach reach)
{
	if (!cqm_event_is_on(&fd->ce))
		return;

	if (!fd->ce.task_tag.gauge)
		update_bytes_here(fd, reach);
	else if (reach == READ_BATCH)
		update_gauge_here(&fd->ce);
}

/* One of some merged CPUs, or of a sum of CPUs, is tagged while it is @on, and a gauge for good. */
static void tag_cpu(struct cqm_event *ce, bool on)
{
	u16 group = on || ce->task_tag.gauge ? CQM_NO_BASE : CQM_NO_TASKS;
	u16 flags = on ? 0 : CQM_NO_BANDWIDTH;

	if (hlist_unhashed(&ce->tag.node) || (ce->tag.group == group && ce->tag.flags == flags))
		return;

	ce->tag.group = group;
	WRITE_ONCE(ce->tag.flags, flags);
	cqm_reload_soon();
}

/* The core schedules a group as one, and tools scale a count by the time that its group ran. */
static bool group_is_mixed(struct perf_event *event)
{
	struct perf_event *sibling;

	if (!(event->attach_state & PERF_ATTACH_GROUP))
		return false;

	for_each_sibling_event(sibling, event->group_leader) {
		if (sibling->pmu != event->pmu)
			return true;
	}

	return false;
}

/* Fail for what could not be seen when @event was opened. Needs its context's lock. */
static void check_event(struct perf_event *event)
{
	struct cqm_fd *fd = cqm_fd_of(event);

	if (group_is_mixed(event))
		cqm_fd_fail(fd, CQM_MIXED_GROUP);

	/* The core has looked up the cgroup's fd after us, and a thread may have replaced it. */
	if (event->cgrp && &event->cgrp->css != fd->ce.task_group)
		cqm_fd_fail(fd, CQM_TARGET_GONE);
}

/* These three get the running event, which may be a child's, under its context's lock. */
void cqm_fd_sched_in(struct perf_event *event)
{
	struct cqm_fd *fd = cqm_fd_of(event);
	struct cqm_event *ce = &fd->ce;

	if (event->hw.target && !(event->hw.state & CQM_HES_TAGGED))
		cqm_reload_soon();
	tag_cpu(ce, true);
	cqm_fd_fail_again(fd);

	WRITE_ONCE(fd->ran, true);
	if (ce->task_tag.gauge && !event->parent && !ce->task_tag.follows)
		WRITE_ONCE(ce->task_tag.follows, true);

	scoped_guard(raw_spinlock, count_lock(ce->monitor)) {
		if (ce->enabled || is_paused(ce->monitor))
			break;

		check_event(event);
		turn_on(ce, READ_BATCH);
	}
}

void cqm_fd_sched_out(struct perf_event *event)
{
	struct cqm_fd *fd = cqm_fd_of(event);
	bool switching = cqm_is_switching_out();
	struct cqm_event *ce = &fd->ce;

	if (switching && ce->task_tag.gauge)
		return;

	scoped_guard(raw_spinlock, count_lock(ce->monitor)) {
		if (is_paused(ce->monitor)) {
			fd->missed = !ce->task_tag.gauge;
			break;
		}

		update_here(fd, switching ? READ_RUNNING : READ_BATCH);

		/* It may be disabled. If it is only rescheduled, it is back at once. */
		if (!switching && !(event->hw.target && event->attr.inherit))
			turn_off(ce);
	}

	if (switching)
		return;

	if (event->hw.target)
		cqm_reload_soon();
	tag_cpu(ce, false);
}

void cqm_fd_read_here(struct perf_event *event)
{
	struct cqm_fd *fd = cqm_fd_of(event);

	/* A sample or a BPF program may have interrupted the holder of any lock. */
	if (in_nmi() || READ_ONCE(fd->failure))
		return;

	scoped_guard(raw_spinlock_irqsave, count_lock(fd->ce.monitor)) {
		if (!is_paused(fd->ce.monitor))
			update_here(fd, READ_BATCH);
	}
}

/* Is any child of @event enabled? @unknown if it has none, or the core is changing them. */
static bool a_child_is_enabled(struct perf_event *event, bool unknown)
{
	struct perf_event *child;
	bool enabled = false;

	if (!mutex_trylock(&event->child_mutex))
		return cqm_event(event)->enabled;

	/* The leader of a child that is exiting may go meanwhile. */
	rcu_read_lock();
	list_for_each_entry(child, &event->child_list, child_list) {
		enabled |= READ_ONCE(child->state) >= PERF_EVENT_STATE_INACTIVE &&
			   READ_ONCE(child->group_leader)->state >= PERF_EVENT_STATE_INACTIVE;
	}
	rcu_read_unlock();

	if (list_empty(&event->child_list))
		enabled = unknown;
	mutex_unlock(&event->child_mutex);

	return enabled;
}

/* Is the event enabled, as far as its own state tells? */
static bool look_at_event(struct cqm_fd *fd)
{
	struct perf_event *event = fd->ce.event;
	struct perf_event_context *ctx;
	bool enabled;

	guard(rcu)();

	/* It is being opened. */
	ctx = READ_ONCE(event->ctx);
	if (!ctx)
		return cqm_core_has_enabled(event);

	raw_spin_lock_irq(&ctx->lock);
	enabled = fd->ce.enabled && event->state >= PERF_EVENT_STATE_INACTIVE;
	if (event->ctx == ctx && (event->attach_state & PERF_ATTACH_GROUP)) {
		enabled = cqm_core_has_enabled(event);
		check_event(event);

		/*
		 * Tools drop the count of an event that has not run. But a sleeping task holds
		 * lines and writes them back, and one fd of a set reports for the others.
		 */
		event->total_time_enabled += enabled || fd->ce.enabled;
		event->total_time_running += enabled || fd->ce.enabled;
	}
	raw_spin_unlock_irq(&ctx->lock);

	return enabled;
}

/* An event that does not run can be enabled or disabled without our hearing of it. */
static void follow_state(struct cqm_fd *fd)
{
	struct cqm_event *ce = &fd->ce;
	struct perf_event *event = ce->event;
	bool enabled;

	WRITE_ONCE(fd->ran, false);
	enabled = look_at_event(fd);
	if (enabled && ce->task_tag.gauge)
		WRITE_ONCE(ce->task_tag.follows, true);

	/* Children go on after the task has exited, and an exec enables one of them alone. */
	if (!enabled && event->hw.target)
		enabled = a_child_is_enabled(event, ce->enabled &&
					     READ_ONCE(event->state) == PERF_EVENT_STATE_EXIT);

	scoped_guard(raw_spinlock_irq, count_lock(ce->monitor)) {
		if (fd->missed && cqm_event_is_on(ce))
			take_bytes(ce, READ_NOTHING);
		fd->missed = false;

		if (enabled && !ce->enabled)
			turn_on(ce, READ_NOTHING);
		else if (!enabled && ce->enabled && !READ_ONCE(fd->ran))
			turn_off(ce);
	}
}

/*
 * The difference of any two reads must be right too, and we cannot see reads. So take each
 * round for one: keep of the range of @set only what its new bytes do not cover.
 */
static void set_was_read(struct cqm_monitor *m, struct cqm_set *set)
{
	u64 bytes = 0, width = 0, covered;
	struct cqm_event *ce;

	list_for_each_entry(ce, &set->members, node) {
		scoped_guard(raw_spinlock_irq, count_lock(m)) {
			bytes += ce->count - ce->last_read;
			width += ce->width;
			ce->last_read = ce->count;
		}
	}

	covered = width - cqm_traffic_excess(bytes, width);
	width -= covered;

	list_for_each_entry(ce, &set->members, node) {
		scoped_guard(raw_spinlock_irq, count_lock(m)) {
			u64 part = min(covered, ce->width);

			ce->width -= part;
			covered -= part;
			container_of(ce, struct cqm_fd, ce)->rest_width =
				width - min(width, ce->width);
		}
	}
}

/* The same for a part of a sum. That cannot hold the count lock, so it works on a copy. */
static void part_was_read(struct cqm_fd *fd)
{
	struct cqm_event copy, *ce = &fd->ce;
	u64 width;

	raw_spin_lock_irq(count_lock(ce->monitor));
	copy = *ce;
	raw_spin_unlock_irq(count_lock(ce->monitor));

	width = copy.width;
	cqm_traffic_was_read(&copy);

	scoped_guard(raw_spinlock_irq, count_lock(ce->monitor)) {
		if (fd->was_reset)
			break;
		ce->width -= width - copy.width;
		ce->last_read = copy.count;
	}
}

static void refresh_bytes(struct cqm_fd *fd)
{
	struct cqm_event *ce = &fd->ce;
	struct cqm_set *set = ce->set;
	struct cqm_scan scan;
	bool was_reset;
	int err;

	/* Also while the set is off, so that it can start from fresh counts in an interrupt. */
	if (list_is_first(&ce->node, &set->members) || READ_ONCE(fd->missed))
		set_scan(ce->monitor, set, BIT(set->counter), &scan);
	follow_state(fd);

	scoped_guard(raw_spinlock_irq, count_lock(ce->monitor)) {
		notice_reset(fd);
		if (cqm_event_is_on(ce) && set_reporter(set) == ce)
			take_bytes(ce, READ_NOTHING);
		was_reset = fd->was_reset;
		fd->was_reset = false;
	}
	if (was_reset)
		cqm_sum_restart(ce);

	if (ce->task_tag.sum)
		part_was_read(fd);
	else if (list_is_first(&ce->node, &set->members))
		set_was_read(ce->monitor, set);

	/* With no width left, a part of a sum gives back the tolerance that it has used. */
	if (!ce->width)
		cqm_take_tolerance(ce, 0);
	err = event_finish(ce, NULL);
	ce->reads++;

	scoped_guard(raw_spinlock_irq, count_lock(ce->monitor)) {
		/* A set is judged as a whole, and an interrupt may have added bytes since. */
		if (!ce->task_tag.sum && (!err || (set->opener && err == -ENOSPC)))
			err = is_too_wide(fd) ? -ENOSPC : 0;
		err = READ_ONCE(ce->monitor->ident.error) ?: ce->error ?: err;
		if (err)
			hold_back(fd);
		else
			show_bytes(fd);
		cqm_fd_judged(fd, err);
	}
}

/*
 * If the next fd of a set took over the gauge at once, a tool that has just read the last one
 * would get it twice. We cannot see reads, so the next one's fail for this long.
 */
#define HAND_OVER_TIME	HZ

/*
 * @ce is about to leave its set, or its CPU to go offline. Needs cqm_mutex. The others read
 * zero, so they must fail before @ce ceases to give the gauge.
 */
void cqm_fd_leaving(struct cqm_event *ce)
{
	struct cqm_fd *other, *fd = container_of(ce, struct cqm_fd, ce);
	unsigned long at = fd->takes_over ? fd->takes_over_at : jiffies + HAND_OVER_TIME;

	if (!ce->task_tag.gauge || ce->set->reporter != ce)
		return;

	list_for_each_entry(other, &ce->set->members, ce.node) {
		if (other == fd)
			continue;
		other->takes_over_at = at;
		if (!other->takes_over) {
			WRITE_ONCE(other->takes_over, true);
			cqm_fd_fail_now(other);
		}
	}
}

static void refresh_gauge(struct cqm_fd *fd)
{
	struct cqm_event *ce = &fd->ce;
	int err;

	follow_state(fd);
	err = event_read(ce);

	/* The core does not fail every read that we ask it to, so keep the value back too. */
	if (ce->set->reporter != ce || time_after_eq(jiffies, fd->takes_over_at))
		WRITE_ONCE(fd->takes_over, false);
	if (fd->takes_over)
		ce->count = 0;

	/* A monitor that has failed has lost its cells, and reads zero. */
	if (READ_ONCE(ce->monitor->ident.error))
		err = ce->monitor->ident.error;
	else
		event_was_read(ce);
	cqm_fd_judged(fd, err);
}

/* The worker's turn for @fd. */
void cqm_fd_refresh(struct cqm_fd *fd)
{
	struct cqm_monitor *m = fd->ce.monitor;

	lockdep_assert_held(&cqm_fds_mutex);

	guard(mutex)(&m->mutex);

	if (fd->ce.task_tag.gauge)
		refresh_gauge(fd);
	else
		refresh_bytes(fd);
}
