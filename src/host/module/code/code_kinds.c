#include "host/module/code/code_kinds.h"

#include "base/sort.h"
#include "host/module/image/image_target.h"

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

/*
 * False unless a mark lies within the function. Tools strip them from some objects and not from
 * others, so one that comes before it proves nothing.
 */
static bool find_by_marks(const struct function_code *code, enum code_kind kind, uint8_t *kinds)
{
	const struct kind_mark *marks = code->marks.list.items;
	size_t count = code->marks.list.count;
	uint64_t start = code->span.address;
	size_t first = start ? count_up_to(marks, count, sizeof(*marks), start - 1) : 0,
	       next = first;

	for (size_t at = 0; at < code->span.bytes.size; at++) {
		while (next < count && marks[next].address == start + at)
			kind = marks[next++].kind;
		kinds[at] = kind;
	}
	return next > first;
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
	if (find_by_marks(code, set, kinds))
		*is_guess = false;
	else if (has_two_sets)
		find_by_reading(code, set, kinds);
	return kinds;
}
