/* SPDX-License-Identifier: GPL-2.0 */
/* Hold what the driver says of a crowd against the truth. */
#ifndef JUDGE_H
#define JUDGE_H

#include "crowd.h"
#include "emulated.h"
#include "lib/warm_harness.h"

/* The widest range for which llc_occupancy may answer */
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
	int64_t occupancy, min, max, total;
};

static inline int64_t resolution(void)
{
	static int64_t bytes;

	if (!bytes)
		bytes = pmu_cap("resolution");
	return bytes;
}

/* How much @nr targets in one L3 can read too low: a unit for each RMID, and the late lines */
static inline int64_t unseen(int nr)
{
	static int rmids;

	if (!rmids)
		rmids = usable_rmids();
	return MIN(nr, rmids) * resolution() + late_lines();
}

/* The most that @crowd can hold in @l3, or in ALL_L3S if it is one member */
static inline int64_t most_held(struct crowd crowd, int l3)
{
	int64_t own = crowd.nr * OWN_LINES + stray_traffic(crowd, l3);

	if (crowd.nr > 1) {
		int64_t outside = occupancy_outside_chunks(l3);

		own = MIN(own, outside);
	}
	return true_cached(crowd, l3) + own + resolution() + late_lines();
}

/* Fill in @figures for each L3, with one read. */
static inline void read_figures(const struct cgroup *cgroup, struct figures *figures)
{
	char text[1024], *rest = text;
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
		};
		if (figures[l3].min < 0 || figures[l3].max < 0 || figures[l3].total < 0)
			die("cqm_stat of %s lacks a key: '%s'", cgroup->path, line);
	}
}

/* What judge_range() found, over all L3s */
struct verdict {
	int64_t truth, range;
	int64_t min_over, max_under;	/* how far a bound lay on the wrong side of the truth */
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
		int64_t answer = f->max - f->min > TOLERANCE ? -ENOKEY : f->min;

		EXPECT_TRUE(f->min <= most[l3] && f->max >= after - unseen(crowd.nr) &&
			    f->min <= f->max && f->max <= topo()->l3_size && f->occupancy == answer)
			TH_LOG("%s holds %ld to %ld in L3 %d, but reads %ld in %ld to %ld",
			       cgroup->path, after, most[l3], l3, f->occupancy, f->min, f->max);
		verdict.truth += after;
		verdict.range += f->max - f->min;
		verdict.min_over = MAX(verdict.min_over, f->min - after);
		verdict.max_under = MAX(verdict.max_under, after - f->max);
		verdict.unanswered += f->occupancy < 0;
	}
	return verdict;
}

/* The same, and the range must be narrow enough for llc_occupancy in every L3. */
static inline struct verdict judge_exact(struct __test_metadata *_metadata,
					 const struct cgroup *cgroup, struct crowd crowd)
{
	struct verdict verdict = judge_range(_metadata, cgroup, crowd);

	EXPECT_EQ(0, verdict.unanswered)
		TH_LOG("%s holds %ld and has fetched %ld, and its range is %ld wide", cgroup->path,
		       verdict.truth, true_traffic(crowd, ALL_L3S) + stray_traffic(crowd, ALL_L3S),
		       verdict.range);
	return verdict;
}

/*
 * llc_occupancy, as the expression @value reads it, answers and is right for
 * @crowd, which sleeps. It holds nothing inherited, and misses at most the tolerance.
 */
#define EXPECT_OCCUPANCY(value, members, l3) do {				\
	struct crowd __crowd = (members);					\
	int __l3 = (l3);							\
	int64_t __most = most_held(__crowd, __l3), occupancy = (value);		\
										\
	EXPECT_FROM_TO(occupancy,						\
		       true_occupancy(__crowd, __l3) - TOLERANCE - unseen(__crowd.nr), \
		       __most);							\
} while (0)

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
	outwait_the_l2s();
}

static inline void run_unwatched_on_each_cpu(void)
{
	int cpus = topo()->nr_cpus;

	run_unwatched(crowd_of_threads(NULL, cpus, ANY_CPU), cpus / topo()->nr_l3s);
}

/* AMD: how often the hardware has had to take a bandwidth counter from an RMID */
static inline long counters_lost(void)
{
	return machine_is_amd() ? emulator(CHANNEL_POOL_LOST, CHANNEL_ALL, 0, 0) : 0;
}

#endif
