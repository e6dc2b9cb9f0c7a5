// SPDX-License-Identifier: GPL-2.0
#include <ctype.h>
#include <langinfo.h>
#include <locale.h>
#include <stdio.h>
#include <string.h>
#include <wchar.h>

#include "text.h"

#define REPLACEMENT	0xfffd

static bool utf8;

void text_init(void)
{
	/* Nothing else: numbers are for scripts too, and must keep their point. */
	setlocale(LC_CTYPE, "");
	utf8 = !strcmp(nl_langinfo(CODESET), "UTF-8");
}

bool text_is_utf8(void)
{
	return utf8;
}

/*
 * Return the length of the UTF-8 character at @text, or 0 if there is none.
 * mbrtowc() would depend on the locale, and JSON does not.
 */
static int decode(const char *text, wchar_t *c)
{
	static const wchar_t least[] = { [2] = 0x80, [3] = 0x800, [4] = 0x10000 };
	unsigned char first = *text;
	int len;

	*c = first;
	if (first < 0x80)
		return 1;
	if (first < 0xc0 || first >= 0xf8)
		return 0;

	len = 2 + (first >= 0xe0) + (first >= 0xf0);
	*c = first & (0x7f >> len);
	for (int i = 1; i < len; i++) {
		if ((text[i] & 0xc0) != 0x80)
			return 0;
		*c = *c << 6 | (text[i] & 0x3f);
	}
	if (*c < least[len] || *c > 0x10ffff || (*c >= 0xd800 && *c <= 0xdfff))
		return 0;
	return len;
}

/* Including those that end a line or turn the direction of the text after them */
static bool is_control(wchar_t c)
{
	return c < ' ' || (c >= 0x7f && c < 0xa0) || c == 0x61c || c == 0x200e || c == 0x200f ||
	       (c >= 0x2028 && c <= 0x202e) || (c >= 0x2066 && c <= 0x2069);
}

static bool passes(wchar_t c, enum text_use use)
{
	if (is_control(c))
		return false;
	if (use == FOR_TERMINAL)
		return c < 0x80 || (utf8 && wcwidth(c) >= 0);
	return c != REPLACEMENT;
}

char *text_escape(char *to, const char *from, enum text_use use)
{
	char *end = to;

	while (*from) {
		wchar_t c;
		int len = decode(from, &c);

		if (len && passes(c, use)) {
			if (use != FOR_TERMINAL && (c == '"' || c == '\\'))
				*end++ = '\\';
			while (len--)
				*end++ = *from++;
		} else if (len && use == FOR_JSON && is_control(c)) {
			end += sprintf(end, "\\u%04x", (unsigned int)c);
			from += len;
		} else {
			end += sprintf(end, "%s%02x", use == FOR_TERMINAL ? "\\x" : "\ufffd",
				       (unsigned char)*from++);
		}
	}
	*end = '\0';
	return to;
}

int text_next(const char **text, wchar_t *c)
{
	*c = **text;
	if (isascii(*c)) {
		++*text;
		return 1;
	}
	*text += decode(*text, c) ?: 1;
	return wcwidth(*c);
}

int text_width(const char *text)
{
	int width = 0;
	wchar_t c;

	while (*text)
		width += text_next(&text, &c);
	return width;
}

const char *text_skip(const char *text, int columns)
{
	wchar_t c;

	for (const char *next = text; *text; text = next) {
		columns -= text_next(&next, &c);
		if (columns < 0)
			break;
	}
	return text;
}
