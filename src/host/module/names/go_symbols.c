#include "host/module/names/go_symbols.h"

#include <elf.h>

#include "base/cursor.h"
#include "base/text.h"
#include "host/module/names/go_table.h"

/* A function's record starts with its entry and the offset of its name. */
static const char *name_of(const struct go_table *table, uint32_t record)
{
	struct cursor in = table->functions;

	cursor_take(&in, (uint64_t)record + sizeof(uint32_t));

	uint32_t offset = cursor_u32(&in);

	return !cursor_overran(&in) && offset < table->names.size && table->names.data[offset]
		       ? (const char *)table->names.data + offset
		       : NULL;
}

/* Stripping may leave the symbols of a program's C code, or the global ones alone. */
static bool has_go_symbols(const struct symbol_table *symbols)
{
	for (size_t i = 0; i < symbols->symbols.count; i++)
		if (text_equal(symbols->symbols.items[i].symbol.name, "runtime.mallocgc"))
			return true;
	return false;
}

void go_symbols_add(struct symbol_table *symbols, struct elf_image *image)
{
	struct go_table table;

	if (!go_table_is_likely(image) || has_go_symbols(symbols) || !go_table_find(image, &table))
		return;
	/* Then every name ends, and none need be read: all may be one that is megabytes long. */
	while (table.names.size && table.names.data[table.names.size - 1])
		table.names.size--;

	struct cursor in = table.functions;
	uint32_t entry = cursor_u32(&in);

	for (uint64_t i = 0; i < table.function_count; i++) {
		const char *name = name_of(&table, cursor_u32(&in));
		uint32_t end = cursor_u32(&in);

		if (name && end > entry)
			*VECTOR_ADD(&symbols->symbols) =
				(struct table_symbol){ { .address = table.text_start + entry,
							 .size = end - entry,
							 .name = name },
						       STB_GLOBAL,
						       true,
						       false };
		entry = end;
	}
}
