#include "host/resolve/mappings/mappings.h"

#include "base/text.h"
#include "format/fingerprint.h"
#include "host/module/carried.h"
#include "host/resolve/mappings/this_machine.h"

#define VDSO_PATH "[vdso]"

/* A file as mapping records describe it. */
struct mapped_file {
	struct module_identity described;
	uint32_t number;
	uint32_t path_number;
	uint64_t since; /* when it was written, if that was during the recording */
	struct module *module;
	struct stream_mapping *mappings; /* a list */
	struct mapped_file *next_of_path;
};

/* What one RECORD_MODULE said. A file that is written to in place has several. */
struct file_version {
	struct build_id build_id;
	uint64_t fingerprint;
	uint64_t since;
	struct file_version *earlier;
};

/*
 * Stands for contents that were overwritten before the recorder saw them. Real fingerprints are
 * odd, so it matches no file.
 */
#define LOST_FINGERPRINT 2

static void free_versions(void *newest)
{
	for (struct file_version *version = newest, *earlier; version; version = earlier) {
		earlier = version->earlier;
		free(version);
	}
}

void mappings_free(struct mappings *mappings)
{
	map_free_values(&mappings->files, free);
	map_free_values(&mappings->identities, free_versions);
	map_free_values(&mappings->by_place, free);
	map_free(&mappings->files_by_path);
	string_pool_free(&mappings->paths);
}

static enum module_kind kind_of(const struct mmap_record *mmap)
{
	static const char *const anonymous[] = { "//anon", "/dev/zero",	  "/anon_hugepage", "/SYSV",
						 "[",	   "anon_inode:", "/dev/ashmem" };

	if (mmap->kernel || mmap->pid == KERNEL_PID)
		return MODULE_KERNEL;
	if (text_equal(mmap->path, VDSO_PATH))
		return MODULE_VDSO;
	for (size_t i = 0; i < COUNT_OF(anonymous); i++) {
		if (text_after(mmap->path, anonymous[i]))
			return MODULE_ANONYMOUS;
	}
	return mmap->path[0] ? MODULE_FILE : MODULE_ANONYMOUS;
}

static uint32_t number_path(struct mappings *mappings, const char *path)
{
	return string_pool_number(&mappings->paths,
				  text_after(path, KERNEL_PATH) ? KERNEL_PATH : path);
}

/* NULL if the stream has said nothing of the file. */
static const struct file_version *version_at(const struct mappings *mappings, uint32_t path_number,
					     const struct file_identity *mapped, uint64_t time)
{
	static const struct file_version lost = { .fingerprint = LOST_FINGERPRINT };
	/* On overlayfs and btrfs, /proc and the kernel's records disagree about the device. */
	const struct file_identity tries[] = { *mapped, { .inode = mapped->inode }, { 0 } };
	const struct file_version *found = NULL;

	for (size_t i = 0; !found && i < COUNT_OF(tries); i++)
		found = map_get(&mappings->identities, path_number,
				hash_bytes(&tries[i], sizeof(tries[i])))
				.pointer;
	while (found && found->since > time)
		found = found->earlier ? found->earlier : &lost;
	return found;
}

static const struct stream_blob *vdso_blob(const struct mappings *mappings, const struct arch *arch)
{
	if (arch)
		return catalog_blob(mappings->catalog, BLOB_VDSO, arch->word_size, NULL);

	const struct stream_blob *wide = catalog_blob(mappings->catalog, BLOB_VDSO, 8, NULL);

	return wide ? wide : catalog_blob(mappings->catalog, BLOB_VDSO, 4, NULL);
}

static struct bytes bytes_of(const struct stream_blob *blob)
{
	return (struct bytes){ blob->data.items, blob->data.count };
}

static void identify_by_image(struct module_identity *identity, struct bytes image)
{
	struct elf_file file;

	if (!elf_file_open_image(&file, image) || !elf_file_build_id(&file, &identity->build_id))
		identity->build_id = (struct build_id){ 0 };
	identity->fingerprint = fingerprint_bytes(image.data, image.size);
}

/* Chooses the file's module from all that is known now. Returns whether anything changed. */
static bool bind_file(struct mappings *mappings, struct mapped_file *file)
{
	struct module_identity identity = file->described;
	const struct file_version *recorded =
		version_at(mappings, file->path_number, &identity.file, file->since);
	bool vdso = identity.kind == MODULE_VDSO;
	const struct stream_blob *blob = vdso ? vdso_blob(mappings, identity.arch) : NULL;

	if (blob) {
		identify_by_image(&identity, bytes_of(blob));
	} else if (recorded && !identity.build_id.size &&
		   (!vdso || identity.arch == mappings->catalog->arch)) {
		identity.build_id = recorded->build_id;
		identity.fingerprint = recorded->fingerprint;
	}

	struct module *module = module_set_get(mappings->modules, &identity);
	bool changed = module != file->module;

	if (blob)
		changed |= module_take_vdso(module, bytes_of(blob));
	changed |= module_take_embedded(module, mappings->catalog);
	file->module = module;
	for (struct stream_mapping *at = file->mappings; changed && at; at = at->next_of_file) {
		at->mapping.module = module;
		at->mapping.bias_known = false;
		at->serial = ++mappings->serial;
	}
	return changed && file->mappings;
}

static struct module_identity describe(const struct mappings *mappings,
				       const struct mmap_record *mmap)
{
	const struct arch *arch = mappings->catalog->arch;
	struct module_identity described = { .kind = kind_of(mmap), .arch = arch };

	if (described.kind != MODULE_ANONYMOUS) {
		described.build_id = mmap->build_id;
		described.file = mmap->file;
	}
	/* Only a 32-bit process has its vDSO so low. */
	if (described.kind == MODULE_VDSO && arch && arch->partner && mmap->start <= UINT32_MAX)
		described.arch = arch->partner;
	return described;
}

static struct mapped_file *get_file(struct mappings *mappings, const struct mmap_record *mmap,
				    uint64_t time)
{
	struct module_identity described = describe(mappings, mmap);
	uint32_t path_number = number_path(mappings, mmap->path);
	const struct file_version *version =
		version_at(mappings, path_number, &described.file, time);
	uint64_t since = version ? version->since : 0;
	uint64_t key = since + hash_bytes(&described.file, sizeof(described.file)) +
		       hash_bytes(described.build_id.bytes, described.build_id.size) +
		       (uintptr_t)described.arch + described.kind;
	struct mapped_file *file = map_get(&mappings->files, path_number, key).pointer;

	if (file)
		return file;

	const char *reference = text_after(mmap->path, KERNEL_PATH);
	union map_value *head = map_slot(&mappings->files_by_path, path_number, 0);

	described.path = mappings->paths.strings.items[path_number];
	described.foreign = !this_machine_recorded(mappings->catalog);
	if (reference)
		described.reference =
			string_pool_add(&mappings->paths, reference[0] ? reference : "_text");
	file = HEAP_NEW(struct mapped_file);
	*file = (struct mapped_file){ .described = described,
				      .number = (uint32_t)mappings->files.count,
				      .path_number = path_number,
				      .since = since,
				      .next_of_path = head->pointer };
	head->pointer = file;
	map_slot(&mappings->files, path_number, key)->pointer = file;
	bind_file(mappings, file);
	return file;
}

static struct mapping *place(struct mappings *mappings, struct mapped_file *file,
			     const struct mmap_record *mmap)
{
	const uint64_t rest[] = { mmap->size, mmap->offset, file->number };
	union map_value *slot =
		map_slot(&mappings->by_place, mmap->start, hash_bytes(rest, sizeof(rest)));
	struct stream_mapping *found = slot->pointer;

	if (!found) {
		found = slot->pointer = HEAP_NEW(struct stream_mapping);
		found->mapping = (struct mapping){
			.start = mmap->start,
			.end = mmap->start + min_u64(mmap->size, UINT64_MAX - mmap->start),
			.offset = mmap->offset,
			.module = file->module,
		};
		found->serial = ++mappings->serial;
		found->next_of_file = file->mappings;
		file->mappings = found;
	}
	return &found->mapping;
}

struct mapping *mappings_get(struct mappings *mappings, const struct mmap_record *mmap,
			     uint64_t time)
{
	struct mapped_file *file = get_file(mappings, mmap, time);
	struct mapping *mapping = place(mappings, file, mmap);

	if (file->described.reference) {
		mappings->kernel = mapping;
		mappings->kernel_reference = file->described.reference;
		mappings->anywhere_in_kernel = NULL;
	}
	return mapping;
}

struct mapping *mappings_kernel_fallback(struct mappings *mappings)
{
	if (mappings->anywhere_in_kernel)
		return mappings->anywhere_in_kernel;

	struct mmap_record all = { .kernel = true, .size = UINT64_MAX, .path = KERNEL_PATH };

	if (mappings->kernel) {
		all.offset = mappings->kernel->offset;
		all.build_id = mappings->kernel->module->build_id;
	}
	return mappings->anywhere_in_kernel = place(mappings, get_file(mappings, &all, 0), &all);
}

static bool bind_path(struct mappings *mappings, uint32_t path_number)
{
	struct mapped_file *file = map_get(&mappings->files_by_path, path_number, 0).pointer;
	bool changed = false;

	for (; file; file = file->next_of_path)
		changed |= bind_file(mappings, file);
	return changed;
}

static void remember(struct mappings *mappings, uint32_t path_number, struct file_identity file,
		     const struct module_record *module)
{
	union map_value *slot =
		map_slot(&mappings->identities, path_number, hash_bytes(&file, sizeof(file)));

	struct file_version *newest = slot->pointer;

	if (newest && newest->fingerprint == module->fingerprint &&
	    build_id_equal(&newest->build_id, &module->build_id))
		return;

	const struct file_version version = { module->build_id, module->fingerprint, module->since,
					      newest };

	slot->pointer = heap_copy(&version, sizeof(version));
}

bool mappings_see_module(struct mappings *mappings, const struct module_record *module)
{
	uint32_t path_number = number_path(mappings, module->path);

	if (!module->build_id.size && !module->fingerprint)
		return false;
	remember(mappings, path_number, module->file, module);
	remember(mappings, path_number, (struct file_identity){ .inode = module->file.inode },
		 module);
	return bind_path(mappings, path_number);
}

bool mappings_see_blob(struct mappings *mappings, const struct blob_record *piece)
{
	bool changed = false;

	if (!blob_describes_module(piece->kind) ||
	    piece->offset + piece->data.size != piece->total_size)
		return false;
	/* One image serves every path that has its build id. */
	for (uint32_t path = 0; path < mappings->paths.strings.count; path++)
		changed |= bind_path(mappings, path);
	return changed;
}
