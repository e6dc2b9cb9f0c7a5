// SPDX-License-Identifier: GPL-2.0
/* Each L3 tallies its own transfers, and a controller adds them up when it is accessed. */
#include <string.h>

#include "model.h"

#define COUNT_MASK	GENMASK(47, 0)

#define IMC_ENABLE	BIT(22)
#define IMC_EVENT_CAS	0x04
#define BOX_RESET	GENMASK(1, 0)
#define BOX_FREEZE	BIT(8)

#define UMC_ENABLE	BIT(31)
#define UMC_EVENT_CAS	0x0a

void controller_init(struct controller *c, struct model *model, unsigned int socket)
{
	pthread_mutex_init(&c->lock, NULL);
	c->model = model;
	c->socket = socket;
}

void controller_reset(struct controller *c)
{
	memset(c->counters, 0, sizeof(c->counters));
	c->frozen = false;
}

static u64 lines_moved(struct controller *c, bool written)
{
	const struct machine *m = &c->model->machine;
	u64 samples = 0;

	for (unsigned int node = 0; node < nr_nodes(m); node++)
		for (unsigned int l3 = 0; l3 < nr_l3s(m); l3++)
			if (node / m->shape.clusters == c->socket)
				samples += READ_ONCE(c->model->l3s[l3].transfers[node][written]);
	return samples * (SAMPLE_SIZE / LINE_SIZE);
}

/* A CAS is the command that moves one line. */
static bool selects(const struct machine *m, u64 control, bool written)
{
	if (m->amd)
		return (control & UMC_ENABLE) && field(control, 7, 0) == UMC_EVENT_CAS &&
		       field(control, 9, 8) != (written ? 1 : 2);
	return (control & IMC_ENABLE) && field(control, 7, 0) == IMC_EVENT_CAS &&
	       (field(control, 15, 8) & (written ? 0x0c : 0x03));
}

static void lock_and_catch_up(struct controller *c)
{
	pthread_mutex_lock(&c->lock);
	for (int written = 0; written < 2; written++) {
		u64 now = lines_moved(c, written);

		for (int i = 0; i < NR_CONTROLLER_COUNTERS && !c->frozen; i++)
			if (selects(&c->model->machine, c->counters[i].control, written))
				c->counters[i].count += now - c->lines[written];
		c->lines[written] = now;
	}
}

u32 imc_read(struct controller *c, u16 device, u32 offset)
{
	u32 value = 0;

	/* The map has three bits for each socket's node id. */
	if (device == PCI_UBOX)
		return offset == UBOX_NODE_ID ? c->socket : offset == UBOX_NODE_MAP ? 076543210 : 0;

	lock_and_catch_up(c);
	if (in_range(offset, IMC_COUNT, 8 * NR_CONTROLLER_COUNTERS))
		value = (c->counters[(offset - IMC_COUNT) / 8].count & COUNT_MASK) >>
			offset % 8 * 8;
	else if (in_range(offset, IMC_CONTROL, 4 * NR_CONTROLLER_COUNTERS))
		value = c->counters[(offset - IMC_CONTROL) / 4].control;
	else if (offset == IMC_BOX)
		value = c->frozen ? BOX_FREEZE : 0;
	pthread_mutex_unlock(&c->lock);
	return value;
}

void imc_write(struct controller *c, u16 device, u32 offset, u32 value)
{
	if (device != PCI_IMC)
		return;

	lock_and_catch_up(c);
	if (in_range(offset, IMC_CONTROL, 4 * NR_CONTROLLER_COUNTERS))
		c->counters[(offset - IMC_CONTROL) / 4].control = value;
	if (offset == IMC_BOX && (value & BOX_RESET))
		controller_reset(c);
	if (offset == IMC_BOX)
		c->frozen = value & BOX_FREEZE;
	pthread_mutex_unlock(&c->lock);
}

u64 umc_read(struct controller *c, u32 msr)
{
	struct controller_counter *counter = &c->counters[(msr - MSR_UMC) / 2];
	u64 value;

	lock_and_catch_up(c);
	value = msr & 1 ? counter->count & COUNT_MASK : counter->control;
	pthread_mutex_unlock(&c->lock);
	return value;
}

void umc_write(struct controller *c, u32 msr, u64 value)
{
	struct controller_counter *counter = &c->counters[(msr - MSR_UMC) / 2];

	lock_and_catch_up(c);
	*(msr & 1 ? &counter->count : &counter->control) = value;
	pthread_mutex_unlock(&c->lock);
}
