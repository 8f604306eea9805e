/* The source and instructions of the hot functions, for `--annotate`. The page does the counting.
 */
#ifndef HOST_OUTPUT_HTML_LISTINGS_H
#define HOST_OUTPUT_HTML_LISTINGS_H

#include "host/output/annotate/code_hits.h"
#include "host/output/annotate/source_files.h"
#include "host/output/html/stacks.h"

/* All zeros is the start. */
struct page_listings {
	struct string_pool events;
	VECTOR(struct code_hits) hits; /* by the number of an event's name */
};

/* Ignores all but samples. */
void page_listings_add(struct page_listings *listings, const struct resolved *item);

/* Takes stacks that were added `by_address`, and are not yet finished. Also frees the listings. */
void page_listings_finish(struct page_listings *listings, const struct page_stacks *stacks,
			  struct source_files *sources, struct page_data *data);

#endif
