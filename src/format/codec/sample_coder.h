/* Codes a sample, field by field. */
#ifndef FORMAT_CODEC_SAMPLE_CODER_H
#define FORMAT_CODEC_SAMPLE_CODER_H

#include "format/codec/model.h"

/*
 * When decoding, `event` and `sample` start as zeros and are filled in. The sample's arrays are
 * then in the model's scratch, which overflows if they cannot be those of one record. Fields
 * with a bit in `left_out` are coded as if the layout lacked them.
 */
void code_sample(struct model *model, struct coded_event *event, struct sample *sample,
		 uint64_t left_out);

/* The event that code_sample() last saw with this index, unless another has taken its place. */
static inline struct coded_event *kept_event(struct model *model, uint32_t index)
{
	return &model->known.events[index % MODEL_EVENTS];
}

bool same_layout(const struct coded_event *a, const struct coded_event *b);

#endif
