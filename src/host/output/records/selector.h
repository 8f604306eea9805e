/*
 * Applies the filters and --unwound to one stream of records. Samples go through a resolver, so
 * they are chosen exactly as for every other output. All other records stay, since samples need
 * them.
 */
#ifndef HOST_OUTPUT_RECORDS_SELECTOR_H
#define HOST_OUTPUT_RECORDS_SELECTOR_H

#include "host/output/common/output.h"

struct selector;

/* Whether the options ask for anything that a selector does. */
bool selector_is_needed(const struct output_context *context, bool unwound);

/* What is chosen goes to `next`, which stays the caller's. */
struct selector *selector_create(const struct output_context *context, bool unwound,
				 struct sink *next, struct error *err);
void selector_destroy(struct selector *selector);

int selector_put(struct selector *selector, const struct perf_event_header *record,
		 struct error *err);

/* Gives out what was held back. Another stream may follow. */
int selector_end_stream(struct selector *selector, struct error *err);

#endif
