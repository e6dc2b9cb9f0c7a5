/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Opening and closing an fd.
 */
#ifndef _CQM_OPEN_H
#define _CQM_OPEN_H

#include "event.h"

int cqm_event_check(struct perf_event *event);
void cqm_event_inherit(struct perf_event *event);
int cqm_event_open(struct cqm_event *ce, struct cqm_target *target);
void cqm_event_close(struct cqm_event *ce);

#endif /* _CQM_OPEN_H */
