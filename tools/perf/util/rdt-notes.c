// SPDX-License-Identifier: GPL-2.0
/*
 * Say when an RDT figure means less than it seems to.
 *
 * A cache line is charged to the RMID that filled it. So occupancy leaves out
 * what a target had in the cache before it was watched, and is then only a
 * floor: an idle process that holds much reads 0.
 */
#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/statfs.h>
#include <unistd.h>
#include <linux/magic.h>

#include "cgroup.h"
#include "evlist.h"
#include "evsel.h"
#include "pmu.h"
#include "rdt-notes.h"
#include "rdt.h"
#include "target.h"

#define FLOOR "Occupancy is a floor until the cache has turned over.\n"

static bool has_term(struct evsel *evsel, const char *term)
{
	return evsel__is_rdt(evsel) &&
	       evsel->core.attr.config & perf_pmu__format_bits(evsel->pmu, term);
}

static bool read_file(struct cgroup *cgrp, const char *name, char *text, size_t size)
{
	int fd = openat(cgrp->fd, name, O_RDONLY | O_CLOEXEC);
	ssize_t len;

	if (fd < 0)
		return false;
	len = read(fd, text, size - 1);
	close(fd);
	text[len > 0 ? len : 0] = '\0';
	return len > 0;
}

/* Can the group of @evsel hold lines that its event does not see? */
static bool group_may_be_warm(struct evsel *evsel, bool kept_by_us)
{
	bool per_cpu = has_term(evsel, "cpu_filter");
	struct statfs fs;
	char text[64];

	/* resctrl watches its groups from birth, but not CPU by CPU. */
	if (!fstatfs(evsel->cgrp->fd, &fs) && fs.f_type == RDTGROUP_SUPER_MAGIC)
		return per_cpu;

	if (read_file(evsel->cgrp, "cgroup.events", text, sizeof(text)) &&
	    strstr(text, "populated 0"))
		return false;

	/* This file can be read only while the cgroup is kept monitored. */
	return per_cpu || kept_by_us ||
	       !read_file(evsel->cgrp, "perf_event.cqm_stat", text, sizeof(text));
}

/* Return whether there was anything to say. */
static bool note_floor(struct evsel *evsel, struct target *target, bool kept_by_us,
		       stat_note_t note)
{
	if (evsel->cgrp && !group_may_be_warm(evsel, kept_by_us))
		return false;

	if (evsel->cgrp && has_term(evsel, "cpu_filter"))
		note(FLOOR "Recordings, and rows of less than an L3, leave out what %s\n"
		     "filled before now. For all of it, count whole L3s of a resctrl group or\n"
		     "of a kept cgroup, without 'record'.",
		     evsel->cgrp->name);
	else if (evsel->cgrp)
		note(FLOOR "It leaves out what %s, and any other cgroup that is not kept,\n"
		     "filled before now. To keep every cgroup monitored from its birth,\n"
		     "write 1 to perf_event.cqm_subtree of the root cgroup at boot.",
		     evsel->cgrp->name);
	else if (target__has_task(target) || target->per_thread)
		note(FLOOR "It leaves out what the tasks filled before now. For all of it,\n"
		     "start them under perf, or use -G on a cgroup that has had 1 in\n"
		     "perf_event.cqm_monitor since they started.");
	else if (target__has_cpu(target))
		note(FLOOR "It leaves out what the CPUs filled before now. Use -I and wait\n"
		     "for it to level off, or count a resctrl group with --task-group.");
	else
		return false;
	return true;
}

/**
 * evlist__note_rdt_limits - Tell what the figures of this run will leave out.
 * @evlist: Events that have just been opened. Their groups' directories are still open.
 * @target: What they measure.
 * @note: Gets each remark.
 */
void evlist__note_rdt_limits(struct evlist *evlist, struct target *target, stat_note_t note)
{
	bool kept_by_us = false, lacks_remote = false;
	struct evsel *evsel;

	evlist__for_each_entry(evlist, evsel) {
		kept_by_us |= has_term(evsel, "subtree");
		lacks_remote |= evsel__is_rdt(evsel) && evsel->metric_id &&
				(evsel->core.attr.config & RDT_EVENT_MASK) == RDT_EVENT_LOCAL &&
				rdt__is_amd(evsel->pmu);
	}
	if (lacks_remote)
		note("%s", RDT_WHY_NO_REMOTE);

	evlist__for_each_entry(evlist, evsel) {
		if (evsel__is_rdt(evsel) && evsel->snapshot &&
		    note_floor(evsel, target, kept_by_us, note))
			break;
	}
}
