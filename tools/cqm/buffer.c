// SPDX-License-Identifier: GPL-2.0
#include <stdarg.h>
#include <stdlib.h>

#include "buffer.h"

void buffer_grow(struct buffer *buffer, size_t more)
{
	buffer->size = 2 * (buffer->len + more);
	buffer->text = need(realloc(buffer->text, buffer->size));
}

void buffer_printf(struct buffer *buffer, const char *format, ...)
{
	va_list args;
	char *text;

	va_start(args, format);
	text = new_vstring(format, args);
	va_end(args);
	buffer_add(buffer, text);
	free(text);
}
