/* Gives a module what its recording carries. */
#include "host/module/carried.h"
#include "host/module/find/finder.h"
#include "host/module/module_files.h"

bool blob_describes_module(uint32_t kind)
{
	return kind == BLOB_VDSO || kind == BLOB_EMBEDDED || kind == BLOB_EMBEDDED_DEBUG ||
	       kind == BLOB_SOURCE_PLACES;
}

/* Takes `image` over. */
static bool adopt(struct module *module, struct elf_image **slot, struct elf_image *image)
{
	struct module_files *files = module->files;

	if (!image || (module->build_id.size && elf_image_build_id(image)->size &&
		       !build_id_matches(&module->build_id, elf_image_build_id(image)))) {
		elf_image_close(image);
		return false;
	}
	*slot = image;
	/* Symbols that were handed out must stay, so only an empty table is read again. */
	files->functions_sought &= files->functions.symbols.count > 0;
	files->variables_sought &= files->variables.symbols.count > 0;
	return true;
}

bool module_take_vdso(struct module *module, struct bytes image)
{
	struct module_files *files = module->files;

	return !files->carried &&
	       adopt(module, &files->carried, elf_image_from_bytes(image, module->path));
}

/* An image serves every path that has its key. */
static struct bytes blob_of(const struct module *module, const struct catalog *catalog,
			    uint32_t kind)
{
	uint64_t key = module_blob_key(module);
	const char *name = key && kind != BLOB_SOURCE_PLACES ? NULL : module->path;
	const struct stream_blob *blob = catalog_blob(catalog, kind, key, name);

	return blob ? (struct bytes){ blob->data.items, blob->data.count } : (struct bytes){ 0 };
}

bool module_take_embedded(struct module *module, const struct catalog *catalog)
{
	struct module_files *files = module->files;
	struct bytes image = blob_of(module, catalog, BLOB_EMBEDDED);
	struct bytes debug = blob_of(module, catalog, BLOB_EMBEDDED_DEBUG);
	struct bytes places = blob_of(module, catalog, BLOB_SOURCE_PLACES);
	bool changed = false;

	if (image.size && !files->carried)
		changed |= adopt(module, &files->carried,
				 elf_image_from_embedded(image, module->path));
	if (debug.size && !files->carried_debug)
		changed |= adopt(module, &files->carried_debug,
				 elf_image_from_bytes(debug, module->path));
	if (places.size && !files->carried_places.bytes.count) {
		place_table_load(&files->carried_places, places);
		changed = true;
	}
	return changed;
}
