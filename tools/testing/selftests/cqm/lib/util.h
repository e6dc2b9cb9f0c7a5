/* SPDX-License-Identifier: GPL-2.0 */
/* Files, deadlines and fatal errors. */
#ifndef CQM_UTIL_H
#define CQM_UTIL_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "kselftest.h"

#define KIB		1024LL
#define MIB		(1024 * KIB)

/* Only a broken test waits this long; an overloaded machine may come close. */
#define DEADLINE_SEC	120

/* Give up on a failure of the test's own plumbing. Use %m for errno. */
__noreturn __printf(1, 2) void die(const char *fmt, ...);

/* Read a whole file as a string. Returns its length, or -errno. */
__printf(3, 4) int file_read(char *buf, size_t size, const char *path, ...);
/* Write @text with one write(). Returns 0 or -errno. */
__printf(2, 3) int file_write(const char *text, const char *path, ...);
/* The number that a file starts with. The file must exist. */
__printf(1, 2) int64_t file_number(const char *path, ...);
/* The number after " @key=" in @line, or -ENOKEY. */
int64_t line_value(const char *line, const char *key);

/* Keep only the effective capabilities in the mask @caps. */
void set_capabilities(uint64_t caps);

/* Zeroed memory that stays shared across fork(). */
void *shared_alloc(size_t size);

int64_t now_ns(void);
/* Nap briefly. Returns false once DEADLINE_SEC have passed since @start. */
bool nap_since(int64_t start);

/* Poll @cond. False if it did not come true by the deadline. */
#define eventually(cond) ({					\
	int64_t __start = now_ns();				\
	bool __met;						\
								\
	do {							\
		__met = (cond);					\
	} while (!__met && nap_since(__start));			\
	__met;							\
})

#endif
