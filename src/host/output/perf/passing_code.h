/* Tells perf, in records that it knows, which kernel mappings have stopped being true. */
#ifndef HOST_OUTPUT_PERF_PASSING_CODE_H
#define HOST_OUTPUT_PERF_PASSING_CODE_H

#include "format/stream.h"

/* Returns NULL if `next` is NULL. Finishing it finishes `next`. */
struct sink *passing_code_create(struct sink *next);

#endif
