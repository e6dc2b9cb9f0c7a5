// SPDX-License-Identifier: GPL-2.0
/*
 * Three times as many cgroups as RMIDs, with events on each. Every bound holds the
 * emulator's truth, and a plain event is right or fails with ENOSPC.
 */
#include "judge.h"
#include "module.h"
#include "perf_stat.h"

#define MAX_CGROUPS	256

FIXTURE(node) {
	struct crowd all;
	int fd[MAX_CGROUPS][LAST_EVENT + 1];
};

FIXTURE_SETUP(node)
{
	struct crowd crowd;

	warm_setup(_metadata);
	ASSERT_GE(MAX_CGROUPS, 3 * usable_rmids());
	crowd = crowd_in_cgroups(cgroup_top("node"), 3 * usable_rmids(), NEAR_CPUS);
	run_unwatched(crowd, crowd.nr);
	for (int i = 0; i < crowd.nr; i++) {
		int dir = open(crowd.first[i].cgroup->path, O_RDONLY | O_CLOEXEC);

		for (int event = OCCUPANCY; event <= LAST_EVENT; event++) {
			if (event == LOCAL_BYTES)
				continue;
			self->fd[i][event] = open_dir(event, dir, near_cpu(0));
			ASSERT_LE(0, self->fd[i][event]);
		}
		close(dir);
	}
	self->all = crowd;
}

FIXTURE_TEARDOWN_PARENT(node)
{
	crowd_teardown();
}

/* The crowd sleeps, so lines can only leave and traffic only grow. Returns the failed reads. */
static int judge_all(struct __test_metadata *_metadata, FIXTURE_DATA(node) * self)
{
	int64_t held[MAX_CGROUPS], moved[MAX_CGROUPS];
	int l3 = near_l3(), failed = 0;

	for (int i = 0; i < self->all.nr; i++) {
		held[i] = most_held(alone(self->all.first + i), l3);
		moved[i] = true_traffic(alone(self->all.first + i), l3);
		moved[i] -= rounding(1) + leeway(moved[i]);
	}
	pmu_catch_up();

	for (int i = 0; i < self->all.nr; i++) {
		struct crowd one = alone(self->all.first + i);
		int64_t value[LAST_EVENT + 1], truth, most, allowed;

		for (int event = OCCUPANCY; event <= LAST_EVENT; event++)
			value[event] = event == LOCAL_BYTES ? 0 : value_now(self->fd[i][event]);
		truth = true_occupancy(one, l3);
		EXPECT_FROM_TO(value[OCCUPANCY_MIN], 0, held[i]);
		EXPECT_FROM_TO(value[OCCUPANCY_MAX], truth - leeway(truth), topo()->l3_size);
		if (value[OCCUPANCY] == -ENOSPC)
			failed++;
		else
			EXPECT_FROM_TO(value[OCCUPANCY], least_answer(one, l3), held[i]);

		most = most_moved(one, l3);
		allowed = value[TOTAL_BYTES] / 20 + TOLERANCE;
		EXPECT_FROM_TO(value[TOTAL_MIN], 0, most);
		EXPECT_FROM_TO(value[TOTAL_MAX], moved[i], INT64_MAX);
		if (value[TOTAL_BYTES] == -ENOSPC)
			failed++;
		else
			EXPECT_FROM_TO(value[TOTAL_BYTES], moved[i] - allowed, most + allowed);
	}
	TH_LOG("%d of %d plain reads gave ENOSPC", failed, 2 * self->all.nr);
	return failed;
}

TEST_F(node, plain_reads_are_right_or_ENOSPC_and_bounds_hold)
{
	half_write(self->all, share_of_l3(self->all.nr));
	for (int look = 0; look < 3; look++) {
		int failed;

		crowd_rounds(self->all, ROUNDS_PER_SEC);
		failed = judge_all(_metadata, self);
		EXPECT_LT(0, failed);
		EXPECT_GT(2 * self->all.nr, failed);
	}
}

TEST_F(node, a_range_that_is_too_wide_is_explained_and_recovers)
{
	int64_t before = module_status("too_wide");
	struct perf_stat stat;
	struct cgroup *cgroup;
	int i = self->all.nr;

	crowd_set_bytes(self->all, share_of_l3(self->all.nr));
	crowd_run(self->all, 1);
	pmu_catch_up();
	do {
		ASSERT_LE(0, --i);
	} while (value_now(self->fd[i][OCCUPANCY]) != -ENOSPC);
	EXPECT_LT(before, module_status("too_wide"));

	/* The crowd sleeps and perf runs in another L3, so the range stays as it is. */
	cgroup = self->all.first[i].cgroup;
	stat = perf_stat_start(DEBIAN_PERF, "", "-a -e intel_cqm/llc_occupancy/,%s -G %s",
			       "intel_cqm/llc_occupancy_max/", strstr(cgroup->path, "cqm-"));
	pmu_catch_up();
	perf_stat_finish(&stat);
	EXPECT_EQ(-ENODATA, perf_stat_value(&stat, OCCUPANCY, cgroup))
		TH_LOG("%s", stat.output);

	worker_stream(worker_start(near_cpu(0)), 2 * topo()->l3_size);
	EXPECT_NONE_OF(event_value(self->fd[i][OCCUPANCY]), FILL);
}

CQM_TEST_MAIN
