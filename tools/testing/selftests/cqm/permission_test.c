// SPDX-License-Identifier: GPL-2.0
/* Who may monitor. Occupancy is a side channel, and RMIDs are shared by all. */
#include <linux/capability.h>
#include <sys/prctl.h>

#include "lib/fixtures.h"

#define PARANOID	"/proc/sys/kernel/perf_event_paranoid"
#define NOBODY		65534

FIXTURE(permission) {
	char paranoid[16];
	struct cgroup *cgroup;
};

/* The cgroup is delegated to the user, its files included. */
FIXTURE_SETUP(permission)
{
	cqm_setup_aside(_metadata);
	REQUIRE_BANDWIDTH();
	ASSERT_LT(0, file_read(self->paranoid, sizeof(self->paranoid), PARANOID));
	self->cgroup = cgroup_top("delegated");
	ASSERT_EQ(0, fchown(self->cgroup->fd, NOBODY, NOBODY));
	if (pmu_is_module())
		return;
	ASSERT_EQ(0, fchownat(self->cgroup->fd, "perf_event.cqm_monitor", NOBODY, NOBODY, 0));
}

FIXTURE_TEARDOWN_PARENT(permission)
{
	EXPECT_EQ(0, seteuid(0));
	file_write(self->paranoid, PARANOID);
	cqm_teardown();
}

/* Become an ordinary user with only the effective capabilities in @caps. */
static void drop_to(uint64_t caps, const char *paranoid)
{
	if (seteuid(0) || file_write(paranoid, PARANOID) || seteuid(NOBODY))
		die("drop privileges: %m");
	set_capabilities(caps);
}

TEST_F(permission, a_user_gets_nothing)
{
	/* At 1 the perf core would let a user watch their own task. */
	static const char * const levels[] = { "2", "1" };

	for (size_t i = 0; i < ARRAY_SIZE(levels); i++) {
		drop_to(0, levels[i]);
		EXPECT_EQ(-EACCES, open_task(OCCUPANCY, 0));
		EXPECT_EQ(-EACCES, open_inherit(TOTAL_BYTES | MERGE(1), 0));
		EXPECT_EQ(-EACCES, open_cpu(TOTAL_BYTES, near_cpu(0)));
		EXPECT_EQ(-EACCES, open_dir(TOTAL_BYTES, self->cgroup->fd, near_cpu(0)));
	}
	EXPECT_EQ(0, pmu_status(ALL_L3S).open);
}

TEST_F(permission, paranoid_0_lets_a_user_monitor)
{
	int fd;

	REQUIRE_BUILT_IN("monitoring without CAP_PERFMON");
	drop_to(0, "0");
	fd = open_task(TOTAL_BYTES, 0);
	stream(STREAM);
	EXPECT_NEAR(event_value(fd), STREAM);
	EXPECT_LE(0, open_cpu(TOTAL_BYTES, near_cpu(0)));
}

TEST_F(permission, cap_perfmon_is_enough)
{
	struct worker *w = worker_in(self->cgroup, near_cpu(0));
	int task, cpu, cgroup;

	drop_to(1ULL << CAP_PERFMON, "2");
	task = open_task(TOTAL_BYTES, w->tid);
	cpu = open_cpu(TOTAL_BYTES, near_cpu(0));
	cgroup = open_dir(TOTAL_BYTES, self->cgroup->fd, near_cpu(0));
	if (!pmu_is_module())
		EXPECT_EQ(0, cgroup_monitor(self->cgroup, "1"));
	worker_stream(w, STREAM);
	EXPECT_NEAR(event_value(task), STREAM);
	EXPECT_NEAR(event_value(cpu), STREAM);
	EXPECT_NEAR(event_value(cgroup), STREAM);
	if (!pmu_is_module())
		EXPECT_NEAR(cgroup_stat(self->cgroup, ALL_L3S, "total_bytes"), STREAM);
}

TEST_F(permission, R14_a_cgroups_owner_cannot_switch_monitoring)
{
	REQUIRE_CGROUP_FILES();
	drop_to(0, "2");
	EXPECT_EQ(-EACCES, cgroup_monitor(self->cgroup, "1"));
	EXPECT_EQ(0, pmu_status(ALL_L3S).open);

	drop_to(1ULL << CAP_PERFMON, "2");
	ASSERT_EQ(0, cgroup_monitor(self->cgroup, "1"));
	drop_to(0, "2");
	EXPECT_EQ(-EACCES, cgroup_monitor(self->cgroup, "0"));
	EXPECT_EQ(-EACCES, cgroup_stat(self->cgroup, ALL_L3S, "llc_occupancy"));
	EXPECT_EQ(1, pmu_status(ALL_L3S).open);
}

static void become_nobody(struct worker *w, long unused)
{
	drop_to(0, "2");
	/* A change of credentials clears it. */
	prctl(PR_SET_PDEATHSIG, SIGKILL);
}

/* Inherited events are made with the credentials of the task that forks. */
TEST_F(permission, R5_an_unprivileged_target_can_fork)
{
	struct worker *w = worker_start(near_cpu(0));
	int fd = open_inherit(TOTAL_BYTES, w->tid);
	struct worker *child;

	worker_call(w, become_nobody, 0);
	child = worker_fork(w, near_cpu(0));
	worker_stream(child, STREAM);
	EXPECT_NEAR(event_value(fd), STREAM);
}

CQM_TEST_MAIN
