// SPDX-License-Identifier: GPL-2.0
/*
 * What perf stat report needs, beside the counts, to print what the run printed.
 *
 * Each record is a PERF_EVENT_UPDATE__STAT, which older versions of perf skip.
 * It holds NUL-terminated strings, so it has no byte order. The first is its
 * kind. An EVENT is a position in the list of events, as one that failed to
 * open has no id.
 *
 * run		CPU_LIST EXPANDED
 * llc		CPU FIRST_CPU SIZE
 * event	EVENT CGROUP METRIC_ID CPU_LIST FLAGS
 * metric	EVENT NAME UNIT RUNTIME EXPR THRESHOLD N EVENT... N (NAME EXPR)...
 * failure	EVENT CPU THREAD
 * note		TEXT
 *
 * A metric comes with its definition, because the machine that reads the file
 * may have other PMUs, or none.
 */
#include <errno.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <linux/ctype.h>
#include <linux/kernel.h>
#include <linux/string.h>
#include <linux/zalloc.h>
#include <perf/cpumap.h>
#include <perf/event.h>
#include <perf/threadmap.h>

#include "cgroup.h"
#include "counts.h"
#include "cpumap.h"
#include "debug.h"
#include "evlist.h"
#include "evsel.h"
#include "expr.h"
#include "llc.h"
#include "metricgroup.h"
#include "pmu.h"
#include "stat-record.h"
#include "stat.h"
#include "strbuf.h"

#define PAYLOAD_OFFSET	offsetof(struct perf_record_event_update, name)

enum {
	FLAG_SUPPORTED		= 1 << 0,
	FLAG_SNAPSHOT		= 1 << 1,
	FLAG_FREE_RUNNING	= 1 << 2,
	FLAG_FOR_METRICS	= 1 << 3,
	FLAG_METRIC_LEADER	= 1 << 4,
};

/* A record that is being written. The first error sticks. */
struct writer {
	struct strbuf text;
	int err;
};

static void put_text(struct writer *w, const char *text)
{
	text = text ?: "";
	w->err = w->err ?: strbuf_add(&w->text, text, strlen(text) + 1);
}

static void put_number(struct writer *w, long long number)
{
	w->err = w->err ?: strbuf_addf(&w->text, "%lld%c", number, '\0');
}

/* A literal such as #smt_on describes this machine, so write its value. */
static void put_expr(struct writer *w, const char *expr, const struct expr_scanner_ctx *ctx)
{
	while (expr && *expr && !w->err) {
		double value = NAN;
		char literal[64];
		int len = 1;

		if (*expr == '#') {
			while (isalnum(expr[len]) || (expr[len] && strchr("_.-", expr[len])))
				len++;
			scnprintf(literal, sizeof(literal), "%.*s", len, expr);
			/* This one differs from row to row, and has records of its own. */
			if (strcmp(literal, "#llc_size"))
				value = expr__get_literal(literal, ctx);
		}
		/* Literals are whole numbers, and a decimal point would follow the locale. */
		w->err = isnan(value) ? strbuf_add(&w->text, expr, len) :
					strbuf_addf(&w->text, "%.0f", value);
		expr += len;
	}
	put_text(w, "");
}

static struct writer begin(const char *kind)
{
	struct writer w = { .text = STRBUF_INIT };

	put_text(&w, kind);
	return w;
}

static int finish(struct writer *w, perf_event__handler_t process)
{
	size_t size = PERF_ALIGN(sizeof(struct perf_record_event_update) + w->text.len,
				 sizeof(u64));
	struct perf_record_event_update *update = zalloc(size);
	int err = w->err ?: size > UINT16_MAX ? -E2BIG : !update ? -ENOMEM : 0;

	if (!err) {
		update->header.type = PERF_RECORD_EVENT_UPDATE;
		update->header.size = size;
		update->type = PERF_EVENT_UPDATE__STAT;
		memcpy((char *)update + PAYLOAD_OFFSET, w->text.buf, w->text.len);
		err = process(NULL, (union perf_event *)update, NULL, NULL);
	}
	free(update);
	strbuf_release(&w->text);
	return err;
}

static int write_llcs(perf_event__handler_t process)
{
	int err = 0;

	for (struct perf_cpu cpu = {}; !err && cpu.cpu < cpu__max_present_cpu().cpu; cpu.cpu++) {
		const struct llc *llc = cpu__llc(cpu);
		struct writer w;

		if (!llc)
			continue;
		w = begin("llc");
		put_number(&w, cpu.cpu);
		put_number(&w, llc->first.cpu);
		put_number(&w, llc->size);
		err = finish(&w, process);
	}
	return err;
}

static int write_event(struct evsel *evsel, perf_event__handler_t process)
{
	struct writer w = begin("event");
	char cpu_list[BUFSIZ] = "";

	if (!perf_cpu_map__has_any_cpu(evsel->core.cpus))
		cpu_map__snprint(evsel->core.cpus, cpu_list, sizeof(cpu_list));

	put_number(&w, evsel->core.idx);
	put_text(&w, evsel->cgrp ? evsel->cgrp->name : NULL);
	put_text(&w, evsel->metric_id);
	put_text(&w, cpu_list);
	put_number(&w, (evsel->supported ? FLAG_SUPPORTED : 0) |
		       (evsel->snapshot ? FLAG_SNAPSHOT : 0) |
		       (evsel->free_running ? FLAG_FREE_RUNNING : 0) |
		       (evsel->for_metrics ? FLAG_FOR_METRICS : 0) |
		       (evsel->metric_leader == evsel ? FLAG_METRIC_LEADER : 0));
	return finish(&w, process);
}

/* A report does not add up an event's PMUs, so the metric would see only the first. */
static bool spans_pmus(struct evsel *evsel)
{
	return evsel->pmu && (evsel->pmu->is_uncore || evsel->pmu->is_core) &&
	       evsel__source_count(evsel) > 1;
}

static int write_metric(struct perf_stat_config *config, struct evsel *evsel,
			const struct metric_expr *metric, perf_event__handler_t process)
{
	const struct expr_scanner_ctx ctx = {
		.user_requested_cpu_list = config->user_requested_cpu_list,
		.system_wide = config->system_wide,
	};
	int nr_events = 0, nr_refs = 0, err;
	struct writer w = begin("metric");

	for (; metric->metric_events[nr_events]; nr_events++) {
		if (spans_pmus(metric->metric_events[nr_events]))
			w.err = -EOPNOTSUPP;
	}
	while (metric->metric_refs && metric->metric_refs[nr_refs].metric_name)
		nr_refs++;

	put_number(&w, evsel->core.idx);
	put_text(&w, metric->metric_name);
	put_text(&w, metric->metric_unit);
	put_number(&w, metric->runtime);
	put_expr(&w, metric->metric_expr, &ctx);
	put_expr(&w, metric->metric_threshold, &ctx);
	put_number(&w, nr_events);
	for (int i = 0; i < nr_events; i++)
		put_number(&w, metric->metric_events[i]->core.idx);
	put_number(&w, nr_refs);
	for (int i = 0; i < nr_refs; i++) {
		put_text(&w, metric->metric_refs[i].metric_name);
		put_expr(&w, metric->metric_refs[i].metric_expr, &ctx);
	}

	err = finish(&w, process);
	if (err != -EOPNOTSUPP && err != -E2BIG)
		return err;
	pr_warning("The report will have the counts of %s, but not the metric.\n",
		   metric->metric_name);
	return 0;
}

/* Describe the run, its events and its metrics. This follows the maps of CPUs and threads. */
int stat_record__write_setup(struct perf_stat_config *config, struct evlist *evlist,
			     struct rblist *metric_events, perf_event__handler_t process)
{
	struct writer w = begin("run");
	struct evsel *evsel;
	int err;

	put_text(&w, config->user_requested_cpu_list);
	put_number(&w, cgrp_event_expanded);
	err = finish(&w, process) ?: write_llcs(process);

	evlist__for_each_entry(evlist, evsel)
		err = err ?: write_event(evsel, process);

	evlist__for_each_entry(evlist, evsel) {
		struct metric_event *shown = metricgroup__lookup(metric_events, evsel, false);
		struct metric_expr *metric;

		if (!shown || shown->evsel != evsel)
			continue;
		list_for_each_entry(metric, &shown->head, nd)
			err = err ?: write_metric(config, evsel, metric, process);
	}
	return err;
}

/* A read failed, so this round has no count for it. */
int stat_record__write_failure(struct evsel *evsel, int cpu_map_idx, int thread,
			       perf_event__handler_t process)
{
	struct writer w = begin("failure");

	put_number(&w, evsel->core.idx);
	put_number(&w, perf_cpu_map__cpu(evsel->core.cpus, cpu_map_idx).cpu);
	put_number(&w, thread);
	return finish(&w, process);
}

int stat_record__write_note(const char *note, perf_event__handler_t process)
{
	struct writer w = begin("note");

	put_text(&w, note);
	return finish(&w, process);
}

/* A record that is being read. After a fault, it yields harmless values. */
struct reader {
	const char *next, *end;
	bool damaged;
};

/* Metrics point into their records, so these are kept until the report ends. */
struct kept_record {
	struct kept_record *next;
	char text[];
};

static struct kept_record *kept_records;
static struct evsel **events;
static int nr_events;

static const char *get_text(struct reader *r)
{
	const char *text = r->next, *nul = memchr(text, '\0', r->end - text);

	if (!nul) {
		r->damaged = true;
		return "";
	}
	r->next = nul + 1;
	return text;
}

static const char *get_optional(struct reader *r)
{
	const char *text = get_text(r);

	return *text ? text : NULL;
}

static long long get_number(struct reader *r, long long low, long long high)
{
	const char *text = get_text(r);
	char *end;
	long long number = strtoll(text, &end, 10);

	if (!*text || *end || number < low || number > high) {
		r->damaged = true;
		return low;
	}
	return number;
}

static struct evsel *get_event(struct reader *r)
{
	return events[get_number(r, 0, nr_events - 1)];
}

static int list_events(struct evlist *evlist)
{
	struct evsel *evsel;

	if (evlist__empty(evlist) || !evlist__last(evlist)->counts)
		return -EINVAL;

	events = calloc(evlist__last(evlist)->core.idx + 1, sizeof(*events));
	if (!events)
		return -ENOMEM;
	evlist__for_each_entry(evlist, evsel)
		events[nr_events++] = evsel;
	return 0;
}

static int read_run(struct reader *r, struct perf_stat_config *config)
{
	config->user_requested_cpu_list = (char *)get_optional(r);
	cgrp_event_expanded = get_number(r, 0, 1);
	/* Only whether there is a list matters for printing. */
	config->cgroup_list = cgrp_event_expanded ? "" : NULL;
	return 0;
}

static int read_llc(struct reader *r)
{
	struct perf_cpu cpu = { .cpu = get_number(r, 0, INT16_MAX) };
	struct llc llc = {};

	llc.first.cpu = get_number(r, 0, cpu.cpu);
	llc.size = get_number(r, 1, INT64_MAX);
	return llc__add_recorded(cpu, &llc);
}

/* Events are in the same cgroup if they have the same struct cgroup. */
static struct cgroup *find_cgroup(struct evsel *evsel, const char *name)
{
	for (int i = evsel->core.idx - 1; i >= 0; i--) {
		if (events[i]->cgrp && !strcmp(events[i]->cgrp->name, name))
			return cgroup__get(events[i]->cgrp);
		if (cgrp_event_expanded)
			break;
	}
	nr_cgroups++;
	return cgroup__new(name, /*do_open=*/false);
}

/* The report has guessed the CPUs from the run's and the PMU's, which fails for tool events. */
static int set_cpus(struct evsel *evsel, const char *cpu_list)
{
	struct perf_cpu_map *cpus = perf_cpu_map__new(cpu_list);
	int nr_threads = perf_thread_map__nr(evsel->core.threads);

	if (!cpus)
		return -EINVAL;

	perf_cpu_map__put(evsel->core.cpus);
	evsel->core.cpus = cpus;
	perf_counts__delete(evsel->counts);
	perf_counts__delete(evsel->prev_raw_counts);
	evsel->counts = perf_counts__new(perf_cpu_map__nr(cpus), nr_threads);
	evsel->prev_raw_counts = perf_counts__new(perf_cpu_map__nr(cpus), nr_threads);
	return evsel->counts && evsel->prev_raw_counts ? 0 : -ENOMEM;
}

static int read_event(struct reader *r, struct perf_stat_config *config)
{
	struct evsel *evsel = get_event(r);
	const char *cgroup = get_optional(r);
	const char *metric_id = get_optional(r);
	const char *cpu_list = get_optional(r);
	int flags = get_number(r, 0, INT32_MAX);

	evsel->supported = flags & FLAG_SUPPORTED;
	evsel->snapshot = flags & FLAG_SNAPSHOT;
	evsel->free_running = flags & FLAG_FREE_RUNNING;
	evsel->for_metrics = flags & FLAG_FOR_METRICS;
	evsel->metric_leader = flags & FLAG_METRIC_LEADER ? evsel : NULL;
	config->unit_width = max_t(unsigned int, config->unit_width, strlen(evsel->unit));

	if (cgroup && !evsel->cgrp)
		evsel->cgrp = find_cgroup(evsel, cgroup);
	if (metric_id && !evsel->metric_id)
		evsel->metric_id = strdup(metric_id);
	if ((cgroup && !evsel->cgrp) || (metric_id && !evsel->metric_id))
		return -ENOMEM;

	return cpu_list ? set_cpus(evsel, cpu_list) : 0;
}

static int read_metric(struct reader *r, struct rblist *metric_events)
{
	struct metric_event *shown = metricgroup__lookup(metric_events, get_event(r), true);
	struct metric_expr *metric = shown ? zalloc(sizeof(*metric)) : NULL;
	int nr;

	if (!metric)
		return -ENOMEM;
	/* From here on the list frees it. */
	list_add_tail(&metric->nd, &shown->head);

	metric->metric_name = strdup(get_text(r));
	metric->metric_unit = get_optional(r);
	metric->runtime = get_number(r, 0, INT32_MAX);
	metric->metric_expr = get_text(r);
	metric->metric_threshold = get_optional(r);

	nr = get_number(r, 0, nr_events);
	metric->metric_events = calloc(nr + 1, sizeof(*metric->metric_events));
	if (!metric->metric_name || !metric->metric_events)
		return -ENOMEM;
	for (int i = 0; i < nr; i++)
		metric->metric_events[i] = get_event(r);

	nr = get_number(r, 0, UINT16_MAX);
	metric->metric_refs = calloc(nr + 1, sizeof(*metric->metric_refs));
	if (!metric->metric_refs)
		return -ENOMEM;
	for (int i = 0; i < nr; i++) {
		metric->metric_refs[i].metric_name = get_text(r);
		metric->metric_refs[i].metric_expr = get_text(r);
	}
	return 0;
}

static int read_failure(struct reader *r)
{
	struct evsel *evsel = get_event(r);
	struct perf_cpu cpu = { .cpu = get_number(r, -1, INT16_MAX) };
	int cpu_map_idx = perf_cpu_map__idx(evsel->core.cpus, cpu);
	int thread = get_number(r, 0, INT32_MAX);

	if (cpu_map_idx < 0 || !perf_counts(evsel->counts, cpu_map_idx, thread))
		return -EINVAL;
	perf_counts__set_failed(evsel->counts, cpu_map_idx, thread);
	return 0;
}

static int read_record(struct reader *r, struct perf_stat_config *config,
		       struct rblist *metric_events)
{
	const char *kind = get_text(r);

	if (!strcmp(kind, "run"))
		return read_run(r, config);
	if (!strcmp(kind, "llc"))
		return read_llc(r);
	if (!strcmp(kind, "event"))
		return read_event(r, config);
	if (!strcmp(kind, "metric"))
		return read_metric(r, metric_events);
	if (!strcmp(kind, "failure"))
		return read_failure(r);
	if (!strcmp(kind, "note"))
		perf_stat__print_note(config, get_text(r));
	/* Any other kind is from a newer perf. */
	return 0;
}

/* Take in @event, which is a PERF_EVENT_UPDATE__STAT. */
int stat_record__read(struct perf_stat_config *config, struct evlist *evlist,
		      struct rblist *metric_events, union perf_event *event)
{
	size_t size = max_t(size_t, event->header.size, PAYLOAD_OFFSET) - PAYLOAD_OFFSET;
	struct kept_record *kept = malloc(sizeof(*kept) + size);
	struct reader r = {};
	int err;

	if (!kept)
		return -ENOMEM;
	kept->next = kept_records;
	kept_records = kept;
	r.next = memcpy(kept->text, (char *)event + PAYLOAD_OFFSET, size);
	r.end = r.next + size;

	err = events ? 0 : list_events(evlist);
	err = err ?: read_record(&r, config, metric_events);
	if (err == -EINVAL || r.damaged) {
		pr_err("The file's description of its events is damaged.\n");
		return -EINVAL;
	}
	return err;
}

void stat_record__exit(void)
{
	while (kept_records) {
		struct kept_record *kept = kept_records;

		kept_records = kept->next;
		free(kept);
	}
	zfree(&events);
	nr_events = 0;
}
