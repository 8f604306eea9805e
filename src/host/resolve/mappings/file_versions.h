/* What a stream's module records say of each file. One that is written to has several versions. */
#ifndef HOST_RESOLVE_MAPPINGS_FILE_VERSIONS_H
#define HOST_RESOLVE_MAPPINGS_FILE_VERSIONS_H

#include "base/map.h"
#include "format/own_records.h"

struct file_version {
	struct build_id build_id;
	uint64_t fingerprint;
	uint64_t names_fingerprint;
	uint64_t since;
	uint64_t generation;	 /* of the inode, or 0 while that is not known */
	uint64_t member_start;	 /* these two are for an ELF file inside the mapped one */
	const char *member_path; /* or NULL */
	struct file_version *earlier;
};

/* All zeros is empty. */
struct file_versions {
	struct map newest;
};

void file_versions_free(struct file_versions *versions);

/*
 * `path` is a number for the mapped file's path. A member's `record->path` must last. Returns
 * whether the record says anything new.
 */
bool file_versions_add(struct file_versions *versions, uint32_t path,
		       const struct module_record *record);

/* The version that a mapping at this time is of, or NULL if the stream has not identified it. */
const struct file_version *file_versions_find(struct file_versions *versions, uint32_t path,
					      const struct file_identity *file, uint64_t offset,
					      uint64_t time);

#endif
