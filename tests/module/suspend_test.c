// SPDX-License-Identifier: GPL-2.0
/* The driver's test of suspend, with the module's form of the part that needs resctrl. */
#include "../driver/suspend_test.c"
#include "module.h"

/* A suspend zeroes the counters. */
TEST_F(suspend, counts_go_on_without_resctrl)
{
	struct cgroup *cgroup = cgroup_top("top");
	struct worker *w = worker_in(cgroup, 0), *unwatched = worker_start(0);
	int task = open_task(TOTAL_BYTES, w->tid), device = device_watch(cgroup);
	int contained = open_dir(TOTAL_BYTES, cgroup->fd, 0);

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
	EXPECT_NEAR(event_value(task), 6 * STREAM);
	EXPECT_NEAR(device_stat(device, cgroup, ALL_L3S, "total_bytes"), 6 * STREAM);
	EXPECT_NEAR(event_value(contained), 3 * STREAM);
}
