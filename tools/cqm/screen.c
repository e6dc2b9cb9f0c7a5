// SPDX-License-Identifier: GPL-2.0
#include <stdlib.h>
#include <string.h>

#include "bars.h"
#include "busiest.h"
#include "columns.h"
#include "names.h"
#include "replay.h"
#include "sample.h"
#include "screen.h"
#include "text.h"
#include "tree.h"
#include "victims.h"

/* The history goes before the names get less than this, which holds a container's id. */
#define LEAST_FOR_NAMES	30

/* Lines that name a victim and its culprit */
#define MAX_NOTICES	3

static const struct wording {
	const char *one, *many, *heading, *hint;
} workloads = { "workload", "workloads", "WORKLOAD", "Enter: step in  ?: keys" }, levels[] = {
	[CGROUPS]	= { "cgroup", "cgroups", "CGROUP", "Enter: processes  ?: keys" },
	[PARTS]		= { "part", "parts", "PART", "Enter: processes  Esc: back" },
	[PROCESSES]	= { "process", "processes", "PID", "Enter: threads  Esc: back" },
	[THREADS]	= { "thread", "threads", "TID", "Esc: back" },
};

static const struct wording *wording_of(const struct page *page)
{
	return page->level == CGROUPS && page->view.scope == WORKLOAD ? &workloads :
									&levels[page->level];
}

static const char *title_of(struct cgroup *cgroup)
{
	return text_as(&cgroup->title, FOR_TERMINAL);
}

static void draw_title(const struct page *page)
{
	static const char * const scopes[NR_SCOPES] = {
		"", ", each with its own tasks", ", each with its descendants",
	};
	char text[128], filter[ESCAPED_SIZE(sizeof(page->view.filter))];
	const struct row *whole = &page->whole;
	int nr = 0;

	for (int i = 0; i < page->rows.nr; i++)
		nr += !page->rows.row[i].task || page->rows.row[i].task->id;
	terminal_line(0);
	if (tree.top->recorded)
		snprintf(text, sizeof(text), "replay %d/%d", replay.position + 1,
			 recording_length());
	terminal_text(tree.top->recorded ? text : "cqmtop", A_BOLD);
	snprintf(text, sizeof(text), "  %s  %.2f s  %d %s", time_of_day(),
		 (double)sample.interval / NSEC_PER_SEC, nr,
		 nr == 1 ? wording_of(page)->one : wording_of(page)->many);
	terminal_text(text, A_NORMAL);
	if (*page->view.filter) {
		terminal_text(" with ", A_NORMAL);
		terminal_text(text_escape(filter, page->view.filter, FOR_TERMINAL), A_BOLD);
	}
	if (page->level == CGROUPS)
		terminal_text(scopes[page->view.scope], A_NORMAL);
	if (wording_of(page) == &workloads && replay.left_out) {
		snprintf(text, sizeof(text), ", %d too small to record", replay.left_out);
		terminal_text(text, A_NORMAL);
	}
	if (page->level != CGROUPS || strcmp(tree.top->path, "/")) {
		terminal_text(page->level == CGROUPS ? ", under " : " of ", A_NORMAL);
		terminal_field(page->level == CGROUPS ?
			       text_as(&tree.top->full_path, FOR_TERMINAL) :
			       whole->cgroup ? title_of(whole->cgroup) : row_command(whole),
			       -terminal_room(), A_BOLD);
	}
}

/* A name in a sentence, which leaves @after columns for the rest of that */
static void draw_mention(struct cgroup *cgroup, int after)
{
	int width = min(text_width(title_of(cgroup)), max(terminal_room() - after, 8));

	terminal_name(title_of(cgroup), 0, width, A_BOLD);
}

static void draw_harm(const struct harm *harm)
{
	char before[FIGURE_SIZE], now[FIGURE_SIZE], text[SUMMARY_SIZE];

	snprintf(text, sizeof(text), " in L3 %d: had %s, has %s", pmu.l3s[harm->l3].id,
		 format_bytes(before, exactly(harm->held_before)),
		 format_bytes(now, sample_figure(harm->victim, WORKLOAD, harm->l3, OCCUPANCY)));
	draw_mention(harm->victim, COLS * 3 / 4);
	terminal_text(" is a victim of ", A_NORMAL);
	draw_mention(harm->culprit, strlen(text));
	terminal_text(text, A_NORMAL);
}

/* Returns the lines taken. The rows' fields say the same in a word, for all of them. */
static int draw_notices(int y, const struct page *page)
{
	int room = min(MAX_NOTICES, LINES / 8), nr = 0;

	for (const struct harm *harm = harms; harm < harms + nr_harms && nr < room; harm++) {
		if (page->view.l3 == ALL_L3S || page->view.l3 == harm->l3) {
			terminal_line(y + nr++);
			draw_harm(harm);
		}
	}
	return nr;
}

/* Returns the lines taken, of at most @room. They break at spaces. */
static int draw_paragraph(int y, int room, const char *text)
{
	int nr = 0;

	while (*text && nr < room) {
		const char *space = (int)strlen(text) > COLS ? memrchr(text, ' ', COLS + 1) : NULL;
		int len = space ? space - text : (int)strnlen(text, COLS);
		char *line = new_string("%.*s", len, text);

		terminal_line(y + nr++);
		terminal_text(line, A_BOLD);
		free(line);
		text += len + !!space;
	}
	return nr;
}

/* Returns a new string. */
static char *name_field(const struct page *page, const struct row *row)
{
	static const char * const drawings[2][4] = {
		{ "  ", "| ", "`-", "|-" },
		{ "  ", "\u2502 ", "\u2514\u2500", "\u251c\u2500" },
	};
	const char * const *lines = drawings[text_is_utf8()];
	char prefix[64 * sizeof("\u251c\u2500")] = "", *end = prefix;
	int depth;

	if (row->task)
		return row->task->id ? new_string("%d", row->task->id) : copy_of("-");
	if (page->level == PARTS && row != &page->whole)
		return copy_of(name_in_workload(row->cgroup));
	if (page->view.scope != WITH_DESCENDANTS || page->level != CGROUPS)
		return copy_of(title_of(row->cgroup));

	depth = min(row->cgroup->depth, 63);
	for (int i = 1; i <= depth; i++)
		end = stpcpy(end, lines[2 * (i == depth) + (row->branches >> i & 1)]);
	return new_string("%s%s", prefix, text_as(&row->cgroup->leaf_title, FOR_TERMINAL));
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
	terminal_field(text, HISTORY_LEN, attributes);
}

static const char *heading_of(const struct page *page, enum column column)
{
	return column == COLUMN_NAME ? wording_of(page)->heading : columns[column].heading;
}

/* The rows on the screen, ready to be drawn */
struct sheet {
	struct line {
		const struct row *row;
		const char *fields[NR_COLUMNS];
		char buffers[NR_COLUMNS][FIGURE_SIZE];
		char *name;
	} *lines;
	int nr;
	int widths[NR_COLUMNS];	/* 0 hides a column */
	s64 highest;		/* in any history */
};

/* These take room only while some row has something in them. */
static bool is_optional(enum column column)
{
	return column == COLUMN_NOTE || column == COLUMN_RESCTRL;
}

static void add_line(struct sheet *sheet, const struct page *page, const struct row *row)
{
	struct line *line = &sheet->lines[sheet->nr++];

	line->row = row;
	line->name = name_field(page, row);
	for (int column = 0; column < NR_COLUMNS; column++) {
		line->fields[column] = column == COLUMN_NAME ? line->name :
			field_text(line->buffers[column], row, &page->cgroup, column,
				   page->view.l3);
		if (!is_optional(column) || strcmp(line->fields[column], "-"))
			sheet->widths[column] = max(sheet->widths[column],
						    text_width(line->fields[column]));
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

		if (widths[column] || !is_optional(column) || sorted)
			widths[column] = max(widths[column],
					     (int)strlen(heading_of(page, column)) + sorted);
		/* A column of figures seldom shrinks, or it would twitch at each refresh. */
		if (column < COLUMN_NAME)
			widths[column] = max(widths[column], page->widths[column]);
		if (sample.interval)
			page->widths[column] = widths[column];
	}
	widths[COLUMN_HISTORY] = HISTORY_LEN;
	if (!pmu.has_remote)
		widths[COLUMN_REMOTE] = 0;
	if (pmu.nr_l3s == 1 || page->view.l3 != ALL_L3S || page->level > PARTS)
		widths[COLUMN_WHERE] = 0;

	room = COLS - 1 - sum_of(widths, 0, COLUMN_NAME);
	if (room < min(LEAST_FOR_NAMES + widths[COLUMN_NOTE] + widths[COLUMN_RESCTRL],
		       sum_of(widths, COLUMN_NAME, NR_COLUMNS))) {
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
		if (!*widest)
			widest = &widths[widths[COLUMN_NAME] ? COLUMN_NAME : COLUMN_NOTE];
		--*widest;
	}
}

static void draw_field(const struct sheet *sheet, enum column column, const char *text,
		       attr_t attributes)
{
	int width = sheet->widths[column];

	terminal_field(text, column < COLUMN_NAME ? width : -width, attributes);
}

static void draw_headings(int y, const struct sheet *sheet, const struct page *page)
{
	bool rising = (page->view.sort >= COLUMN_NAME) != page->view.reverse;

	terminal_line(y);
	terminal_field("", 1, A_BOLD);
	for (int column = 0; column < NR_COLUMNS; column++) {
		bool sorted = column == (int)page->view.sort;
		char text[32];

		if (!sheet->widths[column])
			continue;
		snprintf(text, sizeof(text), "%s%s", heading_of(page, column),
			 !sorted ? "" : text_is_utf8() ? (rising ? "\u25b4" : "\u25be") :
							 (rising ? "^" : "v"));
		terminal_field("", 1, A_BOLD);
		draw_field(sheet, column, text, A_BOLD | (sorted ? A_UNDERLINE : 0));
	}
}

/* Where its name first differs from the one on the screen that is most like it */
static size_t telling_part(const struct sheet *sheet, const struct line *line)
{
	size_t longest = 0;

	for (const struct line *other = sheet->lines; other < sheet->lines + sheet->nr; other++) {
		size_t same = 0;

		while (line->name[same] && line->name[same] == other->name[same])
			same++;
		if (line->name[same])
			longest = max(longest, same);
	}
	return longest;
}

static void draw_line(int y, const struct sheet *sheet, const struct line *line, attr_t attributes)
{
	char letter[2] = { line->row->cgroup ? line->row->cgroup->workload->letter : 0 };

	terminal_line(y);
	terminal_field(letter, 1, attributes | (*letter ? bars_colour(*letter) : 0));
	for (int column = 0; column < NR_COLUMNS; column++) {
		if (!sheet->widths[column])
			continue;
		terminal_field("", 1, attributes);
		if (column == COLUMN_HISTORY)
			draw_history(line->row->history, sheet->highest, attributes);
		else if (column == COLUMN_NAME && text_width(line->name) > sheet->widths[column])
			terminal_name(line->name, telling_part(sheet, line), sheet->widths[column],
				      attributes);
		else
			draw_field(sheet, column, line->fields[column], attributes);
	}
	terminal_field("", terminal_room(), attributes);
}

static void draw_rows(int y, struct page *page)
{
	int pinned = page->level != CGROUPS, shown;
	struct sheet sheet = {};

	page->height = max(LINES - y - pinned - 2, 1);
	page->first = min(page->first, min(page->selected, page->rows.nr - page->height));
	page->first = max(page->first, max(page->selected - page->height + 1, 0));
	shown = min(page->height, page->rows.nr - page->first);
	if (page->level <= PARTS)
		busiest_fill(page->rows.row + page->first, shown);
	if (pinned && page->whole.cgroup)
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
	struct usage usage = row ? row_usage(row) : (struct usage){};
	enum fault fault = usage_fault(&usage);
	char filter[ESCAPED_SIZE(sizeof(page->view.filter))];
	const char *hint = tree.top->recorded ? "[ ]: step  ?: keys" : wording_of(page)->hint;

	terminal_line(LINES - 1);
	if (page->typing) {
		terminal_text("Filter: ", A_BOLD);
		terminal_text(text_escape(filter, page->view.filter, FOR_TERMINAL), A_NORMAL);
		terminal_text(" ", A_REVERSE);
	} else if (page->message) {
		terminal_text(page->message, A_BOLD);
	} else if (row && (row->task ? row->task->hidden : row_occupants(row)->hidden)) {
		terminal_text("Its processes are in another PID namespace; use the host's",
			      A_NORMAL);
	} else if (row && row->task && !row->task->id) {
		terminal_text("Tasks that lived under a refresh, or that could not be measured",
			      A_NORMAL);
	} else if (row && row->cgroup && row_occupants(row)->partly_confined) {
		terminal_text("Partly confined: some of its threads are outside the resctrl group ",
			      A_NORMAL);
		terminal_text(row_resctrl(row), A_BOLD);
	} else if (fault_is_failure(fault)) {
		terminal_text(fault_texts[fault].word, A_BOLD);
		terminal_text(": ", A_NORMAL);
		terminal_text(fault_texts[fault].sentence, A_NORMAL);
	} else if (usage.of[TOTAL].estimated) {
		struct figure range = usage.of[TOTAL];
		char text[FIGURE_SIZE];

		range.wide = true;
		terminal_text("~", A_BOLD);
		terminal_text(": an estimate, as it shares counters; the truth is in ", A_NORMAL);
		terminal_text(format_bytes(text, range), A_NORMAL);
	} else {
		terminal_field(row && row->cgroup ?
			       text_as(&row->cgroup->full_path, FOR_TERMINAL) : "",
			       -max(COLS - (int)strlen(hint) - 2, 0), A_NORMAL);
		terminal_field(hint, terminal_room(), A_DIM);
	}
}

void screen_draw(struct page *page)
{
	int y = 1;

	erase();
	draw_title(page);
	y += bars_draw(y, LINES / 3, page->view.l3);
	y += draw_paragraph(y, LINES / 3, sample_outage() ?: "");
	y += draw_notices(y, page);
	draw_rows(y, page);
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
		{ "Enter Esc",	  "step in, to parts, processes and threads, or back" },
		{ "t c",	  "cgroups: a tree with descendants, or each with its own tasks" },
		{ "< > r",	  "sort by the column to the left or right, or reverse" },
		{ "/",		  "filter by name or command; Enter keeps it and Esc drops it" },
		{ "l",		  "show one L3 after another, then all again" },
		{ "Space q",	  "refresh now; quit" },
		{ "[ ] { } ( )",  "in a replay, back and on: a refresh, ten minutes, all the way" },
		{ "v",		  "in a replay, on to the next time that there is a victim" },
		{ "", "" },
		{ "LLC LLC% L3",  "bytes in the L3 cache, as % of the L3s it is in, and those" },
		{ "TOTAL/s",	  "bytes a second between the L3 and memory" },
		{ "REMOTE/s",	  "the part of that which crosses to another NUMA node" },
		{ "victim",	  "has lost cache to the culprit, and now misses more" },
		{ "partly GROUP", "only some of its threads are confined to that resctrl group" },
		{ "1.2M-3.4M",	  "a range: the truth lies in between" },
		{ "~12M",	  "an estimate: the last line has its range" },
		{ "(ended)",	  "what tasks or cgroups that are no more have left" },
		{ "", "" },
		{ "A B C +",	  "in a bar: the workload with that letter, and all the others" },
		{ ". untracked",  "empty, cached before watching began, or not being watched" },
		{ "counters",	  "the hardware's (RMIDs) in use, of how many it has" },
	};

	erase();
	terminal_line(0);
	terminal_text("Keys and signs. Any key goes back.", A_BOLD);
	for (int i = 0; i < (int)ARRAY_SIZE(help) && i + 2 < LINES; i++) {
		terminal_line(i + 2);
		terminal_field(help[i][0], -14, A_BOLD);
		terminal_text(help[i][1], A_NORMAL);
	}
	refresh();
}
