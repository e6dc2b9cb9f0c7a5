/* SPDX-License-Identifier: GPL-2.0 */
/* The command line. */
#ifndef CQMTOP_OPTIONS_H
#define CQMTOP_OPTIONS_H

#include "view.h"

enum format { FORMAT_NONE, FORMAT_SCREEN, FORMAT_TABLE, FORMAT_JSON };

struct options {
	const char *cgroup;	/* or NULL for all */
	enum format format;	/* of standard output */
	/* NULL if not given */
	const char *prometheus, *listen, *record, *replay;
	s64 record_size;
	long count;		/* of refreshes; 0 is no end */
	s64 delay;		/* nanoseconds */
	int depth;
	struct view view;
	bool sort_given;
	int l3_id;		/* or ALL_L3S */
};

/* Exits after --help, and dies on a mistake. */
void options_parse(struct options *options, int argc, char **argv);
/* Settle what depends on the PMU. */
void options_fit_to_pmu(struct options *options);

#endif
