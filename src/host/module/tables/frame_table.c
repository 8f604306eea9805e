#include "host/module/tables/frame_table.h"

#include <elf.h>

#include "base/cursor.h"
#include "base/radix_sort.h"
#include "base/sort.h"
#include "host/isa/target.h"

/* DW_EH_PE_ pointer encodings: a format in the low half, and what it is relative to. */
enum {
	POINTER_WORD = 0x00,
	POINTER_VARINT = 0x01,
	POINTER_U16 = 0x02,
	POINTER_U32 = 0x03,
	POINTER_U64 = 0x04,
	POINTER_SIGNED_VARINT = 0x09,
	POINTER_S16 = 0x0a,
	POINTER_S32 = 0x0b,
	POINTER_S64 = 0x0c,
	POINTER_FORMAT = 0x0f,
	POINTER_FROM_HERE = 0x10,
	POINTER_FROM_HEADER = 0x30,
	POINTER_BASE = 0x70,
};

#define SEARCH_PAIR_SIZE 8
#define LONG_FORMAT 0xffffffff

static uint64_t read_number(struct cursor *in, uint8_t encoding, unsigned word_size)
{
	switch (encoding & POINTER_FORMAT) {
	case POINTER_WORD:
		return word_size == 8 ? cursor_u64(in) : cursor_u32(in);
	case POINTER_VARINT:
		return cursor_varint(in);
	case POINTER_SIGNED_VARINT:
		return (uint64_t)cursor_signed_varint(in);
	case POINTER_U16:
		return cursor_u16(in);
	case POINTER_S16:
		return (uint64_t)(int16_t)cursor_u16(in);
	case POINTER_U32:
		return cursor_u32(in);
	case POINTER_S32:
		return (uint64_t)(int32_t)cursor_u32(in);
	case POINTER_U64:
	case POINTER_S64:
		return cursor_u64(in);
	default:
		cursor_spoil(in);
		return 0;
	}
}

/* `in` reads from `span`. */
static uint64_t read_pointer(struct cursor *in, const struct elf_span *span, uint8_t encoding,
			     unsigned word_size)
{
	uint64_t here = span->address + (uint64_t)(in->next - span->bytes.data);
	uint64_t value = read_number(in, encoding, word_size);

	if ((encoding & POINTER_BASE) == POINTER_FROM_HERE)
		value += here;
	else if (encoding & POINTER_BASE)
		cursor_spoil(in);
	return word_size == 8 ? value : (uint32_t)value;
}

/* A CIE or an FDE. */
struct record {
	struct cursor body;
	bool is_common;
	uint64_t common_offset;
	uint64_t next_offset;
};

static bool read_record(const struct frame_table *table, uint64_t offset, struct record *record)
{
	struct cursor in = cursor_in_order(table->section.bytes.data, table->section.bytes.size,
					   table->big_endian);
	uint64_t length, id;
	struct bytes body;
	bool is_long;

	cursor_take(&in, offset);
	length = cursor_u32(&in);
	is_long = length == LONG_FORMAT;
	body = cursor_bytes(&in, is_long ? cursor_u64(&in) : length);
	if (cursor_overran(&in))
		return false;
	record->body = cursor_in_order(body.data, body.size, table->big_endian);
	record->next_offset = table->section.bytes.size - in.left;
	id = is_long ? cursor_u64(&record->body) : cursor_u32(&record->body);
	if (table->format == TABLE_DEBUG_FRAME) {
		record->is_common = id == (is_long ? UINT64_MAX : UINT32_MAX);
		record->common_offset = id;
	} else {
		record->is_common = id == 0;
		record->common_offset = record->next_offset - body.size - id;
	}
	return true;
}

static void read_augmentation(struct cursor *in, const char *letters, unsigned word_size,
			      struct common_entry *common)
{
	cursor_varint(in); /* its size */
	for (; *letters; letters++) {
		if (*letters == 'R')
			common->encoding = cursor_u8(in);
		else if (*letters == 'L')
			cursor_u8(in);
		else if (*letters == 'P')
			read_number(in, cursor_u8(in), word_size);
		else if (*letters == 'S')
			common->is_signal_frame = true;
	}
}

static const struct common_entry *common_entry_at(struct frame_table *table, uint64_t offset)
{
	struct common_entry *common = &table->last_common;
	const char *augmentation;
	struct record record;
	uint8_t version;

	if (common->valid && common->offset == offset)
		return common;
	*common = (struct common_entry){ .offset = offset, .encoding = POINTER_WORD };
	if (!read_record(table, offset, &record) || !record.is_common)
		return NULL;
	version = cursor_u8(&record.body);
	augmentation = cursor_string(&record.body);
	if (version >= 4)
		cursor_u16(&record.body);   /* address and segment sizes */
	cursor_varint(&record.body);	    /* code alignment */
	cursor_signed_varint(&record.body); /* data alignment */
	cursor_varint(&record.body);	    /* return column */
	common->has_augmentation = augmentation[0] == 'z';
	if (common->has_augmentation)
		read_augmentation(&record.body, augmentation + 1, table->word_size, common);
	common->valid = !cursor_overran(&record.body);
	return common->valid ? common : NULL;
}

static bool read_entry(struct frame_table *table, struct record *record, struct table_entry *entry)
{
	const struct common_entry *common =
		record->is_common ? NULL : common_entry_at(table, record->common_offset);

	if (!common)
		return false;
	entry->start =
		read_pointer(&record->body, &table->section, common->encoding, table->word_size);
	entry->start &= ~(uint64_t)table->isa_bit;
	entry->end = entry->start + read_number(&record->body, common->encoding, table->word_size);
	entry->is_signal_frame = common->is_signal_frame;
	if (common->has_augmentation)
		cursor_take(&record->body, cursor_varint(&record->body));
	return !cursor_overran(&record->body);
}

static bool is_padding(struct cursor in)
{
	while (in.left)
		if (cursor_u8(&in))
			return false;
	return true;
}

static void build_index(struct frame_table *table, bool size_is_known)
{
	struct table_entry entry;
	struct record record;

	for (uint64_t at = 0; read_record(table, at, &record); at = record.next_offset) {
		if (cursor_overran(&record.body) && !size_is_known)
			break; /* the terminator */
		/* Linkers leave the entries of discarded functions at address 0. */
		if (read_entry(table, &record, &entry) && entry.start && entry.start < entry.end)
			*VECTOR_ADD(&table->index) = (struct indexed_entry){ entry.start, at };
	}
	radix_sort(table->index.items, table->index.count, sizeof(*table->index.items));
}

/* .eh_frame_hdr leads to .eh_frame even without section headers. */
static void read_header(struct frame_table *table, struct elf_image *image)
{
	struct elf_span header = elf_image_segment(image, PT_GNU_EH_FRAME);
	struct cursor in = elf_image_cursor(image, header.bytes);
	uint8_t version = cursor_u8(&in);
	uint8_t start_encoding = cursor_u8(&in);
	uint8_t count_encoding = cursor_u8(&in);
	uint8_t table_encoding = cursor_u8(&in);
	uint64_t start, count;
	const void *pairs;

	if (version != 1)
		return;
	start = read_pointer(&in, &header, start_encoding, table->word_size);
	if (!table->section.bytes.size && !cursor_overran(&in))
		table->section = (struct elf_span){ elf_image_bytes_at(image, start), start };
	count = read_number(&in, count_encoding, table->word_size);
	pairs = cursor_array(&in, count, SEARCH_PAIR_SIZE);
	if (cursor_overran(&in) || table_encoding != (POINTER_FROM_HEADER | POINTER_S32))
		return;
	table->search_table = (struct bytes){ pairs, count * SEARCH_PAIR_SIZE };
	table->search_base = header.address;
}

void frame_table_open(struct frame_table *table, struct elf_image *image, enum table_format format,
		      unsigned word_size)
{
	bool has_section;

	*table = (struct frame_table){ .format = format, .word_size = word_size };
	if (!image)
		return;

	const struct unwind_target *target = unwind_target_of(elf_image_arch(image));

	table->big_endian = elf_image_file(image)->big_endian;
	table->isa_bit = target ? target->isa_bit : 0;
	table->section =
		elf_image_section(image, format == TABLE_EH_FRAME ? ".eh_frame" : ".debug_frame");
	has_section = table->section.bytes.size > 0;
	if (format == TABLE_EH_FRAME)
		read_header(table, image);
	if (!table->search_table.size)
		build_index(table, has_section);
}

void frame_table_close(struct frame_table *table)
{
	free(table->index.items);
}

/* Pairs are a function's address and its entry's. */
static int64_t search_value(const struct frame_table *table, size_t pair, size_t half)
{
	uint32_t value;

	memcpy(&value, table->search_table.data + pair * SEARCH_PAIR_SIZE + half * sizeof(value),
	       sizeof(value));
	return (int32_t)(table->big_endian ? __builtin_bswap32(value) : value);
}

/* The last pair for an address that is not above `address`, or else the first. */
static size_t search_pair(const struct frame_table *table, uint64_t address)
{
	int64_t wanted = (int64_t)((address | table->isa_bit) - table->search_base);
	size_t count = table->search_table.size / SEARCH_PAIR_SIZE;
	size_t low = 0;

	while (count > 1) {
		size_t half = count / 2;

		low += search_value(table, low + half, 0) <= wanted ? half : 0;
		count -= half;
	}
	return low;
}

static uint64_t search_linker_table(const struct frame_table *table, uint64_t address)
{
	return table->search_base + (uint64_t)search_value(table, search_pair(table, address), 1) -
	       table->section.address;
}

static uint64_t search_index(const struct frame_table *table, uint64_t address)
{
	size_t count = count_up_to(table->index.items, table->index.count,
				   sizeof(*table->index.items), address);

	return count ? table->index.items[count - 1].offset : UINT64_MAX;
}

bool frame_table_find(struct frame_table *table, uint64_t address, struct table_entry *entry)
{
	uint64_t offset = table->search_table.size ? search_linker_table(table, address)
						   : search_index(table, address);
	struct record record;

	if (!read_record(table, offset, &record) || !read_entry(table, &record, entry))
		return false;
	entry->is_blank = is_padding(record.body);
	entry->instructions = cursor_rest(&record.body);
	entry->format = table->format;
	entry->table = table->section;
	entry->address = table->section.address + offset;
	return entry->start <= address && address < entry->end;
}

uint64_t frame_table_next(const struct frame_table *table, uint64_t address)
{
	size_t pairs = table->search_table.size / SEARCH_PAIR_SIZE;

	if (!pairs) {
		size_t count = count_up_to(table->index.items, table->index.count,
					   sizeof(*table->index.items), address);

		return count < table->index.count ? table->index.items[count].start : UINT64_MAX;
	}

	size_t last = search_pair(table, address);

	for (size_t pair = last; pair < min_size(last + 2, pairs); pair++) {
		uint64_t start = table->search_base + (uint64_t)search_value(table, pair, 0);

		start &= ~(uint64_t)table->isa_bit;
		if (start > address)
			return start;
	}
	return UINT64_MAX;
}
