// SPDX-License-Identifier: GPL-2.0
/* Programs parse these files, some of them strictly: every byte is ABI. */
#include <cpuid.h>
#include <glob.h>

#include "lib/fixtures.h"

FIXTURE(sysfs) {
};

FIXTURE_SETUP(sysfs)
{
	REQUIRE(pmu_present(), "the intel_cqm PMU");
}

FIXTURE_TEARDOWN(sysfs)
{
}

static const char *content(const char *name, const char *suffix)
{
	static char buf[8192];
	int len = file_read(buf, sizeof(buf), PMU_DIR "/%s%s", name, suffix);

	return len == -ENOENT ? "(absent)" : len < 0 ? strerror(-len) : buf;
}

static int count_files(const char *pattern)
{
	glob_t found;
	int count = glob(pattern, 0, NULL, &found) ? 0 : found.gl_pathc;

	globfree(&found);
	return count;
}

TEST_F(sysfs, R1_events)
{
	int files = 0;

	for (int event = OCCUPANCY; event <= LAST_EVENT; event++) {
		bool gauge = counter_of(event) == OCCUPANCY;
		char name[32], term[32];

		snprintf(name, sizeof(name), "events/%s", event_name(event));
		if (!machine_has(event)) {
			EXPECT_STREQ("(absent)", content(name, ""));
			continue;
		}
		snprintf(term, sizeof(term), "%sevent=0x%02x\n", machine_is_amd() ? "qos_" : "",
			 event);
		EXPECT_STREQ(term, content(name, ""));
		EXPECT_STREQ("1", content(name, ".scale"));
		EXPECT_STREQ("Bytes\n", content(name, ".unit"));
		EXPECT_STREQ(gauge ? "1\n" : "(absent)", content(name, ".snapshot"));
		files += gauge ? 4 : 3;
	}
	EXPECT_EQ(files, count_files(PMU_DIR "/events/*"));
}

TEST_F(sysfs, only_listed_events_open)
{
	REQUIRE(!geteuid(), "root");
	for (int event = OCCUPANCY; event <= LAST_EVENT; event++) {
		int fd = open_task(event, 0);

		EXPECT_EQ(machine_has(event) ? 0 : -EINVAL, fd < 0 ? fd : 0);
	}
}

TEST_F(sysfs, format)
{
	EXPECT_STREQ("config:0-7\n", content("format/", machine_is_amd() ? "qos_event" : "event"));
	EXPECT_STREQ("config:8\n", content("format/", "cpu_filter"));
	EXPECT_STREQ("config:9\n", content("format/", "subtree"));
	EXPECT_STREQ("config:10\n", content("format/", "estimate"));
	EXPECT_STREQ("config:16-31\n", content("format/", "merge"));
	EXPECT_STREQ("config1:0-63\n", content("format/", "l3_mask"));
	EXPECT_STREQ("config:32-47\n", content("format/", "l3_offset"));
	EXPECT_EQ(7, count_files(PMU_DIR "/format/*"));
}

TEST_F(sysfs, names)
{
	char identifier[32];

	snprintf(identifier, sizeof(identifier), "rdt%s%s%s\n",
		 machine_has(OCCUPANCY) ? "_cmt" : "", machine_has(TOTAL_BYTES) ? "_mbmt" : "",
		 machine_has(LOCAL_BYTES) ? "_mbml" : "");
	EXPECT_STREQ(identifier, content("identifier", ""));
	EXPECT_STREQ(machine_is_amd() ? "amd_l3_0\n" : "intel_cqm_llc\n", content("alias", ""));
}

/* With any of these, perf would open other CPUs than the user asked for. */
TEST_F(sysfs, R15_no_cpu_mask)
{
	EXPECT_STREQ("(absent)", content("cpumask", ""));
	EXPECT_STREQ("(absent)", content("cpus", ""));
	EXPECT_EQ(0, count_files(PMU_DIR "/events/*.per-pkg"));
}

TEST_F(sysfs, caps)
{
	unsigned int eax, scale, max_rmid, edx;
	char text[32];

	__cpuid_count(0xf, 1, eax, scale, max_rmid, edx);
	snprintf(text, sizeof(text), "%u\n", (max_rmid + 1) / machine_nodes_per_l3());
	EXPECT_STREQ(text, content("caps/", "rmids"));
	snprintf(text, sizeof(text), "%u\n", scale / machine_nodes_per_l3());
	EXPECT_STREQ(text, content("caps/", "resolution"));
	snprintf(text, sizeof(text), "%lld\n", (long long)topo()->l3_size / 50);
	EXPECT_STREQ(text, content("caps/", "occupancy_tolerance"));
	EXPECT_STREQ("8192\n", content("caps/", "max_monitors"));
	EXPECT_STREQ("32\n", content("caps/", "max_monitors_per_thread"));
	EXPECT_EQ(machine_is_amd(), count_files(PMU_DIR "/bandwidth_counters"));
	EXPECT_EQ(machine_is_amd(), count_files(PMU_DIR "/bandwidth_counters_lost"));
}

/* A cell drains until its last line has gone, so idle does not mean that all are free. */
static bool status_is_idle(void)
{
	char text[8192], *rest = text, *line, expected[128];
	int nodes = machine_nodes_per_l3();

	file_read(text, sizeof(text), PMU_DIR "/status");
	if (strcmp("monitors open=0 exhausted=0", strsep(&rest, "\n")))
		return false;
	for (int i = 0; i < topo()->nr_l3s * nodes && rest; i++) {
		char *end = expected + sprintf(expected, "L3_%02d", topo()->l3s[i / nodes]);
		int draining;

		line = strsep(&rest, "\n");
		draining = line_value(line, "draining");
		if (nodes > 1)
			end += sprintf(end, "/node%02d", i);
		sprintf(end, " used=0 draining=%d free=%d handovers=%lld unowned=%lld", draining,
			pmu_budget() - draining, (long long)line_value(line, "handovers"),
			(long long)line_value(line, "unowned"));
		if (strcmp(expected, line))
			return false;
	}
	return rest && (!*rest || pmu_is_module());
}

/* The flush is for RMIDs that removed groups have left in resctrl's limbo. */
TEST_F(sysfs, status_when_idle)
{
	EXPECT_TRUE(eventually(status_is_idle() || (cache_flush(), false)))
		TH_LOG("%s", content("status", ""));
}

CQM_TEST_MAIN
