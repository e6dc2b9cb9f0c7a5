// SPDX-License-Identifier: GPL-2.0
/* Work that is over before the module's worker next runs still has all its bandwidth. */
#include "module.h"

#define NS_PER_MS	1000000

/* Nothing waits for the worker between the last byte and the read. */
TEST_F(module, bandwidth_is_current_once_its_target_has_stopped)
{
	int family = open_inherit(TOTAL_BYTES, self->w->tid);
	int cgroup = open_dir(TOTAL_BYTES, self->cgroup->fd, near_cpu(0));
	int64_t bytes = topo()->l3_size;

	for (int round = 0; round < 10; round++) {
		struct worker *child = worker_fork(self->w, near_cpu(0));
		int64_t before[] = { event_value(family), event_value(cgroup) };

		worker_stream(child, bytes);
		worker_move(child, far_cpu(0));
		worker_stream(child, bytes);
		if (round % 2)
			worker_exit(child);
		else
			worker_settle(child);
		EXPECT_NEAR(value_now(family) - before[0], 2 * bytes);
		EXPECT_NEAR(value_now(cgroup) - before[1], bytes);
	}
}

/* Judge "perf stat -- burst @cpus" a few times. Returns the longest that it ran, in ns. */
static int64_t expect_whole_burst(struct __test_metadata *_metadata, const char *cpus)
{
	long long bytes, counted, ran, longest = 0;
	char command[256];

	/* The host's files come over 9p, and the command would sleep for each page. */
	ASSERT_EQ(0, system("cp \"$BUILD/module-tests/burst\" /run"));
	snprintf(command, sizeof(command),
		 "/usr/bin/perf stat -x ' ' -e intel_cqm/total_bytes/ -- /run/burst %s 2>&1", cpus);
	for (int round = 0; round < 3; round++) {
		FILE *output = popen(command, "r");

		ASSERT_EQ(3, fscanf(output, "%lld %lld Bytes %*s %lld", &bytes, &counted, &ran));
		/* perf would die of writing the rest to a closed pipe. */
		while (fgetc(output) != EOF)
			continue;
		ASSERT_EQ(0, pclose(output));
		TH_LOG("%lld of %lld bytes in %.1f ms", counted, bytes, (double)ran / NS_PER_MS);
		EXPECT_NEAR(counted, bytes);
		longest = MAX(longest, ran);
	}
	return longest;
}

/* This needs scripts/vm --icount, which is too slow with the CPUs of the next test. */
TEST(perf_counts_all_of_a_command_of_5_ms)
{
	EXPECT_GT(6 * NS_PER_MS, expect_whole_burst(_metadata, "0"));
}

/* Without --icount the command takes longer, so it moves the more often. */
TEST_F(module, perf_counts_all_of_a_command_that_moves_between_l3s)
{
	char cpus[64] = "";

	for (int i = 0; i < 8; i++)
		sprintf(cpus + strlen(cpus), "%d ", i % 2 ? near_cpu(0) : far_cpu(0));
	expect_whole_burst(_metadata, cpus);
}

CQM_TEST_MAIN
