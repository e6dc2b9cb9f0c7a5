/* SPDX-License-Identifier: GPL-2.0 */
/* What the user has chosen to see. */
#ifndef CQMTOP_VIEW_H
#define CQMTOP_VIEW_H

#include "cgroup.h"

/* In the order of the screen */
enum column {
	COLUMN_LLC,
	COLUMN_SHARE,
	COLUMN_WHERE,
	COLUMN_TOTAL,
	COLUMN_REMOTE,
	COLUMN_HISTORY,
	COLUMN_CPU,
	COLUMN_NAME,
	COLUMN_NOTE,
	COLUMN_COMMAND,
	COLUMN_RESCTRL,
	NR_COLUMNS
};

struct view {
	enum scope scope;	/* WITH_DESCENDANTS is shown as a tree */
	enum column sort;
	bool reverse;
	int l3;		/* an index, or ALL_L3S */
	char filter[256];
};

#endif
