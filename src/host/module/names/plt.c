/*
 * Each linker lays its stubs out in its own way, but every stub jumps through a slot of the global
 * offset table. So the stubs are decoded, and the slot's relocation gives the name.
 */
#include "host/module/names/plt.h"

#include <elf.h>

#include "base/text.h"

/* Where a decoder looks, and what it finds. */
struct stub {
	struct cursor code;
	uint64_t address;
	uint64_t table; /* DT_PLTGOT */
	uint64_t slot;
};

/* Returns the length of the stub that starts here, or 0. */
typedef size_t stub_decoder(struct stub *stub);

static uint64_t sign_extend(uint64_t value, unsigned bits)
{
	return ((value & (bit(bits) - 1)) ^ bit(bits - 1)) - bit(bits - 1);
}

static bool skip_if(struct cursor *code, const char *bytes, size_t prefix, size_t length)
{
	return code->left >= length && memcmp(code->next, bytes, prefix) == 0 &&
	       cursor_take(code, length);
}

static size_t decode_any_x86(struct stub *stub, bool wide)
{
	struct cursor *code = &stub->code;
	size_t size = code->left;

	skip_if(code, "\xf3\x0f\x1e", 3, 4);  /* endbr */
	if (!skip_if(code, "\x41\xbb", 2, 6)) /* mold: mov $index, %r11d */
		skip_if(code, "\xb9", 1, 5);  /* mold: mov $index, %ecx */
	skip_if(code, "\xf2", 1, 1);	      /* bnd */

	uint16_t jump = cursor_u16(code);
	uint64_t operand = sign_extend(cursor_u32(code), 32);
	size_t length = size - code->left;

	if (jump == 0x25ff)
		stub->slot = wide ? stub->address + length + operand : (uint32_t)operand;
	else if (jump == 0xa3ff && !wide)
		stub->slot = stub->table + operand;
	else
		return 0;
	/* A lazy stub goes on to push its index. */
	return skip_if(code, "\x68", 1, 5) ? 16 : align_up(length, 8);
}

static size_t decode_x86_64(struct stub *stub)
{
	return decode_any_x86(stub, true);
}

static size_t decode_x86(struct stub *stub)
{
	return decode_any_x86(stub, false);
}

/* [bti c;] adrp x16, PAGE; ldr x17, [x16, OFFSET]; add x16...; [autia1716;] br x17 */
static size_t decode_aarch64(struct stub *stub)
{
	size_t landing = skip_if(&stub->code, "\x5f\x24\x03\xd5", 4, 4) ? 4 : 0;
	uint32_t adrp = cursor_u32(&stub->code), load = cursor_u32(&stub->code);

	if ((adrp & 0x9f00001f) != 0x90000010 || (load & 0xffc003ff) != 0xf9400211)
		return 0;

	uint64_t pages = sign_extend((adrp >> 5 & 0x7ffff) << 2 | (adrp >> 29 & 3), 21);

	stub->slot = ((stub->address + landing) & ~(uint64_t)0xfff) + (pages << 12) +
		     (uint64_t)(load >> 10 & 0xfff) * 8;
	cursor_u32(&stub->code);
	return landing + (cursor_u32(&stub->code) == 0xd503219f ? 20 : 16);
}

static uint32_t arm_immediate(uint32_t instruction)
{
	uint32_t value = instruction & 0xff, rotation = (instruction >> 8 & 15) * 2;

	return rotation ? value >> rotation | value << (32 - rotation) : value;
}

/* [bx pc; nop;] add ip, pc, #A; add ip, ip, #B...; ldr pc, [ip, #C]! */
static size_t decode_arm(struct stub *stub)
{
	size_t length = skip_if(&stub->code, "\x78\x47", 2, 4) ? 4 : 0;
	uint32_t instruction = cursor_u32(&stub->code);
	uint32_t slot = (uint32_t)(stub->address + length + 8);

	if (instruction >> 12 != 0xe28fc)
		return 0;
	do {
		slot += arm_immediate(instruction);
		length += 4;
		instruction = cursor_u32(&stub->code);
	} while (instruction >> 12 == 0xe28cc);
	stub->slot = slot + (instruction & 0xfff);
	return instruction >> 12 == 0xe5bcf ? length + 4 : 0;
}

/* auipc t3, HIGH; ld t3, LOW(t3); jalr t1, t3; nop */
static size_t decode_riscv(struct stub *stub)
{
	uint32_t high = cursor_u32(&stub->code), load = cursor_u32(&stub->code);

	if ((high & 0xfff) != 0xe17 || (load & 0xfffff) != 0xe3e03)
		return 0;
	stub->slot =
		stub->address + sign_extend(high & 0xfffff000, 32) + sign_extend(load >> 20, 12);
	return 16;
}

static const struct stub_kind {
	stub_decoder *decode;
	uint16_t machine;
	uint8_t alignment;
} stub_kinds[] = {
	{ decode_x86_64, EM_X86_64, 8 },   { decode_x86, EM_386, 8 },
	{ decode_aarch64, EM_AARCH64, 4 }, { decode_arm, EM_ARM, 4 },
	{ decode_riscv, EM_RISCV, 16 },
};

struct plt_reader {
	struct elf_image *image;
	struct symbol_table *stubs;
	struct map stubs_by_slot; /* to an index plus one */
	struct elf_symbols imports;
	const struct symbol_table *functions;
	struct string_pool *names;
};

static bool is_plt(const struct elf_image *image, const struct elf_section *section)
{
	const char *name = elf_image_section_name(image, section);

	return (section->flags & SHF_EXECINSTR) &&
	       (text_after(name, ".plt") || text_equal(name, ".iplt"));
}

bool plt_holds(const struct elf_image *image, uint64_t address)
{
	const struct elf_section *section = elf_image_section_holding(image, address);

	return section && is_plt(image, section);
}

static void decode_section(struct plt_reader *reader, const struct stub_kind *kind,
			   const struct elf_section *section)
{
	struct bytes code = elf_image_section_bytes(reader->image, section);
	uint64_t table = elf_image_dynamic(reader->image, DT_PLTGOT);

	for (size_t at = 0; at < code.size;) {
		struct stub stub = { .code = cursor_over(code.data + at, code.size - at),
				     .address = section->address + at,
				     .table = table };
		size_t length = kind->decode(&stub);

		if (length) {
			*VECTOR_ADD(&reader->stubs->symbols) = (struct table_symbol){
				.symbol = { .address = stub.address, .size = length }, .sized = true
			};
			map_slot(&reader->stubs_by_slot, stub.slot, 0)->number =
				reader->stubs->symbols.count;
		}
		at += length ? length : kind->alignment;
	}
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

static void name_from_relocations(struct plt_reader *reader, const struct elf_section *section)
{
	struct bytes table = elf_image_section_bytes(reader->image, section);
	struct cursor in = cursor_over(table.data, table.size);
	unsigned word = elf_image_file(reader->image)->word_size;
	char text[4096];

	while (in.left) {
		uint64_t slot = cursor_number(&in, word);
		uint64_t index = cursor_number(&in, word) >> (word == 8 ? 32 : 8);
		uint64_t addend = section->type == SHT_RELA ? cursor_number(&in, word) : 0;
		uint64_t stub = map_get(&reader->stubs_by_slot, slot, 0).number;
		const char *name = stub ? target_name(reader, index, addend) : NULL;

		if (name &&
		    text_format(text, sizeof(text), "%.*s@plt", (int)strcspn(name, "@"), name))
			reader->stubs->symbols.items[stub - 1].symbol.name =
				string_pool_add(reader->names, text);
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
				     .stubs = stubs,
				     .imports = elf_symbols_dynamic(image),
				     .functions = functions,
				     .names = names };
	const struct elf_section *section;

	for (size_t k = 0; k < COUNT_OF(stub_kinds); k++) {
		if (stub_kinds[k].machine != elf_image_file(image)->machine)
			continue;
		for (size_t i = 0; (section = elf_image_section_at(image, i)); i++) {
			if (is_plt(image, section))
				decode_section(&reader, &stub_kinds[k], section);
		}
	}
	for (size_t i = 0; (section = elf_image_section_at(image, i)); i++) {
		if ((section->type == SHT_RELA || section->type == SHT_REL) &&
		    (section->flags & SHF_ALLOC))
			name_from_relocations(&reader, section);
	}
	map_free(&reader.stubs_by_slot);
	drop_unnamed(stubs);
	symbol_table_finish(stubs);
}
