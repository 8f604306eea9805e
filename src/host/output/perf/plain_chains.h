/*
 * Takes the small dumps out of the samples of --call-graph fp. perf would unwind each dump too, and
 * put those frames after the chain's.
 */
#ifndef HOST_OUTPUT_PERF_PLAIN_CHAINS_H
#define HOST_OUTPUT_PERF_PLAIN_CHAINS_H

#include "format/stream.h"

/* The result's finish() also finishes `next`. Gives NULL if `next` is NULL. */
struct sink *plain_chains_create(struct sink *next);

#endif
