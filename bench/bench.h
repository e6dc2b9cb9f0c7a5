/* SPDX-License-Identifier: GPL-2.0 */
/* What the benchmark's suites share. */
#ifndef BENCH_BENCH_H
#define BENCH_BENCH_H

#include <linux/types.h>

#include "lib/cqm.h"
#include "lib/resctrl.h"

/* A batch is short, so that most hold no timer tick and the median holds none. */
#define BATCHES		101

/* The guest's clock counts instructions. */
extern bool icount;
/* "ns", or "instructions" in a guest whose clock counts them */
extern const char *time_unit;
/* The time in that unit */
__s64 clock_now(void);
/* This sorts @samples. */
double median(__s64 samples[BATCHES]);

/* Print "NAME VALUE UNIT". */
__printf(3, 4) void figure(double value, const char *unit, const char *name, ...);

/* With this, section_end() prints the name that goes with the profiler's record. */
extern bool name_sections;
/* Have the profiler, if one is loaded, record what happens between the two. */
void section_begin(void);
/* @operations is what its counts are to be divided by. */
__printf(2, 3) void section_end(int operations, const char *name, ...);

/*
 * Print the median cost of one of the @operations that @fn does. The emulator
 * adds the figures NAME.pqr_writes and NAME.other_msrs, and NAME.ipis for one
 * call of @fn.
 */
void measure(const char *name, void (*fn)(void *arg), void *arg, int operations);
/* Fail unless the guest runs with --icount, then count in instructions. */
void count_instructions(void);

/* At equal real-time priority, none of the caller and its later children preempts another. */
void become_real_time(void);

/* Die if @result is an -errno, otherwise return it. */
__s64 must(__s64 result, const char *what);

enum kind { DUMMY, CQM };

/* Three events, or as many of ours as the processor has */
struct watch {
	int nr, fd[3];
};

/* The attributes of a watch's @nth event */
struct perf_event_attr watch_attr(enum kind kind, int nth);
struct watch watch_task(enum kind kind, pid_t tid, __u64 config);
/* With NO_DIR, the CPU itself. A @grouped watch is read through fd[0]. */
struct watch watch_dir(enum kind kind, int dir, int cpu, bool grouped);
void watch_read(const struct watch *watch);
void watch_close(struct watch *watch);

/* The root of the hierarchy that has the perf_event controller */
struct cgroup *perf_cgroup_root(void);
struct cgroup *cgroup_numbered(const struct cgroup *parent);
/* Make the resctrl group @group, and move @tid to it. */
void join_new_group(const char *group, pid_t tid);

void bench_switch(void);
void bench_top_switch(void);
void bench_wakeup(void);
void bench_read(void);
void bench_remote(void);
void bench_capacity(void);
void bench_limits(void);
void bench_scale(void);
void bench_memory(void);
void bench_top(void);
void bench_perf_stat(void);
void bench_idle(void);

#endif
