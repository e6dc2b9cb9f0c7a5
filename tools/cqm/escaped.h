/* SPDX-License-Identifier: GPL-2.0 */
/* Escaped copies of names. */
#ifndef CQMTOP_ESCAPED_H
#define CQMTOP_ESCAPED_H

#include "text.h"

/* text_escape() into a new string */
char *text_escaped(const char *from, enum text_use use);

/* A name with its escaped forms, which are made when first needed. All zero is no name. */
struct text {
	char *raw;
	char *escaped[NR_TEXT_USES];
};

/* Takes @raw over, which may be NULL. */
void text_set(struct text *text, char *raw);

/* NULL if there is no name */
static inline const char *text_as(struct text *text, enum text_use use)
{
	if (!text->escaped[use] && text->raw)
		text->escaped[use] = text_escaped(text->raw, use);
	return text->escaped[use];
}

#endif
