// SPDX-License-Identifier: GPL-2.0
/* A read: what it costs in the reader's own L3, and whom it interrupts. */
#include <stdio.h>
#include <unistd.h>

#include "bench.h"

#define GROUP	"mon_groups/a"

static void read_event(void *arg)
{
	__u64 data[8];

	if (read(*(int *)arg, data, sizeof(data)) <= 0)
		die("read an event: %m");
}

static void read_events(void *arg)
{
	const struct events *events = arg;

	for (int i = 0; i < events->nr; i++)
		read_event((void *)&events->fd[i]);
}

static void read_files(void *arg)
{
	const struct watch *files = arg;
	char text[32];

	for (int i = 0; i < files->nr; i++)
		if (pread(files->fd[i], text, sizeof(text), 0) <= 0)
			die("read mon_data: %m");
}

static void read_resctrl(void)
{
	static const char * const names[] = {
		"llc_occupancy", "mbm_total_bytes", "mbm_local_bytes",
	};
	struct watch files = {};
	char path[512];

	for (int i = 0; i < 3; i++) {
		snprintf(path, sizeof(path), GROUP "/mon_data/mon_L3_%02d/%s", topo()->l3s[0],
			 names[i]);
		files.fd[files.nr] = resctrl_open(path);
		files.nr += files.fd[files.nr] >= 0;
	}
	measure("read.resctrl.occupancy", read_files, &(struct watch){ 1, { files.fd[0] } }, 1);
	if (files.nr > 1)
		measure("read.resctrl.bandwidth", read_files,
			&(struct watch){ 1, { files.fd[1] } }, 1);
	measure("read.resctrl.group", read_files, &files, 1);
	watch_close(&files);
}

/* @w runs first, so that there is a cell to read. */
static void read_watch(const char *target, struct watch watch, struct worker *w)
{
	char name[64];

	worker_stream(w, MIB);
	for (int i = 0; i < watch.nr && i < 2; i++) {
		snprintf(name, sizeof(name), "read.%s.%s", target, i ? "bandwidth" : "occupancy");
		measure(name, read_event, &watch.fd[i], 1);
	}
	watch_close(&watch);
}

static void read_group(const char *name, struct watch watch, struct worker *w)
{
	worker_stream(w, MIB);
	measure(name, read_event, watch.fd, 1);
	watch_close(&watch);
}

void bench_read(void)
{
	struct cgroup *cgroup = cgroup_numbered(perf_cgroup_root());
	int cpu = near_cpu(0);
	struct worker *w = worker_start(cpu);
	struct watch dummy;

	cgroup_enter(cgroup, w->pid);
	dummy = watch_dir(DUMMY, NO_DIR, cpu, false);
	measure("read.dummy", read_event, dummy.fd, 1);
	watch_close(&dummy);

	must(resctrl_mount(NULL), "mount resctrl");
	join_new_group(GROUP, w->tid);
	worker_stream(w, MIB);
	read_resctrl();
	if (!pmu_present())
		return;

	if (!pmu_is_module()) {
		int dir = resctrl_open(GROUP);

		read_watch("task_group", watch_dir(CQM, dir, cpu, false), w);
		read_group("read.task_group.group", watch_dir(CQM, dir, cpu, true), w);
		close(dir);
	}
	must(resctrl_umount(), "unmount resctrl");
	read_watch("task", watch_task(CQM, w->tid, 0), w);
	read_watch("cgroup", watch_dir(CQM, cgroup->fd, cpu, false), w);
	read_group("read.cgroup.group", watch_dir(CQM, cgroup->fd, cpu, true), w);
}

static void remote_dir(const char *name, int dir, int cpu, bool grouped, struct worker *w)
{
	struct watch watch = watch_dir(CQM, dir, cpu, grouped);

	worker_move(w, cpu);
	worker_stream(w, MIB);
	measure(name, read_event, watch.fd, 1);
	watch_close(&watch);
}

/* The reader is on near_cpu(0). */
void bench_remote(void)
{
	struct cgroup *cgroup = cgroup_numbered(perf_cgroup_root());
	struct worker *w = worker_start(near_cpu(0));
	const struct topology *t = topo();
	struct events events;
	int fd;

	if (t->nr_l3s < 2 || near_cpu(1) < 0 || far_cpu(1) < 0) {
		printf("# remote: left out, as it needs two L3s with two CPUs each\n");
		return;
	}
	figure(t->nr_l3s, "L3s", "remote.l3s");
	cgroup_enter(cgroup, w->pid);
	remote_dir("remote.same_l3", cgroup->fd, near_cpu(1), false, w);
	remote_dir("remote.other_l3", cgroup->fd, far_cpu(0), false, w);
	remote_dir("remote.other_l3_group", cgroup->fd, far_cpu(0), true, w);

	must(events_open(&events, OCCUPANCY, cgroup->fd), "open an event on each CPU");
	for (int i = 0; i < t->nr_l3s; i++) {
		worker_move(w, l3_cpu(t->l3s[i], 0));
		worker_stream(w, MIB);
	}
	measure("remote.every_cpu", read_events, &events, 1);
	measure("remote.silent_fd", read_event, &events.fd[events.nr - 1], 1);
	events_close(&events);

	fd = must(open_task(OCCUPANCY, w->tid), "open a task event");
	worker_move(w, near_cpu(1));
	worker_run(w);
	worker_progress(w, MIB);
	measure("remote.task_same_l3", read_event, &fd, 1);
	for (int i = 0; i < t->nr_l3s; i++) {
		worker_move(w, l3_cpu(t->l3s[i], 1));
		worker_progress(w, MIB);
	}
	measure("remote.task_every_l3", read_event, &fd, 1);
	worker_stop(w);
}
