/* SPDX-License-Identifier: GPL-2.0 */
/* The L3s where a row is: those in which it holds at least a tenth of its most in any. */
#ifndef CQMTOP_PRESENCE_H
#define CQMTOP_PRESENCE_H

#include "cgroup.h"

struct presence {
	struct figure held;	/* in those L3s */
	s64 size;		/* of those L3s; 0 if it holds nothing */
	s64 least;		/* what it must hold in an L3 to be there */
	bool by_max;
};

/* Among ALL_L3S, or in just one */
struct presence presence_of(const struct cgroup *cgroup, enum scope scope, int l3);
bool presence_includes(const struct presence *presence, const struct cgroup *cgroup,
		       enum scope scope, int l3);

/* Their ids as "4", "0-2,8" or "all", or their number as "9x". @to has FIGURE_SIZE bytes. */
const char *presence_text(char *to, const struct cgroup *cgroup, enum scope scope, int l3);

#endif
