/* Chooses the module of each mapped file, and chooses again when the stream tells more. */
#include "host/resolve/mappings/mapped_files.h"

#include <sys/mman.h>

#include "base/text.h"
#include "format/fingerprint.h"
#include "host/module/carried.h"
#include "host/resolve/mappings/generated_code.h"

#define VDSO_PATH "[vdso]"

/* A module record that comes after its mappings is about one of the last files at its path. */
#define RECENT_FILES 64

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

static const struct file_version *version_of(struct mappings *mappings, uint32_t path_number,
					     const struct module_identity *described)
{
	return file_versions_find(&mappings->versions, path_number, &described->file,
				  described->mapped_offset, described->mapped_time);
}

static bool is_known_by_path(const struct module_identity *identity)
{
	return identity->kind == MODULE_FILE && !identity->build_id.size && !identity->fingerprint;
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

static void identify_by_version(struct module_identity *identity,
				const struct file_version *version)
{
	if (identity->build_id.size && !version->member_path)
		return;
	identity->build_id = version->build_id;
	identity->fingerprint = version->fingerprint;
	identity->names_fingerprint = version->names_fingerprint;
	if (!version->member_path)
		return;
	identity->container_length = (uint32_t)strlen(identity->path);
	identity->path = version->member_path;
	identity->member_start = version->member_start;
}

static void index_by_key(struct mappings *mappings, struct mapped_file *file)
{
	uint64_t key = module_blob_key(file->module);

	if (!key || file->has_key)
		return;

	union map_value *head = map_slot(&mappings->files_by_key, key, 0);

	file->has_key = true;
	file->next_of_key = head->pointer;
	head->pointer = file;
}

/* Chooses the file's module from all that is known now. Returns whether anything changed. */
static bool bind_file(struct mappings *mappings, struct mapped_file *file)
{
	struct module_identity identity = file->described;
	bool vdso = identity.kind == MODULE_VDSO;
	const struct stream_blob *blob = vdso ? vdso_blob(mappings, identity.arch) : NULL;

	if (!file->version)
		file->version = version_of(mappings, file->path_number, &identity);
	if (blob)
		identify_by_image(&identity, bytes_of(blob));
	else if (file->version && (!vdso || identity.arch == mappings->catalog->arch))
		identify_by_version(&identity, file->version);
	/* A JIT writes to its file after it has mapped it. */
	if (file->looks_generated && identity.kind == MODULE_FILE && !identity.build_id.size &&
	    identity.fingerprint <= LOST_FINGERPRINT)
		identity =
			(struct module_identity){ .kind = MODULE_ANONYMOUS, .path = identity.path };
	if (is_known_by_path(&identity))
		identity.host_file =
			host_files_judge(&mappings->here, &identity, identity.mapped_time);

	struct module *module = module_set_get(mappings->modules, &identity);
	bool changed = module != file->module;

	if (blob)
		changed |= module_take_vdso(module, bytes_of(blob));
	changed |= module_take_embedded(module, mappings->catalog);
	for (struct stream_mapping *at = file->mappings; changed && at; at = at->next_of_file) {
		at->mapping.module = module;
		at->mapping.offset += file->member_start - identity.member_start;
		at->mapping.bias_known = false;
		at->serial = ++mappings->serial;
	}
	file->module = module;
	file->member_start = identity.member_start;
	index_by_key(mappings, file);
	return changed && file->mappings;
}

static struct module_identity describe(struct mappings *mappings, const struct mmap_record *mmap,
				       uint32_t path_number, uint64_t time)
{
	const struct arch *arch = mappings->catalog->arch;
	struct module_identity described = {
		.kind = kind_of(mmap),
		.path = mappings->paths.strings.items[path_number],
		.arch = arch,
		.foreign = host_files_are_foreign(&mappings->here),
		.mapped_time = time,
	};

	if (described.kind != MODULE_ANONYMOUS) {
		described.build_id = mmap->build_id;
		described.file = mmap->file;
	}
	if (described.kind == MODULE_FILE) {
		described.mapped_offset = mmap->offset;
		described.mapped_size = mmap->protection & PROT_EXEC ? mmap->size : 0;
	}
	/* Only a 32-bit process has its vDSO so low. */
	if (described.kind == MODULE_VDSO && arch && arch->partner && mmap->start <= UINT32_MAX)
		described.arch = arch->partner;
	return described;
}

/*
 * Where the stream tells of no ELF file inside the mapped one, looks for it in the host's copy. A
 * file that is known to be an ELF file itself is opened only if it has code at a second offset.
 */
static bool find_member(struct mappings *mappings, uint32_t path_number,
			struct module_identity container, bool identified)
{
	uint64_t file = hash_bytes(&container.file, sizeof(container.file)) + path_number;
	struct found_member member;

	if (identified && !container.mapped_size)
		return false;
	if (map_slot(&mappings->offsets_seen, file + ((uint64_t)container.host_file << 32),
		     container.mapped_offset)
		    ->number++)
		return false;

	bool is_first = !map_slot(&mappings->offsets_seen, file, UINT64_MAX)->number++;

	if (!container.mapped_offset || (identified && is_first))
		return false;
	container.host_file = host_files_judge(&mappings->here, &container, container.mapped_time);
	if (!module_set_find_member(mappings->modules, &container, &member))
		return false;
	return file_versions_add(
		&mappings->versions, path_number,
		&(struct module_record){ .file = container.file,
					 .fingerprint = member.fingerprint,
					 .build_id = member.build_id,
					 .path = string_pool_add(&mappings->paths, member.path),
					 .since = container.mapped_time,
					 .offset = container.mapped_offset,
					 .member_start = member.start });
}

static struct mapped_file *add_file(struct mappings *mappings, const struct mapped_file *described,
				    const char *path)
{
	struct mapped_file *file = heap_copy(described, sizeof(*described));
	union map_value *head = map_slot(&mappings->files_by_path, file->path_number, 0);
	const char *reference = text_after(path, KERNEL_PATH);

	file->number = (uint32_t)mappings->files.count;
	file->next_of_path = head->pointer;
	head->pointer = file;
	if (reference)
		file->described.reference =
			string_pool_add(&mappings->paths, reference[0] ? reference : "_text");
	bind_file(mappings, file);
	return file;
}

struct mapped_file *mapped_files_get(struct mappings *mappings, const struct mmap_record *mmap,
				     uint64_t time)
{
	struct mapped_file wanted = { .path_number = number_path(mappings, mmap->path),
				      .looks_generated = mapping_looks_generated(mmap) };
	struct module_identity *described = &wanted.described;

	*described = describe(mappings, mmap, wanted.path_number, time);
	wanted.version = version_of(mappings, wanted.path_number, described);

	bool identified = wanted.version || !is_known_by_path(described);
	/* Loaders map privately. A JIT shares the pieces of its file, and has thousands of them. */
	bool loaded = described->kind == MODULE_FILE && !(mmap->flags & MAP_SHARED);

	if (!identified)
		described->host_file = host_files_judge(&mappings->here, described, time);
	if (loaded && !(wanted.version && wanted.version->member_path) &&
	    find_member(mappings, wanted.path_number, *described, identified))
		wanted.version = version_of(mappings, wanted.path_number, described);

	const uint64_t facts[] = {
		(uintptr_t)wanted.version,
		hash_bytes(&described->file, sizeof(described->file)),
		hash_bytes(described->build_id.bytes, described->build_id.size),
		(uintptr_t)described->arch + described->kind,
		described->host_file,
		wanted.looks_generated,
		loaded && !identified ? mmap->offset : 0, /* each may turn out to be a member's */
	};
	uint64_t key = hash_bytes(facts, sizeof(facts));
	struct mapped_file *file = map_get(&mappings->files, wanted.path_number, key).pointer;

	if (!file) {
		file = add_file(mappings, &wanted, mmap->path);
		map_slot(&mappings->files, wanted.path_number, key)->pointer = file;
	}
	return file;
}

static bool bind_path(struct mappings *mappings, const char *path, size_t most)
{
	struct mapped_file *file =
		map_get(&mappings->files_by_path, number_path(mappings, path), 0).pointer;
	bool changed = false;

	for (; file && most--; file = file->next_of_path)
		changed |= bind_file(mappings, file);
	return changed;
}

/* The files that were mapped before the recording can only now be held against a time. */
bool mappings_begin(struct mappings *mappings, uint64_t start_time)
{
	bool changed = false;

	mappings->here.clock.start_time = start_time;
	for (size_t i = 0; i < mappings->files.capacity; i++) {
		struct mapped_file *file = mappings->files.entries[i].value.pointer;

		if (file && !file->version && is_known_by_path(&file->described))
			changed |= bind_file(mappings, file);
	}
	return changed;
}

bool mappings_see_module(struct mappings *mappings, const struct module_record *module)
{
	struct module_record kept = *module;
	const char *path = module->path;
	char container[PATH_SIZE];

	if (module->member_start) {
		text_copy_part(container, sizeof(container), path,
			       strnlen(path, module->container_length));
		kept.path = string_pool_add(&mappings->paths, path);
		path = container;
	}
	return file_versions_add(&mappings->versions, number_path(mappings, path), &kept) &&
	       bind_path(mappings, path, RECENT_FILES);
}

bool mappings_see_blob(struct mappings *mappings, const struct blob_record *piece)
{
	if (!blob_describes_module(piece->kind) ||
	    piece->offset + piece->data.size != piece->total_size)
		return false;
	if (piece->kind == BLOB_VDSO || text_equal(piece->name, VDSO_PATH))
		return bind_path(mappings, VDSO_PATH, SIZE_MAX);
	if (!piece->key)
		return bind_path(mappings, piece->name, SIZE_MAX);

	struct mapped_file *file = map_get(&mappings->files_by_key, piece->key, 0).pointer;
	bool changed = false;

	/* One image serves every path that has its build id, but each has its own source places. */
	for (; file; file = file->next_of_key) {
		if (piece->kind != BLOB_SOURCE_PLACES ||
		    text_equal(file->module->path, piece->name))
			changed |= bind_file(mappings, file);
	}
	return changed;
}
