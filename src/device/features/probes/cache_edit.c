#include "device/features/probes/cache_edit.h"

#include <unistd.h>

#include "base/text.h"
#include "device/kernel/names.h"

bool site_is_named(const struct probe_site *site, const char *name)
{
	const char *colon = strchr(site->name, ':');

	return name_matches(name, colon && !strchr(name, ':') ? colon + 1 : site->name);
}

/* A NULL name stands for any. */
static size_t count_sites(const struct site_list *list, bool is_sdt, const char *name)
{
	size_t count = 0;

	FOR_EACH_SITE(site, list)
		count += site->is_sdt == is_sdt && (!name || site_is_named(site, name));
	return count;
}

static size_t remove_sites(struct site_list *list, bool is_sdt, const char *name)
{
	size_t before = list->sites.count;

	for (size_t i = before; i--;) {
		const struct probe_site *site = &list->sites.items[i];

		if (site->is_sdt == is_sdt && (!name || site_is_named(site, name)))
			site_list_remove(list, i);
	}
	return before - list->sites.count;
}

void cache_import_notes(struct site_list *list, const struct binary *binary,
			const struct notifier *notifier)
{
	struct site_list notes = { 0 };
	struct elf_section symbols;

	if (count_sites(list, true, NULL) && binary->debug.fd < 0 &&
	    !elf_file_section_by_name(&binary->elf, ".symtab", &symbols))
		return;
	remove_sites(list, true, NULL);
	site_list_add_notes(&notes, binary);
	FOR_EACH_SITE(note, &notes) {
		if (remove_sites(list, false, note->name))
			notify(notifier, "the SDT probe %s replaces your definition of that name",
			       note->name);
		site_list_add(list, note);
	}
	site_list_free(&notes);
}

/* An open and locked cache, and one binary's file in it. */
struct edit {
	int cache;
	struct cache_file file;
};

static int edit_begin(struct edit *edit, const struct binary *binary, struct error *err)
{
	edit->file.list = (struct site_list){ 0 };
	edit->cache = cache_open(true, err);
	if (edit->cache < 0 ||
	    cache_file_read(edit->cache, binary_key(binary).text, &edit->file, err))
		return -1;
	text_copy(edit->file.path, sizeof(edit->file.path), binary->path);
	return 0;
}

/* Writes the file, unless `result` is a failure. */
static int edit_end(struct edit *edit, int result, struct error *err)
{
	if (result >= 0 && cache_file_write(edit->cache, &edit->file, err))
		result = -1;
	site_list_free(&edit->file.list);
	if (edit->cache >= 0)
		close(edit->cache);
	return result;
}

/* Removes sites from the files of other builds that had this path. Returns how many. */
static size_t remove_from_earlier_builds(const struct edit *edit, bool is_sdt, const char *name)
{
	struct cache_walk walk = { 0 };
	struct error ignored;
	size_t removed = 0;

	while (cache_walk_next(&walk, edit->cache, NULL)) {
		if (!text_equal(walk.file.path, edit->file.path) ||
		    text_equal(walk.file.key.text, edit->file.key.text))
			continue;

		size_t count = remove_sites(&walk.file.list, is_sdt, name);

		if (count && !cache_file_write(edit->cache, &walk.file, &ignored))
			removed += count;
	}
	return removed;
}

int cache_scan(const struct binary *binary, const struct notifier *notifier, struct error *err)
{
	struct edit edit;
	int result = edit_begin(&edit, binary, err);

	if (!result) {
		cache_import_notes(&edit.file.list, binary, notifier);
		result = (int)count_sites(&edit.file.list, true, NULL);
	}
	if (result > 0)
		remove_from_earlier_builds(&edit, true, NULL);
	return edit_end(&edit, result, err);
}

static int fail_fixed(const char *name, struct error *err)
{
	return fail(err,
		    "%s is one of the binary's SDT probes, which are fixed\n"
		    "only your own definitions change; give them other names",
		    name);
}

int cache_add(const struct binary *binary, const struct site_list *entry, struct error *err)
{
	const char *name = entry->sites.items->name;
	struct edit edit;
	int result = edit_begin(&edit, binary, err);

	if (!result && count_sites(&edit.file.list, true, name))
		result = fail_fixed(name, err);
	if (!result) {
		remove_from_earlier_builds(&edit, false, name);
		remove_sites(&edit.file.list, false, name);
		FOR_EACH_SITE(site, entry)
			site_list_add(&edit.file.list, site);
	}
	return edit_end(&edit, result, err);
}

static int check_one_name(const struct site_list *list, const char *name, struct error *err)
{
	const char *first = NULL;

	FOR_EACH_SITE(site, list) {
		if (site->is_sdt || !site_is_named(site, name) || name_is_pattern(name))
			continue;
		if (first && !text_equal(first, site->name))
			return fail(err, "%s may be %s or %s\nname one", name, first, site->name);
		first = site->name;
	}
	return 0;
}

int cache_remove(const struct binary *binary, const char *name, struct error *err)
{
	struct edit edit;
	struct site_list *list = &edit.file.list;
	int result = edit_begin(&edit, binary, err) ? -1 : check_one_name(list, name, err);

	if (!result &&
	    !(remove_sites(list, false, name) + remove_from_earlier_builds(&edit, false, name)))
		result = count_sites(list, true, name)
				 ? fail_fixed(name, err)
				 : fail(err, "%s has no definition %s\nsee `perflet probe list`",
					binary->path, name);
	return edit_end(&edit, result, err);
}
