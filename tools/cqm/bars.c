// SPDX-License-Identifier: GPL-2.0
#include <stdlib.h>
#include <string.h>

#include "bars.h"
#include "columns.h"
#include "sample.h"
#include "tree.h"
#include "workloads.h"

#define NR_LETTERS	26
#define MIN_BAR		10
#define MAX_BAR		100

/* Less than this part of an L3 would not show in its bar. */
#define LEAST_SHARE	(1.0 / 40)

struct ranked {
	struct cgroup *cgroup;
	double score;
};

static struct ranked *holders;
static int nr_holders;

static int compare_scores(const void *a, const void *b)
{
	double x = ((const struct ranked *)a)->score, y = ((const struct ranked *)b)->score;

	return (x < y) - (x > y);
}

static s64 surely(struct figure figure)
{
	return figure.fault ? 0 : figure.best;
}

static double largest_share(const struct cgroup *cgroup)
{
	double largest = 0;

	for (int l3 = 0; l3 < pmu.nr_l3s; l3++) {
		double held = surely(sample_figure(cgroup, WORKLOAD, l3, OCCUPANCY));

		largest = max(largest, held / pmu.l3s[l3].size);
	}
	return largest;
}

void bars_choose_letters(void)
{
	bool taken[NR_LETTERS] = {};
	int next = 0;

	nr_holders = 0;
	for (int i = 0; i < tree.nr; i++) {
		struct ranked holder = { tree.all[i] };

		if (is_workload(holder.cgroup))
			holder.score = largest_share(holder.cgroup);
		if (holder.score >= LEAST_SHARE)
			append(holders, nr_holders) = holder;
		else
			holder.cgroup->letter = 0;
	}
	if (nr_holders)
		qsort(holders, nr_holders, sizeof(*holders), compare_scores);
	while (nr_holders > NR_LETTERS)
		holders[--nr_holders].cgroup->letter = 0;

	for (int i = 0; i < nr_holders; i++)
		if (holders[i].cgroup->letter)
			taken[holders[i].cgroup->letter - 'A'] = true;
	for (int i = 0; i < nr_holders; i++) {
		if (holders[i].cgroup->letter)
			continue;
		while (taken[next])
			next++;
		holders[i].cgroup->letter = 'A' + next++;
	}
}

attr_t bars_colour(char letter)
{
	return terminal_colour(letter - 'A') | A_BOLD;
}

struct bar {
	int width, drawn;
	s64 size, filled;
};

static void fill_to(struct bar *bar, s64 bytes, char symbol, attr_t attributes)
{
	char text[MAX_BAR + 1] = {};
	int length;

	bar->filled = min(max(bytes, bar->filled), bar->size);
	length = (bar->filled * bar->width + bar->size / 2) / bar->size - bar->drawn;
	terminal_text(memset(text, symbol, length), attributes);
	bar->drawn += length;
}

static void draw_bar(int l3, int width)
{
	struct bar bar = { .width = width, .size = pmu.l3s[l3].size };

	terminal_text("[", A_NORMAL);
	for (int i = 0; i < nr_holders; i++) {
		const struct cgroup *cgroup = holders[i].cgroup;

		fill_to(&bar, bar.filled + surely(sample_figure(cgroup, WORKLOAD, l3, OCCUPANCY)),
			cgroup->letter, bars_colour(cgroup->letter));
	}
	fill_to(&bar, surely(sample_figure(tree.top, WITH_DESCENDANTS, l3, OCCUPANCY)), '+',
		A_NORMAL);
	fill_to(&bar, bar.size, '.', A_DIM);
	terminal_text("]", A_NORMAL);
}

static void draw_l3(int y, int l3)
{
	/* A summary's usual length, so that the bars line up */
	const int usual = strlen("1.23G/s  counters 123/287  untracked 1.23M");
	char text[SUMMARY_SIZE], size[FIGURE_SIZE];
	int width;

	terminal_line(y);
	snprintf(text, sizeof(text), "L3 %-*d ", pmu.nr_l3s > 10 ? 2 : 1, pmu.l3s[l3].id);
	terminal_text(text, A_BOLD);
	terminal_field(format_bytes(size, exactly(pmu.l3s[l3].size)), -6, A_NORMAL);

	l3_summary(text, l3);
	width = terminal_room() - max_t(int, usual, strlen(text)) - (int)strlen("[] ");
	if (width >= MIN_BAR) {
		draw_bar(l3, min(width, MAX_BAR));
		terminal_text(" ", A_NORMAL);
	}
	/* Leave out whole what does not fit. */
	while ((int)strlen(text) > terminal_room() && strrchr(text, ' '))
		*strrchr(text, ' ') = '\0';
	terminal_field(text, strlen(text), A_NORMAL);
}

int bars_draw(int y, int room, int l3)
{
	char others[SUMMARY_SIZE];
	int shown[pmu.nr_l3s], nr;

	if (room < 1)
		return 0;
	nr = l3s_choose(shown, room, l3, others);
	for (int i = 0; i < nr; i++)
		draw_l3(y + i, shown[i]);
	if (!*others)
		return nr;
	terminal_line(y + nr);
	terminal_text(others, A_DIM);
	terminal_text("; l shows each in turn", A_DIM);
	return nr + 1;
}
