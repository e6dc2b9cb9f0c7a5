// SPDX-License-Identifier: GPL-2.0
#include <errno.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "replace.h"
#include "util.h"

static const char *cure_for(int error)
{
	switch (error) {
	case ENOSPC:
	case EDQUOT:
	case EFBIG:
		return "free some space, or write less with --depth or --filter";
	case ENOENT:
		return "make its directory first";
	default:
		return "choose a directory that you may write in";
	}
}

static void finish(struct replacement *r)
{
	free(r->temporary);
	r->temporary = NULL;
	sigprocmask(SIG_SETMASK, &r->blocked_before, NULL);
}

static void discard(struct replacement *r)
{
	if (r->temporary)
		unlink(r->temporary);
	finish(r);
}

static __noreturn void fail(struct replacement *r)
{
	int error = errno;

	discard(r);
	die("cannot write %s: %s; %s", r->path, strerror(error), cure_for(error));
}

void replace_init(struct replacement *r, const char *path)
{
	struct stat old;

	/* Replace what a link points to, not the link. */
	r->path = follow_links(path);
	if (!*path || path[strlen(path) - 1] == '/' || (!stat(path, &old) && !S_ISREG(old.st_mode)))
		die("'%s' is not a regular file; name a file such as cqmtop.prom", path);
	/* Past ulimit -f, fail a write and live to clean up. */
	signal(SIGXFSZ, SIG_IGN);

	fclose(replace_begin(r));
	discard(r);
}

static mode_t mode_for(const char *path)
{
	mode_t mask = umask(0);
	struct stat old;

	umask(mask);
	return stat(path, &old) ? 0666 & ~mask : old.st_mode & 0777;
}

FILE *replace_begin(struct replacement *r)
{
	/* node_exporter reads only the names that end in .prom. */
	char *name = new_string("%s.XXXXXX", r->path);
	sigset_t all;
	int fd;

	/* A fatal signal would leave the temporary file behind. */
	sigfillset(&all);
	sigprocmask(SIG_BLOCK, &all, &r->blocked_before);
	fd = mkstemp(name);
	if (fd < 0)
		fail(r);
	r->temporary = name;
	if (fchmod(fd, mode_for(r->path)))
		fail(r);
	r->file = need(fdopen(fd, "w"));
	return r->file;
}

void replace_commit(struct replacement *r)
{
	if (fflush(r->file) || ferror(r->file) || fclose(r->file) || rename(r->temporary, r->path))
		fail(r);
	finish(r);
}
