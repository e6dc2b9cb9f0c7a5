// SPDX-License-Identifier: GPL-2.0
/*
 * An occupancy event follows its target while it is disabled. perf disables
 * before its last read, and the target goes on replacing its lines.
 */
#include <libgen.h>

#include "lib/warm_harness.h"

enum kind { TASK, CHILDREN, MERGED_TASKS, CPU, MERGED_CPUS, CGROUP, TASK_GROUP, TASK_GROUP_CPU };

/* Two workers in the first L3. Between them, the fds cover both. */
FIXTURE(gauge) {
	struct worker *w[2];
	struct cgroup *cgroup;
};

FIXTURE_VARIANT(gauge) {
	enum kind kind;
};

FIXTURE_VARIANT_ADD(gauge, task) { TASK };
FIXTURE_VARIANT_ADD(gauge, children) { CHILDREN };
FIXTURE_VARIANT_ADD(gauge, merged_tasks) { MERGED_TASKS };
FIXTURE_VARIANT_ADD(gauge, cpu) { CPU };
FIXTURE_VARIANT_ADD(gauge, merged_cpus) { MERGED_CPUS };
FIXTURE_VARIANT_ADD(gauge, cgroup) { CGROUP };
FIXTURE_VARIANT_ADD(gauge, task_group) { TASK_GROUP };
FIXTURE_VARIANT_ADD(gauge, task_group_cpu) { TASK_GROUP_CPU };

static void setup_two_l3s(struct __test_metadata *_metadata)
{
	warm_setup(_metadata);
	REQUIRE(topo()->nr_l3s > 1 && near_cpu(1) >= 0, "two L3s of two CPUs");
}

FIXTURE_SETUP(gauge)
{
	if (variant->kind >= TASK_GROUP)
		REQUIRE_RESCTRL();
	setup_two_l3s(_metadata);
	if (!pmu_is_module())
		ASSERT_EQ(0, resctrl_mount(NULL));
	self->cgroup = cgroup_top("gauge");
	for (int i = 0; i < 2; i++) {
		self->w[i] = worker_in(self->cgroup, near_cpu(i));
		if (pmu_is_module())
			continue;
		group_make("mon_groups/m");
		ASSERT_EQ(0, resctrl_enter("mon_groups/m", self->w[i]->tid));
	}
	/* The target is warm before anybody watches it. */
	worker_stream(self->w[0], FILL);
}

FIXTURE_TEARDOWN_PARENT(gauge)
{
	resctrl_teardown();
}

static int open_one(FIXTURE_DATA(gauge) * self, enum kind kind, uint64_t config, int nth)
{
	switch (kind) {
	case TASK:
		return open_task(config, self->w[nth]->tid);
	case CHILDREN:
		return open_inherit(config, self->w[nth]->tid);
	case MERGED_TASKS:
		return open_task(config | MERGE(1), self->w[nth]->tid);
	case CPU:
		return open_cpu(config, near_cpu(nth));
	case MERGED_CPUS:
		return open_cpu(config | MERGE(1), near_cpu(nth));
	case CGROUP:
		return open_dir(config, self->cgroup->fd, near_cpu(nth));
	case TASK_GROUP:
		return open_group(config, "mon_groups/m", near_cpu(nth));
	default:
		return open_group(config | CPU_FILTER, "mon_groups/m", near_cpu(nth));
	}
}

static void open_both(FIXTURE_DATA(gauge) * self, enum kind kind, uint64_t config, int fds[2])
{
	for (int i = 0; i < 2; i++)
		fds[i] = open_one(self, kind, config, i);
}

static int64_t sum_of(const int fds[2])
{
	int64_t first = event_value(fds[0]), second = event_value(fds[1]);

	return first < 0 ? first : second < 0 ? second : first + second;
}

static void ioctl_both(struct __test_metadata *_metadata, const int fds[2], unsigned long request)
{
	ASSERT_EQ(0, event_ioctl(fds[0], request, 0));
	ASSERT_EQ(0, event_ioctl(fds[1], request, 0));
}

/* Each worker replaces the whole cache in turn, so nobody else's lines are left. */
static void turn_over(struct worker *w[2])
{
	for (int i = 0; i < 2; i++)
		worker_stream(w[i], 2 * topo()->l3_size);
}

TEST_F(gauge, R1_disabled_event_follows_its_target)
{
	struct worker *w[2] = { self->w[0], self->w[1] };
	struct worker *neighbour = worker_start(near_cpu(2) < 0 ? near_cpu(0) : near_cpu(2));
	int fds[2];

	open_both(self, variant->kind, OCCUPANCY, fds);
	if (variant->kind == CHILDREN)
		w[0] = worker_fork(self->w[0], near_cpu(0));
	turn_over(w);
	EXPECT_NEAR(sum_of(fds), topo()->l3_size);

	ioctl_both(_metadata, fds, PERF_EVENT_IOC_DISABLE);
	if (variant->kind == CHILDREN)
		w[1] = worker_fork(self->w[1], near_cpu(1));
	for (int i = 0; i < 2; i++) {
		worker_stream(w[i], 2 * topo()->l3_size);
		EXPECT_NEAR(sum_of(fds), topo()->l3_size);
	}

	/* The value is not frozen either. */
	if (near_cpu(2) >= 0) {
		worker_stream(neighbour, 2 * topo()->l3_size);
		EXPECT_NONE_OF(sum_of(fds), topo()->l3_size);
		worker_fill(w[0], 2 * FILL);
		EXPECT_HELD(sum_of(fds), 2 * FILL);
	}
}

TEST_F(gauge, R17_disabled_range_follows_its_target)
{
	int min[2], max[2];

	open_both(self, variant->kind, OCCUPANCY_MIN, min);
	open_both(self, variant->kind, OCCUPANCY_MAX, max);
	ioctl_both(_metadata, min, PERF_EVENT_IOC_DISABLE);
	ioctl_both(_metadata, max, PERF_EVENT_IOC_DISABLE);
	turn_over(self->w);
	EXPECT_NEAR(sum_of(min), topo()->l3_size);
	EXPECT_NEAR(sum_of(max), topo()->l3_size);
}

TEST_F(gauge, R1_bandwidth_stops_beside_it)
{
	int occupancy[2], total[2];

	open_both(self, variant->kind, OCCUPANCY, occupancy);
	open_both(self, variant->kind, TOTAL_BYTES, total);
	worker_stream(self->w[1], STREAM);
	ioctl_both(_metadata, occupancy, PERF_EVENT_IOC_DISABLE);
	ioctl_both(_metadata, total, PERF_EVENT_IOC_DISABLE);
	turn_over(self->w);
	EXPECT_NEAR(sum_of(occupancy), topo()->l3_size);
	EXPECT_NEAR(sum_of(total), STREAM);

	ioctl_both(_metadata, total, PERF_EVENT_IOC_ENABLE);
	worker_stream(self->w[0], STREAM);
	EXPECT_NEAR(sum_of(total), 2 * STREAM);
}

FIXTURE(merged) {};

FIXTURE_VARIANT(merged) {
	bool cpus;
};

FIXTURE_VARIANT_ADD(merged, tasks) { false };
FIXTURE_VARIANT_ADD(merged, cpus) { true };

FIXTURE_SETUP(merged)
{
	setup_two_l3s(_metadata);
}

FIXTURE_TEARDOWN_PARENT(merged)
{
	resctrl_teardown();
}

TEST_F(merged, R4_R10_disabled_member_adds_lines_but_no_bandwidth)
{
	int occupancy[2], total[2];
	struct worker *w[2];

	for (int i = 0; i < 2; i++) {
		w[i] = worker_start(near_cpu(i));
		occupancy[i] = variant->cpus ? open_cpu(OCCUPANCY | MERGE(1), near_cpu(i)) :
					       open_task(OCCUPANCY | MERGE(1), w[i]->tid);
		total[i] = variant->cpus ? open_cpu(TOTAL_BYTES | MERGE(1), near_cpu(i)) :
					   open_task(TOTAL_BYTES | MERGE(1), w[i]->tid);
	}
	ASSERT_EQ(0, event_ioctl(occupancy[1], PERF_EVENT_IOC_DISABLE, 0));
	ASSERT_EQ(0, event_ioctl(total[1], PERF_EVENT_IOC_DISABLE, 0));
	worker_stream(w[0], STREAM);
	worker_stream(w[1], STREAM);
	EXPECT_NEAR(sum_of(total), STREAM);
	EXPECT_NEAR(sum_of(occupancy), topo()->l3_size);

	ASSERT_EQ(0, event_ioctl(total[1], PERF_EVENT_IOC_ENABLE, 0));
	worker_stream(w[1], STREAM);
	EXPECT_NEAR(sum_of(total), 2 * STREAM);
}

static char load[PATH_MAX];

FIXTURE(on_exec) {};

FIXTURE_SETUP(on_exec)
{
	char path[PATH_MAX] = "";

	setup_two_l3s(_metadata);
	ASSERT_LT(0, readlink("/proc/self/exe", path, sizeof(path) - 1));
	snprintf(load, sizeof(load), "%s/cqm_load", dirname(path));
}

FIXTURE_TEARDOWN_PARENT(on_exec)
{
	resctrl_teardown();
}

static void exec_load(struct worker *w, long unused)
{
	execl(load, load, NULL);
	die("exec %s: %m", load);
}

static void await_stream(struct __test_metadata *_metadata, int total)
{
	int64_t goal = event_value(total) + 2 * STREAM;

	ASSERT_TRUE(eventually(event_value(total) > goal));
}

TEST_F(on_exec, R2_it_follows_from_the_exec_on)
{
	struct perf_event_attr attr = event_attr(OCCUPANCY);
	struct worker *w = worker_start(near_cpu(0));
	int total = open_cpu(TOTAL_BYTES, near_cpu(0)), fd;

	attr.disabled = 1;
	attr.enable_on_exec = 1;
	attr.inherit = 1;
	fd = event_open(&attr, w->tid, -1, -1, 0);
	/* It has never been enabled yet. */
	worker_fill(w, FILL);
	EXPECT_EQ(0, event_value(fd));

	worker_post(w, exec_load, 0);
	await_stream(_metadata, total);
	EXPECT_NEAR(event_value(fd), topo()->l3_size);
	ASSERT_EQ(0, event_ioctl(fd, PERF_EVENT_IOC_DISABLE, 0));
	await_stream(_metadata, total);
	EXPECT_NEAR(event_value(fd), topo()->l3_size);
}

CQM_TEST_MAIN
