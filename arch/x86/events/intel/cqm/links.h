/* SPDX-License-Identifier: GPL-2.0 */
/*
 * /sys/devices/intel_cqm, a folder of links to the PMU's files.
 */
#ifndef _CQM_LINKS_H
#define _CQM_LINKS_H

struct pmu;

int cqm_register_behind_links(struct pmu *pmu, const char *name);

#endif /* _CQM_LINKS_H */
