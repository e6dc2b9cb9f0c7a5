// SPDX-License-Identifier: GPL-2.0
/* The subtree attribute and perf_event.cqm_subtree keep every descendant monitored. */
#include <linux/capability.h>
#include <sys/resource.h>
#include <sys/stat.h>

#include "lib/fixtures.h"
#include "lib/warm_harness.h"

#define PARANOID	"/proc/sys/kernel/perf_event_paranoid"
#define NOBODY		65534
#define LEFT_BY_SUBTREES 1024
#define BYTES		(2 * topo()->l3_size)

static const char *content(const struct cgroup *cgroup, const char *name)
{
	static char buf[64];
	int len = file_read(buf, sizeof(buf), "%s/perf_event.%s", cgroup->path, name);

	return len < 0 ? strerror(-len) : buf;
}

static int64_t total(const struct cgroup *cgroup)
{
	return cgroup_stat(cgroup, ALL_L3S, "total_bytes");
}

static bool monitors_are(int nr)
{
	return eventually(pmu_status(ALL_L3S).open == nr);
}

/* self->w is in self->child, a child of self->top. */
FIXTURE(subtree) {
	struct cgroup *root, *top, *child;
	struct worker *w;
};

FIXTURE_VARIANT(subtree) {
	int version;
	bool by_event;
};

FIXTURE_VARIANT_ADD(subtree, v2_file) { 2, false };
FIXTURE_VARIANT_ADD(subtree, v2_event) { 2, true };
FIXTURE_VARIANT_ADD(subtree, v1_file) { 1, false };
FIXTURE_VARIANT_ADD(subtree, v1_event) { 1, true };

FIXTURE_SETUP(subtree)
{
	REQUIRE_CGROUP_FILES();
	warm_setup(_metadata);
	self->root = cgroup_root(variant->version);
	REQUIRE(self->root, "the perf_event controller");
	self->top = cgroup_new(self->root, "top");
	self->child = cgroup_new(self->top, "child");
	self->w = worker_in(self->child, near_cpu(0));
}

FIXTURE_TEARDOWN_PARENT(subtree)
{
	resctrl_teardown();
}

/* One user's request for a subtree */
struct hold {
	const struct cgroup *cgroup;
	int fd;		/* of the event, or -1 for the file */
};

static struct hold hold(struct __test_metadata *_metadata, const struct cgroup *cgroup,
			bool by_event)
{
	struct hold hold = { cgroup, -1 };

	if (by_event) {
		hold.fd = open_dir(TOTAL_BYTES | SUBTREE, cgroup->fd, near_cpu(0));
		ASSERT_LE(0, hold.fd);
	} else {
		ASSERT_EQ(0, cgroup_subtree(cgroup, "1"));
	}
	return hold;
}

#define HOLD(cgroup)	hold(_metadata, cgroup, variant->by_event)

static void release(struct __test_metadata *_metadata, struct hold hold)
{
	ASSERT_EQ(0, hold.fd < 0 ? cgroup_subtree(hold.cgroup, "0") : close(hold.fd));
}

TEST_F(subtree, R18_covers_old_and_new_descendants_and_no_others)
{
	struct cgroup *outside = cgroup_new(self->root, "outside"), *later, *deeper;
	struct hold held;

	worker_stream(self->w, BYTES);
	EXPECT_EQ(-ENODATA, total(self->child));
	held = HOLD(self->top);
	later = cgroup_new(self->top, "later");
	deeper = cgroup_new(later, "deeper");
	EXPECT_EQ(0, total(deeper));
	EXPECT_EQ(4, pmu_status(ALL_L3S).open);

	worker_stream(worker_in(outside, near_cpu(0)), BYTES);
	worker_stream(worker_in(deeper, near_cpu(0)), 2 * BYTES);
	worker_stream(self->w, BYTES);
	EXPECT_NEAR(total(self->child), BYTES);
	EXPECT_NEAR(cgroup_stat(self->child, near_l3(), "llc_occupancy"), topo()->l3_size);
	EXPECT_NEAR(total(deeper), 2 * BYTES);
	EXPECT_NEAR(total(later), 2 * BYTES);
	EXPECT_NEAR(total(self->top), 3 * BYTES);
	if (variant->by_event)
		EXPECT_NEAR(event_value(held.fd), 3 * BYTES);
	EXPECT_EQ(-ENODATA, total(outside));
	EXPECT_EQ(-ENODATA, total(self->root));

	/* Each file reads back only what was written to it. */
	EXPECT_STREQ(variant->by_event ? "0\n" : "1\n", content(self->top, "cqm_subtree"));
	EXPECT_STREQ("0\n", content(self->top, "cqm_monitor"));
	EXPECT_STREQ("0\n", content(later, "cqm_subtree"));
	EXPECT_STREQ("0\n", content(later, "cqm_monitor"));

	release(_metadata, held);
	EXPECT_TRUE(monitors_are(0));
	EXPECT_EQ(-ENODATA, total(self->top));
	EXPECT_EQ(-ENODATA, total(deeper));
	EXPECT_EQ(-ENODATA, total(cgroup_new(self->top, "too-late")));
}

TEST_F(subtree, R18_a_late_event_sees_what_a_new_cgroup_has_filled)
{
	struct cgroup *cgroup;

	HOLD(self->top);
	cgroup = cgroup_new(self->child, "new");
	worker_fill(worker_in(cgroup, near_cpu(0)), 2 * FILL);
	EXPECT_HELD(event_value(open_dir(OCCUPANCY, cgroup->fd, near_cpu(0))), 2 * FILL);
}

TEST_F(subtree, R18_nested_subtrees_end_in_either_order)
{
	struct cgroup *leaf = cgroup_new(self->child, "leaf");
	struct worker *w = worker_in(leaf, near_cpu(0));
	struct hold inner = HOLD(self->child), outer;

	worker_stream(w, BYTES);
	outer = HOLD(self->top);
	worker_stream(w, BYTES);
	EXPECT_NEAR(total(self->top), BYTES);
	release(_metadata, inner);
	worker_stream(w, BYTES);
	EXPECT_NEAR(total(leaf), 3 * BYTES);

	inner = HOLD(self->child);
	release(_metadata, outer);
	EXPECT_TRUE(monitors_are(2));
	worker_stream(w, BYTES);
	EXPECT_NEAR(total(leaf), 4 * BYTES);
	EXPECT_EQ(-ENODATA, total(self->top));
	EXPECT_EQ(0, total(cgroup_new(leaf, "new")));

	release(_metadata, inner);
	EXPECT_TRUE(monitors_are(0));
}

static void hold_by_event(struct worker *w, long cgroup)
{
	if (open_dir(OCCUPANCY_MAX | SUBTREE, cgroup_open((struct cgroup *)cgroup), far_cpu(0)) < 0)
		die("open a subtree: %m");
}

TEST_F(subtree, R18_it_lasts_as_long_as_its_last_user)
{
	struct worker *other = worker_start(far_cpu(0));
	struct hold held = HOLD(self->top);

	worker_stream(self->w, BYTES);
	worker_call(other, hold_by_event, (long)self->top);
	release(_metadata, held);
	/* Nobody can end an event's subtree through the files. */
	EXPECT_EQ(0, cgroup_subtree(self->top, "0"));
	EXPECT_EQ(0, cgroup_monitor(self->child, "0"));
	worker_stream(self->w, BYTES);
	EXPECT_NEAR(total(self->child), 2 * BYTES);

	held = HOLD(self->top);
	worker_exit(other);
	worker_stream(self->w, BYTES);
	EXPECT_NEAR(total(self->child), 3 * BYTES);
	release(_metadata, held);
	EXPECT_TRUE(monitors_are(0));
}

TEST_F(subtree, R14_R18_beside_cqm_monitor)
{
	struct hold held = HOLD(self->top);

	worker_stream(self->w, BYTES);
	/* Whoever writes 1 expects a count from then on. */
	ASSERT_EQ(0, cgroup_monitor(self->child, "1"));
	worker_stream(self->w, BYTES);
	EXPECT_NEAR(total(self->child), BYTES);
	EXPECT_NEAR(total(self->top), 2 * BYTES);
	ASSERT_EQ(0, cgroup_monitor(self->child, "0"));
	EXPECT_LE(0, total(self->child));

	ASSERT_EQ(0, cgroup_monitor(self->child, "1"));
	release(_metadata, held);
	EXPECT_TRUE(monitors_are(1));
	worker_stream(self->w, BYTES);
	EXPECT_NEAR(total(self->child), BYTES);
}

TEST_F(subtree, R18_removal)
{
	struct hold held = HOLD(self->top);

	worker_stream(self->w, BYTES);
	worker_exit(self->w);
	cgroup_remove(self->child);
	EXPECT_TRUE(monitors_are(1));
	EXPECT_NEAR(total(self->top), BYTES);

	/* The name is the same, but the cgroup is not. */
	self->child = cgroup_new(self->top, "child");
	EXPECT_EQ(0, total(self->child));
	cgroup_remove(self->child);
	cgroup_remove(self->top);
	if (variant->by_event) {
		EXPECT_NEAR(event_value(held.fd), BYTES);
		release(_metadata, held);
	}
	EXPECT_TRUE(monitors_are(0));
	self->top = cgroup_new(self->root, "top");
	EXPECT_EQ(-ENODATA, total(self->top));
}

TEST_F(subtree, R18_too_deep)
{
	int max = pmu_cap("max_monitors_per_thread");
	struct cgroup *nest[64] = { self->top };
	struct worker *w;

	ASSERT_LT(max + 2, ARRAY_SIZE(nest));
	HOLD(self->top);
	for (int i = 1; i < max + 2; i++)
		nest[i] = cgroup_new(nest[i - 1], "");
	w = worker_in(nest[max + 1], near_cpu(0));
	worker_stream(w, BYTES);
	for (int i = 0; i < max; i++)
		EXPECT_NEAR(total(nest[i]), BYTES);
	EXPECT_EQ(-E2BIG, total(nest[max]));
	EXPECT_EQ(-E2BIG, total(nest[max + 1]));

	worker_stream(self->w, BYTES);
	EXPECT_NEAR(total(self->child), BYTES);
}

TEST_F(subtree, R18_events_outrank_the_cgroups_that_it_keeps)
{
	int max = pmu_cap("max_monitors_per_thread"), task, cpu;
	struct cgroup *nest[64] = { self->top };
	struct worker *w;

	HOLD(self->top);
	for (int i = 1; i < max + 8; i++)
		nest[i] = cgroup_new(nest[i - 1], "");
	w = worker_in(nest[max + 7], near_cpu(0));
	worker_stream(w, BYTES);

	task = open_task(TOTAL_BYTES, w->tid);
	cpu = open_cpu(TOTAL_BYTES, near_cpu(0));
	worker_stream(w, BYTES);
	EXPECT_NEAR(event_value(task), BYTES);
	EXPECT_NEAR(event_value(cpu), BYTES);
	EXPECT_NEAR(total(nest[max - 3]), 2 * BYTES);
	EXPECT_EQ(-E2BIG, total(nest[max - 2]));
}

/* Open all monitors but @spare. Each merge number is one, and needs no RMID while disabled. */
static int use_up_monitors(struct __test_metadata *_metadata, int spare)
{
	int max = pmu_cap("max_monitors"), per_thread = pmu_cap("max_monitors_per_thread");
	struct rlimit files = { max + 1024, max + 1024 };
	struct perf_event_attr attr = event_attr(0);
	int wanted = max - spare - pmu_status(ALL_L3S).open, fd = -1;
	struct worker *idle = NULL;

	ASSERT_EQ(0, setrlimit(RLIMIT_NOFILE, &files));
	attr.disabled = 1;
	for (int i = 0; i < wanted; i++) {
		if (i % per_thread == 0)
			idle = worker_start_thread(ANY_CPU);
		attr.config = TOTAL_BYTES | MERGE(i + 1);
		fd = event_open(&attr, idle->tid, -1, -1, 0);
		ASSERT_LE(0, fd);
	}
	return fd;
}

TEST_F(cgroup, R18_too_many)
{
	struct cgroup *first = cgroup_new(self->cgroup, "first");
	struct cgroup *second = cgroup_new(self->cgroup, "second"), *born;
	struct worker *in_first = worker_in(first, near_cpu(0));
	struct worker *in_second = worker_in(second, near_cpu(0));
	int fd, task;

	REQUIRE_CGROUP_FILES();
	fd = use_up_monitors(_metadata, LEFT_BY_SUBTREES + 2);

	/* There is room for the top and one child. */
	ASSERT_EQ(0, cgroup_subtree(self->cgroup, "1"));
	born = cgroup_new(second, "born");
	cgroup_enter(born, self->w->pid);
	task = open_task(TOTAL_BYTES, self->w->tid);
	worker_stream(in_first, BYTES);
	worker_stream(in_second, BYTES);
	worker_stream(self->w, BYTES);
	EXPECT_NEAR(event_value(task), BYTES);
	EXPECT_NEAR(total(self->cgroup), 3 * BYTES);
	EXPECT_NEAR(total(first), BYTES);
	EXPECT_EQ(-ENOSPC, total(second));
	EXPECT_EQ(-ENOSPC, total(born));

	/* With room for one more, the parent starts, and counts from then. */
	close(task);
	close(fd);
	ASSERT_TRUE(eventually(total(second) >= 0));
	worker_stream(self->w, BYTES);
	EXPECT_NEAR(total(second), BYTES);
	EXPECT_NEAR(total(self->cgroup), 4 * BYTES);
	EXPECT_EQ(-ENOSPC, total(born));
}

TEST_F(cgroup, R18_file_takes_only_0_and_1)
{
	static const char * const junk[] = { "2", "-1", "1 1", "1x", "yes", "\n", "4294967297" };
	struct cgroup *child = cgroup_new(self->cgroup, "child");

	REQUIRE_CGROUP_FILES();
	for (int on = 0; on < 2; on++) {
		ASSERT_EQ(0, cgroup_subtree(self->cgroup, on ? "1\n" : "0\n"));
		for (size_t i = 0; i < ARRAY_SIZE(junk); i++) {
			EXPECT_EQ(-EINVAL, cgroup_subtree(self->cgroup, junk[i]))
				TH_LOG("wrote '%s'", junk[i]);
			EXPECT_STREQ(on ? "1\n" : "0\n", content(self->cgroup, "cqm_subtree"));
		}
	}

	/* A second 1 neither restarts the counts nor needs a second 0. */
	cgroup_enter(child, self->w->pid);
	worker_stream(self->w, BYTES);
	ASSERT_EQ(0, cgroup_subtree(self->cgroup, "1"));
	EXPECT_NEAR(total(child), BYTES);
	ASSERT_EQ(0, cgroup_subtree(self->cgroup, "0"));
	EXPECT_TRUE(monitors_are(0));
}

TEST_F(cgroup, R18_the_root)
{
	struct events events;

	REQUIRE_CGROUP_FILES();
	WATCH(&events, TOTAL_BYTES | SUBTREE, self->root);
	worker_stream(self->w, STREAM);
	EXPECT_NEAR(total(self->cgroup), STREAM);
	EXPECT_LE(total(self->cgroup), total(self->root));

	/* It is the open fd that holds the subtree, enabled or not, and any one of a set. */
	ASSERT_EQ(0, events_ioctl(&events, PERF_EVENT_IOC_DISABLE));
	while (events.nr > 1)
		close(events.fd[--events.nr]);
	worker_stream(self->w, STREAM);
	EXPECT_NEAR(total(self->cgroup), 2 * STREAM);
	events_close(&events);
	EXPECT_TRUE(monitors_are(0));
}

/* The cgroup is delegated to a user, its files included. */
FIXTURE(rules) {
	char paranoid[16];
	struct cgroup *cgroup;
};

FIXTURE_SETUP(rules)
{
	REQUIRE_CGROUP_FILES();
	warm_setup(_metadata);
	ASSERT_LT(0, file_read(self->paranoid, sizeof(self->paranoid), PARANOID));
	self->cgroup = cgroup_top("delegated");
	ASSERT_EQ(0, fchown(self->cgroup->fd, NOBODY, NOBODY));
	ASSERT_EQ(0, fchownat(self->cgroup->fd, "perf_event.cqm_subtree", NOBODY, NOBODY, 0));
	ASSERT_EQ(0, file_write("2", PARANOID));
}

FIXTURE_TEARDOWN_PARENT(rules)
{
	EXPECT_EQ(0, seteuid(0));
	file_write(self->paranoid, PARANOID);
	resctrl_teardown();
}

/* Become that user, with only the effective capabilities in @caps. */
static void become_user(uint64_t caps)
{
	if (seteuid(0) || seteuid(NOBODY))
		die("drop privileges: %m");
	set_capabilities(caps);
}

TEST_F(rules, R18_it_takes_the_right_to_monitor)
{
	struct cgroup *child;

	become_user(0);
	EXPECT_EQ(-EACCES, cgroup_subtree(self->cgroup, "1"));
	EXPECT_EQ(-EACCES, open_dir(TOTAL_BYTES | SUBTREE, self->cgroup->fd, near_cpu(0)));
	EXPECT_EQ(0, pmu_status(ALL_L3S).open);

	become_user(1ULL << CAP_PERFMON);
	ASSERT_EQ(0, cgroup_subtree(self->cgroup, "1"));

	/* The user's own new cgroups are watched, and the user can neither see nor stop it. */
	become_user(0);
	child = cgroup_new(self->cgroup, "own");
	EXPECT_EQ(-EACCES, total(child));
	EXPECT_EQ(-EACCES, cgroup_subtree(self->cgroup, "0"));
	EXPECT_EQ(-EACCES, cgroup_subtree(child, "1"));
	become_user(1ULL << CAP_PERFMON);
	EXPECT_EQ(0, total(child));
}

TEST_F(rules, R18_the_attribute_is_for_cgroups_alone)
{
	char text[32];

	file_read(text, sizeof(text), PMU_DIR "/format/subtree");
	EXPECT_STREQ("config:9\n", text);
	ASSERT_EQ(0, resctrl_mount(NULL));
	EXPECT_EQ(-EINVAL, open_task(TOTAL_BYTES | SUBTREE, 0));
	EXPECT_EQ(-EINVAL, open_cpu(TOTAL_BYTES | SUBTREE, near_cpu(0)));
	EXPECT_EQ(-EINVAL, open_group(TOTAL_BYTES | SUBTREE, DEFAULT_GROUP, near_cpu(0)));
	EXPECT_TRUE(monitors_are(0));

	for (int event = OCCUPANCY; event <= LAST_EVENT; event++) {
		int fd = open_dir(event | SUBTREE, self->cgroup->fd, near_cpu(0));

		EXPECT_EQ(0, total(cgroup_new(self->cgroup, event_name(event))));
		EXPECT_EQ(0, close(fd));
		EXPECT_TRUE(monitors_are(0));
	}
}

CQM_TEST_MAIN
