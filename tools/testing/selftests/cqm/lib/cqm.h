/* SPDX-License-Identifier: GPL-2.0 */
/* The whole library. */
#ifndef CQM_CQM_H
#define CQM_CQM_H

#include "cgroup.h"
#include "event.h"
#include "klog.h"
#include "machine.h"
#include "memory.h"
#include "pmu.h"
#include "target.h"
#include "tolerance.h"
#include "topology.h"
#include "util.h"
#include "worker.h"

#endif
