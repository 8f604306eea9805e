#include "host/module/module_set.h"

#include "elf/embedded.h"
#include "host/module/find/finder.h"
#include "host/module/module_files.h"

struct module_set *module_set_create(const struct search_paths *paths,
				     const struct notifier *notifier)
{
	struct module_set *set = HEAP_NEW(struct module_set);

	set->finder = finder_create(paths, notifier);
	set->notifier = notifier;
	return set;
}

void module_set_destroy(struct module_set *set)
{
	for (size_t i = 0; i < set->modules.count; i++) {
		finder_expect(set->finder, module_identity(set->modules.items[i]));
		module_destroy(set->modules.items[i]);
	}
	finder_destroy(set->finder);
	string_pool_free(&set->strings);
	map_free(&set->by_identity);
	free(set->modules.items);
	free(set);
}

/* A key for the module's contents, from the most reliable identity that is known. */
static uint64_t contents_key(const struct module_identity *identity)
{
	if (identity->build_id.size)
		return hash_bytes(identity->build_id.bytes, identity->build_id.size);
	if (identity->fingerprint)
		return identity->fingerprint + hash_u64(identity->names_fingerprint);

	/* /proc and the kernel's records agree on a file's inode, but not on all else. */
	const uint64_t facts[] = { identity->file.inode, identity->host_file, identity->foreign,
				   (uintptr_t)identity->arch };

	return hash_bytes(facts, sizeof(facts));
}

static struct module *create(struct module_set *set, const struct module_identity *identity)
{
	struct module *module = HEAP_NEW(struct module);
	struct module_files *files = HEAP_NEW(struct module_files);

	files->set = set;
	files->identity = *identity;
	files->identity.path = string_pool_add(&set->strings, identity->path);
	if (identity->reference)
		files->identity.reference = string_pool_add(&set->strings, identity->reference);
	*module = (struct module){ .id = (uint32_t)set->modules.count,
				   .kind = identity->kind,
				   .path = files->identity.path,
				   .build_id = identity->build_id,
				   .files = files };
	*VECTOR_ADD(&set->modules) = module;
	return module;
}

struct module *module_set_get(struct module_set *set, const struct module_identity *identity)
{
	uint64_t name = (uint64_t)string_pool_number(&set->strings, identity->path) << 2;
	union map_value *slot =
		map_slot(&set->by_identity, name | identity->kind, contents_key(identity));

	if (!slot->pointer)
		slot->pointer = create(set, identity);
	return slot->pointer;
}

bool module_set_find_member(struct module_set *set, const struct module_identity *container,
			    struct found_member *member)
{
	return finder_find_member(set->finder, container, member);
}

const struct module_identity *module_identity(const struct module *module)
{
	return &module->files->identity;
}

bool module_is_identified(const struct module *module)
{
	return module->build_id.size || module->files->identity.fingerprint > LOST_FINGERPRINT;
}

uint64_t module_blob_key(const struct module *module)
{
	return embedded_key(&module->build_id, module->files->identity.fingerprint);
}

bool module_identify_for_bundle(struct module *module, struct module_record *record)
{
	struct module_identity *identity = &module->files->identity;
	const struct elf_image *image = module->files->image;

	if (!image)
		return false;
	if (!identity->member_start) {
		/* Other files may have had this path, and must not get this one's names. */
		if (!module_identity_is_proven_here(identity))
			return false;
		identity->fingerprint = elf_file_fingerprint(elf_image_file(image));
	}
	*record = (struct module_record){
		.file = identity->file,
		.fingerprint = identity->fingerprint,
		.names_fingerprint = identity->names_fingerprint,
		.build_id = identity->build_id,
		.path = identity->path,
		.since = identity->mapped_time,
		.offset = identity->member_start ? identity->mapped_offset : 0,
		.member_start = identity->member_start,
		.container_length = identity->container_length,
	};
	return true;
}
