/* SPDX-License-Identifier: MIT */
#ifndef VALIDATE_INTEL_CQM_H
#define VALIDATE_INTEL_CQM_H

#include <stdio.h>

/* Return the number of errors, which are described on @fp. */
int validate_intel_cqm(FILE *fp);

#endif
