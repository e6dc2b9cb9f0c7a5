// SPDX-License-Identifier: GPL-2.0
/*
 * A context switch. Processes on one CPU pass a byte round a ring of pipes. At
 * equal real-time priority none preempts another, so a pass is one switch.
 * Each "plain" figure is the same ring in the same place, with nothing watched.
 */
#include <errno.h>
#include <signal.h>
#include <stdio.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include "bench.h"

#define CHAINS		25
#define DEPTH		8
#define NR_NESTED	(CHAINS * DEPTH)
#define NR_IDLE		3000

/* The caller is pid[0]. */
struct ring {
	int nr, in, out;
	pid_t pid[NR_NESTED];
};

static __noreturn void relay(int in, int out)
{
	char token;

	prctl(PR_SET_PDEATHSIG, SIGKILL);
	while (read(in, &token, 1) == 1 && write(out, &token, 1) == 1)
		;
	_exit(0);
}

static void ring_start(struct ring *ring, int nr)
{
	int ends[2];

	if (pipe(ends))
		die("pipe: %m");
	*ring = (struct ring){ .nr = nr, .in = ends[0], .out = ends[1], .pid[0] = getpid() };
	for (int i = 1; i < nr; i++) {
		if (pipe(ends))
			die("pipe: %m");
		ring->pid[i] = fork();
		if (ring->pid[i] < 0)
			die("fork: %m");
		if (!ring->pid[i])
			relay(ring->in, ends[1]);
		close(ring->in);
		close(ends[1]);
		ring->in = ends[0];
	}
}

static void ring_stop(struct ring *ring)
{
	for (int i = 1; i < ring->nr; i++) {
		kill(ring->pid[i], SIGKILL);
		waitpid(ring->pid[i], NULL, 0);
	}
	close(ring->in);
	close(ring->out);
}

static void lap(void *arg)
{
	struct ring *ring = arg;
	char token = 0;

	if (write(ring->out, &token, 1) != 1 || read(ring->in, &token, 1) != 1)
		die("the ring is broken: %m");
}

static void ring_measure(struct ring *ring, const char *place, const char *state)
{
	char name[64];

	snprintf(name, sizeof(name), "switch.%s.%s", place, state);
	measure(name, lap, ring, ring->nr);
}

/*
 * A monitor that has failed costs nothing, so check that none has. One that gives EIO
 * has only lost a count, as to AMD's pool of counters, and still tags its tasks.
 */
static void finish(struct watch *watches, int nr)
{
	for (int i = 0; i < nr; i++) {
		for (int j = 0; j < watches[i].nr; j++) {
			__s64 value = event_value(watches[i].fd[j]);

			if (value != pmu_failure(EIO))
				must(value, "read an event");
		}
	}
	for (int i = 0; i < nr; i++)
		watch_close(&watches[i]);
}

static void with_tasks(struct ring *ring, enum kind kind, __u64 config, const char *state)
{
	struct watch watches[2];

	for (int i = 0; i < 2; i++)
		watches[i] = watch_task(kind, ring->pid[i], config);
	ring_measure(ring, "tasks", state);
	finish(watches, 2);
}

/* Another PMU's event on any task, here on init, puts the perf core's hooks in every switch. */
static void with_core_hooks(struct ring *ring)
{
	struct watch elsewhere = watch_task(DUMMY, 1, 0);

	with_tasks(ring, CQM, 0, "hooked");
	watch_close(&elsewhere);
}

static void with_cgroups(struct ring *ring, const char *place, struct cgroup **cgroups, int nr,
			 enum kind kind)
{
	struct watch watches[NR_NESTED];

	for (int i = 0; i < nr; i++)
		watches[i] = watch_dir(kind, cgroups[i]->fd, near_cpu(0), false);
	ring_measure(ring, place, kind == CQM ? "cqm" : "dummy");
	finish(watches, nr);
}

static void in_resctrl_groups(struct ring *ring)
{
	must(resctrl_mount(NULL), "mount resctrl");
	join_new_group("mon_groups/a", ring->pid[0]);
	join_new_group("mon_groups/b", ring->pid[1]);
	ring_measure(ring, "tasks", "resctrl");
	must(resctrl_umount(), "unmount resctrl");
}

/*
 * The perf core's switch hooks stay in for a second after its last task or
 * cgroup event has closed.
 */
static void settle(void)
{
	sleep(5);
}

/* Put the ring's processes in every @stride'th of @nr cgroups, from the last. */
static void in_cgroups(const char *place, int size, struct cgroup **cgroups, int nr, int stride)
{
	struct ring ring;

	ring_start(&ring, size);
	for (int i = 0; i < size; i++)
		cgroup_enter(cgroups[nr - 1 - i * stride], ring.pid[i]);
	settle();
	ring_measure(&ring, place, "plain");
	if (pmu_present())
		with_cgroups(&ring, place, cgroups, nr, CQM);
	else if (nr == 2)
		with_cgroups(&ring, place, cgroups, nr, DUMMY);
	ring_stop(&ring);
}

/* Events that make the perf core reschedule the CPU: mixed groups, and pinned ones. */
static int open_scheduled(struct ring *ring, struct cgroup **cgroups, int *fds)
{
	struct perf_event_attr ours = watch_attr(CQM, 0), other = {
		.type = PERF_TYPE_SOFTWARE,
		.size = sizeof(other),
		.config = PERF_COUNT_SW_CONTEXT_SWITCHES,
	};
	int nr = 0, cpu = near_cpu(0);

	for (int i = 0; i < 2; i++, nr += 2) {
		fds[nr] = event_open(i ? &other : &ours, cgroups[i]->fd, cpu, -1,
				     PERF_FLAG_PID_CGROUP);
		fds[nr + 1] = event_open(i ? &ours : &other, cgroups[i]->fd, cpu, fds[nr],
					 PERF_FLAG_PID_CGROUP);
	}
	other.pinned = 1;
	fds[nr++] = event_open(&other, ring->pid[0], -1, -1, 0);
	fds[nr++] = event_open(&other, -1, cpu, -1, 0);

	for (int i = 0; i < nr; i++)
		must(fds[i], "open a pinned or grouped event");
	return nr;
}

/* Those events alone, then with many idle cgroups watched since, then opened after these. */
static void beside_scheduled(struct cgroup *top, struct cgroup **cgroups)
{
	static struct watch idle[NR_IDLE];
	struct ring ring;
	int fds[6], nr;

	ring_start(&ring, 2);
	for (int i = 0; i < 2; i++)
		cgroup_enter(cgroups[i], ring.pid[i]);

	nr = open_scheduled(&ring, cgroups, fds);
	ring_measure(&ring, "scheduled", "alone");
	for (int i = 0; i < NR_IDLE; i++)
		idle[i] = watch_dir(CQM, cgroup_numbered(top)->fd, near_cpu(0), false);
	ring_measure(&ring, "scheduled", "first");

	while (nr)
		close(fds[--nr]);
	nr = open_scheduled(&ring, cgroups, fds);
	ring_measure(&ring, "scheduled", "last");

	while (nr)
		close(fds[--nr]);
	finish(idle, NR_IDLE);
	ring_stop(&ring);
}

void bench_switch(void)
{
	struct cgroup *top = perf_cgroup_root(), *flat[2], *nested[NR_NESTED];
	struct ring ring;

	become_real_time();
	ring_start(&ring, 2);
	settle();
	ring_measure(&ring, "tasks", "plain");
	in_resctrl_groups(&ring);
	with_tasks(&ring, DUMMY, 0, "dummy");
	if (pmu_present()) {
		settle();
		with_tasks(&ring, CQM, 0, "cqm");
		with_tasks(&ring, CQM, MERGE(1), "merged");
		with_core_hooks(&ring);
		settle();
		ring_measure(&ring, "tasks", "after");
	}
	ring_stop(&ring);

	for (int i = 0; i < 2; i++)
		flat[i] = cgroup_numbered(top);
	in_cgroups("cgroups", 2, flat, 2, 1);
	if (!pmu_present())
		return;
	in_cgroups("one_cgroup", 2, flat, 1, 0);

	for (int i = 0; i < NR_NESTED; i++)
		nested[i] = cgroup_numbered(i % DEPTH ? nested[i - 1] : top);
	in_cgroups("nested", 2, nested, NR_NESTED, DEPTH);
	/* Past three quarters of the RMIDs, cgroups would share them. */
	if (pmu_status(topo()->l3s[0]).free >= NR_NESTED && 3 * pmu_budget() / 4 >= NR_NESTED)
		in_cgroups("nested_all", NR_NESTED, nested, NR_NESTED, 1);
	else
		printf("# switch.nested_all: left out, as it needs %d own RMIDs\n", NR_NESTED);

	/* The module refuses a group with another PMU's events. */
	if (!pmu_is_module())
		beside_scheduled(top, flat);
}

/*
 * It runs at the usual priority, as it would for a user. posix_spawn() would share our memory
 * with the child for a moment, and Linux 7.3 then takes another path in each switch to us.
 */
static pid_t start_cqmtop(void)
{
	pid_t pid = fork();

	if (pid < 0)
		die("fork: %m");
	if (pid)
		return pid;

	if (freopen("/dev/null", "w", stdout))
		execlp("chrt", "chrt", "--other", "0", "cqmtop", "--batch", NULL);
	perror("start cqmtop");
	_exit(1);
}

/* This needs no cgroup files and no resctrl, so it suits the module. */
void bench_top_switch(void)
{
	struct cgroup *top = perf_cgroup_root();
	struct ring ring;
	pid_t cqmtop;

	become_real_time();
	ring_start(&ring, 2);
	cgroup_enter(cgroup_numbered(top), ring.pid[0]);
	cgroup_enter(cgroup_numbered(top), ring.pid[1]);
	settle();
	ring_measure(&ring, "top", "plain");

	if (pmu_present()) {
		cqmtop = start_cqmtop();
		while (pmu_status(ALL_L3S).open <= ring.nr) {
			if (waitpid(cqmtop, NULL, WNOHANG))
				die("cqmtop has ended");
			usleep(10000);
		}
		settle();
		ring_measure(&ring, "top", "cqm");

		kill(cqmtop, SIGTERM);
		waitpid(cqmtop, NULL, 0);
		settle();
		ring_measure(&ring, "top", "after");
	}
	ring_stop(&ring);
}
