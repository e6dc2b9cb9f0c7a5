// SPDX-License-Identifier: GPL-2.0
#include <search.h>
#include <stdlib.h>
#include <string.h>

#include "accounts.h"
#include "sample.h"
#include "tree.h"

/* Longer than the ranges that people give to rate(), so that no range spans a new start */
#define KEEP_FOR	(15 * 60 * NSEC_PER_SEC)

static struct account **accounts;
static int nr_accounts;
static void *by_path;

static int compare_paths(const void *a, const void *b)
{
	return strcmp(((const struct account *)a)->path, ((const struct account *)b)->path);
}

static struct account *account_for(char *path)
{
	struct account key = { path }, *account;
	struct account **found = tfind(&key, &by_path, compare_paths);

	if (found)
		return *found;
	account = need(calloc(1, sizeof(*account)));
	account->path = copy_of(path);
	need(tsearch(account, &by_path, compare_paths));
	append(accounts, nr_accounts) = account;
	return account;
}

static void close_old_accounts(void)
{
	for (int i = nr_accounts - 1; i >= 0; i--) {
		struct account *account = accounts[i];

		if (tree.top->read_at - account->seen_at < KEEP_FOR)
			continue;
		accounts[i] = accounts[--nr_accounts];
		tdelete(account, &by_path, compare_paths);
		free(account->path);
		free(account->l3s);
		free(account);
	}
}

static void add_remainder(struct remainder *remainder, const struct cgroup *cgroup,
			  enum scope scope, int l3, enum metric metric)
{
	s64 bytes;

	remainder->known = !sample_traffic(cgroup, scope, l3, metric, &bytes);
	if (remainder->known)
		remainder->sum += bytes;
	remainder->peak = max(remainder->peak, remainder->sum);
}

static void add_gains(struct totals *totals, const struct cgroup *cgroup, int l3)
{
	const struct tally *tally = &cgroup->l3s[l3];

	/* The top has all its series from the start, so that each can be seen to rise. */
	totals->has_run |= tally->has_run || cgroup == tree.top;
	if (!totals->has_run)
		return;
	if (!tally->total.gain_fault) {
		totals->total += tally->total.gain;
		totals->least += tally->least_gain;
		totals->most += tally->most_gain;
	}
	if (!tally->local.gain_fault)
		totals->local += tally->local.gain;
	add_remainder(&totals->own, cgroup, OWN_TASKS, l3, TOTAL);
	if (cgroup->workload != cgroup)
		return;
	add_remainder(&totals->workload, cgroup, WORKLOAD, l3, TOTAL);
	add_remainder(&totals->workload_remote, cgroup, WORKLOAD, l3, REMOTE);
}

void accounts_update(void)
{
	for (int i = 0; i < tree.nr; i++) {
		struct cgroup *cgroup = tree.all[i];
		struct account *account = cgroup->account ?: account_for(cgroup->path);

		cgroup->account = account;
		account->seen_at = tree.top->read_at;
		while (account->nr_l3s < pmu.nr_l3s)
			append(account->l3s, account->nr_l3s) = (struct totals){};
		for (int l3 = 0; l3 < pmu.nr_l3s; l3++)
			add_gains(&account->l3s[l3], cgroup, l3);
	}
	close_old_accounts();
}
