// SPDX-License-Identifier: GPL-2.0
/* llc_occupancy_min and llc_occupancy_max, and how the files show a shortage of RMIDs. */
#include "lib/fixtures.h"
#include "lib/warm_harness.h"

static const int gauges[] = { OCCUPANCY, OCCUPANCY_MIN, OCCUPANCY_MAX };

static const char *pmu_file(const char *dir, const char *name, const char *suffix)
{
	static char texts[2][64];
	static int turn;
	char *text = texts[turn++ % 2];
	int len = file_read(text, sizeof(texts[0]), PMU_DIR "/%s/%s%s", dir, name, suffix);

	return len < 0 ? strerror(-len) : text;
}

TEST_F(worker, R17_sysfs)
{
	static const char * const suffixes[] = { ".scale", ".unit", ".snapshot" };
	int64_t tolerance = pmu_cap("occupancy_tolerance");

	for (int event = OCCUPANCY_MIN; event <= OCCUPANCY_MAX; event++) {
		const char *number = strchr(pmu_file("events", event_name(event), ""), '=');

		ASSERT_NE(NULL, number);
		EXPECT_EQ(event, strtol(number + 1, NULL, 0));
		for (size_t i = 0; i < ARRAY_SIZE(suffixes); i++) {
			EXPECT_STREQ(pmu_file("events", "llc_occupancy", suffixes[i]),
				     pmu_file("events", event_name(event), suffixes[i]));
		}
	}
	EXPECT_EQ(-EINVAL, open_task(OCCUPANCY_MAX + 1, 0));
	EXPECT_NEAR(tolerance, topo()->l3_size / 50);
}

/* The lines that the test's own reads push out may come between two of them. */
static void expect_all_three(struct __test_metadata *_metadata, const int fds[3], int64_t bytes)
{
	EXPECT_TRUE(eventually(event_value(fds[1]) == event_value(fds[0]) &&
			       event_value(fds[2]) == event_value(fds[0])));
	if (bytes)
		EXPECT_HELD(event_value(fds[0]), bytes);
	else
		EXPECT_NONE_OF(event_value(fds[0]), FILL);
}

TEST_F(target, R17_the_range_is_a_point_while_rmids_suffice)
{
	int fds[3];

	for (int i = 0; i < 3; i++)
		fds[i] = target_open(&self->target, gauges[i]);
	worker_fill(self->w, FILL);
	expect_all_three(_metadata, fds, FILL);
	EXPECT_RMIDS(near_l3(), 1);

	/* They are gauges: a reset changes nothing, and they fall. */
	for (int i = 0; i < 3; i++)
		ASSERT_EQ(0, event_ioctl(fds[i], PERF_EVENT_IOC_RESET, 0));
	expect_all_three(_metadata, fds, FILL);
	worker_stream(worker_start(near_cpu(1)), 2 * topo()->l3_size);
	expect_all_three(_metadata, fds, 0);
}

TEST_F(target, R17_one_group_read_gives_both_bounds)
{
	struct perf_event_attr attr = event_attr(OCCUPANCY_MIN);
	struct { uint64_t nr, min, max; } group;
	int leader;

	attr.read_format = PERF_FORMAT_GROUP;
	leader = target_open_attr(&self->target, &attr, -1);
	attr.config = OCCUPANCY_MAX;
	ASSERT_LE(0, target_open_attr(&self->target, &attr, leader));
	worker_fill(self->w, FILL);
	ASSERT_EQ(sizeof(group), read(leader, &group, sizeof(group)));
	EXPECT_HELD(group.min, FILL);
	EXPECT_HELD(group.max, FILL);
}

TEST_F(cgroup, R6_R17_each_l3_counts_once)
{
	REQUIRE_TWO_L3S();
	for (int event = OCCUPANCY_MIN; event <= OCCUPANCY_MAX; event++) {
		struct cgroup *cgroup = cgroup_new(self->cgroup, event_name(event));
		struct events events, masked;
		struct perf_event_attr attr = event_attr(event);

		name_l3(&attr, near_l3());
		WATCH(&events, event, cgroup);
		ASSERT_EQ(0, events_open_attr(&masked, &attr, cgroup->fd));
		ASSERT_EQ(0, cgroup_monitor(cgroup, "1"));
		worker_fill(worker_in(cgroup, near_cpu(0)), FILL);
		worker_fill(worker_in(cgroup, far_cpu(0)), 2 * FILL);

		EXPECT_HELD(events_value(&events, near_l3()), FILL);
		EXPECT_HELD(sum(&events), 3 * FILL);
		EXPECT_HELD(sum(&masked), FILL);
		EXPECT_HELD(cgroup_stat(cgroup, far_l3(), event_name(event)), 2 * FILL);
	}
}

/*
 * Twice as many kept cgroups as there are RMIDs have each filled their share of
 * three quarters of the first L3, twice. The lines of the second round are still
 * there, and some of the first.
 */
FIXTURE(shortage) {
	struct cgroup *cgroups[64];
	int nr;
	int64_t share;
	struct pmu_status before;
};

FIXTURE_SETUP(shortage)
{
	struct worker *workers[ARRAY_SIZE(self->cgroups)];

	warm_setup(_metadata);
	REQUIRE_TWO_L3S();
	self->nr = 2 * usable_rmids();
	self->share = 3 * FILL / self->nr;
	REQUIRE(self->share > pmu_cap("occupancy_tolerance"), "at most 18 RMIDs");

	for (int i = 0; i < self->nr; i++) {
		char name[16];

		snprintf(name, sizeof(name), "%d", i);
		self->cgroups[i] = cgroup_top(name);
		workers[i] = worker_in(self->cgroups[i], near_cpu(0));
		worker_settle(workers[i]);
	}
	self->before = pmu_status(near_l3());
	for (int i = 0; i < self->nr; i++)
		ASSERT_EQ(0, cgroup_monitor(self->cgroups[i], "1"));
	for (int i = 0; i < 2 * self->nr; i++)
		worker_fill(workers[i % self->nr], self->share);
}

FIXTURE_TEARDOWN_PARENT(shortage)
{
	resctrl_teardown();
}

/* The most that one has filled. Its system calls are not small beside a share. */
#define FILLED	(2 * self->share + self->share / 4)

#define FIELD(text, key)	((long long)line_value(text, key))

TEST_F(shortage, R14_R17_cqm_stat_leaves_out_only_what_it_cannot_know)
{
	int64_t tolerance = pmu_cap("occupancy_tolerance");
	int unanswered = 0;

	for (int i = 0; i < self->nr; i++) {
		char text[8192], *line = text, expected[256];
		long long min, max;
		int len;

		ASSERT_LT(0, file_read(text, sizeof(text), "%s/perf_event.cqm_stat",
				       self->cgroups[i]->path));
		*strchrnul(line, '\n') = '\0';
		min = line_value(line, "llc_occupancy_min");
		max = line_value(line, "llc_occupancy_max");
		EXPECT_BETWEEN(min, 0, FILLED);
		EXPECT_BETWEEN(max, self->share, topo()->l3_size);
		EXPECT_BETWEEN(line_value(line, "total_bytes"), 2 * self->share, FILLED);

		len = sprintf(expected, "L3_%02d", near_l3());
		if (max - min <= tolerance)
			len += sprintf(expected + len, " llc_occupancy=%lld", min);
		else
			unanswered++;
		sprintf(expected + len,
			" total_bytes=%lld local_bytes=%lld llc_occupancy_min=%lld llc_occupancy_max=%lld",
			FIELD(line, "total_bytes"), FIELD(line, "local_bytes"), min, max);
		EXPECT_STREQ(expected, line);
		/* One L3's doubt is not the others'. */
		EXPECT_EQ(0, cgroup_stat(self->cgroups[i], far_l3(), "llc_occupancy"));
	}
	EXPECT_LT(0, unanswered);
}

TEST_F(shortage, R17_a_late_event_agrees_with_the_file_and_recovers)
{
	int fds[3], i = self->nr;

	do {
		ASSERT_LE(0, --i);
	} while (cgroup_stat(self->cgroups[i], near_l3(), "llc_occupancy") != -ENOKEY);
	for (int j = 0; j < 3; j++)
		fds[j] = open_dir(gauges[j], self->cgroups[i]->fd, near_cpu(0));
	EXPECT_EQ(-ENOSPC, event_value(fds[0]));
	EXPECT_BETWEEN(event_value(fds[1]), 0, FILLED);
	EXPECT_BETWEEN(event_value(fds[2]), self->share, topo()->l3_size);

	worker_stream(worker_start(near_cpu(1)), 2 * topo()->l3_size);
	EXPECT_NONE_OF(event_value(fds[0]), FILL);
	EXPECT_NONE_OF(event_value(fds[2]), FILL);
	EXPECT_NONE_OF(cgroup_stat(self->cgroups[i], near_l3(), "llc_occupancy"), FILL);
}

TEST_F(shortage, R17_status_counts_the_hand_overs_and_what_nobody_owns)
{
	struct pmu_status status = pmu_status(near_l3());
	char text[8192], line[256];
	int64_t known = 0;

	file_read(text, sizeof(text), PMU_DIR "/status");
	sprintf(line, "\nL3_%02d used=%lld draining=%lld free=%lld handovers=%lld unowned=%lld\n",
		near_l3(), FIELD(text, "used"), FIELD(text, "draining"), FIELD(text, "free"),
		FIELD(text, "handovers"), FIELD(text, "unowned"));
	EXPECT_NE(NULL, strstr(text, line))
		TH_LOG("%s", text);

	EXPECT_EQ(self->nr, status.open);
	EXPECT_EQ(self->before.exhausted, status.exhausted);
	EXPECT_EQ(pmu_budget(), status.used + status.draining + status.free);
	EXPECT_LE(self->nr - pmu_budget(), status.handovers - self->before.handovers);

	/* Every line that they filled is in somebody's minimum, or is nobody's. */
	for (int i = 0; i < self->nr; i++)
		known += cgroup_stat(self->cgroups[i], near_l3(), "llc_occupancy_min");
	EXPECT_LT(self->share, status.unowned);
	EXPECT_LE(3 * FILL - margin(3 * FILL), known + status.unowned);
	/* The file reads no counter, so it lags behind lines that have left. */
	EXPECT_TRUE(eventually(pmu_status(near_l3()).unowned <= topo()->l3_size));

	worker_stream(worker_start(near_cpu(1)), 2 * topo()->l3_size);
	EXPECT_TRUE(eventually(pmu_status(near_l3()).unowned < margin(FILL)));
}

CQM_TEST_MAIN
