// SPDX-License-Identifier: GPL-2.0
/* perf_event.cqm_subtree on the root, while cgroups come and go. */
#include "judge.h"

#define PER_SECOND	40
#define BIRTHS		(5 * PER_SECOND)
/* Enough that what the kernel fetches to start a task, about 100 KiB, stays far below 5% */
#define BYTES		(8 * MIB)

FIXTURE(churn) {
	struct cgroup *root;
};

FIXTURE_SETUP(churn)
{
	warm_setup(_metadata);
	self->root = cgroup_root(2);
	ASSERT_NE(NULL, self->root);
}

FIXTURE_TEARDOWN_PARENT(churn)
{
	EXPECT_EQ(0, cgroup_subtree(cgroup_root(2), "0"));
	crowd_teardown();
}

static bool no_cgroup_is_dying(const struct cgroup *root)
{
	char text[4096];

	return file_read(text, sizeof(text), "%s/cgroup.stat", root->path) > 0 &&
	       strstr(text, "nr_dying_descendants 0\n");
}

/* Returns the estimate's error in percent. A late start would show as bytes that are missing. */
static double judge_and_remove(struct __test_metadata *_metadata, struct member *m)
{
	struct traffic traffic = judge_traffic(_metadata, m->cgroup, alone(m));

	EXPECT_LE(BYTES - resolution() - noise(BYTES), traffic.max);
	judge_range(_metadata, m->cgroup, alone(m));
	member_end(m);
	cgroup_remove(m->cgroup);
	return 100.0 * llabs(traffic.estimate - BYTES) / BYTES;
}

/* Each cgroup lives for @lifetime births, so that more are alive than there are RMIDs. */
TEST_F(churn, R18_each_is_measured_from_its_first_instruction)
{
	int lifetime = MIN(2 * usable_rmids(), BIRTHS / 2), open, cpus = topo()->nr_cpus;
	struct member *born[BIRTHS];
	int64_t start, elapsed = 0;
	double worst = 0;

	ASSERT_EQ(0, cgroup_subtree(self->root, "1"));
	open = pmu_status(ALL_L3S).open;
	crowd_of_threads(NULL, 1, far_cpu(0));

	start = now_ns();
	for (int i = 0; i < BIRTHS + lifetime; i++) {
		char name[16];

		if (i < BIRTHS) {
			usleep(MAX(start + i * 1000000000LL / PER_SECOND - now_ns(), 0) / 1000);
			/* The child starts on its parent's CPU. */
			pin(0, i % cpus);
			snprintf(name, sizeof(name), "%d", i);
			born[i] = member_born_busy(cgroup_new(self->root, name), i % cpus, BYTES);
			crowd_wait();
			elapsed = now_ns() - start;
		}
		if (i >= lifetime) {
			double error = judge_and_remove(_metadata, born[i - lifetime]);

			worst = MAX(worst, error);
		}
	}
	TH_LOG("%.1f births a second; worst estimate off by %.2f%%", BIRTHS * 1e9 / elapsed, worst);
	EXPECT_LE(BIRTHS * BYTES, cgroup_stat(self->root, ALL_L3S, "total_bytes_max"));

	EXPECT_TRUE(eventually(pmu_status(ALL_L3S).open == open));
	EXPECT_TRUE(eventually(no_cgroup_is_dying(self->root)));
	ASSERT_EQ(0, cgroup_subtree(self->root, "0"));
	EXPECT_TRUE(eventually(!pmu_status(ALL_L3S).open && !pmu_status(ALL_L3S).used));

	/* Only to see that every RMID comes back */
	drain(_metadata);
	EXPECT_TRUE(eventually(pmu_status(ALL_L3S).free == topo()->nr_l3s * pmu_budget()));
}

CQM_TEST_MAIN
