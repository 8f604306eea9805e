#include "host/module/names/go_table.h"

#include <elf.h>

#include "base/cursor.h"
#include "base/text.h"
#include "elf/go_magic.h"

#define BUILD_INFO "\xff Go buildinf:"
#define BUILD_INFO_ALIGNMENT 16

/* A program may hold copies of others. This bounds the tables and the module data that are tried.
 */
#define MOST_TRIES 64

/* The words of the table's header, after its first eight bytes. */
enum {
	FUNCTION_COUNT,
	TEXT_START = 2,
	NAMES_OFFSET,
	FUNCTIONS_OFFSET = 7,
	HEADER_WORDS
};

/* The words of the runtime's module data. The first points to the header. */
enum {
	MODULE_NAMES = 1,
	MODULE_LOWEST_PC = 20,
	MODULE_HIGHEST_PC,
	MODULE_TEXT_START,
};

struct go_search {
	struct elf_image *image;
	unsigned word_size;
	struct bytes relocations; /* those with addends */
	unsigned tries;

	/* Of the table at hand. */
	uint64_t address;
	uint64_t header[HEADER_WORDS];
	struct go_table *table;
	bool has_module_data;
};

static uint64_t padding_to(uint64_t address, uint64_t alignment)
{
	return -address & (alignment - 1);
}

bool go_table_is_likely(struct elf_image *image)
{
	if (elf_image_section_at(image, 1))
		return elf_image_find_section(image, ".go.buildinfo") ||
		       elf_image_find_section(image, ".noptrdata");
	for (struct elf_part part = { 0 }; elf_image_next_part(image, &part);) {
		struct bytes bytes = part.span.bytes;

		for (uint64_t at = padding_to(part.span.address, BUILD_INFO_ALIGNMENT);
		     part.is_writable && at + sizeof(BUILD_INFO) <= bytes.size;
		     at += BUILD_INFO_ALIGNMENT)
			if (memcmp(bytes.data + at, BUILD_INFO, sizeof(BUILD_INFO) - 1) == 0)
				return true;
	}
	return false;
}

/* Takes the next relocation that only adds the load address. */
static bool next_relocation(const struct go_search *search, struct cursor *in, uint64_t *address,
			    uint64_t *value)
{
	while (in->left) {
		*address = cursor_number(in, search->word_size);

		uint64_t symbol =
			cursor_number(in, search->word_size) >> (search->word_size == 8 ? 32 : 8);

		*value = cursor_number(in, search->word_size);
		if (!symbol && !cursor_overran(in))
			return true;
	}
	return false;
}

/* Some linkers leave a pointer's value to its relocation alone. 0 if it is unknown. */
static uint64_t pointer_at(const struct go_search *search, uint64_t address)
{
	struct cursor in = elf_image_cursor(search->image, search->relocations);
	struct bytes stored = elf_image_bytes_at(search->image, address);
	uint64_t relocated, value;

	while (next_relocation(search, &in, &relocated, &value))
		if (relocated == address)
			return value;
	in = elf_image_cursor(search->image, stored);
	return cursor_number(&in, search->word_size);
}

static uint32_t code_offset(const struct go_table *table, uint64_t index)
{
	struct cursor in = table->functions;

	cursor_take(&in, index * GO_PAIR_SIZE);
	return cursor_u32(&in);
}

static uint64_t module_word(const struct go_search *search, uint64_t address, unsigned index)
{
	return pointer_at(search, address + (uint64_t)index * search->word_size);
}

/*
 * The word at `address` points to the header. If it starts the module data, that must agree with
 * the table on where the code lies. It does not if the linker has put other code amid Go's.
 */
static bool try_module_data(struct go_search *search, uint64_t address)
{
	struct go_table *table = search->table;

	if (search->tries++ >= MOST_TRIES || module_word(search, address, MODULE_NAMES) !=
						     search->address + search->header[NAMES_OFFSET])
		return false;
	search->has_module_data = true;
	table->text_start = module_word(search, address, MODULE_TEXT_START);
	return table->text_start &&
	       module_word(search, address, MODULE_LOWEST_PC) ==
		       table->text_start + code_offset(table, 0) &&
	       module_word(search, address, MODULE_HIGHEST_PC) ==
		       table->text_start + code_offset(table, table->function_count);
}

static bool find_module_data(struct go_search *search)
{
	struct cursor in = elf_image_cursor(search->image, search->relocations);
	uint64_t address, value;

	while (next_relocation(search, &in, &address, &value))
		if (value == search->address && try_module_data(search, address))
			return true;
	for (struct elf_part part = { 0 }; elf_image_next_part(search->image, &part);) {
		in = elf_image_cursor(search->image, part.span.bytes);
		cursor_take(&in, padding_to(part.span.address, search->word_size));
		while (part.is_writable && in.left) {
			address = part.span.address + part.span.bytes.size - in.left;
			if (cursor_number(&in, search->word_size) == search->address &&
			    try_module_data(search, address))
				return true;
		}
	}
	return false;
}

static struct bytes bytes_after(struct bytes all, uint64_t offset)
{
	struct cursor in = cursor_over(all.data, all.size);

	cursor_take(&in, offset);
	return cursor_rest(&in);
}

static bool read_header(struct go_search *search, struct bytes bytes)
{
	struct cursor in = elf_image_cursor(search->image, bytes);
	struct go_table *table = search->table;

	cursor_take(&in, 7); /* the magic number, padding and the least size of an instruction */
	if (cursor_u8(&in) != search->word_size)
		return false;
	for (size_t i = 0; i < HEADER_WORDS; i++)
		search->header[i] = cursor_number(&in, search->word_size);
	*table = (struct go_table){
		.function_count = search->header[FUNCTION_COUNT],
		.functions = elf_image_cursor(search->image,
					      bytes_after(bytes, search->header[FUNCTIONS_OFFSET])),
		.names = bytes_after(bytes, search->header[NAMES_OFFSET]),
	};
	return !cursor_overran(&in) && table->function_count && table->names.size &&
	       table->function_count < table->functions.left / GO_PAIR_SIZE;
}

/* Only the program's own table lies in these sections, and no copy of another program. */
static bool is_usual_place(const struct elf_part *part)
{
	return text_equal(part->name, ".gopclntab") || text_after(part->name, ".data.rel.ro");
}

static bool find_text_start(struct go_search *search, const struct elf_part *part)
{
	search->has_module_data = false;
	if (find_module_data(search))
		return true;
	/* An embedded image lacks the module data where the header makes up for it. */
	search->table->text_start =
		pointer_at(search, search->address + sizeof(uint64_t) +
					   (uint64_t)TEXT_START * search->word_size);
	return !search->has_module_data && is_usual_place(part) && search->table->text_start;
}

static bool search_part(struct go_search *search, const struct elf_part *part)
{
	struct bytes bytes = part->span.bytes;
	bool big_endian = elf_image_file(search->image)->big_endian;

	if (part->is_code && *part->name) /* a segment may have data beside its code */
		return false;
	for (uint64_t at = padding_to(part->span.address, GO_MAGIC_ALIGNMENT);
	     at + GO_MAGIC_SIZE <= bytes.size; at += GO_MAGIC_ALIGNMENT) {
		if (!go_magic_starts(bytes.data + at, big_endian))
			continue;
		search->address = part->span.address + at;
		if (read_header(search, bytes_after(bytes, at)) && search->tries++ < MOST_TRIES &&
		    find_text_start(search, part))
			return true;
	}
	return false;
}

bool go_table_find(struct elf_image *image, struct go_table *table)
{
	uint64_t relocations = elf_image_dynamic(image, DT_RELA);
	struct go_search search = { image, elf_image_file(image)->word_size, .table = table };

	if (relocations) {
		search.relocations = elf_image_bytes_at(image, relocations);
		search.relocations.size =
			min_u64(search.relocations.size, elf_image_dynamic(image, DT_RELASZ));
	}
	for (int usual = 1; usual >= 0; usual--)
		for (struct elf_part part = { 0 }; elf_image_next_part(image, &part);)
			if (is_usual_place(&part) == usual && search_part(&search, &part))
				return true;
	return false;
}
