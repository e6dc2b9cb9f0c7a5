// SPDX-License-Identifier: GPL-2.0
/* The plain table, for pipes and logs. The path comes last, and whole. */
#include <ctype.h>
#include <stdio.h>
#include <stdlib.h>

#include "buffer.h"
#include "busiest.h"
#include "columns.h"
#include "output.h"
#include "sample.h"
#include "victims.h"

/* So that the first rows get through head(1) */
#define L3_LINES	5

/* A negative width aligns to the left, as in printf(). */
static const struct field {
	enum column column;
	int width;
	bool workloads_only;
} fields[] = {
	{ COLUMN_LLC, 10 }, { COLUMN_SHARE, 5 }, { COLUMN_WHERE, 4, true }, { COLUMN_TOTAL, 10 },
	{ COLUMN_REMOTE, 10 }, { COLUMN_CPU, 5 }, { COLUMN_RESCTRL, -8 }, { COLUMN_COMMAND, -15 },
	{ COLUMN_NOTE, -7, true }, { COLUMN_NAME, -24, true },
};

static struct buffer out;

/* No field is wider. Filling this many at once is cheaper than counting them out. */
#define WIDEST	32

static void print_padded(const char *text, int width)
{
	int len = strlen(text);
	char *start = buffer_end(&out, len + 2 * WIDEST), *to;
	unsigned char seen = 0;

	memset(start, ' ', WIDEST);
	to = start + max(width - len, 0);
	/* A space would shift the fields of whoever splits the line. */
	for (int i = 0; i < len; i++) {
		seen |= text[i];
		*to++ = text[i] == ' ' ? '_' : text[i];
	}
	memset(to, ' ', WIDEST);
	if (width < 0)
		to += max(-width - (isascii(seen) ? len : text_width(text)), 0);
	out.len += to + 1 - start;
}

static bool is_shown(const struct field *field, const struct view *view)
{
	return !field->workloads_only || view->scope == WORKLOAD;
}

static void print_header(const struct view *view)
{
	char summary[SUMMARY_SIZE], others[SUMMARY_SIZE], size[FIGURE_SIZE];
	int shown[pmu.nr_l3s], nr = l3s_choose(shown, L3_LINES, view->l3, others);

	buffer_printf(&out, "%s  interval %.3f s\n", time_of_day(),
		      (double)sample.interval / NSEC_PER_SEC);
	for (int i = 0; i < nr; i++)
		buffer_printf(&out, "L3 %d  size %s  %s\n", pmu.l3s[shown[i]].id,
			      format_bytes(size, exactly(pmu.l3s[shown[i]].size)),
			      l3_summary(summary, shown[i]));
	if (*others)
		buffer_printf(&out, "%s\n", others);
	if (sample_outage())
		buffer_printf(&out, "%s\n", sample_outage());
	for (const struct field *field = fields; field < fields + ARRAY_SIZE(fields); field++)
		if (is_shown(field, view))
			print_padded(field->column == COLUMN_NAME ? "WORKLOAD" :
				     columns[field->column].heading, field->width);
	buffer_printf(&out, "%s\n", columns[COLUMN_NAME].heading);
}

static void print_field(const struct row *row, const struct field *field, int l3)
{
	const struct harm *harm = field->column == COLUMN_NOTE ? harm_to(row->cgroup, l3) : NULL;
	char buffer[FIGURE_SIZE];

	if (harm) {
		buffer_add(&out, "victim_of_");
		print_padded(text_as(&harm->culprit->title, FOR_TERMINAL), 0);
	} else if (field->column == COLUMN_NAME) {
		print_padded(text_as(&row->cgroup->title, FOR_TERMINAL), field->width);
	} else {
		print_padded(field_text(buffer, row, NULL, field->column, l3), field->width);
	}
}

void table_print(const struct view *view)
{
	static struct rows rows;

	if (view->sort == COLUMN_HISTORY)
		rows_record_history(view->l3);
	rows_of_cgroups(&rows, view);
	busiest_fill(rows.row, rows.nr);

	out.len = 0;
	print_header(view);
	for (const struct row *row = rows.row; row < rows.row + rows.nr; row++) {
		for (size_t i = 0; i < ARRAY_SIZE(fields); i++)
			if (is_shown(&fields[i], view))
				print_field(row, &fields[i], view->l3);
		buffer_add(&out, text_as(&row->cgroup->full_path, FOR_TERMINAL));
		buffer_add(&out, "\n");
	}
	buffer_add(&out, "\n");
	fwrite(out.text, 1, out.len, stdout);
	flush_stdout();
}
