#include "host/module/names/symbol_table.h"

#include <elf.h>

#include "base/radix_sort.h"
#include "base/sort.h"
#include "base/text.h"
#include "host/module/names/indirect_symbols.h"

/* How far to look back for a function that has other symbols inside it. */
#define NESTING_LIMIT 16

/* "$a", "$t.1" and "$xrv64i2p1" say what kind of code follows; ".L3" is an assembler's label. */
static bool is_annotation(const char *name)
{
	return !name[0] || name[0] == '$' || text_after(name, ".L");
}

/* The linker's names for the ends of sections and segments. */
static bool is_boundary(const char *name)
{
	return text_after(name, "__start_") || text_after(name, "__stop_") ||
	       text_equal(name + strspn(name, "_"), "etext") || text_equal(name, "_ftext");
}

static bool is_wanted(const struct elf_symbol *symbol, const struct elf_section *section,
		      enum symbol_kind kind)
{
	if (!symbol->name || symbol->section == SHN_UNDEF || symbol->section == ELF_SYMBOL_ABSOLUTE)
		return false;
	if (kind == SYMBOLS_DATA)
		return symbol->type == STT_OBJECT && symbol->size;
	if (symbol->type == STT_FUNC || symbol->type == STT_GNU_IFUNC)
		return true;
	/* Hand-written assembly often leaves the type out. */
	return symbol->type == STT_NOTYPE && section && (section->flags & SHF_EXECINSTR) &&
	       !is_annotation(symbol->name) && (symbol->size || !is_boundary(symbol->name));
}

static uint64_t room_in_section(const struct elf_section *section, uint64_t address)
{
	if (!section)
		return 1;
	return address - section->address < section->size
		       ? section->address + section->size - address
		       : 0;
}

void symbol_table_add(struct symbol_table *table, const struct elf_symbols *source,
		      enum symbol_kind kind, uint64_t shift)
{
	if (!source->count)
		return;

	unsigned machine = kind == SYMBOLS_CODE ? elf_image_file(source->image)->machine : EM_NONE;
	uint64_t mode_bit = machine == EM_ARM || machine == EM_MIPS;
	bool may_be_indirect = machine == EM_ARM || machine == EM_PPC64;

	VECTOR_RESERVE(&table->symbols, table->symbols.count + source->count);
	for (size_t i = 0; i < source->count; i++) {
		struct elf_symbol symbol = elf_symbols_at(source, i);
		const struct elf_section *section =
			elf_image_section_at(source->image, symbol.section);

		if (!is_wanted(&symbol, section, kind) ||
		    (may_be_indirect && !indirect_symbol_follow(source->image, section, &symbol)))
			continue;

		uint64_t address = symbol.value & ~mode_bit;
		uint64_t size = symbol.size ? symbol.size : room_in_section(section, address);

		table->has_locals |= symbol.binding == STB_LOCAL;
		if (size)
			*VECTOR_ADD(&table->symbols) = (struct table_symbol){
				.symbol = { address - shift, size, symbol.name,
					    address != symbol.value },
				.binding = symbol.binding,
				.sized = symbol.size,
				.is_label = symbol.type == STT_NOTYPE,
			};
	}
}

/* Of two names for one address, the one that perf shows. */
static bool is_better(const struct table_symbol *a, const struct table_symbol *b)
{
	if (a->sized != b->sized)
		return a->sized;
	if ((a->binding == STB_WEAK) != (b->binding == STB_WEAK))
		return b->binding == STB_WEAK;
	if ((a->binding == STB_GLOBAL) != (b->binding == STB_GLOBAL))
		return a->binding == STB_GLOBAL;

	size_t a_underscores = strspn(a->symbol.name, "_");
	size_t b_underscores = strspn(b->symbol.name, "_");

	if (a_underscores != b_underscores)
		return a_underscores < b_underscores;
	return strlen(a->symbol.name) > strlen(b->symbol.name);
}

void symbol_table_finish(struct symbol_table *table)
{
	struct table_symbol *items = table->symbols.items, *last = NULL;
	size_t kept = 0;

	radix_sort(items, table->symbols.count, sizeof(*items));
	for (size_t i = 0; i < table->symbols.count; i++) {
		struct table_symbol *next = &items[i];
		uint64_t distance = last ? next->symbol.address - last->symbol.address : 0;

		if (last && next->is_label && distance < last->symbol.size)
			next->symbol.thumb = last->symbol.thumb; /* it is in that one's code */

		if (last && !distance) {
			bool wins = is_better(next, last);

			if (next->sized && last->sized)
				*VECTOR_ADD(&table->aliases) = wins ? last->symbol : next->symbol;
			if (wins)
				*last = *next;
			continue;
		}
		if (last && distance < last->symbol.size) {
			if (!last->sized)
				last->symbol.size = distance;
			else if (!next->sized)
				continue; /* a label within a function */
		}
		last = &items[kept++];
		*last = *next;
	}
	table->symbols.count = kept;
}

const struct symbol *symbol_table_find(const struct symbol_table *table, uint64_t address)
{
	const struct table_symbol *items = table->symbols.items;
	size_t at = count_up_to(items, table->symbols.count, sizeof(*items), address);

	for (unsigned tries = 0; at && tries < NESTING_LIMIT; tries++) {
		const struct symbol *symbol = &items[--at].symbol;

		if (address - symbol->address < symbol->size)
			return symbol;
	}
	return NULL;
}

const struct symbol *symbol_table_aliases(const struct symbol_table *table,
					  const struct symbol *symbol, size_t *count)
{
	const struct symbol *aliases = table->aliases.items;
	size_t end = count_up_to(aliases, table->aliases.count, sizeof(*aliases), symbol->address);

	*count = 0;
	while (*count < end && aliases[end - *count - 1].address == symbol->address)
		++*count;
	return *count ? &aliases[end - *count] : NULL;
}

void symbol_table_free(struct symbol_table *table)
{
	free(table->aliases.items);
	free(table->symbols.items);
	*table = (struct symbol_table){ 0 };
}
