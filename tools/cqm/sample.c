// SPDX-License-Identifier: GPL-2.0
/*
 * The kernel counts a cgroup with its descendants. Its own tasks have what is
 * left when the children are taken off, but the counts move on while they are
 * read one by one. So a parent is read before its children and again after them.
 * What it gained in between is the overlap, and makes its own figures a range.
 */
#include <stdlib.h>

#include "files.h"
#include "module.h"
#include "reading.h"
#include "sample.h"
#include "tree.h"
#include "workloads.h"

/* A task can be born into a cgroup with no sign, so a parent is checked every so often. */
#define LOOK_FOR_TASKS_EVERY	16

struct sample sample;

static struct figure occupancy_of(const struct reading *reading)
{
	return (struct figure){
		.min	= reading->value[EVENT_LLC_MIN],
		.max	= reading->value[EVENT_LLC_MAX],
		.best	= reading->value[EVENT_LLC_MIN],
		.fault	= reading_fault(reading, EVENT_LLC_MIN) ?:
			  reading_fault(reading, EVENT_LLC_MAX),
		.wide	= !reading_has(reading, KEY_LLC),
	};
}

/* The kernel has counted a newborn cgroup from zero, so its first reading is a gain. */
static struct counter new_counter(const struct cgroup *cgroup)
{
	return (struct counter){ .fault = cgroup->newborn ? FAULT_NONE : FAULT_PENDING };
}

static void count(struct counter *counter, s64 value, enum fault fault)
{
	counter->gain = value - counter->value;
	if (fault || counter->fault)
		counter->gain_fault = fault ?: FAULT_PENDING;
	else
		counter->gain_fault = counter->gain < 0 ? FAULT_RESTARTED : FAULT_NONE;
	counter->value = value;
	counter->fault = fault;
	counter->old_overlap = counter->overlap;
	counter->overlap = 0;
}

static void count_again(struct counter *counter, s64 value, enum fault fault)
{
	if (!fault && !counter->fault && value > counter->value)
		counter->overlap = value - counter->value;
}

static enum fault total_fault(const struct reading *reading)
{
	return reading_fault(reading, EVENT_TOTAL) ?: reading_fault(reading, EVENT_TOTAL_MIN) ?:
	       reading_fault(reading, EVENT_TOTAL_MAX);
}

static void count_traffic(struct tally *tally, const struct reading *reading)
{
	const s64 *value = reading->value;

	count(&tally->total, value[EVENT_TOTAL], total_fault(reading));
	count(&tally->local, value[EVENT_LOCAL], reading_fault(reading, EVENT_LOCAL));
	tally->least_gain = value[EVENT_TOTAL_MIN] - tally->least;
	tally->most_gain = value[EVENT_TOTAL_MAX] - tally->most;
	tally->least = value[EVENT_TOTAL_MIN];
	tally->most = value[EVENT_TOTAL_MAX];
	tally->local_is_plain = reading_has(reading, KEY_LOCAL);

	if (!reading_has(reading, KEY_LOSSES))
		return;
	if (value[KEY_LOSSES] > tally->losses) {
		tally->total.gain_fault = tally->total.gain_fault ?: FAULT_LOST;
		tally->local.gain_fault = tally->local.gain_fault ?: FAULT_LOST;
	}
	tally->losses = value[KEY_LOSSES];
}

/* Give it a tally for each L3. */
static void add_tallies(struct cgroup *cgroup)
{
	for (; cgroup->nr_l3s < pmu.nr_l3s; cgroup->nr_l3s++) {
		cgroup->l3s = grow(cgroup->l3s, cgroup->nr_l3s, sizeof(*cgroup->l3s));
		cgroup->l3s[cgroup->nr_l3s] = (struct tally){
			.total = new_counter(cgroup), .local = new_counter(cgroup),
		};
	}
}

/* See victims.c. The first sample cannot tell yet who holds what. */
static bool could_be_victim(const struct cgroup *cgroup, s64 last_sample)
{
	bool holds = !last_sample;

	for (int l3 = 0; l3 < cgroup->nr_l3s; l3++)
		holds |= cgroup->l3s[l3].occupancy.min > pmu.tolerance || cgroup->l3s[l3].past;
	return holds && cgroup->workload == cgroup && !cgroup->nr_nested;
}

static void read_before_children(struct cgroup *cgroup, bool cpu_time, s64 last_sample)
{
	const struct reading *readings = readings_of(cgroup);
	enum fault cpu_fault = FAULT_PENDING;
	s64 now = now_ns(), ns = 0;

	cgroup->per_second = (double)NSEC_PER_SEC / (now - (cgroup->read_at ?: last_sample));
	if (!cgroup->read_at)
		cgroup->cpu = new_counter(cgroup);
	cgroup->fresh = true;
	cgroup->read_at = now;

	add_tallies(cgroup);
	for (int l3 = 0; l3 < cgroup->nr_l3s; l3++) {
		const struct reading *reading = &readings[l3];
		struct tally *tally = &cgroup->l3s[l3];

		tally->occupancy = occupancy_of(reading);
		tally->occupancy_after = tally->occupancy;
		count_traffic(tally, reading);
		cgroup->fresh &= !tally->has_run;
		tally->has_run |= tally->occupancy.max || tally->most || tally->local.value;
	}
	if ((cpu_time && !cgroup->skip_cpu) || could_be_victim(cgroup, last_sample))
		cpu_fault = files_read_cpu_time(cgroup, &ns);
	count(&cgroup->cpu, ns, cpu_fault);
	cgroup->newborn = false;
}

static void read_after_children(struct cgroup *cgroup)
{
	const struct reading *readings = readings_of(cgroup);
	s64 ns;

	for (int l3 = 0; l3 < cgroup->nr_l3s; l3++) {
		const struct reading *again = &readings[l3];
		struct tally *tally = &cgroup->l3s[l3];

		tally->occupancy_after = occupancy_of(again);
		count_again(&tally->total, again->value[EVENT_TOTAL], total_fault(again));
		count_again(&tally->local, again->value[EVENT_LOCAL],
			    reading_fault(again, EVENT_LOCAL));
	}
	if (!cgroup->cpu.fault && !files_read_cpu_time(cgroup, &ns))
		count_again(&cgroup->cpu, ns, FAULT_NONE);
}

static void read_cgroup(struct cgroup *cgroup, bool cpu_time, s64 last_sample)
{
	struct cgroup *child;

	read_before_children(cgroup, cpu_time, last_sample);
	for_each_child(child, cgroup)
		read_cgroup(child, cpu_time, last_sample);
	if (cgroup->nr_children)
		read_after_children(cgroup);
}

static void distrust_gains(struct cgroup *cgroup)
{
	for (struct tally *tally = cgroup->l3s; tally < cgroup->l3s + cgroup->nr_l3s; tally++) {
		tally->total.gain_fault = tally->total.gain_fault ?: FAULT_RESTARTED;
		tally->local.gain_fault = tally->local.gain_fault ?: FAULT_RESTARTED;
	}
}

static bool has_threads(const struct cgroup *cgroup)
{
	struct pids threads = files_read_threads(cgroup->relative, false);

	free(threads.pid);
	return threads.nr || threads.hidden;
}

/*
 * Under busy children, what is left of a parent is only known to be between 0 and much.
 * Most parents never have a task, and then it is 0. One that is new to us is vacant
 * if it has no task, and stops when one may have entered or the figures show one.
 * It is vacant again when it has no task and the figures show that nothing is left.
 */
static void judge_vacancy(struct cgroup *cgroup, unsigned int samples)
{
	bool was_vacant = cgroup->fresh || cgroup->vacant, entered = cgroup->entered;
	bool look = cgroup->fresh && !cgroup->vacant;
	struct figure held, rate;

	cgroup->vacant = false;
	cgroup->entered = false;
	if (!cgroup->nr_children || entered)
		return;
	held = sample_figure(cgroup, OWN_TASKS, ALL_L3S, OCCUPANCY);
	rate = sample_figure(cgroup, OWN_TASKS, ALL_L3S, TOTAL);
	if (rate.fault)
		rate = exactly(0);
	if (held.fault || (was_vacant ? held.min : held.max) > pmu.tolerance ||
	    (was_vacant ? rate.min : rate.max) > pmu.tolerance * cgroup->per_second)
		return;
	look |= cgroup->watch < 0 || (samples + cgroup->id) % LOOK_FOR_TASKS_EVERY == 0;
	cgroup->vacant = look ? !has_threads(cgroup) : was_vacant;
}

void sample_take(bool cpu_time)
{
	s64 last_sample = tree.top->read_at;
	static unsigned int samples;

	if (module_resume())
		for (int i = 0; i < tree.nr; i++)
			cgroup_forget_counts(tree.all[i]);

	clock_gettime(CLOCK_REALTIME, &sample.time);
	read_cgroup(tree.top, cpu_time, last_sample);
	if (tree.top->gone)
		die("the cgroup %s was removed; watch its parent to outlast it", tree.top->path);
	sample.interval = last_sample ? tree.top->read_at - last_sample : 0;

	tree_listen();
	for (int i = 0; i < tree.nr; i++) {
		struct cgroup *cgroup = tree.all[i];

		/* An L3 may have come online in the middle. */
		add_tallies(cgroup);
		if (cgroup->restarts) {
			distrust_gains(cgroup);
			cgroup->restarts--;
		}
	}
	samples++;
	for (int i = 0; i < tree.nr; i++)
		judge_vacancy(tree.all[i], samples);
}

/* What was gained in the last interval */
struct gain {
	s64 amount;
	s64 less, more;		/* how far the order of the reads can have put it off */
	s64 least, most;	/* the kernel's bounds for the total traffic */
	s64 total;		/* and its estimate */
	enum fault fault;
};

static inline struct gain gain_of(const struct cgroup *cgroup, int l3, enum metric metric)
{
	const struct tally *tally = &cgroup->l3s[l3];
	const struct counter *total = &tally->total, *local = &tally->local;
	const struct counter *counter = metric == CPU ? &cgroup->cpu :
					metric == LOCAL ? local : total;
	struct gain gain = {
		counter->gain, counter->old_overlap, counter->overlap, .fault = counter->gain_fault,
	};

	if (metric == REMOTE) {
		gain.amount -= local->gain;
		gain.less = llabs(gain.less - local->old_overlap);
		gain.more = llabs(gain.more - local->overlap);
		gain.fault = gain.fault ?: local->gain_fault;
	}
	if (metric != CPU) {
		gain.least = tally->least_gain;
		gain.most = tally->most_gain;
		gain.total = total->gain;
	}
	return gain;
}

/* Take off the gains of @others. Returns the fault of one that is not known. */
static enum fault take_off(struct gain *gain, struct cgroup **others, int l3, enum metric metric)
{
	enum fault fault = FAULT_NONE;
	const struct cgroup *child;

	for_each_cgroup(child, others) {
		struct gain theirs = gain_of(child, l3, metric);

		if (!theirs.fault) {
			gain->amount -= theirs.amount;
			gain->total -= theirs.total;
			gain->least -= theirs.most;
			gain->most -= theirs.least;
		} else if (!child->gone) {
			fault = theirs.fault;
		}
	}
	return fault;
}

static inline s64 not_negative(s64 value)
{
	return max_t(s64, value, 0);
}

static __always_inline void add_gain(struct gain *sum, const struct cgroup *cgroup,
				     struct cgroup **left_out, int l3, enum metric metric)
{
	struct gain gain = gain_of(cgroup, l3, metric);

	if (left_out) {
		/* All of what is left may be that cgroup's. */
		if (take_off(&gain, left_out, l3, metric))
			gain.less = max(gain.amount, gain.least);
		sum->less += gain.less;
		sum->more += gain.more;
	}
	sum->amount += gain.amount;
	sum->least += gain.least;
	sum->most += gain.most;
	sum->total += gain.total;
	sum->fault = sum->fault ?: gain.fault;
}

static __always_inline struct figure rate_of(const struct cgroup *cgroup,
					     struct cgroup **left_out, int l3, enum metric metric)
{
	int first = l3 == ALL_L3S ? 0 : l3, end = l3 == ALL_L3S ? cgroup->nr_l3s : l3 + 1;
	struct gain sum = {};
	struct figure rate;
	bool plain = true;
	s64 width;

	for (l3 = first; l3 < end; l3++) {
		add_gain(&sum, cgroup, left_out, l3, metric);
		plain &= cgroup->l3s[l3].local_is_plain;
	}
	/* Only the total has bounds. A part of it can be off by as much as they are apart. */
	width = sum.most - sum.least;
	if (metric != TOTAL) {
		sum.least = sum.amount - width;
		sum.most = sum.amount + width;
	}
	rate = (struct figure){
		.min	= not_negative(sum.least - sum.less),
		.max	= not_negative(sum.most + sum.more),
		.best	= not_negative(sum.amount - sum.less),
		.fault	= sum.fault,
	};
	if (metric != CPU) {
		rate.estimated = pmu.has[EVENT_TOTAL] ?
				 width && !traffic_is_certain(not_negative(sum.total), width) :
				 !plain;
		width = not_negative(sum.amount + sum.more) - rate.best;
		rate.wide = width && !traffic_is_certain(rate.best, width);
	}
	return figure_scaled(rate, cgroup->per_second);
}

/*
 * Lines pass from one child to another while they are read, and no sum of theirs was
 * ever true at once. But all together cannot have gained more than they moved meanwhile.
 */
static struct figure occupancy_without(const struct cgroup *cgroup, struct cgroup **others, int l3)
{
	const struct tally *tally = &cgroup->l3s[l3];
	struct figure before = tally->occupancy, after = tally->occupancy_after;
	s64 least = min(before.min, after.min) - tally->total.overlap;
	s64 most = max(before.max, after.max) + tally->total.overlap;
	const struct cgroup *other;

	for_each_cgroup(other, others) {
		struct figure theirs = other->l3s[l3].occupancy;

		if (!theirs.fault) {
			least -= theirs.max;
			most -= theirs.min;
		} else if (!other->gone) {
			least = 0;
		}
	}
	return occupancy_between(not_negative(least),
				 not_negative(min(most, max(before.max, after.max))),
				 before.fault ?: after.fault);
}

static __always_inline struct figure occupancy(const struct cgroup *cgroup,
					       struct cgroup **left_out, int l3)
{
	struct figure sum = {};

	if (l3 != ALL_L3S)
		return left_out ? occupancy_without(cgroup, left_out, l3) :
				  cgroup->l3s[l3].occupancy;
	for (l3 = 0; l3 < cgroup->nr_l3s; l3++)
		figure_add(&sum, left_out ? occupancy_without(cgroup, left_out, l3) :
					    cgroup->l3s[l3].occupancy);
	return sum;
}

static __always_inline struct figure cpu_use(const struct cgroup *cgroup, struct cgroup **left_out)
{
	/* It is not counted by L3, so it must be taken just once. */
	struct figure use = rate_of(cgroup, left_out, 0, CPU);

	use.wide = use.max - use.min > use.min / 20 + NSEC_PER_SEC / 100;
	return use;
}

static __always_inline struct figure figure_without(const struct cgroup *cgroup,
						    struct cgroup **left_out, int l3,
						    enum metric metric)
{
	switch (metric) {
	case OCCUPANCY:
		return occupancy(cgroup, left_out, l3);
	case TOTAL:
		return rate_of(cgroup, left_out, l3, TOTAL);
	case LOCAL:
		return rate_of(cgroup, left_out, l3, LOCAL);
	case REMOTE:
		return pmu.has_remote ? rate_of(cgroup, left_out, l3, REMOTE) :
					(struct figure){ .fault = FAULT_NO_EVENT };
	default:
		return cpu_use(cgroup, left_out);
	}
}

static bool has_no_tasks(const struct cgroup *cgroup, enum scope scope)
{
	return cgroup->vacant &&
	       (scope == OWN_TASKS || (scope == WORKLOAD && workload_is_vacant(cgroup)));
}

static noinline struct figure any_figure(const struct cgroup *cgroup, enum scope scope, int l3,
					 enum metric metric)
{
	struct cgroup **left_out = sample_left_out(cgroup, scope);

	if (cgroup->recorded)
		return sample_recorded(cgroup, scope, metric == CPU ? ALL_L3S : l3)->of[metric];
	if (has_no_tasks(cgroup, scope))
		return (struct figure){
			.fault = sample_figure(cgroup, WITH_DESCENDANTS, l3, metric).fault,
		};
	return figure_without(cgroup, left_out, l3, metric);
}

/* Nearly all calls are for a cgroup with no children, and this has the compiler see to those. */
struct figure sample_figure(const struct cgroup *cgroup, enum scope scope, int l3,
			    enum metric metric)
{
	if (cgroup->nr_children || cgroup->recorded)
		return any_figure(cgroup, scope, l3, metric);
	return figure_without(cgroup, NULL, l3, metric);
}

struct usage sample_usage(const struct cgroup *cgroup, enum scope scope, int l3)
{
	struct usage usage;

	for (int metric = 0; metric < NR_METRICS; metric++)
		usage.of[metric] = sample_figure(cgroup, scope, l3, metric);
	return usage;
}

struct figure sample_unaccounted(int l3)
{
	struct figure held = sample_figure(tree.top, WITH_DESCENDANTS, l3, OCCUPANCY);
	s64 size = pmu.l3s[l3].size;

	return (struct figure){
		not_negative(size - held.max), not_negative(size - held.min),
		not_negative(size - held.best), held.fault, .wide = held.wide,
	};
}

const char *sample_outage(void)
{
	struct usage usage = sample_usage(tree.top, WITH_DESCENDANTS, ALL_L3S);

	return usage_fault(&usage) == FAULT_GAVE_WAY ? fault_texts[FAULT_GAVE_WAY].sentence : NULL;
}

enum fault sample_traffic(const struct cgroup *cgroup, enum scope scope, int l3,
			  enum metric metric, s64 *bytes)
{
	struct gain gain = gain_of(cgroup, l3, metric);
	enum fault fault = FAULT_NONE;

	if (has_no_tasks(cgroup, scope))
		gain.amount = 0;
	else
		fault = take_off(&gain, sample_left_out(cgroup, scope), l3, metric);
	*bytes = gain.amount;
	return gain.fault ?: fault;
}
