/* Finds and reads the source files that DWARF names, which were mostly compiled elsewhere. */
#ifndef HOST_OUTPUT_ANNOTATE_SOURCE_FILES_H
#define HOST_OUTPUT_ANNOTATE_SOURCE_FILES_H

#include <time.h>

#include "base/heap.h"
#include "host/resolve/model/resolver_options.h"

/* All zeros looks under the sysroots and at the path itself. */
struct source_options {
	struct text_list folders;
	struct text_list prefix_maps; /* OLD=NEW */
	bool reads_none;
};

option_parser option_source_folder; /* struct text_list */
option_parser option_prefix_map;    /* likewise */

/* Entries of a table of options, whose settings have their struct source_options at `offset`. */
/* clang-format off */
#define SOURCE_OPTIONS(offset)                                                                     \
	{ "source-dir", 0, "DIR", option_source_folder,                                             \
	  (offset) + offsetof(struct source_options, folders),                                     \
	  "a folder with the sources; may be repeated" },                                          \
	{ "prefix-map", 0, "OLD=NEW", option_prefix_map,                                           \
	  (offset) + offsetof(struct source_options, prefix_maps),                                 \
	  "sources that were compiled under OLD are now under NEW; may be repeated" }
/* clang-format on */

struct source_files;

/* Both arguments must outlive the result. */
struct source_files *source_files_create(const struct source_options *options,
					 const struct resolver_options *resolver_options);
void source_files_destroy(struct source_files *files);

struct source_file {
	char *path; /* on this host */
	time_t modified;
	bool is_guess;		    /* only the end of its path is as it was compiled */
	VECTOR(const char *) lines; /* line 1 first, each without its line end */
	char *text;		    /* with a NUL for each line end */
	size_t size;
};

/*
 * Takes a path from DWARF and when that was built, or 0. Gives NULL if there is no such file. The
 * result lasts as long as `files`.
 */
const struct source_file *source_files_find(struct source_files *files, const char *path,
					    time_t built);

bool source_files_are_wanted(const struct source_files *files);

#endif
