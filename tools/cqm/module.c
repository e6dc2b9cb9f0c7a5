// SPDX-License-Identifier: GPL-2.0
#include <errno.h>
#include <fcntl.h>
#include <stdint.h>
#include <sys/ioctl.h>

#include "module.h"

#define DEVICE	"/dev/intel_cqm"

/* The module is no part of a kernel tree, so its device.h cannot be included. */
struct cqm_stat_request {
	__s32	cgroup;
	__u32	size;
	__u64	text;
};

#define CQM_IOC_WATCH_SUBTREE	_IO(0xcd, 1)
#define CQM_IOC_STAT		_IOW(0xcd, 2, struct cqm_stat_request)

static int device, top_dir;
/* Why nothing is being counted, as an errno, or 0 */
static int stopped;

static bool watch(void)
{
	stopped = ioctl(device, CQM_IOC_WATCH_SUBTREE, top_dir) ? errno : 0;
	return !stopped;
}

bool module_watch_subtree(int dir)
{
	device = open(DEVICE, O_RDONLY);
	if (device < 0)
		die("cannot open " DEVICE ": %m; %s",
		    "a container needs --device " DEVICE ", and a pod privileged: true");
	top_dir = dir;
	return watch() || module_has_given_way();
}

bool module_resume(void)
{
	return stopped && watch();
}

bool module_has_given_way(void)
{
	return stopped == EBUSY;
}

ssize_t module_read_stat(int dir, char *text, size_t size)
{
	struct cqm_stat_request request = { dir, size, (uintptr_t)text };
	int len;

	if (stopped) {
		errno = stopped;
		return -1;
	}
	len = ioctl(device, CQM_IOC_STAT, &request);
	if (len < 0 && errno == EBUSY)
		stopped = EBUSY;
	return len;
}
