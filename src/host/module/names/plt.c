/*
 * Each linker lays its stubs out in its own way, but every stub jumps through a slot of the global
 * offset table, or hands the loader a symbol. So the stubs are decoded, and the slot's relocation
 * or the symbol gives the name.
 */
#include "host/module/names/plt.h"

#include <elf.h>

#include "base/text.h"
#include "host/isa/stub.h"
#include "host/module/image/image_target.h"

struct plt_reader {
	struct elf_image *image;
	const struct unwind_target *target;
	struct symbol_table *stubs;
	struct map stubs_by_slot; /* to an index plus one */
	struct elf_symbols imports;
	const struct symbol_table *functions;
	struct string_pool *names;
};

/* A segment has no name, and may hold stubs anywhere. */
static bool may_have_stubs(const struct elf_image *image, const char *name)
{
	const struct unwind_target *target;

	if (!elf_image_section_at(image, 1) || text_after(name, ".plt") ||
	    text_equal(name, ".iplt"))
		return true;
	target = text_equal(name, ".text") ? NULL : image_target(image);
	return target && target->stub_section && text_equal(name, target->stub_section);
}

bool plt_may_name(const struct elf_image *image, const struct symbol *symbol, uint64_t address)
{
	/* Linkers have names of their own for stubs, such as "name$plt" and "_MIPS_STUBS_". */
	if (symbol && !strchr(symbol->name, '$') &&
	    !(symbol->name[0] == '_' && text_ends_with(symbol->name, "_")))
		return false;

	const struct elf_section *section = elf_image_section_holding(image, address);

	if (!section)
		return !elf_image_section_at(image, 1);
	return (section->flags & SHF_EXECINSTR) &&
	       may_have_stubs(image, elf_image_section_name(image, section));
}

/* A relocation without a symbol has the address of the function that chooses the target. */
static const char *target_name(const struct plt_reader *reader, uint64_t index, uint64_t addend)
{
	if (index)
		return index < reader->imports.count ? elf_symbols_at(&reader->imports, index).name
						     : NULL;

	const struct symbol *chooser = symbol_table_find(reader->functions, addend);

	return chooser && chooser->address == addend ? chooser->name : NULL;
}

static void name_stub(struct plt_reader *reader, size_t stub, uint64_t index, uint64_t addend)
{
	const char *name = target_name(reader, index, addend);
	char text[4096];

	if (name && text_format(text, sizeof(text), "%.*s@plt", (int)strcspn(name, "@"), name))
		reader->stubs->symbols.items[stub].symbol.name =
			string_pool_add(reader->names, text);
}

static void decode_part(struct plt_reader *reader, struct elf_span code)
{
	uint64_t table = elf_image_dynamic(reader->image, DT_PLTGOT);

	for (size_t at = 0; at < code.bytes.size;) {
		struct bytes rest = { code.bytes.data + at, code.bytes.size - at };
		struct stub stub = { .code = elf_image_cursor(reader->image, rest),
				     .address = code.address + at,
				     .table = table };
		size_t length = reader->target->decode_stub(&stub),
		       index = reader->stubs->symbols.count;

		at += length ? length : reader->target->stub_alignment;
		if (!length)
			continue;
		*VECTOR_ADD(&reader->stubs->symbols) = (struct table_symbol){
			.symbol = { stub.address, length, NULL, stub.is_compact }, .sized = true
		};
		if (stub.symbol) {
			name_stub(reader, index, stub.symbol, 0);
			continue;
		}

		/* Two stubs share a slot where each instruction set has its own. */
		map_slot(&reader->stubs_by_slot, stub.slot, stub.is_compact)->number = index + 1;
	}
}

static void name_from_relocations(struct plt_reader *reader, struct bytes table, bool has_addends)
{
	struct cursor in = elf_image_cursor(reader->image, table);
	unsigned word = elf_image_file(reader->image)->word_size;

	while (in.left) {
		uint64_t slot = cursor_number(&in, word);
		uint64_t index = cursor_number(&in, word) >> (word == 8 ? 32 : 8);
		uint64_t addend = has_addends ? cursor_number(&in, word) : 0;

		for (unsigned set = 0; set <= reader->target->isa_bit; set++) {
			uint64_t stub = map_get(&reader->stubs_by_slot, slot, set).number;

			if (stub)
				name_stub(reader, (size_t)stub - 1, index, addend);
		}
	}
}

static void name_from_all_relocations(struct plt_reader *reader)
{
	struct elf_image *image = reader->image;
	const struct elf_section *section;

	if (!elf_image_section_at(image, 1)) {
		struct bytes table = elf_image_bytes_at(image, elf_image_dynamic(image, DT_JMPREL));

		table.size = min_u64(table.size, elf_image_dynamic(image, DT_PLTRELSZ));
		name_from_relocations(reader, table,
				      elf_image_dynamic(image, DT_PLTREL) == DT_RELA);
	}
	for (size_t i = 0; (section = elf_image_section_at(image, i)); i++) {
		if ((section->type == SHT_RELA || section->type == SHT_REL) &&
		    (section->flags & SHF_ALLOC))
			name_from_relocations(reader, elf_image_section_bytes(image, section),
					      section->type == SHT_RELA);
	}
}

static void drop_unnamed(struct symbol_table *stubs)
{
	size_t kept = 0;

	for (size_t i = 0; i < stubs->symbols.count; i++) {
		if (stubs->symbols.items[i].symbol.name)
			stubs->symbols.items[kept++] = stubs->symbols.items[i];
	}
	stubs->symbols.count = kept;
}

void plt_read(struct symbol_table *stubs, struct elf_image *image,
	      const struct symbol_table *functions, struct string_pool *names)
{
	struct plt_reader reader = { .image = image,
				     .target = image_target(image),
				     .stubs = stubs,
				     .imports = elf_symbols_dynamic(image),
				     .functions = functions,
				     .names = names };

	if (!reader.target || !reader.target->decode_stub ||
	    (!elf_image_section_at(image, 1) && !reader.imports.count))
		return;
	for (struct elf_part part = { 0 }; elf_image_next_part(image, &part);) {
		if (part.is_code && may_have_stubs(image, part.name))
			decode_part(&reader, part.span);
	}
	name_from_all_relocations(&reader);
	map_free(&reader.stubs_by_slot);
	drop_unnamed(stubs);
	symbol_table_finish(stubs);
}
