#include "device/features/probes/cache_lookup.h"

#include <unistd.h>

#include "base/text.h"
#include "device/kernel/names.h"
#include "device/kernel/procfs.h"

#define USUAL_FOLDERS "/usr/lib:/lib:/usr/lib64:/lib64:/usr/local/lib:."

static bool keep_if_it_is(struct binary *binary, const struct cache_file *file)
{
	if (text_equal(binary_key(binary).text, file->key.text))
		return true;
	binary_close(binary);
	return false;
}

static bool try_path(struct binary *binary, const struct cache_file *file, const char *path)
{
	struct error ignored;

	return !binary_open(binary, path, &ignored) && keep_if_it_is(binary, file);
}

static bool try_folders(struct binary *binary, const struct cache_file *file, const char *folders)
{
	char path[PATH_SIZE];

	while (folders && *folders) {
		size_t length = strcspn(folders, ":");

		text_format(path, sizeof(path), "%.*s/%s", (int)length, folders,
			    text_base_name(file->path));
		if (try_path(binary, file, path))
			return true;
		folders += length + (folders[length] == ':');
	}
	return false;
}

static bool try_mappings(struct binary *binary, const struct cache_file *file, int pid)
{
	struct line_reader maps;
	char *line;

	if (!line_reader_open(&maps, procfs(), proc_path(pid, "maps").text))
		return false;
	while ((line = line_reader_next(&maps))) {
		const char *path = strchr(line, '/');

		if (path && strstr(line, "xp ") && try_path(binary, file, path))
			break;
	}
	line_reader_close(&maps);
	return line;
}

/* A probe is in one copy of a binary only, so the copy that the target would use comes first. */
static bool locate(struct binary *binary, const struct cache_file *file,
		   const struct probe_query *query)
{
	char program_folder[PATH_SIZE] = "";

	if (binary_open_program(binary, query->command, query->pid)) {
		text_copy(program_folder, (size_t)(text_base_name(binary->path) - binary->path),
			  binary->path);
		if (keep_if_it_is(binary, file))
			return true;
	}
	if (try_mappings(binary, file, query->pid) ||
	    try_folders(binary, file, getenv("LD_LIBRARY_PATH")))
		return true;
	/* A host may have had it under a copy of the device's root. */
	for (const char *tail = file->path; tail && *tail; tail = strchr(tail + 1, '/')) {
		if (try_path(binary, file, tail))
			return true;
	}
	return try_folders(binary, file, program_folder) ||
	       try_folders(binary, file, getenv("PATH")) ||
	       try_folders(binary, file, USUAL_FOLDERS);
}

static bool is_wanted(const struct probe_query *query, const struct probe_site *site)
{
	return (site->is_sdt || !query->only_sdt) && site_is_named(site, query->name);
}

static void collect(const struct probe_query *query, const struct site_list *list,
		    struct binary *binary, struct site_list *found)
{
	FOR_EACH_SITE(site, list) {
		struct probe_site located = *site;
		bool is_new = is_wanted(query, site);

		located.path = binary->path;
		FOR_EACH_SITE(other, found)
			is_new = is_new && !(other->address == site->address &&
					     site_same_event(other, &located));
		if (is_new)
			site_list_add(found, &located);
	}
}

/* Takes the notes from the binary itself, so that they are right whatever the cache has. */
static int look_in_binary(const struct probe_query *query, int cache, const char *path,
			  struct site_list *found, struct error *err)
{
	struct cache_file file;
	struct binary binary;

	if (binary_open(&binary, path, err))
		return -1;

	int result = cache_file_read(cache, binary_key(&binary).text, &file, err);

	if (!query->only_sdt)
		collect(query, &file.list, &binary, found);
	if (query->only_sdt || !query->binary || !found->sites.count) {
		cache_import_notes(&file.list, &binary, NULL);
		collect(query, &file.list, &binary, found);
	}
	site_list_free(&file.list);
	binary_close(&binary);
	return result;
}

/* Where a match is for a build that is not here, this leaves that in `err`. */
static void look_in_cache(const struct probe_query *query, int cache, struct site_list *found,
			  struct error *err)
{
	struct cache_walk walk = { 0 };
	struct binary binary;
	struct error ignored;

	while (cache_walk_next(&walk, cache, query->notifier)) {
		const struct cache_file *file = &walk.file;
		bool wanted = false;

		FOR_EACH_SITE(site, &file->list)
			wanted = wanted || is_wanted(query, site);
		if (!wanted)
			continue;
		if (locate(&binary, file, query)) {
			collect(query, &file->list, &binary, found);
			binary_close(&binary);
			continue;
		}
		fail(err,
		     "%s was cached for %s with build id %s, which is missing or was rebuilt\n"
		     "`perflet probe scan` the binary where it is now; after a rebuild, add it "
		     "again",
		     query->name, file->path, file->key.text);
		look_in_binary(query, cache, file->path, found, &ignored);
	}
}

static int check_unique(const struct probe_query *query, const struct site_list *found,
			struct error *err)
{
	size_t events = 0;

	fail(err, "%s is ambiguous; name one of these:", query->name);
	for (size_t i = 0; i < found->sites.count; i++) {
		const struct probe_site *site = &found->sites.items[i];

		if (site_list_starts_event(found, i)) {
			events++;
			error_append(err, "\n%s:%s:%s", site->is_sdt ? "sdt" : "probe", site->path,
				     site->name);
		}
	}
	return events > 1 ? -1 : 0;
}

/*
 * The target may be another build than the one that was scanned, with the same SDT probe. For the
 * same build the cache stands: it has the symbols of operands, which a stripped copy lacks.
 */
static void prefer_target(const struct probe_query *query, struct site_list *found)
{
	struct probe_query same = *query;
	struct site_list notes = { 0 }, own = { 0 };
	struct binary binary;

	if (!found->sites.items[0].is_sdt ||
	    !binary_open_program(&binary, query->command, query->pid))
		return;
	same.name = found->sites.items[0].name;
	if (!text_equal(binary.path, found->sites.items[0].path))
		cache_import_notes(&notes, &binary, NULL);
	collect(&same, &notes, &binary, &own);
	binary_close(&binary);
	site_list_free(&notes);
	site_list_free(own.sites.count ? found : &own);
	if (own.sites.count)
		*found = own;
}

int probe_look_up(const struct probe_query *query, struct site_list *found, struct error *err)
{
	int cache = cache_open(false, err);
	int result = 0;

	fail_usage(err,
		   "%s has no probe %s\n`perflet probe scan BINARY` finds its SDT probes, and "
		   "`perflet probe list` shows them",
		   query->binary ? query->binary : "the probe cache", query->name);
	if (query->binary)
		result = look_in_binary(query, cache, query->binary, found, err);
	else
		look_in_cache(query, cache, found, err);
	if (cache >= 0)
		close(cache);
	if (result || !found->sites.count)
		return -1;
	if (name_is_pattern(query->name))
		return 0;
	if (check_unique(query, found, err))
		return -1;
	if (!query->binary)
		prefer_target(query, found);
	return 0;
}
