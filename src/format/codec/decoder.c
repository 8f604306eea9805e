#include "format/codec/decoder.h"

#include "base/heap.h"
#include "format/codec/batch.h"
#include "format/codec/sample_coder.h"

struct decoder {
	void *memory;
	struct model *model; /* in `memory` */
	bool in_step; /* the model has seen all that the encoder's had before `next_number` */
	uint32_t next_number;
	uint32_t items_left;
	struct record_buffer arrays;
	struct record_buffer record;
};

struct decoder *decoder_create(void)
{
	return HEAP_NEW(struct decoder);
}

void decoder_free(struct decoder *decoder)
{
	free(decoder->memory);
	free(decoder);
}

static bool start_afresh(struct decoder *decoder, struct cursor *in)
{
	struct model_size size;
	uint8_t *memory;

	cursor_copy(in, &size, sizeof(size));
	if (!model_size_is_valid(size))
		return false;
	if (decoder->model && memcmp(&size, &decoder->model->size, sizeof(size)) == 0) {
		model_reset(decoder->model);
		return true;
	}
	free(decoder->memory);
	decoder->memory = memory = heap_zeroed(1, model_memory(size) + 64);
	decoder->model = model_place(memory + (-(uintptr_t)memory & 63), size);
	return true;
}

bool decoder_start(struct decoder *decoder, struct bytes coded)
{
	struct cursor in = cursor_over(coded.data, coded.size);
	bool could_go_on = decoder->in_step;
	struct coded_header header;

	cursor_copy(&in, &header, sizeof(header));
	decoder->in_step = false;
	if (cursor_overran(&in))
		return false;
	if (header.is_fresh ? !start_afresh(decoder, &in)
			    : !could_go_on || header.number != decoder->next_number)
		return false;
	decoder->next_number = header.number + 1;
	decoder->items_left = header.item_count;
	coder_start_decoding(&decoder->model->coder, cursor_rest(&in));
	return true;
}

static const struct perf_event_header *decode_sample(struct decoder *decoder)
{
	struct model *model = decoder->model;
	struct coded_event event = { 0 };
	struct sample sample = { 0 };

	model->scratch = builder_over(decoder->arrays.bytes, sizeof(decoder->arrays.bytes));
	code_sample(model, &event, &sample);
	if (builder_overflowed(&model->scratch) || sample.stack.size > sample.stack_room)
		return NULL;
	return sample_build(&event.layout, &sample, &decoder->record);
}

enum decoded decoder_next(struct decoder *decoder, const struct perf_event_header **record)
{
	static const _Alignas(8) struct perf_event_header round = { RECORD_ROUND, 0,
								    sizeof(round) };
	const struct perf_event_header *decoded;
	enum item item;

	if (!decoder->items_left) {
		decoder->in_step = true;
		return DECODED_END;
	}
	decoder->items_left--;
	item = code_item(decoder->model, ITEM_SAMPLE);
	decoded = item == ITEM_SAMPLE ? decode_sample(decoder) : &round;
	if (!decoded || cursor_overran(&decoder->model->coder.in))
		return DECODED_MALFORMED;
	if (item == ITEM_METADATA || item == ITEM_PLAIN)
		return item == ITEM_PLAIN ? DECODED_PLAIN : DECODED_METADATA;
	*record = decoded;
	return DECODED_RECORD;
}
