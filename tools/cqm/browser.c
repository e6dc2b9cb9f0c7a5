// SPDX-License-Identifier: GPL-2.0
#include <stdint.h>
#include <stdlib.h>
#include <string.h>

#include "bars.h"
#include "browser.h"
#include "columns.h"
#include "files.h"
#include "refresh.h"
#include "replay.h"
#include "sample.h"
#include "screen.h"
#include "tree.h"
#include "wait.h"

/* A new page has no rates yet, so its second reading comes early. */
#define FIRST_DELAY	(500 * NSEC_PER_MSEC)

/* Refreshes */
#define SHRINK_EVERY	10

/* Seconds of a recording */
#define LEAP		600

#define KEY_ESCAPE	0x1b
#define CONTROL(letter)	((letter) & 0x1f)

/* There is one for each page, down to the one that is shown. Levels can be skipped. */
static struct stop {
	struct page page;
	/* The row that is selected or, above the current level, was entered */
	u64 selected_id;
	/* Until the user moves it, the selection stays on the first row: the culprit. */
	bool moved;
	/* The cgroup of .page.whole, unless that is a process */
	u64 whole_id;
	enum scope whole_scope;
	struct tasks tasks;
} stops[NR_LEVELS], *here = stops;

static bool helping, quitting;
static s64 due, delay;

static void go_back(void)
{
	if (here == stops)
		return;
	tasks_clear(&here->tasks);
	/* The order and the L3 are for all levels. */
	here[-1].page.view.sort = here->page.view.sort;
	here[-1].page.view.reverse = here->page.view.reverse;
	here--;
}

/* Find the row that was entered to reach @stop. False if it is no more. */
static bool find_whole(struct stop *stop)
{
	struct page *page = &stop->page;

	if (stop[-1].page.level == PROCESSES) {
		const struct task *process = tasks_find(&stop[-1].tasks, stop[-1].selected_id);

		if (!process)
			return false;
		page->whole = row_of_task(process);
		page->cgroup = stop[-1].page.cgroup;
	} else {
		struct cgroup *cgroup = tree_find(stop->whole_id);

		if (!cgroup || cgroup->gone)
			return false;
		page->whole = row_of_cgroup(cgroup, stop->whole_scope, page->view.l3);
		page->cgroup = page->whole;
	}
	return true;
}

static struct pids tasks_of(const struct row *row, bool threads)
{
	bool descend = tree_includes_descendants(row->cgroup, row->scope);

	return threads ? files_read_threads(row->cgroup->relative, descend) :
			 files_read_processes(row->cgroup->relative, descend);
}

/* Has one of its processes threads elsewhere, as a VM has whose vCPUs have a cgroup each? */
static bool splits_processes(const struct row *row)
{
	struct pids processes = tasks_of(row, false), all = {}, inside;
	bool split = false;

	for (int i = 0; i < processes.nr; i++) {
		struct pids threads = proc_threads(processes.pid[i]);

		while (threads.nr)
			append(all.pid, all.nr) = threads.pid[--threads.nr];
		free(threads.pid);
	}
	/* In this order, a thread that starts or ends meanwhile is not taken for one elsewhere. */
	inside = tasks_of(row, true);
	for (int i = 0; i < all.nr && !split; i++)
		split = !pids_have(&inside, all.pid[i]) && proc_is_alive(all.pid[i]);
	free(processes.pid);
	free(all.pid);
	free(inside.pid);
	return split;
}

static void read_tasks(struct stop *stop)
{
	const struct row *whole = &stop->page.whole;
	struct usage usage = row_usage(whole);
	struct pids ids;

	if (stop->page.level == PARTS)
		return;
	stop->tasks.threads = stop->page.level == THREADS;
	stop->tasks.l3 = stop->page.view.l3;
	ids = whole->cgroup ? tasks_of(whole, stop->tasks.threads) : proc_threads(whole->task->id);
	tasks_update(&stop->tasks, &ids, &usage,
		     whole->cgroup ? whole->cgroup->read_at : whole->task->read_at ?: now_ns());
	free(ids.pid);
}

static void read_all_tasks(void)
{
	for (struct stop *stop = stops + 1; stop <= here; stop++) {
		if (find_whole(stop)) {
			read_tasks(stop);
			continue;
		}
		while (here >= stop)
			go_back();
	}
}

/*
 * CPU time costs half as much to read as all the rest, and only the screen shows it.
 * Read it for the rows that one key could bring there, and for new cgroups.
 */
static void choose_cpu_times(const struct page *page)
{
	int first = page->first - page->height, end = page->first + 2 * page->height;
	struct cgroup *member, *child;

	for (int i = 0; i < tree.nr; i++)
		tree.all[i]->skip_cpu = here == stops && page->view.sort != COLUMN_CPU &&
					page->rows.nr > end - first;
	for (int i = max(first, 0); i < min(end, page->rows.nr) && here == stops; i++) {
		const struct row *row = &page->rows.row[i];
		struct cgroup *alone[] = { row->cgroup, NULL };

		for_each_cgroup(member, row->scope == WORKLOAD ? row->cgroup->members : alone)
			member->skip_cpu = false;
		/* Its own time is what the others leave. */
		if (row_command(row))
			for_each_cgroup(child, sample_left_out(row->cgroup, row->scope))
				child->skip_cpu = false;
	}
}

static void take_sample(void)
{
	refresh_all(true);
	if (sample.interval)
		rows_record_history(here->page.view.l3);
	bars_choose_letters();
	read_all_tasks();
}

/* Show the recording's line @index, or the nearest good one in the direction of @step. */
static void go_to(int index, int step)
{
	static char message[WHY_SIZE + 64];
	int target = max(min(index, recording_length() - 1), 0), from = replay.position;
	char why[WHY_SIZE], shown[ESCAPED_SIZE(WHY_SIZE)];

	for (; !replay_load(target, why); target += step) {
		snprintf(message, sizeof(message), "Skipped a damaged line: %.200s",
			 text_escape(shown, why, FOR_TERMINAL));
		here->page.message = message;
		if (target + step < 0 || target + step >= recording_length())
			step = -step;
		if (target == from)
			die("the recording has changed; open it again");
	}
	/* The lines before it make its history. */
	if (target != from + 1) {
		rows_forget_history();
		for (int i = max(target - HISTORY_LEN + 1, 0); i < target; i++)
			if (replay_load(i, why))
				rows_record_history(here->page.view.l3);
		replay_load(target, why);
	}
	rows_record_history(here->page.view.l3);
	bars_choose_letters();
	read_all_tasks();
}

/* The first line in the direction of @step that is LEAP away, or the last that there is */
static int leap(int step)
{
	int index = replay.position;

	while (index + step >= 0 && index + step < recording_length() &&
	       (!recording_time(index) ||
		step * (recording_time(index) - recording_time(replay.position)) < LEAP))
		index += step;
	return index;
}

static void go_to_victim(void)
{
	for (int i = replay.position + 1; i < recording_length(); i++) {
		if (recording_has_victim(i) && !recording_has_victim(i - 1)) {
			go_to(i, 1);
			return;
		}
	}
	here->page.message = "No victim appears after this";
}

/* False for a key that is not the replay's */
static bool travel(int key)
{
	int step = key > 0 && key < 0x80 && strchr("[{(", key) ? -1 : 1;

	if (key == '[' || key == ']' || key == ' ')
		go_to(replay.position + step, step);
	else if (key == '{' || key == '}')
		go_to(leap(step), step);
	else if (key == '(' || key == ')')
		go_to(step * recording_length(), -step);
	else if (key == 'v')
		go_to_victim();
	else
		return false;
	return true;
}

static void make_rows(void)
{
	struct page *page = &here->page;

	if (page->level == CGROUPS)
		rows_of_cgroups(&page->rows, &page->view);
	else if (page->level == PARTS)
		rows_of_parts(&page->rows, page->whole.cgroup, &page->view);
	else
		rows_of_tasks(&page->rows, &here->tasks, &page->view);

	page->selected = here->moved ? max(min(page->selected, page->rows.nr - 1), 0) : 0;
	for (int i = 0; i < page->rows.nr && here->moved; i++)
		if (row_id(&page->rows.row[i]) == here->selected_id)
			page->selected = i;
	/* A row that a line of a recording lacks may be back in the next. */
	if (page->rows.nr && !(here->moved && tree.top->recorded))
		here->selected_id = row_id(&page->rows.row[page->selected]);
}

static void select_row(int index)
{
	struct page *page = &here->page;

	if (!page->rows.nr)
		return;
	page->selected = max(min(index, page->rows.nr - 1), 0);
	here->selected_id = row_id(&page->rows.row[page->selected]);
	here->moved = page->selected;
}

static void refresh_soon(void)
{
	due = now_ns() + min_t(s64, delay, FIRST_DELAY);
}

/* The only cgroup of a workload that has tasks, or NULL */
static struct cgroup *only_part(struct cgroup *top)
{
	struct cgroup *found = NULL, *member;

	for_each_cgroup(member, top->members) {
		if (member->vacant)
			continue;
		if (found)
			return NULL;
		found = member;
	}
	return found;
}

static void enter(void)
{
	struct stop *next = here + 1;
	enum level level = THREADS;
	struct row row;

	if (here->page.level == THREADS || !here->page.rows.nr)
		return;
	row = here->page.rows.row[here->page.selected];
	here->selected_id = row_id(&row);
	if (row.cgroup && row.scope == WORKLOAD &&
	    (row.cgroup->recorded || !only_part(row.cgroup))) {
		level = PARTS;
	} else if (tree.top->recorded) {
		here->page.message = "A recording has no processes";
		return;
	} else if (row.cgroup) {
		if (row.scope == WORKLOAD)
			row = (struct row){ only_part(row.cgroup), .scope = OWN_TASKS };
		level = splits_processes(&row) ? THREADS : PROCESSES;
	}
	free(next->page.rows.row);
	*next = (struct stop){
		.page = { .level = level, .view = here->page.view },
		.whole_id = row_id(&row), .whole_scope = row.scope,
	};
	*next->page.view.filter = '\0';
	if (!find_whole(next))
		return;
	here = next;
	read_tasks(here);
	if (level != PARTS)
		refresh_soon();
}

static void toggle_scope(struct page *page, enum scope scope)
{
	if (page->level == CGROUPS)
		page->view.scope = page->view.scope == scope ? WORKLOAD : scope;
}

static void next_column(struct view *view, int step)
{
	do {
		view->sort = (view->sort + NR_COLUMNS + step) % NR_COLUMNS;
	} while (!columns[view->sort].key || (view->sort == COLUMN_REMOTE && !pmu.has_remote));
}

static void next_l3(void)
{
	int l3 = here->page.view.l3 + 1 < pmu.nr_l3s ? here->page.view.l3 + 1 : ALL_L3S;

	/* The events on tasks count the L3s that they were opened for. */
	for (struct stop *stop = stops; stop <= here; stop++) {
		stop->page.view.l3 = l3;
		tasks_clear(&stop->tasks);
	}
	rows_forget_history();
	if (tree.top->recorded)
		go_to(replay.position, 1);
	else
		read_all_tasks();
	if (here->page.level > PARTS)
		refresh_soon();
}

static bool is_backspace(int key)
{
	return key == KEY_BACKSPACE || key == '\b' || key == 0x7f;
}

static void type_filter(struct page *page, int key)
{
	char *filter = page->view.filter;
	size_t len = strlen(filter);

	if (key == '\n' || key == KEY_ENTER || key == KEY_ESCAPE)
		page->typing = false;
	if (key == KEY_ESCAPE || key == CONTROL('U')) {
		len = 0;
	} else if (is_backspace(key)) {
		/* All the bytes of a UTF-8 character */
		while (len && (filter[--len] & 0xc0) == 0x80)
			;
	} else if (key >= ' ' && key <= 0xff && len < sizeof(page->view.filter) - 1) {
		filter[len++] = key;
	}
	filter[len] = '\0';
}

static void obey(struct page *page, int key)
{
	struct view *view = &page->view;

	switch (is_backspace(key) ? KEY_LEFT : key) {
	case KEY_UP:
	case 'k':
		select_row(page->selected - 1);
		break;
	case KEY_DOWN:
	case 'j':
		select_row(page->selected + 1);
		break;
	case KEY_PPAGE:
		select_row(page->selected - page->height);
		break;
	case KEY_NPAGE:
		select_row(page->selected + page->height);
		break;
	case KEY_HOME:
		select_row(0);
		break;
	case KEY_END:
		select_row(page->rows.nr - 1);
		break;
	case '\n':
	case KEY_ENTER:
	case KEY_RIGHT:
		enter();
		break;
	case KEY_ESCAPE:
	case KEY_LEFT:
		if (key == KEY_ESCAPE && *view->filter)
			*view->filter = '\0';
		else
			go_back();
		break;
	case 't':
		toggle_scope(page, WITH_DESCENDANTS);
		break;
	case 'c':
		toggle_scope(page, OWN_TASKS);
		break;
	case '<':
	case '>':
		next_column(view, key == '>' ? 1 : -1);
		break;
	case 'r':
		view->reverse ^= true;
		break;
	case '/':
		page->typing = true;
		break;
	case 'l':
		next_l3();
		break;
	case ' ':
		due = now_ns();
		break;
	case CONTROL('L'):
		clearok(curscr, true);
		break;
	case '?':
	case 'h':
	case KEY_F(1):
		helping = true;
		break;
	case 'q':
		quitting = true;
		break;
	}
}

static void take_keys(void)
{
	int key;

	while (!quitting && (key = getch()) != ERR) {
		here->page.message = NULL;
		if (key == KEY_RESIZE)
			clearok(curscr, true);
		else if (helping)
			helping = false;
		else if (here->page.typing)
			type_filter(&here->page, key);
		else if (!tree.top->recorded || !travel(key))
			obey(&here->page, key);
		/* The next key acts on the rows that this one leads to. */
		make_rows();
	}
	screen_let_shrink(&here->page);
}

void browse(const struct options *options)
{
	long refreshes = 0;

	here->page.view = options->view;
	delay = options->delay;
	if (options->replay)
		go_to(replay.position, 1);
	else
		take_sample();
	make_rows();
	refresh_soon();
	wait_init(true);
	terminal_open();

	while (!quitting) {
		if (helping)
			screen_draw_help();
		else
			screen_draw(&here->page);

		switch (wait_until(options->replay ? INT64_MAX : due)) {
		case WOKEN_BY_TERMINAL:
			take_keys();
			break;
		case WOKEN_BY_TIME:
			/* The last refresh stays up as long as the others did. */
			quitting = options->count && refreshes == options->count;
			if (++refreshes % SHRINK_EVERY == 0)
				screen_let_shrink(&here->page);
			/* The order is unknown before the first rates. */
			if (sample.interval)
				choose_cpu_times(&here->page);
			take_sample();
			make_rows();
			due = next_refresh(due, delay);
			break;
		case WOKEN_TO_STOP:
			quitting = true;
			break;
		}
	}
	terminal_close();
}
