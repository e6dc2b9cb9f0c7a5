// SPDX-License-Identifier: GPL-2.0
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "record.h"
#include "recording.h"

#define BYTE_ORDER_MARK	"\xef\xbb\xbf"

static struct line {
	FILE *file;
	const char *name;
	off_t offset;
	size_t len;
	int number;
	double time;
	bool has_victim, open_ended;
} *lines;
static int nr_lines;

static void add_lines(FILE *file, const char *name)
{
	FILE *kept = file;
	char *text = NULL;
	size_t size = 0;
	off_t offset;
	ssize_t len;

	/* A pipe cannot be read twice. */
	offset = ftello(file);
	if (offset < 0) {
		kept = tmpfile();
		offset = 0;
	}
	for (int number = 1; kept && (len = getline(&text, &size, file)) > 0; number++) {
		size_t skip = starts_with(text, BYTE_ORDER_MARK) ? strlen(BYTE_ORDER_MARK) : 0;
		const char *time = strstr(text, "\"time\":");

		if (kept != file)
			fwrite(text, 1, len, kept);
		if (skip + strspn(text + skip, "\r\n\t ") < (size_t)len)
			append(lines, nr_lines) = (struct line){
				kept, name, offset + skip, len - skip, number,
				time ? atof(strchr(time, ':') + 1) : 0,
				strstr(text, "\"victim_of\":"), text[len - 1] != '\n',
			};
		offset += len;
	}
	if (!kept || (kept != file && (fflush(kept) || ferror(kept))))
		die("cannot keep a copy of %s: %m; save it to a file, and name that", name);
	if (ferror(file))
		die("cannot read %s: %m; name a file that --record or --json wrote", name);
	free(text);
}

/* NULL if there is no such file */
static FILE *open_half(const char *name)
{
	FILE *file = fopen(name, "r");

	if (!file && errno != ENOENT)
		die("cannot open %s: %m; name a file that --record or --json wrote", name);
	return file;
}

/* Is @file, or nothing if that is NULL, what @name leads to now? */
static bool is_at(FILE *file, const char *name)
{
	struct stat opened, named;

	if (stat(name, &named))
		return !file;
	return file && !fstat(fileno(file), &opened) && opened.st_ino == named.st_ino;
}

/* The halves belong together only if --record did not rotate them between the two opens. */
static void add_halves(const char *path, const char *older_path)
{
	FILE *newer, *older;

	for (;;) {
		newer = open_half(path);
		older = open_half(older_path);
		if (is_at(newer, path))
			break;
		if (newer)
			fclose(newer);
		if (older)
			fclose(older);
	}
	if (!older && !newer)
		die("cannot open %s: %s; name a file that --record or --json wrote", path,
		    strerror(ENOENT));
	if (older)
		add_lines(older, older_path);
	if (newer)
		add_lines(newer, path);
}

void recording_open(const char *path)
{
	char *real = follow_links(path);

	if (strcmp(path, "-"))
		add_halves(path, new_string("%s" OLDER_SUFFIX, real));
	else
		add_lines(stdin, path);
	free(real);
}

int recording_length(void)
{
	return nr_lines;
}

json_t *recording_line(int index, char *why)
{
	const struct line *line = &lines[index];
	char *text = need(malloc(line->len));
	ssize_t len = pread(fileno(line->file), text, line->len, line->offset);
	json_error_t error;
	json_t *json = json_loadb(text, max_t(ssize_t, len, 0), 0, &error);

	if (!json)
		snprintf(why, WHY_SIZE, "%s", len < 0 ? strerror(errno) : error.text);
	free(text);
	return json;
}

char *recording_place(int index)
{
	return new_string("%s: line %d", lines[index].name, lines[index].number);
}

bool recording_is_open_ended(int index)
{
	return lines[index].open_ended;
}

double recording_time(int index)
{
	return lines[index].time;
}

bool recording_has_victim(int index)
{
	return lines[index].has_victim;
}
