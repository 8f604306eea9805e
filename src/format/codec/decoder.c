#include "format/codec/decoder.h"

#include "base/heap.h"
#include "format/byte_order.h"
#include "format/codec/batch.h"
#include "format/codec/dense/sample_coder.h"
#include "format/codec/lean/echoes.h"
#include "format/codec/lean/lean_coder.h"

__attribute__((weak)) const bool decodes_bits_inline = false;

struct decoder {
	struct sample_builder *builder;
	void *memory;
	struct coders coders; /* in `memory` */
	bool in_step; /* the model has seen all that the encoder's had before `next_number` */
	bool lacks_coder;
	bool swaps_words; /* the encoder's machine had the other byte order */
	uint32_t next_number;
	uint32_t items_left;
	struct lean_images images;
	struct echoes echoes;
	struct record_buffer arrays;
	struct record_buffer record;
};

struct decoder *decoder_create(struct sample_builder *builder)
{
	struct decoder *decoder = HEAP_NEW(struct decoder);

	decoder->builder = builder;
	return decoder;
}

void decoder_free(struct decoder *decoder)
{
	free(decoder->memory);
	free(decoder);
}

bool decoder_lacks_coder(const struct decoder *decoder)
{
	return decoder->lacks_coder;
}

static bool start_afresh(struct decoder *decoder, struct cursor *in, bool has_lean)
{
	struct coders *coders = &decoder->coders;
	struct lean_size lean = { 0 };
	struct model_size size;

	cursor_copy(in, &size, sizeof(size));
	if (has_lean)
		cursor_copy(in, &lean, sizeof(lean));
	size = model_size_as_stored(size);
	lean = lean_size_as_stored(lean);
	if (!model_size_is_valid(size) || (has_lean && !lean_size_is_valid(lean)))
		return false;

	if (has_dense_coder)
		echoes_reset(&decoder->echoes);
	memset(decoder->images.chain.uses, 0, sizeof(decoder->images.chain.uses));
	for (size_t i = 0; i < LEAN_DUMP_IMAGES; i++)
		memset(decoder->images.dumps[i].uses, 0, sizeof(decoder->images.dumps[i].uses));
	if (coders->lean && has_lean && !memcmp(&lean, &coders->lean->size, sizeof(lean)) &&
	    !memcmp(&size, &coders->dense->size, sizeof(size))) {
		model_reset(coders->dense);
		lean_reset(coders->lean);
		return true;
	}

	size_t dense_memory = align_up(model_memory(size), 64);

	free(decoder->memory);
	decoder->memory = heap_zeroed(1, 64 + dense_memory + lean_memory(lean));

	uint8_t *memory = (uint8_t *)decoder->memory + (-(uintptr_t)decoder->memory & 63);

	coders->dense = model_place(memory, size);
	coders->lean = has_lean ? lean_place(memory + dense_memory, lean) : NULL;
	coders->images = &decoder->images;
	return true;
}

bool decoder_start(struct decoder *decoder, struct bytes coded)
{
	struct cursor in = cursor_little(coded.data, coded.size);
	bool could_go_on = decoder->in_step;
	struct coded_header header;

	cursor_copy(&in, &header, sizeof(header));
	header = (struct coded_header){ LITTLE_U32(header.number), LITTLE_U16(header.item_count),
					LITTLE_U16(header.flags) };
	decoder->in_step = false;
	if (cursor_overran(&in))
		return false;

	bool has_lean = header.flags & CODED_LEAN;

	if (header.flags & CODED_FRESH ? !start_afresh(decoder, &in, has_lean)
				       : !could_go_on || header.number != decoder->next_number ||
						 has_lean != (decoder->coders.lean != NULL))
		return false;
	decoder->next_number = header.number + 1;
	decoder->items_left = header.item_count;
	decoder->swaps_words =
		(header.flags & CODED_BIG_ENDIAN) != (NATIVE_BIG_ENDIAN ? CODED_BIG_ENDIAN : 0);
	if (has_lean) {
		struct bytes stream = cursor_bytes(&in, cursor_u16(&in));

		decoder->coders.lean->swaps_words = decoder->swaps_words;
		bit_coder_start(&decoder->coders.lean->coder, true, stream.data, stream.size);
	}
	if (has_dense_coder) {
		coder_start_decoding(&decoder->coders.dense->coder, cursor_rest(&in));
		return true;
	}
	/* A dense stream that holds nothing is two words of zeros. */
	decoder->lacks_coder |= !has_lean || cursor_u64(&in) || in.left;
	return !decoder->lacks_coder;
}

/* The dense coder has left each of these in the scratch space, as words in this machine's order. */
static void swap_dense_words(const struct sample *sample, bool has_dense_dump)
{
	words_swap((void *)(uintptr_t)sample->raw.data, sample->raw.size, sizeof(uint64_t));
	words_swap((void *)(uintptr_t)sample->aux.data, sample->aux.size, sizeof(uint64_t));
	if (has_dense_dump)
		words_swap((void *)(uintptr_t)sample->stack.data, sample->stack.size,
			   sample_word_size(sample));
}

static const struct perf_event_header *decode_sample(struct decoder *decoder, enum item item)
{
	struct bit_coder *bits = item == ITEM_SAMPLE ? NULL : &decoder->coders.lean->coder;
	bool is_lean = item == ITEM_LEAN_SAMPLE;
	struct model *model = decoder->coders.dense;
	struct coded_event event = { 0 };
	struct sample sample = { 0 };

	model->scratch = builder_over(decoder->arrays.bytes, sizeof(decoder->arrays.bytes));
	if (item == ITEM_ECHO) {
		if (!has_dense_coder || !code_echo(&decoder->echoes, bits, 0, &event, &sample))
			return NULL;
	} else if (!is_lean) {
		code_sample(model, &event, &sample, 0);
	} else if (!code_lean_sample(&decoder->coders, &event, &sample)) {
		return NULL;
	}
	if (builder_overflowed(&model->scratch) || sample.stack.size > sample.stack_room)
		return NULL;
	if (has_dense_coder && decoder->swaps_words && item != ITEM_ECHO)
		swap_dense_words(&sample, !is_lean);
	if (item == ITEM_ECHOED_SAMPLE &&
	    (!has_dense_coder || !code_echoed_slot(&decoder->echoes, bits, 0, &event, &sample)))
		return NULL;
	if (decoder->builder)
		return decoder->builder->build(
			decoder->builder, &event, &sample,
			is_lean ? &decoder->images.dumps[sample.tid % LEAN_DUMP_IMAGES] : NULL,
			&decoder->record);
	return sample_build(&event.layout, &sample, &decoder->record);
}

static const struct perf_event_header *decode_outer_stack(struct decoder *decoder)
{
	struct outer_stack_record piece = { 0 };
	struct bytes words = { 0 };

	if (!code_outer_stack(&decoder->coders, &piece, &words))
		return NULL;

	struct builder out = record_begin(&decoder->record, RECORD_OUTER_STACK, 0);

	builder_put(&out, &piece.header + 1, sizeof(piece) - sizeof(piece.header));
	builder_put(&out, words.data, words.size);
	return record_finish(&out);
}

static bool has_overrun(const struct coders *coders)
{
	return cursor_overran(&coders->dense->coder.in) ||
	       (coders->lean && coders->lean->coder.size > coders->lean->coder.capacity);
}

enum decoded decoder_next(struct decoder *decoder, const struct perf_event_header **record)
{
	static const _Alignas(8) struct perf_event_header round = { RECORD_ROUND, 0,
								    sizeof(round) };
	const struct perf_event_header *decoded = &round;
	enum item item;

	if (!decoder->items_left) {
		decoder->in_step = true;
		return DECODED_END;
	}
	decoder->items_left--;
	item = code_any_item(&decoder->coders, ITEM_SAMPLE);
	if (item > (decoder->coders.lean ? ITEM_ECHOED_SAMPLE : ITEM_METADATA))
		return DECODED_MALFORMED;
	if (item == ITEM_SAMPLE || item == ITEM_LEAN_SAMPLE || item >= ITEM_ECHO)
		decoded = decode_sample(decoder, item);
	else if (item == ITEM_OUTER_STACK)
		decoded = decode_outer_stack(decoder);
	if (!decoded || has_overrun(&decoder->coders))
		return DECODED_MALFORMED;
	if (item == ITEM_METADATA || item == ITEM_PLAIN)
		return item == ITEM_PLAIN ? DECODED_PLAIN : DECODED_METADATA;
	*record = decoded;
	return DECODED_RECORD;
}
