#include "host/module/names/elf_symbols.h"

#include <elf.h>

#include "base/text.h"

static struct elf_symbols over(struct elf_image *image, struct bytes entries, struct bytes names)
{
	bool wide = elf_image_file(image)->word_size == 8;

	while (names.size && names.data[names.size - 1])
		names.size--;
	return (struct elf_symbols){
		.image = image,
		.entries = entries.data,
		.count = entries.size / (wide ? sizeof(Elf64_Sym) : sizeof(Elf32_Sym)),
		.names = names,
		.wide = wide,
		.big_endian = elf_image_file(image)->big_endian,
	};
}

static struct bytes large_indexes_of(struct elf_image *image, size_t table)
{
	const struct elf_section *section;

	for (size_t i = 0; (section = elf_image_section_at(image, i)); i++) {
		if (section->type == SHT_SYMTAB_SHNDX && section->link == table)
			return elf_image_section_bytes(image, section);
	}
	return (struct bytes){ 0 };
}

static struct elf_symbols from_section(struct elf_image *image, uint32_t type)
{
	const struct elf_section *section;

	for (size_t i = 0; image && (section = elf_image_section_at(image, i)); i++) {
		if (section->type != type)
			continue;

		const struct elf_section *names = elf_image_section_at(image, section->link);
		struct elf_symbols symbols = over(image, elf_image_section_bytes(image, section),
						  elf_image_section_bytes(image, names));

		symbols.sections = large_indexes_of(image, i);
		return symbols;
	}
	return (struct elf_symbols){ 0 };
}

struct elf_symbols elf_symbols_static(struct elf_image *image)
{
	return from_section(image, SHT_SYMTAB);
}

static struct bytes dynamic_table(struct elf_image *image, uint64_t tag)
{
	uint64_t address = elf_image_dynamic(image, tag);

	return address ? elf_image_bytes_at(image, address) : (struct bytes){ 0 };
}

/* The last symbol ends the chain of the highest bucket. */
static uint64_t count_by_gnu_hash(struct cursor in, unsigned word_size)
{
	uint32_t bucket_count = cursor_u32(&in);
	uint32_t first_hashed = cursor_u32(&in);
	uint32_t filter_words = cursor_u32(&in);
	uint64_t last = 0;

	cursor_u32(&in);
	cursor_array(&in, filter_words, word_size);
	for (uint32_t i = 0; i < bucket_count && in.left; i++)
		last = max_u64(last, cursor_u32(&in));
	if (last < first_hashed)
		return first_hashed;
	cursor_array(&in, last - first_hashed, 4);
	while (in.left && !(cursor_u32(&in) & 1))
		last++;
	return last + 1;
}

/* Only on MIPS does the dynamic segment say how many symbols there are. Its hash tables all do. */
static uint64_t dynamic_count(struct elf_image *image)
{
	const struct elf_file *file = elf_image_file(image);
	struct cursor hash = elf_image_cursor(image, dynamic_table(image, DT_HASH));
	uint64_t stated = file->machine == EM_MIPS ? elf_image_dynamic(image, DT_MIPS_SYMTABNO) : 0;
	unsigned entry_size = file->machine == EM_S390 ? file->word_size : 4;

	if (stated)
		return stated;
	if (!hash.left)
		return count_by_gnu_hash(elf_image_cursor(image, dynamic_table(image, DT_GNU_HASH)),
					 file->word_size);
	cursor_take(&hash, entry_size); /* the number of buckets */
	return cursor_number(&hash, entry_size);
}

struct elf_symbols elf_symbols_dynamic(struct elf_image *image)
{
	struct elf_symbols symbols = from_section(image, SHT_DYNSYM);

	if (symbols.count || !image)
		return symbols;

	struct bytes names = dynamic_table(image, DT_STRTAB);

	names.size = min_u64(names.size, elf_image_dynamic(image, DT_STRSZ));
	symbols = over(image, dynamic_table(image, DT_SYMTAB), names);
	symbols.count = min_u64(symbols.count, dynamic_count(image));
	return symbols;
}

static uint32_t section_of(const struct elf_symbols *symbols, size_t index, uint16_t small_index)
{
	if (small_index != SHN_XINDEX)
		return small_index < SHN_LORESERVE ? small_index : ELF_SYMBOL_ABSOLUTE;

	struct cursor in = elf_image_cursor(symbols->image, symbols->sections);

	cursor_array(&in, index, sizeof(uint32_t));

	uint32_t section = cursor_u32(&in);

	/* Without the table, as in a .dynsym, the symbol is still defined in some section. */
	return cursor_overran(&in) ? ELF_MOST_HEADERS : section;
}

static Elf64_Sym entry_at(const struct elf_symbols *symbols, size_t index)
{
	size_t size = symbols->wide ? sizeof(Elf64_Sym) : sizeof(Elf32_Sym);
	struct cursor in =
		cursor_in_order(symbols->entries + index * size, size, symbols->big_endian);
	Elf64_Sym raw;

	if (!symbols->wide || symbols->big_endian)
		return elf_file_take_symbol(elf_image_file(symbols->image), &in);
	/* The largest tables are of this kind, which needs no taking apart. */
	memcpy(&raw, in.next, sizeof(raw));
	return raw;
}

struct elf_symbol elf_symbols_at(const struct elf_symbols *symbols, size_t index)
{
	Elf64_Sym raw = entry_at(symbols, index);
	bool named = raw.st_name && raw.st_name < symbols->names.size;

	return (struct elf_symbol){
		.name = named ? (const char *)symbols->names.data + raw.st_name : NULL,
		.value = raw.st_value,
		.size = raw.st_size,
		.section = section_of(symbols, index, raw.st_shndx),
		.type = ELF64_ST_TYPE(raw.st_info),
		.binding = ELF64_ST_BIND(raw.st_info),
	};
}

bool elf_symbols_find(const struct elf_symbols *symbols, const char *name, struct elf_symbol *out)
{
	for (size_t i = symbols->count; i--;) {
		*out = elf_symbols_at(symbols, i);
		if (out->name && out->section != SHN_UNDEF && text_equal(out->name, name))
			return true;
	}
	return false;
}
