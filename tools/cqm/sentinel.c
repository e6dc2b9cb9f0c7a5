// SPDX-License-Identifier: GPL-2.0
/*
 * poll() reports a hang-up on an event that has lost its task, but also on any that
 * is not mapped. Inherited events cannot be mapped, so this is an event of its own.
 */
#include <poll.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <linux/perf_event.h>

#include "sentinel.h"

bool sentinel_post(struct sentinel *sentinel, pid_t tid)
{
	struct perf_event_attr attr = {
		.type = PERF_TYPE_SOFTWARE, .size = PERF_ATTR_SIZE_VER1,
		.config = PERF_COUNT_SW_DUMMY, .disabled = 1,
	};
	int fd = syscall(SYS_perf_event_open, &attr, tid, -1, -1, 0);
	void *page;

	if (fd < 0)
		return false;
	page = mmap(NULL, getpagesize(), PROT_READ, MAP_SHARED, fd, 0);
	if (page == MAP_FAILED) {
		close(fd);
		return false;
	}
	*sentinel = (struct sentinel){ fd, page };
	return true;
}

bool sentinel_fell(const struct sentinel *sentinel)
{
	struct pollfd event = { .fd = sentinel->fd };

	return sentinel->page && poll(&event, 1, 0) > 0;
}

void sentinel_remove(struct sentinel *sentinel)
{
	if (sentinel->page) {
		munmap(sentinel->page, getpagesize());
		close(sentinel->fd);
	}
	*sentinel = (struct sentinel){};
}
