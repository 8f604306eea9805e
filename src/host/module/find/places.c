#include "host/module/find/places.h"

#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/text.h"
#include "format/own_records.h"

#define MAX_LINKS 40

void device_path(char out[PATH_SIZE], const struct module_identity *module)
{
	if (module->kind != MODULE_FILE || module->path[0] != '/' ||
	    !text_copy(out, PATH_SIZE, module->path))
		out[0] = '\0';
	if (module->member_start && module->container_length < PATH_SIZE)
		out[module->container_length] = '\0';
	if (text_ends_with(out, " (deleted)"))
		out[strlen(out) - strlen(" (deleted)")] = '\0';
}

static const char *setting(const char *name)
{
	const char *value = getenv(name);

	return value && value[0] ? value : NULL;
}

bool perf_cache_path(char out[PATH_SIZE], const struct build_id *id, const char *leaf)
{
	struct build_id_text text = build_id_text(id);
	const char *cache = setting("PERF_BUILDID_DIR"), *home = setting("HOME");

	return id->size && (cache || home) &&
	       text_format(out, PATH_SIZE, "%s%s/.build-id/%.2s/%s%s%s", cache ? cache : home,
			   cache ? "" : "/.debug", text.text, text.text + 2, leaf[0] ? "/" : "",
			   leaf);
}

/* The client keeps to its old folder where that exists. */
static bool debuginfod_cache(char out[PATH_SIZE])
{
	const char *chosen = setting("DEBUGINFOD_CACHE_PATH");
	const char *home = setting("HOME"), *caches = setting("XDG_CACHE_HOME");

	if (chosen)
		return text_copy(out, PATH_SIZE, chosen);
	if (home && text_format(out, PATH_SIZE, "%s/.debuginfod_client_cache", home) &&
	    access(out, F_OK) == 0)
		return true;
	if (caches)
		return text_format(out, PATH_SIZE, "%s/debuginfod_client", caches);
	return home && text_format(out, PATH_SIZE, "%s/.cache/debuginfod_client", home);
}

bool debuginfod_cache_path(char out[PATH_SIZE], const struct build_id *id, const char *leaf)
{
	char cache[PATH_SIZE];

	return id->size && debuginfod_cache(cache) &&
	       text_format(out, PATH_SIZE, "%s/%s/%s", cache, build_id_text(id).text, leaf);
}

bool module_cache_folder(char out[PATH_SIZE])
{
	const char *chosen = setting("PERFLET_CACHE_DIR");
	const char *home = setting("HOME"), *caches = setting("XDG_CACHE_HOME");

	if (chosen || caches)
		return text_format(out, PATH_SIZE, "%s%s/modules", chosen ? chosen : caches,
				   chosen ? "" : "/perflet");
	return home && text_format(out, PATH_SIZE, "%s/.cache/perflet/modules", home);
}

bool module_cache_path(char out[PATH_SIZE], const struct module_identity *module)
{
	char folder[PATH_SIZE];

	if (module->kind != MODULE_FILE || !module_cache_folder(folder))
		return false;
	if (module->build_id.size)
		return text_format(out, PATH_SIZE, "%s/%s", folder,
				   build_id_text(&module->build_id).text);
	return module->fingerprint > LOST_FINGERPRINT &&
	       text_format(out, PATH_SIZE, "%s/%016" PRIx64 "-%016" PRIx64, folder,
			   module->fingerprint, module->names_fingerprint);
}

struct path_walk {
	char *done; /* the root, then the parts that were followed */
	size_t root_length;
	char left[PATH_SIZE];
	unsigned links;
};

static void step_up(struct path_walk *walk)
{
	char *slash = strrchr(walk->done + walk->root_length, '/');

	if (slash)
		*slash = '\0';
}

/* Takes one part off `left`. If it is a link, its target goes there in its place. */
static bool step(struct path_walk *walk)
{
	const char *part = walk->left + strspn(walk->left, "/");
	size_t length = strcspn(part, "/"), used = strlen(walk->done);
	char next[PATH_SIZE];
	ssize_t target = 0;

	if (length == 2 && text_after(part, "..")) {
		step_up(walk);
	} else if (length > 1 || (length && part[0] != '.')) {
		if (!text_format(walk->done + used, PATH_SIZE - used, "/%.*s", (int)length, part))
			return false;
		target = readlink(walk->done, next, sizeof(next) - 1);
		if (target < 0 && errno != EINVAL)
			return false;
		if (target > 0)
			walk->done[next[0] == '/' ? walk->root_length : used] = '\0';
	}
	target = target < 0 ? 0 : target;
	walk->links += target > 0;
	return walk->links <= MAX_LINKS &&
	       text_copy(next + target, sizeof(next) - (size_t)target, part + length) &&
	       text_copy(walk->left, sizeof(walk->left), next);
}

bool rooted_path(char out[PATH_SIZE], const char *root, const char *path)
{
	struct path_walk walk = { .done = out, .root_length = strlen(root) };

	if (!text_copy(out, PATH_SIZE, root) || !text_copy(walk.left, PATH_SIZE, path))
		return false;
	while (walk.root_length && out[walk.root_length - 1] == '/')
		out[--walk.root_length] = '\0';
	while (walk.left[0]) {
		if (!step(&walk))
			return false;
	}
	return true;
}
