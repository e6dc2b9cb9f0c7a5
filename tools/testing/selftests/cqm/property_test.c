// SPDX-License-Identifier: GPL-2.0
/*
 * Random opens, closes, ioctls, forks, moves and switches, checked against a
 * model that charges every byte to every watch that covers it. The steps follow
 * from the seed alone. $CQM_SEED is added to each variant's seed.
 */
#include "lib/fixtures.h"

#define STEPS		300
#define NR_CGROUPS	6
#define NR_TASKS	4
#define NR_WATCHES	10
#define NR_PLACES		3
#define UNIT		topo()->l3_size

/* The parent of each cgroup. */
static const int parents[NR_CGROUPS] = { -1, 0, 1, 1, 0, -1 };

enum kind { TASK, FAMILY, CPU, CGROUP, CGROUP_ON_CPU, NR_KINDS };

struct watch {
	bool open, enabled;
	enum kind kind;
	int cgroup, cpu;
	bool tasks[NR_TASKS];	/* that a TASK or FAMILY watch covers */
	int l3;			/* or ALL_L3S */
	struct events total, occupancy;
	int64_t bytes;		/* that the model has charged since the last check */
	int64_t last;		/* the value at that check */
	int age;		/* steps since that check */
};

struct task {
	struct worker *w;
	int cgroup, cpu;
};

static struct cgroup *cgroups[NR_CGROUPS];
static struct task tasks[NR_TASKS];
static struct watch watches[NR_WATCHES];
static int cpus[NR_PLACES];

static int pick(int count)
{
	return lrand48() % count;
}

static bool is_below(int cgroup, int ancestor)
{
	while (cgroup >= 0 && cgroup != ancestor)
		cgroup = parents[cgroup];
	return cgroup >= 0;
}

static bool covers(const struct watch *watch, int index)
{
	const struct task *task = &tasks[index];

	if (!watch->open || (watch->l3 != ALL_L3S && watch->l3 != topo()->l3_of[task->cpu]))
		return false;
	switch (watch->kind) {
	case CPU:
		return task->cpu == watch->cpu;
	case CGROUP:
		return is_below(task->cgroup, watch->cgroup);
	case CGROUP_ON_CPU:
		return is_below(task->cgroup, watch->cgroup) && task->cpu == watch->cpu;
	default:
		return watch->tasks[index];
	}
}

static void open_event(const struct watch *watch, struct events *events, int event, int task)
{
	struct perf_event_attr attr = event_attr(event);
	int dir = cgroups[watch->cgroup]->fd;
	int ret;

	if (watch->l3 != ALL_L3S)
		name_l3(&attr, watch->l3);
	attr.inherit = watch->kind == FAMILY;
	switch (watch->kind) {
	case CGROUP:
		if (events_open_attr(events, &attr, dir))
			die("cannot watch cgroup %d", watch->cgroup);
		return;
	case CGROUP_ON_CPU:
		attr.config |= CPU_FILTER;
		ret = event_open(&attr, dir, watch->cpu, -1, PERF_FLAG_PID_CGROUP);
		break;
	case CPU:
		ret = event_open(&attr, -1, watch->cpu, -1, 0);
		break;
	default:
		ret = event_open(&attr, tasks[task].w->tid, -1, -1, 0);
	}
	if (ret < 0)
		die("open a watch of kind %d: %s", watch->kind, strerror(-ret));
	events->fd[0] = ret;
	events->nr = 1;
}

static void open_watch(struct watch *watch)
{
	int task = pick(NR_TASKS);

	memset(watch, 0, sizeof(*watch));
	watch->open = true;
	watch->enabled = true;
	watch->kind = pick(NR_KINDS);
	watch->cgroup = pick(NR_CGROUPS);
	watch->cpu = cpus[pick(NR_PLACES)];
	watch->tasks[task] = true;
	watch->l3 = pick(4) ? ALL_L3S : topo()->l3_of[cpus[pick(NR_PLACES)]];
	open_event(watch, &watch->total, TOTAL_BYTES, task);
	open_event(watch, &watch->occupancy, OCCUPANCY, task);
}

/*
 * The kernel's own traffic grows with every step, so the margin does too.
 * Checks come often enough to keep that part under one UNIT.
 */
static void check(struct __test_metadata *_metadata, struct watch *watch)
{
	int64_t value = sum(&watch->total);

	ASSERT_LE(watch->last, value);
	EXPECT_WITHIN(value - watch->last, watch->bytes, watch->bytes + (2 + watch->age) * UNIT);
	ASSERT_EQ(KSFT_PASS, _metadata->exit_code)
		TH_LOG("kind %d, L3 %d", watch->kind, watch->l3);
	watch->last = value;
	watch->bytes = 0;
	watch->age = 0;
}

static void poke_watch(struct __test_metadata *_metadata, struct watch *watch)
{
	if (!watch->open) {
		open_watch(watch);
		return;
	}
	switch (pick(4)) {
	case 0:
		watch->enabled = !watch->enabled;
		ASSERT_EQ(0, events_ioctl(&watch->total, watch->enabled ? PERF_EVENT_IOC_ENABLE :
									  PERF_EVENT_IOC_DISABLE));
		break;
	case 1:
		ASSERT_EQ(0, events_ioctl(&watch->total, PERF_EVENT_IOC_RESET));
		watch->last = 0;
		watch->bytes = 0;
		break;
	default:
		check(_metadata, watch);
		events_close(&watch->total);
		events_close(&watch->occupancy);
		watch->open = false;
	}
}

/* A task exits, and a child of the next one takes its place. */
static void replace_task(int index)
{
	int parent = (index + 1) % NR_TASKS;

	worker_exit(tasks[index].w);
	tasks[index] = tasks[parent];
	tasks[index].w = worker_fork(tasks[parent].w, tasks[parent].cpu);
	for (struct watch *watch = watches; watch < watches + NR_WATCHES; watch++)
		watch->tasks[index] = watch->kind == FAMILY && watch->tasks[parent];
}

static void charge(int task, int64_t bytes)
{
	for (struct watch *watch = watches; watch < watches + NR_WATCHES; watch++)
		if (watch->enabled && covers(watch, task))
			watch->bytes += bytes;
}

/* Some tasks run at once, so those that share a CPU preempt each other. */
static void run_tasks(void)
{
	int chosen = 1 + pick((1 << NR_TASKS) - 1);

	for (int i = 0; i < NR_TASKS; i++) {
		if (!(chosen >> i & 1))
			continue;
		worker_begin(tasks[i].w, UNIT);
		charge(i, UNIT);
	}
	for (int i = 0; i < NR_TASKS; i++)
		if (chosen >> i & 1)
			worker_wait(tasks[i].w);
}

static void step(struct __test_metadata *_metadata)
{
	int index = pick(NR_TASKS), action = pick(20);
	struct task *task = &tasks[index];

	if (action < 7) {
		poke_watch(_metadata, &watches[pick(NR_WATCHES)]);
	} else if (action < 9) {
		task->cgroup = pick(NR_CGROUPS);
		cgroup_enter(cgroups[task->cgroup], task->w->pid);
	} else if (action < 12) {
		task->cpu = cpus[pick(NR_PLACES)];
		worker_move(task->w, task->cpu);
	} else if (action < 13) {
		replace_task(index);
	} else {
		run_tasks();
	}

	/* Not at every step: a read would hide bytes that a later step loses. */
	for (struct watch *watch = watches; watch < watches + NR_WATCHES; watch++)
		if (watch->open && (++watch->age > 12 || !pick(12)))
			check(_metadata, watch);
}

static void check_occupancy(struct __test_metadata *_metadata)
{
	int64_t fill = topo()->l3_size / (NR_TASKS + 1);

	/* Evict from a CPU that no watch names. */
	for (int i = 0; i < topo()->nr_l3s; i++) {
		pin(0, l3_cpu(topo()->l3s[i], 2));
		stream(2 * topo()->l3_size);
	}
	for (int i = 0; i < NR_TASKS; i++)
		charge(i, worker_fill(tasks[i].w, fill));

	for (struct watch *watch = watches; watch < watches + NR_WATCHES; watch++) {
		int64_t expected = 0;

		for (int i = 0; i < NR_TASKS; i++)
			expected += covers(watch, i) ? fill : 0;
		if (watch->open)
			EXPECT_WITHIN(sum(&watch->occupancy), expected, topo()->l3_size);
	}
}

FIXTURE(property) {
};

FIXTURE_VARIANT(property) {
	int seed, version;
};

FIXTURE_VARIANT_ADD(property, seed_1) { 1, 2 };
FIXTURE_VARIANT_ADD(property, seed_2) { 2, 2 };
FIXTURE_VARIANT_ADD(property, seed_3_v1) { 3, 1 };

FIXTURE_SETUP(property)
{
	struct cgroup *root;

	cqm_setup_aside(_metadata);
	REQUIRE_BANDWIDTH();
	REQUIRE(near_cpu(2) >= 0, "three CPUs in each L3");
	root = cgroup_root(variant->version);
	REQUIRE(root, "the perf_event controller");

	cpus[0] = near_cpu(0);
	cpus[1] = near_cpu(1);
	cpus[2] = far_cpu(0);
	for (int i = 0; i < NR_CGROUPS; i++) {
		char name[] = { 'a' + i, '\0' };

		cgroups[i] = cgroup_new(parents[i] < 0 ? root : cgroups[parents[i]], name);
	}
	for (int i = 0; i < NR_TASKS; i++)
		tasks[i] = (struct task) { worker_in(cgroups[i], cpus[0]), i, cpus[0] };
	srand48(variant->seed + atol(getenv("CQM_SEED") ?: "0"));
}

FIXTURE_TEARDOWN_PARENT(property)
{
	cqm_teardown();
}

TEST_F(property, R13_every_byte_goes_to_every_watch_over_it)
{
	for (int i = 1; i <= STEPS; i++) {
		step(_metadata);
		if (i % 50 == 0)
			check_occupancy(_metadata);
	}
}

CQM_TEST_MAIN
