// SPDX-License-Identifier: GPL-2.0
#include <stdlib.h>
#include <string.h>

#include "layout.h"

#define DIGITS		"0123456789"
#define HEX_DIGITS	DIGITS "abcdef"

/* The runtimes show 12 digits of an id. A static pod's UID has 32, and no dashes. */
#define MIN_ID_LEN	32
#define SHORT_ID_LEN	12
#define UID_LEN		36

const char * const kind_names[NR_KINDS] = {
	[KIND_CGROUP] = "cgroup", [KIND_UNIT] = "unit", [KIND_POD] = "pod",
	[KIND_CONTAINER] = "container", [KIND_VM] = "vm", [KIND_JOB] = "job",
};

/* Workloads that have their name in the path, between @prefix and @suffix */
static const struct pattern {
	enum kind kind;
	const char *parent;	/* the end of the parent's path */
	const char *prefix, *suffix;
	const char *shown;	/* goes before the name */
	bool numbered;		/* libvirt puts a number and a dash before the name */
} patterns[] = {
	{ KIND_VM,	  "",			"machine-qemu-", ".scope",	  "", true },
	{ KIND_VM,	  "",			"qemu-",	 ".libvirt-qemu", "", true },
	{ KIND_VM,	  "/qemu.slice",	"",		 ".scope",	  "qemu/" },
	{ KIND_CONTAINER, "",			"machine-lxc-",	 ".scope",	  "", true },
	{ KIND_CONTAINER, "/machine.slice",	"machine-",	 ".scope",	  "" },
	{ KIND_CONTAINER, "",			"lxc.payload.",	 "",		  "" },
	{ KIND_CONTAINER, "/lxc.payload",	"",		 "",		  "" },
	{ KIND_CONTAINER, "/lxc",		"",		 "",		  "lxc/" },
	{ KIND_JOB,	  "slurmstepd.scope",	"job_",		 "",		  "job_" },
};

char *layout_shorten(const char *path)
{
	char *text = copy_of(path), *to = text;

	while (*path) {
		size_t digits = strspn(path, HEX_DIGITS);

		if (digits >= MIN_ID_LEN) {
			to = mempcpy(to, path, SHORT_ID_LEN);
			path += digits;
			if (starts_with(path, ".scope"))
				path += strlen(".scope");
		} else if (starts_with(path, "\\x2d")) {
			*to++ = '-';
			path += strlen("\\x2d");
		} else {
			*to++ = *path++;
		}
	}
	*to = '\0';
	return text;
}

/* "ID", "docker-ID.scope" and the like. conmon is the runtime's helper beside a container. */
bool layout_container_id(const char *leaf, char *id)
{
	size_t len = strlen(leaf) - (ends_with(leaf, ".scope") ? strlen(".scope") : 0);
	const char *start;

	if (len < ID_LEN || strstr(leaf, "conmon-"))
		return false;
	start = leaf + len - ID_LEN;
	if (strspn(start, HEX_DIGITS) != ID_LEN || (start > leaf && !strchr("-:", start[-1])))
		return false;
	*(char *)mempcpy(id, start, ID_LEN) = '\0';
	return true;
}

/* "podUID", or "kubepods-QOS-podUID.slice" with _ for each dash in the UID */
static bool pod_uid(const char *leaf, char *uid)
{
	const char *start = starts_with(leaf, "pod") ? leaf : strstr(leaf, "-pod");
	size_t len;

	if (!start)
		return false;
	start = strstr(start, "pod") + strlen("pod");
	len = strspn(start, HEX_DIGITS "-_");
	if ((len != UID_LEN && len != MIN_ID_LEN) || (start[len] && strcmp(start + len, ".slice")))
		return false;
	for (size_t i = 0; i < len; i++)
		uid[i] = start[i] == '_' ? '-' : start[i];
	uid[len] = '\0';
	return true;
}

static bool is_unit(const char *leaf)
{
	return ends_with(leaf, ".service") || ends_with(leaf, ".scope");
}

static char *name_by(const struct pattern *pattern, const char *parent, const char *leaf)
{
	const char *name = leaf + strlen(pattern->prefix);
	int len;

	if (!starts_with(leaf, pattern->prefix) || !ends_with(parent, pattern->parent) ||
	    !ends_with(name, pattern->suffix))
		return NULL;
	if (pattern->numbered && name[strspn(name, DIGITS)] == '-')
		name += strspn(name, DIGITS) + 1;
	len = strlen(name) - strlen(pattern->suffix);
	return len > 0 ? new_string("%s%.*s", pattern->shown, len, name) : NULL;
}

/* Is @leaf the top of a workload that includes all that is below it? */
static bool is_whole(struct layout *layout, const char *parent, const char *leaf)
{
	char *plain = layout_shorten(leaf), *name = NULL;

	if (pod_uid(leaf, layout->id)) {
		layout->kind = KIND_POD;
		name = new_string("pod-%s", layout->id);
	} else if (layout_container_id(leaf, layout->id)) {
		layout->kind = KIND_CONTAINER;
		name = copy_of(plain);
	}
	for (size_t i = 0; i < ARRAY_SIZE(patterns) && !name; i++) {
		name = name_by(&patterns[i], parent, plain);
		if (name)
			layout->kind = patterns[i].kind;
	}
	free(plain);
	if (name) {
		free(layout->name);
		layout->name = name;
	}
	return name;
}

/*
 * A unit includes what is below it, but for two things: the pods, containers, VMs and
 * jobs that it runs for others, and the units of a user's own systemd.
 */
struct layout layout_of(const char *path)
{
	char *parts = copy_of(path), *parent = copy_of(path), *rest = parts + 1, *leaf;
	struct layout layout = { KIND_CGROUP, strlen(path) };
	bool takes_units = true, whole = false;
	const char *user = NULL;

	while (!whole && (leaf = strsep(&rest, "/"))) {
		size_t slash = leaf - 1 - parts;

		parent[slash] = '\0';
		whole = is_whole(&layout, parent, leaf);
		parent[slash] = '/';
		if (!whole && takes_units && is_unit(leaf)) {
			char *plain = layout_shorten(leaf);

			free(layout.name);
			layout.kind = KIND_UNIT;
			layout.name = user ? new_string("%.*s/%s", (int)strcspn(user, "."), user,
							plain) : copy_of(plain);
			free(plain);
			takes_units = starts_with(leaf, "user@");
			user = leaf;
		} else if (!whole) {
			continue;
		}
		layout.top = slash + 1 + strlen(leaf);
	}
	layout.name = layout.name ?: layout_last_unit(path);
	free(parent);
	free(parts);
	return layout;
}

char *layout_last_unit(const char *path)
{
	char *parts = copy_of(path), *rest = parts, *leaf, id[ID_LEN + 1];
	const char *start = path;

	while ((leaf = strsep(&rest, "/")))
		if (is_unit(leaf) || ends_with(leaf, ".slice") || layout_container_id(leaf, id))
			start = path + (leaf - parts);
	free(parts);
	return layout_shorten(start);
}
