// SPDX-License-Identifier: GPL-2.0
/*
 * Which monitor and which set a new fd belongs to.
 *
 * A set has one place for each CPU or thread. A new fd takes its place in the
 * oldest set of the same kind where that is free, or else starts a set.
 */

#include <linux/bitfield.h>
#include <linux/hashtable.h>
#include <linux/pid.h>
#include <linux/sched/signal.h>
#include <linux/slab.h>

#include "set.h"

/* Under cqm_mutex. */
static DEFINE_HASHTABLE(places, 10);

static unsigned long place_hash(struct cqm_set *set, struct cqm_event *ce)
{
	return (unsigned long)set + (unsigned long)ce->event->hw.target + ce->cpu;
}

/* An event that has ended leaves its place to one that is opened when the CPU is back. */
static bool place_taken(struct cqm_set *set, struct cqm_event *ce)
{
	struct cqm_event *other;

	hash_for_each_possible(places, other, place, place_hash(set, ce)) {
		if (other->set == set && !other->ended && other->cpu == ce->cpu &&
		    other->event->hw.target == ce->event->hw.target)
			return true;
	}

	return false;
}

static struct cqm_l3 *event_l3(struct perf_event *event)
{
	return event->hw.target ? NULL : per_cpu(cqm_home, event->cpu)->l3;
}

/* On tasks and CPUs, the number has chosen the monitor already. */
static u32 event_name(struct perf_event *event)
{
	return FIELD_GET(CQM_CONFIG_MERGE, event->attr.config);
}

static bool set_fits(struct cqm_set *set, struct perf_event *event)
{
	return set->opener == task_tgid(current) && set->l3 == event_l3(event) &&
	       set->evt == cqm_evt_of(event) &&
	       cqm_same_l3s(set->filter, cqm_event_filter(event)) &&
	       set->name == event_name(event);
}

/* A merged monitor is one set of CPUs or threads: a second place needs a second monitor. */
static bool merged_usable(struct cqm_monitor *m, void *arg)
{
	struct cqm_event *ce = arg;
	struct cqm_set *set;

	list_for_each_entry(set, &m->sets, node) {
		if (set_fits(set, ce->event) && place_taken(set, ce))
			return false;
	}

	return true;
}

static bool task_usable(struct cqm_monitor *m, void *arg)
{
	return !READ_ONCE(m->forked);
}

static struct cqm_set *set_get(struct cqm_monitor *m, struct cqm_event *ce)
{
	bool alone = m->target.kind == CQM_TASK || m->target.cpu >= 0;
	struct perf_event *event = ce->event;
	struct cqm_set *set;

	if (!alone) {
		list_for_each_entry(set, &m->sets, node) {
			if (set->nr_live && !set->error &&
			    set_fits(set, event) && !place_taken(set, ce))
				return set;
		}
	}

	set = kzalloc_obj(*set);
	if (!set)
		return NULL;

	INIT_LIST_HEAD(&set->members);
	set->opener = alone ? NULL : get_pid(task_tgid(current));
	set->l3 = event_l3(event);
	set->filter = cqm_event_filter(event);
	set->name = event_name(event);
	set->evt = cqm_evt_of(event);
	set->counter = cqm_counter_of(set->evt);
	list_add_tail(&set->node, &m->sets);

	return set;
}

static unsigned int user_flags(struct cqm_event *ce)
{
	return cqm_is_plain(cqm_evt_of(ce->event)) ? CQM_ASKS : 0;
}

/* Put @ce, which is not counting yet, on a monitor of @target. */
int cqm_set_join(struct cqm_event *ce, const struct cqm_target *target)
{
	bool (*usable)(struct cqm_monitor *m, void *arg) = NULL;
	struct cqm_monitor *m;
	struct cqm_set *set;
	int err;

	err = cqm_target_check(target);
	if (err)
		return err;

	if (target->kind == CQM_TASK)
		usable = task_usable;
	else if (target->kind == CQM_MERGED_TASKS || target->kind == CQM_MERGED_CPUS)
		usable = merged_usable;

	m = cqm_monitor_get(target, user_flags(ce), usable, ce);
	if (IS_ERR(m))
		return PTR_ERR(m);

	scoped_guard(mutex, &m->mutex) {
		set = set_get(m, ce);
		if (!set)
			break;

		ce->monitor = m;
		ce->task_tag.ident = &m->ident;
		ce->tag.ident = &m->ident;
		ce->tag.group = CQM_NO_BASE;
		ce->set = set;
		list_add_tail(&ce->node, &set->members);
		hash_add(places, &ce->place, place_hash(set, ce));
		set->nr_live++;
		if (!set->reporter)
			set->reporter = ce;
		ce->reads = set->reporter->reads;
	}

	if (!set) {
		cqm_monitor_put(m, user_flags(ce));
		return -ENOMEM;
	}

	return 0;
}

/* Could @other take all who stay in @leaver's set? */
static bool has_room(struct cqm_set *other, struct cqm_event *leaver)
{
	struct cqm_event *ce;

	list_for_each_entry(ce, &leaver->set->members, node) {
		if (ce != leaver && !ce->ended && place_taken(other, ce))
			return false;
	}

	return true;
}

/*
 * A new set of fds fills the free places of an old one, and starts a set for
 * the rest. When the old fds close, the two sets are one set and would report
 * its value twice. Find the other half, if @leaver was all that kept them apart.
 */
static struct cqm_set *find_other_half(struct cqm_event *leaver)
{
	struct cqm_set *other, *set = leaver->set;

	if (set->nr_live == !leaver->ended || set->error)
		return NULL;

	list_for_each_entry(other, &leaver->monitor->sets, node) {
		if (other != set && other->nr_live && !other->error &&
		    other->opener == set->opener && other->l3 == set->l3 &&
		    other->evt == set->evt && cqm_same_l3s(other->filter, set->filter) &&
		    other->name == set->name && has_room(other, leaver))
			return other;
	}

	return NULL;
}

static void set_dissolve(struct cqm_set *set, struct cqm_set *half)
{
	struct cqm_event *ce, *next;

	list_for_each_entry_safe(ce, next, &set->members, node) {
		cqm_event_move(ce, half);
		hash_del(&ce->place);
		hash_add(places, &ce->place, place_hash(half, ce));
	}
}

/* Bytes that @ce has not reported yet go to the next reporter of its own set. */
void cqm_set_leave(struct cqm_event *ce)
{
	struct cqm_monitor *m = ce->monitor;
	struct cqm_set *set = ce->set;

	lockdep_assert_held(&cqm_mutex);

	if (m->target.kind == CQM_MERGED_CPUS)
		cqm_tag_cpu(&ce->tag, ce->cpu, false, 0);

	scoped_guard(mutex, &m->mutex) {
		struct cqm_set *half = find_other_half(ce);
		/* If only @ce's own set has members that count on, the unread bytes are theirs. */
		bool own = half && !half->nr_on && set->nr_on > cqm_event_is_on(ce);

		if (half && !own)
			cqm_event_settle(ce);

		list_del_init(&ce->node);
		hash_del(&ce->place);
		cqm_event_stop(ce);

		if (own)
			cqm_event_settle(ce);
		if (half)
			set_dissolve(set, half);

		if (list_empty(&set->members)) {
			list_del(&set->node);
			put_pid(set->opener);
			kfree(set);
		}
	}

	cqm_monitor_put(m, user_flags(ce));
}
