/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The layers of the intel_cqm PMU, from the top down. Each folder is one. A file
 * calls only those on later lines. What a lower one must tell a higher one goes
 * through a return value or a work item.
 *
 * This folder: what the perf core, resctrl and user space call
 *   pmu.c			the PMU's operations, and start-up
 *   sysfs.c, cgroup_files.c	the files that user space sees
 *   links.c			the path that libvirt reads and libpqos must not
 *   hotplug.c, resctrl_ops.c	news of CPUs, system sleep and resctrl's groups
 * event/: what an fd or a cgroup's file reports
 *   open.c, stat.c		opening an fd, and a kept cgroup's values as text
 *   set.c, sample.c		which fds report together, and which are sampled
 *   event.c, kept.c		the value of an fd, and cgroups that need no fd
 *   tolerance.c		whether a range passes for a number
 * monitor/: what is watched
 *   monitor.c			finding, starting and stopping monitors
 *   worker.c			the periodic poll
 *   tag.c			the context switch
 * machine/: the caches, and the RMIDs that we may use in them
 *   base.c			resctrl's groups and their RMIDs
 *   supply.c			RMIDs borrowed from resctrl
 *   quirks.c			processors whose counts are known to be wrong
 *   domain.c			L3s, and reaching their counters
 * table/: the RMIDs of one L3. It knows nothing of perf, MSRs or CPUs.
 *   balance.c, scan.c		the poll's part of the policy, and passes over cells
 *   choose.c, drain.c		the switch's part, and getting RMIDs back
 *   stock.c, reassign.c	who may have an RMID, and moving counters
 *   range.c			the bounds
 *   seat.c			the estimates
 *   count.c, member.c		the counters, and whom a cell counts for
 *   assigned.c			which RMIDs have counters in AMD's mbm_event mode
 *   cell.c			the RMIDs and their states
 *   key.c			combinations of monitors
 *
 * Locks, in order:
 *
 *   cgroup_mutex
 *     the CPU hotplug lock
 *       rdtgroup_mutex
 *         perf_event_context::mutex, then perf_event::child_mutex
 *           cqm_mutex
 *             cqm_monitor::mutex
 *               the runqueue lock, then perf_event_context::lock
 *                 cqm_table::lock
 *                   resctrl's lock on the counter MSRs
 *
 * Reads and destroy() run under a context's mutex, so they cannot take the
 * hotplug lock or rdtgroup_mutex. Only attach(), the cgroup files and the worker
 * borrow RMIDs and flip static keys. The hotplug lock also comes before
 * pmus_srcu, so attach() only tries it.
 *
 * Nothing waits for a thread that is bound to some CPU, as a real-time task
 * could keep that from running. Other L3s are reached by interrupts alone.
 */
#ifndef _CQM_H
#define _CQM_H

#undef pr_fmt
#define pr_fmt(fmt) "intel_cqm: " fmt

#endif /* _CQM_H */
