/* SPDX-License-Identifier: GPL-2.0 */
#ifndef __PERF_TASK_GROUP_H
#define __PERF_TASK_GROUP_H

struct evlist;

int evlist__check_task_group_events(struct evlist *evlist);
int evlist__open_task_groups(struct evlist *evlist);
void evlist__close_task_groups(struct evlist *evlist);

#endif /* __PERF_TASK_GROUP_H */
