/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Events whose count goes into another event's samples.
 */
#ifndef _CQM_SAMPLE_H
#define _CQM_SAMPLE_H

#include "event.h"

void cqm_sample_start(struct perf_event *event);
void cqm_sample_stop(struct cqm_event *ce);

#endif /* _CQM_SAMPLE_H */
