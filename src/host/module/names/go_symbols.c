#include "host/module/names/go_symbols.h"

#include <elf.h>

#include "base/cursor.h"

#define MAGIC_1_18 0xfffffff0
#define MAGIC_1_20 0xfffffff1

/* The words of the table's header, after its first eight bytes. */
enum {
	FUNCTION_COUNT,
	TEXT_START = 2,
	NAMES_OFFSET,
	FUNCTIONS_OFFSET = 7,
	HEADER_WORDS
};

static struct cursor cursor_from(struct bytes table, uint64_t offset)
{
	struct cursor in = cursor_over(table.data, table.size);

	cursor_take(&in, offset);
	return in;
}

/* A function's record starts with its entry and the offset of its name. */
static const char *name_of(struct bytes table, const uint64_t *header, uint32_t record)
{
	struct cursor in = cursor_from(table, header[FUNCTIONS_OFFSET] + record + sizeof(uint32_t));
	uint32_t offset = cursor_u32(&in);
	struct cursor name = cursor_from(table, header[NAMES_OFFSET] + offset);

	return !cursor_overran(&in) && name.left && memchr(name.next, 0, name.left)
		       ? (const char *)name.next
		       : NULL;
}

void go_symbols_add(struct symbol_table *symbols, struct elf_image *image)
{
	const struct elf_section *section = elf_image_find_section(image, ".gopclntab");
	const struct elf_section *text = elf_image_find_section(image, ".text");

	if (!section)
		section = elf_image_find_section(image, ".data.rel.ro.gopclntab");

	struct bytes table = elf_image_section_bytes(image, section);
	struct cursor in = cursor_over(table.data, table.size);
	uint32_t magic = cursor_u32(&in);
	unsigned word_size = cursor_u32(&in) >> 24;
	uint64_t header[HEADER_WORDS];

	if (!text || (magic != MAGIC_1_18 && magic != MAGIC_1_20) ||
	    (word_size != 4 && word_size != 8))
		return;
	for (size_t i = 0; i < HEADER_WORDS; i++)
		header[i] = cursor_number(&in, word_size);
	in = cursor_from(table, header[FUNCTIONS_OFFSET]);

	/* Where a relocation gives the start, the file may hold zero. */
	uint64_t base = header[TEXT_START] ? header[TEXT_START] : text->address;
	uint32_t entry = cursor_u32(&in);

	for (uint64_t i = 0; i < header[FUNCTION_COUNT] && in.left >= 8; i++) {
		const char *name = name_of(table, header, cursor_u32(&in));
		uint32_t end = cursor_u32(&in);

		if (name && end > entry)
			*VECTOR_ADD(&symbols->symbols) = (struct table_symbol){
				{ .address = base + entry, .size = end - entry, .name = name },
				STB_GLOBAL,
				true,
				false
			};
		entry = end;
	}
}
