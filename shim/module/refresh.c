// SPDX-License-Identifier: GPL-2.0
/*
 * The worker that keeps the value of every fd fresh, for as long as any is open.
 */

#include "module.h"

/* With the timer's lateness and the round itself, a value is at most twice this old. */
#define REFRESH_INTERVAL	(HZ / 100)

DEFINE_MUTEX(cqm_fds_mutex);	/* see module.h */
LIST_HEAD(cqm_fds);

/* The rounds that have been finished. When this has grown by two, every value is fresh. */
unsigned long cqm_refreshes;

static void refresh_fn(struct work_struct *work)
{
	unsigned long began = jiffies;
	struct cqm_fd *fd;

	guard(mutex)(&cqm_fds_mutex);

	list_for_each_entry(fd, &cqm_fds, node) {
		if (!READ_ONCE(fd->failure))
			cqm_fd_refresh(fd);
		cond_resched();
	}

	/* A second pass, as a group's read goes by the verdicts on all its members. */
	list_for_each_entry(fd, &cqm_fds, node)
		cqm_fd_enforce(fd);
	WRITE_ONCE(cqm_refreshes, cqm_refreshes + 1);

	/* With thousands of fds, values get older rather than take over a CPU. */
	if (!list_empty(&cqm_fds))
		queue_delayed_work(cqm_wq, to_delayed_work(work),
				   max_t(unsigned long, REFRESH_INTERVAL, jiffies - began));
}

static DECLARE_DELAYED_WORK(refresh_work, refresh_fn);

/* @fd is new. It has a value at once, as a kept cgroup may hold lines already. */
void cqm_refresh_add(struct cqm_fd *fd)
{
	guard(mutex)(&cqm_fds_mutex);

	list_add_tail(&fd->node, &cqm_fds);
	cqm_fd_refresh(fd);
	queue_delayed_work(cqm_wq, &refresh_work, REFRESH_INTERVAL);
}

void cqm_refresh_exit(void)
{
	cancel_delayed_work_sync(&refresh_work);
}
