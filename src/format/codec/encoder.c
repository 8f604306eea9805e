#include "format/encoder.h"

#include "format/codec/batch.h"
#include "format/codec/sample_coder.h"
#include "format/own_records.h"

/* A batch is sealed at this size, so that the sample that crosses it nearly always fits. */
#define FULL_SIZE (48 * KIB)
#define MAX_ITEMS 16384

/* The most that coding one item's kind can add: 15 bits. */
#define ITEM_COST 2
/* For the headers, the end of the coded part and padding. */
#define FRAMING_SIZE 128
#define BUFFER_SIZE (ENCODER_MAX_BATCH - FRAMING_SIZE)

struct encoder {
	struct model *model;
	const struct arch *arch;
	uint32_t number; /* of the next coded part */
	bool is_fresh;	 /* no coded part that was sealed depends on the model */
	bool is_spoiled; /* the model saw a sample that did not fit: it is of no more use */

	struct batch_header open; /* but for `coded_size` */
	uint32_t item_count;
	uint32_t uncoded_metadata; /* records whose items are coded only if another kind follows */

	/* Coded bytes grow from the start. Records are stacked from the end, the newest lowest. */
	uint8_t *buffer;
};

static const struct model_size least_model = { .sites = 512, .history = 256, .shadow_sets = 4 };

static size_t memory_with(struct model_size size)
{
	return arena_cost(sizeof(struct encoder)) + arena_cost(BUFFER_SIZE) +
	       arena_cost(model_memory(size));
}

/* A shadow that cannot hold one whole dump would forget each block just before its use. */
static struct model_size least_size(size_t dump_size)
{
	struct model_size size = least_model;

	size.shadow_sets +=
		(uint32_t)(min_u64(dump_size, RECORD_MAX_SIZE) * 3 / 2 / SHADOW_SET_COST);
	return size;
}

size_t encoder_least_memory(size_t dump_size)
{
	return memory_with(least_size(dump_size));
}

static uint64_t spare_memory(const struct encoder_plan *plan, struct model_size size)
{
	return min_u64(plan->memory - memory_with(size), 4 * MIB);
}

/* The shadow comes first: a stack that falls out of it costs far more than a forgotten site. */
static struct model_size choose_size(const struct encoder_plan *plan)
{
	struct model_size size = least_size(plan->dump_size);
	uint64_t spare = spare_memory(plan, size);
	uint64_t dumps = min_u64(plan->dump_size, RECORD_MAX_SIZE);
	uint64_t shadow =
		dumps ? max_u64(spare * 2 / 5, min_u64(spare * 3 / 4, 3 * dumps)) : spare / 16;

	size.shadow_sets += (uint32_t)(shadow / SHADOW_SET_COST);
	size.history = (uint32_t)floor_power_of_two(size.history + (spare - shadow) / 96);
	size.history = (uint32_t)min_u64(size.history, MODEL_MAX_HISTORY);
	size.sites += (uint32_t)(spare_memory(plan, size) / sizeof(struct value_site)) & ~3U;
	return size;
}

static size_t records_size(const struct encoder *encoder)
{
	return encoder->open.metadata_size + encoder->open.plain_size;
}

static void open_batch(struct encoder *encoder)
{
	encoder->open = (struct batch_header){ 0 };
	encoder->item_count = 0;
	encoder->uncoded_metadata = 0;
	coder_start_encoding(&encoder->model->coder, encoder->buffer, BUFFER_SIZE);
}

static void start_afresh(struct encoder *encoder)
{
	model_reset(encoder->model);
	encoder->is_fresh = true;
	encoder->is_spoiled = false;
}

struct encoder *encoder_create(struct arena *arena, const struct encoder_plan *plan)
{
	struct encoder *encoder;
	struct model_size size;
	uint8_t *buffer;
	void *model;

	if (plan->memory < encoder_least_memory(plan->dump_size))
		return NULL;
	size = choose_size(plan);
	encoder = arena_take(arena, sizeof(*encoder));
	buffer = arena_take(arena, BUFFER_SIZE);
	model = arena_take(arena, model_memory(size));
	if (!encoder || !buffer || !model)
		return NULL;
	/* The arena's zeros are a model that has been reset. */
	encoder->model = model_place(model, size);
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

static bool is_empty(const struct encoder *encoder)
{
	return !encoder->item_count && !encoder->uncoded_metadata;
}

static size_t used_size(const struct encoder *encoder)
{
	return coder_final_size(&encoder->model->coder) + records_size(encoder) +
	       (size_t)ITEM_COST * (encoder->uncoded_metadata + 2);
}

static bool is_full(const struct encoder *encoder)
{
	return encoder->is_spoiled || used_size(encoder) >= FULL_SIZE ||
	       encoder->item_count + encoder->uncoded_metadata >= MAX_ITEMS;
}

static void put_item(struct encoder *encoder, enum item item)
{
	encoder->item_count += encoder->uncoded_metadata + 1;
	for (; encoder->uncoded_metadata; encoder->uncoded_metadata--)
		code_item(encoder->model, ITEM_METADATA);
	code_item(encoder->model, item);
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
	encoder->model->coder.out.capacity -= padded;
	if (is_metadata) {
		encoder->open.metadata_size += (uint32_t)padded;
		encoder->uncoded_metadata++;
	} else {
		encoder->open.plain_size += (uint32_t)padded;
		put_item(encoder, ITEM_PLAIN);
	}
}

enum encoder_result encoder_put_record(struct encoder *encoder,
				       const struct perf_event_header *record)
{
	if (record->size < sizeof(*record))
		return ENCODER_REFUSED;
	if (is_full(encoder) || used_size(encoder) + align_up(record->size, 8) > BUFFER_SIZE)
		return ENCODER_FULL;
	if (record->type == RECORD_ROUND && !record->misc && record->size == sizeof(*record))
		put_item(encoder, ITEM_ROUND);
	else
		stack_record(encoder, record);
	return ENCODER_ADDED;
}

/* Noise can grow in coding until it does not fit even an empty batch. */
static void put_sample_as_it_is(struct encoder *encoder, const struct sample_layout *layout,
				const struct sample *sample)
{
	struct record_buffer *unused_batch = (void *)encoder->buffer;

	start_afresh(encoder);
	stack_record(encoder, sample_build(layout, sample, unused_batch));
}

bool encoder_accepts_sample(uint32_t event, const struct sample_layout *layout,
			    const struct sample *sample)
{
	return event < MAX_EVENTS && sample_fits(layout, sample);
}

enum encoder_result encoder_put_sample(struct encoder *encoder, uint32_t event,
				       const struct sample_layout *layout,
				       const struct sample *sample)
{
	struct range_coder *coder = &encoder->model->coder;
	struct coded_event state = { .index = event,
				     .layout = *layout,
				     .pc = encoder->arch ? encoder->arch->pc : ARCH_NO_REGISTER,
				     .sp = encoder->arch ? encoder->arch->sp : ARCH_NO_REGISTER };
	const struct range_coder coder_before = *coder;
	const struct encoder before = *encoder;
	struct sample copy = *sample;

	if (!encoder_accepts_sample(event, layout, sample))
		return ENCODER_REFUSED;
	if (is_full(encoder))
		return ENCODER_FULL;
	put_item(encoder, ITEM_SAMPLE);
	code_sample(encoder->model, &state, &copy);
	if (!builder_overflowed(&coder->out) && used_size(encoder) <= BUFFER_SIZE) {
		encoder->open.sample_count++;
		return ENCODER_ADDED;
	}
	*coder = coder_before;
	*encoder = before;
	if (is_empty(encoder)) {
		put_sample_as_it_is(encoder, layout, sample);
		return ENCODER_ADDED;
	}
	encoder->is_spoiled = true;
	return ENCODER_FULL;
}

static size_t coded_size(const struct encoder *encoder)
{
	if (!encoder->item_count)
		return 0;
	return sizeof(struct coded_header) + (encoder->is_fresh ? sizeof(struct model_size) : 0) +
	       coder_final_size(&encoder->model->coder);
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
	struct model *model = encoder->model;
	const struct coded_header header = { encoder->number++, (uint16_t)encoder->item_count,
					     encoder->is_fresh };

	builder_put(out, &header, sizeof(header));
	if (encoder->is_fresh)
		builder_put(out, &model->size, sizeof(model->size));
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
