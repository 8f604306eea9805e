#include "host/module/bounds/function_bounds.h"

#include <elf.h>

#include "base/map.h"
#include "base/sort.h"
#include "host/module/bounds/start_choice.h"
#include "host/module/image/image_target.h"
#include "host/module/tables/exidx.h"
#include "host/module/tables/frame_table.h"

/* A block is read with a margin on each side, for the calls and jumps that lead into it. */
#define BLOCK_SIZE (128 * KIB)
#define MARGIN (32 * KIB)

enum {
	EH_FRAME,
	DEBUG_FRAME,
	FRAME_TABLES
};

struct function_bounds {
	struct elf_image *image;
	struct elf_image *debug;
	const struct unwind_target *target; /* NULL if its code cannot be read */
	const struct symbol_table *symbols;
	struct frame_table frames[FRAME_TABLES];
	size_t open_tables;
	struct exidx_table exidx;
	struct map blocks; /* by first address, to struct found_starts */
	bool used_code;
};

struct function_bounds *function_bounds_open(struct elf_image *image, struct elf_image *debug,
					     const struct symbol_table *symbols)
{
	struct function_bounds *bounds = HEAP_NEW(struct function_bounds);

	bounds->image = image;
	bounds->debug = debug && elf_image_has_section(debug, ".debug_frame") ? debug : image;
	bounds->symbols = symbols;
	bounds->target = image_target(image);
	if (bounds->target && bounds->target->has_exidx)
		exidx_open(&bounds->exidx, image);
	return bounds;
}

static void free_block(void *block)
{
	free(((struct found_starts *)block)->list.items);
	free(block);
}

void function_bounds_close(struct function_bounds *bounds)
{
	if (!bounds)
		return;
	for (size_t i = 0; i < bounds->open_tables; i++)
		frame_table_close(&bounds->frames[i]);
	map_free_values(&bounds->blocks, free_block);
	free(bounds);
}

/* Tables are asked for in order, and a later one is often not needed. */
static struct frame_table *frames_of(struct function_bounds *bounds, size_t table)
{
	if (table == bounds->open_tables)
		frame_table_open(&bounds->frames[bounds->open_tables++],
				 table == EH_FRAME ? bounds->image : bounds->debug,
				 table == EH_FRAME ? TABLE_EH_FRAME : TABLE_DEBUG_FRAME,
				 elf_image_file(bounds->image)->word_size);
	return &bounds->frames[table];
}

/* Finds an entry that is for one function alone. */
static bool find_entry(struct function_bounds *bounds, uint64_t address, struct table_entry *entry)
{
	for (size_t i = 0; i < FRAME_TABLES; i++) {
		if (frame_table_find(frames_of(bounds, i), address, entry))
			return true;
	}
	return exidx_find_unshared(&bounds->exidx, address, entry);
}

/* The section, or else the segment, of instructions that holds an address. It may be empty. */
static struct elf_span code_around(struct elf_image *image, uint64_t address)
{
	const struct elf_section *section = elf_image_section_holding(image, address);
	const struct elf_segment *segment;

	if (section && (section->flags & SHF_EXECINSTR) && !(section->flags & SHF_COMPRESSED))
		return (struct elf_span){ elf_image_section_bytes(image, section),
					  section->address };
	for (size_t i = 0;
	     !elf_image_section_at(image, 1) && (segment = elf_image_segment_at(image, i)); i++) {
		if (segment->type == PT_LOAD && (segment->flags & PF_X) &&
		    address - segment->address < segment->file_size)
			return (struct elf_span){ elf_image_bytes_at(image, segment->address),
						  segment->address };
	}
	return (struct elf_span){ 0 };
}

static void mark(struct code_sweep *sweep, uint64_t address, uint8_t what)
{
	if (address - sweep->address < sweep->code.size)
		sweep->marks[address - sweep->address] |= what;
}

static void mark_symbols(const struct function_bounds *bounds, struct code_sweep *sweep)
{
	const struct table_symbol *symbols = bounds->symbols->symbols.items;
	size_t count = bounds->symbols->symbols.count;

	for (size_t i =
		     max_size(count_up_to(symbols, count, sizeof(*symbols), sweep->address), 1) - 1;
	     i < count && symbols[i].symbol.address < sweep->address + sweep->code.size; i++) {
		const struct symbol *symbol = &symbols[i].symbol;

		mark(sweep, symbol->address, symbols[i].sized ? MARK_START : MARK_LABEL);
		if (symbols[i].sized)
			mark(sweep, symbol->address + symbol->size, MARK_END);
	}
}

static void mark_entries(struct function_bounds *bounds, struct code_sweep *sweep)
{
	uint64_t end = sweep->address + sweep->code.size;
	struct table_entry entry;

	for (size_t i = 0; i < FRAME_TABLES; i++) {
		struct frame_table *table = frames_of(bounds, i);

		for (uint64_t at = sweep->address; at < end; at = frame_table_next(table, at)) {
			if (!frame_table_find(table, at, &entry))
				continue;
			mark(sweep, entry.start, MARK_START | MARK_TABLED);
			mark(sweep, entry.end, MARK_END);
		}
	}
	/* The linker puts an entry at the end of a function if the next one has none. */
	for (uint64_t at = sweep->address; (at = exidx_next(&bounds->exidx, at)) < end;)
		mark(sweep, at, MARK_END);
}

static void read_block(struct function_bounds *bounds, struct elf_span code, uint64_t first,
		       struct found_starts *starts)
{
	uint64_t offset = first - code.address, from = offset - min_u64(offset, MARGIN);
	uint64_t entry = elf_image_entry(bounds->image);
	struct code_sweep sweep = {
		.code = { code.bytes.data + from,
			  min_u64(code.bytes.size, offset + BLOCK_SIZE + MARGIN) - from },
		.address = code.address + from,
		.before = from,
	};

	if (!bounds->target)
		return;
	sweep.after = code.bytes.size - from - sweep.code.size;
	sweep.marks = heap_zeroed(sweep.code.size, 1);
	mark(&sweep, code.address, MARK_END);
	mark(&sweep, entry - entry % bounds->target->code_alignment, MARK_START);
	mark_symbols(bounds, &sweep);
	mark_entries(bounds, &sweep);
	code_sweep_run(&sweep, elf_image_arch(bounds->image));
	start_choice_make(&sweep, first, first + BLOCK_SIZE, starts);
	code_sweep_free(&sweep);
}

static const struct found_starts *block_at(struct function_bounds *bounds, struct elf_span code,
					   uint64_t first)
{
	union map_value *slot = map_slot(&bounds->blocks, first, 0);

	if (!slot->pointer) {
		slot->pointer = HEAP_NEW(struct found_starts);
		read_block(bounds, code, first, slot->pointer);
	}
	return slot->pointer;
}

/* The last start in the code that is not above `address`, or NULL. None below `floor` is sought. */
static const struct found_start *last_start(struct function_bounds *bounds, uint64_t floor,
					    uint64_t address)
{
	struct elf_span code = code_around(bounds->image, address);

	if (address < code.address || address - code.address >= code.bytes.size)
		return NULL;
	for (uint64_t first = address - (address - code.address) % BLOCK_SIZE;;
	     first -= BLOCK_SIZE) {
		const struct found_starts *block = block_at(bounds, code, first);
		size_t count = count_up_to(block->list.items, block->list.count,
					   sizeof(*block->list.items), address);

		if (count)
			return &block->list.items[count - 1];
		if (first <= max_u64(floor, code.address) || address - first >= LONGEST_FUNCTION)
			return NULL;
	}
}

bool function_bounds_start(struct function_bounds *bounds, uint64_t address, uint64_t *start)
{
	struct table_entry entry;

	if (find_entry(bounds, address, &entry)) {
		*start = entry.start;
		return true;
	}

	const struct found_start *found = last_start(bounds, 0, address);

	if (!found)
		return false;
	bounds->used_code = true;
	*start = found->address;
	return true;
}

bool function_bounds_reaches(struct function_bounds *bounds, uint64_t from, uint64_t to,
			     bool trusting)
{
	const struct found_start *found;
	struct table_entry entry;

	if (find_entry(bounds, to, &entry))
		return entry.start <= from;
	if (find_entry(bounds, from, &entry))
		return false;
	for (size_t i = 0; i < FRAME_TABLES; i++) {
		if (frame_table_next(frames_of(bounds, i), from) <= to)
			return false;
	}
	for (; (found = last_start(bounds, from, to)) && found->address > from;
	     to = found->address - 1) {
		if (found->is_sure || !trusting) {
			bounds->used_code = true;
			return false;
		}
	}
	return true;
}

uint64_t function_bounds_tabled_size(struct function_bounds *bounds, uint64_t start)
{
	struct table_entry entry;

	return find_entry(bounds, start, &entry) && entry.end != UINT64_MAX ? entry.end - start : 0;
}

static uint64_t next_entry(struct function_bounds *bounds, uint64_t address)
{
	uint64_t next = exidx_next(&bounds->exidx, address);

	for (size_t i = 0; i < FRAME_TABLES; i++)
		next = min_u64(next, frame_table_next(frames_of(bounds, i), address));
	return next;
}

static void list_untabled(struct function_bounds *bounds, struct elf_span code,
			  struct function_ranges *ranges)
{
	uint64_t end = code.address + code.bytes.size;

	for (size_t blocks = (code.bytes.size + BLOCK_SIZE - 1) / BLOCK_SIZE; blocks--;) {
		const struct found_starts *block =
			block_at(bounds, code, code.address + blocks * BLOCK_SIZE);

		for (size_t i = block->list.count; i--; end = block->list.items[i].address) {
			uint64_t start = block->list.items[i].address;

			if (!function_bounds_tabled_size(bounds, start))
				*VECTOR_ADD(&ranges->list) = (struct function_range){ start, end };
		}
	}
}

void function_bounds_list(struct function_bounds *bounds, bool tabled,
			  struct function_ranges *ranges)
{
	if (tabled) {
		for (uint64_t at = 0; (at = next_entry(bounds, at)) != UINT64_MAX;) {
			uint64_t size = function_bounds_tabled_size(bounds, at);

			if (size)
				*VECTOR_ADD(&ranges->list) =
					(struct function_range){ at, at + size };
		}
	} else {
		for (struct elf_part part = { 0 }; elf_image_next_part(bounds->image, &part);) {
			if (part.is_code)
				list_untabled(bounds, part.span, ranges);
		}
	}
}

bool function_bounds_used_code(const struct function_bounds *bounds)
{
	return bounds && bounds->used_code;
}
