/*
 * Ties one stream's mappings to modules, by whatever the stream says about their files at any time.
 */
#ifndef HOST_RESOLVE_MAPPINGS_MAPPINGS_H
#define HOST_RESOLVE_MAPPINGS_MAPPINGS_H

#include "base/string_pool.h"
#include "host/module/module_set.h"
#include "host/resolve/mappings/file_versions.h"
#include "host/resolve/mappings/host_files.h"

#define KERNEL_PATH "[kernel.kallsyms]"

struct stream_mapping {
	struct mapping mapping;
	uint32_t serial; /* from 1; changes when the module or its files do */
	uint32_t users;	 /* the processes and later mappings that lead to it by `earlier` */
	uint64_t key;	 /* in `by_place`, with its start */
	struct mapped_file *file;
	struct stream_mapping *next_of_file;
	struct stream_mapping **link_of_file; /* what points to it in that list */
	struct stream_mapping *earlier;
};

/* Start with `modules`, `catalog` and `here.catalog` set, and the rest zero. */
struct mappings {
	struct module_set *modules;
	const struct catalog *catalog;
	struct string_pool paths;
	struct map files;	  /* by path and identity */
	struct map files_by_path; /* to the head of a list */
	struct map files_by_key;  /* the same, by the key of their module's blobs */
	struct map offsets_seen;  /* by file and offset: where a member has been looked for */
	struct file_versions versions;
	struct host_files here;
	struct map by_place;
	uint32_t serial;

	/* The mapping of the kernel itself; NULL until its record has come. */
	struct mapping *kernel;
	const char *kernel_reference; /* the symbol whose address is that mapping's offset */
	struct mapping *anywhere_in_kernel;
};

void mappings_free(struct mappings *mappings);

/* Processes that map one file at one place share a mapping. */
struct mapping *mappings_get(struct mappings *mappings, const struct mmap_record *mmap,
			     uint64_t time);

/*
 * Most mappings of short processes are never looked up, and need not outlive them. So a process
 * holds a chain of those that it made or inherited, by the last one. NULL is an empty chain.
 */
void mappings_add_to_chain(struct stream_mapping **chain, struct mapping *mapping);
struct stream_mapping *mappings_share_chain(struct stream_mapping *chain);
void mappings_release_chain(struct mappings *mappings, struct stream_mapping *chain);

/* Another mapping of the same module. Of `pages`, it takes the start, the size and the offset. */
struct mapping *mappings_get_beside(struct mappings *mappings, struct mapping *mapping,
				    const struct mmap_record *pages);

/* Stands for kernel code that no record has mapped. */
struct mapping *mappings_kernel_fallback(struct mappings *mappings);

/* Each returns whether a mapping has changed. */
bool mappings_begin(struct mappings *mappings, uint64_t start_time);
bool mappings_see_module(struct mappings *mappings, const struct module_record *module);
bool mappings_see_blob(struct mappings *mappings, const struct blob_record *piece);

static inline uint32_t mapping_serial(struct mapping *mapping)
{
	return mapping ? CONTAINER_OF(mapping, struct stream_mapping, mapping)->serial : 0;
}

#endif
