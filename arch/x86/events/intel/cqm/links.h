/* SPDX-License-Identifier: GPL-2.0 */
/*
 * /sys/devices/intel_cqm, a folder of links to the PMU's files.
 */
#ifndef _CQM_LINKS_H
#define _CQM_LINKS_H

struct pmu;

int cqm_link_files(struct pmu *pmu);

#endif /* _CQM_LINKS_H */
