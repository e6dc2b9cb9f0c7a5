// SPDX-License-Identifier: GPL-2.0
/* The bounds and estimates, and how the events and files show a shortage of RMIDs. */
#include <sched.h>
#include <sys/mount.h>

#include "lib/bounds.h"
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

	for (int event = OCCUPANCY_MIN; event <= LAST_EVENT; event++) {
		const char *plain = event_name(counter_of(event));
		const char *number = strchr(pmu_file("events", event_name(event), ""), '=');

		ASSERT_NE(NULL, number);
		EXPECT_EQ(event, strtol(number + 1, NULL, 0));
		for (size_t i = 0; i < ARRAY_SIZE(suffixes); i++) {
			EXPECT_STREQ(pmu_file("events", plain, suffixes[i]),
				     pmu_file("events", event_name(event), suffixes[i]));
		}
	}
	EXPECT_EQ(-EINVAL, open_task(LAST_EVENT + 1, 0));
	EXPECT_NEAR(tolerance, topo()->l3_size / 50);
}

/* The lines that the test's own reads push out may come between two of them. */
static void expect_all_three(struct __test_metadata *_metadata, const int fds[3], int64_t bytes)
{
	int64_t unit = pmu_cap("resolution");

	EXPECT_TRUE(eventually(event_value(fds[1]) == event_value(fds[0]) &&
			       (uint64_t)(event_value(fds[2]) - event_value(fds[0])) <= unit));
	if (bytes)
		EXPECT_HELD(event_value(fds[0]), bytes);
	else
		EXPECT_NONE_OF(event_value(fds[0]), FILL);
}

TEST_F(target, R17_the_range_is_one_unit_while_rmids_suffice)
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

TEST_F(target, R17_bandwidth_bounds_are_equal_while_rmids_suffice)
{
	static const int configs[] = {
		TOTAL_BYTES, TOTAL_MIN, TOTAL_MAX, TOTAL_BYTES | ESTIMATE,
	};
	struct { uint64_t nr, value[ARRAY_SIZE(configs)]; } group;
	struct perf_event_attr attr = event_attr(0);
	int leader = -1;

	attr.read_format = PERF_FORMAT_GROUP;
	for (size_t i = 0; i < ARRAY_SIZE(configs); i++) {
		int fd;

		attr.config = configs[i];
		attr.disabled = !i;
		fd = target_open_attr(&self->target, &attr, leader);
		ASSERT_LE(0, fd);
		leader = i ? leader : fd;
	}

	/* They are counters: they stop while disabled, and a reset zeroes them. */
	for (int round = 1; round <= 2; round++) {
		ASSERT_EQ(0, event_ioctl(leader, PERF_EVENT_IOC_ENABLE, PERF_IOC_FLAG_GROUP));
		worker_stream(self->w, round * STREAM);
		ASSERT_EQ(0, event_ioctl(leader, PERF_EVENT_IOC_DISABLE, PERF_IOC_FLAG_GROUP));
		worker_stream(self->w, STREAM);
		ASSERT_EQ(sizeof(group), event_read_bytes(leader, &group, sizeof(group)));
		for (size_t i = 0; i < ARRAY_SIZE(configs); i++)
			EXPECT_NEAR(group.value[i], round * STREAM);
		ASSERT_EQ(0, event_ioctl(leader, PERF_EVENT_IOC_RESET, PERF_IOC_FLAG_GROUP));
	}
}

TEST_F(cgroup, R14_R17_cqm_stat_has_one_figure_while_rmids_suffice)
{
	char line[8192];
	int64_t total;

	REQUIRE_CGROUP_FILES();
	ASSERT_EQ(0, cgroup_monitor(self->cgroup, "1"));
	worker_stream(self->w, STREAM);
	ASSERT_LT(0, file_read(line, sizeof(line), "%s/perf_event.cqm_stat", self->cgroup->path));
	total = line_value(line, "total_bytes");
	EXPECT_NEAR(total, STREAM);
	EXPECT_EQ(total, line_value(line, "total_bytes_min"));
	EXPECT_EQ(total, line_value(line, "total_bytes_max"));
	EXPECT_EQ(total, line_value(line, "total_bytes_estimate"));
	EXPECT_EQ(line_value(line, "local_bytes"), line_value(line, "local_bytes_estimate"));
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
	ASSERT_EQ(sizeof(group), event_read_bytes(leader, &group, sizeof(group)));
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
		if (!pmu_is_module())
			ASSERT_EQ(0, cgroup_monitor(cgroup, "1"));
		worker_fill(worker_in(cgroup, near_cpu(0)), FILL);
		worker_fill(worker_in(cgroup, far_cpu(0)), 2 * FILL);

		EXPECT_HELD(events_value(&events, near_l3()), FILL);
		EXPECT_HELD(sum(&events), 3 * FILL);
		EXPECT_HELD(sum(&masked), FILL);
		if (!pmu_is_module())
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
	struct worker *workers[64];
	int nr;
	int64_t share;
	struct pmu_status before;
};

FIXTURE_SETUP(shortage)
{
	struct worker **workers = self->workers;

	REQUIRE_CGROUP_FILES();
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
		char text[8192], *line = text, expected[512];
		long long min, max, least, most, total, local;
		int len;

		ASSERT_LT(0, file_read(text, sizeof(text), "%s/perf_event.cqm_stat",
				       self->cgroups[i]->path));
		*strchrnul(line, '\n') = '\0';
		min = line_value(line, "llc_occupancy_min");
		max = line_value(line, "llc_occupancy_max");
		EXPECT_BETWEEN(min, 0, FILLED);
		EXPECT_BETWEEN(max, self->share, topo()->l3_size);
		least = line_value(line, "total_bytes_min");
		most = line_value(line, "total_bytes_max");
		total = line_value(line, "total_bytes_estimate");
		local = line_value(line, "local_bytes_estimate");
		EXPECT_BETWEEN(least, 0, FILLED);
		EXPECT_LE(2 * self->share - margin(2 * self->share), most);
		EXPECT_TRUE(least <= total && total <= most);

		len = sprintf(expected, "L3_%02d", near_l3());
		if (max - min <= MAX(tolerance, min / 10))
			len += sprintf(expected + len, " llc_occupancy=%lld", min);
		else
			unanswered++;
		if (most - least <= total / 20 + tolerance)
			len += sprintf(expected + len, " total_bytes=%lld local_bytes=%lld", total,
				       local);
		len += sprintf(expected + len, " llc_occupancy_min=%lld llc_occupancy_max=%lld",
			       min, max);
		len += sprintf(expected + len, " total_bytes_min=%lld total_bytes_max=%lld", least,
			       most);
		sprintf(expected + len,
			" total_bytes_estimate=%lld local_bytes_estimate=%lld losses=0",
			total, local);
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

/* All run at once on two CPUs, and some move far more than the others. */
static void run_together(struct worker **workers, int nr, int64_t share)
{
	for (int i = 0; i < nr; i++) {
		worker_move(workers[i], near_cpu(i % 2));
		worker_begin(workers[i], i < nr - 2 ? share : topo()->l3_size);
	}
	for (int i = 0; i < nr; i++)
		worker_wait(workers[i]);
}

TEST_F(shortage, R17_bounds_and_estimates_never_decrease)
{
	static const char * const keys[] = {
		"total_bytes_min", "total_bytes_max", "total_bytes_estimate",
		"local_bytes_estimate",
	};
	int64_t last[ARRAY_SIZE(self->cgroups)][ARRAY_SIZE(keys)] = {};

	for (int64_t end = now_ns() + THREE_POLLS_NS; now_ns() < end;) {
		run_together(self->workers, self->nr, self->share);
		for (int i = 0; i < self->nr; i++) {
			for (size_t key = 0; key < ARRAY_SIZE(keys); key++) {
				int64_t value = cgroup_stat(self->cgroups[i], near_l3(), keys[key]);

				ASSERT_LE(last[i][key], value)
					TH_LOG("%s of cgroup %d", keys[key], i);
				last[i][key] = value;
			}
		}
	}
}

static int64_t sum_of_minima(FIXTURE_DATA(shortage) * self)
{
	int64_t known = 0;

	for (int i = 0; i < self->nr; i++)
		known += cgroup_stat(self->cgroups[i], near_l3(), "llc_occupancy_min");
	return known;
}

TEST_F(shortage, R17_status_counts_the_hand_overs_and_what_is_in_no_minimum)
{
	struct pmu_status status = pmu_status(near_l3());
	char text[8192], line[256];

	file_read(text, sizeof(text), PMU_DIR "/status");
	EXPECT_EQ(0, line_value(text, "exhausted"));
	sprintf(line, "\nL3_%02d used=%lld draining=%lld free=%lld handovers=%lld unowned=%lld\n",
		near_l3(), FIELD(text, "used"), FIELD(text, "draining"), FIELD(text, "free"),
		FIELD(text, "handovers"), FIELD(text, "unowned"));
	EXPECT_NE(NULL, strstr(text, line))
		TH_LOG("%s", text);
	EXPECT_EQ(self->nr, status.open);
	EXPECT_EQ(pmu_budget(), status.used + status.draining + status.free);

	/* Every line that they filled is in a minimum or is unowned, once a poll has seen it. */
	EXPECT_TRUE(eventually(sum_of_minima(self) + pmu_status(near_l3()).unowned >=
			       3 * FILL - margin(3 * FILL)));
	EXPECT_BETWEEN(pmu_status(near_l3()).unowned, self->share, topo()->l3_size);
	EXPECT_GE(topo()->l3_size, pmu_status(near_l3()).unowned);

	EXPECT_TRUE(eventually((run_together(self->workers, self->nr, self->share),
				pmu_status(near_l3()).handovers > self->before.handovers)));
	worker_stream(worker_start(near_cpu(1)), 2 * topo()->l3_size);
	EXPECT_TRUE(eventually(pmu_status(near_l3()).unowned < margin(FILL)));
}

#define TRACING	"/sys/kernel/tracing"

/* The last two cgroups have come too late for RMIDs of their own, and now move the most. */
TEST_F(shortage, R17_a_change_of_tier_is_traced)
{
	struct perf_event_attr attr = clock_attr();
	struct events tiers;

	REQUIRE(!access(TRACING, F_OK), "tracepoints");
	if (access(TRACING "/events", F_OK)) {
		ASSERT_EQ(0, unshare(CLONE_NEWNS));
		ASSERT_EQ(0, mount(NULL, "/", NULL, MS_REC | MS_PRIVATE, NULL));
		ASSERT_EQ(0, mount("tracefs", TRACING, "tracefs", 0, NULL));
	}
	attr.type = PERF_TYPE_TRACEPOINT;
	attr.config = file_number(TRACING "/events/intel_cqm/cqm_tier/id");
	ASSERT_EQ(0, events_open_attr(&tiers, &attr, NO_DIR));
	EXPECT_TRUE(eventually((run_together(self->workers, self->nr, self->share),
				sum(&tiers) > 0)));
}

/* Twice as many threads of one process as there are RMIDs */
FIXTURE(threads) {
	struct worker *workers[64];
	int nr;
};

FIXTURE_SETUP(threads)
{
	warm_setup(_metadata);
	self->nr = 2 * usable_rmids();
	REQUIRE(self->nr <= ARRAY_SIZE(self->workers), "at most 32 RMIDs");
	REQUIRE(near_cpu(1) >= 0, "two CPUs in one L3");
	self->workers[0] = worker_start(near_cpu(0));
	for (int i = 1; i < self->nr; i++)
		self->workers[i] = worker_fork_thread(self->workers[0], near_cpu(0));
}

FIXTURE_TEARDOWN_PARENT(threads)
{
	resctrl_teardown();
}

TEST_F(threads, R17_fds_with_no_number_are_judged_as_their_sum)
{
	int fds[ARRAY_SIZE(self->workers)];
	int64_t bytes = 0;

	/* An earlier crowd may have left no clean RMID, and then even the oldest can fail. */
	run_together(self->workers, self->nr, FILL / 2);
	await_drained();

	for (int i = 0; i < self->nr; i++)
		fds[i] = open_task(TOTAL_BYTES, self->workers[i]->tid);
	for (int round = 0; round < 4; round++)
		run_together(self->workers, self->nr, FILL / 2);

	for (int i = 0; i < self->nr; i++) {
		int64_t value = event_value(fds[i]);

		ASSERT_LE(0, value);
		bytes += value;
	}
	EXPECT_NEAR(bytes, 4 * ((self->nr - 2) * FILL / 2 + 2 * topo()->l3_size));
}

TEST_F(threads, R17_an_fd_with_a_number_is_judged_by_itself)
{
	int fds[ARRAY_SIZE(self->workers)], failed = 0;

	for (int i = 0; i < self->nr; i++)
		fds[i] = open_task(TOTAL_BYTES | MERGE(i + 1), self->workers[i]->tid);
	for (int round = 0; round < 4; round++)
		run_together(self->workers, self->nr, FILL / 2);

	for (int i = 0; i < self->nr; i++) {
		int64_t value = event_value(fds[i]), bytes = self->workers[i]->bytes;
		int64_t allowed = pmu_cap("occupancy_tolerance");

		if (value == -ENOSPC)
			failed++;
		else
			EXPECT_BETWEEN(value, bytes - allowed, bytes + allowed);
	}
	EXPECT_LT(0, failed);
}

CQM_TEST_MAIN
