/* SPDX-License-Identifier: GPL-2.0 */
/* The PMU's directory in sysfs. */
#ifndef CQM_PMU_H
#define CQM_PMU_H

#include <stdbool.h>
#include <stdint.h>

#define PMU_DIR	"/sys/devices/intel_cqm"

enum {
	OCCUPANCY = 1, TOTAL_BYTES, LOCAL_BYTES, OCCUPANCY_MIN, OCCUPANCY_MAX, TOTAL_MIN, TOTAL_MAX,
	LAST_EVENT = TOTAL_MAX
};

/* The plain event that @event is a bound of, or else @event itself */
static inline int counter_of(int event)
{
	return event >= TOTAL_MIN ? TOTAL_BYTES : event >= OCCUPANCY_MIN ? OCCUPANCY : event;
}

bool pmu_present(void);
int pmu_type(void);
const char *event_name(int event);
bool pmu_has(int event);
/* The number in caps/@name. */
int64_t pmu_cap(const char *name);
/* The RMIDs that one L3 has for us while resctrl has only its default group. */
int pmu_budget(void);

/* Is the driver the module for unpatched kernels? harness.h lists what that lacks. */
bool pmu_is_module(void);
/* The module works in the background. Wait until it has caught up with the present. */
void pmu_catch_up(void);
/* What event_read() returns for an event that has failed with @error */
int pmu_failure(int error);

struct pmu_status {
	int open;			/* monitors */
	int used, draining, free;	/* RMIDs */
	int64_t handovers;		/* times that an RMID changed its key or was renewed */
	int64_t unowned;		/* bytes of occupancy that are in no minimum */
};

/* The status file, with the RMIDs of the L3 with id @l3, or of ALL_L3S. */
struct pmu_status pmu_status(int l3);

#endif
