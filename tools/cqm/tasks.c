// SPDX-License-Identifier: GPL-2.0
#include <errno.h>
#include <limits.h>
#include <stdlib.h>
#include <unistd.h>

#include "escaped.h"
#include "files.h"
#include "module.h"
#include "tasks.h"

/* For the files that a refresh opens, which must work when events have taken the rest */
#define RESERVED_FDS	8

static void close_events(struct task *task)
{
	while (task->nr_threads) {
		task->nr_threads--;
		for (int event = 0; event < NR_EVENTS; event++)
			if (task->threads[task->nr_threads].fd[event] >= 0)
				close(task->threads[task->nr_threads].fd[event]);
	}
	sentinel_remove(&task->sentinel);
	task->read_at = 0;
	task->merge = 0;
	task->ended = false;
}

/* A thread that has exited is no fault. */
static enum fault open_thread(struct task *task, pid_t tid, int l3, u16 merge)
{
	struct thread_events *events = &append(task->threads, task->nr_threads);
	enum fault fault = FAULT_NONE;

	for (int event = 0; event < NR_EVENTS; event++) {
		events->fd[event] = -1;
		if (!pmu.has[event] || fault)
			continue;
		events->fd[event] = pmu_open_thread(event, tid, l3, merge);
		if (events->fd[event] < 0)
			fault = fault_from_errno(errno);
	}
	return fault == FAULT_GONE ? FAULT_NONE : fault;
}

/* Processes with the same number would be measured as one. */
static u16 unused_merge(const struct tasks *tasks)
{
	static u16 merge;
	int i;

	do {
		merge = merge % USHRT_MAX + 1;
		for (i = 0; i < tasks->nr && tasks->task[i].merge != merge; i++)
			;
	} while (i < tasks->nr);
	return merge;
}

/*
 * Later threads inherit the events. One that starts while we open them may not,
 * so look again. It does no harm if it did: all share one target.
 */
static enum fault open_process(struct task *task, int l3, u16 merge)
{
	enum fault fault = FAULT_NONE;
	struct pids done = {};
	bool found = true;

	task->merge = merge;
	for (int round = 0; round < 4 && found && !fault; round++) {
		struct pids threads = proc_threads(task->id);

		found = false;
		for (int i = 0; i < threads.nr && !fault; i++) {
			if (!pids_have(&done, threads.pid[i])) {
				fault = open_thread(task, threads.pid[i], l3, merge);
				found = true;
			}
		}
		free(done.pid);
		done = threads;
	}
	free(done.pid);
	return fault;
}

/* A process can outlive its first thread. Any other will notice an exec as well. */
static enum fault post_sentinel(struct task *task, bool any_thread)
{
	struct pids threads = {};
	int error = sentinel_post(&task->sentinel, task->id) ? 0 : errno;

	if (error == ESRCH && any_thread)
		threads = proc_threads(task->id);
	for (int i = 0; i < threads.nr && error == ESRCH; i++)
		error = sentinel_post(&task->sentinel, threads.pid[i]) ? 0 : errno;
	free(threads.pid);
	return error && error != ESRCH ? fault_from_errno(error) : FAULT_NONE;
}

static enum fault open_task(struct task *task, const struct tasks *tasks)
{
	enum fault fault = post_sentinel(task, !tasks->threads);

	if (fault)
		return fault;
	if (tasks->threads)
		return open_thread(task, task->id, tasks->l3, 0);
	fault = open_process(task, tasks->l3, unused_merge(tasks));
	/* Its threads could not even be listed. */
	return task->nr_threads ? fault : fault_from_errno(errno);
}

static int compare_cpu_use(const void *a, const void *b)
{
	const struct task *x = *(struct task * const *)a, *y = *(struct task * const *)b;
	s64 more = y->usage.of[CPU].min - x->usage.of[CPU].min ?: y->cpu_ns - x->cpu_ns;

	return (more > 0) - (more < 0);
}

/* The busiest come first, in case the fds run out. */
static void open_missing(struct tasks *tasks)
{
	struct task **missing = NULL;
	int reserve[RESERVED_FDS];
	int nr = 0;

	for (struct task *task = tasks->task; task < tasks->task + tasks->nr; task++)
		if (!task->nr_threads)
			append(missing, nr) = task;
	if (!nr)
		return;
	qsort(missing, nr, sizeof(*missing), compare_cpu_use);

	for (int i = 0; i < RESERVED_FDS; i++)
		reserve[i] = dup(STDIN_FILENO);
	for (int i = 0; i < nr; i++) {
		missing[i]->open_fault = open_task(missing[i], tasks);
		if (missing[i]->open_fault)
			close_events(missing[i]);
		if (missing[i]->open_fault == FAULT_FILES)
			files_keep_no_more();
	}
	for (int i = 0; i < RESERVED_FDS; i++)
		close(reserve[i]);
	free(missing);
}

/* How old the value of an event can be */
static s64 event_lag(void)
{
	return pmu.is_module ? MODULE_LAG : 0;
}

/* Each fd gives a share of the value. */
static enum fault read_event(struct task *task, enum event event, s64 *sum)
{
	*sum = 0;
	if (!pmu.has[event])
		return FAULT_NO_EVENT;
	for (int i = 0; i < task->nr_threads; i++) {
		ssize_t len;
		u64 share;

		if (task->threads[i].fd[event] < 0)
			continue;
		len = read(task->threads[i].fd[event], &share, sizeof(share));
		if (len < 0)
			return fault_from_errno(errno);
		/* The module has no errno to give, and its failures are final. */
		if (!len) {
			task->ended = true;
			return module_has_given_way() ? FAULT_GAVE_WAY : FAULT_OTHER;
		}
		*sum += share;
	}
	return task->open_fault;
}

/* The total or the local traffic since the last read, or what the second leaves of the first */
static struct figure rate(const struct task *task, enum metric metric, const s64 *value,
			  const enum fault *fault, s64 now)
{
	struct figure bytes = {};
	s64 gain[NR_EVENTS], width, doubt;

	for (int event = EVENT_TOTAL_MIN; event <= EVENT_LOCAL; event++) {
		gain[event] = value[event] - task->value[event];
		if (event == EVENT_LOCAL && metric == TOTAL)
			continue;
		if (fault[event] || !task->read_at || task->fault[event])
			return (struct figure){ .fault = fault[event] ?: FAULT_PENDING };
	}
	bytes.best = metric == TOTAL ? gain[EVENT_TOTAL] : metric == LOCAL ? gain[EVENT_LOCAL] :
		     max_t(s64, gain[EVENT_TOTAL] - gain[EVENT_LOCAL], 0);
	doubt = (double)gain[EVENT_TOTAL] * event_lag() / (now - task->read_at);
	bytes.min = metric == TOTAL ? max_t(s64, gain[EVENT_TOTAL_MIN] - doubt, 0) : 0;
	bytes.max = gain[EVENT_TOTAL_MAX] + doubt;
	width = gain[EVENT_TOTAL_MAX] - gain[EVENT_TOTAL_MIN] + doubt;
	bytes.estimated = !traffic_is_certain(gain[EVENT_TOTAL], width);
	return figure_scaled(bytes, (double)NSEC_PER_SEC / (now - task->read_at));
}

static void read_events(struct task *task)
{
	struct figure *of = task->usage.of;
	s64 value[NR_EVENTS], now;
	enum fault fault[NR_EVENTS];
	bool detached;

	for (int event = 0; event < NR_EVENTS; event++)
		fault[event] = read_event(task, event, &value[event]);
	now = now_ns();

	detached = sentinel_fell(&task->sentinel);
	for (int event = 0; event < NR_EVENTS && detached; event++)
		fault[event] = fault[event] ?: FAULT_PENDING;

	of[OCCUPANCY] = occupancy_between(value[EVENT_LLC_MIN], value[EVENT_LLC_MAX],
					  fault[EVENT_LLC_MIN] ?: fault[EVENT_LLC_MAX]);
	for (enum metric metric = TOTAL; metric <= REMOTE; metric++)
		of[metric] = rate(task, metric, value, fault, now);
	if (!pmu.has_remote)
		of[REMOTE].fault = FAULT_NO_EVENT;
	history_add(&task->history, of[TOTAL]);

	for (int event = 0; event < NR_EVENTS; event++) {
		task->value[event] = value[event];
		task->fault[event] = fault[event];
	}
	task->read_at = now;
	/* New events, at the next refresh, start afresh. */
	if (detached || task->ended || of[TOTAL].fault == FAULT_HARDWARE)
		close_events(task);
}

static void task_free(struct task *task)
{
	close_events(task);
	free(task->threads);
	free(task->command);
	free(task->resctrl);
	*task = (struct task){};
}

/* Carry @old, if it is the same task, over to @task. False if there is no such task. */
static bool describe(struct task *task, struct task *old, bool thread, pid_t id)
{
	struct proc_stat stat;
	s64 now = now_ns();
	char *group;

	if (!proc_stat(id, thread, &stat))
		return false;
	if (old && old->start_time == stat.start_time) {
		s64 ran = max_t(s64, stat.cpu_ns - old->cpu_ns, 0);

		*task = *old;
		*old = (struct task){ .id = id };
		task->usage.of[CPU] = figure_scaled(exactly(ran),
						    (double)NSEC_PER_SEC / (now - task->seen_at));
	} else {
		*task = (struct task){ .id = id, .start_time = stat.start_time };
		task->usage.of[CPU].fault = FAULT_PENDING;
	}
	task->cpu_ns = stat.cpu_ns;
	task->seen_at = now;
	free(task->command);
	free(task->resctrl);
	task->command = text_escaped(stat.command, FOR_TERMINAL);
	group = proc_resctrl_group(id);
	task->resctrl = group ? text_escaped(group, FOR_TERMINAL) : NULL;
	free(group);
	return true;
}

/*
 * A task's events see only the lines that it has filled since they were opened.
 * Whatever else the whole holds could be any one task's.
 */
static void allow_for_earlier_lines(struct tasks *tasks, struct figure whole)
{
	s64 unexplained = whole.fault ? pmu_l3_size(tasks->l3) : whole.max;

	for (int i = 0; i < tasks->nr; i++)
		if (!tasks->task[i].usage.of[OCCUPANCY].fault)
			unexplained -= tasks->task[i].usage.of[OCCUPANCY].min;
	for (int i = 0; i < tasks->nr; i++) {
		struct figure *held = &tasks->task[i].usage.of[OCCUPANCY];

		*held = occupancy_between(held->min, max(held->max, held->min + unexplained),
					  held->fault);
	}
}

/* What the tasks that could be measured leave of @whole */
static struct figure left_over(const struct tasks *tasks, struct figure whole, enum metric metric)
{
	for (int i = 0; i < tasks->nr; i++) {
		struct figure part = tasks->task[i].usage.of[metric];

		if (part.fault)
			continue;
		whole.min = max_t(s64, whole.min - part.max, 0);
		whole.max = max_t(s64, whole.max - part.min, 0);
		whole.best = max_t(s64, whole.best - part.best, 0);
		whole.estimated |= part.estimated;
	}
	return whole;
}

/* Tasks that start and end between two refreshes are never measured, but the whole has them. */
static void find_rest(struct tasks *tasks, const struct usage *whole, s64 read_at, bool hidden)
{
	s64 lag = now_ns() - read_at + event_lag(), interval = read_at - tasks->whole_read_at;
	struct figure *of = tasks->rest.usage.of;
	double seconds = (double)interval / NSEC_PER_SEC, doubt;

	for (int metric = 0; metric < NR_METRICS; metric++)
		of[metric] = left_over(tasks, whole->of[metric], metric);
	of[OCCUPANCY] = occupancy_between(tasks->nr ? 0 : of[OCCUPANCY].min, of[OCCUPANCY].max,
					  of[OCCUPANCY].fault);
	/* The tasks are read later than the whole, at both ends of the interval. */
	doubt = tasks->nr ? (double)whole->of[TOTAL].best * max(lag, tasks->lag) / NSEC_PER_SEC : 0;
	if (!traffic_is_certain(of[TOTAL].best * seconds, doubt)) {
		of[TOTAL].min = max(of[TOTAL].min - doubt / seconds, 0.0);
		of[TOTAL].max += doubt / seconds;
		of[TOTAL].estimated = true;
		of[REMOTE].estimated = true;
	}
	history_add(&tasks->rest.history, of[TOTAL]);

	tasks->rest.command = NULL;
	tasks->rest.hidden = hidden && !tasks->nr;
	if (tasks->rest.hidden)
		tasks->rest.command = "(not visible)";
	else if (tasks->whole_read_at && !of[TOTAL].fault &&
		 (of[TOTAL].best - whole->of[TOTAL].best / 10) * seconds > doubt + pmu.tolerance)
		tasks->rest.command = "(the rest)";
	tasks->whole_read_at = read_at;
	tasks->lag = lag;
}

static void free_tasks(struct tasks *tasks)
{
	while (tasks->nr)
		task_free(&tasks->task[--tasks->nr]);
	free(tasks->task);
}

void tasks_update(struct tasks *tasks, const struct pids *ids, const struct usage *whole,
		  s64 whole_read_at)
{
	struct task *list = need(calloc(ids->nr + 1, sizeof(*list)));
	int nr = 0;

	for (int i = 0; i < ids->nr; i++)
		nr += describe(&list[nr], tasks_find(tasks, ids->pid[i]), tasks->threads,
			       ids->pid[i]);
	free_tasks(tasks);
	tasks->task = list;
	tasks->nr = nr;

	open_missing(tasks);
	for (int i = 0; i < nr; i++)
		read_events(&list[i]);
	allow_for_earlier_lines(tasks, whole->of[OCCUPANCY]);
	find_rest(tasks, whole, whole_read_at, ids->hidden);
}

void tasks_clear(struct tasks *tasks)
{
	free_tasks(tasks);
	*tasks = (struct tasks){};
}

static int compare_id(const void *id, const void *task)
{
	return *(const pid_t *)id - ((const struct task *)task)->id;
}

struct task *tasks_find(const struct tasks *tasks, pid_t id)
{
	if (!tasks->nr)
		return NULL;
	return bsearch(&id, tasks->task, tasks->nr, sizeof(*tasks->task), compare_id);
}
