// SPDX-License-Identifier: GPL-2.0
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

#include "text.h"
#include "util.h"

void (*before_dying)(void);

static void print_line(const char *format, va_list args)
{
	static char message[2 * PATH_MAX], shown[ESCAPED_SIZE(sizeof(message))];

	vsnprintf(message, sizeof(message), format, args);
	/* It may quote a name. */
	fprintf(stderr, "cqmtop: %s\n", text_escape(shown, message, FOR_TERMINAL));
}

void die_with(int status, const char *format, ...)
{
	int error = errno;
	va_list args;

	if (before_dying)
		before_dying();
	errno = error;
	va_start(args, format);
	print_line(format, args);
	va_end(args);
	exit(status);
}

void complain(const char *format, ...)
{
	va_list args;

	va_start(args, format);
	print_line(format, args);
	va_end(args);
}

void *need(void *allocated)
{
	if (!allocated)
		die("out of memory; watch fewer cgroups with --depth");
	return allocated;
}

char *new_vstring(const char *format, va_list args)
{
	char *text;

	return need(vasprintf(&text, format, args) < 0 ? NULL : text);
}

char *new_string(const char *format, ...)
{
	va_list args;
	char *text;

	va_start(args, format);
	text = new_vstring(format, args);
	va_end(args);
	return text;
}

char *copy_of(const char *text)
{
	return text ? need(strdup(text)) : NULL;
}

bool starts_with(const char *text, const char *prefix)
{
	return !strncmp(text, prefix, strlen(prefix));
}

bool ends_with(const char *text, const char *suffix)
{
	return strlen(text) >= strlen(suffix) &&
	       !strcmp(text + strlen(text) - strlen(suffix), suffix);
}

void *grow(void *array, size_t nr, size_t size)
{
	/* The capacity is the next power of two. */
	if (nr & (nr - 1))
		return array;
	return need(reallocarray(array, nr ? 2 * nr : 1, size));
}

bool read_file(char *text, size_t size, const char *path, ...)
{
	char name[PATH_MAX];
	va_list args;
	ssize_t len;
	int fd;

	va_start(args, path);
	vsnprintf(name, sizeof(name), path, args);
	va_end(args);

	fd = open(name, O_RDONLY);
	if (fd < 0)
		return false;
	len = read(fd, text, size - 1);
	close(fd);
	if (len < 0)
		return false;
	text[len - (len && text[len - 1] == '\n')] = '\0';
	return true;
}

char *follow_links(const char *path)
{
	char *name = copy_of(path), target[PATH_MAX];
	ssize_t len;

	/* Stop where the kernel would: at a loop, or at a link that it does not trust. */
	while ((!access(name, F_OK) || errno == ENOENT) &&
	       (len = readlink(name, target, sizeof(target))) > 0) {
		char *link = name, *slash = strrchr(link, '/');
		int folder = *target == '/' || !slash ? 0 : slash + 1 - link;

		name = new_string("%.*s%.*s", folder, link, (int)len, target);
		free(link);
	}
	return name;
}

s64 value_of(const char *line, const char *key)
{
	size_t len = strlen(key);

	for (const char *at = line; (at = strstr(at, key)); at += len)
		if (at > line && at[-1] == ' ' && at[len] == '=')
			return atoll(at + len + 1);
	return 0;
}

char *put_number(char *to, u64 number)
{
	char digits[2 * NUMBER_SIZE], *end = digits + NUMBER_SIZE, *first = end;
	static char groups[1000][4];

	if (!groups[0][0])
		for (unsigned int i = 0; i < 1000; i++)
			snprintf(groups[i], sizeof(groups[i]), "%03u", i);
	*end = '\0';
	for (; number >= 1000; number /= 1000) {
		first -= 3;
		memcpy(first, groups[number % 1000], 3);
	}
	memcpy(first - 3, groups[number], 3);
	first -= 1 + (number >= 10) + (number >= 100);
	/* A copy of fixed size is three instructions. */
	memcpy(to, first, NUMBER_SIZE);
	return to + (end - first);
}

void flush_stdout(void)
{
	if (fflush(stdout) || ferror(stdout))
		die("cannot write the output: %m; %ssend it elsewhere",
		    errno == ENOSPC ? "free some space, or " : "");
}

s64 now_ns(void)
{
	struct timespec now;

	clock_gettime(CLOCK_MONOTONIC, &now);
	return now.tv_sec * NSEC_PER_SEC + now.tv_nsec;
}
