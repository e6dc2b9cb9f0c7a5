/* SPDX-License-Identifier: GPL-2.0 */
/*
 * A socket's memory controller, with one channel. It counts every line that is read
 * or written, whatever the RMID. Intel calls it the IMC and AMD the UMC.
 */
#ifndef EMULATOR_CONTROLLER_H
#define EMULATOR_CONTROLLER_H

#include <pthread.h>

#include "types.h"

#define NR_CONTROLLER_COUNTERS	4

#define MSR_UMC		0xc0010800	/* control and count, by turns */

/* Skylake's PCI functions: one says which socket a bus is in, and one has the counters. */
#define PCI_UBOX	0x2014
#define PCI_IMC		0x2042
#define UBOX_NODE_ID	0xc0
#define UBOX_NODE_MAP	0xd4
#define IMC_COUNT	0xa0
#define IMC_CONTROL	0xd8
#define IMC_BOX		0xf4

struct model;

struct controller_counter {
	u64 control;
	u64 count;
};

struct controller {
	pthread_mutex_t lock;
	struct model *model;
	unsigned int socket;
	u64 lines[2];	/* read, then written, when the counters were brought up to date */
	bool frozen;
	struct controller_counter counters[NR_CONTROLLER_COUNTERS];
};

void controller_init(struct controller *c, struct model *model, unsigned int socket);
void controller_reset(struct controller *c);

u32 imc_read(struct controller *c, u16 device, u32 offset);
void imc_write(struct controller *c, u16 device, u32 offset, u32 value);
u64 umc_read(struct controller *c, u32 msr);
void umc_write(struct controller *c, u32 msr, u64 value);

#endif
