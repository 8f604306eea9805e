/* Finds and reads the source files that DWARF names, which were mostly compiled elsewhere. */
#ifndef HOST_OUTPUT_ANNOTATE_SOURCE_FILES_H
#define HOST_OUTPUT_ANNOTATE_SOURCE_FILES_H

#include "host/resolve/model/resolver_options.h"

/* All zeros looks under the sysroots and at the path itself. */
struct source_options {
	struct text_list folders;
	struct text_list prefix_maps; /* OLD=NEW */
};

option_parser option_prefix_map; /* struct text_list */

/* Entries of a table of options, whose settings have their struct source_options at `offset`. */
/* clang-format off */
#define SOURCE_OPTIONS(offset)                                                                     \
	{ "source-dir", 0, "DIR", option_text_list,                                                \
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

#endif
