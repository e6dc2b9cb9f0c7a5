// SPDX-License-Identifier: GPL-2.0
/*
 * The tracepoints that stand in for the series' calls. They are on only while something is
 * open or the driver's hook is in, so that the module costs nothing otherwise.
 */

#include <linux/delay.h>
#include <linux/tracepoint.h>
#include <linux/wait.h>

#include "module.h"

static struct probe {
	const char		*name;
	void			*fn;
	struct tracepoint	*tracepoint;
	bool			on;
} probes[] = {
	{ "write_msr",		cqm_on_msr_write },
	{ "sched_switch",	cqm_on_switch },
	{ "cgroup_mkdir",	cqm_on_cgroup_change },
	{ "cgroup_rmdir",	cqm_on_cgroup_change },
	{ "cgroup_setup_root",	cqm_on_cgroup_root },
	{ "cgroup_attach_task",	cqm_on_cgroup_attach },
};

#define MSR_PROBE	(&probes[0])

/* Guards the probes and these two flags, and the step of nr_users from zero to one. */
static DEFINE_MUTEX(probes_mutex);
static bool registered, sleeping;
static atomic_t nr_users;

static void __init match_probe(struct tracepoint *tracepoint, void *unused)
{
	unsigned int i;

	for (i = 0; i < ARRAY_SIZE(probes); i++) {
		if (!strcmp(tracepoint->name, probes[i].name))
			probes[i].tracepoint = tracepoint;
	}
}

int __init cqm_probes_init(void)
{
	unsigned int i;

	for_each_kernel_tracepoint(match_probe, NULL);

	for (i = 0; i < ARRAY_SIZE(probes); i++) {
		if (!probes[i].tracepoint) {
			pr_err("this kernel lacks the tracepoint %s\n", probes[i].name);
			return -ENODEV;
		}
	}

	return 0;
}

static int set_probe(struct probe *probe, bool on)
{
	int err = 0;

	if (on && !probe->on)
		err = tracepoint_probe_register(probe->tracepoint, probe->fn, NULL);
	else if (!on && probe->on)
		tracepoint_probe_unregister(probe->tracepoint, probe->fn, NULL);
	probe->on = on && !err;

	return err;
}

static void unregister_all(void)
{
	unsigned int i;

	for (i = ARRAY_SIZE(probes); i--;)
		set_probe(&probes[i], false);
	registered = false;

	tracepoint_synchronize_unregister();
	cqm_cgroups_forget();
}

static int register_all(void)
{
	unsigned int i;

	for (i = 0; i < ARRAY_SIZE(probes); i++) {
		int err = set_probe(&probes[i], !(sleeping && &probes[i] == MSR_PROBE));

		if (err) {
			unregister_all();
			return err;
		}
	}
	registered = true;

	resctrl_lend_lock();
	cqm_cgroups_follow();
	resctrl_lend_unlock();

	return 0;
}

/*
 * A waking kernel writes MSRs before it has per-CPU data again, so with any probe on that
 * tracepoint it resets the machine. Do without from when all tasks and devices have stopped.
 */
static int __maybe_unused before_sleep(struct device *dev)
{
	guard(mutex)(&probes_mutex);

	sleeping = true;
	cqm_pqr_set_unseen(true);

	return set_probe(MSR_PROBE, false);
}

static int __maybe_unused after_sleep(struct device *dev)
{
	guard(mutex)(&probes_mutex);

	/* No task may run without it, and it can fail only for want of a few bytes. */
	sleeping = false;
	while (set_probe(MSR_PROBE, registered))
		msleep(20);
	cqm_pqr_set_unseen(false);

	return 0;
}

struct dev_pm_domain cqm_probes_sleep = {
	.ops = { SET_LATE_SYSTEM_SLEEP_PM_OPS(before_sleep, after_sleep) },
};

/* Registering takes the CPU hotplug lock, so this comes before resctrl_lend_lock(). */
int cqm_probes_get(void)
{
	int err;

	guard(mutex)(&probes_mutex);

	err = registered ? 0 : register_all();
	if (!err)
		atomic_inc(&nr_users);

	return err;
}

static DECLARE_WAIT_QUEUE_HEAD(start_waitq);
static atomic_t nr_waiting;
static int start_error;

/* Hold the probes until those who wait for them have got them. */
static void start_fn(struct work_struct *work)
{
	int err = cqm_probes_get();

	WRITE_ONCE(start_error, err);
	wake_up_all(&start_waitq);
	if (err)
		return;

	wait_event_timeout(start_waitq, !atomic_read(&nr_waiting), HZ);
	cqm_probes_put();
}

static DECLARE_WORK(start_work, start_fn);

/* As cqm_probes_get(), but -EAGAIN rather than wait long for CPU hotplug. */
int cqm_probes_try_get(void)
{
	bool got;

	if (atomic_inc_not_zero(&nr_users))
		return 0;

	atomic_inc(&nr_waiting);
	queue_work(cqm_wq, &start_work);
	got = wait_event_timeout(start_waitq, atomic_inc_not_zero(&nr_users), HZ / 10);
	atomic_dec(&nr_waiting);
	wake_up_all(&start_waitq);

	return got ? 0 : READ_ONCE(start_error) ?: -EAGAIN;
}

/* For a caller that has them already, under any lock. */
void cqm_probes_get_again(void)
{
	WARN_ON_ONCE(!atomic_fetch_inc(&nr_users));
}

static void unused_fn(struct work_struct *work)
{
	guard(mutex)(&probes_mutex);

	if (registered && !atomic_read(&nr_users))
		unregister_all();
}

static DECLARE_WORK(unused_work, unused_fn);

/* Under any lock. */
void cqm_probes_put(void)
{
	if (atomic_dec_and_test(&nr_users))
		queue_work(cqm_wq, &unused_work);
}

/* The last user has gone. */
void cqm_probes_exit(void)
{
	flush_work(&start_work);
	flush_work(&unused_work);
	WARN_ON_ONCE(registered);
}
