#include "host/module/find/search.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>
#include <zlib.h>

#include "base/text.h"
#include "host/module/find/firmware.h"
#include "host/module/find/unidentified.h"

#define MAX_WARNINGS 20
#define KERNEL_BUILD_ID_SIZE 20

bool build_id_matches(const struct build_id *recorded, const struct build_id *actual)
{
	size_t common = min_u64(recorded->size, actual->size);

	if (!common || (recorded->size != actual->size && recorded->size != KERNEL_BUILD_ID_SIZE))
		return false;
	for (size_t i = common; i < recorded->size; i++) {
		if (recorded->bytes[i])
			return false;
	}
	return memcmp(recorded->bytes, actual->bytes, common) == 0;
}

static void read_id(struct cursor *in, uint64_t size, struct build_id *id)
{
	id->size = (uint8_t)min_u64(size, BUILD_ID_MAX_SIZE);
	cursor_copy(in, id->bytes, id->size);
}

/* DWARF 5's form. The shared file has the section too, with no name and the same checksum. */
static const char *supplement_link(struct elf_image *image, struct build_id *id)
{
	struct bytes link = elf_image_section(image, ".debug_sup").bytes;
	struct cursor in = cursor_over(link.data, link.size);

	cursor_take(&in, 3); /* the version, and which side this is */

	const char *name = cursor_string(&in);

	read_id(&in, cursor_varint(&in), id);
	return cursor_overran(&in) ? NULL : name;
}

const char *shared_debug_link(struct elf_image *image, struct build_id *id)
{
	struct bytes link = elf_image_section(image, ".gnu_debugaltlink").bytes;
	struct cursor in = cursor_over(link.data, link.size);
	const char *name = cursor_string(&in);

	if (cursor_overran(&in))
		return supplement_link(image, id);
	read_id(&in, in.left, id);
	return name;
}

static bool has_build_id(const struct file_search *search, struct elf_image *image,
			 struct error *why)
{
	struct build_id actual = *elf_image_build_id(image);

	if (search->goal == SEEK_SHARED && !actual.size)
		supplement_link(image, &actual);
	if (build_id_matches(&search->build_id, &actual))
		return true;
	error_set(why, 0, false, "its build id is %s, not %s",
		  actual.size ? build_id_text(&actual).text : "missing",
		  build_id_text(&search->build_id).text);
	return false;
}

static bool has_fingerprints(const struct file_search *search, struct elf_image *image,
			     struct error *why)
{
	const struct elf_file *file = elf_image_file(image);

	error_set(why, 0, false, "its code is not the code that ran");
	if (elf_file_fingerprint(file) != search->fingerprint &&
	    firmware_cut_fingerprint(file) != search->fingerprint &&
	    !(search->packed && firmware_is_made_from(search->packed, image)))
		return false;

	uint64_t recorded = search->module->names_fingerprint;
	uint64_t actual = recorded ? elf_file_names_fingerprint(file) : 0;

	error_set(why, 0, false, "its symbols are not those of the file that ran");
	return !actual || actual == recorded || ((actual ^ recorded) & NAMES_WITH_DWARF);
}

static bool has_checksum(const struct file_search *search, const struct elf_image *image)
{
	struct bytes bytes = elf_image_file(image)->image;

	return crc32_z(0, bytes.data, bytes.size) == search->checksum;
}

static bool is_known_by_path(const struct file_search *search)
{
	return !search->build_id.size && !search->fingerprint && !search->has_checksum;
}

static bool may_stand_for(const struct module_identity *module, const char *path, enum lead lead,
			  struct error *why)
{
	return lead == LEAD_CHOSEN ? unidentified_may_be_copy(module, path, why)
				   : lead == LEAD_HOST && unidentified_is_host_file(module, why);
}

/* Leaves `why` empty where there is nothing to say. */
static bool is_the_one(const struct file_search *search, struct elf_image *image, enum lead lead,
		       struct error *why)
{
	if (search->build_id.size)
		return has_build_id(search, image, why);
	if (search->fingerprint && elf_image_has_code(image))
		return has_fingerprints(search, image, why);
	if (search->has_checksum) {
		error_set(why, 0, false, "its checksum is not the one in .gnu_debuglink");
		return has_checksum(search, image);
	}
	return search->goal == SEEK_CODE && !search->fingerprint &&
	       may_stand_for(search->module, elf_image_path(image), lead, why) &&
	       unidentified_fits(search->module, elf_image_file(image), why);
}

static void warn_unchecked(const struct file_search *search, const char *module, const char *path)
{
	struct error message;

	error_set(&message, 0, false,
		  "the names in %s are unchecked: nothing shows that %s is the "
		  "file that ran",
		  module, path);
	for (char *newline; (newline = strchr(message.text, '\n'));)
		*newline = '?';
	notify(search->rejections->notifier, "%s", message.text);
}

static void warn(struct rejections *rejections, const char *path, const char *why)
{
	size_t known = rejections->paths.strings.count;

	if (string_pool_number(&rejections->paths, path) < known || known > MAX_WARNINGS)
		return;
	if (known == MAX_WARNINGS)
		notify(rejections->notifier, "more files do not match, and are not used");
	else
		notify(rejections->notifier, "not using %.*s%s: %s", (int)strcspn(path, "\n"), path,
		       strchr(path, '\n') ? "..." : "", why);
}

/* `image` is NULL for a file that could not be read. */
static void reject(struct file_search *search, const char *path, const struct elf_image *image,
		   enum lead lead, const struct error *why)
{
	if (!why->text[0] || lead == LEAD_GUESS ||
	    (lead == LEAD_HOST && search->rejected_on_host.path))
		return;

	struct rejected_file file = { .path = heap_text(path), .why = heap_text(why->text) };

	if (image)
		file.build_id = *elf_image_build_id(image);
	if (lead == LEAD_CHOSEN)
		*VECTOR_ADD(&search->rejected_chosen) = file;
	else
		search->rejected_on_host = file;
}

/* Returns whether the search took the image over. */
static bool take(struct file_search *search, struct elf_image *image)
{
	bool symbols = search->goal == SEEK_DEBUG && elf_image_has_section(image, ".symtab");
	/* Only sections tell of call stubs and of some unwind tables, so the search goes on. */
	bool lacks_sections = search->goal == SEEK_CODE && !elf_image_section_at(image, 1);

	if (search->goal == SEEK_CODE)
		search->done = elf_image_has_code(image) && !lacks_sections;
	else
		search->done =
			search->goal == SEEK_SHARED || elf_image_has_section(image, ".debug_info");
	if (!search->done && (lacks_sections ? !!search->found : !symbols || search->has_symbols))
		return false;
	elf_image_close(search->found);
	search->found = image;
	search->has_symbols = true;
	return true;
}

/* An empty file is how debuginfod's cache notes that the server had none. */
static void reject_unreadable(struct file_search *search, const char *path, enum lead lead,
			      int number)
{
	struct stat status;
	struct error why;

	if (number == ENOENT || number == ENOTDIR || stat(path, &status) != 0 ||
	    !S_ISREG(status.st_mode) || !status.st_size)
		return;
	/* What was mapped may well have been no ELF file: JITs keep code in files too. */
	if (!number && search->goal == SEEK_CODE && lead == LEAD_HOST && is_known_by_path(search))
		return;
	error_set(&why, 0, false, "%s",
		  number	  ? strerror(number)
		  : search->start ? "it has no ELF file where the one that ran was"
				  : "it is not a valid ELF file");
	reject(search, path, NULL, lead, &why);
}

static void try_container(struct file_search *search, const char *path, enum lead lead)
{
	struct error why;
	int fd = may_stand_for(search->module, path, lead, &why) ? file_open_regular(AT_FDCWD, path)
								 : -1;

	if (fd < 0)
		return;
	search->done = unidentified_find_member(search->module, fd, search->member);
	close(fd);
	if (search->done && lead == LEAD_CHOSEN)
		warn_unchecked(search, search->member->path, path);
}

void search_try(struct file_search *search, const char *path, enum lead lead)
{
	struct error why;

	if (search->done || (search->skip && text_equal(path, search->skip)))
		return;
	if (search->goal == SEEK_MEMBER) {
		try_container(search, path, lead);
		return;
	}

	struct elf_image *image = elf_image_open_at(path, search->start, &why);

	if (!image) {
		reject_unreadable(search, path, lead, why.number);
		return;
	}
	why.text[0] = '\0';
	if (!is_the_one(search, image, lead, &why)) {
		reject(search, path, image, lead, &why);
		elf_image_close(image);
		return;
	}
	if (search->rejections)
		string_pool_add(&search->rejections->used, path);
	if (take(search, image)) {
		if (lead == LEAD_CHOSEN && is_known_by_path(search))
			warn_unchecked(search, search->module->path, path);
		/* A better file must have the code of this one. */
		if (is_known_by_path(search))
			search->fingerprint = elf_file_fingerprint(elf_image_file(image));
		return;
	}
	elf_image_close(image);
}

static void free_rejected(struct rejected_file *file)
{
	free(file->path);
	free(file->why);
}

/* Takes the file over. */
static void warn_now_or_later(struct file_search *search, struct rejected_file *file)
{
	if (search->found || search->optional || search->goal == SEEK_DEBUG) {
		*VECTOR_ADD(&search->rejections->held) = *file;
		return;
	}
	warn(search->rejections, file->path, file->why);
	free_rejected(file);
}

struct elf_image *search_finish(struct file_search *search)
{
	for (size_t i = 0; i < search->rejected_chosen.count; i++)
		warn_now_or_later(search, &search->rejected_chosen.items[i]);
	free(search->rejected_chosen.items);
	if (search->rejected_on_host.path && !search->found && !search->optional)
		warn_now_or_later(search, &search->rejected_on_host);
	else
		free_rejected(&search->rejected_on_host);
	return search->found;
}

void rejections_excuse(struct rejections *rejections, const struct module_identity *module)
{
	for (size_t i = 0; i < rejections->held.count; i++) {
		if (build_id_matches(&module->build_id, &rejections->held.items[i].build_id))
			string_pool_add(&rejections->used, rejections->held.items[i].path);
	}
}

void rejections_end(struct rejections *rejections)
{
	size_t used = rejections->used.strings.count;

	for (size_t i = 0; i < rejections->held.count; i++) {
		struct rejected_file *file = &rejections->held.items[i];

		if (string_pool_number(&rejections->used, file->path) >= used)
			warn(rejections, file->path, file->why);
		free_rejected(file);
	}
	free(rejections->held.items);
	string_pool_free(&rejections->used);
	string_pool_free(&rejections->paths);
}
