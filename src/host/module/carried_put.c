/* Writes what the host found of its modules into a stream. */
#include "base/radix_sort.h"
#include "elf/embedded.h"
#include "host/module/carried.h"
#include "host/module/module_dwarf.h"
#include "host/module/module_files.h"

struct putting {
	struct sink *sink;
	struct map images; /* that were put, by key and kind */
	struct record_buffer buffer;
};

void module_want_code(const struct module *module)
{
	module->files->code_wanted = true;
}

static int put_image(struct putting *putting, const struct module *module, uint32_t kind,
		     const struct elf_image *image, struct error *err)
{
	const struct elf_file *file = elf_image_file(image);
	bool code_wanted =
		module->files->code_wanted || function_bounds_used_code(module->files->bounds);
	struct embedding embedding = {
		.file = file,
		.file_size = file->image.size,
		.code = code_wanted ? EMBED_ALL_CODE : EMBED_NEEDED_CODE,
		.blob = { .kind = kind, .key = module_blob_key(module), .name = module->path },
		.sink = putting->sink,
		.buffer = &putting->buffer,
	};

	if (embedding.blob.key && map_slot(&putting->images, embedding.blob.key, kind)->number++)
		return 0;
	if (module->kind == MODULE_VDSO && kind == BLOB_EMBEDDED)
		return sink_put_blob(putting->sink, &putting->buffer, BLOB_VDSO, file->word_size,
				     module->path, file->image, err);
	if (kind == BLOB_EMBEDDED_DEBUG || (module->kind == MODULE_KERNEL && !code_wanted))
		embedding.code = EMBED_NO_CODE;
	if (embedding_plan(&embedding))
		return embedding_put(&embedding, err);
	notify(module->files->set->notifier, "leaving %s out of the bundle: it is damaged",
	       elf_image_path(image));
	return 0;
}

static int put_places(struct putting *putting, struct module *module, struct error *err)
{
	struct module_files *files = module->files;
	size_t count = files->source_addresses.count;
	struct source_place places[SOURCE_MAX_PLACES];
	struct place_table table = { 0 };

	radix_sort(files->source_addresses.items, count, sizeof(uint64_t));
	for (size_t i = 0; i < count; i++) {
		uint64_t address = files->source_addresses.items[i];

		if (i && address == files->source_addresses.items[i - 1])
			continue;

		size_t found = module_source_at(module, address, true, true, places);

		if (found)
			place_table_add(&table, address, places, found);
	}

	int status = sink_put_blob(putting->sink, &putting->buffer, BLOB_SOURCE_PLACES,
				   module_blob_key(module), module->path,
				   (struct bytes){ table.bytes.items, table.bytes.count }, err);

	place_table_free(&table);
	return status;
}

static int put_module(struct putting *putting, struct module *module, struct error *err)
{
	const struct module_files *files = module->files;
	struct module_record record;

	if (module_identify_for_bundle(module, &record) &&
	    sink_put(putting->sink, module_record_build(&putting->buffer, &record), err) < 0)
		return -1;

	/* The host's file may be stripped, and the one that the device embedded not. */
	bool carried_is_better = files->image && files->carried &&
				 elf_image_has_section(files->carried, ".symtab") &&
				 !elf_image_has_section(files->image, ".symtab");

	if (files->image && !carried_is_better &&
	    put_image(putting, module, BLOB_EMBEDDED, files->image, err) < 0)
		return -1;
	if (files->debug && put_image(putting, module, BLOB_EMBEDDED_DEBUG, files->debug, err) < 0)
		return -1;
	return files->source_addresses.count ? put_places(putting, module, err) : 0;
}

int module_set_put_blobs(struct module_set *set, struct sink *sink, struct error *err)
{
	struct putting *putting = HEAP_NEW(struct putting);
	int status = 0;

	putting->sink = sink;
	for (size_t i = 0; status == 0 && i < set->modules.count; i++)
		status = put_module(putting, set->modules.items[i], err);
	map_free(&putting->images);
	free(putting);
	return status;
}
