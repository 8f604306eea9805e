/* The fast way to read a recording for the resolver. */
#ifndef HOST_INPUT_SEGMENTS_SEGMENT_SOURCE_H
#define HOST_INPUT_SEGMENTS_SEGMENT_SOURCE_H

#include "format/stream.h"

/*
 * Takes over a source that has given no record yet. If that is a recording in a file, the result
 * unpacks it on several threads and `gives_changes`. Any other source is given back as it is.
 */
struct source *segment_source_over(struct source *source);

#endif
