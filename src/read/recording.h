/* A recording as a source and as a sink of records. Both use the heap. */
#ifndef READ_RECORDING_H
#define READ_RECORDING_H

#include "base/printer.h"
#include "format/container/chunk.h"
#include "read/input.h"

/*
 * Reads a recording, also one that is cut, damaged, compressed or inside a console log. Since the
 * start may be noise, it recognizes any input and is to be tried last.
 */
extern const struct source_kind recording_source_kind;

/* Writes any stream of records as a recording. */
struct sink *recording_sink_open(struct printer *out, struct error *err);

#endif
