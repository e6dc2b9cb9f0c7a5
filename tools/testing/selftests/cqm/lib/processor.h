/* SPDX-License-Identifier: GPL-2.0 */
/* CPU hotplug and MSRs. */
#ifndef CQM_PROCESSOR_H
#define CQM_PROCESSOR_H

#include <stdbool.h>
#include <stdint.h>

struct worker;

bool cpu_can_unplug(int cpu);
/* These return 0 or -errno. @l3 is an id, or ALL_L3S to bring all of topo() back. */
int cpu_set_online(int cpu, bool online);
int l3_set_online(int l3, bool online);

#define MSR_IA32_PQR_ASSOC	0xc8f

bool msr_present(void);
uint64_t msr_read(int cpu, uint32_t msr);
void msr_write(int cpu, uint32_t msr, uint64_t value);

/* The halves of PQR_ASSOC, as a pinned worker finds it when it runs. */
uint32_t worker_rmid(struct worker *w);
uint32_t worker_closid(struct worker *w);

#endif
