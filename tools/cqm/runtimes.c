// SPDX-License-Identifier: GPL-2.0
#include <dirent.h>
#include <jansson.h>
#include <stdlib.h>
#include <string.h>

#include "layout.h"
#include "runtimes.h"

const char *host_root = "";

/* Names by UID or id, or NULL until they are needed */
static json_t *known;

static void learn(const char *id, const char *name)
{
	json_object_set_new_nocheck(known, id, json_string_nocheck(name));
}

/* NAMESPACE_POD_UID. No name in Kubernetes has an underscore. */
static void learn_pod(char *entry)
{
	char *first = strchr(entry, '_'), *last = strrchr(entry, '_');

	if (first == last)
		return;
	*first = '/';
	*last = '\0';
	learn(last + 1, entry);
}

/* POD_NAMESPACE_CONTAINER-ID.log */
static void learn_container(char *entry)
{
	char *name = strrchr(entry, '_'), *id = strrchr(entry, '-');

	if (!name || !id || id < name || !ends_with(id, ".log"))
		return;
	*id++ = '\0';
	*strrchr(id, '.') = '\0';
	learn(id, name + 1);
}

static void learn_from_folder(const char *folder, void (*learn_entry)(char *entry))
{
	char *path = new_string("%s%s", host_root, folder);
	DIR *dir = opendir(path);
	struct dirent *entry;

	free(path);
	if (!dir)
		return;
	while ((entry = readdir(dir)))
		learn_entry(entry->d_name);
	closedir(dir);
}

/* Frees @path. Jansson's getters all take the NULL that a missing file gives. */
static json_t *load(char *path)
{
	json_t *json = json_load_file(path, JSON_DECODE_INT_AS_REAL | JSON_ALLOW_NUL, NULL);

	free(path);
	return json;
}

static void learn_from_podman(const char *file)
{
	json_t *list = load(new_string("%s/var/lib/containers/storage/overlay-containers/%s",
				       host_root, file));

	for (size_t i = 0; i < json_array_size(list); i++) {
		const char *id, *name;

		if (!json_unpack(json_array_get(list, i), "{s:s, s:[s]}", "id", &id,
				 "names", &name))
			learn(id, name);
	}
	json_decref(list);
}

static char *known_name(const char *id)
{
	if (!known) {
		known = need(json_object());
		learn_from_podman("containers.json");
		learn_from_podman("volatile-containers.json");
		/* CRI-O shares Podman's files, but the kubelet's names are the ones people use. */
		learn_from_folder("/var/log/pods", learn_pod);
		learn_from_folder("/var/log/containers", learn_container);
	}
	return copy_of(json_string_value(json_object_get(known, id)));
}

static char *docker_name(const char *id)
{
	json_t *config = load(new_string("%s/var/lib/docker/containers/%s/config.v2.json",
					 host_root, id));
	const char *name = json_string_value(json_object_get(config, "Name"));
	char *copy = name ? copy_of(name + (*name == '/')) : NULL;

	json_decref(config);
	return copy;
}

char *runtimes_pod_name(const char *uid)
{
	return known_name(uid);
}

char *runtimes_container_name(const char *id)
{
	return known_name(id) ?: docker_name(id);
}

void runtimes_forget(void)
{
	json_decref(known);
	known = NULL;
}
