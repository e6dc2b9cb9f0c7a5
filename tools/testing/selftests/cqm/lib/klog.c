// SPDX-License-Identifier: GPL-2.0
#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <unistd.h>

#include "klog.h"
#include "util.h"

int klog_open(void)
{
	int fd = open("/dev/kmsg", O_RDONLY | O_NONBLOCK | O_CLOEXEC);

	if (fd < 0 || lseek(fd, 0, SEEK_END) < 0)
		die("open /dev/kmsg: %m");
	return fd;
}

int klog_count(int fd, const char *prefix, const char *text)
{
	char record[8192];
	int count = 0, len;

	while ((len = read(fd, record, sizeof(record) - 1)) > 0) {
		const char *line;

		record[len] = '\0';
		line = strchr(record, ';') + 1;
		count += !strncmp(line, prefix, strlen(prefix)) && strstr(line, text);
	}
	if (errno != EAGAIN)
		die("read /dev/kmsg: %m");
	return count;
}
