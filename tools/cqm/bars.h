/* SPDX-License-Identifier: GPL-2.0 */
/* The screen's line for each L3, with a bar of who fills it. */
#ifndef CQMTOP_BARS_H
#define CQMTOP_BARS_H

#include "terminal.h"

/* Give a letter to the workloads that hold most. They keep it while they do. */
void bars_choose_letters(void);
attr_t bars_colour(char letter);

/* Draw one L3 or ALL_L3S from line @y on, in at most @room lines. Returns the lines taken. */
int bars_draw(int y, int room, int l3);

#endif
