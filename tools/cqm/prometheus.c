// SPDX-License-Identifier: GPL-2.0
/* Prometheus's text format, for node_exporter's textfile collector or for /metrics. */
#include <stdlib.h>

#include "accounts.h"
#include "busiest.h"
#include "confinement.h"
#include "listen.h"
#include "names.h"
#include "output.h"
#include "replace.h"
#include "sample.h"
#include "tree.h"
#include "victims.h"
#include "workloads.h"

enum series {
	REFRESH, SIZE, UNOWNED, RMIDS_USED, RMIDS_DRAINING, RMIDS_FREE, HANDOVERS,
	LLC_MIN, LLC_MAX, TRAFFIC, LOCAL_TRAFFIC, OWN_TRAFFIC, TRAFFIC_MIN, TRAFFIC_MAX,
	TRAFFIC_ESTIMATE, LOCAL_ESTIMATE, OWN_ESTIMATE, LOSSES, FAILED,
	WORKLOAD_LLC_MIN, WORKLOAD_LLC_MAX, WORKLOAD_TRAFFIC, WORKLOAD_ESTIMATE, WORKLOAD_REMOTE,
	VICTIM, CULPRIT, PARTLY_CONFINED, NR_SERIES
};

#define FAMILY(name, help)	{ name, sizeof(name) - 1, help }

/* Those whose name ends in _total are counters, and the others gauges. */
static struct family {
	const char *name;
	size_t len;
	const char *help;
} families[NR_SERIES] = {
	[REFRESH] = FAMILY("cqm_refresh_timestamp_seconds", "When these figures were read."),
	[SIZE] = FAMILY("cqm_llc_size_bytes", "The size of the L3."),
	[UNOWNED] = FAMILY("cqm_llc_unowned_bytes",
			   "The occupancy that is in no cgroup's minimum."),
	[RMIDS_USED] = FAMILY("cqm_rmids_used", "Hardware tags in use."),
	[RMIDS_DRAINING] = FAMILY("cqm_rmids_draining",
				  "Hardware tags that are out of use and still have lines."),
	[RMIDS_FREE] = FAMILY("cqm_rmids_free", "Hardware tags that are free."),
	[HANDOVERS] = FAMILY("cqm_rmid_handovers_total",
			     "Times that a tag went to other targets, or was renewed."),
	[LLC_MIN] = FAMILY("cqm_llc_occupancy_min_bytes",
			   "The cgroup and its descendants hold at least this much of the L3."),
	[LLC_MAX] = FAMILY("cqm_llc_occupancy_max_bytes",
			   "The cgroup and its descendants hold at most this much of the L3."),
	[TRAFFIC] = FAMILY("cqm_memory_traffic_bytes_total",
			   "Bytes that the cgroup and its descendants moved to and from memory."),
	[LOCAL_TRAFFIC] = FAMILY("cqm_memory_local_traffic_bytes_total",
				 "The part of the traffic that stayed in the L3's NUMA node."),
	[OWN_TRAFFIC] = FAMILY("cqm_memory_own_traffic_bytes_total",
			       "The part of the traffic that no child cgroup accounts for."),
	[TRAFFIC_MIN] = FAMILY("cqm_memory_traffic_min_bytes_total",
			       "The traffic is at least this."),
	[TRAFFIC_MAX] = FAMILY("cqm_memory_traffic_max_bytes_total",
			       "The traffic is at most this."),
	[TRAFFIC_ESTIMATE] = FAMILY("cqm_memory_traffic_estimate_bytes_total",
				    "An estimate of the traffic, which is never left out."),
	[LOCAL_ESTIMATE] = FAMILY("cqm_memory_local_traffic_estimate_bytes_total",
				  "An estimate of cqm_memory_local_traffic_bytes_total."),
	[OWN_ESTIMATE] = FAMILY("cqm_memory_own_traffic_estimate_bytes_total",
				"An estimate of cqm_memory_own_traffic_bytes_total."),
	[LOSSES] = FAMILY("cqm_memory_traffic_losses_total",
			  "Times that the hardware lost some traffic. Each costs one interval."),
	[FAILED] = FAMILY("cqm_read_failed", "Present, with the cause, while a read fails."),
	[WORKLOAD_LLC_MIN] = FAMILY("cqm_workload_llc_occupancy_min_bytes",
				    "The workload holds at least this much of the L3."),
	[WORKLOAD_LLC_MAX] = FAMILY("cqm_workload_llc_occupancy_max_bytes",
				    "The workload holds at most this much of the L3."),
	[WORKLOAD_TRAFFIC] = FAMILY("cqm_workload_memory_traffic_bytes_total",
				    "Bytes that the workload moved to and from memory."),
	[WORKLOAD_ESTIMATE] = FAMILY("cqm_workload_memory_traffic_estimate_bytes_total",
				     "An estimate of its traffic, which is never left out."),
	[WORKLOAD_REMOTE] = FAMILY("cqm_workload_memory_remote_traffic_bytes_total",
				   "The part of its traffic that crossed to another NUMA node."),
	[VICTIM] = FAMILY("cqm_workload_victim",
			  "Present while it has lost cache to the culprit, and misses more."),
	[CULPRIT] = FAMILY("cqm_workload_culprit", "Present while it has a victim."),
	[PARTLY_CONFINED] = FAMILY("cqm_workload_partly_confined",
				   "Present while only some of its threads are in the group."),
};

/* The lines of a family must stand together, so each has a text of its own. */
static struct buffer texts[NR_SERIES];
/* From the opening brace to the space before the value */
static struct buffer labels;

static struct replacement replacement;
static bool listening;
static int first_l3, end_l3;

void prometheus_init(const char *path, const char *address)
{
	if (path)
		replace_init(&replacement, path);
	if (address)
		listen_start(address);
	listening = address;
	if (!pmu.has_remote)
		families[LOCAL_TRAFFIC].help =
			"Reads from the L3's NUMA node. The other traffic is not all remote.";
}

static void line(enum series series, s64 value)
{
	const struct family *family = &families[series];
	struct buffer *text = &texts[series];
	char *end = buffer_end(text, family->len + labels.len + NUMBER_SIZE);

	end = mempcpy(mempcpy(end, family->name, family->len), labels.text, labels.len);
	end = put_number(end, value);
	*end++ = '\n';
	text->len = end - text->text;
}

static __always_inline void label(const char *name, const char *escaped)
{
	buffer_add(&labels, labels.len ? "," : "{");
	buffer_add(&labels, name);
	buffer_add(&labels, "=\"");
	buffer_add(&labels, escaped);
	buffer_add(&labels, "\"");
}

static void label_l3(int l3)
{
	char id[NUMBER_SIZE];

	put_number(id, pmu.l3s[l3].id);
	label("l3", id);
}

static void end_labels(void)
{
	buffer_add(&labels, "} ");
}

static void label_cgroup(struct cgroup *cgroup)
{
	labels.len = 0;
	label("id", text_as(&cgroup->full_path, FOR_LABEL));
}

static void label_workload(struct cgroup *top)
{
	const char *title = text_as(&top->title, FOR_LABEL), *slash = strchr(title, '/');

	label_cgroup(top);
	label("workload", title);
	label("kind", kind_names[top->layout.kind]);
	/* As in the kubelet's series */
	if (top->layout.kind == KIND_POD && slash && top->layout.top == strlen(top->path)) {
		buffer_add(&labels, ",namespace=\"");
		buffer_bytes(&labels, title, slash - title);
		buffer_add(&labels, "\"");
		label("pod", slash + 1);
	}
}

static void write_l3(int index)
{
	const struct l3 *l3 = &pmu.l3s[index];

	labels.len = 0;
	label_l3(index);
	end_labels();
	line(SIZE, l3->size);
	line(UNOWNED, l3->unowned);
	line(RMIDS_USED, l3->rmids_used);
	line(RMIDS_DRAINING, l3->rmids_draining);
	line(RMIDS_FREE, l3->rmids_free);
	line(HANDOVERS, l3->handovers);
}

static bool is_certain(const struct cgroup *cgroup, enum scope scope, int l3, enum metric metric)
{
	struct figure rate = sample_figure(cgroup, scope, l3, metric);

	return !rate.fault && !rate.estimated;
}

/* A value that failed or is too uncertain has no line, which Prometheus shows as a gap. */
static void write_cgroup(struct cgroup *cgroup, int l3)
{
	const struct totals *totals = &cgroup->account->l3s[l3];
	const struct tally *tally = &cgroup->l3s[l3];

	label_cgroup(cgroup);
	label_l3(l3);
	end_labels();
	if (!tally->occupancy.fault) {
		line(LLC_MIN, tally->occupancy.min);
		line(LLC_MAX, tally->occupancy.max);
	}
	if (!tally->total.fault) {
		line(TRAFFIC_MIN, totals->least);
		line(TRAFFIC_MAX, totals->most);
		line(TRAFFIC_ESTIMATE, totals->total);
		line(OWN_ESTIMATE, totals->own.peak);
	}
	if (!tally->local.fault)
		line(LOCAL_ESTIMATE, totals->local);
	if (is_certain(cgroup, WITH_DESCENDANTS, l3, TOTAL))
		line(TRAFFIC, totals->total);
	if (is_certain(cgroup, WITH_DESCENDANTS, l3, LOCAL))
		line(LOCAL_TRAFFIC, totals->local);
	if (totals->own.known && is_certain(cgroup, OWN_TASKS, l3, TOTAL))
		line(OWN_TRAFFIC, totals->own.peak);
	if (tally->losses || cgroup == tree.top)
		line(LOSSES, tally->losses);
}

static void write_failure(struct cgroup *cgroup, int l3)
{
	const struct tally *tally = &cgroup->l3s[l3];
	const enum fault faults[] = {
		tally->occupancy.fault, tally->total.fault, tally->local.fault,
	};

	for (size_t i = 0; i < ARRAY_SIZE(faults); i++) {
		if (!fault_is_failure(faults[i]))
			continue;
		label_cgroup(cgroup);
		label_l3(l3);
		label("cause", fault_texts[faults[i]].word);
		end_labels();
		line(FAILED, 1);
		return;
	}
}

static void write_workload(struct cgroup *top, int l3)
{
	struct figure held = sample_figure(top, WORKLOAD, l3, OCCUPANCY);
	const struct totals *totals = &top->account->l3s[l3];
	const struct harm *harm = harm_to(top, l3);

	label_workload(top);
	label_l3(l3);
	end_labels();
	if (!held.fault) {
		line(WORKLOAD_LLC_MIN, held.min);
		line(WORKLOAD_LLC_MAX, held.max);
	}
	if (!top->l3s[l3].total.fault)
		line(WORKLOAD_ESTIMATE, totals->workload.peak);
	if (totals->workload.known && is_certain(top, WORKLOAD, l3, TOTAL)) {
		line(WORKLOAD_TRAFFIC, totals->workload.peak);
		if (pmu.has_remote && totals->workload_remote.known)
			line(WORKLOAD_REMOTE, totals->workload_remote.peak);
	}
	if (harm_by(top, l3))
		line(CULPRIT, 1);
	if (harm) {
		label_workload(top);
		label_l3(l3);
		label("culprit", text_as(&harm->culprit->title, FOR_LABEL));
		end_labels();
		line(VICTIM, 1);
	}
}

static void write_confinement(const struct view *view)
{
	struct view workloads = { WORKLOAD, COLUMN_TOTAL, .l3 = ALL_L3S };
	static struct rows rows;

	rows_of_cgroups(&rows, &workloads);
	busiest_fill(rows.row, rows.nr);
	for (const struct row *row = rows.row; row < rows.row + rows.nr; row++) {
		if (!row_occupants(row)->partly_confined ||
		    !name_workload_matches(row->cgroup, view->filter))
			continue;
		label_workload(row->cgroup);
		label("resctrl", text_as(&row_occupants(row)->resctrl, FOR_LABEL));
		end_labels();
		line(PARTLY_CONFINED, 1);
	}
}

static void write_all(const struct view *view)
{
	labels.len = 0;
	buffer_add(&labels, " ");
	line(REFRESH, sample.time.tv_sec);
	for (int l3 = first_l3; l3 < end_l3; l3++)
		write_l3(l3);

	for (int i = 0; i < tree.nr; i++) {
		struct cgroup *cgroup = tree.all[i];
		bool as_cgroup = !cgroup->gone && name_cgroup_matches(cgroup, view->filter);
		bool as_workload = is_workload(cgroup) &&
				   name_workload_matches(cgroup, view->filter);

		for (int l3 = first_l3; l3 < end_l3; l3++) {
			if (as_cgroup)
				write_failure(cgroup, l3);
			if (as_cgroup && cgroup->account->l3s[l3].has_run)
				write_cgroup(cgroup, l3);
			if (as_workload && cgroup->account->l3s[l3].has_run)
				write_workload(cgroup, l3);
		}
	}
	if (confinement_exists())
		write_confinement(view);
}

static void start_family(enum series series)
{
	const struct family *family = &families[series];
	struct buffer *text = &texts[series];
	const char * const words[] = {
		"# HELP ", family->name, " ", family->help, "\n# TYPE ", family->name,
		ends_with(family->name, "_total") ? " counter\n" : " gauge\n",
	};

	text->len = 0;
	for (size_t i = 0; i < ARRAY_SIZE(words); i++)
		buffer_add(text, words[i]);
}

void prometheus_write(const struct view *view)
{
	first_l3 = view->l3 == ALL_L3S ? 0 : view->l3;
	end_l3 = view->l3 == ALL_L3S ? pmu.nr_l3s : view->l3 + 1;
	accounts_update();
	for (int series = 0; series < NR_SERIES; series++)
		start_family(series);
	if (sample_outage())
		buffer_printf(&texts[FAILED], "# %s\n", sample_outage());
	write_all(view);

	if (replacement.path) {
		FILE *file = replace_begin(&replacement);

		for (int series = 0; series < NR_SERIES; series++)
			fwrite(texts[series].text, 1, texts[series].len, file);
		replace_commit(&replacement);
	}
	if (listening)
		listen_publish(texts, NR_SERIES);
}
