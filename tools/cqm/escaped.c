// SPDX-License-Identifier: GPL-2.0
#include <stdlib.h>
#include <string.h>

#include "escaped.h"
#include "util.h"

char *text_escaped(const char *from, enum text_use use)
{
	char *text = text_escape(need(malloc(ESCAPED_SIZE(strlen(from)))), from, use);

	return need(realloc(text, strlen(text) + 1));
}

void text_set(struct text *text, char *raw)
{
	if (raw && text->raw && !strcmp(raw, text->raw)) {
		free(raw);
		return;
	}
	free(text->raw);
	for (int use = 0; use < NR_TEXT_USES; use++)
		free(text->escaped[use]);
	*text = (struct text){ raw };
}
