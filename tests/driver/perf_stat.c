// SPDX-License-Identifier: GPL-2.0
#include <ctype.h>
#include <fcntl.h>
#include <signal.h>
#include <spawn.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <sys/wait.h>

#include "perf_stat.h"

#define CGROUP_MOUNT	"/sys/fs/cgroup/"

static void collect(struct perf_stat *stat)
{
	off_t size;

	if (waitpid(stat->pid, NULL, 0) < 0)
		die("wait for perf: %m");
	size = lseek(stat->log, 0, SEEK_END);
	stat->output = calloc(size + 1, 1);
	if (!stat->output || pread(stat->log, stat->output, size, 0) != size)
		die("read perf's output: %m");
	close(stat->log);
	close(stat->control);
}

/* @fds become its fds 0 to 3. */
static pid_t spawn_shell(char *line, const int fds[4])
{
	posix_spawn_file_actions_t files;
	posix_spawnattr_t attr;
	pid_t pid;

	posix_spawn_file_actions_init(&files);
	for (int fd = 0; fd < 4; fd++)
		posix_spawn_file_actions_adddup2(&files, fds[fd], fd);
	posix_spawnattr_init(&attr);
	posix_spawnattr_setflags(&attr, POSIX_SPAWN_SETPGROUP);
	errno = posix_spawnp(&pid, "sh", &files, &attr, (char *[]){ "sh", "-c", line, NULL },
			     environ);
	if (errno)
		die("start perf: %m");
	posix_spawn_file_actions_destroy(&files);
	return pid;
}

struct perf_stat perf_stat_start(const char *perf, const char *prelude, const char *options, ...)
{
	struct perf_stat stat = { .log = memfd_create("perf", MFD_CLOEXEC) };
	char text[512], line[1024], echo;
	int in[2], out[2], control[2];
	va_list args;

	va_start(args, options);
	vsnprintf(text, sizeof(text), options, args);
	va_end(args);
	snprintf(line, sizeof(line), "LC_ALL=C exec %s stat -x ';' %s -- sh -c '%s exec cat'",
		 perf, text, prelude);

	/* perf enables its events before it starts the command, which sends this back. */
	if (pipe2(in, O_CLOEXEC) || pipe2(out, O_CLOEXEC) || write(in[1], "\n", 1) != 1 ||
	    socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, control))
		die("make a pipe: %m");
	stat.pid = spawn_shell(line, (int[]){ in[0], out[1], stat.log, control[1] });
	stat.input = in[1];
	stat.control = control[0];
	close(control[1]);
	close(in[0]);
	close(out[1]);
	if (read(out[0], &echo, 1) != 1) {
		collect(&stat);
		die("'%s' failed: %s", line, stat.output);
	}
	close(out[0]);
	return stat;
}

void perf_stat_disable(struct perf_stat *stat)
{
	char ack[8];

	if (dprintf(stat->control, "disable\n") < 0 || read(stat->control, ack, sizeof(ack)) <= 0)
		die("perf does not answer on its control socket");
}

void perf_stat_finish(struct perf_stat *stat)
{
	close(stat->input);
	collect(stat);
}

void perf_stat_interrupt(struct perf_stat *stat)
{
	killpg(stat->pid, SIGINT);
	collect(stat);
	close(stat->input);
}

/* A row is "COUNT;UNIT;EVENT;CGROUP;...", and its event may have terms after the name. */
int64_t perf_stat_value(const struct perf_stat *stat, int event, const struct cgroup *cgroup)
{
	const char *name = cgroup ? cgroup->path + strlen(CGROUP_MOUNT) : "";
	char bare[512], estimate[512], with_terms[64];
	const char *row;

	snprintf(bare, sizeof(bare), "/%s/;%s%s", event_name(event), name, cgroup ? ";" : "");
	snprintf(estimate, sizeof(estimate), "/%s,estimate=1/;%s;", event_name(event), name);
	snprintf(with_terms, sizeof(with_terms), "/%s,", event_name(event));
	row = strstr(stat->output, bare) ?: strstr(stat->output, cgroup ? estimate : with_terms);
	if (!row)
		die("no '%s' in perf's output: %.2000s", bare, stat->output);
	while (row > stat->output && row[-1] != '\n')
		row--;
	return isdigit(*row) ? strtoll(row, NULL, 10) : -ENODATA;
}
