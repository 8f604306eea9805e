#include "host/module/find/folder_index.h"

#include <dirent.h>
#include <elf.h>
#include <fcntl.h>
#include <linux/magic.h>
#include <sys/stat.h>
#include <sys/statfs.h>
#include <unistd.h>

#include "base/file.h"
#include "base/text.h"
#include "host/module/find/firmware.h"

#define MAX_ENTRIES 500000
#define MAX_DEPTH 40

enum key_kind {
	KEY_BUILD_ID,
	KEY_FINGERPRINT,
	KEY_CODE_END,
	KEY_NAME
};

/* Recorded ids may be cut or padded, but not within their first eight bytes. */
static uint64_t build_id_key(const struct build_id *id)
{
	uint64_t key = 0;

	memcpy(&key, id->bytes, min_u64(id->size, sizeof(key)));
	return key;
}

static uint64_t name_key(const char *name)
{
	return hash_bytes(name, strlen(name));
}

static void enter(struct folder_index *index, enum key_kind kind, uint64_t key, const char *path)
{
	struct indexed_file *file = HEAP_NEW(struct indexed_file);
	union map_value *slot = map_slot(&index->files, key, kind);
	const struct indexed_file *head = slot->pointer, **link = &head;

	/* Folders list in any order, and the same tree should always give the same file. */
	for (unsigned tries = 0; *link && tries < 64 && strcmp((*link)->path, path) < 0; tries++)
		link = &((struct indexed_file *)(uintptr_t)*link)->next;
	*file = (struct indexed_file){ path, *link };
	*link = file;
	slot->pointer = (void *)(uintptr_t)head;
	*VECTOR_ADD(&index->memory) = file;
}

static void enter_by_code(struct folder_index *index, const struct elf_file *file, const char *path)
{
	uint64_t cut = firmware_cut_fingerprint(file);

	enter(index, KEY_FINGERPRINT, elf_file_fingerprint(file), path);
	if (cut)
		enter(index, KEY_FINGERPRINT, cut, path);
	enter(index, KEY_CODE_END, firmware_code_end(file), path);
}

static void add_file(struct folder_index *index, int folder, const char *path)
{
	const char *name = text_base_name(path);
	int fd = file_open_regular(folder, name);
	struct elf_file file;
	struct build_id id;

	if (fd < 0)
		return;
	if (elf_file_open(&file, fd) && file.type != ET_CORE) {
		char *copy = heap_text(path);

		*VECTOR_ADD(&index->memory) = copy;
		enter(index, KEY_NAME, name_key(name), copy);
		if (elf_file_build_id(&file, &id))
			enter(index, KEY_BUILD_ID, build_id_key(&id), copy);
		else if (file.segment_count)
			enter_by_code(index, &file, copy);
	}
	close(fd);
}

/* A staging tree is mostly headers, and opening each would take seconds. */
static bool cannot_be_module(const char *name)
{
	static const char *const endings[] = { ".h",	".hpp", ".c",  ".cc",  ".cpp", ".o",
					       ".a",	".d",	".py", ".pyc", ".mo",  ".gz",
					       ".html", ".png", ".pm", ".js",  ".cmd", ".dwo" };
	const char *ending = strrchr(name, '.');

	for (size_t i = 0; ending && i < COUNT_OF(endings); i++) {
		if (text_equal(ending, endings[i]))
			return true;
	}
	return false;
}

/* Reading a file of the kernel's, in a root that is mounted and in use, may do anything. */
static bool belongs_to_kernel(int folder)
{
	struct statfs status;

	return fstatfs(folder, &status) != 0 || status.f_type == PROC_SUPER_MAGIC ||
	       status.f_type == SYSFS_MAGIC || status.f_type == DEBUGFS_MAGIC ||
	       status.f_type == TRACEFS_MAGIC;
}

static bool is_folder(const struct folder_reader *reader, const char *name)
{
	struct stat status;

	if (reader->type != DT_UNKNOWN)
		return reader->type == DT_DIR;
	return fstatat(reader->fd, name, &status, AT_SYMLINK_NOFOLLOW) == 0 &&
	       S_ISDIR(status.st_mode);
}

/* Links to files are followed and links to folders are not, so no walk goes in circles. */
static void add_folder(struct folder_index *index, char *path, unsigned depth)
{
	size_t length = strlen(path);
	struct folder_reader reader;
	const char *name;

	if (depth == MAX_DEPTH || !folder_reader_open(&reader, AT_FDCWD, path))
		return;

	bool skip = belongs_to_kernel(reader.fd);

	while (!skip && (name = folder_reader_next(&reader)) &&
	       ++index->entries_seen < MAX_ENTRIES) {
		if (!text_format(path + length, PATH_SIZE - length, "/%s", name))
			continue;
		if (is_folder(&reader, name))
			add_folder(index, path, depth + 1);
		else if (!cannot_be_module(name))
			add_file(index, reader.fd, path);
	}
	path[length] = '\0';
	folder_reader_close(&reader);
}

static bool is_host_root(const char *folder)
{
	struct stat given, root;

	return stat(folder, &given) == 0 && stat("/", &root) == 0 && file_is_same(&given, &root);
}

bool folder_index_add(struct folder_index *index, const char *folder)
{
	char path[PATH_SIZE];

	index->entries_seen = 0;
	if (!is_host_root(folder) && text_copy(path, sizeof(path), folder))
		add_folder(index, path, 0);
	return index->entries_seen < MAX_ENTRIES;
}

void folder_index_free(struct folder_index *index)
{
	for (size_t i = 0; i < index->memory.count; i++)
		free(index->memory.items[i]);
	free(index->memory.items);
	map_free(&index->files);
}

const struct indexed_file *folder_index_by_build_id(const struct folder_index *index,
						    const struct build_id *id)
{
	return map_get(&index->files, build_id_key(id), KEY_BUILD_ID).pointer;
}

const struct indexed_file *folder_index_by_fingerprint(const struct folder_index *index,
						       uint64_t fingerprint)
{
	return map_get(&index->files, fingerprint, KEY_FINGERPRINT).pointer;
}

const struct indexed_file *folder_index_by_code_end(const struct folder_index *index, uint64_t end)
{
	return map_get(&index->files, end, KEY_CODE_END).pointer;
}

const struct indexed_file *folder_index_by_name(const struct folder_index *index, const char *name)
{
	return map_get(&index->files, name_key(name), KEY_NAME).pointer;
}
