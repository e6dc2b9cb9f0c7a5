// SPDX-License-Identifier: GPL-2.0
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mount.h>
#include <sys/stat.h>
#include <unistd.h>

#include "pmu.h"
#include "resctrl.h"
#include "util.h"

struct path {
	char text[PATH_MAX];
};

static struct path path_of(const char *group)
{
	struct path path;

	snprintf(path.text, sizeof(path.text), RESCTRL_DIR "/%s", group);
	return path;
}

static int or_errno(int result)
{
	return result < 0 ? -errno : result;
}

bool resctrl_mounted(void)
{
	return !access(RESCTRL_DIR "/info", F_OK);
}

int resctrl_mount(const char *options)
{
	return or_errno(mount("resctrl", RESCTRL_DIR, "resctrl", 0, options));
}

int resctrl_umount(void)
{
	return or_errno(umount(RESCTRL_DIR));
}

int resctrl_mkdir(const char *group)
{
	struct path path = path_of(group);

	return or_errno(mkdir(path.text, 0755));
}

int resctrl_rmdir(const char *group)
{
	struct path path = path_of(group);

	return or_errno(rmdir(path.text));
}

int resctrl_rename(const char *from, const char *to)
{
	struct path old = path_of(from), new = path_of(to);

	return or_errno(rename(old.text, new.text));
}

int resctrl_open(const char *group)
{
	struct path path = path_of(group);

	return or_errno(open(path.text, O_RDONLY | O_CLOEXEC));
}

static bool is_monitor_group(const char *group)
{
	return strstr(group, "mon_groups/");
}

int resctrl_enter(const char *group, pid_t tid)
{
	char text[16];
	int err = 0;

	snprintf(text, sizeof(text), "%d", tid);
	if (is_monitor_group(group))
		err = file_write(text, RESCTRL_DIR "/%s/../../tasks", group);
	return err ?: file_write(text, RESCTRL_DIR "/%s/tasks", group);
}

bool resctrl_has_task(const char *group, pid_t tid)
{
	static char tasks[MIB] = "\n";
	char line[16];

	snprintf(line, sizeof(line), "\n%d\n", tid);
	file_read(tasks + 1, sizeof(tasks) - 1, RESCTRL_DIR "/%s/tasks", group);
	return strstr(tasks, line);
}

static int add_cpu(const char *group, const char *file, int cpu)
{
	char list[4096];
	int len = sprintf(list, "%d,", cpu);

	len = file_read(list + len, sizeof(list) - len, RESCTRL_DIR "/%s/%s", group, file);
	return len < 0 ? len : file_write(list, RESCTRL_DIR "/%s/%s", group, file);
}

int resctrl_add_cpu(const char *group, int cpu)
{
	int err = 0;

	if (is_monitor_group(group))
		err = add_cpu(group, "../../cpus_list", cpu);
	return err ?: add_cpu(group, "cpus_list", cpu);
}

int64_t resctrl_read(const char *group, const char *domain, int event)
{
	char text[32];
	int len;

	len = file_read(text, sizeof(text), RESCTRL_DIR "/%s/mon_data/%s/%s%s", group, domain,
			event == OCCUPANCY ? "" : "mbm_", event_name(event));
	if (len < 0)
		return len;
	if (!strcmp(text, "Unavailable\n"))
		return -ENODATA;
	if (!strcmp(text, "Error\n"))
		return -EIO;
	return strtoll(text, NULL, 10);
}

int64_t resctrl_value(const char *group, int l3, int event)
{
	int64_t sum = 0;

	for (int i = 0; i < topo()->nr_l3s; i++) {
		char domain[32];
		int64_t value;

		if (l3 != ALL_L3S && l3 != topo()->l3s[i])
			continue;
		snprintf(domain, sizeof(domain), "mon_L3_%02d", topo()->l3s[i]);
		value = resctrl_read(group, domain, event);
		if (value == -ENODATA)
			value = resctrl_read(group, domain, event);
		if (value == -ENODATA)
			continue;
		if (value < 0)
			return value;
		sum += value;
	}
	return sum;
}

int open_group(uint64_t config, const char *group, int cpu)
{
	int fd, dir = resctrl_open(group);

	if (dir < 0)
		return dir;
	fd = open_dir(config, dir, cpu);
	close(dir);
	return fd;
}

int events_open_group(struct events *events, uint64_t config, const char *group)
{
	int err, dir = resctrl_open(group);

	if (dir < 0)
		return dir;
	err = events_open(events, config, dir);
	close(dir);
	return err;
}
