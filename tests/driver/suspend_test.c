// SPDX-License-Identifier: GPL-2.0
/*
 * Suspend to RAM zeroes PQR_ASSOC and the counters. CPU 0 passes through no
 * hotplug on the way, so nothing else tells the kernel. suspend.py runs it.
 */
#include <sys/mount.h>
#include <sys/stat.h>

#include "emulated.h"

#define NEW_ROOT	"/run/suspend"

FIXTURE(suspend) {};

FIXTURE_SETUP(suspend)
{
	resctrl_setup(_metadata);
	pin(0, 0);
}

FIXTURE_TEARDOWN_PARENT(suspend)
{
	resctrl_teardown();
}

static void suspend(struct __test_metadata *_metadata)
{
	long before = emulator(CHANNEL_PEEK, 0, CHANNEL_ALL, CHANNEL_TOTAL);

	ASSERT_EQ(0, file_write("deep", "/sys/power/mem_sleep"));
	ASSERT_EQ(0, file_write("mem", "/sys/power/state"));
	ASSERT_GT(before, emulator(CHANNEL_PEEK, 0, CHANNEL_ALL, CHANNEL_TOTAL));
}

/* Every task on the CPU has the same RMID, so no later switch would load it. */
TEST_F(suspend, R9_rmid_of_cpu_0_is_loaded_again)
{
	int fd = open_cpu(TOTAL_BYTES, 0);
	long before, after;

	stream(2 * STREAM);
	before = event_value(fd);
	suspend(_metadata);
	EXPECT_NE(0, emulator(CHANNEL_PQR, 0, 0, 0));

	/* The suspend has some traffic of its own. */
	after = event_value(fd);
	EXPECT_LE(before, after);
	EXPECT_GT(before + STREAM, after);
	stream(STREAM);
	EXPECT_NEAR(event_value(fd) - after, STREAM);
}

/* Nothing is read before the suspend, so the driver must save the last bytes itself. */
TEST_F(suspend, R1_counts_go_on)
{
	struct worker *w, *unwatched;
	int task, contained, group;
	struct cgroup *cgroup;
	unsigned int closid;

	ASSERT_EQ(0, resctrl_mount(NULL));
	/* Where there is that mode, the counters must be assigned again too. */
	file_write("mbm_event\n", RESCTRL_DIR "/info/L3_MON/mbm_assign_mode");
	w = group_worker("a", 0);
	unwatched = group_worker("a", 0);
	closid = worker_closid(w);
	cgroup = cgroup_around(w);
	ASSERT_EQ(0, cgroup_monitor(cgroup, "1"));
	task = open_task(TOTAL_BYTES, w->tid);
	contained = open_dir(TOTAL_BYTES, cgroup->fd, 0);
	group = open_group(TOTAL_BYTES, "a", 0);

	for (int round = 0; round < 2; round++) {
		long bytes = round ? STREAM : 2 * STREAM;

		if (round)
			suspend(_metadata);
		worker_move(w, far_cpu(0));
		worker_stream(w, bytes);
		worker_move(w, 0);
		worker_stream(w, bytes);
		worker_stream(unwatched, bytes);
	}
	EXPECT_EQ(closid, worker_closid(w));
	EXPECT_NEAR(event_value(task), 6 * STREAM);
	EXPECT_NEAR(cgroup_stat(cgroup, ALL_L3S, "total_bytes"), 6 * STREAM);
	EXPECT_NEAR(event_value(contained), 3 * STREAM);
	EXPECT_NEAR(event_value(group), 6 * STREAM);
	EXPECT_NEAR(resctrl_value("a", 0, TOTAL_BYTES), 6 * STREAM);
}

/*
 * The host's files come over 9p, which does not survive a suspend. For the same
 * reason this program is static, and is run from a copy in memory.
 */
static void leave_9p(void)
{
	static const char * const trees[] = { "/sys", "/dev", "/proc" };
	char path[64];

	if (mkdir(NEW_ROOT, 0755) || mount("tmpfs", NEW_ROOT, "tmpfs", 0, NULL))
		die("mount %s: %m", NEW_ROOT);
	for (int i = 0; i < ARRAY_SIZE(trees); i++) {
		snprintf(path, sizeof(path), NEW_ROOT "%s", trees[i]);
		if (mkdir(path, 0755) || mount(trees[i], path, NULL, MS_BIND | MS_REC, NULL))
			die("mount %s: %m", path);
	}
	if (chroot(NEW_ROOT) || chdir("/"))
		die("enter %s: %m", NEW_ROOT);
}

int main(int argc, char **argv)
{
	leave_9p();
	cqm_main(argc, argv);
}
