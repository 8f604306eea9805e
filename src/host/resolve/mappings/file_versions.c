#include "host/resolve/mappings/file_versions.h"

#include "base/heap.h"

/* Module records come just before their mappings, so the version that holds is a recent one. */
#define MOST_VERSIONS_BACK 4096

static void free_chain(void *newest)
{
	for (struct file_version *version = newest, *earlier; version; version = earlier) {
		earlier = version->earlier;
		free(version);
	}
}

void file_versions_free(struct file_versions *versions)
{
	map_free_values(&versions->newest, free_chain);
}

static uint64_t key_of(const struct file_identity *file, uint64_t offset)
{
	return hash_bytes(file, sizeof(*file)) + offset;
}

static bool identifies(const struct file_version *version)
{
	return version->build_id.size || version->fingerprint;
}

static bool add(struct file_versions *versions, uint32_t path, uint64_t key,
		struct file_version version)
{
	struct file_version *newest = map_get(&versions->newest, path, key).pointer;

	if (!newest ? !identifies(&version)
		    : newest->since == version.since &&
			      newest->fingerprint == version.fingerprint &&
			      build_id_equal(&newest->build_id, &version.build_id) &&
			      (!version.generation || newest->generation == version.generation))
		return false;
	version.earlier = newest;
	map_slot(&versions->newest, path, key)->pointer = heap_copy(&version, sizeof(version));
	return true;
}

bool file_versions_add(struct file_versions *versions, uint32_t path,
		       const struct module_record *record)
{
	const struct file_identity inode = { .inode = record->file.inode };
	const struct file_version version = {
		.build_id = record->build_id,
		.fingerprint = record->fingerprint,
		.names_fingerprint = record->names_fingerprint,
		.since = record->since,
		.generation = record->file.generation,
		.member_start = record->member_start,
		.member_path = record->member_start ? record->path : NULL,
	};
	bool added = add(versions, path, key_of(&record->file, record->offset), version);

	/* On overlayfs and btrfs, /proc and the kernel's records disagree about the device. */
	return add(versions, path, key_of(&inode, record->offset), version) || added;
}

/*
 * The number of an inode is used again at once. Neither /proc nor format version 1 tells the
 * generation, so such a version goes to the first one that it is asked about, and to no other.
 */
static bool claim(struct file_version *version, uint64_t generation)
{
	if (!version->generation)
		version->generation = generation;
	return !generation || version->generation == generation;
}

const struct file_version *file_versions_find(struct file_versions *versions, uint32_t path,
					      const struct file_identity *file, uint64_t offset,
					      uint64_t time)
{
	static const struct file_version lost = { .fingerprint = LOST_FINGERPRINT };
	const struct file_identity any = { 0 }, inode = { .inode = file->inode },
				   on_device = { file->major, file->minor, file->inode, 0 };
	const uint64_t keys[] = { key_of(file, offset),	  key_of(&on_device, offset),
				  key_of(&inode, offset), key_of(file, 0),
				  key_of(&on_device, 0),  key_of(&inode, 0) };
	struct file_version *found = NULL;

	for (size_t i = 0; !found && i < COUNT_OF(keys); i++)
		found = map_get(&versions->newest, path, keys[i]).pointer;
	if (!found)
		return map_get(&versions->newest, path, key_of(&any, 0)).pointer;
	for (unsigned back = 0; found->since > time; back++) {
		found = found->earlier;
		if (!found || back == MOST_VERSIONS_BACK)
			return &lost;
	}
	return identifies(found) && (!file->inode || claim(found, file->generation)) ? found : NULL;
}
