// SPDX-License-Identifier: GPL-2.0
/*
 * Events of the intel_cqm PMU: what sets them apart, and what their errors mean.
 *
 * The PMU fails a read sooner than return an estimate that was not asked for, and
 * each errno has one cause, so perf can tell the user what to do about it.
 */
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <internal/xyarray.h>
#include <linux/kernel.h>
#include <linux/string.h>
#include <perf/cpumap.h>
#include <perf/threadmap.h>

#include "cgroup.h"
#include "counts.h"
#include "debug.h"
#include "env.h"
#include "event.h"
#include "evlist.h"
#include "evsel.h"
#include "pmu.h"
#include "pmus.h"
#include "rdt.h"
#include "util.h"

#define RDT_SYSFS "/sys/bus/event_source/devices/" RDT_PMU_NAME

bool evsel__is_rdt(const struct evsel *evsel)
{
	return evsel->pmu && !strcmp(evsel->pmu->name, RDT_PMU_NAME);
}

static unsigned int rdt__event(const struct evsel *evsel)
{
	return evsel->core.attr.config & RDT_EVENT_MASK;
}

static bool rdt__is_gauge(const struct evsel *evsel)
{
	unsigned int event = rdt__event(evsel);

	return event == RDT_EVENT_OCCUPANCY || event == RDT_EVENT_OCCUPANCY_MIN ||
	       event == RDT_EVENT_OCCUPANCY_MAX;
}

/*
 * Only an event that is named through sysfs learns that occupancy is a gauge.
 * One that is given by number, comes from libpfm or is read from a file does not.
 */
void rdt__init_evsel(struct evsel *evsel)
{
	evsel->snapshot = rdt__is_gauge(evsel);
	evsel->free_running = true;
}

/* Do the same if @evsel was an RDT event on @env, the machine that recorded it. */
void rdt__init_recorded_evsel(struct evsel *evsel, const struct perf_env *env)
{
	const char *mapping;

	if (!env || evsel->free_running || evsel->core.attr.type < PERF_TYPE_MAX)
		return;

	/* Consecutive strings of the form "type:name". */
	mapping = env->pmu_mappings;
	for (int i = 0; mapping && i < env->nr_pmu_mappings; i++) {
		char *name;

		if (strtoul(mapping, &name, 10) == evsel->core.attr.type) {
			if (!strcmp(name, ":" RDT_PMU_NAME))
				rdt__init_evsel(evsel);
			return;
		}
		mapping += strlen(mapping) + 1;
	}
}

/*
 * A round of counts has been loaded for the @recorded CPUs. In an older file a read
 * that failed left no record, and the sum of the others would pass for the whole.
 */
void rdt__check_recorded_round(struct evlist *evlist, const struct perf_cpu_map *recorded)
{
	struct evsel *evsel;

	evlist__for_each_entry(evlist, evsel) {
		int cpus = evsel->free_running ? evsel__nr_cpus(evsel) : 0;

		for (int cpu = 0; cpu < cpus; cpu++) {
			if (!perf_cpu_map__has(recorded, perf_cpu_map__cpu(evsel->core.cpus, cpu)))
				continue;
			for (int i = 0; i < perf_thread_map__nr(evsel->core.threads); i++) {
				if (!perf_counts__is_loaded(evsel->counts, cpu, i))
					perf_counts__set_failed(evsel->counts, cpu, i);
				perf_counts__set_loaded(evsel->counts, cpu, i, false);
			}
		}
	}
}

/* Enable the group of each of @leader's descriptors for a moment, and drop what it counted. */
static int rdt__touch_group(struct evsel *leader)
{
	struct xyarray *fds = leader->core.fd;

	for (int cpu = 0; fds && cpu < xyarray__max_x(fds); cpu++) {
		for (int thread = 0; thread < xyarray__max_y(fds); thread++) {
			int fd = *(int *)xyarray__entry(fds, cpu, thread);

			if (fd >= 0 && (ioctl(fd, PERF_EVENT_IOC_ENABLE, 0) ||
					ioctl(fd, PERF_EVENT_IOC_DISABLE, 0) ||
					ioctl(fd, PERF_EVENT_IOC_RESET, PERF_IOC_FLAG_GROUP)))
				return -errno;
		}
	}
	return 0;
}

/**
 * evlist__start_rdt_gauges - Have occupancy follow its target during a delay.
 * @evlist: Events that are open, and stay disabled for now.
 *
 * Occupancy would leave out the lines that were filled before it was enabled.
 * Once it has been, it follows its target whether it is enabled or not.
 *
 * Return: 0, or a negative errno after a message.
 */
int evlist__start_rdt_gauges(struct evlist *evlist)
{
	struct evsel *evsel, *leader = NULL;

	evlist__for_each_entry(evlist, evsel) {
		int err;

		if (!evsel__is_rdt(evsel) || !rdt__is_gauge(evsel) ||
		    evsel__leader(evsel) == leader)
			continue;

		leader = evsel__leader(evsel);
		err = rdt__touch_group(leader);
		if (err) {
			pr_err("Cannot start %s: %s\n", evsel__name(evsel), strerror(-err));
			return err;
		}
	}
	return 0;
}

/* On AMD the PMU has a second name, under which the uncore PMU is known too. */
bool rdt__is_amd(const struct perf_pmu *pmu)
{
	return pmu && !strcmp(pmu->name, RDT_PMU_NAME) && pmu->alias_name &&
	       strstarts(pmu->alias_name, RDT_AMD_NAME);
}

/*
 * Metrics are chosen by the PMU's identifier. Those of remote traffic need one
 * that ends with the local event, so they are not offered on AMD.
 */
void rdt__init_pmu(struct perf_pmu *pmu)
{
	char *id;

	if (!rdt__is_amd(pmu) || !pmu->id || asprintf(&id, "%s_reads", pmu->id) < 0)
		return;
	free((char *)pmu->id);
	pmu->id = id;
}

/* sysfs has no place for what an event means, so add that to @info for perf list. */
void rdt__describe_event(const char *event, struct pmu_event_info *info)
{
	static const struct {
		const char *event, *amd_name, *desc;
	} events[] = {
		{ "llc_occupancy", RDT_AMD_NAME "/llc_occupancy/",
		  "Bytes now in the L3 cache that the target filled while it was monitored" },
		{ "llc_occupancy_min", RDT_AMD_NAME "/llc_occupancy_min/",
		  "The least that llc_occupancy can be. It reads with too few RMIDs too" },
		{ "llc_occupancy_max", RDT_AMD_NAME "/llc_occupancy_max/",
		  "The most that llc_occupancy can be. It reads with too few RMIDs too" },
		{ "total_bytes", RDT_AMD_NAME "/total_bytes/",
		  "Bytes that the target moved between the L3 cache and memory" },
		{ "total_bytes_min", RDT_AMD_NAME "/total_bytes_min/",
		  "The least that total_bytes can be. It reads with too few RMIDs too" },
		{ "total_bytes_max", RDT_AMD_NAME "/total_bytes_max/",
		  "The most that total_bytes can be. It reads with too few RMIDs too" },
		{ "local_bytes", RDT_AMD_NAME "/local_bytes/",
		  "The part of total_bytes for the L3's own NUMA node. On AMD, reads alone" },
	};

	if (info->desc || strcmp(info->pmu->name, RDT_PMU_NAME))
		return;

	for (size_t i = 0; i < ARRAY_SIZE(events); i++) {
		if (strcmp(event, events[i].event))
			continue;
		info->desc = events[i].desc;
		info->long_desc = events[i].desc;
		if (rdt__is_amd(info->pmu)) {
			info->alias = info->name;
			info->name = events[i].amd_name;
		}
	}
}

/* @events did not parse. Say why, if it asks for RDT that this machine lacks. */
void rdt__explain_parse_error(const char *events)
{
	static const char * const names[] = { "llc_occupancy", "total_bytes", "local_bytes" };
	struct perf_pmu *pmu = perf_pmus__find(RDT_PMU_NAME);
	bool wanted = strstr(events, RDT_PMU_NAME);

	for (size_t i = 0; i < ARRAY_SIZE(names); i++) {
		if (!strstr(events, names[i]))
			continue;
		wanted = true;
		if (pmu && !perf_pmu__have_event(pmu, names[i]))
			pr_err("This CPU cannot measure %s, or the kernel's rdt= option turns it off.\n",
			       names[i]);
	}

	if (wanted && !pmu)
		pr_err("This machine has no RDT monitoring: there is no " RDT_PMU_NAME " PMU.\n"
		       "It needs a CPU with the cqm_llc flag in /proc/cpuinfo, which virtual machines lack,\n"
		       "and a kernel with CONFIG_INTEL_RDT_M that was not booted with intel_cqm.enable=0.\n"
		       "If it has both, the kernel log says why.\n");
}

static const char *rdt__why_invalid(const struct perf_event_attr *attr)
{
	unsigned int event = attr->config & RDT_EVENT_MASK;

	if (attr->sample_period)
		return "RDT events cannot be sampled: the hardware raises no interrupt.\n"
		       "Count with 'perf stat -I', or let another event sample them:\n"
		       "  perf record -e '{cpu-clock," RDT_PMU_NAME "/llc_occupancy/}:S'";

	if (attr->exclude_user || attr->exclude_kernel || attr->exclude_hv ||
	    attr->exclude_host || attr->exclude_idle || attr->exclusive)
		return "RDT counts at every privilege level and cannot be exclusive.\n"
		       "Remove the event's modifiers, --all-user and --all-kernel.";

	if (attr->config & RDT_ESTIMATE && event != RDT_EVENT_TOTAL && event != RDT_EVENT_LOCAL)
		return "Only total_bytes and local_bytes have an estimate. Remove the term.";

	if (attr->inherit_stat)
		return "RDT has no counts for each child of a task. Remove --stat.";

	return "The CPU lacks this event, or one of its terms does not fit the target:\n"
	       "cpu_filter is for cgroups and task groups, subtree is for cgroups,\n"
	       "and l3_mask must name an L3 cache that exists.";
}

static const char *rdt__why_not_opened(const struct evsel *evsel, int err)
{
	switch (err) {
	case EACCES:
	case EPERM:
		/* Only the kernels of Debian and its like have this level. */
		if (perf_event_paranoid() > 2)
			return "No permission.\n"
			       "kernel.perf_event_paranoid is above 2, where this kernel wants CAP_SYS_ADMIN.\n"
			       "Be root, or set it to 2 and have CAP_PERFMON, or to 0 or less.";
		return "No permission.\n"
		       "RDT reveals what other users do to the cache, so even your own tasks\n"
		       "need CAP_PERFMON, or kernel.perf_event_paranoid set to 0 or less.";
	case EINVAL:
	case EOPNOTSUPP:
		return rdt__why_invalid(&evsel->core.attr);
	case ENOSPC:
		return "Too many targets are monitored.\n"
		       "The limit is in " RDT_SYSFS "/caps/max_monitors.\n"
		       "Stop other monitoring, or do without --per-thread and merge=0.";
	case EBUSY:
		return "resctrl has package telemetry, which leaves perf no RMIDs.\n"
		       "Unmount resctrl, or boot with rdt=!energy,!perf.";
	case EBADF:
		return evsel->cgrp ? "That directory is not a cgroup or a resctrl group." : NULL;
	case ENODEV:
	case ENOENT:
		if (!evsel->cgrp)
			return NULL;
		return cgroup__why_not_countable(evsel->cgrp) ?:
		       "The group was removed, or the CPU is offline.";
	default:
		return NULL;
	}
}

static const char *rdt__why_not_read(int err)
{
	switch (err) {
	case E2BIG:
		return "Too many monitors cover one thread.\n"
		       "The limit is in " RDT_SYSFS "/caps/max_monitors_per_thread.\n"
		       "Stop some of them and measure again.";
	case ENODEV:
		return "The resctrl group was removed, resctrl was unmounted,\n"
		       "or an L3 cache went offline. Measure again once it is back.";
	case EBUSY:
		return "resctrl was mounted with package telemetry, which leaves perf no RMIDs.\n"
		       "Unmount resctrl, or boot with rdt=!energy,!perf.";
	case EIO:
		return "The hardware lost a count. Measure again. If this repeats on AMD, lower\n"
		       RDT_SYSFS "/bandwidth_counters.";
	default:
		return NULL;
	}
}

static int rdt__describe(struct evsel *evsel, const char *verb, const char *why,
			 char *msg, size_t size)
{
	return scnprintf(msg, size, "Cannot %s %s%s%s: %s", verb, evsel__name(evsel),
			 evsel->cgrp ? " for " : "", evsel->cgrp ? evsel->cgrp->name : "", why);
}

/**
 * rdt__open_strerror - Say why an RDT event did not open, and what to do.
 * @evsel: Any event.
 * @err: The errno from perf_event_open().
 * @msg: Gets the message.
 * @size: The size of @msg.
 *
 * Return: The length of the message, or 0 if there is nothing to say about RDT.
 */
int rdt__open_strerror(struct evsel *evsel, int err, char *msg, size_t size)
{
	const char *why = evsel__is_rdt(evsel) ? rdt__why_not_opened(evsel, err) : NULL;

	return why ? rdt__describe(evsel, "open", why, msg, size) : 0;
}

static bool rdt__is_read_through(struct evsel *pos, struct evsel *evsel)
{
	return evsel__is_rdt(pos) && (pos == evsel || evsel__leader(pos) == evsel);
}

#define RDT_TOO_WIDE \
	"It is not known closely enough,\n" \
	"because more targets are watched than there are RMIDs. Count its range with\n"
#define RDT_SAID_ONCE "Other targets that fail for this reason get no message."

/*
 * ENOSPC means that a range is too wide. That happens to hundreds of cgroups at a
 * time, so say it once for occupancy and once for bandwidth. A group fails as a
 * whole, and then any member that is neither a bound nor an estimate may be the cause.
 */
static void rdt__explain_wide_range(struct evsel *evsel)
{
	static const char *occupancy = RDT_TOO_WIDE
		"  -e " RDT_PMU_NAME "/llc_occupancy_min/," RDT_PMU_NAME "/llc_occupancy_max/\n"
		"or -M RDT_range. With -I, a later interval may have a value again.\n"
		RDT_SAID_ONCE;
	static const char *bandwidth = RDT_TOO_WIDE
		"  -e " RDT_PMU_NAME "/total_bytes_min/," RDT_PMU_NAME "/total_bytes_max/\n"
		"or ask for an estimate with the term estimate=1. -M RDT_range gives both.\n"
		RDT_SAID_ONCE;
	struct evsel *pos;
	char msg[BUFSIZ];

	evlist__for_each_entry(evsel->evlist, pos) {
		unsigned int event = rdt__event(pos);
		const char **why = NULL;

		if (!rdt__is_read_through(pos, evsel) || pos->core.attr.config & RDT_ESTIMATE)
			continue;
		if (event == RDT_EVENT_OCCUPANCY)
			why = &occupancy;
		else if (event == RDT_EVENT_TOTAL || event == RDT_EVENT_LOCAL)
			why = &bandwidth;

		if (why && *why) {
			rdt__describe(pos, "read", *why, msg, sizeof(msg));
			pr_err("%s\n", msg);
			*why = NULL;
		}
	}
}

/* Reading @evsel, which may lead a group, failed with @err. Say why if RDT is the cause. */
void rdt__explain_read_error(struct evsel *evsel, int err)
{
	/* One cause tends to fail many events, and needs its advice once. */
	static int last_err;
	const char *why = rdt__why_not_read(err);
	struct evsel *pos;
	char msg[BUFSIZ];

	if (err == ENOSPC)
		rdt__explain_wide_range(evsel);
	if (!why)
		return;

	evlist__for_each_entry(evsel->evlist, pos) {
		if (!rdt__is_read_through(pos, evsel))
			continue;
		rdt__describe(pos, "read", err == last_err ? "as above." : why, msg, sizeof(msg));
		pr_err("%s\n", msg);
		last_err = err;
	}
}
