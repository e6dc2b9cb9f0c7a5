// SPDX-License-Identifier: GPL-2.0
/*
 * A set is the fds that one process opens for one event of one cgroup or task group.
 * Their sum is the value, once, however an agent opens, reads and closes them.
 */
#include <pthread.h>
#include <sys/wait.h>

#include "lib/warm_harness.h"

#define GROUP		"mon_groups/m"

/* A worker in each of two L3s. Both are in the target. */
FIXTURE(set) {
	struct worker *near, *far;
	int dir;
};

FIXTURE_VARIANT(set) {
	bool task_group;
};

FIXTURE_VARIANT_ADD(set, cgroup) { false };
FIXTURE_VARIANT_ADD(set, task_group) { true };

FIXTURE_SETUP(set)
{
	struct cgroup *cgroup;

	if (variant->task_group)
		REQUIRE_RESCTRL();
	warm_setup(_metadata);
	REQUIRE_BANDWIDTH();
	REQUIRE(topo()->nr_l3s > 1 && near_cpu(1) >= 0 && far_cpu(1) >= 0, "two L3s of two CPUs");
	cgroup = cgroup_top("set");
	self->near = worker_in(cgroup, near_cpu(0));
	self->far = worker_in(cgroup, far_cpu(0));
	self->dir = cgroup->fd;
	if (variant->task_group) {
		ASSERT_EQ(0, resctrl_mount(NULL));
		group_make(GROUP);
		ASSERT_EQ(0, resctrl_enter(GROUP, self->near->tid));
		ASSERT_EQ(0, resctrl_enter(GROUP, self->far->tid));
		self->dir = resctrl_open(GROUP);
	}
}

FIXTURE_TEARDOWN_PARENT(set)
{
	EXPECT_EQ(0, l3_set_online(ALL_L3S, true));
	resctrl_teardown();
}

/* One fd for each of the two L3s, on its @nth CPU */
static struct events open_per_l3(uint64_t config, int dir, int nth)
{
	return (struct events){ 2, { open_dir(config, dir, near_cpu(nth)),
				     open_dir(config, dir, far_cpu(nth)) } };
}

/* Read each fd once. Returns the sum or the first -errno. */
static int64_t read_set(const struct events *set)
{
	int64_t total = 0;

	for (int i = 0; i < set->nr; i++) {
		int64_t value = event_value(set->fd[i]);

		if (value < 0)
			return value;
		total += value;
	}
	return total;
}

/* Disable, read and close one fd after the other, as an agent does when it ends. */
static int64_t read_and_close(struct events *set, bool backwards)
{
	int64_t total = 0;

	for (int i = 0; i < set->nr; i++) {
		int fd = set->fd[backwards ? set->nr - 1 - i : i];
		int64_t value = event_ioctl(fd, PERF_EVENT_IOC_DISABLE, 0) ?: event_value(fd);

		if (value < 0)
			return value;
		total += value;
		close(fd);
	}
	return total;
}

/* Returns the bytes that the target has read, which both L3s can hold. */
static int64_t work(FIXTURE_DATA(set) * self)
{
	return worker_fill(self->near, FILL) + worker_fill(self->far, FILL);
}

TEST_F(set, R6_read_and_close_gives_the_value_once)
{
	static const int events[] = {
		OCCUPANCY, OCCUPANCY_MIN, OCCUPANCY_MAX, TOTAL_BYTES, TOTAL_MIN, TOTAL_MAX,
	};
	/* For each event: unnamed and named, each read forwards and backwards */
	static struct events sets[ARRAY_SIZE(events)][4];
	int64_t bytes;

	REQUIRE_ONE_REPORTER();
	for (int e = 0; e < ARRAY_SIZE(events); e++) {
		for (int i = 0; i < 4; i++) {
			uint64_t config = events[e] | MERGE(i < 2 ? 0 : i);

			ASSERT_EQ(0, events_open(&sets[e][i], config, self->dir));
		}
	}
	bytes = work(self);
	for (int e = 0; e < ARRAY_SIZE(events); e++) {
		for (int i = 0; i < 4; i++)
			EXPECT_COUNT(events[e], read_and_close(&sets[e][i], i % 2), bytes);
	}
}

TEST_F(set, R6_polled_set_can_be_read_and_closed)
{
	struct events set;
	int64_t bytes;

	REQUIRE_ONE_REPORTER();
	ASSERT_EQ(0, events_open(&set, OCCUPANCY, self->dir));
	bytes = work(self);
	for (int poll = 0; poll < 3; poll++)
		EXPECT_HELD(read_set(&set), bytes);
	EXPECT_HELD(read_and_close(&set, false), bytes);
}

TEST_F(set, R6_the_rest_report_after_one_is_closed_between_polls)
{
	struct events set = { 2, { open_dir(OCCUPANCY, self->dir, near_cpu(0)),
				   open_dir(OCCUPANCY, self->dir, near_cpu(1)) } };

	REQUIRE_ONE_REPORTER();
	worker_fill(self->near, FILL);
	EXPECT_HELD(read_set(&set), FILL);
	close(set.fd[0]);
	EXPECT_HELD(event_value(set.fd[1]), FILL);
}

TEST_F(set, R13_named_sets_on_different_cpus_each_read_in_full)
{
	struct events total[2], occupancy[2];
	int64_t bytes;

	for (int i = 0; i < 2; i++) {
		total[i] = open_per_l3(TOTAL_BYTES | MERGE(1 + i), self->dir, i);
		occupancy[i] = open_per_l3(OCCUPANCY | MERGE(1 + i), self->dir, i);
	}
	bytes = work(self);
	for (int i = 0; i < 2; i++) {
		EXPECT_NEAR(read_set(&total[i]), bytes);
		EXPECT_HELD(read_set(&occupancy[i]), bytes);
	}
}

TEST_F(set, R13_named_set_stays_apart_from_an_unnamed_one)
{
	struct events unnamed = open_per_l3(TOTAL_BYTES, self->dir, 0);
	struct events named = open_per_l3(TOTAL_BYTES | MERGE(0xffff), self->dir, 1);
	int64_t bytes = work(self);

	EXPECT_NEAR(read_set(&unnamed), bytes);
	EXPECT_NEAR(read_set(&named), bytes);
}

TEST_F(set, R6_fds_with_one_name_or_none_are_one_set)
{
	struct events first[2], second[2];
	int64_t bytes;

	for (int name = 0; name < 2; name++) {
		first[name] = open_per_l3(TOTAL_BYTES | MERGE(name), self->dir, 0);
		second[name] = open_per_l3(TOTAL_BYTES | MERGE(name), self->dir, 1);
	}
	bytes = work(self);
	for (int name = 0; name < 2; name++)
		EXPECT_NEAR(read_set(&first[name]) + read_set(&second[name]), bytes);
}

struct opener {
	pthread_barrier_t *step;
	struct events set;
	int dir, name;
};

/* Set 1 is opened from the first CPU on and set 2 from the last, in step with each other. */
static void *open_all_cpus(void *arg)
{
	struct opener *opener = arg;
	int nr = topo()->nr_cpus;

	opener->set.nr = nr;
	for (int i = 0; i < nr; i++) {
		int cpu = topo()->cpus[opener->name == 1 ? i : nr - 1 - i];

		pthread_barrier_wait(opener->step);
		opener->set.fd[i] = open_dir(TOTAL_BYTES | MERGE(opener->name), opener->dir, cpu);
	}
	return NULL;
}

TEST_F(set, R13_named_sets_opened_at_once_in_opposite_order)
{
	static struct opener openers[2];
	pthread_barrier_t step;
	pthread_t thread;
	int64_t bytes;

	pthread_barrier_init(&step, NULL, 2);
	for (int i = 0; i < 2; i++)
		openers[i] = (struct opener){ .step = &step, .dir = self->dir, .name = 1 + i };
	ASSERT_EQ(0, pthread_create(&thread, NULL, open_all_cpus, &openers[0]));
	open_all_cpus(&openers[1]);
	pthread_join(thread, NULL);

	bytes = work(self);
	for (int i = 0; i < 2; i++)
		EXPECT_NEAR(read_set(&openers[i].set), bytes);
}

TEST_F(set, R13_disabling_a_named_set_leaves_the_other_alone)
{
	struct events few = open_per_l3(TOTAL_BYTES | MERGE(1), self->dir, 0), all;
	int64_t bytes;

	ASSERT_EQ(0, events_open(&all, TOTAL_BYTES | MERGE(2), self->dir));
	bytes = work(self);
	ASSERT_EQ(0, events_ioctl(&few, PERF_EVENT_IOC_DISABLE));
	work(self);
	EXPECT_NEAR(read_set(&few), bytes);
	EXPECT_NEAR(read_set(&all), 2 * bytes);
}

TEST_F(set, R13_replacing_a_set_keeps_its_occupancy_and_costs_no_rmid)
{
	struct events old = open_per_l3(OCCUPANCY | MERGE(1), self->dir, 0), new;
	int64_t bytes = work(self);
	int used = pmu_status(ALL_L3S).used;

	ASSERT_EQ(0, events_open(&new, OCCUPANCY | MERGE(2), self->dir));
	EXPECT_HELD(read_set(&new), bytes);
	EXPECT_HELD(read_and_close(&old, false), bytes);
	EXPECT_HELD(read_set(&new), bytes);
	work(self);
	EXPECT_EQ(used, pmu_status(ALL_L3S).used);
}

/* The child has copies of the parent's fds, and opens a set of the same name. */
TEST_F(set, R13_a_name_belongs_to_its_process)
{
	struct events mine = open_per_l3(OCCUPANCY | MERGE(1), self->dir, 0);
	int64_t bytes = work(self);
	pid_t child = fork();
	int status;

	if (!child) {
		struct events own = open_per_l3(OCCUPANCY | MERGE(1), self->dir, 1);

		EXPECT_HELD(read_set(&own), bytes);
		EXPECT_HELD(read_set(&mine), bytes);
		_exit(!__test_passed(_metadata));
	}
	ASSERT_EQ(child, waitpid(child, &status, 0));
	EXPECT_EQ(0, status);
	EXPECT_HELD(read_set(&mine), bytes);
}

TEST_F(set, R15_replacing_a_set_after_hotplug)
{
	struct events old = open_per_l3(TOTAL_BYTES | MERGE(1), self->dir, 1), new;
	int64_t bytes;

	REQUIRE(cpu_can_unplug(far_cpu(1)), "CPU hotplug");
	pin(0, near_cpu(1));
	ASSERT_EQ(0, cpu_set_online(far_cpu(1), false));
	ASSERT_EQ(0, cpu_set_online(far_cpu(1), true));
	work(self);
	EXPECT_EQ(pmu_failure(ENODEV), read_set(&old));

	new = open_per_l3(TOTAL_BYTES | MERGE(2), self->dir, 1);
	bytes = work(self);
	EXPECT_HELD(read_set(&new), bytes);
	events_close(&old);
	bytes += work(self);
	EXPECT_HELD(read_set(&new), bytes);
}

CQM_TEST_MAIN
