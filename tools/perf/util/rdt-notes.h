/* SPDX-License-Identifier: GPL-2.0 */
#ifndef __PERF_RDT_NOTES_H
#define __PERF_RDT_NOTES_H

#include "stat.h"

struct evlist;
struct target;

void evlist__note_rdt_limits(struct evlist *evlist, struct target *target, stat_note_t note);

#endif /* __PERF_RDT_NOTES_H */
