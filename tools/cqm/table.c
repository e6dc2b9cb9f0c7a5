// SPDX-License-Identifier: GPL-2.0
/* The plain table, for pipes and logs. The path comes last, and whole. */
#include <stdio.h>
#include <string.h>

#include "busiest.h"
#include "cells.h"
#include "names.h"
#include "output.h"
#include "sample.h"
#include "text.h"

/* A negative width aligns to the left, as in printf(). */
static const struct {
	enum column column;
	int width;
} layout[] = {
	{ COLUMN_LLC, 10 }, { COLUMN_SHARE, 5 }, { COLUMN_TOTAL, 10 }, { COLUMN_REMOTE, 10 },
	{ COLUMN_CPU, 5 }, { COLUMN_RESCTRL, -8 }, { COLUMN_COMMAND, -15 },
};

static void pad(int spaces)
{
	while (spaces-- > 0)
		putchar_unlocked(' ');
}

static void print_cell(const char *text, int width)
{
	if (width > 0)
		pad(width - strlen(text));
	/* A space would shift the fields of whoever splits the line. */
	for (const char *c = text; *c; c++)
		putchar_unlocked(*c == ' ' ? '_' : *c);
	if (width < 0)
		pad(-width - text_width(text));
	pad(1);
}

static void print_header(const struct view *view)
{
	char summary[SUMMARY_SIZE], size[FIGURE_SIZE];

	printf("%s  interval %.3f s\n", time_of_day(), (double)sample.interval / NSEC_PER_SEC);
	for (int l3 = 0; l3 < pmu.nr_l3s; l3++)
		if (view->l3 == ALL_L3S || view->l3 == l3)
			printf("L3 %d  size %s  %s\n", pmu.l3s[l3].id,
			       format_bytes(size, exactly(pmu.l3s[l3].size)),
			       l3_summary(summary, l3));
	for (size_t i = 0; i < ARRAY_SIZE(layout); i++)
		print_cell(columns[layout[i].column].heading, layout[i].width);
	puts(columns[COLUMN_NAME].heading);
}

void table_print(const struct view *view)
{
	static struct rows rows;
	char buffer[FIGURE_SIZE];

	if (view->sort == COLUMN_HISTORY)
		rows_record_history(view->l3);
	rows_of_cgroups(&rows, view);
	busiest_fill(rows.row, rows.nr);

	print_header(view);
	for (const struct row *row = rows.row; row < rows.row + rows.nr; row++) {
		for (size_t i = 0; i < ARRAY_SIZE(layout); i++)
			print_cell(cell_text(buffer, row, layout[i].column, view->l3),
				   layout[i].width);
		puts(name_path(row->cgroup));
	}
	putchar('\n');
	flush_stdout();
}
