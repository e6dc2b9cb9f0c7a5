// SPDX-License-Identifier: GPL-2.0
/*
 * Making a read fail, on a perf core that does not ask the PMU. It fails a read in two cases:
 *
 *  - The buffer is smaller than perf_event::read_size: ENOSPC. That is the series' errno for a
 *    range that is too wide, and it can be undone, so such an fd gets the largest size.
 *  - The event is in the error state: end of file. That is for all other failures, and final.
 *
 * The error state can be set only on an event that is not running, and the core lifts it when
 * the event is enabled or its task exits. The largest size covers the time until it is set again.
 */

#include <linux/delay.h>
#include <linux/ratelimit.h>
#include <linux/wait_bit.h>

#include "event/kept.h"
#include "module.h"

static const struct {
	const char	*key;
	const char	*cause;
} failures[CQM_NR_FAILURES] = {
	[CQM_GAVE_WAY]		= { "gave_way", "resctrl has been mounted and monitors" },
	[CQM_LOST_COUNT]	= { "lost_count", "the hardware has lost or withheld a count" },
	[CQM_OVER_LIMIT]	= { "over_limit", "too many monitors cover one thread" },
	[CQM_TARGET_GONE]	= { "target_gone", "its CPUs or its cgroup have gone" },
	[CQM_MIXED_GROUP]	= { "mixed_group", "another PMU's event has joined its group" },
};

/* Since the module was loaded. These and @in_use are under cqm_fds_mutex. */
static unsigned long nr_failed[CQM_NR_FAILURES];
static unsigned long nr_too_wide;

/* The fd that the worker is using without that mutex. */
static struct cqm_fd *in_use;

static bool must_fail(struct cqm_fd *fd)
{
	return READ_ONCE(fd->failure) || READ_ONCE(fd->too_wide) || READ_ONCE(fd->takes_over);
}

static bool reads_group(struct perf_event *event)
{
	return event->attr.read_format & PERF_FORMAT_GROUP;
}

/* What the core would have in perf_event::read_size. */
static u16 true_read_size(struct perf_event *event)
{
	u64 format = event->attr.read_format;
	u16 times = hweight64(format & (PERF_FORMAT_TOTAL_TIME_ENABLED |
					PERF_FORMAT_TOTAL_TIME_RUNNING));
	u16 value = 1 + hweight64(format & (PERF_FORMAT_ID | PERF_FORMAT_LOST));

	if (reads_group(event))
		value = 1 + value * (1 + event->group_leader->nr_siblings);

	return sizeof(u64) * (times + value);
}

/* A read of a group copies as many bytes as this says, so there it needs the context's mutex. */
static void set_read_size(struct perf_event *event, bool fail)
{
	WRITE_ONCE(event->read_size, fail ? U16_MAX : true_read_size(event));
}

static void fail_at_once(struct perf_event *event)
{
	if (!reads_group(event))
		set_read_size(event, true);
}

/* The core has worked out the size anew, as it does after event_init(). Any context. */
void cqm_fd_fail_again(struct cqm_fd *fd)
{
	if (unlikely(must_fail(fd)))
		fail_at_once(fd->ce.event);
}

/* Any context. */
void cqm_fd_fail(struct cqm_fd *fd, enum cqm_failure failure)
{
	cmpxchg(&fd->failure, CQM_NO_FAILURE, failure);
	fail_at_once(fd->ce.event);
}

/* A read of @fd in the series would give @error now. Any context. */
void cqm_fd_judged(struct cqm_fd *fd, int error)
{
	switch (error) {
	case 0:
		WRITE_ONCE(fd->too_wide, false);
		break;
	case -ENOSPC:
		WRITE_ONCE(fd->too_wide, true);
		fail_at_once(fd->ce.event);
		break;
	case -EBUSY:
		cqm_fd_fail(fd, CQM_GAVE_WAY);
		break;
	case -E2BIG:
		cqm_fd_fail(fd, CQM_OVER_LIMIT);
		break;
	case -ENODEV:
		cqm_fd_fail(fd, CQM_TARGET_GONE);
		break;
	default:
		cqm_fd_fail(fd, CQM_LOST_COUNT);
		break;
	}
}

/* perf can take end of file for a count of zero, and add the other CPUs or threads to it. */
static bool are_read_together(struct cqm_fd *a, struct cqm_fd *b)
{
	const struct perf_event *x = a->ce.event, *y = b->ce.event;

	if (a->ce.set == b->ce.set)
		return true;

	return a->opener == b->opener && a->ce.task_group == b->ce.task_group &&
	       !x->hw.target == !y->hw.target &&
	       ((x->attr.config == y->attr.config && x->attr.config1 == y->attr.config1) ||
		READ_ONCE(x->group_leader) == READ_ONCE(y->group_leader));
}

static void end(struct cqm_fd *fd, enum cqm_failure failure)
{
	cqm_fd_fail(fd, failure);
	fd->ended = true;
	nr_failed[failure]++;

	/* The worker passes it by from now on, so no new fd may join its set. */
	scoped_guard(mutex, &fd->ce.monitor->mutex)
		fd->ce.set->error = fd->ce.set->error ?: -EIO;

	/* Or the cgroups below would keep monitors that have failed, for the next user too. */
	if (fd->ce.subtree) {
		guard(mutex)(&cqm_mutex);
		cqm_subtree_release(cqm_event_cgroup(&fd->ce));
		fd->ce.subtree = false;
	}
}

static void end_with_others(struct cqm_fd *fd)
{
	struct cqm_fd *other;

	pr_warn_ratelimited("an event's reads give end of file, as %s\n",
			    failures[fd->failure].cause);

	list_for_each_entry(other, &cqm_fds, node) {
		if (!other->ended && (other == fd || are_read_together(fd, other)))
			end(other, fd->failure);
	}
}

static bool group_must_fail(struct perf_event *leader)
{
	struct perf_event *sibling;

	for_each_sibling_event(sibling, leader) {
		if (sibling->pmu == leader->pmu && must_fail(cqm_fd_of(sibling)))
			return true;
	}

	return must_fail(cqm_fd_of(leader));
}

static void set_group_read_size(struct perf_event *leader)
{
	bool fail = group_must_fail(leader);
	struct perf_event *sibling;

	if (reads_group(leader))
		set_read_size(leader, fail);

	for_each_sibling_event(sibling, leader) {
		if (sibling->pmu == leader->pmu && reads_group(sibling))
			set_read_size(sibling, fail);
	}
}

/* Hotplug takes an event out of its group. If it does not lead itself, its leader may be freed. */
static bool has_leader(struct perf_event *event)
{
	return READ_ONCE(event->group_leader) == event ||
	       (READ_ONCE(event->attach_state) & PERF_ATTACH_GROUP);
}

/* Returns false if the context's mutex is taken. Its holder may be waiting for one of ours. */
static bool follow_group(struct perf_event *event)
{
	struct perf_event_context *ctx;

	guard(rcu)();

	ctx = READ_ONCE(event->ctx);
	if (!ctx)
		return true;
	if (!mutex_trylock(&ctx->mutex))
		return false;

	if (event->ctx == ctx && has_leader(event))
		set_group_read_size(event->group_leader);
	else if (event->ctx == ctx && must_fail(cqm_fd_of(event)))
		set_read_size(event, true);
	mutex_unlock(&ctx->mutex);

	return true;
}

/* As cqm_fd_fail_again(), and for the reads of its group too. Needs cqm_fds_mutex. */
void cqm_fd_fail_now(struct cqm_fd *fd)
{
	/* A reader holds the mutex for microseconds. Leave any other holder to the worker. */
	unsigned long deadline = jiffies + HZ / 10;

	cqm_fd_fail_again(fd);

	/* Without a leader it could not get its true size back. */
	if (fd->ce.ended && !has_leader(fd->ce.event))
		return;

	while (!follow_group(fd->ce.event) && time_before(jiffies, deadline))
		usleep_range(50, 100);
}

/* An event that an exec has removed must stay as it is, or it could be given a sibling. */
static bool may_end(struct perf_event *event)
{
	int state = READ_ONCE(event->state);

	if (state == PERF_EVENT_STATE_EXIT)
		return READ_ONCE(event->attach_state) & PERF_ATTACH_GROUP;

	return state > PERF_EVENT_STATE_ERROR;
}

/* Drops cqm_fds_mutex for a while, as the core may close an fd with a context's mutex held. */
static void enter_error_state(struct cqm_fd *fd)
{
	struct perf_event *event = fd->ce.event;
	struct perf_event_context *ctx;

	in_use = fd;
	mutex_unlock(&cqm_fds_mutex);

	perf_event_disable(event);

	scoped_guard(rcu) {
		ctx = READ_ONCE(event->ctx);
		raw_spin_lock_irq(&ctx->lock);
		if (event->ctx == ctx && event->state <= PERF_EVENT_STATE_OFF && may_end(event))
			WRITE_ONCE(event->state, PERF_EVENT_STATE_ERROR);
		raw_spin_unlock_irq(&ctx->lock);
	}

	mutex_lock(&cqm_fds_mutex);
	WRITE_ONCE(in_use, NULL);
	/* Pairs with the waiter's, between queueing itself and looking. */
	smp_mb();
	wake_up_var(&in_use);
}

/* Give the cause in the log and in the status file, once for each fd. */
static void report(struct cqm_fd *fd)
{
	if (READ_ONCE(fd->failure) && !fd->ended)
		end_with_others(fd);

	if (READ_ONCE(fd->too_wide) && !fd->was_too_wide) {
		fd->was_too_wide = true;
		nr_too_wide++;
	}
}

/* The worker must have done with @fd, which is closing. This may drop cqm_fds_mutex. */
void cqm_fd_closing(struct cqm_fd *fd)
{
	/* A read may have failed since its last round. */
	report(fd);

	while (in_use == fd) {
		mutex_unlock(&cqm_fds_mutex);
		wait_var_event(&in_use, READ_ONCE(in_use) != fd);
		mutex_lock(&cqm_fds_mutex);
	}
}

/* Make the core fail the reads of @fd, or cease to, as it has been judged. For the worker. */
void cqm_fd_enforce(struct cqm_fd *fd)
{
	struct perf_event *event = fd->ce.event;

	report(fd);

	if (reads_group(event)) {
		follow_group(event);
	} else {
		set_read_size(event, must_fail(fd));
		/* An interrupt that has failed it meanwhile must not be undone. */
		smp_mb();
		if (must_fail(fd))
			set_read_size(event, true);
	}

	if (fd->ended && READ_ONCE(event->ctx) && may_end(event))
		enter_error_state(fd);
}

/* A line for the status file. */
int cqm_failures_show(char *buf, int at)
{
	int i, start = at;

	at += sysfs_emit_at(buf, at, "failed_events too_wide=%lu", READ_ONCE(nr_too_wide));
	for (i = CQM_NO_FAILURE + 1; i < CQM_NR_FAILURES; i++)
		at += sysfs_emit_at(buf, at, " %s=%lu", failures[i].key, READ_ONCE(nr_failed[i]));

	return at + sysfs_emit_at(buf, at, "\n") - start;
}
