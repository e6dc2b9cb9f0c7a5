// SPDX-License-Identifier: GPL-2.0
/*
 * The kernel counts a cgroup with its descendants. Its own tasks have what is
 * left when the children are taken off, but the counts move on while they are
 * read one by one. So a parent is read before its children and again after them.
 * What it gained in between is the overlap, and makes its own figures a range.
 */
#include <stdlib.h>

#include "files.h"
#include "reading.h"
#include "sample.h"
#include "tree.h"

struct sample sample;

static struct figure occupancy_of(const struct reading *reading)
{
	return (struct figure){ reading->value[EVENT_MIN], reading->value[EVENT_MAX],
				reading->fault[EVENT_MIN] ?: reading->fault[EVENT_MAX] };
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

static void read_before_children(struct cgroup *cgroup, bool cpu_time, s64 last_sample)
{
	const struct reading *readings = readings_of(cgroup);
	s64 now = now_ns(), ns = 0;

	cgroup->per_second = (double)NSEC_PER_SEC / (now - (cgroup->read_at ?: last_sample));
	if (!cgroup->read_at)
		cgroup->cpu = new_counter(cgroup);
	cgroup->read_at = now;

	add_tallies(cgroup);
	for (int l3 = 0; l3 < cgroup->nr_l3s; l3++) {
		const struct reading *reading = &readings[l3];
		struct tally *tally = &cgroup->l3s[l3];

		tally->occupancy = occupancy_of(reading);
		tally->occupancy_after = tally->occupancy;
		count(&tally->total, reading->value[EVENT_TOTAL], reading->fault[EVENT_TOTAL]);
		count(&tally->local, reading->value[EVENT_LOCAL], reading->fault[EVENT_LOCAL]);
	}
	if (cpu_time) {
		enum fault fault = cgroup->skip_cpu ? FAULT_PENDING :
						      files_read_cpu_time(cgroup, &ns);

		count(&cgroup->cpu, ns, fault);
	}
	cgroup->newborn = false;
}

static void read_after_children(struct cgroup *cgroup, bool cpu_time)
{
	const struct reading *readings = readings_of(cgroup);
	s64 ns;

	for (int l3 = 0; l3 < cgroup->nr_l3s; l3++) {
		const struct reading *again = &readings[l3];
		struct tally *tally = &cgroup->l3s[l3];

		tally->occupancy_after = occupancy_of(again);
		count_again(&tally->total, again->value[EVENT_TOTAL], again->fault[EVENT_TOTAL]);
		count_again(&tally->local, again->value[EVENT_LOCAL], again->fault[EVENT_LOCAL]);
	}
	if (cpu_time && !cgroup->cpu.fault && !files_read_cpu_time(cgroup, &ns))
		count_again(&cgroup->cpu, ns, FAULT_NONE);
}

static void read_cgroup(struct cgroup *cgroup, bool cpu_time, s64 last_sample)
{
	struct cgroup *child;

	read_before_children(cgroup, cpu_time, last_sample);
	for_each_child(child, cgroup)
		read_cgroup(child, cpu_time, last_sample);
	if (cgroup->nr_children)
		read_after_children(cgroup, cpu_time);
}

static void distrust_gains(struct cgroup *cgroup)
{
	for (struct tally *tally = cgroup->l3s; tally < cgroup->l3s + cgroup->nr_l3s; tally++) {
		tally->total.gain_fault = tally->total.gain_fault ?: FAULT_RESTARTED;
		tally->local.gain_fault = tally->local.gain_fault ?: FAULT_RESTARTED;
	}
}

void sample_take(bool cpu_time)
{
	s64 last_sample = tree.top->read_at;

	pmu_update();
	tree_update();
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
}

static inline struct counter counter_of(const struct cgroup *cgroup, int l3, enum metric metric)
{
	const struct counter *total = &cgroup->l3s[l3].total, *local = &cgroup->l3s[l3].local;

	if (metric != REMOTE)
		return metric == CPU ? cgroup->cpu : metric == TOTAL ? *total : *local;
	return (struct counter){
		.gain		= total->gain - local->gain,
		.overlap	= llabs(total->overlap - local->overlap),
		.old_overlap	= llabs(total->old_overlap - local->old_overlap),
		.gain_fault	= total->gain_fault ?: local->gain_fault,
	};
}

/* The sum of the gains that are known, and the fault of one that is not */
static enum fault childrens_gain(const struct cgroup *cgroup, int l3, enum metric metric, s64 *sum)
{
	enum fault fault = FAULT_NONE;
	const struct cgroup *child;

	*sum = 0;
	for_each_child(child, cgroup) {
		struct counter counter = counter_of(child, l3, metric);

		if (!counter.gain_fault)
			*sum += counter.gain;
		else if (!child->gone)
			fault = counter.gain_fault;
	}
	return fault;
}

static struct figure not_negative(struct figure figure)
{
	return (struct figure){ max_t(s64, figure.min, 0), max_t(s64, figure.max, 0),
				figure.fault };
}

static inline struct figure gain(const struct cgroup *cgroup, bool own, int l3, enum metric metric)
{
	struct counter counter = counter_of(cgroup, l3, metric);
	struct figure figure = { counter.gain, counter.gain, counter.gain_fault };
	s64 children;

	if (own) {
		bool unknown = childrens_gain(cgroup, l3, metric, &children);

		figure.min = unknown ? 0 : counter.gain - children - counter.old_overlap;
		figure.max = counter.gain - children + counter.overlap;
	}
	return not_negative(figure);
}

static struct figure own_occupancy(const struct cgroup *cgroup, int l3)
{
	struct figure before = cgroup->l3s[l3].occupancy, after = cgroup->l3s[l3].occupancy_after;
	struct figure own = { min(before.min, after.min), max(before.max, after.max),
			      before.fault ?: after.fault };
	const struct cgroup *child;

	for_each_child(child, cgroup) {
		struct figure theirs = child->l3s[l3].occupancy;

		if (!theirs.fault) {
			own.min -= theirs.max;
			own.max -= theirs.min;
		} else if (!child->gone) {
			own.min = 0;
		}
	}
	return not_negative(own);
}

static inline struct figure figure_of(const struct cgroup *cgroup, enum scope scope, int l3,
				      enum metric metric)
{
	int first = l3 == ALL_L3S ? 0 : l3, end = l3 == ALL_L3S ? cgroup->nr_l3s : l3 + 1;
	bool own = scope == OWN_TASKS && cgroup->nr_children;
	struct figure sum = {};

	for (l3 = first; l3 < end; l3++) {
		if (metric != OCCUPANCY)
			figure_add(&sum, gain(cgroup, own, l3, metric));
		else
			figure_add(&sum, own ? own_occupancy(cgroup, l3) :
					       cgroup->l3s[l3].occupancy);
	}
	return metric == OCCUPANCY ? sum : figure_scaled(sum, cgroup->per_second);
}

struct figure sample_occupancy(const struct cgroup *cgroup, enum scope scope, int l3)
{
	return figure_of(cgroup, scope, l3, OCCUPANCY);
}

struct figure sample_bandwidth(const struct cgroup *cgroup, enum scope scope, int l3)
{
	return figure_of(cgroup, scope, l3, TOTAL);
}

struct figure sample_unaccounted(int l3)
{
	struct figure held = sample_occupancy(tree.top, WITH_DESCENDANTS, l3);
	s64 size = pmu.l3s[l3].size;

	return not_negative((struct figure){ size - held.max, size - held.min, held.fault });
}

struct usage sample_usage(const struct cgroup *cgroup, enum scope scope, int l3)
{
	return (struct usage){ {
		[OCCUPANCY]	= sample_occupancy(cgroup, scope, l3),
		[TOTAL]		= sample_bandwidth(cgroup, scope, l3),
		[LOCAL]		= figure_of(cgroup, scope, l3, LOCAL),
		[REMOTE]	= figure_of(cgroup, scope, l3, REMOTE),
		/* It is not counted by L3, so it must be taken just once. */
		[CPU]		= figure_of(cgroup, scope, 0, CPU),
	} };
}

enum fault sample_own_traffic(const struct cgroup *cgroup, int l3, s64 *bytes)
{
	const struct counter *total = &cgroup->l3s[l3].total;
	enum fault fault = childrens_gain(cgroup, l3, TOTAL, bytes);

	*bytes = total->gain - *bytes;
	return total->gain_fault ?: fault;
}
