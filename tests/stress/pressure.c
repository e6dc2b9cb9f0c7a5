// SPDX-License-Identifier: GPL-2.0
/*
 * Far more cgroups than RMIDs, all in one monitored subtree. The residents stay
 * on one CPU, and the model tells what each of them really holds. Meanwhile
 * visitors come and go on every CPU, resctrl makes groups, and CPUs go offline.
 */
#include <sched.h>
#include <stdio.h>
#include <string.h>
#include <sys/param.h>
#include <sys/wait.h>
#include <unistd.h>

#include "churn.h"
#include "crowd.h"

#define GROUP		"mon_groups/pressure"
#define VISIT		(8 * MIB)
#define MAX_VISITORS	32
#define MIN_ROUNDS	10
/* What may be left in the cache of a resident's earlier system calls */
#define KERNEL_LINES	(256 * KIB)

struct resident {
	struct member *member;
	int min, max, least, most, total;	/* events: occupancy, then bandwidth */
	__s64 overhead;		/* the bytes that it has counted beyond its turns */
};

static const struct cgroup *top;
static struct resident *residents;
static __s64 widest;

static struct {
	atomic_long steps[3], busy_mkdirs;
	atomic_bool stop;
} *shared;

static bool has_counted(const struct cgroup *cgroup, __s64 bytes)
{
	return allow(cgroup_stat(cgroup, ALL_L3S, "total_bytes_max"), cgroup->path) >=
	       bytes - margin(bytes);
}

/* Move @w, unless the CPU is offline just now. */
static void try_move(struct worker *w, int cpu)
{
	cpu_set_t cpus;

	CPU_ZERO(&cpus);
	CPU_SET(cpu, &cpus);
	sched_setaffinity(w->tid, sizeof(cpus), &cpus);
}

static struct visitor {
	struct cgroup *cgroup;
	struct worker *worker;
} visitors[MAX_VISITORS];

/* Replace a visitor by one that is born in a new cgroup, and let some others run. */
static void step_visitors(void)
{
	struct visitor *v = &one_of(visitors);
	static struct worker *parent;
	char name[32];

	parent = parent ?: worker_start(ANY_CPU);
	if (v->worker) {
		worker_exit(v->worker);
		cgroup_remove(v->cgroup);
	}
	sprintf(name, "visitor%td", v - visitors);
	v->cgroup = cgroup_new(top, name);
	v->worker = worker_fork_into(parent, ANY_CPU, v->cgroup);
	try_move(v->worker, random_cpu());
	worker_stream(v->worker, VISIT);
	/* An L3 has no line in cqm_stat while it is offline. */
	if (!eventually(has_counted(v->cgroup, VISIT)))
		die("a new cgroup missed some of its first %lld bytes", VISIT);

	for (int i = 0; i < MAX_VISITORS; i++) {
		v = &one_of(visitors);
		if (!v->worker)
			continue;
		try_move(v->worker, random_cpu());
		worker_stream(v->worker, below(256) * KIB);
	}
	usleep(below(200000));
}

/* The last group's RMID may be in limbo, and the next one may still have to drain. */
static bool made_group(void)
{
	bool made = !allow(resctrl_mkdir(GROUP), "mkdir in resctrl", EBUSY);

	shared->busy_mkdirs += !made;
	return made;
}

/* A new resctrl group starts empty, and has the traffic of a watched task. */
static void step_groups(void)
{
	int l3 = topo()->l3_of[WITNESS_CPU];
	static struct worker *w;
	__s64 value;

	w = w ?: worker_in(cgroup_new(top, "member"), WITNESS_CPU);
	if (!eventually(made_group()))
		die("resctrl gets no RMID");
	value = allow(resctrl_value(GROUP, l3, OCCUPANCY), "mon_data");
	if (value > file_number(RESCTRL_DIR "/info/L3_MON/max_threshold_occupancy") + late_lines())
		die("a new resctrl group holds %lld bytes", value);

	allow(resctrl_enter(GROUP, w->tid), "join a resctrl group");
	for (int i = 0; i < 4; i++) {
		worker_stream(w, VISIT);
		usleep(below(500000));
	}
	value = allow(resctrl_value(GROUP, l3, TOTAL_BYTES), "mon_data");
	if (!plausible_traffic(value, 4 * VISIT))
		die("mon_data counted %lld bytes of %lld", value, 4 * VISIT);
	allow(resctrl_rmdir(GROUP), "rmdir in resctrl");
}

static const struct {
	const char *name;
	void (*step)(void);
	long min_steps;
} actors[] = {
	{ "visitors", step_visitors, 20 },
	{ "resctrl", step_groups, 3 },
	{ "hotplug", step_hotplug, 2 },
};

static pid_t start_actor(int index)
{
	pid_t pid = fork_seeded();

	if (pid)
		return pid;
	while (!shared->stop) {
		actors[index].step();
		shared->steps[index]++;
	}
	workers_kill();
	exit(0);
}

static bool actors_are_done(const pid_t *pids)
{
	bool done = true;

	for (size_t i = 0; i < ARRAY_SIZE(actors); i++) {
		if (waitpid(pids[i], NULL, WNOHANG))
			die("the %s actor failed", actors[i].name);
		done &= shared->steps[i] >= actors[i].min_steps;
	}
	return done;
}

static void watch_resident(struct resident *r, struct member *m)
{
	int dir = cgroup_open(m->cgroup);

	r->member = m;
	r->min = allow(open_dir(OCCUPANCY_MIN, dir, WITNESS_CPU), "watch a resident");
	r->max = allow(open_dir(OCCUPANCY_MAX, dir, WITNESS_CPU), "watch a resident");
	r->least = allow(open_dir(TOTAL_MIN, dir, WITNESS_CPU), "watch a resident");
	r->most = allow(open_dir(TOTAL_MAX, dir, WITNESS_CPU), "watch a resident");
	r->total = allow(open_dir(TOTAL_BYTES | ESTIMATE, dir, WITNESS_CPU), "watch a resident");
	close(dir);
}

/* It is asleep, so what it holds can only shrink while the bounds are read. */
static void check_bounds(struct resident *r)
{
	const char *path = r->member->cgroup->path;
	int l3 = topo()->l3_of[WITNESS_CPU];
	__s64 before, after, min, max, exact, overhead, slack;
	__s64 unseen = pmu_cap("resolution") + late_lines();

	before = true_occupancy(alone(r->member), l3);
	min = allow(event_value(r->min), path);
	max = allow(event_value(r->max), path);
	exact = allow(cgroup_stat(r->member->cgroup, l3, "llc_occupancy"), path, ENOKEY);
	after = true_occupancy(alone(r->member), l3);

	/* The truth leaves out what the kernel fetched in the resident's time. */
	overhead = allow(event_value(r->total), path) - true_traffic(alone(r->member), l3);
	slack = KERNEL_LINES + late_lines() + MAX(overhead - r->overhead, 0);
	r->overhead = overhead;

	if (min > before + slack || max < after - unseen)
		die("%s holds %lld to %lld bytes, and its range is %lld to %lld", path, after,
		    before, min, max);
	unseen += MAX(pmu_cap("occupancy_tolerance"), after / 10);
	if (exact >= 0 && (exact > before + slack || exact < after - unseen))
		die("%s holds %lld to %lld bytes, not %lld", path, after, before, exact);
	widest = MAX(widest, max - min);
}

/* Some residents take a turn, most of them a small one. Then look at all of them. */
static void run_round(int nr)
{
	for (int i = 0; i < nr; i++) {
		if (one_in(3)) {
			residents[i].member->bytes = (one_in(8) ? 128 : 8 + below(16)) * CHUNK;
			crowd_begin(alone(residents[i].member), 1);
		}
	}
	crowd_wait();
	for (int i = 0; i < nr; i++)
		check_bounds(&residents[i]);
}

static void check_bandwidth(int nr, int parent)
{
	__s64 sum = 0, whole;

	/* Each of them then has enough traffic to be judged by. */
	for (int i = 0; i < nr; i++) {
		struct member *m = residents[i].member;
		__s64 least, value, most, truth;

		m->bytes = 2 * MIB;
		crowd_run(alone(m), 1);
		least = allow(event_value(residents[i].least), m->cgroup->path);
		value = allow(event_value(residents[i].total), m->cgroup->path);
		most = allow(event_value(residents[i].most), m->cgroup->path);
		truth = true_traffic(alone(m), ALL_L3S);
		if (!plausible_bounds(least, most, truth) || value < least || value > most)
			die("%s counted %lld bytes, in %lld to %lld, of %lld", m->cgroup->path,
			    value, least, most, truth);
	}
	for (int i = 0; i < nr; i++)
		sum += allow(event_value(residents[i].total), "a resident's estimate");
	whole = allow(event_value(parent), "the residents' parent");
	if (llabs(sum - whole) > whole / 100)
		die("the residents counted %lld bytes, and their parent %lld", sum, whole);
}

void test_pressure(long seconds)
{
	struct pmu_status start = pmu_status(ALL_L3S), now;
	int nr = 2 * pmu_budget(), parent;
	pid_t pids[ARRAY_SIZE(actors)];
	struct cgroup *home;
	struct crowd crowd;
	long rounds = 0;
	__s64 end;

	if (topo()->nr_cpus < 2)
		die("pressure needs two CPUs");
	shared = shared_alloc(sizeof(*shared));
	residents = shared_alloc(nr * sizeof(*residents));
	memory_init();
	top = cgroup_new(cgroup_root(2), "pressure");
	home = cgroup_new(top, "residents");
	allow(cgroup_subtree(top, "1"), "cqm_subtree");
	allow(resctrl_mount(NULL), "mount resctrl");
	for (size_t i = 0; i < ARRAY_SIZE(actors); i++)
		pids[i] = start_actor(i);

	crowd = crowd_in_cgroups(home, nr, WITNESS_CPU);
	for (int i = 0; i < nr; i++)
		watch_resident(&residents[i], crowd.first + i);
	parent = allow(open_dir(TOTAL_BYTES | ESTIMATE, home->fd, WITNESS_CPU),
		       "watch the residents");

	end = now_ns() + seconds * NS_PER_SEC;
	for (; !actors_are_done(pids) || rounds < MIN_ROUNDS || now_ns() < end; rounds++) {
		run_round(nr);
		usleep(below(100000));
	}
	check_bandwidth(nr, parent);

	shared->stop = true;
	for (size_t i = 0; i < ARRAY_SIZE(actors); i++) {
		expect_success(pids[i], actors[i].name);
		note("%s: %ld steps", actors[i].name, shared->steps[i]);
	}
	now = pmu_status(ALL_L3S);
	note("%d residents, %ld rounds, ranges up to %lld bytes wide", nr, rounds, widest);
	note("%lld hand-overs, EBUSY from %ld mkdirs", (__s64)(now.handovers - start.handovers),
	     shared->busy_mkdirs);
	if (now.handovers <= start.handovers)
		die("no RMID changed its key or was renewed");

	for (int i = 0; i < nr; i++)
		member_end(residents[i].member);
	allow(resctrl_umount(), "unmount resctrl");
	cgroups_remove();
}
