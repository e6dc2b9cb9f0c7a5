// SPDX-License-Identifier: GPL-2.0
/*
 * A workload is held against its own past. Its good times in an L3 are the remembered
 * refreshes at which it held about its most. It is hurt while
 *
 *  - it surely holds less than that, and
 *  - it moves at least twice as many bytes for each CPU-second as it did then.
 *
 * More work moves more bytes, but not more for each CPU-second. A workload that streams
 * loses cache to a second one, but missed every time already. Neither is hurt.
 *
 * A hurt workload is a victim of the one that has gained most in that L3 since its last
 * good time, unless that is hurt too. Its good times are kept for as long as it is hurt.
 */
#include <stdlib.h>

#include "sample.h"
#include "tree.h"
#include "victims.h"
#include "workloads.h"

/* The last few refreshes are remembered, and for a slow onset, one in so many before. */
#define NR_RECENT	4
#define NR_OLD		8
#define OLD_EVERY	16
#define NR_SLOTS	(NR_RECENT + NR_OLD)

/* Occupancy is a number to within 10%, so a smaller loss is none. */
#define ABOUT_AS_MUCH	0.9
#define MISSES_MORE	2
/* A mark comes after this many refreshes at work in a row, and goes after as many. */
#define STREAK		2
/* Cache that has gone to many, a little to each, has no culprit. */
#define LEAST_OF_LOSS	0.25
/* With less CPU time than this in an interval, a workload sleeps, and its misses say nothing. */
#define LEAST_CPU	NSEC_PER_MSEC

#define UNKNOWN		(-1.0f)

struct past {
	/* A slot stands for the same refresh in every workload. */
	float held[NR_SLOTS];
	float misses[NR_SLOTS];	/* bytes for each CPU-second, or UNKNOWN */
	float last_held, last_misses;	/* when it was last at work */

	s64 good_held;
	float good_misses;
	int good_slot;
	int hurt;		/* refreshes; a streak lasts until it is seen to have recovered */
	int well;		/* refreshes since it was last hurt, up to a streak */

	u64 culprit_id;
	s64 culprit_held;	/* before it gained */
	bool has_culprit;
};

struct harm *harms;
int nr_harms;

static unsigned long refreshes, slot_times[NR_SLOTS];

static struct figure held_by(const struct cgroup *workload, int l3)
{
	return sample_figure(workload, WORKLOAD, l3, OCCUPANCY);
}

static float misses_of(const struct cgroup *workload, int l3)
{
	struct figure rate = sample_figure(workload, WORKLOAD, l3, TOTAL);
	struct figure cpu = sample_figure(workload, WORKLOAD, l3, CPU);

	if (workload->nr_nested || rate.fault || rate.estimated || cpu.fault ||
	    workload->cpu.gain < LEAST_CPU || !cpu.best)
		return UNKNOWN;
	return (double)rate.best * NSEC_PER_SEC / cpu.best;
}

static int compare_floats(const void *a, const void *b)
{
	return (*(const float *)a > *(const float *)b) - (*(const float *)a < *(const float *)b);
}

/* False if it has had none at work */
static bool find_good_times(struct past *past)
{
	float most = 0, misses[NR_SLOTS];
	int nr = 0;

	for (int slot = 0; slot < NR_SLOTS; slot++)
		if (past->misses[slot] != UNKNOWN)
			most = max(most, past->held[slot]);
	for (int slot = 0; slot < NR_SLOTS; slot++) {
		if (past->misses[slot] == UNKNOWN || past->held[slot] < ABOUT_AS_MUCH * most)
			continue;
		if (!nr || slot_times[slot] > slot_times[past->good_slot])
			past->good_slot = slot;
		misses[nr++] = past->misses[slot];
	}
	if (!nr)
		return false;
	/* The median, as the interval in which it filled the cache had many misses too. */
	qsort(misses, nr, sizeof(*misses), compare_floats);
	past->good_misses = misses[(nr - 1) / 2];
	past->good_held = most;
	return true;
}

static bool has_lost(const struct past *past, struct figure held)
{
	return held.max < ABOUT_AS_MUCH * past->good_held &&
	       held.max < past->good_held - pmu.tolerance;
}

static bool misses_more(const struct cgroup *workload, const struct past *past, float misses)
{
	double cpu_seconds = (double)workload->cpu.gain / NSEC_PER_SEC;

	return misses != UNKNOWN && misses >= MISSES_MORE * past->good_misses &&
	       (misses - past->good_misses) * cpu_seconds > pmu.tolerance;
}

static void judge(const struct cgroup *workload, int l3, struct past *past)
{
	struct figure held = held_by(workload, l3);
	float misses = misses_of(workload, l3);

	if (held.fault || (!past->hurt && !find_good_times(past)))
		return;
	if (has_lost(past, held) && misses_more(workload, past, misses)) {
		past->hurt = min(past->hurt + 1, STREAK + 1);
		past->well = 0;
		return;
	}
	past->well = min(past->well + 1, STREAK);
	/* One that sleeps loses its mark, but has not recovered. */
	if (misses == UNKNOWN && has_lost(past, held))
		return;
	if (past->hurt < STREAK || past->well == STREAK) {
		past->hurt = 0;
		past->has_culprit = false;
	}
}

static s64 held_then(const struct cgroup *workload, int l3, int slot)
{
	return workload->l3s[l3].past ? workload->l3s[l3].past->held[slot] : 0;
}

static bool could_be_culprit(const struct cgroup *workload, int l3, s64 held_before)
{
	const struct past *past = workload->l3s[l3].past;
	struct figure held;

	if (!is_workload(workload) || !past || past->hurt)
		return false;
	held = held_by(workload, l3);
	return !held.fault && held.min > held_before + pmu.tolerance;
}

static struct cgroup *find_culprit(const struct cgroup *victim, int l3, struct past *past)
{
	struct cgroup *culprit = past->has_culprit ? tree_find(past->culprit_id) : NULL;
	s64 most = LEAST_OF_LOSS * (past->good_held - held_by(victim, l3).max);
	/* For a culprit that takes over from another, as a pod does that is made again */
	int slot = past->hurt > STREAK ? (int)(refreshes % NR_RECENT) : past->good_slot;

	if (culprit && could_be_culprit(culprit, l3, past->culprit_held))
		return culprit;
	culprit = NULL;
	for (int i = 0; i < tree.nr; i++) {
		struct cgroup *other = tree.all[i];
		s64 before = held_then(other, l3, slot);

		if (!could_be_culprit(other, l3, before) || held_by(other, l3).min - before < most)
			continue;
		most = held_by(other, l3).min - before;
		culprit = other;
		past->culprit_id = other->id;
		past->culprit_held = before;
		past->has_culprit = true;
	}
	return culprit;
}

/* False once it has held too little to measure for as long as is remembered */
static bool remember(const struct cgroup *workload, int l3, struct past *past, int slot)
{
	struct figure held = held_by(workload, l3);
	float misses = misses_of(workload, l3);
	bool matters = past->hurt;

	if (misses != UNKNOWN) {
		past->last_held = held.min;
		past->last_misses = misses;
	} else if (held.min >= ABOUT_AS_MUCH * past->last_held) {
		/* It sleeps, and has kept its lines. */
		misses = past->last_misses;
	}
	if (!held.fault) {
		past->held[slot] = held.min;
		past->misses[slot] = past->hurt ? UNKNOWN : misses;
	}
	for (slot = 0; slot < NR_SLOTS; slot++)
		matters |= past->held[slot] > pmu.tolerance;
	return matters;
}

static struct past *new_past(void)
{
	struct past *past = need(calloc(1, sizeof(*past)));

	for (int slot = 0; slot < NR_SLOTS; slot++)
		past->misses[slot] = UNKNOWN;
	past->last_misses = UNKNOWN;
	return past;
}

static void remember_all(struct cgroup **holders, int slot)
{
	struct cgroup *workload;

	slot_times[slot] = refreshes;
	for_each_cgroup(workload, holders) {
		for (int l3 = 0; l3 < pmu.nr_l3s; l3++) {
			struct past **past = &workload->l3s[l3].past;

			if (*past && !remember(workload, l3, *past, slot)) {
				free(*past);
				*past = NULL;
			}
		}
	}
}

/* False if it has no past in any L3 */
static bool judge_everywhere(struct cgroup *workload)
{
	bool holds = false;

	workload->hurt = false;
	for (int l3 = 0; l3 < pmu.nr_l3s; l3++) {
		struct tally *tally = &workload->l3s[l3];

		if (!tally->past && tally->occupancy.min > pmu.tolerance &&
		    held_by(workload, l3).min > pmu.tolerance)
			tally->past = new_past();
		if (tally->past) {
			judge(workload, l3, tally->past);
			workload->hurt |= tally->past->hurt;
			holds = true;
		}
	}
	return holds;
}

void victims_update(void)
{
	struct cgroup **holders = NULL, *workload;
	int nr = 0;

	refreshes++;
	nr_harms = 0;
	for (int i = 0; i < tree.nr; i++)
		if (tree.all[i]->workload == tree.all[i] && !tree.all[i]->gone &&
		    judge_everywhere(tree.all[i]))
			append(holders, nr) = tree.all[i];
	append(holders, nr) = NULL;

	for_each_cgroup(workload, holders) {
		for (int l3 = 0; l3 < pmu.nr_l3s && workload->hurt; l3++) {
			struct past *past = workload->l3s[l3].past;
			struct cgroup *culprit;

			if (!past || past->hurt < STREAK || past->well == STREAK)
				continue;
			culprit = find_culprit(workload, l3, past);
			if (culprit)
				append(harms, nr_harms) =
					(struct harm){ workload, culprit, l3, past->good_held };
		}
	}

	remember_all(holders, refreshes % NR_RECENT);
	if (refreshes % OLD_EVERY == 0)
		remember_all(holders, NR_RECENT + refreshes / OLD_EVERY % NR_OLD);
	free(holders);
}

const struct harm *harm_to(const struct cgroup *workload, int l3)
{
	for (int i = 0; i < nr_harms; i++)
		if (harms[i].victim == workload && (l3 == ALL_L3S || l3 == harms[i].l3))
			return &harms[i];
	return NULL;
}

const struct harm *harm_by(const struct cgroup *workload, int l3)
{
	for (int i = 0; i < nr_harms; i++)
		if (harms[i].culprit == workload && (l3 == ALL_L3S || l3 == harms[i].l3))
			return &harms[i];
	return NULL;
}
