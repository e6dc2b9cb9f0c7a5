/* SPDX-License-Identifier: GPL-2.0 */
/*
 * CPU hotplug and system sleep.
 */
#ifndef _CQM_HOTPLUG_H
#define _CQM_HOTPLUG_H

#include "machine/domain.h"

int cqm_hotplug_init(void);

#endif /* _CQM_HOTPLUG_H */
