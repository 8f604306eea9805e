/*
 * perflet records the mappings of code alone, but perf reads unwind tables through the mappings
 * that hold them. This adds the other segments of each module that the host has a file for.
 */
#ifndef HOST_OUTPUT_PERF_DATA_MAPPINGS_H
#define HOST_OUTPUT_PERF_DATA_MAPPINGS_H

#include "host/resolve/resolver.h"

/* Its finish() finishes `next` too. Gives NULL if `next` is NULL. */
struct sink *data_mappings_create(struct sink *next, const struct resolver_options *options);

#endif
