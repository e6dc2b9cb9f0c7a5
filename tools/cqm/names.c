// SPDX-License-Identifier: GPL-2.0
#include <fnmatch.h>
#include <stdlib.h>
#include <string.h>

#include "names.h"
#include "text.h"

#define HEX_DIGITS	"0123456789abcdef"

/* A container's id has 64 digits, of which the runtimes show 12. */
#define MIN_ID_LEN	32
#define SHORT_ID_LEN	12

static bool ends_with(const char *part, size_t len, const char *suffix)
{
	return len > strlen(suffix) && !memcmp(part + len - strlen(suffix), suffix, strlen(suffix));
}

static bool has_id(const char *part, size_t len)
{
	for (size_t i = 0; i + MIN_ID_LEN <= len; i++)
		if (strspn(part + i, HEX_DIGITS) >= MIN_ID_LEN)
			return true;
	return false;
}

/* Is this part of a path a systemd unit or a container, which needs no more to be known? */
static bool stands_alone(const char *part, size_t len)
{
	return ends_with(part, len, ".service") || ends_with(part, len, ".scope") ||
	       ends_with(part, len, ".slice") || has_id(part, len);
}

static char *shorten(const char *path)
{
	char *text = need(strdup(path)), *to = text, *title;

	while (*path) {
		size_t digits = strspn(path, HEX_DIGITS);

		if (digits >= MIN_ID_LEN) {
			to = mempcpy(to, path, SHORT_ID_LEN);
			path += digits;
			if (!strncmp(path, ".scope", strlen(".scope")))
				path += strlen(".scope");
		} else if (!strncmp(path, "\\x2d", 4)) {
			/* How systemd writes a dash inside a name */
			*to++ = '-';
			path += 4;
		} else {
			*to++ = *path++;
		}
	}
	*to = '\0';
	title = text_escaped(text, FOR_TERMINAL);
	free(text);
	return title;
}

const char *name_path(struct cgroup *cgroup)
{
	if (!cgroup->shown_path)
		cgroup->shown_path = text_escaped(cgroup->path, FOR_TERMINAL);
	return cgroup->shown_path;
}

const char *name_title(struct cgroup *cgroup)
{
	const char *start = cgroup->path;

	if (cgroup->title)
		return cgroup->title;
	for (const char *slash = start; slash; slash = strchr(slash + 1, '/'))
		if (stands_alone(slash + 1, strcspn(slash + 1, "/")))
			start = slash + 1;
	cgroup->title = shorten(start);
	return cgroup->title;
}

const char *name_leaf_title(struct cgroup *cgroup)
{
	if (!cgroup->leaf_title)
		cgroup->leaf_title = shorten(cgroup->depth ? strrchr(cgroup->path, '/') + 1 :
							     cgroup->path);
	return cgroup->leaf_title;
}

const char *name_json(struct cgroup *cgroup)
{
	if (!cgroup->quoted_path) {
		char *inside = text_escaped(cgroup->path, FOR_JSON);

		cgroup->quoted_path = new_string("\"%s\"", inside);
		free(inside);
	}
	return cgroup->quoted_path;
}

const char *name_label(struct cgroup *cgroup)
{
	if (!cgroup->label)
		cgroup->label = text_escaped(cgroup->path, FOR_LABEL);
	return cgroup->label;
}

bool name_matches(const char *name, const char *filter)
{
	char *pattern;
	bool matches;

	if (!*filter || strstr(name, filter))
		return true;
	if (!strpbrk(filter, "*?["))
		return false;
	pattern = new_string("*%s*", filter);
	matches = !fnmatch(pattern, name, FNM_NOESCAPE);
	free(pattern);
	return matches;
}

bool name_cgroup_matches(struct cgroup *cgroup, const char *filter)
{
	return name_matches(cgroup->path, filter) || name_matches(name_title(cgroup), filter);
}

static void forget(char **name)
{
	free(*name);
	*name = NULL;
}

void names_forget(struct cgroup *cgroup)
{
	forget(&cgroup->shown_path);
	forget(&cgroup->title);
	forget(&cgroup->leaf_title);
	forget(&cgroup->quoted_path);
	forget(&cgroup->label);
}
