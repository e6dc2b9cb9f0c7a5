/* SPDX-License-Identifier: GPL-2.0 */
/* Fatal errors, memory, small files and time. */
#ifndef CQMTOP_UTIL_H
#define CQMTOP_UTIL_H

#include <stdbool.h>
#include <stddef.h>
#include <sys/types.h>

#include <linux/compiler.h>
#include <linux/kernel.h>
#include <linux/time64.h>
#include <linux/types.h>

#define EXIT_USAGE	2

/* If set, this runs before a fatal error is printed. */
extern void (*before_dying)(void);

/* Print one line, which should name the cause and the cure, and exit. %m is errno. */
__noreturn __printf(2, 3) void die_with(int status, const char *format, ...);
#define die(...)	die_with(1, __VA_ARGS__)

/* These die when memory runs out. */
void *need(void *allocated);
__printf(1, 2) char *new_string(const char *format, ...);
/* Make room for element @nr of an array that grows by one at a time. */
void *grow(void *array, size_t nr, size_t size);
/* The new last element of @array, which had @nr */
#define append(array, nr) (*({					\
	typeof(array) *__array = &(array);			\
	int __index = (nr)++;					\
								\
	*__array = grow(*__array, __index, sizeof(**__array));	\
	&(*__array)[__index];					\
}))

/* Read a small file as a string, without its last newline. False if that fails. */
__printf(3, 4) bool read_file(char *text, size_t size, const char *path, ...);
/* The number after "@key=" in @line, or 0 */
s64 value_of(const char *line, const char *key);

/*
 * Write @number and a NUL, and return where the NUL is. With a dozen numbers for
 * each cgroup, printf() would cost more than the kernel's whole part.
 */
char *put_number(char *to, u64 number);

/* Die unless all that was printed has been written. */
void flush_stdout(void);

s64 now_ns(void);

#endif
