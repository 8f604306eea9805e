/* A recording as a source and as a sink of records. Both use the heap. */
#ifndef READ_RECORDING_H
#define READ_RECORDING_H

#include "base/printer.h"
#include "format/container/chunk.h"
#include "read/opening.h"

/*
 * Reads a recording, also one that is cut or damaged, or that follows noise. With `filters`, which
 * may be NULL, it can be inside a console log. Takes `input` over, also when it fails.
 */
struct source *recording_source_open(struct input *input, const struct opening_filters *filters,
				     const struct notifier *notifier, struct error *err);

/* For a caller that unpacks the chunks itself. NULL if `source` is of another kind. */
struct chunk_reader *recording_source_chunks(struct source *source);

/* Writes any stream of records as a recording. */
struct sink *recording_sink_open(struct printer *out, struct error *err);

#endif
