// SPDX-License-Identifier: GPL-2.0
/*
 * Which monitor and which team a new fd belongs to.
 */

#include <linux/bitfield.h>
#include <linux/hashtable.h>
#include <linux/pid.h>
#include <linux/sched/signal.h>
#include <linux/slab.h>

#include "event.h"

/* Under cqm_mutex. */
static DEFINE_HASHTABLE(seats, 10);

static unsigned long seat_hash(struct cqm_team *team, struct cqm_event *ce)
{
	return (unsigned long)team + (unsigned long)ce->event->hw.target + ce->cpu;
}

/* An event that has ended leaves its seat to one that is opened when the CPU is back. */
static bool seat_taken(struct cqm_team *team, struct cqm_event *ce)
{
	struct cqm_event *other;

	hash_for_each_possible(seats, other, seat, seat_hash(team, ce)) {
		if (other->team == team && !other->ended && other->cpu == ce->cpu &&
		    other->event->hw.target == ce->event->hw.target)
			return true;
	}

	return false;
}

static struct cqm_l3 *event_l3(struct perf_event *event)
{
	return event->hw.target ? NULL : per_cpu(cqm_home, event->cpu)->l3;
}

static bool team_fits(struct cqm_team *team, struct perf_event *event)
{
	return team->opener == task_tgid(current) && team->l3 == event_l3(event) &&
	       team->evt == FIELD_GET(CQM_CONFIG_EVENT, event->attr.config) &&
	       team->l3_mask == event->attr.config1;
}

/* A merged monitor is one set of CPUs or threads: a second seat needs a second monitor. */
static bool merged_usable(struct cqm_monitor *m, void *arg)
{
	struct cqm_event *ce = arg;
	struct cqm_team *team;

	list_for_each_entry(team, &m->teams, node) {
		if (team_fits(team, ce->event) && seat_taken(team, ce))
			return false;
	}

	return true;
}

static bool task_usable(struct cqm_monitor *m, void *arg)
{
	return !READ_ONCE(m->forked);
}

static struct cqm_team *team_get(struct cqm_monitor *m, struct cqm_event *ce)
{
	bool alone = m->target.kind == CQM_TASK || m->target.cpu >= 0;
	struct perf_event *event = ce->event;
	struct cqm_team *team;

	if (!alone) {
		list_for_each_entry(team, &m->teams, node) {
			if (team->nr_live && !team->error &&
			    team_fits(team, event) && !seat_taken(team, ce))
				return team;
		}
	}

	team = kzalloc_obj(*team);
	if (!team)
		return NULL;

	INIT_LIST_HEAD(&team->members);
	team->opener = alone ? NULL : get_pid(task_tgid(current));
	team->l3 = event_l3(event);
	team->l3_mask = event->attr.config1;
	team->evt = FIELD_GET(CQM_CONFIG_EVENT, event->attr.config);
	team->counter = cqm_counter_of(team->evt);
	list_add_tail(&team->node, &m->teams);

	return team;
}

static unsigned int user_flags(struct cqm_event *ce)
{
	return FIELD_GET(CQM_CONFIG_EVENT, ce->event->attr.config) == CQM_OCCUPANCY ? CQM_ASKS : 0;
}

/* Put @ce, which is not counting yet, on a monitor of @target. */
int cqm_team_join(struct cqm_event *ce, const struct cqm_target *target)
{
	bool (*usable)(struct cqm_monitor *m, void *arg) = NULL;
	u64 evt = FIELD_GET(CQM_CONFIG_EVENT, ce->event->attr.config);
	struct cqm_monitor *m;
	struct cqm_team *team;
	int err;

	err = cqm_target_check(target, BIT(cqm_counter_of(evt)));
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
		team = team_get(m, ce);
		if (!team)
			break;

		ce->monitor = m;
		ce->tag.monitor = m;
		ce->team = team;
		list_add_tail(&ce->node, &team->members);
		hash_add(seats, &ce->seat, seat_hash(team, ce));
		team->nr_live++;
		if (!team->reporter)
			team->reporter = ce;
	}

	if (!team) {
		cqm_monitor_put(m, user_flags(ce));
		return -ENOMEM;
	}

	return 0;
}

/* Could @other take all who stay in @leaver's team? */
static bool has_room(struct cqm_team *other, struct cqm_event *leaver)
{
	struct cqm_event *ce;

	list_for_each_entry(ce, &leaver->team->members, node) {
		if (ce != leaver && !ce->ended && seat_taken(other, ce))
			return false;
	}

	return true;
}

/*
 * A new set of fds fills the vacant seats of an old one, and starts a team for
 * the rest. When the old fds close, the two teams are one set and would report
 * its value twice. Find the other half, if @leaver was all that kept them apart.
 */
static struct cqm_team *team_heir(struct cqm_event *leaver)
{
	struct cqm_team *other, *team = leaver->team;

	if (team->nr_live == !leaver->ended || team->error)
		return NULL;

	list_for_each_entry(other, &leaver->monitor->teams, node) {
		if (other != team && other->nr_live && !other->error &&
		    other->opener == team->opener && other->l3 == team->l3 &&
		    other->evt == team->evt && other->l3_mask == team->l3_mask &&
		    has_room(other, leaver))
			return other;
	}

	return NULL;
}

static void team_dissolve(struct cqm_team *team, struct cqm_team *heir)
{
	struct cqm_event *ce, *next;

	list_for_each_entry_safe(ce, next, &team->members, node) {
		cqm_event_move(ce, heir);
		hash_del(&ce->seat);
		hash_add(seats, &ce->seat, seat_hash(heir, ce));
	}
}

/* Bytes that @ce has not reported yet go to the next reporter of its own set. */
void cqm_team_leave(struct cqm_event *ce)
{
	struct cqm_monitor *m = ce->monitor;
	struct cqm_team *team = ce->team;

	lockdep_assert_held(&cqm_mutex);

	if (m->target.kind == CQM_MERGED_CPUS)
		cqm_tag_cpu(&ce->tag, ce->cpu, false);

	scoped_guard(mutex, &m->mutex) {
		struct cqm_team *heir = team_heir(ce);
		/* Those who count on while the heir does not are of @ce's own set. */
		bool own = heir && !heir->nr_on && team->nr_on > cqm_event_is_on(ce);

		if (heir && !own)
			cqm_event_settle(ce);

		list_del_init(&ce->node);
		hash_del(&ce->seat);
		cqm_event_quit(ce);

		if (own)
			cqm_event_settle(ce);
		if (heir)
			team_dissolve(team, heir);

		if (list_empty(&team->members)) {
			list_del(&team->node);
			put_pid(team->opener);
			kfree(team);
		}
	}

	cqm_monitor_put(m, user_flags(ce));
}
