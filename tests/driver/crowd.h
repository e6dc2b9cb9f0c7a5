/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Thousands of tasks whose true occupancy and bandwidth are known without any RMID.
 *
 * The members of a crowd share one arena, which is cut into chunks. A member
 * takes a chunk only when the model says that its L3 and L2s hold none of it. So
 * every line of it misses, and whatever that L3 later holds of it is that member's.
 */
#ifndef CROWD_H
#define CROWD_H

#include "channel.h"
#include "lib/cqm.h"

#define CHUNK		(16 * KIB)
#define CROWD_L3S	4
/* In place of a CPU: deal the members out to those of the first L3. */
#define NEAR_CPUS	(-2)
#define ROUNDS_PER_SEC	10

/* A task that sleeps until it is given turns. It dies with the test. */
struct member {
	pid_t tid;
	int cpu;
	struct cgroup *cgroup;

	/* What it does in a turn. Change these only while it sleeps. */
	int64_t bytes;		/* a multiple of CHUNK, if it is resident */
	bool writes;
	bool resident;		/* it goes over the same chunks every time */
	int period;		/* crowd_rounds() wakes it in one of so many, or never if 0 */
	void (*instead)(struct member *m);

	/* The rest is private to crowd.c. */
	atomic_int turns;
	struct member *last_thread;
	atomic_llong filled[CROWD_L3S];
	int64_t stray[CROWD_L3S];
	int taken[CROWD_L3S];
};

/* Members that were started one after another, or a part of them */
struct crowd {
	struct member *first;
	int nr;
};

static inline struct member *crowd_bounds(struct crowd crowd, struct member **end)
{
	*end = crowd.first + crowd.nr;
	return crowd.first;
}

/* Run the next statement with m set to each member in turn. */
#define for_each_member(crowd) \
	for (struct member *__end, *m = crowd_bounds(crowd, &__end); m < __end; m++)

static inline struct crowd crowd_part(struct crowd crowd, int start, int nr)
{
	return (struct crowd){ crowd.first + start, nr };
}

static inline struct crowd alone(struct member *m)
{
	return (struct crowd){ m, 1 };
}

/*
 * In these, @cpu may be NEAR_CPUS, or ANY_CPU, which deals them out to all CPUs.
 * crowd_in_cgroups() starts processes, each in a new child of @parent.
 * crowd_of_threads() starts one process, whose pid is the first tid, in @cgroup
 * unless that is NULL.
 */
struct crowd crowd_in_cgroups(const struct cgroup *parent, int nr, int cpu);
struct crowd crowd_of_threads(struct cgroup *cgroup, int nr, int cpu);
/* A process that is born in @cgroup, and begins at once with a turn of @bytes. */
struct member *member_born_busy(struct cgroup *cgroup, int cpu, int64_t bytes);
/* Take a turn of @bytes in the caller, which is bound to @cpu, as a new member. */
struct member *member_inline(int cpu, int64_t bytes);

/* What a member does in its turn, unless ->instead is set. That may call it too. */
void member_take_turn(struct member *m);

/* These are for members that sleep. member_end() takes a whole process. */
void member_move(struct member *m, int cpu);
void member_end(struct member *m);

void crowd_set_bytes(struct crowd crowd, int64_t bytes);
/* Give each member @turns. It yields its CPU between them. */
void crowd_begin(struct crowd crowd, int turns);
/* Wait until all members of all crowds have had their turns. */
void crowd_wait(void);
void crowd_run(struct crowd crowd, int turns);
/*
 * Wake each member by its period. A round ends when all have had their turn, but
 * no sooner than its share of a second. So a slow host stretches the load.
 */
void crowd_rounds(struct crowd crowd, int rounds);
/* Cut short a crowd that has many turns left, and wait for it. */
void crowd_stop(struct crowd crowd);
/* For a teardown: after a failed ASSERT the harness runs it in the test's own process. */
void crowds_kill(void);

/* Leave what all members have done so far out of the truth, as when monitoring begins. */
void crowds_forget(void);
/* The truth about the members' chunks, for the L3 with id @l3 or for ALL_L3S */
int64_t true_occupancy(struct crowd crowd, int l3);
int64_t true_traffic(struct crowd crowd, int l3);
/* As true_occupancy(), with what is in the L2s */
int64_t true_cached(struct crowd crowd, int l3);
/* What the L2s of one L3 hold. When an RMID is reused, that can count for its next owner. */
int64_t late_lines(void);
/* What the L3 holds of all other memory. The members' stacks and kernel data are among it. */
int64_t occupancy_outside_chunks(int l3);
/*
 * What else their CPUs fetched in their turns, as for an interrupt. The hardware
 * charges that to them too.
 */
int64_t stray_traffic(struct crowd crowd, int l3);
int turns_taken(struct crowd crowd, int l3);
/*
 * The traffic of the L3 with id @l3 that is neither for chunks nor stray. Most of
 * it is the kernel's, as it wakes the members and switches between them.
 */
int64_t traffic_between_turns(int l3);
/* Was the emulator started with this option? */
bool model_has(enum channel_trait trait);

#endif
