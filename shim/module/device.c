// SPDX-License-Identifier: GPL-2.0
/*
 * /dev/intel_cqm, which device.h describes.
 */

#include <linux/miscdevice.h>
#include <linux/module.h>
#include <linux/pm_domain.h>
#include <linux/seq_file.h>
#include <linux/uaccess.h>

#include "device.h"
#include "event/kept.h"
#include "event/stat.h"
#include "module.h"

/* More than the lines of the most L3s that a machine has */
#define MAX_STAT_SIZE	SZ_128K

/**
 * struct watcher - An open file. Changed under resctrl_lend_lock().
 * @node:	in the list of those that have a @subtree
 * @subtree:	the cgroup that it keeps, or NULL. It holds that and the probes.
 * @gave_way:	it has lost its subtree to resctrl
 */
struct watcher {
	struct list_head		node;
	struct cgroup_subsys_state	*subtree;
	bool				gave_way;
};

static LIST_HEAD(watchers);

static void stop_watching(struct watcher *watcher)
{
	if (!watcher->subtree)
		return;

	scoped_guard(mutex, &cqm_mutex)
		cqm_subtree_release(watcher->subtree);
	css_put(watcher->subtree);
	watcher->subtree = NULL;
	list_del(&watcher->node);
	cqm_probes_put();
}

/* Let go of the monitors that have failed, so that they can start afresh. */
void cqm_device_give_way(void)
{
	struct watcher *watcher, *next;

	list_for_each_entry_safe(watcher, next, &watchers, node) {
		WRITE_ONCE(watcher->gave_way, true);
		stop_watching(watcher);
	}
}

static int watch_locked(struct watcher *watcher, struct cgroup_subsys_state *css)
{
	int err = cqm_cgroup_make_known(css);

	scoped_guard(mutex, &cqm_mutex)
		err = err ?: cqm_subtree_hold(css);
	if (err)
		return err;

	stop_watching(watcher);
	css_get(css);
	cqm_probes_get_again();
	watcher->subtree = css;
	WRITE_ONCE(watcher->gave_way, false);
	list_add(&watcher->node, &watchers);

	return 0;
}

static int watch_subtree(struct watcher *watcher, struct cgroup_subsys_state *css)
{
	int err = 0;

	/* A program that waits for an umount must not turn the probes on and off each time. */
	resctrl_lend_lock();
	scoped_guard(mutex, &cqm_mutex)
		err = resctrl_lend_conflict() ? -EBUSY : 0;
	resctrl_lend_unlock();

	err = err ?: cqm_probes_get();
	if (err)
		return err;

	resctrl_lend_lock();
	err = watch_locked(watcher, css);
	resctrl_lend_unlock();
	cqm_probes_put();

	return err;
}

static int show_stat(struct seq_file *seq, struct cgroup_subsys_state *css)
{
	int err = cqm_stat_show(seq, css);

	if (err != -ENOMEM)
		return err;

	/* It is under a subtree and has no monitor. It may be too new, or just removed. */
	err = cqm_probes_get();
	if (err)
		return err;

	resctrl_lend_lock();
	err = cqm_cgroup_make_known(css);
	resctrl_lend_unlock();
	cqm_probes_put();
	seq->count = 0;

	return err ?: cqm_stat_show(seq, css);
}

static int read_stat(struct watcher *watcher, struct cgroup_subsys_state *css,
		     const struct cqm_stat_request *request)
{
	struct seq_file seq = { .size = min_t(u32, request->size, MAX_STAT_SIZE) + 1 };
	int err;

	seq.buf = kvmalloc(seq.size, GFP_KERNEL);
	if (!seq.buf)
		return -ENOMEM;

	err = show_stat(&seq, css);
	if (READ_ONCE(watcher->gave_way) || cqm_resctrl_monitors())
		err = -EBUSY;
	else if (!err && seq_has_overflowed(&seq))
		err = -EOVERFLOW;
	else if (!err && copy_to_user(u64_to_user_ptr(request->text), seq.buf, seq.count))
		err = -EFAULT;
	kvfree(seq.buf);

	return err ?: seq.count;
}

static long device_ioctl(struct file *file, unsigned int command, unsigned long arg)
{
	struct cqm_stat_request request = { .cgroup = arg };
	struct cgroup_subsys_state *css;
	int ret;

	if (command != CQM_IOC_WATCH_SUBTREE && command != CQM_IOC_STAT)
		return -ENOTTY;
	if (!perfmon_capable())
		return -EACCES;
	if (command == CQM_IOC_STAT &&
	    copy_from_user(&request, (void __user *)arg, sizeof(request)))
		return -EFAULT;

	css = cqm_cgroup_from_fd(request.cgroup);
	if (IS_ERR(css))
		return PTR_ERR(css);

	if (command == CQM_IOC_STAT)
		ret = read_stat(file->private_data, css, &request);
	else
		ret = watch_subtree(file->private_data, css);
	css_put(css);

	/* It had the controller a moment ago, so it has just been removed. */
	return ret == -ENOENT ? -ENODEV : ret;
}

static int device_open(struct inode *inode, struct file *file)
{
	struct watcher *watcher;

	/* Loading may yet fail, and the module is then freed whoever holds it. */
	if (THIS_MODULE->state != MODULE_STATE_LIVE)
		return -ENODEV;

	watcher = kzalloc(sizeof(*watcher), GFP_KERNEL_ACCOUNT);
	file->private_data = watcher;

	return watcher ? 0 : -ENOMEM;
}

static int device_release(struct inode *inode, struct file *file)
{
	resctrl_lend_lock();
	stop_watching(file->private_data);
	resctrl_lend_unlock();
	kfree(file->private_data);

	return 0;
}

static const struct file_operations device_ops = {
	.owner		= THIS_MODULE,
	.open		= device_open,
	.release	= device_release,
	.unlocked_ioctl	= device_ioctl,
	.compat_ioctl	= compat_ptr_ioctl,
};

/* Anybody may open it, so that a service needs CAP_PERFMON and no more. */
static struct miscdevice device = {
	.minor	= MISC_DYNAMIC_MINOR,
	.name	= "intel_cqm",
	.fops	= &device_ops,
	.mode	= 0666,
};

int __init cqm_device_init(void)
{
	int err = misc_register(&device);

	/* Only a device hears of system sleep late enough, and may still sleep itself. */
	if (!err)
		dev_pm_domain_set(device.this_device, &cqm_probes_sleep);

	return err;
}

void cqm_device_exit(void)
{
	misc_deregister(&device);
}
