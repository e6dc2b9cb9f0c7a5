/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The resctrl file system. A group is named by its path under the mount point:
 * DEFAULT_GROUP, "a" or "a/mon_groups/m". Every failure is returned as -errno.
 */
#ifndef CQM_RESCTRL_H
#define CQM_RESCTRL_H

#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

#include "event.h"

#define RESCTRL_DIR	"/sys/fs/resctrl"
#define DEFAULT_GROUP	"."

bool resctrl_mounted(void);
/* @options may be NULL. */
int resctrl_mount(const char *options);
/* This removes every group. It is not lazy, so an open file gives -EBUSY. */
int resctrl_umount(void);

int resctrl_mkdir(const char *group);
int resctrl_rmdir(const char *group);
int resctrl_rename(const char *from, const char *to);
/* A new fd of the directory, or of a file in it. */
int resctrl_open(const char *group);

/* Move a thread to @group, by way of the control group that holds it. */
int resctrl_enter(const char *group, pid_t tid);
bool resctrl_has_task(const char *group, pid_t tid);
/* Give @cpu to @group, and to the control group that holds it. */
int resctrl_add_cpu(const char *group, int cpu);

/* A file under mon_data, by path. "Unavailable" is -ENODATA, "Error" is -EIO. */
int64_t resctrl_read(const char *group, const char *domain, int event);
/*
 * @event for the L3 with id @l3, or summed over ALL_L3S. Asks twice, because
 * the first read of an AMD counter is unavailable, and takes a counter that
 * has not started for 0.
 */
int64_t resctrl_value(const char *group, int l3, int event);

/* These open task-group events, and leave no file open in resctrl. */
int open_group(uint64_t config, const char *group, int cpu);
int events_open_group(struct events *events, uint64_t config, const char *group);

#endif
