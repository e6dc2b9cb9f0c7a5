/* SPDX-License-Identifier: GPL-2.0 WITH Linux-syscall-note */
/*
 * /dev/intel_cqm. A module can add no cgroup files, so this stands in for
 * perf_event.cqm_subtree and perf_event.cqm_stat. Each call needs CAP_PERFMON.
 */
#ifndef _CQM_DEVICE_H
#define _CQM_DEVICE_H

#include <linux/ioctl.h>
#include <linux/types.h>

/**
 * struct cqm_stat_request - For CQM_IOC_STAT
 * @cgroup:	an fd of the cgroup's directory, which may be O_PATH
 * @size:	of @text
 * @text:	the address of a buffer
 */
struct cqm_stat_request {
	__s32	cgroup;
	__u32	size;
	__u64	text;
};

/*
 * The argument is an fd of a cgroup's directory. Keep that cgroup and all below it
 * monitored, in place of what this open file kept before, until the file is closed.
 * EBUSY while resctrl monitors.
 */
#define CQM_IOC_WATCH_SUBTREE	_IO(0xcd, 1)

/*
 * Get the text that perf_event.cqm_stat would have, with that file's errnos. Returns its
 * length, and adds no NUL. EOVERFLOW if it does not fit. Once the module has given way to
 * resctrl this gives EBUSY, until CQM_IOC_WATCH_SUBTREE has started the counts again.
 */
#define CQM_IOC_STAT		_IOW(0xcd, 2, struct cqm_stat_request)

#endif /* _CQM_DEVICE_H */
