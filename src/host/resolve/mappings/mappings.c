#include "host/resolve/mappings/mappings.h"

#include "host/resolve/mappings/mapped_files.h"

void mappings_free(struct mappings *mappings)
{
	map_free_values(&mappings->files, free);
	map_free_values(&mappings->by_place, free);
	map_free(&mappings->files_by_path);
	map_free(&mappings->files_by_key);
	map_free(&mappings->offsets_seen);
	file_versions_free(&mappings->versions);
	host_files_free(&mappings->here);
	string_pool_free(&mappings->paths);
}

static struct mapping *place(struct mappings *mappings, struct mapped_file *file,
			     const struct mmap_record *mmap)
{
	const uint64_t rest[] = { mmap->size, mmap->offset, file->number };
	uint64_t key = hash_bytes(rest, sizeof(rest));
	union map_value *slot = map_slot(&mappings->by_place, mmap->start, key);
	struct stream_mapping *found = slot->pointer;

	if (found) {
		found->mapping.lasts = true;
	} else {
		found = slot->pointer = HEAP_NEW(struct stream_mapping);
		found->mapping = (struct mapping){
			.start = mmap->start,
			.end = mmap->start + min_u64(mmap->size, UINT64_MAX - mmap->start),
			.offset = mmap->offset - file->member_start,
			.module = file->module,
		};
		found->serial = ++mappings->serial;
		found->key = key;
		found->file = file;
		found->link_of_file = &file->mappings;
		if (file->mappings)
			file->mappings->link_of_file = &found->next_of_file;
		found->next_of_file = file->mappings;
		file->mappings = found;
	}
	return &found->mapping;
}

struct mapping *mappings_get(struct mappings *mappings, const struct mmap_record *mmap,
			     uint64_t time)
{
	struct mapped_file *file = mapped_files_get(mappings, mmap, time);
	struct mapping *mapping = place(mappings, file, mmap);

	if (file->described.reference) {
		mappings->kernel = mapping;
		mappings->kernel_reference = file->described.reference;
		mappings->anywhere_in_kernel = NULL;
	}
	return mapping;
}

void mappings_add_to_chain(struct stream_mapping **chain, struct mapping *mapping)
{
	struct stream_mapping *added = CONTAINER_OF(mapping, struct stream_mapping, mapping);

	if (mapping->lasts)
		return;
	added->users = 1;
	added->earlier = *chain;
	*chain = added;
}

struct stream_mapping *mappings_share_chain(struct stream_mapping *chain)
{
	if (chain)
		chain->users++;
	return chain;
}

void mappings_release_chain(struct mappings *mappings, struct stream_mapping *chain)
{
	for (struct stream_mapping *earlier; chain && !--chain->users; chain = earlier) {
		earlier = chain->earlier;
		if (chain->mapping.lasts)
			continue;
		*chain->link_of_file = chain->next_of_file;
		if (chain->next_of_file)
			chain->next_of_file->link_of_file = chain->link_of_file;
		map_remove(&mappings->by_place, chain->mapping.start, chain->key);
		free(chain);
	}
}

struct mapping *mappings_get_beside(struct mappings *mappings, struct mapping *mapping,
				    const struct mmap_record *pages)
{
	struct mapped_file *file = CONTAINER_OF(mapping, struct stream_mapping, mapping)->file;

	return place(mappings, file,
		     &(struct mmap_record){ .start = pages->start,
					    .size = pages->size,
					    .offset = pages->offset + file->member_start });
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
	return mappings->anywhere_in_kernel =
		       place(mappings, mapped_files_get(mappings, &all, 0), &all);
}
