/* Reads the coded parts of batches. It uses the heap, and trusts nothing in them. */
#ifndef FORMAT_CODEC_DECODER_H
#define FORMAT_CODEC_DECODER_H

#include "format/codec/lean/stack_coder.h"

struct decoder;

/*
 * Makes a record of a decoded sample in place of sample_build(), or gives NULL as that does.
 * `holder` is what the sample's dump lies in, or NULL.
 */
struct sample_builder {
	const struct perf_event_header *(*build)(struct sample_builder *builder,
						 const struct coded_event *event,
						 const struct sample *sample,
						 const struct stack_image *holder,
						 struct record_buffer *buffer);
};

/* `builder` may be NULL. */
struct decoder *decoder_create(struct sample_builder *builder);
void decoder_free(struct decoder *decoder);

/*
 * Starts on a coded part, which must last until its end. Returns false if it is malformed, or
 * needs one before it that was not read to its end.
 */
bool decoder_start(struct decoder *decoder, struct bytes coded);

/* Whether a part has needed the dense coder, in a build without it. */
bool decoder_lacks_coder(const struct decoder *decoder);

enum decoded {
	DECODED_RECORD,	  /* `*record` is set, and lasts until the next call */
	DECODED_METADATA, /* the batch's next metadata record belongs here */
	DECODED_PLAIN,	  /* or its next plain one */
	DECODED_END,
	DECODED_MALFORMED,
};

enum decoded decoder_next(struct decoder *decoder, const struct perf_event_header **record);

#endif
