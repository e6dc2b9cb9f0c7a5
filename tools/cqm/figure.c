// SPDX-License-Identifier: GPL-2.0
#include <errno.h>
#include <string.h>

#include "figure.h"
#include "pmu.h"

const struct fault_text fault_texts[] = {
	[FAULT_NONE]	    = { "", "" },
	[FAULT_PENDING]	    = { "wait", "a rate needs two readings; wait for the next refresh" },
	[FAULT_RESTARTED]   = { "restarted",
				"a write to perf_event.cqm_monitor restarted the count" },
	[FAULT_NO_EVENT]    = { "n/a", "this processor does not count it" },
	[FAULT_NO_CPU_TIME] = { "n/a", "no cpuacct cgroup of the same path gives its CPU time" },
	[FAULT_HARDWARE]    = { "hw-error", "the hardware flagged an error" },
	[FAULT_LOST]	    = { "lost", "the hardware lost some traffic of this interval" },
	[FAULT_LIMIT]	    = { "over-limit", "more are watched than caps/max_monitors allows" },
	[FAULT_DEPTH]	    = { "too-deep", "nested deeper than caps/max_monitors_per_thread" },
	[FAULT_RESCTRL]	    = { "resctrl",
				"resctrl's package telemetry needs all RMIDs" },
	[FAULT_GAVE_WAY]    = { "resctrl",
				"resctrl is monitoring, so the intel_cqm module gives way; unmount resctrl, or to have both, boot with rdt=!cmt,!mbmtotal,!mbmlocal or with the intel_cqm patches",
			      },
	[FAULT_UNWATCHED]   = { "unwatched", "the kernel does not keep it monitored" },
	[FAULT_NO_CONTROLLER] = { "disabled", "no perf_event files; " ENABLE_CONTROLLER },
	[FAULT_DENIED]	    = { "denied", "no permission; run cqmtop as root" },
	[FAULT_FILES]	    = { "no-fds", "too many open files; raise ulimit -n" },
	[FAULT_GONE]	    = { "gone", "it no longer exists" },
	[FAULT_COVERED]	    = { "covered", "something is mounted on its directory" },
	[FAULT_UNRECORDED]  = { "n/a", "the recording does not have it" },
	[FAULT_OTHER]	    = { "failed", "the kernel refused the read; see dmesg" },
};

enum fault fault_from_errno(int error)
{
	switch (error) {
	case EIO:
		return FAULT_HARDWARE;
	case ENOSPC:
		return FAULT_LIMIT;
	case E2BIG:
	case ENAMETOOLONG:
		return FAULT_DEPTH;
	case EBUSY:
		return pmu.is_module ? FAULT_GAVE_WAY : FAULT_RESCTRL;
	case ENODATA:
		return FAULT_UNWATCHED;
	case EACCES:
	case EPERM:
		return FAULT_DENIED;
	case EMFILE:
	case ENFILE:
		return FAULT_FILES;
	case ENOENT:
	case ENODEV:
	case ESRCH:
		return FAULT_GONE;
	case EXDEV:
		return FAULT_COVERED;
	default:
		return FAULT_OTHER;
	}
}

bool traffic_is_certain(s64 bytes, s64 width)
{
	return width <= bytes / 20 + pmu.tolerance;
}

struct figure occupancy_between(s64 min, s64 max, enum fault fault)
{
	return (struct figure){
		min, max, min, fault, .wide = max - min > pmu.tolerance && max - min > min / 10,
	};
}

enum fault usage_fault(const struct usage *usage)
{
	enum fault first = FAULT_NONE;

	/* What is lacking in every row must not hide a failure. */
	for (int metric = 0; metric < NR_METRICS; metric++)
		if (!first ||
		    (!fault_is_failure(first) && fault_is_failure(usage->of[metric].fault)))
			first = usage->of[metric].fault;
	return first;
}

void history_add(struct history *history, struct figure rate)
{
	if (history->nr == HISTORY_LEN) {
		struct history old = *history;

		memcpy(history->rate, old.rate + 1, sizeof(old.rate) - sizeof(*old.rate));
		history->nr--;
	}
	history->rate[history->nr++] = rate.fault ? -1 : rate.best;
}

/* The ends of a range are rounded outwards, so that it still holds the truth. */
enum rounding { DOWN, NEAREST, ROUGHLY, UP };

static u64 divide(u64 value, u64 unit, enum rounding rounding)
{
	return (value + (rounding == UP ? unit - 1 : rounding == DOWN ? 0 : unit / 2)) / unit;
}

/* Three digits for a single number, and two for an estimate or the end of a range */
static char *put_bytes(char *to, u64 bytes, enum rounding rounding)
{
	u64 limit = rounding == NEAREST ? 1000 : 100, scale = limit / 10, unit = 1024, digits;
	const char *suffix = "KMGTPE";

	if (bytes < 1000)
		return put_number(to, bytes);
	for (; divide(bytes, unit, rounding) >= 1000; unit *= 1024)
		suffix++;
	while ((digits = divide(bytes * scale, unit, rounding)) >= limit && scale > 1)
		scale /= 10;

	to = put_number(to, digits / scale);
	if (scale > 1)
		*to++ = '.';
	while (scale /= 10)
		*to++ = '0' + digits / scale % 10;
	*to++ = *suffix;
	*to = '\0';
	return to;
}

char *format_bytes(char *to, struct figure figure)
{
	if (figure.fault)
		stpcpy(to, fault_texts[figure.fault].word);
	else if (figure.wide)
		put_bytes(stpcpy(put_bytes(to, figure.min, DOWN), "-"), figure.max, UP);
	else if (figure.estimated)
		put_bytes(stpcpy(to, "~"), figure.best, ROUGHLY);
	else
		put_bytes(to, figure.best, NEAREST);
	return to;
}

char *format_percent(char *to, struct figure figure, s64 whole)
{
	if (figure.fault)
		stpcpy(to, fault_texts[figure.fault].word);
	else if (figure.wide)
		put_number(stpcpy(put_number(to, divide(100 * figure.min, whole, DOWN)), "-"),
			   divide(100 * figure.max, whole, UP));
	else
		put_number(to, divide(100 * figure.best, whole, NEAREST));
	return to;
}
