/* SPDX-License-Identifier: GPL-2.0 */
/* What the tests that mount resctrl add to harness.h. */
#ifndef CQM_RESCTRL_HARNESS_H
#define CQM_RESCTRL_HARNESS_H

#include "harness.h"
#include "processor.h"
#include "resctrl.h"

/* The harness tears nothing down after a failed set-up. The next set-up or the exit does. */
static bool *teardown_owed;

/* The RMIDs of an L3 that are neither a resctrl group's nor in resctrl's limbo */
static inline int rmids_on_loan(int l3)
{
	struct pmu_status status = pmu_status(l3);

	/* With Sub-NUMA clustering, each node has every one of them. */
	return (status.used + status.draining + status.free) / machine_nodes_per_l3();
}

/* A removed group leaves its RMID in resctrl's limbo, which is checked once a second. */
static inline bool few_in_limbo(void)
{
	return rmids_on_loan(near_l3()) > pmu_budget() / 2;
}

/* In place of cqm_teardown(). */
static inline void resctrl_teardown(void)
{
	*teardown_owed = false;
	cqm_teardown();
	/* It is busy for as long as another program looks into it. */
	if (resctrl_mounted() && !eventually(!resctrl_umount()))
		die("unmount resctrl: %m");
	/* Quick tests fill the limbo faster than it empties, and the next one needs RMIDs. */
	if (pmu_present())
		AWAIT_POLLS(few_in_limbo());
}

static void resctrl_catch_up(void)
{
	if (*teardown_owed)
		resctrl_teardown();
}

static void __attribute__((constructor)) resctrl_harness_init(void)
{
	teardown_owed = shared_alloc(sizeof(*teardown_owed));
	atexit(resctrl_catch_up);
}

/* In place of cqm_setup(). The tests unmount resctrl, so nobody else may be using it. */
static inline void resctrl_setup(struct __test_metadata *_metadata)
{
	resctrl_catch_up();
	cqm_setup(_metadata);
	REQUIRE(!resctrl_mounted(), "resctrl to be unmounted");
}

/* For a set-up that goes on to make groups. */
static inline void resctrl_setup_mounted(struct __test_metadata *_metadata)
{
	REQUIRE_RESCTRL();
	resctrl_setup(_metadata);
	ASSERT_EQ(0, resctrl_mount(NULL));
	*teardown_owed = true;
}

/* Make @group, and the control group that holds it, unless they exist. */
static inline void group_make(const char *group)
{
	char control[64];
	int err;

	snprintf(control, sizeof(control), "%.*s", (int)strcspn(group, "/"), group);
	err = resctrl_mkdir(control);
	if (!err || err == -EEXIST)
		err = resctrl_mkdir(group);
	if (err && err != -EEXIST)
		die("make resctrl group %s: %s", group, strerror(-err));
}

/* Start a process on @cpu in @group, which is made if need be. */
static inline struct worker *group_worker(const char *group, int cpu)
{
	struct worker *w = worker_start(cpu);

	group_make(group);
	if (resctrl_enter(group, w->tid))
		die("move %d to resctrl group %s: %m", w->tid, group);
	return w;
}

/* A new cgroup that holds the process @w. */
static inline struct cgroup *cgroup_around(struct worker *w)
{
	struct cgroup *cgroup;
	char name[16];

	snprintf(name, sizeof(name), "%d", w->pid);
	cgroup = cgroup_top(name);
	cgroup_enter(cgroup, w->pid);
	return cgroup;
}

/*
 * For a test that counts RMIDs, while resctrl has no group. The RMID of an earlier
 * test's group can stay in resctrl's limbo for ever: on AMD a few lines that the
 * kernel keeps hot are over the threshold. So lift the threshold for a moment.
 */
static inline void resctrl_empty_limbo(struct __test_metadata *_metadata)
{
	const char *path = RESCTRL_DIR "/info/L3_MON/max_threshold_occupancy";
	char usual[32];
	bool emptied;

	ASSERT_LT(0, file_read(usual, sizeof(usual), "%s", path));
	ASSERT_EQ(0, file_write("262144", "%s", path));
	emptied = eventually(rmids_on_loan(near_l3()) == pmu_budget());
	ASSERT_EQ(0, file_write(usual, "%s", path));
	ASSERT_TRUE(emptied);
	await_drained();
}

static inline int64_t mon_total(const char *group)
{
	return resctrl_value(group, ALL_L3S, TOTAL_BYTES);
}

#endif
