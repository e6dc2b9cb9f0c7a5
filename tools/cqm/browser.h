/* SPDX-License-Identifier: GPL-2.0 */
/* The interactive mode: where the user is, and what the keys do. */
#ifndef CQMTOP_BROWSER_H
#define CQMTOP_BROWSER_H

#include "options.h"

/* Returns when the user quits, with the terminal restored. */
void browse(const struct options *options);

#endif
