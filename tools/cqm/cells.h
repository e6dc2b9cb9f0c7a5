/* SPDX-License-Identifier: GPL-2.0 */
/* The text of headings and cells, which the screen and the plain table share. */
#ifndef CQMTOP_CELLS_H
#define CQMTOP_CELLS_H

#include "rows.h"

struct column_text {
	const char *key;	/* for --sort */
	const char *heading;
};

extern const struct column_text columns[NR_COLUMNS];

/*
 * The cell of any column but the name and the history. The text may be put in
 * @buffer, which must have FIGURE_SIZE bytes.
 */
const char *cell_text(char *buffer, const struct row *row, enum column column, int l3);

#define SUMMARY_SIZE	256

/* An L3's bandwidth, its RMIDs and the part of it that is in no row, in one line */
char *l3_summary(char *to, int l3);

/* "12:00:05", when the sample was taken */
const char *time_of_day(void);

#endif
