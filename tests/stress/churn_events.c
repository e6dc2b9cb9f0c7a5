// SPDX-License-Identifier: GPL-2.0
/* The actors that open events: one at random, one to measure a known load. */
#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <sys/ioctl.h>
#include <unistd.h>
#include <x86intrin.h>

#include "churn.h"

#define NR_SLOTS	16
#define MAX_MEMBERS	4
#define KTHREADD	2
/* Far more than the emulator can move, and far less than a false wrap adds */
#define MAX_BYTES_PER_NS	200

struct member {
	int fd, event;		/* as from random_event(), or 0 for another PMU's */
	__u64 last;
};

/* An event, or a group that is read through its leader */
static struct slot {
	int nr;
	struct member member[MAX_MEMBERS];
	struct perf_event_attr attr;
	pid_t pid;
	int cpu;
	unsigned long flags;
	__s64 opened;
	char target[PATH_MAX];
} slots[NR_SLOTS];

/* Only AMD's hardware can lose a count. */
static int lost_errno(void)
{
	return __builtin_cpu_is("amd") ? EIO : 0;
}

static bool has_plain_event(const struct slot *s)
{
	for (int i = 0; i < s->nr; i++)
		if (is_plain(s->member[i].event))
			return true;
	return false;
}

static void close_slot(struct slot *s)
{
	/* In either order: a leader that goes first leaves its members alone. */
	bool leader_first = one_in(2);

	for (int i = 0; i < s->nr; i++)
		close(s->member[leader_first ? i : s->nr - 1 - i].fd);
	s->nr = 0;
}

static void choose_task(struct slot *s)
{
	const pid_t others[] = { 0, KTHREADD, world->witness };

	s->pid = one_in(4) ? one_of(others) : random_target();
	s->cpu = one_in(6) ? random_cpu() : -1;
	s->attr.inherit = one_in(2);
	s->attr.enable_on_exec = s->attr.disabled && one_in(2);
	s->attr.config = one_in(3) ? MERGE(1 + below(2)) : 0;
	sprintf(s->target, "task %d", s->pid);
}

static void choose_target(struct slot *s)
{
	int kind = below(8);

	s->attr = event_attr(0);
	s->attr.read_format = PERF_FORMAT_GROUP;
	s->attr.disabled = one_in(4);
	s->cpu = random_cpu();
	s->flags = 0;
	if (kind < 3) {
		choose_task(s);
	} else if (kind < 4) {
		s->pid = -1;
		s->attr.config = one_in(2) ? MERGE(1 + below(2)) : 0;
		sprintf(s->target, "CPU %d", s->cpu);
	} else {
		if (kind < 6)
			random_cgroup(s->target);
		else
			random_resctrl_group(s->target);
		if (one_in(16))
			sprintf(s->target, "%s/..", world->top->path);
		s->flags = PERF_FLAG_PID_CGROUP;
		s->attr.config = one_in(4) ? CPU_FILTER : 0;
		if (kind < 6 && one_in(4))
			s->attr.config |= SUBTREE;
		if (one_in(4))
			s->attr.config |= MERGE(1 + below(2));
	}
	if (one_in(8))
		s->attr.config1 = 1ULL << topo()->l3_of[random_cpu()];
}

static void add_member(struct slot *s, int event)
{
	struct perf_event_attr attr = s->attr;
	int fd;

	attr.config |= event;
	if (!event) {
		attr.type = PERF_TYPE_SOFTWARE;
		attr.config = PERF_COUNT_SW_CPU_CLOCK;
		attr.config1 = 0;
	}
	fd = event_open(&attr, s->pid, s->cpu, s->nr ? s->member[0].fd : -1, s->flags);
	/*
	 * The target, its directory, its CPU or the L3 in its mask may have gone
	 * since it was chosen, or since the leader was opened.
	 */
	allow(fd, s->target, ESRCH, ENOENT, ENODEV, EBADF,
	      s->nr || attr.config1 ? EINVAL : 0);
	if (fd < 0)
		return;
	s->member[s->nr++] = (struct member){ .fd = fd, .event = event };
	world->opens++;
}

static void open_slot(struct slot *s)
{
	const struct slot *model = &one_of(slots);

	/* The same again on another CPU makes a set that shares a monitor. */
	if (model->nr && one_in(3)) {
		*s = *model;
		s->nr = 0;
		if (s->cpu >= 0)
			s->cpu = random_cpu();
	} else {
		choose_target(s);
	}
	if (s->flags) {
		s->pid = open(s->target, O_RDONLY | O_DIRECTORY);
		if (s->pid < 0)
			return;
	}
	s->opened = now_ns();
	for (int left = 1 + below(MAX_MEMBERS); left; left--)
		add_member(s, one_in(8) ? 0 : random_event());
	if (s->flags)
		close(s->pid);
}

static __noreturn void wrong(const struct slot *s, const struct member *m, __u64 value)
{
	die("%s of %s (CPU %d, config %#llx, inherit %d, mask %#llx) went from %llu to %llu",
	    event_name(m->event & ~ESTIMATE), s->target, s->cpu, s->attr.config, s->attr.inherit,
	    s->attr.config1, m->last, value);
}

static void read_slot(struct slot *s)
{
	/* Merged tasks are one target, and the others may have any CPU. */
	bool everywhere = s->cpu < 0 ||
			  (!s->flags && s->pid >= 0 && (s->attr.config & MERGE(0xffff)));
	__u64 cache = topo()->l3_size * (everywhere ? topo()->nr_l3s : 1);
	struct { __u64 nr, value[MAX_MEMBERS]; } data;
	ssize_t len = read(s->member[0].fd, &data, sizeof(data));
	__u64 traffic = (now_ns() - s->opened + NS_PER_SEC) * MAX_BYTES_PER_NS;

	if (len < 0) {
		/* The core gives ECHILD for a group that grew after a fork. */
		if (errno != ENOSPC || !has_plain_event(s))
			allow(-errno, s->target, ENODEV, E2BIG, ECHILD, lost_errno());
		world->read_errors[errno]++;
		/* Or failed monitors would soon be all that there is. */
		if (one_in(2))
			close_slot(s);
		return;
	}
	if (!len)
		die("an event of %s is in the error state", s->target);
	world->reads++;
	/* The core takes a group apart when its task exits. */
	if (data.nr != (__u64)s->nr)
		data.nr = 1;
	for (unsigned int i = 0; i < data.nr; i++) {
		struct member *m = &s->member[i];
		__u64 value = data.value[i];

		if (is_gauge(m->event) && value > cache)
			wrong(s, m, value);
		if (m->event && !is_gauge(m->event) && (value < m->last || value > traffic))
			wrong(s, m, value);
		m->last = value;
	}
}

static void control_slot(struct slot *s)
{
	static const unsigned long requests[] = {
		PERF_EVENT_IOC_ENABLE, PERF_EVENT_IOC_ENABLE, PERF_EVENT_IOC_DISABLE,
		PERF_EVENT_IOC_RESET,
	};
	struct member *m = &s->member[below(s->nr)];
	unsigned long request = one_of(requests);
	bool group = one_in(2);

	allow(event_ioctl(m->fd, request, group ? PERF_IOC_FLAG_GROUP : 0), "ioctl",
	      ENODEV, E2BIG, lost_errno());
	for (int i = 0; i < s->nr && request == PERF_EVENT_IOC_RESET; i++)
		if (group || m == &s->member[i])
			s->member[i].last = 0;
}

static void read_slots(void)
{
	for (int i = 0; i < NR_SLOTS; i++)
		if (slots[i].nr)
			read_slot(&slots[i]);
}

/* A child inherits the events on this process, and reads the fds beside it. */
static void read_with_child(void)
{
	pid_t pid = fork_seeded();

	read_slots();
	if (!pid)
		_exit(0);
	expect_success(pid, "a reader");
}

void step_events(void)
{
	struct slot *s = &one_of(slots);
	int action = below(100);

	if (!s->nr)
		open_slot(s);
	else if (action < 30)
		read_slots();
	else if (action < 70)
		control_slot(s);
	else if (action < 99)
		close_slot(s);
	else
		read_with_child();
	if (one_in(4))
		usleep(below(5000));
}

#define PROBE_BUFFER	(4 * MIB)
#define PROBE_PASSES	16

/* Flushed, its lines miss whatever ways a resctrl group confines the reader to. */
static void read_and_flush(struct worker *w, long passes)
{
	while (passes--) {
		region_reread(w->region, 0, PROBE_BUFFER);
		for (__s64 offset = 0; offset < PROBE_BUFFER; offset += 64)
			_mm_clflush(w->region->base + offset);
	}
}

/* A new monitor, on a thread that others watch and move, has bounds that hold. */
void step_probe(void)
{
	const __s64 truth = PROBE_PASSES * PROBE_BUFFER;
	static struct worker *w;
	static const int events[] = { TOTAL_MIN, TOTAL_MAX, TOTAL_BYTES };
	__s64 value[ARRAY_SIZE(events)];
	int fds[ARRAY_SIZE(events)];

	if (!w) {
		struct region *region = region_new(PROBE_BUFFER, LOCAL_NODE);

		w = worker_start(ANY_CPU);
		w->region = region;
		worker_call(w, read_and_flush, 1);
		world->target[TARGET_PROBE] = w->tid;
	}
	/* The maximum is opened before the minimum and read after it, so it covers all of that. */
	for (size_t i = ARRAY_SIZE(events); i--;)
		fds[i] = allow(open_task(events[i], w->tid), "open the probe");
	worker_call(w, read_and_flush, PROBE_PASSES);
	for (size_t i = 0; i < ARRAY_SIZE(events); i++) {
		value[i] = event_value(fds[i]);
		if (value[i] != -ENOSPC || !is_plain(events[i]))
			allow(value[i], "read the probe", ENODEV, E2BIG, lost_errno());
	}
	for (size_t i = 0; i < ARRAY_SIZE(events); i++)
		close(fds[i]);
	if ((value[0] >= 0 && value[1] >= 0 && !plausible_bounds(value[0], value[1], truth)) ||
	    (value[2] >= 0 && !plausible_traffic(value[2], truth)))
		die("the probe counted %lld bytes, in %lld to %lld, of %lld", value[2], value[0],
		    value[1], truth);
	if (value[2] < 0)
		world->probes_refused++;
	else
		world->probes++;
	usleep(below(200000));
}
