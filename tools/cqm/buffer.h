/* SPDX-License-Identifier: GPL-2.0 */
/* Text that grows at its end. stdio takes longer over a short string than we take to make it. */
#ifndef CQMTOP_BUFFER_H
#define CQMTOP_BUFFER_H

#include <string.h>

#include "util.h"

/* All zero is empty. The text has no NUL. */
struct buffer {
	char *text;
	size_t len, size;
};

void buffer_grow(struct buffer *buffer, size_t more);
__printf(2, 3) void buffer_printf(struct buffer *buffer, const char *format, ...);

static __always_inline char *buffer_end(struct buffer *buffer, size_t room)
{
	if (buffer->len + room > buffer->size)
		buffer_grow(buffer, room);
	return buffer->text + buffer->len;
}

static __always_inline void buffer_bytes(struct buffer *buffer, const char *bytes, size_t len)
{
	memcpy(buffer_end(buffer, len), bytes, len);
	buffer->len += len;
}

static __always_inline void buffer_add(struct buffer *buffer, const char *text)
{
	buffer_bytes(buffer, text, strlen(text));
}

static __always_inline void buffer_number(struct buffer *buffer, u64 number)
{
	char *end = put_number(buffer_end(buffer, NUMBER_SIZE), number);

	buffer->len = end - buffer->text;
}

#endif
