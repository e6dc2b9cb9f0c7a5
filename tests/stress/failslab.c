// SPDX-License-Identifier: GPL-2.0
/* Fail the first allocation of a call, then the second, until it has no more. */
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <sys/ioctl.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include "stress.h"

#define GROUP		"mon_groups/failslab"
#define FAULTS		"/sys/kernel/debug/%s/%s"
#define LOAD		(16 * MIB)
/* Monitors follow one another faster than RMIDs drain, so a plain read could fail. */
#define TRAFFIC		(TOTAL_BYTES | ESTIMATE)

static struct cgroup *cgroup;
static struct worker *worker;
static int fail_nth, group_dir, monitor_file;

static int task(void)
{
	return open_task(TRAFFIC, worker->tid);
}

static int merged_task(void)
{
	return open_inherit(TRAFFIC | MERGE(1), worker->tid);
}

static int cpu(void)
{
	return open_cpu(TRAFFIC, near_cpu(0));
}

static int merged_cpu(void)
{
	return open_cpu(TRAFFIC | MERGE(1), near_cpu(0));
}

static int whole_cgroup(void)
{
	return open_dir(TRAFFIC, cgroup->fd, near_cpu(0));
}

static int filtered_cgroup(void)
{
	return open_dir(TRAFFIC | CPU_FILTER, cgroup->fd, near_cpu(0));
}

static int subtree(void)
{
	return open_dir(TRAFFIC | SUBTREE, cgroup->fd, near_cpu(0));
}

static int whole_group(void)
{
	return open_dir(TRAFFIC, group_dir, near_cpu(0));
}

static int filtered_group(void)
{
	return open_dir(TRAFFIC | CPU_FILTER, group_dir, near_cpu(0));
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
	{ "subtree", subtree },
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

static int open_or_die(const char *path, int flags)
{
	int fd = open(path, flags);

	if (fd < 0)
		die("open %s: %m", path);
	return fd;
}

static void fail_cgroup_file(const char *name)
{
	char path[512];
	int nth = 0, err;
	bool injected;

	snprintf(path, sizeof(path), "%s/perf_event.%s", cgroup->path, name);
	monitor_file = open_or_die(path, O_WRONLY);
	do {
		injected = inject(start_monitor, ++nth, &err);
		allow(err, name, injected ? ENOMEM : 0, injected ? EFAULT : 0);
		if (file_number("%s", path) != !err)
			die("%s is wrong after a write that gave %d", name, err);
		allow(file_write("0", "%s", path), name);
		expect_monitors(0, name);
	} while (injected);
	close(monitor_file);
	note("%s: %d allocations", name, nth - 1);
}

static struct cgroup newborn;

static int make_newborn(void)
{
	return mkdir(newborn.path, 0755) ? -errno : 0;
}

/* A cgroup that is born in a subtree is counted, or its own read fails. Its parent is right. */
static void fail_births(void)
{
	int fd = allow(subtree(), "subtree"), monitors = pmu_status(ALL_L3S).open, nth = 0, err;
	bool injected;

	snprintf(newborn.path, sizeof(newborn.path), "%.200s/newborn", cgroup->path);
	do {
		injected = inject(make_newborn, ++nth, &err);
		if (!allow(err, "make a cgroup", injected ? ENOMEM : 0)) {
			__s64 value;

			cgroup_enter(&newborn, worker->pid);
			allow(event_ioctl(fd, PERF_EVENT_IOC_RESET, 0), "reset");
			expect_counting(fd, "a newborn's parent");
			value = allow(cgroup_stat(&newborn, ALL_L3S, "total_bytes_max"),
				      "a newborn", injected ? ENOMEM : 0);
			if (value >= 0 && value < LOAD - margin(LOAD))
				die("a newborn counted %lld bytes of %lld", value, LOAD);
			cgroup_enter(cgroup, worker->pid);
			allow(rmdir(newborn.path) ? -errno : 0, "remove a cgroup");
		}
		expect_monitors(monitors, "a birth");
	} while (injected);
	close(fd);
	expect_monitors(0, "births");
	note("a cgroup in a subtree: %d allocations", nth - 1);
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
	int fd = allow(open_inherit(TRAFFIC, 0), "watch the test"), nth = 0, pid;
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

void test_failslab(long unused)
{
	static const char * const injectors[] = { "failslab", "fail_page_alloc" };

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
	/* For a subtree to find */
	cgroup_new(cgroup, "child");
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
	fail_cgroup_file("cqm_monitor");
	fail_cgroup_file("cqm_subtree");
	fail_births();
	fail_forks();

	close(group_dir);
	allow(resctrl_umount(), "unmount resctrl");
	workers_kill();
	cgroups_remove();
}
