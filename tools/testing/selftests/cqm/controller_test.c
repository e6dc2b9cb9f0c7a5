// SPDX-License-Identifier: GPL-2.0
/* The bandwidth of all CPUs is what the memory controllers see. */
#include "lib/controller.h"
#include "lib/fixtures.h"

static bool has_bandwidth_erratum(void)
{
	int log = klog_open();

	lseek(log, 0, SEEK_SET);
	return klog_count(log, "intel_cqm:", "errat");
}

/* Returns what the controllers count meanwhile, and our count in @ours. */
static int64_t count_both(struct __test_metadata *_metadata, struct worker *w, bool write,
			  int64_t *ours)
{
	struct events all;
	int64_t theirs;

	REQUIRE(controllers_open(), "a PMU for the memory controllers");
	ASSERT_EQ(0, events_open(&all, TOTAL_BYTES | MERGE(1), NO_DIR));
	*ours = -sum(&all);
	theirs = -controllers_bytes();
	if (write)
		worker_write(w, STREAM);
	else
		worker_stream(w, STREAM);
	theirs += controllers_bytes();
	*ours += sum(&all);
	TH_LOG("total_bytes %ld, the controllers %ld", *ours, theirs);
	return theirs;
}

TEST_F(worker, R1_reads_are_what_the_controllers_count)
{
	int64_t ours, theirs = count_both(_metadata, self->w, false, &ours);

	EXPECT_NEAR(ours, theirs);
}

TEST_F(worker, R1_writes_are_what_the_controllers_count)
{
	int64_t ours, theirs = count_both(_metadata, self->w, true, &ours);

	REQUIRE(!has_bandwidth_erratum(), "a processor with no erratum in its bandwidth");
	EXPECT_LT(STREAM + STREAM / 2, theirs);
	EXPECT_NEAR(ours, theirs);
}

CQM_TEST_MAIN
