/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Processors, and modes of them, whose counts are known to be wrong.
 */
#ifndef _CQM_QUIRKS_H
#define _CQM_QUIRKS_H

#include <linux/types.h>

bool cqm_cpu_is_clustered_wrongly(unsigned int cpu);
bool cqm_clustering_is_unknown(void);
void cqm_log_errata(void);

#endif /* _CQM_QUIRKS_H */
