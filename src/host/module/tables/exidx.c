#include "host/module/tables/exidx.h"

#include <elf.h>

#include "base/cursor.h"

#define ENTRY_SIZE 8
#define CANNOT_UNWIND 1
#define COMPACT 0x80000000
#define COPY_ADDRESS 0x100 /* where no stack can be */

void exidx_open(struct exidx_table *table, struct elf_image *image)
{
	table->image = image;
	table->index = elf_image_segment(image, PT_ARM_EXIDX);
	if (!table->index.bytes.size)
		table->index = elf_image_section(image, ".ARM.exidx");
	table->instructions = elf_image_section(image, ".ARM.extab");
}

static uint32_t word_at(const struct exidx_table *table, size_t offset)
{
	uint32_t word;

	memcpy(&word, table->index.bytes.data + offset, sizeof(word));
	return word;
}

/* Follows a 31-bit offset from the word that holds it. */
static uint32_t pointer_at(const struct exidx_table *table, size_t offset)
{
	return (uint32_t)(table->index.address + offset) +
	       (uint32_t)((int32_t)(word_at(table, offset) << 1) >> 1);
}

static struct cursor instructions_at(const struct exidx_table *table, uint32_t address)
{
	struct bytes section = table->instructions.bytes;
	uint64_t offset = address - table->instructions.address;
	struct bytes loaded;

	if (offset < section.size)
		return cursor_over(section.data + offset, section.size - offset);
	loaded = elf_image_bytes_at(table->image, address);
	return cursor_over(loaded.data, loaded.size);
}

static bool copy_instructions(struct cursor in, uint32_t *out)
{
	uint32_t first = *out++ = cursor_u32(&in);
	unsigned model = first >> 24 & 0xf;
	uint32_t extra_words;

	if (first & COMPACT) {
		extra_words = model == 1 || model == 2 ? first >> 16 & 0xff : 0;
	} else {
		*out = cursor_u32(&in); /* after the personality routine */
		extra_words = *out++ >> 24;
	}
	if (extra_words > EXIDX_MAX_EXTRA_WORDS)
		return false;
	cursor_copy(&in, out, extra_words * sizeof(*out));
	return !cursor_overran(&in);
}

/* How many entries start at or below an address. */
static size_t count_entries_up_to(const struct exidx_table *table, uint64_t address)
{
	size_t low = 0, high = table->index.bytes.size / ENTRY_SIZE;

	while (low < high) {
		size_t middle = low + (high - low) / 2;

		if (pointer_at(table, middle * ENTRY_SIZE) <= address)
			low = middle + 1;
		else
			high = middle;
	}
	return low;
}

uint64_t exidx_next(const struct exidx_table *table, uint64_t address)
{
	size_t next = count_entries_up_to(table, address);

	return next < table->index.bytes.size / ENTRY_SIZE ? pointer_at(table, next * ENTRY_SIZE)
							   : UINT64_MAX;
}

bool exidx_find_unshared(const struct exidx_table *table, uint64_t address,
			 struct table_entry *entry)
{
	size_t count = count_entries_up_to(table, address);
	uint32_t data = count ? word_at(table, count * ENTRY_SIZE - 4) : CANNOT_UNWIND;

	if (data == CANNOT_UNWIND || (data & COMPACT))
		return false;
	entry->start = pointer_at(table, (count - 1) * ENTRY_SIZE) & ~1U;
	entry->end = exidx_next(table, address);
	return true;
}

bool exidx_find(const struct exidx_table *table, uint64_t address, struct exidx_copy *copy,
		struct table_entry *entry)
{
	size_t count = table->index.bytes.size / ENTRY_SIZE;
	size_t low = count_entries_up_to(table, address), offset;
	uint32_t data;

	if (!low)
		return false;
	offset = (low - 1) * ENTRY_SIZE;
	data = word_at(table, offset + 4);
	*copy = (struct exidx_copy){ { 0, data & COMPACT ? data : 4 /* the next word */ } };
	*entry = (struct table_entry){
		.format = TABLE_EXIDX,
		.table = { { (const uint8_t *)copy, sizeof(*copy) }, COPY_ADDRESS },
		.address = COPY_ADDRESS,
		.start = pointer_at(table, offset),
		.end = low < count ? pointer_at(table, offset + ENTRY_SIZE) : UINT32_MAX,
	};
	if (data & COMPACT)
		return true;
	return data != CANNOT_UNWIND &&
	       copy_instructions(instructions_at(table, pointer_at(table, offset + 4)),
				 &copy->words[2]);
}
