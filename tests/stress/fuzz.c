// SPDX-License-Identifier: GPL-2.0
/*
 * Random arguments for perf_event_open(), its ioctls and the driver's files.
 * A call starts out valid and is then spoiled in a few places, because the perf
 * core would refuse a wholly random one before the driver saw it.
 */
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <unistd.h>

#include "stress.h"

#define CONFIG_BITS	(0xffULL | CPU_FILTER | SUBTREE | ESTIMATE | MERGE(0xffff) | \
			 L3_OFFSET(0xffff))
#define BIT_OF(limit)	(1ULL << below(limit))

struct call {
	struct perf_event_attr attr;
	pid_t pid;
	int cpu, leader;
	unsigned long flags;
};

/* Kept open, to be the leaders and neighbours of later events */
static struct {
	int fd;
	struct call call;
} kept[8];

static struct cgroup *cgroup;
static int good_dirs[4], bad_dirs[6];
static pid_t tasks[4];
static long opened, refused, written;
/* With bandwidth_counters, which the test raises past the pool, so counts get lost. */
static bool has_cap;

static __u64 random_u64(void)
{
	static const __u64 edges[] = { 0, 1, INT32_MAX, UINT32_MAX, INT64_MAX, UINT64_MAX };

	switch (below(4)) {
	case 0:
		return one_of(edges);
	case 1:
		return BIT_OF(64);
	case 2:
		return below(300);
	default:
		return (__u64)random() << 42 ^ (__u64)random() << 21 ^ random();
	}
}

/* The first two of good_dirs[] are cgroups, and the others resctrl groups. */
static bool in_resctrl(const struct call *c)
{
	return c->pid == good_dirs[2] || c->pid == good_dirs[3];
}

static struct call valid_call(void)
{
	struct call c = { event_attr(random_event()), -1, random_cpu(), -1, 0 };
	int other = below(ARRAY_SIZE(kept));

	if (kept[other].fd && one_in(3)) {
		c.pid = kept[other].call.pid;
		c.cpu = kept[other].call.cpu;
		c.flags = kept[other].call.flags;
		c.leader = kept[other].fd;
	} else if (one_in(2)) {
		c.pid = one_of(good_dirs);
		c.flags = PERF_FLAG_PID_CGROUP;
		if (!in_resctrl(&c) && one_in(4))
			c.attr.config |= SUBTREE;
	} else if (!one_in(3)) {
		c.pid = one_of(tasks);
		c.cpu = one_in(4) ? c.cpu : -1;
	}
	return c;
}

static void spoil(struct call *c)
{
	static const __u64 attributes[] = { CPU_FILTER, SUBTREE, ESTIMATE };
	__u64 *bitfields = (__u64 *)&c->attr.read_format + 1;

	switch (below(14)) {
	case 0:
		c->attr.config ^= one_in(2) ? BIT_OF(64) : one_of(attributes);
		break;
	case 1:
		c->attr.config |= MERGE(random_u64() & 0xffff);
		break;
	case 2:
		c->attr.config1 = random_u64();
		break;
	case 3:
	case 4:
		*bitfields ^= BIT_OF(40);
		break;
	case 5:
		c->attr.read_format = below(64);
		break;
	case 6:
		c->attr.sample_type = BIT_OF(26);
		c->attr.sample_period = one_in(2) ? random_u64() : 0;
		break;
	case 7:
		/* Any word but the first, which holds the type and the size */
		((__u64 *)&c->attr)[1 + below(sizeof(c->attr) / 8 - 1)] = random_u64();
		break;
	case 8:
		c->attr.size = below(sizeof(c->attr) + 1);
		break;
	case 9:
		c->pid = one_in(2) ? one_of(bad_dirs) : (pid_t)random_u64();
		break;
	case 10:
		c->cpu = one_in(2) ? below(70) - 2 : (int)random_u64();
		break;
	case 11:
		c->leader = one_in(4) ? (int)random_u64() : one_of(kept).fd;
		break;
	case 12:
		c->flags ^= BIT_OF(5);
		break;
	default:
		c->attr.inherit = 1;
	}
}

/* Why the driver had to refuse @c, or NULL */
static const char *objection(const struct call *c)
{
	const struct perf_event_attr *a = &c->attr;
	bool dir = c->flags & PERF_FLAG_PID_CGROUP;
	int event = a->config & 0xff;

	if (event < OCCUPANCY || event > LAST_EVENT)
		return "an unknown event";
	if (a->config & ESTIMATE && event != TOTAL_BYTES && event != LOCAL_BYTES)
		return "estimate on another event";
	if (a->config & ~CONFIG_BITS || (a->config2 && a->size >= PERF_ATTR_SIZE_VER1))
		return "a reserved bit";
	if (a->sample_period || a->inherit_stat || a->exclusive)
		return "sampling, inherit_stat or exclusive";
	if (a->exclude_user || a->exclude_kernel || a->exclude_hv || a->exclude_idle ||
	    a->exclude_host)
		return "an exclude bit";
	if (!dir && a->config & CPU_FILTER)
		return "cpu_filter on a task or a CPU";
	if (a->config & SUBTREE && (!dir || in_resctrl(c)))
		return "subtree, but no cgroup";
	for (size_t i = 0; i < ARRAY_SIZE(bad_dirs); i++)
		if (dir && c->pid == bad_dirs[i])
			return "an fd that is no group";
	return NULL;
}

static void poke(int fd)
{
	static const unsigned long requests[] = {
		PERF_EVENT_IOC_ENABLE, PERF_EVENT_IOC_DISABLE, PERF_EVENT_IOC_RESET,
		PERF_EVENT_IOC_REFRESH, PERF_EVENT_IOC_PAUSE_OUTPUT, PERF_EVENT_IOC_SET_BPF,
	};
	struct perf_event_attr attr = event_attr(random_u64());
	__u64 word = random_u64();
	void *page;

	switch (below(8)) {
	case 0:
		ioctl(fd, one_in(2) ? PERF_EVENT_IOC_PERIOD : PERF_EVENT_IOC_SET_FILTER, &word);
		break;
	case 1:
		ioctl(fd, PERF_EVENT_IOC_MODIFY_ATTRIBUTES, &attr);
		break;
	case 2:
		ioctl(fd, PERF_EVENT_IOC_SET_OUTPUT, one_of(kept).fd);
		break;
	case 3:
		page = mmap(NULL, 2 * getpagesize(), PROT_READ, MAP_SHARED, fd, 0);
		if (page != MAP_FAILED)
			munmap(page, 2 * getpagesize());
		break;
	default:
		ioctl(fd, one_of(requests), one_in(2) ? (__u64)below(2) : word);
	}
}

static void expect_readable(int fd)
{
	__u64 data[256];
	ssize_t len = read(fd, data, sizeof(data));

	if (!len)
		die("an event is in the error state");
	allow(len < 0 ? -errno : 0, "read", ENOSPC, E2BIG, ECHILD, has_cap ? EIO : ENOSPC);
}

static void fuzz_open(void)
{
	struct call c = valid_call();
	int faults = below(4), slot = below(ARRAY_SIZE(kept)), fd;

	for (int i = 0; i < faults; i++)
		spoil(&c);
	/* Another PMU's event, to lead or join one of ours */
	if (!faults && one_in(8))
		c.attr = clock_attr();
	fd = event_open(&c.attr, c.pid, c.cpu, c.leader, c.flags);
	if (!faults && c.leader < 0 && c.attr.type != PERF_TYPE_SOFTWARE)
		allow(fd, "a valid open");
	if (fd < 0) {
		refused++;
		return;
	}
	if (c.attr.type != PERF_TYPE_SOFTWARE && objection(&c))
		die("an event opened with %s (config %#llx)", objection(&c), c.attr.config);
	opened++;
	poke(fd);
	expect_readable(fd);
	if (kept[slot].fd) {
		expect_readable(kept[slot].fd);
		close(kept[slot].fd);
	}
	kept[slot].fd = fd;
	kept[slot].call = c;
}

static int random_text(char *text, int size)
{
	static const char * const words[] = {
		"0", "1", "1", "2", "64", "-", "+", "0x", "\n", " ", "y", "18446744073709551616",
	};
	int len = 0;

	if (one_in(8)) {
		for (len = 0, size = below(size); len < size; len++)
			text[len] = random();
		return len;
	}
	for (int left = 1 + below(3); left; left--)
		len += sprintf(text + len, "%s", one_of(words));
	return len;
}

/* A refused write leaves the number as it was; any other leaves one in range. */
static void fuzz_number(const char *dir, const char *file, __s64 min, __s64 max)
{
	char path[512], text[6000];
	__s64 before, after;
	bool taken;
	int fd;

	snprintf(path, sizeof(path), "%s/%s", dir, file);
	before = file_number("%s", path);
	fd = open(path, O_WRONLY);
	if (fd < 0)
		die("open %s: %m", path);
	taken = write(fd, text, random_text(text, sizeof(text))) >= 0;
	close(fd);
	after = file_number("%s", path);
	if (taken ? after < min || after > max : after != before)
		die("%s went from %lld to %lld", path, before, after);
	written++;
}

static void fuzz_write(void)
{
	if (has_cap && one_in(3)) {
		fuzz_number(PMU_DIR, "bandwidth_counters", 1, pmu_cap("rmids"));
		return;
	}
	fuzz_number(cgroup->path, one_in(2) ? "perf_event.cqm_monitor" : "perf_event.cqm_subtree",
		    0, 1);
	allow(cgroup_stat(cgroup, ALL_L3S, "total_bytes_estimate"), "cqm_stat", ENODATA, E2BIG);
}

static int open_path(const char *path)
{
	int fd = open(path, O_RDONLY);

	if (fd < 0)
		die("open %s: %m", path);
	return fd;
}

void test_fuzz(long calls)
{
	const struct cgroup *root = cgroup_root(2);
	struct worker *w = worker_start(ANY_CPU);
	char cap[16];

	has_cap = !access(PMU_DIR "/bandwidth_counters", F_OK);
	if (has_cap)
		allow(file_read(cap, sizeof(cap), PMU_DIR "/bandwidth_counters"), "read the cap");
	cgroup = cgroup_new(root, "fuzz");
	cgroup_enter(cgroup, w->pid);
	allow(resctrl_mount(NULL), "mount resctrl");
	allow(resctrl_mkdir("mon_groups/fuzz"), "make a resctrl group");
	good_dirs[0] = root->fd;
	good_dirs[1] = cgroup->fd;
	good_dirs[2] = open_path(RESCTRL_DIR);
	good_dirs[3] = open_path(RESCTRL_DIR "/mon_groups/fuzz");
	bad_dirs[0] = open_path(RESCTRL_DIR "/info");
	bad_dirs[1] = open_path(RESCTRL_DIR "/mon_groups");
	bad_dirs[2] = open_path(RESCTRL_DIR "/mon_groups/fuzz/mon_data");
	bad_dirs[3] = open_path(RESCTRL_DIR "/tasks");
	bad_dirs[4] = open_path(PMU_DIR);
	bad_dirs[5] = open_path("/dev/null");
	tasks[1] = getpid();
	tasks[2] = w->tid;
	tasks[3] = 1;

	for (long i = 0; i < calls; i++) {
		if (one_in(8))
			fuzz_write();
		else
			fuzz_open();
		if (one_in(64))
			worker_stream(w, MIB);
	}
	note("%ld events opened, %ld refused, %ld writes", opened, refused, written);

	if (has_cap)
		allow(file_write(cap, PMU_DIR "/bandwidth_counters"), "restore bandwidth_counters");
	close_range(STDERR_FILENO + 1, ~0U, 0);
	workers_kill();
	cgroups_remove();
	allow(resctrl_umount(), "unmount resctrl");
}
