/* SPDX-License-Identifier: GPL-2.0 */
/* The text of headings and fields, which the screen and the plain table share. */
#ifndef CQMTOP_COLUMNS_H
#define CQMTOP_COLUMNS_H

#include "rows.h"

struct column_names {
	const char *key;	/* for --sort; NULL if the column has no order */
	const char *heading;
};

extern const struct column_names columns[NR_COLUMNS];

/*
 * The field of any column but the name and the history. The text may be put in
 * @buffer, which must have FIGURE_SIZE bytes. A task's row is a part of @whole.
 */
const char *field_text(char *buffer, const struct row *row, const struct row *whole,
		       enum column column, int l3);

#define SUMMARY_SIZE	256

/* An L3's bandwidth, its RMIDs and the part of it that is in no row, in one line */
char *l3_summary(char *to, int l3);

/*
 * Choose the L3s that get a line, of at most @room lines, and put them in @shown, which
 * has room for all. Returns their number. If that leaves some out, @others gets their line.
 */
int l3s_choose(int *shown, int room, int l3, char *others);

/* "12:00:05", when the sample was taken; in a replay with the date */
const char *time_of_day(void);

#endif
