// SPDX-License-Identifier: GPL-2.0
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <linux/capability.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

#include "util.h"

void die(const char *fmt, ...)
{
	char text[PATH_MAX];
	va_list args;

	va_start(args, fmt);
	vsnprintf(text, sizeof(text), fmt, args);
	va_end(args);
	fflush(stdout);
	fprintf(stderr, "# %s: %s\n", program_invocation_short_name, text);
	_exit(EXIT_FAILURE);
}

static int open_path(int flags, const char *fmt, va_list args)
{
	char path[PATH_MAX];
	int fd;

	vsnprintf(path, sizeof(path), fmt, args);
	fd = open(path, flags | O_CLOEXEC);
	return fd < 0 ? -errno : fd;
}

int file_read(char *buf, size_t size, const char *path, ...)
{
	int fd, len = 0, got;
	va_list args;

	va_start(args, path);
	fd = open_path(O_RDONLY, path, args);
	va_end(args);

	buf[0] = '\0';
	if (fd < 0)
		return fd;
	while ((got = read(fd, buf + len, size - 1 - len)) > 0)
		len += got;
	buf[len] = '\0';
	if (got < 0)
		len = -errno;
	close(fd);
	return len;
}

int file_write(const char *text, const char *path, ...)
{
	va_list args;
	int fd, err;

	va_start(args, path);
	fd = open_path(O_WRONLY, path, args);
	va_end(args);
	if (fd < 0)
		return fd;
	err = write(fd, text, strlen(text)) < 0 ? -errno : 0;
	close(fd);
	return err;
}

int64_t file_number(const char *path, ...)
{
	va_list args;
	char buf[64], name[PATH_MAX];
	int len;

	va_start(args, path);
	vsnprintf(name, sizeof(name), path, args);
	va_end(args);
	len = file_read(buf, sizeof(buf), "%s", name);
	if (len < 0)
		die("read %s: %s", name, strerror(-len));
	return strtoll(buf, NULL, 10);
}

int64_t line_value(const char *line, const char *key)
{
	const char *field;
	char label[64];
	int len = snprintf(label, sizeof(label), " %s=", key);

	field = strstr(line, label);
	return field ? strtoll(field + len, NULL, 10) : -ENOKEY;
}

void set_capabilities(uint64_t caps)
{
	struct __user_cap_header_struct header = { .version = _LINUX_CAPABILITY_VERSION_3 };
	struct __user_cap_data_struct data[2];

	if (syscall(SYS_capget, &header, data))
		die("capget: %m");
	data[0].effective = caps;
	data[1].effective = caps >> 32;
	if (syscall(SYS_capset, &header, data))
		die("capset: %m");
}

void *shared_alloc(size_t size)
{
	void *mem = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);

	if (mem == MAP_FAILED)
		die("mmap: %m");
	return mem;
}

int64_t now_ns(void)
{
	struct timespec now;

	clock_gettime(CLOCK_MONOTONIC, &now);
	return now.tv_sec * 1000000000LL + now.tv_nsec;
}

bool nap_since(int64_t start)
{
	usleep(5000);
	return now_ns() - start < DEADLINE_SEC * 1000000000LL;
}
