/* Every ELF file below some folders, by what identifies it. It finds files that were renamed. */
#ifndef HOST_MODULE_FIND_FOLDER_INDEX_H
#define HOST_MODULE_FIND_FOLDER_INDEX_H

#include "base/heap.h"
#include "base/map.h"
#include "format/task_records.h"

struct indexed_file {
	const char *path;
	const struct indexed_file *next; /* with the same key, in the order of their paths */
};

/* All zeros is an empty one. */
struct folder_index {
	struct map files;
	VECTOR(void *) memory;
	uint64_t entries_seen;
};

/* Returns false if it gave up because there is too much. */
bool folder_index_add(struct folder_index *index, const char *folder);
void folder_index_free(struct folder_index *index);

/*
 * These give candidates, which the caller checks. Only files without a build id are indexed by
 * fingerprint, and by firmware_code_end().
 */
const struct indexed_file *folder_index_by_build_id(const struct folder_index *index,
						    const struct build_id *id);
const struct indexed_file *folder_index_by_fingerprint(const struct folder_index *index,
						       uint64_t fingerprint);
const struct indexed_file *folder_index_by_code_end(const struct folder_index *index, uint64_t end);
const struct indexed_file *folder_index_by_name(const struct folder_index *index, const char *name);

#endif
