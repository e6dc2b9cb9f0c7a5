// SPDX-License-Identifier: GPL-2.0
/* Fail the first allocation of a call, then the second, until it has no more. */
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <sys/wait.h>
#include <unistd.h>

#include "stress.h"

#define GROUP		"mon_groups/failslab"
#define FAULTS		"/sys/kernel/debug/%s/%s"
#define LOAD		(16 * MIB)

static struct cgroup *cgroup;
static struct worker *worker;
static int fail_nth, group_dir, monitor_file;

static int task(void)
{
	return open_task(TOTAL_BYTES, worker->tid);
}

static int merged_task(void)
{
	return open_inherit(TOTAL_BYTES | MERGE(1), worker->tid);
}

static int cpu(void)
{
	return open_cpu(TOTAL_BYTES, near_cpu(0));
}

static int merged_cpu(void)
{
	return open_cpu(TOTAL_BYTES | MERGE(1), near_cpu(0));
}

static int whole_cgroup(void)
{
	return open_dir(TOTAL_BYTES, cgroup->fd, near_cpu(0));
}

static int filtered_cgroup(void)
{
	return open_dir(TOTAL_BYTES | CPU_FILTER, cgroup->fd, near_cpu(0));
}

static int whole_group(void)
{
	return open_dir(TOTAL_BYTES, group_dir, near_cpu(0));
}

static int filtered_group(void)
{
	return open_dir(TOTAL_BYTES | CPU_FILTER, group_dir, near_cpu(0));
}

static const struct {
	const char *name;
	int (*open)(void);
} targets[] = {
	{ "task", task },
	{ "merged task", merged_task },
	{ "CPU", cpu },
	{ "merged CPU", merged_cpu },
	{ "cgroup", whole_cgroup },
	{ "filtered cgroup", filtered_cgroup },
	{ "task group", whole_group },
	{ "filtered task group", filtered_group },
};

/* Run @call with its @nth allocation failing. Returns false if it had fewer. */
static bool inject(int (*call)(void), int nth, int *result)
{
	char text[16];

	if (write(fail_nth, text, sprintf(text, "%d", nth)) < 0)
		die("write fail-nth: %m");
	*result = call();
	if (pread(fail_nth, text, sizeof(text), 0) < 0 || write(fail_nth, "0", 1) < 0)
		die("read fail-nth: %m");
	return text[0] == '0';
}

static void expect_monitors(int open, const char *name)
{
	if (!eventually(pmu_status(ALL_L3S).open == open))
		die("%s: %d monitors are open, not %d", name, pmu_status(ALL_L3S).open, open);
}

/* An event that opened in spite of a failure must count. Others add to a CPU's count. */
static void expect_counting(int fd, const char *name)
{
	__s64 bytes = worker_stream(worker, LOAD), value = allow(event_value(fd), name);

	if (value < bytes - margin(bytes))
		die("%s: counted %lld bytes of %lld", name, value, bytes);
}

static void fail_opens(const char *name, int (*call)(void), const char *state)
{
	int monitors = pmu_status(ALL_L3S).open, nth = 0, refused = 0, fd;
	bool injected;

	do {
		injected = inject(call, ++nth, &fd);
		if (allow(fd, name, injected ? ENOMEM : 0) >= 0) {
			expect_counting(fd, name);
			close(fd);
			/* With few RMIDs, the next try needs this one's. */
			cache_flush();
		}
		refused += fd < 0;
		expect_monitors(monitors, name);
	} while (injected);
	note("%s, %s: %d allocations, %d refusals", name, state, nth - 1, refused);
	if (!refused)
		die("%s: no failure was injected", name);
}

static int start_monitor(void)
{
	return write(monitor_file, "1", 1) < 0 ? -errno : 0;
}

static void fail_cgroup_file(void)
{
	int nth = 0, err;
	bool injected;

	do {
		injected = inject(start_monitor, ++nth, &err);
		allow(err, "cqm_monitor", injected ? ENOMEM : 0, injected ? EFAULT : 0);
		if (file_number("%s/perf_event.cqm_monitor", cgroup->path) != !err)
			die("cqm_monitor is wrong after a write that gave %d", err);
		allow(cgroup_monitor(cgroup, "0"), "cqm_monitor");
		expect_monitors(0, "cqm_monitor");
	} while (injected);
	note("cqm_monitor: %d allocations", nth - 1);
}

static int fork_child(void)
{
	pid_t pid = vfork();

	if (!pid)
		_exit(0);
	return pid < 0 ? -errno : pid;
}

/* A fork copies an inherited event. */
static void fail_forks(void)
{
	int fd = allow(open_inherit(TOTAL_BYTES, 0), "watch the test"), nth = 0, pid;
	bool injected;

	do {
		injected = inject(fork_child, ++nth, &pid);
		if (allow(pid, "fork", injected ? ENOMEM : 0, injected ? EAGAIN : 0) > 0)
			expect_success(pid, "a child");
		allow(event_value(fd), "read after a fork");
	} while (injected);
	close(fd);
	expect_monitors(0, "fork");
	note("fork: %d allocations", nth - 1);
}

static int open_or_die(const char *path, int flags)
{
	int fd = open(path, flags);

	if (fd < 0)
		die("open %s: %m", path);
	return fd;
}

void test_failslab(long unused)
{
	static const char * const injectors[] = { "failslab", "fail_page_alloc" };
	char path[512];

	for (size_t i = 0; i < ARRAY_SIZE(injectors); i++) {
		allow(file_write("0", FAULTS, injectors[i], "verbose"), injectors[i]);
		allow(file_write("N", FAULTS, injectors[i], "ignore-gfp-wait"), injectors[i]);
	}
	allow(file_write("0", FAULTS, "fail_page_alloc", "min-order"), "fail_page_alloc");
	/* The first call reads sysfs, which must not be what fails. */
	pmu_type();
	fail_nth = open_or_die("/proc/thread-self/fail-nth", O_RDWR);

	worker = worker_start(near_cpu(0));
	cgroup = cgroup_new(cgroup_root(2), "failslab");
	cgroup_enter(cgroup, worker->pid);
	snprintf(path, sizeof(path), "%s/perf_event.cqm_monitor", cgroup->path);
	monitor_file = open_or_die(path, O_WRONLY);
	allow(resctrl_mount(NULL), "mount resctrl");
	allow(resctrl_mkdir(GROUP), "make a resctrl group");
	allow(resctrl_enter(GROUP, worker->tid), "join a resctrl group");
	group_dir = allow(resctrl_open(GROUP), "open a resctrl group");
	expect_monitors(0, "the start");

	for (size_t i = 0; i < ARRAY_SIZE(targets); i++) {
		int fd;

		fail_opens(targets[i].name, targets[i].open, "first event");
		fd = allow(targets[i].open(), targets[i].name);
		fail_opens(targets[i].name, targets[i].open, "second event");
		expect_counting(fd, targets[i].name);
		close(fd);
		expect_monitors(0, targets[i].name);
	}
	fail_cgroup_file();
	fail_forks();

	close(group_dir);
	close(monitor_file);
	allow(resctrl_umount(), "unmount resctrl");
	workers_kill();
	cgroups_remove();
}
