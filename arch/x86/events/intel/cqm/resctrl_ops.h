/* SPDX-License-Identifier: GPL-2.0 */
/*
 * What resctrl calls.
 */
#ifndef _CQM_RESCTRL_OPS_H
#define _CQM_RESCTRL_OPS_H

#include <linux/resctrl_client.h>

extern const struct resctrl_client cqm_resctrl_client;

#endif /* _CQM_RESCTRL_OPS_H */
