// SPDX-License-Identifier: GPL-2.0
#include <stdio.h>
#include <string.h>

#include "presence.h"
#include "sample.h"

#define LONGEST_LIST	9

/* A cgroup that has only shared RMIDs surely holds nothing anywhere, and goes by its maxima. */
static s64 weight(const struct presence *presence, struct figure held)
{
	return held.fault ? 0 : presence->by_max ? held.max : held.min;
}

struct presence presence_of(const struct cgroup *cgroup, enum scope scope, int l3)
{
	int first = l3 == ALL_L3S ? 0 : l3, end = l3 == ALL_L3S ? pmu.nr_l3s : l3 + 1;
	struct presence presence = { .least = 1, .by_max = true };
	struct figure held[end];

	for (l3 = first; l3 < end; l3++) {
		held[l3] = sample_figure(cgroup, scope, l3, OCCUPANCY);
		presence.by_max &= held[l3].fault || !held[l3].min;
	}
	for (l3 = first; l3 < end; l3++)
		presence.least = max(presence.least, weight(&presence, held[l3]) / 10);
	for (l3 = first; l3 < end; l3++) {
		if (weight(&presence, held[l3]) >= presence.least) {
			figure_add(&presence.held, held[l3]);
			presence.size += pmu.l3s[l3].size;
		}
	}
	return presence;
}

bool presence_includes(const struct presence *presence, const struct cgroup *cgroup,
		       enum scope scope, int l3)
{
	return weight(presence, sample_figure(cgroup, scope, l3, OCCUPANCY)) >= presence->least;
}

const char *presence_text(char *to, const struct cgroup *cgroup, enum scope scope, int chosen)
{
	struct presence presence = presence_of(cgroup, scope, chosen);
	char *end = to, *run = to;
	int nr = 0, last = 0;

	for (int l3 = 0; l3 < pmu.nr_l3s && presence.size; l3++) {
		int id = pmu.l3s[l3].id;

		if ((chosen != ALL_L3S && chosen != l3) ||
		    !presence_includes(&presence, cgroup, scope, l3))
			continue;
		if (end - to <= LONGEST_LIST && nr && id == last + 1) {
			end = put_number(stpcpy(run, "-"), id);
		} else if (end - to <= LONGEST_LIST) {
			end = put_number(stpcpy(end, nr ? "," : ""), id);
			run = end;
		}
		last = id;
		nr++;
	}
	if (nr > 1 && nr == pmu.nr_l3s)
		return "all";
	if (end - to > LONGEST_LIST)
		stpcpy(put_number(to, nr), "x");
	return nr ? to : "-";
}
