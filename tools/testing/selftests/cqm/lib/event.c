// SPDX-License-Identifier: GPL-2.0
#include <errno.h>
#include <sys/ioctl.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "event.h"
#include "pmu.h"

static struct perf_event_attr timed_attr(int type, uint64_t config)
{
	return (struct perf_event_attr) {
		.size = sizeof(struct perf_event_attr),
		.type = type,
		.config = config,
		.read_format = PERF_FORMAT_TOTAL_TIME_ENABLED | PERF_FORMAT_TOTAL_TIME_RUNNING,
	};
}

struct perf_event_attr event_attr(uint64_t config)
{
	return timed_attr(pmu_type(), config);
}

struct perf_event_attr clock_attr(void)
{
	return timed_attr(PERF_TYPE_SOFTWARE, PERF_COUNT_SW_CPU_CLOCK);
}

void name_l3(struct perf_event_attr *attr, int l3)
{
	attr->config = (attr->config & ~L3_OFFSET(0xffff)) | L3_OFFSET(l3 - l3 % 64);
	attr->config1 = 1ULL << l3 % 64;
}

int event_open(const struct perf_event_attr *attr, pid_t pid, int cpu, int leader,
	       unsigned long flags)
{
	int fd = syscall(SYS_perf_event_open, attr, pid, cpu, leader, flags | PERF_FLAG_FD_CLOEXEC);

	return fd < 0 ? -errno : fd;
}

int open_task(uint64_t config, pid_t tid)
{
	struct perf_event_attr attr = event_attr(config);

	return event_open(&attr, tid, -1, -1, 0);
}

int open_inherit(uint64_t config, pid_t tid)
{
	struct perf_event_attr attr = event_attr(config);

	attr.inherit = 1;
	return event_open(&attr, tid, -1, -1, 0);
}

int open_cpu(uint64_t config, int cpu)
{
	struct perf_event_attr attr = event_attr(config);

	return event_open(&attr, -1, cpu, -1, 0);
}

int open_dir(uint64_t config, int dir, int cpu)
{
	struct perf_event_attr attr = event_attr(config);

	return event_open(&attr, dir, cpu, -1, PERF_FLAG_PID_CGROUP);
}

ssize_t event_read_bytes(int fd, void *buf, size_t size)
{
	pmu_catch_up();
	return read(fd, buf, size);
}

static int read_now(int fd, struct reading *reading)
{
	ssize_t len;

	if (fd < 0)
		return fd;
	len = read(fd, reading, sizeof(*reading));
	if (len < 0)
		return -errno;
	/* An event in the error state reads as end of file. */
	return len == sizeof(*reading) ? 0 : -ENODATA;
}

int event_read(int fd, struct reading *reading)
{
	pmu_catch_up();
	return read_now(fd, reading);
}

int64_t event_value(int fd)
{
	struct reading reading;
	int err = event_read(fd, &reading);

	return err ?: (int64_t)reading.value;
}

int event_ioctl(int fd, unsigned long request, unsigned long arg)
{
	if (fd < 0)
		return fd;
	if (ioctl(fd, request, arg))
		return -errno;
	pmu_catch_up();
	return 0;
}

int events_open_attr(struct events *events, const struct perf_event_attr *attr, int dir)
{
	for (events->nr = 0; events->nr < topo()->nr_cpus; events->nr++) {
		int fd = event_open(attr, dir, topo()->cpus[events->nr], -1,
				    dir == NO_DIR ? 0 : PERF_FLAG_PID_CGROUP);

		if (fd < 0) {
			events_close(events);
			return fd;
		}
		events->fd[events->nr] = fd;
	}
	return 0;
}

int events_open(struct events *events, uint64_t config, int dir)
{
	struct perf_event_attr attr = event_attr(config);

	return events_open_attr(events, &attr, dir);
}

int64_t events_value(const struct events *events, int l3)
{
	int64_t sum = 0;

	if (!events->nr)
		return -EBADF;
	pmu_catch_up();
	for (int i = 0; i < events->nr; i++) {
		struct reading reading;
		int err;

		if (l3 != ALL_L3S && l3 != topo()->l3_of[topo()->cpus[i]])
			continue;
		err = read_now(events->fd[i], &reading);
		if (err)
			return err;
		sum += reading.value;
	}
	return sum;
}

int events_ioctl(const struct events *events, unsigned long request)
{
	int err = 0;

	for (int i = 0; i < events->nr && !err; i++)
		err = event_ioctl(events->fd[i], request, 0);
	return err;
}

void events_close(struct events *events)
{
	while (events->nr)
		close(events->fd[--events->nr]);
}
