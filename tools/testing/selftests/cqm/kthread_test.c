// SPDX-License-Identifier: GPL-2.0
/* A kernel thread with a known load: khugepaged, copying small pages to huge ones. */
#include <glob.h>

#include "lib/fixtures.h"

#define KHUGEPAGED	"/sys/kernel/mm/transparent_hugepage/khugepaged/"
#define HUGE_SIZE	(2 * MIB)

FIXTURE(kthread) {
	pid_t tid;
	char pause[32];
};

static pid_t find_khugepaged(void)
{
	pid_t tid = 0;
	char name[32];
	glob_t all;

	glob("/proc/[0-9]*/comm", 0, NULL, &all);
	for (size_t i = 0; i < all.gl_pathc && !tid; i++) {
		file_read(name, sizeof(name), "%s", all.gl_pathv[i]);
		if (!strcmp(name, "khugepaged\n"))
			tid = atoi(all.gl_pathv[i] + strlen("/proc/"));
	}
	globfree(&all);
	return tid;
}

FIXTURE_SETUP(kthread)
{
	cqm_setup(_metadata);
	REQUIRE_BANDWIDTH();
	self->tid = find_khugepaged();
	REQUIRE(self->tid, "khugepaged");
	ASSERT_LT(0, file_read(self->pause, sizeof(self->pause),
			       KHUGEPAGED "scan_sleep_millisecs"));
}

FIXTURE_TEARDOWN_PARENT(kthread)
{
	file_write(self->pause, KHUGEPAGED "scan_sleep_millisecs");
}

static int64_t copied(void)
{
	return file_number(KHUGEPAGED "pages_collapsed") * HUGE_SIZE;
}

TEST_F(kthread, R3_khugepaged)
{
	int64_t size = roundup(4 * topo()->l3_size, HUGE_SIZE), bytes;
	char *mem = aligned_alloc(HUGE_SIZE, size);
	int fd;

	ASSERT_EQ(0, madvise(mem, size, MADV_NOHUGEPAGE));
	ASSERT_EQ(0, madvise(mem, size, MADV_POPULATE_WRITE));
	cache_flush();

	fd = open_task(TOTAL_BYTES, self->tid);
	bytes = copied();
	ASSERT_EQ(0, madvise(mem, size, MADV_HUGEPAGE));
	ASSERT_EQ(0, file_write("10", KHUGEPAGED "scan_sleep_millisecs"));
	ASSERT_TRUE(eventually(copied() - bytes >= size));
	bytes = copied() - bytes;
	cache_flush();

	/* One read and one write-back, and a fetch of the copy unless the CPU avoids it. */
	EXPECT_BETWEEN(event_value(fd), 2 * bytes, 3 * bytes);
}

CQM_TEST_MAIN
