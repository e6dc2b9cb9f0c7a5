/* SPDX-License-Identifier: GPL-2.0 */
/* Fatal errors, memory, small files and time. */
#ifndef CQMTOP_UTIL_H
#define CQMTOP_UTIL_H

#include <stdarg.h>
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

/* The same line for a trouble that cqmtop outlives */
__printf(1, 2) void complain(const char *format, ...);

/* These die when memory runs out. */
void *need(void *allocated);
__printf(1, 2) char *new_string(const char *format, ...);
char *new_vstring(const char *format, va_list args);
/* NULL for NULL */
char *copy_of(const char *text);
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

bool starts_with(const char *text, const char *prefix);
bool ends_with(const char *text, const char *suffix);

/* Read a small file as a string, without its last newline. False if that fails. */
__printf(3, 4) bool read_file(char *text, size_t size, const char *path, ...);
/* A new string: the file that @path leads to, also if that is yet to be made */
char *follow_links(const char *path);
/* The number after "@key=" in @line, or 0 */
s64 value_of(const char *line, const char *key);

#define NUMBER_SIZE	24

/*
 * Write @number and a NUL into NUMBER_SIZE bytes, and return where the NUL is. With
 * dozens of numbers for each cgroup, printf() would cost more than the kernel's part.
 */
char *put_number(char *to, u64 number);

/* Die unless all that was printed has been written. */
void flush_stdout(void);

s64 now_ns(void);

#endif
