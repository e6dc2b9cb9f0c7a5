// SPDX-License-Identifier: GPL-2.0
/* What exec does to an event on a task. The new program is cqm_load. */
#include <libgen.h>
#include <sys/sendfile.h>
#include <sys/stat.h>
#include <sys/statvfs.h>

#include "lib/fixtures.h"

#define NOBODY	65534
#define PASSES	16
#define SIZE	(2 * topo()->l3_size)
/* Clearing the buffer fetches it once and writes it back once. */
#define LOAD	((PASSES + 2) * SIZE)

static char program[32], size[32], passes[32];
static char *const command[] = { program, "--size", size, "--passes", passes, NULL };

FIXTURE(exec) {
	struct worker *w;
	struct perf_event_attr attr;
	int copy;	/* of the program, so that it can be made setuid */
};

static void silence(struct worker *w, long unused)
{
	dup2(open("/dev/null", O_WRONLY), STDOUT_FILENO);
}

FIXTURE_SETUP(exec)
{
	char path[PATH_MAX] = "", name[] = "/tmp/cqm-XXXXXX";
	int original, copy;

	cqm_setup_aside(_metadata);
	REQUIRE_BANDWIDTH();

	ASSERT_LT(0, readlink("/proc/self/exe", path, sizeof(path) - 1));
	original = openat(open(dirname(path), O_PATH), "cqm_load", O_RDONLY);
	ASSERT_LE(0, original);
	copy = mkstemp(name);
	ASSERT_EQ(0, unlink(name) ?: fchmod(copy, 0755));
	ASSERT_LT(0, sendfile(copy, original, NULL, INT_MAX));
	/* A file that is open for writing cannot be executed. */
	snprintf(path, sizeof(path), "/proc/self/fd/%d", copy);
	self->copy = open(path, O_RDONLY);
	close(copy);

	snprintf(program, sizeof(program), "/proc/%d/fd/%d", getpid(), self->copy);
	snprintf(size, sizeof(size), "%lld", (long long)SIZE);
	snprintf(passes, sizeof(passes), "%d", PASSES);
	self->w = worker_start(near_cpu(0));
	worker_call(self->w, silence, 0);
	self->attr = event_attr(TOTAL_BYTES);
}

FIXTURE_TEARDOWN_PARENT(exec)
{
	cqm_teardown();
}

TEST_F(exec, R2_an_event_outlasts_exec)
{
	int fd = open_task(TOTAL_BYTES, self->w->tid);

	worker_stream(self->w, STREAM);
	ASSERT_EQ(0, worker_exec(self->w, command));
	EXPECT_NEAR(event_value(fd), STREAM + LOAD);
}

TEST_F(exec, R2_enable_on_exec)
{
	int always = open_inherit(TOTAL_BYTES, self->w->tid);
	int fd;

	self->attr.inherit = 1;
	self->attr.disabled = 1;
	self->attr.enable_on_exec = 1;
	fd = event_open(&self->attr, self->w->tid, -1, -1, 0);
	worker_stream(self->w, STREAM);
	ASSERT_EQ(0, worker_exec(self->w, command));
	EXPECT_NEAR(event_value(fd), LOAD);
	EXPECT_NEAR(event_value(always), STREAM + LOAD);
}

TEST_F(exec, R5_enable_on_exec_in_a_child)
{
	int fd;

	self->attr.inherit = 1;
	self->attr.disabled = 1;
	self->attr.enable_on_exec = 1;
	fd = event_open(&self->attr, self->w->tid, -1, -1, 0);
	ASSERT_EQ(0, worker_exec(worker_fork(self->w, near_cpu(0)), command));
	worker_stream(self->w, STREAM);
	EXPECT_NEAR(event_value(fd), LOAD);
}

TEST_F(exec, R5_twins_part_when_one_is_enabled_by_hand)
{
	int by_hand, by_exec;

	self->attr.inherit = 1;
	self->attr.disabled = 1;
	self->attr.enable_on_exec = 1;
	by_hand = event_open(&self->attr, self->w->tid, -1, -1, 0);
	by_exec = event_open(&self->attr, self->w->tid, -1, -1, 0);
	ASSERT_EQ(0, worker_exec(worker_fork(self->w, near_cpu(0)), command));
	ASSERT_EQ(0, event_ioctl(by_hand, PERF_EVENT_IOC_ENABLE, 0));
	worker_stream(self->w, STREAM);
	EXPECT_NEAR(event_value(by_hand), LOAD + STREAM);
	EXPECT_NEAR(event_value(by_exec), LOAD);
}

TEST_F(exec, remove_on_exec)
{
	int always = open_task(TOTAL_BYTES, self->w->tid);
	struct reading first, second;
	int fd;

	self->attr.remove_on_exec = 1;
	fd = event_open(&self->attr, self->w->tid, -1, -1, 0);
	worker_stream(self->w, STREAM);
	ASSERT_EQ(0, worker_exec(self->w, command));
	EXPECT_NEAR(event_value(fd), STREAM);
	EXPECT_NEAR(event_value(always), STREAM + LOAD);

	ASSERT_EQ(0, event_read(fd, &first));
	ASSERT_EQ(0, event_read(fd, &second));
	EXPECT_EQ(first.enabled, second.enabled);
}

TEST_F(exec, setuid_detaches_the_event)
{
	int fd = open_task(TOTAL_BYTES, self->w->tid);
	struct statvfs tmp;

	REQUIRE(!fstatvfs(self->copy, &tmp) && !(tmp.f_flag & ST_NOSUID), "/tmp without nosuid");
	REQUIRE(file_number("/proc/sys/fs/suid_dumpable") != 1, "fs.suid_dumpable other than 1");
	ASSERT_EQ(0, fchown(self->copy, NOBODY, NOBODY));
	ASSERT_EQ(0, fchmod(self->copy, S_ISUID | 0755));
	worker_stream(self->w, STREAM);
	ASSERT_EQ(0, worker_exec(self->w, command));
	EXPECT_NEAR(event_value(fd), STREAM);
}

CQM_TEST_MAIN
