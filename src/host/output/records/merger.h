/*
 * Makes one stream of several that come one after the other. Equal events become one, and every
 * record gets an id that tells its event. A stream that does not begin after the end of the one
 * before is moved there, so that processes with the same pid stay apart.
 */
#ifndef HOST_OUTPUT_RECORDS_MERGER_H
#define HOST_OUTPUT_RECORDS_MERGER_H

#include "format/stream.h"

/* Its finish() frees it and leaves `next` to the caller. */
struct sink *merger_create(struct sink *next, const struct notifier *notifier);

int merger_end_stream(struct sink *merger, struct error *err);

#endif
