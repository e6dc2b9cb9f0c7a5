// SPDX-License-Identifier: GPL-2.0
/*
 * Start the actors, kill some now and then, and watch the witness: a pinned
 * thread whose two monitors are the first to ask for a plain number, and so must
 * stay exact.
 */
#include <sched.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/param.h>
#include <sys/wait.h>
#include <unistd.h>

#include "channel.h"
#include "churn.h"

#define BURST		(32 * MIB)
/* The kernel's work in the witness's time counts too, so judge no less than this. */
#define WINDOW		(16 * BURST)

struct world *world;

static const struct {
	const char *name;
	void (*step)(void);
	/* However slow the host, the test goes on until this many steps are done. */
	long min_steps;
} actors[] = {
	{ "events", step_events, 100 },
	{ "events", step_events, 100 },
	{ "events", step_events, 100 },
	{ "cgroups", step_cgroups, 100 },
	{ "resctrl", step_resctrl, 100 },
	{ "hotplug", step_hotplug, 4 },
	{ "storm", step_storm, 1 },
	{ "load", step_load, 50 },
	{ "probe", step_probe, 2 },
};

#define NR_KILLED	3	/* the first actors */

static pid_t pids[ARRAY_SIZE(actors)];

static struct {
	atomic_long steps[ARRAY_SIZE(actors)];
	atomic_bool stop;
} *control;

static struct witness {
	const char *name;
	int fd[LAST_EVENT + 1];
	__s64 value[LAST_EVENT + 1], bytes;	/* at the start of the window */
	__s64 counters_lost;			/* by the model, up to the last reset */
	long windows, resets;
	double worst;
} witnesses[] = { { .name = "the task witness" }, { .name = "the cgroup witness" } };

static void start_actor(int index)
{
	pids[index] = fork_seeded();
	if (pids[index])
		return;
	close_range(STDERR_FILENO + 1, ~0U, 0);
	while (!control->stop) {
		actors[index].step();
		control->steps[index]++;
	}
	workers_kill();
	exit(0);
}

static void kill_actor(int index)
{
	int status;

	kill(pids[index], SIGKILL);
	if (waitpid(pids[index], &status, 0) < 0 || status != SIGKILL)
		die("the %s actor failed", actors[index].name);
	start_actor(index);
}

/* Returns whether every actor has done enough. */
static bool check_actors(void)
{
	bool done = true;

	for (size_t i = 0; i < ARRAY_SIZE(actors); i++) {
		if (waitpid(pids[i], NULL, WNOHANG))
			die("the %s actor failed", actors[i].name);
		done &= control->steps[i] >= actors[i].min_steps;
	}
	return done;
}

/*
 * The oldest askers are exact only up to a quarter of the RMIDs that resctrl
 * leaves their L3. Has that ever been too few for the witness?
 */
bool rmids_ran_short(void)
{
	struct pmu_status status = pmu_status(topo()->l3_of[WITNESS_CPU]);

	if ((status.used + status.draining + status.free) / 4 < (int)ARRAY_SIZE(witnesses))
		world->ran_short = true;
	return world->ran_short;
}

/*
 * How often AMD's pool has taken a bandwidth counter from one RMID for another. The RMID
 * of a removed group keeps its counter, so the churn can use up the pool.
 */
static __s64 counters_lost(void)
{
	if (!__builtin_cpu_is("amd"))
		return 0;
	return allow(channel(CHANNEL_POOL_LOST, CHANNEL_ALL, 0, 0), "ask the model");
}

static __s64 read_witness(const struct witness *w, int event)
{
	__s64 value = event_value(w->fd[event]);
	bool crowded = rmids_ran_short() && is_plain(event);
	char status[4096];

	if (value >= 0 || (value == -ENOSPC && crowded) ||
	    (value == -EIO && counters_lost() > w->counters_lost))
		return value;
	file_read(status, sizeof(status), PMU_DIR "/status");
	die("%s of %s: %s\n%s", event_name(event), w->name, strerror(-value), status);
}

/* Count from zero after a lost counter, as the manual tells users to. */
static void reset_witness(struct witness *w, __s64 bytes)
{
	__s64 lost = counters_lost();

	for (int event = OCCUPANCY; event <= LAST_EVENT; event++)
		allow(event_ioctl(w->fd[event], PERF_EVENT_IOC_RESET, 0), "reset the witness");
	memset(w->value, 0, sizeof(w->value));
	w->bytes = bytes;
	w->counters_lost = lost;
	w->resets++;
}

/* The worker is asleep, so @bytes is all that it has read. */
static void check_witness(struct witness *w, __s64 bytes)
{
	__s64 value[LAST_EVENT + 1] = {}, truth = bytes - w->bytes, least, most;

	for (int event = OCCUPANCY; event <= LAST_EVENT; event++) {
		value[event] = read_witness(w, event);
		if (value[event] == -EIO)
			return reset_witness(w, bytes);
	}
	if (truth < WINDOW)
		return;

	least = value[TOTAL_MIN] - w->value[TOTAL_MIN];
	most = value[TOTAL_MAX] - w->value[TOTAL_MAX];
	if (least > truth + margin(truth) || most < truth - margin(truth))
		die("%s counted %lld to %lld bytes of %lld", w->name, least, most, truth);
	if (!rmids_ran_short()) {
		__s64 counted = value[TOTAL_BYTES] - w->value[TOTAL_BYTES];

		if (!within(counted, truth, truth))
			die("%s counted %lld bytes of %lld", w->name, counted, truth);
		w->worst = MAX(w->worst, 100.0 * llabs(counted - truth) / truth);
	}
	memcpy(w->value, value, sizeof(value));
	w->bytes = bytes;
	w->windows++;
}

static struct worker *start_witness(const struct cgroup *home)
{
	struct region *region = region_new(4 * topo()->l3_size, topo()->node_of[WITNESS_CPU]);
	struct worker *worker = worker_start(WITNESS_CPU);

	worker->region = region;
	cgroup_enter(home, worker->pid);
	world->witness = worker->tid;
	for (int event = OCCUPANCY; event <= LAST_EVENT; event++) {
		witnesses[0].fd[event] = open_task(event, worker->tid);
		witnesses[1].fd[event] = open_dir(event, home->fd, WITNESS_CPU);
	}
	worker_stream(worker, BURST);
	return worker;
}

/* Once a minute past the @end, say who the test is waiting for. */
static void report_laggards(__s64 end)
{
	static long minutes;

	if (now_ns() < end + (minutes + 1) * 60 * NS_PER_SEC)
		return;
	minutes++;
	for (size_t i = 0; i < ARRAY_SIZE(actors); i++)
		if (control->steps[i] < actors[i].min_steps)
			note("waiting for %s: %ld of %ld steps", actors[i].name, control->steps[i],
			     actors[i].min_steps);
}

static void report(long kills)
{
	for (size_t i = 0; i < ARRAY_SIZE(actors); i++)
		note("%s: %ld steps", actors[i].name, control->steps[i]);
	note("%ld kills, %ld opens, %ld good reads", kills, world->opens, world->reads);
	for (size_t i = 0; i < ARRAY_SIZE(world->read_errors); i++)
		if (world->read_errors[i])
			note("%ld reads gave %s", world->read_errors[i], strerrorname_np(i));
	if (rmids_ran_short())
		note("resctrl left too few RMIDs for the witness to be sure of staying exact");
	note("%ld probes were right, %ld refused", world->probes, world->probes_refused);
	for (size_t i = 0; i < ARRAY_SIZE(witnesses); i++)
		note("%s was off by at most %.2f%% in %ld windows, and lost %ld counts",
		     witnesses[i].name, witnesses[i].worst, witnesses[i].windows,
		     witnesses[i].resets);
	if (counters_lost())
		note("the pool took %lld counters", counters_lost());
}

void test_churn(long seconds)
{
	const struct cgroup *root = cgroup_root(2);
	struct worker *witness;
	long kills = 0;
	__s64 end;

	if (topo()->nr_cpus < 2)
		die("churn needs two CPUs");
	/* Load it from the host now. Amid the churn that would take minutes. */
	if (system("stress-ng --version >/dev/null"))
		die("cannot run stress-ng");
	world = shared_alloc(sizeof(*world));
	control = shared_alloc(sizeof(*control));
	world->top = cgroup_new(root, "churn");
	witness = start_witness(cgroup_new(root, "witness"));
	for (size_t i = 0; i < ARRAY_SIZE(actors); i++)
		start_actor(i);

	end = now_ns() + seconds * NS_PER_SEC;
	while (!check_actors() || now_ns() < end || !witnesses[0].windows || !kills) {
		const struct witness *running = &one_of(witnesses);
		__s64 bytes = witness->bytes + BURST;

		/* Read once while it runs, and once when the truth is known. */
		worker_begin(witness, BURST);
		read_witness(running, TOTAL_BYTES);
		worker_wait(witness);
		for (size_t i = 0; i < ARRAY_SIZE(witnesses); i++)
			check_witness(&witnesses[i], bytes);
		if (one_in(8)) {
			kill_actor(below(NR_KILLED));
			kills++;
		}
		report_laggards(end);
		usleep(below(100000));
	}

	control->stop = true;
	for (size_t i = 0; i < ARRAY_SIZE(actors); i++)
		expect_success(pids[i], actors[i].name);
	report(kills);
	if (!world->reads)
		die("no read succeeded");
	workers_kill();
	restore_system();
	cgroups_remove();
}
