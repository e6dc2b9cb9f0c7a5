/* SPDX-License-Identifier: GPL-2.0 */
/* The PMU's directory in sysfs. */
#ifndef CQM_PMU_H
#define CQM_PMU_H

#include <stdbool.h>
#include <stdint.h>

#define PMU_DIR	"/sys/devices/intel_cqm"

enum { OCCUPANCY = 1, TOTAL_BYTES, LOCAL_BYTES, OCCUPANCY_MIN, OCCUPANCY_MAX };

bool pmu_present(void);
int pmu_type(void);
const char *event_name(int event);
bool pmu_has(int event);
/* The number in caps/@name. */
int64_t pmu_cap(const char *name);
/* The RMIDs that one L3 has for us while resctrl has only its default group. */
int pmu_budget(void);

struct pmu_status {
	int open, exhausted;		/* monitors */
	int used, draining, free;	/* RMIDs */
	int64_t handovers;		/* times that an RMID has changed hands */
	int64_t unowned;		/* bytes of occupancy that are charged to nobody */
};

/* The status file, with the RMIDs of the L3 with id @l3, or of ALL_L3S. */
struct pmu_status pmu_status(int l3);

#endif
