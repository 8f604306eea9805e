#include "format/encoder.h"

#include "format/byte_order.h"
#include "format/codec/batch.h"
#include "format/codec/dense/sample_coder.h"
#include "format/codec/lean/echoes.h"
#include "format/codec/lean/lean_coder.h"
#include "format/codec/memory_split.h"
#include "format/own_records.h"

/* A batch is sealed at this size, so that the sample that crosses it nearly always fits. */
#define FULL_SIZE (48 * KIB)
#define LEAN_FULL_SIZE (8 * KIB)
#define MAX_ITEMS 16384

/* The most that coding one item's kind can add: four bits of the least chance. */
#define ITEM_COST 8
/* For the headers, the end of the coded part and padding. */
#define FRAMING_SIZE 128
#define BUFFER_SIZE (ENCODER_MAX_BATCH - FRAMING_SIZE)

struct encoder {
	struct coders coders;
	struct echoes *echoes; /* or NULL */
	const struct arch *arch;
	bool is_hurried;
	uint32_t number; /* of the next coded part */
	bool is_fresh;	 /* no coded part that was sealed depends on the model */
	bool is_spoiled; /* the model saw a sample that did not fit: it is of no more use */

	struct batch_header open; /* but for `coded_size` */
	uint32_t item_count;
	uint32_t uncoded_metadata; /* records whose items are coded only if another kind follows */

	/* Coded bytes grow from the start. Records are stacked from the end, the newest lowest. */
	uint8_t *buffer;
};

/* Words that pass a sieve code to little, and others to as much as they take. */
static size_t lean_buffer_size(const struct encoder_plan *plan)
{
	size_t dump = min_u64(plan->dump_size, RECORD_MAX_SIZE);

	return min_u64(LEAN_FULL_SIZE + 4 * KIB + (plan->sieved ? dump / 4 : dump),
		       RECORD_MAX_SIZE);
}

static size_t own_memory(const struct encoder_plan *plan)
{
	return arena_cost(sizeof(struct encoder)) + arena_cost(BUFFER_SIZE) +
	       arena_cost(lean_buffer_size(plan));
}

size_t encoder_least_memory(const struct encoder_plan *plan)
{
	return own_memory(plan) + memory_split(plan, 0).total;
}

static size_t records_size(const struct encoder *encoder)
{
	return encoder->open.metadata_size + encoder->open.plain_size;
}

static void open_batch(struct encoder *encoder)
{
	struct bit_coder *bits = &encoder->coders.lean->coder;

	encoder->open = (struct batch_header){ 0 };
	encoder->item_count = 0;
	encoder->uncoded_metadata = 0;
	coder_start_encoding(&encoder->coders.dense->coder, encoder->buffer, BUFFER_SIZE);
	bit_coder_start(bits, false, bits->bytes, bits->capacity);
}

static void start_afresh(struct encoder *encoder)
{
	model_reset(encoder->coders.dense);
	lean_reset(encoder->coders.lean);
	if (has_dense_coder && encoder->echoes)
		echoes_reset(encoder->echoes);
	encoder->is_fresh = true;
	encoder->is_spoiled = false;
}

struct encoder *encoder_create(struct arena *arena, const struct encoder_plan *plan)
{
	if (plan->memory < encoder_least_memory(plan))
		return NULL;

	const struct memory_split split = memory_split(plan, plan->memory - own_memory(plan));
	struct encoder *encoder = arena_take(arena, sizeof(*encoder));
	uint8_t *buffer = arena_take(arena, BUFFER_SIZE);
	uint8_t *lean_buffer = arena_take(arena, lean_buffer_size(plan));
	void *dense = arena_take(arena, model_memory(split.dense));
	void *lean = arena_take(arena, lean_memory(split.lean));

	if (!encoder || !buffer || !lean_buffer || !dense || !lean)
		return NULL;
	/* The arena's zeros are models that have been reset. */
	encoder->coders.dense = model_place(dense, split.dense);
	encoder->coders.lean = lean_place(lean, split.lean);
	bit_coder_start(&encoder->coders.lean->coder, false, lean_buffer, lean_buffer_size(plan));
	encoder->is_fresh = true;
	encoder->arch = plan->arch;
	encoder->buffer = buffer;
	open_batch(encoder);
	encoder->open.starts_segment = true;
	return encoder;
}

void encoder_set_arch(struct encoder *encoder, const struct arch *arch)
{
	encoder->arch = arch;
}

void encoder_set_sieve(struct encoder *encoder, struct sieve *sieve)
{
	encoder->coders.sieve = sieve;
}

void encoder_set_echoes(struct encoder *encoder, struct echoes *echoes)
{
	encoder->echoes = echoes;
}

void encoder_hurry(struct encoder *encoder, bool hurried)
{
	encoder->is_hurried = hurried;
}

static bool is_empty(const struct encoder *encoder)
{
	return !encoder->item_count && !encoder->uncoded_metadata;
}

/* With room for the items that are owed, and for those of the next record. */
static size_t lean_used(const struct encoder *encoder)
{
	return encoder->coders.lean->coder.size + BIT_CODER_END_SIZE +
	       (size_t)ITEM_COST * (encoder->uncoded_metadata + 2);
}

static size_t used_size(const struct encoder *encoder)
{
	return coder_final_size(&encoder->coders.dense->coder) + records_size(encoder) +
	       lean_used(encoder);
}

static bool is_full(const struct encoder *encoder)
{
	return encoder->is_spoiled || used_size(encoder) >= FULL_SIZE ||
	       lean_used(encoder) >= LEAN_FULL_SIZE ||
	       encoder->item_count + encoder->uncoded_metadata >= MAX_ITEMS;
}

static void put_item(struct encoder *encoder, enum item item)
{
	encoder->item_count += encoder->uncoded_metadata + 1;
	for (; encoder->uncoded_metadata; encoder->uncoded_metadata--)
		code_any_item(&encoder->coders, ITEM_METADATA);
	code_any_item(&encoder->coders, item);
}

static void stack_record(struct encoder *encoder, const struct perf_event_header *record)
{
	size_t size = record->size;
	size_t padded = align_up(size, 8);
	uint8_t *place = encoder->buffer + BUFFER_SIZE - records_size(encoder) - padded;
	bool is_metadata = record_is_metadata(record->type);

	encoder->open.sample_count += record->type == PERF_RECORD_SAMPLE;
	memmove(place, record, size);
	memset(place + size, 0, padded - size);
	encoder->coders.dense->coder.out.capacity -= padded;
	if (is_metadata) {
		encoder->open.metadata_size += (uint32_t)padded;
		encoder->uncoded_metadata++;
	} else {
		encoder->open.plain_size += (uint32_t)padded;
		put_item(encoder, ITEM_PLAIN);
	}
}

/* The state that an item that does not fit is undone to. The models cannot be. */
struct mark {
	struct encoder encoder;
	struct range_coder dense;
	struct bit_mark lean;
};

static void begin_item(struct encoder *encoder, struct mark *mark, enum item item)
{
	*mark = (struct mark){ *encoder, encoder->coders.dense->coder,
			       bit_coder_mark(&encoder->coders.lean->coder) };
	put_item(encoder, item);
}

/* ENCODER_REFUSED means that it does not fit even an empty batch, as noise may not. */
static enum encoder_result end_item(struct encoder *encoder, const struct mark *mark)
{
	if (!builder_overflowed(&encoder->coders.dense->coder.out) &&
	    used_size(encoder) <= BUFFER_SIZE &&
	    lean_used(encoder) <= encoder->coders.lean->coder.capacity)
		return ENCODER_ADDED;
	*encoder = mark->encoder;
	encoder->coders.dense->coder = mark->dense;
	bit_coder_undo(&encoder->coders.lean->coder, &mark->lean);
	encoder->is_spoiled = true;
	return is_empty(encoder) ? ENCODER_REFUSED : ENCODER_FULL;
}

/* Stores a record that lies at the buffer's start, with `stack` in it, without coding it. */
static enum encoder_result put_as_it_is(struct encoder *encoder, struct bytes stack,
					uint64_t address, unsigned word_size)
{
	if (encoder->coders.sieve && stack.size)
		sieve_stack(encoder->coders.sieve, encoder->buffer + (stack.data - encoder->buffer),
			    stack.size, address, word_size);
	if (encoder->is_spoiled)
		start_afresh(encoder);
	stack_record(encoder, (const void *)encoder->buffer);
	return ENCODER_ADDED;
}

static enum encoder_result put_outer_stack(struct encoder *encoder,
					   const struct outer_stack_record *record)
{
	struct outer_stack_record piece = *record;
	struct bytes words = { record->words, piece.header.size - sizeof(piece) };
	struct mark mark;

	begin_item(encoder, &mark, ITEM_OUTER_STACK);
	code_outer_stack(&encoder->coders, &piece, &words);

	enum encoder_result result = end_item(encoder, &mark);

	if (result != ENCODER_REFUSED)
		return result;
	memcpy(encoder->buffer, record, piece.header.size);
	words.data = encoder->buffer + sizeof(piece);
	return put_as_it_is(encoder, words, piece.address, piece.word_size);
}

enum encoder_result encoder_put_record(struct encoder *encoder,
				       const struct perf_event_header *record)
{
	if (record->size < sizeof(*record))
		return ENCODER_REFUSED;
	if (is_full(encoder))
		return ENCODER_FULL;
	if (outer_stack_of(record))
		return put_outer_stack(encoder, outer_stack_of(record));
	if (used_size(encoder) + align_up(record->size, 8) > BUFFER_SIZE)
		return ENCODER_FULL;
	if (record->type == RECORD_ROUND && !record->misc && record->size == sizeof(*record))
		put_item(encoder, ITEM_ROUND);
	else
		stack_record(encoder, record);
	return ENCODER_ADDED;
}

bool encoder_accepts_sample(uint32_t event, const struct sample_layout *layout,
			    const struct sample *sample)
{
	return event < MAX_EVENTS && sample_fits(layout, sample);
}

/* ENCODER_REFUSED asks for it to be stored as it is, for which the buffer's start is then free. */
static enum encoder_result code_item_of_sample(struct encoder *encoder, struct coded_event *event,
					       struct sample *sample)
{
	struct sieve *sieve = encoder->coders.sieve;
	bool is_lean = (sieve || encoder->is_hurried || !has_dense_coder) &&
		       lean_takes(event, sample, sieve);
	struct mark mark;

	if (!is_lean && !has_dense_coder)
		return used_size(encoder) + align_up(sample_size(&event->layout, sample), 8) >
				       BUFFER_SIZE
			       ? ENCODER_FULL
			       : ENCODER_REFUSED;
	/* The dense coder has no sieve. It gets a dump only if no register says where that lies. */
	if (sieve && !is_lean)
		sample->stack.size = 0;

	struct bit_coder *bits = &encoder->coders.lean->coder;
	enum item item = is_lean ? ITEM_LEAN_SAMPLE : ITEM_SAMPLE;
	unsigned slot = 0;

	if (has_dense_coder && !is_lean && encoder->echoes)
		item = echoes_choose(encoder->echoes, event, sample, &slot);
	begin_item(encoder, &mark, item);
	if (is_lean)
		code_lean_sample(&encoder->coders, event, sample);
	else if (item == ITEM_ECHO)
		code_echo(encoder->echoes, bits, slot, event, sample);
	else
		code_sample(encoder->coders.dense, event, sample, 0);
	if (item == ITEM_ECHOED_SAMPLE)
		code_echoed_slot(encoder->echoes, bits, slot, event, sample);
	return end_item(encoder, &mark);
}

enum encoder_result encoder_put_sample(struct encoder *encoder, uint32_t event,
				       const struct sample_layout *layout,
				       const struct sample *sample)
{
	struct coded_event state = { .index = event,
				     .layout = *layout,
				     .pc = encoder->arch ? encoder->arch->pc : ARCH_NO_REGISTER,
				     .sp = encoder->arch ? encoder->arch->sp : ARCH_NO_REGISTER };
	struct sample copy = *sample;
	uint64_t sp = 0;

	if (!encoder_accepts_sample(event, layout, sample))
		return ENCODER_REFUSED;
	if (is_full(encoder))
		return ENCODER_FULL;

	enum encoder_result result = code_item_of_sample(encoder, &state, &copy);

	encoder->open.sample_count += result == ENCODER_ADDED;
	if (result != ENCODER_REFUSED)
		return result;
	sample_parse(layout, sample_build(layout, sample, (void *)encoder->buffer), &copy);
	sample_register(&copy.user, state.sp, &sp);
	if (NATIVE_BIG_ENDIAN)
		record_swap_body((void *)encoder->buffer, layout, SWAP_FROM_NATIVE);
	return put_as_it_is(encoder, copy.stack, sp, sample_word_size(sample));
}

static size_t coded_size(const struct encoder *encoder)
{
	if (!encoder->item_count)
		return 0;
	return sizeof(struct coded_header) +
	       (encoder->is_fresh ? sizeof(struct model_size) + sizeof(struct lean_size) : 0) +
	       sizeof(uint16_t) + encoder->coders.lean->coder.size + BIT_CODER_END_SIZE +
	       coder_final_size(&encoder->coders.dense->coder);
}

size_t encoder_batch_size(const struct encoder *encoder)
{
	if (is_empty(encoder))
		return 0;
	return align_up(sizeof(struct batch_header) + records_size(encoder) + coded_size(encoder),
			8);
}

/* Sorts the stacked records into their two parts, filling each from its end. */
static void unstack_records(const struct encoder *encoder, uint8_t *out)
{
	const uint8_t *end = encoder->buffer + BUFFER_SIZE;
	uint8_t *metadata = out + encoder->open.metadata_size;
	uint8_t *plain = out + records_size(encoder);

	for (const uint8_t *next = end - records_size(encoder); next < end;) {
		const struct perf_event_header *record = (const void *)next;
		uint8_t **part = record_is_metadata(record->type) ? &metadata : &plain;
		size_t size = align_up(record->size, 8);

		*part -= size;
		memcpy(*part, record, size);
		next += size;
	}
}

static void write_coded_part(struct encoder *encoder, struct builder *out)
{
	struct model *model = encoder->coders.dense;
	struct lean_model *lean = encoder->coders.lean;
	uint16_t flags = CODED_LEAN | (encoder->is_fresh ? CODED_FRESH : 0) |
			 (NATIVE_BIG_ENDIAN ? CODED_BIG_ENDIAN : 0);
	const struct coded_header header = { LITTLE_U32(encoder->number),
					     LITTLE_U16((uint16_t)encoder->item_count),
					     LITTLE_U16(flags) };

	encoder->number++;
	builder_put(out, &header, sizeof(header));
	if (encoder->is_fresh) {
		const struct model_size dense_size = model_size_as_stored(model->size);
		const struct lean_size lean_size = lean_size_as_stored(lean->size);

		builder_put(out, &dense_size, sizeof(dense_size));
		builder_put(out, &lean_size, sizeof(lean_size));
	}
	bit_coder_finish(&lean->coder);
	builder_u16(out, LITTLE_U16((uint16_t)lean->coder.size));
	builder_put(out, lean->coder.bytes, lean->coder.size);
	coder_finish(&model->coder);
	builder_put(out, model->coder.out.data, model->coder.out.size);
	encoder->is_fresh = false;
}

void encoder_seal(struct encoder *encoder, void *out)
{
	struct builder batch = builder_over(out, encoder_batch_size(encoder));

	if (is_empty(encoder))
		return;
	encoder->open.coded_size = (uint32_t)coded_size(encoder);
	builder_put(&batch, &encoder->open, sizeof(encoder->open));
	unstack_records(encoder, builder_reserve(&batch, records_size(encoder)));
	if (encoder->item_count)
		write_coded_part(encoder, &batch);
	builder_align(&batch, 8);
	if (encoder->is_spoiled)
		start_afresh(encoder);
	open_batch(encoder);
}

void encoder_start_segment(struct encoder *encoder)
{
	if (encoder->item_count)
		return;
	if (!encoder->is_fresh)
		start_afresh(encoder);
	encoder->open.starts_segment = true;
}
