/* SPDX-License-Identifier: GPL-2.0 */
/* Waiting for the next refresh, a key or the signal to stop. */
#ifndef CQMTOP_WAIT_H
#define CQMTOP_WAIT_H

#include "util.h"

enum woken { WOKEN_BY_TIME, WOKEN_BY_TERMINAL, WOKEN_TO_STOP };

/* From here on a signal to stop lets the refresh finish, so that no output is cut short. */
void wait_init(bool terminal);
/* @deadline is by now_ns(). The terminal wakes with a key or a new size. */
enum woken wait_until(s64 deadline);

/* When the refresh after the one that was due at @due is */
s64 next_refresh(s64 due, s64 delay);

#endif
