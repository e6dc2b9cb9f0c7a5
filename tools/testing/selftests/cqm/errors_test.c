// SPDX-License-Identifier: GPL-2.0
/* What perf_event_open() refuses, and with which errno. */
#include <linux/bpf.h>
#include <sys/syscall.h>

#include "lib/fixtures.h"

/* Open a valid event with one field changed. Returns 0 or -errno. */
#define OPEN_WITH(field, value) ({						\
	struct perf_event_attr __attr = event_attr(TOTAL_BYTES);		\
										\
	__attr.field = (value);							\
	try_open(&self->target, &__attr);					\
})

static int try_open(const struct target *target, const struct perf_event_attr *attr)
{
	int fd = target_open_attr(target, attr, -1);

	return fd < 0 ? fd : close(fd);
}

TEST_F(target, unknown_event)
{
	EXPECT_EQ(0, OPEN_WITH(config, TOTAL_BYTES));
	EXPECT_EQ(-EINVAL, OPEN_WITH(config, 0));
	for (int event = LAST_EVENT + 1; event < 256; event++)
		EXPECT_EQ(-EINVAL, OPEN_WITH(config, event));
	EXPECT_TRUE(eventually(!pmu_status(ALL_L3S).open));
}

TEST_F(target, reserved_bits)
{
	for (int bit = 0; bit < 64; bit++) {
		if ((bit > 10 && bit < 16) || bit > 47)
			EXPECT_EQ(-EINVAL, OPEN_WITH(config, TOTAL_BYTES | 1ULL << bit));
		EXPECT_EQ(-EINVAL, OPEN_WITH(config2, 1ULL << bit));
	}
}

TEST_F(target, R17_estimate_is_for_plain_bandwidth_alone)
{
	for (int event = 0; event <= LAST_EVENT + 1; event++) {
		bool valid = (event == TOTAL_BYTES || event == LOCAL_BYTES) && pmu_has(event);

		EXPECT_EQ(valid ? 0 : -EINVAL, OPEN_WITH(config, event | ESTIMATE))
			TH_LOG("event %d", event);
	}
}

TEST_F(target, sampling)
{
	struct perf_event_attr attr = event_attr(TOTAL_BYTES);

	EXPECT_EQ(-EINVAL, OPEN_WITH(sample_period, 100000));
	attr.freq = 1;
	attr.sample_freq = 10;
	EXPECT_EQ(-EINVAL, try_open(&self->target, &attr));
}

TEST_F(target, flags)
{
	EXPECT_EQ(-EINVAL, OPEN_WITH(inherit_stat, 1));
	EXPECT_EQ(-EINVAL, OPEN_WITH(exclusive, 1));
	EXPECT_EQ(-EINVAL, OPEN_WITH(exclude_user, 1));
	EXPECT_EQ(-EINVAL, OPEN_WITH(exclude_kernel, 1));
	EXPECT_EQ(-EINVAL, OPEN_WITH(exclude_hv, 1));
	EXPECT_EQ(-EINVAL, OPEN_WITH(exclude_idle, 1));
	EXPECT_EQ(-EINVAL, OPEN_WITH(exclude_host, 1));
	EXPECT_EQ(0, OPEN_WITH(exclude_guest, 1));
	EXPECT_EQ(0, OPEN_WITH(inherit, 1));
	EXPECT_EQ(0, OPEN_WITH(pinned, 1));
}

TEST_F(target, attribute_of_another_target)
{
	bool cgroup = variant->kind == TARGET_CGROUP;

	EXPECT_EQ(cgroup ? 0 : -EINVAL, OPEN_WITH(config, TOTAL_BYTES | CPU_FILTER));
	EXPECT_EQ(cgroup ? 0 : -EINVAL, OPEN_WITH(config, TOTAL_BYTES | SUBTREE));
	EXPECT_EQ(0, OPEN_WITH(config, TOTAL_BYTES | MERGE(1)));
	EXPECT_EQ(0, OPEN_WITH(config, TOTAL_BYTES | MERGE(0xffff)));
	EXPECT_TRUE(eventually(!pmu_status(ALL_L3S).open));
}

TEST_F(target, mask_without_an_l3)
{
	uint64_t existing = 0;

	for (int i = 0; i < topo()->nr_l3s; i++)
		if (topo()->l3s[i] < 64)
			existing |= 1ULL << topo()->l3s[i];
	EXPECT_EQ(-EINVAL, OPEN_WITH(config1, ~existing));
	EXPECT_EQ(0, OPEN_WITH(config1, existing));
	EXPECT_EQ(0, OPEN_WITH(config1, ~0ULL));
}

/* A BPF program reads only the events that are stored in such a map. */
static int store_in_bpf_map(int fd)
{
	union bpf_attr create = {
		.map_type = BPF_MAP_TYPE_PERF_EVENT_ARRAY,
		.key_size = sizeof(int),
		.value_size = sizeof(int),
		.max_entries = 1,
	};
	int map = syscall(SYS_bpf, BPF_MAP_CREATE, &create, sizeof(create));
	union bpf_attr update;
	int key = 0;

	memset(&update, 0, sizeof(update));
	update.map_fd = map;
	update.key = (uintptr_t)&key;
	update.value = (uintptr_t)&fd;
	if (map < 0 || syscall(SYS_bpf, BPF_MAP_UPDATE_ELEM, &update, sizeof(update)))
		return -errno;
	return close(map);
}

TEST_F(target, read_from_bpf)
{
	struct perf_event_attr clock = clock_attr();

	if (variant->kind == TARGET_TASK)
		REQUIRE_BUILT_IN("a way to keep a task's event from BPF");
	REQUIRE(!access("/proc/sys/kernel/unprivileged_bpf_disabled", F_OK), "CONFIG_BPF_SYSCALL");
	EXPECT_EQ(0, store_in_bpf_map(target_open_attr(&self->target, &clock, -1)));
	EXPECT_EQ(-EOPNOTSUPP, store_in_bpf_map(target_open(&self->target, TOTAL_BYTES)));
}

TEST_F(worker, fd_of_no_group)
{
	struct cgroup *cgroup = cgroup_top("files");
	int fds[] = {
		open("/dev/null", O_RDONLY),
		open("/proc", O_RDONLY),
		open(PMU_DIR, O_RDONLY),
		openat(cgroup->fd, "cgroup.procs", O_RDONLY),
		open_task(TOTAL_BYTES, self->w->tid),
		INT32_MAX,
	};

	for (size_t i = 0; i < ARRAY_SIZE(fds); i++) {
		ASSERT_LE(0, fds[i]);
		EXPECT_EQ(-EBADF, open_dir(TOTAL_BYTES, fds[i], near_cpu(0)))
			TH_LOG("fd number %zu", i);
	}
}

TEST_F(worker, cgroup_without_a_cpu)
{
	EXPECT_EQ(-EINVAL, open_dir(TOTAL_BYTES, cgroup_top("no-cpu")->fd, -1));
}

TEST_F(worker, removed_cgroup)
{
	struct cgroup *cgroup = cgroup_top("removed");
	int dir = cgroup_open(cgroup);

	cgroup_remove(cgroup);
	EXPECT_TRUE(eventually(open_dir(TOTAL_BYTES, dir, near_cpu(0)) == -ENOENT));
}

TEST_F(worker, dead_task)
{
	worker_exit(self->w);
	EXPECT_EQ(-ESRCH, open_task(TOTAL_BYTES, self->w->tid));
	EXPECT_EQ(0, pmu_status(ALL_L3S).open);
}

TEST_F(worker, group_of_two_targets)
{
	struct perf_event_attr ours = event_attr(TOTAL_BYTES), clock = clock_attr();
	int a = cgroup_top("a")->fd, b = cgroup_top("b")->fd, cpu = near_cpu(0);
	const struct perf_event_attr *pairs[][2] = {
		{ &ours, &ours }, { &ours, &clock }, { &clock, &ours },
	};

	for (size_t i = 0; i < ARRAY_SIZE(pairs); i++) {
		int on_a = event_open(pairs[i][0], a, cpu, -1, PERF_FLAG_PID_CGROUP);
		int on_cpu = event_open(pairs[i][0], -1, cpu, -1, 0);

		ASSERT_LE(0, on_a);
		ASSERT_LE(0, on_cpu);
		EXPECT_EQ(-EINVAL, event_open(pairs[i][1], b, cpu, on_a, PERF_FLAG_PID_CGROUP))
			TH_LOG("pair %zu", i);
		EXPECT_EQ(-EINVAL, event_open(pairs[i][1], b, cpu, on_cpu, PERF_FLAG_PID_CGROUP))
			TH_LOG("pair %zu", i);
	}
}

CQM_TEST_MAIN
