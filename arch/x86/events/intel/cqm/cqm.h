/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The layers of the intel_cqm PMU, from the top down. A file calls only those on
 * later lines. What a lower one must tell a higher one goes through a return
 * value or a work item.
 *
 *   pmu.c			the PMU's operations, and start-up
 *   sysfs.c, cgroup_files.c	the files that user space sees
 *   hotplug.c, resctrl_ops.c	news of CPUs, system sleep and resctrl's groups
 *   set.c, sample.c		which fds report together, and which are sampled
 *   event.c, kept.c		the value of an fd, and cgroups that need no fd
 *   tolerance.c		whether a range passes for a number
 *   monitor.c			the things that are watched
 *   worker.c			the periodic poll
 *   tag.c			the context switch
 *   base.c			resctrl's groups and their RMIDs
 *   supply.c			RMIDs borrowed from resctrl
 *   quirks.c			processors whose counts are known to be wrong
 *   domain.c			L3s, and reaching their counters
 *   scan.c			passes over the cells of one L3
 *   spare.c, reassign.c	RMIDs that are ready for a hand-over, and moving counters
 *   handover.c			finding an RMID for a combination of monitors
 *   victim.c			which RMID changes hands
 *   protect.c, range.c, count.c	the oldest monitors, occupancy, and the counters
 *   l2.c			lines that have yet to reach the L3
 *   assigned.c			which RMIDs have counters in AMD's mbm_event mode
 *   cell.c			one RMID for each combination of monitors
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
