// SPDX-License-Identifier: GPL-2.0
/*
 * Print a cgroup's memory bandwidth through each L3 cache, once a second.
 *
 *	cc -o cgroup_bandwidth cgroup_bandwidth.c
 *	sudo ./cgroup_bandwidth /sys/fs/cgroup/system.slice
 */
#include <err.h>
#include <fcntl.h>
#include <linux/perf_event.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/syscall.h>
#include <unistd.h>

#define PMU_TYPE	"/sys/bus/event_source/devices/intel_cqm/type"
#define L3_ID		"/sys/devices/system/cpu/cpu%d/cache/index3/id"
#define TOTAL_BYTES	2	/* events/total_bytes */
#define MERGE(n)	((n) << 16)	/* format/merge */

struct reading {
	__u64 bytes;
	__u64 ns;	/* time_enabled, which is wall time on a cgroup's fd */
};

struct l3 {
	int id;
	int fd;
	struct reading last;
};

/* Returns -1 if the file is missing. */
static int read_number(const char *path)
{
	FILE *file = fopen(path, "r");
	int value;

	if (!file)
		return -1;
	if (fscanf(file, "%d", &value) != 1)
		errx(1, "%s: not a number", path);
	fclose(file);
	return value;
}

/* An event on any one CPU covers the cgroup on all CPUs that share its L3. */
static int open_events(int cgroup, struct l3 *l3s, int nr_cpus)
{
	struct perf_event_attr attr = {
		.size = sizeof(attr),
		/* Name the set. A second one in this process would take another number. */
		.config = TOTAL_BYTES | MERGE(1),
		.read_format = PERF_FORMAT_TOTAL_TIME_ENABLED,
	};
	int type = read_number(PMU_TYPE), nr_l3s = 0;

	if (type < 0)
		err(1, PMU_TYPE);
	attr.type = type;

	for (int cpu = 0; cpu < nr_cpus; cpu++) {
		char path[sizeof(L3_ID) + 10];
		int id, i = 0;

		snprintf(path, sizeof(path), L3_ID, cpu);
		id = read_number(path);
		while (i < nr_l3s && l3s[i].id != id)
			i++;
		if (id < 0 || i < nr_l3s)
			continue;	/* the CPU is offline, or its L3 has an event */

		l3s[i].id = id;
		l3s[i].fd = syscall(SYS_perf_event_open, &attr, cgroup, cpu, -1,
				    PERF_FLAG_PID_CGROUP | PERF_FLAG_FD_CLOEXEC);
		if (l3s[i].fd < 0)
			err(1, "perf_event_open");
		nr_l3s++;
	}
	return nr_l3s;
}

static void print_rate(struct l3 *l3)
{
	struct reading now;

	/* A count is right or the read fails, for example with ENOSPC. */
	if (read(l3->fd, &now, sizeof(now)) != sizeof(now))
		err(1, "read the event of L3 %d", l3->id);
	printf("%9.3f s  L3 %-3d %10.1f MB/s\n", now.ns / 1e9, l3->id,
	       1e3 * (now.bytes - l3->last.bytes) / (now.ns - l3->last.ns));
	l3->last = now;
}

int main(int argc, char **argv)
{
	int nr_cpus = sysconf(_SC_NPROCESSORS_CONF), nr_l3s, cgroup;
	struct l3 *l3s = calloc(nr_cpus, sizeof(*l3s));

	if (!l3s)
		err(1, "calloc");
	if (argc != 2)
		errx(2, "usage: %s CGROUP_DIRECTORY", argv[0]);
	cgroup = open(argv[1], O_RDONLY | O_DIRECTORY);
	if (cgroup < 0)
		err(1, "%s", argv[1]);
	nr_l3s = open_events(cgroup, l3s, nr_cpus);
	close(cgroup);

	setlinebuf(stdout);
	for (;;) {
		sleep(1);
		for (int i = 0; i < nr_l3s; i++)
			print_rate(&l3s[i]);
	}
}
