/* SPDX-License-Identifier: GPL-2.0 */
/* Drawing the screen. */
#ifndef CQMTOP_SCREEN_H
#define CQMTOP_SCREEN_H

#include "rows.h"

/* The first level shows workloads or cgroups, as its view says. */
enum level { CGROUPS, PARTS, PROCESSES, THREADS, NR_LEVELS };

struct page {
	enum level level;
	struct view view;
	struct rows rows;
	struct row whole;	/* below CGROUPS: the row that was entered */
	struct row cgroup;	/* and the last such row that is a cgroup's */
	const char *message;	/* for the last line, until the next key */
	int selected;
	bool typing;		/* the filter */

	/* screen_draw() keeps these. */
	int first, height;	/* of the rows that are on the screen */
	int widths[NR_COLUMNS];
};

void screen_draw(struct page *page);
/* Let the columns be as narrow as the next drawing allows. */
void screen_let_shrink(struct page *page);
void screen_draw_help(void);

#endif
