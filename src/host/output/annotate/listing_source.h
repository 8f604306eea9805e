/* The last step in making a listing: puts its lines in order, and gives them their text. */
#ifndef HOST_OUTPUT_ANNOTATE_LISTING_SOURCE_H
#define HOST_OUTPUT_ANNOTATE_LISTING_SOURCE_H

#include "host/output/annotate/listing.h"

#define listing_note(listing, ...)                                                                 \
	(*VECTOR_ADD(&(listing)->notes) = string_pool_format(&(listing)->strings, __VA_ARGS__))

/* `built` is the file that the lines came from, or NULL. */
void listing_add_source(struct listing *listing, struct source_files *sources,
			const struct elf_image *built);

#endif
