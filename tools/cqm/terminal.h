/* SPDX-License-Identifier: GPL-2.0 */
/* Taking over the terminal with ncurses, and giving it back whatever happens. */
#ifndef CQMTOP_TERMINAL_H
#define CQMTOP_TERMINAL_H

#define NCURSES_WIDECHAR 1
#include <curses.h>

/* Dies if ncurses does not know the terminal. */
void terminal_open(void);
void terminal_close(void);

/* The @nth of a few colours, round and round; plain where there are none */
attr_t terminal_colour(int nth);

/*
 * Draw @text in @width columns from the cursor on, or what fits of it. A negative
 * @width aligns it to the left, as in printf(). Nothing runs into the next line.
 */
void terminal_field(const char *text, int width, attr_t attributes);
/*
 * A name aligned to the left. If it has to be cut, the part from byte @telling on,
 * which tells it from the other names, stays in view.
 */
void terminal_name(const char *text, size_t telling, int width, attr_t attributes);
/* Draw @text in as many columns as it takes. */
void terminal_text(const char *text, attr_t attributes);
/* Start to draw line @y. */
void terminal_line(int y);
/* The columns that are left in this line */
int terminal_room(void);

#endif
