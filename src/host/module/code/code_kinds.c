#include "host/module/code/code_kinds.h"

#include <elf.h>

#include "host/module/image/image_target.h"

#define KIND_UNSAID UINT8_MAX
#define MOST_VOTES 256

static struct bytes code_at(const struct code_source *source, uint64_t address)
{
	return elf_image_bytes_at(CONTAINER_OF(source, struct function_code, source)->image,
				  address);
}

struct function_code function_code_from(struct elf_image *image, uint64_t start)
{
	return (struct function_code){ .image = image,
				       .source = { code_at, elf_image_file(image)->big_endian },
				       .span = { elf_image_bytes_at(image, start), start } };
}

/* Assemblers for Arm and RISC-V put "$d" where data starts, and "$a", "$t" or "$x" before code. */
static uint8_t kind_said_by(const struct elf_symbol *symbol)
{
	if (symbol->type != STT_NOTYPE || !symbol->name || symbol->name[0] != '$')
		return KIND_UNSAID;

	char letter = symbol->name[1];

	if (letter == 'x')
		return KIND_MAIN_SET;
	if (!letter || (symbol->name[2] && symbol->name[2] != '.'))
		return KIND_UNSAID;
	return letter == 'a'   ? KIND_MAIN_SET
	       : letter == 't' ? KIND_COMPACT_SET
	       : letter == 'd' ? KIND_DATA
			       : KIND_UNSAID;
}

/*
 * False unless such a symbol lies within the function. Tools strip them from some objects and not
 * from others, so one that comes before it proves nothing.
 */
static bool find_by_symbols(const struct function_code *code, uint8_t first, uint8_t *kinds)
{
	size_t size = code->span.bytes.size;
	bool any = false;

	memset(kinds, KIND_UNSAID, size);
	for (size_t i = 0; i < code->all_symbols.count; i++) {
		struct elf_symbol symbol = elf_symbols_at(&code->all_symbols, i);
		const struct elf_section *section =
			elf_image_section_at(code->all_symbols.image, symbol.section);

		if (symbol.value - code->span.address >= size || !section ||
		    !(section->flags & SHF_EXECINSTR) || kind_said_by(&symbol) == KIND_UNSAID)
			continue;
		kinds[symbol.value - code->span.address] = kind_said_by(&symbol);
		any = true;
	}
	for (size_t i = 0; i < size; i++) {
		if (kinds[i] == KIND_UNSAID)
			kinds[i] = i ? kinds[i - 1] : first;
	}
	return any;
}

/* What the code loads from among itself is data, and so are the tables of switches. */
static void find_by_reading(const struct function_code *code, enum code_kind set, uint8_t *kinds)
{
	struct bytes rest = elf_image_bytes_at(code->image, code->span.address);
	struct code_sweep sweep = { .code = code->span.bytes,
				    .address = code->span.address,
				    .marks = heap_zeroed(code->span.bytes.size + 1, 1),
				    .kinds = memset(kinds, KIND_DATA, code->span.bytes.size),
				    .known_set = set,
				    .after = rest.size - code->span.bytes.size };

	code_sweep_run(&sweep, elf_image_arch(code->image));
	code_sweep_free(&sweep);
}

/* A compiler keeps to one instruction set within a function, so all of its words vote. */
static enum code_kind guess_set(const struct function_code *code,
				const struct unwind_target *target)
{
	size_t step = max_size(code->span.bytes.size / MOST_VOTES / 4, 1) * 4;
	int for_compact = 0;

	if (code->span.address % 4)
		return KIND_COMPACT_SET;
	for (size_t at = 0; at < code->span.bytes.size; at += step)
		for_compact +=
			target->looks_compact(&code->source, code->span.address + at) ? 1 : -1;
	return for_compact > 0 ? KIND_COMPACT_SET : KIND_MAIN_SET;
}

uint8_t *code_kinds_find(const struct function_code *code, bool *is_guess)
{
	const struct unwind_target *target = image_target(code->image);
	uint8_t *kinds = heap_zeroed(code->span.bytes.size + 1, 1);
	bool has_two_sets = target && target->isa_bit;
	enum code_kind set = KIND_MAIN_SET;

	*is_guess = has_two_sets && (!code->symbol || code->symbol->is_label);
	if (*is_guess)
		set = guess_set(code, target);
	else if (has_two_sets && code->symbol->symbol.thumb)
		set = KIND_COMPACT_SET;
	if (find_by_symbols(code, set, kinds))
		*is_guess = false;
	else if (has_two_sets)
		find_by_reading(code, set, kinds);
	return kinds;
}
