// SPDX-License-Identifier: GPL-2.0
#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include "output.h"
#include "record.h"
#include "sample.h"
#include "victims.h"

/*
 * Where a line for each refresh would wear the disk, refreshes are skipped. Half of the
 * burst is kept for those at which a victim comes or goes.
 */
#define BYTES_A_DAY	500e6
#define BURST		4e6

static const char *path;
static char *older;
static s64 half;
static int fd;
static double credit = BURST;

/* It is ours alone, or -1 with errno set. */
static int open_locked(void)
{
	int new = open(path, O_RDWR | O_APPEND | O_CREAT | O_NONBLOCK, 0666);

	if (new >= 0 && flock(new, LOCK_EX | LOCK_NB)) {
		close(new);
		errno = EWOULDBLOCK;
		return -1;
	}
	return new;
}

/* What we shorten or replace must be our own. */
static void check_is_recording(const char *name)
{
	char start[sizeof(JSON_START)];
	struct stat info;

	if (stat(name, &info) || (S_ISREG(info.st_mode) && !info.st_size))
		return;
	if (!S_ISREG(info.st_mode) || (read_file(start, sizeof(start), "%s", name) &&
				       (!*start || !starts_with(JSON_START, start))))
		die("'%s' is not a recording; name a new file for --record", name);
}

/* The length of the file without a last line that a crash has cut short */
static off_t whole_lines(void)
{
	off_t end = lseek(fd, 0, SEEK_END);
	char block[4096], *newline;

	while (end > 0) {
		off_t start = max(end - (off_t)sizeof(block), (off_t)0);

		if (pread(fd, block, end - start, start) != end - start)
			die("cannot read %s: %m; name another file for --record", path);
		newline = memrchr(block, '\n', end - start);
		if (newline)
			return start + (newline + 1 - block);
		end = start;
	}
	return 0;
}

void record_init(const char *name, s64 size)
{
	/* Rename what a link points to, not the link. */
	path = follow_links(name);
	older = new_string("%s" OLDER_SUFFIX, path);
	half = size / 2;
	check_is_recording(name);
	check_is_recording(older);
	fd = open_locked();
	if (fd < 0 && errno == EWOULDBLOCK)
		die("another cqmtop records to %s; stop it, or name another file", path);
	if (fd < 0 || ftruncate(fd, whole_lines()))
		die("cannot write %s: %m; choose a directory that you may write in", path);
	/* Past ulimit -f, fail a write and live. */
	signal(SIGXFSZ, SIG_IGN);
}

/* Make sure that @fd is the file at @path, and has room for @len bytes. Returns its length. */
static off_t make_room(size_t len)
{
	struct stat ours, named;
	int new;

	if (fstat(fd, &ours))
		return -1;
	if (!stat(path, &named) && named.st_ino == ours.st_ino) {
		if (ours.st_size + (off_t)len <= half)
			return ours.st_size;
		if (rename(path, older))
			return -1;
	}
	new = open_locked();
	if (new < 0)
		return -1;
	close(fd);
	fd = new;
	return lseek(fd, 0, SEEK_END);
}

static bool add_line(const struct buffer *line)
{
	ssize_t written;
	off_t before;

	errno = EFBIG;
	before = (s64)line->len > half ? -1 : make_room(line->len);
	if (before < 0)
		return false;
	written = write(fd, line->text, line->len);
	if (written == (ssize_t)line->len)
		return true;
	if (written >= 0 && !ftruncate(fd, before))
		errno = ENOSPC;
	return false;
}

void record_write(const struct view *view)
{
	static int recorded_harms;
	static bool failing;
	const struct buffer *line;

	credit = min(credit + BYTES_A_DAY / 86400 * sample.interval / NSEC_PER_SEC, BURST);
	if (credit < (nr_harms == recorded_harms ? BURST / 2 : 0))
		return;
	line = json_digest(view);
	if (add_line(line)) {
		credit -= line->len;
		recorded_harms = nr_harms;
		failing = false;
	} else if (!failing) {
		complain("cannot record to %s: %m; %s", path,
			 errno == EFBIG ? "raise --record-size" : "it goes on when that is mended");
		failing = true;
	}
}
