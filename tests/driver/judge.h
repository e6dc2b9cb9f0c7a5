/* SPDX-License-Identifier: GPL-2.0 */
/* Hold what the driver says of a crowd against the truth. */
#ifndef JUDGE_H
#define JUDGE_H

#include <math.h>

#include "crowd.h"
#include "emulated.h"
#include "lib/warm_harness.h"

/* caps/occupancy_tolerance */
#define TOLERANCE	(topo()->l3_size / 50)

/* What a task fills beside its chunks: its stack, and what the kernel touches for it */
#define OWN_LINES	(48 * KIB)

#define EXPECT_FROM_TO(value, low, high) do {					\
	long __value = (value), __low = (low), __high = (high);			\
										\
	EXPECT_TRUE(__value >= MAX(__low, 0) && __value <= __high)		\
		TH_LOG("%s is %ld%s%s, not %ld to %ld", #value, __value,	\
		       __value < 0 ? ": " : "", __value < 0 ? strerror(-__value) : "", \
		       __low, __high);						\
} while (0)

/* One line of perf_event.cqm_stat. A key that is left out is -ENOKEY. */
struct figures {
	int64_t occupancy, min, max;
	int64_t total, total_min, total_max, estimate;
};

static inline int64_t resolution(void)
{
	static int64_t bytes;

	if (!bytes)
		bytes = pmu_cap("resolution");
	return bytes;
}

/* Counts that are sampled can be off by three times their root. */
static inline int64_t noise(int64_t bytes)
{
	return model_has(CHANNEL_SAMPLED_COUNTS) ? 3 * sqrt(MAX(bytes, 0) * resolution()) : 0;
}

/* How far the truth may lie outside a bound of @bytes: as far as resctrl's own count may be off */
static inline int64_t leeway(int64_t bytes)
{
	return resolution() + late_lines() + noise(bytes);
}

/* What rounding can hide of @nr targets in one L3. Each may have an RMID that still drains. */
static inline int64_t rounding(int nr)
{
	static int rmids;

	if (!rmids)
		rmids = usable_rmids();
	return MIN(2 * nr, rmids) * resolution();
}

/* The widest range for which llc_occupancy answers with @value */
static inline int64_t widest_answered(int64_t value)
{
	return MAX(TOLERANCE, value / 10);
}

/* The most that @crowd can hold in @l3, or in ALL_L3S if it is one member */
static inline int64_t most_held(struct crowd crowd, int l3)
{
	int64_t own = crowd.nr * OWN_LINES + stray_traffic(crowd, l3);

	if (crowd.nr > 1) {
		int64_t outside = occupancy_outside_chunks(l3);

		own = MIN(own, outside);
	}
	own += true_cached(crowd, l3);
	return own + leeway(own);
}

/* Fill in @figures for each L3, with one read. */
static inline void read_figures(const struct cgroup *cgroup, struct figures *figures)
{
	char text[2048], *rest = text;
	int err = file_read(text, sizeof(text), "%s/perf_event.cqm_stat", cgroup->path);

	if (err < 0)
		die("read cqm_stat of %s: %s", cgroup->path, strerror(-err));
	for (int l3 = 0; l3 < topo()->nr_l3s; l3++) {
		const char *line = strsep(&rest, "\n") ?: "";

		figures[l3] = (struct figures){
			.occupancy = line_value(line, "llc_occupancy"),
			.min = line_value(line, "llc_occupancy_min"),
			.max = line_value(line, "llc_occupancy_max"),
			.total = line_value(line, "total_bytes"),
			.total_min = line_value(line, "total_bytes_min"),
			.total_max = line_value(line, "total_bytes_max"),
			.estimate = line_value(line, "total_bytes_estimate"),
		};
		if (figures[l3].min < 0 || figures[l3].max < 0 || figures[l3].total_min < 0 ||
		    figures[l3].total_max < 0 || figures[l3].estimate < 0 ||
		    line_value(line, "losses"))
			die("cqm_stat of %s lacks a key or has a loss: '%s'", cgroup->path, line);
	}
}

/* What judge_range() found, over all L3s */
struct verdict {
	int64_t truth, range;
	int unanswered;			/* lines without llc_occupancy */
};

/*
 * @crowd is all that has run in @cgroup, and sleeps. Its lines can then only
 * leave, so the truth at the time of the read lies between two looks at it.
 */
static inline struct verdict judge_range(struct __test_metadata *_metadata,
					 const struct cgroup *cgroup, struct crowd crowd)
{
	struct figures figures[CROWD_L3S];
	struct verdict verdict = {};
	int64_t most[CROWD_L3S];

	for (int l3 = 0; l3 < topo()->nr_l3s; l3++)
		most[l3] = most_held(crowd, l3);
	read_figures(cgroup, figures);

	for (int l3 = 0; l3 < topo()->nr_l3s; l3++) {
		int64_t after = true_occupancy(crowd, l3);
		const struct figures *f = &figures[l3];
		int64_t answer = f->max - f->min > widest_answered(f->min) ? -ENOKEY : f->min;

		EXPECT_TRUE(f->min <= most[l3] && f->max >= after - leeway(after) &&
			    f->min <= f->max && f->max <= topo()->l3_size && f->occupancy == answer)
			TH_LOG("%s holds %ld to %ld in L3 %d, but reads %ld in %ld to %ld",
			       cgroup->path, after, most[l3], l3, f->occupancy, f->min, f->max);
		verdict.truth += after;
		verdict.range += f->max - f->min;
		verdict.unanswered += f->occupancy < 0;
	}
	return verdict;
}

/*
 * Has sharing added nothing to the range of @crowd? The rounding of many members'
 * RMIDs can still be too much for llc_occupancy.
 */
static inline bool is_exact(struct verdict verdict, struct crowd crowd)
{
	return verdict.range <= rounding(crowd.nr) + leeway(verdict.truth) &&
	       (crowd.nr > 1 || !verdict.unanswered);
}

/* As judge_range(), and @crowd must be exact. */
static inline struct verdict judge_exact(struct __test_metadata *_metadata,
					 const struct cgroup *cgroup, struct crowd crowd)
{
	struct verdict verdict = judge_range(_metadata, cgroup, crowd);

	EXPECT_TRUE(is_exact(verdict, crowd))
		TH_LOG("%s holds %ld, and its range is %ld wide", cgroup->path, verdict.truth,
		       verdict.range);
	return verdict;
}

/* The least that llc_occupancy may read for @crowd, which sleeps */
static inline int64_t least_answer(struct crowd crowd, int l3)
{
	int64_t truth = true_occupancy(crowd, l3);

	return truth - widest_answered(truth) - leeway(truth);
}

/* llc_occupancy, as the expression @value reads it, answers and is right for @members. */
#define EXPECT_OCCUPANCY(value, members, l3) do {				\
	struct crowd __crowd = (members);					\
	int __l3 = (l3);							\
	int64_t __most = most_held(__crowd, __l3), occupancy = (value);		\
										\
	EXPECT_FROM_TO(occupancy, least_answer(__crowd, __l3), __most);		\
} while (0)

/* The most that @crowd can have moved in @l3. What the kernel fills, it may write back too. */
static inline int64_t most_moved(struct crowd crowd, int l3)
{
	int64_t own = turns_taken(crowd, l3) * OWN_LINES + stray_traffic(crowd, l3);

	own = true_traffic(crowd, l3) + 2 * own;
	return own + leeway(own);
}

/* What judge_traffic() found, over all L3s */
struct traffic {
	int64_t truth;			/* for the chunks, with what was stray */
	int64_t min, max, estimate;
	int unanswered;			/* lines without total_bytes */
};

/* As judge_range(), for bandwidth. Write-backs can add to the truth during the read. */
static inline struct traffic judge_traffic(struct __test_metadata *_metadata,
					   const struct cgroup *cgroup, struct crowd crowd)
{
	struct figures figures[CROWD_L3S];
	struct traffic traffic = {};
	int64_t least[CROWD_L3S];

	for (int l3 = 0; l3 < topo()->nr_l3s; l3++)
		least[l3] = true_traffic(crowd, l3);
	read_figures(cgroup, figures);

	for (int l3 = 0; l3 < topo()->nr_l3s; l3++) {
		const struct figures *f = &figures[l3];
		int64_t most = most_moved(crowd, l3), range = f->total_max - f->total_min;
		/* Each RMID's counter keeps back up to a unit, for resctrl too. */
		int64_t unseen = rounding(crowd.nr) + leeway(least[l3]);
		bool answers = range <= f->estimate / 20 + TOLERANCE;

		EXPECT_TRUE(f->total_min <= most && f->total_max >= least[l3] - unseen &&
			    f->total_min <= f->estimate && f->estimate <= f->total_max &&
			    f->total == (answers ? f->estimate : -ENOKEY))
			TH_LOG("%s moved %ld to %ld in L3 %d, but reads %ld, or %ld in %ld to %ld",
			       cgroup->path, least[l3], most, l3, f->total, f->estimate,
			       f->total_min, f->total_max);
		traffic.truth += least[l3] + stray_traffic(crowd, l3);
		traffic.min += f->total_min;
		traffic.max += f->total_max;
		traffic.estimate += f->estimate;
		traffic.unanswered += f->total < 0;
	}
	return traffic;
}

/* Occupancy and bandwidth are both exact, as since the cgroup was kept it has shared no RMID. */
static inline void judge_all_exact(struct __test_metadata *_metadata, const struct cgroup *cgroup,
				   struct crowd crowd)
{
	struct traffic traffic = judge_traffic(_metadata, cgroup, crowd);

	judge_exact(_metadata, cgroup, crowd);
	EXPECT_TRUE(traffic.max - traffic.min <= leeway(traffic.truth) && !traffic.unanswered)
		TH_LOG("%s moved %ld, and reads %ld to %ld", cgroup->path, traffic.truth,
		       traffic.min, traffic.max);
}

/*
 * Children's estimates add up to their parent's, within 1%. Reading them can cause
 * write-backs, so the parent is read @before them too.
 */
static inline void judge_sum(struct __test_metadata *_metadata, int64_t before, int64_t children,
			     int64_t parent)
{
	TH_LOG("the children add up to %.3f%% of the parent's %lld MiB", 100.0 * children / parent,
	       parent / MIB);
	EXPECT_FROM_TO(children, before - before / 100, parent + parent / 100);
}

/* The lowest and the highest of some ratios, for the log */
struct spread {
	double low, high;
};

#define NO_SPREAD	((struct spread){ INFINITY, 0 })

static inline void spread_add(struct spread *spread, double ratio)
{
	spread->low = MIN(spread->low, ratio);
	spread->high = MAX(spread->high, ratio);
}

static inline void crowd_teardown(void)
{
	crowds_kill();
	resctrl_teardown();
}

/* Keep each member's cgroup monitored, from the first to the last. */
static inline void keep_each(struct __test_metadata *_metadata, struct crowd crowd)
{
	for_each_member(crowd)
		ASSERT_EQ(0, cgroup_monitor(m->cgroup, "1"));
}

/* Have each member move @bytes in every round, and every other pair of them by writing. */
static inline void half_write(struct crowd crowd, int64_t bytes)
{
	for_each_member(crowd) {
		m->bytes = bytes;
		m->writes = (m - crowd.first) & 2;
		m->period = 1;
	}
}

/* The turn with which @nr members fill an L3 between them */
static inline int64_t share_of_l3(int nr)
{
	return roundup(topo()->l3_size / nr, CHUNK);
}

/*
 * The node was busy before anybody watched it. That has also replaced the lines
 * of earlier monitors: while every RMID has some, even the oldest must inherit.
 */
static inline void run_unwatched(struct crowd crowd, int per_l3)
{
	crowd_set_bytes(crowd, 2 * share_of_l3(per_l3));
	crowd_run(crowd, 1);
	crowds_forget();
	await_drained();
}

static inline void run_unwatched_on_each_cpu(void)
{
	int cpus = topo()->nr_cpus;

	run_unwatched(crowd_of_threads(NULL, cpus, ANY_CPU), cpus / topo()->nr_l3s);
}

/* resctrl_value() would take "Unavailable" for 0. */
static inline int64_t group_occupancy(const char *group, int l3)
{
	char domain[24];

	snprintf(domain, sizeof(domain), "mon_L3_%02d", l3);
	return resctrl_read(group, domain, OCCUPANCY);
}

/*
 * The llc_occupancy of the resctrl group whose tasks are @crowd. It is within 10%, or
 * Unavailable where the rounding of our RMIDs can hide that much. Returns it.
 */
static inline int64_t judge_group(struct __test_metadata *_metadata, const char *group,
				  struct crowd crowd, int l3)
{
	int64_t most = most_held(crowd, l3), value = group_occupancy(group, l3);
	int64_t truth = true_occupancy(crowd, l3);

	if (value == -ENODATA) {
		EXPECT_GE(rounding(crowd.nr), (truth - leeway(truth)) / 10)
			TH_LOG("%s holds %ld, but reads Unavailable", group, truth);
	} else {
		EXPECT_FROM_TO(value, truth - truth / 10 - leeway(truth), most);
	}
	return value;
}

static inline const char *group_name(int number)
{
	static char name[32];

	snprintf(name, sizeof(name), "mon_groups/%d", number);
	return name;
}

/* AMD: how often the hardware has had to take a bandwidth counter from an RMID */
static inline long counters_lost(void)
{
	return machine_is_amd() ? emulator(CHANNEL_POOL_LOST, CHANNEL_ALL, 0, 0) : 0;
}

#endif
