#include "format/byte_order.h"

/* The part of a record that is still to be swapped. */
struct swapping {
	struct cursor in;
	enum swap_direction direction;
};

/*
 * The fields of each kind of record, up to the last that is a number. A digit is a number of that
 * many bytes, '*' words of 8 bytes up to the end, 't' a text, 'a' a perf_event_attr after its size,
 * 'b' the flag and the build id of a module, and 'm' the build id of a mapping.
 */
static const char kernel_fields[][12] = {
	[PERF_RECORD_MMAP] = "44888",
	[PERF_RECORD_LOST] = "*",
	[PERF_RECORD_COMM] = "44",
	[PERF_RECORD_EXIT] = "44448",
	[PERF_RECORD_THROTTLE] = "*",
	[PERF_RECORD_UNTHROTTLE] = "*",
	[PERF_RECORD_FORK] = "44448",
	[PERF_RECORD_READ] = "44*",
	[PERF_RECORD_MMAP2] = "44888448844",
	[PERF_RECORD_AUX] = "*",
	[PERF_RECORD_ITRACE_START] = "44",
	[PERF_RECORD_LOST_SAMPLES] = "*",
	[PERF_RECORD_SWITCH_CPU_WIDE] = "44",
	[PERF_RECORD_NAMESPACES] = "44*",
	[PERF_RECORD_KSYMBOL] = "8422",
	[PERF_RECORD_BPF_EVENT] = "224",
	[PERF_RECORD_CGROUP] = "8",
	[PERF_RECORD_TEXT_POKE] = "822",
	"*", /* AUX_OUTPUT_HW_ID */
	"*", /* CALLCHAIN_DEFERRED */
};

static const char own_fields[][14] = {
	[RECORD_EVENT - RECORD_FIRST_OWN] = "444a",
	[RECORD_EVENT_IDS - RECORD_FIRST_OWN] = "44*",
	[RECORD_MODULE - RECORD_FIRST_OWN] = "4488bt888884",
	[RECORD_BLOB - RECORD_FIRST_OWN] = "48884",
	[RECORD_NAME - RECORD_FIRST_OWN] = "84488",
	[RECORD_CLOCK - RECORD_FIRST_OWN] = "888",
	[RECORD_LOSS - RECORD_FIRST_OWN] = "8844",
	[RECORD_AUX_DATA - RECORD_FIRST_OWN] = "88884444",
	[RECORD_END - RECORD_FIRST_OWN] = "8",
	[RECORD_OUTER_STACK - RECORD_FIRST_OWN] = "448844",
	[RECORD_TRIGGER - RECORD_FIRST_OWN] = "8888444444444",
};

#define MODULE_ID_SIZE 34
#define MAPPING_ID_SIZE 24

void words_swap(void *data, size_t size, size_t word_size)
{
	for (uint8_t *word = data; size >= word_size; size -= word_size, word += word_size) {
		for (uint8_t *low = word, *high = word + word_size - 1; low < high; low++, high--) {
			uint8_t byte = *low;

			*low = *high;
			*high = byte;
		}
	}
}

/* Swaps the next `count` numbers, and returns where they start, or NULL. */
static void *swap_array(struct swapping *work, uint64_t count, size_t size)
{
	void *data = (void *)(uintptr_t)cursor_array(&work->in, count, size);

	if (data)
		words_swap(data, (size_t)count * size, size);
	return data;
}

/* Swaps the next number, and returns its value. */
static uint64_t swap_number(struct swapping *work, size_t size)
{
	const void *data = swap_array(work, 1, size);
	bool is_native = work->direction == SWAP_TO_NATIVE;

	return data ? number_load(data, size, is_native == NATIVE_BIG_ENDIAN) : 0;
}

static void swap_fields(struct swapping *work, const char *fields)
{
	for (; *fields; fields++) {
		if (*fields == '*') {
			swap_array(work, work->in.left / 8, 8);
		} else if (*fields == 't') {
			cursor_string(&work->in);
		} else if (*fields == 'b' || *fields == 'm') {
			cursor_take(&work->in, *fields == 'b' ? MODULE_ID_SIZE : MAPPING_ID_SIZE);
		} else if (*fields == 'a') {
			struct bytes attr = cursor_bytes(&work->in, swap_number(work, 4));

			attr_swap((void *)(uintptr_t)attr.data, attr.size, work->direction);
		} else {
			swap_array(work, 1, (size_t)(*fields - '0'));
		}
	}
}

/*
 * A big-endian compiler lays the bit fields of a word out from its top, and a little-endian one
 * from its bottom. `widths` has a digit for each field up to the last that has several bits.
 */
static void swap_bit_fields(void *word, const char *widths, bool from_big_endian)
{
	uint64_t from = number_load(word, 8, from_big_endian), to = 0;

	for (unsigned low = 0, width; low < 64; low += width) {
		width = *widths ? (unsigned)(*widths++ - '0') : 1;

		unsigned high = 64 - low - width;

		to |= (from >> (from_big_endian ? high : low) & (bit(width) - 1))
		      << (from_big_endian ? low : high);
	}
	number_store(word, 8, to, !from_big_endian);
}

static void swap_flags(struct swapping *work, const char *widths)
{
	void *word = (void *)(uintptr_t)cursor_take(&work->in, 8);

	if (word)
		swap_bit_fields(word, widths,
				(work->direction == SWAP_FROM_NATIVE) == NATIVE_BIG_ENDIAN);
}

void attr_swap(void *attr, size_t size, enum swap_direction direction)
{
	struct swapping work = { cursor_over(attr, size), direction };

	swap_fields(&work, "448888");
	swap_flags(&work, "1111111111111112"); /* the last is precise_ip */
	swap_fields(&work, "44888844842244*");
}

/* Swaps a word for each of `bits` that the layout has. */
static void swap_words(struct swapping *work, uint64_t type, uint64_t bits)
{
	swap_array(work, count_bits(type & bits), 8);
}

/* The fields that samples start with and trailers are made of, from the thread to the CPU. */
static void swap_origin(struct swapping *work, uint64_t type)
{
	swap_array(work, type & PERF_SAMPLE_TID ? 2 : 0, 4);
	swap_words(work, type,
		   PERF_SAMPLE_TIME | PERF_SAMPLE_ADDR | PERF_SAMPLE_ID | PERF_SAMPLE_STREAM_ID);
	swap_array(work, type & PERF_SAMPLE_CPU ? 2 : 0, 4);
}

static void swap_read(struct swapping *work, uint64_t format)
{
	uint64_t values = format & PERF_FORMAT_GROUP ? swap_number(work, 8) : 1;

	swap_words(work, format, PERF_FORMAT_TOTAL_TIME_ENABLED | PERF_FORMAT_TOTAL_TIME_RUNNING);
	swap_array(work, values * (1 + count_bits(format & (PERF_FORMAT_ID | PERF_FORMAT_LOST))),
		   8);
}

static void swap_branches(struct swapping *work, uint64_t branch_type)
{
	uint64_t count = swap_number(work, 8);

	swap_words(work, branch_type, PERF_SAMPLE_BRANCH_HW_INDEX);
	for (uint64_t i = 0; i < count && work->in.left; i++) {
		swap_array(work, 2, 8);
		swap_flags(work, "1111@4243"); /* '@' is 16 past '0': the cycles */
	}
	swap_array(work, branch_type & BRANCH_COUNTERS ? count : 0, 8);
}

static void swap_registers(struct swapping *work, uint64_t mask)
{
	if (swap_number(work, 8) != PERF_SAMPLE_REGS_ABI_NONE)
		swap_words(work, mask, mask);
}

static void swap_sample(struct swapping *work, const struct sample_layout *layout)
{
	uint64_t type = layout->sample_type;

	swap_words(work, type, PERF_SAMPLE_IDENTIFIER | PERF_SAMPLE_IP);
	swap_origin(work, type);
	swap_words(work, type, PERF_SAMPLE_PERIOD);
	if (type & PERF_SAMPLE_READ)
		swap_read(work, layout->read_format);
	if (type & PERF_SAMPLE_CALLCHAIN)
		swap_array(work, swap_number(work, 8), 8);
	if (type & PERF_SAMPLE_RAW)
		cursor_take(&work->in, swap_number(work, 4));
	if (type & PERF_SAMPLE_BRANCH_STACK)
		swap_branches(work, layout->branch_sample_type);
	if (type & PERF_SAMPLE_REGS_USER)
		swap_registers(work, layout->user_registers);
	if (type & PERF_SAMPLE_STACK_USER && cursor_bytes(&work->in, swap_number(work, 8)).size)
		swap_number(work, 8);
	if (type & (PERF_SAMPLE_WEIGHT | PERF_SAMPLE_WEIGHT_STRUCT))
		swap_number(work, 8);
	swap_words(work, type, PERF_SAMPLE_DATA_SRC | PERF_SAMPLE_TRANSACTION);
	if (type & PERF_SAMPLE_REGS_INTR)
		swap_registers(work, layout->interrupt_registers);
	swap_words(work, type,
		   PERF_SAMPLE_PHYS_ADDR | PERF_SAMPLE_CGROUP | PERF_SAMPLE_DATA_PAGE_SIZE |
			   PERF_SAMPLE_CODE_PAGE_SIZE);
	if (type & PERF_SAMPLE_AUX)
		swap_number(work, 8);
}

static const char *fields_of(const struct perf_event_header *record)
{
	uint32_t type = record->type;

	if (type == PERF_RECORD_MMAP2 && record->misc & PERF_RECORD_MISC_MMAP_BUILD_ID)
		return "44888m44";
	if (type < COUNT_OF(kernel_fields))
		return kernel_fields[type];
	if (type - RECORD_FIRST_OWN < COUNT_OF(own_fields))
		return own_fields[type - RECORD_FIRST_OWN];
	return type == RECORD_AUXTRACE_INFO ? "44*" : type == RECORD_TIME_CONV ? "88888" : "";
}

void record_swap_body(struct perf_event_header *record, const struct sample_layout *layout,
		      enum swap_direction direction)
{
	struct swapping work = { record_body(record), direction };

	if (layout && record->type == PERF_RECORD_SAMPLE) {
		swap_sample(&work, layout);
		return;
	}
	if (layout && record->type < RECORD_FIRST_SYNTHETIC && layout->has_trailer) {
		struct swapping trailer = work;

		work.in.left -= min_size(work.in.left, trailer_size(layout));
		cursor_take(&trailer.in, work.in.left);
		swap_origin(&trailer, layout->sample_type & ~(uint64_t)PERF_SAMPLE_ADDR);
		swap_words(&trailer, layout->sample_type, PERF_SAMPLE_IDENTIFIER);
	}
	swap_fields(&work, fields_of(record));
}

void record_swap_header(struct perf_event_header *header)
{
	header->type = __builtin_bswap32(header->type);
	header->misc = __builtin_bswap16(header->misc);
	header->size = __builtin_bswap16(header->size);
}

void recorded_records_swap(struct bytes records, enum swap_direction direction)
{
	static const struct sample_layout layout = { .sample_type = RECORDED_TRAILER,
						     .has_trailer = true };

	for (size_t at = 0; at < records.size;) {
		struct perf_event_header *record = (void *)(uintptr_t)(records.data + at);

		if (direction == SWAP_TO_NATIVE)
			record_swap_header(record);
		at += align_up(record->size, 8);
		if (record->type != PERF_RECORD_SAMPLE)
			record_swap_body(record, &layout, direction);
		if (direction == SWAP_FROM_NATIVE)
			record_swap_header(record);
	}
}
