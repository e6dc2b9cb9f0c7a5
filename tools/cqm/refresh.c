// SPDX-License-Identifier: GPL-2.0
#include "busiest.h"
#include "confinement.h"
#include "names.h"
#include "refresh.h"
#include "sample.h"
#include "tree.h"
#include "victims.h"
#include "workloads.h"

void refresh_all(bool details)
{
	pmu_update();
	tree_update();
	workloads_update();
	/* Before the sample, so that the first interval is not longer by this work */
	if (details && !tree.top->read_at)
		busiest_start();
	sample_take(details);
	names_update();
	victims_update();
	confinement_forget();
}
