// SPDX-License-Identifier: GPL-2.0
/*
 * Looking at a cgroup's processes costs ten times as much as reading its figures.
 * So a cgroup is looked at when it is first shown, and again after it has
 * run: at each refresh for the first rows, and in turns for the others.
 */
#include <stdlib.h>
#include <time.h>

#include "busiest.h"
#include "files.h"
#include "tree.h"

#define FIRST_ROWS	2
#define TURNS		2

static s64 cpu_time(pid_t pid)
{
	struct timespec time;
	clockid_t clock;

	if (clock_getcpuclockid(pid, &clock) || clock_gettime(clock, &time))
		return -1;
	return time.tv_sec * NSEC_PER_SEC + time.tv_nsec;
}

/* The process that has run longest since the last look, or 0 */
static pid_t find_busiest(struct cgroup *cgroup)
{
	struct pids pids = files_read_processes(cgroup->relative,
						tree_includes_descendants(cgroup, OWN_TASKS));
	struct process_time *times = need(calloc(pids.nr + 1, sizeof(*times)));
	const struct process_time *old = cgroup->times, *end = old + cgroup->nr_times;
	pid_t busiest = 0;
	s64 most = -1;

	for (int i = 0; i < pids.nr; i++) {
		s64 ran = cpu_time(pids.pid[i]);

		times[i] = (struct process_time){ pids.pid[i], ran };
		while (old < end && old->pid < pids.pid[i])
			old++;
		if (old < end && old->pid == pids.pid[i] && old->ns <= ran)
			ran -= old->ns;
		if (ran > most) {
			most = ran;
			busiest = pids.pid[i];
		}
	}
	free(cgroup->times);
	cgroup->times = times;
	cgroup->nr_times = pids.nr;
	free(pids.pid);
	return busiest;
}

/* A number that changes when the cgroup runs */
static s64 activity(const struct cgroup *cgroup)
{
	s64 sum = cgroup->cpu.value;

	for (int l3 = 0; l3 < cgroup->nr_l3s; l3++)
		sum += cgroup->l3s[l3].total.value;
	return sum;
}

static void look_at(struct cgroup *cgroup)
{
	pid_t pid = find_busiest(cgroup);

	free(cgroup->command);
	free(cgroup->resctrl);
	cgroup->command = pid ? proc_command(pid) : NULL;
	cgroup->resctrl = pid ? proc_resctrl_group(pid) : NULL;
	cgroup->looked_up_at = cgroup->read_at;
	cgroup->activity = activity(cgroup);
}

/* resctrl's groups change without a sign here, so idle cgroups get turns too, but later. */
static s64 due_at(const struct cgroup *cgroup)
{
	return cgroup->looked_up_at + (cgroup->activity == activity(cgroup) ? 5 * NSEC_PER_SEC : 0);
}

static struct cgroup *longest_due(const struct row *rows, int nr)
{
	struct cgroup *found = NULL;
	s64 earliest = tree.top->read_at;

	for (const struct row *row = rows; row < rows + nr; row++) {
		if (row->cgroup->looked_up_at < earliest && due_at(row->cgroup) < earliest) {
			earliest = due_at(row->cgroup);
			found = row->cgroup;
		}
	}
	return found;
}

void busiest_fill(struct row *rows, int nr)
{
	struct cgroup *cgroup;

	for (int i = 0; i < nr; i++) {
		cgroup = rows[i].cgroup;
		if (!cgroup->looked_up_at ||
		    (i < FIRST_ROWS && cgroup->looked_up_at != cgroup->read_at))
			look_at(cgroup);
	}
	for (int turn = 0; turn < TURNS && (cgroup = longest_due(rows, nr)); turn++)
		look_at(cgroup);

	for (struct row *row = rows; row < rows + nr; row++) {
		row->command = row->cgroup->command;
		row->resctrl = row->cgroup->resctrl;
	}
}
