/* A listing with the samples that fell on each of its instructions and lines. */
#ifndef HOST_OUTPUT_ANNOTATE_ANNOTATION_H
#define HOST_OUTPUT_ANNOTATE_ANNOTATION_H

#include "host/output/annotate/code_hits.h"
#include "host/output/annotate/listing.h"
#include "host/output/table/view.h"

struct annotated {
	struct hit_sum own;
	struct hit_sum called;
};

struct annotation {
	struct listing *listing;
	struct annotated *instructions; /* one for each of the listing's */
	struct annotated *lines;	/* likewise */
	struct annotated all;
	struct hit_sum of_event;
};

/* The result does not change with later hits. */
struct annotation *annotation_make(const struct code_hits *hits, const struct function *function,
				   struct source_files *sources);
void annotation_free(struct annotation *annotation);

/* Prints its hottest lines and then the whole listing, cut to the view's width. Text only. */
void annotation_print(struct view *view, const struct annotation *annotation);

#endif
