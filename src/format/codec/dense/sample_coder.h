/* Codes a sample, field by field. */
#ifndef FORMAT_CODEC_DENSE_SAMPLE_CODER_H
#define FORMAT_CODEC_DENSE_SAMPLE_CODER_H

#include "format/codec/dense/model.h"

/*
 * When decoding, `event` and `sample` start as zeros and are filled in. The sample's arrays are
 * then in the model's scratch, which overflows if they cannot be those of one record. Fields
 * with a bit in `left_out` are coded as if the layout lacked them.
 */
void code_sample(struct model *model, struct coded_event *event, struct sample *sample,
		 uint64_t left_out);

#endif
