// SPDX-License-Identifier: GPL-2.0
/*
 * The actors that change the system under the events. They ask blindly, so
 * the kernel refuses much of it, and that is no fault.
 */
#include <ftw.h>
#include <sched.h>
#include <stdio.h>
#include <string.h>
#include <sys/mount.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

#include "churn.h"
#include "lib/processor.h"

#define NOBODY		65534

pid_t random_target(void)
{
	return one_of(world->target) ?: getpid();
}

void random_cgroup(char path[PATH_MAX])
{
	path = stpcpy(path, world->top->path);
	for (int depth = below(4); depth; depth--)
		path += sprintf(path, "/%d", below(2));
}

void random_resctrl_group(char path[PATH_MAX])
{
	path = stpcpy(path, RESCTRL_DIR);
	if (one_in(2))
		path += sprintf(path, "/c%d", below(2));
	if (one_in(2))
		sprintf(path, "/mon_groups/m%d", below(2));
}

static int write_number(int number, const char *dir, const char *file)
{
	char text[16];

	sprintf(text, "%d\n", number);
	return file_write(text, "%s/%s", dir, file);
}

/* Move a cgroup's processes to the top, so that it can be removed. */
static void evict(const char *path)
{
	char pids[4096], *rest = pids, *pid;

	file_read(pids, sizeof(pids), "%s/cgroup.procs", path);
	while ((pid = strsep(&rest, "\n")) && *pid)
		file_write(pid, "%s/cgroup.procs", world->top->path);
}

/* A line's occupancy, where it has one, and its estimate lie in their ranges. */
static void read_cqm_stat(const char *path)
{
	char text[4096], *rest = text, *line;

	if (allow(file_read(text, sizeof(text), "%s/perf_event.cqm_stat", path), "cqm_stat",
		  ENOENT, ENODATA, ENODEV, E2BIG) < 0)
		return;
	while ((line = strsep(&rest, "\n")) && *line) {
		__s64 min = line_value(line, "llc_occupancy_min");
		__s64 max = line_value(line, "llc_occupancy_max");
		__s64 exact = line_value(line, "llc_occupancy");
		__s64 least = line_value(line, "total_bytes_min");
		__s64 estimate = line_value(line, "total_bytes_estimate");

		if (min < 0 || max < min || max > topo()->l3_size ||
		    (exact >= 0 && (exact < min || exact > max)) || least < 0 ||
		    estimate < least || estimate > line_value(line, "total_bytes_max"))
			die("cqm_stat of %s has '%s'", path, line);
	}
}

void step_cgroups(void)
{
	static const char * const switches[] = {
		"perf_event.cqm_monitor", "perf_event.cqm_subtree",
	};
	char path[PATH_MAX];
	int action = below(11);

	random_cgroup(path);
	if (action < 3) {
		allow(mkdir(path, 0755) ? -errno : 0, "make a cgroup", EEXIST, ENOENT);
	} else if (action < 6) {
		write_number(random_target(), path, "cgroup.procs");
	} else if (action < 8) {
		allow(write_number(below(2), path, one_of(switches)), "keep a cgroup", ENOENT);
	} else if (action < 9) {
		read_cqm_stat(path);
		pmu_status(ALL_L3S);
	} else if (strcmp(path, world->top->path)) {
		evict(path);
		rmdir(path);
	}
	usleep(below(20000));
}

static int other_cpu(void)
{
	return topo()->cpus[1 + below(topo()->nr_cpus - 1)];
}

/* A monitor group's count must not drop while perf watches a part of the group. */
static void read_mon_data(const char *path)
{
	static const char * const files[] = { "llc_occupancy", "mbm_total_bytes" };
	const char *file = one_of(files);
	int l3 = topo()->l3_of[random_cpu()];
	long long last = 0, value;
	char text[32], *end;

	for (int i = 0; i < 4; i++) {
		file_read(text, sizeof(text), "%s/mon_data/mon_L3_%02d/%s", path, l3, file);
		value = strtoll(text, &end, 10);
		/* resctrl adds up a control group from several reads, even without us. */
		if (file == files[0] && strstr(path, "/mon_groups/") && value > topo()->l3_size)
			die("%s of %s is %lld, more than the L3", file, path, value);
		/* Any other L3 may have gone offline and started again from 0. */
		if (end == text || file == files[0] || l3 != topo()->l3_of[WITNESS_CPU])
			return;
		if (value < last)
			die("%s of %s dropped from %lld to %lld", file, path, last, value);
		last = value;
		usleep(below(10000));
	}
}

void step_resctrl(void)
{
	static const char * const options[] = { "", "", "mba_MBps", "cdp" };
	static const char * const masks[] = { "L3:0=3\n", "L3:0=f0\n", "L3:0=ff\n" };
	char path[PATH_MAX], other[PATH_MAX];
	int action = below(100);
	bool is_root;

	random_resctrl_group(path);
	is_root = !strcmp(path, RESCTRL_DIR);
	if (!resctrl_mounted()) {
		resctrl_mount(one_of(options));
	} else if (action < 2) {
		umount2(RESCTRL_DIR, MNT_DETACH);
	} else if (action < 30) {
		/* The shortage may be over again before the witness is next read. */
		if (!mkdir(path, 0755))
			rmids_ran_short();
	} else if (action < 55) {
		write_number(random_target(), path, "tasks");
	} else if (action < 70 || is_root) {
		read_mon_data(path);
	} else if (action < 80) {
		write_number(other_cpu(), path, "cpus_list");
	} else if (action < 85) {
		file_write(one_of(masks), "%s/schemata", path);
	} else if (action < 90) {
		random_resctrl_group(other);
		rename(path, other);
	} else {
		rmdir(path);
	}
	usleep(below(20000));
}

/* Take down one CPU, or all of its L3, and bring them back. */
void step_hotplug(void)
{
	const struct topology *t = topo();
	int victim = other_cpu();
	bool whole_l3 = one_in(2);

	for (int online = 0; online <= 1; online++) {
		for (int i = 1; i < t->nr_cpus; i++)
			if (t->cpus[i] == victim ||
			    (whole_l3 && t->l3_of[t->cpus[i]] == t->l3_of[victim]))
				allow(cpu_set_online(t->cpus[i], online), "CPU hotplug");
		usleep(below(online ? 2000000 : 500000));
	}
}

/* stress-ng crashes if a CPU goes offline while it reads that CPU's caches in sysfs. */
static void hide_sysfs(void)
{
	if (unshare(CLONE_NEWNS) || mount(NULL, "/", NULL, MS_REC | MS_PRIVATE, NULL) ||
	    umount2("/sys", MNT_DETACH))
		die("hide /sys: %m");
}

/*
 * Run stress-ng under events that all its children inherit. The storms start
 * small, as one fork can take seconds on the debug kernel.
 */
void step_storm(void)
{
	static int size;
	int gate[2], fd[2];
	char go, ops[16];
	pid_t pid;

	size = size < 40 ? size + 4 : size;
	sprintf(ops, "%d", size);
	if (pipe(gate))
		die("pipe: %m");
	pid = fork_seeded();
	if (!pid) {
		close(gate[1]);
		hide_sysfs();
		/* With only a fair share of the debug kernel, it would take minutes. */
		setpriority(PRIO_PROCESS, 0, -5);
		/* stress-ng's exec stressor refuses to run as root. */
		if (read(gate[0], &go, 1) || chdir("/tmp") || setuid(NOBODY))
			die("prepare stress-ng: %m");
		/* --sleep makes the threads: 0.15's --pthread can crash at exit, on any kernel. */
		execlp("stress-ng", "stress-ng", "--quiet", "--fork", "1", "--fork-ops", ops,
		       "--exec", "1", "--exec-ops", "2", "--exec-max", "2",
		       "--sleep", "1", "--sleep-ops", ops, "--sleep-max", ops, NULL);
		die("exec stress-ng: %m");
	}
	world->target[TARGET_STORM] = pid;
	fd[0] = allow(open_inherit(TOTAL_BYTES, pid), "watch stress-ng");
	fd[1] = allow(open_inherit(OCCUPANCY, pid), "watch stress-ng");
	close(gate[0]);
	close(gate[1]);
	expect_success(pid, "stress-ng");
	for (int i = 0; i < 2; i++) {
		allow(event_value(fd[i]), "read stress-ng's event", ENOSPC, ENODEV, E2BIG, EIO);
		close(fd[i]);
	}
}

/* Processes that fill the caches from CPU to CPU, exit, and are replaced */
void step_load(void)
{
	static struct worker *workers[TARGET_LOAD_LAST + 1];
	int index = below(ARRAY_SIZE(workers));
	struct worker *w = workers[index], *parent = one_of(workers);
	cpu_set_t cpus;

	if (!w) {
		w = parent ? worker_fork(parent, ANY_CPU) : worker_start(ANY_CPU);
		workers[index] = w;
		world->target[TARGET_LOAD + index] = w->tid;
	}
	CPU_ZERO(&cpus);
	CPU_SET(random_cpu(), &cpus);
	sched_setaffinity(one_in(2) ? w->tid : random_target(), sizeof(cpus), &cpus);
	worker_stream(w, (1 + below(8)) * MIB);
	if (one_in(50)) {
		worker_exit(w);
		workers[index] = NULL;
	}
	usleep(below(20000));
}

static int remove_cgroup(const char *path, const struct stat *stat, int type, struct FTW *ftw)
{
	if (type == FTW_DP && !eventually(!rmdir(path)))
		die("rmdir %s: %m", path);
	return 0;
}

void restore_system(void)
{
	umount2(RESCTRL_DIR, MNT_DETACH);
	if (nftw(world->top->path, remove_cgroup, 8, FTW_DEPTH))
		die("walk %s: %m", world->top->path);
}
