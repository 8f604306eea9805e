/* A listing with the samples that fell on each of its instructions and lines. */
#ifndef HOST_OUTPUT_ANNOTATE_ANNOTATION_H
#define HOST_OUTPUT_ANNOTATE_ANNOTATION_H

#include "host/output/annotate/code_hits.h"
#include "host/output/annotate/listing.h"
#include "host/output/table/view.h"

/* For a line, `called` also has the samples in the code that is inlined there. */
struct annotated {
	struct hit_sum own;
	struct hit_sum called;
};

enum annotation_row {
	ANNOTATION_TITLES, /* those of the columns, which start a part of the text */
	ANNOTATION_LINE,
	ANNOTATION_INSTRUCTION,
};

struct annotation {
	struct listing *listing;
	struct annotated *instructions; /* one for each of the listing's */
	struct annotated *lines;	/* likewise */
	struct annotated all;
	struct hit_sum of_event;

	/* The caller may set these, for the text. */
	bool shows_bytes;
	size_t most_spots; /* only what is near so many of the hottest rows; 0 for no limit */

	/* Optional: told when titles have been printed, or a line or an instruction with samples.
	 */
	void (*after_row)(void *context, enum annotation_row kind, const struct annotated *counts);
	void *row_context;
};

/* The result does not change with later hits. */
struct annotation *annotation_make(const struct code_hits *hits, struct code_subject subject,
				   struct source_files *sources);
void annotation_free(struct annotation *annotation);

/* The indexes of its lines, with the most samples first. The caller frees the result. */
uint32_t *annotation_rank_lines(const struct annotation *annotation);

/*
 * Prints its hottest lines, its source and its instructions, cut to the view's width. If the view
 * has a least percentage, stretches that are far from any such share are left out.
 */
void annotation_print(struct view *view, const struct annotation *annotation);

/* Puts the members of the object that `annotate --json` prints. */
void annotation_put_json(struct json *json, const struct annotation *annotation);

#endif
