/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Whoever makes a cgroup or starts a process chooses its name, and may put any
 * bytes in it. Every name passes through here before it is written.
 * Nothing here allocates, so the message about a lack of memory can pass too.
 */
#ifndef CQMTOP_TEXT_H
#define CQMTOP_TEXT_H

#include <stdbool.h>
#include <stddef.h>

enum text_use {
	/* A byte that the locale cannot print becomes \xNN. */
	FOR_TERMINAL,
	/*
	 * The inside of a quoted string. A byte that is not UTF-8 becomes U+FFFD and
	 * two hex digits, as does each byte of a U+FFFD, so no two names come out
	 * the same. \xNN would not do: systemd's names are full of it.
	 */
	FOR_JSON,
	/* The same, also for control characters, for which Prometheus has no escape */
	FOR_LABEL,
	NR_TEXT_USES
};

#define ESCAPED_SIZE(len)	(6 * (len) + 1)

/* Take the character set from the environment. */
void text_init(void);
bool text_is_utf8(void);

/* Returns @to, which must have ESCAPED_SIZE() bytes. */
char *text_escape(char *to, const char *from, enum text_use use);

/* Pass one character of text for the terminal, and return the columns that it takes. */
int text_next(const char **text, wchar_t *c);
/* The columns that all of it takes */
int text_width(const char *text);
/* Skip as many characters as fit in @columns. */
const char *text_skip(const char *text, int columns);

#endif
