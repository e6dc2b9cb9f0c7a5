// SPDX-License-Identifier: GPL-2.0
#include <ctype.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <wchar.h>

#include "terminal.h"
#include "text.h"
#include "util.h"

static const short colours[] = {
	COLOR_RED, COLOR_GREEN, COLOR_YELLOW, COLOR_BLUE, COLOR_MAGENTA, COLOR_CYAN,
};

/* ncurses itself sees to Ctrl-Z, and wait.c to the polite ways to stop. */
static const int fatal_signals[] = {
	SIGQUIT, SIGILL, SIGABRT, SIGBUS, SIGFPE, SIGSEGV, SIGUSR1, SIGUSR2, SIGALRM, SIGXCPU,
};

static bool coloured;
static int line, column;

static void on_fatal_signal(int number)
{
	terminal_close();
	raise(number);
}

void terminal_open(void)
{
	struct sigaction action = { .sa_handler = on_fatal_signal, .sa_flags = SA_RESETHAND };
	const char *no_colour = getenv("NO_COLOR");

	if (!newterm(NULL, stdout, stdin))
		die("the terminal type '%s' is unknown; set TERM to another, or use --batch",
		    getenv("TERM"));
	before_dying = terminal_close;
	for (size_t i = 0; i < ARRAY_SIZE(fatal_signals); i++)
		sigaction(fatal_signals[i], &action, NULL);

	cbreak();
	noecho();
	nodelay(stdscr, true);
	keypad(stdscr, true);
	set_escdelay(50);
	curs_set(0);
	leaveok(stdscr, true);

	coloured = has_colors() && !(no_colour && *no_colour);
	if (coloured) {
		start_color();
		use_default_colors();
		for (size_t i = 0; i < ARRAY_SIZE(colours); i++)
			init_pair(i + 1, colours[i], -1);
	}
}

void terminal_close(void)
{
	endwin();
}

attr_t terminal_colour(int nth)
{
	return coloured ? COLOR_PAIR(nth % ARRAY_SIZE(colours) + 1) : A_NORMAL;
}

void terminal_line(int y)
{
	line = y;
	column = 0;
}

int terminal_room(void)
{
	return COLS - column;
}

/* Glyph by glyph, as ncurses takes ten times as long to decode a string itself. */
void terminal_text(const char *text, attr_t attributes)
{
	cchar_t glyphs[64];

	while (*text && column < COLS) {
		int nr = 0, start = column;

		while (*text && nr < (int)ARRAY_SIZE(glyphs)) {
			wchar_t c;
			int width = text_next(&text, &c);

			column = min(column + width, COLS + 1);
			if (column > COLS)
				break;
			if (width)
				glyphs[nr++] = (cchar_t){ .attr = attributes, .chars = { c } };
			else if (nr && wcsnlen(glyphs[nr - 1].chars, CCHARW_MAX) < CCHARW_MAX)
				glyphs[nr - 1].chars[wcslen(glyphs[nr - 1].chars)] = c;
		}
		if (nr)
			mvadd_wchnstr(line, start, glyphs, nr);
		column = min(column, COLS);
	}
}

static void pad(int spaces, attr_t attributes)
{
	spaces = min(spaces, terminal_room());
	if (spaces <= 0)
		return;
	/* The screen starts out blank. */
	if (attributes)
		mvhline(line, column, ' ' | attributes, spaces);
	column += spaces;
}

/* The first @head columns, a mark for what is left out, and the last @tail columns */
static void draw_ends(const char *text, int head, int tail, attr_t attributes)
{
	char *start = need(strndup(text, text_skip(text, head) - text));
	const char *end = text_skip(text, text_width(text) - tail);

	/* The cut fell inside a wide character. */
	if (text_width(end) > tail)
		end = text_skip(end, 2);
	terminal_text(start, attributes);
	terminal_text(text_is_utf8() ? "\u2026" : "~", attributes);
	terminal_text(end, attributes);
	free(start);
}

/* A path says most at its two ends, and any other text at its start. */
static void draw_cut(const char *text, int room, attr_t attributes)
{
	int tail = *text == '/' ? (room - 1) / 2 : 0;

	draw_ends(text, room - 1 - tail, tail, attributes);
}

void terminal_name(const char *text, size_t telling, int width, attr_t attributes)
{
	int end = min(column + width, COLS), room = end - column, len = text_width(text);
	int tail = (room - 1) / 2, head = room - 1 - tail;
	const char *from = text + telling;

	while (from > text && (*from & 0xc0) == 0x80)
		from--;
	if (len <= room || room < 8) {
		terminal_field(text, -width, attributes);
		return;
	}
	if (text_width(from) <= tail || len - text_width(from) < head) {
		draw_ends(text, head, tail, attributes);
	} else {
		/* From the start of its word, if that is near */
		for (int back = 0; back < room / 4 && isalnum((unsigned char)from[-1]); back++)
			from--;
		head = max(room / 4, room - 1 - text_width(from));
		draw_ends(text, head, 0, attributes);
		terminal_field(from, column - end, attributes);
	}
	pad(end - column, attributes);
}

void terminal_field(const char *text, int width, attr_t attributes)
{
	int end = min(column + abs(width), COLS), room = end - column, len = text_width(text);

	/* What is aligned to the right is a number, and cut it would be another number. */
	if (len <= room) {
		pad(width > 0 ? room - len : 0, attributes);
		terminal_text(text, attributes);
	} else if (width < 0 && room) {
		draw_cut(text, room, attributes);
	}
	pad(end - column, attributes);
}
