/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Which monitor and which set an fd belongs to. Needs cqm_mutex, and joining
 * resctrl_lend_lock() too.
 */
#ifndef _CQM_SET_H
#define _CQM_SET_H

#include "event.h"

int cqm_set_join(struct cqm_event *ce, const struct cqm_target *target);
void cqm_set_leave(struct cqm_event *ce);

#endif /* _CQM_SET_H */
