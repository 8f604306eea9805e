/* Says where to look. Cheap guesses come first; the user's folders are walked only if they fail. */
#include "host/module/find/finder.h"

#include <stdarg.h>
#include <stdio.h>
#include <sys/auxv.h>

#include "base/text.h"
#include "host/module/find/firmware.h"
#include "host/module/find/folder_index.h"
#include "host/module/find/places.h"
#include "host/module/find/search.h"

#define DEBUG_ROOT "/usr/lib/debug"

struct root {
	const char *path; /* "" for the host's */
	bool sysroot;	  /* links in it are the device's, and stay inside it */
	enum lead lead;
};

struct finder {
	const char *vmlinux;
	VECTOR(struct root) roots; /* the user's folders, then the host */
	struct rejections rejections;
	struct folder_index index;
	bool indexed;
};

static void add_roots(struct finder *finder, const struct text_list *folders, bool sysroot)
{
	for (size_t i = 0; folders && i < folders->count; i++)
		*VECTOR_ADD(&finder->roots) =
			(struct root){ folders->items[i], sysroot, LEAD_CHOSEN };
}

struct finder *finder_create(const struct search_paths *paths, const struct notifier *notifier)
{
	struct finder *finder = HEAP_NEW(struct finder);

	finder->vmlinux = paths->vmlinux;
	finder->rejections.notifier = notifier;
	add_roots(finder, paths->sysroots, true);
	add_roots(finder, paths->debug_folders, false);
	*VECTOR_ADD(&finder->roots) = (struct root){ "", false, LEAD_HOST };
	return finder;
}

void finder_expect(struct finder *finder, const struct module_identity *module)
{
	rejections_excuse(&finder->rejections, module);
}

void finder_destroy(struct finder *finder)
{
	folder_index_free(&finder->index);
	rejections_end(&finder->rejections);
	free(finder->roots.items);
	free(finder);
}

static PRINTF_LIKE(3, 4) void try_in(struct file_search *search, const struct root *root,
				     const char *format, ...)
{
	char inside[PATH_SIZE], path[PATH_SIZE];
	va_list arguments;

	if (search->done)
		return;
	va_start(arguments, format);

	int length = vsnprintf(inside, sizeof(inside), format, arguments);

	va_end(arguments);
	if (length > 0 && length < PATH_SIZE &&
	    (root->sysroot ? rooted_path(path, root->path, inside)
			   : text_format(path, sizeof(path), "%s%s", root->path, inside)))
		search_try(search, path, root->lead);
}

static void try_build_id_folders(struct file_search *search, const struct root *root)
{
	static const char *const folders[] = { DEBUG_ROOT, "/usr/lib", "" };
	struct build_id_text id = build_id_text(&search->build_id);
	const char *ending = search->goal == SEEK_CODE ? "" : ".debug";

	for (size_t i = 0; search->build_id.size && i < COUNT_OF(folders); i++)
		try_in(search, root, "%s/.build-id/%.2s/%s%s", folders[i], id.text, id.text + 2,
		       ending);
}

static void try_caches(struct file_search *search)
{
	static const char *const perf_leaves[] = { "debug", "elf", "vdso", "" };
	static const char *const debuginfod_leaves[] = { "debuginfo", "executable" };
	size_t first = search->goal == SEEK_CODE;
	char path[PATH_SIZE];

	for (size_t i = first; !search->done && i < COUNT_OF(perf_leaves); i++) {
		if (perf_cache_path(path, &search->build_id, perf_leaves[i]))
			search_try(search, path, LEAD_GUESS);
	}
	for (size_t i = 0; !search->done && i < COUNT_OF(debuginfod_leaves); i++) {
		if (debuginfod_cache_path(path, &search->build_id, debuginfod_leaves[i]))
			search_try(search, path, LEAD_HOST);
	}
}

static const struct folder_index *index_of(struct finder *finder)
{
	for (size_t i = 0; !finder->indexed && finder->roots.items[i].lead == LEAD_CHOSEN; i++) {
		const char *folder = finder->roots.items[i].path;

		if (!folder_index_add(&finder->index, folder))
			notify(finder->rejections.notifier,
			       "%s holds too many files to search them all\n"
			       "give the folders within it that have the programs",
			       folder);
	}
	finder->indexed = true;
	return &finder->index;
}

static void try_each(struct file_search *search, const struct indexed_file *file, enum lead lead)
{
	for (; file && !search->done; file = file->next)
		search_try(search, file->path, lead);
}

/* A file that only has the right name is tried so that it is named if it is another build. */
static void try_index(struct finder *finder, struct file_search *search, const char *name)
{
	if (search->done || !(search->build_id.size || search->fingerprint || search->has_checksum))
		return;

	const struct folder_index *index = index_of(finder);

	if (search->build_id.size)
		try_each(search, folder_index_by_build_id(index, &search->build_id), LEAD_GUESS);
	else if (search->fingerprint)
		try_each(search, folder_index_by_fingerprint(index, search->fingerprint),
			 LEAD_GUESS);
	if (!search->build_id.size && search->packed) {
		uint64_t end = firmware_code_end(elf_image_file(search->packed));

		try_each(search, folder_index_by_code_end(index, end), LEAD_GUESS);
	}
	try_each(search, folder_index_by_name(index, name), LEAD_HOST);
}

static void try_device_path(struct file_search *search, const struct root *root, const char *path)
{
	if (!path[0])
		return;
	search->start = search->module->member_start;
	try_in(search, root, "%s", path);
	/* A root with a merged /usr may lack the link from /lib, or the device may have had it. */
	if (root->lead == LEAD_CHOSEN && text_after(path, "/usr/"))
		try_in(search, root, "%s", path + strlen("/usr"));
	else if (root->lead == LEAD_CHOSEN)
		try_in(search, root, "/usr%s", path);
	if (root->lead == LEAD_CHOSEN)
		try_in(search, root, "/%s", text_base_name(path));
	search->start = 0;
}

/* The vDSO is a whole ELF file in memory, which ends with its section headers. */
static struct elf_image *own_vdso(const struct module_identity *module)
{
	const uint8_t *start = (const uint8_t *)getauxval(AT_SYSINFO_EHDR); /* NOLINT */
	struct elf_file file;

	if (!start || !elf_file_open_image(&file, (struct bytes){ start, 4 * KIB }))
		return NULL;

	size_t size = file.sections_offset + file.section_count * (file.word_size == 8 ? 64u : 40u);
	struct elf_image *image = elf_image_from_bytes((struct bytes){ start, size }, module->path);

	if (image &&
	    (module->build_id.size ? build_id_matches(&module->build_id, elf_image_build_id(image))
				   : !module->foreign && module->arch == elf_image_arch(image)))
		return image;
	elf_image_close(image);
	return NULL;
}

static struct file_search search_for(struct finder *finder, enum search_goal goal,
				     const struct module_identity *module)
{
	return (struct file_search){ .goal = goal,
				     .module = module,
				     .build_id = module->build_id,
				     .fingerprint = module->fingerprint,
				     .rejections = &finder->rejections };
}

/* A kernel module is relocated section by section, which its mapping does not describe. */
static bool can_be_placed(const struct module_identity *module)
{
	return module->kind != MODULE_KERNEL || module->reference;
}

static const struct root *host_root(const struct finder *finder)
{
	return &finder->roots.items[finder->roots.count - 1];
}

/* The user's folders may have the file unstripped, and the host's own tells which is right. */
static void identify_by_host_file(struct finder *finder, struct file_search *search,
				  const char *path)
{
	struct file_search own = *search;

	try_device_path(&own, host_root(finder), path);

	struct elf_image *image = search_finish(&own);

	if (image)
		search->fingerprint = elf_file_fingerprint(elf_image_file(image));
	elf_image_close(image);
}

bool finder_find_member(struct finder *finder, const struct module_identity *container,
			struct found_member *member)
{
	struct file_search search = search_for(finder, SEEK_MEMBER, container);
	char path[PATH_SIZE];

	search.member = member;
	device_path(path, container);
	for (const struct root *root = module_identity_is_proven_here(container)
					       ? host_root(finder)
					       : finder->roots.items;
	     root <= host_root(finder); root++)
		try_device_path(&search, root, path);
	search_finish(&search);
	return search.done;
}

struct elf_image *finder_find_code(struct finder *finder, const struct module_identity *module,
				   bool optional)
{
	struct file_search search = search_for(finder, SEEK_CODE, module);
	struct elf_image *vdso = module->kind == MODULE_VDSO ? own_vdso(module) : NULL;
	char path[PATH_SIZE];

	if (vdso || !can_be_placed(module))
		return vdso;
	search.optional = optional;
	device_path(path, module);
	if (module_identity_is_proven_here(module) && finder->roots.count > 1)
		identify_by_host_file(finder, &search, path);
	if (module->kind == MODULE_KERNEL && finder->vmlinux)
		search_try(&search, finder->vmlinux, LEAD_CHOSEN);
	for (size_t i = 0; i < finder->roots.count; i++) {
		try_build_id_folders(&search, &finder->roots.items[i]);
		try_device_path(&search, &finder->roots.items[i], path);
	}
	try_caches(&search);
	try_index(finder, &search, text_base_name(module->member_start ? module->path : path));
	/*
	 * What a board sent is often stripped, and only the board vouches for it. So it comes last,
	 * and is never taken as the debug file of other code.
	 */
	if (!search.found && module_cache_path(path, module))
		search_try(&search, path, LEAD_GUESS);
	return search_finish(&search);
}

bool finder_is_code_of(const struct module_identity *module, const char *path)
{
	struct file_search search = { .goal = SEEK_CODE,
				      .module = module,
				      .build_id = module->build_id,
				      .fingerprint = module->fingerprint };

	search_try(&search, path, LEAD_GUESS);

	struct elf_image *image = search_finish(&search);
	bool is_code = image;

	elf_image_close(image);
	return is_code;
}

/* The name is a file's, never a path. Its checksum follows it, on a four-byte boundary. */
static const char *read_debug_link(struct file_search *search, struct elf_image *code)
{
	if (!code)
		return NULL;

	struct cursor in = elf_image_cursor(code, elf_image_section(code, ".gnu_debuglink").bytes);
	const char *name = cursor_string(&in);

	cursor_take(&in, 3 - strlen(name) % 4);
	search->checksum = cursor_u32(&in);
	search->has_checksum = !cursor_overran(&in) && name[0];
	return search->has_checksum ? text_base_name(name) : NULL;
}

/* The places where gdb, Debian and Yocto keep a debug file called `name` for the one at `path`. */
static void try_beside(struct file_search *search, const struct root *root, const char *path,
		       const char *name)
{
	int folder = (int)(text_base_name(path) - path);

	if (!path[0])
		return;
	try_in(search, root, "%.*s.debug/%s", folder, path, name);
	try_in(search, root, "%.*s%s", folder, path, name);
	if (path[0] == '/')
		try_in(search, root, DEBUG_ROOT "%.*s%s", folder, path, name);
	if (root->lead == LEAD_CHOSEN)
		try_in(search, root, "/%s", name);
}

static void identify_by_code(struct file_search *search, struct elf_image *code)
{
	if (elf_image_build_id(code)->size)
		search->build_id = *elf_image_build_id(code);
	else if (elf_image_is_on_disk(code))
		search->fingerprint = elf_file_fingerprint(elf_image_file(code));
	search->has_symbols = elf_image_has_section(code, ".symtab");
	search->packed = search->has_symbols ? NULL : code;
	search->skip = elf_image_path(code);
}

struct elf_image *finder_find_debug(struct finder *finder, const struct module_identity *module,
				    struct elf_image *code)
{
	struct file_search search = search_for(finder, SEEK_DEBUG, module);
	const struct root *host = host_root(finder);
	/* The host's own copy of a device's library is expected to be another build. */
	const struct root quiet_host = { "", false, LEAD_GUESS };
	const char *link = read_debug_link(&search, code);
	char path[PATH_SIZE], name[PATH_SIZE];

	if (!can_be_placed(module))
		return NULL;
	if (code)
		identify_by_code(&search, code);
	device_path(path, module);
	if (module->member_start)
		text_copy(path, sizeof(path), module->path);
	text_format(name, sizeof(name), "%s.debug", text_base_name(path));
	if (module->kind == MODULE_KERNEL && finder->vmlinux)
		search_try(&search, finder->vmlinux, LEAD_CHOSEN);
	for (size_t i = 0; i < finder->roots.count; i++)
		try_build_id_folders(&search, &finder->roots.items[i]);
	if (link && elf_image_is_on_disk(code))
		try_beside(&search, host, elf_image_path(code), link);
	for (const struct root *root = finder->roots.items; root <= host; root++) {
		try_beside(&search, root == host ? &quiet_host : root, path, link ? link : name);
		try_beside(&search, root == host ? &quiet_host : root, path, text_base_name(path));
	}
	try_caches(&search);
	try_index(finder, &search, link ? link : name);
	return search_finish(&search);
}

struct elf_image *finder_find_shared_debug(struct finder *finder, struct elf_image *debug)
{
	struct file_search search = { .goal = SEEK_SHARED, .rejections = &finder->rejections };
	const struct root *host = host_root(finder);
	const char *link = shared_debug_link(debug, &search.build_id);

	if (!link || !link[0] || !search.build_id.size)
		return NULL;

	/* A relative link starts where the file is, not where a link to that file is. */
	char *real = link[0] == '/' ? NULL : realpath(elf_image_path(debug), NULL);

	if (real)
		try_in(&search, host, "%.*s%s", (int)(text_base_name(real) - real), real, link);
	free(real);
	for (const struct root *root = finder->roots.items; root <= host; root++) {
		try_build_id_folders(&search, root);
		if (link[0] == '/')
			try_in(&search, root, "%s", link);
	}
	try_caches(&search);
	try_index(finder, &search, text_base_name(link));
	if (!search.found)
		notify(finder->rejections.notifier,
		       "cannot find %s (build id %s), which the debug information of %s needs\n"
		       "inlined functions may be left out; give its folder with --debug-dir",
		       link, build_id_text(&search.build_id).text, elf_image_path(debug));
	return search_finish(&search);
}
