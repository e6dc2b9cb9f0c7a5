// SPDX-License-Identifier: GPL-2.0
#include <string.h>

#include "tree.h"
#include "workloads.h"

static void join(struct cgroup *cgroup, struct cgroup *parent)
{
	struct cgroup *above = parent ? parent->workload : NULL, *child;

	if (!cgroup->layout.name)
		cgroup->layout = layout_of(cgroup->path);
	cgroup->workload = parent && cgroup->layout.top <= strlen(parent->path) ? above : cgroup;
	cgroup->nr_members = 0;
	cgroup->nr_nested = 0;
	append(cgroup->workload->members, cgroup->workload->nr_members) = cgroup;
	if (above && above != cgroup->workload)
		append(above->nested, above->nr_nested) = cgroup;

	for_each_child(child, cgroup)
		join(child, cgroup);

	/* End the lists, without counting the ends. */
	append(cgroup->members, cgroup->nr_members) = NULL;
	append(cgroup->nested, cgroup->nr_nested) = NULL;
	cgroup->nr_members--;
	cgroup->nr_nested--;
}

void workloads_update(void)
{
	if (tree.reshaped)
		join(tree.top, NULL);
	tree.reshaped = false;
}
