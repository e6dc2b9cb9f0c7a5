/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Which RMIDs have bandwidth counters in AMD's mbm_event mode. Needs the table's lock.
 */
#ifndef _CQM_ASSIGNED_H
#define _CQM_ASSIGNED_H

#include "key.h"

/**
 * struct cqm_counter - An assignable bandwidth counter: see assigned.c
 * @rmid:	what it counts for
 * @evt:	what it counts, or zero for nothing
 * @resctrl:	resctrl has assigned it to a group
 * @unbound:	the hardware has yet to be told
 */
struct cqm_counter {
	u16	rmid;
	u8	evt;
	bool	resctrl;
	bool	unbound;
};

/* A table's assignable counters. reassign.c moves them, and the caller sets the mode. */
struct cqm_assigned {
	unsigned int		max;		/* the size of @counters */
	unsigned int		nr;		/* @max in mbm_event mode, and otherwise zero */
	struct cqm_counter	*counters;	/* indexed by id */
};

int cqm_counter_find(struct cqm_table *t, u32 rmid, u32 evt);
void cqm_counter_bind(struct cqm_table *t, unsigned int id, u32 rmid, u32 evt);
bool cqm_counter_is_free(struct cqm_table *t, unsigned int id);
unsigned int cqm_uncounted_events(struct cqm_table *t, u32 rmid);
unsigned int cqm_counters_room(struct cqm_table *t);
unsigned int cqm_counters_budget(struct cqm_table *t);
bool cqm_counters_attach(struct cqm_table *t, u32 rmid);
void cqm_counters_detach(struct cqm_table *t, u32 rmid);

#endif /* _CQM_ASSIGNED_H */
