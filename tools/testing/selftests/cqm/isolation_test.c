// SPDX-License-Identifier: GPL-2.0
/* A nohz_full CPU is left alone while a housekeeping CPU shares its L3. */
#include "lib/resctrl_harness.h"

/* Longer than the overflow worker's period on 24-bit counters. */
#define WINDOW_NS	1500000000LL
/* The rest of the kernel also disturbs the CPU, but not in every window. */
#define WINDOWS		20

#define LLC_BALANCING	"/sys/kernel/debug/sched/llc_balancing/enabled"

FIXTURE(isolated) {
	int cpu;
};

FIXTURE_SETUP(isolated)
{
	char text[256];

	file_read(text, sizeof(text), "/sys/devices/system/cpu/nohz_full");
	REQUIRE(isdigit(text[0]) && !strpbrk(text, ",-"), "nohz_full= with one CPU");
	self->cpu = atoi(text);
	REQUIRE(l3_cpu(topo()->l3_of[self->cpu], 1) >= 0, "a housekeeping CPU in its L3");
	/* kcompactd would wake twice a second, on any CPU of its node. */
	file_read(text, sizeof(text), "/proc/sys/vm/compaction_proactiveness");
	REQUIRE(!atoi(text), "vm.compaction_proactiveness=0");
	/* With CONFIG_SCHED_CACHE the scheduler interrupts a running task once a second. */
	REQUIRE(access(LLC_BALANCING, F_OK) || !file_number(LLC_BALANCING), "0 in " LLC_BALANCING);
	REQUIRE_BANDWIDTH();
	resctrl_setup_mounted(_metadata);
}

FIXTURE_TEARDOWN_PARENT(isolated)
{
	resctrl_teardown();
}

/* The column of @cpu in the row of /proc/interrupts that starts with @label. */
static int64_t irq_count(const char *label, int cpu)
{
	static char table[4 * MIB];
	int64_t count = 0;
	char *field;

	file_read(table, sizeof(table), "/proc/interrupts");
	field = strstr(table, label);
	if (!field)
		die("/proc/interrupts has no %s", label);
	field += strlen(label);
	for (int i = 0; i < topo()->nr_cpus && topo()->cpus[i] <= cpu; i++)
		count = strtoll(field, &field, 10);
	return count;
}

/* IPIs to @cpu, and times that @w lost it to a thread, as to work that a timer queued. */
static int64_t disturbances(struct worker *w, int cpu)
{
	static const char key[] = "nonvoluntary_ctxt_switches:";
	char status[8192];

	if (file_read(status, sizeof(status), "/proc/%d/status", w->tid) < 0)
		die("worker %d is gone", w->tid);
	return atoll(strstr(status, key) + strlen(key)) + irq_count("CAL:", cpu) +
	       irq_count("RES:", cpu) + irq_count("IWI:", cpu);
}

TEST_F(isolated, R9_reads_and_the_overflow_worker_do_not_interrupt)
{
	struct worker *w = group_worker("a", self->cpu);
	struct cgroup *cgroup = cgroup_around(w);
	struct perf_event_attr clock = clock_attr();
	int fds[] = {
		open_task(TOTAL_BYTES, w->tid),
		open_cpu(TOTAL_BYTES, self->cpu),
		open_dir(TOTAL_BYTES, cgroup->fd, self->cpu),
		open_group(TOTAL_BYTES, "a", self->cpu),
		open_group(TOTAL_BYTES | CPU_FILTER, "a", self->cpu),
	};
	int occupancy = open_task(OCCUPANCY, w->tid);
	int ordinary = event_open(&clock, w->tid, -1, -1, 0);
	int64_t seen = -1, bytes;

	ASSERT_EQ(0, cgroup_monitor(cgroup, "1"));
	/* Read from another L3, if there is one. */
	pin(0, near_cpu(near_cpu(0) == self->cpu));
	worker_run(w);
	worker_progress(w, FILL);

	for (int window = 0; window < WINDOWS && seen; window++) {
		int64_t before = disturbances(w, self->cpu), start = now_ns();

		do {
			for (int i = 0; i < ARRAY_SIZE(fds); i++) {
				bytes = event_value(fds[i]);
				ASSERT_LT(0, bytes);
			}
			ASSERT_LT(0, event_value(occupancy));
			ASSERT_LT(0, cgroup_stat(cgroup, ALL_L3S, "total_bytes"));
			usleep(50000);
		} while (now_ns() - start < WINDOW_NS);
		seen = disturbances(w, self->cpu) - before;
	}
	EXPECT_EQ(0, seen);

	/* Another PMU's read does interrupt, and we can tell. */
	seen = disturbances(w, self->cpu);
	ASSERT_LT(0, event_value(ordinary));
	EXPECT_LT(seen, disturbances(w, self->cpu));

	bytes = worker_stop(w);
	for (int i = 0; i < ARRAY_SIZE(fds); i++)
		EXPECT_NEAR(event_value(fds[i]), bytes);
}

TEST_F(isolated, R9_a_task_monitor_that_fails_does_not_interrupt)
{
	struct worker *isolated = worker_start(self->cpu);
	int cpu = near_cpu(near_cpu(0) == self->cpu);
	struct worker *w = worker_start(cpu);
	int64_t seen = -1;

	pin(0, cpu);
	for (int i = 1; i <= pmu_cap("max_monitors_per_thread"); i++)
		ASSERT_LE(0, open_task(TOTAL_BYTES | MERGE(i), w->tid));
	worker_run(isolated);
	worker_progress(isolated, FILL);

	for (int window = 0; window < WINDOWS && seen; window++) {
		int64_t before = disturbances(isolated, self->cpu);
		int fd = open_task(TOTAL_BYTES, w->tid);

		worker_stream(w, MIB);
		ASSERT_EQ(-E2BIG, event_value(fd));
		close(fd);
		seen = disturbances(isolated, self->cpu) - before;
	}
	EXPECT_EQ(0, seen);
}

TEST_F(isolated, R9_cgroups_that_never_ran_there_do_not_interrupt)
{
	struct worker *isolated = worker_start(self->cpu);
	int cpu = near_cpu(near_cpu(0) == self->cpu);
	struct cgroup *top = cgroup_top("top"), *home = cgroup_top("home");
	struct worker *w = worker_in(home, cpu);
	int64_t seen = -1;

	pin(0, cpu);
	/* The first monitor and the last change the context switch of every CPU. */
	ASSERT_EQ(0, cgroup_monitor(cgroup_around(isolated), "1"));
	worker_run(isolated);
	worker_progress(isolated, FILL);

	for (int window = 0; window < WINDOWS && seen; window++) {
		struct cgroup *removed = cgroup_new(top, "removed");
		int64_t before = disturbances(isolated, self->cpu);

		ASSERT_EQ(0, cgroup_subtree(top, "1"));
		ASSERT_EQ(0, cgroup_monitor(home, "1"));
		worker_stream(w, STREAM);
		EXPECT_NEAR(cgroup_stat(home, ALL_L3S, "total_bytes"), STREAM);
		cgroup_remove(removed);
		ASSERT_TRUE(eventually(pmu_status(ALL_L3S).open == 3));
		ASSERT_EQ(0, cgroup_monitor(home, "0"));
		ASSERT_EQ(0, cgroup_subtree(top, "0"));
		seen = disturbances(isolated, self->cpu) - before;
	}
	EXPECT_EQ(0, seen);
}

CQM_TEST_MAIN
