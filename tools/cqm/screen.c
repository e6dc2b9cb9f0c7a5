// SPDX-License-Identifier: GPL-2.0
#include <stdlib.h>
#include <string.h>

#include "bars.h"
#include "busiest.h"
#include "cells.h"
#include "names.h"
#include "sample.h"
#include "screen.h"
#include "text.h"
#include "tree.h"

/* The history goes before the names get less than this, which holds a container's id. */
#define LEAST_FOR_NAMES	30

static const struct {
	const char *one, *many, *heading, *hint;
} levels[NR_LEVELS] = {
	[CGROUPS]	= { "cgroup", "cgroups", "CGROUP", "Enter: processes  ?: keys" },
	[PROCESSES]	= { "process", "processes", "PID", "Enter: threads  Esc: back" },
	[THREADS]	= { "thread", "threads", "TID", "Esc: back" },
};

static void draw_title(const struct page *page)
{
	char text[128], filter[ESCAPED_SIZE(sizeof(page->view.filter))];
	const struct row *whole = &page->whole;

	terminal_line(0);
	terminal_text("cqmtop", A_BOLD);
	snprintf(text, sizeof(text), "  %s  %.2f s  %d %s", time_of_day(),
		 (double)sample.interval / NSEC_PER_SEC, page->rows.nr,
		 page->rows.nr == 1 ? levels[page->level].one : levels[page->level].many);
	terminal_text(text, A_NORMAL);
	if (*page->view.filter) {
		terminal_text(" with ", A_NORMAL);
		terminal_text(text_escape(filter, page->view.filter, FOR_TERMINAL), A_BOLD);
	}
	if (page->level == CGROUPS)
		terminal_text(page->view.tree ? ", each with its descendants" :
						", each with its own tasks", A_NORMAL);
	if (page->level != CGROUPS || strcmp(tree.top->path, "/")) {
		terminal_text(page->level == CGROUPS ? ", under " : " of ", A_NORMAL);
		terminal_cell(page->level == CGROUPS ? name_path(tree.top) :
			      whole->cgroup ? name_title(whole->cgroup) : whole->command,
			      -terminal_room(), A_BOLD);
	}
}

/* Returns a new string. */
static char *name_cell(const struct page *page, const struct row *row)
{
	static const char * const drawings[2][4] = {
		{ "  ", "| ", "`-", "|-" },
		{ "  ", "\u2502 ", "\u2514\u2500", "\u251c\u2500" },
	};
	const char * const *lines = drawings[text_is_utf8()];
	char prefix[64 * sizeof("\u251c\u2500")] = "", *end = prefix;
	int depth;

	if (row->task)
		return new_string("%d", row->task->id);
	if (!page->view.tree || page->level != CGROUPS)
		return new_string("%s", name_title(row->cgroup));

	depth = min(row->cgroup->depth, 63);
	for (int i = 1; i <= depth; i++)
		end = stpcpy(end, lines[2 * (i == depth) + (row->branches >> i & 1)]);
	return new_string("%s%s", prefix, name_leaf_title(row->cgroup));
}

/* All rows share one scale, so that noise in a quiet one stays flat. */
static void draw_history(const struct history *history, s64 highest, attr_t attributes)
{
	static const char * const steps[2][8] = {
		{ "_", ".", ":", "-", "=", "+", "*", "#" },
		{ "\u2581", "\u2582", "\u2583", "\u2584", "\u2585", "\u2586", "\u2587", "\u2588" },
	};
	char text[HISTORY_LEN * sizeof("\u2588")] = "", *end = text;

	for (int i = 0; i < history->nr; i++) {
		s64 rate = history->rate[i];

		end = stpcpy(end, rate <= 0 ? " " :
			     steps[text_is_utf8()][(7 * rate + highest / 2) / highest]);
	}
	terminal_cell(text, HISTORY_LEN, attributes);
}

static const char *heading_of(const struct page *page, enum column column)
{
	return column == COLUMN_NAME ? levels[page->level].heading : columns[column].heading;
}

/* The rows on the screen, ready to be drawn */
struct sheet {
	struct line {
		const struct row *row;
		const char *cells[NR_COLUMNS];
		char buffers[NR_COLUMNS][FIGURE_SIZE];
		char *name;
	} *lines;
	int nr;
	int widths[NR_COLUMNS];	/* 0 hides a column */
	s64 highest;		/* in any history */
};

static void add_line(struct sheet *sheet, const struct page *page, const struct row *row)
{
	struct line *line = &sheet->lines[sheet->nr++];

	line->row = row;
	line->name = name_cell(page, row);
	for (int column = 0; column < NR_COLUMNS; column++) {
		line->cells[column] = column == COLUMN_NAME ? line->name :
			cell_text(line->buffers[column], row, column, page->view.l3);
		if (column != COLUMN_RESCTRL || row->resctrl)
			sheet->widths[column] = max(sheet->widths[column],
						    text_width(line->cells[column]));
	}
	for (int i = 0; i < row->history->nr; i++)
		sheet->highest = max(sheet->highest, row->history->rate[i]);
}

static int sum_of(const int *widths, enum column first, enum column end)
{
	int sum = 0;

	for (enum column column = first; column < end; column++)
		sum += widths[column] + !!widths[column];
	return sum;
}

static void fit_columns(struct sheet *sheet, struct page *page)
{
	int *widths = sheet->widths, room;

	for (int column = 0; column < NR_COLUMNS; column++) {
		bool sorted = column == (int)page->view.sort;

		if (widths[column] || column != COLUMN_RESCTRL || sorted)
			widths[column] = max(widths[column],
					     (int)strlen(heading_of(page, column)) + sorted);
		/* A column of figures seldom shrinks, or it would twitch at each refresh. */
		if (column < COLUMN_NAME)
			widths[column] = max(widths[column], page->widths[column]);
		if (sample.interval)
			page->widths[column] = widths[column];
	}
	widths[COLUMN_HISTORY] = HISTORY_LEN;

	room = COLS - 1 - sum_of(widths, 0, COLUMN_NAME);
	if (room < min(LEAST_FOR_NAMES, sum_of(widths, COLUMN_NAME, NR_COLUMNS))) {
		room += HISTORY_LEN + 1;
		widths[COLUMN_HISTORY] = 0;
	}
	/* Take from the widest, and from the cgroup's name only half as readily. */
	while (sum_of(widths, COLUMN_NAME, NR_COLUMNS) > max(room, 0)) {
		int *widest = &widths[COLUMN_COMMAND];

		if (widths[COLUMN_RESCTRL] > *widest)
			widest = &widths[COLUMN_RESCTRL];
		if (widths[COLUMN_NAME] > 2 * *widest)
			widest = &widths[COLUMN_NAME];
		--*widest;
	}
}

static void draw_cell(const struct sheet *sheet, enum column column, const char *text,
		      attr_t attributes)
{
	int width = sheet->widths[column];

	terminal_cell(text, column < COLUMN_NAME ? width : -width, attributes);
}

static void draw_headings(int y, const struct sheet *sheet, const struct page *page)
{
	bool rising = (page->view.sort >= COLUMN_NAME) != page->view.reverse;

	terminal_line(y);
	terminal_cell("", 1, A_BOLD);
	for (int column = 0; column < NR_COLUMNS; column++) {
		bool sorted = column == (int)page->view.sort;
		char text[32];

		if (!sheet->widths[column])
			continue;
		snprintf(text, sizeof(text), "%s%s", heading_of(page, column),
			 !sorted ? "" : text_is_utf8() ? (rising ? "\u25b4" : "\u25be") :
							 (rising ? "^" : "v"));
		terminal_cell("", 1, A_BOLD);
		draw_cell(sheet, column, text, A_BOLD | (sorted ? A_UNDERLINE : 0));
	}
}

static void draw_line(int y, const struct sheet *sheet, const struct line *line, attr_t attributes)
{
	char letter[2] = { line->row->cgroup ? line->row->cgroup->letter : 0 };

	terminal_line(y);
	terminal_cell(letter, 1, attributes | (*letter ? bars_colour(*letter) : 0));
	for (int column = 0; column < NR_COLUMNS; column++) {
		if (!sheet->widths[column])
			continue;
		terminal_cell("", 1, attributes);
		if (column == COLUMN_HISTORY)
			draw_history(line->row->history, sheet->highest, attributes);
		else
			draw_cell(sheet, column, line->cells[column], attributes);
	}
	terminal_cell("", terminal_room(), attributes);
}

static void draw_rows(int y, struct page *page)
{
	int pinned = page->level != CGROUPS, shown;
	struct sheet sheet = {};

	page->height = max(LINES - y - pinned - 2, 1);
	page->first = min(page->first, min(page->selected, page->rows.nr - page->height));
	page->first = max(page->first, max(page->selected - page->height + 1, 0));
	shown = min(page->height, page->rows.nr - page->first);
	if (page->level == CGROUPS)
		busiest_fill(page->rows.row + page->first, shown);
	else if (page->whole.cgroup)
		busiest_fill(&page->whole, 1);

	sheet.lines = need(calloc(shown + 1, sizeof(*sheet.lines)));
	if (pinned)
		add_line(&sheet, page, &page->whole);
	for (int i = 0; i < shown; i++)
		add_line(&sheet, page, &page->rows.row[page->first + i]);
	fit_columns(&sheet, page);

	draw_headings(y, &sheet, page);
	for (int i = 0; i < sheet.nr; i++) {
		bool selected = page->first + i - pinned == page->selected;

		draw_line(y + 1 + i, &sheet, &sheet.lines[i],
			  i < pinned ? A_DIM : selected ? A_REVERSE : A_NORMAL);
		free(sheet.lines[i].name);
	}
	free(sheet.lines);
}

/* The filter as it is typed, or what is amiss with the selected row, or its whole path */
static void draw_footer(const struct page *page)
{
	const struct row *row = page->rows.nr ? &page->rows.row[page->selected] : NULL;
	enum fault fault = row ? usage_fault(&row->usage) : FAULT_NONE;
	char filter[ESCAPED_SIZE(sizeof(page->view.filter))];
	const char *hint = levels[page->level].hint;

	terminal_line(LINES - 1);
	if (page->typing) {
		terminal_text("Filter: ", A_BOLD);
		terminal_text(text_escape(filter, page->view.filter, FOR_TERMINAL), A_NORMAL);
		terminal_text(" ", A_REVERSE);
	} else if (fault && fault != FAULT_NO_EVENT && fault != FAULT_NO_CPU_TIME) {
		terminal_text(fault_texts[fault].word, A_BOLD);
		terminal_text(": ", A_NORMAL);
		terminal_text(fault_texts[fault].sentence, A_NORMAL);
	} else if (row && row->usage.of[TOTAL].estimated) {
		struct figure range = row->usage.of[TOTAL];
		char text[FIGURE_SIZE];

		range.wide = true;
		terminal_text("~", A_BOLD);
		terminal_text(": an estimate, as it shares counters; the truth is in ", A_NORMAL);
		terminal_text(format_bytes(text, range), A_NORMAL);
	} else {
		terminal_cell(row && row->cgroup ? name_path(row->cgroup) : "",
			      -max(COLS - (int)strlen(hint) - 2, 0), A_NORMAL);
		terminal_cell(hint, terminal_room(), A_DIM);
	}
}

void screen_draw(struct page *page)
{
	erase();
	draw_title(page);
	draw_rows(1 + bars_draw(1, LINES / 3, page->view.l3), page);
	draw_footer(page);
	refresh();
}

void screen_let_shrink(struct page *page)
{
	memset(page->widths, 0, sizeof(page->widths));
}

void screen_draw_help(void)
{
	static const char * const help[][2] = {
		{ "Up Down j k",  "select a row; also PgUp, PgDn, Home and End" },
		{ "Enter Right",  "show a cgroup's processes, or a process's threads" },
		{ "Esc Left",	  "go back" },
		{ "t",		  "tree, with descendants, or flat, with a cgroup's own tasks" },
		{ "< >",	  "sort by the column to the left or right" },
		{ "r",		  "reverse the order" },
		{ "/",		  "filter by name; Enter keeps the filter and Esc drops it" },
		{ "l",		  "show one L3 after another, then all again" },
		{ "Space",	  "refresh now" },
		{ "q",		  "quit" },
		{ "", "" },
		{ "LLC LLC%",	  "bytes in the L3 cache, and their share of the L3s shown" },
		{ "TOTAL/s",	  "bytes a second between the L3 and memory" },
		{ "REMOTE/s",	  "the part of that which crosses to another NUMA node" },
		{ "1.2M-3.4M",	  "a range: the truth lies in between" },
		{ "~12M",	  "an estimate: the last line has its range" },
		{ "(ended)",	  "what tasks or cgroups that are no more have left" },
		{ "", "" },
		{ "A B C ...",	  "in a bar: the own tasks of the row with that letter" },
		{ "+",		  "in a bar: all other rows" },
		{ ". in no row",  "cached before watching began, or outside the watched cgroup" },
		{ "RMIDs",	  "the hardware's tags, in use and in all" },
	};

	erase();
	terminal_line(0);
	terminal_text("Keys and signs. Any key goes back.", A_BOLD);
	for (int i = 0; i < (int)ARRAY_SIZE(help) && i + 2 < LINES; i++) {
		terminal_line(i + 2);
		terminal_cell(help[i][0], -14, A_BOLD);
		terminal_text(help[i][1], A_NORMAL);
	}
	refresh();
}
