#include "format/sample.h"

extern inline bool sample_register(const struct sample_registers *registers, unsigned number,
				   uint64_t *value);

#define WEIGHT_BITS (PERF_SAMPLE_WEIGHT | PERF_SAMPLE_WEIGHT_STRUCT)
/* The fields that are one word, or start with one. Bits from WEIGHT_STRUCT up are in `rest`. */
#define WORD_BITS                                                                                  \
	((PERF_SAMPLE_WEIGHT_STRUCT - 1) &                                                         \
	 ~(PERF_SAMPLE_READ | PERF_SAMPLE_RAW | PERF_SAMPLE_WEIGHT))
#define TRAILER_BITS                                                                               \
	(PERF_SAMPLE_TID | PERF_SAMPLE_TIME | PERF_SAMPLE_ID | PERF_SAMPLE_STREAM_ID |             \
	 PERF_SAMPLE_CPU | PERF_SAMPLE_IDENTIFIER)

/* A field of eight bytes. The tables list them in the order of the record. */
struct word_field {
	uint32_t bits;
	uint16_t offset;
};

#define FIELD(bits, member)                                                                        \
	{                                                                                          \
		bits, offsetof(struct sample, member)                                              \
	}

static const struct word_field leading_fields[] = {
	FIELD(PERF_SAMPLE_IDENTIFIER, identifier),
	FIELD(PERF_SAMPLE_IP, ip),
	FIELD(PERF_SAMPLE_TID, pid), /* and tid */
	FIELD(PERF_SAMPLE_TIME, time),
	FIELD(PERF_SAMPLE_ADDR, address),
	FIELD(PERF_SAMPLE_ID, id),
	FIELD(PERF_SAMPLE_STREAM_ID, stream_id),
	FIELD(PERF_SAMPLE_CPU, cpu), /* and cpu_reserved */
	FIELD(PERF_SAMPLE_PERIOD, period),
	{ 0 },
};

static const struct word_field access_fields[] = {
	FIELD(WEIGHT_BITS, weight),
	FIELD(PERF_SAMPLE_DATA_SRC, data_source),
	FIELD(PERF_SAMPLE_TRANSACTION, transaction),
	{ 0 },
};

static const struct word_field page_fields[] = {
	FIELD(PERF_SAMPLE_PHYS_ADDR, physical_address),
	FIELD(PERF_SAMPLE_CGROUP, cgroup),
	FIELD(PERF_SAMPLE_DATA_PAGE_SIZE, data_page_size),
	FIELD(PERF_SAMPLE_CODE_PAGE_SIZE, code_page_size),
	{ 0 },
};

static const struct word_field trailer_fields[] = {
	FIELD(PERF_SAMPLE_TID, pid),
	FIELD(PERF_SAMPLE_TIME, time),
	FIELD(PERF_SAMPLE_ID, id),
	FIELD(PERF_SAMPLE_STREAM_ID, stream_id),
	FIELD(PERF_SAMPLE_CPU, cpu),
	FIELD(PERF_SAMPLE_IDENTIFIER, identifier),
	{ 0 },
};

struct sample_layout sample_layout_of(const struct perf_event_attr *attr)
{
	return (struct sample_layout){
		.sample_type = attr->sample_type,
		.read_format = attr->read_format,
		.branch_sample_type = attr->branch_sample_type,
		.user_registers = attr->sample_regs_user,
		.interrupt_registers = attr->sample_regs_intr,
		.has_trailer = attr->sample_id_all,
	};
}

static void parse_words(struct cursor *in, const struct word_field *field, struct sample *sample)
{
	/* Every sample passes here, so the cursor is moved only once. */
	size_t size = 0;

	for (; field->bits; field++) {
		if (sample->type & field->bits && (size += sizeof(uint64_t)) <= in->left)
			__builtin_memcpy((char *)sample + field->offset,
					 in->next + size - sizeof(uint64_t), sizeof(uint64_t));
	}
	cursor_take(in, size);
}

static void build_words(struct builder *out, const struct word_field *field, uint64_t type,
			const struct sample *sample)
{
	for (; field->bits; field++) {
		if (type & field->bits)
			builder_put(out, (const char *)sample + field->offset, sizeof(uint64_t));
	}
}

static struct bytes parse_read(struct cursor *in, uint64_t format)
{
	const uint8_t *start = in->next;
	size_t left = in->left;
	uint64_t values = format & PERF_FORMAT_GROUP ? cursor_u64(in) : 1;
	size_t times = count_bits(
		format & (PERF_FORMAT_TOTAL_TIME_ENABLED | PERF_FORMAT_TOTAL_TIME_RUNNING));
	size_t words = 1 + count_bits(format & (PERF_FORMAT_ID | PERF_FORMAT_LOST));

	cursor_array(in, times, sizeof(uint64_t));
	cursor_array(in, values, words * sizeof(uint64_t));
	return (struct bytes){ start, left - in->left };
}

static void parse_branches(struct cursor *in, uint64_t branch_type, struct sample *sample)
{
	uint64_t count = cursor_u64(in);

	if (branch_type & PERF_SAMPLE_BRANCH_HW_INDEX)
		sample->branch_index = cursor_u64(in);
	sample->branches = cursor_array(in, count, sizeof(*sample->branches));
	sample->branch_count = (size_t)count;
	if (branch_type & BRANCH_COUNTERS)
		sample->branch_counters = cursor_bytes(in, count * sizeof(uint64_t));
}

static void parse_registers(struct cursor *in, uint64_t mask, struct sample_registers *registers)
{
	registers->abi = cursor_u64(in);
	if (registers->abi == PERF_SAMPLE_REGS_ABI_NONE)
		return;
	registers->mask = mask;
	registers->values = cursor_array(in, count_bits(mask), sizeof(uint64_t));
}

static void parse_dump(struct cursor *in, struct sample *sample)
{
	sample->stack_room = cursor_u64(in);
	if (!sample->stack_room)
		return;
	sample->stack = cursor_bytes(in, sample->stack_room);

	uint64_t valid = cursor_u64(in);

	if (valid > sample->stack_room || sample->stack_room % 8)
		cursor_spoil(in);
	sample->stack.size = (size_t)valid;
}

bool sample_parse(const struct sample_layout *layout, const struct perf_event_header *record,
		  struct sample *sample)
{
	struct cursor in = record_body(record);
	uint64_t type = layout->sample_type;

	*sample = (struct sample){ .type = type, .misc = record->misc };
	parse_words(&in, leading_fields, sample);
	if (type & PERF_SAMPLE_READ)
		sample->read = parse_read(&in, layout->read_format);
	if (type & PERF_SAMPLE_CALLCHAIN) {
		uint64_t count = cursor_u64(&in);

		sample->callchain = cursor_array(&in, count, sizeof(uint64_t));
		sample->callchain_count = (size_t)count;
	}
	if (type & PERF_SAMPLE_RAW) {
		sample->raw = cursor_bytes(&in, cursor_u32(&in));
		if (sample->raw.size % 8 != 4)
			return false;
	}
	if (type & PERF_SAMPLE_BRANCH_STACK)
		parse_branches(&in, layout->branch_sample_type, sample);
	if (type & PERF_SAMPLE_REGS_USER)
		parse_registers(&in, layout->user_registers, &sample->user);
	if (type & PERF_SAMPLE_STACK_USER)
		parse_dump(&in, sample);
	parse_words(&in, access_fields, sample);
	if (type & PERF_SAMPLE_REGS_INTR)
		parse_registers(&in, layout->interrupt_registers, &sample->interrupt);
	parse_words(&in, page_fields, sample);
	if (type & PERF_SAMPLE_AUX)
		sample->aux = cursor_bytes(&in, cursor_u64(&in));
	sample->rest = cursor_rest(&in);
	return !cursor_overran(&in) && record->size % 8 == 0;
}

static void build_bytes(struct builder *out, struct bytes bytes)
{
	builder_put(out, bytes.data, bytes.size);
}

static void build_registers(struct builder *out, const struct sample_registers *registers)
{
	builder_u64(out, registers->abi);
	builder_put(out, registers->values, count_bits(registers->mask) * sizeof(uint64_t));
}

static void build_dump(struct builder *out, const struct sample *sample)
{
	builder_u64(out, sample->stack_room);
	if (!sample->stack_room)
		return;
	build_bytes(out, sample->stack);
	builder_zeros(out, sample->stack_room - sample->stack.size);
	builder_u64(out, sample->stack.size);
}

const struct perf_event_header *sample_build(const struct sample_layout *layout,
					     const struct sample *sample,
					     struct record_buffer *buffer)
{
	struct builder out = record_begin(buffer, PERF_RECORD_SAMPLE, sample->misc);
	uint64_t type = layout->sample_type;

	build_words(&out, leading_fields, type, sample);
	if (type & PERF_SAMPLE_READ)
		build_bytes(&out, sample->read);
	if (type & PERF_SAMPLE_CALLCHAIN) {
		builder_u64(&out, sample->callchain_count);
		builder_put(&out, sample->callchain, sample->callchain_count * sizeof(uint64_t));
	}
	if (type & PERF_SAMPLE_RAW) {
		builder_u32(&out, (uint32_t)sample->raw.size);
		build_bytes(&out, sample->raw);
	}
	if (type & PERF_SAMPLE_BRANCH_STACK) {
		builder_u64(&out, sample->branch_count);
		if (layout->branch_sample_type & PERF_SAMPLE_BRANCH_HW_INDEX)
			builder_u64(&out, sample->branch_index);
		builder_put(&out, sample->branches,
			    sample->branch_count * sizeof(*sample->branches));
		build_bytes(&out, sample->branch_counters);
	}
	if (type & PERF_SAMPLE_REGS_USER)
		build_registers(&out, &sample->user);
	if (type & PERF_SAMPLE_STACK_USER)
		build_dump(&out, sample);
	build_words(&out, access_fields, type, sample);
	if (type & PERF_SAMPLE_REGS_INTR)
		build_registers(&out, &sample->interrupt);
	build_words(&out, page_fields, type, sample);
	if (type & PERF_SAMPLE_AUX) {
		builder_u64(&out, sample->aux.size);
		build_bytes(&out, sample->aux);
	}
	build_bytes(&out, sample->rest);
	return record_finish(&out);
}

/* No part counts for more than this, so that no sum of parts can overflow. */
static uint32_t part_size(uint64_t size)
{
	return (uint32_t)min_u64(size, RECORD_MAX_SIZE + 8);
}

uint64_t sample_size(const struct sample_layout *layout, const struct sample *sample)
{
	uint64_t type = layout->sample_type;
	/* The header, and each field's value or the word that starts it. */
	uint32_t words = 1 + count_bits(type & WORD_BITS) + !!(type & WEIGHT_BITS);
	uint32_t bytes = part_size(sample->rest.size);

	if (type & PERF_SAMPLE_READ)
		bytes += part_size(sample->read.size);
	if (type & PERF_SAMPLE_CALLCHAIN)
		words += part_size(sample->callchain_count);
	if (type & PERF_SAMPLE_RAW)
		bytes += sizeof(uint32_t) + part_size(sample->raw.size);
	if (type & PERF_SAMPLE_BRANCH_STACK) {
		words += !!(layout->branch_sample_type & PERF_SAMPLE_BRANCH_HW_INDEX);
		bytes += part_size(sample->branch_count) * sizeof(*sample->branches) +
			 part_size(sample->branch_counters.size);
	}
	if (type & PERF_SAMPLE_REGS_USER)
		words += count_bits(sample->user.mask);
	if (type & PERF_SAMPLE_STACK_USER && sample->stack_room)
		bytes += part_size(sample->stack_room) + sizeof(uint64_t);
	if (type & PERF_SAMPLE_REGS_INTR)
		words += count_bits(sample->interrupt.mask);
	if (type & PERF_SAMPLE_AUX)
		bytes += part_size(sample->aux.size);
	return words * sizeof(uint64_t) + bytes;
}

static bool read_fits(uint64_t format, struct bytes values)
{
	struct cursor in = cursor_over(values.data, values.size);

	parse_read(&in, format);
	return !cursor_overran(&in) && !in.left;
}

static bool registers_fit(uint64_t mask, const struct sample_registers *registers)
{
	return registers->mask == (registers->abi == PERF_SAMPLE_REGS_ABI_NONE ? 0 : mask);
}

bool sample_fits(const struct sample_layout *layout, const struct sample *sample)
{
	uint64_t type = layout->sample_type;
	uint64_t size = sample_size(layout, sample);
	size_t counters = layout->branch_sample_type & BRANCH_COUNTERS ? sample->branch_count : 0;

	if (size > RECORD_MAX_SIZE || size % 8)
		return false;
	if (type & PERF_SAMPLE_READ && !read_fits(layout->read_format, sample->read))
		return false;
	if (type & PERF_SAMPLE_RAW && sample->raw.size % 8 != 4)
		return false;
	if (type & PERF_SAMPLE_BRANCH_STACK &&
	    sample->branch_counters.size != counters * sizeof(uint64_t))
		return false;
	if (type & PERF_SAMPLE_REGS_USER && !registers_fit(layout->user_registers, &sample->user))
		return false;
	if (type & PERF_SAMPLE_REGS_INTR &&
	    !registers_fit(layout->interrupt_registers, &sample->interrupt))
		return false;
	return !(type & PERF_SAMPLE_STACK_USER) ||
	       (sample->stack_room % 8 == 0 && sample->stack.size <= sample->stack_room);
}

size_t trailer_size(const struct sample_layout *layout)
{
	return layout->has_trailer
		       ? count_bits(layout->sample_type & TRAILER_BITS) * sizeof(uint64_t)
		       : 0;
}

bool record_origin_parse(const struct sample_layout *layout, const struct perf_event_header *record,
			 struct record_origin *origin)
{
	struct cursor in = record_body(record);
	struct sample fields = { .type = layout->sample_type };

	if (record->type == PERF_RECORD_SAMPLE) {
		parse_words(&in, leading_fields, &fields);
	} else if (layout->has_trailer) {
		cursor_take(&in, (uint64_t)in.left - trailer_size(layout));
		parse_words(&in, trailer_fields, &fields);
	}
	*origin = (struct record_origin){
		.pid = fields.pid,
		.tid = fields.tid,
		.time = fields.time,
		.id = fields.type & PERF_SAMPLE_IDENTIFIER ? fields.identifier : fields.id,
		.cpu = fields.cpu,
	};
	return !cursor_overran(&in);
}

void trailer_build(struct builder *out, const struct sample_layout *layout,
		   const struct record_origin *origin)
{
	const struct sample fields = {
		.identifier = origin->id,
		.pid = origin->pid,
		.tid = origin->tid,
		.time = origin->time,
		.id = origin->id,
		.stream_id = origin->id,
		.cpu = origin->cpu,
	};

	builder_align(out, 8);
	if (layout->has_trailer)
		build_words(out, trailer_fields, layout->sample_type, &fields);
}

void sample_set_register(struct sample_registers *registers, unsigned number, uint64_t value,
			 uint64_t *room)
{
	if (!(registers->mask & bit(number)))
		return;
	registers->values =
		memmove(room, registers->values, count_bits(registers->mask) * sizeof(*room));
	room[count_bits(registers->mask & (bit(number) - 1))] = value;
}
