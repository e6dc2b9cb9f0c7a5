/* SPDX-License-Identifier: GPL-2.0 */
/* Opening and reading events. Every failure is returned as -errno. */
#ifndef CQM_EVENT_H
#define CQM_EVENT_H

#include <linux/perf_event.h>
#include <stdint.h>
#include <sys/types.h>

#include "topology.h"

/* To be ORed with the event's number. */
#define CPU_FILTER	0x100ULL
#define SUBTREE		0x200ULL
#define ESTIMATE	0x400ULL
#define MERGE(n)	((uint64_t)(n) << 16)
#define L3_OFFSET(id)	((uint64_t)(id) << 32)

struct reading {
	uint64_t value, enabled, running;
};

/* An enabled event of our PMU, whose reads have both times. */
struct perf_event_attr event_attr(uint64_t config);
/* The same for cpu-clock, the other PMU's event in mixed groups. */
struct perf_event_attr clock_attr(void);
/* Narrow @attr to the L3 with the id @l3, in place of any other. */
void name_l3(struct perf_event_attr *attr, int l3);

int event_open(const struct perf_event_attr *attr, pid_t pid, int cpu, int leader,
	       unsigned long flags);
int open_task(uint64_t config, pid_t tid);
int open_inherit(uint64_t config, pid_t tid);
int open_cpu(uint64_t config, int cpu);
/* @dir is a cgroup or a resctrl group. */
int open_dir(uint64_t config, int dir, int cpu);

/* These hand on a negative @fd, so that one check covers the open too. */
int event_read(int fd, struct reading *reading);
int64_t event_value(int fd);
int event_ioctl(int fd, unsigned long request, unsigned long arg);
/* read(), for the other formats */
ssize_t event_read_bytes(int fd, void *buf, size_t size);

/* One event on every CPU, as "perf stat -a" opens it. */
struct events {
	int nr;
	int fd[MAX_CPUS];	/* in the order of topo()->cpus */
};

#define NO_DIR	(-1)

/* On the CPUs themselves if @dir is NO_DIR. Leaves nothing open on failure. */
int events_open(struct events *events, uint64_t config, int dir);
int events_open_attr(struct events *events, const struct perf_event_attr *attr, int dir);
/* The sum over the CPUs of the L3 with id @l3, or of ALL_L3S. */
int64_t events_value(const struct events *events, int l3);
int events_ioctl(const struct events *events, unsigned long request);
void events_close(struct events *events);

#endif
