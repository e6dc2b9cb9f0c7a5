// SPDX-License-Identifier: GPL-2.0
/* What the module refuses beyond what the series does, and with which errno. */
#include <linux/capability.h>

#include "module.h"

#define PARANOID	"/proc/sys/kernel/perf_event_paranoid"

TEST_F(target, a_group_that_another_pmu_leads)
{
	struct perf_event_attr clock = clock_attr(), ours = event_attr(TOTAL_BYTES);
	int leader = target_open_attr(&self->target, &clock, -1);

	ASSERT_LE(0, leader);
	EXPECT_EQ(-EINVAL, target_open_attr(&self->target, &ours, leader));
	EXPECT_TRUE(eventually(!pmu_status(ALL_L3S).open));
}

TEST_F(module, a_user_without_cap_perfmon_at_any_paranoid_level)
{
	struct perf_event_attr clock = clock_attr();
	int device = device_watch(self->cgroup);
	char level[16];

	ASSERT_LE(0, device);
	ASSERT_LT(0, file_read(level, sizeof(level), PARANOID));
	ASSERT_EQ(0, file_write("-1", PARANOID));
	set_capabilities(0);
	EXPECT_LE(0, event_open(&clock, -1, near_cpu(0), -1, 0));
	EXPECT_EQ(-EACCES, open_task(TOTAL_BYTES, 0));
	EXPECT_EQ(-EACCES, open_cpu(TOTAL_BYTES, near_cpu(0)));
	EXPECT_EQ(-EACCES, open_dir(TOTAL_BYTES, self->cgroup->fd, near_cpu(0)));
	EXPECT_EQ(-EACCES, device_watch(self->cgroup));
	EXPECT_EQ(-EACCES, device_stat(device, self->cgroup, ALL_L3S, "total_bytes"));

	set_capabilities(1ULL << CAP_PERFMON);
	EXPECT_LE(0, open_task(TOTAL_BYTES, 0));
	EXPECT_LE(0, device_watch(self->cgroup));
	EXPECT_LE(0, device_stat(device, self->cgroup, ALL_L3S, "total_bytes"));
	ASSERT_EQ(0, file_write(level, PARANOID));
}

TEST_F(module, unloading_while_it_is_used)
{
	int fd = open_inherit(TOTAL_BYTES, self->w->tid);

	EXPECT_EQ(-EWOULDBLOCK, module_unload());
	worker_stream(worker_fork(self->w, near_cpu(0)), STREAM);
	EXPECT_NEAR(event_value(fd), STREAM);
	close(fd);

	fd = device_watch(self->cgroup);
	EXPECT_EQ(-EWOULDBLOCK, module_unload());
	close(fd);
	EXPECT_TRUE(eventually(!module_unload()));
}

static int stat_errno(int device, int cgroup, void *text, uint32_t size)
{
	struct cqm_stat_request request = { cgroup, size, (uintptr_t)text };

	return ioctl(device, CQM_IOC_STAT, &request) < 0 ? errno : 0;
}

TEST_F(module, bad_requests_to_the_device_lose_nothing)
{
	int strangers[] = {
		-1, open("/proc", O_RDONLY), openat(self->cgroup->fd, "cgroup.procs", O_RDONLY),
	};
	int device = device_watch(self->cgroup);
	char text[4096];

	worker_stream(self->w, STREAM);
	for (int i = 0; i < ARRAY_SIZE(strangers); i++) {
		EXPECT_EQ(EBADF, stat_errno(device, strangers[i], text, sizeof(text)));
		EXPECT_EQ(-EBADF, event_ioctl(device, CQM_IOC_WATCH_SUBTREE, strangers[i]));
	}
	EXPECT_EQ(ENODATA, stat_errno(device, cgroup_top("other")->fd, text, sizeof(text)));
	EXPECT_EQ(EOVERFLOW, stat_errno(device, self->cgroup->fd, text, 0));
	EXPECT_EQ(EOVERFLOW, stat_errno(device, self->cgroup->fd, text, 16));
	EXPECT_EQ(EFAULT, stat_errno(device, self->cgroup->fd, NULL, sizeof(text)));
	EXPECT_EQ(-EFAULT, event_ioctl(device, CQM_IOC_STAT, 0));
	EXPECT_EQ(-ENOTTY, event_ioctl(device, _IO(0xcd, 0xff), 0));
	EXPECT_NEAR(device_stat(device, self->cgroup, ALL_L3S, "total_bytes"), STREAM);
}

CQM_TEST_MAIN
