// SPDX-License-Identifier: GPL-2.0
#include <stdlib.h>
#include <string.h>

#include "bars.h"
#include "browser.h"
#include "files.h"
#include "sample.h"
#include "screen.h"
#include "tree.h"
#include "wait.h"

/* A new page has no rates yet, so its second reading comes early. */
#define FIRST_DELAY	(500 * NSEC_PER_MSEC)

/* Refreshes */
#define SHRINK_EVERY	10

#define KEY_ESCAPE	0x1b
#define CONTROL(letter)	((letter) & 0x1f)

/* There is one for each level, down to the one that is shown. */
static struct stop {
	struct page page;
	/* The row that is selected or, above the current level, was entered */
	u64 selected_id;
	/* Until the user moves it, the selection stays on the first row: the culprit. */
	bool moved;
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
	if (stop->page.level == PROCESSES) {
		struct cgroup *cgroup = tree_find(stop[-1].selected_id);

		if (!cgroup || cgroup->gone)
			return false;
		stop->page.whole = row_of_cgroup(cgroup, &stop[-1].page.view);
	} else {
		const struct task *process = tasks_find(&stop[-1].tasks, stop[-1].selected_id);

		if (!process)
			return false;
		stop->page.whole = row_of_task(process);
	}
	return true;
}

static void read_tasks(struct stop *stop)
{
	const struct row *whole = &stop->page.whole;
	struct pids ids;

	if (whole->cgroup) {
		enum scope scope = view_scope(&stop[-1].page.view);

		ids = files_read_processes(whole->cgroup->relative,
					   tree_includes_descendants(whole->cgroup, scope));
	} else {
		ids = proc_threads(whole->task->id);
	}
	stop->tasks.process = whole->task ? whole->task->id : 0;
	stop->tasks.l3 = stop->page.view.l3;
	tasks_update(&stop->tasks, &ids, whole->usage.of[OCCUPANCY]);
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
 * Read it for the rows that a key or two could bring there, and for new cgroups.
 */
static void choose_cpu_times(const struct page *page)
{
	int first = page->first - page->height, end = page->first + 3 * page->height;
	struct cgroup *child;

	for (int i = 0; i < tree.nr; i++)
		tree.all[i]->skip_cpu = page->view.sort != COLUMN_CPU && tree.nr > end - first;
	for (int i = max(first, 0); i < min(end, page->rows.nr); i++) {
		struct cgroup *cgroup = page->rows.row[i].cgroup;

		cgroup->skip_cpu = false;
		/* Its own time is what its children leave. */
		if (cgroup->command && !page->view.tree)
			for_each_child(child, cgroup)
				child->skip_cpu = false;
	}
}

static void take_sample(void)
{
	sample_take(true);
	if (sample.interval)
		rows_record_history(here->page.view.l3);
	bars_choose_letters();
	read_all_tasks();
}

static void make_rows(void)
{
	struct page *page = &here->page;

	if (page->level == CGROUPS)
		rows_of_cgroups(&page->rows, &page->view);
	else
		rows_of_tasks(&page->rows, &here->tasks, &page->view);

	page->selected = here->moved ? max(min(page->selected, page->rows.nr - 1), 0) : 0;
	for (int i = 0; i < page->rows.nr && here->moved; i++)
		if (row_id(&page->rows.row[i]) == here->selected_id)
			page->selected = i;
	if (page->rows.nr)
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

static void enter(void)
{
	struct stop *next = here + 1;

	if (here->page.level == THREADS || !here->page.rows.nr)
		return;
	free(next->page.rows.row);
	*next = (struct stop){ .page = { .level = next - stops, .view = here->page.view } };
	*next->page.view.filter = '\0';
	if (!find_whole(next))
		return;
	here = next;
	read_tasks(here);
	refresh_soon();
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
	read_all_tasks();
	if (here != stops)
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
		view->tree ^= page->level == CGROUPS;
		break;
	case '<':
	case '>':
		view->sort = (view->sort + (key == '>' ? 1 : NR_COLUMNS - 1)) % NR_COLUMNS;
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
		if (key == KEY_RESIZE)
			clearok(curscr, true);
		else if (helping)
			helping = false;
		else if (here->page.typing)
			type_filter(&here->page, key);
		else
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

		switch (wait_until(due)) {
		case WOKEN_BY_TERMINAL:
			take_keys();
			break;
		case WOKEN_BY_TIME:
			/* The last refresh stays up as long as the others did. */
			quitting = options->count && refreshes == options->count;
			if (++refreshes % SHRINK_EVERY == 0)
				screen_let_shrink(&here->page);
			/* The order is unknown before the first rates, and on other pages. */
			if (here == stops && sample.interval)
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
