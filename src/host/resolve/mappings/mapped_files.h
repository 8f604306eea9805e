/* The files behind a stream's mappings. Only mappings.c needs this. */
#ifndef HOST_RESOLVE_MAPPINGS_MAPPED_FILES_H
#define HOST_RESOLVE_MAPPINGS_MAPPED_FILES_H

#include "host/resolve/mappings/mappings.h"

/* A file as mapping records describe it. */
struct mapped_file {
	struct module_identity described;
	uint32_t number;
	uint32_t path_number;
	const struct file_version *version; /* NULL until a module record has identified it */
	uint64_t member_start;		    /* what its mappings' offsets count from */
	struct module *module;
	struct stream_mapping *mappings; /* a list */
	struct mapped_file *next_of_path;
	struct mapped_file *next_of_key;
	bool has_key;
	bool looks_generated;
};

/* The file of a mapping that was made at `time`, with its module. It lasts as long as `mappings`.
 */
struct mapped_file *mapped_files_get(struct mappings *mappings, const struct mmap_record *mmap,
				     uint64_t time);

#endif
