// SPDX-License-Identifier: GPL-2.0
#include <signal.h>
#include <stdlib.h>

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

void terminal_text(const char *text, attr_t attributes)
{
	const char *end = text_skip(text, terminal_room());

	attrset(attributes);
	if (end > text)
		mvaddnstr(line, column, text, end - text);
	column = *end ? COLS : column + text_width(text);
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

void terminal_cell(const char *text, int width, attr_t attributes)
{
	int end = min(column + abs(width), COLS), room = end - column, len = text_width(text);

	attrset(attributes);
	if (len <= room) {
		pad(width > 0 ? room - len : 0, attributes);
		terminal_text(text, attributes);
	} else if (width < 0 && room) {
		/* Names differ at both ends. A number that is cut would be another number. */
		const char *head = text_skip(text, room / 2);
		const char *tail = text_skip(text, len - (room - room / 2 - 1));

		mvaddnstr(line, column, text, head - text);
		column += len - text_width(head);
		terminal_text(text_is_utf8() ? "\u2026" : "~", attributes);
		if (text_width(tail) > end - column)
			tail = text_skip(tail, 2);
		terminal_text(tail, attributes);
	}
	pad(end - column, attributes);
}
