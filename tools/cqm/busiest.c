// SPDX-License-Identifier: GPL-2.0
/*
 * Looking at a cgroup's processes costs ten times as much as reading its figures. So
 * a cgroup is looked at when it is first shown, when the process that was found has
 * stopped doing most of its work, at each refresh for the first row, and else in turns.
 */
#include <stdlib.h>
#include <string.h>
#include <time.h>

#include "busiest.h"
#include "confinement.h"
#include "files.h"
#include "sample.h"
#include "tree.h"

#define TURNS		2
/* Nanoseconds a second. A cgroup that runs less can wait for its turn. */
#define AT_WORK		(NSEC_PER_SEC / 100)

struct look {
	s64 at;			/* the cgroup's read_at, or 0 if nobody has been named yet */
	s64 checked_at;		/* the same for the last check of @busiest */
	s64 activity;
	struct process_time {
		pid_t pid;
		s64 ns;
	} *times, *busiest;	/* by pid */
	int nr_times;
	s64 timed_at, busiest_timed_at;
	double load;		/* the CPUs that @busiest has lately kept busy */
	char *confined_in;	/* the control group of some thread, or NULL */
	bool busiest_confined;
	bool loose;		/* some thread is in none */
};

static s64 cpu_time(pid_t pid)
{
	struct timespec time;
	clockid_t clock;

	if (clock_getcpuclockid(pid, &clock) || clock_gettime(clock, &time))
		return -1;
	return time.tv_sec * NSEC_PER_SEC + time.tv_nsec;
}

/* Find the process that has run most since the last look. True if some are hidden. */
static bool find_busiest(struct cgroup *cgroup, struct look *look)
{
	struct pids pids = files_read_processes(cgroup->relative,
						tree_includes_descendants(cgroup, OWN_TASKS));
	struct process_time *times = need(calloc(pids.nr + 1, sizeof(*times))), *busiest = NULL;
	const struct process_time *old = look->times, *end = old + look->nr_times;
	s64 now = now_ns();

	look->load = 0;
	for (int i = 0; i < pids.nr; i++) {
		s64 ran = cpu_time(pids.pid[i]), since = look->timed_at ?: now - sample.interval;
		double load;

		times[i] = (struct process_time){ pids.pid[i], ran };
		if (ran < 0)
			continue;
		while (old < end && old->pid < pids.pid[i])
			old++;
		if (old < end && old->pid == pids.pid[i] && old->ns <= ran) {
			ran -= old->ns;
			since = old == look->busiest ? look->busiest_timed_at : since;
		}
		load = (double)ran / (now - since + 1);
		/* Among sleepers, the one that has run longest is the one that matters. */
		if (!busiest || load > look->load ||
		    (load == look->load && times[i].ns > busiest->ns)) {
			look->load = load;
			busiest = &times[i];
		}
	}
	free(look->times);
	look->times = times;
	look->nr_times = pids.nr;
	look->busiest = busiest;
	look->timed_at = now;
	look->busiest_timed_at = now;
	free(pids.pid);
	return pids.hidden;
}

/* A thread may have started since the groups were read, and be in one all the same. */
static bool is_loose(pid_t tid)
{
	char *group = proc_resctrl_group(tid);
	bool loose = group ? *group == '/' : proc_process_of(tid);

	free(group);
	return loose;
}

static void find_confinement(struct cgroup *cgroup, struct look *look)
{
	struct pids threads = {};

	free(look->confined_in);
	look->confined_in = NULL;
	look->loose = false;
	look->busiest_confined = look->busiest && confinement_of(look->busiest->pid);
	if (confinement_exists())
		threads = files_read_threads(cgroup->relative,
					     tree_includes_descendants(cgroup, OWN_TASKS));
	for (int i = 0; i < threads.nr; i++) {
		const char *group = confinement_of(threads.pid[i]);

		if (group)
			look->confined_in = look->confined_in ?: copy_of(group);
		else
			look->loose = look->loose || is_loose(threads.pid[i]);
	}
	free(threads.pid);
}

/* A number that changes when the cgroup runs */
static s64 activity(const struct cgroup *cgroup)
{
	s64 sum = cgroup->cpu.value;

	for (int l3 = 0; l3 < cgroup->nr_l3s; l3++)
		sum += cgroup->l3s[l3].total.value;
	return sum;
}

/* Has the cgroup done work that its busiest process does not account for half of? */
static bool others_work(const struct cgroup *cgroup)
{
	struct figure cpu = sample_figure(cgroup, OWN_TASKS, ALL_L3S, CPU);

	return !cpu.fault && cpu.min > AT_WORK && 2 * cgroup->look->load * NSEC_PER_SEC < cpu.min;
}

static struct look *look_of(struct cgroup *cgroup)
{
	cgroup->look = cgroup->look ?: need(calloc(1, sizeof(*cgroup->look)));
	return cgroup->look;
}

static void look_at(struct cgroup *cgroup)
{
	struct occupants *own = &cgroup->occupants[OWN_TASKS];
	struct look *look = look_of(cgroup);
	pid_t pid;

	if (look->at == cgroup->read_at)
		return;
	own->hidden = find_busiest(cgroup, look) && (!look->busiest || others_work(cgroup));
	find_confinement(cgroup, look);
	pid = look->busiest && !own->hidden ? look->busiest->pid : 0;
	own->partly_confined = look->confined_in && look->loose;
	text_set(&own->command, pid ? proc_command(pid) : NULL);
	text_set(&own->resctrl, own->partly_confined ? copy_of(look->confined_in) :
				pid ? proc_resctrl_group(pid) : NULL);
	look->at = cgroup->read_at;
	look->checked_at = look->at;
	look->activity = activity(cgroup);
}

/* One clock tells whether the busiest process of a cgroup at work is still that. */
static bool is_outdated(struct cgroup *cgroup)
{
	struct look *look = cgroup->look;
	s64 now, ns;

	if (!look || !look->at)
		return true;
	if (look->checked_at == cgroup->read_at)
		return false;
	look->checked_at = cgroup->read_at;
	if (look->busiest && look->busiest_confined != !!confinement_of(look->busiest->pid))
		return true;
	if (cgroup->cpu.gain_fault || cgroup->cpu.gain * cgroup->per_second <= AT_WORK) {
		look->load = min(look->load, (double)AT_WORK / NSEC_PER_SEC);
		return false;
	}
	ns = look->busiest ? cpu_time(look->busiest->pid) : -1;
	if (ns < 0)
		return true;
	now = now_ns();
	look->load = (double)(ns - look->busiest->ns) / (now - look->busiest_timed_at + 1);
	if (others_work(cgroup))
		return true;
	look->busiest->ns = ns;
	look->busiest_timed_at = now;
	return false;
}

/* resctrl's groups change without a sign here, so idle cgroups get turns too, but later. */
static s64 due_at(const struct cgroup *cgroup)
{
	const struct look *look = cgroup->look;

	return look->at + (look->activity == activity(cgroup) ? 5 * NSEC_PER_SEC : 0);
}

static void take_turn(struct cgroup **cgroups)
{
	struct cgroup *found = NULL, *cgroup;
	s64 earliest = tree.top->read_at;

	for_each_cgroup(cgroup, cgroups) {
		if (cgroup->look->at < earliest && due_at(cgroup) < earliest) {
			earliest = due_at(cgroup);
			found = cgroup;
		}
	}
	if (found)
		look_at(found);
}

/* The control group that only some of the workload's threads are in, or NULL */
static const char *partly_in(const struct cgroup *top)
{
	const char *group = NULL;
	struct cgroup *member;
	bool loose = false;

	for_each_cgroup(member, top->members) {
		if (member->vacant)
			continue;
		group = group ?: member->look->confined_in;
		loose |= member->look->loose;
	}
	return loose ? group : NULL;
}

static double load_of(const struct cgroup *cgroup)
{
	const struct occupants *own = &cgroup->occupants[OWN_TASKS];

	if (own->hidden)
		return (double)sample_figure(cgroup, OWN_TASKS, ALL_L3S, CPU).min / NSEC_PER_SEC;
	return own->command.raw ? cgroup->look->load : -1;
}

static bool is_busier(const struct cgroup *a, const struct cgroup *b)
{
	if (load_of(a) != load_of(b) || !a->look->busiest || !b->look->busiest)
		return load_of(a) > load_of(b);
	return a->look->busiest->ns > b->look->busiest->ns;
}

static void set_if_other(struct text *text, const char *raw)
{
	if (!raw || !text->raw || strcmp(raw, text->raw))
		text_set(text, copy_of(raw));
}

static void sum_up(struct cgroup *top)
{
	struct occupants *all = &top->occupants[WORKLOAD], *lead;
	struct cgroup *member, *busiest = top;
	const char *group = partly_in(top);

	for_each_cgroup(member, top->members) {
		if (member->vacant)
			continue;
		/* Looks from before and after it was confined would differ too. */
		if (group)
			look_at(member);
		if (member != busiest && (busiest->vacant || is_busier(member, busiest)))
			busiest = member;
	}
	group = group ? partly_in(top) : NULL;
	lead = &busiest->occupants[OWN_TASKS];
	all->hidden = lead->hidden;
	all->partly_confined = group;
	set_if_other(&all->command, lead->command.raw);
	set_if_other(&all->resctrl, group ?: lead->resctrl.raw);
}

static void empty(struct occupants *occupants)
{
	text_set(&occupants->command, NULL);
	text_set(&occupants->resctrl, NULL);
	*occupants = (struct occupants){};
}

void busiest_start(void)
{
	for (int i = 0; i < tree.nr; i++)
		find_busiest(tree.all[i], look_of(tree.all[i]));
}

void busiest_fill(const struct row *rows, int nr)
{
	struct cgroup **cgroups = NULL, *cgroup;
	int nr_cgroups = 0;

	if (!sample.interval || tree.top->recorded)
		return;
	for (int i = 0; i < nr; i++) {
		struct cgroup *alone[] = { rows[i].cgroup, NULL };

		for_each_cgroup(cgroup, rows[i].scope == WORKLOAD ? alone[0]->members : alone) {
			if (cgroup->vacant) {
				empty(&cgroup->occupants[OWN_TASKS]);
				continue;
			}
			if (!i || is_outdated(cgroup))
				look_at(cgroup);
			append(cgroups, nr_cgroups) = cgroup;
		}
	}
	append(cgroups, nr_cgroups) = NULL;
	for (int turn = 0; turn < TURNS; turn++)
		take_turn(cgroups);
	free(cgroups);

	for (int i = 0; i < nr; i++)
		if (rows[i].scope == WORKLOAD)
			sum_up(rows[i].cgroup);
}

void busiest_forget(struct cgroup *cgroup)
{
	empty(&cgroup->occupants[WORKLOAD]);
	empty(&cgroup->occupants[OWN_TASKS]);
	if (cgroup->look) {
		free(cgroup->look->times);
		free(cgroup->look->confined_in);
	}
	free(cgroup->look);
	cgroup->look = NULL;
}
