#include "cmd/host/via/module_cache.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/sort.h"
#include "base/text.h"
#include "base/units.h"
#include "device/output/file_destination.h"
#include "host/module/find/finder.h"
#include "host/module/find/places.h"

#define SIZE_SETTING "PERFLET_MODULE_CACHE_SIZE"
#define DEFAULT_LIMIT GIB
#define COST_OF_A_FILE (16 * KIB) /* beyond its bytes, which bounds the number of files too */

int module_cache_open(struct module_cache *cache, struct error *err)
{
	const char *size = getenv(SIZE_SETTING);

	cache->limit = DEFAULT_LIMIT;
	if (size && size[0] && parse_size(size, &cache->limit, err) < 0) {
		error_prefix(err, SIZE_SETTING);
		return -1;
	}
	if (!module_cache_folder(cache->folder))
		return fail(err, "there is no folder for them\nset HOME or PERFLET_CACHE_DIR");
	return 0;
}

static int spend(struct module_cache *cache, uint64_t size, struct error *err)
{
	cache->spent += size;
	if (cache->spent <= cache->limit)
		return 0;
	return fail(err, "they take more than %s\nraise " SIZE_SETTING ", or give --sysroot",
		    format_size(cache->limit).text);
}

struct arriving_module {
	struct receiver receiver;
	struct module_cache *cache;
	struct file_destination file;
	uint64_t skip; /* what comes before a library that is inside another file */
};

static int fail_to_store(const struct module_cache *cache, int number, struct error *err)
{
	return fail_errno(err, number,
			  "cannot write in %s\nset PERFLET_CACHE_DIR to another folder",
			  cache->folder);
}

static int take(struct receiver *receiver, struct bytes data, struct error *err)
{
	struct arriving_module *module = CONTAINER_OF(receiver, struct arriving_module, receiver);
	struct chunk_sink *file = &module->file.destination.chunks;
	size_t skipped = (size_t)min_u64(module->skip, data.size);

	module->skip -= skipped;
	if (spend(module->cache, data.size, err) < 0)
		return -1;
	if (file->write(file, (struct bytes){ data.data + skipped, data.size - skipped }, err) < 0)
		return fail_to_store(module->cache, err->number, err);
	return 0;
}

static int receive(struct arriving_module *arriving, struct connection *connection,
		   const char *place, const struct module_identity *module, struct error *err)
{
	const struct file_destination *file = &arriving->file;

	shell_text_add(connection_request(connection), "send ");
	shell_text_quote(connection_request(connection), place);

	const char *reply = connection_ask(connection, &arriving->receiver, err);

	if (!reply)
		return -1;
	if (!text_equal(reply, "0") || !finder_is_code_of(module, file->provisional_path))
		return 0;
	if (fdatasync(file->fd) < 0 || rename(file->provisional_path, file->path) < 0)
		return fail_to_store(arriving->cache, errno, err);
	arriving->cache->added += file->size;
	return 1;
}

/* A file destination is private, has no name until it is checked, and leaves the disk some room. */
int module_cache_add(struct module_cache *cache, struct connection *connection, const char *place,
		     const struct module_identity *module, struct error *err)
{
	struct arriving_module arriving = { .receiver.take = take,
					    .cache = cache,
					    .skip = module->member_start };
	char path[PATH_SIZE];
	struct error ignored;

	if (spend(cache, COST_OF_A_FILE, err) < 0)
		return -1;
	if (!module_cache_path(path, module) || !file_make_folders(cache->folder, 0700))
		return fail_to_store(cache, errno, err);
	if (file_destination_open(&arriving.file, AT_FDCWD, path, false, err) < 0)
		return fail_to_store(cache, err->number, err);

	int status = receive(&arriving, connection, place, module, err);

	file_destination_close(&arriving.file, &ignored);
	return status;
}

void module_cache_note_use(const char *path)
{
	utimensat(AT_FDCWD, path, NULL, 0);
}

struct cached_file {
	uint64_t used_at;
	uint64_t size;
	char name[2 * BUILD_ID_MAX_SIZE + 1];
};

static int compare_newest_first(const void *left, const void *right)
{
	const struct cached_file *a = left, *b = right;

	return compare_u64(b->used_at, a->used_at);
}

void module_cache_trim(const struct module_cache *cache)
{
	VECTOR(struct cached_file) files = { 0 };
	struct folder_reader folder;
	struct stat status;
	uint64_t total = 0;

	if (!folder_reader_open(&folder, AT_FDCWD, cache->folder))
		return;
	for (const char *name; (name = folder_reader_next(&folder));) {
		if (name[strspn(name, "0123456789abcdef-")] || fstatat(folder.fd, name, &status, 0))
			continue;

		struct cached_file *file = VECTOR_ADD(&files);

		file->used_at = clock_of(status.st_mtim);
		file->size = (uint64_t)status.st_size + COST_OF_A_FILE;
		text_copy(file->name, sizeof(file->name), name);
	}
	if (files.count)
		qsort(files.items, files.count, sizeof(*files.items), compare_newest_first);
	for (size_t i = 0; i < files.count; i++) {
		total += files.items[i].size;
		if (total > cache->limit)
			unlinkat(folder.fd, files.items[i].name, 0);
	}
	folder_reader_close(&folder);
	free(files.items);
}
